//! Files stored by earlier releases must open without loss.
//!
//! cordc 0.1.0 wrote the graphs, traces and reports in `version_1`. Never regenerate them.
//! Each trace and report is named after the fault that `adapter.sh` had in that run.

mod upgrading;

use serde_json::Value;

use crate::support::{Sandbox, get_repository_path, list_files};

#[test]
fn graphs_export_every_stored_field() {
    let sandbox = create_sandbox();
    let files = list_files(&sandbox.path("graphs"));
    assert_eq!(files.len(), 8);
    for file in files {
        let path = format!("graphs/{file}");
        let run = sandbox.run_cordc(&["explore", &path, "--format", "json"]);
        let run = run.assert_exit_code(i32::from(file == "ErrorState.json"));
        let exported = serde_json::from_str(&run.stdout).unwrap();
        // An import ignores `variables` and `probes`, as the manual says.
        let ignored_keys = ["version", "variables", "probes"];
        assert_contains(&exported, &read_json(&sandbox, &path), &ignored_keys, &path);
    }
}

#[test]
fn imported_graphs_synchronize_with_their_script() {
    let sandbox = create_sandbox();
    for (machine, config) in [("AllValues", "Values"), ("Handles", "Files"), ("Waits", "Timer")] {
        let script = format!(
            "machine Stored() : {config} {{ construct import where File = \"graphs/{machine}.json\" }}
             machine Both() : {config} {{ Stored || {machine} }}"
        );
        sandbox.write("both.cord", script);
        let count_steps = |machine: &str| {
            let arguments = ["explore", "values.cord", "both.cord", "-m", machine, "--format=json"];
            let graph: Value =
                serde_json::from_str(&sandbox.run_cordc(&arguments).assert_success().stdout)
                    .unwrap();
            graph["steps"].as_array().unwrap().len()
        };
        assert_eq!(count_steps("Both"), count_steps(machine), "{machine}");
    }
}

#[test]
#[cfg(unix)]
fn traces_reproduce_their_failure_and_pass_on_a_correct_system() {
    let sandbox = create_sandbox();
    let cases = [
        ("wrong-answer", 1, "IsHeld(Lease#0) / false"),
        ("missing-event", 1, "Expired(Lease#0)"),
        ("crash", 1, "IsHeld(Lease#0) / false"),
        ("inconclusive", 3, "the server is in maintenance"),
    ];
    for (fault, status, expected_text) in cases {
        let trace = format!("traces/{fault}.json");
        let replay = |fault| {
            let adapter = ["--", "sh", "adapter.sh", fault];
            sandbox.run_cordc(&[["test", "lease.cord", "--replay", &trace], adapter].concat())
        };
        replay(fault)
            .assert_exit_code(status)
            .assert_output_contains("Acquire(\"é\")")
            .assert_output_contains("wait(2)")
            .assert_output_contains(expected_text);
        replay("correct")
            .assert_success()
            .assert_output_contains("1 passed, 0 failed, 0 inconclusive");
    }
}

#[test]
fn traces_are_highlighted_on_a_page() {
    let arguments = ["--trace", "traces/wrong-answer.json", "--format", "html"];
    let run =
        create_sandbox().run_cordc(&[["explore", "lease.cord", "-m", "Model"], arguments].concat());
    run.assert_success().assert_output_contains("wrong-answer").assert_output_lacks("warning:");
}

#[test]
fn reports_keep_their_verdicts_and_coverage() {
    let sandbox = create_sandbox();
    let cases = [
        ("correct", 0, "4 passed, 0 failed, 0 inconclusive"),
        ("wrong-answer", 1, "3 passed, 1 failed, 0 inconclusive"),
        ("missing-event", 1, "2 passed, 2 failed, 0 inconclusive"),
        ("crash", 1, "3 passed, 1 failed, 0 inconclusive"),
        ("inconclusive", 3, "3 passed, 0 failed, 1 inconclusive"),
        ("known-failure", 0, "3 passed, 0 failed, 0 inconclusive"),
        ("on-the-fly", 1, "0 passed, 1 failed, 0 inconclusive"),
    ];
    for (name, status, summary) in cases {
        let path = format!("reports/{name}.json");
        sandbox
            .run_cordc(&["report", &path, "--json", "merged.json"])
            .assert_exit_code(status)
            .assert_output_contains(summary);
        let merged = read_json(&sandbox, "merged.json");
        assert_contains(&merged, &read_json(&sandbox, &path), &["version"], &path);
    }
}

#[test]
fn a_known_failure_is_skipped_with_its_reason() {
    let sandbox = create_sandbox();
    sandbox
        .run_cordc(&["report", "reports/known-failure.json", "--junit", "report.xml"])
        .assert_success();
    let junit = sandbox.read("report.xml");
    assert!(junit.contains("<skipped") && junit.contains("stale after expiry"), "{junit}");
}

#[test]
fn shards_merge_into_the_whole_run() {
    let sandbox = create_sandbox();
    let run = sandbox.run_cordc(&["report", "reports/shard-1.json", "reports/shard-2.json"]);
    run.assert_exit_code(1)
        .assert_output_contains("Suite::case_4")
        .assert_output_contains("4 of 5")
        .assert_output_contains("3 passed, 1 failed, 0 inconclusive");
    sandbox
        .run_cordc(&["report", "reports/shard-1.json"])
        .assert_exit_code(3)
        .assert_output_contains("2/2");
}

fn create_sandbox() -> Sandbox {
    Sandbox::from_directory(&get_repository_path("tests/compatibility/version_1"))
}

fn read_json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

/// Asserts that `actual` equals `stored`, except for `ignored_keys` and keys that only it has.
fn assert_contains(actual: &Value, stored: &Value, ignored_keys: &[&str], location: &str) {
    match (actual, stored) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, field) in
                fields.iter().filter(|(key, _)| !ignored_keys.contains(&key.as_str()))
            {
                assert_contains(&actual[key], field, ignored_keys, &format!("{location}.{key}"));
            }
        }
        (Value::Array(actual_items), Value::Array(items)) => {
            assert_eq!(actual_items.len(), items.len(), "the length of {location}");
            for (index, (actual_item, item)) in actual_items.iter().zip(items).enumerate() {
                assert_contains(actual_item, item, ignored_keys, &format!("{location}[{index}]"));
            }
        }
        _ => assert_eq!(actual, stored, "{location}"),
    }
}
