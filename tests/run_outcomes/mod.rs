//! Crashes, known failures, replay and merged reports, in generated tests and through `cordc test`.

#![cfg(unix)]

mod crashes;
mod known_failures;
mod reports;
mod shards;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::support::{CORDC, ProcessOutput, Sandbox};

const SCRIPT: &str = include_str!("model.cord");

/// Sorts after the generated tests, and makes the pool that one of them started panic.
const LAST_TEST: &str = "#[test] fn submits_a_failing_job() { adapter::run_pool_job(true); }";

struct Binaries {
    tests: PathBuf,
    serve: PathBuf,
    /// `serve`, compiled with `panic = "abort"`.
    aborting_serve: PathBuf,
}

fn get_binaries() -> &'static Binaries {
    static BINARIES: OnceLock<Binaries> = OnceLock::new();
    BINARIES.get_or_init(|| {
        let sandbox = Sandbox::build_crate(SCRIPT, include_str!("adapter.rs"));
        sandbox.write("src/lib.rs", sandbox.read("src/lib.rs") + LAST_TEST);
        let copy_binary = |source: &Path, name: &str| {
            let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
            let temporary = target.with_extension(std::process::id().to_string());
            fs::copy(source, &temporary).and_then(|_| fs::rename(&temporary, &target)).unwrap();
            target
        };
        let build_serve = |panic: &str| {
            let mut cargo = sandbox.create_cargo_command(".", &["build", "--bin", "serve"]);
            ProcessOutput::capture(cargo.env("CARGO_PROFILE_DEV_PANIC", panic)).assert_success();
            copy_binary(&sandbox.path("target/debug/serve"), &format!("outcomes_serve_{panic}"))
        };
        Binaries {
            tests: copy_binary(sandbox.build_test_binary().as_ref(), "outcomes_tests"),
            serve: build_serve("unwind"),
            aborting_serve: build_serve("abort"),
        }
    })
}

struct Fixture {
    sandbox: Sandbox,
    bugs: &'static str,
}

impl Fixture {
    fn with_bugs(bugs: &'static str) -> Self {
        Self { sandbox: Sandbox::with_script(SCRIPT), bugs }
    }

    /// Runs `cordc test` on `machine` against the generated `serve`.
    fn run_served(&self, machine: &str, options: &[&str]) -> ProcessOutput {
        self.run_adapter(machine, options, &[get_binaries().serve.to_str().unwrap()])
    }

    fn run_adapter(&self, machine: &str, options: &[&str], adapter: &[&str]) -> ProcessOutput {
        let mut command = self.sandbox.create_command(CORDC);
        command.args(["test", "--machine", machine]).args(options).arg("--").args(adapter);
        ProcessOutput::capture(command.env("BUGS", self.bugs))
    }

    /// Runs the generated crate's tests, which write their reports to `reports`.
    fn run_generated(&self, arguments: &[&str], variables: &[(&str, &str)]) -> ProcessOutput {
        let mut command = self.sandbox.create_command(get_binaries().tests.to_str().unwrap());
        command.env("BUGS", self.bugs).env("CORD_TRACES", "traces").env("CORD_REPORTS", "reports");
        command.env("RUST_TEST_THREADS", "1").env_remove("NEXTEST_RUN_ID");
        ProcessOutput::capture(command.args(arguments).envs(variables.iter().copied()))
            .assert_output_lacks("running 0 tests")
    }

    fn merge_reports(&self) -> ProcessOutput {
        self.sandbox.run_cordc(&["report", "reports"])
    }
}
