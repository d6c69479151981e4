//! Checks adaptive state counting against exact trace inclusion.

use std::collections::BTreeSet;

use cord_model::StateId;
use cord_runtime::StatePaths;
use cord_testgen::AbstractTests;
use cord_testgen::reduction::{ReductionOptions, generate_suite};
use fastrand::Rng;
use itertools::Itertools;

use crate::get_case_count;
use crate::tables::{Input, Table, Timing, list_input_sequences};

type States = BTreeSet<usize>;

fn compute_successors(table: &Table, states: &States, input: usize, output: usize) -> States {
    let elements = states.iter().flat_map(|&state| &table.0[state][input]);
    elements.filter(|element| element.output == output).map(|element| element.target).collect()
}

fn is_reduction(specification: &Table, system: &Table) -> bool {
    let mut pairs = vec![(States::from([0]), 0)];
    for index in 0.. {
        let Some((states, state)) = pairs.get(index).cloned() else { break };
        for input in 0..system.count_inputs() {
            for element in &system.0[state][input] {
                let pair = (
                    compute_successors(specification, &states, input, element.output),
                    element.target,
                );
                pairs.extend((!pairs.contains(&pair)).then_some(pair));
            }
        }
    }
    pairs.iter().all(|(states, _)| !states.is_empty())
}

/// Returns, for each trace of `system` on `word`, the state sets of `specification` along it.
fn collect_traces(specification: &Table, system: &Table, word: &[u32]) -> BTreeSet<Vec<States>> {
    let mut traces = BTreeSet::from([(vec![States::from([0])], 0)]);
    for (step, &input) in word.iter().enumerate() {
        let extended = traces.iter().flat_map(|(path, state): &(Vec<States>, usize)| {
            system.0[*state][input as usize].iter().map(move |element| {
                let successors =
                    compute_successors(specification, &path[step], input as usize, element.output);
                ([&path[..], &[successors]].concat(), element.target)
            })
        });
        traces = extended.collect();
    }
    traces.into_iter().map(|(path, _)| path).collect()
}

#[test]
fn exactly_the_reductions_pass() {
    let cases = get_case_count(120);
    let (mut verdicts, mut shortened_count) = ([0, 0], 0);
    for seed in 0..cases {
        let random = &mut Rng::with_seed(seed);
        let (states, extra_states) = (random.usize(2..=3), random.usize(..2));
        let mut specification = Table::random(random, states, 2, Timing::Untimed);
        // Determinizing three states can give seven, which have too many sequences to test.
        for cell in specification.0.iter_mut().flatten().filter(|_| states > 2) {
            *cell = cell.iter().copied().unique_by(|element| element.output).collect();
        }
        let options = ReductionOptions { extra_states, ..ReductionOptions::default() };
        let suite = generate_suite(specification.to_graph(), &options).unwrap();
        let AbstractTests::Sequences(sequences) = &suite.tests else { panic!("not sequences") };
        let (counting, starts) = sequences.counting.as_ref().unwrap();
        let all_sequences = list_input_sequences(&suite);
        if all_sequences.len() > 200 {
            continue;
        }

        // A duplicated state allows faults that need an extra state.
        let mut faults = specification.clone();
        if states < counting.max_states {
            faults.0.push(faults.0[random.usize(..states)].clone());
        }
        let faults = faults.with_faults(random, 3, Timing::Untimed);
        let count = if faults.0.len() <= counting.max_states { 12 } else { 0 };
        for system in random.choose_multiple(faults.list_submachines().take(500), count) {
            let mut maximal_count = 0;
            let mut observe = |word: &[u32]| {
                let inputs = word.iter().map(|&input| Input::Call(input as usize)).collect_vec();
                assert!(
                    all_sequences.iter().any(|listed| listed.starts_with(&inputs)),
                    "seed {seed}"
                );
                maximal_count += usize::from(all_sequences.contains(&inputs));
                let state = |states: &States| {
                    let states = states.iter().map(|&state| StateId::new(state)).collect_vec();
                    counting
                        .quiescent_sets
                        .iter()
                        .find(|rest| rest.0 == states)
                        .map(|rest| rest.1)
                        .ok_or(())
                };
                let traces = collect_traces(&specification, &system, word);
                traces
                    .iter()
                    .map(|path| path.iter().map(state).collect())
                    .collect::<Result<StatePaths, ()>>()
            };
            let passes =
                starts.iter().all(|start| counting.extend_prefix(start, &mut observe).is_ok());
            assert_eq!(passes, is_reduction(&specification, &system), "seed {seed}: {system:?}");
            verdicts[usize::from(passes)] += 1;
            shortened_count += usize::from(passes && maximal_count < all_sequences.len());
        }
    }
    assert!(
        verdicts.iter().all(|&count| count > cases) && shortened_count > 0,
        "{verdicts:?}, {shortened_count}"
    );
}

#[test]
fn the_claim_says_when_the_runs_are_too_few_to_be_fair() {
    let claim = |runs| {
        let options = ReductionOptions { extra_states: 3, runs, ..ReductionOptions::default() };
        generate_suite(Table::parse(&["x/0 y/0 |"]).to_graph(), &options).unwrap().claim.join(" ")
    };
    assert!(claim(15).contains("all 16 responses cannot show them in 15 runs"), "{}", claim(15));
    assert!(!claim(16).contains("raise `ReRuns`"));
}

#[test]
fn a_timed_machine_is_rejected_with_the_reason() {
    let timed = Table::parse(&["x/0 | 3>0"]).to_graph();
    let error = generate_suite(timed, &ReductionOptions::default()).err().unwrap();
    assert_eq!(error.message, "the strategy `Reduction` needs a machine without timeouts");
}
