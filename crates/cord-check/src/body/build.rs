//! Constructors of IR nodes. They do no type checking.

use cord_model::ir::{
    BinaryOperator, CollectionMethod, Expression, ExpressionKind as Kind, LocalId, Pattern,
    PatternKind, Query, round_real,
};
use cord_model::{IntType, Real, Span, Type, Value};

use super::type_queries::{is_real, strip_nullable};

pub fn expression(kind: Kind, ty: Type, span: Span) -> Expression {
    Expression { kind: Box::new(kind), ty, span }
}

pub fn integer(number: i128, ty: IntType, span: Span) -> Expression {
    expression(Kind::Literal(Value::Int(number)), Type::Int(ty), span)
}

pub fn int(number: i128, span: Span) -> Expression {
    integer(number, IntType::Int, span)
}

pub fn real(value: f64, ty: &Type, span: Span) -> Expression {
    expression(Kind::Literal(Value::Real(Real(round_real(value, ty)))), ty.clone(), span)
}

pub fn boolean(value: bool, span: Span) -> Expression {
    expression(Kind::Literal(Value::Bool(value)), Type::Bool, span)
}

pub fn string(text: &str, span: Span) -> Expression {
    expression(Kind::Literal(Value::String(text.to_owned())), Type::String, span)
}

pub fn void(span: Span) -> Expression {
    expression(Kind::Literal(Value::Void), Type::Void, span)
}

pub fn default(ty: &Type, span: Span) -> Expression {
    expression(Kind::Default, ty.clone(), span)
}

pub fn nullable(ty: &Type) -> Type {
    if let Type::Nullable(_) = ty { ty.clone() } else { Type::Nullable(ty.clone().into()) }
}

pub fn null(ty: &Type, span: Span) -> Expression {
    expression(Kind::Variant(0, Vec::new()), nullable(ty), span)
}

/// Returns a nullable `value` unchanged.
pub fn wrap_nullable(value: Expression) -> Expression {
    let (ty, span) = (nullable(&value.ty), value.span);
    if ty == value.ty { value } else { expression(Kind::Variant(1, vec![value]), ty, span) }
}

/// `value.Value`. Returns a non-nullable `value` unchanged.
pub fn unwrap_nullable(value: Expression) -> Expression {
    let Type::Nullable(item) = &value.ty else { return value };
    let (ty, span) = (Type::clone(item), value.span);
    expression(Kind::Payload(value, 1, 0), ty, span)
}

pub fn is_variant(value: Expression, variant: usize) -> Expression {
    let span = value.span;
    expression(Kind::IsVariant(value, variant), Type::Bool, span)
}

pub fn field(value: Expression, index: usize, ty: &Type) -> Expression {
    let span = value.span;
    expression(Kind::Field(value, index), ty.clone(), span)
}

pub fn tuple(items: Vec<Expression>, span: Span) -> Expression {
    let ty = Type::Tuple(items.iter().map(|item| item.ty.clone()).collect());
    expression(Kind::Build(items), ty, span)
}

pub fn not(value: Expression) -> Expression {
    let (ty, span) = (value.ty.clone(), value.span);
    expression(Kind::Not(value), ty, span)
}

