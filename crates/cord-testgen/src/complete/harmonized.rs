//! Computes harmonized state identifiers: the identifiers of any two states have a common prefix
//! that separates the states.
//!
//! A block of states with equal outputs so far is extended by a word that splits it. The word is
//! chosen greedily for high information gain and few merged states, because merged states need an
//! additional word. States with many incoming transitions weigh more. If no states ever merge, the
//! result is an adaptive distinguishing sequence.

use fastrand::Rng;

use super::mealy::{Mealy, Word};
use super::splitting::SplittingTree;

/// For each state, the words that identify it.
pub(super) type IdentifierFamily = Vec<Vec<Word>>;

/// The weights for choosing a splitting word, in units of one input.
#[derive(Clone, Copy, Debug)]
pub(super) struct SequenceWeights {
    /// The cost of an additional word.
    pub restart_cost: f32,
    /// The value of one bit of information.
    pub bit_value: f32,
    /// The cost of a transition that no identifier uses yet.
    pub new_transition_cost: f32,
    pub noise: f32,
    pub seed: u64,
}

impl SequenceWeights {
    pub const DEFAULT: Self =
        Self { restart_cost: 20.0, bit_value: 2.0, new_transition_cost: 0.0, noise: 0.0, seed: 0 };
}

/// Returns the identifiers of a fully specified minimal machine, or `None` if they exceed `limit`
/// inputs.
pub(super) fn build_identifiers(
    mealy: &Mealy,
    tree: &SplittingTree,
    sequence_weights: SequenceWeights,
    limit: u64,
) -> Option<IdentifierFamily> {
    let output_count = mealy.cells.iter().map(|cell| cell.output as usize + 1).max()?;
    let mut selector = WordSelector {
        mealy,
        tree,
        sequence_weights,
        random: Rng::with_seed(sequence_weights.seed),
        is_used: vec![false; mealy.cells.len()],
        counts: vec![(0, 0.0); output_count],
        weights: Vec::new(),
        seen_outputs: Vec::new(),
        arrivals: vec![(0, 0, 0.0); mealy.state_count()],
        epoch: 0,
    };
    let identification_counts = mealy.count_identifications(0);
    let mut family = vec![Vec::new(); mealy.state_count()];
    // Members are (last output, current state, state to identify).
    let mut members: Vec<_> = mealy.states().map(|state| (0, state, state)).collect();
    let mut blocks = vec![(0..members.len(), Word::new())];
    let mut current_states = Vec::new();
    let mut input_count = 0;
    while let Some((span, mut word)) = blocks.pop() {
        let block = &mut members[span.clone()];
        if block[0].1 == block[block.len() - 1].1 {
            for member in block.iter_mut().filter(|_| !word.is_empty()) {
                family[member.2 as usize].push(word.clone());
                member.1 = member.2;
            }
            if block.len() == 1 {
                continue;
            }
            word.clear();
        }
        current_states.clear();
        selector.weights.clear();
        for merged in block.chunk_by(|a, b| a.1 == b.1) {
            current_states.push(merged[0].1);
            selector
                .weights
                .push(merged.iter().map(|member| identification_counts[member.2 as usize]).sum());
        }
        let suffix = selector.select_word(&current_states);
        input_count += (suffix.len() * block.len()) as u64;
        if input_count > limit {
            return None;
        }
        for member in block.iter_mut() {
            for &input in &suffix {
                selector.is_used[mealy.get_cell_index(member.1, input)] = true;
                let cell = mealy.get_cell(member.1, input);
                (member.0, member.1) = (cell.output, cell.target);
            }
        }
        word.extend(suffix);
        block.sort_unstable();
        let mut start = span.start;
        for part in block.chunk_by(|a, b| a.0 == b.0) {
            blocks.push((start..start + part.len(), word.clone()));
            start += part.len();
        }
    }
    Some(family)
}

struct WordSelector<'a> {
    mealy: &'a Mealy,
    tree: &'a SplittingTree,
    sequence_weights: SequenceWeights,
    random: Rng,
    /// For each transition, whether an identifier uses it.
    is_used: Vec<bool>,
    /// For each current state of the block, how often its members will be identified.
    weights: Vec<f32>,
    /// For each output, the number of states that produce it and their total weight.
    counts: Vec<(u32, f32)>,
    seen_outputs: Vec<u32>,
    /// For each target state: the epoch and output of the last unmerged arrival, and its weight.
    arrivals: Vec<(u32, u32, f32)>,
    epoch: u32,
}

impl WordSelector<'_> {
    /// Returns a word that splits `states`, and on which they differ only in the last output.
    fn select_word(&mut self, states: &[u32]) -> Word {
        let (mealy, tree) = (self.mealy, self.tree);
        let mut best: Word = tree.iter_splitting_word(states.iter().copied()).collect();
        let mut best_cost = self.compute_cost(states, &best);
        let max_gain = self.sequence_weights.bit_value * (states.len() as f32).log2();
        let mut word = Word::new();
        for input in mealy.inputs() {
            let cells = || states.iter().map(|&state| mealy.get_cell(state, input));
            let first = mealy.get_cell(states[0], input);
            word.clear();
            word.push(input);
            if cells().all(|cell| cell.output == first.output) {
                if 2.0 - max_gain >= best_cost || cells().all(|cell| cell.target == first.target) {
                    continue;
                }
                word.extend(tree.iter_splitting_word(cells().map(|cell| cell.target)));
            }
            if word.len() as f32 - max_gain < best_cost {
                let cost = self.compute_cost(states, &word);
                if cost < best_cost {
                    best_cost = cost;
                    best.clone_from(&word);
                }
            }
        }
        best
    }

    fn compute_cost(&mut self, states: &[u32], word: &[u32]) -> f32 {
        let Some((&last, prefix)) = word.split_last() else { return f32::INFINITY };
        self.epoch = self.epoch.wrapping_add(1);
        let (mut total_weight, mut merged_weight, mut unused_weight) = (0.0, 0.0, 0.0);
        for (&state, &weight) in states.iter().zip(&self.weights) {
            total_weight += weight;
            unused_weight +=
                if self.is_used[self.mealy.get_cell_index(state, word[0])] { 0.0 } else { weight };
            let cell = self.mealy.get_cell(self.mealy.apply_word(state, prefix), last);
            let count = &mut self.counts[cell.output as usize];
            if count.0 == 0 {
                self.seen_outputs.push(cell.output);
            }
            *count = (count.0 + 1, count.1 + weight);
            let arrival = &mut self.arrivals[cell.target as usize];
            if (arrival.0, arrival.1) == (self.epoch, cell.output) {
                merged_weight += weight + std::mem::take(&mut arrival.2);
            } else {
                *arrival = (self.epoch, cell.output, weight);
            }
        }
        let mut bits = 0.0;
        for output in self.seen_outputs.drain(..) {
            let (count, weight) = std::mem::take(&mut self.counts[output as usize]);
            bits += weight * (states.len() as f32 / count as f32).log2();
        }
        let SequenceWeights { restart_cost, bit_value, new_transition_cost, noise, .. } =
            self.sequence_weights;
        word.len() as f32
            + (restart_cost * merged_weight + new_transition_cost * unused_weight
                - bit_value * bits)
                / total_weight
            + noise * self.random.f32()
    }
}
