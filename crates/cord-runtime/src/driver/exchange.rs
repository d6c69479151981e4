//! Sends inputs and waits for events. Every way of running a test chooses inputs and calls this.

use std::time::Duration;

use crate::adapter::connection::SystemConnection;
use crate::adapter::events::{MAX_UNREAD_EVENTS, format_overflow_message};
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::settings::Settings;
use crate::oracle::conformance::{Judgment, Oracle};
use crate::oracle::explanation_search::Goal;
use crate::oracle::log::{Failure, FailureKind};
use crate::oracle::tracker::SilenceRule;

pub(crate) struct Driver<'a> {
    /// For choosing inputs. The oracle sees it only as a `Model`.
    pub specification: &'a dyn FiniteModel,
    pub settings: &'a Settings,
    pub oracle: Oracle<'a>,
    pub connection: SystemConnection<'a>,
    pub(super) next_overdue_check: Duration,
}

/// How a test waits for an event.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EventWait {
    /// If the system has settled, enabled inputs are sent before the event counts as missing.
    MaySendInputs,
    Passive,
    /// The test waits for quiescence, so an enabled input does not make an event optional.
    Quiescing,
}

impl<'a> Driver<'a> {
    pub fn new(
        specification: &'a dyn FiniteModel,
        oracle: Oracle<'a>,
        connection: SystemConnection<'a>,
    ) -> Self {
        Self {
            specification,
            settings: connection.settings,
            oracle,
            connection,
            next_overdue_check: Duration::ZERO,
        }
    }

    pub fn start(&mut self) -> Result<(), Failure> {
        self.oracle.start(&mut self.connection.log)?;
        self.connection.collect_events()
    }

    /// Sends `input` and judges the reply. Returns false if it was not sent, because an event that
    /// had to come first changed the state.
    pub fn send_input(&mut self, input: &Input) -> Result<bool, Failure> {
        let arguments = self.oracle.resolve_arguments(input).ok_or_else(|| {
            let call = input.format_text(self.specification);
            Failure::inconclusive(format!("`{call}` needs a value that the system has not shown"))
        })?;
        if self.oracle.tracker.has_events && self.consume_preceding_event()? {
            return Ok(false);
        }
        // If it stayed queued, an early event would appear to be on time after the wait.
        if let Input::Wait(units) = *input
            && self.has_queued_event()
        {
            self.judge_queued_event()
                .inspect_err(|_| self.connection.log.unsent_wait = Some(units))?;
            return Ok(false);
        }
        let input_index = self.connection.log.inputs.len();
        if let Err(failure) = self.connection.send_input(input, arguments) {
            return self.explain_error(failure).map(|()| true);
        }
        if self.settings.drain_after_inputs.contains(&input_index) {
            self.connection.drain_events()?;
        }
        if self.oracle.count_queued_events(&self.connection.log) > MAX_UNREAD_EVENTS {
            return Err(Failure::new(FailureKind::Error, format_overflow_message()));
        }
        if let Judgment::Rejected(failure) =
            self.oracle.judge_input(&mut self.connection.log, input_index)?
        {
            self.explain_failure(failure, Goal::Reply)?;
        }
        Ok(true)
    }

    /// Handles an event that crossed the last call, is queued and allowed, or is overdue. Returns
    /// whether there was one.
    fn consume_preceding_event(&mut self) -> Result<bool, Failure> {
        if self.oracle.is_last_call_crossable() {
            self.connection.collect_events()?;
            if self.oracle.consume_crossing_event(&mut self.connection.log)? {
                return Ok(true);
            }
        }
        // The explanation search does not treat an event that arrived before the input as a race.
        if self.has_queued_event() && self.oracle.consume_event(&mut self.connection.log)? {
            return Ok(true);
        }
        self.check_overdue_events()
    }

    /// Consumes an event that the model allows, if one is queued or arrives within `timeout`. Any
    /// other event stays queued for the next expectation.
    pub fn poll_event(&mut self, timeout: Duration) -> Result<bool, Failure> {
        if !self.oracle.may_raise_event() {
            return Ok(false);
        }
        let deadline = self.connection.get_time() + timeout;
        loop {
            if self.check_overdue_events()?
                || self.oracle.consume_event(&mut self.connection.log)?
            {
                return Ok(true);
            }
            if self.oracle.is_queue_blocked(&self.connection.log) {
                return Ok(false);
            }
            let next_deadline = deadline.min(self.next_overdue_check);
            let has_event = self.connection.await_event(next_deadline)?;
            if !has_event && (self.connection.is_settled || next_deadline == deadline) {
                return Ok(false);
            }
        }
    }

