//! Converts a graph to the minimal deterministic Mealy machine that it specifies, by subset
//! construction and partition refinement.

use std::sync::Arc;

use cord_model::{Diagnostic, Graph, LabelId, format_count};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::completion::Completion;
use super::mealy::{AccessTree, Cell, Mealy, UNDEFINED};
use super::splitting::SplittingTree;
use super::{Cost, MAX_COST, MAX_TRANSITIONS, Unspecified};
use crate::io_machine::{IoMachine, Transition, is_exact};
use crate::suite::Words;

/// The states of the [`IoMachine`] that one input sequence may reach; usually a single state.
type StateSet = SmallVec<[u32; 4]>;

pub(super) struct MinimalSpecification {
    pub machine: IoMachine,
    /// The minimal machine. It uses the input and output indexes of `machine`, plus one last output
    /// for a refusal.
    pub mealy: Mealy,
    pub access: AccessTree,
    pub tree: SplittingTree,
    /// For each reachable state before minimization: its set of `machine` states, and its state in
    /// `mealy`.
    pub reached: Vec<(StateSet, u32)>,
    /// `None` if every state accepts.
    pub completion: Option<Arc<Completion>>,
    /// For each state of `mealy`, the index of its first entry in `reached`.
    representatives: Vec<u32>,
}

impl MinimalSpecification {
    pub fn new(
        graph: &Graph,
        machine: IoMachine,
        unspecified: Unspecified,
    ) -> Result<Self, Diagnostic> {
        if let Some(timeout) = machine.timeouts.iter().find(|timeout| timeout.delay.is_some()) {
            let state = machine.get_state_name(graph, timeout.state);
            let diagnostic = Diagnostic::new(format!(
                "`Complete` needs an untimed machine, but `{state}` times out"
            ))
            .with_hint("use `Strategy = \"Separating\"`, which handles timeouts");
            return Err(Diagnostic {
                step_source: graph.label(timeout.label).source.clone(),
                ..diagnostic
            });
        }
        let (unminimized, members) = determinize_machine(graph, &machine, unspecified)?;
        let is_accepting = members.iter().map(|members| is_accepting(graph, &machine, members));
        let completion = Completion::new(&unminimized, &is_accepting.collect_vec()).map(Arc::new);
        let mut tree = SplittingTree::new(&unminimized);

        let mut block_states = vec![None; tree.block_count()];
        let mut representatives = Vec::new();
        let assign_state = |(state, &block): (u32, &u32)| {
            *block_states[block as usize].get_or_insert_with(|| {
                representatives.push(state);
                representatives.len() as u32 - 1
            })
        };
        let minimal_states: Vec<u32> = (0..).zip(&tree.block).map(assign_state).collect();
        let mut mealy = unminimized;
        if representatives.len() < minimal_states.len() {
            let cells = representatives.iter().cartesian_product(mealy.inputs());
            let cells = cells.map(|(&state, input)| mealy.get_cell(state, input));
            let cells =
                cells.map(|cell| Cell { target: minimal_states[cell.target as usize], ..cell });
            mealy.cells = cells.collect();
            tree = SplittingTree::new(&mealy);
        }
        mealy.overlapping = find_overlapping_outputs(&machine, &mealy).collect();

        let (access, reached) =
            (AccessTree::new(&mealy), members.into_iter().zip(minimal_states).collect());
        let specification =
            Self { machine, mealy, access, tree, reached, completion, representatives };
        if unspecified == Unspecified::Error && specification.iter_unspecified().next().is_some() {
            return Err(specification.build_unspecified_error(graph));
        }
        Ok(specification)
    }

    /// `base_cost`, which is that of `words`, plus their paths to accepting states. A `base_cost`
    /// above [`MAX_COST`] is returned as a lower bound, because counting visits every word.
    pub fn add_completion_cost(&self, words: &dyn Words, base_cost: Cost) -> Cost {
        match &self.completion {
            Some(completion) if base_cost.total() <= MAX_COST => completion.compute_cost(words),
            _ => base_cost,
        }
    }

    pub fn get_state_name(&self, graph: &Graph, state: u32) -> String {
        let (members, _) = &self.reached[self.representatives[state as usize] as usize];
        format_state_set(graph, &self.machine, members)
    }

