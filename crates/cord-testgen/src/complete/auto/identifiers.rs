//! Finds, for each state, a few cheap identifiers: sets of words that separate it from all other
//! states.
//!
//! An identifier is built one word at a time, each by a beam search against the states that are not
//! yet separated. The weights of the states that needed a later word are then increased, and the
//! identifier is built again.

use itertools::Itertools;
use rayon::prelude::*;

use super::super::mealy::{Comparison, Mealy, Word};
use super::super::pairs::PairTable;

pub(super) type StateIdentifier = Vec<Word>;

/// The maximum number of single-input identifiers per state.
const MAX_SINGLE_INPUT_IDENTIFIERS: usize = 8;

/// The cost of a word in addition to its inputs.
#[derive(Clone, Copy)]
pub(super) struct CostModel {
    pub word_cost: f32,
    /// Multiplied by the unreachable fraction of the state in which the word ends.
    pub dead_end_cost: f32,
}

/// Returns, for each state, the fraction of states that are unreachable from it. A test that ends
/// where this is high can rarely be extended.
pub(super) fn compute_unreachable_fractions(mealy: &Mealy) -> Vec<f32> {
    let compute_fraction = |start: u32| {
        let mut is_visited = vec![false; mealy.state_count()];
        let mut pending = vec![start];
        while let Some(state) = pending.pop() {
            let targets = mealy.inputs().map(|input| mealy.get_cell(state, input).target);
            pending.extend(
                targets
                    .filter(|&target| !std::mem::replace(&mut is_visited[target as usize], true)),
            );
        }
        is_visited.iter().filter(|&&is_visited| !is_visited).count() as f32
            / mealy.state_count() as f32
    };
    mealy.states().map(compute_fraction).collect()
}

pub(super) struct IdentifierSearch<'a> {
    pub mealy: &'a Mealy,
    pub pairs: &'a PairTable,
    pub unreachable_fractions: &'a [f32],
    pub beam_width: usize,
    pub round_count: usize,
}

#[derive(Clone)]
struct BeamEntry {
    word: Word,
    state: u32,
    /// The current state and the weight of each state that can still be separated.
    unseparated: Vec<(u32, f32)>,
    /// The total weight of the separated states.
    separated_weight: f32,
    separated_count: usize,
}

