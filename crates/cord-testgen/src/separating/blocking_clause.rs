//! Generalizes one non-separable mutant to a blocking clause that excludes many.
//!
//! The mutant has a [`NonSeparabilityWitness`]. This module lists what the witness requires: sets
//! of transitions, of which a mutant must keep at least one each. Every mutant that does is
//! non-separable. Fewer and larger sets exclude more mutants, so the witness is first minimized,
//! and then extended by all product nodes that add no requirement.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::{Budget, BudgetExhausted};
use super::product::{Edge, Product, ROOT, TimedNode};
use super::search::{SeparationSearch, compute_safe_nodes, is_subset};
use super::witness::NonSeparabilityWitness;

/// Sorted transition indexes. A mutant satisfies the set if it keeps at least one of them.
pub type TransitionSet = Vec<u32>;

/// Returns transition sets such that every mutant that satisfies them all is non-separable.
/// `search` must have found no separating word. `cells` are the sets that every mutant satisfies.
pub fn compute_blocking_clause(
    search: &mut SeparationSearch,
    cells: &TransitionSetIndex,
    budget: &mut Budget,
) -> Result<Vec<TransitionSet>, BudgetExhausted> {
    let witness = NonSeparabilityWitness::from_search(search, budget)?;
    let obligations = collect_obligations(search, &witness, budget)?;
    let transition_sets = |nodes: &[bool]| {
        obligations.iter().map(|obligation| obligation.to_transition_set(nodes)).collect::<Vec<_>>()
    };
    let (product, core) = (search.product, &witness.nodes);
    let required = TransitionSetIndex::from_minimal_sets(transition_sets(core), cells, budget)?;

    let mut nodes: Vec<bool> = (0..core.len() as u32).map(|node| search.is_safe(node)).collect();
    if core.iter().zip(&nodes).any(|(&is_core, &is_safe)| is_core && !is_safe) {
        budget.consume_steps(2 * product.edges.len())?;
        nodes = compute_safe_nodes(product, search.mutant, core);
    }
    let is_implied = |group: &[u32]| cells.has_subset_of(group) || required.has_subset_of(group);
    let extra_nodes = prune_extra_nodes(product, core, &mut nodes, &is_implied, budget)?;
    let slots = extra_nodes.into_iter().flat_map(|node| product.iter_slots(node));
    let all_sets = transition_sets(&nodes)
        .into_iter()
        .chain(slots.map(|edges| collect_transitions_into(&nodes, edges)));
    Ok(TransitionSetIndex::from_minimal_sets(all_sets, cells, budget)?.list)
}

/// Removes from `nodes` each node outside `core` that needs a set for which `is_implied` is false.
/// Returns the remaining nodes outside `core`.
fn prune_extra_nodes(
    product: &Product,
    core: &[bool],
    nodes: &mut [bool],
    is_implied: &dyn Fn(&[u32]) -> bool,
    budget: &mut Budget,
) -> Result<Vec<u32>, BudgetExhausted> {
    let is_extra = |nodes: &[bool], node: u32| nodes[node as usize] && !core[node as usize];
    let all_nodes = 0..core.len() as u32;
    let mut worklist: BTreeSet<u32> =
        all_nodes.clone().filter(|&node| is_extra(nodes, node)).collect();
    while let Some(node) = worklist.pop_first() {
        let mut work = 0;
        let adds_no_requirement = product.iter_slots(node).all(|edges| {
            work += 60 + 8 * edges.len();
            is_implied(&collect_transitions_into(nodes, edges))
        });
        if !adds_no_requirement {
            nodes[node as usize] = false;
            work += 8 * product.get_incoming_edges(node).len();
            let sources = product
                .get_incoming_edges(node)
                .iter()
                .map(|edge| edge.0 / product.column_count as u32);
            worklist.extend(sources.filter(|&source| is_extra(nodes, source)));
        }
        budget.consume_steps(work)?;
    }
    Ok(all_nodes.filter(|&node| is_extra(nodes, node)).collect())
}

/// What a mutant must keep to stay in the witness on one symbol: one of the `edges` into its nodes,
/// or one of `transitions`.
struct Obligation {
    edges: Vec<Edge>,
    transitions: TransitionSet,
}

