//! The examples that test third-party software. Each library has a release with a known bug and one
//! without, and the same script and adapter must distinguish them.

use std::path::Path;
use std::process::Command;

use crate::support::{ProcessOutput, Sandbox};

/// These tests share one target directory, so that each dependency is compiled once.
fn create_cargo_command(sandbox: &Sandbox, directory: &str, arguments: &[&str]) -> Command {
    let mut command = sandbox.create_cargo_command(directory, arguments);
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("real_systems"));
    command.env("CORD_TRACES", sandbox.path("traces")).env("RUST_BACKTRACE", "0");
    command
}

fn build_and_lint_example(name: &str) -> Sandbox {
    let sandbox = Sandbox::build_example(name);
    let lint = ["clippy", "--all-targets", "--", "-D", "warnings"];
    ProcessOutput::capture(&mut create_cargo_command(&sandbox, ".", &lint)).assert_success();
    sandbox
}

fn run_tests(sandbox: &Sandbox, directory: &str) -> ProcessOutput {
    ProcessOutput::capture(&mut create_cargo_command(sandbox, directory, &["test"]))
        .assert_output_lacks("INCONCLUSIVE")
}

/// Asserts that the fixed release passes, and returns the failing run on the broken one.
fn test_both_releases(sandbox: &Sandbox) -> ProcessOutput {
    run_tests(sandbox, ".")
        .assert_success()
        .assert_output_contains("test result: ok")
        .assert_output_lacks(" 0 passed");
    run_tests(sandbox, "broken").assert_exit_code(101).assert_output_contains("test result: FAILED")
}

/// Returns the steps of each failure, without step numbers and concrete handle values.
fn parse_traces(run: &ProcessOutput) -> Vec<Vec<&str>> {
    let failures = run.stdout.split("\nFAILED ").skip(1);
    failures
        .map(|failure| {
            let lines = failure.lines().skip(2).map_while(|line| line.trim().split_once("  "));
            let steps = lines.take_while(|(number, _)| number.parse::<u32>().is_ok());
            steps.filter_map(|(_, step)| step.split("    ").next()).collect()
        })
        .collect()
}

#[track_caller]
fn assert_has_trace(run: &ProcessOutput, steps: &[&str]) {
    assert!(parse_traces(run).iter().any(|trace| trace == steps), "{}", run.get_combined_output());
}

#[test]
#[ignore = "needs `tokio` from the package registry"]
fn a_broadcast_receiver_made_after_closing_is_not_closed() {
    let run = test_both_releases(&build_and_lint_example("tokio_broadcast"));
    let steps = [
        "Channel(2) / (Sender#0, Receiver#0)",
        "DropSender(Sender#0)",
        "Receiver#0.Resubscribe / Receiver#1",
        "Receiver#1.TryRecv / Received.Empty",
    ];
    assert_has_trace(&run, &steps);
}

#[test]
#[ignore = "needs `tokio` from the package registry"]
fn a_drained_channel_is_not_empty_after_32_messages() {
    let run = test_both_releases(&build_and_lint_example("tokio_mpsc"));
    let shortest = parse_traces(&run).into_iter().min_by_key(Vec::len).unwrap();
    assert_eq!(shortest.len(), 65, "{}", run.get_combined_output());
    assert_eq!(shortest[63..], ["TryRecv / Ok(32)", "IsEmpty / false"]);
}

#[test]
#[ignore = "needs `tokio-util` from the package registry"]
fn a_delay_queue_loses_wake_ups() {
    let sandbox = build_and_lint_example("delay_queue");
    let lost_by = |call| ["Insert('a', 10) / Key#0", "AwaitNext", call, "no event"];
    assert_has_trace(&test_both_releases(&sandbox), &lost_by("Remove(Key#0) / 'a'"));

    sandbox.run_cordc(&["build", "--machine", "Everything"]).assert_success();
    assert_has_trace(&run_tests(&sandbox, ".").assert_exit_code(101), &lost_by("Clear"));
    sandbox.replace_in_file("Cargo.toml", "=0.7.12", "=0.7.20");
    run_tests(&sandbox, ".").assert_success().assert_output_lacks(" 0 passed");
}

#[test]
#[ignore = "needs `redb` from the package registry"]
fn an_aborted_restore_leaves_a_newer_savepoint_invalid() {
    let run = test_both_releases(&build_and_lint_example("redb"));
    let steps = [
        "BeginWrite / Transaction#0",
        "Transaction#0.EphemeralSavepoint / Savepoint#0",
        "Transaction#0.EphemeralSavepoint / Savepoint#1",
        "Transaction#0.RestoreSavepoint(Savepoint#0) / true",
        "Abort(Transaction#0)",
        "BeginWrite / Transaction#0",
        "Transaction#0.RestoreSavepoint(Savepoint#1) / false",
    ];
    assert_has_trace(&run, &steps);
}

#[test]
#[ignore = "needs beanstalkd"]
fn beanstalkd_passes_twenty_runs_that_capture_every_requirement() {
    let sandbox = build_and_lint_example("beanstalkd");
    for run in 0..20 {
        let reports = format!("reports/{run}");
        ProcessOutput::capture(
            create_cargo_command(&sandbox, ".", &["test"])
                .env("CORD_REPORTS", sandbox.path(&reports)),
        )
        .assert_success();
        sandbox
            .run_cordc(&["report", &reports])
            .assert_success()
            .assert_output_contains("14 of 14");
    }

    // Simulates one stall: the first one-second wait ends after the job's deadline.
    let adapter = "impl Adapter for System {";
    let stalling = "impl Adapter for System {
        fn wait(&mut self, duration: Duration) {
            static STALL: std::sync::Once = std::sync::Once::new();
            STALL.call_once(|| std::thread::sleep(Duration::from_secs(3)));
            std::thread::sleep(duration);
        }";
    sandbox.replace_in_file("src/adapter.rs", adapter, stalling);
    run_tests(&sandbox, ".").assert_success().assert_output_contains("passed when run again");
    sandbox.replace_in_file("src/adapter.rs", stalling, adapter);

    // Each of these adapter edits simulates a server that violates a rule.
    let bugs = [
        ("release {job} {priority} 0", "release {job} 1 0", "Urgency"),
        ("kick {bound}", "kick {bound}0", "KickBound"),
        ("0 {time_to_run} {}", "0 {time_to_run}0 {}", "TryReserve(Client.B) / null    <- here"),
    ];
    sandbox.run_cordc(&["build", "--set", "ShrinkTimeout=0"]).assert_success();
    for (original, mutated, expected_text) in bugs {
        sandbox.replace_in_file("src/adapter.rs", original, mutated);
        run_tests(&sandbox, ".").assert_exit_code(101).assert_output_contains(expected_text);
        sandbox.replace_in_file("src/adapter.rs", mutated, original);
    }
}
