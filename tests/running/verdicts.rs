//! Each verdict rule, in each execution mode.

use super::Fixture;

const PASSED: (i32, i32) = (0, 0);
const FAILED: (i32, i32) = (1, 101);
const INCONCLUSIVE: (i32, i32) = (3, 101);

/// Asserts the exit codes and `expected_text` for a listed test, a dynamic traversal, a suite and a
/// walk over the protocol, and both replays.
fn assert_verdict(
    bugs: &'static str,
    machine: &str,
    (served, generated): (i32, i32),
    expected_text: &str,
) {
    let fixture = Fixture::with_bugs(bugs);
    let (listed, dynamic) =
        if machine == "Cut" { ("cut", "cut_traversed") } else { ("planned", "traversed") };
    let saving = "--set OnTheFlySaveExperimentTrace=All";
    fixture
        .run_served(machine, saving)
        .assert_exit_code(served)
        .assert_output_contains(expected_text);
    let trace = &fixture.list_traces()[0];
    fixture
        .run_served(machine, "--on-the-fly")
        .assert_exit_code(served)
        .assert_output_contains(expected_text);
    fixture
        .run_generated(listed, &[])
        .assert_exit_code(generated)
        .assert_output_contains(expected_text);
    fixture
        .run_generated(dynamic, &[])
        .assert_exit_code(generated)
        .assert_output_contains(expected_text);
    fixture
        .run_generated(listed, &[("CORD_REPLAY", trace)])
        .assert_exit_code(generated)
        .assert_output_contains(expected_text);
    if machine != "Cut" {
        fixture
            .run_served(machine, &format!("--replay {trace}"))
            .assert_exit_code(served)
            .assert_output_contains(expected_text);
    }
}

#[test]
fn a_correct_system_passes_whatever_it_prints_or_leaves_in_the_queue() {
    for bugs in ["", "noise", "leftover"] {
        assert_verdict(bugs, "Planned", PASSED, "1 passed");
    }
    Fixture::with_bugs("leftover")
        .run_served("Planned", "")
        .assert_output_contains("passed with events left in the queue: 1");
}

#[test]
fn a_wrong_value_action_or_argument_fails() {
    assert_verdict("value", "Planned", FAILED, "observed  Ask(1) / 7");
    assert_verdict("action", "Planned", FAILED, "observed  event Done");
    assert_verdict("argument", "Planned", FAILED, "expected  Told(1)    (model.cord:27)");
}

#[test]
fn an_error_or_a_panic_fails() {
    assert_verdict("error", "Planned", FAILED, "disk full");
    assert_verdict("background", "Planned", FAILED, ": the line is down");
    assert_verdict("panic", "Planned", FAILED, "panicked at src/adapter.rs");
}

#[test]
fn a_hang_fails_with_the_steps_so_far() {
    let fixture = Fixture::with_bugs("hang");
    let quick = [("CORD_TIME_SCALE", "0.2")];
    fixture
        .run_generated("planned", &quick)
        .assert_exit_code(101)
        .assert_output_contains("did not return within 200ms")
        .assert_output_contains("Ask(1): no return");
    fixture
        .run_generated("traversed", &quick)
        .assert_exit_code(101)
        .assert_output_contains("did not return within 200ms");
    for options in ["", "--on-the-fly", &format!("--replay {}", fixture.list_traces()[0])] {
        let options = format!("{options} --set QuiescenceTimeout=200");
        fixture
            .run_served("Planned", &options)
            .assert_exit_code(1)
            .assert_output_contains("did not answer within 200ms");
    }
}

#[test]
fn a_missing_event_fails_even_in_an_accepting_state() {
    assert_verdict("silence", "Planned", FAILED, "observed  no event");
    let fixture = Fixture::with_bugs("silence");
    fixture.run_served("Planned", "--set AllowEndingAtEventStates=true").assert_success();
    fixture
        .run_served("Answers", "--on-the-fly --set OnTheFlyAllowEndingAtEventStates=true")
        .assert_success();
}

#[test]
fn an_end_state_that_does_not_accept_fails() {
    assert_verdict("dead end", "Planned", FAILED, "an end state that does not accept");
}

#[test]
fn stopping_before_an_accepting_state_is_inconclusive() {
    assert_verdict("", "Cut", INCONCLUSIVE, "INCONCLUSIVE");
    Fixture::with_bugs("")
        .run_generated("cut", &[("CORD_INCONCLUSIVE", "pass")])
        .assert_success()
        .assert_output_contains("INCONCLUSIVE");
}

#[test]
fn adapter_that_cannot_start_or_continue_is_inconclusive() {
    assert_verdict("start", "Planned", INCONCLUSIVE, "no database");
    assert_verdict("excuse", "Planned", INCONCLUSIVE, "no licence");
    let options = "--set OnTheFlyExperimentInconclusiveException=disk";
    Fixture::with_bugs("error").run_served("Planned", options).assert_exit_code(3);
}

#[test]
fn an_error_state_of_the_model_is_inconclusive() {
    let fixture = Fixture::with_bugs("");
    fixture.run_served("Cache", "--on-the-fly --set OnTheFlySaveExperimentTrace=All --set OnTheFlyMaximumExperimentCount=1").assert_success();
    fixture.sandbox.replace_in_file("model.cord", "capture Hit;", "assert key < 0;");
    for options in [
        "--on-the-fly --set OnTheFlyMaximumExperimentCount=1",
        &format!("--replay {}", fixture.list_traces()[0]),
    ] {
        fixture
            .run_served("Cache", options)
            .assert_exit_code(3)
            .assert_output_contains("the model reached an error state")
            .assert_output_contains("model.cord:");
    }
}

#[test]
fn event_that_races_with_a_call_passes_a_thousand_runs() {
    let fixture = Fixture::with_bugs("");
    for module in ["race", "open_race"] {
        fixture
            .run_generated(module, &[])
            .assert_success()
            .assert_output_contains("cancel: true")
            .assert_output_contains("cancel: false");
    }
    fixture
        .run_served("Race", "")
        .assert_success()
        .assert_output_contains("cancel: true")
        .assert_output_contains("cancel: false");
    fixture
        .run_served("Cancels", "--on-the-fly --set OnTheFlyMaximumExperimentCount=5")
        .assert_success();
    Fixture::with_bugs("denial")
        .run_generated("race", &[])
        .assert_exit_code(101)
        .assert_output_contains("observed  Cancel / false");
}
