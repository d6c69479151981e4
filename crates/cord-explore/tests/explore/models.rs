//! Model programs.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use itertools::Itertools;

use crate::support::{assert_accepts, explore, format_diagnostics};

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    cells: [i32; 3],
    queue: VecDeque<i32>,
    set: BTreeSet<i32>,
}

/// Returns the successor states of a statement for the argument `p`.
type Semantics = fn(State, i32) -> Vec<State>;

fn update_state(mut state: State, update: impl FnOnce(&mut State)) -> Vec<State> {
    update(&mut state);
    vec![state]
}

fn filter_state(condition: bool, state: State) -> Vec<State> {
    Vec::from_iter(condition.then_some(state))
}

const STATEMENTS: &[(&str, Semantics)] = &[
    ("cells[p] = (cells[p] + 1) % 3;", |s, p| {
        update_state(s, |s| s.cells[p as usize] = (s.cells[p as usize] + 1) % 3)
    }),
    ("cells[cells[p]] = p;", |s, p| update_state(s, |s| s.cells[s.cells[p as usize] as usize] = p)),
    ("cells[0] = cells[2];", |s, _| update_state(s, |s| s.cells[0] = s.cells[2])),
    ("if (cells[1] == p) cells[2] = 0;", |s, p| {
        update_state(s, |s| s.cells[2] *= i32::from(s.cells[1] != p))
    }),
    ("require cells[cells[0]] != p;", |s, p| filter_state(s.cells[s.cells[0] as usize] != p, s)),
    ("require !set.Contains(p);", |s, p| filter_state(!s.set.contains(&p), s)),
    ("require cells.Any(it => it == p);", |s, p| filter_state(s.cells.contains(&p), s)),
    ("if (queue.Count < 2) queue.Add(p);", |s, p| {
        update_state(s, |s| s.queue.extend((s.queue.len() < 2).then_some(p)))
    }),
    ("if (queue.Count > 0) { cells[1] = queue[0]; queue.RemoveAt(0); }", |s, _| {
        update_state(s, |s| s.cells[1] = s.queue.pop_front().unwrap_or(s.cells[1]))
    }),
    ("set.Add(cells[p]);", |s, p| update_state(s, |s| _ = s.set.insert(s.cells[p as usize]))),
    ("set = set.Where(it => it > p);", |s, p| update_state(s, |s| s.set.retain(|&item| item > p))),
    ("either { cells[0] = p; } or { }", |s, p| {
        [update_state(s.clone(), |s| s.cells[0] = p), vec![s]].concat()
    }),
    ("{ choose int x in set; set.Remove(x); }", |s, _| {
        s.set.iter().flat_map(|x| update_state(s.clone(), |s| _ = s.set.remove(x))).collect()
    }),
];

/// Most steps come from the transition cache, which is correct only if it records every value that
/// a rule reads.
#[test]
fn random_model_graphs_match_a_reference_search() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        // Models with more rules reach enough states to enable the projection cache.
        let rule_count = if seed % 4 == 0 { 7 } else { 3 };
        let rules: Vec<Vec<_>> = (0..rule_count)
            .map(|_| (0..rng.usize(1..4)).map(|_| rng.choice(STATEMENTS).unwrap()).collect())
            .collect();
        let actions = (0..rule_count)
            .map(|n| format!("action int S.R{n}(int p) where p in {{0..2}};"))
            .join(" ");
        let bodies = rules.iter().enumerate().map(|(n, rule)| {
            format!(
                "rule int R{n}(int p) {{ {} return cells[0]; }}",
                rule.iter().map(|statement| statement.0).join(" ")
            )
        });
        let script = format!(
            "config C {{ {actions} }} model Random {{ int[3] cells; Sequence<int> queue; Set<int> set; {} }}
             machine M() : C {{ construct model program from C }}",
            bodies.format("\n")
        );
        let format_state = |state: &State| {
            format!(
                "int[3]{{{}}} Sequence<int>{{{}}} Set<int>{{{}}}",
                state.cells.iter().join(", "),
                state.queue.iter().join(", "),
                state.set.iter().join(", ")
            )
        };
        let (mut seen, mut pending, mut expected) =
            (BTreeSet::from([State::default()]), vec![State::default()], BTreeSet::new());
        while let Some(state) = pending.pop() {
            for ((n, rule), p) in rules.iter().enumerate().cartesian_product(0..3) {
                for target in rule.iter().fold(vec![state.clone()], |states, statement| {
                    states.into_iter().flat_map(|state| statement.1(state, p)).collect()
                }) {
                    expected.insert((
                        format_state(&state),
                        format!("R{n}({p}) / {}", target.cells[0]),
                        format_state(&target),
                    ));
                    pending.extend(seen.insert(target.clone()).then_some(target));
                }
            }
        }
        let exploration = explore(&script);
        let graph = &exploration.graph;
        let texts: Vec<_> = graph
            .states()
            .map(|state| {
                exploration.format_variables(state).into_iter().map(|variable| variable.1).join(" ")
            })
            .collect();
        let steps = graph
            .states()
            .flat_map(|state| graph.steps(state).iter().map(move |step| (state, step)));
        let actual = steps.map(|(state, step)| {
            (texts[state].clone(), graph.format_label(step.label), texts[step.target].clone())
        });
        assert!(actual.sorted().eq(expected), "{script}");
    }
}

