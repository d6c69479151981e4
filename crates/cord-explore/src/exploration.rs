//! The entry points: exploring a machine's complete graph, and building its test suite.

use std::sync::Arc;

use cord_eval::compile::CompiledExpression;
use cord_eval::control::Term;
use cord_eval::interpreter::Interpreter;
use cord_eval::lower::{LoweringPurpose, lower};
use cord_eval::machine::{CompiledMachine, GraphOperand, GraphOperationKind};
use cord_eval::values::Word;
use cord_eval::{DiagnosticResult, ExploredGraph, StackGuard, SuiteOrigin, set_stack_guard};
use cord_formats::StateDetails;
use cord_graph::DerivedGraph;
use cord_model::ir::MachineId;
use cord_model::{Diagnostic, Graph, Name, Span, StateId, Step};
use cord_testgen::tours::{self, TourOptions};
use cord_testgen::{AbstractSuite, AbstractTests};
use itertools::Itertools;

use crate::bounds::Bounds;
use crate::combinations::CoveringArraySolver;
use crate::constructs::{apply_preconstraint, build_graph, explore_operand, generate_suite};
use crate::engine::Engine;
use crate::unsliced_model::build_unsliced_model;
use crate::{Project, lints};

/// The documented limits bound all recursion, but the stack of a caller's thread may be small.
const STACK_GUARD: StackGuard = StackGuard {
    has_enough_stack: || stacker::remaining_stack().is_some_and(|bytes| bytes >= 512 << 10),
    run_on_new_stack: |work| stacker::grow(8 << 20, work),
};

pub struct Exploration {
    pub graph: Graph,
    /// Errors for error states, and warnings such as those for truncation by a bound.
    pub diagnostics: Vec<Diagnostic>,
    /// The unreachable states of a table or an imported graph.
    pub unreachable: Vec<Name>,
    machine: Arc<CompiledMachine>,
    /// Holds the variables of each state. Its graph has been moved to `graph`.
    explored: ExploredGraph,
}

/// Explores `machine` into its behavior graph and runs the lints on it.
pub fn explore(project: Project<'_>, machine: MachineId) -> Result<Exploration, Vec<Diagnostic>> {
    let (engine, root) = create_engine(project, machine, LoweringPurpose::Graph)?;
    let result = explore_operand(&engine, &root, &engine.machine.initial_store);
    let mut explored = finish_exploration(&engine, result)?;
    lints::warn_of_no_acceptance(&engine, &explored.graph);
    lints::warn_of_unreachable_parts(&engine, machine, engine.get_extent());
    let diagnostics =
        [lints::collect_state_errors(&engine, &explored), engine.collect_warnings()].concat();
    let (graph, unreachable) =
        (std::mem::take(&mut explored.graph), std::mem::take(&mut explored.unreachable));
    Ok(Exploration {
        graph,
        diagnostics,
        unreachable,
        machine: engine.machine,
        explored: ExploredGraph { suite_origin: None, ..explored },
    })
}

/// Builds the test suite of `machine`, and returns it with its warnings.
pub fn build_suite(
    project: Project<'_>,
    machine: MachineId,
) -> Result<(AbstractSuite, Vec<Diagnostic>), Vec<Diagnostic>> {
    build_suite_with_states(project, machine).map(|(suite, _, warnings)| (suite, warnings))
}

/// Like [`build_suite`], but also returns the variables of the specification's states if they are
/// known. The returned `Exploration` has an empty graph.
pub fn build_suite_with_states(
    project: Project<'_>,
    machine: MachineId,
) -> Result<(AbstractSuite, Option<Exploration>, Vec<Diagnostic>), Vec<Diagnostic>> {
    let (engine, root) = create_engine(project, machine, LoweringPurpose::Graph)?;
    let result = build_operand_suite(&engine, machine, &root, &engine.machine.initial_store);
    let result = result.inspect(|(suite, _)| lints::warn_of_dead_ends(&engine, suite));
    let (mut suite, explored) = finish_exploration(&engine, result)?;
    lints::warn_of_unreachable_parts(&engine, machine, engine.get_extent());
    let warnings = engine.collect_warnings();
    suite.claim.extend(engine.collect_coverage_gaps());
    let states = explored.map(|explored| Exploration {
        graph: Graph::default(),
        diagnostics: Vec::new(),
        unreachable: Vec::new(),
        machine: engine.machine,
        explored,
    });
    Ok((suite, states, warnings))
}

