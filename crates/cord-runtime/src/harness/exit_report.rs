//! What a generated crate reports when its test process exits: tests that were still running,
//! background panics that came after their tests had ended, and entries of `KnownFailures` that
//! matched no failure.

use std::io::{self, Write};
use std::sync::{Mutex, Once};

use crate::adapter::panic_attribution::{THREAD_EXIT_TIMEOUT, take_unreported_panics};
use crate::adapter::process_control;
use crate::adapter::watchdog::lock;
use crate::harness::report_directory::ReportDirectory;
use crate::model::settings::read_environment_variable;
use crate::report::run_report::{KnownFailureStatus, Report, TestRecord};

/// The exit status of libtest after a failed test.
const FAILURE_STATUS: i32 = 101;

/// The name of the report's record for a panic that no test has reported.
const RECORD_NAME: &str = "background_panic";

/// For each machine: the entries of `KnownFailures`, and whether they have matched so far.
static KNOWN_FAILURES: Mutex<Vec<(String, KnownFailureStatus)>> = Mutex::new(Vec::new());

static RUNNING_TESTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A `#[test]` function that has not returned. If the system calls `exit(0)` meanwhile, the process
/// exits with a failure instead.
pub(crate) struct RunningTest<'a>(&'a str);

impl<'a> RunningTest<'a> {
    pub fn register(path: &'a str) -> Self {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| process_control::register_exit_handler(report_at_exit));
        lock(&RUNNING_TESTS).push(path.into());
        Self(path)
    }
}

impl Drop for RunningTest<'_> {
    fn drop(&mut self) {
        lock(&RUNNING_TESTS).retain(|path| path != self.0);
    }
}

pub(crate) fn record_known_failures(machine: &str, statuses: Vec<KnownFailureStatus>) {
    let mut known_failures = lock(&KNOWN_FAILURES);
    for status in statuses {
        match known_failures
            .iter_mut()
            .find(|(name, other)| name == machine && other.entry == status.entry)
        {
            Some((_, other)) => other.has_occurred |= status.has_occurred,
            None => known_failures.push((machine.into(), status)),
        }
    }
}

extern "C" fn report_at_exit() {
    let mut stderr = io::stderr();
    let running_tests = lock(&RUNNING_TESTS).join(", ");
    if !running_tests.is_empty() {
        _ = writeln!(stderr, "FAILED {running_tests}: the process exited during the test");
        process_control::exit_immediately(FAILURE_STATUS);
    }
    // Under nextest the process has run only one test. The merged report has the whole run.
    if read_environment_variable("NEXTEST_RUN_ID").is_none() {
        for (machine, status) in lock(&KNOWN_FAILURES).iter().filter(|entry| !entry.1.has_occurred)
        {
            _ = writeln!(stderr, "{machine}: {}", status.describe_absence());
        }
    }
    process_control::wait_for_runnable_threads("", THREAD_EXIT_TIMEOUT);
    let panics = take_unreported_panics();
    for (test_name, panic) in &panics {
        let owner = test_name.as_ref().map_or("a test".into(), |name| format!("`{name}`"));
        let message = format!("{panic} (background panic after {owner} had ended)");
        let record = TestRecord::failed(RECORD_NAME, message);
        _ = writeln!(stderr, "{}", record.text);
        if let Ok(Some(directory)) = ReportDirectory::get(RECORD_NAME) {
            let report =
                Report { machine: "(process)".into(), tests: vec![record], ..Report::default() };
            _ = directory.write(&format!("{RECORD_NAME} {owner}"), report);
        }
    }
    if !panics.is_empty() {
        process_control::exit_immediately(FAILURE_STATUS);
    }
}
