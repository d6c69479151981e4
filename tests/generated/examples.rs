//! The projects in `examples`, unmodified and with injected bugs.

use crate::support::{ProcessOutput, Sandbox};

/// Runs `cargo test` with one change to a file, which is then undone.
fn run_with_mutation(sandbox: &Sandbox, file: &str, old: &str, new: &str) -> ProcessOutput {
    let original = sandbox.read(file);
    sandbox.replace_in_file(file, old, new);
    let run = sandbox.run_cargo(".", &["test"]);
    sandbox.write(file, original);
    run
}

#[test]
#[ignore = "needs `lru` from the package registry"]
fn cache_passes_and_each_injected_bug_fails() {
    let sandbox = Sandbox::build_example("cache");
    sandbox.assert_no_warnings(".");
    sandbox
        .run_cargo(".", &["test"])
        .assert_success()
        .assert_output_contains("::tour::")
        .assert_output_contains("::overflow::");

    sandbox
        .run_cordc(&["build", "--set", "QuiescenceTimeout=1000", "--set", "ShrinkTimeout=0"])
        .assert_success();
    let (get, raise) = ("self.cache.get(&key).cloned()", "self.events.evicted(old)");
    let bugs = [
        (get, "self.cache.get(&key).map(|value| value.to_uppercase())", "\"A\""),
        (get, "self.cache.peek(&key).cloned()", "Evicted"),
        (raise, "()", "Evicted"),
        (raise, "self.events.evicted(key)", "Evicted"),
        (raise, "panic!(\"planted\")", "planted"),
        (raise, "loop { std::thread::park() }", "Put("),
    ];
    for (old, new, expected_text) in bugs {
        let run = run_with_mutation(&sandbox, "src/adapter.rs", old, new)
            .assert_exit_code(101)
            .assert_output_contains("test result: FAILED");
        run.assert_output_contains("cache.cord:")
            .assert_output_contains(expected_text)
            .assert_output_lacks("INCONCLUSIVE");
    }
}

#[test]
#[ignore = "needs `lru` from the package registry"]
fn only_impossible_leftover_events_fail_and_a_cut_is_inconclusive() {
    let sandbox = Sandbox::build_example("cache");
    let machines = r#"
        machine Once() : Main { construct test cases for Put(1, "a") || Model }
        machine Cut() : Main
        {
            construct test cases for Short
        }
        machine Short() : Main where PathDepthBound = 6
        {
            (Put(1, "a"); Put(2, "a"); Put(3, "a"); Evicted) || Model
        }"#;
    sandbox.write("more.cord", machines);
    sandbox.run_cordc(&["build", "--machine", "Once"]).assert_success();
    for (key, status, text) in [(1, 0, "in the queue: Evicted(1)"), (9, 101, "no future")] {
        let extra = format!("self.events.evicted({key}); match self.cache.push");
        run_with_mutation(&sandbox, "src/adapter.rs", "match self.cache.push", &extra)
            .assert_exit_code(status)
            .assert_output_contains(text);
    }

    sandbox
        .run_cordc(&["build", "--machine", "Cut", "--set", "PathDepthBound=6"])
        .assert_success()
        .assert_output_contains("PathDepthBound");
    sandbox.run_cargo(".", &["test"]).assert_exit_code(101).assert_output_contains("INCONCLUSIVE");
    ProcessOutput::capture(
        sandbox.create_cargo_command(".", &["test"]).env("CORD_INCONCLUSIVE", "pass"),
    )
    .assert_success();
}

#[test]
#[ignore = "needs `fastrand` from the package registry"]
fn random_queue_passes_and_a_duplicate_reservation_fails() {
    let sandbox = Sandbox::build_example("job_queue");
    sandbox.assert_no_warnings(".");
    let tests = sandbox.build_test_binary();
    for _ in 0..1000 {
        ProcessOutput::capture(&mut sandbox.create_command(&tests))
            .assert_success()
            .assert_output_lacks(" 0 passed");
    }
    let (original, mutated) = ("self.ready.swap_remove(position)", "self.ready[position]");
    run_with_mutation(&sandbox, "src/adapter/queue.rs", original, mutated)
        .assert_exit_code(101)
        .assert_output_contains("Reserve")
        .assert_output_contains("JobId(");
}

#[test]
#[ignore = "needs cargo-nextest, and `tokio` from the package registry"]
fn the_async_lease_passes_on_paused_time_and_bugs_in_time_fail() {
    let sandbox = Sandbox::build_example("lease");
    sandbox.assert_no_warnings(".");
    sandbox.run_cargo(".", &["test"]).assert_success().assert_output_lacks(" 0 passed");
    sandbox.run_cargo(".", &["nextest", "run"]).assert_success();
    let bugs = [
        ("self.release().await;\n        self.acquire()", "true"),
        ("on_expiry();", "drop(on_expiry);"),
        ("timer.abort();", "timer.abort(); assert!(timer.is_finished());"),
    ];
    for (old, new) in bugs {
        let run =
            run_with_mutation(&sandbox, "src/adapter/lease.rs", old, new).assert_exit_code(101);
        run.assert_output_contains("test result: FAILED").assert_output_contains("lease.cord:");
    }
}
