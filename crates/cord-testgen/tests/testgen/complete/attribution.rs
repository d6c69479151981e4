//! Injects faults into systems, runs complete suites against them, and checks the fault
//! localization.

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use cord_model::switches::SavedTraces;
use cord_model::{ActionId, Value};
use cord_runtime::{
    AdapterResult, Answer, Connection, EventSender, FiniteModel, MachineMetadata, RunOutcome,
    Runner, Settings, System, TestCase, TestExecutor, Verdict, execute_test,
};
use cord_testgen::complete::{Method, generate_suite};
use fastrand::Rng;

use super::create_options;
use super::table::Table;

struct Simulation<'a> {
    table: &'a Table,
    state: usize,
}

impl System for Simulation<'_> {
    fn call(&mut self, _: ActionId, arguments: &[Value]) -> AdapterResult<Answer> {
        let [Value::String(input)] = arguments else { panic!("{arguments:?}") };
        let cell = self.table.0[self.state][usize::from(input.as_bytes()[0] - b'a')];
        let (output, target) = cell.ok_or("not allowed")?;
        self.state = target;
        Ok(Value::String(output.to_string()).into())
    }

    fn wait(&mut self, _: Duration) -> AdapterResult<()> {
        Ok(())
    }

    fn settled(&mut self) -> bool {
        true
    }
}

struct Simulator<'a> {
    specification: &'a dyn FiniteModel,
    system: &'a Table,
    /// Maps the index of a run to its initial state.
    reset: fn(usize) -> usize,
    run_count: Cell<usize>,
}

impl Runner for Simulator<'_> {
    fn specification(&self) -> &dyn FiniteModel {
        self.specification
    }

    fn run(&self, _: &str, test: &TestCase, settings: &Settings) -> RunOutcome {
        let state = (self.reset)(self.run_count.replace(self.run_count.get() + 1));
        let system = &mut Simulation { table: self.system, state };
        let connection = Connection { system, events: &EventSender::default() };
        execute_test(self.specification, settings, test, connection)
    }
}

/// Returns the report of the first test that fails.
fn find_failure_report(
    machine: &str,
    (specification, system): (&Table, &Table),
    extra_states: usize,
    reset: fn(usize) -> usize,
) -> Option<String> {
    let suite =
        generate_suite(specification.to_graph(), &create_options(Method::Auto, extra_states))
            .unwrap();
    let subject = MachineMetadata { machine: machine.into(), ..MachineMetadata::default() };
    let mut suite = suite.to_runtime_suite(subject, Settings::default()).unwrap();
    suite.settings.walks.saved_traces = SavedTraces::None;
    let mut tester = TestExecutor {
        runner: &Simulator {
            specification: &*suite.specification,
            system,
            reset,
            run_count: 0.into(),
        },
        settings: &suite.settings,
        subject: &suite.subject,
        trace_directory: Path::new(""),
        replay_command: &|_| String::new(),
        coverage: Default::default(),
        shrink_time: Duration::ZERO,
    };
    let mut records =
        suite.iter_tests(0..suite.test_count()).map(|test| tester.run_test("case", &test));
    records.find(|record| record.verdict == Verdict::Failed).map(|record| record.text)
}

