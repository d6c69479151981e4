//! Separates a node from other nodes, choosing the words that add the least cost to the existing
//! tests.

use super::super::mealy::{AccessTree, Mealy, Word};
use super::super::pairs::PairTable;
use super::convergence_tree::ConvergenceTree;
use super::heuristics::Heuristics;
use super::identifiers::StateIdentifier;

/// The maximum number of test ends below a node that are considered for extension.
const MAX_TEST_ENDS: usize = 3;

pub(super) struct Separator<'a> {
    pub mealy: &'a Mealy,
    pub access: &'a AccessTree,
    pub pairs: &'a PairTable,
    pub unreachable_fractions: &'a [f32],
    /// The candidate identifiers of each state.
    pub identifiers: &'a [Vec<StateIdentifier>],
    pub heuristics: &'a Heuristics,
    /// For each state, an estimate of how many of its nodes remain to be identified.
    pub remaining_identifications: Vec<f32>,
    pub table: CandidateTable,
}

/// The candidate words for one node.
#[derive(Default)]
pub(super) struct CandidateTable {
    unseparated_nodes: Vec<u32>,
    inputs: Vec<u32>,
    /// For each word, its range in `inputs`.
    words: Vec<std::ops::Range<usize>>,
    /// For each word and unseparated node: the length of the separating prefix, and the cost of
    /// sending it at that node.
    separations: Vec<Option<(usize, f32)>>,
    /// For each chosen word, the length of the prefix that is needed.
    lengths: Vec<usize>,
    /// For each unseparated node, the word that separates it.
    assigned_words: Vec<usize>,
}

impl CandidateTable {
    fn get_word(&self, index: usize) -> &[u32] {
        &self.inputs[self.words[index].clone()]
    }
}

