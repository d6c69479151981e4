use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};
use std::fs;

use cord_formats::json;
use cord_graph::DerivedGraph;
use cord_model::{ActionKind, Diagnostic, Graph, StateId};
use cord_testgen::AbstractTests;
use cord_testgen::tours::{TourOptions, generate_suite};
use fastrand::Rng;
use itertools::Itertools;
use petgraph::algo::dijkstra;

use crate::fixtures::{collect_accepting_traces, generate_random_graph, parse_graph};

const SHORT: TourOptions =
    TourOptions { long: false, minimum_path_length: None, allow_undetermined: false };
const LONG: TourOptions = TourOptions { long: true, ..SHORT };
const UNDETERMINED: TourOptions = TourOptions { allow_undetermined: true, ..SHORT };

fn try_generate_plans(graph: &Graph, options: &TourOptions) -> Result<DerivedGraph, Diagnostic> {
    match generate_suite(graph.clone(), options)?.0.tests {
        AbstractTests::Plans(plans) => Ok(plans),
        AbstractTests::Sequences(_) => panic!("tours are plans"),
    }
}

/// Returns the numbers of tests and of atomic steps in a suite with no branches.
fn measure_suite(plans: &Graph) -> (usize, u64) {
    let steps = plans.initial.iter().flat_map(|&start| {
        std::iter::successors(plans.steps(start).first(), |step| plans.steps(step.target).first())
    });
    (plans.initial.len(), steps.map(|step| plans.kind(step.label).count_atomic_steps()).sum())
}

fn can_accept(graph: &Graph, state: StateId) -> bool {
    dijkstra(cord_graph::GraphView(graph), state, None, |_| 1)
        .keys()
        .any(|&state| graph.flags(state).accepting)
}

/// Generates the plans for the deterministic `graph`, and checks the invariants of every such
/// suite.
#[track_caller]
fn generate_checked_plans(graph: &Graph, options: &TourOptions, text: &str) -> Graph {
    let DerivedGraph { graph: plans, origin } = try_generate_plans(graph, options).unwrap();
    let mut covered = HashSet::new();
    assert!(plans.initial.iter().all(|&start| origin[start] == graph.initial[0]));
    for (node, &state) in plans.states().zip(&origin) {
        let taken = plans
            .steps(node)
            .iter()
            .map(|step| (step.label, origin[step.target]))
            .sorted()
            .collect_vec();
        covered.extend(taken.iter().map(|&step| (state, step)));
        let is_call = |label| graph.kind(label) != ActionKind::Event;
        let call = taken.iter().map(|&(label, _)| label).find(|&label| is_call(label));
        let expected_steps = graph.steps(state).iter().filter(|step| {
            !is_call(step.label)
                || call
                    .is_some_and(|call| graph.label(call).has_same_input(graph.label(step.label)))
        });
        let accepts = graph.flags(state).accepting;
        assert_eq!(plans.flags(node).accepting, accepts);
        if taken.is_empty() {
            assert!(accepts || !can_accept(graph, state), "ends early: {text}");
            assert!(accepts || plans.flags(node).bound != graph.steps(state).is_empty(), "{text}");
        } else {
            assert_eq!(
                taken,
                expected_steps.map(|step| (step.label, step.target)).sorted().collect_vec(),
                "{text}"
            );
            assert!(
                call.is_some() || !graph.steps(state).iter().any(|step| is_call(step.label)),
                "awaits an optional event: {text}"
            );
            let can_end = dijkstra(cord_graph::GraphView(&plans), node, None, |_| 1)
                .keys()
                .any(|&node| plans.steps(node).is_empty());
            assert!(can_end, "never ends: {text}");
        }
    }
    let reachable = dijkstra(cord_graph::GraphView(graph), graph.initial[0], None, |_| 1);
    assert_eq!(
        covered.len(),
        reachable.keys().map(|&state| graph.steps(state).len()).sum::<usize>(),
        "{text}"
    );
    plans
}

/// Returns the optimal suite size, by a search over the sets of covered steps.
fn compute_optimal_size(graph: &Graph) -> (usize, u64) {
    let all_steps_mask = (1u64 << graph.all_steps().len()) - 1;
    let is_due =
        |state| graph.steps(state).iter().any(|step| graph.kind(step.label) == ActionKind::Event);
    let is_quiescent_accepting = |state: StateId| graph.flags(state).accepting && !is_due(state);
    let may_end = graph.states().map(|state| {
        let can_reach_quiescence = dijkstra(cord_graph::GraphView(graph), state, None, |_| 1)
            .keys()
            .any(|&other| is_quiescent_accepting(other));
        is_quiescent_accepting(state)
            || (graph.flags(state).accepting && !can_reach_quiescence)
            || !can_accept(graph, state)
    });
    let may_end = may_end.collect_vec();
    let (mut queue, mut seen) =
        (BinaryHeap::from([Reverse((1, 0, graph.initial[0], 0))]), HashSet::new());
    loop {
        let Reverse((tests, steps, state, covered)) = queue.pop().unwrap();
        if !seen.insert((state, covered)) {
            continue;
        }
        if may_end[state] && covered == all_steps_mask {
            return (tests, steps);
        } else if may_end[state] {
            queue.push(Reverse((tests + 1, steps, graph.initial[0], covered)));
        }
        for (index, step) in graph.step_range(state).zip(graph.steps(state)) {
            queue.push(Reverse((
                tests,
                steps + graph.kind(step.label).count_atomic_steps(),
                step.target,
                covered | 1 << index,
            )));
        }
    }
}

