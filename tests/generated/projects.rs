//! Generated tests in each layout of a Rust project.

use super::{COUNTER, COUNTER_ADAPTER};
use crate::support::{ProcessOutput, Sandbox, get_repository_path};

const HOST: &str = "[package]\nname = \"host\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

#[test]
fn new_project_passes_and_catches_a_bug() {
    let sandbox = Sandbox::empty();
    sandbox.run_cordc(&["new", "stack"]).assert_success();
    sandbox.run_cordc(&["new", "stack"]).assert_exit_code(2).assert_output_contains("is not empty");
    sandbox.run_cordc(&["build", "stack", "--check"]).assert_success();
    sandbox.run_cargo("stack", &["fmt", "--check"]).assert_success();
    sandbox
        .run_cargo("stack", &["test"])
        .assert_success()
        .assert_output_lacks(" 0 passed")
        .assert_output_lacks("warning");
    sandbox.replace_in_file("stack/src/adapter.rs", "< CAPACITY", "<= CAPACITY");
    sandbox
        .run_cargo("stack", &["test"])
        .assert_exit_code(101)
        .assert_output_contains("model.cord:");
}

#[test]
fn a_module_joins_an_existing_crate_with_strict_lints() {
    let sandbox = Sandbox::with_script(COUNTER);
    let lints = "unsafe_code = 'forbid'\nrust_2018_idioms = 'deny'\nunused_qualifications = 'deny'";
    let host = format!("{HOST}[lints.rust]\n{lints}\n");
    sandbox.write("Cargo.toml", &host);
    sandbox.write("src/lib.rs", "");
    sandbox
        .run_cordc(&["build", "--module", "tests"])
        .assert_success()
        .assert_output_lacks("warning");
    sandbox.write("tests/model_tests/adapter.rs", COUNTER_ADAPTER);
    sandbox.run_cordc(&["build", "--module", "tests/model_tests", "--check"]).assert_success();
    sandbox.use_compiled_runtime(".");
    sandbox
        .run_cargo(".", &["test", "--test", "model_tests"])
        .assert_success()
        .assert_output_contains("suite::")
        .assert_output_lacks("warning");
    assert!(sandbox.read("Cargo.toml").starts_with(&host));
}

#[test]
fn directory_that_cargo_ignores_gives_a_warning() {
    let sandbox = Sandbox::with_script(COUNTER);
    let build = |directory| sandbox.run_cordc(&["build", "--module", directory]).assert_success();
    build("tests/a").assert_output_contains("`tests/a` is not inside a crate");
    sandbox.write("Cargo.toml", HOST);
    build("tests/deep/a")
        .assert_output_contains("does not look")
        .assert_output_contains("path = \"tests/deep/a/main.rs\"");
    let declared = "[[test]]\nname = 'a'\npath = './tests/deep/a/main.rs'";
    sandbox.write("Cargo.toml", format!("{HOST}autotests = false\n{declared}"));
    build("tests/deep/a").assert_output_lacks("warning");
    build("tests/a").assert_output_contains("does not look");
    sandbox.write("Cargo.toml", HOST.replace("2021", "2018"));
    build("tests/a").assert_output_contains("edition 2018");
}

#[test]
fn crates_work_in_a_workspace_as_members_or_not() {
    let sandbox = Sandbox::with_script(COUNTER);
    let members = "members = [\"crates/*\", \"./a/tests/\"]\nexclude = [\"crates/left\"]";
    sandbox.write("Cargo.toml", format!("[workspace]\nresolver = \"3\"\n{members}\n"));
    let crates = [("crates/tests", true), ("a/tests", true), ("crates/left", false), ("b", false)];
    for (directory, is_member) in crates {
        sandbox.run_cordc(&["build", "--out", directory]).assert_success();
        let manifest = sandbox.read(&format!("{directory}/Cargo.toml"));
        assert_eq!(manifest.contains("[workspace]"), !is_member, "{directory}");
        sandbox.write(&format!("{directory}/src/adapter.rs"), COUNTER_ADAPTER);
    }
    for (directory, _) in crates {
        sandbox
            .run_cargo(directory, &["metadata", "--format-version=1", "--no-deps"])
            .assert_success();
    }
    let run = sandbox
        .run_cargo(".", &["test", "--workspace"])
        .assert_success()
        .assert_output_lacks("warning");
    run.assert_output_contains("crates_tests")
        .assert_output_contains("a_tests")
        .assert_output_lacks(" 0 passed");
}

#[test]
#[ignore = "compiles cord-build's dependencies from the package registry"]
fn a_build_script_generates_into_out_dir() {
    let sandbox = Sandbox::with_script(COUNTER);
    let dependency =
        format!("cord-build = {{ path = {:?} }}", get_repository_path("crates/cord-build"));
    sandbox.write("Cargo.toml", format!("{HOST}[build-dependencies]\n{dependency}\n"));
    sandbox.write("Cargo.lock", std::fs::read(get_repository_path("Cargo.lock")).unwrap());
    sandbox.write("build.rs", "fn main() { cord_build::generate(\"model.cord\"); }");
    sandbox.write("src/lib.rs", "");
    let root = "mod adapter;\ninclude!(concat!(env!(\"OUT_DIR\"), \"/generated.rs\"));\n";
    sandbox.write("tests/model/main.rs", root);
    sandbox.write("tests/model/adapter.rs", COUNTER_ADAPTER);
    let test = || {
        let mut cargo =
            sandbox.create_cargo_command(".", &["test", "--test", "model", "--verbose"]);
        ProcessOutput::capture(sandbox.reuse_dependencies(&mut cargo))
    };
    // A project without the runtime dependency gets an error that says how to add it.
    test().assert_exit_code(101).assert_output_contains("add it to `[dev-dependencies]`");
    let runtime =
        format!("cord-runtime = {{ path = {:?} }}", get_repository_path("crates/cord-runtime"));
    sandbox.replace_in_file(
        "Cargo.toml",
        "[build-dep",
        &format!("[dev-dependencies]\n{runtime}\n[build-dep"),
    );
    test()
        .assert_success()
        .assert_output_contains("suite::")
        .assert_output_lacks("generated 1 warning")
        .assert_output_lacks(" warnings");
    let tree = sandbox.run_cargo(".", &["tree"]).assert_success();
    tree.assert_output_lacks("clap")
        .assert_output_lacks("cord-lsp")
        .assert_output_lacks("indicatif");

    sandbox.write("src/lib.rs", "// Changed.\n");
    test().assert_success().assert_output_lacks("build-script-build`");
    sandbox.replace_in_file(
        "model.cord",
        "for Model",
        "for (Reset | Add | Add / 7; Reset) || Model",
    );
    test().assert_success().assert_output_contains("this step never happens");
    sandbox.replace_in_file(
        "model.cord",
        "for (Reset | Add | Add / 7; Reset) || Model",
        "for Model",
    );
    sandbox.replace_in_file("model.cord", "return count;", "return 1;");
    test().assert_exit_code(101).assert_output_contains("model.cord:12");
    sandbox.replace_in_file("model.cord", "return 1;", "return cuont;");
    test().assert_exit_code(101).assert_output_contains("did you mean `count`?");
}
