//! Checks separating suites against every submachine of the fault domain.

use cord_model::{Diagnostic, StateId};
use cord_testgen::separating::{
    Audit, FaultKind, Faults, SeparatingOptions, Separation, audit_suite, format_domain_size,
    generate_suite, separate_machines, separate_states,
};
use fastrand::Rng;
use itertools::Itertools;

use crate::get_case_count;
use crate::tables::{Input, Table, Timing, Transition, list_input_sequences};

fn create_fault_domain(faults: &Table) -> Faults {
    Faults::Machine("Faults".into(), faults.to_graph().into())
}

fn generate_tests(specification: &Table, faults: Faults) -> Result<Vec<Vec<Input>>, Diagnostic> {
    generate_suite(specification.to_graph(), &SeparatingOptions::new(faults))
        .map(|suite| list_input_sequences(&suite))
}

/// Checks that `tests` detect every separable submachine and that no test is redundant. Returns the
/// numbers of submachines and of separable ones.
fn check_submachines(
    specification: &Table,
    faults: &Table,
    tests: &[Vec<Input>],
) -> (usize, usize) {
    check_domain_members(specification, faults.list_submachines(), tests)
}

fn check_domain_members(
    specification: &Table,
    domain: impl Iterator<Item = Table>,
    tests: &[Vec<Input>],
) -> (usize, usize) {
    let (mut member_count, mut separable_count, mut is_required) = (0, 0, vec![false; tests.len()]);
    for member in domain {
        let detecting_tests =
            tests.iter().positions(|test| specification.is_separated(&member, test));
        let detecting_tests = detecting_tests.collect_vec();
        let survives = detecting_tests.is_empty() && specification.is_separable(&member);
        assert!(!survives, "{tests:?} for {specification:?} miss {member:?}");
        if let [only] = detecting_tests[..] {
            is_required[only] = true;
        }
        member_count += 1;
        separable_count += usize::from(!detecting_tests.is_empty());
    }
    assert!(!is_required.contains(&false), "{tests:?} for {specification:?}: {is_required:?}");
    (member_count, separable_count)
}

/// Like `generate_tests`, but returns no tests if no mutant is separable.
fn generate_tests_or_empty(specification: &Table, faults: Faults) -> Vec<Vec<Input>> {
    generate_tests(specification, faults).unwrap_or_else(|error| {
        assert!(error.message.starts_with("no system in the fault domain"), "{error}");
        Vec::new()
    })
}

fn audit_inputs(specification: &Table, faults: Faults, suite: &str) -> Audit {
    audit_suite(specification.to_graph(), &SeparatingOptions::new(faults), suite).unwrap()
}

#[test]
fn the_shortest_sequence_has_four_inputs() {
    let first = Table::parse(&["x/1 y/1 | x/1 |", "x/1 | y/0 |"]);
    let second = Table::parse(&["x/0 | x/0 y/1 |", "x/1 | x/1 |"]);
    let found = separate_machines(first.to_graph(), "B", &second.to_graph(), 1).unwrap();
    let Separation::Word(word) = found else { panic!("{found:?}") };
    assert!(["abab", "abbb", "bbab", "bbbb"].contains(&word.concat().as_str()), "{word:?}");
    assert_eq!(
        separate_machines(first.to_graph(), "B", &second.to_graph(), 0),
        Ok(Separation::Unknown)
    );
    assert_eq!(
        separate_states(first.to_graph(), [StateId(0), StateId(1)], 1),
        Ok(Separation::Word(vec!["b".into()]))
    );
}

#[test]
fn a_fault_that_only_an_adaptive_test_detects_is_non_separable() {
    let first = Table::parse(&["x/1 y/1 | x/1 y/1 |", "x/1 | x/1 |"]);
    let second =
        Table::parse(&["x/1 y/2 | x/1 y/2 |", "y/3 | x/3 |", "x/3 | y/3 |", "x/3 | x/3 |"]);
    let found = separate_machines(first.to_graph(), "B", &second.to_graph(), 1);
    assert_eq!(found, Ok(Separation::NonSeparable));
}

#[test]
fn suites_from_truncated_trees_are_shown_incomplete() {
    let specification = Table::parse(&["x/1 | y/0 y/1 |", "y/1 | y/0 |"]);
    let faults = Table::parse(&["x/1 | y/0 y/1 |", "y/1 | y/0 y/1 |"]);
    let tests = generate_tests(&specification, create_fault_domain(&faults)).unwrap();
    assert_eq!(tests, [[0, 1, 0].map(Input::Call)]);
    assert_eq!(check_submachines(&specification, &faults, &tests), (9, 3));
    assert_eq!(
        audit_inputs(&specification, create_fault_domain(&faults), "a\tb\ta"),
        Audit::Complete
    );
    for suite in ["b\na\ta\na\tb", "a\ta\na\tb\nb\ta\nb\tb", "a"] {
        let cells = vec!["S1 { b / \"y\" => S1; }".into()];
        let word = ["a", "b", "a"].map(String::from).into();
        assert_eq!(
            audit_inputs(&specification, create_fault_domain(&faults), suite),
            Audit::Survivor { cells, word }
        );
    }
}

