//! Background panics, failing cleanups and adapters that do not start.

use super::{Fixture, get_binaries};
use crate::support::{ProcessOutput, Sandbox};

/// An adapter for `Three` that runs `at_reset` before each answer to `reset`, and then `at_exit`.
fn create_shell_adapter(at_reset: &str, at_exit: &str) -> String {
    format!(
        r#"while read -r line; do case $line in
            *reset*) {at_reset}; echo '{{"ok":null}}';;
            *) last=$line; echo '{{"ok":0}}';;
        esac; done; {at_exit}"#
    )
}

#[test]
fn a_background_panic_fails_the_test_unless_it_is_allowed() {
    for bug in ["thread", "caught", "hook,caught"] {
        let fixture = Fixture::with_bugs(bug);
        let generated = fixture.run_generated(&["::only_put::"], &[]).assert_exit_code(101);
        generated
            .assert_output_contains("FAILED OnlyPut::")
            .assert_output_contains("flush failed (background panic)");
        let served = fixture.run_served("OnlyPut", &[]).assert_exit_code(1);
        assert!(served.stdout.contains("flush failed"), "{}", served.get_combined_output());
        fixture.run_served("Model", &["--on-the-fly"]).assert_exit_code(1);
        fixture.run_generated(&["::tolerant::"], &[]).assert_success();
        fixture.run_served("Tolerant", &[]).assert_success();
    }
    let fixture = Fixture::with_bugs("panic");
    fixture
        .run_generated(&["::tolerant::"], &[])
        .assert_exit_code(101)
        .assert_output_contains("flush failed");
    fixture.run_served("Tolerant", &[]).assert_exit_code(1).assert_output_lacks("also");
}

#[test]
fn a_system_that_exits_with_status_zero_fails() {
    let fixture = Fixture::with_bugs("exit");
    let generated = fixture.run_generated(&["::tolerant::"], &[]).assert_exit_code(101);
    generated.assert_output_contains("the process exited during the test");
    fixture.run_served("Tolerant", &[]).assert_exit_code(1);
}

#[test]
fn a_background_panic_does_not_fail_a_concurrent_test() {
    let arguments = ["::only_put::", "::only_count::", "--test-threads=2"];
    let run = Fixture::with_bugs("rendezvous,thread").run_generated(&arguments, &[]);
    run.assert_exit_code(101)
        .assert_output_contains("FAILED OnlyPut::")
        .assert_output_contains("1 passed; 1 failed");
}

#[test]
#[cfg(target_os = "linux")]
fn panics_of_the_users_own_tests_are_ignored() {
    let arguments = ["user_tests", "::only_count::", "--test-threads=3"];
    Fixture::with_bugs("rendezvous")
        .run_generated(&arguments, &[])
        .assert_success()
        .assert_output_contains("3 passed");
}

#[test]
fn a_panic_in_a_shared_pool_fails_the_test_that_reproduces_it() {
    let run = Fixture::with_bugs("pool").run_generated(&["::only_count::", "::only_put::"], &[]);
    run.assert_exit_code(101)
        .assert_output_contains("FAILED OnlyPut::")
        .assert_output_contains("1 passed; 1 failed")
        .assert_output_lacks("had ended");
}

#[test]
#[cfg(target_os = "linux")]
fn a_panic_after_its_test_has_ended_fails_the_process_and_the_report() {
    let fixture = Fixture::with_bugs("pool");
    let run = fixture.run_generated(&["::only_count::", "submits_a_failing_job"], &[]);
    run.assert_exit_code(101)
        .assert_output_contains("2 passed; 0 failed")
        .assert_output_contains("pool job failed (background panic after");
    fixture.merge_reports().assert_exit_code(1).assert_output_contains("pool job failed");
}

#[test]
fn a_panic_in_drop_fails_its_own_test() {
    let fixture = Fixture::with_bugs("drop");
    fixture
        .run_generated(&["::only_put::"], &[])
        .assert_exit_code(101)
        .assert_output_contains("double free");
    let at_exit = fixture.run_served("OnlyPut", &[]).assert_exit_code(1);
    at_exit
        .assert_output_contains("FAILED OnlyPut::case_1: the cleanup panicked")
        .assert_output_contains("double free");
    let at_reset = ["--on-the-fly", "--set", "OnTheFlyMaximumExperimentCount=2"];
    let at_reset = fixture.run_served("OnlyPut", &at_reset).assert_exit_code(1);
    at_reset
        .assert_output_contains("FAILED OnlyPut::walk_1: the cleanup")
        .assert_output_contains("0 passed, 2 failed, 0 inconclusive");
}