pub fn binary(operator: BinaryOperator, left: Expression, right: Expression) -> Expression {
    use BinaryOperator::*;
    let is_test =
        matches!(operator, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
    let (ty, span) = (if is_test { Type::Bool } else { left.ty.clone() }, left.span);
    expression(Kind::Binary(operator, left, right), ty, span)
}

/// Combines `operands` in order with `operator`, as a tree of logarithmic height.
pub fn balanced_tree(
    operator: BinaryOperator,
    mut operands: Vec<Expression>,
) -> Option<Expression> {
    if operands.len() <= 1 {
        return operands.pop();
    }
    let later = operands.split_off(operands.len() / 2);
    Some(binary(operator, balanced_tree(operator, operands)?, balanced_tree(operator, later)?))
}

pub fn conjunction(mut conditions: Vec<Expression>, span: Span) -> Expression {
    conditions.retain(|condition| as_boolean(condition) != Some(true));
    balanced_tree(BinaryOperator::And, conditions).unwrap_or_else(|| boolean(true, span))
}

pub fn conditional(condition: Expression, then: Expression, otherwise: Expression) -> Expression {
    let (ty, span) = (then.ty.clone(), condition.span);
    expression(Kind::Conditional(condition, then, otherwise), ty, span)
}

pub fn convert(value: Expression, ty: &Type) -> Expression {
    let span = value.span;
    if value.ty == *ty { value } else { expression(Kind::Convert(value), ty.clone(), span) }
}

pub fn assign(target: Expression, value: Expression) -> Expression {
    let (ty, span) = (target.ty.clone(), target.span);
    expression(Kind::Assign(target, value), ty, span)
}

pub fn with_prelude(mut prelude: Vec<Expression>, value: Expression) -> Expression {
    if prelude.is_empty() {
        return value;
    }
    let (ty, span) = (value.ty.clone(), value.span);
    prelude.push(value);
    expression(Kind::Then(prelude), ty, span)
}

pub fn method_call(
    method: CollectionMethod,
    operands: Vec<Expression>,
    ty: &Type,
    span: Span,
) -> Expression {
    expression(Kind::Collection(method, operands), ty.clone(), span)
}

pub fn count(collection: Expression) -> Expression {
    let span = collection.span;
    method_call(CollectionMethod::Count, vec![collection], &Type::INT, span)
}

pub fn contains(collection: Expression, item: Expression) -> Expression {
    let span = collection.span;
    method_call(CollectionMethod::Contains, vec![collection, item], &Type::Bool, span)
}

pub fn query(query: Query, source: Expression, item: LocalId, body: Expression) -> Expression {
    let ty = match (query, &source.ty) {
        (Query::Where, Type::Array(item, _)) => Type::Sequence(item.clone()),
        (Query::Where, ty) => ty.clone(),
        (Query::Select, _) => Type::Sequence(body.ty.clone().into()),
        (Query::All | Query::Any | Query::Sum | Query::Min | Query::Max, _) => body.ty.clone(),
    };
    let span = source.span;
    expression(Kind::Query { query, source, item, body }, ty, span)
}

pub fn matches(value: Expression, pattern: Pattern) -> Expression {
    let span = pattern.span;
    expression(Kind::Matches(value, pattern), Type::Bool, span)
}

/// `Equals`, under which NaN equals itself, unlike under `==`. Both sides have the same type.
pub fn equals(left: Expression, right: Expression) -> Expression {
    if is_real(strip_nullable(&left.ty)) {
        matches(left, value_pattern(right))
    } else {
        binary(BinaryOperator::Equal, left, right)
    }
}

pub fn wildcard(ty: &Type, span: Span) -> Pattern {
    Pattern { kind: PatternKind::Any, ty: ty.clone(), span }
}

pub fn value_pattern(value: Expression) -> Pattern {
    Pattern { ty: value.ty.clone(), span: value.span, kind: PatternKind::Value(value) }
}

pub fn as_integer(value: &Expression) -> Option<i128> {
    if let Kind::Literal(Value::Int(number)) = *value.kind { Some(number) } else { None }
}

pub fn as_real(value: &Expression) -> Option<f64> {
    if let Kind::Literal(Value::Real(real)) = *value.kind { Some(real.0) } else { None }
}

pub fn as_boolean(value: &Expression) -> Option<bool> {
    if let Kind::Literal(Value::Bool(flag)) = *value.kind { Some(flag) } else { None }
}

pub fn as_integer_pattern(pattern: &Pattern) -> Option<i128> {
    if let PatternKind::Value(value) = &pattern.kind { as_integer(value) } else { None }
}

/// Whether `value` has no operands, so that duplicating it repeats no work and no side effect.
pub fn is_leaf(value: &Expression) -> bool {
    match &*value.kind {
        Kind::Literal(_) | Kind::Default | Kind::Local(_) | Kind::State(_) | Kind::Variable(_) => {
            true
        }
        Kind::Variant(_, fields) => fields.is_empty(),
        _ => false,
    }
}

pub fn is_constant(value: &Expression) -> bool {
    is_leaf(value) && matches!(*value.kind, Kind::Literal(_) | Kind::Variant(..))
}

/// The expression under the field accesses and indices of `place`.
pub fn get_root_variable(mut place: &Expression) -> &Expression {
    loop {
        place = match &*place.kind {
            Kind::Field(parent, _) => parent,
            Kind::Index(parent, _) if parent.ty != Type::String => parent,
            Kind::Payload(parent, ..) if matches!(parent.ty, Type::Nullable(_)) => parent,
            _ => return place,
        }
    }
}
