//! Tests each language feature through the binary, against manually computed results.

mod code;
mod numbers;
pub mod traces;

use crate::support::Sandbox;
use traces::Graph;

/// A line `//= A B | A C` after a machine lists all of its traces that end in an accepting state,
/// and with a final `!` those that end in an error state. `-` is the empty trace.
fn assert_expected_traces(script: &str) {
    let sandbox = Sandbox::with_script(script);
    let mut mismatches = Vec::new();
    for declaration in script.split("\nmachine ").skip(1) {
        let Some((_, expected)) = declaration.split_once("//= ") else { continue };
        let machine = declaration.split('(').next().unwrap();
        let mut expected: Vec<_> = expected.lines().next().unwrap().split(" | ").collect();
        expected.sort_unstable();
        let run = sandbox.run_cordc(&["explore", "--machine", machine, "--format", "json"]);
        let actual = if run.stdout.is_empty() {
            vec![run.stderr]
        } else {
            Graph::from_json(&run.stdout).list_traces()
        };
        if actual != expected {
            mismatches.push(format!("{machine}: {}", actual.join(" | ")));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn scenarios_have_expected_traces() {
    assert_expected_traces(include_str!("scenarios.cord"));
}

#[test]
fn model_programs_have_expected_traces() {
    assert_expected_traces(include_str!("models.cord"));
}

#[test]
fn a_list_of_machines_shows_their_descriptions() {
    let script = r#"config Main { action void A(); switch Group = "Smoke"; }
        machine First() : Main where Description = "one call" { A }
        machine Second() : Main { A; A }"#;
    let run = Sandbox::with_script(script).run_cordc(&["explore"]);
    run.assert_exit_code(2).assert_output_contains("`First` (Smoke: one call), `Second` (Smoke)");
}

#[test]
fn claim_mentions_hidden_choices_and_early_stops_only_if_present() {
    let sandbox = Sandbox::with_script(
        "config Main { action void Try(); action void Use(); }
        model Door
        {
            bool open;
            rule Try() { either { open = true; } or { } }
            rule Use() { require open; }
        }
        machine Hidden() : Main { (Try; Use) || construct model program }
        machine Plain() : Main { Try; Use | Try; Try }",
    );
    let suite = |machine| sandbox.run_cordc(&["suite", "--machine", machine]).assert_success();
    suite("Hidden")
        .assert_output_lacks("Use")
        .assert_output_contains("which state the system chose")
        .assert_output_contains("Inconclusive");
    suite("Plain")
        .assert_output_contains("Use")
        .assert_output_lacks("the system chose")
        .assert_output_lacks("Inconclusive");
}
