//! Measures each graph algorithm and format at a typical size and at ten times that. Most run in
//! this process, so that exploration time is excluded.

use std::hint::black_box;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use cord_formats::{dot, html, json, mermaid};
use cord_graph::{
    Hiding, RequirementGoal, determinize_graph, hide_actions, restrict_to_requirements,
    retain_accepting_paths,
};
use cord_model::switches::PathRemoval;
use cord_model::{
    Action, ActionId, ActionKind, Graph, Label, LabelId, StateFlags, StateId, Step, Type, Value,
};
use cord_testgen::AbstractTests;
use cord_testgen::tours::{TourOptions, generate_suite};
use fastrand::Rng;

use crate::measure::Measurement;
use crate::support::{CORDC, Sandbox, get_repository_path};

/// State counts. Each state has up to four steps.
const SIZES: [u32; 2] = [25_000, 250_000];

pub fn measure_tours() {
    let shapes: [(&str, Shape); 5] = [
        ("random", build_random_graph),
        ("grid", build_grid_graph),
        ("line", build_line_graph),
        ("funnels", build_layered_graph),
        ("choices", build_nondeterministic_graph),
    ];
    for (name, shape) in shapes {
        for long in [false, true] {
            // With long paths and few accepting states, ShortTests exceeds its size limit.
            if !long && matches!(name, "grid" | "line") {
                continue;
            }
            let options = TourOptions { long, allow_undetermined: true, ..TourOptions::default() };
            measure_row(
                &format!("{}, {name}", if long { "LongTests" } else { "ShortTests" }),
                shape,
                |graph| {
                    let AbstractTests::Plans(plans) =
                        generate_suite(graph.clone(), &options).unwrap().0.tests
                    else {
                        panic!()
                    };
                    assert!(plans.graph.all_steps().len() * 2 > graph.all_steps().len());
                    plans.graph.all_steps().len()
                },
            );
        }
    }
    measure_row("undetermined coverage", build_nondeterministic_graph, |graph| {
        generate_suite(graph.clone(), &TourOptions::default()).err().unwrap().notes.len()
    });
    measure_cache_tour();
}

/// Measures the whole process, from the script to the listing.
fn measure_cache_tour() {
    let sandbox = Sandbox::empty();
    let mut command = sandbox.create_command(CORDC);
    command.args([
        "suite",
        &get_repository_path("examples/cache/cache.cord"),
        "--machine",
        "Model",
    ]);
    command.args(["--set", "Keys=8", "--set", "Capacity=5"]);
    command.args(["--strategy", "LongTests", "--format", "inputs"]);
    let run = Measurement::measure_once(&mut command)
        .print_row("LongTests, cache of 6.5 million steps")
        .run;
    run.assert_success()
        .assert_output_contains("(6521496 steps)")
        .assert_output_contains("No suite does that with fewer tests");
}

pub fn measure_constructs() {
    for removal in [PathRemoval::NonAcceptingChoices, PathRemoval::FullPath] {
        measure_row(&format!("accepting paths, {removal:?}"), build_dead_end_graph, |graph| {
            retain_accepting_paths(graph, removal).graph.all_steps().len()
        });
    }
    for selective in [false, true] {
        let goal = RequirementGoal { selective, ..RequirementGoal::default() };
        measure_row(
            &format!("requirement coverage, {}", if selective { "Selective" } else { "Full" }),
            build_nondeterministic_graph,
            |graph| restrict_to_requirements(graph, &goal).unwrap().graph.all_steps().len(),
        );
    }
    for hiding in [Hiding::Reduce, Hiding::Collapse, Hiding::Internalize] {
        measure_row(&format!("hiding, {hiding:?}"), build_burst_graph, |graph| {
            hide_actions(graph, &|action| action.0 != 0, hiding).unwrap().graph.all_steps().len()
        });
    }
    for (name, shape) in [
        ("deterministic", build_random_graph as Shape),
        ("twin states", build_equivalent_states_graph),
    ] {
        measure_row(&format!("determinising, {name}"), shape, |graph| {
            let deterministic = determinize_graph(graph).unwrap().graph;
            assert!(cord_graph::is_deterministic(&deterministic));
            deterministic.all_steps().len()
        });
    }
    measure_exploring_constructs();
}

