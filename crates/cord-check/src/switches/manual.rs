//! Generates the manual's page of switches from the switch table.

use cord_model::switches::{Group, Switch};

use super::{describe_kind, format_default};

const INTRODUCTION: &str = "\
# Switches

<!-- Generated from crates/cord-model/src/switches: UPDATE=1 cargo test -p cord-check switches -->

A switch is set with `switch Name = value;` in a config, in the `where` of a machine or a construct,
or with `--set Name=value`. In order of precedence: `--set`, the construct, the machine, its
configs from the last to the first, their ancestors, the default. Names and listed words ignore
letter case, a listed word needs no quotes, and a constant may stand for a value. Times are in
milliseconds. An unknown switch is a warning.

Every command that builds a machine warns about a switch that has no effect on it:

| The switch is set | It is reported if |
|---|---|
| With `--set` or a flag | The command does not read it for any machine that it builds. The same holds for a constant. |
| In the `where` of a construct or a machine | The construct or its strategy does not read it, or the machine has no construct that takes it. |
| In the `where` of an invoked machine | It would apply if the machine being built set it, and that machine does not. |
| In a config | It belongs to a construct, and no machine with that config reads it. |
| In a config or on a machine | It is `OnTheFlyMinimumRequirementCount` and only suites have it, or `LeftoverEvents` and only `Complete`, `Separating` or `Reduction` suites have it. |
| Anywhere | Only Spec Explorer reads it. |

If the strategy ignores `ExtraStates`, `Unspecified` or a fault domain, the suite's claim says so.
";

const SECTIONS: [(Group, &str); 12] = [
    (Group::Bounds, "Bounds\n\nA call and its return count as two steps. A cut graph is reported."),
    (Group::Exploration, "Exploration"),
    (Group::Tests, "Running tests"),
    (Group::OnTheFly, "On-the-fly tests and replay"),
    (Group::ModelProgram, "`construct model program`"),
    (Group::Import, "`construct import`"),
    (Group::TestCases, "`construct test cases`"),
    (Group::AcceptingPaths, "`construct accepting paths`"),
    (Group::RequirementCoverage, "`construct requirement coverage`"),
    (Group::PointAndShoot, "`bounded exploration`, `accept completion` and `point shoot`"),
    (
        Group::CSharp,
        "Only for C# output\n\nThese are accepted with a warning and have no effect. `%NAME%` and `$MachineName$` \
         in a value are left as they are.",
    ),
    (Group::SpecExplorer, "Only for Spec Explorer's own tools\n\nThese too have no effect."),
];

/// Returns the text of `docs/switches.md`.
pub fn format_manual() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (group, heading) in SECTIONS {
        page += &format!("\n## {heading}\n\n| Switch | Value | Default | Meaning |\n");
        page += "|---|---|---|---|\n";
        for &switch in Switch::ALL.iter().filter(|switch| switch.group() == group) {
            let default =
                format_default(switch).map_or("required".into(), |text| format!("`{text}`"));
            let (value, description) =
                (describe_kind(switch.kind()), switch.definition().description);
            page += &format!("| `{switch}` | {value} | {default} | {description} |\n");
        }
    }
    page
}
