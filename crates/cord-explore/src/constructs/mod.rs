//! Builds the complete graph of an operand, and applies constructs to it.

mod attach_subgraph;
mod completion;
mod point_shoot;
mod sequence_graph;
mod test_cases;
mod unroll;

pub use test_cases::generate_suite;

use std::ops::Range;

use cord_eval::control::{Effect, Term, TermId};
use cord_eval::machine::{GraphOperand, GraphOperationKind, set_flag};
use cord_eval::step::StateExpander;
use cord_eval::values::Word;
use cord_eval::{DiagnosticResult, ExploredGraph};
use cord_graph::{
    DerivedGraph, RequirementGoal, hide_actions, restrict_to_requirements, retain_accepting_paths,
    retain_testable_accepting_paths,
};
use cord_model::ir::Hiding;
use cord_model::switches::{CoverageStrategy, Switch, Switches};
use cord_model::{Diagnostic, Name, Span};
use rustc_hash::FxHashSet;

use crate::engine::Engine;
use crate::lints;
use crate::search::explore_term;
use completion::complete_to_acceptance;
use point_shoot::apply_point_shoot;
use test_cases::generate_suite_graph;
use unroll::search_to_depth;

pub fn explore_operand(
    engine: &Engine<'_>,
    operand: &GraphOperand,
    store: &[Word],
) -> DiagnosticResult<ExploredGraph> {
    let explored = explore_prefix(engine, operand, store)?;
    if let GraphOperand::Search { .. } = operand {
        lints::warn_of_blocked_compositions(engine, &explored);
    }
    Ok(explored)
}

/// Explores an `operand` that another behavior continues, and that therefore need not accept.
fn explore_prefix(
    engine: &Engine<'_>,
    operand: &GraphOperand,
    store: &[Word],
) -> DiagnosticResult<ExploredGraph> {
    match operand {
        GraphOperand::Search { term, contains_tests: holds_tests } => {
            // The bounds were already applied to the graph that the suite was generated from.
            let bounds = if *holds_tests {
                engine.bounds.without_size_bounds()
            } else {
                engine.bounds.clone()
            };
            explore_term(engine, *term, [store], &bounds).map(|(explored, _)| explored)
        }
        GraphOperand::Operation(operation) => build_graph(engine, *operation, store),
        GraphOperand::Preconstraint(effect, operand) => {
            explore_operand(engine, operand, &apply_preconstraint(engine, effect, store)?)
        }
    }
}

/// Returns the variables that result from applying `effect` to `store`.
pub fn apply_preconstraint(
    engine: &Engine<'_>,
    effect: &Effect,
    store: &[Word],
) -> DiagnosticResult<Vec<Word>> {
    let mut stores =
        StateExpander::new(engine.get_environment(), false).apply_effect(effect, store)?;
    match (stores.pop(), stores.is_empty()) {
        (Some(store), true) => Ok(store),
        _ => Err(vec![
            Diagnostic::error(
                engine.machine.span,
                "the code before a construct must have exactly one outcome",
            )
            .with_hint("move its guards and choices inside the construct"),
        ]),
    }
}

pub fn build_graph(
    engine: &Engine<'_>,
    operation: usize,
    store: &[Word],
) -> DiagnosticResult<ExploredGraph> {
    cord_eval::with_stack(|| {
        apply_operation(
            engine,
            &engine.machine.operations[operation].kind,
            engine.machine.operations[operation].span,
            store,
        )
    })
}

