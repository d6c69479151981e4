//! Warns of behavior that a script specifies but its graph lacks.

use std::sync::atomic::Ordering;

use cord_eval::machine::GraphOperationKind;
use cord_model::switches::{ParameterExpansion, Switch};
use cord_model::{Diagnostic, Graph, Name, Span};
use cord_testgen::{AbstractSuite, AbstractTests};
use itertools::Itertools;

use super::traces::describe_state_location;
use crate::engine::Engine;

/// Warns of a test that ends in a non-accepting terminal state, because it fails a conforming
/// system.
pub fn warn_of_dead_ends(engine: &Engine<'_>, suite: &AbstractSuite) {
    let AbstractTests::Plans(plans) = &suite.tests else { return };
    let Some(note) = describe_dead_end(&plans.graph) else { return };
    let message = format!("a test of `{}` fails any system that follows it", engine.machine.name);
    let hint = "to leave such steps out, test `construct accepting paths for` the machine";
    engine.add_warning(
        Diagnostic::warning(engine.machine.span, message).with_note(note).with_hint(hint),
    );
}

/// Warns if `graph` has no accepting state, unless another warning already explains it.
pub fn warn_of_no_acceptance(engine: &Engine<'_>, graph: &Graph) {
    let is_final = |state| {
        let flags = graph.flags(state);
        flags.accepting || flags.bound || flags.error
    };
    if graph.states().any(is_final)
        || engine.machine.seeks_failure
        || !engine.collect_warnings().is_empty()
    {
        return;
    }
    let message = format!("`{}` never accepts", engine.machine.name);
    let notes = describe_dead_end(graph).into_iter().collect();
    engine.add_warning(Diagnostic { notes, ..Diagnostic::warning(engine.machine.span, message) });
}

fn describe_dead_end(graph: &Graph) -> Option<String> {
    let is_dead = |state| {
        let flags = graph.flags(state);
        !flags.accepting && !flags.bound && graph.steps(state).is_empty()
    };
    graph.states().any(is_dead).then(|| {
        format!(
            "{} nothing can happen, and the state does not accept",
            describe_state_location(graph, is_dead)
        )
    })
}

pub fn warn_of_uncaptured_requirements(
    engine: &Engine<'_>,
    graph: &Graph,
    required_ids: &[Name],
    span: Span,
) {
    let labels = graph.used_labels().map(|(_, label)| label);
    let captured: Vec<&Name> = labels.flat_map(|label| &label.requirements).unique().collect();
    let missing = required_ids.iter().filter(|id| !captured.contains(id));
    let missing = missing.map(|id| format!("`{id}`")).join(", ");
    if !missing.is_empty() {
        let warning = Diagnostic::warning(span, format!("no step captures {missing}"));
        engine.add_warning(
            warning.with_hint("check the spelling, and that the slice reaches its rule"),
        );
    }
}

/// Warns of rules that never fire, unless a scenario, a construct or a bound may be the cause.
pub fn warn_of_unfired_rules(engine: &Engine<'_>) {
    let machine = &engine.machine;
    let is_unpruned = machine
        .operations
        .iter()
        .all(|operation| matches!(operation.kind, GraphOperationKind::TestCases { .. }));
    let has_scenario = !machine.invocations.is_empty() || !machine.routines.is_empty();
    if !is_unpruned || has_scenario || !engine.collect_warnings().is_empty() {
        return;
    }
    let rules = machine.models.iter().flat_map(|model| model.rules.values().flatten().flatten());
    let copies = rules.map(|rule| (rule.span, rule.has_fired.load(Ordering::Relaxed)));
    let fired = copies.into_grouping_map().max();
    for (span, _) in fired.into_iter().filter(|&(_, has_fired)| !has_fired) {
        let message = format!("this rule never fires in `{}`", machine.name);
        let hint = "no reachable state meets its guards with arguments from its domains";
        engine.add_warning(Diagnostic::warning(span, message).with_hint(hint));
    }
}

pub fn warn_of_parameter_expansion(engine: &Engine<'_>) {
    const LIMIT: Switch = Switch::DefaultParameterExpansionLimit;

    let (machine, switches) = (&engine.machine, &engine.machine.switches);
    let get_span = |switch| switches.get_span(switch).unwrap_or(machine.span);
    if machine.code.limit_reached.load(Ordering::Relaxed) {
        let limit = format!("`{LIMIT} = {}`", machine.code.expansion.limit.unwrap_or(0));
        let message = format!("{limit} leaves arguments out of `{}`", machine.name);
        engine.add_warning(Diagnostic::warning(get_span(LIMIT), message));
        engine.add_coverage_gap(format!("{limit} left some arguments untested."));
    }
    if let ParameterExpansion::Coverage | ParameterExpansion::Symbolic =
        switches.default_parameter_expansion()
    {
        let message = "arguments are expanded as by `Product`, which covers this setting";
        let hint = "for fewer rows, write `\"Pairwise\"` or use `Combination`";
        engine.add_warning(
            Diagnostic::warning(get_span(Switch::DefaultParameterExpansion), message)
                .with_hint(hint),
        );
    }
}
