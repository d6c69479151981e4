//! Probes one unit before each deadline.

use super::{SCRIPT, assert_all_runs, run_served};
use crate::support::Sandbox;

#[test]
fn a_silent_early_timeout_fails() {
    let modules = &["gate_tour", "gate_traversal"];
    assert_all_runs("GateTour", modules, "", true, "0 failed");
    assert_all_runs("GateTour", modules, "early", false, "wait(29)");
}

#[test]
fn a_slice_of_a_table_is_probed() {
    assert_all_runs("GateSlice", &["gate_slice"], "", true, "0 failed");
    assert_all_runs("GateSlice", &["gate_slice"], "early", false, "wait(29)");
}

#[test]
fn an_early_event_fails() {
    assert_all_runs("Chime", &["chime"], "chime", true, "0 failed");
    assert_all_runs("Chime", &["chime"], "chime early", false, "where none is allowed");
}

/// A probe would fail this system, whose time-out is one unit early, within the jitter.
#[test]
fn a_real_clock_is_not_probed() {
    let sandbox = Sandbox::with_script(SCRIPT);
    run_served(&sandbox, "GateTour", "--set TimeUnit=10", "real_clock early")
        .assert_output_contains(" 0 failed");
}

/// `Chime` with the table `states`, in tests that are as long as possible.
fn create_chime_sandbox(states: &str) -> Sandbox {
    let sandbox = Sandbox::with_script(SCRIPT);
    sandbox.replace_in_file(
        "model.cord",
        r#"for states { accepting Shut { Coin / "unlock" => Ajar; } Ajar { after 30, Closed => Shut; } }"#,
        &format!(r#"where Strategy = "LongTests", AllowUndeterminedCoverage = true for {states}"#),
    );
    sandbox
}

#[test]
fn a_crash_in_the_run_that_classifies_the_clock_fails() {
    let sandbox = Sandbox::with_script(SCRIPT);
    run_served(&sandbox, "GateTour", "", "idle_wait_panics")
        .assert_exit_code(1)
        .assert_output_contains("no timer");
}

#[test]
fn the_steps_before_and_after_a_known_failure_are_probed() {
    for states in [
        r#"states { accepting A { Push / "wrong" => A; Coin / "unlock" => B; } B { after 30, Closed => A; } }"#,
        r#"states { A { Coin / "unlock" => B; } B { after 30, Closed => C; } accepting C { Push / "wrong" => C; } }"#,
    ] {
        let sandbox = create_chime_sandbox(states);
        let options = "--set KnownFailures=Push:reason";
        run_served(&sandbox, "Chime", options, "chime").assert_success();
        run_served(&sandbox, "Chime", options, "chime early")
            .assert_exit_code(1)
            .assert_output_contains("where none is allowed");
    }
}

#[test]
fn a_state_with_an_optional_event_is_probed() {
    let sandbox = create_chime_sandbox(
        r#"states { accepting A { Coin / "unlock" => B; } B { Tick => B; after 30, Closed => A; } }"#,
    );
    let declaration = "action event void Closed();";
    let declarations = format!("{declaration} action event void Tick();");
    sandbox.replace_in_file("model.cord", declaration, &declarations);
    run_served(&sandbox, "Chime", "--on-the-fly", "chime").assert_success();
    run_served(&sandbox, "Chime", "--on-the-fly", "chime early")
        .assert_exit_code(1)
        .assert_output_contains("wait(29)");
}
