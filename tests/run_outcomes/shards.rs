//! Only shards of the same tests and the same run are merged.

use crate::support::{CORDC, ProcessOutput, Sandbox};

const SCRIPT: &str = "
config Main { action void Ping(); action void Pong(); }
model Empty { rule Ping() {} rule Pong() {} }
machine Model() : Main { construct model program }";

const ADAPTER: &str = r#"while read -r _; do echo '{"ok":null}'; done"#;

/// Runs one shard for each pair of options and run id.
fn run_shards(shards: [(&str, &str); 2]) -> Sandbox {
    let sandbox = Sandbox::with_script(SCRIPT);
    sandbox.write("copy.cord", format!("\n{SCRIPT}"));
    for (number, (options, run_id)) in (1..).zip(shards) {
        let script = if number == 1 { "model.cord" } else { "copy.cord" };
        let arguments = format!("test {script} --shard {number}/2 --json {number}.json {options}");
        let mut command = sandbox.create_command(CORDC);
        command.args(arguments.split_whitespace()).args(["--", "sh", "-c", ADAPTER]);
        ProcessOutput::capture(command.env("CORD_RUN_ID", run_id)).assert_success();
    }
    sandbox
}

fn merge_shards(sandbox: &Sandbox) -> ProcessOutput {
    sandbox.run_cordc(&["report", "1.json", "2.json"])
}

const WALKS: &str = "--on-the-fly --set OnTheFlyMaximumExperimentCount=2";

#[test]
fn shards_of_different_tests_are_rejected() {
    for (first, second) in [
        ("--strategy Complete", "--strategy LongTests"),
        ("--extra-states 1", "--extra-states 2"),
        (WALKS, "--on-the-fly --set OnTheFlyMaximumExperimentCount=3"),
    ] {
        merge_shards(&run_shards([(first, ""), (second, "")]))
            .assert_exit_code(2)
            .assert_output_contains("different suites or walk settings");
    }
}

#[test]
fn shards_may_differ_in_paths_jobs_timeouts_and_seeds() {
    for options in ["", "--extra-states 1", WALKS] {
        let second = format!("{options} --jobs 2 --set QuiescenceTimeout=54321");
        merge_shards(&run_shards([(options, "a"), (&second, "a")])).assert_success();
    }
}

#[test]
fn shards_of_different_runs_are_rejected() {
    for run_id in ["old", ""] {
        merge_shards(&run_shards([("", "new"), ("", run_id)]))
            .assert_exit_code(2)
            .assert_output_contains("different runs");
    }
}

#[test]
fn a_shard_without_a_digest_is_merged() {
    let sandbox = run_shards([("", "new"), ("", "")]);
    sandbox.replace_in_file("2.json", "test_digest", "unknown_field");
    merge_shards(&sandbox).assert_success();
}
