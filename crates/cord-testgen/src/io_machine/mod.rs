//! Converts a behavior graph to an input/output machine.
//!
//! An input is a call with its arguments, or a wait. Its output is the result together with the
//! events up to quiescence. The machine's states are therefore the graph's quiescent states: those
//! with no event and no internal step. In a state with both calls and events the event is
//! mandatory, and the calls are never sent.
//!
//! # The automaton types of this crate
//!
//! - [`IoMachine`] derives from a [`Graph`] as above. It may be nondeterministic, partial and
//!   timed.
//! - `complete::Mealy` derives from an `IoMachine` by subset construction and minimization. It is
//!   deterministic and untimed, and may be partial.
//! - `separating::TimedFsm` derives from an `IoMachine` by keeping the reachable states and
//!   renumbering inputs and outputs in a shared `Alphabet`. It is input-complete, and may be
//!   nondeterministic and timed. It represents both specifications and mutation machines.
//! - `separating::Product` is the intersection of two `TimedFsm`s.
//! - `reduction::ObservableFsm` derives from an untimed `TimedFsm` by subset construction over
//!   input/output pairs and minimization.
//! - `tours::Game` does not use `IoMachine`: it groups the steps of a determinized [`Graph`] into
//!   tester moves and system outcomes.

mod events;
mod output;

use std::ops::Range;

