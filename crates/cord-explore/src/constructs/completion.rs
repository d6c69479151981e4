//! `accept completion`: extends each non-accepting terminal state with a shortest path to an
//! accepting state.
//!
//! The completer may be infinite, so it is searched by iterative deepening. A path keeps every step
//! that the system may take along it, and each such branch is completed too.

use cord_eval::control::TermId;
use cord_eval::{DiagnosticResult, ExploredGraph};
use cord_graph::{DerivedGraph, NextHop, compute_next_hops};
use cord_model::{Diagnostic, Graph, Span, StateId};
use rustc_hash::FxHashMap;

use super::attach_subgraph::attach_subgraph;
use crate::bounds::Bounds;
use crate::engine::Engine;
use crate::search::{explore_from_states, explore_term};

const MAX_DEPTH: u64 = 1 << 16;
/// A completer is not searched deeper once it has this many states.
const MAX_STATES: usize = 200_000;

/// Completes the terminal states of `body`. If `completer` is `None`, each continues as it would
/// have without its bound.
pub(super) fn complete_to_acceptance(
    engine: &Engine<'_>,
    body: ExploredGraph,
    completer: Option<TermId>,
    span: Span,
) -> DiagnosticResult<ExploredGraph> {
    let (graph, width) = (&body.graph, engine.machine.get_width());
    let needs_completion = |&state: &StateId| {
        graph.steps(state).is_empty() && !graph.flags(state).accepting && !graph.flags(state).error
    };
    let terminal_states: Vec<_> = graph.states().filter(needs_completion).collect();
    if terminal_states.is_empty() {
        return Ok(body);
    }
    let mut depth = 2;
    loop {
        let bounds = Bounds {
            stops_at_accepting: true,
            ..engine.bounds.without_size_bounds().with_depth(depth)
        };
        let stores = terminal_states.iter().map(|&state| body.get_store(state, width));
        let (completions, starts) = match completer {
            Some(completer) => explore_term(engine, completer, stores, &bounds)?,
            None => explore_from_states(
                engine,
                stores.map(|store| vec![store.to_vec()]).collect(),
                &bounds,
            )?,
        };
        let kept = restrict_to_shortest_paths(&completions.graph);
        let is_dead_end =
            |state| kept.graph.steps(state).is_empty() && !kept.graph.flags(state).accepting;
        let is_truncated =
            completions.graph.states().any(|state| completions.graph.flags(state).bound);
        let dead_end_count = kept.graph.states().filter(|&state| is_dead_end(state)).count();
        if dead_end_count > 0
            && is_truncated
            && depth < MAX_DEPTH
            && completions.graph.state_count() < MAX_STATES
        {
            depth += depth.div_ceil(4) * 2;
            continue;
        }
        if dead_end_count > 0 {
            let warning = Diagnostic::warning(
                span,
                format!(
                    "the completer cannot reach an accepting state from {dead_end_count} of the terminal states"
                ),
            );
            engine.add_warning(
                warning.with_hint("let the completer take the steps that lead back to acceptance"),
            );
        }
        // The initial states of both graphs are in the same order.
        let renumber_states = |starts: Vec<StateId>| {
            starts.into_iter().map(|start| kept.graph.initial[start]).collect::<Vec<_>>()
        };
        let attachment_states =
            terminal_states.iter().copied().zip(starts.into_iter().map(renumber_states));
        let attachment_states: FxHashMap<_, _> = attachment_states
            .filter(|(_, starts)| starts.iter().any(|&start| !is_dead_end(start)))
            .collect();
        return Ok(attach_subgraph(
            &body,
            &completions.with_derived_graph(kept.graph, &kept.origin),
            &attachment_states,
            width,
        ));
    }
}

/// Keeps, in each state, all events and the first call of a shortest path to an accepting state,
/// with all its returns.
fn restrict_to_shortest_paths(graph: &Graph) -> DerivedGraph {
    let accepting = graph.states().filter(|&state| graph.flags(state).accepting);
    let next_hops =
        compute_next_hops(graph, &cord_graph::find_predecessors(graph), accepting, |_| true);
    let mut is_kept = vec![false; graph.all_steps().len()];
    for state in graph.states() {
        let NextHop::Step(next_index) = next_hops[state] else { continue };
        let next_label = graph.label(graph.all_steps()[next_index as usize].label);
        for (index, step) in graph.step_range(state).zip(graph.steps(state)) {
            is_kept[index] = !graph.kind(step.label).is_controllable()
                || graph.label(step.label).has_same_input(next_label);
        }
    }
    cord_graph::restrict_graph(graph, &graph.initial, |index| is_kept[index])
}
