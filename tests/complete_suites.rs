//! `Strategy = "Complete"` and `cordc analyze`.

use std::fs;
use std::process::Command;

use crate::support::{CORDC, ProcessOutput, Sandbox, get_repository_path, get_shared_path};

const STACK: &str = "
config Main { action void Stack.Push(int item) where item in {1, 2}; action int Stack.Pop(); }
model Items {
    Sequence<int> items;
    rule Push(int item) { require items.Count < 3; items.Add(item); }
    rule int Pop() {
        require items.Count > 0;
        var top = items[items.Count - 1];
        items.RemoveAt(items.Count - 1);
        return top;
    }
}
machine Model() : Main { construct model program from Main }
";

fn generate_complete_suite(sandbox: &Sandbox, path: &str, options: &[&str]) -> ProcessOutput {
    sandbox.run_cordc(
        &[&["suite", path, "--strategy", "Complete", "--format", "inputs"], options].concat(),
    )
}

#[test]
fn claim_for_a_partial_model_depends_on_unspecified() {
    let sandbox = Sandbox::with_script(STACK);
    generate_complete_suite(&sandbox, ".", &["--method", "HSI"])
        .assert_success()
        .assert_output_contains("not proven complete")
        .assert_output_contains("(n = 15, k = 0)")
        .assert_output_contains("sampled argument values: Push(1), Push(2).");
    generate_complete_suite(&sandbox, ".", &["--method", "Wp", "--set", "Unspecified=Refused"])
        .assert_success()
        .assert_output_contains("Complete: it detects every system with at most 15 states")
        .assert_output_contains("must be refused");
    generate_complete_suite(&sandbox, ".", &["--set", "Unspecified=Error"])
        .assert_exit_code(1)
        .assert_output_contains("leaves 17 transitions unspecified")
        .assert_output_contains("(at the start) has no step for `Pop`");
    sandbox
        .run_cordc(&["analyze"])
        .assert_success()
        .assert_output_contains("holes: 17")
        .assert_output_contains("the claim is reduced");
    let refused = sandbox.run_cordc(&["analyze", "--set", "Unspecified=Refused"]);
    refused.assert_success().assert_output_lacks("the claim is reduced");
}

#[test]
fn nondeterminism_and_timeouts_suggest_another_strategy() {
    let script = |rows: &str| {
        Sandbox::with_script(&format!(
            "config Main {{ action int Go(); action event void Ring(); }}
             machine M() : Main {{ states {{ A {{ {rows} }} }} }}"
        ))
    };
    generate_complete_suite(&script("Go / 1 => A; Go / 1, Ring => A;"), ".", &[])
        .assert_exit_code(1)
        .assert_output_contains("in state `A`, `Go` has more than one possible output")
        .assert_output_contains("`Go / 1, Ring`")
        .assert_output_contains("\"Separating\"");
    generate_complete_suite(&script("Go / 1 => A; after 2 => A;"), ".", &[])
        .assert_exit_code(1)
        .assert_output_contains("`A` times out");
}

#[test]
fn events_are_required_and_racing_events_are_rejected() {
    let sandbox = Sandbox::with_script(
        "config Main { action int Go(); action event void Ring(); }
         machine Racing() : Main
         { states { A { Go / 0 => B; } B { Ring => A; after 3 => A; Go / 1 => B; } } }
         machine Busy() : Main { states { A { Go / 0 => B; } B { Ring => A; Go / 1 => B; } } }",
    );
    for strategy in ["Complete", "Reduction"] {
        sandbox
            .run_cordc(&["suite", "-m", "Busy", "--strategy", strategy])
            .assert_success()
            .assert_output_contains("an event must occur")
            .assert_output_contains("`AllowEndingAtEventStates` must be off");
    }
    generate_complete_suite(&sandbox, ".", &["-m", "Racing"])
        .assert_exit_code(1)
        .assert_output_contains("in state `B`, `Ring` may occur at any time before the timeout");
}

#[test]
fn analyze_names_states_and_sequences() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "m.dot",
        r#"digraph { a -> b [label="x/"] a -> a [label="y/0"] b -> c [label="x/"] b -> a [label="y/1"]
           c -> b [label="x/"] c -> a [label="y/1"] lost -> a [label="x/0"] __start0 -> a }"#,
    );
    sandbox
        .run_cordc(&["analyze", "m.dot"])
        .assert_success()
        .assert_output_contains("unreachable states: 1\n  lost\n")
        .assert_output_contains("minimal size: 2\n")
        .assert_output_contains("  b = c\n")
        .assert_output_contains("silent transitions: 2\n  a: x => b\n")
        .assert_output_contains("preset distinguishing sequence: y\n");
    sandbox.write("m.dot", "digraph {\n  a -> b [label=x] }");
    sandbox.run_cordc(&["analyze", "m.dot"]).assert_output_contains("at line 2, column 3");
}

