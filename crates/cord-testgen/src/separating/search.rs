//! Finds a shortest word that separates one mutant from the specification.
//!
//! The search is A* over the sets of product configurations that a word can reach; a word that
//! reaches the empty set separates the machines. The heuristic for a set is the maximum *distance*
//! of its configurations: the number of inputs that a tester who could observe the node would need.
//! A node at infinite distance is *safe*, and no set that contains it can become empty. A superset
//! of a visited set is subsumed, and is skipped.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use super::budget::{Budget, BudgetExhausted};
use super::machine::NEVER;
use super::product::{Product, ROOT, Symbol, TimedNode};

const SAFE: u32 = u32::MAX;

/// After this many sets, a search that need not return the shortest word restarts greedily, with
/// small sets first. They become empty sooner and subsume more sets.
const GREEDY_THRESHOLD: usize = 2_000;

/// The priority and the index of a set.
type QueueEntry = Reverse<([u32; 4], usize)>;

pub struct SeparationSearch<'a> {
    pub product: &'a Product,
    /// For each transition, whether the mutant keeps it.
    pub mutant: &'a [bool],
    /// For each node, the number of inputs that a tester who could observe the node would need.
    distances: Vec<u32>,
    sets: Vec<SearchNode>,
    /// The length of the prefix of `sets` that is proven never to become empty.
    proven_count: usize,
    by_first_configuration: FxHashMap<TimedNode, Vec<usize>>,
    is_greedy: bool,
}

struct SearchNode {
    configurations: Vec<TimedNode>,
    input_count: u32,
    wait_count: u32,
    parent: Option<(usize, Symbol)>,
}

impl<'a> SeparationSearch<'a> {
    pub fn new(
        product: &'a Product,
        mutant: &'a [bool],
        budget: &mut Budget,
    ) -> Result<Self, BudgetExhausted> {
        budget.consume_steps(
            product.edges.len() + 2 * product.timeout_delays.len() * product.column_count,
        )?;
        let distances = compute_distances(product, mutant, &[]);
        Ok(Self {
            product,
            mutant,
            distances,
            sets: Vec::new(),
            proven_count: 0,
            by_first_configuration: FxHashMap::default(),
            is_greedy: false,
        })
    }

    pub fn is_safe(&self, node: u32) -> bool {
        self.distances[node as usize] == SAFE
    }

    /// Returns the number of inputs that a tester who could observe `node` would need.
    pub fn get_distance(&self, node: u32) -> u32 {
        self.distances[node as usize]
    }

