//! Lag: time that passed on a real clock, but that the model did not count.
//!
//! An explanation may let that time pass in the model, but only where it was measured. A table
//! jumps from one time-out to the next, and every call restarts its clock, so its timing is exact.
//! A model program advances only by the waits of its `rule wait`, while its deadlines are any whole
//! number of units. So lag is rounded up: with `wait(2)`, one unit of lag permits one such wait, and
//! three units permit two. Less than one unit permits none.

use std::time::Duration;

use cord_model::{ActionKind, StateId};

use crate::model::input::Input;
use crate::model::settings::Settings;
use crate::oracle::log::{Failure, Log, SentInput};
use crate::oracle::tracker::{Candidate, StepResult, Timing, Tracker};

/// In nanoseconds since the system started. It falls where a wait is shortened to catch up.
type Lag = i128;

/// The lag at each observation of a run.
pub(crate) struct Timeline {
    unit: Lag,
    /// When each input was sent, and when it returned.
    inputs: Vec<(Lag, Lag)>,
    events: Vec<Lag>,
    /// At the last observation.
    end: Lag,
    /// The most that can have accumulated on one timer.
    max_lag: Lag,
}

/// How much of the lag a path has used.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct LagAccount {
    /// Only lag above this value may still pass in the model.
    spent: Lag,
    /// The next observation must have been made with at least this lag.
    required: Lag,
}

/// Time that may pass in the model in one step.
#[derive(Clone, Copy)]
pub(crate) struct Delay {
    units: u64,
    /// The least lag that `units` stands for.
    min_units: u64,
}

/// How much unused lag from before an input may still pass after it.
#[derive(Clone, Copy)]
pub(crate) enum LagCarry {
    Units(u64),
    All,
}

impl LagAccount {
    /// An account that permits whatever `self` or `other` does.
    pub fn merge(self, other: Self) -> Self {
        Self { spent: self.spent.min(other.spent), required: self.required.min(other.required) }
    }
}

impl Timeline {
    pub fn new(log: &Log, settings: &Settings, timing: Timing) -> Self {
        let to_lag = |time: Duration| time.as_nanos() as Lag;
        // By number of inputs: the time that their waits have counted.
        let mut counted_times = vec![0];
        let mut inputs = Vec::new();
        for sent in &log.inputs {
            let before = counted_times[inputs.len()];
            let after = match sent.input {
                Input::Wait(units) => before + to_lag(settings.units_to_duration(units)),
                Input::Call(_) => before,
            };
            counted_times.push(after);
            inputs.push((to_lag(sent.sent_at) - before, to_lag(sent.returned_at) - after));
        }
        let events: Vec<_> = log
            .events
            .iter()
            .map(|event| to_lag(event.arrived_at) - counted_times[event.inputs_before_arrival])
            .collect();
        let last_lags =
            inputs.last().map(|input| input.1).into_iter().chain(events.last().copied());
        let end = last_lags.max().unwrap_or(0);
        let (mut timer_start, mut max_lag) = (0, 0);
        for (sent, &(before, after)) in log.inputs.iter().zip(&inputs) {
            max_lag = max_lag.max(before.max(after) - timer_start);
            if timing == Timing::Table && matches!(sent.input, Input::Call(_)) {
                timer_start = before;
            }
        }
        max_lag = max_lag.max(end - timer_start);
        Self { unit: to_lag(settings.time_unit), inputs, events, end, max_lag }
    }

    /// Rounded down to milliseconds.
    pub fn get_max_lag(&self) -> Duration {
        Duration::from_millis((self.max_lag / 1_000_000) as u64)
    }

    /// The account after `delay` has passed before the input `input_index`, if the lag suffices.
    pub fn spend_lag(
        &self,
        account: LagAccount,
        input_index: usize,
        delay: Delay,
    ) -> Option<LagAccount> {
        let available = self.inputs.get(input_index).map_or(self.end, |lags| lags.0.max(lags.1));
        let required = account.spent + self.convert_units(delay.min_units);
        let spent = account.spent + self.convert_units(delay.units);
        (required <= available).then_some(LagAccount { spent, required })
    }

