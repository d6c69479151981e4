//! The tests of a complete suite end in accepting states.

use super::run_served;
use crate::support::{Sandbox, list_files};

/// `Opened` and `Reopened` are equivalent, but only one of them accepts.
const SCRIPT: &str = r#"
config Main { action string Open(); action string Close(); }
machine File() : Main
{
    states
    {
        accepting Shut { Open / "ok" => Opened; Close / "error" => Shut; }
        Opened { Open / "error" => Reopened; Close / "ok" => Shut; }
        accepting Reopened { Open / "error" => Opened; Close / "ok" => Shut; }
    }
}"#;

fn is_accepted(inputs: &[&str]) -> bool {
    inputs.iter().rev().take_while(|input| **input == "Open").count() % 2 == 0
}

#[test]
fn every_test_ends_in_an_accepting_state_and_the_costs_include_that() {
    let sandbox = Sandbox::with_script(SCRIPT);
    let analysis = sandbox.run_cordc(&["analyze"]).assert_success().stdout;
    for method in ["W", "Wp", "HSI", "Auto"] {
        let options = ["--strategy", "Complete", "--extra-states", "1", "--method", method];
        let run = sandbox.run_cordc(&[&["suite", "--format", "inputs"][..], &options].concat());
        let listing = run.assert_success().stdout;
        let tests: Vec<Vec<_>> = listing.lines().map(|line| line.split('\t').collect()).collect();
        assert!(tests.iter().all(|inputs| is_accepted(inputs)), "{method}:\n{listing}");

        let cost = tests.len() + tests.iter().map(Vec::len).sum::<usize>();
        let run = sandbox.run_cordc(&[&["suite"][..], &options].concat());
        run.assert_output_contains(&format!("Method {method}, cost {cost} ("))
            .assert_output_contains("which the cost includes");
        if method != "Auto" {
            let mut rows = analysis.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
            let row = rows.find(|row| row.first() == Some(&method)).unwrap();
            assert_eq!(row[2], cost.to_string(), "{analysis}");
        }
    }
}

#[test]
fn the_claim_counts_the_states_with_no_path_to_acceptance() {
    let sandbox = Sandbox::with_script(SCRIPT);
    sandbox.replace_in_file(
        "model.cord",
        r#"Open / "error" => Reopened; Close / "ok" => Shut;"#,
        r#"Open / "error" => Opened;"#,
    );
    sandbox
        .run_cordc(&["suite", "--strategy", "Complete"])
        .assert_success()
        .assert_output_contains("No accepting state is reachable from 1 state");
}

#[test]
fn a_test_that_cannot_reach_an_accepting_state_is_inconclusive() {
    let sandbox = Sandbox::with_script(
        r#"
config Door { action string Coin(); action string Push(); }
machine Gate() : Door
{
    construct test cases where Strategy = "Complete" for states
    {
        accepting Locked { Coin / "unlock" => Open; Push / "alarm" => Locked; }
        Open { Coin / "refund" => Open; }
    }
}"#,
    );
    let message = "the test stopped in a state that does not accept";
    run_served(&sandbox, "Gate", "", "").assert_exit_code(3).assert_output_contains(message);
    let replay = format!("--replay cord-traces/{}", list_files(&sandbox.path("cord-traces"))[0]);
    run_served(&sandbox, "Gate", &replay, "").assert_exit_code(3).assert_output_contains(message);
}
