//! The kinds of test case, and the execution of those with precomputed inputs.

use std::sync::{Arc, Mutex};

use cord_model::{Graph, LabelId, StateId};

use crate::adapter::connection::{Connection, SystemConnection};
use crate::adapter::watchdog::Watchdog;
use crate::driver::exchange::Driver;
use crate::driver::leftover_events::{
    check_events_before_retry, check_leftover_events, collect_last_events,
};
use crate::generate::coverage_guide::CoverageGuide;
use crate::generate::random::IdSet;
use crate::generate::state_counting::CountingPlan;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::settings::Settings;
use crate::oracle::conformance::Oracle;
use crate::oracle::log::{Failure, FailureKind, RunOutcome};
use crate::oracle::tracker::Tracker;
use crate::shrink::replay::Replay;

#[derive(Clone)]
pub enum TestCase {
    /// A graph with at most one input in each state.
    Plan { plans: Arc<Graph>, start: StateId },
    /// Fixed inputs, each followed by a wait for quiescence.
    Word { inputs: Vec<Input>, expects_refusals: bool },
    /// The common prefix of the words of adaptive state counting. One run sends only the prefix.
    Counting { start: Vec<Input>, counting: Arc<CountingPlan> },
    /// Like a word, but without conformance checks: the log records the system's responses.
    Probe(Vec<Input>),
    /// Inputs chosen on the fly.
    Walk { seed: u64, guide: Arc<Mutex<CoverageGuide>> },
    /// The steps of an earlier run, as far as the model allows them.
    Replay(Replay),
}

/// Runs a test on this thread, against a system that has been started for it.
pub fn execute_test(
    specification: &dyn FiniteModel,
    settings: &Settings,
    test: &TestCase,
    connection: Connection<'_>,
) -> RunOutcome {
    execute_with_watchdog(specification, settings, test, connection, &Watchdog::default())
}

pub(crate) fn execute_with_watchdog(
    specification: &dyn FiniteModel,
    settings: &Settings,
    test: &TestCase,
    Connection { system, events }: Connection<'_>,
    watch: &Watchdog,
) -> RunOutcome {
    let mut tracker = Tracker::new(specification, settings);
    let (quiescent, expects_refusals) = test.get_execution_mode();
    tracker.expects_refusals = expects_refusals;
    let connection = Connection { system, events };
    let link = SystemConnection::new(tracker, settings, connection, watch);
    let mut driver = Driver::new(specification, Oracle::new(tracker, settings, quiescent), link);
    let result = driver.start().and_then(|()| match test {
        TestCase::Plan { plans, start } => follow_plan(&mut driver, plans, *start),
        TestCase::Word { inputs, .. } | TestCase::Counting { start: inputs, .. } => {
            run_word(&mut driver, inputs)
        }
        TestCase::Probe(inputs) => run_probe(&mut driver, inputs),
        TestCase::Walk { seed, guide } => {
            crate::generate::walk::run_walk(&mut driver, *seed, guide)
        }
        TestCase::Replay(replay) => crate::shrink::replay::run_replay(&mut driver, replay),
    });
    // A quiescent test has already checked every event, and a probe checks none.
    let has_leftovers = !quiescent && !matches!(test, TestCase::Probe(_));
    let result = match result {
        Ok(()) if has_leftovers => check_leftover_events(&mut driver),
        Err(failure) if failure.retry_reason.is_some() => {
            check_events_before_retry(&mut driver, &failure).and(Err(failure))
        }
        Err(failure) if !settings.known_failures.is_empty() => {
            Err(collect_events_after_failure(&mut driver, failure))
        }
        result => result,
    };
    driver.connection.log.has_virtual_clock = driver.connection.scheduler.is_virtual();
    events.close();
    let failure = result.err();
    RunOutcome { log: driver.connection.log, failure }
}

/// Logs the events that accompany `failure`, which may be a known one and must not hide them. Returns
/// `failure`, or a crash that followed a wrong output.
fn collect_events_after_failure(driver: &mut Driver<'_>, failure: Failure) -> Failure {
    match failure.kind {
        FailureKind::Hang | FailureKind::Inconclusive => failure,
        FailureKind::Error => {
            // The system may be dead, so only the queue is read.
            driver.connection.is_settled = true;
            _ = driver.connection.collect_events();
            failure
        }
        _ => {
            let policy = driver.settings.leftover_events;
            let result = driver.connection.collect_events();
            let result = result.and_then(|()| collect_last_events(driver, policy));
            result.err().filter(|later| later.kind == FailureKind::Error).unwrap_or(failure)
        }
    }
}

