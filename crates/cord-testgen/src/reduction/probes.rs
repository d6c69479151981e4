//! Computes which states are r-distinguishable, and an adaptive test (a probe) for each such pair.
//!
//! An input r-distinguishes two states if, for each output that both allow, the two targets are
//! already r-distinguishable; this is iterated to a fixed point. Both orders of a pair use the same
//! input, because the proof compares the responses of one system state to one test.

use cord_runtime::{CountingPlan, SeparatingProbe};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::observable::ObservableFsm;
use crate::separating::alphabet::Alphabet;
use crate::separating::budget::{Budget, BudgetExhausted};

/// Returns a state-counting plan with its groups of pairwise r-distinguishable states and its
/// probes.
pub fn build_counting_plan(
    alphabet: &Alphabet,
    machine: &ObservableFsm,
    access_sequences: &[Option<Vec<u32>>],
    budget: &mut Budget,
) -> Result<CountingPlan, BudgetExhausted> {
    let state_count = machine.state_count();
    budget.consume_steps(state_count.saturating_mul(state_count).saturating_mul(200))?;
    let states = 0..state_count as u32;
    let pair_index = |(first, second): (u32, u32)| {
        first.min(second) as usize * state_count + first.max(second) as usize
    };
    let successor_pairs = |(first, second): (u32, u32), input| {
        let pairs = machine
            .get_transitions_on(first, input)
            .iter()
            .cartesian_product(machine.get_transitions_on(second, input));
        pairs.filter(|(a, b)| alphabet.outputs_overlap(a.0, b.0)).map(|(a, b)| (a.1, b.1))
    };
    let mut distinguishing_inputs = vec![None; state_count * state_count];
    let mut undistinguished_pairs = states.clone().tuple_combinations().collect_vec();
    loop {
        budget.consume_steps(20 * undistinguished_pairs.len() * machine.input_count)?;
        let find_input = |&pair: &(u32, u32)| {
            let distinguishes = |&input: &u32| {
                successor_pairs(pair, input)
                    .all(|successor| distinguishing_inputs[pair_index(successor)].is_some())
            };
            Some((pair, (0..machine.input_count as u32).find(distinguishes)?))
        };
        let distinguished_pairs = undistinguished_pairs.iter().filter_map(find_input).collect_vec();
        if distinguished_pairs.is_empty() {
            break;
        }
        distinguished_pairs
            .into_iter()
            .for_each(|(pair, input)| distinguishing_inputs[pair_index(pair)] = Some(input));
        undistinguished_pairs.retain(|&pair| distinguishing_inputs[pair_index(pair)].is_none());
    }

    // Put every state in a group. Groups grow greedily, preferring states with an access sequence.
    let has_access_sequence = |state: &u32| access_sequences[*state as usize].is_some();
    let order = states.clone().sorted_by_key(|state| !has_access_sequence(state)).collect_vec();
    let mut groups = Vec::<(Vec<u32>, usize)>::new();
    let mut pairs = IndexSet::<(u32, u32), FxBuildHasher>::default();
    for &seed in &order {
        if groups.iter().any(|(group, _)| group.binary_search(&seed).is_ok()) {
            continue;
        }
        let mut group = vec![seed];
        for &state in &order {
            let is_distinguishable = group
                .iter()
                .all(|&other| distinguishing_inputs[pair_index((state, other))].is_some());
            group.extend(is_distinguishable.then_some(state));
        }
        budget.consume_steps(30 * state_count * group.len())?;
        group.sort_unstable();
        pairs.extend(group.iter().tuple_combinations().flat_map(|(&a, &b)| [(a, b), (b, a)]));
        let accessible_count = group.iter().filter(|state| has_access_sequence(state)).count();
        groups.push((group, accessible_count));
    }

    let mut first_probes = vec![Vec::new(); state_count];
    (0..).zip(&pairs).for_each(|(probe, pair)| first_probes[pair.0 as usize].push(probe));
    let mut probes = Vec::new();
    while let Some(&pair) = pairs.get_index(probes.len()) {
        let input = distinguishing_inputs[pair_index(pair)].unwrap_or_default();
        let next_probes =
            successor_pairs(pair, input).map(|pair| pairs.insert_full(pair).0 as u32).collect();
        probes.push(SeparatingProbe { state: pair.0, input, successors: next_probes });
    }
    Ok(CountingPlan {
        inputs: alphabet.inputs.clone(),
        groups,
        probes,
        first_probes,
        ..CountingPlan::default()
    })
}
