//! Warnings of unreachable states, and of invocations that can never happen.

use super::run_served;
use crate::support::Sandbox;

const DECLARATIONS: &str = r#"
config Main
{
    action string Coin();
    action string Push();
    action int Count(int scale) where scale in {1, 2};
    action event void Closed();
    action event void Jammed();
    switch OnTheFlyMaximumExperimentCount = 1;
    switch AllowUndeterminedCoverage = true;
}
model Turnstile
{
    bool isOpen;
    rule string Coin() { require !isOpen; isOpen = true; return "unlock"; }
    rule string Push() { require isOpen; isOpen = false; return "lock"; }
    rule int Count(int scale) { return isOpen ? scale : 0; }
    rule Closed() { require isOpen; isOpen = false; }
}
machine Model() : Main { construct model program from Main }
machine Cycle() : Main { (Coin; Count*; Push)* }
machine Counts(int scale) : Main { Count(scale) / 1 | Count(scale) / 0; Coin }
"#;

fn create_sandbox(behavior: &str) -> Sandbox {
    let machine = format!("machine M() : Main {{ construct test cases for {behavior} }}");
    Sandbox::with_script(&format!("{DECLARATIONS}{machine}"))
}

#[track_caller]
fn assert_every_command_warns(sandbox: &Sandbox, expected_warning: &str, expected_claim: &str) {
    for command in ["explore", "analyze"] {
        sandbox
            .run_cordc(&[command, "model.cord", "--machine", "M"])
            .assert_output_contains(expected_warning);
    }
    for arguments in [&["suite", "model.cord"][..], &["build", "model.cord", "--out", "crate"]] {
        sandbox
            .run_cordc(arguments)
            .assert_success()
            .assert_output_contains(expected_warning)
            .assert_output_contains(expected_claim);
    }
    run_served(sandbox, "M", "", "")
        .assert_output_contains(expected_warning)
        .assert_output_contains(expected_claim);
    run_served(sandbox, "M", "--on-the-fly", "").assert_output_contains(expected_warning);
}

#[test]
fn unreachable_table_state_gives_a_warning() {
    let table = r#"states { Shut { Coin / "unlock" => Open; } Open { Push / "lock" => Shut; }
        Broken { Push / "alarm" => Shut; after 3, Closed => Shut; } }"#;
    for behavior in [table, &format!("(Coin; Push) || {table}")] {
        assert_every_command_warns(
            &create_sandbox(behavior),
            "the state `Broken` of this table is unreachable",
            "No test covers the unreachable state `Broken` (model.cord:",
        );
    }
}

#[test]
fn target_of_a_dead_row_gives_a_warning() {
    let table = r#"states { Shut { Push / "alarm" => Shut; Count(3) / 0 => Open; } Open { } }"#;
    assert_every_command_warns(
        &create_sandbox(table),
        "the state `Open` of this table is unreachable",
        "No test covers `Count(3) / 0` (model.cord:",
    );
}

#[test]
fn unreachable_imported_state_gives_a_warning() {
    let edges = r#"a -> b [label="x / y"]; b -> a [label="x / z"]; c -> a [label="x / y"];"#;
    let sandbox = create_sandbox(r#"construct import where File = "server.dot""#);
    sandbox.write("server.dot", format!("digraph {{ __start0 -> a; {edges} }}"));
    assert_every_command_warns(
        &sandbox,
        "the state `c` of this imported graph is unreachable",
        "No test covers the unreachable state `c`",
    );
    sandbox.write("server.dot", format!("digraph {{ {edges} }}"));
    sandbox
        .run_cordc(&["suite", "model.cord"])
        .assert_exit_code(1)
        .assert_output_contains("`c` is unreachable from `a`");
}

#[test]
fn invocation_that_contradicts_the_model_gives_a_warning() {
    assert_every_command_warns(
        &create_sandbox("(Coin; (Count(1) / 7)*; Push) || Model"),
        "this step never happens in `M`",
        "No test covers `Count(1) / 7` (model.cord:",
    );
}

#[test]
fn each_dead_invocation_is_in_the_claim() {
    for (behavior, invocation) in [
        ("(Push | Coin) || Model", "Push"),
        ("Model || (Coin; Jammed?)", "Jammed"),
        ("(Coin; (Closed | Jammed; Push)) || Model", "Push"),
        ("(Coin; Coin?) || (Cycle || Model)", "Coin"),
        ("(Push?; Coin; Push) || Cycle", "Push"),
        ("((call Coin; return Coin / \"refund\") | Count) || Model", "call Coin"),
    ] {
        let run = create_sandbox(behavior).run_cordc(&["suite"]).assert_success();
        run.assert_output_contains(&format!("No test covers `{invocation}`"));
    }
}

#[test]
fn a_reasonable_slice_has_no_warning() {
    for behavior in [
        "(Coin; ...; Push) || Model",
        "(Coin; (Closed | Jammed)) || Model",
        "(Count(1) / 0 | Count(1) / 1) || Model",
        "(Counts(1); Counts(1)) || Model",
        "(Coin; Push) || Cycle",
        "(Coin; Push) || (Cycle || Model)",
        "(call Coin; return Coin / \"unlock\"; !Jammed) || Model",
        "bind Count(1) in (Coin; Push) || Model",
    ] {
        let sandbox = create_sandbox(behavior);
        sandbox
            .run_cordc(&["suite"])
            .assert_success()
            .assert_output_lacks("warning")
            .assert_output_lacks("No test covers");
    }
    let sandbox = create_sandbox("(Coin?; Push?; Coin?; Push?) || Model");
    sandbox.run_cordc(&["suite", "--set", "PathDepthBound=2"]).assert_output_lacks("never happens");
}
