//! Implicit conversions and casts, following C#.

use cord_model::ir::{
    CollectionMethod, Expression, ExpressionKind as Kind, convert_integer_to_real, round_real,
};
use cord_model::{Diagnostic, IntType, Real, Span, Type, Value};

use super::type_queries::{
    BYTE, get_element_type, has_default, is_char_sequence, is_discrete, is_number, is_numeric,
    is_real, is_widening, strip_nullable,
};
use super::{BodyChecker, build};
use crate::reporter::Report;

/// Whether `value` may be assigned to a `ty`. Beyond C#'s implicit conversions, a constant may
/// narrow (`float f = 0.1`), since the script names the target type.
pub(super) fn is_assignable(value: &Expression, ty: &Type) -> bool {
    has_conversion(value, ty, true)
}

/// Whether `value` converts to `ty` as an operand, where narrowing would change the result.
pub(super) fn is_implicitly_convertible(value: &Expression, ty: &Type) -> bool {
    has_conversion(value, ty, false)
}

fn has_conversion(value: &Expression, ty: &Type, may_narrow: bool) -> bool {
    match (&value.ty, ty, &*value.kind) {
        (from, to, _) if from == to => true,
        (Type::Nullable(_), Type::Nullable(_), Kind::Variant(0, _)) => true,
        (Type::Nullable(from), Type::Nullable(to), Kind::Variant(_, item))
            if may_narrow || !is_numeric(from) =>
        {
            has_conversion(&item[0], to, may_narrow)
        }
        (Type::Nullable(from), Type::Nullable(to), _) => is_widening(from, to),
        (_, Type::Nullable(item), _) => has_conversion(value, item, may_narrow),
        (Type::Int(from), Type::Int(to), Kind::Literal(Value::Int(number))) => {
            to.range().contains(number)
                && (matches!((from, to), (IntType::Int, _) | (_, IntType::USize))
                    || (*from, *to) == (IntType::Long, IntType::ULong)
                    || is_widening(&value.ty, ty)
                    || may_narrow && to.bits() >= from.bits())
        }
        (Type::Int(_), Type::Flags(_) | Type::Enum(_), Kind::Literal(Value::Int(0))) => {
            convert_constant(value, ty).is_some()
        }
        // Counts and indices are `int` but often passed as `usize`. A negative value is an error
        // state.
        (Type::Int(_), Type::Int(IntType::USize), _) => true,
        (_, Type::Int(IntType::ULong), Kind::Collection(CollectionMethod::Count, _)) => {
            matches!(value.ty, Type::Int(_))
        }
        (Type::Double, Type::Float, Kind::Literal(Value::Real(Real(real)))) => {
            may_narrow && real.is_finite() == (*real as f32).is_finite()
        }
        (from, Type::String, _) => is_char_sequence(from),
        (Type::Array(from, _), Type::Sequence(to), _) => from == to,
        (Type::Tuple(from), Type::Tuple(to), Kind::Build(items)) => {
            from.len() == to.len()
                && items
                    .iter()
                    .zip(to.iter())
                    .all(|(item, to)| has_conversion(item, to, may_narrow))
        }
        (from, to, _) => is_widening(from, to),
    }
}

/// Converts `value` to `ty`, to which it is assignable or castable. Folds a constant that fits.
pub(super) fn convert_value(value: Expression, ty: &Type) -> Expression {
    if value.ty == *ty {
        return value;
    } else if let Some(constant) = convert_constant(&value, ty) {
        return build::expression(constant, ty.clone(), value.span);
    }
    let Expression { kind, ty: from, span } = value;
    let is_from_nullable = matches!(from, Type::Nullable(_));
    let kind = match (*kind, ty) {
        (Kind::Variant(variant, items), Type::Nullable(to)) if is_from_nullable => {
            Kind::Variant(variant, items.into_iter().map(|item| convert_value(item, to)).collect())
        }
        (kind, Type::Nullable(to)) if !is_from_nullable => {
            Kind::Variant(1, vec![convert_value(build::expression(kind, from, span), to)])
        }
        (Kind::Build(items), Type::Tuple(to)) => Kind::Build(
            items.into_iter().zip(to.iter()).map(|(item, to)| convert_value(item, to)).collect(),
        ),
        (kind, _) => Kind::Convert(build::expression(kind, from, span)),
    };
    build::expression(kind, ty.clone(), span)
}

