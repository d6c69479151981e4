//! Compares `cordc explore` with SPIN's compiled verifier and Stateright. Neither stores the graph,
//! and their compile time is not counted.

use std::path::Path;

use crate::measure::{Measurement, find_peer};
use crate::support::{CORDC, ProcessOutput, Sandbox, get_repository_path};

/// Each model's name, cordc's options for it, and a sufficient search depth for SPIN.
const MODELS: &[(&str, &[&str], u32)] = &[
    ("two_phase_commit", &["--set", "N=8"], 10_000),
    ("filter_lock", &[], 450_000),
    ("sliding_window", &[], 500_000),
    ("locking_store", &[], 500_000),
    ("scheduler", &[], 1_700_000),
    ("warehouse", &[], 200_000),
];
const RUNS: usize = 3;
/// Stateright's depth-first search stores a whole path for each pending state, which exhausts
/// memory in a deep model.
const STATERIGHT_KILOBYTES: u32 = 2_000_000;

pub fn run() {
    let sandbox = Sandbox::from_directory(&get_repository_path("tests/benchmarks"));
    let spin = find_peer("spin");
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stateright");
    let mut build = sandbox.create_cargo_command("stateright", &["build", "--release"]);
    ProcessOutput::capture(build.env("CARGO_TARGET_DIR", &target)).assert_success();

    for &(model, options, depth) in MODELS {
        let mut cordc = sandbox.create_command(CORDC);
        cordc.args(["explore", &format!("models/{model}.cord")]).args(options);
        let ours =
            Measurement::measure_median(RUNS, &mut cordc).print_row(&format!("{model}: cordc"));
        let summary = ours.run.assert_success().stdout;
        let count = |name| summary.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
        let [states, steps]: [u64; 2] = ["states: ", "steps: "].map(|name| count(name).unwrap());
        if let Some(spin) = &spin {
            // SPIN counts entering the initial state as a transition.
            run_spin(&sandbox, spin, model, depth)
                .assert_output_contains(&format!(" {states} states, stored"))
                .assert_output_contains(&format!(" {} transitions", steps + 1));
        }
        for mode in ["bfs", "dfs"] {
            let stateright = target.join("release/stateright-models");
            if let Some(run) = run_stateright(&sandbox, &stateright, model, mode) {
                run.assert_output_contains(&format!("states: {states}\n"));
            }
        }
        println!("  {model}: {states} states, {steps} steps");
    }
}

fn run_spin(sandbox: &Sandbox, spin: &Path, model: &str, depth: u32) -> ProcessOutput {
    // Without `-o2`, SPIN leaves out variables that no guard reads.
    let promela = format!("models/{model}.pml");
    ProcessOutput::capture(
        sandbox.create_command(&spin.display().to_string()).args(["-o2", "-a", &promela]),
    )
    .assert_success();
    let flags = ["-O2", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-o", "pan", "pan.c"];
    ProcessOutput::capture(sandbox.create_command("gcc").args(flags)).assert_success();
    let mut pan = sandbox.create_command(&sandbox.path("pan").display().to_string());
    let theirs = Measurement::measure_median(RUNS, pan.args(["-w24", &format!("-m{depth}")]));
    theirs.print_row(&format!("{model}: SPIN")).run.assert_output_lacks("too small")
}

/// `None` if it runs out of memory.
fn run_stateright(
    sandbox: &Sandbox,
    stateright: &Path,
    model: &str,
    mode: &str,
) -> Option<ProcessOutput> {
    let mut capped = sandbox.create_command("sh");
    capped.args(["-c", &format!("ulimit -v {STATERIGHT_KILOBYTES}; exec \"$@\""), "sh"]);
    capped.arg(stateright).args([model, mode]);
    let name = format!("{model}: Stateright, {mode}");
    if ProcessOutput::capture(&mut capped).stderr.contains("memory allocation") {
        println!("  {name:<52} needs more than {} MB", STATERIGHT_KILOBYTES / 1000);
        return None;
    }
    Some(Measurement::measure_median(RUNS, &mut capped).print_row(&name).run)
}
