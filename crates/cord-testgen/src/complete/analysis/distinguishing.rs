//! Searches for a preset or an adaptive distinguishing sequence, which identifies every state.
//!
//! An input is *valid* for a set of states if it is defined in all of them and no two with equal
//! outputs reach the same state. Lee and Yannakakis ("Testing finite-state machines: state
//! identification and verification") show that an adaptive sequence exists if and only if
//! refinement by valid inputs ends in singletons. Deciding whether a preset sequence exists is
//! PSPACE-complete, so that search may reach its step limit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::super::mealy::{Mealy, UNDEFINED, Word};

/// The maximum number of single-state steps per search.
const STEP_LIMIT: usize = 20_000_000;

pub(super) enum SearchResult<T> {
    Found(T),
    None,
    Unknown,
}

impl<T> SearchResult<T> {
    /// The result of an exhaustive search that found nothing. Partly overlapping outputs might
    /// allow a sequence that the searches do not consider.
    fn from_exhaustive_search(mealy: &Mealy) -> Self {
        if mealy.overlapping.is_empty() { Self::None } else { Self::Unknown }
    }
}

/// Returns the successors of `states` on `input`, grouped by output, or `None` if `input` is not
/// valid.
fn partition_successors(mealy: &Mealy, states: &[u32], input: u32) -> Option<Vec<Vec<u32>>> {
    let cells = states.iter().map(|&state| mealy.get_cell(state, input));
    let cells = cells.map(|cell| (cell.output, cell.target)).sorted_unstable().collect_vec();
    let parts = cells.chunk_by(|a, b| a.0 == b.0);
    let mut outputs = parts.clone().map(|part| part[0].0).tuple_combinations();
    let is_valid = cells.last()?.0 != UNDEFINED
        && cells.windows(2).all(|pair| pair[0] != pair[1])
        && (mealy.overlapping.is_empty() || !outputs.any(|pair| mealy.overlapping.contains(&pair)));
    is_valid.then(|| parts.map(|part| part.iter().map(|cell| cell.1).collect()).collect())
}

/// Returns a shortest preset sequence if one is found within the step limit, otherwise any.
pub(super) fn find_preset_sequence(mealy: &Mealy) -> SearchResult<Word> {
    match search_best_first(mealy, |word, _| word.len()) {
        SearchResult::Unknown => search_best_first(mealy, |_, uncertainty| {
            uncertainty.iter().map(|set| set.len().pow(2)).sum()
        }),
        outcome => outcome,
    }
}

/// Searches over the uncertainty that a word leaves: the sets of current states with equal outputs
/// so far. In a partial machine singletons are kept, because the rest of the word must be defined
/// in them too.
fn search_best_first(mealy: &Mealy, rank: fn(&Word, &[Vec<u32>]) -> usize) -> SearchResult<Word> {
    let start = vec![mealy.states().collect_vec()];
    let mut visited = FxHashSet::from_iter([start.clone()]);
    let mut queue = BinaryHeap::from([Reverse((0, Word::new(), start))]);
    let is_partial = mealy.cells.iter().any(|cell| cell.output == UNDEFINED);
    let mut step_count = 0;
    while let Some(Reverse((_, word, uncertainty))) = queue.pop() {
        for input in mealy.inputs() {
            step_count +=
                word.len() + uncertainty.iter().map(|set| 8 + 2 * set.len()).sum::<usize>();
            if step_count > STEP_LIMIT {
                return SearchResult::Unknown;
            }
            let parts = uncertainty.iter().map(|set| partition_successors(mealy, set, input));
            let Some(parts) = parts.collect::<Option<Vec<_>>>() else { continue };
            let sets = parts.into_iter().flatten().filter(|set| set.len() > 1 || is_partial);
            let (word, uncertainty) =
                ([&word[..], &[input]].concat(), sets.sorted().dedup().collect_vec());
            if uncertainty.iter().all(|set| set.len() == 1) {
                return SearchResult::Found(word);
            }
            if visited.insert(uncertainty.clone()) {
                queue.push(Reverse((rank(&word, &uncertainty), word, uncertainty)));
            }
        }
    }
    SearchResult::from_exhaustive_search(mealy)
}

