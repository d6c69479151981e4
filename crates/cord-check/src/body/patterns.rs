//! Expressions that denote sets of values: arguments, domains and rule outputs.

use cord_model::ir::{Expression, ExpressionKind, Pattern, PatternKind as Kind, Query};
use cord_model::{Span, Type};
use cord_syntax::ast::{self, Binary, ExpressionKind as NodeKind};

use super::calls::Callee;
use super::conversions::{convert_value, diagnose_type_mismatch, is_assignable};
use super::effects::CodeContext;
use super::type_queries::{
    get_element_type, get_item_type, get_variant_fields, is_collection, strip_nullable,
};
use super::{BodyChecker, build};
use crate::reporter::Report;

/// The maximum item count in `T[min..max]`.
const MAX_ITEM_COUNT: i128 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PatternRole {
    Argument,
    /// After `in`, where braces list alternatives and are not a collection.
    Domain,
    /// A rule's output: an ordinary value that may contain `_`.
    Output,
}

/// Whether `_` occurs among the components from which `node` is constructed.
fn has_wildcard(node: &ast::Expression) -> bool {
    match &node.kind {
        NodeKind::Any => true,
        NodeKind::Cast { operand, .. } => has_wildcard(operand),
        NodeKind::Call { arguments, .. } => {
            arguments.iter().any(|argument| has_wildcard(&argument.value))
        }
        NodeKind::New { arguments, items, .. } => {
            arguments.iter().map(|argument| &argument.value).chain(items).any(has_wildcard)
        }
        NodeKind::Tuple(items) | NodeKind::List(items) | NodeKind::Braces { items, .. } => {
            items.iter().any(has_wildcard)
        }
        NodeKind::Maplet { key: first, value: second }
        | NodeKind::Conditional { then: first, otherwise: second, .. } => {
            has_wildcard(first) || has_wildcard(second)
        }
        _ => false,
    }
}

/// A compound pattern, or a single value if all `parts` are single values.
fn assemble_pattern(variant: Option<usize>, parts: Vec<Pattern>, ty: &Type, span: Span) -> Pattern {
    if parts.iter().any(|part| !matches!(part.kind, Kind::Value(_))) {
        let kind = if let Some(variant) = variant {
            Kind::Variant(variant, parts)
        } else {
            Kind::Parts(parts)
        };
        return Pattern { kind, ty: ty.clone(), span };
    }
    let value = |part: Pattern| if let Kind::Value(value) = part.kind { Some(value) } else { None };
    let values = parts.into_iter().filter_map(value).collect();
    let kind = if let Some(variant) = variant {
        ExpressionKind::Variant(variant, values)
    } else {
        ExpressionKind::Build(values)
    };
    build::value_pattern(build::expression(kind, ty.clone(), span))
}

fn build_union(mut members: Vec<Pattern>, ty: &Type, span: Span) -> Pattern {
    match members.pop() {
        Some(only) if members.is_empty() => only,
        last => Pattern {
            kind: Kind::Union(members.into_iter().chain(last).collect()),
            ty: ty.clone(),
            span,
        },
    }
}

