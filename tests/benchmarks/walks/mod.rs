//! Random walks: the number of calls needed to find injected bugs, versus proptest-state-machine,
//! and the speed of walking, shrinking and reporting.

mod peer;
pub mod systems;

use std::process::Command;

use serde_json::Value;

use crate::measure::Measurement;
use crate::support::{CORDC, ProcessOutput, Sandbox};

const SCRIPT: &str = include_str!("model.cord");
const SEEDS: u64 = 31;

/// Makes the benchmark's binary an adapter process. Its value is a bug's index, or `none`.
pub const ADAPTER_VARIABLE: &str = "CORD_BENCHMARK_ADAPTER";

pub struct Detection {
    /// The number of calls up to and including the first with a wrong result.
    calls: u64,
    shrunk_length: u64,
}

fn create_walk_command(sandbox: &Sandbox, machine: &str, bug: &str, options: &str) -> Command {
    let mut command = sandbox.create_command(CORDC);
    command.args(["test", "--on-the-fly", "--machine", machine]).args(options.split_whitespace());
    command.arg("--").arg(std::env::current_exe().unwrap()).env(ADAPTER_VARIABLE, bug);
    command
}

/// Counts the legal steps of all tests in `report`.
fn count_steps(sandbox: &Sandbox, report: &str) -> u64 {
    let report: Value = serde_json::from_str(&sandbox.read(report)).unwrap();
    report["tests"].as_array().unwrap().iter().map(|test| test["steps"].as_u64().unwrap()).sum()
}

fn find_bug(machine: &str, bug: usize, seed: u64) -> Detection {
    let sandbox = Sandbox::with_script(SCRIPT);
    let options = format!(
        "--seed {seed} --max-failures 1 --json report.json --set OnTheFlyMaximumExperimentCount=100000"
    );
    let run = ProcessOutput::capture(&mut create_walk_command(
        &sandbox,
        machine,
        &bug.to_string(),
        &options,
    ))
    .assert_exit_code(1)
    .assert_output_contains("wrong answer");
    Detection {
        calls: count_steps(&sandbox, "report.json") + 1,
        shrunk_length: parse_shrunk_length(&run),
    }
}

fn parse_shrunk_length(run: &ProcessOutput) -> u64 {
    let last = run.stdout.lines().find(|line| line.ends_with("<- here")).unwrap();
    last.split_whitespace().next().unwrap().parse().unwrap()
}

pub fn measure_bug_detection() {
    println!("  median of {SEEDS} seeds, cordc | proptest-state-machine");
    println!("  {:<46} {:>19} {:>6} {:>11}", "bug", "calls to find", "ratio", "shrunk");
    let mut product = 1.0;
    for (bug, (machine, name)) in systems::BUGS.into_iter().enumerate() {
        let [ours, theirs] = [find_bug, peer::find_bug].map(|find| {
            let detections: Vec<_> = (0..SEEDS).map(|seed| find(machine, bug, seed)).collect();
            let median = |get_metric: fn(&Detection) -> u64| {
                let mut values: Vec<_> = detections.iter().map(get_metric).collect();
                values.sort_unstable();
                values[values.len() / 2]
            };
            Detection {
                calls: median(|detection| detection.calls),
                shrunk_length: median(|detection| detection.shrunk_length),
            }
        });
        let ratio = ours.calls as f64 / theirs.calls as f64;
        product *= ratio;
        println!(
            "  {name:<46} {:>8} | {:>8} {ratio:>6.2} {:>4} | {:>4}",
            ours.calls, theirs.calls, ours.shrunk_length, theirs.shrunk_length
        );
    }
    println!(
        "  geometric mean of the ratios: {:.2}",
        product.powf(1.0 / systems::BUGS.len() as f64)
    );
}