/// The splitting tree of a refinement. A node's index is greater than its parent's.
struct Refinement {
    parents: Vec<usize>,
    /// For each inner node, a word that is valid for its states and splits them.
    words: Vec<Word>,
    /// For each state, its leaf.
    leaves: Vec<usize>,
    step_count: usize,
}

impl Refinement {
    /// Returns the word of the lowest common ancestor of `states`. The word of a leaf is empty.
    fn find_splitting_word(&mut self, states: &[u32]) -> &Word {
        let leaves = states.iter().map(|&state| self.leaves[state as usize]);
        let lowest = leaves.reduce(|mut a, mut b| {
            while a != b {
                (a, b) = (a.min(b), self.parents[a.max(b)]);
                self.step_count += 1;
            }
            a
        });
        &self.words[lowest.unwrap_or(0)]
    }

    /// Applies `word` to `items`, which are (initial state, current state), and groups them by
    /// output.
    fn split_by_output(
        &mut self,
        mealy: &Mealy,
        mut items: Vec<(u32, u32)>,
        word: &[u32],
    ) -> Vec<Vec<(u32, u32)>> {
        self.step_count += items.len() * word.len();
        let apply_input = |(_, state): &mut (u32, u32), input: &u32| {
            let cell = mealy.get_cell(*state, *input);
            *state = cell.target;
            cell.output
        };
        let keyed = items
            .iter_mut()
            .map(|item| (word.iter().map(|input| apply_input(item, input)).collect_vec(), *item));
        let keyed = keyed.sorted().collect_vec();
        keyed
            .chunk_by(|a, b| a.0 == b.0)
            .map(|part| part.iter().map(|entry| entry.1).collect())
            .collect()
    }
}

/// Returns, for each initial state, the inputs that the adaptive distinguishing sequence sends.
pub(super) fn find_adaptive_sequence(mealy: &Mealy) -> SearchResult<Vec<Word>> {
    let mut tree = Refinement {
        parents: vec![0],
        words: vec![Word::new()],
        leaves: vec![0; mealy.state_count()],
        step_count: 0,
    };
    let to_initial_items =
        |states: &[u32]| states.iter().map(|&state| (state, state)).collect_vec();
    let mut blocks = vec![mealy.states().collect_vec()];
    while !blocks.is_empty() {
        let node_count = tree.parents.len();
        for block in std::mem::take(&mut blocks) {
            let word = mealy.inputs().find_map(|input| {
                tree.step_count += block.len();
                match &partition_successors(mealy, &block, input)?[..] {
                    [targets] => Some(tree.find_splitting_word(targets))
                        .filter(|suffix| !suffix.is_empty())
                        .map(|suffix| [&[input], &suffix[..]].concat()),
                    _ => Some(vec![input]),
                }
            });
            if tree.step_count > STEP_LIMIT {
                return SearchResult::Unknown;
            }
            let Some(word) = word else {
                blocks.push(block);
                continue;
            };
            let parent = tree.leaves[block[0] as usize];
            for part in tree.split_by_output(mealy, to_initial_items(&block), &word) {
                part.iter()
                    .for_each(|&(state, _)| tree.leaves[state as usize] = tree.parents.len());
                tree.parents.push(parent);
                tree.words.push(Word::new());
                blocks.extend((part.len() > 1).then(|| part.iter().map(|item| item.0).collect()));
            }
            tree.words[parent] = word;
        }
        if tree.parents.len() == node_count {
            return SearchResult::from_exhaustive_search(mealy);
        }
    }

    let mut words = vec![Word::new(); mealy.state_count()];
    let mut pending = vec![to_initial_items(&mealy.states().collect_vec())];
    while let Some(items) = pending.pop() {
        let word = tree.find_splitting_word(&items.iter().map(|item| item.1).collect_vec()).clone();
        items.iter().for_each(|item| words[item.0 as usize].extend(&word));
        pending.extend(
            tree.split_by_output(mealy, items, &word).into_iter().filter(|part| part.len() > 1),
        );
        if tree.step_count > 2 * STEP_LIMIT {
            return SearchResult::Unknown;
        }
    }
    SearchResult::Found(words)
}
