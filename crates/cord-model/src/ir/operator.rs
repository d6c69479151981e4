//! Binary operators, and the arithmetic that constant folding and the evaluator share.

use crate::{IntType, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    /// `Math.Min`.
    Min,
    /// `Math.Max`.
    Max,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl BinaryOperator {
    /// `None` unless this is a comparison. Floating-point operands compare as in IEEE 754.
    #[inline]
    pub fn apply_comparison<T: PartialOrd>(self, left: T, right: T) -> Option<bool> {
        Some(match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
            _ => return None,
        })
    }

    /// Integer arithmetic, for both constant folding and evaluation. Returns `None` if there is no
    /// integer result, as for a division by zero or a comparison.
    #[inline]
    pub fn apply_to_integers(self, left: i128, right: i128) -> Option<i128> {
        let shift = || u32::try_from(right).ok().filter(|&bits| bits < 64);
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::And => Some(left & right),
            Self::Or => Some(left | right),
            Self::Xor => Some(left ^ right),
            Self::ShiftLeft => left.checked_mul(1 << shift()?),
            Self::ShiftRight => Some(left >> shift()?),
            Self::Min => Some(left.min(right)),
            Self::Max => Some(left.max(right)),
            Self::Equal
            | Self::NotEqual
            | Self::Less
            | Self::LessOrEqual
            | Self::Greater
            | Self::GreaterOrEqual => None,
        }
    }

    /// Floating-point arithmetic, or `None` for an operator that is not arithmetic. For `float`
    /// operands, [`round_real`] of this result equals the single-precision result.
    #[inline]
    pub fn apply_to_reals(self, left: f64, right: f64) -> Option<f64> {
        Some(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
            Self::Min | Self::Max if left.is_nan() || right.is_nan() => f64::NAN,
            // The total order puts -0.0 below 0.0, as .NET does.
            Self::Min => std::cmp::min_by(left, right, f64::total_cmp),
            Self::Max => std::cmp::max_by(left, right, f64::total_cmp),
            _ => return None,
        })
    }
}

/// Discards the bits of `number` that do not fit in `ty`, as a left shift does.
#[inline]
pub fn wrap_integer(number: i128, ty: IntType) -> i128 {
    let minimum = *ty.range().start();
    minimum + (number - minimum).rem_euclid(1 << ty.bits())
}

/// Rounds to the precision of `ty`, which is `float` or `double`. All NaNs become the same NaN.
#[inline]
pub fn round_real(real: f64, ty: &Type) -> f64 {
    match ty {
        _ if real.is_nan() => f64::NAN,
        Type::Float => (real as f32).into(),
        _ => real,
    }
}

/// The `float` or `double` that is nearest to `number`, with a single rounding.
pub fn convert_integer_to_real(number: i128, ty: &Type) -> f64 {
    if *ty == Type::Float { (number as f32).into() } else { number as f64 }
}
