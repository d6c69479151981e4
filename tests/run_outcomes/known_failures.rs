//! The switch `KnownFailures`.

use super::Fixture;
use crate::support::ProcessOutput;

fn run_with_entries(bugs: &'static str, machine: &str, entries: &str) -> ProcessOutput {
    Fixture::with_bugs(bugs).run_served(machine, &["--set", &format!("KnownFailures={entries}")])
}

#[test]
fn an_entry_covers_only_its_kind_and_text() {
    for (bugs, entries, status) in [
        ("get", "Get: reason", 0),
        ("get", "Get answer 'Get / 2': reason", 0),
        ("get", "Get answer 'Get / 3': reason", 1),
        ("get", "Get crash: reason", 1),
        ("get", "case_1: reason", 0),
        ("abort", "Get: reason", 1),
        ("abort", "case_1: reason", 1),
        ("abort", "Get crash: reason", 0),
        ("panic", "Put crash 'a; b: c': first; Put crash 'flush': second", 0),
        ("panic", "Put crash 'overflow': reason", 1),
        ("drop", "case_1 crash 'double free': reason", 0),
    ] {
        let run = run_with_entries(bugs, "Tolerant", entries).assert_exit_code(status);
        assert_eq!(run.stdout.contains("KNOWN FAILURE case_1"), status == 0, "{entries}");
    }
    Fixture::with_bugs("panic").run_generated(&["::known::"], &[]).assert_exit_code(101);
}

#[test]
fn an_unknown_name_or_kind_is_an_error() {
    for (entries, message) in [
        ("Gett: typo", "names `Gett`"),
        ("case_99: gone", "names `case_99`"),
        ("Get slow: reason", "unknown kind `slow`"),
        ("Get 'open: reason", "does not have the form"),
        ("Get", "does not have the form"),
    ] {
        let run = run_with_entries("", "Tour", entries)
            .assert_output_contains(message)
            .assert_output_lacks(" passed, ");
        assert_ne!(run.status, Some(0));
    }
    let fixture = Fixture::with_bugs("");
    let typo = ["--set", "KnownFailures=Gett: typo"];
    fixture
        .run_served("Model", &["--on-the-fly", typo[0], typo[1]])
        .assert_exit_code(1)
        .assert_output_contains("`Gett`");
    fixture
        .sandbox
        .run_cordc(&["build", "--out", "crate", typo[0], typo[1]])
        .assert_exit_code(1)
        .assert_output_contains("`Gett`");
}

#[test]
fn tests_cover_the_steps_after_a_known_failure() {
    let walks = ["--on-the-fly", "--set", "KnownFailures=Get: off by one"];
    let complete = ["--strategy=Complete", "--set", "KnownFailures=Get: off by one"];
    let fixture = Fixture::with_bugs("get");
    for (machine, options) in [("Known", &[][..]), ("Model", &complete)] {
        let run = fixture.run_served(machine, options).assert_success();
        run.assert_output_contains("steps covered: 9 of 12")
            .assert_output_contains("  failed: Get / 2")
            .assert_output_lacks("never ran");
    }
    fixture
        .run_served("Model", &walks)
        .assert_success()
        .assert_output_contains("steps covered: 9\n");
    for module in ["::known::", "::known_traversal::"] {
        fixture
            .run_generated(&[module], &[])
            .assert_success()
            .assert_output_contains("KNOWN FAILURE");
        fixture.merge_reports().assert_success().assert_output_contains("steps covered: 9 of 12");
    }

    let fixture = Fixture::with_bugs("get,count");
    fixture.run_served("Known", &[]).assert_exit_code(1).assert_output_contains("Count / 7");
    fixture.run_served("Model", &walks).assert_exit_code(1).assert_output_contains("Count / 7");
    for module in ["::known::", "::known_traversal::"] {
        fixture
            .run_generated(&[module], &[])
            .assert_exit_code(101)
            .assert_output_contains("Count / 7");
    }
}

#[test]
fn the_report_lists_the_steps_that_a_known_failure_blocks() {
    let (fixture, line) = (Fixture::with_bugs("get"), "unreachable behind a known failure: Put(2)");
    fixture.run_served("Blocked", &[]).assert_success().assert_output_contains(line);
    fixture.run_generated(&["::blocked::"], &[]).assert_success().assert_output_contains(line);
    fixture.merge_reports().assert_success().assert_output_contains(line);
}

#[test]
fn an_entry_that_does_not_occur_is_reported() {
    let fixture = Fixture::with_bugs("get");
    let served = fixture.run_served("Known", &[]);
    for run in [served, fixture.run_generated(&["::known::"], &[]), fixture.merge_reports()] {
        let run = run
            .assert_success()
            .assert_output_contains("did not occur in this run: Count hang: fixed long ago");
        run.assert_output_lacks("did not occur in this run: Get");
    }
}

#[test]
fn a_complete_suite_checks_targets_after_a_known_failure() {
    let options = ["--strategy=Complete", "--method=W", "--set", "KnownFailures=Get: off by one"];
    Fixture::with_bugs("get")
        .run_served("Model", &options)
        .assert_success()
        .assert_output_contains("claim does not hold while a known failure occurs");
    Fixture::with_bugs("get,lost_put")
        .run_served("Model", &options)
        .assert_exit_code(1)
        .assert_output_contains("Count / -1");
}
