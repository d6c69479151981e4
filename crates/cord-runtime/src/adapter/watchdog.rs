//! Detects a system that hangs.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::oracle::log::{Failure, FailureKind, Log, LogItem};

#[derive(Clone, Copy)]
pub(crate) enum Activity {
    Start,
    Input,
    Events,
    CleanUp,
}

/// Holds a test's log while the system's code runs, so that another thread can give the verdict if
/// that code never returns.
#[derive(Default)]
pub(crate) struct Watchdog(Mutex<WatchdogState>);

#[derive(Default)]
struct WatchdogState {
    running: Option<(Activity, Instant, Duration)>,
    log: Log,
    is_abandoned: bool,
}

impl Watchdog {
    fn lock_state(&self) -> MutexGuard<'_, WatchdogState> {
        lock(&self.0)
    }

    pub fn start_activity(
        &self,
        activity: Activity,
        now: Instant,
        timeout: Duration,
        log: &mut Log,
    ) {
        let mut state = self.lock_state();
        state.running = Some((activity, now, timeout));
        std::mem::swap(&mut state.log, log);
    }

    /// Restores `log`. Returns false if the activity has timed out in the meantime.
    pub fn finish_activity(&self, log: &mut Log) -> bool {
        let mut state = self.lock_state();
        state.running = None;
        std::mem::swap(&mut state.log, log);
        !state.is_abandoned
    }

    /// If the current activity has exceeded its timeout, abandons the run and returns its failure
    /// and log.
    pub fn check_timeout(&self) -> Option<(Failure, Log)> {
        let mut state = self.lock_state();
        let (activity, started_at, timeout) = state.running?;
        if started_at.elapsed() < timeout {
            return None;
        }
        state.is_abandoned = true;
        let log = std::mem::take(&mut state.log);
        let create_hang = |description: &str| {
            Failure::new(FailureKind::Hang, format!("{description} within {timeout:?}"))
        };
        let failure = match activity {
            Activity::Start => {
                Failure::inconclusive(format!("the system did not start within {timeout:?}"))
            }
            Activity::Input => create_hang("the call did not return")
                .with_item(LogItem::Input(log.inputs.len() - 1)),
            Activity::Events => create_hang("the adapter did not say whether it has settled"),
            Activity::CleanUp => create_hang("the system's cleanup did not end"),
        };
        Some((failure, log))
    }
}

/// Locks `mutex` and ignores poisoning: no panic leaves the guarded data inconsistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
