//! Gathers what the oracle needs to explain an unexpected observation: events that are still in
//! transit, and whether the system's clock is real.

use crate::driver::exchange::Driver;
use crate::model::interface::Model;
use crate::oracle::explanation_search::{Explanation, Goal};
use crate::oracle::log::{Failure, FailureKind, RetryReason, Verdict};
use crate::oracle::reordering::UnslicedStart;

impl Driver<'_> {
    /// An error may be the reply to a call that an event disabled. A crash never is.
    pub(super) fn explain_error(&mut self, failure: Failure) -> Result<(), Failure> {
        let is_reply = failure.kind == FailureKind::Error && failure.item.is_some();
        if !is_reply || !self.oracle.tracker.has_events || self.connection.is_crash(&failure) {
            return Err(failure);
        }
        self.connection.is_settled = false;
        match self.connection.collect_events() {
            Ok(()) => self.explain_failure(failure, Goal::Reply),
            Err(_) => Err(failure),
        }
    }

    /// Succeeds if another order of the inputs and events is legal, and continues in that order.
    /// Otherwise returns `failure`, with a retry reason if a race or clock lag explains it.
    pub(super) fn explain_failure(&mut self, failure: Failure, goal: Goal) -> Result<(), Failure> {
        let deadline = self.connection.get_time() + self.settings.get_max_event_latency();
        loop {
            let result = self.oracle.search_orders(&self.connection.log, goal)?;
            let mut depends_on_late_event = result.depends_on_late_event;
            let explained = match result.explanation {
                Explanation::Order(order) => {
                    return self.oracle.adopt_order(&mut self.connection.log, order);
                }
                Explanation::UnspecifiedInput { crossed_input } => {
                    depends_on_late_event &= crossed_input + 1 < self.connection.log.inputs.len();
                    let reason = "an event may have crossed a call, so that the test sent an input \
                                  that the model does not specify";
                    failure.clone().with_retry_reason(RetryReason::Race { crossed_input }, reason)
                }
                Explanation::Unknown => {
                    return Err(Failure::inconclusive(
                        "the system's answer is wrong unless events crossed calls, and there are \
                         too many such orders to try; let the adapter say when it has settled",
                    ));
                }
                Explanation::Lag | Explanation::None => {
                    let (explained, lag_needs_event) = self.explain_by_lag(failure.clone(), goal);
                    if explained.retry_reason.is_some() {
                        return Err(explained);
                    }
                    depends_on_late_event |= lag_needs_event;
                    explained
                }
            };
            if !depends_on_late_event
                || failure.item.is_none()
                || self.connection.get_time() >= deadline
            {
                return Err(explained);
            }
            match self.connection.await_event(deadline) {
                Ok(true) => {}
                Err(crash)
                    if explained.retry_reason.is_some()
                        && crash.kind.to_verdict() == Verdict::Failed =>
                {
                    return Err(crash);
                }
                Ok(false) | Err(_) => return Err(explained),
            }
        }
    }

    /// Adds a retry reason to `failure` if clock lag explains it. Also returns whether an event
    /// that is still in transit could do so.
    pub(super) fn explain_by_lag(&mut self, failure: Failure, goal: Goal) -> (Failure, bool) {
        if failure.kind == FailureKind::Error || self.connection.scheduler.is_virtual() {
            return (failure, false);
        }
        let Some(timeline) = self.oracle.measure_lag(&self.connection.log) else {
            return (failure, false);
        };
        let result = self.oracle.search_timings(
            &self.connection.log,
            &timeline,
            self.find_unsliced_start(),
            goal,
        );
        let (retry_reason, verb) = match result.explanation {
            Explanation::None => return (failure, result.depends_on_late_event),
            Explanation::Lag => (RetryReason::Lag, "explains"),
            _ => (RetryReason::PossibleLag, "may explain"),
        };
        if !self.connection.is_clock_real() {
            return (failure, false);
        }
        let lag = timeline.get_max_lag();
        let reason =
            format!("the test fell up to {lag:?} behind the real clock, which {verb} that");
        (failure.with_retry_reason(retry_reason, &reason), false)
    }

    fn find_unsliced_start(&self) -> Option<UnslicedStart<'_>> {
        let initial_states = self.specification.initial().iter();
        let unsliced: Vec<_> = initial_states
            .map(|&state| self.specification.unslice_state(state))
            .collect::<Option<_>>()?;
        let model: &dyn Model = unsliced.first()?.0;
        Some(UnslicedStart {
            model,
            initial_states: unsliced.iter().map(|(_, state)| *state).collect(),
        })
    }
}
