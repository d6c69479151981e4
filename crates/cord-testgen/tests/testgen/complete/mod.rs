//! Checks complete suites by an exhaustive search of all systems within the state bound.

mod analysis;
mod attribution;
mod oracle;
mod table;

use cord_formats::dot;
use cord_testgen::complete::{CompleteOptions, Method, Unspecified, generate_suite};
use fastrand::Rng;
use oracle::find_surviving_mutant;
use table::{ANY, Table, list_input_sequences};

use crate::get_case_count;

fn create_options(method: Method, extra_states: usize) -> CompleteOptions {
    CompleteOptions { method, extra_states, ..Default::default() }
}

/// Parses the number of states, n, from `claim`.
fn parse_state_count(claim: &[String]) -> usize {
    claim[1].split(['=', ',']).find_map(|part| part.trim().parse().ok()).unwrap()
}

#[track_caller]
fn assert_complete(table: &Table, extra_states: usize) {
    let mut costs = Vec::new();
    for method in Method::ALL {
        let suite =
            generate_suite(table.to_graph(), &create_options(method, extra_states)).unwrap();
        let context = format!("{method}, k = {extra_states}, {table:?}");
        assert!(suite.claim[1].starts_with("Complete:"), "{context}: {:?}", suite.claim);
        let tests = list_input_sequences(&suite);
        let bound = parse_state_count(&suite.claim) + extra_states;
        assert_eq!(find_surviving_mutant(table, &tests, bound), None, "{context}");

        let mut sorted = tests.clone();
        sorted.sort();
        assert!(sorted.windows(2).all(|pair| !pair[1].starts_with(&pair[0])), "{context}");
        let cost: usize = tests.iter().map(|test| test.len() + 1).sum();
        assert!(suite.claim[0].contains(&format!("cost {cost} (")), "{context}");
        costs.push(cost);
    }
    let [w, wp, hsi, auto] = costs[..] else { unreachable!() };
    assert!(wp <= w && auto <= hsi, "{costs:?} for {table:?}");
}

#[test]
fn no_system_within_the_bound_survives() {
    for seed in 0..get_case_count(60) {
        let mut random = Rng::with_seed(seed);
        let (extra_states, max_states) = (random.usize(0..=2), if seed < 60 { 4 } else { 5 });
        let (states, inputs) = (random.usize(1..=max_states - extra_states), random.usize(1..=3));
        assert_complete(
            &Table::generate_random(&mut random, states, inputs, 0.0, 0.0),
            extra_states,
        );
    }
}

#[test]
fn no_system_survives_with_unspecified_inputs_and_outputs() {
    let mut state_counting_count = 0;
    for seed in 0..get_case_count(80) {
        let mut random = Rng::with_seed(seed);
        let (states, extra_states) = (random.usize(2..=4), random.usize(0..=1));
        let wildcards = if seed % 3 == 0 { 0.2 } else { 0.0 };
        let table = Table::generate_random(&mut random, states, 2, 0.25, wildcards);
        let claim = generate_suite(table.to_graph(), &create_options(Method::Hsi, extra_states))
            .unwrap()
            .claim;
        if claim[1].starts_with("Complete:") {
            state_counting_count += usize::from(claim[2].contains("state counting"));
            assert_complete(&table, extra_states);
        }
    }
    assert!(state_counting_count > 10, "{state_counting_count}");
}

#[test]
fn a_system_that_is_wrong_only_on_its_third_input_takes_two_extra_states() {
    let table = Table::from_complete_rows(&[&[(0, 0), (0, 0)]]);
    assert_complete(&table, 2);
    for method in Method::ALL {
        let tests = list_input_sequences(
            &generate_suite(table.to_graph(), &create_options(method, 1)).unwrap(),
        );
        assert!(find_surviving_mutant(&table, &tests, 3).is_some(), "{method}");
    }
}

#[test]
fn suites_are_complete_for_states_that_differ_only_on_a_b_a() {
    // A detector of `a b a`. State 3 is a sink that a wrong input leads to.
    let table = Table::from_complete_rows(&[
        &[(0, 1), (0, 3)],
        &[(0, 3), (0, 2)],
        &[(1, 0), (0, 3)],
        &[(0, 3), (0, 3)],
    ]);
    (0..=2).for_each(|extra_states| assert_complete(&table, extra_states));
}

#[test]
fn the_oracle_rejects_a_transition_cover() {
    let table = Table::from_complete_rows(&[&[(0, 1), (0, 0)], &[(1, 0), (0, 1)]]);
    assert!(find_surviving_mutant(&table, &[vec![1], vec![0, 0], vec![0, 1]], 2).is_some());
}

