//! The system under test, accessed through an adapter process.

use std::time::{Duration, Instant};

use cord_model::{ActionId, Value};
use cord_runtime::json::{ObjectWriter, write_line};
use cord_runtime::wire::{HandleCodec, write_invocation};
use cord_runtime::{
    AdapterError, AdapterResult, Answer, Arrival, EventSender, FailureKind, FiniteModel,
    MAX_UNREAD_EVENTS, Settings, System,
};

use crate::adapter::Adapter;
use crate::child::{Child, MAX_LINE_BYTES};
use crate::protocol::{HandleTable, Message, Reply, UnsolicitedError, format_excerpt};

/// How often a long wait checks whether the run was interrupted.
const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// An adapter may take `QuiescenceTimeout`, clamped to these, to exit once its input has ended.
const MIN_EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_EXIT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct AdapterProcess<'a> {
    specification: &'a dyn FiniteModel,
    adapter: &'a Adapter<'a>,
    settings: &'a Settings,
    pub child: Child,
    pub events: EventSender,
    handles: HandleTable,
    is_settled: bool,
    /// While set, events may still belong to the previous test.
    is_cleaning_up: bool,
    /// The first error that was not a response to a request.
    pub unsolicited_error: Option<AdapterError>,
    /// The kind of failure that made the process unusable, if any.
    pub fatal_failure: Option<FailureKind>,
    pub has_exited: bool,
    /// The first error of the previous system's cleanup.
    pub clean_up_error: Option<AdapterError>,
    /// The last panic message, which explains an abort even under `AllowBackgroundPanics`.
    last_panic: Option<String>,
}

impl<'a> AdapterProcess<'a> {
    pub fn new(
        specification: &'a dyn FiniteModel,
        adapter: &'a Adapter<'a>,
        child: Child,
        settings: &'a Settings,
    ) -> Self {
        Self {
            specification,
            adapter,
            settings,
            child,
            events: EventSender::default(),
            handles: HandleTable::default(),
            is_settled: false,
            is_cleaning_up: false,
            unsolicited_error: None,
            clean_up_error: None,
            last_panic: None,
            fatal_failure: None,
            has_exited: false,
        }
    }

    /// Closes the input, and returns the first error of the cleanup or a failing exit status.
    pub fn shut_down(mut self) -> Option<AdapterError> {
        let timeout = match self.adapter.is_interrupted() {
            true => MIN_EXIT_TIMEOUT,
            false => self.settings.setup_timeout.clamp(MIN_EXIT_TIMEOUT, MAX_EXIT_TIMEOUT),
        };
        self.is_cleaning_up = true;
        let status = self.child.close(timeout);
        if self.adapter.is_interrupted() {
            return None;
        }
        while let Some(line) = self.child.read_line() {
            let message = Message::read(line, self.specification.actions(), &mut self.handles);
            if let Ok(Message::Unsolicited(unsolicited)) = message {
                self.add_unsolicited_error(unsolicited);
            }
        }
        let exit_error = status.filter(|status| !status.success()).map(|status| {
            let message = format!("the adapter exited with a failure after this test ({status})");
            AdapterError::Failed(self.append_last_panic(message))
        });
        self.clean_up_error.or(self.unsolicited_error).or(exit_error)
    }

    /// Resets a process that has run a test, whose system may send messages until the response.
    pub fn reset_after_test(&mut self) -> AdapterResult<()> {
        self.is_cleaning_up = true;
        self.reset(self.settings.setup_timeout)
    }

    pub fn reset(&mut self, timeout: Duration) -> AdapterResult<()> {
        self.send_request(&|writer, _| writer.write_field("op", "reset"), timeout).map(drop)
    }

    fn send_request(
        &mut self,
        write_fields: &dyn Fn(&mut ObjectWriter<'_, '_>, &HandleTable),
        timeout: Duration,
    ) -> AdapterResult<Reply> {
        let mut line = Vec::with_capacity(128);
        write_line(&mut line, &|writer| write_fields(writer, &self.handles));
        self.child.send(&line);
        let deadline = Instant::now() + timeout;
        let (mut event_count, mut has_timed_out) = (0, false);
        loop {
            if let Some(reply) = self.read_lines(&mut event_count)? {
                self.is_settled = reply.as_ref().is_ok_and(|reply| reply.is_settled);
                self.is_cleaning_up = false;
                let trailing_result = self.read_unsolicited_messages();
                return reply.and_then(|reply| trailing_result.map(|()| reply));
            }
            if event_count > MAX_UNREAD_EVENTS {
                let message = format!(
                    "the adapter flooded the test with {MAX_UNREAD_EVENTS} events and no answer"
                );
                return Err(self.record_fatal_failure(FailureKind::Error, message));
            }
            if has_timed_out {
                let hint = match self.child.partial_line() {
                    [] => String::new(),
                    line => format!("; it sent `{}` with no line end", format_excerpt(line)),
                };
                return Err(self.record_fatal_failure(
                    FailureKind::Hang,
                    format!("the adapter did not answer within {timeout:?}{hint}"),
                ));
            }
            // The pipe is read once more after the deadline, so that a descheduled thread misses no
            // response that arrived in time.
            let remaining = deadline.saturating_duration_since(Instant::now());
            has_timed_out = remaining.is_zero();
            self.receive(remaining)?;
        }
    }