/// `None` unless `value` is a scalar constant that the scalar type `ty` can represent.
fn convert_constant(value: &Expression, ty: &Type) -> Option<Kind> {
    let number = match build::as_real(value) {
        Some(real) if is_real(ty) => {
            return Some(Kind::Literal(Value::Real(Real(round_real(real, ty)))));
        }
        Some(real) => (!real.is_nan()).then_some(real as i128)?,
        None => get_constant_number(value)?,
    };
    Some(Kind::Literal(match ty {
        Type::Float | Type::Double => Value::Real(Real(convert_integer_to_real(number, ty))),
        Type::Int(int) if int.range().contains(&number) => Value::Int(number),
        Type::Char => Value::Char(char::from_u32(number.try_into().ok()?)?),
        Type::Flags(_) => Value::Flags(number.try_into().ok()?),
        Type::Enum(declared) if !declared.has_payloads() => {
            let index = declared.members.iter().position(|member| number == member.number.into());
            return Some(Kind::Variant(index?, Vec::new()));
        }
        _ => return None,
    }))
}

/// Promotes a `char` or an integer of fewer than 32 bits to `int`.
pub(super) fn promote_small_integer(value: Expression) -> Expression {
    let is_small = matches!(value.ty, Type::Int(int) if int.bits() < 32) || value.ty == Type::Char;
    if is_small { convert_value(value, &Type::INT) } else { value }
}

/// The numeric value of a constant integer, character, enum member or flags.
pub(super) fn get_constant_number(value: &Expression) -> Option<i128> {
    match (&*value.kind, &value.ty) {
        (Kind::Literal(Value::Int(number)), _) => Some(*number),
        (Kind::Literal(Value::Flags(bits)), _) => Some((*bits).into()),
        (Kind::Literal(Value::Char(character)), _) => Some(u32::from(*character).into()),
        (Kind::Variant(index, fields), Type::Enum(declared)) if fields.is_empty() => {
            Some(declared.members[*index].number.into())
        }
        _ => None,
    }
}

fn is_castable(from: &Type, to: &Type) -> bool {
    let is_scalar = |ty| is_discrete(ty) || is_number(ty);
    let is_byte_sequence = |ty: &Type| matches!(ty, Type::Sequence(item) if **item == BYTE);
    is_scalar(from) && is_scalar(to)
        || get_element_type(from).is_some() && get_element_type(from) == get_element_type(to)
        || *to == Type::String && is_char_sequence(from)
        || *from == Type::Bytes && is_byte_sequence(to)
        || *to == Type::Bytes && is_byte_sequence(from)
}

/// C#'s binary numeric promotion: the first arithmetic type that all operands convert to.
pub(super) fn get_promoted_type(operands: &[&Expression]) -> Option<Type> {
    use IntType::{Int, Long, UInt, ULong, USize};
    let candidates: &[Type] = if operands.iter().any(|operand| is_real(&operand.ty)) {
        &[Type::Float, Type::Double]
    } else if operands.iter().any(|operand| operand.ty == Type::Int(USize)) {
        &[Type::Int(USize)]
    } else {
        &[Int, UInt, Long, ULong].map(Type::Int)
    };
    let accepts_all =
        |ty: &&Type| operands.iter().all(|operand| is_implicitly_convertible(operand, ty));
    candidates.iter().find(accepts_all).cloned()
}

/// The type of one of `values`, or its nullable, that all of them convert to. A constant may fit
/// several such types; then the widest wins if `prefers_widest`, and otherwise the first.
fn find_common_type(values: &[Expression], prefers_widest: bool) -> Option<Type> {
    let mut candidates: Vec<Type> = Vec::new();
    for value in values {
        if !candidates.contains(&value.ty) {
            candidates.push(value.ty.clone());
        }
    }
    if candidates.iter().any(|ty| matches!(ty, Type::Nullable(_))) {
        candidates.extend(candidates.iter().map(build::nullable).collect::<Vec<_>>());
    }
    [is_implicitly_convertible, is_assignable].into_iter().find_map(|is_convertible| {
        let accepted = |ty: &&Type| values.iter().all(|value| is_convertible(value, ty));
        let select = |first, later| {
            if prefers_widest && is_widening(first, later) { later } else { first }
        };
        candidates.iter().filter(accepted).reduce(select).cloned()
    })
}

impl BodyChecker<'_, '_> {
    /// Converts `value` to the required type `ty`, which allows more conversions than an operand
    /// has.
    pub(super) fn coerce_value(&mut self, value: Expression, ty: &Type) -> Option<Expression> {
        match (&*value.kind, &value.ty, strip_nullable(ty)) {
            (Kind::Variant(..), ..) => {}
            // As with C# references, a null handle is an error only at run time.
            (_, Type::Nullable(item), _) if **item == *ty && !has_default(ty) => {
                return Some(build::unwrap_nullable(value));
            }
            (_, from, Type::Set(item) | Type::Sequence(item))
                if get_element_type(from) == Some(item) =>
            {
                return Some(convert_value(value, ty));
            }
            (Kind::Collection(CollectionMethod::Count, _), _, Type::Int(_)) => {
                return Some(convert_value(value, ty));
            }
            _ => {}
        }
        if is_assignable(&value, ty) {
            Some(convert_value(value, ty))
        } else {
            self.fail_with_diagnostic(diagnose_type_mismatch(&value, ty))
        }
    }

