//! Applying one concrete call or event to a state.

use std::collections::HashSet;

use cord_eval::{ObservedReturn, State, Stepper};
use cord_model::{ActionId, Label, Value};
use fastrand::Rng;
use indexmap::IndexSet;
use itertools::Itertools;

use crate::support::with_machine;

fn with_stepper(script: &str, action: impl FnOnce(&mut Stepper<'_>)) {
    with_machine(script, |project, machine| {
        let behavior = cord_explore::prepare_behavior(project, machine);
        action(&mut Stepper::new(
            behavior.unwrap_or_else(|errors| panic!("{script}\n{errors:#?}")),
        ));
    });
}

fn find_action(stepper: &Stepper<'_>, name: &str) -> ActionId {
    let index =
        stepper.get_behavior().get_actions().iter().position(|action| *action.name == *name);
    ActionId(index.unwrap() as u32)
}

const STATEMENTS: &[&str] = &[
    "require p != n;",
    "require !items.Contains(p);",
    "n = (n + p) % 3;",
    "items.Add(p);",
    "items.Remove(n);",
    "either { n = p; } or { items.Clear(); }",
    "{ choose int item in items; n = item; }",
    "if (p == 1) Requirement.Capture(\"R\");",
];

/// Each assigns the `out` parameter `o` and returns an `int?`. All values are from 0 to 3.
const RETURN_STATEMENTS: &[&str] = &[
    "o = n; return p;",
    "o = _; return null;",
    "choose int x in {0..2}; o = x; n = x; return x + 1;",
    "choose int x where x >= n && x < 3; o = 0; return x == p ? (int?)null : x;",
    "choose int x in {0..2}; choose int y in {0..x}; o = y; return x;",
    "choose int x in {0..2}; o = x; o = 1; n = x; return _;",
    "choose int x in {0..2}; if (p == 0) { o = x; return null; } o = 2 - x; return 3;",
    "var x = Choice.Some<int>(v => v >= 0 && v <= p); o = 3; return x;",
    "o = Choice.Some<int>(v => v >= n && v <= 2); return 0;",
];

const SCENARIOS: &[&str] = &[
    "Model",
    "(A(0, out _) | B(_, out _) / 1 | E)* || Model",
    "(let int v where v in {0..2} in (A(v, out _); ...; B(v, out v)))* || Model",
    "Table || Model",
    "Model ||| (A(2, out 3) / 3)",
];

fn generate_script(random: &mut Rng) -> String {
    let mut generate_body = |has_outputs| {
        let statements = (0..2).map(|_| STATEMENTS[random.usize(..STATEMENTS.len())]).join(" ");
        format!(
            "{statements} {}",
            if has_outputs {
                RETURN_STATEMENTS[random.usize(..RETURN_STATEMENTS.len())]
            } else {
                ""
            }
        )
    };
    let [first, second, third, event] = [true, true, true, false].map(&mut generate_body);
    let scenario = SCENARIOS[random.usize(..SCENARIOS.len())];
    format!(
        "config C {{
            action int? A(int p, out int o) where p in {{0..2}};
            action int? B(int p, out int o) where p in {{0..2}};
            action event void E(int p) where p in {{0..2}};
        }}
        model Subject {{
            int n; Set<int> items;
            rule int? A(int p, out int o) {{ {first} }}
            rule int? A(int p in {{1, 2}}, out int o) {{ {second} }}
            rule int? B(int p, out int o) {{ {third} }}
            rule E(int p) {{ {event} }}
        }}
        machine Model() : C {{ construct model program }}
        machine Table() : C {{ states {{ Idle {{ A(1, out _) => Busy; E(0) => Idle; }} Busy {{ B(2, out _) => Idle; }} }} }}
        machine M() : C {{ {scenario} }}"
    )
}

/// Returns those of `steps` that allow the concrete `call`, with their wildcards replaced by its
/// values.
fn select_matching_steps(
    steps: &[(std::sync::Arc<Label>, State)],
    call: &Label,
) -> HashSet<(Label, State)> {
    let allows = |label: &Label| {
        let mut values = label.values().zip(call.values());
        label.action == call.action
            && values.all(|(listed, value)| listed == value || *listed == Value::Any)
    };
    let concretize_label =
        |label: &Label| Label { requirements: label.requirements.clone(), ..call.clone() };
    let matching = steps.iter().filter(|(label, _)| allows(label));
    matching.map(|(label, target)| (concretize_label(label), target.clone())).collect()
}

#[test]
fn apply_agrees_with_exhaustive_expansion() {
    let numbers = || (0..4).map(Value::Int);
    let mut transition_count = 0;
    for seed in 0..40 {
        let script = generate_script(&mut Rng::with_seed(seed));
        with_stepper(&script, |stepper| {
            let mut calls = Vec::new();
            for argument in numbers().take(3) {
                let create_label =
                    |name| Label::new(find_action(stepper, name), vec![argument.clone()]);
                calls.push(create_label("E"));
                for (name, output, result) in
                    itertools::iproduct!(["A", "B"], numbers(), numbers().chain([Value::Null]))
                {
                    calls.push(Label { outputs: vec![output], result, ..create_label(name) });
                }
            }
            let mut states = IndexSet::<State>::from_iter(stepper.find_initial_states().unwrap());
            for index in 0..8 {
                let Some(state) = states.get_index(index).cloned() else { break };
                let expansion = stepper.expand(&state).unwrap();
                assert_eq!(stepper.check_state(&state).unwrap().0, expansion.flags);
                for call in &calls {
                    let observed = ObservedReturn { outputs: &call.outputs, result: &call.result };
                    let applied = stepper
                        .apply(&state, call.action, &call.arguments, Some(observed))
                        .unwrap();
                    let actual: HashSet<_> = applied
                        .into_iter()
                        .map(|transition| {
                            (Label { source: None, ..transition.label }, transition.target)
                        })
                        .collect();
                    assert_eq!(
                        actual,
                        select_matching_steps(&expansion.steps, call),
                        "{call:?}\n{script}"
                    );
                    transition_count += actual.len();
                }
                for call in calls.iter().unique_by(|call| (call.action, &call.arguments)) {
                    let applied =
                        stepper.apply(&state, call.action, &call.arguments, None).unwrap();
                    let listed =
                        expansion.steps.iter().filter(|(label, _)| label.has_same_input(call));
                    let expected: HashSet<_> = listed.map(|(_, target)| target).collect();
                    assert_eq!(
                        applied.iter().map(|transition| &transition.target).collect::<HashSet<_>>(),
                        expected,
                        "{script}"
                    );
                }
                states.extend(expansion.steps.into_iter().map(|(_, target)| target));
            }
        });
    }
    assert!(transition_count > 1000, "{transition_count}");
}

