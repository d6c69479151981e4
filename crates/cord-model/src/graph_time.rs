//! Advances time in a graph with timeout steps.

use crate::{ActionKind, Graph, StateId, Step, Timeouts, simulate_timeouts};

/// Returns the sorted (state, elapsed time) pairs that are possible `units` after `elapsed` in
/// `state`. Elapsed time saturates at a state's last timeout, so there are finitely many pairs.
///
/// Time stops at a state where an event is due. That state is paired with the remaining time
/// instead, and the caller continues with `advance_time(graph, event_target, 0, remaining)`.
pub fn advance_time(
    graph: &Graph,
    state: StateId,
    elapsed: u64,
    units: u64,
) -> Vec<(StateId, u64)> {
    simulate_timeouts(&|state| collect_timeouts(graph, state), state, elapsed, units)
}

/// Returns the time from `elapsed` to each later timeout of `state`, in ascending order.
pub fn list_next_timeouts(graph: &Graph, state: StateId, elapsed: u64) -> Vec<u64> {
    let delays =
        collect_timeouts(graph, state).into_iter().flatten().filter_map(|(delay, _)| delay);
    let mut remaining_times: Vec<u64> =
        delays.filter(|&delay| delay > elapsed).map(|delay| delay - elapsed).collect();
    remaining_times.sort_unstable();
    remaining_times.dedup();
    remaining_times
}

/// Whether `state` has an event and no timeout, so that the event occurs before any time passes.
pub fn has_due_event(graph: &Graph, state: StateId) -> bool {
    let has_step = |kind| graph.steps(state).iter().any(|step| graph.kind(step.label) == kind);
    (has_step(ActionKind::Event) || has_step(ActionKind::Internal))
        && !has_step(ActionKind::Timeout)
}

fn collect_timeouts(graph: &Graph, state: StateId) -> Timeouts {
    let steps = graph.steps(state).iter();
    let steps = steps.filter(|step| graph.kind(step.label) == ActionKind::Timeout);
    let to_timeout = |step: &Step| (graph.label(step.label).units(), step.target);
    (!has_due_event(graph, state)).then(|| steps.map(to_timeout).collect())
}
