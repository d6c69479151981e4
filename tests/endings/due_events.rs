//! Events that are due while calls stay enabled.

use super::assert_all_runs;

const MODULES: [&str; 2] = ["replies", "replies_traversed"];

#[test]
fn further_calls_do_not_restart_the_timeout_of_a_lost_event() {
    assert_all_runs("Replies", &MODULES, "unsettled lost_reply", false, "did not come within 1.5s");
}

#[test]
fn a_settled_system_that_lost_an_event_fails() {
    assert_all_runs("Replies", &MODULES, "lost_reply", false, "observed  no event");
}

#[test]
fn an_event_that_only_a_further_call_delivers_passes() {
    assert_all_runs("Replies", &MODULES, "", true, " 0 failed");
}