    pub(super) fn cast_value(
        &mut self,
        value: Expression,
        ty: &Type,
        span: Span,
    ) -> Option<Expression> {
        let mut value = Expression { span, ..value };
        if let (Kind::Variant(0, _), Type::Nullable(_)) = (&*value.kind, &value.ty) {
            return Some(build::null(ty, span));
        } else if is_assignable(&value, ty) {
            return Some(convert_value(value, ty));
        } else if !matches!(ty, Type::Nullable(_)) {
            value = build::unwrap_nullable(value);
        }
        let underlying = strip_nullable(ty);
        let from = strip_nullable(&value.ty);
        if from != underlying && !is_castable(from, underlying) {
            let cast = Diagnostic::error(span, format!("`{}` cannot be cast to `{ty}`", value.ty));
            return self.fail_with_diagnostic(if *underlying == Type::String {
                cast.with_hint("use `.ToString()`")
            } else {
                cast
            });
        }
        let constant = build::as_real(&value).map(|real| format!("{real:?}"));
        match (
            constant.or(get_constant_number(&value).map(|number| number.to_string())),
            underlying,
        ) {
            (Some(_), _) if convert_constant(&value, underlying).is_some() => {
                Some(convert_value(value, ty))
            }
            (Some(number), Type::Enum(_)) => self.fail_with_message(
                span,
                format!("no member of `{underlying}` has the number {number}"),
            ),
            (Some(number), _) => {
                self.fail_with_message(span, format!("{number} does not fit in `{underlying}`"))
            }
            (None, _) => Some(convert_value(value, ty)),
        }
    }

    /// Converts alternatives, such as the branches of `?:`, to one type: `hint` if all of them
    /// convert to it, and otherwise C#'s best common type.
    pub(super) fn unify_values(
        &mut self,
        mut values: Vec<Expression>,
        hint: Option<&Type>,
    ) -> Option<Vec<Expression>> {
        let common = find_common_type(&values, true);
        if let Some(float) = common.as_ref().filter(|ty| *strip_nullable(ty) == Type::Float) {
            // Converting an integer to `float` rounds it, even if the target type is `double`.
            values = values.into_iter().map(|value| convert_value(value, float)).collect();
        }
        let ty = hint
            .filter(|ty| values.iter().all(|value| is_assignable(value, ty)))
            .or(common.as_ref())
            .or(hint)
            .unwrap_or(&values.first()?.ty)
            .clone();
        self.check_each(values, |this, value| this.coerce_value(value, &ty))
    }

    /// Converts a value and its fallback, as in `??`, to one type: if possible that of `value`.
    pub(super) fn unify_with_fallback(
        &mut self,
        value: Expression,
        fallback: Expression,
    ) -> Option<[Expression; 2]> {
        let values = vec![value, fallback];
        let common = find_common_type(&values, false);
        self.unify_values(values, common.as_ref())?.try_into().ok()
    }
}

pub(super) fn diagnose_type_mismatch(value: &Expression, ty: &Type) -> Diagnostic {
    let (span, found, underlying) = (value.span, &value.ty, strip_nullable(ty));
    let type_error = Diagnostic::error(span, format!("expected `{ty}`, found `{found}`"));
    match (&*value.kind, found, underlying) {
        (Kind::Variant(0, _), Type::Nullable(_), _) => {
            let null = Diagnostic::error(span, format!("expected `{ty}`, found `null`"));
            null.with_hint(format!("only a type written `{ty}?` has `null`"))
        }
        (Kind::Literal(Value::Int(number)), _, Type::Int(to)) if !to.range().contains(number) => {
            Diagnostic::error(span, format!("{number} does not fit in `{underlying}`"))
        }
        (_, Type::Nullable(item), _) if **item == *ty => {
            type_error.with_hint("it may be null; use `.Value` or `??`")
        }
        (Kind::Collection(CollectionMethod::Add | CollectionMethod::Remove, _), _, Type::Bool) => {
            type_error.with_hint("a mutator returns the new collection; test with `Contains` first")
        }
        (_, _, Type::Result(ok, _)) if **ok == *found => type_error.with_hint("wrap it in `Ok(…)`"),
        _ if is_castable(found, underlying) => {
            type_error.with_hint(format!("convert it with a cast, `({underlying})`"))
        }
        _ => type_error,
    }
}
