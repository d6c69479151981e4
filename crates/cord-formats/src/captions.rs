//! Captions for states and steps in diagrams. A call and its return form one edge.

use cord_model::{ActionKind, Graph, LabelId, StateId, Value};

/// Returns the name of `state`, with a second line if it is an error state or cut by a bound.
pub(crate) fn format_state_caption(graph: &Graph, state: StateId) -> String {
    let flags = graph.flags(state);
    let suffix = match () {
        _ if flags.error => "\nerror",
        _ if flags.bound => "\ncut",
        _ => "",
    };
    graph.format_state_name(state) + suffix
}

/// Returns the input and output names of `label` if it is a Mealy transition.
pub(crate) fn get_mealy_names(graph: &Graph, label: LabelId) -> Option<(String, &str)> {
    let (action, step) = (graph.action(label), graph.label(label));
    match (action.kind, &step.result) {
        (ActionKind::MealyInput, Value::String(output)) => {
            Some((step.format_input(action), output))
        }
        _ => None,
    }
}

/// Formats `label` in scenario syntax. A Mealy output is not quoted, as in the imported file.
pub(crate) fn format_step_caption(graph: &Graph, label: LabelId) -> String {
    let (action, step) = (graph.action(label), graph.label(label));
    match get_mealy_names(graph, label) {
        Some((input, output)) => format!("{input} / {output}"),
        None if action.kind == ActionKind::Event => format!("event {}", step.format_step(action)),
        None => step.format_step(action),
    }
}

/// Returns the step caption of `label`, followed by a line with its requirements.
pub(crate) fn format_label_caption(graph: &Graph, label: LabelId) -> String {
    match &graph.label(label).requirements[..] {
        [] => format_step_caption(graph, label),
        requirements => {
            format!("{}\n[{}]", format_step_caption(graph, label), requirements.join(", "))
        }
    }
}