    pub fn allows_input(&self, account: LagAccount, input_index: usize) -> bool {
        account.required <= self.inputs[input_index].1.max(0)
    }

    pub fn allows_event(&self, account: LagAccount, event_index: usize) -> bool {
        account.required <= self.events[event_index].max(0)
    }

    /// An input takes effect at any time before it returns, so its own duration stays available.
    pub fn carry_lag(
        &self,
        account: LagAccount,
        input_index: usize,
        carry: LagCarry,
    ) -> LagAccount {
        let lag_before = self.inputs[input_index].0;
        let spent = match carry {
            LagCarry::All => account.spent,
            LagCarry::Units(0) => lag_before,
            LagCarry::Units(units) => account.spent.max(lag_before - self.convert_units(units)),
        };
        LagAccount { spent, ..account }
    }

    fn convert_units(&self, units: u64) -> Lag {
        self.unit.saturating_mul(units.into()).min(Lag::MAX >> 8)
    }
}

impl Tracker<'_> {
    /// Under a scenario, a table's time-outs have become waits, but calls still restart its clock.
    pub fn get_lag_timing(&self) -> Timing {
        match self.timing {
            Timing::Program if self.has_deadline_waits => Timing::Table,
            timing => timing,
        }
    }

    /// The time units until the first time-out of any of `candidates`.
    pub fn get_time_to_deadline(&self, candidates: &[Candidate]) -> Option<u64> {
        let kind = if self.has_deadline_waits { ActionKind::Wait } else { ActionKind::Timeout };
        let remaining_times = candidates.iter().flat_map(|candidate| {
            let delays = self.list_durations(candidate.state, kind).into_iter();
            delays.map(|delay| delay.saturating_sub(candidate.clock))
        });
        remaining_times.filter(|&units| units > 0).min()
    }

    /// The steps by which time can advance from `candidate`, the shortest first.
    pub fn list_delays(&self, candidate: &Candidate) -> Vec<Delay> {
        let state = candidate.state;
        let mut waits = self.list_durations(state, ActionKind::Wait);
        if waits.is_empty() || self.has_deadline_waits {
            let units = self.get_time_to_deadline(std::slice::from_ref(candidate));
            return Vec::from_iter(units.map(|units| Delay { units, min_units: units }));
        }
        waits.sort_unstable();
        waits.dedup();
        let shortest = waits[0];
        waits.retain(|&units| units == shortest || units % shortest != 0);
        waits.into_iter().map(|units| Delay { units, min_units: units - shortest + 1 }).collect()
    }

    fn list_durations(&self, state: StateId, kind: ActionKind) -> Vec<u64> {
        let labels =
            self.list_steps(state, kind).into_iter().map(|step| self.model.label(step.label));
        labels.filter_map(|label| label.units()).filter(|&units| units > 0).collect()
    }

    pub fn apply_delay(&self, from: &Candidate, delay: Delay) -> Result<Vec<Candidate>, Failure> {
        let mut step_result = StepResult::default();
        self.apply_wait(from, delay.units, &mut step_result)?;
        Ok(step_result.candidates)
    }

    /// `targets` are the candidates that `sent` leads to from `from`.
    pub fn get_lag_carry(
        &self,
        from: &Candidate,
        sent: &SentInput,
        targets: &[Candidate],
    ) -> Result<LagCarry, Failure> {
        if self.get_lag_timing() == Timing::Table {
            let is_call = matches!(sent.input, Input::Call(_));
            return Ok(if is_call { LagCarry::Units(0) } else { LagCarry::All });
        }
        let Some(&delay) = self.list_delays(from).first() else {
            // Time is suspended until a due event, and otherwise no timer runs here.
            return Ok(if self.may_raise(from.state) { LagCarry::All } else { LagCarry::Units(0) });
        };
        let mut delayed = StepResult::default();
        for candidate in self.apply_delay(from, delay)? {
            self.apply_input(&candidate, sent, &mut delayed)?;
        }
        // If earlier time makes no difference after the input, every running timer started in it.
        // Otherwise the lag that was too short for a wait of its own counts toward the next.
        Ok(LagCarry::Units(if delayed.candidates == targets { 0 } else { delay.units }))
    }
}
