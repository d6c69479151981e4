//! Small deterministic Mealy machines as transition tables.

use std::collections::BTreeSet;

use cord_formats::dot;
use cord_model::{Graph, Value};
use cord_testgen::{AbstractSuite, AbstractTests};
use fastrand::Rng;

/// The output `_`.
pub const ANY: u8 = 9;

/// The output and the target, indexed by state and input.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(pub Vec<Vec<Option<(u8, usize)>>>);

impl Table {
    pub fn from_complete_rows(rows: &[&[(u8, usize)]]) -> Self {
        Self(rows.iter().map(|row| row.iter().copied().map(Some).collect()).collect())
    }

    /// Generates a table with two outputs, in which all states are reachable.
    pub fn generate_random(
        random: &mut Rng,
        state_count: usize,
        input_count: usize,
        unspecified_probability: f32,
        wildcard_probability: f32,
    ) -> Self {
        let mut generate_cell = |state: usize, input: usize| {
            let output = if random.f32() < wildcard_probability { ANY } else { random.u8(0..2) };
            if input == state % input_count && (state + 1 < state_count || state == 0) {
                return Some((output, (state + 1) % state_count));
            }
            (random.f32() >= unspecified_probability)
                .then(|| (output, random.usize(0..state_count)))
        };
        Self(
            (0..state_count)
                .map(|state| (0..input_count).map(|input| generate_cell(state, input)).collect())
                .collect(),
        )
    }

    /// States are `q0`, `q1` and so on, and inputs `a`, `b` and so on.
    pub fn to_graph(&self) -> Graph {
        let mut text = String::from("digraph {\n");
        for (state, row) in self.0.iter().enumerate() {
            for (input, cell) in ('a'..).zip(row) {
                if let Some((output, target)) = cell {
                    text += &format!("q{state} -> q{target} [label=\"{input}/{output}\"]\n");
                }
            }
        }
        let mut graph = dot::read(&(text + "__start0 -> q0 }")).unwrap();
        for label in std::sync::Arc::make_mut(&mut graph.labels) {
            if label.result == Value::String(ANY.to_string()) {
                label.result = Value::Any;
            }
        }
        graph
    }

    /// Returns the outputs for `word` from `state`, up to the first unspecified input.
    pub fn compute_outputs_from(&self, mut state: usize, word: &[usize]) -> Vec<u8> {
        let step = |&input: &usize| {
            let (output, target) = self.0[state][input]?;
            state = target;
            Some(output)
        };
        word.iter().map_while(step).collect()
    }

    pub fn compute_outputs(&self, word: &[usize]) -> Vec<u8> {
        self.compute_outputs_from(0, word)
    }

    /// Counts the equivalence classes of states. The table must be complete, with all states
    /// reachable.
    pub fn count_distinct_states(&self) -> usize {
        let are_equivalent = |a: usize, b: usize| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![(a, b)]);
            while let Some((a, b)) = pending.pop() {
                for (x, y) in self.0[a].iter().flatten().zip(self.0[b].iter().flatten()) {
                    if x.0 != y.0 {
                        return false;
                    }
                    pending.extend(seen.insert((x.1, y.1)).then_some((x.1, y.1)));
                }
            }
            true
        };
        (0..self.0.len()).filter(|&a| (0..a).all(|b| !are_equivalent(a, b))).count()
    }
}

/// A suite's tests, with the inputs numbered as in the table.
pub fn list_input_sequences(suite: &AbstractSuite) -> Vec<Vec<usize>> {
    let (AbstractTests::Sequences(sequences), graph) = (&suite.tests, &suite.specification) else {
        panic!("a complete suite has sequences")
    };
    let get_input_index = |&input: &u32| {
        let label = sequences.inputs[input as usize];
        usize::from(graph.label(label).format_input(graph.action(label)).as_bytes()[0] - b'a')
    };
    let mut words = Vec::new();
    sequences.words.for_each(&mut |word| words.push(word.iter().map(get_input_index).collect()));
    words
}