#[test]
fn a_known_wrong_answer_does_not_hide_a_failing_clean_up() {
    let fixture = Fixture::with_bugs("get,drop");
    let known = ["--set", "KnownFailures=Get: off by one"];
    fixture
        .run_served("Tolerant", &known)
        .assert_exit_code(1)
        .assert_output_contains("double free");
    fixture
        .run_generated(&["::known::"], &[])
        .assert_exit_code(101)
        .assert_output_contains("double free");
}

#[test]
fn a_panic_that_aborts_is_reported_with_its_message() {
    let adapter = [get_binaries().aborting_serve.to_str().unwrap()];
    for (bug, message) in
        [("panic", "flush failed"), ("thread", "flush failed"), ("drop", "double free")]
    {
        for machine in ["OnlyPut", "Tolerant"] {
            let run =
                Fixture::with_bugs(bug).run_adapter(machine, &[], &adapter).assert_exit_code(1);
            assert!(run.stdout.contains(message), "{bug}: {}", run.get_combined_output());
        }
    }
}

#[test]
fn an_adapter_that_fails_during_clean_up_fails_the_previous_test() {
    let fixture = Fixture::with_bugs("");
    let run = |at_reset, at_exit| {
        fixture.run_adapter("Three", &[], &["sh", "-c", &create_shell_adapter(at_reset, at_exit)])
    };
    run(":", ":").assert_success();
    run(":", "exit 9")
        .assert_exit_code(1)
        .assert_output_contains("FAILED Three::case_3")
        .assert_output_contains("exit status: 9");
    run(":", "kill -ABRT $$")
        .assert_exit_code(1)
        .assert_output_contains("SIGABRT")
        .assert_output_contains("2 passed, 1 failed");
    let at_second_reset = r#"[ -n "$last" ] && [ ! -e died ] && : > died && exit 9"#;
    run(at_second_reset, ":")
        .assert_exit_code(1)
        .assert_output_contains("FAILED Three::case_1")
        .assert_output_contains("2 passed, 1 failed");
}

#[test]
fn an_adapter_that_cannot_start_is_inconclusive_and_leaves_reports() {
    for adapter in [&["./absent"][..], &["sh", "-c", "exit 2"], &["true"]] {
        for (machine, mode) in [("Three", "--jobs=2"), ("Model", "--on-the-fly")] {
            let fixture = Fixture::with_bugs("");
            let options = [mode, "--json=report.json", "--junit=report.xml"];
            fixture
                .run_adapter(machine, &options, adapter)
                .assert_exit_code(3)
                .assert_output_contains("cannot start the adapter");
            assert!(fixture.sandbox.read("report.xml").contains("<error"));
            fixture.sandbox.run_cordc(&["report", "report.json"]).assert_exit_code(3);
        }
    }
}

#[test]
fn an_async_system_has_a_large_stack_and_fails_if_a_task_panics() {
    let script = "config Main { action void Flush(); switch Async = true; }
        machine Suite() : Main { construct test cases for Flush }";
    let sandbox = Sandbox::build_crate(script, include_str!("async_adapter.rs"));
    let tests = sandbox.build_test_binary();
    sandbox.run_cargo(".", &["build", "--bin", "serve"]).assert_success();
    let run_served = |bugs| {
        let mut command = sandbox.create_command(crate::support::CORDC);
        ProcessOutput::capture(command.args(["test", "--", "target/debug/serve"]).env("BUGS", bugs))
    };
    ProcessOutput::capture(&mut sandbox.create_command(&tests)).assert_success();
    run_served("").assert_success();
    ProcessOutput::capture(sandbox.create_command(&tests).env("BUGS", "task"))
        .assert_exit_code(101)
        .assert_output_contains("task failed (background");
    run_served("task")
        .assert_exit_code(1)
        .assert_output_contains("FAILED Suite::case_1: panicked at");
}