impl IdentifierSearch<'_> {
    /// Returns, for each state, the cheapest identifiers under each of `cost_models`.
    pub fn find_identifiers(&self, cost_models: &[CostModel]) -> Vec<Vec<StateIdentifier>> {
        let for_state = |state: u32| {
            let candidates = cost_models
                .iter()
                .flat_map(|&cost_model| self.generate_candidates(state, cost_model));
            let candidates: Vec<StateIdentifier> = candidates.unique().collect();
            let best = cost_models.iter().flat_map(|&cost_model| {
                let price =
                    |identifier: &StateIdentifier| self.compute_cost(state, identifier, cost_model);
                candidates.iter().sorted_by(|a, b| price(a).total_cmp(&price(b))).take(2)
            });
            // An input that identifies the state by itself can also test a transition.
            let single_inputs =
                self.mealy.iter_defined_inputs(state).map(|input| vec![input]).filter(|word| {
                    let unseparated = self
                        .mealy
                        .states()
                        .filter(|&other_state| self.pairs.are_separable(state, other_state));
                    unseparated
                        .map(|other_state| {
                            self.mealy.find_separating_length(state, other_state, word)
                        })
                        .all(|length| length.is_some())
                });
            best.cloned()
                .chain(single_inputs.take(MAX_SINGLE_INPUT_IDENTIFIERS).map(|word| vec![word]))
                .unique()
                .collect()
        };
        self.mealy.states().into_par_iter().map(for_state).collect()
    }

    fn compute_cost(&self, state: u32, identifier: &StateIdentifier, cost_model: CostModel) -> f32 {
        let end_fraction =
            |word: &Word| self.unreachable_fractions[self.mealy.apply_word(state, word) as usize];
        identifier
            .iter()
            .map(|word| {
                cost_model.word_cost
                    + word.len() as f32
                    + cost_model.dead_end_cost * end_fraction(word)
            })
            .sum()
    }

    fn generate_candidates(&self, state: u32, cost_model: CostModel) -> Vec<StateIdentifier> {
        let mealy = self.mealy;
        let separable_states =
            mealy.states().filter(|&other_state| self.pairs.are_separable(state, other_state));
        let separable_states: Vec<u32> = separable_states.collect();
        let mut weights = vec![1.0_f32; mealy.state_count()];
        let mut candidates = Vec::new();
        for _ in 0..self.round_count {
            let mut identifier = StateIdentifier::new();
            let mut remaining = separable_states.clone();
            while !remaining.is_empty() {
                let word = self.find_separating_word(state, &remaining, &weights, cost_model);
                remaining.retain(|&other_state| {
                    mealy.find_separating_length(state, other_state, &word).is_none()
                });
                remaining.iter().for_each(|&other_state| weights[other_state as usize] *= 3.0);
                identifier.push(word);
            }
            let max_weight = weights.iter().copied().fold(1.0, f32::max);
            weights.iter_mut().for_each(|weight| *weight = (*weight / max_weight).max(1e-4));
            let is_single = identifier.len() <= 1;
            candidates.push(self.trim_identifier(state, &separable_states, identifier));
            if is_single {
                break;
            }
        }
        candidates
    }

    /// Truncates each word of `identifier` to the prefix needed for the states that no other word
    /// separates.
    fn trim_identifier(
        &self,
        state: u32,
        other_states: &[u32],
        mut identifier: StateIdentifier,
    ) -> StateIdentifier {
        for index in 0..identifier.len() {
            let word = std::mem::take(&mut identifier[index]);
            let separation = |other_state, word: &Word| {
                self.mealy.find_separating_length(state, other_state, word)
            };
            let exclusive_states = other_states.iter().filter(|&&other_state| {
                identifier.iter().all(|other| separation(other_state, other).is_none())
            });
            let length = exclusive_states
                .filter_map(|&other_state| separation(other_state, &word))
                .max()
                .unwrap_or(0);
            identifier[index] = word[..length].to_vec();
        }
        identifier.retain(|word| !word.is_empty());
        identifier.sort_unstable();
        identifier
    }

    /// Returns a word that separates `state` from at least one of `unseparated`.
    fn find_separating_word(
        &self,
        state: u32,
        unseparated: &[u32],
        weights: &[f32],
        cost_model: CostModel,
    ) -> Word {
        let weighted: Vec<_> = unseparated
            .iter()
            .map(|&other_state| (other_state, weights[other_state as usize]))
            .collect();
        let total_weight: f32 = weighted.iter().map(|other_state| other_state.1).sum();
        let extra_word_cost = cost_model.word_cost + 2.0 + cost_model.dead_end_cost / 2.0;
        let price = |entry: &BeamEntry| {
            let remaining_cost =
                extra_word_cost * (4.0 - 3.0 * entry.separated_weight / total_weight);
            entry.word.len() as f32
                + cost_model.dead_end_cost * self.unreachable_fractions[entry.state as usize]
                + if entry.separated_count == unseparated.len() { 0.0 } else { remaining_cost }
        };
        let start = BeamEntry {
            word: Word::new(),
            state,
            unseparated: weighted,
            separated_weight: 0.0,
            separated_count: 0,
        };

        let hardest = unseparated
            .iter()
            .copied()
            .max_by_key(|&other_state| self.pairs.get_distance(state, other_state));
        let mut best = self.pairs.build_word(self.mealy, state, hardest.unwrap_or(state));
        let mut best_cost = price(
            &best.iter().fold(start.clone(), |entry, &input| self.extend_entry(&entry, input)),
        );
        let mut beam = vec![start];
        while beam.first().is_some_and(|entry| entry.word.len() as f32 + 1.0 < best_cost) {
            let mut next_beam = Vec::new();
            for entry in &beam {
                for input in self.mealy.iter_defined_inputs(entry.state) {
                    let extended = self.extend_entry(entry, input);
                    if extended.separated_count > 0 && price(&extended) < best_cost {
                        best_cost = price(&extended);
                        best.clone_from(&extended.word);
                    }
                    let is_new =
                        extended.state != entry.state || extended.unseparated != entry.unseparated;
                    if is_new && !extended.unseparated.is_empty() {
                        next_beam.push((self.score_entry(&extended), extended));
                    }
                }
            }
            next_beam.sort_by(|a, b| b.0.total_cmp(&a.0));
            next_beam.dedup_by(|a, b| {
                a.0 == b.0 && a.1.state == b.1.state && a.1.unseparated == b.1.unseparated
            });
            beam = next_beam.into_iter().take(self.beam_width).map(|(_, entry)| entry).collect();
        }
        best
    }

    fn extend_entry(&self, entry: &BeamEntry, input: u32) -> BeamEntry {
        let mut extended = BeamEntry {
            word: [&entry.word[..], &[input]].concat(),
            state: self.mealy.get_cell(entry.state, input).target,
            unseparated: Vec::with_capacity(entry.unseparated.len()),
            ..*entry
        };
        for &(other_state, weight) in &entry.unseparated {
            match self.mealy.compare_states(entry.state, other_state, input) {
                Comparison::Differ => {
                    extended.separated_weight += weight;
                    extended.separated_count += 1;
                }
                Comparison::Agree(target, other_target)
                    if self.pairs.are_separable(target, other_target) =>
                {
                    extended.unseparated.push((other_target, weight));
                }
                Comparison::Agree(..) | Comparison::Undefined => {}
            }
        }
        extended
    }

    /// Returns the separated weight, plus the unseparated weights discounted by separating
    /// distance.
    fn score_entry(&self, entry: &BeamEntry) -> f32 {
        let discounted_weights = entry.unseparated.iter().map(|&(other_state, weight)| {
            let distance = self.pairs.get_distance(entry.state, other_state).unwrap_or(u32::MAX);
            weight * 8.0 / (8.0 + distance as f32)
        });
        entry.separated_weight + discounted_weights.sum::<f32>()
    }
}