#[test]
fn the_w_suite_is_the_published_one() {
    let table = Table::from_complete_rows(&[&[(0, 1), (0, 0)], &[(1, 0), (0, 1)]]);
    let tests = list_input_sequences(
        &generate_suite(table.to_graph(), &create_options(Method::W, 0)).unwrap(),
    );
    assert_eq!(tests, [vec![0, 0, 0], vec![0, 1, 0], vec![1, 0]]);
}

#[test]
fn minimization_agrees_with_comparing_all_pairs() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let states = random.usize(1..30);
        let mut table = Table::generate_random(&mut random, states, 2, 0.0, 0.0);
        for (output, _) in table.0.iter_mut().flatten().flatten() {
            *output = u8::from(random.u8(0..12) == 0);
        }
        let claim =
            generate_suite(table.to_graph(), &create_options(Method::Hsi, 0)).unwrap().claim;
        assert_eq!(parse_state_count(&claim), table.count_distinct_states(), "{table:?}");
    }
}

/// Creates a bounded stack: input 0 pushes unless it is full, and input 1 pops unless it is empty.
fn create_stack(capacity: usize) -> Table {
    let row = |size: usize| {
        vec![(size < capacity).then_some((0, size + 1)), size.checked_sub(1).map(|size| (0, size))]
    };
    Table((0..=capacity).map(row).collect())
}

#[test]
fn the_claim_is_weakened_if_state_counting_is_too_expensive() {
    assert_complete(&create_stack(2), 0);
    let table = create_stack(9);
    for method in Method::ALL {
        let suite = generate_suite(table.to_graph(), &create_options(method, 0)).unwrap();
        assert!(suite.claim[1].contains("not proven complete"), "{:?}", suite.claim);
        // A lost push is detected when the stack is emptied.
        for size in 0..9 {
            let mut system = table.clone();
            system.0[size][0] = Some((0, size));
            assert!(
                list_input_sequences(&suite)
                    .iter()
                    .any(|test| system.compute_outputs(test) != table.compute_outputs(test))
            );
        }
    }
}

#[test]
fn refusals_distinguish_states() {
    let table = create_stack(3);
    let mut refusing = table.clone();
    for (state, row) in refusing.0.iter_mut().enumerate() {
        row.iter_mut().for_each(|cell| _ = cell.get_or_insert((1, state)));
    }
    for method in Method::ALL {
        let options =
            CompleteOptions { unspecified: Unspecified::Refused, ..create_options(method, 1) };
        let suite = generate_suite(table.to_graph(), &options).unwrap();
        assert_eq!(find_surviving_mutant(&refusing, &list_input_sequences(&suite), 5), None);
    }
}

#[test]
fn an_unconstrained_output_distinguishes_no_states() {
    let table = Table::from_complete_rows(&[&[(ANY, 1)], &[(1, 0)]]);
    let claim =
        generate_suite(table.to_graph(), &create_options(Method::Auto, 0)).unwrap().claim.join(" ");
    assert!(claim.contains("state counting") && claim.contains("leaves unspecified"), "{claim}");
    assert_complete(&table, 1);
}

fn format_generation_error(graph: cord_model::Graph, options: CompleteOptions) -> String {
    let error = generate_suite(graph, &options).err().unwrap();
    [vec![error.message], error.notes, error.hints].concat().join("\n")
}

#[test]
fn unspecified_inputs_can_be_an_error() {
    let options = CompleteOptions { unspecified: Unspecified::Error, ..Default::default() };
    let text = format_generation_error(create_stack(1).to_graph(), options);
    assert!(text.contains("`q0` has no step for `b`") && text.contains("`q1` has no step for `a`"));
}

#[test]
fn nondeterminism_is_reported_with_its_outputs() {
    let text = r#"digraph { s -> t [label="a/x"] t -> s [label="b/x"] t -> t [label="b/y"] }"#;
    assert_eq!(
        format_generation_error(dot::read(text).unwrap(), CompleteOptions::default()),
        "`Complete` needs a deterministic machine, but in state `t`, `b` has more than one possible output\n\
         `a` leads there\n\
         the system may choose `b / \"x\"`\n\
         the system may choose `b / \"y\"`\n\
         use `Strategy = \"Separating\"` or `Strategy = \"Reduction\"`"
    );
}

#[test]
fn unobservable_nondeterminism_is_accepted() {
    let text = r#"digraph { edge [label="a/x"] s -> t s -> u t -> s u -> s }"#;
    let claim =
        generate_suite(dot::read(text).unwrap(), &CompleteOptions::default()).unwrap().claim;
    assert_eq!(parse_state_count(&claim), 1);
}

#[test]
fn an_oversized_suite_reports_the_largest_feasible_extra_states() {
    let table = Table::from_complete_rows(&[&[(0, 0); 10]]);
    for extra_states in [7, 90, usize::MAX] {
        let text =
            format_generation_error(table.to_graph(), create_options(Method::Auto, extra_states));
        assert!(text.ends_with("`ExtraStates = 6` fits, at a cost of 80000000"), "{text}");
    }
}
