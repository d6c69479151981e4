//! Only failures that a race or clock lag explains are tolerated. Each injected bug occurs once.

use super::{SCRIPT, assert_all_runs, run_generated, run_served};
use crate::support::{Sandbox, list_files};

const EXPIRING: [&str; 2] = ["expiring", "expiring_traversed"];
const CANCELLED: [&str; 2] = ["cancelled", "cancelled_traversed"];

#[test]
fn lag_does_not_mask_a_panic_error_or_unrelated_result() {
    for (bugs, expected_text) in [
        ("real_clock add_panics", "overflow"),
        ("real_clock add_fails", "disk full"),
        ("real_clock wrong_sum", "observed  Add(1, 1) / 99"),
    ] {
        assert_all_runs("Expiring", &EXPIRING, bugs, false, expected_text);
    }
}

#[test]
fn an_answer_that_lag_explains_is_inconclusive() {
    let (sandbox, expected_text) = (Sandbox::with_script(SCRIPT), "the real clock, which explains");
    run_served(&sandbox, "Expiring", "", "real_clock")
        .assert_exit_code(3)
        .assert_output_contains(expected_text);
    let trace = format!("cord-traces/{}", list_files(&sandbox.path("cord-traces"))[0]);
    for options in ["--on-the-fly", &format!("--replay {trace}")] {
        run_served(&sandbox, "Expiring", options, "real_clock")
            .assert_exit_code(3)
            .assert_output_contains(expected_text);
    }
    for (module, trace) in [(EXPIRING[0], ""), (EXPIRING[1], ""), (EXPIRING[0], &trace)] {
        run_generated(&sandbox, module, trace, "real_clock")
            .assert_exit_code(101)
            .assert_output_contains(expected_text);
    }
}

#[test]
fn race_does_not_mask_a_later_wrong_result() {
    let (sandbox, bugs) = (Sandbox::with_script(SCRIPT), "unsettled wrong_sum");
    let expected_text = "observed  Add(1, 1) / 99";
    run_served(&sandbox, "Cancelled", "", bugs)
        .assert_exit_code(1)
        .assert_output_contains(expected_text)
        .assert_output_contains("no effect");
    let trace = format!("cord-traces/{}", list_files(&sandbox.path("cord-traces"))[0]);
    for options in ["--on-the-fly", &format!("--replay {trace}")] {
        run_served(&sandbox, "Cancelled", options, bugs)
            .assert_exit_code(1)
            .assert_output_contains(expected_text);
    }
    for (module, trace) in [(CANCELLED[0], ""), (CANCELLED[1], ""), (CANCELLED[0], &trace)] {
        run_generated(&sandbox, module, trace, bugs)
            .assert_exit_code(101)
            .assert_output_contains(expected_text);
    }
}

#[test]
fn racing_call_may_return_an_error_but_not_panic() {
    assert_all_runs("Cancelled", &CANCELLED, "unsettled cancel_fails", true, "1 passed");
    assert_all_runs("Cancelled", &CANCELLED, "unsettled cancel_panics", false, "no task");
}
