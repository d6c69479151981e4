//! Fields, properties and methods of values.

use cord_model::ir::{BinaryOperator, CollectionMethod, Expression, ExpressionKind as Kind};
use cord_model::{Diagnostic, Span, Type, format_count};
use cord_syntax::ast;

use super::builtins::{list_builtin_members, suggest_equivalent_method};
use super::conversions::is_implicitly_convertible;
use super::type_queries::{get_item_type, get_variant_fields, is_numeric, is_real, strip_nullable};
use super::{BodyChecker, build};
use crate::messages;
use crate::reporter::Report;

fn has_members(ty: &Type) -> bool {
    matches!(ty, Type::Struct(_)) || !list_builtin_members(ty).0.is_empty()
}

impl<'a> BodyChecker<'_, 'a> {
    /// Checks `target?.member` if `is_conditional`, and otherwise `target.member`.
    pub(super) fn check_null_conditional(
        &mut self,
        target: Expression,
        is_conditional: bool,
        member: impl FnOnce(&mut Self, Expression) -> Option<Expression>,
    ) -> Option<Expression> {
        if !is_conditional || !matches!(target.ty, Type::Nullable(_)) {
            return member(self, target);
        }
        let mut prelude = Vec::new();
        let target = self.frame.evaluate_once(target, &mut prelude);
        let present = build::wrap_nullable(member(self, build::unwrap_nullable(target.clone()))?);
        let absent = build::null(&present.ty, present.span);
        Some(build::with_prelude(
            prelude,
            build::conditional(build::is_variant(target, 1), present, absent),
        ))
    }

    pub(super) fn check_property(
        &mut self,
        value: Expression,
        name: &'a ast::Name,
    ) -> Option<Expression> {
        let (ty, span) = (value.ty.clone(), value.span);
        let payload = |value, variant| {
            Some(build::expression(
                Kind::Payload(value, variant, 0),
                get_variant_fields(&ty, variant).pop()?,
                span,
            ))
        };
        let is_collection = get_item_type(&ty).is_some();
        Some(match (&ty, name.text.as_str()) {
            (Type::Struct(declared), _) => {
                let index = self.resolve_field_index(&ty, name)?;
                build::field(value, index, &declared.fields[index].1)
            }
            (Type::Tuple(items), text) => {
                match self.find_tuple_index(&ty, text).filter(|&index| index < items.len()) {
                    Some(index) => build::field(value, index, &items[index]),
                    None => return self.fail_unknown_member(&ty, name),
                }
            }
            (Type::Nullable(_), "Value") | (Type::Result(..), "Error") => payload(value, 1)?,
            (Type::Result(..), "Value") => payload(value, 0)?,
            (Type::Nullable(_), "HasValue") | (Type::Result(..), "IsErr") => {
                build::is_variant(value, 1)
            }
            (Type::Result(..), "IsOk") => build::is_variant(value, 0),
            (Type::Nullable(item), _) if has_members(item) => {
                self.check_property(build::unwrap_nullable(value), name)?
            }
            (Type::Map(key, _), "Keys") => build::method_call(
                CollectionMethod::Keys,
                vec![value],
                &Type::Set(key.clone()),
                span,
            ),
            (Type::Map(_, item), "Values") => build::method_call(
                CollectionMethod::Values,
                vec![value],
                &Type::Sequence(item.clone()),
                span,
            ),
            (Type::Array(_, length), "Count" | "Length") if build::is_leaf(&value) => {
                build::int((*length).into(), span)
            }
            (_, "Count" | "Length") if is_collection => build::count(value),
            (_, "IsEmpty") if is_collection => {
                build::binary(BinaryOperator::Equal, build::count(value), build::int(0, span))
            }
            (_, "Head" | "First" | "Last" | "Tail") if is_collection => {
                self.check_collection_method(value, name, &[], span)?
            }
            _ => return self.fail_unknown_member(&ty, name),
        })
    }

    fn find_tuple_index(&self, ty: &Type, name: &str) -> Option<usize> {
        let mut named = self
            .session
            .types
            .tuple_names
            .iter()
            .filter(|entry| entry.0 == name && entry.1 == *ty)
            .map(|entry| entry.2);
        match (named.next(), name) {
            (Some(index), _) => named.all(|other| other == index).then_some(index),
            (None, "Key") => Some(0),
            (None, "Value") => Some(1),
            (None, _) => name.strip_prefix("Item")?.parse::<usize>().ok()?.checked_sub(1),
        }
    }

    pub(super) fn check_method_call(
        &mut self,
        receiver: Expression,
        name: &'a ast::Name,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Option<Expression> {
        let ty = receiver.ty.clone();
        if let (Type::Map(..), "TryGetValue", [key, target]) = (&ty, name.text.as_str(), arguments)
        {
            return self.check_try_get_value(receiver, &key.value, &target.value, span);
        }
        let arguments = self.expect_input_arguments(arguments)?;
        match (&ty, name.text.as_str(), &arguments[..]) {
            (_, "ToString", []) => Some(build::convert(receiver, &Type::String)),
            (_, "Equals", [other]) => self.check_equals(receiver, other, span),
            (Type::Nullable(_), "GetValueOrDefault", [other]) => {
                self.check_binary_with_left(ast::Binary::Coalesce, receiver, other, span)
            }
            (Type::Nullable(item), "GetValueOrDefault", []) => {
                let default = self.check_default(item, span)?;
                self.apply_binary_operator(ast::Binary::Coalesce, receiver, default, span)
            }
            (Type::Flags(_), "HasFlag", [flag]) => {
                let (flag, mut prelude) = (self.check_expression(flag, &ty)?, Vec::new());
                let flag = self.frame.evaluate_once(flag, &mut prelude);
                let shared = build::binary(BinaryOperator::And, receiver, flag.clone());
                Some(build::with_prelude(
                    prelude,
                    build::binary(BinaryOperator::Equal, shared, flag),
                ))
            }
            (Type::Nullable(item), ..) if get_item_type(item).is_some() => self
                .check_collection_method(build::unwrap_nullable(receiver), name, &arguments, span),
            _ if get_item_type(&ty).is_some() => {
                self.check_collection_method(receiver, name, &arguments, span)
            }
            _ => self.fail_unknown_method(&ty, name, arguments.len()),
        }
    }

    fn check_equals(
        &mut self,
        receiver: Expression,
        other: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let other = self.infer_with_sibling_type(other, Some(&receiver.ty))?;
        let [left, right] = [&receiver.ty, &other.ty].map(strip_nullable);
        // C# boxes an argument that `Equals(T)` does not accept, and then compares the types too.
        let is_converted =
            is_numeric(&receiver.ty) && is_implicitly_convertible(&other, &receiver.ty);
        let is_scalar = |ty: &Type| is_numeric(ty) || matches!(ty, Type::Enum(_) | Type::Flags(_));
        if left != right && is_scalar(left) && is_numeric(right) && !is_converted {
            let message = format!(
                "in C#, `Equals` is false for `{}` and `{}` even if the values are equal",
                receiver.ty, other.ty
            );
            return self.fail_with_hint(
                span,
                message,
                format!("use `==`, or cast the argument to `{left}`"),
            );
        }
        if !is_real(left) {
            return self.apply_binary_operator(ast::Binary::Equal, receiver, other, span);
        }
        let [receiver, other] = self.unify_with_fallback(receiver, other)?;
        Some(build::equals(receiver, other))
    }

    pub(super) fn fail_unknown_method<T>(
        &mut self,
        ty: &Type,
        name: &ast::Name,
        argument_count: usize,
    ) -> Option<T> {
        let (properties, methods) = list_builtin_members(ty);
        if methods.contains(&name.text.as_str()) {
            let arguments = format_count(argument_count, "argument");
            self.fail_with_message(
                name.span,
                format!("`{ty}` has no `{name}` that takes {arguments}"),
            )
        } else if properties.contains(&name.text.as_str())
            || self.session.types.find_member(ty, &name.text).is_some()
        {
            self.fail_with_hint(
                name.span,
                format!("`{name}` is not a method"),
                "remove the parentheses",
            )
        } else {
            self.fail_unknown_member(ty, name)
        }
    }

    fn fail_unknown_member<T>(&mut self, ty: &Type, name: &ast::Name) -> Option<T> {
        let (properties, methods) = list_builtin_members(ty);
        if methods.contains(&name.text.as_str()) {
            return self.fail_with_hint(
                name.span,
                format!("`{name}` is a method"),
                format!("call it, as in `{name}(…)`"),
            );
        }
        let unknown = Diagnostic::error(name.span, format!("`{ty}` has no member `{name}`"));
        let known = properties
            .iter()
            .chain(methods)
            .copied()
            .chain(self.session.types.list_member_names(ty));
        let unknown = messages::add_suggestion(unknown, &name.text, known);
        if let Some(hint) =
            suggest_equivalent_method(&name.text).filter(|_| get_item_type(ty).is_some())
        {
            return self.fail_with_hint(name.span, unknown.message, hint);
        }
        self.fail_with_diagnostic(match ty {
            Type::Handle(_) => {
                unknown.with_hint(format!("store the data of a handle in a `Map<{ty}, …>`"))
            }
            _ => unknown,
        })
    }
}
