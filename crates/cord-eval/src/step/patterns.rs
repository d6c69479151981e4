//! Matches a step against the patterns of a scenario.

use cord_model::ir::Phase;
use cord_model::{Action, Mode};

use super::effects;
use super::label::LabelBuilder;
use super::prepared_move::PreparedMove;
use crate::control::PatternConstraint;
use crate::domains::ConstraintProblem;
use crate::interpreter::{EvalResult, Interpreter, Interrupt, Matcher};
use crate::machine::CompiledMachine;
use crate::values::PartialValue;

impl PreparedMove {
    #[inline]
    pub(super) fn match_inputs(
        &self,
        machine: &CompiledMachine,
        interpreter: &mut Interpreter<'_>,
        constraints: &[PatternConstraint],
        builder: &mut LabelBuilder,
    ) -> EvalResult<()> {
        for constraint in constraints {
            let (action, is_return) = (self.get_action(machine), is_return(machine, constraint));
            let inputs = iter_matchers(machine, constraint, |position| {
                is_input(action, position, is_return)
            });
            match (constraint.is_negated, is_return) {
                (false, _) => refine_values(interpreter, inputs, &mut builder.inputs)?,
                (true, false) => effects::ensure_enabled(!match_all_patterns(
                    interpreter,
                    inputs,
                    &mut builder.inputs,
                )?)?,
                (true, true) => {}
            }
        }
        interpreter.check_bindings()
    }

    #[inline]
    pub(super) fn match_outputs(
        &self,
        machine: &CompiledMachine,
        interpreter: &mut Interpreter<'_>,
        constraints: &[PatternConstraint],
        builder: &mut LabelBuilder,
    ) -> EvalResult<()> {
        for constraint in constraints {
            let (action, is_return) = (self.get_action(machine), is_return(machine, constraint));
            let outputs = iter_matchers(machine, constraint, |position| {
                !is_input(action, position, is_return)
            });
            match (constraint.is_negated, is_return) {
                (false, _) => refine_values(interpreter, outputs, &mut builder.outputs)?,
                (true, false) => {}
                (true, true) => {
                    let inputs = iter_matchers(machine, constraint, |position| {
                        is_input(action, position, true)
                    });
                    effects::ensure_enabled(
                        !(match_all_patterns(interpreter, inputs, &mut builder.inputs)?
                            && match_all_patterns(interpreter, outputs, &mut builder.outputs)?),
                    )?;
                }
            }
        }
        interpreter.check_bindings()
    }
}

/// Whether the pattern at `position` constrains an input of the call.
pub(super) fn is_input(action: &Action, position: usize, is_return: bool) -> bool {
    action.parameters.get(position).is_some_and(|parameter| {
        if parameter.mode == Mode::Ref { !is_return } else { parameter.mode.is_input() }
    })
}

pub(super) fn is_return(machine: &CompiledMachine, constraint: &PatternConstraint) -> bool {
    machine.control.invocations[constraint.invocation].phase == Phase::Return
}

/// Iterates over the matchers other than `_` at the positions that satisfy `is_selected`.
pub(super) fn iter_matchers<'m>(
    machine: &'m CompiledMachine,
    constraint: &PatternConstraint,
    is_selected: impl Fn(usize) -> bool,
) -> impl Iterator<Item = (usize, &'m Matcher)> {
    let matchers = machine.invocations[constraint.invocation].matchers.iter().enumerate();
    matchers.filter(move |&(position, matcher)| !matcher.is_any() && is_selected(position))
}

fn refine_values<'m>(
    interpreter: &mut Interpreter<'_>,
    patterns: impl Iterator<Item = (usize, &'m Matcher)>,
    values: &mut [PartialValue],
) -> EvalResult<()> {
    for (position, matcher) in patterns {
        values[position] = interpreter.run_in_frame(&[], matcher.frame_size, |interpreter| {
            matcher.refine_value(interpreter, &values[position])
        })?;
    }
    Ok(())
}

/// Whether all `patterns` match. For a negation, an unconstrained value is first enumerated.
fn match_all_patterns<'m>(
    interpreter: &mut Interpreter<'_>,
    patterns: impl Iterator<Item = (usize, &'m Matcher)>,
    values: &mut [PartialValue],
) -> EvalResult<bool> {
    let mut is_match = true;
    for (position, matcher) in patterns {
        let word = match values[position].as_known() {
            Some(word) => word,
            None => {
                let unknown = interpreter.inference.add_unknown(
                    &matcher.ty,
                    "the complement of this pattern".into(),
                    matcher.span,
                );
                interpreter
                    .as_solver()
                    .choose_values(&ConstraintProblem::new(&[unknown], &|_| Ok(())))?;
                interpreter.get_unknown_value(unknown)?
            }
        };
        values[position] = values[position]
            .intersect(&PartialValue::Known(word), interpreter.pool, &matcher.ty)
            .ok_or(Interrupt::Disabled)?;
        matcher.list_variables().try_for_each(|slot| interpreter.read_variable(slot).map(drop))?;
        is_match &= interpreter.run_in_frame(&[], matcher.frame_size, |interpreter| {
            matcher.matches(interpreter, word)
        })?;
    }
    Ok(is_match)
}
