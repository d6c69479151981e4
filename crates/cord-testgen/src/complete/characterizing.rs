//! Computes a characterizing set: words that together separate every pair of separable states.

use super::harmonized::IdentifierFamily;
use super::mealy::{Mealy, Word};
use super::pairs::PairTable;
use super::splitting::SplittingTree;

/// The maximum number of steps for finding probes, over all states.
const PROBE_STEP_LIMIT: usize = 500_000_000;

pub(super) struct CharacterizingSet {
    pub words: Vec<Word>,
    /// For each state, the index and the prefix length of each word that identifies it. These
    /// prefixes are harmonized identifiers.
    prefixes: Vec<Vec<(u32, u32)>>,
}

impl CharacterizingSet {
    /// Builds the set by partition refinement, for a fully specified machine. Each word is applied
    /// to all blocks, which keeps the set small. Returns `None` if the identifiers exceed `limit`
    /// inputs.
    pub fn from_splitting_tree(mealy: &Mealy, tree: &SplittingTree, limit: u64) -> Option<Self> {
        let mut set = Self { words: Vec::new(), prefixes: vec![Vec::new(); mealy.state_count()] };
        let mut blocks: Vec<Vec<u32>> = vec![mealy.states().collect()];
        let mut input_count = 0;
        loop {
            blocks.retain(|block| block.len() > 1);
            // Prefer a long word, which often also separates what shorter candidates do.
            let pairs = blocks.iter().flat_map(|block| block.windows(2)).take(64);
            let words =
                pairs.map(|pair| tree.iter_splitting_word(pair.iter().copied()).collect::<Word>());
            let Some(word) = words.max_by_key(Vec::len) else { return Some(set) };
            let outputs_from = |state: u32| mealy.iter_outputs(state, &word);
            for mut block in std::mem::take(&mut blocks) {
                if block[1..].iter().all(|&state| outputs_from(state).eq(outputs_from(block[0]))) {
                    blocks.push(block);
                    continue;
                }
                input_count += (block.len() * word.len()) as u64;
                if input_count > limit {
                    return None;
                }
                let prefix = (set.words.len() as u32, word.len() as u32);
                block.iter().for_each(|&state| set.prefixes[state as usize].push(prefix));
                block.sort_by_cached_key(|&state| outputs_from(state).collect::<Vec<_>>());
                blocks.extend(
                    block.chunk_by(|&a, &b| outputs_from(a).eq(outputs_from(b))).map(Vec::from),
                );
            }
            set.words.push(word);
        }
    }

    /// Builds the set for any machine. Each pair is assigned the first word that separates it.
    pub fn from_pairs(mealy: &Mealy, pairs: &PairTable) -> Self {
        let mut set = Self { words: Vec::new(), prefixes: vec![Vec::new(); mealy.state_count()] };
        let all_pairs = mealy.states().flat_map(|a| (0..a).map(move |b| (a, b)));
        let mut unseparated_pairs: Vec<_> =
            all_pairs.filter(|&(a, b)| pairs.are_separable(a, b)).collect();
        let mut lengths = vec![0; mealy.state_count()];
        while let Some(&(a, b)) = unseparated_pairs.first() {
            let word = pairs.build_word(mealy, a, b);
            unseparated_pairs.retain(|&(a, b)| {
                let Some(length) = mealy.find_separating_length(a, b, &word) else { return true };
                for state in [a, b] {
                    lengths[state as usize] = lengths[state as usize].max(length as u32);
                }
                false
            });
            for (prefixes, length) in set.prefixes.iter_mut().zip(&mut lengths) {
                prefixes.extend(
                    (*length > 0).then(|| (set.words.len() as u32, std::mem::take(length))),
                );
            }
            set.words.push(word);
        }
        set
    }

    /// Returns, for each state, its identification set: the words of the set that identify it.
    pub fn to_identification_sets(&self) -> IdentifierFamily {
        self.build_family(|word, _| word.clone())
    }

    pub fn to_harmonized_identifiers(&self) -> IdentifierFamily {
        self.build_family(|word, length| word[..length].to_vec())
    }

    fn build_family(&self, select_prefix: impl Fn(&Word, usize) -> Word) -> IdentifierFamily {
        let word = |&(word, length): &(u32, u32)| {
            select_prefix(&self.words[word as usize], length as usize)
        };
        self.prefixes.iter().map(|prefixes| prefixes.iter().map(word).collect()).collect()
    }
}

/// Returns, for each state, words that it allows and the states inseparable from it do not. They
/// add nothing to the guarantee, but usually detect a transfer fault between such states in
/// practice.
pub(super) fn find_probes(mealy: &Mealy, pairs: &PairTable) -> IdentifierFamily {
    let for_state = |state: u32| {
        let mut words: Vec<Word> = Vec::new();
        let mut remaining: Vec<u32> =
            mealy.states().filter(|&other| !pairs.are_separable(state, other)).collect();
        let mut remaining_steps = PROBE_STEP_LIMIT / mealy.state_count();
        while let Some(other) = remaining.pop().filter(|_| remaining_steps > 0) {
            let word = pairs.build_word(mealy, state, other);
            if word.is_empty() {
                continue;
            }
            remaining_steps = remaining_steps.saturating_sub(word.len() * remaining.len());
            remaining.retain(|&other| {
                mealy.iter_outputs(other, &word).eq(mealy.iter_outputs(state, &word))
            });
            words.push(word);
        }
        words
    };
    mealy.states().map(for_state).collect()
}