use cord_model::{ActionKind, Diagnostic, Graph, LabelId, StateId, Step, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub use events::list_assumptions;
pub use output::Output;
use output::OutputInterner;
pub(crate) use output::is_exact;

/// The maximum number of event paths that may follow one input.
pub const MAX_EVENT_PATHS: usize = 100_000;

/// A Mealy machine with timeouts. It may be nondeterministic and partial, and it keeps unreachable
/// states.
#[derive(Clone, Debug, Default)]
pub struct IoMachine {
    /// For each input, a label that sends it.
    pub inputs: Vec<LabelId>,
    pub outputs: Vec<Output>,
    /// For each state, the corresponding state of the graph.
    pub origin: Vec<StateId>,
    /// The possible outputs before the first input, each with the resulting state.
    pub initial: Vec<Reaction>,
    /// Sorted by state.
    pub timeouts: Vec<Timeout>,
    /// For each state, the end of its range in `transitions`.
    row_ends: Vec<u32>,
    transitions: Vec<Transition>,
}

/// An output and the quiescent state that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reaction {
    pub output: u32,
    pub target: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transition {
    pub input: u32,
    pub output: u32,
    pub target: u32,
    /// The call or wait that the transition starts with.
    pub label: LabelId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout {
    pub state: u32,
    /// `None` is `never`.
    pub delay: Option<u64>,
    /// The output that consists of the events raised by the timeout.
    pub output: u32,
    pub target: u32,
    pub label: LabelId,
}

impl IoMachine {
    /// Fails if `graph` has an error state, an optional event, or a cycle of events.
    pub fn new(graph: &Graph) -> Result<Self, Diagnostic> {
        if let Some(state) = graph.states().find(|&state| graph.flags(state).error) {
            let name = graph.format_state_name(state);
            return Err(Diagnostic::new(format!("state `{name}` is an error state"))
                .with_hint("`cordc explore` shows how it is reached"));
        }
        let mut machine = Self::default();
        let mut state_indexes = vec![None; graph.state_count()];
        for state in graph.states() {
            if graph.steps(state).iter().any(|step| is_spontaneous(graph.kind(step.label))) {
                events::check_event_is_mandatory(graph, state)?;
            } else {
                state_indexes[state] = Some(machine.origin.len() as u32);
                machine.origin.push(state);
            }
        }

        let mut search =
            QuiescenceSearch { graph, state_indexes, outputs: OutputInterner::new(graph) };
        for &state in &graph.initial {
            search.visit_reactions(None, state, &mut |reaction| machine.initial.push(reaction))?;
        }
        machine.initial.sort_unstable();
        machine.initial.dedup();

        let mut inputs = FxHashMap::default();
        let mut input_of_label = vec![None; graph.labels.len()];
        let mut row = Vec::new();
        for (state, &origin) in (0..).zip(&machine.origin) {
            for &Step { label, target } in graph.steps(origin) {
                let input_label = graph.label(label);
                if graph.kind(label) == ActionKind::Timeout {
                    let delay = match input_label.arguments[..] {
                        [Value::Int(delay)] => u64::try_from(delay).ok(),
                        _ => None,
                    };
                    search.visit_reactions(None, target, &mut |Reaction { output, target }| {
                        machine.timeouts.push(Timeout { state, delay, output, target, label });
                    })?;
                    continue;
                }
                let input = *input_of_label[label].get_or_insert_with(|| {
                    *inputs.entry((input_label.action, &input_label.arguments)).or_insert_with(
                        || {
                            machine.inputs.push(label);
                            machine.inputs.len() as u32 - 1
                        },
                    )
                });
                search.visit_reactions(
                    Some(label),
                    target,
                    &mut |Reaction { output, target }| {
                        row.push(Transition { input, output, target, label });
                    },
                )?;
            }
            row.sort_unstable_by_key(|step| (step.input, step.output, step.target));
            row.dedup_by_key(|step| (step.input, step.output, step.target));
            machine.transitions.append(&mut row);
            machine.row_ends.push(machine.transitions.len() as u32);
        }
        machine.outputs = search.outputs.into_list();
        Ok(machine)
    }

    pub fn states(&self) -> Range<u32> {
        0..self.origin.len() as u32
    }

    /// Returns the transitions of `state`, sorted by input, output and target, without duplicates.
    pub fn get_transitions(&self, state: u32) -> &[Transition] {
        let start = state.checked_sub(1).map_or(0, |previous| self.row_ends[previous as usize]);
        &self.transitions[start as usize..self.row_ends[state as usize] as usize]
    }

    /// Returns the transitions of `state` on `input`; empty if the input is unspecified there.
    pub fn get_transitions_on(&self, state: u32, input: u32) -> &[Transition] {
        let row = self.get_transitions(state);
        let row = &row[row.partition_point(|step| step.input < input)..];
        &row[..row.partition_point(|step| step.input == input)]
    }

    pub fn format_input(&self, graph: &Graph, input: u32) -> String {
        let label = self.inputs[input as usize];
        graph.label(label).format_input(graph.action(label))
    }

    /// Formats `word` in scenario syntax: `Coin; Push`.
    pub fn format_word(&self, graph: &Graph, word: &[u32]) -> String {
        word.iter().map(|&input| self.format_input(graph, input)).collect::<Vec<_>>().join("; ")
    }

    pub fn get_state_name(&self, graph: &Graph, state: u32) -> String {
        graph.format_state_name(self.origin[state as usize])
    }
}

fn is_spontaneous(kind: ActionKind) -> bool {
    matches!(kind, ActionKind::Event | ActionKind::Internal)
}

/// A depth-first search along events and internal steps to the quiescent states.
struct QuiescenceSearch<'a> {
    graph: &'a Graph,
    /// For each state of the graph, its index in the machine if it is quiescent.
    state_indexes: Vec<Option<u32>>,
    outputs: OutputInterner<'a>,
}

impl QuiescenceSearch<'_> {
    /// Calls `visit` for each path from `start` to a quiescent state. `call` is the label that led
    /// to `start`.
    fn visit_reactions(
        &mut self,
        call: Option<LabelId>,
        start: StateId,
        visit: &mut impl FnMut(Reaction),
    ) -> Result<(), Diagnostic> {
        let graph = self.graph;
        if let Some(target) = self.state_indexes[start] {
            visit(Reaction { output: self.outputs.intern_output(call, &[], start), target });
            return Ok(());
        }
        let mut events = Vec::new();
        let mut on_path = FxHashSet::from_iter([start]);
        let mut path = vec![(start, graph.steps(start).iter(), 0)];
        let mut path_count = 0;
        while let Some((state, steps, event_count)) = path.last_mut() {
            let Some(step) = steps.find(|step| is_spontaneous(graph.kind(step.label))) else {
                on_path.remove(state);
                path.pop();
                continue;
            };
            events.truncate(*event_count);
            events.extend((graph.kind(step.label) == ActionKind::Event).then_some(step.label));
            if let Some(target) = self.state_indexes[step.target] {
                visit(Reaction {
                    output: self.outputs.intern_output(call, &events, step.target),
                    target,
                });
                path_count += 1;
            } else if on_path.insert(step.target) {
                path.push((step.target, graph.steps(step.target).iter(), events.len()));
            } else {
                return Err(self.build_step_error(step, "can repeat indefinitely without an input"));
            }
            if path_count > MAX_EVENT_PATHS {
                let reason = format!(
                    "ends one of more than {MAX_EVENT_PATHS} event sequences after one input"
                );
                return Err(self.build_step_error(step, &reason));
            }
        }
        Ok(())
    }

    fn build_step_error(&self, step: &Step, reason: &str) -> Diagnostic {
        let message = format!("`{}` {reason}", self.graph.format_label(step.label));
        build_event_error(self.graph, step.label, message)
    }
}

fn build_event_error(graph: &Graph, event: LabelId, message: String) -> Diagnostic {
    let diagnostic = Diagnostic::new(message)
        .with_note("this strategy treats all the events up to quiescence as an input's output")
        .with_hint("use `ShortTests` or `LongTests`, or test on the fly");
    Diagnostic { step_source: graph.label(event).source.clone(), ..diagnostic }
}