#[test]
fn analyze_finds_the_holes_and_overlaps_of_a_decision_table() {
    let sandbox = Sandbox::with_script(
        "enum Tier { Basic, Gold }
         config Main { action int Shop.Discount(Tier tier, int n) where n in {1, 2, 3}; }
         model Rules {
             rule int Discount(Tier tier, int n) { require tier == Tier.Basic && n < 3; return 0; }
             rule int Discount(Tier tier, int n) { require n == 2; return 10; }
         }
         machine M() : Main { construct model program from Main }",
    );
    sandbox
        .run_cordc(&["analyze"])
        .assert_success()
        .assert_output_contains(
            "no rule in any state: 3\n  Discount(Tier.Basic, 3)\n  Discount(Tier.Gold, 1)\n  \
             Discount(Tier.Gold, 3)\n",
        )
        .assert_output_contains("overlaps of conflicting rules: 1\n")
        .assert_output_contains("Discount(Tier.Basic, 2) / 0 => S0 (model.cord:4) or")
        .assert_output_contains("needs a deterministic machine");
}

#[test]
fn the_suite_does_not_depend_on_the_number_of_threads() {
    let sandbox = Sandbox::from_directory(&get_repository_path("examples/vault"));
    let [one, four] = ["1", "4"].map(|threads| {
        let mut command = sandbox.create_command(CORDC);
        command.args(["suite", "--machine", "SameSize"]).env("RAYON_NUM_THREADS", threads);
        ProcessOutput::capture(&mut command).assert_success().stdout
    });
    assert_eq!(one, four);
}

/// The rows with k = 0; the benchmark `complete-costs` has the others.
#[test]
#[ignore = "needs ../shared and python3"]
fn real_machines_cost_less_than_with_any_peer_and_have_no_survivor() {
    let sandbox = Sandbox::empty();
    for row in fs::read_to_string(get_shared_path("mealy/peers.tsv")).unwrap().lines() {
        let [file, states, _, "0", best, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        if file.ends_with(".gz") {
            continue;
        }
        let model = get_shared_path(&format!("mealy/{file}"));
        let run = generate_complete_suite(&sandbox, &model, &[])
            .assert_success()
            .assert_output_contains(&format!("(n = {states}, k = 0)"));
        let cost: usize = run.stdout.lines().map(|test| test.split('\t').count() + 1).sum();
        assert!(cost <= best.parse().unwrap(), "{file}: {cost}");
        sandbox.write("suite.txt", run.stdout);
        let mut check = Command::new("python3");
        check
            .args([&get_shared_path("mealy/check_suite.py"), &model])
            .arg(sandbox.path("suite.txt"));
        ProcessOutput::capture(check.args(["--effort", "0.1"]))
            .assert_success()
            .assert_output_contains("no survivor found");
    }
}

/// The variable `BUG` enables each bug, so that one binary covers all of them.
#[test]
fn the_vault_has_bugs_that_only_the_stronger_suites_catch() {
    let sandbox = Sandbox::from_directory(&get_repository_path("examples/vault"));
    sandbox.write(
        "once.cord",
        r#"machine Once() : Main
           { construct test cases where Strategy = "Complete" for states { Only { Close => Only; } } }"#,
    );
    let edit = |old: &str, new: &str| sandbox.replace_in_file("src/adapter/vault.rs", old, new);
    edit(
        "const ATTEMPTS",
        "fn bug(name: &str) -> bool { std::env::var(\"BUG\").unwrap() == name }\nconst ATTEMPTS",
    );
    edit("misses: u8,", "misses: u8, is_groggy: bool,");
    edit("misses: 0,", "misses: 0, is_groggy: false,");
    edit(
        "if self.is_open {",
        "if std::mem::take(&mut self.is_groggy) && code == self.code { return Answer::Denied; }
         if self.is_open {",
    );
    edit(
        "pub fn close(&mut self) {",
        r#"pub fn close(&mut self) {
           self.is_groggy = false;
           if bug("forgets") && self.misses == 1 { self.misses = 0; }
           if bug("rings") { (self.alarm)(); }"#,
    );
    edit(
        "pub fn unblock(&mut self) {",
        r#"pub fn unblock(&mut self) { self.is_groggy = bug("groggy") && self.is_blocked();"#,
    );
    sandbox
        .run_cordc(&["build"])
        .assert_success()
        .assert_output_contains("cost ")
        .assert_output_contains("(n = 5, k = 1)");
    let binary = sandbox.build_test_binary();
    let run = |bug: &str, machine: &str| {
        ProcessOutput::capture(sandbox.create_command(&binary).env("BUG", bug).arg(machine))
            .assert_output_lacks("running 0 tests")
    };

    run("none", "::").assert_success();
    run("forgets", "tour::").assert_success();
    run("forgets", "same_size::")
        .assert_exit_code(101)
        .assert_output_contains(
            "the transition `Close` from `OneMiss` at vault.cord:30 has a wrong target",
        )
        .assert_output_contains(
            "it should lead to `OneMiss`, but the system then behaves like `Shut`",
        );
    run("groggy", "tour::").assert_success();
    run("groggy", "same_size::").assert_success();
    run("groggy", "one_more_state::")
        .assert_exit_code(101)
        .assert_output_contains("the transition `Unblock` from `Blocked`")
        .assert_output_contains("behaves like no state");
    run("rings", "once::")
        .assert_exit_code(101)
        .assert_output_contains("raised an event where none is allowed");
}
