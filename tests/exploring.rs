//! `cordc explore` on whole models.

use itertools::Itertools;

use crate::support::{CORDC, ProcessOutput, Sandbox, get_repository_path, get_shared_path};

/// Checks a table such as `N 3 5`, `states 288 8,832`, `steps 1,145 58,145` in a script's header.
fn assert_header_counts(script: &str, machine: &str, column_count: usize) {
    let text = std::fs::read_to_string(script).unwrap();
    let rows = text.lines().filter_map(|line| line.strip_prefix("//   "));
    let rows: Vec<Vec<_>> = rows
        .map(|row| row.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect())
        .collect();
    assert!(rows[0].len() > column_count);
    for ((values, states), steps) in
        rows[0].iter().zip(&rows[1]).zip(&rows[2]).skip(1).take(column_count)
    {
        let sandbox = Sandbox::empty();
        let mut command = sandbox.create_command(CORDC);
        command.args(["explore", script, "--machine", machine]);
        for (name, value) in rows[0][0].split(", ").zip(values.split(", ")) {
            command.args(["--set", &format!("{name}={value}")]);
        }
        let counts = format!("states: {states}\nsteps: {steps}\n").replace(',', "");
        ProcessOutput::capture(&mut command).assert_success().assert_output_contains(&counts);
    }
}

#[test]
fn the_smaller_sample_models_have_their_known_sizes() {
    assert_header_counts(&get_repository_path("examples/cache/cache.cord"), "Model", 2);
    assert_header_counts(
        &get_repository_path("tests/benchmarks/models/two_phase_commit.cord"),
        "Protocol",
        2,
    );
}

#[test]
#[ignore = "needs ../shared"]
fn the_sample_models_have_every_size_in_their_headers() {
    assert_header_counts(&get_shared_path("models/cache.cord"), "Model", 3);
    assert_header_counts(&get_shared_path("models/two_phase_commit.cord"), "Protocol", 4);
}

#[test]
fn the_graph_is_the_same_on_any_number_of_threads() {
    for (model, constants) in
        [("scheduler", "Jobs=5"), ("warehouse", "Bins=3"), ("sliding_window", "Link=2")]
    {
        let (sandbox, script) = (
            Sandbox::empty(),
            get_repository_path(&format!("tests/benchmarks/models/{model}.cord")),
        );
        let graph = |threads| {
            let mut command = sandbox.create_command(CORDC);
            command.args(["explore", &script, "--set", constants, "--format", "json"]);
            ProcessOutput::capture(command.env("RAYON_NUM_THREADS", threads))
                .assert_success()
                .stdout
        };
        assert!(["1", "2", "7"].map(graph).iter().all_equal(), "{model}");
    }
}

#[test]
fn a_suite_inside_a_wide_search_is_split_into_all_its_tests() {
    let sandbox = Sandbox::with_script(
        "config C { action void S.Pick(int n) where n in {1..200}; action void S.A(); action void S.B(); }
         machine Inner() : C { construct test cases where Strategy = \"LongTests\" for A | B }
         machine M() : C { (let int n in Pick(n); Pick(n)); Inner }",
    );
    let tests = sandbox
        .run_cordc(&["suite", "--machine", "M", "--format", "inputs"])
        .assert_success()
        .stdout;
    let endings = tests.lines().filter_map(|test| test.split('\t').next_back());
    assert_eq!(endings.unique().sorted().collect_vec(), ["A", "B"]);
}

#[test]
fn pruning_removes_calls_that_depend_on_a_hidden_choice() {
    let sandbox = Sandbox::with_script(
        "config C { action void Try(); action void Use(); action void Rest(); }
         model Door {
            bool open;
            rule Try() { either { open = true; } or { } }
            rule Use() { require open; }
            rule Rest() { }
         }
         machine Pruned() : C
         {
            construct accepting paths for (Try; Use | Rest) || (construct model program)
         }",
    );
    let tests = sandbox.run_cordc(&["suite", "--format", "inputs"]).assert_success().stdout;
    assert_eq!(tests, "Rest\n");
}
