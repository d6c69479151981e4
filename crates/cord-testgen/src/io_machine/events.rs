//! Checks that events are mandatory, which is required to treat them as part of an input's output.

use cord_model::{ActionKind, Diagnostic, Graph, LabelId, StateId};

/// Returns the assumptions about the events of `graph` that a suite's claim must state.
pub fn list_assumptions(graph: &Graph) -> Vec<String> {
    if graph.actions.iter().all(|action| action.kind != ActionKind::Event) {
        return Vec::new();
    }
    let event_states = || graph.states().filter(|&state| find_first_event(graph, state).is_some());
    let offers_input =
        |state| graph.steps(state).iter().any(|step| graph.kind(step.label).is_controllable());
    let mut sentences = Vec::new();
    if event_states().any(offers_input) {
        sentences.push(
            "Where a state offers both inputs and events, an event must occur, and no input is \
             sent before it."
                .into(),
        );
    }
    if event_states().any(|state| graph.flags(state).accepting) {
        sentences.push(
            "It assumes that a missing event fails a test, so `AllowEndingAtEventStates` must be off.".into(),
        );
    }
    sentences
}

/// Fails if `state` has an event that the system is not required to raise.
pub(super) fn check_event_is_mandatory(graph: &Graph, state: StateId) -> Result<(), Diagnostic> {
    let Some(event) = find_first_event(graph, state) else { return Ok(()) };
    let has_timeout =
        graph.steps(state).iter().any(|step| graph.kind(step.label) == ActionKind::Timeout);
    let reason = match (has_timeout, graph.flags(state).silent) {
        (true, _) => "may occur at any time before the timeout",
        (false, true) => "is optional",
        (false, false) => return Ok(()),
    };
    let (text, name) = (graph.format_label(event), graph.format_state_name(state));
    Err(super::build_event_error(graph, event, format!("in state `{name}`, `{text}` {reason}")))
}

fn find_first_event(graph: &Graph, state: StateId) -> Option<LabelId> {
    let mut labels = graph.steps(state).iter().map(|step| step.label);
    labels.find(|&label| graph.kind(label) == ActionKind::Event)
}
