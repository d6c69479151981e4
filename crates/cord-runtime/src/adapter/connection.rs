//! The test's connection to a system. It sends inputs, collects events and logs both, but gives no
//! verdicts.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cord_model::Value;

use crate::adapter::events::{EventSender, QueuedEvent};
use crate::adapter::panic_hook::catch_panic;
use crate::adapter::system::{AdapterError, AdapterResult, Answer, System};
use crate::adapter::watchdog::{Activity, Watchdog};
use crate::driver::pacing::{RealTimeScheduler, is_real_wait};
use crate::model::input::{Call, Input};
use crate::model::interface::Model;
use crate::model::settings::Settings;
use crate::oracle::log::{Failure, Log, LogItem, ObservedEvent, SentInput};
use crate::oracle::tracker::Tracker;

/// The maximum interval between two calls of `System::settled`.
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The bounds of the wait that distinguishes a real clock from a virtual one.
const MIN_CLOCK_TEST: Duration = Duration::from_millis(100);
const MAX_CLOCK_TEST: Duration = Duration::from_secs(1);

/// A running system.
pub struct Connection<'a> {
    pub system: &'a mut dyn System,
    pub events: &'a EventSender,
}

pub(crate) struct SystemConnection<'a> {
    model: &'a dyn Model,
    pub settings: &'a Settings,
    pub log: Log,
    /// No event will come before the next input.
    pub is_settled: bool,
    has_events: bool,
    connection: Connection<'a>,
    watchdog: &'a Watchdog,
    pub scheduler: RealTimeScheduler,
}

impl<'a> SystemConnection<'a> {
    pub fn new(
        tracker: Tracker<'a>,
        settings: &'a Settings,
        connection: Connection<'a>,
        watchdog: &'a Watchdog,
    ) -> Self {
        let Tracker { model, has_events, timing, .. } = tracker;
        let started_at = connection.events.get_time();
        Self {
            model,
            settings,
            log: Log { started_at, ..Log::default() },
            is_settled: !has_events,
            has_events,
            connection,
            watchdog,
            scheduler: RealTimeScheduler::new(settings, timing, started_at),
        }
    }

    /// The time since the system was started.
    pub fn get_time(&self) -> Duration {
        self.connection.events.get_time()
    }

    /// Sends `input` and logs its reply. A refusal is a reply; any other error is a failure.
    pub fn send_input(&mut self, input: &Input, arguments: Arc<[Value]>) -> Result<(), Failure> {
        let (index, sent_at) = (self.log.inputs.len(), self.get_time());
        let sent = SentInput::new(input.clone(), arguments.clone());
        self.log.inputs.push(SentInput { after_settling: self.is_settled, sent_at, ..sent });
        let reply = match *input {
            Input::Wait(units) => self.wait(units).map(|()| Answer::from(Value::Void)),
            Input::Call(Call { action, .. }) => {
                let timeout = self.settings.get_action_timeout(action);
                self.run_request(Activity::Input, timeout, |system| system.call(action, &arguments))
            }
        };
        let returned_at = self.get_time();
        // The time of an error may be that of a hang, and then says nothing about the system's speed.
        if let Input::Call(_) = input {
            self.scheduler.record_call(sent_at, returned_at);
            if reply.is_ok() {
                self.log.max_latency = self.log.max_latency.max(returned_at - sent_at);
            }
        }
        let error = reply.as_ref().err().filter(|error| **error != AdapterError::Refused).cloned();
        if let Ok(answer) = &reply {
            answer
                .outputs
                .iter()
                .chain([&answer.result])
                .for_each(|value| self.record_handle_descriptions(value));
        }
        let sent = &mut self.log.inputs[index];
        (sent.reply, sent.returned_at) = (Some(reply), returned_at);
        if let Some(error) = error {
            return Err(
                Failure::from_adapter_error(error, self.settings).with_item(LogItem::Input(index))
            );
        }
        self.is_settled = !self.has_events;
        self.collect_events()
    }

    fn wait(&mut self, units: u64) -> AdapterResult<()> {
        let mut scheduler = self.scheduler;
        let (duration, now) = (self.settings.units_to_duration(units), self.get_time());
        let result =
            scheduler.wait(duration, now, &mut |part| self.pass_time(Activity::Input, part));
        self.scheduler = scheduler;
        result
    }

    /// Makes the system wait for `duration`, and returns the time after the wait.
    fn pass_time(&mut self, activity: Activity, duration: Duration) -> AdapterResult<Duration> {
        self.run_request(activity, duration + self.settings.quiescence_timeout, |system| {
            system.wait(duration)
        })?;
        Ok(self.get_time())
    }

