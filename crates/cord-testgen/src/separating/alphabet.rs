//! Converts graphs to input-complete machines over shared input and output indexes.

use cord_model::{ActionId, ActionKind, Diagnostic, Graph, Label, LabelId, StateId, Value};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::machine::{FsmTransition, NEVER, SILENT, TimedFsm};
use crate::io_machine::{IoMachine, Output, Reaction};

/// The inputs of a specification, and the outputs of all machines that are compared with it.
pub struct Alphabet {
    /// The specification, with the events of the other machines added to its actions.
    pub graph: Graph,
    pub inputs: Vec<LabelId>,
    pub outputs: IndexSet<Output, FxBuildHasher>,
    /// For each output, whether it matches only itself.
    is_exact: Vec<bool>,
}

impl Alphabet {
    /// Converts the specification `graph`. Also returns the graph state for each state of the
    /// machine.
    pub fn from_specification(graph: Graph) -> Result<(Self, TimedFsm, Vec<StateId>), Diagnostic> {
        let mut io_machine = IoMachine::new(&graph)?;
        if io_machine.inputs.is_empty() {
            return Err(Diagnostic::new(
                "the specification has no inputs, so no test can be generated",
            ));
        }
        let inputs = std::mem::take(&mut io_machine.inputs);
        let mut alphabet = Self {
            graph: graph.clone(),
            inputs,
            outputs: IndexSet::default(),
            is_exact: Vec::new(),
        };
        alphabet.intern_output(Output {
            result: Value::Void,
            outputs: Vec::new(),
            events: Vec::new(),
            is_truncated: false,
            is_unordered: false,
        });
        let columns = (0..alphabet.inputs.len() as u32).collect_vec();
        let (machine, origin) =
            alphabet.build_table(&graph, &io_machine, &columns, "the specification")?;
        Ok((alphabet, machine, origin))
    }

    /// Converts `graph`, which must have the specification's inputs. `role` names it in messages.
    pub fn convert_machine(&mut self, graph: &Graph, role: &str) -> Result<TimedFsm, Diagnostic> {
        let io_machine = IoMachine::new(graph)?;
        // An imported machine has no qualifiers, so they are used only for inputs with the same
        // text.
        let index_inputs = |graph: &Graph, inputs: &[LabelId]| {
            let text = |&label: &LabelId| graph.label(label).format_input(graph.action(label));
            let counts = inputs.iter().map(text).counts();
            let key = |label: &LabelId| match counts[&text(label)] {
                1 => text(label),
                _ => format!("{}.{}", graph.action(*label).qualifier, text(label)),
            };
            inputs.iter().map(key).zip(0..).collect::<FxHashMap<String, u32>>()
        };
        let (specification_inputs, machine_inputs) =
            (index_inputs(&self.graph, &self.inputs), index_inputs(graph, &io_machine.inputs));
        let sides = [
            (
                &specification_inputs,
                &machine_inputs,
                &self.graph,
                &self.inputs,
                "the specification",
                role,
            ),
            (
                &machine_inputs,
                &specification_inputs,
                graph,
                &io_machine.inputs,
                role,
                "the specification",
            ),
        ];
        for (own, other, graph, inputs, present_in, absent_from) in sides {
            let extra = own.iter().filter(|(text, _)| !other.contains_key(*text));
            if let Some((text, &input)) = extra.min_by_key(|&(_, &input)| input) {
                let diagnostic = Diagnostic::new(format!(
                    "`{text}` is an input of {present_in} but not of {absent_from}"
                ));
                let diagnostic = diagnostic.with_hint("give both machines the same inputs");
                return Err(attach_label_source(graph, inputs[input as usize], diagnostic));
            }
        }
        let columns = specification_inputs.iter().sorted_by_key(|&(_, &input)| input);
        let columns = columns.map(|(text, _)| machine_inputs[text]).collect_vec();
        Ok(self.build_table(graph, &io_machine, &columns, role)?.0)
    }

    /// Builds the table of the reachable states. `columns` maps each input of the alphabet to the
    /// input of `io_machine`.
    fn build_table(
        &mut self,
        graph: &Graph,
        io_machine: &IoMachine,
        columns: &[u32],
        role: &str,
    ) -> Result<(TimedFsm, Vec<StateId>), Diagnostic> {
        let outputs =
            io_machine.outputs.iter().map(|output| self.import_output(graph, output)).collect_vec();
        let mut states = IndexSet::<u32, FxBuildHasher>::default();
        let make_transition =
            |states: &mut IndexSet<_, _>, delay, output: u32, target| FsmTransition {
                delay,
                output: outputs[output as usize],
                target: states.insert_full(target).0 as u32,
            };
        let initial = io_machine.initial.iter();
        let initial = initial
            .map(|&Reaction { output, target }| make_transition(&mut states, NEVER, output, target))
            .collect_vec();
        let (mut cells, mut unspecified_pairs) = (Vec::<Vec<FsmTransition>>::new(), Vec::new());
        while let Some(&state) = states.get_index(cells.len() / (columns.len() + 1)) {
            for (&input, &label) in columns.iter().zip(&self.inputs) {
                let transitions = io_machine.get_transitions_on(state, input);
                unspecified_pairs.extend(transitions.is_empty().then_some((state, label)));
                let transitions = transitions.iter();
                cells.push(
                    transitions
                        .map(|transition| {
                            make_transition(
                                &mut states,
                                NEVER,
                                transition.output,
                                transition.target,
                            )
                        })
                        .collect(),
                );
            }
            let first = io_machine.timeouts.partition_point(|timeout| timeout.state < state);
            let mut cell = Vec::new();
            for timeout in
                io_machine.timeouts[first..].iter().take_while(|timeout| timeout.state == state)
            {
                cell.push(match timeout.delay {
                    Some(0) => {
                        return Err(attach_label_source(
                            graph,
                            timeout.label,
                            build_zero_timeout_error(io_machine, graph, state),
                        ));
                    }
                    Some(delay) => {
                        make_transition(&mut states, delay, timeout.output, timeout.target)
                    }
                    None => FsmTransition {
                        output: SILENT,
                        ..make_transition(&mut states, NEVER, timeout.output, state)
                    },
                });
            }
            cells.push(cell);
        }
        if !unspecified_pairs.is_empty() {
            return Err(self.build_incomplete_error(graph, io_machine, &unspecified_pairs, role));
        }
        let names = states.iter().map(|&state| io_machine.get_state_name(graph, state)).collect();
        let mut cells = cells.into_iter();
        let machine =
            TimedFsm::new(names, columns.len(), initial, |_, _| cells.next().unwrap_or_default());
        let is_wait = |&label: &LabelId| self.graph.kind(label) == ActionKind::Wait;
        if self.inputs.iter().any(is_wait) && !machine.collect_delays().is_empty() {
            return Err(build_mixed_time_error(role));
        }
        Ok((machine, states.iter().map(|&state| io_machine.origin[state as usize]).collect()))
    }

