//! Queries about the test harness that runs a generated crate.

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread;

/// The path of the `#[test]` function that this thread runs.
pub(crate) fn get_test_function() -> Option<String> {
    thread::current().name().filter(|name| *name != "main").map(String::from)
}

/// Whether the harness owns this thread and reports its panics, as for a `#[should_panic]` test.
pub(crate) fn is_test_thread() -> bool {
    static ALL_TESTS: OnceLock<Vec<String>> = OnceLock::new();
    thread::current().name().is_some_and(|name| {
        name == "main"
            || ALL_TESTS
                .get_or_init(|| list_tests(Vec::new()))
                .iter()
                .any(|test_name| test_name == name)
    })
}

/// The tests that the command line of this process selects.
pub(crate) fn list_selected_tests() -> Vec<String> {
    list_tests(env::args_os().skip(1).collect())
}

fn list_tests(arguments: Vec<OsString>) -> Vec<String> {
    let output = env::current_exe().and_then(|executable| {
        Command::new(executable).arg("--list").args(arguments).stdin(Stdio::null()).output()
    });
    let listing = output.map(|output| output.stdout).unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    listing.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect()
}
