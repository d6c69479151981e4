//! The dependency on the runtime: the manifest's entry and the vendored copy.

use std::fs;

use super::{COUNTER, COUNTER_ADAPTER};
use crate::support::{Sandbox, list_files};

const PACKAGE: &str = "[package]\nname = \"host\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const VENDORED: &str =
    r#"cord-runtime = { path = "cord-vendor/cord-runtime", package = "host-cord-runtime" }"#;
const BUILD_MODULE: [&str; 3] = ["build", "--module", "tests/counter"];

fn create_host(manifest: &str) -> Sandbox {
    let sandbox = Sandbox::with_script(COUNTER);
    sandbox.write("Cargo.toml", manifest);
    sandbox.write("src/lib.rs", "//! The system under test.\n");
    sandbox.write("tests/counter/adapter.rs", COUNTER_ADAPTER);
    sandbox
}

#[test]
fn the_dependency_is_added_and_the_rest_of_the_manifest_is_preserved() {
    // `@` marks where the line belongs.
    let manifests = [
        format!("{PACKAGE}[dev-dependencies] # Why.\na   = '1'\n@# About z.\nz = '1' # Pinned.\n"),
        format!("{PACKAGE}\n[dev-dependencies]\nz = '1'\na.version = '1'\n@\n[features]\n"),
        format!("\u{feff}{PACKAGE}[dev-dependencies]\n@\n[dev-dependencies.a]\nversion = '1'\n"),
    ];
    for manifest in manifests {
        for line_ending in ["\n", "\r\n"] {
            let fill = |line: &str| manifest.replace('@', line).replace('\n', line_ending);
            let sandbox = create_host(&fill(""));
            let message = "added `cord-runtime` to `[dev-dependencies]` in `Cargo.toml`";
            sandbox.run_cordc(&BUILD_MODULE).assert_success().assert_output_contains(message);
            assert_eq!(sandbox.read("Cargo.toml"), fill(&format!("{VENDORED}\n")));
            sandbox
                .run_cordc(&BUILD_MODULE)
                .assert_success()
                .assert_output_contains("up to date")
                .assert_output_lacks("added");
        }
    }
}

#[test]
fn a_malformed_dependency_table_is_an_error() {
    let sandbox = create_host(&format!("dev-dependencies = 1\n{PACKAGE}"));
    sandbox
        .run_cordc(&BUILD_MODULE)
        .assert_exit_code(2)
        .assert_output_contains("`dev-dependencies` in `Cargo.toml` is not a table");
    assert_eq!(list_files(&sandbox.path("tests")), ["counter/adapter.rs"]);
}

#[test]
fn another_source_for_the_dependency_means_no_copy() {
    let declarations = [
        "[dev-dependencies]\ncord-runtime = '0.1'",
        "[dependencies]\ncord-runtime = { git = 'https://example.invalid/cordc' }",
        "[dev-dependencies.cord-runtime]\npath = '../cordc/crates/cord-runtime'",
        "[target.'cfg(unix)'.dev-dependencies]\ncord-runtime = '0.1'",
        "[dev-dependencies]\ncord-runtime.workspace = true\n[workspace.dependencies]\ncord-runtime = '0.1'",
    ];
    for declaration in declarations {
        let sandbox = create_host(PACKAGE);
        sandbox.run_cordc(&BUILD_MODULE).assert_success();
        assert!(sandbox.path("cord-vendor").exists());
        let manifest = format!("{PACKAGE}{declaration}\n");
        sandbox.write("Cargo.toml", &manifest);
        sandbox.run_cordc(&BUILD_MODULE).assert_success();
        assert!(!sandbox.path("cord-vendor").exists(), "{declaration}");
        assert_eq!(sandbox.read("Cargo.toml"), manifest);
    }
}

#[test]
fn a_workspace_dependency_is_inherited() {
    let sandbox = Sandbox::with_script(COUNTER);
    let workspace = "[workspace]\nmembers = ['*-tests']\n[workspace.dependencies]";
    sandbox.write("Cargo.toml", format!("{workspace}\n{VENDORED}\n"));
    sandbox.run_cordc(&["build"]).assert_success();
    assert!(sandbox.read("cord-tests/Cargo.toml").contains("cord-runtime = { workspace = true }"));
    assert!(!sandbox.path("cord-tests/cord-vendor").exists());
    assert!(sandbox.read("cord-vendor/cord-runtime/Cargo.toml").contains("host-cord-runtime"));
}