/// These constructs explore on demand, so each is timed as a whole process.
fn measure_exploring_constructs() {
    let script = get_repository_path("tests/benchmarks/models/steering.cord");
    for machine in ["Bounded", "Completed", "Shot"] {
        for side in [200, 632] {
            let sandbox = Sandbox::empty();
            let mut command = sandbox.create_command(CORDC);
            command.args(["explore", &script, "--machine", machine]);
            command.args(["--set", &format!("Side={side}")]);
            let name = format!("{machine}, {} squares", side * side);
            let run = Measurement::measure_once(&mut command).print_row(&name).run.assert_success();
            match machine {
                "Bounded" => {
                    _ = run.assert_output_contains(&format!("steps: {}\n", 2 * side * (side - 1)))
                }
                "Completed" => _ = run.assert_output_lacks("cut by a bound"),
                _ => assert!(parse_count(&run.stdout, "states") > side * side),
            }
        }
    }
}

fn parse_count(summary: &str, name: &str) -> usize {
    let line = summary.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    line.unwrap().parse().unwrap()
}

pub fn measure_formats() {
    let size = |write: &dyn Fn(&mut dyn io::Write) -> io::Result<()>| {
        let mut bytes = Vec::new();
        write(&mut bytes).unwrap();
        bytes.len()
    };
    measure_row("write JSON", build_nondeterministic_graph, |graph| {
        size(&|out| json::write(out, graph, "M", None))
    });
    measure_row("write DOT", build_nondeterministic_graph, |graph| {
        size(&|out| dot::write(out, graph, "M"))
    });
    measure_row("write Mermaid", build_nondeterministic_graph, |graph| {
        size(&|out| mermaid::write(out, graph, "M"))
    });
    measure_row("write HTML", build_nondeterministic_graph, |graph| {
        size(&|out| html::write(out, graph, &Default::default()))
    });
    let saved = |states| {
        let (graph, mut bytes) = (build_nondeterministic_graph(states), Vec::new());
        json::write(&mut bytes, &graph, "M", None).unwrap();
        (String::from_utf8(bytes).unwrap(), graph.all_steps().len())
    };
    let assert_steps = |graph: Graph, steps: usize| {
        assert_eq!(graph.all_steps().len(), steps);
        steps
    };
    measure_row("read JSON", saved, |(text, steps)| {
        assert_steps(json::read(text, &[]).unwrap(), *steps)
    });
    measure_row("read DOT", build_mealy_dot, |(text, steps)| {
        assert_steps(dot::read(text).unwrap(), *steps)
    });
}

/// Returns a Mealy machine in DOT, and its step count.
fn build_mealy_dot(states: u32) -> (String, usize) {
    let graph = build_random_graph(states);
    let edges = graph.states().flat_map(|state| {
        graph.steps(state).iter().map(move |Step { label, target }| {
            format!("s{state} -> s{target} [label=\"in{label}/out{}\"];\n", target.0 % 8)
        })
    });
    let edges: String = edges.collect();
    (format!("digraph m {{\n__start0 -> s0;\n{edges}}}\n"), graph.all_steps().len())
}

/// Times `work` at both `SIZES` and prints a row. `work` returns the size of its result.
fn measure_row<T>(name: &str, input: impl Fn(u32) -> T, work: impl Fn(&T) -> usize) {
    let [(usual, usual_size), (large, large_size)] = SIZES.map(|states| {
        let input = input(states);
        let start = Instant::now();
        let size = black_box(work(&input));
        (start.elapsed().as_secs_f64(), size)
    });
    assert!(0 < usual_size && usual_size <= large_size, "{name}");
    let growth = large / usual;
    println!(
        "  {name:<40} {usual:>7.3} s {large:>7.3} s {growth:>5.1}x   output {usual_size} and {large_size}"
    );
}

type Shape = fn(u32) -> Graph;

/// `steps` gives each state's steps as (call, result, target), with calls below 4 and results below
/// 64. A label whose result is past 1 captures a requirement.
fn build_graph(
    states: u32,
    accepts: impl Fn(u32) -> bool,
    mut steps: impl FnMut(u32) -> Vec<(u32, u32, u32)>,
) -> Graph {
    let blank = Action {
        kind: ActionKind::Call,
        result: Type::INT,
        ..Action::built_in(ActionKind::Internal)
    };
    let actions = ["A", "B", "C", "D"].map(|name| Action { name: name.into(), ..blank.clone() });
    let labels = (0..256).map(|label: u32| Label {
        result: Value::Int((label % 64).into()),
        requirements: (label % 64 > 1).then(|| format!("R{label}").into()).into_iter().collect(),
        ..Label::new(ActionId(label / 64), Vec::new())
    });
    let mut graph = Graph::new(Arc::new(actions.into()), Arc::new(labels.collect()));
    for state in 0..states {
        let steps = steps(state).into_iter().map(|(call, result, target)| Step {
            label: LabelId(call * 64 + result),
            target: StateId(target),
        });
        graph.push_state(StateFlags { accepting: accepts(state), ..StateFlags::default() }, steps);
    }
    graph.initial = vec![StateId(0)];
    graph
}

