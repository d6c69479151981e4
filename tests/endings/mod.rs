//! The checks at the end of a test and at deadlines, and the parts that a suite cannot reach.

mod completion;
mod due_events;
mod early_timeouts;
mod leftover_events;
mod timing_tolerance;
mod unreachable_parts;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::support::{CORDC, ProcessOutput, Sandbox, list_files};

const SCRIPT: &str = include_str!("model.cord");

struct Binaries {
    tests: PathBuf,
    server: PathBuf,
}

/// Builds the generated crate once. The copies outlive its sandbox.
fn get_binaries() -> &'static Binaries {
    static BINARIES: OnceLock<Binaries> = OnceLock::new();
    BINARIES.get_or_init(|| {
        let sandbox = Sandbox::build_crate(SCRIPT, include_str!("adapter.rs"));
        sandbox.run_cargo(".", &["build", "--bin", "serve"]).assert_success();
        let copy_binary = |source: PathBuf, name: &str| {
            let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
            let temporary = target.with_extension(std::process::id().to_string());
            let target = target.with_extension(std::env::consts::EXE_EXTENSION);
            fs::copy(source, &temporary).and_then(|_| fs::rename(&temporary, &target)).unwrap();
            target
        };
        let server = sandbox.path(&format!("target/debug/serve{}", std::env::consts::EXE_SUFFIX));
        Binaries {
            server: copy_binary(server, "endings-serve"),
            tests: copy_binary(sandbox.build_test_binary().into(), "endings-tests"),
        }
    })
}

/// Runs `cordc test` on the sandbox's script. `options` and `bugs` are separated by spaces.
fn run_served(sandbox: &Sandbox, machine: &str, options: &str, bugs: &str) -> ProcessOutput {
    let mut command = sandbox.create_command(CORDC);
    command.args(["test", "model.cord", "--machine", machine]).args(options.split_whitespace());
    ProcessOutput::capture(command.arg("--").arg(&get_binaries().server).env("BUGS", bugs))
}

/// Runs the generated tests of `module`, or replays `trace` in them.
fn run_generated(sandbox: &Sandbox, module: &str, trace: &str, bugs: &str) -> ProcessOutput {
    let mut command = sandbox.create_command(get_binaries().tests.to_str().unwrap());
    command.args([&format!("::{module}::"), "--nocapture"]);
    command.env("BUGS", bugs).env("CORD_TRACES", "generated-traces").env("CORD_REPLAY", trace);
    ProcessOutput::capture(&mut command).assert_output_lacks("running 0 tests")
}

/// Runs `machine` as a suite and on the fly, and as each generated module of `modules`. The first
/// of those is the machine's own, in which the suite's trace is replayed, as it is by `cordc test`.
#[track_caller]
fn assert_all_runs(machine: &str, modules: &[&str], bugs: &str, passes: bool, expected_text: &str) {
    let sandbox = Sandbox::with_script(SCRIPT);
    let (served_status, generated_status) = if passes { (0, 0) } else { (1, 101) };
    let saved_traces = if passes { "All" } else { "Failed" };
    let options = format!("--set OnTheFlySaveExperimentTrace={saved_traces}");
    run_served(&sandbox, machine, &options, bugs)
        .assert_exit_code(served_status)
        .assert_output_contains(expected_text);
    let trace = format!("cord-traces/{}", list_files(&sandbox.path("cord-traces"))[0]);
    for options in ["--on-the-fly", &format!("--replay {trace}")] {
        run_served(&sandbox, machine, options, bugs)
            .assert_exit_code(served_status)
            .assert_output_contains(expected_text);
    }
    for (module, trace) in modules.iter().map(|module| (module, "")).chain([(&modules[0], &*trace)])
    {
        run_generated(&sandbox, module, trace, bugs)
            .assert_exit_code(generated_status)
            .assert_output_contains(expected_text);
    }
}
