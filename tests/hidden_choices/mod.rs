//! Random nondeterministic models, each tested against a system that makes the model's choices at
//! random and fails any call that its actual state does not allow.

use fastrand::Rng;
use itertools::Itertools;

use crate::support::{ProcessOutput, Sandbox};

const MODEL_COUNT: u64 = 40;
const RUN_COUNT: usize = 5;

/// In state `from`, input 0 or 1 (or 2, an event) may give `output` and lead to `to`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Row {
    from: usize,
    input: usize,
    output: usize,
    to: usize,
}

fn generate_table(seed: u64) -> Vec<Row> {
    let rng = &mut Rng::with_seed(seed);
    let states = rng.usize(2..6);
    let mut rows = vec![Row { from: 0, input: 0, output: 0, to: 1 }];
    for (from, input) in (0..states).cartesian_product(0..3) {
        // Events lead to higher states, so that the system becomes quiescent.
        let (targets, max_row_count) = if input == 2 {
            (from + 1..states, usize::from(from > 0 && rng.bool()) * 2)
        } else {
            (0..states, 3)
        };
        for _ in 0..rng.usize(..=max_row_count) * usize::from(!targets.is_empty()) {
            rows.push(Row { from, input, output: rng.usize(..2), to: rng.usize(targets.clone()) });
        }
    }
    rows.into_iter().unique().collect()
}

fn generate_script(number: u64) -> String {
    let rule = |Row { from, input, output, to }| match input {
        2 => format!("rule Said(int word in {{{output}}}) {{ require s == {from}; s = {to}; }}"),
        _ => format!(
            "rule int Ask(int input in {{{input}}}) {{ require s == {from}; s = {to}; return {output}; }}"
        ),
    };
    let strategy = if number.is_multiple_of(2) { "ShortTests" } else { "LongTests" };
    format!(
        "model Random{number}.Rules {{ int s; {} }}
         machine M{number}() : Main {{
             construct test cases where Strategy = \"{strategy}\", AllowUndeterminedCoverage = true
             for construct model program where Scope = \"Random{number}.Rules\"
         }}",
        generate_table(number).into_iter().map(rule).join("\n")
    )
}

#[test]
fn conforming_systems_pass_and_most_mutants_fail() {
    let config = "config Main { action int S.Ask(int input); action event void S.Said(int word); }";
    let sandbox = Sandbox::build_crate(
        &format!("{config}\n{}", (0..MODEL_COUNT).map(generate_script).join("\n")),
        include_str!("adapter.rs"),
    );
    let binary = sandbox.build_test_binary();
    let run = |number: u64, rows: &[Row], seed: usize| {
        let rows = rows
            .iter()
            .map(|row| format!("{} {} {} {}", row.from, row.input, row.output, row.to))
            .join(",");
        let mut command = sandbox.create_command(&binary);
        command.arg(format!("::m{number}::")).env("ROWS", rows).env("SEED", seed.to_string());
        ProcessOutput::capture(command.env("CORD_INCONCLUSIVE", "pass"))
            .assert_output_lacks("running 0 tests")
    };
    let mut caught = 0;
    for number in 0..MODEL_COUNT {
        let mut rows = generate_table(number);
        (0..RUN_COUNT).for_each(|seed| _ = run(number, &rows, seed).assert_success());
        rows.iter_mut().filter(|row| row.from == 1).for_each(|row| row.output = 2);
        caught += u64::from((0..RUN_COUNT).any(|seed| run(number, &rows, seed).status != Some(0)));
    }
    assert!(caught > MODEL_COUNT / 2, "only {caught} wrong systems were caught");
}
