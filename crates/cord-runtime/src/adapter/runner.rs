//! Gives each run of a test a fresh system.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use cord_model::{ActionId, Graph, Value};

use crate::adapter::connection::Connection;
use crate::adapter::events::EventSender;
use crate::adapter::panic_attribution::{PanicScope, TaggedPanic, set_thread_tag};
use crate::adapter::panic_hook::{BACKGROUND_SUFFIX, catch_panic};
use crate::adapter::system::{AdapterError, AdapterResult, Answer, Start, TestInfo};
use crate::adapter::watchdog::{Activity, Watchdog};
use crate::generate::execute::{TestCase, execute_with_watchdog};
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::settings::Settings;
use crate::oracle::log::{Failure, FailureKind, Log, RunOutcome, Verdict};
use crate::shrink::replay::{DeviationPolicy, Replay};

/// The stack size of a main thread, so that a system behaves as it does in a program.
pub(crate) const STACK_SIZE: usize = 8 << 20;

pub trait Runner {
    fn specification(&self) -> &dyn FiniteModel;

    /// Runs a test once against a fresh system, and cleans up.
    fn run(&self, name: &str, test: &TestCase, settings: &Settings) -> RunOutcome;

    /// Returns whether a system that hangs is left running.
    fn leaks_thread_on_timeout(&self) -> bool {
        false
    }

    /// Whether the user wants the run to end.
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// The system's reply to one input, and the events that followed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Response {
    pub reply: AdapterResult<Answer>,
    /// The events up to quiescence.
    pub events: Vec<(ActionId, Vec<Value>)>,
}

impl dyn Runner + '_ {
    /// Returns the system's responses to `inputs` without judging them. There are fewer responses
    /// than `inputs` if the system crashed.
    pub fn collect_responses(
        &self,
        name: &str,
        inputs: &[Input],
        settings: &Settings,
    ) -> Vec<Response> {
        self.run(name, &TestCase::Probe(inputs.to_vec()), settings).log.list_responses()
    }
}

impl Log {
    /// The reply to each input that got one, with the events that arrived before the next.
    pub fn list_responses(&self) -> Vec<Response> {
        let replies = self.inputs.iter().map_while(|sent| sent.reply.clone());
        let mut responses: Vec<_> =
            replies.map(|reply| Response { reply, events: Vec::new() }).collect();
        for event in &self.events {
            if let Some(response) = event
                .inputs_before_arrival
                .checked_sub(1)
                .and_then(|index| responses.get_mut(index))
            {
                response.events.push((event.action, event.arguments.clone()));
            }
        }
        responses
    }
}

/// Runs a system in this process on a dedicated thread, which is detached if the system hangs.
pub(crate) struct ThreadRunner {
    pub specification: Arc<Graph>,
    pub start: Start,
    pub panic_scope: PanicScope,
}

impl Runner for ThreadRunner {
    fn specification(&self) -> &dyn FiniteModel {
        &*self.specification
    }

    fn leaks_thread_on_timeout(&self) -> bool {
        true
    }

    fn run(&self, name: &str, test: &TestCase, settings: &Settings) -> RunOutcome {
        let (outcome, unattributed) = self.run_observed(name, test, settings, Vec::new());
        if unattributed.is_empty() || outcome.get_verdict() == Verdict::Failed {
            return outcome;
        }
        // A walk would choose other inputs the second time.
        let replay = matches!(test, TestCase::Walk { .. }).then(|| {
            let replay = Replay::from_outcome(self.specification(), test, &outcome);
            TestCase::Replay(Replay { deviation: DeviationPolicy::Resume, ..replay })
        });
        let (isolated, _) =
            self.run_observed(name, replay.as_ref().unwrap_or(test), settings, unattributed);
        if isolated.get_verdict() == Verdict::Failed { isolated } else { outcome }
    }
}

impl ThreadRunner {
    /// Also returns the panics during the run that could not be attributed to any system.
    fn run_observed(
        &self,
        name: &str,
        test: &TestCase,
        settings: &Settings,
        unattributed_panics: Vec<TaggedPanic>,
    ) -> (RunOutcome, Vec<TaggedPanic>) {
        let events = EventSender::default();
        let (mut outcome, panics) =
            self.panic_scope.observe_run(&events, unattributed_panics, |tag| {
                self.supervise_run(ThreadRun {
                    specification: self.specification.clone(),
                    start: self.start,
                    info: TestInfo::new(name),
                    test: test.clone(),
                    settings: settings.clone(),
                    events: events.clone(),
                    watchdog: Arc::default(),
                    tag,
                })
            });
        if let Some(panic) = panics.attributed {
            outcome.add_crash(Failure::from_adapter_error(panic.to_background_error(), settings));
        }
        (outcome, panics.unattributed)
    }

