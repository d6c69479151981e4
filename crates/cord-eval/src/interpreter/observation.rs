//! Infers the system's choices from its observed outputs.
//!
//! In `choose long id where id > last; return id + 1;` the choice has no finite domain. If the
//! system returned 8, the rest of the block is run with `id` unknown, and `return` acts as the
//! guard `id + 1 == 8`. That leaves one value, with which the rule then runs concretely.

use cord_model::{Span, Type};

use super::{Closure, EvalResult, Interpreter, Interrupt};
use crate::domains::{GuardConstraint, LocalBinding};
use crate::values::{PartialValue, Word};

/// What is known about the step that is being applied.
#[derive(Default)]
pub struct Observation {
    /// Whether a concrete step is being applied, so that no arguments are generated.
    pub is_active: bool,
    /// The observed value of each parameter, then of the result.
    pub outputs: Vec<PartialValue>,
    /// For each local of the running rule: the observed value, if no assignment to the local can be
    /// overwritten. Empty outside a rule.
    pub rule_outputs: Vec<PartialValue>,
}

/// A statement that lets the system choose the value of a local.
pub struct ChoiceStatement {
    pub local: usize,
    pub ty: Type,
    pub span: Span,
    /// Whether the statement has no domain of its own, so that the guards after it supply one.
    pub is_unconstrained: bool,
    /// Runs instead of the statement once the local has a value, and returns whether that value is
    /// allowed.
    pub is_allowed: Closure<bool>,
}

/// How an output is composed from expressions.
pub enum OutputShape {
    /// A list with these parts, which follow the position if it is a variant.
    List {
        ty: Type,
        variant: Option<Word>,
        parts: Vec<OutputShape>,
    },
    Conditional(Closure, Box<[OutputShape; 2]>),
    /// The constraints implied by the expression being equal to the output's local.
    Leaf(Vec<GuardConstraint>),
}

impl OutputShape {
    /// Narrows the unknowns to the values for which the output can be `observed`. It overwrites
    /// `local`, which holds the output.
    pub fn narrow_to_observed(
        &self,
        interpreter: &mut Interpreter<'_>,
        local: usize,
        observed: &PartialValue,
    ) -> EvalResult<()> {
        match self {
            Self::List { ty, variant, parts } => {
                let Some(mut values) = observed.split_parts(interpreter.pool, ty) else {
                    return Ok(());
                };
                // The empty list encodes a first variant without a payload.
                let position = variant
                    .map(|_| if values.is_empty() { Some(0) } else { values.remove(0).as_known() });
                if position != variant.map(Some) || values.len() != parts.len() {
                    return Err(Interrupt::Disabled);
                }
                parts.iter().zip(&values).try_for_each(|(part, value)| {
                    part.narrow_to_observed(interpreter, local, value)
                })
            }
            Self::Conditional(condition, branches) => match condition(interpreter) {
                Ok(word) => branches[usize::from(word == 0)].narrow_to_observed(
                    interpreter,
                    local,
                    observed,
                ),
                Err(_) => Ok(()),
            },
            Self::Leaf(guards) => {
                let Some(word) = observed.as_known() else { return Ok(()) };
                interpreter.set_local(local, word);
                guards.iter().try_for_each(|guard| guard.narrow_domains(interpreter))
            }
        }
    }
}

impl Interpreter<'_> {
    /// Whether the running code is the body of a rule whose outputs were observed.
    #[inline]
    pub fn is_in_observed_rule(&self) -> bool {
        !self.observation.rule_outputs.is_empty() && self.call_depth == 0
    }

    /// Assigns the only value of `choice` with which `continuation` can produce the observed
    /// outputs. Returns `false` if there may be several.
    pub(super) fn infer_observed_choice(
        &mut self,
        choice: &ChoiceStatement,
        continuation: &dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    ) -> EvalResult<bool> {
        let word = match self.observation.rule_outputs.get(choice.local) {
            Some(&PartialValue::Known(word)) => word,
            _ => {
                let unknown =
                    self.inference.add_unknown(&choice.ty, "this choice".into(), choice.span);
                let binding = self.get_binding(choice.local);
                self.set_binding(choice.local, LocalBinding::Unknown(unknown));
                let word = self.as_solver().find_only_value(unknown, continuation);
                self.set_binding(choice.local, binding);
                let Some(word) = word? else { return Ok(false) };
                word
            }
        };
        self.set_local(choice.local, word);
        if (choice.is_allowed)(self)? { Ok(true) } else { Err(Interrupt::Disabled) }
    }
}