#[test]
fn a_single_fault_is_named() {
    let (mut fault_count, mut unambiguous_count) = (0, 0);
    for seed in 0..crate::get_case_count(100) {
        let mut random = Rng::with_seed(seed);
        let (states, inputs) = (random.usize(2..10), random.usize(2..4));
        let table = Table::generate_random(&mut random, states, inputs, 0.0, 0.0);
        let (state, input) = (random.usize(..states), random.usize(..inputs));
        let (output, target) = table.0[state][input].unwrap();
        let wrong_target = (target + random.usize(1..states)) % states;
        let (cell, description) = match seed % 3 {
            0 => ((1 - output, target), "output".into()),
            _ => (
                (output, wrong_target),
                format!(
                    "target\n            it should lead to `q{target}`, but the system then behaves like `q{wrong_target}`"
                ),
            ),
        };
        let mut system = table.clone();
        system.0[state][input] = Some(cell);
        if table.count_distinct_states() < states {
            continue;
        }
        let text =
            find_failure_report(&format!("Single{seed}"), (&table, &system), 0, |_| 0).unwrap();
        let letter = char::from(b'a' + input as u8);
        let expected =
            format!("the transition `{letter}` from `q{state}` has a wrong {description}");
        // Equivalent targets may come first in the list.
        assert!(text.contains(expected.split(" like").next().unwrap()), "{expected}\n{text}");
        fault_count += 1;
        unambiguous_count += usize::from(text.contains(&expected) && !text.contains(" or "));
    }
    assert!(
        unambiguous_count * 100 >= fault_count * 90 && fault_count > 50,
        "{unambiguous_count} of {fault_count}"
    );
}

fn create_counter() -> Table {
    Table::from_complete_rows(&[&[(0, 1), (0, 0)], &[(0, 2), (1, 0)], &[(0, 2), (2, 0)]])
}

#[test]
fn an_extra_state_matches_no_specification_state() {
    let mut system = create_counter();
    system.0[2][0] = Some((0, 3));
    system.0.push(vec![Some((7, 2)), Some((2, 0))]);
    let text = find_failure_report("Extra", (&create_counter(), &system), 1, |_| 0).unwrap();
    assert!(text.contains("the transition `a` from `q2` has a wrong target"), "{text}");
    assert!(text.contains("behaves like no state"), "{text}");
}

#[test]
fn an_extra_state_with_equal_one_step_outputs_matches_no_specification_state() {
    let mut system = create_counter();
    system.0[2][0] = Some((0, 3));
    system.0.push(vec![Some((0, 2)), Some((0, 2))]);
    let text = find_failure_report("Lookalike", (&create_counter(), &system), 1, |_| 0).unwrap();
    assert!(text.contains("the transition `a` from `q2` has a wrong target"), "{text}");
    assert!(text.contains("behaves like no state"), "{text}");
}

#[test]
fn a_transition_may_have_a_wrong_output_and_a_wrong_target() {
    let mut system = create_counter();
    system.0[1][1] = Some((7, 2));
    let text = find_failure_report("Both", (&create_counter(), &system), 0, |_| 0).unwrap();
    assert!(text.contains("`b` from `q1` has a wrong output and a wrong target"), "{text}");
    assert!(text.contains("behaves like `q2`") && !text.contains(" or "), "{text}");
}

#[test]
fn a_wrong_output_into_an_extra_state_is_a_wrong_output() {
    let mut system = create_counter();
    system.0[1][1] = Some((7, 3));
    system.0.push(vec![Some((5, 3)), Some((5, 3))]);
    let text = find_failure_report("Onward", (&create_counter(), &system), 0, |_| 0).unwrap();
    assert!(text.contains("`b` from `q1` has a wrong output\n"), "{text}");
    assert!(text.contains("extra state") && !text.contains("wrong target"), "{text}");
}

#[test]
fn a_reset_to_the_wrong_state_is_named() {
    let text =
        find_failure_report("Reset", (&create_counter(), &create_counter()), 0, |_| 1).unwrap();
    assert!(text.contains("the reset has a wrong target") && text.contains("like `q1`"), "{text}");
}

#[test]
fn nondeterminism_is_not_reported_as_a_transition_fault() {
    let toggle = Table::from_complete_rows(&[&[(0, 1), (0, 0)], &[(1, 0), (0, 1)]]);
    let intermittent =
        find_failure_report("Sometimes", (&toggle, &toggle), 1, |run| (run + 1) % 2).unwrap();
    let leaking = find_failure_report("Leaking", (&toggle, &toggle), 1, |run| usize::from(run > 0));
    for text in [intermittent, leaking.unwrap()] {
        assert!(text.contains("an unreliable reset or a nondeterministic system"), "{text}");
        assert!(!text.contains("the transition"), "{text}");
    }
}
