//! Arithmetic and conversions. A result that does not fit its type is an error state.

use cord_model::ir::{
    BinaryOperator, Expression, convert_integer_to_real, round_real, wrap_integer,
};
use cord_model::{Span, Type};

use super::Compiler;
use super::query::convert_collection;
use super::to_string::format_value;
use crate::interpreter::{Closure, EvalResult, Interpreter};
use crate::values::{Word, decode_number, encode_number, get_number_range};

const NEGATIVE_ZERO: Word = (-0.0_f64).to_bits();

impl Compiler<'_> {
    pub(super) fn compile_not(&mut self, operand: &Expression) -> Closure {
        let all_bits = match &operand.ty {
            Type::Int(int) if int.is_signed() => Word::MAX,
            Type::Int(int) => *int.range().end() as Word,
            Type::Flags(declared) => {
                declared.members.iter().fold(0, |bits, member| bits | member.number as Word)
            }
            _ => 1,
        };
        let operand = self.compile_expression(operand);
        Box::new(move |interpreter| Ok(!operand(interpreter)? & all_bits))
    }

    pub(super) fn compile_negation(&mut self, operand: &Expression, span: Span) -> Closure {
        let (ty, operand) = (operand.ty.clone(), self.compile_with_zero_sign(operand));
        if is_real(&ty) {
            return Box::new(move |interpreter| {
                Ok(round_real(-f64::from_bits(operand(interpreter)?), &ty).to_bits())
            });
        }
        Box::new(move |interpreter| {
            operand(interpreter).and_then(|word| {
                evaluate_arithmetic(
                    interpreter,
                    BinaryOperator::Subtract,
                    (&ty, 0),
                    (&ty, word),
                    span,
                )
            })
        })
    }

    pub(super) fn compile_conversion(
        &mut self,
        operand: &Expression,
        to: Type,
        span: Span,
    ) -> Closure {
        let (from, operand) = (operand.ty.clone(), self.compile_with_zero_sign(operand));
        Box::new(move |interpreter| {
            operand(interpreter).and_then(|word| convert_value(interpreter, &from, word, &to, span))
        })
    }
}

/// Whether `ty` is `float` or `double`, nullable or not.
pub(super) fn is_real_or_nullable_real(ty: &Type) -> bool {
    is_real(ty) || matches!(ty, Type::Nullable(item) if is_real(item))
}

/// Replaces a result of -0.0 with 0.0. Labels, fields and collection items compare by word, so
/// they must hold one zero; only variables and intermediate results keep the sign.
pub(super) fn clear_zero_sign(value: Closure, ty: &Type) -> Closure {
    if is_real(ty) {
        Box::new(move |interpreter| {
            value(interpreter).map(|word| if word == NEGATIVE_ZERO { 0 } else { word })
        })
    } else if is_real_or_nullable_real(ty) {
        Box::new(move |interpreter| {
            let word = value(interpreter)?;
            let is_negative_zero = interpreter.pool.get_items(word) == [1, NEGATIVE_ZERO];
            Ok(if is_negative_zero { interpreter.intern(&[1, 0]) } else { word })
        })
    } else {
        value
    }
}

/// Compiles a comparison or an arithmetic operation on floating-point operands of type `ty`, which
/// is nullable only for `==` and `!=`.
pub(super) fn compile_real_operation(
    operator: BinaryOperator,
    ty: Type,
    left: Closure,
    right: Closure,
) -> Closure {
    let is_nullable = !is_real(&ty);
    Box::new(move |interpreter| {
        let words = [left(interpreter)?, right(interpreter)?];
        let [left, right] = words.map(|word| {
            let bits =
                if is_nullable { interpreter.pool.get_items(word).get(1) } else { Some(&word) };
            bits.copied().map(f64::from_bits)
        });
        let result = left.zip(right).and_then(|(left, right)| operator.apply_to_reals(left, right));
        Ok(match result {
            Some(real) => round_real(real, &ty).to_bits(),
            None => (operator.apply_comparison(left, right) == Some(true)).into(),
        })
    })
}

#[inline]
pub(super) fn evaluate_arithmetic(
    interpreter: &mut Interpreter<'_>,
    operator: BinaryOperator,
    (ty, left): (&Type, Word),
    (right_type, right): (&Type, Word),
    span: Span,
) -> EvalResult {
    if is_real(ty) {
        let result = operator.apply_to_reals(f64::from_bits(left), f64::from_bits(right));
        return Ok(round_real(result.unwrap_or(f64::NAN), ty).to_bits());
    }
    let (left, right) = (decode_number(ty, left), decode_number(right_type, right));
    match (operator.apply_to_integers(left, right), operator, ty) {
        (Some(shifted), BinaryOperator::ShiftLeft, Type::Int(int)) => {
            Ok(wrap_integer(shifted, *int) as Word)
        }
        // As in C#, `%` overflows where the quotient does.
        (Some(_), BinaryOperator::Remainder, _) if right == -1 => {
            encode_checked(interpreter, ty, -left, span).map(|_| 0)
        }
        (Some(result), ..) => encode_checked(interpreter, ty, result, span),
        (None, BinaryOperator::Divide | BinaryOperator::Remainder, _) => {
            interpreter.raise_model_error(span, "division by zero")
        }
        (None, ..) => {
            interpreter.raise_model_error(span, format!("overflow: the result does not fit `{ty}`"))
        }
    }
}

#[inline]
fn encode_checked(
    interpreter: &mut Interpreter<'_>,
    ty: &Type,
    number: i128,
    span: Span,
) -> EvalResult {
    encode_number(ty, number).map_or_else(
        || interpreter.raise_model_error(span, format!("overflow: {number} does not fit `{ty}`")),
        Ok,
    )
}

fn is_real(ty: &Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

fn convert_value(
    interpreter: &mut Interpreter<'_>,
    from: &Type,
    word: Word,
    to: &Type,
    span: Span,
) -> EvalResult {
    let pool = interpreter.pool;
    match to {
        _ if from == to => Ok(word),
        Type::String => Ok(pool.intern_text(&format_value(pool.decode_value(from, word), from))),
        Type::Nullable(to) => match (from, pool.get_items(word)) {
            (Type::Nullable(from), &[variant, item]) => {
                let item = convert_value(interpreter, from, item, to, span)?;
                Ok(interpreter.intern(&[variant, item]))
            }
            _ => Ok(word),
        },
        _ if is_real(to) && is_real(from) => Ok(round_real(f64::from_bits(word), to).to_bits()),
        _ if is_real(to) => Ok(convert_integer_to_real(decode_number(from, word), to).to_bits()),
        _ if is_real(from) && f64::from_bits(word).is_nan() => {
            interpreter.raise_model_error(span, format!("NaN does not fit `{to}`"))
        }
        _ if is_real(from) => encode_checked(interpreter, to, f64::from_bits(word) as i128, span),
        _ if get_number_range(to).is_some() => {
            encode_checked(interpreter, to, decode_number(from, word), span)
        }
        _ => convert_collection(interpreter, from, word, to, span),
    }
}
