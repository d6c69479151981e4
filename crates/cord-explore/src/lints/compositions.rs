//! Detects a `||` whose operands never accept together.

use cord_eval::ExploredGraph;
use cord_eval::control::{ControlGraph, Move, Term, TermId};
use cord_eval::step::{StateExpander, Successors, decode_label};
use cord_eval::values::CONTROL;
use cord_model::ir::Parallel;
use cord_model::{Diagnostic, StateId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::traces::describe_state_location;
use crate::engine::Engine;

const MAX_LISTED_ACTIONS: usize = 6;

/// Warns of a `||` that is entered, but has no accepting state and no step that exits it.
pub fn warn_of_blocked_compositions(engine: &Engine<'_>, explored: &ExploredGraph) {
    let (control, graph) = (&engine.machine.control, &explored.graph);
    let has_synchronized =
        control.compositions.iter().any(|composition| composition.kind == Parallel::Synchronized);
    if !has_synchronized || engine.machine.seeks_failure {
        return;
    }
    let get_term =
        |state| TermId::from_store(explored.get_store(state, engine.machine.get_width()));
    let mut running = FxHashMap::default();
    for term in graph.states().map(get_term) {
        running.entry(term).or_insert_with(|| find_active_compositions(control, term));
    }
    let get_operands = |state, id| running[&get_term(state)].get(&id).copied();
    let list_inner_states =
        |id| graph.states().filter(move |&state| get_operands(state, id).is_some());
    let is_trapped = |state, id| {
        let flags = graph.flags(state);
        !(flags.accepting || flags.bound || flags.error)
            && graph.steps(state).iter().all(|step| get_operands(step.target, id).is_some())
    };
    // A blocked composition also blocks those that contain it, so only the innermost is reported.
    let mut entered =
        running.values().flat_map(|compositions| compositions.keys().copied()).sorted().dedup();
    let Some(id) = entered.find(|&id| list_inner_states(id).all(|state| is_trapped(state, id)))
    else {
        return;
    };
    let terminal_state = list_inner_states(id).rfind(|&state| graph.steps(state).is_empty());
    let Some(state) = terminal_state.or(list_inner_states(id).next_back()) else { return };
    let location = describe_state_location(graph, |other| other == state);
    let [left, right] = get_operands(state, id)
        .unwrap_or_default()
        .map(|operand| describe_enabled_actions(engine, explored, state, operand));
    let message = "the two sides of this `||` never accept together";
    let note = format!(
        "the operands have no common action {location}:\n  the left side {left}\n  the right side {right}"
    );
    engine.add_warning(Diagnostic::warning(control.compositions[id].span, message).with_note(note));
}

/// Returns the operands of each `||` that is active in `term`.
fn find_active_compositions(control: &ControlGraph, term: TermId) -> FxHashMap<usize, [TermId; 2]> {
    let match_synchronized = |subterm: &Term| match *subterm {
        Term::Parallel(id, left, right)
            if control.compositions[id].kind == Parallel::Synchronized =>
        {
            Some((id, [left, right]))
        }
        _ => None,
    };
    control.terms.iter_active_subterms(term).filter_map(match_synchronized).collect()
}

/// Describes the actions that `operand` enables in isolation: a model's steps, or the source text
/// of a scenario's invocations.
fn describe_enabled_actions(
    engine: &Engine<'_>,
    explored: &ExploredGraph,
    state: StateId,
    operand: TermId,
) -> String {
    let machine = &engine.machine;
    let mut operand_state = explored.get_store(state, engine.machine.get_width()).to_vec();
    CONTROL.set(&mut operand_state, operand.0.into());
    let mut steps = Successors::default();
    let status = StateExpander::new(engine.get_environment(), false)
        .expand_state(&operand_state, &mut steps);
    let moves = machine.control.compute_moves(operand);
    let texts: Vec<String> =
        if status.is_ok() && moves.iter().any(|candidate| !candidate.actors.is_empty()) {
            let labels = steps.labels.iter().map(|&label| decode_label(&engine.machine, label));
            labels
                .map(|label| label.format_step(&machine.actions[label.action.0 as usize]))
                .unique()
                .collect()
        } else {
            moves.iter().map(|candidate| get_source_text(engine, candidate)).unique().collect()
        };
    let list = texts.iter().take(MAX_LISTED_ACTIONS).map(|text| format!("`{text}`")).join(", ");
    match texts.len() {
        0 if status.is_ok_and(|status| status.to_state_flags().accepting) => "has ended".into(),
        0 => "can do nothing".into(),
        1..=MAX_LISTED_ACTIONS => format!("offers {list}"),
        count => format!("offers {list} and {} more", count - MAX_LISTED_ACTIONS),
    }
}

fn get_source_text(engine: &Engine<'_>, step: &Move) -> String {
    let Some(constraint) = step.call_constraints.iter().find(|constraint| !constraint.is_negated)
    else {
        return engine.machine.actions[step.action.0 as usize].name.to_string();
    };
    let span = engine.machine.invocations[constraint.invocation].span;
    engine.project.sources[span.file].text()[span.range()].to_string()
}
