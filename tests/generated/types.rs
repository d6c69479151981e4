//! Each Cord type makes a round trip through an adapter.

use cord_runtime::MINIMUM_RUST_VERSION;

use crate::support::{ProcessOutput, Sandbox};

const SCRIPT: &str = include_str!("fixtures/types.cord");

#[test]
fn every_type_passes_when_right_and_fails_when_wrong() {
    let sandbox = Sandbox::build_crate(SCRIPT, include_str!("fixtures/types.rs"));
    let tests = sandbox.build_test_binary();
    ProcessOutput::capture(&mut sandbox.create_command(&tests))
        .assert_success()
        .assert_output_contains("value_tests::")
        .assert_output_contains("handle_tests::");
    for bug in "scalars text twice noted choose echo group shift same all close use".split(' ') {
        let run = ProcessOutput::capture(sandbox.create_command(&tests).env("BUG", bug));
        assert_eq!(run.status, Some(101), "the bug in `{bug}` was not detected");
        run.assert_output_lacks("INCONCLUSIVE");
    }
}

#[test]
fn new_crate_has_no_warnings_and_is_inconclusive() {
    let sandbox = Sandbox::with_script(SCRIPT);
    sandbox
        .run_cordc(&["build"])
        .assert_success()
        .assert_output_contains("next: fill in `cord-tests/src/adapter.rs`");
    let traits = sandbox.read("cord-tests/src/generated/mod.rs");
    for bounds in ["type File: Clone + PartialEq;", "type Socket: Send;", "type Token;"] {
        assert!(traits.contains(bounds), "{traits}");
    }
    sandbox.assert_no_warnings("cord-tests");
    sandbox
        .run_cargo("cord-tests", &["test"])
        .assert_exit_code(101)
        .assert_output_contains("INCONCLUSIVE")
        .assert_output_contains(" 0 passed");
}

#[test]
fn async_crate_has_no_warnings() {
    let sandbox = Sandbox::with_script(SCRIPT);
    sandbox.run_cordc(&["build", "--set", "Async=true"]).assert_success();
    assert!(sandbox.read("cord-tests/src/adapter.rs").contains("async fn twice"));
    sandbox.assert_no_warnings("cord-tests");
}

#[test]
#[ignore = "needs the oldest supported Rust, with its `bin` directory named in CORD_OLDEST_RUST"]
fn the_oldest_supported_rust_runs_the_tests() {
    let directory = std::env::var("CORD_OLDEST_RUST").expect("CORD_OLDEST_RUST is set");
    let sandbox = Sandbox::build_crate(SCRIPT, include_str!("fixtures/types.rs"));
    let run = |program: &str, arguments: &[&str]| {
        let mut command = sandbox.create_command(&format!("{directory}/{program}"));
        ProcessOutput::capture(command.args(arguments).env("RUSTC", format!("{directory}/rustc")))
            .assert_success()
    };
    run("rustc", &["--version"]).assert_output_contains(&format!("rustc {MINIMUM_RUST_VERSION}."));
    run("cargo", &["test"]).assert_output_contains("value_tests::").assert_output_lacks("warning");
    sandbox
        .run_cordc(&["build", "--set", "Async=true", "--set", "EmbedModel=true", "--out", "async"])
        .assert_success();
    run("cargo", &["check", "--all-targets", "--manifest-path=async/Cargo.toml"]);
}
