//! Coverage, report files, shards and known failures.

use super::Fixture;

#[test]
fn coverage_lists_what_a_slice_excludes() {
    let run = Fixture::with_bugs("").run_served("Misses", "").assert_success();
    run.assert_output_contains("steps covered: 1 of 1")
        .assert_output_contains("actions that never ran: Put")
        .assert_output_contains("not in this machine: Hit (Get returns");
}

#[test]
fn shards_merge_into_the_whole_run() {
    let fixture = Fixture::with_bugs("");
    let whole = fixture
        .run_served("CacheTour", "")
        .assert_success()
        .assert_output_contains("steps covered: 4096 of 4096");
    for part in 1..=3 {
        fixture
            .run_served("CacheTour", &format!("--shard {part}/3 --jobs 2 --json {part}.json"))
            .assert_success();
    }
    let merged =
        fixture.sandbox.run_cordc(&["report", "1.json", "2.json", "3.json"]).assert_success();
    assert!(whole.stdout.ends_with(&merged.stdout), "{}", merged.stdout);
    fixture.run_served("CacheTour", "--shard 0/3").assert_exit_code(2);

    let report = |arguments: &[&str]| fixture.sandbox.run_cordc(&[&["report"], arguments].concat());
    report(&["1.json", "3.json", "--json", "most.json"])
        .assert_exit_code(3)
        .assert_output_contains("2/3 is missing");
    report(&["most.json", "2.json"]).assert_success();
    report(&["most.json", "3.json"]).assert_exit_code(2).assert_output_contains("shard 3/3 twice");
}

#[test]
fn the_batches_of_a_generated_crate_merge() {
    let fixture = Fixture::with_bugs("");
    fixture
        .run_generated("cache_batches", &[("CORD_REPORTS", "reports")])
        .assert_success()
        .assert_output_contains("batch_1");
    fixture
        .sandbox
        .run_cordc(&["report", "reports"])
        .assert_success()
        .assert_output_contains("steps covered: 4096 of 4096");
    fixture.sandbox.write("reports/stray.json", "{}");
    fixture
        .sandbox
        .run_cordc(&["report", "reports"])
        .assert_exit_code(2)
        .assert_output_contains("stray.json");
}

#[test]
fn junit_and_json_hold_each_verdict() {
    for (bugs, element, verdict) in
        [("value", "<failure", "failed"), ("excuse", "<error", "inconclusive")]
    {
        let fixture = Fixture::with_bugs(bugs);
        fixture.run_served("Planned", "--junit report.xml --json report.json");
        let xml = fixture.sandbox.read("report.xml");
        assert!(xml.contains(element) && xml.contains("&lt;- here"), "{xml}");
        assert_eq!(fixture.read_json("report.json")["tests"][0]["verdict"], verdict);
    }
}

#[test]
fn a_known_failure_is_printed_and_skipped() {
    let fixture = Fixture::with_bugs("value");
    let run = fixture
        .run_served("Planned", "--set KnownFailures=Ask:ticket-12 --junit report.xml")
        .assert_success();
    run.assert_output_contains("KNOWN FAILURE case_1")
        .assert_output_contains("ticket-12")
        .assert_output_contains("1 known failure\n0 passed");
    assert!(fixture.sandbox.read("report.xml").contains("<skipped"));
    fixture
        .run_served("Planned", "--set KnownFailures=Put:another")
        .assert_exit_code(1)
        .assert_output_lacks("that never ran: Ask");
    Fixture::with_bugs("silence")
        .run_served("Planned", "--set KnownFailures=Told:lost")
        .assert_success();
}
