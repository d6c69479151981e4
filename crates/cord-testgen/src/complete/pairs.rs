//! Computes a shortest separating word for each pair of states, by a backward breadth-first search
//! over the pairs.
//!
//! In a partial machine inseparability is not transitive, so partition refinement does not apply.

use std::collections::VecDeque;

use super::mealy::{Comparison, Mealy, Predecessors, Word};

pub(super) struct PairTable {
    state_count: usize,
    /// For each ordered pair, the first input of its word.
    first_inputs: Vec<u32>,
    /// For each pair, the length of its word, or 0 if the states are equal or inseparable.
    lengths: Vec<u32>,
}

const NONE: u32 = u32::MAX;

impl PairTable {
    pub fn new(mealy: &Mealy) -> Self {
        let state_count = mealy.state_count();
        let mut pairs = Self {
            state_count,
            first_inputs: vec![NONE; state_count * state_count],
            lengths: vec![0; state_count * state_count],
        };
        let predecessors = Predecessors::new(mealy);
        pairs.search_backward(mealy, &predecessors, true, |a, b, input| {
            matches!(mealy.compare_states(a, b, input), Comparison::Differ)
        });
        pairs.search_backward(mealy, &predecessors, false, |a, b, input| {
            mealy.is_defined(a, input)
                && mealy.get_cell(a, input).output != mealy.get_cell(b, input).output
        });
        pairs
    }

    fn search_backward(
        &mut self,
        mealy: &Mealy,
        predecessors: &Predecessors,
        is_separating: bool,
        differ: impl Fn(u32, u32, u32) -> bool,
    ) {
        let mut queue = VecDeque::new();
        let mut unresolved_count = 0_usize;
        for a in mealy.states() {
            for b in mealy.states().filter(|&b| b != a) {
                if self.first_inputs[self.get_pair_index(a, b)] != NONE {
                    continue;
                }
                match mealy.inputs().find(|&input| differ(a, b, input)) {
                    Some(input) => self.record_pair(a, b, input, is_separating.into(), &mut queue),
                    None => unresolved_count += 1,
                }
            }
        }
        while let Some((a, b)) = queue.pop_front().filter(|_| unresolved_count > 0) {
            let length = self.get_distance(a, b).map_or(0, |length| length + 1);
            let mut others = predecessors.get_incoming(b);
            for group in predecessors.get_incoming(a).chunk_by(|x, y| x.0 == y.0) {
                let input = group[0].0;
                others = &others[others.partition_point(|other| other.0 < input)..];
                for &(_, d) in others.iter().take_while(|other| other.0 == input) {
                    for &(_, c) in group {
                        let is_new = self.first_inputs[self.get_pair_index(c, d)] == NONE;
                        if is_new && mealy.is_defined(c, input) && mealy.is_defined(d, input) {
                            self.record_pair(c, d, input, length, &mut queue);
                            unresolved_count -= 1;
                        }
                    }
                }
            }
        }
    }

    fn record_pair(
        &mut self,
        a: u32,
        b: u32,
        input: u32,
        length: u32,
        queue: &mut VecDeque<(u32, u32)>,
    ) {
        let index = self.get_pair_index(a, b);
        (self.first_inputs[index], self.lengths[index]) = (input, length);
        queue.push_back((a, b));
    }

    #[inline]
    fn get_pair_index(&self, a: u32, b: u32) -> usize {
        a as usize * self.state_count + b as usize
    }

    /// Returns the length of a shortest word that is defined in `a` and `b` and gives different
    /// outputs.
    #[inline]
    pub fn get_distance(&self, a: u32, b: u32) -> Option<u32> {
        Some(self.lengths[self.get_pair_index(a, b)]).filter(|&length| length > 0)
    }

    pub fn are_separable(&self, a: u32, b: u32) -> bool {
        self.get_distance(a, b).is_some()
    }

    /// Returns the pairs of distinct states that no word separates.
    pub fn iter_inseparable_pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        let state_count = self.state_count as u32;
        let all_pairs =
            (0..state_count).flat_map(move |a| (a + 1..state_count).map(move |b| (a, b)));
        all_pairs.filter(|&(a, b)| !self.are_separable(a, b))
    }

    /// Returns a shortest word that separates `a` and `b`. For inseparable states, the word ends in
    /// an input that only `a` allows or whose outputs are unequal but overlap; it is empty if there
    /// is none.
    pub fn build_word(&self, mealy: &Mealy, mut a: u32, mut b: u32) -> Word {
        let mut word = Vec::new();
        loop {
            let input = self.first_inputs[self.get_pair_index(a, b)];
            if input == NONE {
                return word;
            }
            word.push(input);
            let (cell_a, cell_b) = (mealy.get_cell(a, input), mealy.get_cell(b, input));
            let is_last = self
                .get_distance(a, b)
                .map_or(cell_a.output != cell_b.output, |length| length == 1);
            if is_last {
                return word;
            }
            (a, b) = (cell_a.target, cell_b.target);
        }
    }
}