impl Obligation {
    fn to_transition_set(&self, nodes: &[bool]) -> TransitionSet {
        let mut group = collect_transitions_into(nodes, &self.edges);
        group.extend(&self.transitions);
        group.sort_unstable();
        group.dedup();
        group
    }
}

/// Returns the obligations of the witness's nodes, and of those of its sets that the mutant needs.
fn collect_obligations(
    search: &SeparationSearch,
    witness: &NonSeparabilityWitness,
    budget: &mut Budget,
) -> Result<Vec<Obligation>, BudgetExhausted> {
    let product = search.product;
    let nodes = (0..).zip(&witness.nodes).filter(|(_, is_inside)| **is_inside);
    let mut pending: Vec<Vec<TimedNode>> =
        nodes.map(|(node, _)| vec![TimedNode { node, ..ROOT }]).collect();
    let (mut obligations, mut visited) = (Vec::new(), FxHashSet::default());
    while let Some(configurations) = pending.pop() {
        for symbol in product.iter_symbols(&configurations) {
            let successors = || {
                configurations
                    .iter()
                    .flat_map(|&configuration| product.iter_successors(configuration, symbol))
            };
            let edge = |(transition, configuration): (Option<u32>, TimedNode)| {
                Some(Edge { transition: transition?, target: configuration.node })
            };
            let edges: Vec<Edge> = successors().filter_map(edge).collect();
            budget.consume_steps(100 + 20 * edges.len())?;
            // A configuration in which only time advances was already in the set, so it is not a
            // witness node.
            let enters_witness = |edge: &Edge| {
                search.mutant[edge.transition as usize] && witness.nodes[edge.target as usize]
            };
            if edges.iter().any(enters_witness) {
                obligations.push(Obligation { edges, transitions: TransitionSet::new() });
                continue;
            }
            let reached = product.apply_symbol(search.mutant, &configurations, symbol);
            let next_set = witness.find_smallest_subset(&reached).ok_or(BudgetExhausted)?;
            budget.consume_steps(20 * edges.len() * next_set.len())?;
            pending.extend(visited.insert(next_set).then(|| next_set.to_vec()));
            for &configuration in next_set {
                let transitions = successors()
                    .filter(|successor| successor.1 == configuration)
                    .map(|successor| successor.0);
                let transitions = transitions.collect::<Option<TransitionSet>>();
                obligations.extend(
                    transitions.map(|transitions| Obligation { edges: edges.clone(), transitions }),
                );
            }
        }
    }
    Ok(obligations)
}

fn collect_transitions_into(nodes: &[bool], edges: &[Edge]) -> TransitionSet {
    let edges = edges.iter().filter(|edge| nodes[edge.target as usize]);
    let mut group: TransitionSet = edges.map(|edge| edge.transition).collect();
    group.dedup();
    group
}

/// Transition sets, indexed by first transition for fast subset queries.
#[derive(Default)]
pub struct TransitionSetIndex {
    list: Vec<TransitionSet>,
    by_first: FxHashMap<u32, Vec<usize>>,
}

impl TransitionSetIndex {
    pub fn insert(&mut self, group: TransitionSet) {
        if let Some(&first) = group.first() {
            self.by_first.entry(first).or_default().push(self.list.len());
        }
        self.list.push(group);
    }

    /// Whether some stored set is a subset of `transition_set`, so that satisfying it satisfies
    /// `transition_set`.
    fn has_subset_of(&self, group: &[u32]) -> bool {
        let mut candidates = group.iter().filter_map(|first| self.by_first.get(first)).flatten();
        candidates.any(|&index| is_subset(&self.list[index], group))
    }

    fn from_minimal_sets(
        transition_sets: impl IntoIterator<Item = TransitionSet>,
        cells: &Self,
        budget: &mut Budget,
    ) -> Result<Self, BudgetExhausted> {
        let mut transition_sets: Vec<TransitionSet> = transition_sets.into_iter().collect();
        budget.consume_steps(transition_sets.iter().map(|group| 80 + 10 * group.len()).sum())?;
        transition_sets.retain(|group| !cells.has_subset_of(group));
        transition_sets.sort_by_key(Vec::len);
        let mut minimal = Self::default();
        for group in transition_sets {
            if !minimal.has_subset_of(&group) {
                minimal.insert(group);
            }
        }
        Ok(minimal)
    }
}
