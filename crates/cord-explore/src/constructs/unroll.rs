//! `PathDepth`: unrolls cycles so that no path exceeds the depth.

use cord_eval::control::TermId;
use cord_eval::values::Word;
use cord_eval::{DiagnosticResult, ExploredGraph};
use cord_graph::DerivedGraph;
use cord_model::{Diagnostic, Graph, Span, StateId, Step};
use indexmap::IndexSet;

use crate::engine::Engine;
use crate::search::{STATE_LIMIT, explore_term};

/// Like [`explore_term`], but with one copy of a state for each depth at which it is reached.
pub(super) fn search_to_depth<'s>(
    engine: &Engine<'_>,
    term: TermId,
    stores: impl IntoIterator<Item = &'s [Word]>,
    depth: u64,
    span: Span,
) -> DiagnosticResult<(ExploredGraph, Vec<Vec<StateId>>)> {
    let (explored, starts) = explore_term(engine, term, stores, &engine.bounds.with_depth(depth))?;
    let Some(unrolled) = unroll_graph(&explored.graph, depth) else {
        let message = format!("to this depth there are more than {STATE_LIMIT} states");
        return Err(vec![Diagnostic::error(span, message).with_hint("lower `PathDepth`")]);
    };
    // The initial states have the lowest IDs, so unrolling preserves their IDs.
    Ok((explored.with_derived_graph(unrolled.graph, &unrolled.origin), starts))
}

fn unroll_graph(graph: &Graph, depth: u64) -> Option<DerivedGraph> {
    let mut nodes: IndexSet<(StateId, u64)> =
        graph.initial.iter().map(|&state| (state, depth)).collect();
    let mut unrolled = Graph::new(graph.actions.clone(), graph.labels.clone());
    unrolled.initial.clone_from(&graph.initial);
    while let Some(&(state, remaining_depth)) = nodes.get_index(unrolled.state_count()) {
        let copy_step = |step: &Step| {
            let remaining_depth =
                remaining_depth.checked_sub(graph.kind(step.label).count_atomic_steps())?;
            Some(Step {
                target: StateId::new(nodes.insert_full((step.target, remaining_depth)).0),
                ..*step
            })
        };
        let copied_state = unrolled
            .push_state(graph.flags(state), graph.steps(state).iter().filter_map(copy_step));
        unrolled.flags_mut(copied_state).bound |=
            unrolled.steps(copied_state).len() < graph.steps(state).len();
        if nodes.len() > STATE_LIMIT {
            return None;
        }
    }
    Some(DerivedGraph::from_source(
        graph,
        unrolled,
        nodes.into_iter().map(|(state, _)| state).collect(),
    ))
}