pub fn measure_shrinking() {
    let sandbox = Sandbox::with_script(SCRIPT);
    for writes in [32, 320] {
        let options =
            "--seed 1 --max-failures 1 --set PathDepthBound=4000 --set ShrinkTimeout=60000";
        let mut command =
            create_walk_command(&sandbox, "Store", &systems::WRITE_COUNT_BUG.to_string(), options);
        command.env(systems::WRITE_THRESHOLD_VARIABLE, writes.to_string());
        let name = format!("find and shrink a bug that needs {writes} writes");
        let run = Measurement::measure_once(&mut command).print_row(&name).run.assert_exit_code(1);
        assert_eq!(parse_shrunk_length(&run), writes + 1);
    }
}

pub fn measure_reports() {
    const SHARDS: usize = 4;
    for tests in [5_000, 50_000] {
        let sandbox = Sandbox::with_script(SCRIPT);
        std::fs::create_dir(sandbox.path("shards")).unwrap();
        for shard in 1..=SHARDS {
            let options = format!(
                "--seed 1 --shard {shard}/{SHARDS} --json shards/{shard}.json \
                 --set PathDepthBound=8 --set OnTheFlyMaximumExperimentCount={tests}"
            );
            ProcessOutput::capture(&mut create_walk_command(&sandbox, "Store", "none", &options))
                .assert_success();
        }
        let mut command = sandbox.create_command(CORDC);
        command.args(["report", "shards", "--json", "all.json", "--junit", "all.xml"]);
        let name = format!("merge {tests} tests into JSON and JUnit");
        let run = Measurement::measure_median(3, &mut command).print_row(&name).run;
        run.assert_success().assert_output_contains(&format!("\n{tests} passed"));
    }
}

const TRAVERSED: &str = "
config Main { action int Add(int amount) where amount in {1..10}; }
model Counter
{
    int total;
    rule int Add(int amount) { total = (total + amount) % 100000; return total % 100; }
}
machine Walk() : Main where GenerateDynamicTest = true
{
    construct test cases where Strategy = \"LongTests\" for construct model program from Main
}";

const COUNTER: &str = "
use crate::generated::*;
pub struct System(i32);
impl Adapter for System {
    fn start(_: Events, _: &TestInfo) -> AdapterResult<Self> { Ok(Self(0)) }
}
impl Actions for System {
    fn add(&mut self, amount: i32) -> AdapterResult<i32> { self.0 = (self.0 + amount) % 100; Ok(self.0) }
}";

pub fn measure_speed() {
    let print_rate = |steps: u64, measurement: Measurement| {
        println!(
            "    {steps} steps, {:.0} a second",
            steps as f64 / measurement.wall.as_secs_f64()
        );
        measurement.run.assert_success();
    };
    let sandbox = Sandbox::with_script(SCRIPT);
    // With three keys the walks soon visit every state. In the other cases nearly every state is
    // new.
    let cases = [
        ("Store", 3, "a store of 3 keys"),
        ("Store", 8, "a store of 8 keys"),
        ("Queue", 8, "a queue"),
    ];
    for (machine, keys, name) in cases {
        let options = format!("--seed 1 --json report.json --set Keys={keys}");
        let mut command = create_walk_command(&sandbox, machine, "none", &options);
        let name = format!("{name}, through an adapter process");
        let measurement = Measurement::measure_median(5, &mut command).print_row(&name);
        print_rate(count_steps(&sandbox, "report.json"), measurement);
    }
    let sandbox = Sandbox::build_crate(TRAVERSED, COUNTER);
    let mut command = sandbox.create_cargo_command(".", &["test", "--release", "--lib"]);
    ProcessOutput::capture(
        command.env("CORD_SEED", "1").env("CORD_REPORTS", sandbox.path("reports")),
    )
    .assert_success();
    let report = crate::support::list_files(&sandbox.path("reports")).remove(0);
    let measurement = Measurement::measure_median(3, command.env_remove("CORD_REPORTS"))
        .print_row("a traversal in a generated crate, with cargo");
    print_rate(count_steps(&sandbox, &format!("reports/{report}")), measurement);
}
