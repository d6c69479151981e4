//! Walks, their switches, and dynamic traversal.

use super::Fixture;

/// Runs walks of `machine`, and returns the length of each.
fn measure_walk_lengths(fixture: &Fixture, machine: &str, options: &str) -> Vec<u64> {
    fixture
        .run_served(machine, &format!("--on-the-fly --seed 3 --json report.json {options}"))
        .assert_success();
    let report = fixture.read_json("report.json");
    report["tests"].as_array().unwrap().iter().map(|test| test["steps"].as_u64().unwrap()).collect()
}

#[test]
fn an_infinite_model_gets_a_hundred_full_walks() {
    assert_eq!(measure_walk_lengths(&Fixture::with_bugs(""), "Endless", "--jobs 2"), [200; 100]);
}

#[test]
fn switches_set_the_number_and_length_of_walks() {
    let fixture = Fixture::with_bugs("");
    let three = "--set OnTheFlyMaximumExperimentCount=3";
    assert_eq!(
        measure_walk_lengths(&fixture, "Endless", &format!("{three} --set PathDepthBound=20")),
        [10; 3]
    );
    let eager = format!("{three} --set OnTheFlyRandomAccept=100");
    assert_eq!(measure_walk_lengths(&fixture, "Endless", &eager), [1; 3]);
    assert_eq!(
        measure_walk_lengths(
            &fixture,
            "Endless",
            &format!("{eager} --set OnTheFlyMinimumPathDepth=14")
        ),
        [7; 3]
    );
    assert!(!measure_walk_lengths(&fixture, "Endless", "--set OnTheFlyTimeout=300").is_empty());
    fixture.run_served("Cut", "--on-the-fly").assert_exit_code(3);
    assert_eq!(measure_walk_lengths(&fixture, "Cut", "--set OnTheFlyGracePeriod=1"), [2]);
}

#[test]
fn a_walk_ends_in_an_accepting_state_within_its_length() {
    let fixture = Fixture::with_bugs("");
    fixture.sandbox.replace_in_file(
        "model.cord",
        "Map<Job, int> sizes;",
        "Map<Job, int> sizes; accepting sizes.Count == 0;",
    );
    let lengths =
        measure_walk_lengths(&fixture, "Endless", "--set OnTheFlyMaximumExperimentCount=20");
    assert!(lengths.iter().all(|length| (196..=200).contains(length)), "{lengths:?}");
}

