//! Generated tests fail once their scripts have changed.

use std::fs;

use super::{COUNTER, COUNTER_ADAPTER};
use crate::support::{ProcessOutput, Sandbox};

const IMPORT: &str = "machine Door() : Main { construct import where File = \"data/door.dot\" }";

fn create_scripts() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("models/model.cord", COUNTER);
    sandbox.write("models/door.cord", IMPORT);
    sandbox.write("models/data/door.dot", "digraph { a -> a [label=\"knock / thud\"] }");
    sandbox
}

#[test]
fn a_crate_detects_changed_added_and_removed_files() {
    let sandbox = create_scripts();
    sandbox.write("crate/src/adapter.rs", COUNTER_ADAPTER);
    sandbox.run_cordc(&["build", "models", "--out", "crate"]).assert_success();
    let run_tests = || {
        let mut cargo = sandbox.create_cargo_command("crate", &["test", "--lib", "suite::"]);
        ProcessOutput::capture(cargo.env("CORD_INCONCLUSIVE", "pass"))
    };
    let assert_stale = |change: &str| {
        run_tests()
            .assert_exit_code(101)
            .assert_output_contains(change)
            .assert_output_contains("run `cordc build`")
    };
    run_tests().assert_success().assert_output_lacks(" 0 passed");

    sandbox.write("models/model.cord", format!("\u{feff}{}", COUNTER.replace('\n', "\r\n")));
    sandbox.write("models/.#model.cord", "an editor's lock file");
    run_tests().assert_success();

    sandbox.write("models/extra.cord", "");
    assert_stale("`../models/extra.cord` was added");
    sandbox.replace_in_file("models/data/door.dot", "thud", "echo");
    assert_stale("`../models/data/door.dot` has changed");
    fs::remove_file(sandbox.path("models/door.cord")).unwrap();
    assert_stale("`../models/door.cord` was removed");
    sandbox.replace_in_file("models/model.cord", "return count;", "return 1;");
    assert_stale("`../models/model.cord` has changed");
    sandbox
        .run_cargo("crate", &["run", "--bin", "serve"])
        .assert_success()
        .assert_output_contains("warning: the generated code");

    // The crate's scripts are absent, and unrelated ones are in their directory.
    fs::remove_dir_all(sandbox.path("models")).unwrap();
    sandbox.write("models/unrelated.cord", "");
    run_tests().assert_success();
}

#[test]
fn a_module_detects_a_change_in_a_named_script_only() {
    let sandbox = create_scripts();
    sandbox.write("Cargo.toml", "[package]\nname = \"host\"\nedition = \"2021\"\n");
    sandbox.write("src/lib.rs", "");
    sandbox.write("tests/counter/adapter.rs", COUNTER_ADAPTER);
    sandbox
        .run_cordc(&["build", "models/model.cord", "--module", "tests/counter"])
        .assert_success();
    let run_tests = || sandbox.run_cargo(".", &["test", "--test", "counter"]);
    sandbox.write("models/door.cord", "");
    run_tests().assert_success().assert_output_lacks(" 0 passed");
    sandbox.replace_in_file("models/model.cord", "return count;", "return 1;");
    run_tests()
        .assert_exit_code(101)
        .assert_output_contains("`models/model.cord` has changed")
        .assert_output_contains("run `cordc build`");
}

#[test]
fn recorded_paths_do_not_depend_on_their_spelling() {
    let sandbox = create_scripts();
    sandbox.run_cordc(&["build", "models", "--out", "crate"]).assert_success();
    let absolute = sandbox.path("models").display().to_string();
    for path in ["./models/", "models/data/..", &absolute] {
        sandbox.run_cordc(&["build", path, "--out", "models/../crate", "--check"]).assert_success();
    }
}
