//! `LeftoverEvents`.

use super::{SCRIPT, assert_all_runs, run_served};
use crate::support::Sandbox;

const IMPOSSIBLE: &str = "an event that no future of the model program allows";
const PAID: &[&str] = &["paid", "paid_traversal"];

#[test]
fn event_of_an_untested_continuation_is_ignored_and_reported() {
    assert_all_runs("Paid", PAID, "shipped", true, ": Shipped(1)");
}

#[test]
fn event_that_no_continuation_allows_fails() {
    for bugs in ["charged", "data_lost", "other_order", "shipped shipped"] {
        assert_all_runs("Paid", PAID, bugs, false, IMPOSSIBLE);
    }
}

#[test]
fn the_handle_of_an_event_counts() {
    assert_all_runs("FirstJob", &["first_job"], "next_job", true, "Finished(");
    assert_all_runs("FirstJob", &["first_job"], "same_job", false, IMPOSSIBLE);
}

#[test]
fn ignore_and_fail_apply_to_every_event() {
    assert_all_runs("PaidLeniently", &["paid_leniently"], "data_lost", true, ": DataLost");
    assert_all_runs("PaidStrictly", &["paid_strictly"], "shipped", false, "`LeftoverEvents`");
    assert_all_runs("PaidStrictly", &["paid_strictly"], "", true, "0 failed");
}

/// Replaces text of the script, and runs `Paid` as a suite and on the fly.
#[track_caller]
fn assert_status_after_edits(edits: &[(&str, &str)], bugs: &str, expected_status: i32) {
    let sandbox = Sandbox::with_script(SCRIPT);
    edits.iter().for_each(|(old, new)| sandbox.replace_in_file("model.cord", old, new));
    for options in ["", "--on-the-fly"] {
        run_served(&sandbox, "Paid", options, bugs).assert_exit_code(expected_status);
    }
}

#[test]
fn the_order_of_events_counts_within_a_stream() {
    let rule = "rule DataLost() { require stage == 4; stage = 5; } rule Shipped";
    let add_rule = ("rule Shipped", rule);
    assert_status_after_edits(&[add_rule], "shipped data_lost", 0);
    assert_status_after_edits(&[add_rule], "data_lost shipped", 1);
    let streams =
        [add_rule, ("void Shipped(int order)", "void Shipped(int order) ordered by order")];
    assert_status_after_edits(&streams, "data_lost shipped", 0);
}

#[test]
fn an_undecided_search_ignores_an_event_that_has_a_rule() {
    let counter =
        ("rule Pay(", "int count; rule Pay(int id) { require stage == 2; count++; } rule Pay(");
    assert_status_after_edits(&[counter], "charged", 0);
    assert_status_after_edits(&[counter], "data_lost", 1);
    let no_domain = ("void Ship(int order) where order in {1, 2}", "void Ship(int order)");
    assert_status_after_edits(
        &[no_domain, ("stage == 2 && id == order", "stage == 2")],
        "charged",
        0,
    );
}

#[test]
fn a_machine_with_no_model_program_ignores_every_event() {
    assert_status_after_edits(
        &[("Charged(1)) || OrderModel", "Charged(1))")],
        "charged data_lost",
        0,
    );
}

#[test]
fn an_event_that_a_scenario_raises_by_itself_is_ignored() {
    let scenario =
        ("Charged(1)) || OrderModel", "Charged(1)) || OrderModel; (Pay(2); DataLost){0}");
    assert_status_after_edits(&[scenario], "data_lost", 0);
}

#[test]
fn an_event_that_the_model_allows_before_a_call_is_ignored() {
    // The slice omits `Charged`, and the model never enables it after `Ship`.
    let slice = ("(Pay(1); Charged(1))", "(Pay(1); Ship(1); Shipped(1))");
    let edits = [
        slice,
        ("stage == 2 && id == order", "(stage == 1 || stage == 2) && id == order"),
        ("void Charged(int order)", "void Charged(int order) ordered by order"),
    ];
    assert_status_after_edits(&edits, "", 0);
    assert_status_after_edits(&edits, "charged", 1);
}

#[test]
fn a_known_failure_does_not_hide_an_event_with_no_rule() {
    let sandbox = Sandbox::with_script(SCRIPT);
    let options = "--set KnownFailures=Charged:reason";
    run_served(&sandbox, "Paid", options, "wrong_charge").assert_success();
    run_served(&sandbox, "Paid", options, "wrong_charge data_lost")
        .assert_exit_code(1)
        .assert_output_contains("also raised `DataLost`");
    run_served(&sandbox, "Paid", &format!("{options};DataLost:reason"), "wrong_charge data_lost")
        .assert_success();
}
