//! Applies one concrete call or event to a state, without listing the state's other steps.

use std::sync::Arc;

use cord_model::{Action, ActionId, Diagnostic, Label, Type, Value};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::StateExpander;
use super::label::{decode_label_key, encode_label};
use super::prepared_move::PreparedMove;
use super::tasks::TaskKind;
use crate::DiagnosticResult;
use crate::control::{Term, TermId};
use crate::interpreter::Observation;
use crate::machine::{CompiledMachine, EncodedSourceLine};
use crate::values::{PartialValue, Word, has_type, have_types};

/// The observed return of a call. A part that was not observed is [`Value::Any`].
#[derive(Clone, Copy, Debug)]
pub struct ObservedReturn<'a> {
    /// The `out` and `ref` values.
    pub outputs: &'a [Value],
    /// [`Value::Void`] if the action has no result.
    pub result: &'a Value,
}

impl StateExpander<'_> {
    /// See [`Stepper::apply`](crate::Stepper::apply).
    pub fn apply_action(
        &mut self,
        state: &[Word],
        action_id: ActionId,
        inputs: &[Value],
        observed: Option<ObservedReturn<'_>>,
    ) -> DiagnosticResult<Vec<(Label, Vec<Word>)>> {
        let machine = self.environment.machine;
        let action = check_inputs(machine, action_id, inputs)?;
        let is_well_typed = |observed: ObservedReturn<'_>| {
            have_types(observed.outputs, action.outputs().map(|parameter| &parameter.ty))
                && has_type(observed.result, &action.result)
        };
        if !observed.is_none_or(is_well_typed) || self.check_state(state)?.error_term.is_some() {
            return Ok(Vec::new());
        }
        let mut label = Label { result: Value::Any, ..Label::new(action_id, inputs.to_vec()) };
        if let Some(ObservedReturn { outputs, result }) = observed {
            (label.outputs, label.result) = (outputs.to_vec(), result.clone());
        }
        let expected = encode_label(machine, action, &label).builder;
        // The model allocates the new handle numbers itself, and they are compared afterwards.
        label.arguments.clear();
        label.outputs.iter_mut().chain([&mut label.result]).for_each(erase_handles);
        let outputs = encode_label(machine, action, &label).builder.outputs.into_vec();

        let moves = self.find_moves(TermId::from_store(state), action_id);
        self.interpreter.store.load(state);
        self.interpreter.store.clear_reads();
        self.interpreter.store.is_memoized = false;
        self.interpreter.observation =
            Observation { is_active: true, outputs, ..Observation::default() };
        let steps = self.run_concrete_moves(&moves, &expected.inputs, &expected.outputs);
        (self.interpreter.observation, self.interpreter.is_out_of_fuel) = Default::default();
        steps
    }

    fn find_moves(&mut self, term: TermId, action: ActionId) -> Vec<Arc<PreparedMove>> {
        // A filter only bounds exploration.
        let term = match self.environment.machine.control.terms[term] {
            Term::Stopped(inner) => inner,
            _ => term,
        };
        let tasks = self.get_term_tasks(term).moves.map(|index| self.cached_tasks[index].task);
        let moves = tasks.filter_map(|task| match &self.task_kinds[task] {
            TaskKind::Arguments(prepared) | TaskKind::Fire(prepared, _) => Some(prepared),
            TaskKind::Check { .. } | TaskKind::HandleBounds => None,
        });
        moves.filter(|prepared| prepared.term_move.action == action).cloned().collect()
    }

    fn run_concrete_moves(
        &mut self,
        moves: &[Arc<PreparedMove>],
        inputs: &[PartialValue],
        outputs: &[PartialValue],
    ) -> DiagnosticResult<Vec<(Label, Vec<Word>)>> {
        const SOURCE_LENGTH: usize = size_of::<EncodedSourceLine>() / size_of::<Word>();
        let machine = self.environment.machine;
        // Steps that differ only in their source line are one step.
        let mut steps = IndexMap::<_, _, FxBuildHasher>::default();
        for prepared in moves {
            self.for_each_path(prepared.span, [], |worker| {
                let mut builder = prepared.create_label_builder(machine, &[]);
                builder.inputs = inputs.into();
                let Some(target) = worker.run_move(prepared, &mut builder)? else { return Ok(()) };
                builder.clone().intersect_observed(
                    outputs,
                    prepared.get_action(machine),
                    &machine.code.pool,
                )?;
                worker.finish_step(prepared, &builder, target);
                let (key, target) = (&worker.interpreter.scratch, worker.interpreter.store.words());
                let entry = steps.entry((key[SOURCE_LENGTH..].to_vec(), target.to_vec()));
                entry.or_insert_with(|| decode_label_key(machine, key));
                Ok(())
            })?;
        }
        Ok(steps.into_iter().map(|((_, target), label)| (label, target)).collect())
    }
}

/// Returns the action if `inputs` are concrete values for its input parameters.
fn check_inputs<'m>(
    machine: &'m CompiledMachine,
    id: ActionId,
    inputs: &[Value],
) -> DiagnosticResult<&'m Action> {
    let create_error = |message| vec![Diagnostic::error(machine.span, message)];
    let action = machine.actions.get(id.0 as usize);
    let action = action.ok_or_else(|| {
        create_error(format!("`{}` has no action with index {}", machine.name, id.0))
    })?;
    let is_concrete = |value: &Value, ty: &Type| {
        matches!(value, Value::Variable(_))
            || has_type(value, ty) && !value.has_matching_part(&mut |part| *part == Value::Any)
    };
    let expected_count = action.inputs().count();
    if inputs.len() != expected_count {
        let message = format!(
            "`{}` has {}, but got {}",
            action.name,
            cord_model::format_count(expected_count, "input"),
            inputs.len()
        );
        return Err(create_error(message));
    }
    match inputs
        .iter()
        .zip(action.inputs())
        .find(|(value, parameter)| !is_concrete(value, &parameter.ty))
    {
        Some((value, parameter)) => Err(create_error(format!(
            "`{}` of `{}` must be a value of type `{}`, but is {value:?}",
            parameter.name, action.name, parameter.ty
        ))),
        None => Ok(action),
    }
}

/// Replaces each handle by `_`, and with it any set or map whose order depends on it.
fn erase_handles(value: &mut Value) {
    let mut is_handle = |part: &Value| matches!(part, Value::Handle(..));
    *value = value.replace_parts(&mut |part| {
        let is_erasable = matches!(part, Value::Handle(..) | Value::Set(_) | Value::Map(_));
        (is_erasable && part.has_matching_part(&mut is_handle)).then_some(Value::Any)
    });
}
