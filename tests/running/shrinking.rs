//! Shrinking and replay.

use super::Fixture;

const ONE_FAILURE: &str = "--on-the-fly --max-failures 1 --seed 1";

#[test]
fn a_bug_after_32_writes_is_found_shrunk_and_replayed() {
    let fixture = Fixture::with_bugs("worn");
    let run = fixture
        .run_served("Cache", "--on-the-fly")
        .assert_exit_code(1)
        .assert_output_contains("seed: ")
        .assert_output_contains("cordc test model.cord --machine Cache --replay cord-traces/");
    run.assert_output_lacks("not cleaned up").assert_output_lacks("flaky");
    let mut shortest = vec!["Put(1, 1)"; 32];
    shortest.push("Get(1)");
    let traces = fixture.list_traces();
    assert_eq!(traces.len(), 5, "each failure has a file of its own");
    for trace in &traces {
        assert_eq!(fixture.read_calls(trace), shortest);
    }
    let replay = format!("--replay {}", traces[0]);
    fixture
        .run_served("Cache", &replay)
        .assert_exit_code(1)
        .assert_output_contains("0 passed, 1 failed, 0 inconclusive");
    Fixture { bugs: "", ..fixture }
        .run_served("Cache", &replay)
        .assert_success()
        .assert_output_contains("1 passed, 0 failed");
}

#[test]
fn a_generated_test_is_shrunk_too() {
    let fixture = Fixture::with_bugs("worn");
    let run = fixture.run_generated("cache_traversal", &[]).assert_exit_code(101);
    run.assert_output_contains("calls to 33")
        .assert_output_contains("CORD_REPLAY=cord-traces/")
        .assert_output_lacks("not cleaned up");
    fixture
        .run_generated("cache_tour", &[])
        .assert_exit_code(101)
        .assert_output_contains("calls to 33")
        .assert_output_contains("(model.cord:");
}

#[test]
fn shrinking_preserves_the_original_failure() {
    for bugs in ["worn,late", "worn,phantom"] {
        let fixture = Fixture::with_bugs(bugs);
        let run = fixture.run_served("Cache", ONE_FAILURE).assert_exit_code(1);
        run.assert_output_contains("the second bug was met")
            .assert_output_contains("observed  Get(1) / 2");
        assert_eq!(fixture.read_calls(&fixture.list_traces()[0]).len(), 33);
    }
}

#[test]
fn a_hang_is_shrunk() {
    let fixture = Fixture::with_bugs("hang late");
    let options = format!("{ONE_FAILURE} --set QuiescenceTimeout=2000 --set ShrinkTimeout=60000");
    fixture
        .run_served("Cache", &options)
        .assert_exit_code(1)
        .assert_output_contains("did not answer within 2s");
    let calls = fixture.read_calls(&fixture.list_traces()[0]);
    assert_eq!(calls.iter().filter(|call| call.starts_with("Put")).count(), 12);
    assert!(calls.len() < 16, "{calls:?}");
}

#[test]
fn a_system_that_is_slow_to_start_is_not_called_flaky() {
    let fixture = Fixture::with_bugs("value,sluggish");
    let options = "--set QuiescenceTimeout=20000";
    fixture
        .run_served("Planned", options)
        .assert_exit_code(1)
        .assert_output_contains("wrong answer")
        .assert_output_lacks("flaky");
}

#[test]
fn a_failure_that_does_not_repeat_is_called_flaky() {
    Fixture::with_bugs("flaky")
        .run_served("Cache", ONE_FAILURE)
        .assert_exit_code(1)
        .assert_output_contains("flaky     the same steps did not fail");
}

#[test]
fn shrink_candidates_are_legal_and_the_scenario_reproduces_the_failure() {
    let fixture = Fixture::with_bugs("crowded");
    let run = fixture
        .run_served("Endless", ONE_FAILURE)
        .assert_exit_code(1)
        .assert_output_contains("really Open / <")
        .assert_output_lacks("illegal");
    assert_eq!(
        fixture.read_calls(&fixture.list_traces()[0]).len(),
        5,
        "{}",
        run.get_combined_output()
    );
    let scenario =
        run.stdout.split_once("as a scenario:").unwrap().1.split_once("\n  }").unwrap().0;
    fixture.sandbox.write("model.cord", format!("{}{scenario}}}", super::SCRIPT));
    fixture.run_served("Shrunk", "").assert_exit_code(1).assert_output_contains(") / 0    <- here");
    Fixture { bugs: "", ..fixture }.run_served("Shrunk", "").assert_success();
}

#[test]
fn replay_after_an_edit_follows_the_replay_strategy() {
    let fixture = Fixture::with_bugs("worn");
    fixture.run_served("Cache", ONE_FAILURE).assert_exit_code(1);
    let replay = format!("--replay {}", fixture.list_traces()[0]);
    fixture.sandbox.replace_in_file(
        "model.cord",
        "Map<int, int> entries;",
        "int unused; Map<int, int> entries;",
    );
    fixture
        .run_served("Cache", &format!("{replay} --set OnTheFlyReplayStrategy=Exact"))
        .assert_exit_code(1);
    fixture.sandbox.replace_in_file("model.cord", "value in {1..3}", "value in {2..3}");
    fixture
        .run_served("Cache", &replay)
        .assert_exit_code(3)
        .assert_output_contains("the replay cannot take `Put(1, 1)`");
    let best_effort = format!("{replay} --set OnTheFlyReplayStrategy=BestEffort");
    fixture
        .run_served("Cache", &best_effort)
        .assert_exit_code(3)
        .assert_output_contains("choose among several steps");
    fixture.sandbox.replace_in_file(
        "model.cord",
        "key in {1..4}, value in {2..3}",
        "key in {1}, value in {2}",
    );
    fixture
        .run_served("Cache", &best_effort)
        .assert_exit_code(1)
        .assert_output_contains("Put(1, 2)");
}

#[test]
fn an_event_that_came_before_its_wait_is_replayed_and_has_a_scenario() {
    let fixture = Fixture::with_bugs("leftover");
    let machine =
        "machine Early() : Exchange { construct test cases for Ask(1) / 1; Told(1); wait(1) }";
    fixture.sandbox.write("model.cord", format!("{}{machine}", super::SCRIPT));
    let message = "the system raised an event where none is allowed";
    let run = fixture
        .run_served("Early", "")
        .assert_exit_code(1)
        .assert_output_contains(message)
        .assert_output_lacks("flaky");
    run.assert_output_contains("after     model.cord:")
        .assert_output_contains("Told(1);\n      wait(1)\n  }");
    let replay = format!("--replay {}", fixture.list_traces()[0]);
    fixture.run_served("Early", &replay).assert_exit_code(1).assert_output_contains(message);
    Fixture { bugs: "", ..fixture }.run_served("Early", &replay).assert_success();
}

#[test]
fn invalid_trace_is_rejected() {
    let fixture = Fixture::with_bugs("");
    for (text, message) in [
        ("{\"version\": 1, \"steps\": [", "line 1 column 25"),
        ("{\"version\": 9}", "it has version 9"),
        ("{\"version\": 1, \"steps\": [{\"kind\": \"call\"}]}", "step 1 needs"),
    ] {
        fixture.sandbox.write("trace.json", text);
        fixture
            .run_served("Cache", "--replay trace.json")
            .assert_exit_code(2)
            .assert_output_contains(message);
    }
}