/// Lowers the machine `id` for `purpose`, and returns its engine and its root operand.
pub(crate) fn create_engine(
    project: Project<'_>,
    id: MachineId,
    purpose: LoweringPurpose,
) -> DiagnosticResult<(Engine<'_>, GraphOperand)> {
    set_stack_guard(STACK_GUARD);
    let solver = Box::new(CoveringArraySolver::default());
    let (machine, root) = lower(project.program, &project, id, purpose, Some(solver))?;
    let keeps_system_steps =
        purpose == LoweringPurpose::Specification || project.program.machines[id].holds_test_cases;
    let bounds = Bounds { keeps_system_steps, ..Bounds::from_switches(&machine.switches) };
    Ok((Engine::new(project, machine, bounds, build_graph), root))
}

/// Runs the final lints on success. On failure, appends the warnings to the errors, because they
/// often explain the cause.
fn finish_exploration<T>(engine: &Engine<'_>, result: DiagnosticResult<T>) -> DiagnosticResult<T> {
    let value = result.map_err(|errors| [errors, engine.collect_warnings()].concat())?;
    lints::warn_of_parameter_expansion(engine);
    lints::warn_of_unfired_rules(engine);
    Ok(value)
}

fn build_operand_suite(
    engine: &Engine<'_>,
    machine: MachineId,
    operand: &GraphOperand,
    store: &[Word],
) -> DiagnosticResult<(AbstractSuite, Option<ExploredGraph>)> {
    if let GraphOperand::Preconstraint(effect, operand) = operand {
        return build_operand_suite(
            engine,
            machine,
            operand,
            &apply_preconstraint(engine, effect, store)?,
        );
    }
    if let GraphOperand::Operation(operation) = *operand
        && let GraphOperationKind::TestCases { switches, body, faults } =
            &engine.machine.operations[operation].kind
    {
        let span = engine.machine.operations[operation].span;
        let (mut suite, body) =
            generate_suite(engine, switches, body, faults.as_ref(), store, span)?;
        // The other strategies renumber the states of their specification.
        let body = matches!(suite.tests, AbstractTests::Plans(_)).then_some(body);
        body.iter().for_each(|body| annotate_specification(engine, &mut suite.specification, body));
        return Ok((suite, body));
    }
    let mut explored = explore_operand(engine, operand, store)?;
    let errors = lints::collect_state_errors(engine, &explored);
    let suite = match explored.suite_origin.take() {
        _ if !errors.is_empty() => Err(errors),
        Some(_) if explored.graph.all_steps().is_empty() => Err(vec![
            Diagnostic::error(
                engine.machine.span,
                format!("`{}` has no tests", engine.machine.name),
            )
            .with_note("the construct around `test cases` removes all tests"),
        ]),
        Some(SuiteOrigin { mut specification, origin, rows }) => {
            explored.rows = rows;
            annotate_specification(engine, &mut specification, &explored);
            let claim = vec!["These are the tests that the construct around `test cases` kept; they need not cover every step.".into()];
            Ok(AbstractSuite {
                specification,
                tests: AbstractTests::Plans(DerivedGraph { graph: explored.graph, origin }),
                claim,
            })
        }
        None => build_composed_suite(engine, machine, explored.graph),
    };
    Ok((suite?, None))
}

