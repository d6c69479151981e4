//! `Math`, and the predicates of `double` and `float`.

use cord_model::ir::{BinaryOperator as Operator, Expression, ExpressionKind as Kind, Statement};
use cord_model::{IntType, Span, Type};
use cord_syntax::ast;

use super::conversions::{convert_value, get_promoted_type};
use super::effects::CodeContext;
use super::type_queries::{is_numeric, is_real, is_widening};
use super::{BodyChecker, build};
use crate::reporter::Report;

/// The parameter type of the .NET overload that takes `arguments`. Unlike the operators, `Math`
/// has overloads for integers of fewer than 32 bits.
fn select_overload(arguments: &[Expression], is_signed_only: bool) -> Option<Type> {
    use IntType::{Byte, Int, Long, SByte, Short, UShort};
    let candidates: &[IntType] =
        if is_signed_only { &[SByte, Short, Int, Long] } else { &[SByte, Byte, Short, UShort] };
    let accepts_all = |ty: &Type| arguments.iter().all(|argument| is_widening(&argument.ty, ty));
    let narrow = candidates.iter().copied().map(Type::Int).find(accepts_all);
    narrow.or_else(|| get_promoted_type(&arguments.iter().collect::<Vec<_>>()))
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn call_math_function(
        &mut self,
        name: &ast::Name,
        arguments: &[&'a ast::Expression],
        span: Span,
    ) -> Option<Expression> {
        let values =
            self.check_each(arguments, |this, node| match this.infer_value(node, None)? {
                value if is_numeric(&value.ty) => Some(value),
                value => this.fail_with_message(
                    node.span,
                    format!("expected a number, found `{}`", value.ty),
                ),
            })?;
        let Some(ty) = select_overload(&values, name.text == "Abs") else {
            let message = format!("the arguments of `Math.{name}` have no common type");
            return self.fail_with_hint(span, message, "cast them to one integer type");
        };
        let values: Vec<_> = values.into_iter().map(|value| convert_value(value, &ty)).collect();
        let mut prelude = Vec::new();
        let result = match (name.text.as_str(), &values[..]) {
            ("Min", [left, right]) => self.select_extreme(Operator::Min, left, right, span)?,
            ("Max", [left, right]) => self.select_extreme(Operator::Max, left, right, span)?,
            ("Abs", [value]) if matches!(ty, Type::Int(int) if !int.is_signed()) => value.clone(),
            ("Abs", [value]) => {
                let value = self.frame.evaluate_once(value.clone(), &mut prelude);
                let negated = build::expression(Kind::Negate(value.clone()), ty, span);
                build::binary(Operator::Max, value, negated)
            }
            ("Clamp", [value, minimum, maximum]) => {
                let operands = [value, minimum, maximum]
                    .map(|operand| self.frame.evaluate_once(operand.clone(), &mut prelude));
                self.clamp_value(operands, span)?
            }
            _ => return self.fail_argument_count("Math", name, arguments.len()),
        };
        Some(build::with_prelude(prelude, result))
    }

    /// A call is not a constant in C#, so it is folded only where a constant is required.
    fn select_extreme(
        &mut self,
        operator: Operator,
        left: &Expression,
        right: &Expression,
        span: Span,
    ) -> Option<Expression> {
        if self.frame.context == CodeContext::Constant {
            self.fold_or_build_binary(operator, left.clone(), right.clone(), span)
        } else {
            Some(build::binary(operator, left.clone(), right.clone()))
        }
    }

    /// The operands are leaves of one type.
    fn clamp_value(&mut self, operands: [Expression; 3], span: Span) -> Option<Expression> {
        let [value, minimum, maximum] = operands;
        let compare = |operator, left: &Expression, right: &Expression| {
            build::binary(operator, left.clone(), right.clone())
        };
        let clamped = if is_real(&value.ty) {
            // `Min` and `Max` would propagate a NaN bound and order the two zeros.
            let is_above = compare(Operator::Greater, &value, &maximum);
            let limited = build::conditional(is_above, maximum.clone(), value.clone());
            build::conditional(compare(Operator::Less, &value, &minimum), minimum.clone(), limited)
        } else {
            let raised = self.select_extreme(Operator::Max, &value, &minimum, span)?;
            self.select_extreme(Operator::Min, &raised, &maximum, span)?
        };
        let is_empty = self.fold_or_build_binary(Operator::Greater, minimum, maximum, span)?;
        if build::as_boolean(&is_empty) == Some(false) {
            return Some(clamped);
        }
        let message = build::string("the minimum of `Math.Clamp` exceeds its maximum", span);
        let assertion = Statement::Assert(build::boolean(false, span), Some(message));
        let function = self.add_function("Clamp", vec![assertion], span);
        let failure = build::expression(Kind::Call(function, Vec::new()), value.ty, span);
        Some(build::conditional(is_empty, failure, clamped))
    }

    /// `IsNaN`, `IsInfinity` or `IsFinite`.
    pub(super) fn classify_real(
        &mut self,
        class: &str,
        name: &ast::Name,
        arguments: &[&'a ast::Expression],
        span: Span,
    ) -> Option<Expression> {
        let &[argument] = arguments else {
            return self.fail_argument_count(class, name, arguments.len());
        };
        let ty = if class == "float" { Type::Float } else { Type::Double };
        let (value, mut prelude) = (self.check_expression(argument, &ty)?, Vec::new());
        let value = self.frame.evaluate_once(value, &mut prelude);
        let negated = build::expression(Kind::Negate(value.clone()), ty.clone(), span);
        let magnitude = build::binary(Operator::Max, value.clone(), negated);
        let infinity = build::real(f64::INFINITY, &ty, span);
        let test = match name.text.as_str() {
            "IsNaN" => build::binary(Operator::NotEqual, value.clone(), value),
            "IsInfinity" => build::binary(Operator::Equal, magnitude, infinity),
            _ => build::binary(Operator::Less, magnitude, infinity),
        };
        Some(build::with_prelude(prelude, test))
    }
}
