//! Enforces the timeout of an event that is due while the test goes on making calls.

use std::time::Duration;

use crate::driver::exchange::{Driver, EventWait};
use crate::generate::random::Random;
use crate::model::input::Input;
use crate::model::interface::CallGenerator;
use crate::oracle::explanation_search::Goal;
use crate::oracle::log::{Failure, FailureKind};
use crate::oracle::tracker::SilenceRule;

/// Overdue events are looked for this many times per timeout.
const CHECKS_PER_TIMEOUT: u32 = 8;

/// A system may raise its events only during calls or waits. So a test that ends with an event due
/// sends up to this many inputs before it waits passively.
const MAX_POLLING_INPUTS: usize = 32;

/// Those inputs may make further events due. This many are awaited in turn.
const MAX_POLLING_ROUNDS: usize = 32;

impl Driver<'_> {
    /// Fails if an event has been due for its whole timeout. Returns whether the state changed.
    pub(super) fn check_overdue_events(&mut self) -> Result<bool, Failure> {
        // The queue is read after the clock, so a stalled test misses no event that was in time.
        let now = self.connection.get_time();
        if now < self.next_overdue_check {
            return Ok(false);
        }
        let Some(timeout) = self.oracle.find_exceeded_timeout(&self.connection.log, now) else {
            let interval = self.settings.get_shortest_event_timeout() / CHECKS_PER_TIMEOUT;
            self.next_overdue_check = now + interval.max(Duration::from_millis(1));
            return Ok(false);
        };
        self.connection.collect_events()?;
        // A plan has to catch up with all the events that are consumed here.
        self.oracle.is_reordered = true;
        while self.has_queued_event() {
            self.judge_queued_event()?;
            if self.oracle.find_exceeded_timeout(&self.connection.log, now).is_none() {
                return Ok(true);
            }
        }
        let message = format!("the expected event did not come within {timeout:?}");
        let goal = Goal::Silence(SilenceRule { is_quiescing: false, may_end: false });
        self.explain_failure(Failure::new(FailureKind::MissingEvent, message), goal)?;
        Ok(true)
    }

    /// Keeps a test that has nothing else to do running until no event is due, or one is overdue.
    pub fn await_due_events(&mut self) -> Result<(), Failure> {
        let mut random = Random(0);
        for _ in 0..MAX_POLLING_ROUNDS {
            let first_entry = self.connection.log.entries.len();
            let is_due = |driver: &Self| {
                driver.oracle.has_due_event(&driver.connection.log, first_entry, &|_| true)
            };
            if !self.oracle.tracker.has_events || !is_due(self) {
                break;
            }
            let mut input_count = 0;
            for _ in 0..self.settings.max_test_steps.max(2 * MAX_POLLING_INPUTS) {
                match self.choose_polling_input(input_count, &mut random) {
                    Some(_) if self.poll_optional_event()? => {}
                    Some(input) => input_count += usize::from(self.send_input(&input)?),
                    None => {
                        let state_count = self.connection.log.states.len();
                        if !self.await_event(EventWait::Passive)?
                            && self.connection.log.states.len() == state_count
                        {
                            return Ok(());
                        }
                    }
                }
                if !is_due(self) {
                    break;
                }
            }
            if is_due(self) {
                break;
            }
        }
        Ok(())
    }

    /// Sends inputs until no event is due. Returns whether the test took any step.
    pub(super) fn poll_with_inputs(&mut self) -> Result<bool, Failure> {
        let entry_count = self.connection.log.entries.len();
        self.await_due_events()?;
        let has_advanced = self.connection.log.entries.len() > entry_count;
        // A plan has to catch up with these steps.
        self.oracle.is_reordered |= has_advanced;
        Ok(has_advanced)
    }

    /// Prefers inputs that add no work. A settled system does nothing unless it gets some input.
    fn choose_polling_input(&self, input_count: usize, random: &mut Random) -> Option<Input> {
        if input_count >= MAX_POLLING_INPUTS {
            return None;
        }
        let mut enabled_inputs = Vec::new();
        self.list_enabled_inputs(&mut enabled_inputs);
        enabled_inputs
            .retain(|enabled| enabled.step.target == enabled.state || enabled.wait_units.is_some());
        let neutral_input =
            input_count.checked_rem(enabled_inputs.len()).map(|index| enabled_inputs[index]);
        let needs_any_call = self.connection.is_settled
            && (neutral_input.is_none() || input_count >= MAX_POLLING_INPUTS / 2);
        let call =
            needs_any_call.then(|| self.specification.sample_call(self.oracle.get_state(), random));
        let sampled_input =
            call.flatten().map(Input::Call).filter(|input| self.oracle.can_send(input));
        sampled_input.or(neutral_input.map(|enabled| enabled.get_input(self.specification)))
    }
}
