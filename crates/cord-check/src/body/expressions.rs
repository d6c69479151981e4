//! Expressions. A hint is the expected type, from which `null`, `Ok(…)`, `{…}` and unqualified enum
//! members infer theirs.

use std::ops::RangeInclusive;

use cord_model::ir::{Expression, ExpressionKind, ExpressionKind as Kind, Formula};
use cord_model::{IntType, Real, Span, Type, Value};
use cord_syntax::ast::{self, ExpressionKind as NodeKind, IntegerSuffix, Literal};

use super::conversions::{convert_value, is_assignable};
use super::decimal::is_decimal;
use super::effects::CodeContext;
use super::type_queries::{get_item_type, is_numeric, strip_nullable};
use super::{BodyChecker, build};
use crate::reporter::Report;

impl<'a> BodyChecker<'_, 'a> {
    pub fn check_expression(&mut self, node: &'a ast::Expression, ty: &Type) -> Option<Expression> {
        let value = self.infer_expression(node, Some(ty))?;
        self.coerce_value(value, ty)
    }

    pub(super) fn check_condition(&mut self, node: &'a ast::Expression) -> Option<Expression> {
        self.check_expression(node, &Type::Bool)
    }

    /// Like [`Self::infer_expression`], but rejects `void`.
    pub fn infer_value(
        &mut self,
        node: &'a ast::Expression,
        hint: Option<&Type>,
    ) -> Option<Expression> {
        let value = self.infer_expression(node, hint)?;
        if value.ty == Type::Void {
            self.fail_with_message(node.span, "this expression has no value")
        } else {
            Some(value)
        }
    }

    pub fn infer_expression(
        &mut self,
        node: &'a ast::Expression,
        hint: Option<&Type>,
    ) -> Option<Expression> {
        let span = node.span;
        let value = match &node.kind {
            NodeKind::Literal(literal) => self.check_literal(literal, hint, span),
            NodeKind::Name(_) | NodeKind::Member { .. } => self.check_named_value(node, hint),
            NodeKind::Call { target, arguments } => self.check_call(target, arguments, hint, span),
            NodeKind::Index { target, index } => self.check_index(target, index, span),
            NodeKind::Unary { operator, operand } => {
                self.check_unary(*operator, operand, hint, span)
            }
            NodeKind::Binary { operator, left, right } => {
                self.check_binary(*operator, left, right, hint, span)
            }
            NodeKind::Conditional { condition, then, otherwise } => {
                self.check_conditional(condition, [then, otherwise], hint)
            }
            NodeKind::Assign { .. } => self.fail_with_hint(
                span,
                "an assignment is not an expression",
                "to compare, write `==`",
            ),
            NodeKind::Increment { operator, is_prefix, target } => {
                self.check_increment(*operator, *is_prefix, target, span)
            }
            NodeKind::Cast { ty, operand } => self.check_cast(ty, operand, span),
            NodeKind::Is { operand, pattern } => self.check_is_expression(operand, pattern),
            NodeKind::Switch { value, arms } => {
                self.check_switch_expression(value, arms, hint, span)
            }
            NodeKind::Tuple(items) => self.check_tuple(items, hint, span),
            NodeKind::Braces { ty, items } => self.check_braces(ty.as_deref(), items, hint, span),
            NodeKind::List(items) => {
                self.check_untyped_collection(items, hint, Type::Sequence, span)
            }
            NodeKind::Range { .. } => self.check_untyped_collection(
                std::slice::from_ref(node),
                hint,
                Type::Sequence,
                span,
            ),
            NodeKind::New { ty, arguments, items } => self
                .resolve_type_or_hint(ty.as_deref(), hint.map(strip_nullable), span)
                .and_then(|ty| self.construct_value(&ty, arguments, items, span)),
            NodeKind::With { target, fields } => self.check_with_expression(target, fields),
            NodeKind::Default(ty) => self
                .resolve_type_or_hint(ty.as_deref(), hint, span)
                .and_then(|ty| self.check_default(&ty, span)),
            NodeKind::Any => self.fail_with_hint(
                span,
                "`_` is not allowed here",
                "it matches any value in an argument, a rule's result or an `out` parameter",
            ),
            NodeKind::Instances(_) => {
                self.fail_with_message(span, "`instances` can only be a domain")
            }
            NodeKind::Lambda { .. } => self.fail_with_message(
                span,
                "a lambda can only be an argument of a method such as `All` or `Where`",
            ),
            NodeKind::Generic { .. } => {
                self.fail_with_message(span, "expected a value, found a type")
            }
            NodeKind::Maplet { .. } => {
                self.fail_with_message(span, "`key -> value` can only be an item of a map")
            }
            NodeKind::Declare { .. } => self.fail_with_message(
                span,
                "only an `out` argument of a function declares a variable",
            ),
            NodeKind::Error => self.fail_unparsed(span),
        }?;
        Some(Expression { span, ..value })
    }

    /// Whether the type of `node` can be inferred only from a hint.
    pub(super) fn needs_hint(&self, node: &ast::Expression) -> bool {
        match &node.kind {
            NodeKind::Literal(Literal::Null)
            | NodeKind::Default(None)
            | NodeKind::New { ty: None, .. } => true,
            NodeKind::Braces { ty: None, items } | NodeKind::List(items) => {
                items.iter().all(|item| self.needs_hint(item))
            }
            NodeKind::Tuple(items) => items.iter().any(|item| self.needs_hint(item)),
            NodeKind::Name(name) => {
                !self.is_value_name(name)
                    && self.globals.types.names.find_by_suffix(&[&name.text]).is_empty()
            }
            NodeKind::Call { target, .. } => self.needs_hint(target),
            _ => false,
        }
    }

    /// A value whose hint is the type of a sibling, such as the other operand. A numeric hint must
    /// not narrow it, so it applies only where there is no type without it.
    pub(super) fn infer_with_sibling_type(
        &mut self,
        node: &'a ast::Expression,
        sibling_type: Option<&Type>,
    ) -> Option<Expression> {
        let hint =
            sibling_type.filter(|ty| !is_numeric(strip_nullable(ty)) || self.needs_hint(node));
        self.infer_value(node, hint)
    }

    /// Infers one type for all `nodes`. Those that need a hint use the type of the others.
    pub(super) fn infer_alternatives(
        &mut self,
        nodes: &[&'a ast::Expression],
        hint: Option<&Type>,
    ) -> Option<Vec<Expression>> {
        let leading_index = nodes
            .iter()
            .position(|alternative| !self.needs_hint(alternative))
            .filter(|_| hint.is_none());
        let mut first = match leading_index {
            Some(index) => Some(self.infer_value(nodes[index], None)?),
            None => None,
        };
        let known = hint.or(first.as_ref().map(|value| &value.ty)).cloned();
        let values = self.check_each(nodes.iter().enumerate(), |this, (index, nodes)| {
            first.take_if(|_| Some(index) == leading_index).or_else(|| match hint {
                Some(_) => this.infer_value(nodes, hint),
                None => this.infer_with_sibling_type(nodes, known.as_ref()),
            })
        })?;
        self.unify_values(values, hint)
    }

    fn check_conditional(
        &mut self,
        condition: &'a ast::Expression,
        branches: [&'a ast::Expression; 2],
        hint: Option<&Type>,
    ) -> Option<Expression> {
        let condition = self.check_condition(condition);
        let [then, otherwise] = self.infer_alternatives(&branches, hint)?.try_into().ok()?;
        let condition = condition?;
        // A constant has more implicit conversions, so fold only what is a constant in C#.
        let is_foldable = self.frame.context == CodeContext::Constant
            || build::is_constant(&then) == build::is_constant(&otherwise);
        Some(match build::as_boolean(&condition).filter(|_| is_foldable) {
            Some(true) => then,
            Some(false) => otherwise,
            None => build::conditional(condition, then, otherwise),
        })
    }

    fn check_cast(
        &mut self,
        ty: &'a ast::Type,
        operand: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let ty = self.resolve_type(ty)?;
        if is_decimal(operand) {
            return self.cast_decimal(operand, &ty, span);
        }
        let value = self.infer_value(operand, Some(&ty).filter(|_| self.needs_hint(operand)))?;
        self.cast_value(value, &ty, span)
    }

    pub(super) fn resolve_type_or_hint(
        &mut self,
        ty: Option<&'a ast::Type>,
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Type> {
        match (ty, hint) {
            (Some(ty), _) => self.resolve_type(ty),
            (None, Some(hint)) => Some(hint.clone()),
            (None, None) => self.fail_uninferred_type(span),
        }
    }

    pub(super) fn fail_uninferred_type<T>(&mut self, span: Span) -> Option<T> {
        self.fail_with_hint(
            span,
            "cannot infer the type of this expression",
            "write the type, in a declaration or a cast",
        )
    }

    fn check_literal(
        &mut self,
        literal: &Literal,
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        let (value, ty) = match literal {
            Literal::Null => {
                return hint
                    .map(|ty| build::null(ty, span))
                    .or_else(|| self.fail_uninferred_type(span));
            }
            Literal::Bool(flag) => (Value::Bool(*flag), Type::Bool),
            Literal::Integer { value, suffix } => {
                use IntType::{Int, Long, UInt, ULong};
                let candidates: &[IntType] = match suffix {
                    None => &[Int, UInt, Long],
                    Some(IntegerSuffix::Unsigned) => &[UInt],
                    Some(IntegerSuffix::Long) => &[Long],
                    Some(IntegerSuffix::UnsignedLong) => &[],
                };
                let number = i128::from(*value);
                let ty =
                    candidates.iter().find(|ty| ty.range().contains(&number)).unwrap_or(&ULong);
                (Value::Int(number), Type::Int(*ty))
            }
            Literal::Real { value, is_float } => {
                (Value::Real(Real(*value)), if *is_float { Type::Float } else { Type::Double })
            }
            Literal::Decimal(_) => return self.reject_decimal(span),
            Literal::Char(character) => (Value::Char(*character), Type::Char),
            Literal::String(text) => (Value::String(text.clone()), Type::String),
            Literal::Bytes(bytes) => (Value::Bytes(bytes.clone()), Type::Bytes),
        };
        Some(build::expression(Kind::Literal(value), ty, span))
    }

    fn check_tuple(
        &mut self,
        items: &'a [ast::Expression],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        if items.is_empty() {
            return Some(build::void(span));
        }
        let hints: &[Type] =
            if let Some(Type::Tuple(hints)) = hint.map(strip_nullable) { hints } else { &[] };
        let items = self.check_each(items.iter().enumerate(), |this, (index, item)| {
            let value = this.infer_value(item, hints.get(index))?;
            Some(match hints.get(index).filter(|ty| is_assignable(&value, ty)) {
                Some(ty) => convert_value(value, ty),
                None => value,
            })
        })?;
        let ty = self.check_type_limits(
            Type::Tuple(items.iter().map(|item| item.ty.clone()).collect()),
            span,
        )?;
        Some(build::expression(Kind::Build(items), ty, span))
    }

    pub(super) fn check_integer(&mut self, node: &'a ast::Expression) -> Option<Expression> {
        let value = self.infer_value(node, None)?;
        if let Type::Int(_) = value.ty { Some(value) } else { self.coerce_value(value, &Type::INT) }
    }

    fn check_index(
        &mut self,
        target: &'a ast::Expression,
        index: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let target = build::unwrap_nullable(self.infer_value(target, None)?);
        let (index, ty) = match (&target.ty, get_item_type(&target.ty)) {
            (Type::Map(key, value), _) => (self.check_expression(index, key)?, Type::clone(value)),
            (Type::Set(_), _) | (_, None) => {
                return self.fail_with_message(span, format!("`{}` cannot be indexed", target.ty));
            }
            (_, Some(item)) => (self.check_integer(index)?, item),
        };
        if let (Type::Array(_, length), Some(position)) = (&target.ty, build::as_integer(&index))
            && !(0..i128::from(*length)).contains(&position)
        {
            // Only a warning, because with these constants the access may be dead code.
            let message = format!("index {position} is outside `{}`", target.ty);
            self.report_diagnostic(cord_model::Diagnostic::warning(index.span, message));
        }
        Some(build::expression(Kind::Index(target, index), ty, span))
    }

    /// Evaluates a constant integer that must be in `range`. `description` names it in diagnostics.
    pub fn evaluate_integer_constant(
        &mut self,
        node: &'a ast::Expression,
        range: RangeInclusive<i128>,
        description: &str,
    ) -> Option<i128> {
        let context = std::mem::replace(&mut self.frame.context, CodeContext::Constant);
        let value = self.infer_expression(node, None);
        self.frame.context = context;
        let value = value?;
        match (&*value.kind, &value.ty) {
            (ExpressionKind::Literal(Value::Int(number)), _) if range.contains(number) => {
                Some(*number)
            }
            (ExpressionKind::Literal(Value::Int(number)), _) => {
                let (side, limit) = match number < range.start() {
                    true => ("least", range.start()),
                    false => ("most", range.end()),
                };
                self.fail_with_message(
                    node.span,
                    format!("{description} must be at {side} {limit}, not {number}"),
                )
            }
            (_, Type::Int(_)) => self.fail_with_hint(
                node.span,
                format!("{description} must be a constant"),
                "use numbers, constants and arithmetic on them",
            ),
            (_, ty) => self.fail_with_message(
                node.span,
                format!("{description} must be an integer, not `{ty}`"),
            ),
        }
    }

    pub fn check_state_condition(
        &mut self,
        test: &'a ast::Expression,
        description: &'static str,
    ) -> Option<Formula> {
        self.with_frame(CodeContext::StateQuery(description), |this| {
            this.check_expression(test, &Type::Bool)
        })
    }
}
