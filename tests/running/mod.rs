//! Runs tests in a generated crate and through `cordc test`, against an adapter with injected bugs.

mod protocol;
mod reports;
mod shrinking;
mod verdicts;
mod walks;

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use crate::support::{CORDC, ProcessOutput, Sandbox, list_files};

const SCRIPT: &str = include_str!("model.cord");

/// The generated crate's test binary and its `serve`, built once.
fn get_binaries() -> &'static [String; 2] {
    static BINARIES: OnceLock<[String; 2]> = OnceLock::new();
    BINARIES.get_or_init(|| {
        let sandbox = Sandbox::build_crate(SCRIPT, include_str!("adapter.rs"));
        sandbox.run_cargo(".", &["build", "--bin", "serve"]).assert_success();
        let serve = sandbox.path(&format!("target/debug/serve{}", std::env::consts::EXE_SUFFIX));
        [("running-tests", sandbox.build_test_binary().into()), ("running-serve", serve)].map(
            |(name, built)| {
                let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
                let temporary = directory.join(format!("{name}-{}", std::process::id()));
                let target = directory.join(name).with_extension(std::env::consts::EXE_EXTENSION);
                fs::copy(built, &temporary).and_then(|_| fs::rename(&temporary, &target)).unwrap();
                target.display().to_string()
            },
        )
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

    /// Runs `cordc test` on `machine`. `options` are separated by spaces.
    fn run_served(&self, machine: &str, options: &str) -> ProcessOutput {
        let mut command = self.sandbox.create_command(CORDC);
        command.args(["test", "model.cord", "--machine", machine]).args(options.split_whitespace());
        ProcessOutput::capture(command.args(["--", &get_binaries()[1]]).env("BUGS", self.bugs))
    }

    /// Runs the generated tests of `module`.
    fn run_generated(&self, module: &str, variables: &[(&str, &str)]) -> ProcessOutput {
        let mut command = self.sandbox.create_command(&get_binaries()[0]);
        command.args([&format!("::{module}::"), "--test-threads=1", "--nocapture"]);
        command
            .env("BUGS", self.bugs)
            .env("CORD_TRACES", "cord-traces")
            .envs(variables.iter().copied());
        ProcessOutput::capture(&mut command).assert_output_lacks("running 0 tests")
    }

    fn list_traces(&self) -> Vec<String> {
        let files = list_files(&self.sandbox.path("cord-traces")).into_iter();
        files.map(|file| format!("cord-traces/{file}")).collect()
    }

    fn read_json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.sandbox.read(path)).unwrap()
    }

    /// The calls of a trace, as `Put(1, 1)`.
    fn read_calls(&self, trace: &str) -> Vec<String> {
        let trace = self.read_json(trace);
        let calls = trace["steps"].as_array().unwrap().iter().filter(|step| step["kind"] == "call");
        let text = |step: &serde_json::Value| {
            let arguments: Vec<_> = step["args"]
                .as_array()
                .unwrap()
                .iter()
                .map(|argument| argument.as_str().unwrap())
                .collect();
            format!("{}({})", step["action"].as_str().unwrap(), arguments.join(", "))
        };
        calls.map(text).collect()
    }
}