impl Separator<'_> {
    /// Separates `node` from `others` and from the access sequences, wherever their states are
    /// separable.
    pub fn separate_node(&mut self, tree: &mut ConvergenceTree, node: u32, others: &[u32]) {
        let state = tree.get_state(node);
        let access = if tree.mark_identified(node) { 0..0 } else { self.mealy.states() };
        if !access.is_empty() {
            self.remaining_identifications[state as usize] -= 1.0;
        }
        let mut table = std::mem::take(&mut self.table);
        table.unseparated_nodes.clear();
        for other_node in access
            .chain(others.iter().copied().filter(|&other| other as usize >= self.identifiers.len()))
        {
            if self.pairs.are_separable(state, tree.get_state(other_node))
                && !tree.are_separated(node, other_node)
            {
                table.unseparated_nodes.push(other_node);
            }
        }
        if !table.unseparated_nodes.is_empty() {
            let chosen = self.select_words(tree, node, &mut table);
            self.compute_cost(tree, node, &mut table, &chosen);
            for (&word, &length) in chosen.iter().zip(&table.lengths) {
                tree.add_word(node, &table.get_word(word)[..length]);
            }
            for (index, (&other_node, &word)) in
                table.unseparated_nodes.iter().zip(&table.assigned_words).enumerate()
            {
                if let Some((length, _)) =
                    table.separations[word * table.unseparated_nodes.len() + index]
                {
                    tree.add_word(other_node, &table.get_word(word)[..length]);
                }
            }
            tree.work += table.separations.len() as u64 * 3;
        }
        self.table = table;
    }

    /// Returns the word indexes of the cheapest identifier, possibly preceded by a word that
    /// extends a test ending below `node`.
    fn select_words(
        &self,
        tree: &ConvergenceTree,
        node: u32,
        table: &mut CandidateTable,
    ) -> Vec<usize> {
        table.inputs.clear();
        table.words.clear();
        table.separations.clear();
        let state = tree.get_state(node);
        // The cost of sending an identifier after the access sequences is amortized over its later
        // uses.
        let weight = (self.heuristics.identifier_weight
            / self.remaining_identifications[state as usize].max(1.0))
        .min(1.0);
        let mut identifiers = Vec::new();
        for identifier in &self.identifiers[state as usize] {
            let words = identifier
                .iter()
                .map(|word| self.add_candidate(tree, state, &[], word, weight, table));
            identifiers.push(words.collect::<Vec<_>>());
        }
        let mut overlap_words = vec![None];
        for (end, path) in find_test_ends_below(tree, node) {
            let words = self.identifiers[tree.get_state(end) as usize].iter().flatten();
            let weight = self.heuristics.overlap_weight;
            overlap_words.extend(
                words.map(|word| Some(self.add_candidate(tree, state, &path, word, weight, table))),
            );
        }
        overlap_words.sort_unstable();
        overlap_words.dedup();

        let (mut best, mut best_cost) = (Vec::new(), f32::INFINITY);
        let mut words = Vec::new();
        for overlap_word in overlap_words {
            for identifier in &identifiers {
                words.clear();
                words.extend(overlap_word.iter().chain(identifier));
                let cost = self.compute_cost(tree, node, table, &words);
                if cost < best_cost {
                    best_cost = cost;
                    best.clone_from(&words);
                }
            }
        }
        for index in (0..best.len()).rev() {
            let word = best.remove(index);
            let cost = self.compute_cost(tree, node, table, &best);
            if cost < best_cost {
                best_cost = cost;
            } else {
                best.insert(index, word);
            }
        }
        best
    }

    /// Adds the concatenation of `head` and `tail` to `table`, and returns its index.
    fn add_candidate(
        &self,
        tree: &ConvergenceTree,
        state: u32,
        head: &[u32],
        tail: &[u32],
        weight: f32,
        table: &mut CandidateTable,
    ) -> usize {
        let start = table.inputs.len();
        table.inputs.extend(head.iter().chain(tail));
        let word = &table.inputs[start..];
        if let Some(existing) =
            (0..table.words.len()).find(|&existing| table.get_word(existing) == word)
        {
            return existing;
        }
        table.separations.extend(table.unseparated_nodes.iter().map(|&other_node| {
            let length =
                self.mealy.find_separating_length(state, tree.get_state(other_node), word)?;
            let weight =
                if tree.is_access_node(other_node) { weight } else { self.heuristics.path_weight };
            Some((
                length,
                weight
                    * self.estimate_send_cost(tree, other_node, &word[..length], &mut Vec::new()),
            ))
        }));
        table.words.push(start..table.inputs.len());
        table.words.len() - 1
    }

    /// Returns the cost of separating with `words`, assigning each unseparated node its cheapest
    /// word.
    fn compute_cost(
        &self,
        tree: &ConvergenceTree,
        node: u32,
        table: &mut CandidateTable,
        words: &[usize],
    ) -> f32 {
        table.lengths.clear();
        table.lengths.resize(words.len(), 0);
        table.assigned_words.clear();
        let node_count = table.unseparated_nodes.len();
        let mut total = 0.0;
        for node_index in 0..node_count {
            let mut best = None;
            for (index, &word) in words.iter().enumerate() {
                let Some((length, cost)) = table.separations[word * node_count + node_index] else {
                    continue;
                };
                // Among equal costs, prefer a prefix that is already sent at `node`.
                let rank = cost + if length > table.lengths[index] { 1e-3 } else { 0.0 };
                if best.is_none_or(|(best_rank, _, _, _)| rank < best_rank) {
                    best = Some((rank, index, length, cost));
                }
            }
            let Some((_, index, length, cost)) = best else { return f32::INFINITY };
            table.lengths[index] = table.lengths[index].max(length);
            table.assigned_words.push(words[index]);
            total += cost;
        }
        let mut used_ends = Vec::new();
        for (&word, &length) in words.iter().zip(&table.lengths).filter(|(_, length)| **length > 0)
        {
            let word = &table.get_word(word)[..length];
            let cost = self.estimate_send_cost(tree, node, word, &mut used_ends);
            let end = self.mealy.apply_word(tree.get_state(node), word);
            let penalty = self.heuristics.dead_end_cost * self.unreachable_fractions[end as usize];
            let is_new_transition = tree.find_child(tree.get_state(node), word[0]).is_none();
            let bonus = if is_new_transition { self.heuristics.new_transition_bonus } else { 0.0 };
            total += if cost > 0.0 { cost + penalty - bonus } else { 0.0 };
        }
        total
    }

    /// Estimates the cost of sending `word` at `node`, if the tests that end at `used_ends` cannot
    /// be extended.
    fn estimate_send_cost(
        &self,
        tree: &ConvergenceTree,
        node: u32,
        word: &[u32],
        used_ends: &mut Vec<u32>,
    ) -> f32 {
        let (last, existing_length) = tree.follow_word(node, word);
        if existing_length == word.len() {
            return 0.0;
        }
        let (mut extension_point, mut distance) = tree.find_extension_point(last);
        while !tree.is_access_node(extension_point) && used_ends.contains(&extension_point) {
            let (ancestor, extra_distance) =
                tree.find_extension_point(tree.get_parent(extension_point));
            (extension_point, distance) = (ancestor, distance + extra_distance + 1);
        }
        let inputs = (word.len() - existing_length + distance) as f32;
        if tree.is_access_node(extension_point) {
            return inputs
                + self.heuristics.transfer_cost_ratio
                    * (self.access.depth[extension_point as usize] + 1) as f32;
        }
        used_ends.push(extension_point);
        inputs
    }
}

/// Returns up to [`MAX_TEST_ENDS`] descendants of `node` at which a test ends, with the words that
/// reach them.
fn find_test_ends_below(tree: &ConvergenceTree, node: u32) -> Vec<(u32, Word)> {
    let mut ends = Vec::new();
    let mut pending: Vec<_> = tree.iter_children(node).map(|branch| (0, branch)).collect();
    let mut path = Word::new();
    while let Some((depth, (input, child))) = pending.pop().filter(|_| ends.len() < MAX_TEST_ENDS) {
        path.truncate(depth);
        path.push(input);
        if tree.is_test_end(child) {
            ends.push((child, path.clone()));
        }
        pending.extend(tree.iter_children(child).map(|branch| (depth + 1, branch)));
    }
    ends
}