    /// Formats the name of `state`, with its access sequence if the script does not name its
    /// states.
    pub fn describe_state(&self, graph: &Graph, state: u32) -> String {
        let name = self.get_state_name(graph, state);
        match (graph.names.is_empty(), state) {
            (false, _) => format!("`{name}`"),
            (true, 0) => format!("`{name}` (at the start)"),
            (true, _) => {
                let word = self.machine.format_word(graph, &self.access.build_sequence(state));
                format!("`{name}` (after `{word}`)")
            }
        }
    }

    /// Returns the pairs of a state and an input that are unspecified, and so never tested.
    pub fn iter_unspecified(&self) -> impl Iterator<Item = (u32, u32)> {
        let all_pairs = self.mealy.states().cartesian_product(self.mealy.inputs());
        all_pairs.filter(|&(state, input)| !self.mealy.is_defined(state, input))
    }

    fn build_unspecified_error(&self, graph: &Graph) -> Diagnostic {
        const MAX_LISTED: usize = 20;
        let count = self.iter_unspecified().count();
        let mut diagnostic = Diagnostic::new(format!(
            "the machine leaves {} unspecified",
            format_count(count, "transition")
        ));
        diagnostic.notes.extend(self.iter_unspecified().take(MAX_LISTED).map(|(state, input)| {
            let input = self.machine.format_input(graph, input);
            format!("state {} has no step for `{input}`", self.describe_state(graph, state))
        }));
        diagnostic
            .notes
            .extend((count > MAX_LISTED).then(|| format!("and {} more", count - MAX_LISTED)));
        diagnostic.with_hint("specify them, or set `Unspecified` to `\"Skip\"` or `\"Refused\"`")
    }
}

pub(super) fn format_state_set(graph: &Graph, machine: &IoMachine, members: &[u32]) -> String {
    members.iter().map(|&member| machine.get_state_name(graph, member)).join("+")
}

/// Builds the table of the reachable states. Transitions with equal input and output merge into one
/// transition to a set of states.
fn determinize_machine(
    graph: &Graph,
    machine: &IoMachine,
    unspecified: Unspecified,
) -> Result<(Mealy, Vec<StateSet>), Diagnostic> {
    if !machine.initial.iter().map(|reaction| reaction.output).all_equal() {
        return Err(build_nondeterminism_error(
            "the system may start with different events".into(),
        ));
    }
    let start: StateSet = machine.initial.iter().map(|reaction| reaction.target).collect();
    if start.iter().all(|&state| machine.get_transitions(state).is_empty()) {
        return Err(Diagnostic::new(
            "the machine starts with no input to send, so there is no test",
        ));
    }
    let mut sets = StateSetInterner {
        singleton_indexes: vec![None; machine.origin.len()],
        ..StateSetInterner::default()
    };
    sets.intern_set(start);

    let mut mealy = Mealy { input_count: machine.inputs.len(), ..Mealy::default() };
    // An input with a handle cannot be sent before the system has returned that handle.
    let is_refusable = |&label: &LabelId| {
        unspecified == Unspecified::Refused
            && graph.kind(label).has_return()
            && graph.label(label).arguments.iter().all(is_exact)
    };
    let refusable: Vec<bool> = machine.inputs.iter().map(is_refusable).collect();
    let mut merged = Vec::new();
    while let Some(members) = sets.list.get(mealy.state_count()).cloned() {
        if mealy.cells.len() + mealy.input_count > MAX_TRANSITIONS {
            return Err(Diagnostic::new(format!(
                "the machine has more than {MAX_TRANSITIONS} pairs of a state and an input"
            ))
            .with_hint("slice it, or sample fewer argument values"));
        }
        let (state, row) = (mealy.state_count() as u32, mealy.cells.len());
        let is_truncated =
            members.iter().any(|&member| graph.flags(machine.origin[member as usize]).bound);
        mealy.cells.extend(refusable.iter().map(|&refusable| Cell {
            output: if refusable && !is_truncated {
                machine.outputs.len() as u32
            } else {
                UNDEFINED
            },
            target: state,
        }));
        merged.clear();
        merged.extend(members.iter().flat_map(|&member| machine.get_transitions(member)));
        merged.sort_by_key(|step: &&Transition| step.input);
        for transitions in merged.chunk_by(|a, b| a.input == b.input) {
            let Transition { input, output, .. } = *transitions[0];
            let cell = &mut mealy.cells[row + input as usize];
            if members.len() > 1 && !is_offered(graph, machine, &members, input) {
                cell.output = UNDEFINED;
            } else if transitions.iter().all(|transition| transition.output == output) {
                let targets = transitions.iter().map(|transition| transition.target).collect();
                *cell = Cell { output, target: sets.intern_set(targets) };
            } else {
                return Err(build_output_choice_error(
                    graph,
                    machine,
                    &mealy,
                    &members,
                    transitions,
                ));
            }
        }
    }
    Ok((mealy, sets.list))
}

