//! Runs a test again after a run that a race or clock lag left undecided.
//!
//! Only a failure with a retry reason causes another run, so a failure that occurs once still
//! counts.

use std::borrow::Cow;

use crate::generate::execute::TestCase;
use crate::harness::test_executor::TestExecutor;
use crate::oracle::log::{RetryReason, RunOutcome, Verdict};
use crate::shrink::replay::{DeviationPolicy, Replay};

/// How many runs of one test may end in a race, and how many in clock lag.
const MAX_RACE_RUNS: usize = 20;
const MAX_LAG_RUNS: usize = 3;

impl TestExecutor<'_> {
    /// Runs `test` `ReRuns` times, or until it does not pass.
    pub(crate) fn run_repeatedly(
        &mut self,
        name: &str,
        test: &TestCase,
        retries: &mut usize,
    ) -> RunOutcome {
        let run_count =
            if matches!(test, TestCase::Walk { .. }) { 1 } else { self.settings.reruns };
        let mut outcome = self.run_until_decided(name, test, retries);
        for _ in 1..run_count {
            if outcome.failure.is_some() {
                break;
            }
            outcome = self.run_until_decided(name, test, retries);
        }
        self.probe_deadlines(name, test, outcome, retries)
    }

    /// Runs `test` until a run ends with no retry reason, and adds the extra runs to `retries`.
    pub(crate) fn run_until_decided(
        &mut self,
        name: &str,
        test: &TestCase,
        retries: &mut usize,
    ) -> RunOutcome {
        let (mut next_test, mut settings) = (Cow::Borrowed(test), Cow::Borrowed(self.settings));
        let (mut race_count, mut lag_count) = (0, 0);
        let mut unexplained_outcome = None;
        loop {
            let mut outcome = self.runner.run(name, &next_test, &settings);
            self.coverage.add_log(&outcome.log);
            self.record_passed_prefixes(test, &outcome);
            let retryable =
                outcome.failure.as_mut().and_then(|failure| Some((failure.retry_reason?, failure)));
            let Some((retry_reason, failure)) = retryable else {
                // A later run can confirm an unexplained failure, but cannot refute it.
                let is_failed = outcome.get_verdict() == Verdict::Failed;
                return unexplained_outcome.filter(|_| !is_failed).unwrap_or(outcome);
            };
            match retry_reason {
                RetryReason::Race { crossed_input } => {
                    race_count += 1;
                    settings.to_mut().drain_after_inputs.push(crossed_input);
                }
                RetryReason::Lag | RetryReason::PossibleLag => lag_count += 1,
            }
            if race_count == MAX_RACE_RUNS || lag_count == MAX_LAG_RUNS {
                let hint = match retry_reason {
                    RetryReason::Race { .. } => {
                        "specify in the model what the call does after the event"
                    }
                    RetryReason::Lag | RetryReason::PossibleLag => {
                        "use a virtual clock or a larger `TimeUnit`"
                    }
                };
                let run_count = race_count + lag_count;
                failure.message += &format!("; none of {run_count} runs was conclusive, so {hint}");
                return outcome;
            }
            // Another walk would choose other inputs, and might miss the step that is in doubt.
            if let TestCase::Walk { .. } = *next_test {
                let replay = Replay::from_outcome(self.runner.specification(), test, &outcome);
                next_test = Cow::Owned(TestCase::Replay(Replay {
                    deviation: DeviationPolicy::Resume,
                    ..replay
                }));
            }
            if retry_reason == RetryReason::PossibleLag {
                unexplained_outcome = Some(outcome);
            }
            *retries += 1;
        }
    }
}
