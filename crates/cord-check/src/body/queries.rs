//! The methods of collections that take a lambda.

use cord_model::ir::{
    BinaryOperator as Operator, CollectionMethod as Method, Expression, ExpressionKind as Kind,
    LocalId, Query,
};
use cord_model::{Span, Type};
use cord_syntax::ast::{self, ExpressionKind as NodeKind};

use super::builtins::PREDICATE_METHODS;
use super::conversions::promote_small_integer;
use super::frame::{Access, Binding};
use super::type_queries::{get_item_type, is_number, is_ordered};
use super::{BodyChecker, build};
use crate::reporter::Report;

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_query(
        &mut self,
        source: Expression,
        name: &ast::Name,
        lambda: Option<&'a ast::Expression>,
    ) -> Option<Expression> {
        let (item, span, method) = (get_item_type(&source.ty)?, source.span, name.text.as_str());
        let result = PREDICATE_METHODS.contains(&method).then_some(&Type::Bool);
        let (local, body) = match (lambda, method) {
            (Some(lambda), _) => self.check_lambda(lambda, &item, result)?,
            (None, "Any") => {
                let count = build::count(source);
                return Some(build::binary(Operator::Greater, count, build::int(0, span)));
            }
            (None, "Sum" | "Min" | "Max") => self.add_item_local(&item, span),
            (None, _) => {
                return self.fail_with_message(
                    name.span,
                    format!("`{name}` takes a lambda, such as `x => …`"),
                );
            }
        };
        Some(match method {
            "All" | "ForAll" => build::query(Query::All, source, local, body),
            "Any" | "Exists" => build::query(Query::Any, source, local, body),
            "Where" => build::query(Query::Where, source, local, body),
            "RemoveAll" => build::query(Query::Where, source, local, build::not(body)),
            "Count" => build::count(build::query(Query::Where, source, local, body)),
            "FindIndex" => {
                let test_results = build::query(Query::Select, source, local, body);
                let operands = vec![test_results, build::boolean(true, span)];
                build::method_call(Method::IndexOf, operands, &Type::INT, span)
            }
            "Select" => {
                self.check_type_limits(Type::Sequence(body.ty.clone().into()), span)?;
                build::query(Query::Select, source, local, body)
            }
            // LINQ accumulates `float` items in a `double`.
            "Sum" if body.ty == Type::Float => {
                let sum =
                    build::query(Query::Sum, source, local, build::convert(body, &Type::Double));
                build::convert(sum, &Type::Float)
            }
            "Sum" if is_number(&body.ty) => {
                build::query(Query::Sum, source, local, promote_small_integer(body))
            }
            "Min" if is_ordered(&body.ty) => build::query(Query::Min, source, local, body),
            "Max" if is_ordered(&body.ty) => build::query(Query::Max, source, local, body),
            "OrderBy" | "OrderByDescending" | "MinBy" | "MaxBy" if is_ordered(&body.ty) => {
                let mut ordered = self.build_sort_by_key(source, local, body);
                if let "OrderByDescending" | "MaxBy" = method {
                    let ty = ordered.ty.clone();
                    ordered = build::method_call(Method::Reverse, vec![ordered], &ty, span);
                }
                if let "MinBy" | "MaxBy" = method {
                    build::expression(Kind::Index(ordered, build::int(0, span)), item, span)
                } else {
                    ordered
                }
            }
            _ => {
                return self.fail_with_message(
                    name.span,
                    format!("`{name}` does not apply to `{}`", body.ty),
                );
            }
        })
    }

    /// Sorts `source` by `key`, and breaks ties by the items.
    fn build_sort_by_key(
        &mut self,
        source: Expression,
        item: LocalId,
        key: Expression,
    ) -> Expression {
        let span = source.span;
        let value = self.frame.read_local(item, span);
        let item_type = value.ty.clone();
        let keyed = build::query(Query::Select, source, item, build::tuple(vec![key, value], span));
        let (pairs, pair) = (keyed.ty.clone(), keyed.ty.list_components()[0].clone());
        let sorted = build::method_call(Method::Sort, vec![keyed], &pairs, span);
        let (local, current_item) = self.add_item_local(&pair, span);
        build::query(Query::Select, sorted, local, build::field(current_item, 1, &item_type))
    }

    /// `x => e`, or for tuples also `(a, b) => e`.
    pub(super) fn check_lambda(
        &mut self,
        node: &'a ast::Expression,
        item: &Type,
        result: Option<&Type>,
    ) -> Option<(LocalId, Expression)> {
        const ACCESS: Access = Access::ReadOnly("a lambda's parameter");
        let NodeKind::Lambda { parameters, body } = &node.kind else {
            return self.fail_with_message(node.span, "expected a lambda, such as `x => …`");
        };
        self.with_scope(|this| {
            // Unlike other locals, a lambda's parameters may shadow a local.
            parameters.iter().for_each(|(_, name)| this.frame.bind_name(name, Binding::Invalid));
            let local = match (&parameters[..], item) {
                ([(_, name)], _) => this.declare_local(name, Some(item.clone()), ACCESS)?,
                (_, Type::Tuple(items)) if items.len() == parameters.len() => {
                    let local = this.frame.add_local(item.clone(), ACCESS);
                    for (index, (_, name)) in parameters.iter().enumerate() {
                        let part = build::field(
                            this.frame.read_local(local, name.span),
                            index,
                            &items[index],
                        );
                        this.declare_local(name, Some(part.ty.clone()), ACCESS);
                        this.frame.bind_name(name, Binding::Constant(part));
                    }
                    local
                }
                _ => {
                    return this
                        .fail_with_message(node.span, format!("this lambda takes one `{item}`"));
                }
            };
            if let [(Some(declared), _)] = &parameters[..]
                && this.resolve_type(declared)? != *item
            {
                return this
                    .fail_with_message(declared.span, format!("the items are of type `{item}`"));
            }
            Some((
                local,
                if let Some(result) = result {
                    this.check_expression(body, result)
                } else {
                    this.infer_value(body, None)
                }?,
            ))
        })
    }

    pub(super) fn add_item_local(&mut self, item: &Type, span: Span) -> (LocalId, Expression) {
        let local = self.frame.add_local(item.clone(), Access::Mutable);
        (local, self.frame.read_local(local, span))
    }
}