impl TestCase {
    /// Returns whether each input waits for quiescence, and whether unspecified inputs must be
    /// refused.
    pub(crate) fn get_execution_mode(&self) -> (bool, bool) {
        match self {
            TestCase::Word { expects_refusals, .. } => (true, *expects_refusals),
            TestCase::Counting { .. } => (true, false),
            TestCase::Replay(replay) => (replay.quiescent, replay.expects_refusals),
            TestCase::Plan { .. } | TestCase::Probe(_) | TestCase::Walk { .. } => (false, false),
        }
    }
}

fn follow_plan(driver: &mut Driver<'_>, plans: &Graph, start: StateId) -> Result<(), Failure> {
    let specification = driver.specification;
    let find_successor = |plan_state: StateId, observed_label: LabelId| {
        let matches_observed = |label| {
            label == observed_label
                || specification
                    .label(label)
                    .is_observably_equal(specification.label(observed_label))
        };
        plans
            .state(plan_state)
            .steps
            .iter()
            .find(|step| matches_observed(step.label))
            .map(|step| step.target)
    };
    let (mut visited, mut steps_in_cycles) = (IdSet::default(), 0);
    let mut position = Some(start);
    while let Some(plan_state) = position {
        let mut labels = plans.state(plan_state).steps.iter().map(|step| step.label);
        steps_in_cycles += usize::from(!visited.insert(plan_state));
        if labels.len() == 0 || steps_in_cycles > driver.settings.max_test_steps {
            driver.await_due_events()?;
            return driver.judge_end();
        }
        let input = labels.find(|label| specification.kind(*label).is_controllable());
        match input.map(|label| Input::from_label(specification, label)) {
            None if driver.expect_event()? => {}
            None if driver.oracle.is_reordered => {}
            None => break,
            Some(_) if driver.poll_optional_event()? => {}
            Some(input) if driver.oracle.is_enabled(&input) => {
                let is_sent = driver.send_input(&input)?;
                // A transition table has no step for a wait, so the plan's label is used.
                if is_sent
                    && driver.oracle.get_last_steps().is_empty()
                    && !driver.oracle.is_reordered
                {
                    position = follow_wait(specification, plans, plan_state, &input);
                    continue;
                }
            }
            Some(_) => break,
        }
        position = if std::mem::take(&mut driver.oracle.is_reordered) {
            let log = &driver.connection.log;
            log.entries.iter().try_fold(start, |plan_state, entry| {
                match (entry.label, entry.item) {
                    (Some(label), _) => find_successor(plan_state, label),
                    (None, crate::LogItem::Input(index)) => {
                        follow_wait(specification, plans, plan_state, &log.inputs[index].input)
                    }
                    (None, crate::LogItem::Event(_)) => None,
                }
            })
        } else {
            driver
                .oracle
                .get_last_steps()
                .iter()
                .find_map(|&(_, label)| find_successor(plan_state, label))
        };
    }
    driver.connection.log.has_left_plan = true;
    crate::generate::termination::finish_test(driver)
}

fn follow_wait(
    specification: &dyn FiniteModel,
    plans: &Graph,
    plan_state: StateId,
    wait: &Input,
) -> Option<StateId> {
    let is_matching_wait =
        |label| matches!(wait, Input::Wait(_)) && wait.matches_label(specification, label);
    plans
        .state(plan_state)
        .steps
        .iter()
        .find(|step| is_matching_wait(step.label))
        .map(|step| step.target)
}

/// The generator of a complete suite ends a word in an accepting state, if one is reachable.
fn run_word(driver: &mut Driver<'_>, inputs: &[Input]) -> Result<(), Failure> {
    let await_quiescence = |driver: &mut Driver<'_>| {
        driver.await_quiescence()?;
        let log = &mut driver.connection.log;
        log.quiescent_states.push(log.states.clone());
        Ok::<(), Failure>(())
    };
    await_quiescence(driver)?;
    for input in inputs {
        if !driver.oracle.tracker.expects_refusals
            && !driver.oracle.is_enabled_for_all_candidates(input)
        {
            // The system's choices led to a state in which `input` is unspecified.
            driver.connection.log.has_left_plan = true;
            break;
        }
        while !driver.send_input(input)? {}
        await_quiescence(driver)?;
    }
    driver.judge_sequence_end()
}

fn run_probe(driver: &mut Driver<'_>, inputs: &[Input]) -> Result<(), Failure> {
    let drain_events = |driver: &mut Driver<'_>| {
        for _ in 0..driver.settings.max_test_steps {
            if !driver.await_optional_event()? {
                break;
            }
        }
        Ok::<(), Failure>(())
    };
    drain_events(driver)?;
    for input in inputs {
        let arguments = driver.oracle.resolve_arguments(input);
        let arguments =
            arguments.ok_or_else(|| Failure::inconclusive("a probe cannot send a handle"))?;
        driver.connection.send_input(input, arguments)?;
        drain_events(driver)?;
    }
    Ok(())
}
