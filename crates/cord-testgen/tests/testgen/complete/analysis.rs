//! Checks the searches and cost estimates of `analyze` against brute force.

use std::collections::{BTreeMap, BTreeSet};

use cord_testgen::complete::{
    ArgumentDomains, Finding, Method, Unspecified, analyze_testability, generate_suite,
};
use fastrand::Rng;
use itertools::Itertools;

use super::create_options;
use super::table::{Table, list_input_sequences};

fn analyze_table(table: &Table) -> Vec<Finding> {
    analyze_testability(&table.to_graph(), &[], Unspecified::Skip, &ArgumentDomains::default())
}

fn find_headline<'a>(findings: &'a [Finding], title: &str) -> Option<&'a str> {
    findings.iter().find_map(|finding| finding.headline.strip_prefix(title))
}

fn is_distinguishing_sequence(table: &Table, word: &[usize]) -> bool {
    (0..table.0.len()).map(|state| table.compute_outputs_from(state, word)).all_unique()
}

/// Whether an adaptive experiment of at most `depth` inputs distinguishes `states`.
fn has_adaptive_sequence(table: &Table, states: &[usize], depth: usize) -> bool {
    let is_valid_input = |input: usize| {
        let mut parts = BTreeMap::<u8, Vec<usize>>::new();
        for (output, target) in states.iter().filter_map(|&state| table.0[state][input]) {
            parts.entry(output).or_default().push(target);
        }
        parts
            .values()
            .all(|part| part.iter().all_unique() && has_adaptive_sequence(table, part, depth - 1))
    };
    states.len() == 1 || (depth > 0 && (0..table.0[0].len()).any(is_valid_input))
}

#[test]
fn distinguishing_sequences_are_found_if_and_only_if_they_exist() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..400 {
        let table = Table::generate_random(&mut Rng::with_seed(seed), 4, 2, 0.0, 0.0);
        if table.count_distinct_states() < 4 {
            continue;
        }
        let findings = analyze_table(&table);
        let mut candidates =
            (1..=9).flat_map(|length| vec![0..2; length].into_iter().multi_cartesian_product());
        let shortest = candidates.find(|word| is_distinguishing_sequence(&table, word));
        let preset = find_headline(&findings, "preset distinguishing sequence: ").unwrap();
        if let Some(shortest) = shortest {
            let word = preset.split("; ").map(|input| usize::from(input == "b")).collect_vec();
            assert!(
                is_distinguishing_sequence(&table, &word) && word.len() == shortest.len(),
                "{table:?}"
            );
            outcomes.insert("preset");
            continue;
        }
        assert_eq!(preset, "none", "{table:?}");
        let exists = has_adaptive_sequence(&table, &[0, 1, 2, 3], 6);
        let adaptive = find_headline(&findings, "adaptive distinguishing sequence: ").unwrap();
        assert_eq!(adaptive != "none", exists, "{table:?}");
        assert_eq!(find_headline(&findings, "characterizing set").is_none(), exists);
        outcomes.insert(if exists { "adaptive" } else { "set" });
    }
    assert_eq!(outcomes.len(), 3);
}

#[test]
fn every_state_of_a_partial_machine_allows_its_preset_sequence() {
    let mut preset_count = 0;
    for seed in 0..1000 {
        let table = Table::generate_random(&mut Rng::with_seed(seed), 4, 3, 0.15, 0.0);
        let findings = analyze_table(&table);
        let preset = find_headline(&findings, "preset distinguishing sequence: ").unwrap_or("none");
        if preset != "none" {
            let word = preset.split("; ").map(|input| "abc".find(input).unwrap()).collect_vec();
            let allows = |state| table.compute_outputs_from(state, &word).len() == word.len();
            assert!((0..4).all(allows), "{preset} for {table:?}");
            preset_count += 1;
        }
    }
    assert!(preset_count > 100, "{preset_count}");
}

#[test]
fn reported_costs_match_the_generated_suites() {
    for seed in 0..10 {
        let unspecified_probability = if seed % 2 == 0 { 0.0 } else { 0.05 };
        let table =
            Table::generate_random(&mut Rng::with_seed(seed), 9, 3, unspecified_probability, 0.0);
        let rows = analyze_table(&table).pop().unwrap().details;
        for (method, row) in [Method::W, Method::Wp, Method::Hsi].into_iter().zip(&rows[1..]) {
            let costs = (0..3).map(|extra_states| {
                let suite = generate_suite(table.to_graph(), &create_options(method, extra_states))
                    .unwrap();
                list_input_sequences(&suite).iter().map(|test| test.len() + 1).sum::<usize>()
            });
            assert_eq!(row.split_whitespace().join(" "), format!("{method} {}", costs.format(" ")));
        }
    }
}
