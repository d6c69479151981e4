//! Projects that version 0.1.0 generated pass after `cordc build`, with their adapters unchanged.
//!
//! In `projects/`, one file stands in for the runtime that each project held as a module.

use crate::support::{ProcessOutput, Sandbox, get_repository_path};

/// Returns a copy of the project after `cordc build` with `options`.
fn upgrade_project(name: &str, options: &[&str], dependency_table: &str) -> Sandbox {
    let sandbox = Sandbox::from_directory(&get_repository_path(&format!(
        "tests/compatibility/projects/{name}"
    )));
    let (build, old_manifest) = ([&["build"], options].concat(), sandbox.read("Cargo.toml"));
    let check = [&build[..], &["--check"]].concat();
    sandbox
        .run_cordc(&check)
        .assert_exit_code(1)
        .assert_output_contains("Cargo.toml")
        .assert_output_contains("runtime/mod.rs");
    sandbox
        .run_cordc(&build)
        .assert_success()
        .assert_output_contains(&format!("added `cord-runtime` to `{dependency_table}`"));
    sandbox.run_cordc(&check).assert_success();
    assert!(sandbox.read("Cargo.toml").starts_with(&old_manifest));
    sandbox
}

fn assert_only_injected_bug_fails(sandbox: &Sandbox) {
    sandbox
        .run_cargo(".", &["test"])
        .assert_success()
        .assert_output_contains("suite::")
        .assert_output_lacks("warning");
    let mut command = sandbox.create_cargo_command(".", &["test"]);
    ProcessOutput::capture(command.env("PLANTED_BUG", "1"))
        .assert_exit_code(101)
        .assert_output_contains("planted bug");
}

#[test]
fn an_old_crate_passes_after_a_build() {
    let sandbox = upgrade_project("crate", &[], "[dependencies]");
    assert!(!sandbox.path("src/generated/runtime").exists());
    sandbox.use_compiled_runtime(".");
    assert_only_injected_bug_fails(&sandbox);
}

#[test]
fn an_old_module_passes_after_a_build_beside_a_new_one() {
    let sandbox = upgrade_project("module", &["--module", "tests/scale"], "[dev-dependencies]");
    let manifest = sandbox.read("Cargo.toml");
    sandbox.write("tests/serial/adapter.rs", sandbox.read("tests/scale/adapter.rs"));
    sandbox
        .run_cordc(&["build", "--module", "tests/serial", "--set", "Serial=true"])
        .assert_success();
    assert_eq!(sandbox.read("Cargo.toml"), manifest);
    sandbox.run_cordc(&["build", "--module", "tests/scale", "--check"]).assert_success();
    sandbox.use_compiled_runtime(".");
    assert_only_injected_bug_fails(&sandbox);
    sandbox
        .run_cargo(".", &["test", "--test", "serial"])
        .assert_success()
        .assert_output_contains("suite::");
}
