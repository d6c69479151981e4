//! Explores what the unsliced model program can still do from the states of a specification.
//!
//! A static suite has no evaluator, so it embeds this graph to check leftover events and to explain
//! clock lag.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cord_eval::ExploredGraph;
use cord_eval::step::{ExpansionFlags, StateExpander, Successors, decode_label};
use cord_eval::values::Word;
use cord_graph::{NextHop, compute_next_hops, find_predecessors};
use cord_model::{EventSource, Graph, LabelId, StateFlags, StateId, Step, UnslicedModel};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::engine::Engine;

/// The limits of the search. They are counts, so that the result is deterministic.
const MAX_EXPANDED_STATES: usize = 20_000;
const MAX_STEPS: usize = 100_000;
/// The unsliced model program may lack a domain that the scenario supplied. A state that then fails
/// to expand is marked as unknown.
const MAX_FAILED_EXPANSIONS: usize = 1_000;

/// Represents every state whose successors are not known.
const UNKNOWN_STATE: StateId = StateId(0);
const UNKNOWN_FLAGS: StateFlags =
    StateFlags { accepting: false, error: false, bound: true, silent: false };

type States = IndexSet<Vec<Word>, FxBuildHasher>;

/// Builds the unsliced model for `specification`. `explored` holds the variables of its states.
pub fn build_unsliced_model(
    engine: &Engine<'_>,
    specification: &Graph,
    explored: &ExploredGraph,
) -> Option<Arc<UnslicedModel>> {
    let program = engine.machine.model_program.as_ref()?;
    let event_sources = program.event_sources.clone();
    let is_truncated = || specification.states().any(|state| specification.flags(state).bound);
    let has_merged_states = program.has_merged_states.load(Ordering::Relaxed);
    if !program.is_sliced && !has_merged_states && !is_truncated() {
        return Some(Arc::new(UnslicedModel { event_sources, ..UnslicedModel::default() }));
    }
    let needs_search = program.is_timed || event_sources.contains(&EventSource::Rule);
    let unslice_state =
        |state| engine.machine.unslice_state(explored.get_store(state, engine.machine.get_width()));

    // Tests end in accepting states, so those are expanded first.
    let (accepting, others): (Vec<_>, Vec<_>) =
        specification.states().partition(|&state| specification.flags(state).accepting);
    let mut states = States::from_iter([Vec::new()]);
    let mut state_map = Vec::new();
    for state in accepting.into_iter().chain(others).filter(|_| needs_search) {
        if states.len() > MAX_EXPANDED_STATES {
            break;
        }
        let Some(words) = unslice_state(state) else { break };
        state_map.resize(state_map.len().max(state.index() + 1), UNKNOWN_STATE);
        state_map[state] = StateId::new(states.insert_full(words).0);
    }
    let root_count = states.len();
    // Restore `limit_reached` afterward: arguments that this search omits are not missing from the
    // suite.
    let limit_reached = &engine.machine.code.limit_reached;
    let was_limit_reached = limit_reached.load(Ordering::Relaxed);
    let graph = search_breadth_first(engine, states);
    limit_reached.store(was_limit_reached, Ordering::Relaxed);
    let graph =
        Some(if program.is_timed { graph } else { remove_undecidable_states(&graph, root_count) });
    Some(Arc::new(UnslicedModel { event_sources, graph, states: state_map }))
}

fn search_breadth_first(engine: &Engine<'_>, mut states: States) -> Graph {
    let mut graph = Graph::new(engine.machine.actions.clone(), Arc::default());
    graph.push_state(UNKNOWN_FLAGS, []);
    let (mut worker, mut successors) =
        (StateExpander::new(engine.get_environment(), true), Successors::default());
    let mut labels = IndexSet::<u32, FxBuildHasher>::default();
    let (mut step_count, mut failure_count) = (0, 0);
    while let Some(words) = states.get_index(graph.state_count()) {
        if graph.state_count() > MAX_EXPANDED_STATES || failure_count > MAX_FAILED_EXPANSIONS {
            break;
        }
        successors.clear();
        let Ok(status) = worker.expand_state(words, &mut successors) else {
            failure_count += 1;
            graph.push_state(UNKNOWN_FLAGS, []);
            continue;
        };
        step_count += successors.labels.len();
        if step_count > MAX_STEPS || status.flags.contains(ExpansionFlags::OUT_OF_FUEL) {
            break;
        }
        let targets = successors.words.chunks(engine.machine.get_width());
        let steps = successors.labels.iter().zip(targets).map(|(&label, target)| Step {
            label: LabelId::new(labels.insert_full(label).0),
            target: StateId::new(states.insert_full(target.to_vec()).0),
        });
        let flags = status.to_state_flags();
        graph.push_state(if flags.error { UNKNOWN_FLAGS } else { flags }, steps);
    }
    while graph.state_count() < states.len() {
        graph.push_state(UNKNOWN_FLAGS, []);
    }
    graph.labels =
        Arc::new(labels.iter().map(|&label| decode_label(&engine.machine, label)).collect());
    graph
}

/// Replaces each state that can reach an unknown state with [`UNKNOWN_STATE`], because any event
/// may follow it. The first `root_count` states keep their IDs. They and their successors are kept,
/// because an event that raced with a call is checked against its next steps.
fn remove_undecidable_states(graph: &Graph, root_count: usize) -> Graph {
    let unknown_states = graph.states().filter(|&state| graph.flags(state).bound);
    let paths = compute_next_hops(graph, &find_predecessors(graph), unknown_states, |_| true);
    let mut is_kept: Vec<bool> = paths.iter().map(|&path| path == NextHop::Unreachable).collect();
    for root in StateId::range(root_count) {
        is_kept[root] = true;
        graph.steps(root).iter().for_each(|step| is_kept[step.target] = true);
    }
    let kept_states = graph.states().filter(|&state| is_kept[state]).collect_vec();
    let mut labels = IndexSet::<LabelId, FxBuildHasher>::default();
    let mut result = Graph::new(graph.actions.clone(), Arc::default());
    for &state in &kept_states {
        let steps = graph.steps(state).iter().map(|step| Step {
            label: LabelId::new(labels.insert_full(step.label).0),
            target: kept_states.binary_search(&step.target).map_or(UNKNOWN_STATE, StateId::new),
        });
        result.push_state(graph.flags(state), steps);
    }
    result.labels = Arc::new(labels.iter().map(|&label| graph.label(label).clone()).collect());
    result
}