/// Whether a tester can capture `requirement` from an initial state, regardless of the system's
/// choices.
fn can_force(graph: &Graph, requirement: &str) -> bool {
    let mut winning_states = BTreeSet::new();
    for _ in graph.states() {
        for state in graph.states() {
            let steps = graph.steps(state);
            let is_event = |label| graph.kind(label) == ActionKind::Event;
            let has_calls = steps.iter().any(|step| !is_event(step.label));
            let is_stuck = steps.iter().all(|step| is_event(step.label) && step.target == state);
            let wins =
                steps.iter().filter(|step| is_event(step.label) != has_calls).any(|chosen| {
                    let outcomes = steps.iter().filter(|step| match is_event(step.label) {
                        true => step.target != state || is_stuck,
                        false => graph.action(step.label) == graph.action(chosen.label),
                    });
                    outcomes.into_iter().all(|step| {
                        winning_states.contains(&step.target)
                            || graph.label(step.label).requirements.contains(&requirement.into())
                    })
                });
            winning_states.extend(wins.then_some(state));
        }
    }
    graph.initial.iter().any(|state| winning_states.contains(state))
}

#[test]
fn long_tests_are_optimal() {
    let (mut rng, mut checked_count) = (Rng::with_seed(1), 0);
    while checked_count < 600 {
        let labels: &[_] =
            if checked_count % 2 == 0 { &["A", "B", "C"] } else { &["A", "B", "C", "D", "!E"] };
        let (text, graph) = generate_random_graph(&mut rng, 7, 12, labels, false);
        let is_choice = |state| {
            graph.steps(state).len() > 1
                && graph.steps(state).iter().any(|step| graph.kind(step.label) == ActionKind::Event)
        };
        if !graph.states().any(is_choice) {
            assert_eq!(
                measure_suite(&generate_checked_plans(&graph, &LONG, &text)),
                compute_optimal_size(&graph),
                "{text}"
            );
            checked_count += 1;
        }
    }
}

#[test]
fn long_tests_agree_with_cycle_canceling_on_larger_graphs() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..20 {
        let (text, graph) = generate_random_graph(&mut rng, 60, 250, &["A", "B", "C", "D"], false);
        let DerivedGraph { graph: tour, origin } = try_generate_plans(&graph, &LONG).unwrap();
        // A flow is cheapest if and only if its residual graph has no negative cycle.
        let (restart, restart_cost) = (graph.state_count() as u32, 1e6);
        let mut arcs = vec![(restart, 0, restart_cost)];
        arcs.extend((tour.initial.len() > 1).then_some((0, restart, -restart_cost)));
        let taken = tour
            .states()
            .map(|node| (origin[node], tour.steps(node).first().map(|step| step.label)))
            .counts();
        for state in graph.states() {
            arcs.extend(
                (graph.flags(state).accepting || !can_accept(&graph, state))
                    .then_some((state.0, restart, 0.0)),
            );
            arcs.extend(taken.contains_key(&(state, None)).then_some((restart, state.0, 0.0)));
            for step in graph.steps(state) {
                arcs.push((state.0, step.target.0, 1.0));
                arcs.extend((taken[&(state, Some(step.label))] > 1).then_some((
                    step.target.0,
                    state.0,
                    -1.0,
                )));
            }
        }
        let residual = petgraph::graph::DiGraph::<(), f64>::from_edges(arcs);
        assert!(petgraph::algo::bellman_ford(&residual, 0.into()).is_ok(), "{text}");
    }
}

#[test]
fn suites_cover_every_step_and_follow_every_choice() {
    let mut rng = Rng::with_seed(3);
    for round in 0..900 {
        let (text, graph) = generate_random_graph(
            &mut rng,
            9,
            18,
            &["A", "B/0", "B/1", "C", "D", "!E", "!F"],
            false,
        );
        let minimum_path_length = (round % 3 == 2).then(|| rng.u64(..6));
        generate_checked_plans(
            &graph,
            &TourOptions { long: round % 3 == 1, minimum_path_length, ..UNDETERMINED },
            &text,
        );
    }
}

#[test]
fn a_suite_forces_every_requirement_or_is_rejected() {
    let (mut rng, mut outcomes) = (Rng::with_seed(4), [0, 0]);
    for round in 0..1500 {
        let (text, graph) =
            generate_random_graph(&mut rng, 6, 14, &["A", "B/0", "B/1", "C", "!E"], false);
        let names = ["R1", "R2", "R3"].into_iter().filter(|name| text.contains(name)).collect_vec();
        let result = try_generate_plans(&graph, if round % 2 == 0 { &SHORT } else { &LONG });
        outcomes[usize::from(result.is_ok())] += 1;
        match &result {
            Ok(plans) => assert!(names.iter().all(|name| can_force(&plans.graph, name)), "{text}"),
            Err(error) => assert!(
                names.iter().all(|name| error.message.contains(name) != can_force(&graph, name)),
                "{text}"
            ),
        }
    }
    assert!(outcomes.iter().all(|&count| count > 200), "{outcomes:?}");
}

