//! A deterministic specification as a Mealy machine: each input with its outputs up to quiescence.

use std::collections::HashMap;

use cord_model::{ActionKind, Label, LabelId, StateId, Value};

use crate::adapter::runner::Response;
use crate::adapter::system::AdapterError;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::matching::{Bindings, match_values};

/// States are the quiescent ones, numbered breadth first from the initial one.
pub(crate) struct MealyTable<'a> {
    pub specification: &'a dyn FiniteModel,
    /// For each input, a label that sends it.
    pub inputs: Vec<LabelId>,
    pub states: Vec<QuiescentState>,
    expects_refusals: bool,
}

pub(crate) struct QuiescentState {
    pub origin: StateId,
    /// Sorted by input.
    steps: Vec<MealyTransition>,
    /// The source states and inputs of incoming transitions. The first is on a shortest path.
    pub predecessors: Vec<(usize, usize)>,
}

struct MealyTransition {
    input: usize,
    /// The call with its return, then the events.
    labels: Vec<LabelId>,
    target: usize,
}

impl<'a> MealyTable<'a> {
    /// Returns `None` if `specification` is nondeterministic or has timeouts.
    pub fn new(specification: &'a dyn FiniteModel, expects_refusals: bool) -> Option<Self> {
        let state_count = specification.as_graph()?.state_count();
        let run_to_quiescence = |mut state: StateId, labels: &mut Vec<LabelId>| {
            for _ in 0..state_count {
                let steps = specification.state(state).steps.iter();
                let mut outputs =
                    steps.filter(|step| !specification.kind(step.label).is_controllable());
                let Some(step) = outputs.next() else { return Some(state) };
                if outputs.next().is_some() || specification.kind(step.label) != ActionKind::Event {
                    return None;
                }
                labels.push(step.label);
                state = step.target;
            }
            None
        };
        let create_state =
            |origin| QuiescentState { origin, steps: Vec::new(), predecessors: Vec::new() };
        let &[start] = specification.initial() else { return None };
        let mut states = vec![create_state(run_to_quiescence(start, &mut Vec::new())?)];
        let mut state_indexes = vec![None; state_count];
        state_indexes[states[0].origin] = Some(0);
        let (mut inputs, mut input_indexes) = (Vec::new(), HashMap::new());
        let mut state_index = 0;
        while let Some(origin) = states.get(state_index).map(|state| state.origin) {
            let mut steps = Vec::new();
            for step in specification.state(origin).steps {
                let sent = specification.label(step.label);
                let input =
                    *input_indexes.entry((sent.action, &sent.arguments)).or_insert_with(|| {
                        inputs.push(step.label);
                        inputs.len() - 1
                    });
                let mut labels = vec![step.label];
                let end = run_to_quiescence(step.target, &mut labels)?;
                let target = *state_indexes[end].get_or_insert_with(|| {
                    states.push(create_state(end));
                    states.len() - 1
                });
                states[target].predecessors.push((state_index, input));
                steps.push(MealyTransition { input, labels, target });
            }
            steps.sort_by_key(|step| step.input);
            if steps.windows(2).any(|pair| pair[0].input == pair[1].input) {
                return None;
            }
            states[state_index].steps = steps;
            state_index += 1;
        }
        Some(Self { specification, inputs, states, expects_refusals })
    }

    pub fn find_input_index(&self, input: &Input) -> Option<usize> {
        self.inputs.iter().position(|&label| input.matches_label(self.specification, label))
    }

    pub fn get_input(&self, input_index: usize) -> Input {
        Input::from_label(self.specification, self.inputs[input_index])
    }

    fn get_label(&self, label: LabelId) -> &'a Label {
        self.specification.label(label)
    }

    /// The labels and the target. A refusal has no labels, and an unspecified input is `None`.
    pub fn get_step(&self, state: usize, input: usize) -> Option<(&[LabelId], usize)> {
        let steps = &self.states[state].steps;
        match steps.binary_search_by_key(&input, |step| step.input) {
            Ok(index) => Some((&steps[index].labels, steps[index].target)),
            Err(_) => self.expects_refusals.then_some((&[], state)),
        }
    }

    /// The state before each input of `word`, and after the last, as far as it is specified.
    pub fn compute_path(&self, word: &[usize]) -> Vec<usize> {
        let mut path = vec![0];
        for &input in word {
            let Some((_, target)) = self.get_step(path[path.len() - 1], input) else { break };
            path.push(target);
        }
        path
    }

    /// Returns a shortest word that reaches `state`.
    pub fn get_access_sequence(&self, mut state: usize) -> Vec<usize> {
        let mut word = Vec::new();
        while state != 0 {
            let (source, input) = self.states[state].predecessors[0];
            word.push(input);
            state = source;
        }
        word.reverse();
        word
    }

    /// Whether two steps for one input expect the same outputs.
    pub fn have_same_outputs(&self, first: &[LabelId], second: &[LabelId]) -> bool {
        first.len() == second.len()
            && first.iter().zip(second).all(|(&left, &right)| {
                self.get_label(left).is_observably_equal(self.get_label(right))
            })
    }

    /// Whether `labels` allow `response`. Any handle matches any other.
    pub fn allows_response(&self, labels: &[LabelId], response: &Response) -> bool {
        let matches_patterns = |patterns: &[Value], actual: &[Value]| {
            let mut bindings = vec![Bindings::default()];
            match_values(patterns, actual, &mut bindings).is_err() || !bindings.is_empty()
        };
        let Some((&call, events)) = labels.split_first() else {
            return response.reply == Err(AdapterError::Refused) && response.events.is_empty();
        };
        let (call, as_slice) = (self.get_label(call), std::slice::from_ref);
        let is_reply_allowed = response.reply.as_ref().is_ok_and(|answer| {
            matches_patterns(as_slice(&call.result), as_slice(&answer.result))
                && matches_patterns(&call.outputs, &answer.outputs)
        });
        is_reply_allowed
            && events.len() == response.events.len()
            && events.iter().zip(&response.events).all(|(&event, (action, arguments))| {
                self.get_label(event).action == *action
                    && matches_patterns(&self.get_label(event).arguments, arguments)
            })
    }

    /// Formats the name of `state`, with its access sequence if the script does not name it.
    pub fn format_state(&self, state: usize) -> String {
        const MAX_INPUTS_SHOWN: usize = 8;
        let origin = self.states[state].origin;
        if let Some(name) = self.specification.describe_state(origin) {
            return format!("`{name}`");
        }
        let word = self.get_access_sequence(state);
        let last = word[word.len().saturating_sub(MAX_INPUTS_SHOWN)..].iter();
        let last: Vec<_> =
            last.map(|&input| self.get_input(input).format_text(self.specification)).collect();
        match word.len() {
            0 => format!("`S{origin}` (the start)"),
            1..=MAX_INPUTS_SHOWN => format!("`S{origin}` (after `{}`)", last.join("; ")),
            _ => format!("`S{origin}` (after `...; {}`)", last.join("; ")),
        }
    }
}
