//! Paths, exit codes and output streams, for all commands.

use std::process::Stdio;

use crate::support::{CORDC, Sandbox};

#[test]
fn unreadable_input_exits_with_code_two() {
    let sandbox = Sandbox::empty();
    sandbox
        .run_cordc(&["check", "absent.cord"])
        .assert_exit_code(2)
        .assert_output_contains("cannot read `absent.cord`");
    sandbox
        .run_cordc(&["check"])
        .assert_exit_code(2)
        .assert_output_contains("there is no `.cord` file in `.`");
    sandbox.run_cordc(&["check", "--unknown"]).assert_exit_code(2);
    sandbox.write("latin.cord", b"config A {}\n// caf\xe9\n");
    sandbox.run_cordc(&["check"]).assert_exit_code(2).assert_output_contains("line 2 is not UTF-8");
}

#[test]
fn shells_get_completions() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Sandbox::empty()
            .run_cordc(&["completions", shell])
            .assert_success()
            .assert_output_contains("check");
    }
}

const LIGHT: &str = "
    const int Levels = 2;
    config Main { action void Up(); action int Read(); }
    model Light {
        int level;
        rule Up() { require level < Levels; level += 1; }
        rule int Read() { return level; }
        invariant level < 5;
    }
    machine Model() : Main { construct model program from Main }
";

#[test]
fn diagnostics_count_columns_in_characters() {
    let sandbox = Sandbox::with_script("config Main {}\n/* é😀 */ machine M() : Mian { ... }\n");
    let check =
        |format| sandbox.run_cordc(&["check", "--message-format", format]).assert_exit_code(1);
    assert!(check("short").stderr.starts_with("model.cord:2:24: error: "));
    check("human")
        .assert_output_contains("model.cord:2:24")
        .assert_output_contains("hint: did you mean `Main`?");
    let json: serde_json::Value = serde_json::from_str(&check("json").stderr).unwrap();
    assert_eq!([&json["line"], &json["column"], &json["end_column"]], [2, 24, 28]);
    sandbox.run_cordc(&["check", "--syntax-only"]).assert_success();
}

#[test]
fn error_at_end_of_file_or_in_a_long_line_has_a_location() {
    for text in ["config A {", "config A {\n", "config A {\r\n\r\n"] {
        Sandbox::with_script(text)
            .run_cordc(&["check"])
            .assert_exit_code(1)
            .assert_output_contains("model.cord:");
    }
    let long = Sandbox::with_script(&format!("{} %", " ".repeat(100_000)));
    assert!(
        long.run_cordc(&["check"])
            .assert_exit_code(1)
            .assert_output_contains("model.cord:1:100002")
            .stderr
            .len()
            < 1000
    );
}

#[test]
fn explore_counts_and_set_overrides() {
    let sandbox = Sandbox::with_script(LIGHT);
    sandbox
        .run_cordc(&["explore"])
        .assert_success()
        .assert_output_contains("states: 3\nsteps: 5\n");
    sandbox
        .run_cordc(&["explore", "--set", "Levels=4"])
        .assert_success()
        .assert_output_contains("states: 5\nsteps: 9\n");
    sandbox
        .run_cordc(&["explore", "--set", "Levels=5"])
        .assert_exit_code(1)
        .assert_output_contains("errors: 1")
        .assert_output_contains("model.cord:8");
    sandbox
        .run_cordc(&["explore", "--set", "Levles=5"])
        .assert_exit_code(2)
        .assert_output_contains("Levels");
    sandbox.run_cordc(&["explore", "--set", "Levels"]).assert_exit_code(2);
}

#[test]
fn machine_option_is_required_for_several_machines() {
    let sandbox = Sandbox::with_script(LIGHT);
    sandbox.write("more.cord", "machine Broken() : Main { Down }");
    sandbox
        .run_cordc(&["explore"])
        .assert_exit_code(2)
        .assert_output_contains("`Model`")
        .assert_output_contains("`Broken`");
    sandbox
        .run_cordc(&["explore", "--machine", "Model"])
        .assert_success()
        .assert_output_lacks("Down");
    sandbox
        .run_cordc(&["explore", "--machine", "Broken"])
        .assert_exit_code(1)
        .assert_output_contains("Down");
}

#[test]
fn a_saved_graph_is_a_path_and_no_input_is_overwritten() {
    let sandbox = Sandbox::with_script(LIGHT);
    sandbox.run_cordc(&["explore", "--format", "json", "-o", "2 saved.json"]).assert_success();
    sandbox
        .run_cordc(&["explore", "2 saved.json"])
        .assert_success()
        .assert_output_contains("states: 3\nsteps: 5\n");
    sandbox.run_cordc(&["explore", "2 saved.json", "-o", "2 saved.json"]).assert_exit_code(2);
    sandbox
        .run_cordc(&["explore", "-o", "./model.cord"])
        .assert_exit_code(2)
        .assert_output_contains("is an input");
    assert_eq!(sandbox.read("model.cord"), LIGHT);
}

#[test]
fn suite_lists_inputs_or_whole_steps() {
    let sandbox = Sandbox::with_script(LIGHT);
    let tour =
        |format| sandbox.run_cordc(&["suite", "--strategy", "longtests", "--format", format]);
    assert_eq!(tour("inputs").assert_success().stdout, "Read\tUp\tRead\tUp\tRead\n");
    tour("text")
        .assert_success()
        .assert_output_contains("test 1\n    Read / 0\n    Up\n    Read / 1\n")
        .assert_output_contains("1 test, 5 steps");
    sandbox
        .run_cordc(&["suite", "--strategy", "Longest"])
        .assert_exit_code(2)
        .assert_output_contains("LongTests");
}

#[test]
fn a_strategy_replaces_that_of_a_suite() {
    let suite = "machine Suite() : Main { construct test cases for Model }";
    let sandbox = Sandbox::with_script(&format!("{LIGHT}{suite}"));
    let [model, suite] = ["Model", "Suite"].map(|machine| {
        sandbox
            .run_cordc(&["suite", "--machine", machine, "--strategy", "Complete"])
            .assert_success()
            .stdout
    });
    assert_eq!(model, suite);
}

#[test]
fn closed_pipe_is_not_an_error() {
    let sandbox = Sandbox::with_script(&LIGHT.replace("invariant level < 5;", ""));
    let mut command = sandbox.create_command(CORDC);
    command.args(["explore", "--set", "Levels=5000", "--format", "json"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
