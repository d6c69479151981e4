//! End-to-end tests of separating and reduction suites, timed machines, and their analysis.

use crate::support::{ProcessOutput, Sandbox};

const GATE: &str = r#"
config Main
{
    action string Gate.Coin();
    action string Gate.Push();
}

machine Gate() : Main
{
    states
    {
        Locked { Coin / "unlock" => Open;  Coin / "reject" => Locked;  Push / "alarm" => Locked; }
        Open   { Coin / "refund" => Open;  Push / "lock" => Locked;    after 30 => Locked; }
    }
}

machine Faulty() : Main
{
    states
    {
        Locked { Coin / "unlock" => Open;  Coin / "reject" => Locked;  Push / "alarm" => Locked; }
        Open   { Coin / "refund" => Open;  Push / "lock" => Locked;    after {20, 30, 40} => Locked; }
    }
}

machine Suite() : Main
{
    construct test cases where Strategy = "Separating", Faults = "Faulty" for Gate
}
"#;

fn generate_suite(sandbox: &Sandbox, arguments: &[&str]) -> ProcessOutput {
    sandbox.run_cordc(&[&["suite", "--format", "inputs"], arguments].concat())
}

fn generate_with_switches(switches: &str) -> ProcessOutput {
    generate_suite(&Sandbox::with_script(&GATE.replace(r#"Faults = "Faulty""#, switches)), &[])
}

#[test]
fn a_mutation_machine_gives_a_test_for_each_boundary() {
    let run = generate_suite(&Sandbox::with_script(GATE), &[]).assert_success();
    assert_eq!(run.stdout, "Coin\twait(20)\tCoin\nCoin\twait(30)\tCoin\n");
    run.assert_output_contains("(21 machines in all)")
        .assert_output_contains("non-separable")
        .assert_output_lacks("conform");
}

#[test]
fn kinds_of_fault_need_no_second_machine() {
    let run = generate_with_switches(
        r#"FaultKinds = "early, Late", FaultStates = "Open", FaultDelay = 10"#,
    );
    assert_eq!(run.assert_success().stdout, "Coin\twait(20)\tCoin\nCoin\twait(30)\tCoin\n");
    generate_with_switches(r#"FaultKinds = "Output, Target", MaxFaults = 1"#)
        .assert_success()
        .assert_output_contains("at most 1 fault at once");
}

#[test]
fn invalid_fault_domain_is_reported() {
    let cases = [
        (r#"FaultKinds = "Erly""#, "unknown kind of fault `Erly`"),
        (r#"FaultKinds = "Lost", FaultStates = "Ajar""#, "no state `Ajar`"),
        (
            r#"FaultKinds = "Lost", FaultStates = "Locked""#,
            "no system in the fault domain is separable",
        ),
        (r#"FaultKinds = "Lost", MaxStates = 2"#, "exactly one of"),
        ("MaxStates = 2, MaxFaults = 1", "`MaxFaults` needs `FaultKinds`"),
        ("MaxStates = 100000", "lower `MaxStates`"),
    ];
    for (switches, message) in cases {
        generate_with_switches(switches)
            .assert_exit_code(1)
            .assert_output_contains(message)
            .assert_output_contains("model.cord:")
            .assert_output_lacks("conform");
    }
}

#[test]
fn invalid_mutation_machine_is_reported_with_its_location() {
    let last = r#"Push / "lock" => Locked;    after {20, 30, 40}"#;
    let cases = [
        ("after {20, 30, 40}", "`Faulty` has no step for `Push` in state `Open`"),
        (r#"Push / "lock" => Locked; after 0"#, "at least 1"),
        (
            r#"Push / "lock" => Locked; Kick => Open; after 30"#,
            "`Kick` is an input of the mutation machine",
        ),
    ];
    for (rows, message) in cases {
        let script =
            GATE.replace(last, rows).replace("Push();", "Push(); action void Gate.Kick();");
        generate_suite(&Sandbox::with_script(&script), &[])
            .assert_exit_code(1)
            .assert_output_contains(message)
            .assert_output_contains("Open   {");
    }
}

#[test]
fn every_strategy_supports_a_timed_machine_or_reports_an_error() {
    let sandbox = Sandbox::with_script(GATE);
    let run = |strategy| {
        let undetermined = "AllowUndeterminedCoverage=true";
        generate_suite(
            &sandbox,
            &["--machine", "Gate", "--strategy", strategy, "--set", undetermined],
        )
    };
    run("ShortTests").assert_success().assert_output_contains("wait(30)\tPush");
    run("LongTests").assert_success().assert_output_contains("wait(30)\tPush");
    run("Complete").assert_exit_code(1).assert_output_contains("Separating");
    run("Reduction").assert_exit_code(1).assert_output_contains("Separating");
}

#[test]
fn a_model_program_and_an_imported_machine_can_be_compared() {
    let sandbox = Sandbox::with_script(
        r#"
        config Main { action string Lamp.Press(); }
        model Lamp
        {
            bool on;
            rule string Press()
            {
                if (on) { on = false; return "off"; }
                either { return "dead"; } or { on = true; return "on"; }
            }
        }
        machine Model() : Main { construct model program from Main }
        machine Drawn() : Main { construct import where File = "faults.dot" }
        machine Suite() : Main
        {
            construct test cases where Strategy = "Separating", Faults = "Drawn" for Model
        }"#,
    );
    let edges =
        r#"a -> b [label="Press/on"]; b -> a [label="Press/off"]; b -> b [label="Press/off"];"#;
    sandbox.write("faults.dot", format!("digraph {{ __start0 -> a; {edges} }}"));
    assert_eq!(
        generate_suite(&sandbox, &["model.cord"]).assert_success().stdout,
        "Press\tPress\tPress\n"
    );
}

#[test]
fn analysis_separates_machines_and_states() {
    let sandbox = Sandbox::with_script(GATE);
    let analyze = |options: &[&str]| {
        sandbox.run_cordc(&[&["analyze", "--machine", "Gate"], options].concat())
    };
    analyze(&["--against", "Faulty"])
        .assert_success()
        .assert_output_contains("none, they are non-separable")
        .assert_output_lacks("conform");
    analyze(&["--states", "Open", "Locked"])
        .assert_success()
        .assert_output_contains("for Open and Locked: Coin");
    analyze(&["--states", "Open", "Ajar"]).assert_exit_code(2).assert_output_contains("`Ajar`");
    sandbox.replace_in_file("model.cord", "{20, 30, 40}", "20");
    sandbox.replace_in_file("model.cord", r#"Coin / "reject" => Locked;"#, "");
    analyze(&["--against", "Faulty"])
        .assert_success()
        .assert_output_contains("from Faulty: Coin; wait(20); Coin");
}

#[test]
fn analysis_shows_what_a_given_suite_misses() {
    let sandbox = Sandbox::with_script(GATE);
    let audit = |tests: &str| {
        sandbox.write("tests.txt", tests);
        sandbox.run_cordc(&["analyze", "--machine", "Suite", "--suite", "tests.txt"])
    };
    audit("Coin\twait(35)\tPush\n")
        .assert_success()
        .assert_output_contains("21 machines")
        .assert_output_contains("Open { after 20 => Locked; }");
    audit("\u{feff}Coin\twait(25)\tPush\r\n\r\nCoin\twait(35)\tPush")
        .assert_success()
        .assert_output_contains("surviving fault: none");
    audit("Coin\nCoin\tPull").assert_exit_code(1).assert_output_contains("`Pull` on line 2");
}

#[test]
fn the_retransmission_example_catches_early_late_and_lost_timeouts() {
    let sandbox = Sandbox::build_example("retransmission");
    let tests = sandbox.build_test_binary();
    ProcessOutput::capture(&mut sandbox.create_command(&tests))
        .assert_success()
        .assert_output_lacks(" 0 passed");
    ProcessOutput::capture(sandbox.create_command(&tests).env("REAL_CLOCK", "1"))
        .assert_success()
        .assert_output_lacks(" 0 passed");

    let file = "src/adapter/sender.rs";
    sandbox.replace_in_file(file, "const SECOND_WAIT: Duration = Duration::from_millis(1600);", "");
    let injected = "Duration::from_millis(std::env::var(\"WAIT\").unwrap().parse().unwrap())";
    sandbox.replace_in_file(file, "SECOND_WAIT", injected);
    let tests = sandbox.build_test_binary();
    let run = |wait: &str| ProcessOutput::capture(sandbox.create_command(&tests).env("WAIT", wait));
    run("1600").assert_success();
    for wait in ["1200", "2000", "999999999999"] {
        run(wait)
            .assert_exit_code(101)
            .assert_output_contains("FAILED Timeouts")
            .assert_output_contains("GaveUp")
            .assert_output_lacks("INCONCLUSIVE");
    }
}

#[test]
fn a_generated_reduction_suite_catches_an_answer_that_is_wrong_only_sometimes() {
    let script = r#"
        config Main { action int Die.Roll(); }
        machine Die() : Main
        {
            states { Even { Roll / 0 => Even; Roll / 1 => Odd; } Odd { Roll / 2 => Even; } }
        }
        machine Suite() : Main
        {
            construct test cases where Strategy = "Reduction", ExtraStates = 1, ReRuns = 200 for Die
        }"#;
    let adapter = r#"
        use crate::generated::*;
        use std::hash::{BuildHasher, RandomState};

        pub struct System { odd: bool }

        impl Adapter for System {
            fn start(_: Events, _: &TestInfo) -> AdapterResult<Self> { Ok(Self { odd: false }) }
        }

        impl Actions for System {
            fn roll(&mut self) -> AdapterResult<i32> {
                let heads = RandomState::new().hash_one(0) % 2 == 0;
                let answer = if self.odd { 2 } else { i32::from(heads) };
                self.odd = answer == 1 || answer == 2 && heads && std::env::var_os("STICKS").is_some();
                Ok(answer)
            }
        }"#;
    let sandbox = Sandbox::build_crate(script, adapter);
    generate_suite(&sandbox, &[])
        .assert_success()
        .assert_output_contains("Fairness is assumed")
        .assert_output_contains("200 runs");
    let tests = sandbox.build_test_binary();
    ProcessOutput::capture(&mut sandbox.create_command(&tests))
        .assert_success()
        .assert_output_lacks(" 0 passed");
    ProcessOutput::capture(sandbox.create_command(&tests).env("STICKS", "1"))
        .assert_exit_code(101)
        .assert_output_contains("FAILED Suite");
}
