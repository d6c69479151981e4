//! Unary and binary operators. Constants are folded, since their values affect C#'s typing rules.

use cord_model::ir::{
    BinaryOperator as Operator, CollectionMethod, Expression, ExpressionKind as Kind, Query,
    wrap_integer,
};
use cord_model::{Diagnostic, IntType, Span, Type, Value};
use cord_syntax::ast::{self, Binary, Unary};

use super::conversions::{
    convert_value, get_constant_number, get_promoted_type, is_assignable, promote_small_integer,
};
use super::decimal::is_decimal;
use super::effects::CodeContext;
use super::frame::Access;
use super::type_queries::{
    get_element_type, get_item_type, is_collection, is_number, is_numeric, is_ordered,
    is_plain_enum, strip_nullable,
};
use super::{BodyChecker, build};
use crate::reporter::Report;

fn lower_operator(operator: Binary) -> (Operator, &'static str) {
    match operator {
        Binary::Add => (Operator::Add, "+"),
        Binary::Subtract => (Operator::Subtract, "-"),
        Binary::Multiply => (Operator::Multiply, "*"),
        Binary::Divide => (Operator::Divide, "/"),
        Binary::Remainder => (Operator::Remainder, "%"),
        Binary::ShiftLeft => (Operator::ShiftLeft, "<<"),
        Binary::ShiftRight => (Operator::ShiftRight, ">>"),
        Binary::Less => (Operator::Less, "<"),
        Binary::LessOrEqual => (Operator::LessOrEqual, "<="),
        Binary::Greater => (Operator::Greater, ">"),
        Binary::GreaterOrEqual => (Operator::GreaterOrEqual, ">="),
        Binary::Equal => (Operator::Equal, "=="),
        Binary::NotEqual => (Operator::NotEqual, "!="),
        Binary::BitAnd => (Operator::And, "&"),
        Binary::BitXor => (Operator::Xor, "^"),
        Binary::BitOr => (Operator::Or, "|"),
        Binary::And => (Operator::And, "&&"),
        Binary::Or => (Operator::Or, "||"),
        Binary::Coalesce => (Operator::Or, "??"),
    }
}

/// As in C#, the count is taken modulo the bit `width` of the left operand.
fn mask_shift_count(count: Expression, width: u32) -> Expression {
    let mask = i128::from(width - 1);
    let literal =
        |number| build::expression(Kind::Literal(Value::Int(number)), count.ty.clone(), count.span);
    match build::as_integer(&count) {
        Some(number) => literal(number & mask),
        None => build::binary(Operator::And, count.clone(), literal(mask)),
    }
}