#[test]
fn short_tests_go_depth_first_and_can_stop_early() {
    let graph = parse_graph("0 A 1; 1 B 2; 1 L 1; 2 C 3; 1 D 3", &[1, 2, 3]);
    let list_longest_traces = |minimum_path_length| {
        let plans =
            generate_checked_plans(&graph, &TourOptions { minimum_path_length, ..SHORT }, "");
        let tests = plans.initial.iter().map(|&start| {
            collect_accepting_traces(&cord_graph::restrict_graph(&plans, &[start], |_| true).graph)
                .pop()
                .unwrap()
        });
        tests.collect_vec()
    };
    assert_eq!(list_longest_traces(None), ["A L B C", "A D"]);
    assert_eq!(list_longest_traces(Some(0)), ["A", "A L", "A B", "A D", "A B C"]);
    assert_eq!(list_longest_traces(Some(6)), ["A L B", "A D", "A B C"]);
}

#[test]
fn a_test_awaits_an_event_that_is_due() {
    let graph = parse_graph("0 A 1; 0 B 1; 1 !E 2", &[0, 1, 2]);
    assert_eq!(measure_suite(&generate_checked_plans(&graph, &SHORT, "")), (2, 6));
}

#[test]
fn branches_rejoin_so_that_each_order_of_events_tests_the_rest() {
    let graph = parse_graph("0 A 1; 1 !E 2; 1 !F 3; 2 !F 4; 3 !E 4; 4 B 5; 4 C 5", &[4, 5]);
    for long in [false, true] {
        let plans = generate_checked_plans(&graph, &TourOptions { long, ..UNDETERMINED }, "");
        let traces = collect_accepting_traces(&plans);
        assert_eq!(traces, ["A E F", "A E F B", "A E F C", "A F E", "A F E B", "A F E C"]);
        assert_eq!(plans.initial.len(), 2);
    }
}

#[test]
fn a_test_has_a_cycle_only_where_the_system_can_force_it() {
    let is_cyclic = |text| {
        let plans = generate_checked_plans(&parse_graph(text, &[0]), &UNDETERMINED, text);
        petgraph::algo::is_cyclic_directed(cord_graph::GraphView(&plans))
    };
    assert!(!is_cyclic("0 A 1; 1 P/0 1; 1 P/1 2; 2 B 0; 1 C 0"));
    assert!(is_cyclic("0 A 1; 1 P/0 1; 1 P/1 2; 2 B 0"));
}

#[test]
fn generation_errors_state_their_cause() {
    let get_error = |graph: &Graph| try_generate_plans(graph, &SHORT).unwrap_err();
    let choice = get_error(&parse_graph("0 A 1; 1 B/0 0; 1 B/1 0", &[0]));
    assert_eq!(choice.notes, ["after `A` the system chooses among `B / 0`, `B / 1`"]);
    assert_eq!(get_error(&parse_graph("", &[0])).message, "the suite would have no tests");
    let mut faulty = parse_graph("0 A 1; 1 B 2", &[0]);
    faulty.flags_mut(StateId(2)).error = true;
    assert_eq!(get_error(&faulty).notes, ["it is reached after `A; B`"]);
}

#[test]
fn a_hidden_choice_keeps_its_calls_out_of_the_suite() {
    let graph = parse_graph("0 A 1; 0 A 2; 1 B 3 R1; 1 C 3; 2 C 3", &[3]);
    assert_eq!(
        collect_accepting_traces(&try_generate_plans(&graph, &SHORT).unwrap().graph),
        ["A C"]
    );
    assert!(
        generate_suite(graph, &SHORT)
            .unwrap()
            .0
            .claim
            .iter()
            .any(|line| line.starts_with("No test can show `R1`"))
    );
}

#[test]
#[ignore = "needs ../shared"]
fn suites_are_no_larger_than_spec_explorers() {
    let read = |path: String| {
        fs::read_to_string(format!("{}/../../../shared/corpus/{path}", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
    };
    let table = read("suites.tsv".into());
    assert_eq!(table.lines().count(), 6);
    for row in table.lines().skip(1) {
        let cells = row.split('\t').collect_vec();
        let graph =
            json::read(&read(format!("graphs/{}/{}.json", cells[0], cells[1])), &[]).unwrap();
        let (short, long) = (
            measure_suite(&generate_checked_plans(&graph, &SHORT, row)),
            measure_suite(&generate_checked_plans(&graph, &LONG, row)),
        );
        println!("{row}: ShortTests {short:?}, LongTests {long:?}");
        assert_eq!(long, compute_optimal_size(&graph), "{row}");
        let actual = if cells[3] == "LongTests" { long } else { short };
        assert!(actual.1 <= cells[6].parse().unwrap(), "{row}");
    }
}
