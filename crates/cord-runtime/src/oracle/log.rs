//! The log and the verdict of one test run.

use std::sync::Arc;
use std::time::Duration;

use cord_model::{ActionId, Label, LabelId, Name, StateId, Value};

use crate::adapter::system::{AdapterError, AdapterResult, Answer};
use crate::model::input::Input;
use crate::model::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    Inconclusive,
}

#[derive(Clone, Debug, Default)]
pub struct RunOutcome {
    pub log: Log,
    /// `None` if the test passed.
    pub failure: Option<Failure>,
}

impl RunOutcome {
    pub fn get_verdict(&self) -> Verdict {
        self.failure.as_ref().map_or(Verdict::Passed, |failure| failure.kind.to_verdict())
    }
}

/// Why a test did not pass.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// A lowercase headline with no full stop.
    pub message: String,
    /// The call or event that caused the failure.
    pub item: Option<LogItem>,
    /// Why a rerun may decide the test. If it is set, `kind` is `Inconclusive`.
    pub retry_reason: Option<RetryReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    WrongAnswer,
    WrongEvent,
    MissingEvent,
    /// An error, a panic, or a crash of the adapter process.
    Error,
    Hang,
    DeadEnd,
    /// The only kind whose verdict is not `Failed`.
    Inconclusive,
}

impl FailureKind {
    pub fn to_verdict(self) -> Verdict {
        if self == FailureKind::Inconclusive { Verdict::Inconclusive } else { Verdict::Failed }
    }
}

