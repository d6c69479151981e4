//! Generates the arguments of a move from the constraints of the scenario, the config and the
//! rules.

use cord_model::ActionKind;

use super::patterns::{is_input, is_return, iter_matchers};
use super::prepared_move::{Frame, PreparedMove};
use crate::domains::{ConstraintProblem, LocalBinding, NO_UNKNOWN};
use crate::interpreter::{EvalResult, Interpreter};
use crate::machine::{CompiledMachine, set_flag};
use crate::step::Environment;
use crate::values::PartialValue;

impl PreparedMove {
    /// Returns a superset of the input lists with which the move is enabled.
    pub fn enumerate_arguments(
        &self,
        environment: &Environment<'_>,
        interpreter: &mut Interpreter<'_>,
    ) -> EvalResult<Vec<Vec<PartialValue>>> {
        let (machine, action) = (environment.machine, self.get_action(environment.machine));
        if let [constraint] = self.term_move.call_constraints[..]
            && self.term_move.actors.is_empty()
            && !self.constraints.is_empty()
        {
            set_flag(&machine.invocations[constraint.invocation].was_attempted_standalone);
        }
        let (mut unknowns, mut frame) = (
            Vec::new(),
            Frame::from_elem((0, LocalBinding::DependsOn(NO_UNKNOWN)), action.parameters.len() + 1),
        );
        for (position, parameter) in
            action.parameters.iter().enumerate().filter(|(_, parameter)| parameter.mode.is_input())
        {
            let pattern_span = self.term_move.call_constraints.first().map(|constraint| {
                machine.invocations[constraint.invocation].matchers[position].span
            });
            let unknown = interpreter.inference.add_unknown(
                &parameter.ty,
                parameter.name.clone(),
                pattern_span.unwrap_or(self.span),
            );
            frame[position] = (0, LocalBinding::Unknown(unknown));
            unknowns.push(unknown);
        }
        let is_row_allowed = |interpreter: &mut Interpreter<'_>, row: &[PartialValue]| {
            let mut words = Vec::new();
            row.iter().for_each(|value| value.write_to_key(&mut words));
            interpreter.has_enabled_path(&|interpreter| {
                self.execute_move(
                    environment,
                    interpreter,
                    &mut self.create_label_builder(machine, &words),
                )
            })
        };
        let is_event = action.kind == ActionKind::Event;
        let problem = ConstraintProblem {
            unknowns: &unknowns,
            guards: &|interpreter| self.narrow_argument_domains(machine, interpreter, &frame),
            allows_unassigned: is_event || self.has_graphs(),
            // The system chooses an event's arguments, so none of them may be omitted.
            applies_combinations: !is_event,
            row_filter: Some(&is_row_allowed),
        };
        interpreter.as_solver().enumerate_assignments(&problem)
    }

    fn narrow_argument_domains(
        &self,
        machine: &CompiledMachine,
        interpreter: &mut Interpreter<'_>,
        frame: &Frame,
    ) -> EvalResult<()> {
        let return_constraints = self
            .term_move
            .return_constraints
            .iter()
            .filter(|_| self.term_move.mid_effects.is_empty());
        for constraint in self
            .term_move
            .call_constraints
            .iter()
            .chain(return_constraints)
            .filter(|constraint| !constraint.is_negated)
        {
            let is_selected = |position| {
                is_input(self.get_action(machine), position, is_return(machine, constraint))
            };
            for (position, matcher) in iter_matchers(machine, constraint, is_selected) {
                let LocalBinding::Unknown(unknown) = frame[position].1 else { continue };
                interpreter.run_in_frame(&[], matcher.frame_size, |interpreter| {
                    matcher.narrow_unknown(interpreter, unknown)
                })?;
            }
        }
        interpreter.narrow_by_binders()?;
        self.constraints.iter().try_for_each(|&constraint| {
            machine.constraints[constraint].routine.run(interpreter, frame)
        })?;
        for &model in &self.models {
            let alternatives = &machine.models[model].rules[&self.term_move.action];
            interpreter.as_solver().narrow_by_any(alternatives.len(), &|interpreter, index| {
                alternatives[index][0].routine.run(interpreter, frame)
            })?;
        }
        Ok(())
    }
}
