//! No output option overwrites an input or another output.

use crate::support::Sandbox;

const SCRIPT: &str = "config Main {}
    machine Door() : Main { construct import where File = \"door.dot\" }";
const DOOR: &str = "digraph { a -> a [label=\"knock / thud\"] }";
const IS_INPUT: &str = "it is an input of this command";

fn create_project() -> Sandbox {
    let sandbox = Sandbox::with_script(SCRIPT);
    sandbox.write("door.dot", DOOR);
    sandbox.write("adapter.sh", "touch started\n");
    sandbox.write("trace.json", "not yet read");
    sandbox
}

#[test]
fn output_over_an_input_is_rejected_before_running() {
    let sandbox = create_project();
    for option in ["--junit", "--json", "--html", "--traces"] {
        for input in ["model.cord", "./door.dot", "adapter.sh", "trace.json"] {
            let arguments = ["test", "--replay", "trace.json", option, input];
            let run = sandbox.run_cordc(&[&arguments[..], &["--", "sh", "adapter.sh"]].concat());
            run.assert_exit_code(2).assert_output_contains(IS_INPUT).assert_output_contains(option);
        }
    }
    for command in [&["./adapter.sh"][..], &["sh", "-c", "sh adapter.sh"], &["x", "--y=adapter.sh"]]
    {
        let arguments = [&["test", "--json", "adapter.sh", "--"], command].concat();
        sandbox.run_cordc(&arguments).assert_exit_code(2).assert_output_contains(IS_INPUT);
    }
    sandbox
        .run_cordc(&["explore", "-o", "door.dot"])
        .assert_exit_code(2)
        .assert_output_contains(IS_INPUT);
    sandbox
        .run_cordc(&["explore", "door.dot", "-o", "door.dot"])
        .assert_exit_code(2)
        .assert_output_contains(IS_INPUT);
    sandbox
        .run_cordc(&["build", "--module", "door.dot"])
        .assert_exit_code(2)
        .assert_output_contains(IS_INPUT);
    assert!(!sandbox.path("started").exists());
    assert_eq!([sandbox.read("model.cord"), sandbox.read("door.dot")], [SCRIPT, DOOR]);
}

#[test]
#[cfg(unix)]
fn links_and_other_spellings_name_the_same_file() {
    use std::os::unix::fs::symlink;

    let sandbox = create_project();
    sandbox.write("directory/file", "");
    symlink("door.dot", sandbox.path("soft")).unwrap();
    symlink("new", sandbox.path("dangling")).unwrap();
    std::fs::hard_link(sandbox.path("door.dot"), sandbox.path("hard")).unwrap();
    for path in ["soft", "hard", "directory/../door.dot"] {
        sandbox
            .run_cordc(&["explore", "-o", path])
            .assert_exit_code(2)
            .assert_output_contains(IS_INPUT);
    }
    for path in ["new", "directory/../new", "dangling"] {
        let run =
            sandbox.run_cordc(&["test", "--json", "new", "--html", path, "--", "sh", "adapter.sh"]);
        run.assert_exit_code(2).assert_output_contains("it is also the output of `--json`");
    }
    sandbox.run_cordc(&["explore", "-o", "/dev/null"]).assert_success();
}

#[test]
fn merging_replaces_an_earlier_result_but_no_shard() {
    let sandbox = Sandbox::with_script(
        "config Main { action void A(); action void B(); } machine M() : Main { A | B }",
    );
    sandbox.write("reports/notes.txt", "");
    let adapter = "while read request; do echo '{\"ok\":null}'; done";
    for (shard, report) in [("1/2", "reports/1.json"), ("2/2", "reports/2.json")] {
        let arguments = ["test", "--shard", shard, "--json", report, "--", "sh", "-c", adapter];
        sandbox.run_cordc(&arguments).assert_success();
    }
    for option in ["--json", "--junit"] {
        for input in ["reports", "reports/1.json"] {
            sandbox
                .run_cordc(&["report", input, option, "reports/1.json"])
                .assert_exit_code(2)
                .assert_output_contains(IS_INPUT);
        }
    }
    sandbox
        .run_cordc(&["report", "reports", "--json", "all", "--junit", "all"])
        .assert_exit_code(2);
    for _ in 0..2 {
        sandbox
            .run_cordc(&["report", "reports", "--json", "reports/all.json"])
            .assert_success()
            .assert_output_contains("2 passed");
    }
}