impl<'a> BodyChecker<'_, 'a> {
    pub fn check_pattern(
        &mut self,
        node: &'a ast::Expression,
        ty: &Type,
        role: PatternRole,
    ) -> Option<Pattern> {
        let (span, underlying) = (node.span, strip_nullable(ty));
        let inner = if role == PatternRole::Output { role } else { PatternRole::Argument };
        let pattern = |kind| Pattern { kind, ty: underlying.clone(), span };
        let non_nullable_pattern = match &node.kind {
            _ if role == PatternRole::Output && !has_wildcard(node) => {
                return self.check_expression(node, ty).map(build::value_pattern);
            }
            NodeKind::Any => return Some(build::wildcard(ty, span)),
            NodeKind::Braces { ty: None, items } if role != PatternRole::Output => {
                return self.check_braces_pattern(items, ty, role, span);
            }
            NodeKind::Binary { operator: Binary::Add, left, right } if self.is_domain(node) => {
                let members = self.check_each([left, right], |this, side| {
                    this.check_pattern(side, ty, PatternRole::Domain)
                })?;
                return Some(build_union(members, ty, span));
            }
            NodeKind::Conditional { condition, then, otherwise } if has_wildcard(node) => {
                let condition = self.check_condition(condition)?.into();
                let (then, otherwise) = self
                    .check_pattern(then, ty, role)
                    .zip(self.check_pattern(otherwise, ty, role))?;
                return Some(Pattern {
                    kind: Kind::Conditional(condition, then.into(), otherwise.into()),
                    ty: ty.clone(),
                    span,
                });
            }
            NodeKind::Cast { ty: cast, operand }
                if has_wildcard(operand) || self.is_domain(operand) =>
            {
                let cast = self.resolve_type(cast)?;
                if cast != *ty && cast != *underlying {
                    return self
                        .fail_with_message(span, format!("expected `{ty}`, found `{cast}`"));
                }
                self.check_pattern(operand, &cast, role)?
            }
            NodeKind::Range { low, high } => {
                let (low, high) = self
                    .check_expression(low, underlying)
                    .zip(self.check_expression(high, underlying))?;
                self.check_range(&low, &high, span)?;
                pattern(Kind::Range(low, high))
            }
            NodeKind::Instances(handle) => match self.resolve_type(handle)? {
                found @ Type::Handle(_) if found == *underlying => pattern(Kind::Instances),
                found @ Type::Handle(_) => {
                    return self
                        .fail_with_message(span, format!("expected `{ty}`, found `{found}`"));
                }
                found => {
                    return self.fail_with_message(
                        handle.span,
                        format!("`instances` takes a handle type, not `{found}`"),
                    );
                }
            },
            NodeKind::Index { target, index } if self.is_type_expression(target) => {
                pattern(self.check_sized_domain(target, index, underlying)?)
            }
            NodeKind::Tuple(items) if matches!(underlying, Type::Tuple(types) if types.len() == items.len()) =>
            {
                let parts = self.check_each(
                    items.iter().zip(underlying.list_components()),
                    |this, (item, ty)| this.check_pattern(item, ty, inner),
                )?;
                assemble_pattern(None, parts, underlying, span)
            }
            NodeKind::Braces { ty: declared, items }
            | NodeKind::New { ty: declared, items, arguments: _ }
                if self.is_collection_pattern(node, declared.as_deref(), underlying)? =>
            {
                self.check_collection_pattern(items, underlying, inner, span)?
            }
            NodeKind::List(items)
                if is_collection(underlying)
                    && role != PatternRole::Domain
                    && self.needs_item_patterns(items) =>
            {
                self.check_collection_pattern(items, underlying, inner, span)?
            }
            NodeKind::New { ty: declared, arguments, .. } if has_wildcard(node) => {
                let callee = Callee::Type(self.resolve_type_or_hint(
                    declared.as_deref(),
                    Some(underlying),
                    span,
                )?);
                return self.check_call_pattern(callee, arguments, ty, role, span);
            }
            NodeKind::Call { target, arguments } => {
                let callee = self.resolve_callee(target, Some(ty))?;
                return self.check_call_pattern(callee, arguments, ty, role, span);
            }
            _ => {
                let value = self.infer_value(node, Some(ty))?;
                return self.convert_to_pattern(value, ty, role);
            }
        };
        Some(wrap_nullable_pattern(non_nullable_pattern, ty))
    }

    /// The domain of `Condition.In`. Each of `members` is a value or a collection of values.
    pub(super) fn check_listed_domain(
        &mut self,
        members: &[&'a ast::Expression],
        ty: &Type,
        span: Span,
    ) -> Option<Pattern> {
        let members = self.check_each(members, |this, member| {
            if has_wildcard(member) || this.is_domain(member) {
                return this.check_pattern(member, ty, PatternRole::Domain);
            }
            let value = this.infer_value(member, Some(ty))?;
            this.convert_to_pattern(value, ty, PatternRole::Domain)
        })?;
        Some(build_union(members, ty, span))
    }

    fn is_domain(&self, node: &ast::Expression) -> bool {
        match &node.kind {
            NodeKind::Braces { ty: None, .. } | NodeKind::Instances(_) | NodeKind::Range { .. } => {
                true
            }
            NodeKind::Index { target, .. } => self.is_type_expression(target),
            NodeKind::Binary { operator: Binary::Add, left, right } => {
                self.is_domain(left) || self.is_domain(right)
            }
            _ => false,
        }
    }

    /// Whether `items` must be matched individually. `Set<int>{1..3}` is a single value.
    fn needs_item_patterns(&self, items: &[ast::Expression]) -> bool {
        let is_range = |item: &ast::Expression| matches!(item.kind, NodeKind::Range { .. });
        !items.iter().any(is_range)
            && (self.frame.context == CodeContext::Argument || items.iter().any(has_wildcard))
    }

    fn is_collection_pattern(
        &mut self,
        node: &ast::Expression,
        declared: Option<&'a ast::Type>,
        ty: &Type,
    ) -> Option<bool> {
        let items = match &node.kind {
            NodeKind::New { arguments, items, .. } if arguments.is_empty() && !items.is_empty() => {
                items
            }
            NodeKind::Braces { items, .. } => items,
            _ => return Some(false),
        };
        let declared = self.resolve_type_or_hint(declared, Some(ty), node.span)?;
        Some(declared == *ty && is_collection(ty) && self.needs_item_patterns(items))
    }

    /// `{…}` is a domain. If `ty` is a collection type and the items do not have it, it is one
    /// collection.
    fn check_braces_pattern(
        &mut self,
        items: &'a [ast::Expression],
        ty: &Type,
        role: PatternRole,
        span: Span,
    ) -> Option<Pattern> {
        let underlying = strip_nullable(ty);
        let domain = |this: &mut Self| {
            let members = this.check_each(items, |this, item| {
                this.check_pattern(item, ty, PatternRole::Argument)
            })?;
            if members.is_empty() {
                this.fail_with_message(span, "this domain is empty")
            } else {
                Some(build_union(members, ty, span))
            }
        };
        if !is_collection(underlying) || role == PatternRole::Domain {
            return domain(self);
        }
        self.check_speculatively(domain).or_else(|| {
            if !self.needs_item_patterns(items) {
                let value =
                    self.check_untyped_collection(items, Some(underlying), Type::Set, span)?;
                return self.convert_to_pattern(value, ty, role);
            }
            Some(wrap_nullable_pattern(
                self.check_collection_pattern(items, underlying, role, span)?,
                ty,
            ))
        })
    }

    fn check_collection_pattern(
        &mut self,
        items: &'a [ast::Expression],
        ty: &Type,
        role: PatternRole,
        span: Span,
    ) -> Option<Pattern> {
        let parts = if let Type::Map(key, value) = ty {
            let entries = self.split_map_entries(&items.iter().collect::<Vec<_>>())?;
            let parts = entries.into_iter().flatten().zip([key, value].into_iter().cycle());
            self.check_each(parts, |this, (part, ty)| this.check_pattern(part, ty, role))?
        } else if let Some(item) = get_element_type(ty) {
            self.check_array_length(ty, items.len(), span)?;
            self.check_each(items, |this, part| this.check_pattern(part, item, role))?
        } else {
            return self
                .check_untyped_collection(items, Some(ty), Type::Sequence, span)
                .map(build::value_pattern);
        };
        Some(assemble_pattern(None, parts, ty, span))
    }

    fn check_call_pattern(
        &mut self,
        callee: Callee<'a>,
        arguments: &'a [ast::Argument],
        ty: &Type,
        role: PatternRole,
        span: Span,
    ) -> Option<Pattern> {
        let inner = if role == PatternRole::Output { role } else { PatternRole::Argument };
        let pattern = match callee {
            Callee::Type(found @ Type::Struct(_)) | Callee::Variant(found, ..)
                if found != *strip_nullable(ty) =>
            {
                return self.fail_with_message(span, format!("expected `{ty}`, found `{found}`"));
            }
            Callee::Type(ref found @ Type::Struct(ref declared)) => {
                let field_values = self.match_struct_fields(found, declared, arguments, span)?;
                let parts = self.check_each(
                    field_values.into_iter().zip(found.list_components()),
                    |this, (value, ty)| match value {
                        Some(value) => this.check_pattern(value, ty, inner),
                        None if role == PatternRole::Output => {
                            this.check_default(ty, span).map(build::value_pattern)
                        }
                        None => Some(build::wildcard(ty, span)),
                    },
                )?;
                assemble_pattern(None, parts, found, span)
            }
            Callee::Variant(found, variant, name) => {
                let fields = get_variant_fields(&found, variant);
                let arguments = self.match_variant_arguments(&fields, name, arguments, span)?;
                let mut parts = self.check_each(
                    arguments.into_iter().zip(&fields),
                    |this, (value, ty)| match ty {
                        Type::Void if has_wildcard(value) => {
                            Some(build::value_pattern(build::void(span)))
                        }
                        Type::Void => this.check_expression(value, ty).map(build::value_pattern),
                        _ => this.check_pattern(value, ty, inner),
                    },
                )?;
                parts.resize_with(fields.len(), || build::value_pattern(build::void(span)));
                assemble_pattern(Some(variant), parts, &found, span)
            }
            callee => {
                let value = self.apply_callee(callee, arguments, Some(ty), span)?;
                return self.convert_to_pattern(Expression { span, ..value }, ty, role);
            }
        };
        Some(wrap_nullable_pattern(pattern, ty))
    }

    /// `T[n]` or `T[min..max]`, where `T` is the collection's type or that of its items.
    fn check_sized_domain(
        &mut self,
        target: &'a ast::Expression,
        size: &'a ast::Expression,
        ty: &Type,
    ) -> Option<Kind> {
        let declared_type = self.resolve_type_expression(target)?;
        if get_item_type(ty).is_none_or(|item| declared_type != *ty && declared_type != item) {
            return self.fail_with_message(
                target.span,
                format!("expected `{ty}`, found collections of `{declared_type}`"),
            );
        }
        let (low, high) = if let NodeKind::Range { low, high } = &size.kind {
            (&**low, &**high)
        } else {
            (size, size)
        };
        let min = self.evaluate_integer_constant(low, 0..=MAX_ITEM_COUNT, "a number of items")?;
        let max = self.evaluate_integer_constant(
            high,
            min..=MAX_ITEM_COUNT,
            "the maximum number of items",
        )?;
        self.check_array_length(ty, min as usize, size.span)?;
        self.check_array_length(ty, max as usize, size.span)?;
        Some(Kind::Sized { min: min as u32, max: max as u32 })
    }

    /// `value` is a single value, a variable that the match may bind, or a collection of
    /// alternatives.
    pub fn convert_to_pattern(
        &mut self,
        value: Expression,
        ty: &Type,
        role: PatternRole,
    ) -> Option<Pattern> {
        let span = value.span;
        if let ExpressionKind::Variable(variable) = *value.kind
            && self.frame.context == CodeContext::Argument
            && (value.ty == *ty || value.ty == *strip_nullable(ty))
        {
            return Some(wrap_nullable_pattern(
                Pattern { kind: Kind::Variable(variable), ty: value.ty, span },
                ty,
            ));
        }
        if is_assignable(&value, ty) {
            return Some(build::value_pattern(convert_value(value, ty)));
        }
        let Some(item) = get_item_type(&value.ty)
            .filter(|_| role != PatternRole::Output && is_collection(&value.ty))
        else {
            return self.fail_with_diagnostic(diagnose_type_mismatch(&value, ty));
        };
        if let Type::Map(..) = value.ty
            && item != *ty
        {
            return self.fail_with_hint(
                span,
                format!("expected `{ty}`, found `{}`", value.ty),
                "use its `.Keys` or `.Values`",
            );
        }
        let mut items = if get_element_type(&value.ty).is_some() {
            value
        } else {
            self.convert_to_sequence(value)
        };
        if item != *ty && item != *strip_nullable(ty) {
            let (local, current_item) = self.add_item_local(&item, span);
            if !is_assignable(&current_item, ty) {
                return self.fail_with_diagnostic(diagnose_type_mismatch(&items, ty));
            }
            items = build::query(Query::Select, items, local, convert_value(current_item, ty));
        }
        let item = get_item_type(&items.ty)?;
        Some(wrap_nullable_pattern(Pattern { kind: Kind::ItemOf(items), ty: item, span }, ty))
    }
}

/// Converts `pattern` to `ty`, which is its type or the nullable of that type.
fn wrap_nullable_pattern(pattern: Pattern, ty: &Type) -> Pattern {
    let span = pattern.span;
    if pattern.ty == *ty { pattern } else { assemble_pattern(Some(1), vec![pattern], ty, span) }
}