    /// Probes the clock with a long wait. The wait is not logged, so the test must end afterwards.
    pub fn is_clock_real(&mut self) -> bool {
        let duration = (self.log.max_latency * 4).clamp(MIN_CLOCK_TEST, MAX_CLOCK_TEST);
        let started_at = self.get_time();
        let ended_at = self.pass_time(Activity::Events, duration);
        ended_at.is_ok_and(|ended_at| is_real_wait(duration, ended_at - started_at))
    }

    /// Returns whether `failure` is a panic or the exit of the system's process.
    pub fn is_crash(&self, failure: &Failure) -> bool {
        self.connection.system.has_crashed() || failure.message.starts_with("panicked")
    }

    /// Waits for every event that is in transit. No later event can have crossed an input so far.
    pub fn drain_events(&mut self) -> Result<(), Failure> {
        let deadline = self.get_time() + self.settings.get_max_event_latency();
        while self.await_event(deadline)? && self.get_time() < deadline {}
        self.log.barrier = self.log.inputs.len();
        Ok(())
    }

    /// Moves the events that have arrived into the log.
    pub fn collect_events(&mut self) -> Result<(), Failure> {
        // `settled` is queried before the queue is read, so no event can be missed between the two.
        if !self.is_settled {
            self.is_settled =
                self.run_event_request(Duration::ZERO, |system| Ok(system.settled()))?;
        }
        for raised in self.connection.events.take_events() {
            let (action, arguments) = match raised {
                QueuedEvent::Event(action, arguments) => (action, arguments),
                QueuedEvent::Packed(action, packed) => (
                    action,
                    self.run_event_request(Duration::ZERO, |system| system.unpack(action, packed))?,
                ),
                QueuedEvent::Failure(error) => {
                    return Err(Failure::from_adapter_error(error, self.settings));
                }
            };
            if action.0 as usize >= self.model.actions().len() {
                return Err(Failure::inconclusive(
                    "the adapter raised an event of another machine",
                ));
            }
            arguments.iter().for_each(|value| self.record_handle_descriptions(value));
            let (arrival, earliest) = (self.log.inputs.len(), self.log.barrier);
            let arrived_at = self.get_time();
            self.log.events.push(ObservedEvent {
                action,
                arguments,
                inputs_before_arrival: arrival,
                min_preceding_inputs: earliest,
                arrived_at,
            });
        }
        if self.is_settled {
            self.log.barrier = self.log.inputs.len();
        }
        Ok(())
    }

    /// Waits until `deadline` for another event, and returns whether one arrived.
    pub fn await_event(&mut self, deadline: Duration) -> Result<bool, Failure> {
        let (event_count, started_at) = (self.log.events.len(), self.get_time());
        let mut poll_interval = Duration::from_millis(1);
        loop {
            // The queue is read after the clock, so a stalled test misses nothing that was in time.
            let remaining = deadline.saturating_sub(self.get_time());
            self.collect_events()?;
            if self.log.events.len() > event_count {
                self.log.max_latency = self.log.max_latency.max(self.get_time() - started_at);
                return Ok(true);
            }
            if self.is_settled || remaining.is_zero() {
                return Ok(false);
            }
            let arrival = self.connection.events.create_arrival(poll_interval.min(remaining));
            self.run_event_request(poll_interval, |system| {
                system.idle(arrival);
                Ok(())
            })?;
            poll_interval = MAX_POLL_INTERVAL.min(poll_interval * 2);
        }
    }

    fn run_event_request<T>(
        &mut self,
        extra_time: Duration,
        request: impl FnOnce(&mut dyn System) -> AdapterResult<T>,
    ) -> Result<T, Failure> {
        let timeout = self.settings.quiescence_timeout + extra_time;
        self.run_request(Activity::Events, timeout, request)
            .map_err(|error| Failure::from_adapter_error(error, self.settings))
    }

    fn run_request<T>(
        &mut self,
        activity: Activity,
        timeout: Duration,
        request: impl FnOnce(&mut dyn System) -> AdapterResult<T>,
    ) -> AdapterResult<T> {
        self.watchdog.start_activity(activity, Instant::now(), timeout, &mut self.log);
        let result = catch_panic(|| request(self.connection.system));
        match self.watchdog.finish_activity(&mut self.log) {
            true => result,
            // The watchdog has reported a hang and taken the log, so nothing more may be sent.
            false => std::panic::resume_unwind(Box::new(())),
        }
    }

    fn record_handle_descriptions(&mut self, value: &Value) {
        value.has_matching_part(&mut |part| {
            if let Value::Handle(..) = part {
                let real = self.connection.system.describe(part);
                self.log.handle_descriptions.extend(real.map(|real| (part.clone(), real)));
            }
            false
        });
    }
}