fn is_comparison(operator: Binary) -> bool {
    use Binary::*;
    matches!(operator, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
}

/// Whether comparing as `ty` with the constant `value` gives the result of a promoted comparison.
fn is_comparable_as(value: &Expression, ty: &Type) -> bool {
    match (build::as_real(value), get_constant_number(value), ty) {
        (Some(real), _, Type::Float) => f64::from(real as f32) == real,
        (_, Some(number), Type::Int(int)) => int.range().contains(&number),
        _ => false,
    }
}

/// The type to which both operands are converted.
fn get_operand_type(operator: Binary, left: &Expression, right: &Expression) -> Option<Type> {
    let (first, second) = if build::is_constant(left) { (right, left) } else { (left, right) };
    let types = [first, second].map(|side| strip_nullable(&side.ty));
    // Without a conversion around it, a guard can still narrow the domain of its parameter.
    if is_comparison(operator)
        && (first.ty == second.ty || is_numeric(&second.ty) && is_comparable_as(second, types[0]))
    {
        return Some(first.ty.clone());
    }
    if is_comparison(operator) && types[0] == types[1] {
        return Some(build::nullable(types[0]));
    }
    if types.into_iter().all(is_numeric) {
        if *types[0] == first.ty && *types[1] == second.ty {
            return get_promoted_type(&[left, right]);
        }
        let [left, right] = [left, right].map(|side| build::unwrap_nullable(side.clone()));
        return get_promoted_type(&[&left, &right]).map(|ty| build::nullable(&ty));
    }
    let candidates = [
        first.ty.clone(),
        second.ty.clone(),
        build::nullable(&first.ty),
        build::nullable(&second.ty),
    ];
    candidates.into_iter().find(|ty| is_assignable(left, ty) && is_assignable(right, ty))
}

fn is_applicable(operator: Binary, ty: &Type) -> bool {
    use Binary::*;
    match operator {
        Equal | NotEqual => true,
        Less | LessOrEqual | Greater | GreaterOrEqual => is_ordered(ty),
        Add => {
            is_number(ty)
                || matches!(
                    ty,
                    Type::String | Type::Bytes | Type::Sequence(_) | Type::Set(_) | Type::Map(..)
                )
        }
        Subtract => is_number(ty) || matches!(ty, Type::Set(_)),
        Multiply | Divide | Remainder => is_number(ty),
        BitAnd | BitOr => matches!(ty, Type::Bool | Type::Int(_) | Type::Flags(_) | Type::Set(_)),
        BitXor => matches!(ty, Type::Bool | Type::Int(_) | Type::Flags(_)),
        And | Or => *ty == Type::Bool,
        ShiftLeft | ShiftRight | Coalesce => false,
    }
}

/// Whether `operator` is lifted over nullable operands.
fn is_lifted(operator: Binary, left: &Type) -> bool {
    !matches!(operator, Binary::Equal | Binary::NotEqual) && is_ordered(strip_nullable(left))
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_unary(
        &mut self,
        operator: Unary,
        node: &'a ast::Expression,
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        if operator == Unary::Not {
            let operand = self.check_condition(node)?;
            return Some(
                build::as_boolean(&operand)
                    .map_or_else(|| build::not(operand), |value| build::boolean(!value, span)),
            );
        }
        let operand = self.infer_value(node, hint.filter(|_| self.needs_hint(node)))?;
        // These two literals exceed their type's range only before the negation.
        if let (
            Unary::Negate,
            ast::ExpressionKind::Literal(ast::Literal::Integer { value, suffix }),
        ) = (operator, &node.kind)
        {
            let number = -i128::from(*value);
            if number == i32::MIN.into() && suffix.is_none() {
                return Some(build::int(number, span));
            } else if number == i64::MIN.into()
                && matches!(suffix, None | Some(ast::IntegerSuffix::Long))
            {
                return Some(build::integer(number, IntType::Long, span));
            }
        }
        self.lift_over_null([operand], span, |this, [operand]| {
            this.apply_unary_operator(operator, promote_small_integer(operand), span)
        })
    }

    fn apply_unary_operator(
        &mut self,
        operator: Unary,
        mut operand: Expression,
        span: Span,
    ) -> Option<Expression> {
        if operator == Unary::Negate && operand.ty == Type::Int(IntType::UInt) {
            operand = convert_value(operand, &Type::Int(IntType::Long));
        }
        let ty = operand.ty.clone();
        let kind = match (operator, &ty, &*operand.kind) {
            (Unary::Plus, ..) if is_number(&ty) => return Some(operand),
            (Unary::Negate, Type::Int(int), Kind::Literal(Value::Int(number)))
                if int.is_signed() =>
            {
                return self.check_folded_integer(Some(-number), *int, span);
            }
            (Unary::Negate, _, Kind::Literal(Value::Real(real))) => {
                return Some(build::real(-real.0, &ty, span));
            }
            (Unary::Negate, Type::Int(int), _) if int.is_signed() => Kind::Negate(operand),
            (Unary::Negate, Type::Float | Type::Double, _) => Kind::Negate(operand),
            (Unary::Complement, Type::Int(int), Kind::Literal(Value::Int(number))) => {
                Kind::Literal(Value::Int(wrap_integer(!number, *int)))
            }
            (Unary::Complement, Type::Int(_) | Type::Flags(_), _) => Kind::Not(operand),
            _ => {
                let symbol = self.get_text(span).chars().next().unwrap_or('-');
                return self
                    .fail_with_message(span, format!("`{symbol}` does not apply to `{ty}`"));
            }
        };
        Some(build::expression(kind, ty, span))
    }

    fn check_folded_integer(
        &mut self,
        number: Option<i128>,
        ty: IntType,
        span: Span,
    ) -> Option<Expression> {
        match number {
            Some(number) if ty.range().contains(&number) => Some(build::integer(number, ty, span)),
            Some(number) => {
                self.fail_with_message(span, format!("{number} does not fit in `{}`", ty.keyword()))
            }
            None => self
                .fail_with_message(span, "this constant expression divides by zero or overflows"),
        }
    }

    pub(super) fn check_binary(
        &mut self,
        operator: Binary,
        left: &'a ast::Expression,
        right: &'a ast::Expression,
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        if let Binary::And | Binary::Or = operator {
            let (left, right) = (self.check_condition(left), self.check_condition(right));
            let (left, right) = (left?, right?);
            return Some(match build::as_boolean(&left) {
                Some(first)
                    if self.frame.context == CodeContext::Constant
                        || build::is_constant(&right) =>
                {
                    if first == (operator == Binary::Or) {
                        left
                    } else {
                        right
                    }
                }
                _ => build::binary(lower_operator(operator).0, left, right),
            });
        }
        if is_comparison(operator) && (is_decimal(left) || is_decimal(right)) {
            return self.compare_decimals(lower_operator(operator).0, left, right, span);
        }
        let keeps_type = matches!(
            operator,
            Binary::Add | Binary::Subtract | Binary::BitAnd | Binary::BitOr | Binary::BitXor
        );
        let hint = hint.filter(|ty| keeps_type && !is_numeric(strip_nullable(ty)));
        if self.needs_hint(left) && !self.needs_hint(right) {
            let right = self.infer_value(right, hint)?;
            let left = self.infer_value(left, Some(&right.ty))?;
            return self.apply_binary_operator(operator, left, right, span);
        }
        let Some(left) = self.infer_value(left, hint) else {
            // Report the errors of the right operand too.
            return if self.needs_hint(right) {
                None
            } else {
                self.infer_value(right, None).and(None)
            };
        };
        self.check_binary_with_left(operator, left, right, span)
    }

    pub(super) fn check_binary_with_left(
        &mut self,
        operator: Binary,
        left: Expression,
        right: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let right = self.check_right_operand(operator, &left.ty, right)?;
        self.apply_binary_operator(operator, left, right, span)
    }

    pub(super) fn check_right_operand(
        &mut self,
        operator: Binary,
        left_type: &Type,
        right: &'a ast::Expression,
    ) -> Option<Expression> {
        let hint = match (left_type, operator) {
            (Type::String, Binary::Add) if is_decimal(right) => {
                return self.cast_decimal(right, &Type::String, right.span);
            }
            (Type::Map(key, _), Binary::Subtract) => Type::Set(key.clone()),
            (Type::Nullable(item), Binary::Coalesce) if !self.needs_hint(right) => {
                Type::clone(item)
            }
            (ty, _) => ty.clone(),
        };
        self.infer_with_sibling_type(right, Some(&hint))
    }

    pub(super) fn apply_binary_operator(
        &mut self,
        source_operator: Binary,
        left: Expression,
        right: Expression,
        span: Span,
    ) -> Option<Expression> {
        let (operator, symbol) = lower_operator(source_operator);
        let is_shift = matches!(source_operator, Binary::ShiftLeft | Binary::ShiftRight);
        if is_comparison(source_operator) {
            for (value, other) in [(&left, &right), (&right, &left)] {
                if matches!((&*other.kind, &other.ty), (Kind::Variant(0, _), Type::Nullable(_))) {
                    self.report_null_comparison(value, span);
                }
            }
        }
        let (left, right) = match (source_operator, &left.ty, &right.ty) {
            (Binary::Coalesce, ..) => return self.apply_coalescing(left, right, span),
            (Binary::Add, Type::String, _) | (Binary::Add, _, Type::String)
                if left.ty == Type::String || !is_collection(&left.ty) =>
            {
                (build::convert(left, &Type::String), build::convert(right, &Type::String))
            }
            (_, Type::Nullable(_), _) | (_, _, Type::Nullable(_))
                if is_lifted(source_operator, &left.ty) =>
            {
                return self.lift_over_null([left, right], span, |this, [left, right]| {
                    this.apply_binary_operator(source_operator, left, right, span)
                });
            }
            (Binary::Add | Binary::Subtract, ty, Type::Int(_))
            | (Binary::Add, Type::Int(_), ty)
                if is_plain_enum(ty) =>
            {
                let ty = ty.clone();
                let [left, right] =
                    [left, right].map(|side| convert_value(side, &Type::Int(IntType::Long)));
                let number = self.apply_binary_operator(source_operator, left, right, span)?;
                return self.cast_value(number, &ty, span);
            }
            (Binary::Subtract, ty @ Type::Enum(declared), other)
                if ty == other && is_plain_enum(ty) =>
            {
                let fits_int =
                    declared.members.iter().all(|member| i32::try_from(member.number).is_ok());
                let ty = Type::Int(if fits_int { IntType::Int } else { IntType::Long });
                (convert_value(left, &ty), convert_value(right, &ty))
            }
            (_, Type::Int(_) | Type::Char, Type::Int(_) | Type::Char) if is_shift => {
                let left = promote_small_integer(left);
                let is_wide = matches!(left.ty, Type::Int(int) if int.bits() == 64);
                (
                    left,
                    mask_shift_count(promote_small_integer(right), if is_wide { 64 } else { 32 }),
                )
            }
            _ => match get_operand_type(source_operator, &left, &right)
                .filter(|ty| is_applicable(source_operator, ty))
            {
                Some(ty) => (convert_value(left, &ty), convert_value(right, &ty)),
                None => {
                    return self.apply_mixed_collection_operator(
                        source_operator,
                        symbol,
                        left,
                        right,
                        span,
                    );
                }
            },
        };
        self.fold_or_build_binary(operator, left, right, span)
    }

    /// Both operands have been converted to the type that `operator` computes with.
    pub(super) fn fold_or_build_binary(
        &mut self,
        operator: Operator,
        left: Expression,
        right: Expression,
        span: Span,
    ) -> Option<Expression> {
        if let Some((first, second)) = build::as_real(&left).zip(build::as_real(&right)) {
            return match operator.apply_comparison(first, second) {
                Some(result) => Some(build::boolean(result, span)),
                None => Some(build::real(operator.apply_to_reals(first, second)?, &left.ty, span)),
            };
        }
        if let Some((first, second)) = get_constant_number(&left).zip(get_constant_number(&right))
            && is_ordered(&left.ty)
        {
            if let Some(result) = operator.apply_comparison(first, second) {
                return Some(build::boolean(result, span));
            }
            let mut number = operator.apply_to_integers(first, second);
            let Type::Int(int) = left.ty else {
                return Some(convert_value(build::integer(number?, IntType::Long, span), &left.ty));
            };
            if operator == Operator::ShiftLeft {
                number = number.map(|shifted| wrap_integer(shifted, int));
            }
            // In a rule, an overflow is left to run time, since it may be in dead code.
            if self.frame.context == CodeContext::Constant
                || number.is_some_and(|number| int.range().contains(&number))
            {
                return self.check_folded_integer(number, int, span);
            }
        }
        let is_boolean_xor = left.ty == Type::Bool && operator == Operator::Xor;
        let operator = if is_boolean_xor { Operator::NotEqual } else { operator };
        Some(Expression { span, ..build::binary(operator, left, right) })
    }

    /// Applies `operation` to the values of operands that may be nullable. As in C#, a null operand
    /// makes a comparison false and any other result null.
    fn lift_over_null<const N: usize>(
        &mut self,
        operands: [Expression; N],
        span: Span,
        operation: impl FnOnce(&mut Self, [Expression; N]) -> Option<Expression>,
    ) -> Option<Expression> {
        let is_nullable = |operand: &&Expression| matches!(operand.ty, Type::Nullable(_));
        if !operands.iter().any(|operand| is_nullable(&operand)) {
            return operation(self, operands);
        }
        let mut prelude = Vec::new();
        let operands = operands.map(|operand| self.frame.evaluate_once(operand, &mut prelude));
        let tests = operands.iter().filter(is_nullable);
        let present = build::conjunction(
            tests.map(|operand| build::is_variant(operand.clone(), 1)).collect(),
            span,
        );
        let value = operation(self, operands.map(build::unwrap_nullable))?;
        let (value, absent) = match value.ty {
            Type::Bool => (value, build::boolean(false, span)),
            _ => (build::wrap_nullable(value.clone()), build::null(&value.ty, span)),
        };
        Some(build::with_prelude(prelude, build::conditional(present, value, absent)))
    }

    /// Warns if `value`, which the script compares with `null`, is not nullable.
    pub(super) fn report_null_comparison(&mut self, value: &Expression, span: Span) {
        let ty = &value.ty;
        if !matches!(ty, Type::Nullable(_)) {
            let message =
                format!("`{ty}` is never `null`, so this test always has the same result");
            let hint = format!("declare the value as `{ty}?`, or remove the test");
            self.report_diagnostic(Diagnostic::warning(span, message).with_hint(hint));
        }
    }

    /// `+` or `-` of a collection and an item or another kind of collection. Reports any other
    /// operands.
    fn apply_mixed_collection_operator(
        &mut self,
        operator: Binary,
        symbol: &str,
        left: Expression,
        right: Expression,
        span: Span,
    ) -> Option<Expression> {
        let ty = left.ty.clone();
        if let Type::Set(item) | Type::Sequence(item) | Type::Map(item, _) = &ty {
            let is_map = matches!(ty, Type::Map(..));
            let method = match operator {
                Binary::Add if !is_map => Some(CollectionMethod::Add),
                Binary::Subtract => Some(CollectionMethod::Remove),
                _ => None,
            };
            let has_same_item_type = get_element_type(&right.ty) == Some(item);
            match method {
                Some(method) if is_assignable(&right, item) => {
                    return Some(build::method_call(
                        method,
                        vec![left, convert_value(right, item)],
                        &ty,
                        span,
                    ));
                }
                Some(CollectionMethod::Add) if has_same_item_type => {
                    return Some(build::binary(Operator::Add, left, build::convert(right, &ty)));
                }
                Some(CollectionMethod::Remove) if has_same_item_type || right.ty == ty => {
                    let mut prelude = Vec::new();
                    let (left, right) = (
                        self.frame.evaluate_once(left, &mut prelude),
                        self.frame.evaluate_once(right, &mut prelude),
                    );
                    let local = self.frame.add_local(get_item_type(&ty)?, Access::Mutable);
                    let current_item = self.frame.read_local(local, span);
                    let key =
                        if is_map { build::field(current_item, 0, item) } else { current_item };
                    let remaining = build::query(
                        Query::Where,
                        left,
                        local,
                        build::not(build::contains(right, key)),
                    );
                    return Some(build::with_prelude(prelude, remaining));
                }
                _ => {}
            }
        }
        let mismatch = Diagnostic::error(
            span,
            format!("`{symbol}` does not apply to `{}` and `{}`", left.ty, right.ty),
        );
        let hint = match (&left.ty, &right.ty) {
            (Type::Nullable(_), _) | (_, Type::Nullable(_))
                if !is_applicable(operator, &Type::Void) =>
            {
                "one operand may be null; use `.Value` or `??`"
            }
            (Type::Enum(_), Type::Enum(_))
                if is_applicable(operator, &Type::Bool) && left.ty == right.ty =>
            {
                "an enum whose members combine is declared with `flags`"
            }
            (Type::Int(_) | Type::Enum(_), Type::Int(_)) | (Type::Int(_), Type::Enum(_)) => {
                "cast one operand"
            }
            _ => return self.fail_with_diagnostic(mismatch),
        };
        self.fail_with_diagnostic(mismatch.with_hint(hint))
    }

    fn apply_coalescing(
        &mut self,
        left: Expression,
        right: Expression,
        span: Span,
    ) -> Option<Expression> {
        if !matches!(left.ty, Type::Nullable(_)) {
            return self.fail_with_message(
                left.span,
                format!("`??` takes a nullable on its left, not `{}`", left.ty),
            );
        }
        let mut prelude = Vec::new();
        let left = self.frame.evaluate_once(left, &mut prelude);
        let [present, absent] =
            self.unify_with_fallback(build::unwrap_nullable(left.clone()), right)?;
        Some(Expression {
            span,
            ..build::with_prelude(
                prelude,
                build::conditional(build::is_variant(left, 1), present, absent),
            )
        })
    }
}