/// Whether some alternative of the scenario allows the input whatever the system chose.
fn is_offered(graph: &Graph, machine: &IoMachine, members: &[u32], input: u32) -> bool {
    holds_in_some_alternative(graph, machine, members, |member| {
        !machine.get_transitions_on(member, input).is_empty()
    })
}

/// Whether some alternative of the scenario accepts whatever the system chose.
fn is_accepting(graph: &Graph, machine: &IoMachine, members: &[u32]) -> bool {
    let accepts = |member: u32| graph.flags(machine.origin[member as usize]).accepting;
    match members {
        &[member] => accepts(member),
        _ => holds_in_some_alternative(graph, machine, members, accepts),
    }
}

fn holds_in_some_alternative(
    graph: &Graph,
    machine: &IoMachine,
    members: &[u32],
    predicate: impl Fn(u32) -> bool,
) -> bool {
    let alternative = |member: u32| graph.alternatives.get(machine.origin[member as usize].index());
    let groups = members.iter().into_group_map_by(|&&member| alternative(member));
    groups.values().any(|group| group.iter().all(|&&member| predicate(member)))
}

#[derive(Default)]
struct StateSetInterner {
    list: Vec<StateSet>,
    singleton_indexes: Vec<Option<u32>>,
    set_indexes: FxHashMap<StateSet, Option<u32>>,
}

impl StateSetInterner {
    fn intern_set(&mut self, mut members: StateSet) -> u32 {
        members.sort_unstable();
        members.dedup();
        let slot = match members[..] {
            [member] => &mut self.singleton_indexes[member as usize],
            _ => self.set_indexes.entry(members.clone()).or_default(),
        };
        *slot.get_or_insert_with(|| {
            self.list.push(members);
            self.list.len() as u32 - 1
        })
    }
}

/// Reports that `transitions` have different outputs. Their source state is the last row of
/// `mealy`.
fn build_output_choice_error(
    graph: &Graph,
    machine: &IoMachine,
    mealy: &Mealy,
    members: &[u32],
    transitions: &[&Transition],
) -> Diagnostic {
    let mut diagnostic = build_nondeterminism_error(format!(
        "in state `{}`, `{}` has more than one possible output",
        format_state_set(graph, machine, members),
        machine.format_input(graph, transitions[0].input)
    ));
    let word = AccessTree::new(mealy).build_sequence(mealy.state_count() as u32 - 1);
    if !word.is_empty() {
        diagnostic.notes.push(format!("`{}` leads there", machine.format_word(graph, &word)));
    }
    for transition in transitions.iter().unique_by(|transition| transition.output).take(5) {
        let text =
            machine.outputs[transition.output as usize].format_response(graph, transition.label);
        diagnostic.notes.push(format!("the system may choose `{text}`"));
        diagnostic.step_source = graph.label(transition.label).source.clone();
    }
    diagnostic
}

fn build_nondeterminism_error(reason: String) -> Diagnostic {
    Diagnostic::new(format!("`Complete` needs a deterministic machine, but {reason}"))
        .with_hint("use `Strategy = \"Separating\"` or `Strategy = \"Reduction\"`")
}

/// Returns the pairs of unequal outputs of one input that do not separate states.
fn find_overlapping_outputs(
    machine: &IoMachine,
    mealy: &Mealy,
) -> impl Iterator<Item = (u32, u32)> {
    let is_inexact: Vec<bool> = machine.outputs.iter().map(|output| !output.is_exact()).collect();
    let mut pairs = Vec::new();
    for input in mealy.inputs().filter(|_| is_inexact.contains(&true)) {
        let outputs = mealy.states().map(|state| mealy.get_cell(state, input).output as usize);
        let outputs: Vec<usize> =
            outputs.filter(|&output| output < is_inexact.len()).unique().collect();
        for (&a, &b) in outputs.iter().filter(|&&a| is_inexact[a]).cartesian_product(&outputs) {
            if a != b && machine.outputs[a].overlaps(&machine.outputs[b]) {
                pairs.extend([(a as u32, b as u32), (b as u32, a as u32)]);
            }
        }
    }
    pairs.into_iter()
}