    /// Consumes the event that the test needs in order to continue. False if silence was legal.
    pub fn expect_event(&mut self) -> Result<bool, Failure> {
        self.await_event(EventWait::MaySendInputs)
    }

    pub(super) fn await_event(&mut self, wait: EventWait) -> Result<bool, Failure> {
        let (settings, is_quiescing) = (self.settings, wait == EventWait::Quiescing);
        let timeouts = self
            .oracle
            .list_enabled_events()
            .into_iter()
            .map(|event| settings.get_action_timeout(event.action));
        let timeout = timeouts.max().unwrap_or_default();
        if self.poll_event(timeout.min(settings.max_event_timeout))? {
            return Ok(true);
        }
        if self.has_queued_event() {
            return self.judge_queued_event().map(|()| true);
        }
        let may_end = settings.allow_ending_at_events || settings.walks.allow_ending_at_events;
        let rule = SilenceRule { is_quiescing, may_end };
        if self.oracle.accept_silence(&mut self.connection.log, rule) {
            return Ok(false);
        }
        // A settled system may raise a due event only during a later input.
        if self.connection.is_settled && !is_quiescing {
            if self.oracle.retain_candidates_with_inputs(&mut self.connection.log) {
                return Ok(false);
            }
            if wait == EventWait::MaySendInputs && self.poll_with_inputs()? {
                return Ok(true);
            }
        }
        let message = match self.connection.is_settled {
            true => "the system settled without raising the expected event".into(),
            false => format!("the expected event did not come within {timeout:?}"),
        };
        self.explain_failure(
            Failure::new(FailureKind::MissingEvent, message),
            Goal::Silence(rule),
        )?;
        Ok(false)
    }

    /// Consumes all events up to quiescence. Each must be legal, and so must the silence.
    pub fn await_quiescence(&mut self) -> Result<(), Failure> {
        if !self.oracle.tracker.has_events {
            return Ok(());
        }
        for _ in 0..self.settings.max_test_steps {
            if self.oracle.must_raise_event() {
                if !self.await_event(EventWait::Quiescing)? {
                    return Ok(());
                }
            } else if self.has_queued_event() || self.await_optional_event()? {
                self.judge_queued_event()?;
            } else {
                self.oracle.accept_quiescence(&mut self.connection.log);
                return Ok(());
            }
        }
        Err(Failure::inconclusive("the system raised more than `MaxTestSteps` events in a row"))
    }

    /// Returns the timeout for an optional event. On a real clock that time is lag.
    pub fn get_optional_event_timeout(&self) -> Duration {
        self.settings
            .proceed_timeout
            .min(self.connection.scheduler.get_max_poll_time().unwrap_or(Duration::MAX))
    }

    /// Waits briefly for an event, and returns whether one arrived. It is not judged.
    pub fn await_optional_event(&mut self) -> Result<bool, Failure> {
        self.connection.await_event(self.connection.get_time() + self.get_optional_event_timeout())
    }

    /// Calls [`Self::poll_event`] with the timeout for an optional event.
    pub fn poll_optional_event(&mut self) -> Result<bool, Failure> {
        Ok(self.oracle.tracker.has_events && self.poll_event(self.get_optional_event_timeout())?)
    }

    pub fn has_queued_event(&self) -> bool {
        self.oracle.count_queued_events(&self.connection.log) > 0
    }

    /// Consumes a queued event, or fails.
    pub(super) fn judge_queued_event(&mut self) -> Result<(), Failure> {
        match self.oracle.judge_event(&mut self.connection.log)? {
            Judgment::Accepted => Ok(()),
            Judgment::Rejected(failure) => self.explain_failure(failure, Goal::Event),
        }
    }

    /// The verdict of a test that stops here.
    pub fn judge_end(&self) -> Result<(), Failure> {
        self.oracle.judge_end(&self.connection.log)
    }
}