#[test]
fn the_package_names_follow_the_crate_name_and_the_source() {
    let sandbox = Sandbox::with_script(COUNTER);
    sandbox.run_cordc(&["build", "--out", "."]).assert_success();
    let original = sandbox.read("Cargo.toml");
    sandbox.replace_in_file("Cargo.toml", "name = \"model-tests\"", "name = \"renamed\"");
    sandbox
        .run_cordc(&["build"])
        .assert_success()
        .assert_output_contains("to `renamed-cord-runtime`");
    assert_eq!(sandbox.read("Cargo.toml"), original.replace("model-tests", "renamed"));
    sandbox.run_cargo(".", &["tree"]).assert_success().assert_output_contains("renamed-cord-model");
    sandbox.replace_in_file(
        "Cargo.toml",
        "path = \"cord-vendor/cord-runtime\"",
        "version = \"0.1\"",
    );
    sandbox.run_cordc(&["build"]).assert_success();
    let manifest = sandbox.read("Cargo.toml");
    assert!(manifest.ends_with("cord-runtime = { version = \"0.1\" }\n"), "{manifest}");
    assert!(!manifest.contains("renamed-cord"), "{manifest}");
}

#[test]
fn check_covers_the_copy_and_a_build_restores_it() {
    let sandbox = create_host(PACKAGE);
    sandbox.run_cordc(&BUILD_MODULE).assert_success();
    assert!(sandbox.read("cord-vendor/.gitattributes").contains("linguist-vendored"));
    let [edited, removed, obsolete] =
        ["lib", "value", "obsolete"].map(|name| format!("cord-vendor/cord-model/src/{name}.rs"));
    let original = sandbox.read(&edited);
    sandbox.write(&edited, format!("{original}// An edit.\n"));
    fs::rename(sandbox.path(&removed), sandbox.path(&obsolete)).unwrap();
    let check = [&BUILD_MODULE[..], &["--check"]].concat();
    sandbox
        .run_cordc(&check)
        .assert_exit_code(1)
        .assert_output_contains(&edited)
        .assert_output_contains(&removed)
        .assert_output_contains(&obsolete);
    sandbox.run_cordc(&BUILD_MODULE).assert_success();
    sandbox.run_cordc(&check).assert_success();
    assert_eq!(sandbox.read(&edited), original);
    assert!(!sandbox.path(&obsolete).exists());
}

#[test]
fn separately_created_crates_can_join_one_workspace() {
    let sandbox = Sandbox::empty();
    for name in ["first", "second"] {
        sandbox.run_cordc(&["new", name]).assert_success();
        sandbox.replace_in_file(&format!("{name}/Cargo.toml"), "[workspace]\n", "");
    }
    sandbox.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['first', 'second']\n");
    let tree = sandbox
        .run_cargo(".", &["tree", "-p", "first-tests", "-p", "second-tests"])
        .assert_success();
    let tree = tree
        .assert_output_contains("first-tests-cord-runtime")
        .assert_output_contains("second-tests-cord-runtime");
    // A static suite compiles neither the evaluator nor a procedural macro.
    tree.assert_output_lacks("cord-eval").assert_output_lacks("proc-macro");
}

#[test]
fn a_runtime_of_another_version_is_a_compile_error() {
    let sandbox = Sandbox::build_crate(COUNTER, COUNTER_ADAPTER);
    let required = format!("require_version!({:?})", env!("CARGO_PKG_VERSION"));
    sandbox.replace_in_file("src/generated/mod.rs", &required, "require_version!(\"99.0.0\")");
    let run = sandbox
        .run_cargo(".", &["test"])
        .assert_exit_code(101)
        .assert_output_contains("could not compile");
    run.assert_output_contains(
        "wrong version of cord-runtime: these tests were generated for version 99.0.0",
    );
}

#[test]
fn the_copy_is_exempt_from_the_projects_formatting_lints_and_tests() {
    let sandbox = create_host(&format!("{PACKAGE}[workspace]\n"));
    sandbox.run_cordc(&BUILD_MODULE).assert_success();
    sandbox.write("rustfmt.toml", "max_width = 80\n");
    sandbox.run_cargo(".", &["fmt", "--all", "--check"]).assert_success();
    let lints = "-D warnings -D clippy::pedantic -D clippy::unwrap_used -D missing_docs";
    let clippy =
        format!("clippy -p host-cord-model -p host-cord-runtime -- {lints} -D unsafe_code");
    let arguments: Vec<_> = clippy.split(' ').collect();
    sandbox.run_cargo(".", &arguments).assert_success().assert_output_lacks("warning");
    let tests = sandbox
        .run_cargo(".", &["test", "-p", "host-cord-model", "--all-targets"])
        .assert_success();
    tests.assert_output_contains("running 0 tests");
}
