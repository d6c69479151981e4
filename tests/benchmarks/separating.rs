//! Separating suites for random nondeterministic machines, and covering arrays.

use std::time::Instant;

use cord_testgen::covering::{CoveringSolver, Factor, Goals, Interaction};
use fastrand::Rng;

use crate::measure::Measurement;
use crate::support::{CORDC, ProcessOutput, Sandbox};

/// A transition table, with the rows indexed by state.
#[derive(Clone)]
struct Table {
    rows: Vec<Vec<String>>,
    inputs: usize,
    outputs: usize,
}

impl Table {
    /// About 30% of the state and input pairs have a second transition.
    fn random(random: &mut Rng, states: usize, inputs: usize, outputs: usize) -> Self {
        let mut table = Self { rows: vec![Vec::new(); states], inputs, outputs };
        for cell in 0..states * inputs {
            table.add_random_row(random, cell / inputs, cell % inputs);
        }
        table.with_extra_rows(random, states * inputs * 3 / 10)
    }

    fn with_extra_rows(mut self, random: &mut Rng, mut count: usize) -> Self {
        while count > 0 {
            let (state, input) = (random.usize(..self.rows.len()), random.usize(..self.inputs));
            count -= usize::from(self.add_random_row(random, state, input));
        }
        self
    }

    fn add_random_row(&mut self, random: &mut Rng, state: usize, input: usize) -> bool {
        let (output, target) = (random.usize(..self.outputs), random.usize(..self.rows.len()));
        let row = format!("Put({input}) / {output} => Q{target};");
        let is_new = !self.rows[state].contains(&row);
        self.rows[state].extend(is_new.then_some(row));
        is_new
    }

    /// Every other state times out, after a multiple of `unit` that `delays` gives.
    fn with_timeouts(mut self, unit: u64, delays: &[u64]) -> Self {
        let states = self.rows.len();
        for state in (0..states).step_by(2) {
            let target = (state + 1) % states;
            let after =
                |delay| format!("after {} => Q{target};", (delay + state as u64 % 3) * unit);
            self.rows[state].extend(delays.iter().map(after));
        }
        self
    }

    fn format_machine(&self, name: &str) -> String {
        let state =
            |(state, rows): (usize, &Vec<String>)| format!("Q{state} {{ {} }}\n", rows.join(" "));
        let states: String = self.rows.iter().enumerate().map(state).collect();
        format!("machine {name}() : Main {{ states {{ {states} }} }}\n")
    }
}

