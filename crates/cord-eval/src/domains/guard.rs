//! The constraints on unknowns that are derived from a guard which cannot be evaluated yet.

use cord_model::Type;

use super::{DomainInference, LocalBinding, UnknownId};
use crate::interpreter::{Closure, EvalResult, Interpreter, Interrupt, Matcher, SlotId};
use crate::values::decode_number;

/// The maximum number of bound propagation rounds. More only help with long chains of inequalities.
const PROPAGATION_ROUNDS: usize = 64;

pub enum GuardConstraint {
    All(Vec<GuardConstraint>),
    Any(Vec<GuardConstraint>),
    /// A condition, and the constraints to apply if it cannot be evaluated.
    Condition(Closure, Vec<GuardConstraint>),
    Matches(VariablePath, Matcher),
    /// The linear expression is at most this limit.
    AtMost(LinearExpression, i128),
}

/// A local or a variable, or a field of one.
pub enum VariablePath {
    Local(usize),
    Variable(SlotId),
    Field(Box<VariablePath>, usize),
}

pub enum LinearExpression {
    Term(Closure, Type, Option<VariablePath>),
    Sum(Box<[LinearExpression; 2]>),
    Negated(Box<LinearExpression>),
    Product(Box<[LinearExpression; 2]>),
}

/// The sum of each unknown times its factor, plus the constant, is at most zero.
#[derive(Clone, Default)]
pub struct Inequality {
    terms: Vec<(UnknownId, i128)>,
    constant: i128,
}

impl GuardConstraint {
    pub fn narrow_domains(&self, interpreter: &mut Interpreter<'_>) -> EvalResult<()> {
        match self {
            GuardConstraint::All(guards) => {
                guards.iter().try_for_each(|guard| guard.narrow_domains(interpreter))
            }
            GuardConstraint::Any(guards) => {
                interpreter.as_solver().narrow_by_any(guards.len(), &|interpreter, index| {
                    guards[index].narrow_domains(interpreter)
                })
            }
            GuardConstraint::Condition(condition, constraints) => match condition(interpreter) {
                Ok(0) => Err(Interrupt::Disabled),
                Err(Interrupt::Unknown(_)) => constraints
                    .iter()
                    .try_for_each(|constraint| constraint.narrow_domains(interpreter)),
                Err(Interrupt::Abort) => Err(Interrupt::Abort),
                // An earlier operand that is still unknown may short-circuit an error here.
                _ => Ok(()),
            },
            GuardConstraint::Matches(path, matcher) => path
                .find_unknown(interpreter)
                .map_or(Ok(()), |unknown| matcher.narrow_unknown(interpreter, unknown)),
            GuardConstraint::AtMost(sum, limit) => {
                if let Some(mut inequality) = sum.to_inequality(interpreter) {
                    inequality.constant -= limit;
                    interpreter.inference.tighten_bounds(&inequality)?;
                    interpreter.inference.inequalities.push(inequality);
                }
                Ok(())
            }
        }
    }
}

impl VariablePath {
    pub fn find_unknown(&self, interpreter: &mut Interpreter<'_>) -> Option<UnknownId> {
        match self {
            VariablePath::Local(local) => {
                if let LocalBinding::Unknown(unknown) = interpreter.get_binding(*local) {
                    Some(unknown)
                } else {
                    None
                }
            }
            VariablePath::Variable(slot) => interpreter.get_variable_unknown(*slot),
            VariablePath::Field(parent, index) => {
                let parent = parent.find_unknown(interpreter)?;
                interpreter.inference.get_unknown(parent).parts.get(*index).copied()
            }
        }
    }
}

impl LinearExpression {
    /// Converts this to `expression <= 0`, or returns `None` if it is not linear in the unknowns.
    fn to_inequality(&self, interpreter: &mut Interpreter<'_>) -> Option<Inequality> {
        match self {
            LinearExpression::Term(value, ty, path) => match value(interpreter) {
                Ok(word) => {
                    Some(Inequality { terms: Vec::new(), constant: decode_number(ty, word) })
                }
                Err(_) => Some(Inequality {
                    terms: vec![(path.as_ref()?.find_unknown(interpreter)?, 1)],
                    constant: 0,
                }),
            },
            LinearExpression::Negated(inner) => inner.to_inequality(interpreter)?.scale_by(-1),
            LinearExpression::Sum(operands) => {
                let (mut sum, right) = (
                    operands[0].to_inequality(interpreter)?,
                    operands[1].to_inequality(interpreter)?,
                );
                sum.terms.extend(right.terms);
                sum.constant = sum.constant.checked_add(right.constant)?;
                Some(sum)
            }
            LinearExpression::Product(operands) => {
                match (
                    operands[0].to_inequality(interpreter)?,
                    operands[1].to_inequality(interpreter)?,
                ) {
                    (factor, other) | (other, factor) if factor.terms.is_empty() => {
                        other.scale_by(factor.constant)
                    }
                    _ => None,
                }
            }
        }
    }
}

impl Inequality {
    /// Multiplies by `multiplier`. Factors must fit in 32 bits, so that no sum of bounds overflows.
    fn scale_by(mut self, multiplier: i128) -> Option<Self> {
        for (_, factor) in &mut self.terms {
            *factor = i32::try_from(factor.checked_mul(multiplier)?).ok()?.into();
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self.constant = self
            .constant
            .checked_mul(multiplier)
            .filter(|constant| constant.unsigned_abs() < 1 << 100)?;
        Some(self)
    }
}

impl DomainInference<'_> {
    /// Propagates bounds between inequalities: `0 <= x`, `x < y` and `y <= 5` bound both `x` and
    /// `y`.
    pub(super) fn propagate_bounds(&mut self) -> EvalResult<()> {
        let multivariate: Vec<_> = self
            .inequalities
            .iter()
            .filter(|inequality| inequality.terms.len() > 1)
            .cloned()
            .collect();
        for _ in 0..PROPAGATION_ROUNDS {
            if !multivariate.iter().try_fold(false, |changed, inequality| {
                Ok(self.tighten_bounds(inequality)? | changed)
            })? {
                break;
            }
        }
        Ok(())
    }

    fn tighten_bounds(&mut self, inequality: &Inequality) -> EvalResult<bool> {
        let get_minimum = |&(id, factor): &(UnknownId, i128)| {
            let unknown = self.get_unknown(id);
            let (low, high) = unknown.domain.get_bounds(&unknown.ty)?;
            Some(factor * if factor > 0 { low } else { high })
        };
        let Some(minimums) = inequality.terms.iter().map(get_minimum).collect::<Option<Vec<_>>>()
        else {
            return Ok(false);
        };
        let slack = -inequality.constant - minimums.iter().sum::<i128>();
        let mut changed = false;
        for (&(id, factor), minimum) in inequality.terms.iter().zip(minimums) {
            let bound = (slack + minimum).div_euclid(factor.abs());
            let (low, high) = if factor > 0 { (i128::MIN, bound) } else { (-bound, i128::MAX) };
            changed |= self.narrow_to_range(id, low, high)?;
        }
        Ok(changed)
    }
}
