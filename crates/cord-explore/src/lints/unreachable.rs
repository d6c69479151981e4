//! Parts of a script that no test can reach: states of tables and imports, and invocations.

use std::sync::atomic::Ordering;

use cord_eval::machine::GraphOperationKind;
use cord_model::ir::{MachineId, TableState};
use cord_model::{Diagnostic, Name, Span};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::scenario_parts::ScenarioParts;
use crate::engine::{Engine, Extent};

/// The maximum number of states or invocations that one message lists.
const MAX_LISTED: usize = 10;

/// Adds a warning and a sentence of the suite's claim for each unreachable part of `machine`.
pub fn warn_of_unreachable_parts(engine: &Engine<'_>, machine: MachineId, extent: Extent) {
    for operation in &engine.machine.operations {
        if let GraphOperationKind::Import { unreachable, .. } = &operation.kind {
            warn_of_unreachable_states(engine, operation.span, "imported graph", unreachable);
        }
    }
    if engine.machine.invocations.is_empty() && engine.machine.control.table_states.is_empty() {
        return;
    }
    let parts = ScenarioParts::collect(engine.project, machine);
    let coverage = InvocationCoverage::collect(engine, extent);
    let mut dead_spans = coverage.rejected_spans.clone();
    for table in &parts.tables {
        dead_spans.extend(check_table(engine, table, &coverage));
    }
    // A machine with `: fail` is correct exactly if its last steps cannot happen.
    if extent == Extent::Complete && !engine.machine.seeks_failure {
        let has_happened = |span: &Span| coverage.happened_spans.contains(span);
        let has_reachable_alternative = |span: &Span| {
            let mut groups = parts.response_groups.iter().filter(|group| group.contains(span));
            groups.any(|group| group.iter().any(has_happened))
        };
        let spans = parts.invocation_spans.iter();
        dead_spans
            .extend(spans.filter(|span| !has_happened(span) && !has_reachable_alternative(span)));
    }
    warn_of_dead_invocations(engine, &dead_spans, &coverage);
}

/// Which invocations occurred during the search. One span may have been lowered several times.
struct InvocationCoverage {
    extent: Extent,
    happened_spans: FxHashSet<Span>,
    /// The invocations that only the `where` of their action's declaration can have prevented.
    rejected_spans: FxHashSet<Span>,
}

impl InvocationCoverage {
    fn collect(engine: &Engine<'_>, extent: Extent) -> Self {
        let invocations = engine.machine.invocations.iter();
        let happened =
            invocations.clone().filter(|invocation| invocation.has_matched.load(Ordering::Relaxed));
        let happened_spans: FxHashSet<_> = happened.map(|invocation| invocation.span).collect();
        let tried = invocations
            .filter(|invocation| invocation.was_attempted_standalone.load(Ordering::Relaxed));
        let rejected_spans = tried
            .map(|invocation| invocation.span)
            .filter(|span| extent != Extent::Unexplored && !happened_spans.contains(span))
            .collect();
        Self { extent, happened_spans, rejected_spans }
    }
}

/// Warns of the table's unreachable states. Returns the dead invocations of its other states.
fn check_table(
    engine: &Engine<'_>,
    states: &[TableState],
    coverage: &InvocationCoverage,
) -> Vec<Span> {
    // A table is explored by itself when it is entered, so no slice affects its rows.
    let mut first_actions = states.iter().take(1).flat_map(|state| &state.rows);
    let is_explored = coverage.extent == Extent::Complete
        && first_actions.any(|row| {
            row.actions.iter().any(|action| coverage.happened_spans.contains(&action.span))
        });
    let is_dead = |span: &Span| {
        coverage.rejected_spans.contains(span)
            || (is_explored && !coverage.happened_spans.contains(span))
    };
    let mut dead_spans = Vec::new();
    let mut is_reached = vec![false; states.len()];
    let mut pending = Vec::from_iter((!states.is_empty()).then_some(0));
    while let Some(index) = pending.pop() {
        if std::mem::replace(&mut is_reached[index], true) {
            continue;
        }
        for row in &states[index].rows {
            match row.actions.iter().map(|action| action.span).find(is_dead) {
                Some(span) => dead_spans.push(span),
                None => pending.push(row.target),
            }
        }
        pending.extend(states[index].timeouts.iter().map(|timeout| timeout.target));
    }
    let unreachable = states.iter().zip(is_reached).filter(|(_, is_reached)| !is_reached);
    let (spans, names): (Vec<Span>, Vec<Name>) =
        unreachable.filter_map(|(state, _)| Some((state.span?, state.name.clone()))).unzip();
    if let Some(&span) = spans.first() {
        warn_of_unreachable_states(engine, span, "table", &names);
    }
    dead_spans
}

fn warn_of_unreachable_states(engine: &Engine<'_>, span: Span, owner: &str, names: &[Name]) {
    let (noun, verb) = match names.len() {
        0 => return,
        1 => ("state", "is"),
        _ => ("states", "are"),
    };
    let list = format_list(names.iter().map(|name| format!("`{name}`")));
    let message = format!("the {noun} {list} of this {owner} {verb} unreachable");
    let hint = "check the initial state and the targets of the transitions";
    engine.add_warning(Diagnostic::warning(span, message).with_hint(hint));
    let location = format_location(engine, span);
    engine.add_coverage_gap(format!("No test covers the unreachable {noun} {list} ({location})."));
}

/// Dead invocations that follow each other in a script share a warning, as the first is the cause.
fn warn_of_dead_invocations(
    engine: &Engine<'_>,
    dead_spans: &FxHashSet<Span>,
    coverage: &InvocationCoverage,
) {
    if dead_spans.is_empty() {
        return;
    }
    let spans = engine.machine.invocations.iter().map(|invocation| invocation.span);
    let spans = spans.unique().collect_vec();
    let runs = spans.chunk_by(|first, second| {
        dead_spans.contains(first)
            && dead_spans.contains(second)
            && !coverage.rejected_spans.contains(second)
    });
    for run in runs.filter(|run| dead_spans.contains(&run[0])) {
        let message = format!("this step never happens in `{}`", engine.machine.name);
        let hint = match coverage.rejected_spans.contains(&run[0]) {
            true => "its arguments must also meet the `where` of the action's declaration",
            false => "no reachable state allows it with these arguments and this result",
        };
        let warning = Diagnostic::warning(run[0], message).with_hint(hint);
        let others = run[1..].iter().take(MAX_LISTED);
        engine.add_warning(
            others.fold(warning, |warning, &span| warning.with_related(span, "nor does this")),
        );
    }
    let list = format_list(spans.iter().filter(|span| dead_spans.contains(span)).map(|&span| {
        let text = &engine.project.sources[span.file].text()[span.range()];
        format!("`{}` ({})", text.split_whitespace().join(" "), format_location(engine, span))
    }));
    engine.add_coverage_gap(format!("No test covers {list}, which can never happen."));
}

fn format_location(engine: &Engine<'_>, span: Span) -> String {
    let file = &engine.project.sources[span.file];
    format!("{}:{}", file.name(), file.find_line(span.start))
}

fn format_list(mut items: impl Iterator<Item = String>) -> String {
    let list = items.by_ref().take(MAX_LISTED).join(", ");
    match items.count() {
        0 => list,
        remaining_count => format!("{list} and {remaining_count} more"),
    }
}
