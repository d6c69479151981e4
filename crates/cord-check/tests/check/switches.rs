//! The switch table against the manual and against Spec Explorer's list.

use std::{env, fs};

use cord_check::switches::{format_default, format_manual};
use cord_model::switches::{Switch, SwitchValue};

/// The switches that Spec Explorer records with each exploration result.
const SPEC_EXPLORER_SWITCHES: [&str; 57] = [
    "ClassCleanupAttribute",
    "ClassInitializeAttribute",
    "ConstraintSolverTimeout",
    "DefaultParameterExpansion",
    "DefaultParameterExpansionLimit",
    "DepthFirst",
    "Description",
    "DynamicTestStrategy",
    "EnableExplorationCleanup",
    "ExplorationErrorBound",
    "ExplorationTimeout",
    "ForExploration",
    "GenerateDynamicTest",
    "GenerateEventHandlers",
    "GenerateStaticTestMethods",
    "GeneratedTestClass",
    "GeneratedTestFile",
    "GeneratedTestNamespace",
    "GeneratedTestPath",
    "Group",
    "KeepOutputParametersUnexpanded",
    "LogProbes",
    "OnTheFlyAllowEndingAtEventStates",
    "OnTheFlyExperimentInconclusiveException",
    "OnTheFlyGracePeriod",
    "OnTheFlyMaximumExperimentCount",
    "OnTheFlyMinimumPathDepth",
    "OnTheFlyMinimumRequirementCount",
    "OnTheFlyRandomAccept",
    "OnTheFlyReplayStrategy",
    "OnTheFlySaveExperimentTrace",
    "OnTheFlySaveState",
    "OnTheFlyTimeout",
    "PathDepthBound",
    "ProceedControlTimeout",
    "QuiescenceTimeout",
    "RandomSeed",
    "ReRuns",
    "RecommendedViews",
    "StackDepth",
    "StateBound",
    "StepBound",
    "StepsPerStateBound",
    "StopAtError",
    "SuppressGeneratedTestLogging",
    "TestAssemblyAttribute",
    "TestCaseName",
    "TestClassAttribute",
    "TestClassBase",
    "TestCleanupAttribute",
    "TestEnabled",
    "TestFailedExceptionType",
    "TestFailedReturnValue",
    "TestInitializeAttribute",
    "TestMethodAttribute",
    "TestMethodReturnType",
    "TestPassedReturnValue",
];

#[test]
fn the_manual_lists_the_switches() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/switches.md");
    if env::var_os("UPDATE").is_some() {
        fs::write(path, format_manual()).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == format_manual(),
        "stale: UPDATE=1 cargo test -p cord-check switches"
    );
}

#[test]
fn each_documented_default_parses_to_the_default() {
    for &switch in Switch::ALL.iter().filter(|switch| switch.default_value() != SwitchValue::None) {
        let default = format_default(switch).unwrap();
        let checked = crate::check_script(&format!(
            "config C {{ action void A(); switch {switch} = {default}; }} machine M() : C {{ A }}"
        ));
        assert!(!checked.has_errors(), "{switch}");
        let entry = checked.program.machines[0].switches.get(switch).unwrap();
        assert_eq!(entry.value, switch.default_value(), "{switch}");
    }
}

#[test]
fn all_of_spec_explorers_switches_are_known() {
    for name in SPEC_EXPLORER_SWITCHES {
        assert!(Switch::find_by_name(name).next().is_some(), "{name}");
    }
}
