//! Detects timeouts that fire early.
//!
//! A tour or a walk waits exactly until a deadline, which detects only a late timeout. So a test
//! that passed on a virtual clock is run once more, and first waits until one unit before each
//! deadline. An early event is then queued before it is due, and a silent early timeout changes the
//! subsequent responses. On a real clock one unit is less than the jitter, so this run is skipped.

use std::time::Duration;

use cord_model::{ActionId, ActionKind};

use crate::generate::execute::TestCase;
use crate::generate::random::IdSet;
use crate::harness::test_executor::TestExecutor;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::oracle::log::{FailureKind, Log, RunOutcome, Verdict};
use crate::oracle::tracker::{Candidate, Timing, Tracker};
use crate::shrink::replay::{DeviationPolicy, Replay, ReplayStep};

/// A wait of this length distinguishes a virtual clock from a real one, even under load.
const CLOCK_TEST_DURATION: Duration = Duration::from_millis(100);

impl TestExecutor<'_> {
    /// Returns the outcome of an additional run if that Failed, and otherwise `outcome`. After a known
    /// failure the steps before it are probed, and only a new failure replaces it.
    pub(crate) fn probe_deadlines(
        &mut self,
        name: &str,
        test: &TestCase,
        outcome: RunOutcome,
        retries: &mut usize,
    ) -> RunOutcome {
        let is_probed = match test {
            TestCase::Plan { .. } | TestCase::Walk { .. } => true,
            TestCase::Replay(detour) => {
                detour.deviation == DeviationPolicy::Resume && !detour.quiescent
            }
            TestCase::Word { .. } | TestCase::Counting { .. } | TestCase::Probe(_) => false,
        };
        let has_passed = outcome.failure.is_none();
        if !is_probed || !(has_passed || self.is_known_failure(name, &outcome)) {
            return outcome;
        }
        // The system's choices may make the probing run deviate from its replay, which is
        // inconclusive.
        self.run_probes(name, test, &outcome, retries)
            .filter(|probing_outcome| probing_outcome.get_verdict() == Verdict::Failed)
            .filter(|probing_outcome| has_passed || !self.is_known_failure(name, probing_outcome))
            .unwrap_or(outcome)
    }

    /// Returns the outcome of the last additional run, if there was one that counts.
    fn run_probes(
        &mut self,
        name: &str,
        test: &TestCase,
        outcome: &RunOutcome,
        retries: &mut usize,
    ) -> Option<RunOutcome> {
        let specification = self.runner.specification();
        let tracker = Tracker::new(specification, self.settings);
        let (replay, optional_events) =
            build_probing_replay(specification, tracker, test, outcome, true)?;
        let is_virtual = match self.run_clock_test(name, &outcome.log) {
            Some(clock_outcome) if clock_outcome.failure.is_some() => return Some(clock_outcome),
            Some(clock_outcome) => clock_outcome.log.has_virtual_clock,
            None => outcome.log.has_virtual_clock,
        };
        if !is_virtual {
            return None;
        }
        let probing_outcome = self.run_until_decided(name, &TestCase::Replay(replay), retries);
        // An optional event restarts the clock at an unknown time during a wait, so the outputs
        // after it prove nothing.
        let mut events = probing_outcome.log.events.iter();
        let is_uncertain = probing_outcome.failure.as_ref().is_some_and(|failure| {
            !matches!(failure.kind, FailureKind::Error | FailureKind::Hang)
                && events.any(|event| optional_events.contains(&event.action))
        });
        if !is_uncertain {
            return Some(probing_outcome);
        }
        let (replay, _) = build_probing_replay(specification, tracker, test, outcome, false)?;
        Some(self.run_until_decided(name, &TestCase::Replay(replay), retries))
    }

    /// Makes a run with one wait, unless the last wait of `log` shows which clock the adapter has.
    fn run_clock_test(&self, name: &str, log: &Log) -> Option<RunOutcome> {
        let unit = self.settings.time_unit.as_millis().max(1);
        let test_units = CLOCK_TEST_DURATION.as_millis().div_ceil(unit) as u64;
        let last_wait = log.inputs.iter().rev().find_map(|sent| match sent.input {
            Input::Wait(units) => Some(units),
            Input::Call(_) => None,
        });
        if log.has_virtual_clock || last_wait.is_some_and(|units| units >= test_units) {
            return None;
        }
        let clock_test = TestCase::Probe(vec![Input::Wait(test_units)]);
        Some(self.runner.run(name, &clock_test, self.settings))
    }
}

/// The legal steps of `outcome` with a wait before each input that has a deadline ahead, and the
/// events that the model allows during those waits. `None` if no input has a deadline ahead.
fn build_probing_replay(
    specification: &dyn FiniteModel,
    tracker: Tracker<'_>,
    test: &TestCase,
    outcome: &RunOutcome,
    allows_optional_events: bool,
) -> Option<(Replay, IdSet<ActionId>)> {
    let has_timeouts = tracker.timing == Timing::Table && specification.as_graph().is_some();
    if !has_timeouts && !tracker.has_deadline_waits {
        return None;
    }
    let log = &outcome.log;
    let mut replay = Replay::from_outcome(specification, test, outcome);
    replay.steps.truncate(log.entries.len());
    let mut optional_events = IdSet::default();
    let history = tracker.list_candidates(log).ok()?;
    let (mut replay_steps, mut event_count, mut input_count) = (Vec::new(), 0, 0);
    for (step, candidates) in replay.steps.iter().zip(&history) {
        if matches!(step, ReplayStep::Event { .. }) {
            event_count += 1;
            replay_steps.push(step.clone());
            continue;
        }
        // An event may stay queued across a call, but not across a wait.
        let is_queue_empty = log
            .events
            .get(event_count)
            .is_none_or(|event| event.inputs_before_arrival > input_count);
        let is_stable = |candidate: &Candidate| {
            (allows_optional_events || !tracker.may_raise(candidate.state))
                && !tracker.is_unstable(candidate.state)
        };
        let remaining_units = tracker
            .get_time_to_deadline(candidates)
            .filter(|&units| units > 1 && is_queue_empty && candidates.iter().all(is_stable));
        for candidate in candidates.iter().filter(|_| remaining_units.is_some()) {
            let events = tracker.list_steps(candidate.state, ActionKind::Event).into_iter();
            optional_events.extend(events.map(|event| specification.label(event.label).action));
        }
        match (step, remaining_units) {
            (&ReplayStep::Wait(units), Some(remaining)) if units == remaining => {
                replay_steps.extend([
                    ReplayStep::Wait(remaining - 1),
                    ReplayStep::EarlyEvent,
                    ReplayStep::Wait(1),
                ]);
            }
            (ReplayStep::Call { .. }, Some(remaining)) => {
                replay_steps.extend([ReplayStep::Wait(remaining - 1), step.clone()]);
            }
            _ => replay_steps.push(step.clone()),
        }
        input_count += 1;
    }
    (replay_steps.len() > replay.steps.len())
        .then_some((Replay { steps: replay_steps, ..replay }, optional_events))
}
