//! Complete suites: generation time versus hybrid-ads and FSMlib, and cost versus the best known.
//!
//! `hybrid-ads` needs 32-bit state numbers for the largest machine. `spy-st` is FSMlib's SPY method
//! with identifiers from its splitting tree, behind a program that takes a file and k, and prints
//! one test a line with blanks between its inputs. The file has the numbers of states, inputs and
//! outputs, and then a state, an input, an output and a target for each transition.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Command;

use crate::measure::{Measurement, find_peer};
use crate::support::{CORDC, ProcessOutput, Sandbox, get_shared_path};

pub fn measure_speed() {
    let sandbox = Sandbox::empty();
    let (hybrid_ads, spy) = (find_peer("hybrid-ads"), find_peer("spy-st"));
    for states in [None, Some(10_000), Some(100_000)] {
        let name = states.map_or("esm".into(), |states| format!("{states} random states"));
        match states {
            None => copy_model(&sandbox, "esm.dot.gz"),
            Some(states) => write_random_machine(&sandbox, states),
        }
        let measure = |side: &str, runs: usize, command: &[&str]| {
            let (measurement, cost) = measure_suite(&sandbox, runs, command);
            (measurement.print_row(&format!("{name}, {side}, cost {cost}")), cost)
        };
        let is_largest = states == Some(100_000);
        let runs = if is_largest { 1 } else { 3 };
        let hsi = measure("HSI", 3, &build_cordc_command("HSI", "0"));
        if let Some(program) = &hybrid_ads {
            let arguments = "-m fixed -p lexmin -s hads -x 1 -k 1 -l 1 -f machine.dot".split(' ');
            let command: Vec<&str> = program.to_str().into_iter().chain(arguments).collect();
            compare_measurements(&hsi, &measure("hybrid-ads", runs, &command));
        }
        let auto = measure("Auto", runs, &build_cordc_command("Auto", "0"));
        if let Some(program) = spy.as_ref().filter(|_| !is_largest) {
            sandbox.write("machine.txt", format_numeric_table(&sandbox.read("machine.dot")));
            compare_measurements(
                &auto,
                &measure("SPY-ST", 1, &[program.to_str().unwrap(), "machine.txt", "0"]),
            );
        }
    }
}

pub fn measure_analysis() {
    let sandbox = Sandbox::empty();
    for states in [1000, 10_000] {
        write_random_machine(&sandbox, states);
        let measured = Measurement::measure_median(
            3,
            sandbox.create_command(CORDC).args(["analyze", "machine.dot"]),
        );
        measured.print_row(&format!("analyze, {states} random states")).run.assert_success();
    }
}

fn compare_measurements(
    (ours, our_cost): &(Measurement, usize),
    (theirs, their_cost): &(Measurement, usize),
) {
    println!(
        "    {:.1} times as fast ({:.1} by CPU time), in {:.2} of the memory, at {:.2} of the cost",
        theirs.wall.div_duration_f64(ours.wall),
        theirs.cpu.div_duration_f64(ours.cpu),
        ours.peak_bytes as f64 / theirs.peak_bytes as f64,
        *our_cost as f64 / *their_cost as f64
    );
    assert!(our_cost <= their_cost);
}

/// Measures the cost of the `Auto` method for each row of `peers.tsv`.
pub fn measure_costs() {
    let sandbox = Sandbox::empty();
    let mut logarithms = Vec::new();
    for row in fs::read_to_string(get_shared_path("mealy/peers.tsv")).unwrap().lines().skip(1) {
        let [file, _, _, k, best, method, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        copy_model(&sandbox, file);
        let (measurement, ours) = measure_suite(&sandbox, 1, &build_cordc_command("Auto", k));
        let ratio = ours as f64 / best.parse::<f64>().unwrap();
        measurement.print_row(&format!("{file:.12}, k = {k}: {ours}, {ratio:.2} of {method}"));
        assert!(ratio <= 1.0);
        logarithms.push(ratio.ln());
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!("  geometric mean: {mean:.3} of the best peer's cost");
    assert!(mean <= 0.9);
}

fn build_cordc_command<'a>(method: &'a str, extra_states: &'a str) -> Vec<&'a str> {
    let flags = ["--format", "inputs", "--method", method, "--extra-states", extra_states];
    [&[CORDC, "suite", "machine.dot"][..], &flags].concat()
}

/// Measures a command that prints a suite, and also returns the suite's cost.
fn measure_suite(sandbox: &Sandbox, runs: usize, command: &[&str]) -> (Measurement, usize) {
    let measurement = Measurement::measure_median(
        runs,
        &mut create_redirected_command(sandbox, "suite.txt", command),
    );
    assert_eq!(measurement.run.status, Some(0), "{}", measurement.run.stderr);
    let separator = if command[0] == CORDC { '\t' } else { ' ' };
    let tests = BufReader::new(File::open(sandbox.path("suite.txt")).unwrap()).lines();
    let cost: usize = tests.map(|test| test.unwrap().trim().split(separator).count() + 1).sum();
    assert!(cost > 0);
    (measurement, cost)
}

/// A child's peak memory is never reported below this process's, so large outputs stay on disk.
fn create_redirected_command(sandbox: &Sandbox, file: &str, command: &[&str]) -> Command {
    let mut shell = sandbox.create_command("sh");
    shell.args(["-c", r#"exec "$@" > "$0""#, file]).args(command);
    shell
}

fn copy_model(sandbox: &Sandbox, file: &str) {
    let path = get_shared_path(&format!("mealy/{file}"));
    ProcessOutput::capture(&mut create_redirected_command(
        sandbox,
        "machine.dot",
        &["gzip", "-dcf", &path],
    ))
    .assert_success();
}

fn write_random_machine(sandbox: &Sandbox, states: usize) {
    let command =
        ["python3", &get_shared_path("mealy/random_mealy.py"), "--states", &states.to_string()];
    ProcessOutput::capture(&mut create_redirected_command(sandbox, "machine.dot", &command))
        .assert_success();
}

fn format_numeric_table(dot: &str) -> String {
    let graph = cord_formats::dot::read(dot).unwrap();
    let (mut inputs, mut outputs, mut rows) = (HashMap::new(), HashMap::new(), String::new());
    // The peer starts in state 0.
    let number = |state: cord_model::StateId| match state.0 {
        0 => graph.initial[0].0,
        _ if state == graph.initial[0] => 0,
        number => number,
    };
    for state in graph.states() {
        for step in graph.steps(state) {
            let (label, next_ids) = (graph.label(step.label), (inputs.len(), outputs.len()));
            let input = inputs.entry(&label.arguments).or_insert(next_ids.0);
            let output = outputs.entry(&label.result).or_insert(next_ids.1);
            rows += &format!("{} {input} {output} {}\n", number(state), number(step.target));
        }
    }
    format!("{} {} {}\n{rows}", graph.state_count(), inputs.len(), outputs.len())
}