fn create_model_script(actions: &str, members: &str) -> String {
    format!(
        "handle Job; config C {{ {actions} }} model Rules {{ {members} }} machine M() : C {{ construct model program from C }}"
    )
}

#[test]
fn an_error_state_is_reported_with_its_span_and_shortest_trace() {
    let script = create_model_script(
        "action void S.Add(int n) where n in {1, 2};",
        "int sum; rule Add(int n) { sum += n; } invariant sum != 4; filter sum < 9;",
    );
    let expected = "this invariant does not hold @ sum != 4\nthe shortest trace to it:\n  Add(2)\n  Add(2)\nthe variables there:\n  sum = 4";
    assert!(format_diagnostics(&script).contains(expected), "{}", format_diagnostics(&script));
}

#[test]
fn each_evaluation_error_names_its_expression() {
    for (statement, expected) in [
        ("n = int.MaxValue; n = n + 1;", "2147483648 does not fit `int` @ n + 1"),
        ("n = 1 / n;", "division by zero @ 1 / n"),
        ("n = map[3];", "the map has no key `3` @ map[3]"),
        ("cells[n + 2] = 1;", "the index 2 is out of range for 2 items @ cells[n + 2]"),
        ("n = maybe.Value;", "`null` does not have the requested payload @ maybe.Value"),
        ("n = Down(0);", "nested more than 512 deep"),
        ("while (n == 0) { }", "evaluation exceeded the work limit"),
        ("while (n == 0) { either { } or { } }", "evaluation exceeded the work limit"),
    ] {
        let members = format!(
            "int n; int? maybe; int[2] cells; Map<int, int> map; int Down(int k) {{ return Down(k + 1); }} rule Go() {{ {statement} }}"
        );
        let diagnostics = format_diagnostics(&create_model_script("action void S.Go();", &members));
        assert!(diagnostics.contains(expected), "{diagnostics}");
    }
}

#[test]
fn a_rule_may_leave_parts_of_its_outputs_unconstrained() {
    let members = "bool done; accepting done;
        rule Result<int, string> Get(out int n) { require !done; done = true; either { n = 1; return Ok(2); } or { n = _; return Err(_); } }";
    assert_accepts(
        &create_model_script("action Result<int, string> S.Get(out int n);", members),
        1,
        &["Get(out 1) / Ok(2)", "Get(out _) / Err(_)"],
    );
}

#[test]
fn a_released_handle_id_is_reused_and_marked_as_fresh() {
    let actions = "action event void S.Arrived(Job job); action void S.Drop(move Job job);";
    let members = "Set<Job> jobs; rule Arrived(Job job in {new Job}) { require jobs.Count < 2; jobs.Add(job); } rule Drop(Job job) { jobs.Remove(job); }";
    let graph = explore(&create_model_script(actions, members)).graph;
    assert_eq!((graph.state_count(), graph.all_steps().len()), (4, 7));
    assert!(graph.labels.iter().all(|label| (label.fresh == label.arguments)
        == (&*graph.actions[label.action.0 as usize].name == "Arrived")));
}

#[test]
fn a_rule_that_never_fires_is_reported() {
    let script = create_model_script(
        "action void S.Open(); action void S.Close();",
        "bool open; rule Open() { } rule Close() { require open; }",
    );
    assert_eq!(format_diagnostics(&script).trim(), "this rule never fires in `M` @ Close");
}
