//! Executes lists of statements, concretely and during inference.

use cord_model::{Span, Type};

use super::{ChoiceStatement, Closure, EvalResult, Interpreter, Interrupt};
use crate::domains::{ConstraintProblem, LocalBinding, NO_UNKNOWN};
use crate::values::Word;

/// A block with its own frame of locals.
#[derive(Default)]
pub struct Routine {
    pub block: Block,
    pub frame_size: usize,
    pub footprint: Footprint,
}

#[derive(Default)]
pub struct Block(pub Vec<Instruction>);

pub struct Instruction {
    pub run: Closure<()>,
    pub footprint: Footprint,
    pub choice: Option<Box<ChoiceStatement>>,
}

/// The possible side effects of code, which inference must assume if it skips that code.
#[derive(Clone, Default)]
pub struct Footprint {
    pub assigned_locals: Vec<usize>,
    pub writes_state: bool,
    /// Each `Leave` and `Return` that exits the code.
    pub jumps: Vec<Interrupt>,
    pub captures_requirements: bool,
    pub has_guards: bool,
    pub has_combinations: bool,
}

impl Footprint {
    pub fn merge(&mut self, other: &Footprint) {
        self.assigned_locals.extend(&other.assigned_locals);
        self.writes_state |= other.writes_state;
        self.jumps.extend(&other.jumps);
        self.captures_requirements |= other.captures_requirements;
        self.has_guards |= other.has_guards;
        self.has_combinations |= other.has_combinations;
    }
}

impl Routine {
    pub fn run(
        &self,
        interpreter: &mut Interpreter<'_>,
        arguments: &[(Word, LocalBinding)],
    ) -> EvalResult<()> {
        interpreter
            .run_in_frame(arguments, self.frame_size, |interpreter| self.run_in_frame(interpreter))
    }

    pub fn run_in_frame(&self, interpreter: &mut Interpreter<'_>) -> EvalResult<()> {
        let result = if interpreter.inference.is_active() {
            let instructions = trim_to_last_constraint(&self.block.0);
            let result = interpreter
                .run_in_jump_scope(|interpreter| run_for_inference(instructions, interpreter));
            let is_truncated = instructions.len() < self.block.0.len();
            match result {
                Err(Interrupt::Unknown(cause)) => {
                    interpreter.inference.record_skipped_writes(&self.footprint, cause)
                }
                Ok(()) if is_truncated => {
                    interpreter.inference.record_skipped_writes(&self.footprint, NO_UNKNOWN)
                }
                _ => {
                    return result.or_else(|interrupt| {
                        if interrupt == Interrupt::Return { Ok(()) } else { Err(interrupt) }
                    });
                }
            }
            Ok(())
        } else {
            self.block.run(interpreter)
        };
        if result == Err(Interrupt::Return) { Ok(()) } else { result }
    }
}

impl Block {
    #[inline]
    pub fn run(&self, interpreter: &mut Interpreter<'_>) -> EvalResult<()> {
        if interpreter.inference.is_active() {
            return run_for_inference(&self.0, interpreter);
        }
        for (index, instruction) in self.0.iter().enumerate() {
            if let Some(choice) = &instruction.choice {
                let remaining = &self.0[index + 1..];
                if interpreter.is_in_observed_rule()
                    && interpreter.infer_observed_choice(choice, &|interpreter| {
                        run_for_inference(remaining, interpreter)
                    })?
                {
                    continue;
                }
                if choice.is_unconstrained {
                    let (ChoiceStatement { local, ty, span, .. }, guards) =
                        (&**choice, trim_to_last_constraint(remaining));
                    interpreter.choose_local(*local, ty, *span, &|interpreter| {
                        run_for_inference(guards, interpreter)
                    })?;
                }
            }
            (instruction.run)(interpreter)?;
        }
        Ok(())
    }
}

/// Returns `instructions` without the suffix that does not constrain any domain.
fn trim_to_last_constraint(instructions: &[Instruction]) -> &[Instruction] {
    let last = instructions.iter().rposition(|instruction| {
        instruction.footprint.has_guards || instruction.footprint.has_combinations
    });
    &instructions[..last.map_or(0, |last| last + 1)]
}

fn run_for_inference(
    instructions: &[Instruction],
    interpreter: &mut Interpreter<'_>,
) -> EvalResult<()> {
    for instruction in instructions {
        let result = if instruction.choice.as_ref().is_some_and(|choice| choice.is_unconstrained) {
            Err(Interrupt::Unknown(NO_UNKNOWN))
        } else {
            (instruction.run)(interpreter)
        };
        let Err(Interrupt::Unknown(cause)) = result else {
            result?;
            continue;
        };
        for &local in &instruction.footprint.assigned_locals {
            interpreter.set_binding(local, LocalBinding::DependsOn(cause));
        }
        interpreter.inference.record_skipped_code(&instruction.footprint, cause);
    }
    Ok(())
}

impl Interpreter<'_> {
    /// Assigns `local` a nondeterministic choice among the values that `guards` allow.
    pub fn choose_local(
        &mut self,
        local: usize,
        ty: &Type,
        span: Span,
        guards: &dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    ) -> EvalResult<()> {
        let unknown = self.inference.add_unknown(ty, "this choice".into(), span);
        self.set_binding(local, LocalBinding::Unknown(unknown));
        self.as_solver().choose_values(&ConstraintProblem::new(&[unknown], guards))?;
        let word = self.get_unknown_value(unknown)?;
        self.set_local(local, word);
        Ok(())
    }
}