    /// Executes `run` on a new thread, and abandons that thread if it exceeds a timeout.
    fn supervise_run(&self, run: ThreadRun) -> RunOutcome {
        let ThreadRun { settings, info, .. } = &run;
        let timeouts = settings.action_timeouts.iter().map(|(_, timeout)| *timeout);
        let poll_interval = (timeouts.fold(settings.quiescence_timeout, Duration::min) / 8)
            .max(Duration::from_millis(1));
        let name = self.panic_scope.get_thread_prefix() + &info.name().replace('\0', "");
        let thread = thread::Builder::new().name(name).stack_size(STACK_SIZE);
        let watchdog = run.watchdog.clone();
        let (sender, receiver) = mpsc::channel();
        let create_inconclusive = |message: String| RunOutcome {
            log: Log::default(),
            failure: Some(Failure::inconclusive(message)),
        };
        let thread = match thread.spawn(move || run.run(&sender)) {
            Ok(thread) => thread,
            Err(error) => {
                return create_inconclusive(format!("cannot start the test's thread: {error}"));
            }
        };
        let mut first_failure: Option<Failure> = None;
        loop {
            let (failure, log) = match receiver.recv_timeout(poll_interval) {
                Ok(Progress::Failed(failure)) => {
                    first_failure = Some(failure);
                    continue;
                }
                Ok(Progress::Ended(failure, log)) => {
                    _ = thread.join();
                    (failure, *log)
                }
                Err(RecvTimeoutError::Timeout) => match watchdog.check_timeout() {
                    Some((failure, log)) => (Some(failure), log),
                    None => continue,
                },
                Err(RecvTimeoutError::Disconnected) => {
                    let outcome = create_inconclusive("the test's thread panicked".into());
                    let failure = first_failure.map(|failure| Failure { item: None, ..failure });
                    return RunOutcome { failure: failure.or(outcome.failure), ..outcome };
                }
            };
            let mut outcome = RunOutcome { log, failure: first_failure };
            if let Some(failure) = failure {
                outcome.add_crash(failure);
            }
            return outcome;
        }
    }
}

impl RunOutcome {
    /// Adds a background panic or a failed cleanup. If the run already has a failure, the result
    /// has both messages and the kind of `crash`, so that a race, clock lag or a known failure
    /// cannot hide the crash.
    pub fn add_crash(&mut self, crash: Failure) {
        // A panic that propagated is reported twice, with and without its location.
        let detail = crash.message.split_once(": ").map_or(&*crash.message, |(_, detail)| detail);
        let detail = detail.trim_end_matches(BACKGROUND_SUFFIX);
        let is_duplicate = |first_failure: &Failure| {
            first_failure.message == crash.message
                || (!detail.is_empty()
                    && first_failure.message.contains("panicked")
                    && first_failure.message.contains(detail))
        };
        self.failure = Some(match self.failure.take() {
            None => crash,
            Some(first_failure)
                if crash.kind.to_verdict() != Verdict::Failed || is_duplicate(&first_failure) =>
            {
                first_failure
            }
            Some(first_failure) => {
                let cause = if first_failure.kind == FailureKind::Hang {
                    first_failure.kind
                } else {
                    crash.kind
                };
                let message = format!("{}; also: {}", first_failure.message, crash.message);
                Failure { item: first_failure.item, ..Failure::new(cause, message) }
            }
        });
    }
}

enum Progress {
    /// Sent before the cleanup, which may also fail.
    Failed(Failure),
    Ended(Option<Failure>, Box<Log>),
}

struct ThreadRun {
    specification: Arc<Graph>,
    start: Start,
    info: TestInfo,
    test: TestCase,
    settings: Settings,
    events: EventSender,
    watchdog: Arc<Watchdog>,
    tag: u32,
}

impl ThreadRun {
    fn run(self, progress: &mpsc::Sender<Progress>) {
        let Self { specification, start, info, test, settings, events, watchdog, tag } = self;
        set_thread_tag(tag);
        let mut log = Log::default();
        watchdog.start_activity(Activity::Start, Instant::now(), settings.setup_timeout, &mut log);
        let started = catch_panic(|| start(events.clone(), &info));
        if !watchdog.finish_activity(&mut log) {
            return;
        }
        let failure = match started {
            Err(error) => {
                Some(Failure::inconclusive(format!("the system did not start: {}", error.text())))
            }
            Ok(mut system) => {
                let connection = Connection { system: &mut *system, events: &events };
                let outcome =
                    execute_with_watchdog(&*specification, &settings, &test, connection, &watchdog);
                log = outcome.log;
                if let Some(failure) = outcome.failure {
                    _ = progress.send(Progress::Failed(failure));
                }
                watchdog.start_activity(
                    Activity::CleanUp,
                    Instant::now(),
                    settings.setup_timeout,
                    &mut log,
                );
                let dropped = catch_panic(|| {
                    drop(system);
                    Ok(())
                });
                watchdog.finish_activity(&mut log);
                dropped.err().map(|error| {
                    Failure::new(FailureKind::Error, format!("the cleanup {}", error.text()))
                })
            }
        };
        drop(info);
        _ = progress.send(Progress::Ended(failure, Box::new(log)));
    }
}

impl AdapterError {
    /// Returns the error message.
    pub fn text(&self) -> &str {
        match self {
            AdapterError::Failed(message) | AdapterError::Inconclusive(message) => message,
            AdapterError::Refused => "refused",
        }
    }
}
