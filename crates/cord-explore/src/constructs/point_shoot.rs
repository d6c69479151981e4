//! `point shoot`: finds the paths to the states that satisfy a predicate, and starts another
//! machine in each of those states.

use cord_eval::compile::CompiledExpression;
use cord_eval::control::TermId;
use cord_eval::interpreter::Interpreter;
use cord_eval::{DiagnosticResult, ExploredGraph};
use cord_graph::{NextHop, compute_next_hops};
use cord_model::{Diagnostic, Span, StateId};

use super::attach_subgraph::attach_subgraph;
use super::prune_graph;
use super::unroll::search_to_depth;
use crate::engine::Engine;
use crate::search::explore_term;

/// Attaches `shoot` to the states of `point` that satisfy `predicate`, or to its accepting states
/// if `predicate` is `None`.
pub(super) fn apply_point_shoot(
    engine: &Engine<'_>,
    point: ExploredGraph,
    predicate: Option<&CompiledExpression>,
    shoot: TermId,
    depth: Option<u64>,
    span: Span,
) -> DiagnosticResult<ExploredGraph> {
    let (graph, width) = (&point.graph, engine.machine.get_width());
    let (mut interpreter, mut is_target) = (Interpreter::new(&engine.machine.code), Vec::new());
    for state in graph.states() {
        interpreter.restart_path();
        interpreter.store.load(point.get_store(state, width));
        is_target.push(match predicate {
            _ if graph.flags(state).error => false,
            Some(predicate) => {
                predicate.evaluate(&mut interpreter).map_err(|interrupt| {
                    interpreter.create_diagnostics(interrupt, predicate.span)
                })? != 0
            }
            None => graph.flags(state).accepting,
        });
    }
    if !is_target.contains(&true) {
        let diagnostic = Diagnostic::error(
            predicate.map_or(span, |predicate| predicate.span),
            "`point shoot` reaches no state to shoot from",
        );
        return Err(vec![
            diagnostic.with_hint("let the machine after `for` reach a state where the test holds"),
        ]);
    }
    let next_hops = compute_next_hops(
        graph,
        &cord_graph::find_predecessors(graph),
        graph.states().filter(|&state| is_target[state]),
        |_| true,
    );
    let can_reach_target = |state: StateId| next_hops[state] != NextHop::Unreachable;
    // A system step that cannot reach a target is kept, but its successors are not.
    let mut is_kept = vec![false; graph.all_steps().len()];
    for state in graph.states().filter(|&state| can_reach_target(state)) {
        let labels_to_target: Vec<_> = graph
            .steps(state)
            .iter()
            .filter(|step| can_reach_target(step.target))
            .map(|step| graph.label(step.label))
            .collect();
        for (index, step) in graph.step_range(state).zip(graph.steps(state)) {
            let is_event =
                !graph.kind(step.label).is_controllable() && !labels_to_target.is_empty();
            is_kept[index] = is_event
                || labels_to_target
                    .iter()
                    .any(|label| label.has_same_input(graph.label(step.label)));
        }
    }
    let mut kept = cord_graph::restrict_graph(graph, &graph.initial, |index| is_kept[index]);
    for (state, &origin) in
        (0..).map(StateId).zip(&kept.origin).filter(|&(_, &origin)| !can_reach_target(origin))
    {
        kept.graph.flags_mut(state).bound |= !graph.steps(origin).is_empty();
    }
    let target_states: Vec<StateId> = (0..)
        .map(StateId)
        .zip(&kept.origin)
        .filter(|&(_, &origin)| is_target[origin])
        .map(|(state, _)| state)
        .collect();
    let point = prune_graph(engine, point, kept);
    let stores = target_states.iter().map(|&state| point.get_store(state, width));
    let (extension, starts) = match depth {
        Some(depth) => search_to_depth(engine, shoot, stores, depth, span)?,
        None => explore_term(engine, shoot, stores, &engine.bounds)?,
    };
    Ok(attach_subgraph(&point, &extension, &target_states.into_iter().zip(starts).collect(), width))
}
