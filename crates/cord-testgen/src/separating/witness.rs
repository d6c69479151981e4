//! Computes a small witness that one mutant is non-separable.
//!
//! The witness is an inductive invariant: product nodes, including the root, and sets of
//! configurations. From each of these, every symbol leads the mutant to configurations that include
//! one of the nodes or all of one of the sets. So no word leads to the empty set. A set is needed
//! where the mutant has a legal response to each word from some configuration of the set, but no
//! single configuration serves for all words.

use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::{Budget, BudgetExhausted};
use super::product::{ROOT, TimedNode};
use super::search::{SeparationSearch, is_subset};

/// The budget for deciding whether one configuration can be removed from a set.
const REMOVAL_STEP_LIMIT: u64 = 50_000;

pub struct NonSeparabilityWitness {
    /// For each product node, whether it is in the witness.
    pub nodes: Vec<bool>,
    /// The sets, keyed by first configuration. Each is sorted and has at least two configurations.
    sets: FxHashMap<TimedNode, Vec<Vec<TimedNode>>>,
}

impl NonSeparabilityWitness {
    /// `search` must have found no separating word. Sets with several candidates are deferred until
    /// no forced node remains, because forced nodes often cover them.
    pub fn from_search(
        search: &mut SeparationSearch,
        budget: &mut Budget,
    ) -> Result<Self, BudgetExhausted> {
        let product = search.product;
        let mut witness =
            Self { nodes: vec![false; product.timeout_delays.len()], sets: FxHashMap::default() };
        let (mut pending, mut deferred) = (vec![vec![ROOT]], Vec::new());
        let mut separable_sets = FxHashSet::default();
        loop {
            let is_deferred = pending.is_empty();
            let Some(mut configurations) = pending.pop().or_else(|| deferred.pop()) else {
                return Ok(witness);
            };
            budget.consume_steps(60 + 20 * configurations.len())?;
            if configurations.iter().any(|configuration| witness.nodes[configuration.node as usize])
                || witness.find_smallest_subset(&configurations).is_some()
            {
                continue;
            }
            let is_safe =
                configurations.iter().any(|configuration| search.is_safe(configuration.node));
            configurations.retain(|configuration| !is_safe || search.is_safe(configuration.node));
            if configurations.len() > 1 && !is_deferred {
                deferred.push(configurations);
                continue;
            }
            if is_safe {
                configurations.truncate(1);
            } else {
                configurations =
                    minimize_set(search, &configurations, &mut separable_sets, budget)?;
            }
            let symbols = product.iter_symbols(&configurations);
            pending.extend(
                symbols.map(|symbol| product.apply_symbol(search.mutant, &configurations, symbol)),
            );
            match configurations[..] {
                [single] => witness.nodes[single.node as usize] = true,
                _ => witness.sets.entry(configurations[0]).or_default().push(configurations),
            }
        }
    }

    /// Returns the smallest set of the witness that is a subset of the sorted `configurations`.
    pub fn find_smallest_subset(&self, configurations: &[TimedNode]) -> Option<&[TimedNode]> {
        let sets = configurations
            .iter()
            .filter_map(|configuration| self.sets.get(configuration))
            .flatten();
        sets.map(Vec::as_slice)
            .filter(|set| is_subset(set, configurations))
            .min_by_key(|set| set.len())
    }
}

/// Returns a small subset of `configurations` that no word empties. It tries to remove the
/// configurations with the smallest distance first.
fn minimize_set(
    search: &mut SeparationSearch,
    configurations: &[TimedNode],
    separable_sets: &mut FxHashSet<Vec<TimedNode>>,
    budget: &mut Budget,
) -> Result<Vec<TimedNode>, BudgetExhausted> {
    let mut kept = search.find_proven_subset(configurations).ok_or(BudgetExhausted)?.to_vec();
    let mut order = kept.clone();
    order.sort_by_key(|configuration| search.get_distance(configuration.node));
    for configuration in order {
        let candidate: Vec<TimedNode> =
            kept.iter().copied().filter(|&other| other != configuration).collect();
        if candidate.is_empty()
            || candidate.len() == kept.len()
            || separable_sets.contains(&candidate)
        {
            continue;
        }
        match budget.run_with_limit(REMOVAL_STEP_LIMIT, |budget| {
            search.find_word_from(&candidate, false, budget)
        }) {
            Ok(None) => {
                kept = search.find_proven_subset(&candidate).ok_or(BudgetExhausted)?.to_vec()
            }
            Ok(Some(_)) | Err(BudgetExhausted) => _ = separable_sets.insert(candidate),
        }
    }
    Ok(kept)
}
