//! Extends each test of a complete suite by a shortest path to an accepting state.
//!
//! Minimization merges states that differ only in acceptance, so this works on the machine as it
//! was before. An extension only appends inputs, so the suite still detects every fault that it did.

use std::collections::VecDeque;
use std::sync::Arc;

use cord_graph::Groups;

use super::Cost;
use super::mealy::Mealy;
use crate::suite::Words;

pub(super) struct Completion {
    mealy: Mealy,
    /// By state: the first input of a shortest path to an accepting state. `None` if the state
    /// accepts or has no such path.
    next_inputs: Vec<Option<u32>>,
    /// How many states have no path to an accepting state.
    pub dead_state_count: usize,
}

impl Completion {
    /// `is_accepting` is indexed by state of `mealy`. Returns `None` if every state accepts.
    pub fn new(mealy: &Mealy, is_accepting: &[bool]) -> Option<Self> {
        if !is_accepting.contains(&false) {
            return None;
        }
        let sources = mealy.states().filter(|&state| !is_accepting[state as usize]);
        let transitions = sources.flat_map(|state| {
            let inputs = mealy.inputs().filter(move |&input| mealy.is_defined(state, input));
            inputs.map(move |input| (mealy.get_cell(state, input).target, (state, input)))
        });
        let predecessors = Groups::new(mealy.state_count(), transitions);
        let mut next_inputs = vec![None; mealy.state_count()];
        let mut queue: VecDeque<u32> =
            mealy.states().filter(|&state| is_accepting[state as usize]).collect();
        let mut dead_state_count = mealy.state_count();
        while let Some(state) = queue.pop_front() {
            dead_state_count -= 1;
            for &(source, input) in predecessors.get(state) {
                if next_inputs[source as usize].is_none() {
                    next_inputs[source as usize] = Some(input);
                    queue.push_back(source);
                }
            }
        }
        Some(Self { mealy: mealy.clone(), next_inputs, dead_state_count })
    }

    pub fn has_accepting_state(&self) -> bool {
        self.dead_state_count < self.mealy.state_count()
    }

    /// Whether any test can be extended.
    pub fn has_paths(&self) -> bool {
        self.next_inputs.iter().any(Option::is_some)
    }

    /// The cost of `words` with their extensions. It visits every word.
    pub fn compute_cost(&self, words: &dyn Words) -> Cost {
        let mut cost = Cost::default();
        words.for_each(&mut |word| {
            cost.tests += 1;
            cost.inputs += (word.len() + self.iter_extension(word).count()) as u64;
        });
        cost
    }

    fn iter_extension(&self, word: &[u32]) -> impl Iterator<Item = u32> {
        let mut state = self.mealy.apply_word(0, word);
        std::iter::from_fn(move || {
            let input = self.next_inputs[state as usize]?;
            state = self.mealy.get_cell(state, input).target;
            Some(input)
        })
    }
}

/// Streams `words`, each with its extension.
pub(super) struct CompletedWords {
    pub words: Box<dyn Words>,
    pub completion: Arc<Completion>,
}

impl Words for CompletedWords {
    fn for_each(&self, visit: &mut dyn FnMut(&[u32])) {
        let mut extended_word = Vec::new();
        self.words.for_each(&mut |word| {
            word.clone_into(&mut extended_word);
            extended_word.extend(self.completion.iter_extension(word));
            visit(&extended_word);
        });
    }
}
