//! Constant expressions with `decimal` literals, such as `0.1m + 0.2m`.
//!
//! Cord has no `decimal` type. Such an expression is evaluated exactly while checking, and must
//! then be compared, cast or appended to a string. A result that C# would round is an error.

use std::cmp::Ordering;
use std::fmt::{Display, Formatter};

use cord_model::ir::{BinaryOperator, Expression};
use cord_model::{IntType, Span, Type};
use cord_syntax::ast::{self, Binary, ExpressionKind as NodeKind, Literal, Unary};

use super::type_queries::{is_real, strip_nullable};
use super::{BodyChecker, build};
use crate::reporter::Report;

/// The limits of .NET's `decimal`.
const MAX_SCALE: u32 = 28;
const MANTISSA_BITS: u32 = 96;

/// Whether C# gives `node` the type `decimal`.
pub(super) fn is_decimal(node: &ast::Expression) -> bool {
    use Binary::{Add, Divide, Multiply, Remainder, Subtract};
    match &node.kind {
        NodeKind::Literal(Literal::Decimal(_)) => true,
        NodeKind::Unary { operator: Unary::Negate | Unary::Plus, operand } => is_decimal(operand),
        NodeKind::Binary {
            operator: Add | Subtract | Multiply | Divide | Remainder,
            left,
            right,
        } => (is_decimal(left) || is_decimal(right)) && !has_string_literal(left),
        _ => false,
    }
}

/// Whether `node` is a string literal or a concatenation that starts with one.
fn has_string_literal(node: &ast::Expression) -> bool {
    match &node.kind {
        NodeKind::Binary { left, .. } => has_string_literal(left),
        kind => matches!(kind, NodeKind::Literal(Literal::String(_))),
    }
}

/// `mantissa` / 10^`scale`. Each operation returns `None` if its result is not representable.
#[derive(Clone, Copy)]
struct Decimal {
    mantissa: i128,
    scale: u32,
}

impl Decimal {
    fn new(mantissa: i128, scale: u32) -> Option<Self> {
        let is_compatible = scale <= MAX_SCALE && mantissa.unsigned_abs() < 1 << MANTISSA_BITS;
        is_compatible.then_some(Self { mantissa, scale })
    }

    fn parse(numeral: &str) -> Option<Self> {
        let (digits, exponent) = numeral.split_once('e').unwrap_or((numeral, "0"));
        let fraction_length = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let scale = fraction_length as i64 - i64::from(exponent.parse::<i32>().ok()?);
        let factor = 10_i128.checked_pow((-scale).max(0).try_into().ok()?)?;
        let mantissa = digits.replace('.', "").parse::<i128>().ok()?.checked_mul(factor)?;
        Self::new(mantissa, scale.max(0).try_into().ok()?)
    }

    /// The mantissas of both numbers at the greater scale, and that scale.
    fn align_scales(self, other: Self) -> Option<(i128, i128, u32)> {
        let scale = self.scale.max(other.scale);
        let rescale = |number: Self| number.mantissa.checked_mul(10_i128.pow(scale - number.scale));
        Some((rescale(self)?, rescale(other)?, scale))
    }

    /// The integer part, and the fraction at the maximum scale.
    fn split_fraction(self) -> (i128, i128) {
        let unit = 10_i128.pow(self.scale);
        (self.mantissa / unit, self.mantissa % unit * 10_i128.pow(MAX_SCALE - self.scale))
    }

    fn apply_operator(self, operator: Binary, other: Self) -> Option<Self> {
        if operator == Binary::Multiply {
            return Self::new(self.mantissa.checked_mul(other.mantissa)?, self.scale + other.scale);
        }
        let (left, right, scale) = self.align_scales(other)?;
        match operator {
            Binary::Add => Self::new(left.checked_add(right)?, scale),
            Binary::Subtract => Self::new(left.checked_sub(right)?, scale),
            Binary::Remainder => Self::new(left.checked_rem(right)?, scale),
            _ => (self.scale.saturating_sub(other.scale)..=MAX_SCALE).find_map(|scale| {
                let dividend = left.checked_mul(10_i128.pow(scale))?;
                (dividend.checked_rem(right)? == 0).then(|| Self::new(dividend / right, scale))?
            }),
        }
    }
}

impl Display for Decimal {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> std::fmt::Result {
        let (sign, scale) = (if self.mantissa < 0 { "-" } else { "" }, self.scale as usize);
        let digits = format!("{:01$}", self.mantissa.abs(), scale + 1);
        let (integer, fraction) = digits.split_at(digits.len() - scale);
        write!(formatter, "{sign}{integer}{}{fraction}", if scale == 0 { "" } else { "." })
    }
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn compare_decimals(
        &mut self,
        operator: BinaryOperator,
        left: &'a ast::Expression,
        right: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let (left, right) = (self.evaluate_decimal(left)?, self.evaluate_decimal(right)?);
        let order = left.split_fraction().cmp(&right.split_fraction());
        Some(build::boolean(operator.apply_comparison(order, Ordering::Equal)?, span))
    }

    pub(super) fn cast_decimal(
        &mut self,
        node: &'a ast::Expression,
        ty: &Type,
        span: Span,
    ) -> Option<Expression> {
        let decimal = self.evaluate_decimal(node)?;
        let value = match strip_nullable(ty) {
            Type::String => build::string(&decimal.to_string(), span),
            real if is_real(real) => build::real(decimal.to_string().parse().ok()?, real, span),
            _ => {
                let (integer, _) = decimal.split_fraction();
                let int = if integer < 0 { IntType::Long } else { IntType::ULong };
                if !int.range().contains(&integer) {
                    return self
                        .fail_with_message(span, format!("{decimal} does not fit in `{ty}`"));
                }
                build::integer(integer, int, span)
            }
        };
        self.cast_value(value, ty, span)
    }

    pub(super) fn reject_decimal<T>(&mut self, span: Span) -> Option<T> {
        let message = "a `decimal` can only be combined with constants, then compared or cast";
        self.fail_with_hint(span, message, "use `double`, or an integer in the smallest unit")
    }

    fn evaluate_decimal(&mut self, node: &'a ast::Expression) -> Option<Decimal> {
        let exact = match &node.kind {
            NodeKind::Literal(Literal::Decimal(numeral)) => Decimal::parse(numeral),
            NodeKind::Unary { operator, operand } if is_decimal(node) => {
                let Decimal { mantissa, scale } = self.evaluate_decimal(operand)?;
                Decimal::new(if *operator == Unary::Negate { -mantissa } else { mantissa }, scale)
            }
            NodeKind::Binary { operator, left, right } if is_decimal(node) => {
                let (left, right) = (self.evaluate_decimal(left)?, self.evaluate_decimal(right)?);
                left.apply_operator(*operator, right)
            }
            _ => match build::as_integer(&self.infer_value(node, None)?) {
                Some(integer) => Decimal::new(integer, 0),
                None => return self.reject_decimal(node.span),
            },
        };
        exact.or_else(|| {
            self.fail_with_message(
                node.span,
                "this value is not exactly representable as a `decimal`",
            )
        })
    }
}