fn apply_operation(
    engine: &Engine<'_>,
    kind: &GraphOperationKind,
    span: Span,
    store: &[Word],
) -> DiagnosticResult<ExploredGraph> {
    let locate_error = |error| vec![engine.project.locate_diagnostic(error, span)];
    match kind {
        GraphOperationKind::Import { graph, unreachable } => Ok(ExploredGraph {
            unreachable: unreachable.clone(),
            ..ExploredGraph::with_shared_store(graph.clone(), store)
        }),
        GraphOperationKind::Table(start, states) => {
            explore_table(engine, *start, states.clone(), store)
        }
        GraphOperationKind::Hide { hiding, visible, body } => {
            let hiding = match hiding {
                Hiding::Reduce => cord_graph::Hiding::Reduce,
                Hiding::Collapse => cord_graph::Hiding::Collapse,
                Hiding::Internalize => cord_graph::Hiding::Internalize,
            };
            let body =
                ExploredGraph { suite_origin: None, ..explore_operand(engine, body, store)? };
            let hidden = hide_actions(&body.graph, &|action| visible.contains(&action), hiding)
                .map_err(locate_error)?;
            Ok(body.with_derived_graph(hidden.graph, &hidden.origin))
        }
        GraphOperationKind::AcceptingPaths { switches, body } => {
            let removal = switches.non_deterministic_path_removal();
            let body = explore_operand(engine, body, store)?;
            let kept = if engine.bounds.keeps_system_steps {
                retain_testable_accepting_paths(&body.graph, removal).map_err(locate_error)?
            } else {
                retain_accepting_paths(&body.graph, removal)
            };
            Ok(prune_graph(engine, body, kept))
        }
        GraphOperationKind::RequirementCoverage { switches, body } => {
            let (body, goal) =
                (explore_operand(engine, body, store)?, build_requirement_goal(switches));
            let kept = restrict_to_requirements(&body.graph, &goal).map_err(locate_error)?;
            if let Some(required_ids) = &goal.requirement_filter {
                let span = switches.get_span(Switch::RequirementsToCover).unwrap_or(span);
                lints::warn_of_uncaptured_requirements(engine, &body.graph, required_ids, span);
            }
            Ok(prune_graph(engine, body, kept))
        }
        GraphOperationKind::TestCases { switches, body, faults } => {
            generate_suite_graph(engine, switches, body, faults.as_ref(), store, span)
        }
        GraphOperationKind::Bounded { depth, body, completer, complete } => {
            let (bounded, _) = search_to_depth(engine, *body, [store], *depth, span)?;
            if *complete {
                complete_to_acceptance(engine, bounded, *completer, span)
            } else {
                Ok(bounded)
            }
        }
        GraphOperationKind::Completion { body, completer } => complete_to_acceptance(
            engine,
            explore_prefix(engine, body, store)?,
            Some(*completer),
            span,
        ),
        GraphOperationKind::PointShoot { body, condition: test, shoot, depth, completer } => {
            let extended = apply_point_shoot(
                engine,
                explore_prefix(engine, body, store)?,
                test.as_ref(),
                *shoot,
                *depth,
                span,
            )?;
            if completer.is_some() {
                complete_to_acceptance(engine, extended, *completer, span)
            } else {
                Ok(extended)
            }
        }
    }
}

fn prune_graph(engine: &Engine<'_>, original: ExploredGraph, kept: DerivedGraph) -> ExploredGraph {
    lints::warn_of_dropped_errors(engine, &original, &kept.graph);
    // A construct determinizes a graph whose states a tester cannot tell apart.
    if let Some(program) =
        engine.machine.model_program.as_ref().filter(|_| original.suite_origin.is_none())
        && (original.graph.initial.len() > 1
            || cord_graph::has_hidden_system_choices(&original.graph))
    {
        set_flag(&program.has_merged_states);
    }
    original.with_derived_graph(kept.graph, &kept.origin)
}

fn explore_table(
    engine: &Engine<'_>,
    start: TermId,
    states: Range<usize>,
    store: &[Word],
) -> DiagnosticResult<ExploredGraph> {
    let (control, (mut table, _)) =
        (&engine.machine.control, explore_term(engine, start, [store], &engine.bounds)?);
    let get_state_name = |state| {
        let mut term = TermId::from_store(table.get_store(state, engine.machine.get_width()));
        let mut prefix = "";
        while let Term::Sequence(_, rest) = control.terms[term] {
            (term, prefix) = (rest, "before ");
        }
        let Term::TableState(id) = control.terms[term] else {
            return Name::from(format!("S{state}"));
        };
        format!("{prefix}{}", control.table_states[id].name).into()
    };
    table.graph.names = table.graph.states().map(get_state_name).collect();
    // Rows with the same call are the system's choice, not the tester's.
    table.graph.alternatives.clear();
    let reached: FxHashSet<&Name> = table.graph.names.iter().collect();
    table.unreachable = control.table_states[states]
        .iter()
        .map(|state| state.name.clone())
        .filter(|name| !reached.contains(name))
        .collect();
    Ok(table)
}

fn build_requirement_goal(switches: &Switches) -> RequirementGoal {
    let parse_ids = |list: &str| {
        list.split(',').map(str::trim).filter(|id| !id.is_empty()).map(Name::from).collect()
    };
    RequirementGoal {
        selective: switches.coverage_strategy() == CoverageStrategy::Selective,
        requirement_filter: switches.requirements_to_cover().map(parse_ids),
        minimum_count: switches.minimum_requirement_count().map(|count| count as usize),
    }
}