/// Times `cordc suite` and verifies the tests with `cordc analyze`. Also returns the tests, unless
/// the search budget was exhausted or no mutant is separable.
fn generate_suite(
    specification: &Table,
    faults: Option<&Table>,
    switches: &str,
) -> (Measurement, Option<String>) {
    let sandbox = Sandbox::with_script(&format!(
        "config Main {{ action int Box.Put(int input); }}\n{}{}
         machine Suite() : Main {{ construct test cases where Strategy = \"Separating\", {switches} for Good }}",
        specification.format_machine("Good"),
        faults.map_or(String::new(), |faults| faults.format_machine("Bad")),
    ));
    let measurement = Measurement::measure_once(
        sandbox.create_command(CORDC).args(["suite", "--format", "inputs"]),
    );
    let ProcessOutput { status, stdout, stderr } = &measurement.run;
    if *status != Some(0) {
        assert!(stderr.contains("out of budget") || stderr.contains("is separable"), "{stderr}");
        return (measurement, None);
    }
    sandbox.write("tests.txt", stdout);
    let audit =
        ["analyze", "--machine", "Suite", "--suite", "tests.txt", "--set", "SearchBudget=5"];
    sandbox.run_cordc(&audit).assert_success().assert_output_contains("surviving fault: none");
    let tests = Some(stdout.clone());
    (measurement, tests)
}

/// Prints the median and the slowest of `seeds` random cases, and returns how many were solved.
fn measure_random_cases(
    name: &str,
    seeds: u64,
    case: impl Fn(&mut Rng) -> (Measurement, Option<String>),
) -> u64 {
    let mut cases: Vec<_> = (0..seeds).map(|seed| case(&mut Rng::with_seed(seed))).collect();
    cases.sort_by_key(|(measurement, _)| measurement.wall);
    let is_answered = |run: &ProcessOutput| !run.stderr.contains("out of budget");
    let solved = cases.iter().filter(|(measurement, _)| is_answered(&measurement.run)).count();
    println!("  {name}: {solved} of {seeds} within the budget");
    let (slowest, _) = cases.pop().unwrap();
    cases.swap_remove(cases.len() / 2).0.print_row("  median");
    slowest.print_row("  slowest");
    solved as u64
}

pub fn measure_fault_domains() {
    let listed = r#"Faults = "Bad""#;
    for (states, inputs, faults, seeds) in [(10, 3, 20, 21), (100, 5, 200, 21), (300, 5, 600, 3)] {
        let name = format!("{states} states, {inputs} inputs, {faults} faults");
        let solved = measure_random_cases(&name, seeds, |random| {
            let specification = Table::random(random, states, inputs, 3);
            generate_suite(
                &specification,
                Some(&specification.clone().with_extra_rows(random, faults)),
                listed,
            )
        });
        assert!(solved == seeds || states > 100);
    }
    let [small, large] = [1, 1_000_000].map(|unit| {
        let table = Table::random(&mut Rng::with_seed(0), 20, 3, 3);
        let mutation_machine = table.clone().with_timeouts(unit, &[2, 3, 4]);
        let (measurement, tests) =
            generate_suite(&table.with_timeouts(unit, &[3]), Some(&mutation_machine), listed);
        measurement.print_row(&format!("20 states, 20 faulty time-outs, times {unit}"));
        tests.unwrap()
    });
    assert_eq!(large.replace("000000)", ")"), small);
    for states in [15, 30] {
        measure_random_cases(
            &format!("{states} states, any one wrong output or target"),
            3,
            |random| {
                let switches = r#"FaultKinds = "Output, Target", MaxFaults = 1"#;
                generate_suite(&Table::random(random, states, 3, 3), None, switches)
            },
        );
    }
}

pub fn measure_max_states() {
    let shapes = [(2, 2, 2), (5, 3, 2), (10, 4, 2), (2, 2, 3), (3, 2, 3), (3, 3, 3), (4, 2, 4)];
    for (states, inputs, max_states) in shapes {
        measure_random_cases(
            &format!("{states} states, {inputs} inputs, MaxStates = {max_states}"),
            7,
            |random| {
                generate_suite(
                    &Table::random(random, states, inputs, 2),
                    None,
                    &format!("MaxStates = {max_states}"),
                )
            },
        );
    }
}

pub fn measure_covering_arrays() {
    let shapes: [(usize, &[(usize, u32)]); 7] = [
        (2, &[(4, 3)]),
        (2, &[(13, 3)]),
        (2, &[(15, 4), (17, 3), (29, 2)]),
        (2, &[(100, 2)]),
        (2, &[(20, 10)]),
        (2, &[(200, 10)]),
        (3, &[(20, 3)]),
    ];
    for (strength, shape) in shapes {
        let sizes: Vec<u32> = shape.iter().flat_map(|&(count, size)| vec![size; count]).collect();
        let create_factor =
            |(index, &size)| Factor { variables: vec![index], classes: (0..size).collect() };
        let factors = sizes.iter().enumerate().map(create_factor).collect();
        let interactions = vec![Interaction { strength, factors: (0..sizes.len()).collect() }];
        let goals = Goals { sizes, factors, interactions, ..Goals::default() };
        let start = Instant::now();
        let rows = CoveringSolver::default().generate_rows(&goals, &mut |_| true).unwrap().len();
        let parts: Vec<_> =
            shape.iter().map(|(count, size)| format!("{count} of {size}")).collect();
        let name = format!("{strength}-wise, {}", parts.join(", "));
        println!("  {name:<52} {:>8.3} s {rows:>8} rows", start.elapsed().as_secs_f64());
    }
}