    /// Returns a word that separates the mutant from the specification, or `None` if there is none.
    pub fn find_word(
        &mut self,
        must_be_shortest: bool,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Symbol>>, BudgetExhausted> {
        self.find_word_from(&[ROOT], must_be_shortest, budget)
    }

    /// Returns a word that empties the sorted set `start`. If there is none, later searches reuse
    /// the proof.
    pub fn find_word_from(
        &mut self,
        start: &[TimedNode],
        must_be_shortest: bool,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Symbol>>, BudgetExhausted> {
        self.is_greedy = false;
        let word = self.search_sets(start, must_be_shortest, budget);
        match word {
            Ok(None) => self.proven_count = self.sets.len(),
            Ok(Some(_)) | Err(BudgetExhausted) => self.discard_unproven_sets(),
        }
        word
    }

    fn discard_unproven_sets(&mut self) {
        for set in self.sets.drain(self.proven_count..) {
            set.configurations
                .first()
                .and_then(|first| self.by_first_configuration.get_mut(first)?.pop());
        }
    }

    fn search_sets(
        &mut self,
        start: &[TimedNode],
        must_be_shortest: bool,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Symbol>>, BudgetExhausted> {
        let root = || SearchNode {
            configurations: start.to_vec(),
            input_count: 0,
            wait_count: 0,
            parent: None,
        };
        let mut queue = BinaryHeap::from_iter(self.insert_set(root(), budget)?);
        while let Some(Reverse((_, index))) = queue.pop() {
            if self.sets.len() > self.proven_count + GREEDY_THRESHOLD
                && !must_be_shortest
                && !self.is_greedy
            {
                self.discard_unproven_sets();
                self.is_greedy = true;
                queue = BinaryHeap::from_iter(self.insert_set(root(), budget)?);
                continue;
            }
            if self.sets[index].configurations.is_empty() {
                let path = std::iter::successors(self.sets[index].parent, |parent| {
                    self.sets[parent.0].parent
                });
                let mut word: Vec<Symbol> = path.map(|(_, symbol)| symbol).collect();
                word.reverse();
                return Ok(Some(word));
            }
            for symbol in self.product.iter_symbols(&self.sets[index].configurations) {
                let SearchNode { configurations, input_count, wait_count, .. } = &self.sets[index];
                budget.consume_steps(self.product.estimate_step_cost(configurations))?;
                let is_wait = u32::from(matches!(symbol, Symbol::Wait(_)));
                let set = SearchNode {
                    configurations: self.product.apply_symbol(self.mutant, configurations, symbol),
                    input_count: input_count + 1 - is_wait,
                    wait_count: wait_count + is_wait,
                    parent: Some((index, symbol)),
                };
                queue.extend(self.insert_set(set, budget)?);
            }
        }
        Ok(None)
    }

    /// Stores `set` and returns its queue entry, unless it is safe or subsumed.
    fn insert_set(
        &mut self,
        set: SearchNode,
        budget: &mut Budget,
    ) -> Result<Option<QueueEntry>, BudgetExhausted> {
        let distances = set
            .configurations
            .iter()
            .map(|configuration| self.distances[configuration.node as usize]);
        let distance = distances.max().unwrap_or(0);
        if distance == SAFE {
            return Ok(None);
        }
        let candidates = set
            .configurations
            .iter()
            .filter_map(|configuration| self.by_first_configuration.get(configuration));
        budget.consume_steps(4 * candidates.map(Vec::len).sum::<usize>())?;
        let is_no_longer = |index: usize| self.sets[index].input_count <= set.input_count;
        let subsumes = |index| self.is_greedy || index < self.proven_count || is_no_longer(index);
        if self.iter_subsets(&set.configurations).any(subsumes) {
            return Ok(None);
        }
        budget.consume_steps(8 * set.configurations.len() + 150)?;
        let (length, size) = (set.input_count + distance, set.configurations.len() as u32);
        let rank = match self.is_greedy {
            false => [length, distance, size, set.wait_count],
            true => [size + distance, length, size, set.wait_count],
        };
        if let Some(&first) = set.configurations.first() {
            self.by_first_configuration.entry(first).or_default().push(self.sets.len());
        }
        self.sets.push(set);
        Ok(Some(Reverse((rank, self.sets.len() - 1))))
    }

    /// Returns the smallest subset of the sorted `configurations` that is proven never to become
    /// empty. Valid only between searches.
    pub fn find_proven_subset(&self, configurations: &[TimedNode]) -> Option<&[TimedNode]> {
        let subsets =
            self.iter_subsets(configurations).map(|index| &self.sets[index].configurations[..]);
        subsets.min_by_key(|subset| subset.len())
    }

    /// Returns the indexes of the visited sets that are subsets of the sorted `configurations`.
    fn iter_subsets(&self, configurations: &[TimedNode]) -> impl Iterator<Item = usize> {
        let candidates = configurations
            .iter()
            .filter_map(|configuration| self.by_first_configuration.get(configuration))
            .flatten();
        candidates
            .copied()
            .filter(|&index| is_subset(&self.sets[index].configurations, configurations))
    }
}

/// Whether `subset` is a subset of `superset`, which must be sorted.
pub fn is_subset<T: Ord>(subset: &[T], superset: &[T]) -> bool {
    subset.len() <= superset.len() && subset.iter().all(|item| superset.binary_search(item).is_ok())
}

/// Returns, for each node, whether it is safe, given that the nodes marked in `assumed_safe` are.
pub fn compute_safe_nodes(product: &Product, mutant: &[bool], assumed_safe: &[bool]) -> Vec<bool> {
    compute_distances(product, mutant, assumed_safe)
        .into_iter()
        .map(|distance| distance == SAFE)
        .collect()
}

/// Computes the attractor backward from the slots with no edge. A slot is winning for the tester
/// once all its targets are.
fn compute_distances(product: &Product, mutant: &[bool], assumed_safe: &[bool]) -> Vec<u32> {
    let timeout_column = product.column_count - 1;
    let mut distances = vec![SAFE; product.timeout_delays.len()];
    let mut pending_counts = Vec::with_capacity(distances.len() * product.column_count);
    let mut queue = VecDeque::new();
    let mark_winning =
        |queue: &mut VecDeque<_>, distances: &mut [u32], slot: usize, target_distance: u32| {
            let (node, is_wait) =
                (slot / product.column_count, slot % product.column_count == timeout_column);
            let distance = target_distance + u32::from(!is_wait);
            let is_exempt = is_wait && product.timeout_delays[node] == NEVER
                || assumed_safe.get(node) == Some(&true);
            if distance < distances[node] && !is_exempt {
                distances[node] = distance;
                if is_wait {
                    queue.push_front((node, distance))
                } else {
                    queue.push_back((node, distance))
                }
            }
        };
    for node in 0..distances.len() as u32 {
        for column in 0..product.column_count {
            let kept = product
                .get_slot(node, column)
                .iter()
                .filter(|edge| mutant[edge.transition as usize]);
            let count = kept.count() as u32;
            if count == 0 {
                mark_winning(&mut queue, &mut distances, pending_counts.len(), 0);
            }
            pending_counts.push(count);
        }
    }
    while let Some((node, distance)) = queue.pop_front() {
        if distance > distances[node] {
            continue;
        }
        for &(slot, transition) in product.get_incoming_edges(node as u32) {
            if mutant[transition as usize] {
                pending_counts[slot as usize] -= 1;
                if pending_counts[slot as usize] == 0 {
                    mark_winning(&mut queue, &mut distances, slot as usize, distance);
                }
            }
        }
    }
    distances
}
