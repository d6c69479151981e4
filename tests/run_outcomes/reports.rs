//! Reports of failed steps, crashed processes and shards; replay; the strategy options.

use super::Fixture;

#[test]
fn a_failed_step_is_reported_as_failed() {
    let fixture = Fixture::with_bugs("get");
    let run = fixture.run_served("Tolerant", &["--json=report.json", "--html=report.html"]);
    run.assert_exit_code(1)
        .assert_output_contains("  failed: Get / 1")
        .assert_output_lacks("never ran: Get");
    let report: serde_json::Value =
        serde_json::from_str(&fixture.sandbox.read("report.json")).unwrap();
    assert_eq!(report["failed_steps"][0]["step"], 1);
    assert_eq!(report["missed_steps"], serde_json::json!([]));
    assert!(fixture.sandbox.read("report.html").contains(r#""covered":[0],"failed":[1]"#));
    fixture.run_generated(&["::tolerant::"], &[]).assert_exit_code(101);
    fixture
        .merge_reports()
        .assert_exit_code(1)
        .assert_output_contains("  failed: Get / 1")
        .assert_output_lacks("never ran: Get");
}

#[test]
fn a_test_process_that_dies_leaves_a_failed_report() {
    let fixture = Fixture::with_bugs("");
    fixture.run_generated(&["::three::"], &[]).assert_success();
    fixture
        .merge_reports()
        .assert_success()
        .assert_output_contains("3 passed, 0 failed, 0 inconclusive");
    let fixture = Fixture { bugs: "abort", ..fixture };
    assert_eq!(fixture.run_generated(&["::three::"], &[]).status, None);
    let merged = fixture
        .merge_reports()
        .assert_exit_code(1)
        .assert_output_contains("FAILED get_")
        .assert_output_contains("process died");
    merged
        .assert_output_contains("::three::put_1_")
        .assert_output_contains("1 passed, 1 failed, 1 inconclusive");
}

#[test]
fn reports_of_an_earlier_run_do_not_count() {
    for variable in ["UNRELATED", "NEXTEST_RUN_ID", "CORD_RUN_ID"] {
        let fixture = Fixture::with_bugs("get");
        fixture.run_generated(&["::tolerant::"], &[(variable, "1")]).assert_exit_code(101);
        fixture.run_generated(&["::only_put::"], &[(variable, "2")]).assert_success();
        fixture.merge_reports().assert_success().assert_output_contains("1 passed, 0 failed");
        fixture.run_generated(&["::only_count::"], &[(variable, "2")]).assert_success();
        let passed_count = if variable == "UNRELATED" { 1 } else { 2 };
        fixture
            .merge_reports()
            .assert_success()
            .assert_output_contains(&format!("{passed_count} passed, 0 failed"));
    }
}

#[test]
fn a_killed_run_does_not_leave_the_report_of_an_earlier_one() {
    let fixture = Fixture::with_bugs("");
    fixture.run_served("Three", &["--json=report.json"]).assert_success();
    fixture.run_adapter("Three", &["--json=report.json"], &["sh", "-c", "kill -KILL $PPID"]);
    assert!(!fixture.sandbox.path("report.json").exists());
}

#[test]
fn merged_shards_have_the_verdict_of_the_whole_run() {
    let fixture = Fixture::with_bugs("");
    for (switch, status) in [
        ("OnTheFlyMinimumRequirementCount=1", 3),
        ("OnTheFlyMaximumExperimentCount=0", 3),
        ("OnTheFlyMaximumExperimentCount=1", 0),
    ] {
        fixture.run_served("Model", &["--on-the-fly", "--set", switch]).assert_exit_code(status);
        for (shard, file) in [("1/2", "1.json"), ("2/2", "2.json")] {
            let options = ["--on-the-fly", "--set", switch, "--shard", shard, "--json", file];
            fixture.run_served("Model", &options).assert_success();
        }
        fixture.sandbox.run_cordc(&["report", "1.json", "2.json"]).assert_exit_code(status);
    }
}

#[test]
fn a_trace_with_an_undeclared_action_is_inconclusive() {
    let (fixture, trace) = (Fixture::with_bugs("get"), "cord-traces/Tolerant-case_1.json");
    fixture.run_served("Tolerant", &[]).assert_exit_code(1);
    fixture
        .run_generated(&["::tolerant::"], &[("CORD_REPLAY", trace)])
        .assert_exit_code(101)
        .assert_output_contains("FAILED");
    fixture.sandbox.replace_in_file(trace, r#""Get""#, r#""Read""#);
    let message = "the trace has the action `Read`, which the machine does not declare";
    for strategy in ["Exact", "BestEffort"] {
        let switch = format!("OnTheFlyReplayStrategy={strategy}");
        fixture
            .run_served("Tolerant", &["--replay", trace, "--set", &switch])
            .assert_exit_code(3)
            .assert_output_contains(message);
    }
    fixture
        .run_generated(&["::tolerant::"], &[("CORD_REPLAY", trace)])
        .assert_exit_code(101)
        .assert_output_contains(message);
    fixture.merge_reports().assert_exit_code(3).assert_output_contains(message);
}

#[test]
fn test_runs_the_suite_that_the_strategy_options_select() {
    let fixture = Fixture::with_bugs("");
    for options in [&["--strategy=LongTests"][..], &["--extra-states=1"], &["--method=W"]] {
        let listing = fixture.sandbox.run_cordc(&[&["suite", "--machine=Tour"], options].concat());
        let summary = listing.stdout.lines().find(|line| line.ends_with(" steps")).unwrap();
        let test_count = summary.split(' ').next().unwrap();
        fixture
            .run_served("Tour", options)
            .assert_success()
            .assert_output_contains(&format!("\n{test_count} passed, "));
    }
    fixture.run_served("Model", &["--on-the-fly", "--strategy=Complete"]).assert_exit_code(2);
}
