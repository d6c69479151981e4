//! Formats traces for diagnostics.

use cord_graph::find_shortest_trace;
use cord_model::{Graph, StateId, Step};

/// The middle of a longer trace is elided.
const MAX_LISTED_STEPS: usize = 200;

/// Returns "at the start", or "after" and a shortest trace to a state that satisfies `is_target`.
pub fn describe_state_location(graph: &Graph, is_target: impl Fn(StateId) -> bool) -> String {
    match find_shortest_trace(graph, is_target) {
        Some(trace) if !trace.is_empty() => {
            format!("after `{}`", format_trace(graph, &trace).join("; "))
        }
        _ => "at the start".into(),
    }
}

pub(super) fn format_trace(graph: &Graph, trace: &[Step]) -> Vec<String> {
    let format_steps =
        |steps: &[Step]| steps.iter().map(|step| graph.format_label(step.label)).collect();
    if trace.len() <= MAX_LISTED_STEPS {
        return format_steps(trace);
    }
    let gap = vec![format!("… {} more …", trace.len() - MAX_LISTED_STEPS)];
    let (head, tail) =
        (&trace[..MAX_LISTED_STEPS / 2], &trace[trace.len() - MAX_LISTED_STEPS / 2..]);
    [format_steps(head), gap, format_steps(tail)].concat()
}
