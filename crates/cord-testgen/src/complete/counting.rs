//! Computes the traversal sets for a machine with inseparable states, by state counting (Petrenko
//! and Yevtushenko, "Testing from partial deterministic FSM specifications").
//!
//! Let R be a set of pairwise separable states, and let the system have at most m states. If a word
//! from some state visits R more than m - |R| times, then two of those visits, or a visit and an
//! access sequence into R, reach the same system state. The suite separates distinct states of R,
//! so they also reach the same specification state. A shortest failing word is therefore never that
//! long, and the traversal can stop there. If R contains all states, it stops after k + 1 inputs.

use rustc_hash::FxHashMap;

use super::mealy::{AccessTree, Mealy};
use super::pairs::PairTable;

/// The maximum number of words that state counting may append to the access sequences.
pub const MAX_COUNTED_WORDS: usize = 200_000;

/// The traversal words that are extended further, as prefix trees that map a node and an input to a
/// child. The root for state `s` is node `s + 1`.
pub(super) type TraversalForest = FxHashMap<(u32, u32), u32>;

/// Returns `None` if there are more than [`MAX_COUNTED_WORDS`] words.
pub(super) fn build_traversal_forest(
    mealy: &Mealy,
    access: &AccessTree,
    pairs: &PairTable,
    max_states: usize,
) -> Option<TraversalForest> {
    // `sets` has, for each state, the sets that contain it. `remaining_visits` is indexed by set.
    let mut sets: Vec<Vec<usize>> = vec![Vec::new(); mealy.state_count()];
    let mut remaining_visits = Vec::new();
    for seed in mealy.states() {
        if !sets[seed as usize].is_empty() {
            continue;
        }
        let mut members = vec![seed];
        for state in mealy.states() {
            if members.iter().all(|&member| pairs.are_separable(member, state)) {
                members.push(state);
            }
        }
        members.iter().for_each(|&member| sets[member as usize].push(remaining_visits.len()));
        remaining_visits.push(max_states + 1 - members.len());
    }

    let mut forest = TraversalForest::default();
    let mut word_count = 0;
    for root in mealy.states() {
        let mut path = vec![(root + 1, root, mealy.iter_defined_inputs(root))];
        loop {
            let is_root = path.len() == 1;
            let Some((node, state, inputs)) = path.last_mut() else { break };
            let Some(input) = inputs.next() else {
                sets[*state as usize]
                    .iter()
                    .for_each(|&set| remaining_visits[set] += usize::from(!is_root));
                path.pop();
                continue;
            };
            let target = mealy.get_cell(*state, input).target;
            if is_root && access.parent[target as usize] == Some((root, input)) {
                continue;
            }
            word_count += 1;
            if word_count > MAX_COUNTED_WORDS {
                return None;
            }
            if sets[target as usize].iter().all(|&set| remaining_visits[set] > 1) {
                sets[target as usize].iter().for_each(|&set| remaining_visits[set] -= 1);
                let child = (mealy.state_count() + 1 + forest.len()) as u32;
                forest.insert((*node, input), child);
                path.push((child, target, mealy.iter_defined_inputs(target)));
            }
        }
    }
    Some(forest)
}
