//! Gives each run of a test a freshly reset adapter process.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::time::Duration;

use cord_runtime::{
    AdapterResult, Connection, Failure, FailureKind, FiniteModel, Log, RunOutcome, Runner,
    Settings, TestCase, execute_test,
};

use crate::adapter::Adapter;
use crate::child::Child;
use crate::process::AdapterProcess;

/// After this many consecutive processes that never answered, the run stops.
const MAX_FAILED_STARTS: usize = 3;

/// Reuses one process for consecutive tests, and starts another after a crash.
pub struct ProcessRunner<'a> {
    specification: &'a dyn FiniteModel,
    adapter: &'a Adapter<'a>,
    /// The process of the last run, if it is still usable.
    child: RefCell<Option<Child>>,
    last_test_name: RefCell<String>,
    /// The number of consecutive processes that ended before their first answer.
    failed_start_count: Cell<usize>,
    /// A system is cleaned up at the next `reset` or at exit, after its test has a verdict.
    clean_up_failures: RefCell<Vec<CleanUpFailure>>,
}

pub struct CleanUpFailure {
    pub test_name: String,
    pub failure: Failure,
}

impl<'a> ProcessRunner<'a> {
    pub fn new(specification: &'a dyn FiniteModel, adapter: &'a Adapter<'a>) -> Self {
        Self {
            specification,
            adapter,
            child: RefCell::default(),
            last_test_name: RefCell::default(),
            failed_start_count: Cell::new(0),
            clean_up_failures: RefCell::default(),
        }
    }

    pub fn cannot_start(&self) -> bool {
        self.failed_start_count.get() >= MAX_FAILED_STARTS
    }

    pub fn take_clean_up_failures(&self) -> Vec<CleanUpFailure> {
        self.clean_up_failures.take()
    }

    /// Ends the process. An error or a failing exit status is a cleanup failure of the last test.
    pub fn shut_down(&self, settings: &Settings) {
        let Some(child) = self.child.take() else { return };
        let process = AdapterProcess::new(self.specification, self.adapter, child, settings);
        if let Some(error) = process.shut_down() {
            self.add_clean_up_failure(Failure::from_adapter_error(error, settings));
        }
    }

    fn add_clean_up_failure(&self, failure: Failure) {
        let test_name = self.last_test_name.borrow().clone();
        self.clean_up_failures.borrow_mut().push(CleanUpFailure { test_name, failure });
    }

    /// Sends `reset` to the last run's process, or else to a new one.
    fn start_system<'s>(&'s self, settings: &'s Settings) -> Result<AdapterProcess<'s>, Failure> {
        let (process, reset) = match self.reset_running_process(settings) {
            Some(running) => running,
            None => self.start_process(settings)?,
        };
        let Err(error) = reset else { return Ok(process) };
        self.child.replace(Some(process.child));
        Err(Failure::inconclusive(format!("the system did not start: {}", error.text())))
    }

    /// Returns `None` if there is no process, or if it does not survive the cleanup.
    fn reset_running_process<'s>(
        &'s self,
        settings: &'s Settings,
    ) -> Option<(AdapterProcess<'s>, AdapterResult<()>)> {
        let mut process =
            AdapterProcess::new(self.specification, self.adapter, self.child.take()?, settings);
        let reset = process.reset_after_test();
        if let Some(error) = process.clean_up_error.take() {
            self.add_clean_up_failure(Failure::from_adapter_error(error, settings));
        }
        let (Err(error), Some(kind)) = (&reset, process.fatal_failure) else {
            return Some((process, reset));
        };
        let message = format!("{}, at the `reset` after this test", error.text());
        self.add_clean_up_failure(Failure::new(kind, message));
        None
    }

    fn start_process<'s>(
        &'s self,
        settings: &'s Settings,
    ) -> Result<(AdapterProcess<'s>, AdapterResult<()>), Failure> {
        let create_failure = |reason: &dyn Display| {
            Failure::inconclusive(format!(
                "cannot start the adapter `{}`: {reason}",
                self.adapter.program
            ))
        };
        let child = self.adapter.spawn().map_err(|error| {
            self.failed_start_count.set(MAX_FAILED_STARTS);
            create_failure(&error)
        })?;
        let mut process = AdapterProcess::new(self.specification, self.adapter, child, settings);
        let reset = process.reset(self.adapter.start_timeout);
        let (Err(error), Some(kind)) = (&reset, process.fatal_failure) else {
            self.failed_start_count.set(0);
            return Ok((process, reset));
        };
        self.failed_start_count.set(self.failed_start_count.get() + 1);
        let message = format!("{}, at `reset`", error.text());
        let has_started = !process.has_exited && kind != FailureKind::Hang;
        Err(if has_started { Failure::new(kind, message) } else { create_failure(&message) })
    }
}

impl Runner for ProcessRunner<'_> {
    fn specification(&self) -> &dyn FiniteModel {
        self.specification
    }

    fn is_interrupted(&self) -> bool {
        self.adapter.is_interrupted()
    }

    fn run(&self, name: &str, test: &TestCase, settings: &Settings) -> RunOutcome {
        let started = self.start_system(settings);
        name.clone_into(&mut self.last_test_name.borrow_mut());
        let mut process = match started {
            Ok(process) => process,
            Err(failure) => return RunOutcome { log: Log::default(), failure: Some(failure) },
        };
        let events = process.events.clone();
        let connection = Connection { system: &mut process, events: &events };
        let mut outcome = execute_test(self.specification, settings, test, connection);
        // An adapter error after the last response belongs to this test, not the next.
        let is_usable = process.fatal_failure.is_none();
        let late_error = is_usable.then(|| process.drain(Duration::ZERO).err()).flatten();
        for error in [process.unsolicited_error.take(), late_error].into_iter().flatten() {
            outcome.add_crash(Failure::from_adapter_error(error, settings));
        }
        match (process.fatal_failure, &mut outcome.failure) {
            (None, _) => *self.child.borrow_mut() = Some(process.child),
            (Some(kind), Some(failure)) if failure.kind == FailureKind::Error => {
                failure.kind = kind
            }
            (Some(_), _) => {}
        }
        outcome
    }
}
