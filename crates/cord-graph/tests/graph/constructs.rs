use std::collections::BTreeSet;

use cord_graph::{
    Hiding, RequirementGoal, determinize_graph, find_shortest_trace, hide_actions,
    restrict_to_requirements, retain_accepting_paths, retain_testable_accepting_paths,
};
use cord_model::switches::PathRemoval;
use cord_model::{ActionId, ActionKind, Graph, StateId};
use fastrand::Rng;
use itertools::Itertools;

use crate::fixtures::{
    collect_accepting_traces, collect_traces, generate_random_graph, parse_graph,
};

const LABELS: &[&str] = &["A", "B/0", "B/1", "C", "!E", "!F"];

fn build_deterministic_graph(graph: &Graph) -> Graph {
    determinize_graph(graph).unwrap().graph
}

fn collect_requirements(graph: &Graph) -> BTreeSet<String> {
    let names = graph.all_steps().iter().flat_map(|step| &graph.label(step.label).requirements);
    names.map(ToString::to_string).collect()
}

#[test]
fn shortest_trace_lengths_match_dijkstra() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let (text, graph) = generate_random_graph(&mut rng, 9, 14, LABELS, true);
        let distances =
            petgraph::algo::dijkstra(cord_graph::GraphView(&graph), StateId(0), None, |_| 1);
        for goal in graph.states() {
            let trace = find_shortest_trace(&graph, |state| state == goal);
            assert_eq!(trace.as_ref().map(Vec::len), distances.get(&goal).copied(), "{text}");
            let end = trace.unwrap().iter().fold(StateId(0), |state, step| {
                assert!(graph.steps(state).contains(step), "{text}");
                step.target
            });
            assert_eq!(end, goal);
        }
    }
}

#[test]
fn hidden_choices_intersect_calls_and_scenario_alternatives_unite_them() {
    let mut graph = parse_graph("0 A 1 R1 R2; 0 A 2 R1; 1 B 3; 1 C 3; 2 C 3", &[1, 3]);
    assert_eq!(collect_accepting_traces(&build_deterministic_graph(&graph)), ["A C"]);
    assert_eq!(collect_requirements(&build_deterministic_graph(&graph)), ["R1".into()].into());
    graph.alternatives = vec![0, 1, 2, 0];
    assert_eq!(collect_accepting_traces(&build_deterministic_graph(&graph)), ["A", "A B", "A C"]);
    assert_eq!(collect_requirements(&build_deterministic_graph(&graph)).len(), 2);
}

#[test]
fn testable_accepting_paths_remove_calls_that_depend_on_hidden_choices() {
    let mut graph = parse_graph("0 A 1; 0 A 2; 1 B 3; 0 C 3", &[3]);
    let get_retained_traces = |graph: &Graph| {
        collect_accepting_traces(
            &retain_testable_accepting_paths(graph, PathRemoval::NonAcceptingChoices)
                .unwrap()
                .graph,
        )
    };
    assert_eq!(get_retained_traces(&graph), ["C"]);
    graph.alternatives = vec![0, 1, 2, 0];
    assert_eq!(get_retained_traces(&graph), ["A B", "C"]);
}

#[test]
fn initial_states_are_tester_alternatives() {
    let mut graph = parse_graph("0 A 1; 1 B 4; 2 A 3; 3 C 4", &[4]);
    graph.initial = vec![StateId(0), StateId(2)];
    assert_eq!(collect_accepting_traces(&build_deterministic_graph(&graph)), ["A B", "A C"]);
}

#[test]
fn overlapping_results_lead_to_all_matching_targets() {
    let graph = parse_graph("0 G/1,_ 1; 0 G/_,2 2; 0 G/1,5 3; 1 !E 4; 2 !F 4; 3 !H 4", &[4]);
    let expected = ["G/(1,2) E", "G/(1,2) F", "G/(1,5) E", "G/(1,5) H", "G/(1,_) E", "G/(_,2) F"];
    assert_eq!(collect_accepting_traces(&build_deterministic_graph(&graph)), expected);
}

#[test]
fn quiescence_is_allowed_if_one_branch_requires_no_event() {
    let is_silent =
        |text| build_deterministic_graph(&parse_graph(text, &[0])).flags(StateId(1)).silent;
    assert!(is_silent("0 A 1; 0 A 2; 1 !E 0; 2 B 0"));
    assert!(is_silent("0 A 1; 0 A 2; 1 C 0; 2 B 0"));
    assert!(!is_silent("0 A 1; 0 A 2; 1 !E 0; 2 !F 0"));
}

#[test]
fn determinization_takes_the_closure_of_internal_steps() {
    let graph = parse_graph("0 A 1; 1 ~ 2; 1 D 4; 2 ~ 3; 3 ~ 2; 2 B 4; 3 C 4; 1 !E 4", &[4]);
    assert_eq!(collect_accepting_traces(&build_deterministic_graph(&graph)), ["A B", "A C", "A E"]);
}

