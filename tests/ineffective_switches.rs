//! A switch or an override that has no effect gets a warning, and an effective one gets none.

use crate::support::{ProcessOutput, Sandbox};

const SCRIPT: &str = r#"
const int Limit = 1;
const int Other = 1;
const int Derived = Limit + 0;

config Main { action int Toggle(); }

model Lamp
{
    const int Unused = 0;
    int level;

    rule int Toggle() { level = level == Derived ? 0 : level + 1; return level; }
}

machine Model() : Main { construct model program }
machine Tour() : Main { construct test cases for Model }
machine Full() : Main { construct test cases where Strategy = "Complete" for Model }
machine Scenario() : Main { Toggle / Other }
"#;

/// Answers every request as Inconclusive. The warnings come before the first test.
const ADAPTER: [&str; 4] =
    ["--", "sh", "-c", r#"while read -r _; do echo '{"inconclusive":"unused"}'; done"#];

fn run_command(sandbox: &Sandbox, command: &str) -> ProcessOutput {
    let mut arguments: Vec<_> = command.split(' ').collect();
    arguments.push("--message-format=short");
    if arguments[0] == "test" {
        arguments.extend(ADAPTER);
        return sandbox.run_cordc(&arguments).assert_exit_code(3);
    }
    sandbox.run_cordc(&arguments).assert_success()
}

/// Asserts that `command` gives exactly one warning, which contains `expected`, or none for "".
#[track_caller]
fn assert_warning(sandbox: &Sandbox, command: &str, expected: &str) {
    if !cfg!(unix) && command.starts_with("test") {
        return;
    }
    let run = run_command(sandbox, command);
    let warnings: Vec<_> = run.stderr.lines().filter(|line| line.contains("warning:")).collect();
    let is_expected = match warnings[..] {
        [] => expected.is_empty(),
        [warning] => !expected.is_empty() && warning.contains(expected),
        _ => false,
    };
    assert!(is_expected, "`{command}`: expected {expected:?}, found {warnings:#?}");
}

#[test]
fn overrides_are_reported_only_where_nothing_reads_them() {
    let sandbox = Sandbox::with_script(SCRIPT);
    let short_tests = "from the command line has no effect on the strategy `ShortTests`";
    let cases = [
        ("suite -m Model --set ExtraStates=2", short_tests),
        ("explore -m Tour --set ExtraStates=2", short_tests),
        ("build -m Tour --set Method=W", short_tests),
        ("test -m Model --set ExtraStates=2", short_tests),
        ("analyze -m Tour --set Method=W", short_tests),
        ("suite -m Model --strategy LongTests --extra-states 1", "on the strategy `LongTests`"),
        ("suite -m Model --set ExtraStates=1 --strategy Complete", ""),
        ("suite -m Model --set ExtraStates=1 --set Strategy=Complete", ""),
        ("build --set ExtraStates=1", ""),
        ("analyze -m Model --set Unspecified=Refused", ""),
        ("explore -m Model --set Strategy=LongTests", "has no effect on `Model`"),
        ("suite -m Tour --set Strategy=Selective", "has no effect on `Tour`"),
        ("suite -m Tour --set PathDepth=3", "has no effect on `Tour`"),
        ("suite -m Tour --set Scope=Lamp", ""),
        ("explore -m Scenario --set Scope=Lamp", "has no effect on `Scenario`"),
        ("suite -m Tour --set QuiescenceTimeout=5", "which runs no tests"),
        ("suite -m Tour --set ReRuns=2", "which runs no tests"),
        ("test -m Tour --set ReRuns=2", ""),
        ("test -m Tour --set LeftoverEvents=Ignore", ""),
        ("test -m Full --set LeftoverEvents=Ignore", "on the strategy `Complete`"),
        (
            "test -m Tour --strategy Complete --set LeftoverEvents=Ignore",
            "on the strategy `Complete`",
        ),
        ("test -m Full --on-the-fly --set LeftoverEvents=Ignore", ""),
        ("test -m Tour --set Async=true", "on an adapter process"),
        ("build --set Async=true", ""),
        ("test -m Tour --set OnTheFlyTimeout=5", "on a static suite"),
        ("build --set OnTheFlyTimeout=5", "on a static suite"),
        ("build -m Tour --set OnTheFlyTimeout=5 --set GenerateDynamicTest=true", ""),
        ("test -m Tour --set OnTheFlySaveState=true", ""),
        ("test -m Model --on-the-fly --set OnTheFlyMaximumExperimentCount=1", ""),
        ("test -m Full --on-the-fly --set ExtraStates=1", "on an on-the-fly test"),
        ("test -m Model --on-the-fly --set StateBound=50", "on an on-the-fly test"),
        ("explore -m Model --set StateBound=50", ""),
        ("explore -m Model --set TestClassBase=vs", "switch `TestClassBase` has no effect"),
        ("explore -m Model --set Limit=2", ""),
        ("explore -m Model --set Other=2", "`--set Other` has no effect: `Model` does not read"),
        ("explore -m Model --set Unused=2", "`--set Unused` has no effect"),
        ("explore -m Scenario --set Other=2", ""),
        ("build --set Other=2", "none of the machines being built reads"),
    ];
    for (command, expected) in cases {
        assert_warning(&sandbox, command, expected);
    }
}

#[test]
fn every_command_that_builds_a_machine_reports_its_switches() {
    let machines = [
        ("where Method = \"W\" { construct test cases for Model }", "`Method` has no effect"),
        ("{ construct test cases for Bounded }", "on `Subject`, which uses `Bounded`"),
        ("where StateBound = none { construct test cases for Bounded }", ""),
        (
            "where TestClassBase = \"vs\", LogProbes = \"all\" { construct test cases for Model }",
            "switches `TestClassBase`, `LogProbes` have no effect",
        ),
    ];
    for (machine, expected) in machines {
        let sandbox = Sandbox::with_script(&format!(
            "{SCRIPT} machine Bounded() : Main where StateBound = 50 {{ Model }}
             machine Subject() : Main {machine}"
        ));
        for command in ["explore", "suite", "analyze", "build", "test"] {
            assert_warning(&sandbox, &format!("{command} -m Subject"), expected);
        }
        assert_warning(&sandbox, "explore -m Bounded", "");
    }
}

#[test]
fn a_shared_config_is_not_reported() {
    let switches = "switch ExtraStates = 1; switch OnTheFlyTimeout = 5000; switch Async = true;";
    let script = SCRIPT.replace("Toggle(); }", &format!("Toggle(); {switches} }}"));
    let sandbox = Sandbox::with_script(&script);
    for command in ["check", "build", "explore -m Model", "suite -m Tour", "test -m Tour"] {
        assert_warning(&sandbox, command, "");
    }
    run_command(&sandbox, "suite -m Tour").assert_output_lacks("ExtraStates");

    sandbox.replace_in_file("model.cord", "where Strategy = \"Complete\"", "");
    for command in ["check", "build", "suite -m Model", "suite -m Tour", "test -m Tour"] {
        assert_warning(&sandbox, command, "`ExtraStates` has no effect");
    }
    assert_warning(&sandbox, "suite -m Tour --strategy Complete", "");
    assert_warning(&sandbox, "explore -m Model", "");
}

#[test]
fn the_claim_names_the_goal_that_the_strategy_ignores() {
    let sandbox = Sandbox::with_script(SCRIPT);
    let sentence = "`ExtraStates` has no effect on the strategy `ShortTests`: faults that need";
    for command in ["suite -m Model", "build -m Tour"] {
        let run = run_command(&sandbox, &format!("{command} --set ExtraStates=2"));
        assert!(run.stdout.contains(sentence), "{}", run.get_combined_output());
    }
    run_command(&sandbox, "suite -m Full --set ExtraStates=2")
        .assert_output_contains("k = 2")
        .assert_output_lacks("no effect");
}

#[test]
fn a_config_switch_that_only_suites_inherit_is_reported() {
    for (switch, expected) in [
        ("LeftoverEvents = Ignore", "`LeftoverEvents` has no effect on the strategy `Complete`"),
        ("OnTheFlyMinimumRequirementCount = 1", "has no effect on a suite"),
    ] {
        let script = format!(
            "{SCRIPT} config Extra : Main {{ switch {switch}; }}
             machine Subject() : Extra {{ construct test cases where Strategy = Complete for Model }}"
        );
        let sandbox = Sandbox::with_script(&script);
        assert_warning(&sandbox, "test -m Subject", expected);
        sandbox.write("model.cord", script + "machine Walked() : Extra { Model }");
        assert_warning(&sandbox, "test -m Subject", "");
        let claim = run_command(&sandbox, "suite -m Subject").stdout;
        assert_eq!(claim.contains("fewer requirements"), switch.starts_with("OnTheFly"));
    }
}