#[test]
fn detecting_every_deterministic_member_is_insufficient() {
    let specification = Table::parse(&["y/0 | x/1 |", "x/1 | y/1 |"]);
    let chaos = Table::parse(&["x/0 y/0 | x/0 y/0 |"]);
    let tests = generate_tests(&specification, Faults::MaxStates(1)).unwrap();
    assert_eq!(check_submachines(&specification, &chaos, &tests), (9, 8));
    let run_audit = |suite| audit_inputs(&specification, Faults::MaxStates(1), suite);
    assert!(matches!(run_audit("a\nb\ta"), Audit::Survivor { .. }));
    assert_eq!(run_audit("a\nb\ta\nb\tb"), Audit::Complete);
    assert_eq!(
        format_domain_size(specification.to_graph(), &Faults::MaxStates(2)).unwrap(),
        "50625"
    );
}

#[test]
fn faulty_timeouts_are_detected_at_their_boundaries() {
    let specification = Table::parse(&["x/1 |", "x/1 y/1 | 30>2", "z/0 |"]);
    let faults = Table::parse(&["x/1 |", "x/1 y/1 | 30>2 20>2 40>2 30>0", "z/0 |"]);
    let tests = generate_tests(&specification, create_fault_domain(&faults)).unwrap();
    assert_eq!(tests, [20, 30].map(|units| [Input::Call(0), Input::Wait(units), Input::Call(0)]));
    assert_eq!(check_submachines(&specification, &faults, &tests), (45, 12));
    let run_audit = |suite| audit_inputs(&specification, create_fault_domain(&faults), suite);
    assert_eq!(run_audit("a\twait(25)\ta\na\twait(35)\ta"), Audit::Complete);
    assert!(matches!(run_audit("a\twait(30)\ta"), Audit::Survivor { .. }));
}

#[test]
fn no_separable_submachine_survives_and_no_test_is_redundant() {
    let cases = get_case_count(450);
    let mut detected_count = 0;
    for seed in 0..cases {
        let random = &mut Rng::with_seed(seed);
        let timing = [Timing::Untimed, Timing::Silent, Timing::WithEvents][seed as usize % 3];
        let (states, inputs, count) =
            (random.usize(2..=4), random.usize(1..=2), random.usize(1..=3));
        let specification = Table::random(random, states, inputs, timing);
        let base = match seed % 5 {
            0 => Table::random(random, 3, inputs, timing),
            _ => specification.clone(),
        };
        let faults = base.with_faults(random, count, timing);
        let found = generate_tests_or_empty(&specification, create_fault_domain(&faults));
        detected_count += check_submachines(&specification, &faults, &found).1;

        let [specification, faults] =
            [specification, faults].map(|table| table.scale_delays(1_000_000));
        let scale = |input: &Input| match *input {
            Input::Wait(units) => Input::Wait(units * 1_000_000),
            call => call,
        };
        let scaled = found.iter().map(|test| test.iter().map(scale).collect_vec()).collect_vec();
        assert_eq!(
            generate_tests(&specification, create_fault_domain(&faults)).unwrap_or_default(),
            scaled,
            "seed {seed}"
        );
    }
    assert!(detected_count > cases as usize);
}

#[test]
fn kinds_of_fault_make_the_mutation_machine_that_they_describe() {
    let specification = Table::parse(&["x/1 |", "y/1 | 3>0"]);
    let kinds = |kinds: &[FaultKind], state: &str, at_most| Faults::Kinds {
        kinds: kinds.into(),
        states: Some(state.split(' ').map(String::from).collect()),
        delay: 1,
        max_faults: at_most,
    };
    use FaultKind::{Early, Late, Lost, Output, Spurious, Target};
    let cases = [
        (kinds(&[Output], "S0 S1", None), ["x/1 y/1 |", "x/1 y/1 | 3>0"]),
        (kinds(&[Target], "S1", None), ["x/1 |", "y/0 y/1 | 3>0 3>1"]),
        (kinds(&[Early, Late, Lost], "S0 S1", None), ["x/1 |", "y/1 | 2>0 3>0 4>0 never>0"]),
        (kinds(&[Spurious], "S0", None), ["x/1 | never>0 3>1", "y/1 | 3>0"]),
    ];
    for (faults, rows) in cases {
        let size = format_domain_size(specification.to_graph(), &faults).unwrap();
        let tests = generate_tests(&specification, faults).unwrap();
        assert_eq!(
            check_submachines(&specification, &Table::parse(&rows), &tests).0.to_string(),
            size
        );
    }

    let single = kinds(&[Output, Target], "S0 S1", Some(1));
    assert_eq!(format_domain_size(specification.to_graph(), &single).unwrap(), "15");
}