/// Why an unexpected observation does not show that the system is faulty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetryReason {
    /// If an event crossed the input with this index, the test sent an input that the model does
    /// not specify, and the model allows every other observation.
    Race { crossed_input: usize },
    /// The model allows every observation under a timing within the measured lag.
    Lag,
    /// The test lagged behind a real clock, and the machine does not specify the effect of that
    /// time.
    PossibleLag,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), item: None, retry_reason: None }
    }

    pub fn inconclusive(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Inconclusive, message)
    }

    /// Converts an adapter's `error` to a test failure.
    pub fn from_adapter_error(error: AdapterError, settings: &Settings) -> Self {
        let inconclusive_text = settings.walks.inconclusive_error.as_ref();
        match error {
            AdapterError::Failed(message)
                if !inconclusive_text
                    .is_some_and(|inconclusive_text| message.contains(inconclusive_text)) =>
            {
                Self::new(FailureKind::Error, message)
            }
            AdapterError::Failed(message) | AdapterError::Inconclusive(message) => {
                Self::inconclusive(message)
            }
            AdapterError::Refused => {
                Self::new(FailureKind::Error, "the system refused, but had no call")
            }
        }
    }

    /// Makes the failure Inconclusive, and appends `reason` to its message.
    pub(crate) fn with_retry_reason(self, retry_reason: RetryReason, reason: &str) -> Self {
        let message = format!("{}, but {reason}", self.message);
        Self {
            kind: FailureKind::Inconclusive,
            message,
            item: self.item,
            retry_reason: Some(retry_reason),
        }
    }

    pub(crate) fn with_item(self, item: LogItem) -> Self {
        Self { item: Some(item), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// When the test began. All times count from just before the system was started.
    pub started_at: Duration,
    pub inputs: Vec<SentInput>,
    /// In the order of their arrival.
    pub events: Vec<ObservedEvent>,
    /// The number of inputs that are known to precede every future event.
    pub barrier: usize,
    /// The inputs and events that were legal, in the order that the model puts them.
    pub entries: Vec<LogEntry>,
    /// The candidate states at the end of the run, or before the failing step.
    pub states: Vec<StateId>,
    /// For a word: the quiescent candidate states at the start and after each input.
    pub quiescent_states: Vec<Vec<StateId>>,
    pub covered: Vec<(StateId, LabelId)>,
    pub requirements: Vec<Name>,
    /// The description of each handle's concrete value, if the adapter provides one.
    pub handle_descriptions: Vec<(Value, String)>,
    /// Whether a legal response made the test deviate from its plan or its saved trace.
    pub has_left_plan: bool,
    /// The duration of the wait that was not sent because an event arrived too early.
    pub unsent_wait: Option<u64>,
    /// The last wait returned before its duration had passed.
    pub has_virtual_clock: bool,
    /// The maximum latency of a call or an awaited event.
    pub max_latency: Duration,
}

#[derive(Clone, Debug)]
pub struct SentInput {
    pub input: Input,
    /// The call's arguments, with the system's handles.
    pub arguments: Arc<[Value]>,
    /// `None` until the call returns.
    pub reply: Option<AdapterResult<Answer>>,
    /// Whether the system had reported that it was settled before this input.
    pub after_settling: bool,
    pub sent_at: Duration,
    pub returned_at: Duration,
}

impl SentInput {
    pub(crate) fn new(input: Input, arguments: Arc<[Value]>) -> Self {
        Self {
            input,
            arguments,
            reply: None,
            after_settling: false,
            sent_at: Duration::ZERO,
            returned_at: Duration::ZERO,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ObservedEvent {
    pub action: ActionId,
    pub arguments: Vec<Value>,
    /// How many inputs had been sent when it arrived.
    pub inputs_before_arrival: usize,
    /// The number of inputs that are known to precede the event.
    pub min_preceding_inputs: usize,
    pub arrived_at: Duration,
}

/// An index into [`Log::inputs`] or [`Log::events`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogItem {
    Input(usize),
    Event(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct LogEntry {
    pub item: LogItem,
    pub from: StateId,
    /// The most specific matching label. `None` for a refusal, a wait in a table, and a call that
    /// an event disabled.
    pub label: Option<LabelId>,
}

impl Log {
    /// Returns the indexes of the unconsumed events, in order of arrival.
    pub(crate) fn list_leftover_events(&self) -> Vec<usize> {
        let mut is_consumed = vec![false; self.events.len()];
        if !is_consumed.is_empty() {
            for entry in &self.entries {
                if let LogItem::Event(index) = entry.item {
                    is_consumed[index] = true;
                }
            }
        }
        (0..self.events.len()).filter(|&index| !is_consumed[index]).collect()
    }

    /// Whether `entry` is a call that an event crossed and disabled. It counts as having no effect.
    pub fn is_disabled_call(&self, entry: &LogEntry) -> bool {
        let LogItem::Input(index) = entry.item else { return false };
        let SentInput { input, reply, .. } = &self.inputs[index];
        entry.label.is_none() && matches!((input, reply), (Input::Call(_), Some(Ok(_))))
    }

    /// The entries, with each disabled call before the events that crossed it. A replay that waited
    /// for those events could not send the call.
    pub(crate) fn list_entries_for_replay(&self) -> Vec<LogEntry> {
        let mut entries: Vec<LogEntry> = Vec::with_capacity(self.entries.len());
        for entry in &self.entries {
            let has_crossed = |earlier: &&LogEntry| match (earlier.item, entry.item) {
                (LogItem::Event(event), LogItem::Input(input)) => {
                    self.is_disabled_call(entry) && self.events[event].inputs_before_arrival > input
                }
                _ => false,
            };
            let crossing_count = entries.iter().rev().take_while(has_crossed).count();
            entries.insert(entries.len() - crossing_count, *entry);
        }
        entries
    }

    /// Returns the observed call or event `item` as a label, or `None` for a wait.
    pub fn get_observed_label(&self, item: LogItem) -> Option<Label> {
        match item {
            LogItem::Event(index) => {
                let event = &self.events[index];
                Some(Label::new(event.action, event.arguments.clone()))
            }
            LogItem::Input(index) => {
                let sent = &self.inputs[index];
                let Input::Call(call) = &sent.input else { return None };
                let call = Label::new(call.action, sent.arguments.to_vec());
                Some(match sent.reply.clone() {
                    Some(Ok(Answer { result, outputs })) => Label { result, outputs, ..call },
                    _ => call,
                })
            }
        }
    }
}