    /// Forwards the received events up to the first reply, and returns that reply.
    fn read_lines(
        &mut self,
        event_count: &mut usize,
    ) -> AdapterResult<Option<AdapterResult<Reply>>> {
        while let Some(line) = self.child.read_line() {
            match Message::read(line, self.specification.actions(), &mut self.handles) {
                Ok(Message::Blank) => {}
                Ok(Message::Reply(reply)) => return Ok(Some(reply)),
                Ok(Message::Unsolicited(unsolicited)) => self.add_unsolicited_error(unsolicited),
                Ok(Message::Event(action, arguments)) => {
                    *event_count += 1;
                    if !self.is_cleaning_up || self.is_initial_event(action) {
                        self.events.raise(action, arguments);
                    }
                }
                Err(message) => return Err(self.record_fatal_failure(FailureKind::Error, message)),
            }
        }
        Ok(None)
    }

    fn add_unsolicited_error(&mut self, unsolicited: UnsolicitedError) {
        let UnsolicitedError { error, is_panic, is_from_clean_up } = unsolicited;
        if is_panic {
            self.last_panic = Some(error.text().into());
            if self.settings.allow_background_panics {
                return;
            }
        }
        if is_from_clean_up && self.is_cleaning_up {
            self.clean_up_error.get_or_insert(error);
        } else {
            self.unsolicited_error.get_or_insert(error.clone());
            self.events.fail(error);
        }
    }

    fn append_last_panic(&self, message: String) -> String {
        match &self.last_panic {
            Some(panic) => format!("{message} after it {panic}"),
            None => message,
        }
    }

    /// Whether a new system may raise this event before any input.
    fn is_initial_event(&self, event: ActionId) -> bool {
        let specification = self.specification;
        let is_input = |label| specification.kind(label).is_controllable();
        let (mut pending, mut index) = (specification.initial().to_vec(), 0);
        while let Some(&state) = pending.get(index).filter(|_| index < 100) {
            for step in specification.state(state).steps.iter().filter(|step| !is_input(step.label))
            {
                if specification.label(step.label).action == event {
                    return true;
                }
                pending.push(step.target);
            }
            index += 1;
        }
        false
    }

    fn read_unsolicited_messages(&mut self) -> AdapterResult<()> {
        let message = match self.read_lines(&mut 0)? {
            None => return Ok(()),
            Some(Ok(reply)) => format!(
                "the adapter sent `{}` when no request was open",
                format_excerpt(reply.line.as_bytes())
            ),
            Some(Err(error)) => {
                self.fatal_failure = Some(FailureKind::Error);
                return Err(error);
            }
        };
        Err(self.record_fatal_failure(FailureKind::Error, message))
    }

    fn receive(&mut self, timeout: Duration) -> AdapterResult<()> {
        if self.adapter.is_interrupted() {
            return Err(AdapterError::inconclusive("the run was interrupted"));
        }
        if self.child.partial_line().len() > MAX_LINE_BYTES {
            let message =
                format!("the adapter sent a line of more than {} MiB", MAX_LINE_BYTES >> 20);
            return Err(self.record_fatal_failure(FailureKind::Error, message));
        }
        let is_open = match self.child.receive(timeout.min(INTERRUPT_POLL_INTERVAL)) {
            // A descendant process may keep the pipe open after the adapter has exited.
            Ok(false) if !timeout.is_zero() && self.child.has_failed() => {
                self.child.receive(Duration::ZERO).unwrap_or(false)
            }
            received => received.is_ok(),
        };
        if is_open {
            return Ok(());
        }
        self.has_exited = true;
        let message = match self.child.wait_for_exit(MIN_EXIT_TIMEOUT) {
            Some(status) => self.append_last_panic(format!("the adapter died ({status})")),
            None => "the adapter closed its standard output".into(),
        };
        Err(self.record_fatal_failure(FailureKind::Error, message))
    }

    /// Reads the messages that the adapter sends while no request is pending.
    pub fn drain(&mut self, timeout: Duration) -> AdapterResult<()> {
        self.receive(timeout)?;
        self.read_unsolicited_messages()
    }

    fn poll_messages(&mut self, timeout: Duration) {
        if self.fatal_failure.is_none()
            && let Err(error) = self.drain(timeout)
        {
            self.events.fail(error);
        }
    }

    fn record_fatal_failure(&mut self, kind: FailureKind, message: String) -> AdapterError {
        self.fatal_failure = Some(kind);
        AdapterError::Failed(message)
    }
}

impl System for AdapterProcess<'_> {
    fn call(&mut self, id: ActionId, arguments: &[Value]) -> AdapterResult<Answer> {
        let actions = self.specification.actions();
        let action = &actions[id.0 as usize];
        let request = |writer: &mut ObjectWriter<'_, '_>, handles: &HandleTable| {
            writer.write_field("op", "call");
            write_invocation(writer, "action", actions, id, arguments, handles);
        };
        self.send_request(&request, self.settings.get_action_timeout(id))?
            .decode_response(action, &mut self.handles)
    }

    fn wait(&mut self, duration: Duration) -> AdapterResult<()> {
        let request = |writer: &mut ObjectWriter<'_, '_>, _: &HandleTable| {
            writer.write_field("op", "wait");
            writer.write_field("ms", &duration.as_millis());
        };
        self.send_request(&request, duration + self.settings.quiescence_timeout).map(drop)
    }

    fn settled(&mut self) -> bool {
        if !self.is_settled {
            self.poll_messages(Duration::ZERO);
        }
        self.is_settled
    }

    fn idle(&mut self, arrival: Arrival) {
        self.poll_messages(arrival.time_left());
    }

    fn has_crashed(&self) -> bool {
        self.fatal_failure.is_some()
    }

    fn describe(&self, handle: &Value) -> Option<String> {
        let Value::Handle(_, number) = handle else { return None };
        Some(format_excerpt(self.handles.get_json(*number)?.get().as_bytes()))
    }
}