fn create_single_fault_domain(kinds: &[FaultKind]) -> Faults {
    Faults::Kinds { kinds: kinds.into(), states: None, delay: 1, max_faults: Some(1) }
}

/// Returns the submachines of `specification` with one extra element: a wrong target, or a late
/// timeout.
fn list_single_fault_mutants(specification: &Table) -> impl Iterator<Item = Table> {
    let (states, inputs) = (specification.0.len(), specification.count_inputs());
    let mutants = (0..states).cartesian_product(0..=inputs).flat_map(move |(state, column)| {
        let cell = &specification.0[state][column];
        let steps = cell.iter().filter(move |element| column < inputs || element.delay.is_some());
        let faults = itertools::iproduct!(steps, 0..states, [0, 1]).map(|(step, target, late)| {
            Transition { delay: step.delay.map(|delay| delay + late), target, ..*step }
        });
        faults.sorted().dedup().filter(|fault| !cell.contains(fault)).map(move |fault| {
            let mut mutant = specification.clone();
            mutant.0[state][column].push(fault);
            mutant
        })
    });
    mutants.flat_map(|mutant| mutant.list_submachines().collect_vec())
}

#[test]
fn single_fault_suites_are_complete_and_irredundant() {
    let mut detected_count = 0;
    for seed in 0..get_case_count(60) {
        let random = &mut Rng::with_seed(seed);
        let timing = [Timing::Untimed, Timing::Silent, Timing::WithEvents][seed as usize % 3];
        let specification = Table::random(random, 3, 2, timing);
        // The domain has no steps into a state that the specification never reaches.
        let is_entered = |state| {
            let has_step_to_state = |row: &Vec<Vec<Transition>>| {
                row[..2].concat().iter().any(|element| element.target == state)
            };
            specification.0[..state].iter().any(has_step_to_state)
        };
        if is_entered(1) && is_entered(2) {
            let faults = create_single_fault_domain(&[FaultKind::Target, FaultKind::Late]);
            let found = generate_tests_or_empty(&specification, faults);
            detected_count += check_domain_members(
                &specification,
                list_single_fault_mutants(&specification),
                &found,
            )
            .1;
        }
    }
    assert!(detected_count > 500, "{detected_count}");
}

#[test]
fn states_that_share_a_name_keep_their_own_faults() {
    let specification = Table::parse(&["x/1 |", "y/2 |", "z/0 |"]);
    let mut graph = specification.to_graph();
    graph.names = vec!["Same".into(); graph.state_count()];
    let suite = generate_suite(
        graph,
        &SeparatingOptions::new(create_single_fault_domain(&[FaultKind::Target])),
    )
    .unwrap();
    let domain = list_single_fault_mutants(&specification);
    assert_eq!(
        check_domain_members(&specification, domain, &list_input_sequences(&suite)),
        (18, 6)
    );
}

#[test]
fn cycles_of_timeouts_that_drift_apart_cost_the_same_at_any_length() {
    let light = Table::parse(&["x/0 | 30>1", "y/1 | 25>2", "z/2 | 7>0"]);
    let kinds = vec![FaultKind::Early, FaultKind::Late];
    let faults = Faults::Kinds { kinds, states: None, delay: 1, max_faults: None };
    let found = generate_tests(&light, faults.clone()).unwrap();
    let domain =
        Table::parse(&["x/0 | 29>1 30>1 31>1", "y/1 | 24>2 25>2 26>2", "z/2 | 6>0 7>0 8>0"]);
    assert_eq!(check_submachines(&light, &domain, &found).0, 343);
    assert_eq!(generate_tests(&light.scale_delays(1_000_000), faults).unwrap().len(), found.len());
}

#[test]
fn a_fault_after_hundreds_of_timeouts_is_detected() {
    let specification = Table::parse(&["x/0 | 1>0"]);
    let faults = Table::parse(&["x/0 | never>0 500>1", "y/1 |"]);
    let word = ["wait(500)", "a"].map(String::from).into();
    let slow = Table::parse(&["x/0 | 500>1", "y/1 |"]);
    let found = separate_machines(specification.to_graph(), "B", &slow.to_graph(), 1);
    assert_eq!(found, Ok(Separation::Word(word)));
    let tests = generate_tests(&specification, create_fault_domain(&faults)).unwrap();
    assert_eq!(tests, [[Input::Wait(500), Input::Call(0)]]);
    let run_audit = |suite| audit_inputs(&specification, create_fault_domain(&faults), suite);
    assert_eq!(run_audit("wait(700)\ta"), Audit::Complete);
    assert!(matches!(run_audit("wait(499)\ta"), Audit::Survivor { .. }));
}
