//! Every switch with its type, default and description. `docs/switches.md` is generated from here.

use std::fmt::{self, Display, Formatter};

use super::entries::Switches;
use super::keywords::*;
use super::value::*;

/// The category of a switch. The last six groups are the constructs whose `where` accepts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Bounds,
    Exploration,
    Tests,
    OnTheFly,
    /// Accepted for Spec Explorer's scripts; configures only generated C# code.
    CSharp,
    /// Accepted for Spec Explorer's scripts; configures a tool that cordc does not have.
    SpecExplorer,
    ModelProgram,
    Import,
    TestCases,
    AcceptingPaths,
    RequirementCoverage,
    PointAndShoot,
}

/// A row of the table.
#[derive(Clone, Copy, Debug)]
pub struct SwitchDefinition {
    /// The spelling in scripts. Two switches of different groups may share it.
    pub name: &'static str,
    pub group: Group,
    pub kind: ValueKind,
    pub description: &'static str,
}

/// Defines [`Switch`] and one accessor of [`Switches`] for each row. A row is
/// `Variant, accessor: Type = default, "description";`, with `as "Name"` after the variant if
/// scripts spell it differently.
macro_rules! define_switches {
    ($($group:ident {$(
        $variant:ident $(as $name:literal)?, $accessor:ident: $type:ty = $default:expr,
        $description:literal;
    )*})*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Switch {
            $($(#[doc = $description] $variant,)*)*
        }

        static DEFINITIONS: &[SwitchDefinition] = &[$($(SwitchDefinition {
            name: [$($name,)? stringify!($variant)][0],
            group: Group::$group,
            kind: <$type>::KIND,
            description: $description,
        },)*)*];

        impl Switch {
            pub const ALL: &'static [Switch] = &[$($(Self::$variant,)*)*];

            pub fn default_value(self) -> SwitchValue {
                match self {
                    $($(Self::$variant => <$type>::encode($default),)*)*
                }
            }
        }

        impl Switches {$($(
            #[doc = $description]
            pub fn $accessor(&self) -> <$type as ValueType>::Value<'_> {
                let entry = self.get(Switch::$variant);
                entry.and_then(|entry| <$type>::decode(&entry.value)).unwrap_or($default)
            }
        )*)*}
    };
}

impl Switch {
    /// Returns the switches that scripts spell as `name`, ignoring case.
    pub fn find_by_name(name: &str) -> impl Iterator<Item = Switch> {
        Self::ALL.iter().copied().filter(move |switch| switch.name().eq_ignore_ascii_case(name))
    }

    pub fn definition(self) -> &'static SwitchDefinition {
        &DEFINITIONS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn group(self) -> Group {
        self.definition().group
    }

    pub fn kind(self) -> ValueKind {
        self.definition().kind
    }
}

impl Display for Switch {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

define_switches! {
    Bounds {
        StateBound, state_bound: Limit = None,
            "The maximum number of states to build.";
        StepBound, step_bound: Limit = None,
            "The maximum number of steps to build.";
        PathDepthBound, path_depth_bound: Limit = None,
            "The maximum path length to explore. On the fly, the length of a walk.";
        StepsPerStateBound, steps_per_state_bound: Limit = None,
            "The maximum number of steps from one state.";
        ExplorationErrorBound, exploration_error_bound: Limit = None,
            "Exploration stops after this many error states.";
        ExplorationTimeout, exploration_timeout: Limit = None,
            "Exploration stops after this time.";
    }

    Exploration {
        DefaultParameterExpansion,
        default_parameter_expansion: ParameterExpansion = ParameterExpansion::Product,
            "How arguments are combined if no `Combination` applies. `Coverage` and `none` give \
             the product, with a warning.";
        DefaultParameterExpansionLimit, default_parameter_expansion_limit: Limit = None,
            "The maximum number of argument lists for one action in one state.";
        DepthFirst, depth_first: Flag = false,
            "Explores depth-first, which affects the states that a bound excludes.";
        StopAtError, stop_at_error: Flag = false,
            "Stops at the first error state.";
        RandomSeed, random_seed: Number = 0,
            "Seeds `Probability`. If set explicitly, it also seeds walks.";
        StackDepth, stack_depth: Limit = Some(512),
            "The maximum call depth of a model's functions.";
        ForExploration, for_exploration: Flag = true,
            "Whether the machine is a candidate when `--machine` is omitted.";
        Description, description: Text = None,
            "Shown beside the name where a message lists machines.";
        Group, machine_group: Text = None,
            "Shown with the description.";
    }

    Tests {
        TestEnabled, test_enabled: Flag = true,
            "Whether `cordc build` writes this machine's tests.";
        QuiescenceTimeout, quiescence_timeout: NumberOrDefault = 30_000,
            "How long a test waits for a return or a due event. `none` selects the \
             default.";
        ProceedControlTimeout, proceed_control_timeout: NumberOrDefault = 100,
            "How long a test waits for a possible event before it makes a call. `none` selects \
             the default.";
        AllowEndingAtEventStates, allow_ending_at_event_states: Flag = false,
            "A test passes if no event arrives in an accepting state that awaits an event.";
        LeftoverEvents, leftover_events: LeftoverEvents = LeftoverEvents::FailIfImpossible,
            "The verdict on events that are in the queue when a test ends.";
        MaxTestSteps, max_test_steps: Positive = 10_000,
            "A test stops after this many steps in cycles of the system's choices.";
        ReRuns, reruns: Positive = 1,
            "The number of times that each test runs.";
        TimeUnit, time_unit: Positive = 1,
            "The length of one unit of `after` and `wait`.";
        Async, is_async: Flag = false,
            "Makes the adapter's methods `async`.";
        EmbedModel, embed_model: Flag = false,
            "Makes `cordc build` link the machine and the evaluator into the crate, so that a test \
             can [apply calls to the model](adapters.md#applying-calls-to-the-model).";
        Serial, is_serial: Flag = false,
            "Runs one test at a time.";
        ShrinkTimeout, shrink_timeout: Number = 10_000,
            "The time limit for shrinking one failure; 0 disables shrinking.";
        KnownFailures, known_failures: Text = None,
            "Failures that do not fail the run: `name kind 'text': reason; …`, where `name` is an \
             action or a test, and `kind` and `'text'` are optional.";
        AllowBackgroundPanics, allow_background_panics: Flag = false,
            "A panic fails a test only if it propagates out of an adapter method.";
        GenerateDynamicTest, generate_dynamic_test: Flag = false,
            "The crate contains the graph and chooses paths at run time.";
    }

    OnTheFly {
        OnTheFlyMaximumExperimentCount, on_the_fly_maximum_experiment_count: NumberOrDefault = 100,
            "The number of walks. If only `OnTheFlyTimeout` is set, there is no limit.";
        OnTheFlyTimeout, on_the_fly_timeout: Limit = None,
            "The total time limit for all walks.";
        OnTheFlyGracePeriod, on_the_fly_grace_period: Limit = None,
            "The extra actions that a walk may take to reach an accepting state.";
        OnTheFlyMinimumPathDepth, on_the_fly_minimum_path_depth: Limit = None,
            "A walk does not choose to stop before this depth.";
        OnTheFlyRandomAccept, on_the_fly_random_accept: Percentage = 0,
            "The probability, in percent, that a walk stops at an accepting state.";
        OnTheFlyAllowEndingAtEventStates, on_the_fly_allow_ending_at_event_states: Flag = false,
            "A walk may stop at an accepting state that has events.";
        OnTheFlyMinimumRequirementCount, on_the_fly_minimum_requirement_count: Limit = None,
            "The number of requirements that the walks must capture.";
        OnTheFlySaveExperimentTrace,
        on_the_fly_save_experiment_trace: SavedTraces = SavedTraces::NotPassed,
            "Which tests save a trace. `Failed` includes the Inconclusive ones.";
        OnTheFlySaveState, on_the_fly_save_state: Flag = false,
            "Whether a saved trace includes the model's variables.";
        OnTheFlyExperimentInconclusiveException,
        on_the_fly_experiment_inconclusive_exception: Text = None,
            "An adapter's error or panic that contains this text is Inconclusive.";
        OnTheFlyReplayStrategy,
        on_the_fly_replay_strategy: ReplayStrategy = ReplayStrategy::Exact,
            "Whether a replay may deviate from its trace where the model has changed.";
    }

    ModelProgram {
        Scope, scope: Text = None,
            "The models to use: names or name prefixes, separated by commas. With `none`, all.";
        Features, features: Text = None,
            "Filters the models in `Scope` by their last name segment. With `none`, all.";
    }

    Import {
        File, file: Text = None,
            "A `.dot` Mealy machine or a `.json` graph, relative to the script.";
    }

    TestCases {
        Strategy, strategy: TestStrategy = TestStrategy::ShortTests,
            "How tests are chosen.";
        StopAtAccepting, stop_at_accepting: Flag = false,
            "`ShortTests`: a test ends at the first accepting state after a new step.";
        MinimumPathLength, minimum_path_length: Limit = None,
            "`ShortTests`: `StopAtAccepting` applies from this depth.";
        AllowUndeterminedCoverage, allow_undetermined_coverage: Flag = false,
            "Accepts coverage that depends on the system's choices.";
        ExtraStates, extra_states: Number = 0,
            "`Complete`, `Reduction`: how many more states than the specification the system may \
             have.";
        Method, method: Method = Method::Auto,
            "`Complete`: how the suite is built.";
        Unspecified, unspecified: Unspecified = Unspecified::Skip,
            "`Complete`: how to handle an input for which a state has no step.";
        Faults, faults: MachineName = None,
            "`Separating`: the mutation machine.";
        MaxStates, max_states: OptionalPositive = None,
            "`Separating`: the fault domain is all machines of up to this many states.";
        FaultKinds, fault_kinds: Text = None,
            "`Separating`: the faults are these changes to the specification: `Output`, `Target`, \
             `Early`, `Late`, `Lost`, `Spurious`, separated by commas.";
        FaultStates, fault_states: Text = None,
            "`FaultKinds`: the states that may be faulty, separated by commas. With `none`, all.";
        FaultDelay, fault_delay: Positive = 1,
            "`FaultKinds`: by how many units a timeout may be early or late.";
        MaxFaults, max_faults: OptionalPositive = None,
            "`FaultKinds`: how many steps or timeouts may be faulty at once. With `none`, all.";
        SearchBudget, search_budget: Positive = 1,
            "`Separating`, `Reduction`: the search budget, in units of a few seconds.";
        ReductionRuns as "ReRuns", reduction_runs: Positive = 10,
            "`Reduction`: how many runs of a test are assumed to produce all of the system's \
             outputs.";
        AllowUnprovenSuite, allow_unproven_suite: Flag = false,
            "Keeps a suite whose search ran out of budget, and marks it as not proven.";
    }

    AcceptingPaths {
        NonDeterministicPathRemoval,
        non_deterministic_path_removal: PathRemoval = PathRemoval::NonAcceptingChoices,
            "Where only some of the system's choices can reach acceptance: drop the others, or \
             the path that leads there.";
    }

    RequirementCoverage {
        CoverageStrategy as "Strategy",
        coverage_strategy: CoverageStrategy = CoverageStrategy::Full,
            "Keep every capturing step, or one for each requirement.";
        RequirementsToCover, requirements_to_cover: Text = None,
            "Ids separated by commas. With `none`, all.";
        MinimumRequirementCount, minimum_requirement_count: Limit = None,
            "It is an error if fewer requirements are reachable.";
    }

    PointAndShoot {
        PathDepth, path_depth: Limit = None,
            "The depth at which exploration stops. `bounded exploration` needs it.";
        Shoot, shoot: MachineName = None,
            "The machine that `point shoot` starts at each selected state. Required by that \
             construct.";
        Completer, completer: MachineName = None,
            "The machine that leads from an end state to an accepting state. `accept completion` \
             needs it.";
        Complete, complete: Flag = true,
            "Whether non-accepting end states are completed. `bounded exploration` completes only \
             if this or `Completer` is set.";
    }

    CSharp {
        GeneratedTestPath, generated_test_path: Text = None,
            "The output directory; cordc takes `--out`.";
        GeneratedTestFile, generated_test_file: Text = None,
            "The file's name.";
        GeneratedTestClass, generated_test_class: Text = None,
            "The class's name.";
        GeneratedTestNamespace, generated_test_namespace: Text = None,
            "The namespace.";
        TestClassBase, test_class_base: Text = None,
            "The base class.";
        TestCaseName, test_case_name: Text = None,
            "The template for names of test methods.";
        GenerateStaticTestMethods, generate_static_test_methods: Flag = false,
            "Static test methods.";
        GenerateEventHandlers, generate_event_handlers: Flag = false,
            "Event handler methods.";
        TestAssemblyAttribute, test_assembly_attribute: Text = None,
            "An attribute of the assembly.";
        TestClassAttribute, test_class_attribute: Text = None,
            "The attribute of the class.";
        TestMethodAttribute, test_method_attribute: Text = None,
            "The attribute of each test.";
        TestInitializeAttribute, test_initialize_attribute: Text = None,
            "The attribute of the method run before each test.";
        TestCleanupAttribute, test_cleanup_attribute: Text = None,
            "The attribute of the method run after each test.";
        ClassInitializeAttribute, class_initialize_attribute: Text = None,
            "The attribute of the method run before all tests.";
        ClassCleanupAttribute, class_cleanup_attribute: Text = None,
            "The attribute of the method run after all tests.";
        TestMethodReturnType, test_method_return_type: Text = None,
            "What a test method returns.";
        TestPassedReturnValue, test_passed_return_value: Text = None,
            "The return value of a passing test.";
        TestFailedReturnValue, test_failed_return_value: Text = None,
            "The return value of a failing test.";
        TestFailedExceptionType, test_failed_exception_type: Text = None,
            "The exception that means failure.";
        SuppressGeneratedTestLogging, suppress_generated_test_logging: Flag = false,
            "Omits the logging calls.";
        LogProbes, log_probes: Text = None,
            "The probes that generated tests log.";
        DynamicTestStrategy, dynamic_test_strategy: Text = None,
            "The class that chooses paths in a dynamic test.";
    }

    SpecExplorer {
        ConstraintSolverTimeout, constraint_solver_timeout: Limit = None,
            "The timeout of Spec Explorer's constraint solver.";
        EnableExplorationCleanup, enable_exploration_cleanup: Flag = false,
            "Makes Spec Explorer free memory.";
        KeepOutputParametersUnexpanded, keep_output_parameters_unexpanded: Flag = false,
            "Prevents Spec Explorer from enumerating outputs; cordc always leaves a free output \
             as `_`.";
        RecommendedViews, recommended_views: Text = None,
            "The views that Spec Explorer offers.";
    }
}