fn build_random_graph(states: u32) -> Graph {
    let mut rng = Rng::with_seed(1);
    build_graph(
        states,
        |state| state % 3 == 0,
        |_| (0..4).map(|call| (call, 0, rng.u32(..states))).collect(),
    )
}

/// Two counters, one with irregular decrements, so that a tour must repeat long paths.
fn build_grid_graph(states: u32) -> Graph {
    let (side, mut rng) = (states.isqrt(), Rng::with_seed(2));
    build_graph(
        side * side,
        |state| state == 0,
        |state| {
            let (x, y) = (state % side, state / side);
            let targets = [
                (x + 1, y),
                (x, y + 1),
                (x.saturating_sub(1), y),
                (x, y.saturating_sub(1 + u32::from(rng.u8(..20) == 0))),
            ];
            targets
                .into_iter()
                .zip(0..)
                .map(|((x, y), call)| (call, 0, x.min(side - 1) + side * y.min(side - 1)))
                .collect()
        },
    )
}

/// One counter with small jumps, which gives the longest paths.
fn build_line_graph(states: u32) -> Graph {
    let mut rng = Rng::with_seed(3);
    build_graph(
        states,
        |state| state == 0,
        |state| {
            let targets = [
                state + 1,
                state.saturating_sub(1),
                state + rng.u32(..4),
                state.saturating_sub(rng.u32(..4)),
            ];
            targets
                .into_iter()
                .zip(0..)
                .map(|(target, call)| (call, 0, target.min(states - 1)))
                .collect()
        },
    )
}

/// An acyclic graph, so that many tests are needed.
fn build_layered_graph(states: u32) -> Graph {
    let (width, mut rng) = (states / 8, Rng::with_seed(4));
    build_graph(
        states,
        |state| state >= states - width,
        |state| {
            let next_layer = (state / width + 1) * width;
            let target = |call, rng: &mut Rng| {
                if state < width / 4 - 1 {
                    4 * state + call + 1
                } else {
                    next_layer + rng.u32(..width)
                }
            };
            (0..4)
                .filter(|_| next_layer < states)
                .map(|call| (call, 0, target(call, &mut rng)))
                .collect()
        },
    )
}

/// One of the three calls has two possible results.
fn build_nondeterministic_graph(states: u32) -> Graph {
    let mut rng = Rng::with_seed(5);
    build_graph(
        states,
        |state| state % 3 == 0,
        |state| {
            let result = if state % 16 == 0 { rng.u32(1..64) } else { 1 };
            [(0, 0), (1, 0), (2, 0), (2, result)]
                .map(|(call, result)| (call, result, rng.u32(..states)))
                .into()
        },
    )
}

/// A nondeterministic graph in which some steps lead to dead ends.
fn build_dead_end_graph(states: u32) -> Graph {
    let graph = build_nondeterministic_graph(states);
    let steps = |state| {
        graph
            .steps(StateId(state))
            .iter()
            .map(|step| (step.label.0 / 64, step.label.0 % 64, step.target.0))
    };
    build_graph(
        states,
        |state| state % 500 == 0,
        |state| steps(state).filter(|_| state % 10 != 9).collect(),
    )
}

/// Short runs of the first call.
fn build_burst_graph(states: u32) -> Graph {
    let mut rng = Rng::with_seed(6);
    build_graph(
        states,
        |state| state % 3 == 0,
        |state| {
            (0..4)
                .map(|call| {
                    (
                        call,
                        0,
                        if call == 0 { (state + 1).min(state | 3) } else { rng.u32(..states) },
                    )
                })
                .collect()
        },
    )
}

/// Every call leads to one of two equivalent states.
fn build_equivalent_states_graph(states: u32) -> Graph {
    build_graph(
        states,
        |_| true,
        |state| {
            let mut rng = Rng::with_seed((state / 2).into());
            (0..2)
                .map(|call| (call, rng.u32(..states / 2) * 2))
                .flat_map(|(call, twin)| [(call, 0, twin), (call, 0, twin + 1)])
                .collect()
        },
    )
}
