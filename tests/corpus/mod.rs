//! Spec Explorer's unmodified samples, each with the declarations in its subdirectory here.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::language::traces::{Graph, Step};
use crate::support::{ProcessOutput, Sandbox, get_repository_path, get_shared_path};

fn run_cordc(sandbox: &Sandbox, command: &str, project: &str, options: &[&str]) -> ProcessOutput {
    let directories = [
        get_shared_path(&format!("corpus/scripts/{project}")),
        get_repository_path(&format!("tests/corpus/{project}")),
    ];
    let directories =
        directories.iter().map(String::as_str).filter(|directory| Path::new(directory).exists());
    sandbox.run_cordc(&[&[command], &directories.collect::<Vec<_>>()[..], options].concat())
}

fn explore_machine(project: &str, machine: &str) -> ProcessOutput {
    run_cordc(&Sandbox::empty(), "explore", project, &["--machine", machine, "--format", "json"])
}

/// Converts Spec Explorer's notation for values to cordc's.
fn normalize_values(step: &mut Step) {
    for value in step.arguments.iter_mut().chain(&mut step.result) {
        *value = match value.as_str() {
            "AccountDefinition#0" => "Account#0".into(),
            "{Account{AccountDefinition#0}}" => "Set<Account>{Account#0}".into(),
            "{}" => "Set<Account>{}".into(),
            "{1,2,3}" => "Set<int>{1, 2, 3}".into(),
            "[13,88,11,86,75]" => r#"b"\rX\x0bVK""#.into(),
            "DISK" => "ShareType.DISK".into(),
            "Create" | "Open" => format!("CreateType.{value}"),
            "CREATE" | "READ" | "CLOSE" => format!("Command.{value}"),
            other => other.strip_suffix('F').map_or(other.into(), |whole| format!("{whole}.0")),
        };
    }
}

fn read_reference_graph(project: &str, machine: &str) -> Graph {
    let path = get_shared_path(&format!("corpus/graphs/{project}/{machine}.json"));
    Graph::from_json(&fs::read_to_string(path).unwrap()).map_steps(normalize_values)
}

fn explore_graph(project: &str, machine: &str) -> Graph {
    Graph::from_json(&explore_machine(project, machine).assert_success().stdout)
}

#[test]
#[ignore = "reads ../shared"]
fn traces_requirements_and_acceptance_match_spec_explorer() {
    for (project, machine) in [
        ("Account", "SlicedModelProgram"),
        ("chat", "LogOnOffListSlice"),
        ("SMB2", "AllSync"),
        ("SMB2", "AllSyncTwoFiles"),
    ] {
        assert_eq!(
            explore_graph(project, machine)
                .find_difference(&read_reference_graph(project, machine)),
            None,
            "{machine}"
        );
    }
    assert!(
        explore_graph("SMB2", "AllSync")
            .find_difference(&read_reference_graph("SMB2", "AllSyncTwoFiles"))
            .is_some()
    );
}

#[test]
#[ignore = "reads ../shared"]
fn model_checking_finds_the_overtaken_request() {
    explore_machine("SMB2", "CheckAllSyncForNoAsync").assert_success();
    explore_machine("SMB2", "CheckAsyncCreateCloseForNoAsync")
        .assert_exit_code(1)
        .assert_output_contains("`: fail`")
        .assert_output_contains("CloseRequest(");
}

#[test]
#[ignore = "reads ../shared"]
fn suites_have_the_steps_of_spec_explorers() {
    for project in ["PubSub", "SMB2"] {
        let [actual, expected] =
            [explore_graph(project, "TestSuite"), read_reference_graph(project, "TestSuite")];
        assert_eq!(
            actual.steps().collect::<BTreeSet<_>>(),
            expected.steps().collect(),
            "{project}"
        );
    }
}

#[test]
#[ignore = "reads ../shared"]
fn point_and_shoot_gives_as_many_tests_as_spec_explorer() {
    assert_eq!(
        explore_graph("Sailboat", "TestSuite").count_tests(),
        read_reference_graph("Sailboat", "TestSuite").count_tests()
    );
}