#[test]
fn determinization_matches_state_set_simulation() {
    fn matches_simulation(
        graph: &Graph,
        set: &BTreeSet<StateId>,
        determinized: &Graph,
        state: StateId,
        depth: u32,
    ) -> bool {
        let get_action_name = |graph: &Graph, label| graph.action(label).name.clone();
        let steps = set.iter().flat_map(|&member| graph.steps(member));
        let allowed = steps.filter(|step| {
            let enables_step = |&member: &StateId| {
                graph.steps(member).iter().any(|other| {
                    get_action_name(graph, other.label) == get_action_name(graph, step.label)
                })
            };
            graph.kind(step.label) == ActionKind::Event || set.iter().all(enables_step)
        });
        let targets_by_label =
            allowed.map(|step| (graph.format_label(step.label), step.target)).into_group_map();
        determinized.flags(state).accepting
            == set.iter().all(|&member| graph.flags(member).accepting)
            && determinized.steps(state).len() == targets_by_label.len()
            && determinized.steps(state).iter().filter(|_| depth > 0).all(|step| {
                let targets = targets_by_label[&determinized.format_label(step.label)]
                    .iter()
                    .copied()
                    .collect();
                matches_simulation(graph, &targets, determinized, step.target, depth - 1)
            })
    }
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let (text, graph) = generate_random_graph(&mut rng, 5, 16, LABELS, true);
        let determinized = build_deterministic_graph(&graph);
        assert!(
            cord_graph::is_deterministic(&determinized)
                && matches_simulation(&graph, &[StateId(0)].into(), &determinized, StateId(0), 4),
            "{text}"
        );
    }
}

#[test]
fn accepting_paths_retain_exactly_the_accepting_traces() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..200 {
        let (text, graph) = generate_random_graph(&mut rng, 7, 8, LABELS, true);
        let retained = retain_accepting_paths(&graph, PathRemoval::NonAcceptingChoices).graph;
        let get_accepting_traces = |graph| {
            collect_traces(graph, StateId(0), 4)
                .into_iter()
                .filter(|trace| trace.ends_with('.'))
                .collect_vec()
        };
        assert_eq!(get_accepting_traces(&retained), get_accepting_traces(&graph), "{text}");
        for state in retained.states().skip(1) {
            let mut rerooted = retained.clone();
            rerooted.initial = vec![state];
            assert!(
                find_shortest_trace(&rerooted, |state| rerooted.flags(state).accepting).is_some(),
                "{text}"
            );
        }
    }
}

#[test]
fn full_path_removal_removes_paths_that_the_system_can_make_nonaccepting() {
    let text = "0 A 1; 1 B/0 3; 1 B/1 2; 0 C 4; 4 !E 3; 4 !F 2; 0 D/0 3; 0 D/1 5; 5 C 3; 0 H 6; 6 C 3; 6 !F 2";
    let get_retained_traces = |removal| {
        collect_accepting_traces(&retain_accepting_paths(&parse_graph(text, &[3]), removal).graph)
    };
    assert_eq!(
        get_retained_traces(PathRemoval::NonAcceptingChoices),
        ["A B/0", "C E", "D/0", "D/1 C", "H C"]
    );
    assert_eq!(get_retained_traces(PathRemoval::FullPath), ["D/0", "D/1 C"]);
    // The only exit from the loop is a call that can lead to a dead state.
    let looping_graph = parse_graph("0 A 1; 1 C 4; 4 C 1; 1 B/0 3; 1 B/1 2; 0 D 3", &[3]);
    assert_eq!(
        retain_accepting_paths(&looping_graph, PathRemoval::FullPath).graph.all_steps().len(),
        1
    );
}

#[test]
fn constructs_remove_entire_tests_from_a_suite() {
    let mut suite = parse_graph("0 A 1 R1; 2 B 3 R2; 4 A 5 R1; 5 C 6 R3", &[1, 6]);
    suite.initial = vec![StateId(0), StateId(2), StateId(4)];
    suite.names = suite.states().map(|state| format!("N{state}").into()).collect();
    let get_initial_names = |graph: Graph| {
        graph.initial.iter().map(|&state| graph.format_state_name(state)).collect_vec()
    };
    assert_eq!(
        get_initial_names(retain_accepting_paths(&suite, PathRemoval::FullPath).graph),
        ["N0", "N4"]
    );
    let goal = RequirementGoal { selective: true, ..RequirementGoal::default() };
    assert_eq!(
        get_initial_names(restrict_to_requirements(&suite, &goal).unwrap().graph),
        ["N2", "N4"]
    );
}

