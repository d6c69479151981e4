//! Time in a graph with timeout steps.
//!
//! A *timed state* is a state paired with the time elapsed in it. Every step resets the clock.

use std::collections::BTreeMap;
use std::sync::Arc;

pub use cord_model::graph_time::{advance_time, has_due_event, list_next_timeouts};
use cord_model::{
    Action, ActionId, ActionKind, Diagnostic, Graph, Label, LabelId, StateId, Step, Value,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::DerivedGraph;

/// The maximum number of timed states that [`replace_timeouts_with_waits`] creates, in addition to
/// four for each state.
pub const MAX_TIMED_STATES: usize = 2_000_000;

pub fn is_timed(graph: &Graph) -> bool {
    graph.actions.iter().any(|action| action.kind == ActionKind::Timeout)
        && graph.all_steps().iter().any(|step| graph.kind(step.label) == ActionKind::Timeout)
}

/// Adds a label for a wait or a timeout of `units` to the label table of `graph`.
pub fn add_time_label(graph: &mut Graph, kind: ActionKind, units: u64) -> LabelId {
    let action = graph.actions.iter().position(|action| action.kind == kind).unwrap_or_else(|| {
        Arc::make_mut(&mut graph.actions).push(Action::built_in(kind));
        graph.actions.len() - 1
    });
    let label = Label::new(ActionId(action as u32), vec![Value::Int(units.into())]);
    Arc::make_mut(&mut graph.labels).push(label);
    LabelId::new(graph.labels.len() - 1)
}

/// Returns the behavior of `graph` with waits instead of timeouts, so that a tour covers them. Its
/// label table extends that of `graph`.
///
/// The tester waits for the next timeout of any timed state that is consistent with the trace so
/// far. A timeout is unobservable, so only a later call shows that it occurred: a timed state
/// reached by a timeout is kept distinct, with its own calls to cover, and is not accepting.
pub fn replace_timeouts_with_waits(graph: &Graph) -> Result<DerivedGraph, Diagnostic> {
    /// The timed states that one trace may lead to, and the source states of the preceding wait.
    type BeliefState = (Vec<(StateId, u64)>, Vec<StateId>);
    let mut result = Graph::new(graph.actions.clone(), graph.labels.clone());
    let mut sets = IndexSet::<BeliefState, FxBuildHasher>::default();
    // For each set, the state ID of its first timed state.
    let mut starts = vec![0];
    let mut intern_set = |sets: &mut IndexSet<BeliefState, _>, mut set: BeliefState| {
        set.0.sort_unstable();
        set.0.dedup();
        let size = set.0.len();
        let (index, is_new) = sets.insert_full(set);
        starts.extend(is_new.then(|| starts[index] + size));
        (index, starts[index])
    };
    for &state in &graph.initial {
        result.initial.push(StateId::new(intern_set(&mut sets, (vec![(state, 0)], Vec::new())).1));
    }
    let (mut origin, mut wait_labels, mut expanded_count) = (Vec::new(), BTreeMap::new(), 0);
    while let Some((timed_states, wait_sources)) = sets.get_index(expanded_count).cloned() {
        expanded_count += 1;
        let get_next_timeouts =
            |&(state, elapsed): &(StateId, u64)| list_next_timeouts(graph, state, elapsed);
        let next_wait = timed_states.iter().flat_map(get_next_timeouts).min().map(|units| {
            let add_wait_label = || add_time_label(&mut result, ActionKind::Wait, units);
            (units, *wait_labels.entry(units).or_insert_with(add_wait_label))
        });
        // For each observation, the source member, label and target of each step.
        let mut transitions_by_observation = BTreeMap::<_, Vec<_>>::new();
        for (member, &(state, elapsed)) in timed_states.iter().enumerate() {
            for step in graph.steps(state) {
                let Label { action, arguments, outputs, result, .. } = graph.label(step.label);
                if graph.kind(step.label) != ActionKind::Timeout {
                    let observation = Some((action, arguments, outputs, result));
                    transitions_by_observation.entry(observation).or_default().push((
                        member,
                        step.label,
                        (step.target, 0),
                    ));
                }
            }
            if let Some((units, label)) = next_wait.filter(|_| !has_due_event(graph, state)) {
                let reached = advance_time(graph, state, elapsed, units).into_iter();
                transitions_by_observation
                    .entry(None)
                    .or_default()
                    .extend(reached.map(|timed_state| (member, label, timed_state)));
            }
        }
        let mut steps = vec![Vec::new(); timed_states.len()];
        for (observation, transitions) in transitions_by_observation {
            let wait_sources = timed_states
                .iter()
                .map(|timed_state| timed_state.0)
                .filter(|_| observation.is_none())
                .collect();
            let (set, start) = intern_set(
                &mut sets,
                (transitions.iter().map(|transition| transition.2).collect(), wait_sources),
            );
            for (member, label, timed_state) in transitions {
                let offset = sets[set].0.partition_point(|&other| other < timed_state);
                steps[member].push(Step { label, target: StateId::new(start + offset) });
            }
        }
        for (&(state, _), mut steps) in timed_states.iter().zip(steps) {
            let mut flags = graph.flags(state);
            let has_calls = steps.iter().any(|step| result.kind(step.label).has_return());
            flags.accepting &= wait_sources.is_empty() || !has_calls;
            steps.sort_unstable();
            result.push_state(flags, steps);
            origin.push(state);
        }
        if origin.len() > MAX_TIMED_STATES + 4 * graph.state_count() {
            return Err(Diagnostic::new(format!(
                "overlapping timeouts produce more than {MAX_TIMED_STATES} timed states"
            ))
            .with_note("a cycle of short timeouts may be running concurrently with a long timeout")
            .with_hint("specify the waits in a scenario with `wait(n)`"));
        }
    }
    Ok(DerivedGraph::from_source(graph, result, origin))
}
