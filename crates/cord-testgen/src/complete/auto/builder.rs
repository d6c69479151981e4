//! Builds one suite, by adding for each transition the tests that the completeness proof requires.

use fastrand::Rng;

use super::super::harmonized::IdentifierFamily;
use super::super::mealy::{AccessTree, Mealy, Word};
use super::convergence_tree::ConvergenceTree;
use super::heuristics::{Heuristics, OrderWeights};
use super::separator::Separator;

pub(super) struct SuiteBuilder<'a> {
    pub mealy: &'a Mealy,
    pub extra_states: usize,
    pub heuristics: &'a Heuristics,
    /// The words sent at every identified node. If `separator` is `None`, they include harmonized
    /// identifiers.
    pub fixed_words: [&'a IdentifierFamily; 2],
    pub separator: Option<Separator<'a>>,
    pub tree: ConvergenceTree<'a>,
}

impl SuiteBuilder<'_> {
    /// Returns the tests and the number of steps taken. `order` lists the transitions to verify.
    pub fn build_tests(mut self, order: &[usize]) -> (Vec<Word>, u64) {
        for state in self.mealy.states() {
            self.separate_node(state, &[]);
        }
        let input_count = self.mealy.input_count;
        let mut is_unverified = vec![false; self.mealy.cells.len()];
        let mut by_state = vec![Vec::new(); self.mealy.state_count()];
        for &transition in order.iter().rev() {
            is_unverified[transition] = true;
            by_state[transition / input_count].push(transition);
        }
        let mut order = order.iter().copied();
        while let Some(transition) = self
            .find_nearby_transition(&is_unverified, &mut by_state)
            .or_else(|| order.find(|&candidate| is_unverified[candidate]))
        {
            is_unverified[transition] = false;
            self.verify_transition(
                (transition / input_count) as u32,
                (transition % input_count) as u32,
            );
        }
        let work = self.tree.work;
        (self.tree.into_tests(), work)
    }

    /// Returns an unverified transition that an existing test can be extended to.
    fn find_nearby_transition(
        &mut self,
        is_unverified: &[bool],
        by_state: &mut [Vec<usize>],
    ) -> Option<usize> {
        let tree = &mut self.tree;
        while let Some(transition) = tree.pending_transitions.pop() {
            if self.heuristics.prefers_pending_transitions && is_unverified[transition] {
                return Some(transition);
            }
        }
        while let Some(&state) = tree.idle_states.last() {
            if self.heuristics.prefers_idle_states && tree.is_test_end(state) {
                let mut transitions = std::iter::from_fn(|| by_state[state as usize].pop());
                if let Some(transition) = transitions.find(|&candidate| is_unverified[candidate]) {
                    return Some(transition);
                }
            }
            tree.idle_states.pop();
        }
        None
    }

    fn verify_transition(&mut self, state: u32, input: u32) {
        let mealy = self.mealy;
        let target = mealy.get_cell(state, input).target;
        // `path` has, for each prefix of the current word, its node after the transition and, if
        // the transition will be merged, its node after the access sequence of `target`.
        let stride = 1 + usize::from(self.heuristics.merges_transitions);
        let mut path = vec![self.tree.add_word(state, &[input])];
        path.extend(self.heuristics.merges_transitions.then_some(target));
        let mut inputs = vec![mealy.iter_defined_inputs(target)];
        while let Some(remaining_inputs) = inputs.last_mut() {
            let level = path.len() - stride;
            // Longer words come first, because they provide most of the separations that shorter
            // ones need.
            if let Some(input) =
                remaining_inputs.next().filter(|_| level / stride < self.extra_states)
            {
                for index in level..level + stride {
                    path.push(self.tree.add_word(path[index], &[input]));
                }
                inputs.push(mealy.iter_defined_inputs(self.tree.get_state(path[level + stride])));
                continue;
            }
            for index in level..level + stride {
                if !self.tree.is_access_node(path[index]) {
                    self.separate_node(path[index], &path[..level]);
                }
            }
            path.truncate(level);
            inputs.pop();
        }
        if self.heuristics.merges_transitions {
            self.tree.merge_transition(state, input);
        }
    }

    fn separate_node(&mut self, node: u32, others: &[u32]) {
        let state = self.tree.get_state(node) as usize;
        for word in self.fixed_words.iter().filter_map(|family| family.get(state)).flatten() {
            self.tree.add_word(node, word);
        }
        if let Some(separator) = &mut self.separator {
            separator.separate_node(&mut self.tree, node, others);
        }
    }
}

/// Returns the transitions outside the access tree, in the order in which to verify them.
pub(super) fn sort_transitions<'a>(
    mealy: &Mealy,
    access: &AccessTree,
    identifiers: impl Iterator<Item = (u32, &'a Word)>,
    unreachable_fractions: &[f32],
    order_weights: &OrderWeights,
) -> Vec<usize> {
    let identification_counts = mealy.count_identifications(0);
    let mut usage = vec![0.0_f32; mealy.cells.len()];
    for (start, word) in identifiers {
        word.iter().fold(start, |state, &input| {
            usage[mealy.get_cell_index(state, input)] += identification_counts[start as usize];
            mealy.get_cell(state, input).target
        });
    }
    let max_depth = access.depth.last().map_or(1.0, |&depth| depth as f32 + 1.0);
    let mut random = Rng::with_seed(order_weights.seed);
    let mut weighted = Vec::new();
    for state in mealy.states() {
        for input in mealy.iter_defined_inputs(state) {
            let (transition, target) =
                (mealy.get_cell_index(state, input), mealy.get_cell(state, input).target);
            if access.parent[target as usize] == Some((state, input)) {
                continue;
            }
            let uses = usage[transition] / mealy.input_count as f32;
            let weight = order_weights.depth * access.depth[state as usize] as f32 / max_depth
                + order_weights.usage * uses / (uses + 1.0)
                + order_weights.dead_source * unreachable_fractions[state as usize]
                + order_weights.dead_target * unreachable_fractions[target as usize]
                + order_weights.self_loop * f32::from(state == target)
                + order_weights.input * input as f32 / mealy.input_count as f32
                + order_weights.noise * random.f32();
            weighted.push((weight, transition));
        }
    }
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    weighted.into_iter().map(|(_, transition)| transition).collect()
}