const STORE: &str = "
    handle Lease;
    config C {
        action long? Put(string key, long value) where key in {\"a\"};
        action long NextId();
        action (long, Lease) Acquire();
        action Set<int> List();
        action void Peek(int at, out int value) where at in {0}, value in {5..9};
        action long Hidden();
        action event void Expired(long id);
    }
    model Store {
        Map<string, long> entries; long lastId; Set<Lease> leases;
        filter entries.Count <= 1;
        rule long? Put(string key, long value in {0..9000000000}) {
            var old = entries.GetValueOrDefault(key, null);
            entries[key] = value;
            return old;
        }
        rule long NextId() { choose long id where id > lastId; lastId = id; return id; }
        rule (long, Lease) Acquire() {
            choose long id in {1..long.MaxValue};
            var lease = new Lease;
            leases.Add(lease);
            return (id - 1, lease);
        }
        rule Set<int> List() { return Set<int>{_, 1}; }
        rule Peek(int at, out int value) { value = _; }
        rule long Hidden() { choose long id; lastId = id; return 0; }
        rule Expired(long id) { require id == lastId; }
    }
    machine M() : C { construct model program }";

/// Applies each step to the target of the last allowed step, and compares the label or the error
/// with the expected text, which is empty for a step that is not allowed.
#[test]
fn apply_needs_no_finite_domains() {
    let (int, text) = (Value::Int, |text: &str| Value::String(text.into()));
    let lease = |number| Value::Handle("Lease".into(), number);
    let large = 1 << 33;
    let steps = [
        ("Put", vec![text("b"), int(large)], vec![], Value::Null, "Put(\"b\", 8589934592) / null"),
        ("Put", vec![text("b"), int(1)], vec![], int(7), ""),
        ("Put", vec![text("b"), int(1)], vec![], text("foreign"), ""),
        ("Put", vec![text("b"), int(-1)], vec![], int(large), ""),
        ("Put", vec![text("c"), int(1)], vec![], Value::Any, "Put(\"c\", 1) / null"),
        ("Put", vec![text("c")], vec![], Value::Any, "`Put` has 2 inputs, but got 1"),
        (
            "Put",
            vec![int(1), int(1)],
            vec![],
            Value::Any,
            "`key` of `Put` must be a value of type `string`, but is Int(1)",
        ),
        ("NextId", vec![], vec![], int(large), "NextId / 8589934592"),
        ("NextId", vec![], vec![], int(large), ""),
        ("Expired", vec![int(large - 1)], vec![], Value::Void, ""),
        ("Expired", vec![int(large)], vec![], Value::Void, "Expired(8589934592)"),
        (
            "Acquire",
            vec![],
            vec![],
            Value::Fields(vec![int(large), Value::Any]),
            "Acquire / (8589934592, Lease#0)",
        ),
        ("Acquire", vec![], vec![], Value::Fields(vec![int(-1), Value::Any]), ""),
        ("Acquire", vec![], vec![], Value::Fields(vec![int(0), lease(0)]), ""),
        (
            "Acquire",
            vec![],
            vec![],
            Value::Fields(vec![int(0), lease(1)]),
            "Acquire / (0, Lease#1)",
        ),
        ("List", vec![], vec![], Value::Set(vec![int(1), int(4)]), "List / Set<int>{1, 4}"),
        ("List", vec![], vec![], Value::Set(vec![int(0), int(4)]), ""),
        ("List", vec![], vec![], Value::Set(vec![int(1), int(1)]), ""),
        ("Peek", vec![int(77)], vec![int(6)], Value::Void, "Peek(77, out 6)"),
        ("Peek", vec![int(77)], vec![int(4)], Value::Void, ""),
        ("Hidden", vec![], vec![], int(0), "this choice has no finite domain"),
    ];
    with_stepper(STORE, |stepper| {
        let mut state = stepper.find_initial_states().unwrap().remove(0);
        for (name, inputs, outputs, result, expected) in steps {
            let (action, observed) =
                (find_action(stepper, name), ObservedReturn { outputs: &outputs, result: &result });
            let actual = match stepper.apply(&state, action, &inputs, Some(observed)) {
                Ok(transitions) => {
                    state =
                        transitions.first().map_or(state, |transition| transition.target.clone());
                    let action = &stepper.get_behavior().get_actions()[action.0 as usize];
                    transitions
                        .iter()
                        .map(|transition| transition.label.format_step(action))
                        .join("; ")
                }
                Err(errors) => errors[0].message.clone(),
            };
            assert_eq!(actual, expected, "{name} {inputs:?} {result:?}");
        }
    });
}
