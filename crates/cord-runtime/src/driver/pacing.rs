//! Schedules waits on a real clock with a margin from the system's deadlines, to tolerate jitter.
//!
//! An adapter does not declare its clock, so a wait that takes its full duration is assumed to be
//! real. That may be a coincidence, so a margin must also be safe on a virtual clock.
//!
//! A table's time-outs are known and every call restarts its clock, so a test stays midway between
//! two of them. A model program's deadlines are known only to be whole units: with `wait(20)` and a
//! deadline of 30, half a wait would land on it. Nor does its clock restart, so all its margins
//! together stay below half a unit.

use std::time::Duration;

use crate::model::settings::{Settings, gcd};
use crate::oracle::tracker::Timing;

/// The shortest wait that shows a clock to be real.
const MIN_CONCLUSIVE_WAIT: Duration = Duration::from_millis(20);

/// Makes the system wait for a duration, and returns the time after the wait.
type WaitFn<'a, E> = &'a mut dyn FnMut(Duration) -> Result<Duration, E>;

#[derive(Clone, Copy)]
pub(crate) struct RealTimeScheduler {
    timing: Timing,
    unit: Duration,
    /// Every wait and time-out is a multiple of this.
    granularity: Duration,
    now: Duration,
    /// A table's clock last restarted between these times.
    earliest_restart: Duration,
    latest_restart: Duration,
    /// The time that the model has counted since, and that the system was asked to wait.
    model_time: Duration,
    requested_time: Duration,
    is_real: bool,
    is_virtual: bool,
}

impl RealTimeScheduler {
    pub fn new(settings: &Settings, timing: Timing, now: Duration) -> Self {
        Self {
            timing,
            unit: settings.time_unit,
            granularity: settings.units_to_duration(settings.time_resolution),
            now,
            earliest_restart: Duration::ZERO,
            latest_restart: now,
            model_time: Duration::ZERO,
            requested_time: Duration::ZERO,
            is_real: false,
            is_virtual: false,
        }
    }

    pub fn record_call(&mut self, sent_at: Duration, returned_at: Duration) {
        if self.timing == Timing::Table {
            (self.model_time, self.requested_time) = (Duration::ZERO, Duration::ZERO);
            (self.earliest_restart, self.latest_restart) = (sent_at, returned_at);
        }
    }

    /// Whether the last wait returned early.
    pub fn is_virtual(&self) -> bool {
        self.is_virtual
    }

    /// Returns the maximum time to poll for an event, or `None` if elapsed time has no effect.
    pub fn get_max_poll_time(&self) -> Option<Duration> {
        (self.timing == Timing::Table || self.is_real).then(|| self.granularity / 8)
    }

    /// Advances the model's clock by `duration`, and the system's by means of `wait_fn`.
    pub fn wait<E>(
        &mut self,
        duration: Duration,
        now: Duration,
        wait_fn: WaitFn<'_, E>,
    ) -> Result<(), E> {
        self.now = now;
        self.model_time += duration;
        // A walk on a virtual clock may have chosen a wait that the machine does not name.
        let milliseconds = |time: Duration| time.as_millis() as u64;
        let divisor = gcd(milliseconds(self.granularity), milliseconds(duration));
        self.granularity = Duration::from_millis(divisor);
        match self.timing {
            Timing::Table => self.wait_in_table(duration, wait_fn),
            Timing::Program | Timing::Untimed => self.wait_in_program(duration, wait_fn),
        }
    }

    /// Time that has already passed is subtracted from a wait, and added again if it returns early.
    fn wait_in_table<E>(&mut self, duration: Duration, wait_fn: WaitFn<'_, E>) -> Result<(), E> {
        if !self.is_real {
            if !self.request_wait(duration, wait_fn)? || duration.is_zero() {
                return Ok(());
            }
            self.is_real = duration >= MIN_CONCLUSIVE_WAIT;
        }
        // However slow the last call was, the system's clock must not be behind the model's.
        let uncertainty = self.latest_restart - self.earliest_restart;
        let margin = (self.granularity.saturating_sub(uncertainty) / 2).max(self.granularity / 8);
        let target = self.model_time + margin;
        if self.is_real {
            let elapsed = (self.now - self.latest_restart).max(self.requested_time);
            self.is_real = self.request_wait(target.saturating_sub(elapsed), wait_fn)?;
        }
        if !self.is_real && self.requested_time < target {
            self.request_wait(target - self.requested_time, wait_fn)?;
        }
        Ok(())
    }

    /// Each wait uses half of the remaining margin, so a timer that starts later also has a margin.
    fn wait_in_program<E>(&mut self, duration: Duration, wait_fn: WaitFn<'_, E>) -> Result<(), E> {
        self.timing = Timing::Program;
        let is_conclusive = self.is_real || duration >= MIN_CONCLUSIVE_WAIT;
        self.is_real = self.request_wait(duration, wait_fn)? && is_conclusive;
        let remaining = (self.model_time + self.unit / 2).saturating_sub(self.requested_time);
        let margin = Duration::from_millis(remaining.as_millis() as u64 / 2);
        if self.is_real && !margin.is_zero() {
            self.is_real = self.request_wait(margin, wait_fn)?;
        }
        Ok(())
    }

    /// Returns whether the wait took real time.
    fn request_wait<E>(&mut self, duration: Duration, wait_fn: WaitFn<'_, E>) -> Result<bool, E> {
        let started_at = std::mem::replace(&mut self.now, wait_fn(duration)?);
        self.requested_time += duration;
        let is_real = is_real_wait(duration, self.now - started_at);
        if !duration.is_zero() {
            self.is_virtual = !is_real;
        }
        Ok(is_real)
    }
}

/// Whether a wait for `requested` that returned after `elapsed` may have used a real clock.
pub(crate) fn is_real_wait(requested: Duration, elapsed: Duration) -> bool {
    elapsed >= requested.mul_f64(0.9)
}