#[test]
fn requirement_coverage_retains_requirements_system_choices_and_accepting_paths() {
    let mut rng = Rng::with_seed(4);
    for iteration in 0..600 {
        let (text, graph) = generate_random_graph(&mut rng, 8, 16, LABELS, false);
        let goal = RequirementGoal { selective: iteration % 2 == 0, ..RequirementGoal::default() };
        let Ok(retained) = restrict_to_requirements(&graph, &goal) else {
            assert!(collect_requirements(&graph).is_empty(), "{text}");
            continue;
        };
        assert_eq!(collect_requirements(&retained.graph), collect_requirements(&graph), "{text}");
        let count_capturing_steps = |graph: &Graph| {
            graph
                .all_steps()
                .iter()
                .filter(|step| !graph.label(step.label).requirements.is_empty())
                .count()
        };
        assert!(
            goal.selective
                || count_capturing_steps(&retained.graph) == count_capturing_steps(&graph),
            "{text}"
        );
        for (state, &origin) in retained.graph.states().zip(&retained.origin) {
            let labels = retained.graph.steps(state).iter().map(|step| step.label).collect_vec();
            for step in graph.steps(origin) {
                let is_called =
                    labels.iter().any(|&label| graph.action(label) == graph.action(step.label));
                let is_needed = is_called || graph.kind(step.label) == ActionKind::Event;
                assert_eq!(labels.contains(&step.label), is_needed, "{text}");
            }
            let can_reach_accepting = |graph: &Graph, state| {
                let distances =
                    petgraph::algo::dijkstra(cord_graph::GraphView(graph), state, None, |_| 1);
                distances.keys().any(|&state| graph.flags(state).accepting)
            };
            assert_eq!(
                can_reach_accepting(&retained.graph, state),
                can_reach_accepting(&graph, origin),
                "{text}"
            );
        }
    }
}

#[test]
fn requirement_coverage_applies_its_switches() {
    let graph = parse_graph("0 A 1 R1; 0 B 1 R1; 0 C 1 R2; 0 D 1", &[1]);
    let format_coverage = |selective, requirement_filter: &[&str], minimum_count| {
        let requirement_filter = Some(requirement_filter.iter().map(|&name| name.into()).collect());
        let retained = restrict_to_requirements(
            &graph,
            &RequirementGoal { selective, requirement_filter, minimum_count },
        );
        retained
            .map(|retained| collect_accepting_traces(&retained.graph).join(" | "))
            .unwrap_or_else(|error| error.message)
    };
    assert_eq!(format_coverage(false, &["R1"], Some(1)), "A | B");
    assert_eq!(format_coverage(true, &["R1", "R2"], None), "A | C");
    assert_eq!(
        format_coverage(true, &["R1"], Some(2)),
        "`MinimumRequirementCount` is 2, but the behavior captures only 1"
    );
    assert_eq!(
        format_coverage(true, &["R9"], None),
        "no step captures a requirement of `RequirementsToCover`"
    );
}

#[test]
fn hiding_preserves_visible_traces() {
    /// Returns the traces of up to three visible steps, with the hidden steps omitted.
    fn collect_visible_traces(
        graph: &Graph,
        is_hidden: &dyn Fn(&str) -> bool,
    ) -> BTreeSet<(Vec<String>, bool)> {
        let mut seen = BTreeSet::new();
        let mut stack = vec![(graph.initial[0], Vec::new())];
        while let Some((state, trace)) = stack.pop() {
            if trace.len() <= 3 && seen.insert((state, trace.clone())) {
                for step in graph.steps(state) {
                    let visible_label =
                        Some(graph.format_label(step.label)).filter(|text| !is_hidden(text));
                    stack.push((step.target, trace.iter().cloned().chain(visible_label).collect()));
                }
            }
        }
        let expand_acceptance = |(state, trace): (_, Vec<_>)| {
            [(trace.clone(), false), (trace, graph.flags(state).accepting)]
        };
        seen.into_iter().flat_map(expand_acceptance).collect()
    }
    let mut rng = Rng::with_seed(5);
    for _ in 0..200 {
        let (text, graph) = generate_random_graph(&mut rng, 7, 12, LABELS, true);
        let is_hidden = |name: &str| matches!(name, "A" | "C" | "F");
        let is_visible = |action: ActionId| !is_hidden(&graph.actions[action.0 as usize].name);
        for hiding in [Hiding::Reduce, Hiding::Collapse, Hiding::Internalize] {
            let result = hide_actions(&graph, &is_visible, hiding).unwrap().graph;
            assert_eq!(
                collect_visible_traces(&result, &|name| name == "internal"),
                collect_visible_traces(&graph, &is_hidden),
                "{hiding:?}: {text}"
            );
            let traces = collect_traces(&result, result.initial[0], 2);
            assert!(
                hiding != Hiding::Reduce || !traces.iter().any(|trace| trace.contains("internal"))
            );
            assert!(hiding != Hiding::Collapse || !traces.contains("internal internal "), "{text}");
        }
    }
}

#[test]
fn each_hiding_kind_produces_the_expected_internal_steps() {
    let graph = parse_graph("0 A 1; 1 H 2; 2 H 3; 3 B 4", &[4]);
    let get_traces_after_hiding = |hiding| {
        collect_accepting_traces(
            &hide_actions(&graph, &|action| action.0 != 1, hiding).unwrap().graph,
        )
    };
    assert_eq!(get_traces_after_hiding(Hiding::Reduce), ["A B"]);
    assert_eq!(get_traces_after_hiding(Hiding::Collapse), ["A internal B"]);
    assert_eq!(get_traces_after_hiding(Hiding::Internalize), ["A internal internal B"]);
}
