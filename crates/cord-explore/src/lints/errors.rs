//! Reports the error states of a graph.

use cord_eval::ExploredGraph;
use cord_eval::control::Term;
use cord_graph::find_shortest_trace;
use cord_model::{Diagnostic, Graph, Span, StateId};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::traces::format_trace;
use crate::engine::Engine;

/// The maximum number of distinct error locations that are reported.
const MAX_REPORTED_ERRORS: usize = 5;
const MAX_VALUE_LENGTH: usize = 400;

/// Returns one error, with a shortest trace, for each span that causes error states.
pub fn collect_state_errors(engine: &Engine<'_>, explored: &ExploredGraph) -> Vec<Diagnostic> {
    let graph = &explored.graph;
    let mut states_by_span: IndexMap<Span, FxHashSet<StateId>> = IndexMap::new();
    for state in graph.states().filter(|&state| graph.flags(state).error) {
        let (span, _) = get_error_cause(engine, explored, state);
        states_by_span.entry(span).or_default().insert(state);
    }
    let state_groups = states_by_span.values().take(MAX_REPORTED_ERRORS);
    state_groups.filter_map(|states| create_nearest_error(engine, explored, states)).collect()
}

/// Warns of the error states of `original` if pruning removed them all, which would otherwise hide
/// a model error.
pub fn warn_of_dropped_errors(engine: &Engine<'_>, original: &ExploredGraph, kept: &Graph) {
    if engine.machine.seeks_failure || kept.states().any(|state| kept.flags(state).error) {
        return;
    }
    for error in collect_state_errors(engine, original) {
        let warning = Diagnostic {
            notes: error.notes.clone(),
            ..Diagnostic::warning(error.get_span(), error.message)
        };
        engine.add_warning(
            warning.with_hint("a construct removes that state, so no test reaches it"),
        );
    }
}

fn create_nearest_error(
    engine: &Engine<'_>,
    explored: &ExploredGraph,
    states: &FxHashSet<StateId>,
) -> Option<Diagnostic> {
    let (machine, graph) = (&engine.machine, &explored.graph);
    let trace = find_shortest_trace(graph, |state| states.contains(&state))?;
    let (state, trace_note) = match trace.last() {
        Some(step) => {
            (step.target, format_section("the shortest trace to it", format_trace(graph, &trace)))
        }
        None => {
            let state = graph.initial.iter().find(|state| states.contains(state))?;
            (*state, "it is the initial state".into())
        }
    };
    let (span, cause) = get_error_cause(engine, explored, state);
    let message = format!("`{}` reaches an error state: {cause}", machine.name);
    let diagnostic = Diagnostic::error(span, message).with_note(trace_note);
    let variables = machine.format_variables(explored.get_store(state, engine.machine.get_width()));
    if variables.is_empty() {
        return Some(diagnostic);
    }
    let values =
        variables.iter().map(|(name, value)| format!("{name} = {}", truncate_value(value)));
    Some(diagnostic.with_note(format_section("the variables there", values)))
}

fn get_error_cause<'e>(
    engine: &'e Engine<'_>,
    explored: &ExploredGraph,
    state: StateId,
) -> (Span, &'e str) {
    match explored.get_error_term(state).map(|term| &engine.machine.control.terms[term]) {
        Some(Term::Error(error)) => (error.span, &error.message),
        _ => (engine.machine.span, "the graph marks it as one"),
    }
}

fn format_section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    format!("{title}:\n  {}", lines.into_iter().join("\n  "))
}

fn truncate_value(value: &str) -> String {
    match value.char_indices().nth(MAX_VALUE_LENGTH) {
        Some((end, _)) => format!("{}…", &value[..end]),
        None => value.into(),
    }
}
