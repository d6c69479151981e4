//! Which constructs, strategies and commands read each switch.

use cord_model::ir::{Construct, Machine};
use cord_model::switches::{Group, Switch, Switches, TestStrategy};

use crate::messages::join_alternatives;

/// What a command does with the machines that it builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Builds a graph or lists a suite.
    Explore,
    Analyze,
    /// Generates a crate.
    Build,
    /// Runs a suite against an adapter process.
    TestSuite,
    TestOnTheFly,
    Replay,
}

/// Why a switch has no effect.
pub(super) struct UnreadReason {
    /// Continues "switch `Name` has no effect ".
    pub context: String,
    pub hint: String,
}

impl UnreadReason {
    pub fn new(context: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { context: context.into(), hint: hint.into() }
    }
}

/// Returns why `construct`, which has `switches`, does not read `switch` of its own group.
pub(super) fn explain_unread_by_construct(
    switch: Switch,
    construct: &Construct,
    switches: &Switches,
) -> Option<UnreadReason> {
    let explain_owner =
        |owner| Some(UnreadReason::new("on this construct", format!("it belongs to {owner}")));
    match (construct, switch) {
        (Construct::TestCases, _) => explain_unread_by_strategy(switch, switches.strategy()),
        (Construct::BoundedExploration | Construct::AcceptCompletion, Switch::Shoot) => {
            explain_owner("`point shoot`")
        }
        (Construct::AcceptCompletion, Switch::PathDepth | Switch::Complete) => {
            explain_owner("`bounded exploration` and `point shoot`")
        }
        (Construct::PointShoot(_), Switch::Completer) if !switches.complete() => {
            Some(UnreadReason::new("with `Complete = false`", "remove one of the two switches"))
        }
        _ => None,
    }
}

fn explain_unread_by_strategy(switch: Switch, strategy: TestStrategy) -> Option<UnreadReason> {
    use TestStrategy::{Complete, LongTests, Reduction, Separating, ShortTests};
    let readers: &[TestStrategy] = match switch {
        Switch::StopAtAccepting | Switch::MinimumPathLength => &[ShortTests],
        Switch::AllowUndeterminedCoverage => &[ShortTests, LongTests],
        Switch::ExtraStates => &[Complete, Reduction],
        Switch::Method | Switch::Unspecified => &[Complete],
        Switch::Faults
        | Switch::MaxStates
        | Switch::FaultKinds
        | Switch::FaultStates
        | Switch::FaultDelay
        | Switch::MaxFaults => &[Separating],
        Switch::SearchBudget | Switch::AllowUnprovenSuite => &[Separating, Reduction],
        Switch::ReductionRuns => &[Reduction],
        _ => return None,
    };
    if readers.contains(&strategy) {
        return None;
    }
    let readers = join_alternatives(readers.iter().map(|reader| format!("`{reader}`")));
    let hint = match switch {
        Switch::ReductionRuns => "to repeat each test, set it on the machine or in a config".into(),
        _ => format!("it requires the strategy {readers}"),
    };
    Some(UnreadReason::new(format!("on the strategy `{strategy}`"), hint))
}

/// Whether `cordc analyze` reads `switch` of `test cases` under every strategy.
pub(super) fn is_read_by_analysis(switch: Switch) -> bool {
    switch.group() == Group::TestCases
        && !matches!(
            switch,
            Switch::StopAtAccepting
                | Switch::MinimumPathLength
                | Switch::AllowUndeterminedCoverage
                | Switch::Method
        )
}

/// Whether `switch` is read from every machine, to choose among machines or to list them.
pub(super) fn is_machine_metadata(switch: Switch) -> bool {
    matches!(
        switch,
        Switch::ForExploration
            | Switch::TestEnabled
            | Switch::EmbedModel
            | Switch::Description
            | Switch::Group
    )
}

/// Returns why `command` does not read `switch`, which belongs to no construct, for `machine`.
pub(super) fn explain_unread_by_command(
    switch: Switch,
    command: Command,
    machine: &Machine,
    has_subgraph: bool,
) -> Option<UnreadReason> {
    let is_on_the_fly = command == Command::TestOnTheFly;
    let is_traversal = command == Command::Build && machine.switches.generate_dynamic_test();
    let (context, hint) = match switch {
        _ if is_machine_metadata(switch) => return None,
        _ if matches!(switch.group(), Group::Tests | Group::OnTheFly)
            && matches!(command, Command::Explore | Command::Analyze) =>
        {
            ("on this command, which runs no tests", "it applies to `cordc build` and `cordc test`")
        }
        Switch::Async | Switch::GenerateDynamicTest if command != Command::Build => {
            ("on an adapter process", "it applies to the crate that `cordc build` generates")
        }
        Switch::OnTheFlyReplayStrategy if is_on_the_fly || command == Command::TestSuite => {
            ("without a trace to replay", "it applies to `--replay`")
        }
        Switch::OnTheFlyMinimumRequirementCount if !is_on_the_fly => {
            ("on a suite", "it applies to `cordc test --on-the-fly`")
        }
        Switch::OnTheFlyMaximumExperimentCount
        | Switch::OnTheFlyTimeout
        | Switch::OnTheFlyGracePeriod
        | Switch::OnTheFlyMinimumPathDepth
        | Switch::OnTheFlyRandomAccept
            if !is_on_the_fly && !is_traversal =>
        {
            (
                "on a static suite",
                "it applies to `--on-the-fly` and to `GenerateDynamicTest = true`",
            )
        }
        Switch::ReRuns if is_on_the_fly || is_traversal => {
            ("on random walks", "`OnTheFlyMaximumExperimentCount` sets the number of walks")
        }
        Switch::StateBound
        | Switch::StepBound
        | Switch::ExplorationErrorBound
        | Switch::ExplorationTimeout
        | Switch::DepthFirst
        | Switch::StopAtError
            if is_on_the_fly && !has_subgraph =>
        {
            ("on an on-the-fly test", "`PathDepthBound` and `OnTheFlyTimeout` limit the walks")
        }
        _ => return None,
    };
    Some(UnreadReason::new(context, hint))
}