#[test]
fn walk_finds_a_long_path_to_an_accepting_state() {
    let fixture = Fixture::with_bugs("");
    let drained = "Sequence<int> keys; accepting keys.Count == 0;
        rule Put(int key, int value) { keys.Add(key); }
        rule int? Get(int key) { require keys.Count > 0 && keys[0] == key; keys.RemoveAt(0); return _; }";
    let script = format!(
        "{}model Drained {{ {drained} }}
        machine Drain() : Store {{ construct model program from Store where Scope = \"Drained\" }}",
        super::SCRIPT
    );
    fixture.sandbox.write("model.cord", script);
    let options = "--set OnTheFlyMaximumExperimentCount=5 --set PathDepthBound=400";
    assert_eq!(measure_walk_lengths(&fixture, "Drain", options), [200; 5]);
}

#[test]
fn a_walk_drains_items_that_pass_through_stages() {
    let fixture = Fixture::with_bugs("");
    let script = "
        config Stages { action void Put(int key, int value) where key in {1}; action int? Get(int key); }
        model Staged
        {
            int next; Set<int> fresh; Set<int> read;
            rule Put(int key, int value in {1}) { fresh.Add(next); next++; }
            rule int? Get(int key in fresh + read)
            {
                if (fresh.Contains(key)) read.Add(key); else read.Remove(key);
                fresh.Remove(key);
                return _;
            }
            accepting fresh.Count + read.Count == 0;
        }
        machine Drain() : Stages { construct model program from Stages }";
    fixture.sandbox.write("model.cord", script);
    let lengths = measure_walk_lengths(&fixture, "Drain", "--set OnTheFlyMaximumExperimentCount=3");
    assert!(lengths.iter().all(|length| (190..=210).contains(length)), "{lengths:?}");
}

#[test]
fn walks_resume_after_explored_states_are_discarded() {
    let fixture = Fixture::with_bugs("");
    let wide = "long digits; rule Put(int key, int value) { digits = (digits * 1000 + value) % 1000000007; }";
    let script = format!(
        "config Wide {{ action void Put(int key, int value) where key in {{1}}, value in {{1..999}}; }}
        model Digits {{ {wide} }} machine Walk() : Wide {{ construct model program from Wide }}"
    );
    fixture.sandbox.write("model.cord", script);
    assert_eq!(
        measure_walk_lengths(&fixture, "Walk", "--set OnTheFlyMaximumExperimentCount=4"),
        [200; 4]
    );
    let report = fixture.read_json("report.json");
    assert_eq!(report["tests"][3]["name"], "walk_4");
    assert_eq!(report["covered_steps"].as_array().unwrap().len(), 800);
}

#[test]
fn a_seed_repeats_a_run() {
    let trace = |seed| {
        let fixture = Fixture::with_bugs("");
        let saving = "--set OnTheFlySaveExperimentTrace=All --set OnTheFlySaveState=true --set OnTheFlyMaximumExperimentCount=2";
        fixture
            .run_served("Cache", &format!("--on-the-fly --seed {seed} {saving}"))
            .assert_success()
            .assert_output_contains(&format!("seed: {seed}"));
        fixture.sandbox.read(&fixture.list_traces()[1])
    };
    assert!(trace(5) == trace(5) && trace(5) != trace(6));
    assert!(trace(5).contains("entries = "));
}

#[test]
fn guided_walks_reach_an_improbable_requirement() {
    let fixture = Fixture::with_bugs("");
    let lock = "int right; rule Put(int key, int value) {
        right = right < 20 && key == 1 + right % 4 ? right + 1 : 0;
        if (right == 20) capture Deep;
    } //";
    fixture.sandbox.replace_in_file("model.cord", "rule Put(int key, int value)", lock);
    fixture.sandbox.replace_in_file(
        "model.cord",
        "if (!entries.ContainsKey(key)) return null;",
        "require false;",
    );
    let goal = |count| {
        format!(
            "--on-the-fly --set OnTheFlyMaximumExperimentCount=6 --set OnTheFlyMinimumRequirementCount={count} --seed 1"
        )
    };
    fixture
        .run_served("Cache", &goal(1))
        .assert_success()
        .assert_output_contains("never captured: Hit");
    fixture
        .run_served("Cache", &goal(2))
        .assert_exit_code(3)
        .assert_output_contains("captured 1 of the 2 requirements");
}

#[test]
fn walk_restarts_when_uncovered_steps_are_unreachable() {
    let fixture = Fixture::with_bugs("");
    fixture.sandbox.write(
        "model.cord",
        format!(
            "{}machine Forks() : Store {{ Get(1) / null; Put(1, 1)* | Get(2) / null; Put(2, 1)* }}",
            super::SCRIPT
        ),
    );
    let lengths = measure_walk_lengths(&fixture, "Forks", "--set OnTheFlyMaximumExperimentCount=3");
    assert!(lengths[0] < 10 && lengths[2] == 200, "{lengths:?}");
}

#[test]
fn walks_without_steps_are_inconclusive() {
    let fixture = Fixture::with_bugs("");
    fixture.sandbox.replace_in_file("model.cord", "require sizes.Count < 3;", "require false;");
    fixture
        .run_served("Endless", "--on-the-fly")
        .assert_exit_code(3)
        .assert_output_contains("nothing was tested");
    fixture
        .run_served("Endless", "--on-the-fly --shard 2/3")
        .assert_exit_code(3)
        .assert_output_contains("nothing was tested");
}

#[test]
fn a_dynamic_traversal_covers_what_it_can_and_reports_the_rest() {
    let fixture = Fixture::with_bugs("");
    fixture
        .run_generated("cache_traversal", &[])
        .assert_success()
        .assert_output_contains("steps covered: 4096 of 4096");
    fixture
        .run_generated("traversed", &[])
        .assert_success()
        .assert_output_contains("never ran: Ask(1) / 2");
}

#[test]
fn equal_steps_at_different_scenario_positions_count_separately() {
    let fixture = Fixture::with_bugs("");
    let thrice = "machine Thrice() : Store { Get(1){3} }";
    fixture.sandbox.write("model.cord", format!("{}{thrice}", super::SCRIPT));
    fixture
        .run_served("Thrice", "--on-the-fly")
        .assert_success()
        .assert_output_contains("steps covered: 3\n");
}