/// Builds the suite of a machine in which an operator combines tests with another behavior, by
/// splitting `graph` into tests again. The tests allow fewer outputs than the machine that they
/// were generated from, so that machine is the test oracle.
fn build_composed_suite(
    engine: &Engine<'_>,
    machine: MachineId,
    graph: Graph,
) -> DiagnosticResult<AbstractSuite> {
    let options = TourOptions { long: false, minimum_path_length: None, allow_undetermined: true };
    let (mut suite, _) = tours::generate_suite(graph, &options)
        .map_err(|error| vec![engine.project.locate_diagnostic(error, engine.machine.span)])?;
    let (oracle_engine, root) =
        create_engine(engine.project, machine, LoweringPurpose::Specification)?;
    let mut explored =
        explore_operand(&oracle_engine, &root, &oracle_engine.machine.initial_store)?;
    let oracle_graph = std::mem::take(&mut explored.graph);
    let AbstractTests::Plans(plans) = &mut suite.tests else { return Ok(suite) };
    // Bounds may have truncated the two graphs at different states.
    if oracle_graph.states().any(|state| oracle_graph.flags(state).bound)
        || oracle_graph.actions != plans.graph.actions
    {
        return Ok(suite);
    }
    let offset = plans.graph.labels.len();
    plans.graph.labels = [&plans.graph.labels[..], &oracle_graph.labels].concat().into();
    suite.specification = Graph::new(oracle_graph.actions.clone(), plans.graph.labels.clone());
    for state in oracle_graph.states() {
        suite.specification.push_state(
            oracle_graph.flags(state),
            oracle_graph
                .steps(state)
                .iter()
                .map(|step| Step { label: step.label.offset_by(offset), ..*step }),
        );
    }
    plans.origin.fill(oracle_graph.initial[0]);
    (suite.specification.initial, suite.specification.alternatives) =
        (oracle_graph.initial, oracle_graph.alternatives);
    annotate_specification(&oracle_engine, &mut suite.specification, &explored);
    Ok(suite)
}

/// Adds to `specification` the machine properties that a test run needs. `explored` holds the
/// variables of its states.
fn annotate_specification(
    engine: &Engine<'_>,
    specification: &mut Graph,
    explored: &ExploredGraph,
) {
    specification.unsliced_model = build_unsliced_model(engine, specification, explored);
    specification.has_deadline_waits = engine.machine.has_deadline_waits;
}

impl Exploration {
    /// Returns the model variables and the bound `let` variables of `state`, formatted as literals.
    pub fn format_variables(&self, state: StateId) -> Vec<(Name, String)> {
        self.machine.format_variables(self.get_store(state))
    }

    /// Returns the value of each probe in `state`, or its error message if the evaluation fails.
    pub fn evaluate_probes(&self, state: StateId) -> Vec<(Name, String)> {
        let models = self.machine.models.iter().unique_by(|model| model.id);
        let mut probes = models.flat_map(|model| &model.probes).peekable();
        if probes.peek().is_none() {
            return Vec::new();
        }
        let mut interpreter = Interpreter::new(&self.machine.code);
        interpreter.store.load(self.get_store(state));
        let evaluate_probe =
            |(name, probe): &(Name, CompiledExpression)| match probe.evaluate(&mut interpreter) {
                Ok(word) => (name.clone(), interpreter.pool.format_literal(&probe.ty, word)),
                Err(_) => (name.clone(), format!("error: {}", interpreter.model_error.message)),
            };
        probes.map(evaluate_probe).collect()
    }

    pub fn get_state_details(&self, state: StateId) -> StateDetails {
        StateDetails {
            variables: self.format_variables(state),
            probes: self.evaluate_probes(state),
        }
    }

    /// Returns the span and the message of the error, if `state` is an error state.
    pub fn get_error(&self, state: StateId) -> Option<(Span, &str)> {
        match &self.machine.control.terms[self.explored.get_error_term(state)?] {
            Term::Error(error) => Some((error.span, &error.message)),
            _ => None,
        }
    }

    fn get_store(&self, state: StateId) -> &[Word] {
        self.explored.get_store(state, self.machine.code.layout.get_width())
    }
}