    fn build_incomplete_error(
        &self,
        graph: &Graph,
        io_machine: &IoMachine,
        unspecified_pairs: &[(u32, LabelId)],
        role: &str,
    ) -> Diagnostic {
        const MAX_LISTED: usize = 8;
        let describe = |&(state, label): &(u32, LabelId)| {
            let input = self.graph.label(label).format_input(self.graph.action(label));
            format!(
                "has no step for `{input}` in state `{}`",
                io_machine.get_state_name(graph, state)
            )
        };
        let mut diagnostic = Diagnostic::new(format!("{role} {}", describe(&unspecified_pairs[0])));
        diagnostic.notes.extend(
            unspecified_pairs[1..]
                .iter()
                .take(MAX_LISTED)
                .map(|pair| format!("it {}", describe(pair))),
        );
        if unspecified_pairs.len() > MAX_LISTED + 1 {
            diagnostic.notes.push(format!(
                "it has {} unspecified pairs of a state and an input in total",
                unspecified_pairs.len()
            ));
        }
        let state = io_machine.origin[unspecified_pairs[0].0 as usize];
        let diagnostic = diagnostic.with_hint(match graph.flags(state).bound {
            true => "an exploration bound truncated the machine there; this strategy needs the whole machine",
            false => "this strategy needs a step for every input in every state; add the missing steps",
        });
        match graph.steps(state).first() {
            Some(step) => attach_label_source(graph, step.label, diagnostic),
            None => diagnostic,
        }
    }

    fn import_output(&mut self, graph: &Graph, output: &Output) -> u32 {
        let mut output = output.clone();
        for (action, _) in &mut output.events {
            let event = &graph.actions[action.0 as usize];
            let existing = self.graph.actions.iter().position(|existing| existing == event);
            *action = ActionId(existing.unwrap_or(self.graph.actions.len()) as u32);
            if existing.is_none() {
                std::sync::Arc::make_mut(&mut self.graph.actions).push(event.clone());
            }
        }
        self.intern_output(output)
    }

    pub fn intern_output(&mut self, output: Output) -> u32 {
        let is_exact = output.is_exact();
        let (index, is_new) = self.outputs.insert_full(output);
        self.is_exact.extend(is_new.then_some(is_exact));
        index as u32
    }

    /// Whether one concrete response might match both outputs.
    pub fn outputs_overlap(&self, first: u32, second: u32) -> bool {
        let (first, second) = (first as usize, second as usize);
        first == second
            || !(self.is_exact[first] && self.is_exact[second])
                && self.outputs[first].overlaps(&self.outputs[second])
    }

    pub fn format_input(&self, input: usize) -> String {
        let label = self.inputs[input];
        self.graph.label(label).format_input(self.graph.action(label))
    }

    /// Formats `transition` as a row of a state table.
    pub fn format_row(
        &self,
        machine: &TimedFsm,
        column: usize,
        transition: &FsmTransition,
    ) -> String {
        let output = &self.outputs[transition.output as usize];
        let target = &machine.names[transition.target as usize];
        if let Some(&call) = self.inputs.get(column) {
            return format!("{} => {target}", output.format_response(&self.graph, call));
        }
        if transition.delay == NEVER {
            return "after never".into();
        }
        let events = output.events.iter().map(|(action, arguments)| {
            let event = Label::new(*action, arguments.clone());
            format!(", {}", event.format_step(&self.graph.actions[action.0 as usize]))
        });
        format!("after {}{} => {target}", transition.delay, events.format(""))
    }
}

fn attach_label_source(graph: &Graph, label: LabelId, diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { step_source: graph.label(label).source.clone(), ..diagnostic }
}

fn build_zero_timeout_error(io_machine: &IoMachine, graph: &Graph, state: u32) -> Diagnostic {
    Diagnostic::new(format!(
        "state `{}` has a timeout of 0",
        io_machine.get_state_name(graph, state)
    ))
    .with_hint("a timeout is at least 1; choose a smaller `TimeUnit` if that is too long")
}

pub fn build_mixed_time_error(role: &str) -> Diagnostic {
    Diagnostic::new(format!("{role} has timeouts, but `wait` is one of the specification's inputs"))
        .with_hint("model time either with `after` or with `wait`, not both")
}