#[test]
#[ignore = "reads ../shared"]
fn every_sample_builds_a_suite_that_compiles() {
    for project in ["Account", "atsvc", "chat", "PubSub", "Sailboat", "SMB2"] {
        let sandbox = Sandbox::empty();
        run_cordc(&sandbox, "check", project, &[]).assert_success().assert_output_lacks("warning");
        run_cordc(&sandbox, "build", project, &["--out", "."]).assert_success();
        sandbox.run_cargo(".", &["check", "--tests"]).assert_success();
    }
}

#[test]
#[ignore = "reads ../shared"]
fn every_machine_of_the_language_samples_explores() {
    for (project, count) in [("Operators", 18), ("ParameterGeneration", 13)] {
        let script =
            fs::read_to_string(get_shared_path(&format!("corpus/scripts/{project}/Config.cord")))
                .unwrap();
        let machines: Vec<_> = script
            .lines()
            .filter_map(|line| line.strip_prefix("machine ")?.split('(').next())
            .collect();
        assert_eq!(machines.len(), count);
        for machine in machines {
            assert!(!explore_graph(project, machine).list_traces().is_empty(), "{machine}");
        }
    }
    assert_eq!(explore_graph("Operators", "SyncParallel").list_traces(), ["Eat Drink"]);
    assert_eq!(explore_graph("Operators", "Truncation").list_traces(), ["Eat Drink Eat Sing"]);
}

#[test]
#[ignore = "reads ../shared"]
fn generated_parameters_meet_their_goals() {
    let rows = |machine| -> Vec<Vec<String>> {
        let graph = explore_graph("ParameterGeneration", machine);
        graph
            .steps()
            .filter(|step| step.kind == "call")
            .map(|step| step.arguments.clone())
            .collect()
    };
    let count_pairs = |rows: &[Vec<String>], first: usize, second: usize| {
        rows.iter().map(|row| [&row[first], &row[second]]).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(rows("Product").len(), 27);
    let interaction = rows("Interaction");
    assert_eq!((interaction.len(), count_pairs(&interaction, 1, 2)), (9, 9));
    for machine in ["Pairwise", "Seeded", "Constraint", "Expand"] {
        let count_invalid_values =
            |row: &Vec<String>| usize::from(row[0] == "\"@$^\"") + usize::from(row[1] == "-1");
        let (ordinary, isolated): (Vec<_>, Vec<_>) =
            rows(machine).into_iter().partition(|row| count_invalid_values(row) == 0);
        assert_eq!(
            isolated.iter().map(count_invalid_values).collect::<Vec<_>>(),
            [1, 1],
            "{machine}"
        );
        assert_eq!(count_pairs(&ordinary, 1, 2), 6, "{machine}");
        assert!(ordinary.iter().any(|row| row[..2] == ["\"t.exe\"", "3600"]), "{machine}");
    }
    assert!(
        rows("Constraint").iter().all(|row| row[0] != "\"t.cmd\"" || row[2] == "Frequency.Daily")
    );
    let bits = |row: &Vec<String>| {
        let days: u32 = row[2].parse().unwrap();
        row[..2].iter().cloned().chain((0..7).map(|bit| (days >> bit & 1).to_string())).collect()
    };
    let factors: Vec<_> = rows("Bitmask").iter().map(bits).collect();
    assert!((0..9).all(|first| (0..first).all(|second| count_pairs(&factors, first, second) == 4)));
}

#[test]
#[ignore = "reads ../shared"]
fn the_newsreader_sample_names_its_undefined_machine() {
    let run = run_cordc(&Sandbox::empty(), "check", "newsreader", &["--message-format", "short"]);
    run.assert_exit_code(1).assert_output_contains(
        "Config.cord:35:30: error: unknown action or machine `MyModelProgram`",
    );
}
