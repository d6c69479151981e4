//! The methods of collections, strings and bytes, with the names that C# and LINQ give them.

use cord_model::ir::{
    BinaryOperator as Operator, CollectionMethod as Method, Expression, ExpressionKind as Kind,
    Query,
};
use cord_model::{IntType, Span, Type};
use cord_syntax::ast;

use super::builtins::is_query_method;
use super::conversions::{convert_value, is_assignable};
use super::type_queries::{get_item_type, has_default};
use super::{BodyChecker, build};
use crate::reporter::Report;

fn build_slice(source: Expression, start: Expression, length: Expression) -> Expression {
    let (ty, span) = (source.ty.clone(), source.span);
    build::method_call(Method::Slice, vec![source, start, length], &ty, span)
}

fn build_difference(left: Expression, right: Expression) -> Expression {
    build::binary(Operator::Subtract, left, right)
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_collection_method(
        &mut self,
        source: Expression,
        name: &'a ast::Name,
        arguments: &[&'a ast::Expression],
        span: Span,
    ) -> Option<Expression> {
        let (ty, item) = (source.ty.clone(), get_item_type(&source.ty)?);
        let is_indexed = matches!(ty, Type::Sequence(_) | Type::String | Type::Bytes);
        let build_update = |method, operands| Some(build::method_call(method, operands, &ty, span));
        match (&ty, name.text.as_str(), arguments) {
            (_, "Count", []) => Some(build::count(source)),
            (Type::Map(key, _), "Contains" | "ContainsKey", [needle]) => {
                Some(build::contains(source, self.check_expression(needle, key)?))
            }
            (Type::Map(_, value), "ContainsValue", [needle]) => {
                let values = build::method_call(
                    Method::Values,
                    vec![source],
                    &Type::Sequence(value.clone()),
                    span,
                );
                Some(build::contains(values, self.check_expression(needle, value)?))
            }
            (Type::Map(key, value), "GetValueOrDefault", [needle, otherwise @ ..])
                if otherwise.len() < 2 =>
            {
                let needle = self.check_expression(needle, key)?;
                let otherwise = match otherwise {
                    [otherwise] => self.infer_value(otherwise, Some(value))?,
                    _ => self.build_default_or_null(value, span),
                };
                self.build_lookup_with_default(source, needle, value, otherwise)
            }
            (Type::Map(key, value), "Add", [new_key, new_value]) => build_update(
                Method::Add,
                vec![
                    source,
                    self.check_expression(new_key, key)?,
                    self.check_expression(new_value, value)?,
                ],
            ),
            (Type::Map(key, _), "Remove", [old]) => {
                build_update(Method::Remove, vec![source, self.check_expression(old, key)?])
            }
            (Type::String | Type::Bytes, "Contains", [needle]) => {
                let needle = self.infer_value(needle, Some(&item))?;
                if needle.ty == ty {
                    Some(self.build_substring_test(source, needle))
                } else {
                    Some(build::contains(source, self.coerce_value(needle, &item)?))
                }
            }
            (_, "Contains", [needle]) => {
                Some(build::contains(source, self.check_expression(needle, &item)?))
            }
            (_, "IndexOf", [needle]) => {
                let operands =
                    vec![self.convert_to_indexable(source), self.check_expression(needle, &item)?];
                Some(build::method_call(Method::IndexOf, operands, &Type::INT, span))
            }
            (_, "Clear", []) => self.check_default(&ty, span),
            (
                Type::Array(..),
                "Add" | "AddRange" | "Insert" | "Remove" | "RemoveAll" | "RemoveAt",
                _,
            ) => self.fail_with_hint(
                name.span,
                format!("`{ty}` has a fixed length"),
                format!("use a `Sequence<{item}>`"),
            ),
            (Type::Map(..), "Add" | "Append", _) => {
                self.fail_unknown_method(&ty, name, arguments.len())
            }
            (_, "Add" | "Append", [new]) => {
                build_update(Method::Add, vec![source, self.check_expression(new, &item)?])
            }
            (_, "Remove", [old]) => {
                build_update(Method::Remove, vec![source, self.check_expression(old, &item)?])
            }
            (_, "Insert", [index_node, new]) if is_indexed => build_update(
                Method::Insert,
                vec![source, self.check_as_int(index_node)?, self.check_expression(new, &item)?],
            ),
            (_, "RemoveAt", [index_node]) if is_indexed => {
                build_update(Method::RemoveAt, vec![source, self.check_as_int(index_node)?])
            }
            (_, "Sort" | "Reverse", []) => {
                let (method, ordered) = (
                    if name.text == "Sort" { Method::Sort } else { Method::Reverse },
                    self.convert_to_indexable(source),
                );
                let result = build::method_call(method, vec![ordered.clone()], &ordered.ty, span);
                Some(if let Type::Array(..) = ty { build::convert(result, &ty) } else { result })
            }
            (_, "ToSequence" | "ToList" | "ToArray", []) => Some(self.convert_to_sequence(source)),
            (_, "ToSet" | "ToHashSet", []) => Some(self.convert_to_set(source)),
            (_, "AddRange" | "Concat", [more]) | (Type::Map(..), "Union", [more]) => {
                self.check_binary_with_left(ast::Binary::Add, source, more, span)
            }
            (_, "Union" | "Intersect" | "Except" | "IsSubsetOf", [other]) => {
                self.check_set_method(source, &name.text, other)
            }
            (_, "UnionWith" | "IntersectWith" | "ExceptWith", [other]) => {
                self.check_set_method(source, name.text.trim_end_matches("With"), other)
            }
            (_, method, [] | [_]) if is_query_method(method) => {
                self.check_query(source, name, arguments.first().copied())
            }
            _ => self.check_positional_method(source, name, arguments, span),
        }
    }

    /// The methods that access items by index.
    fn check_positional_method(
        &mut self,
        mut source: Expression,
        name: &'a ast::Name,
        mut arguments: &[&'a ast::Expression],
        span: Span,
    ) -> Option<Expression> {
        let (ty, item, method) =
            (source.ty.clone(), get_item_type(&source.ty)?, name.text.as_str());
        if let ("First" | "Last" | "FirstOrDefault" | "LastOrDefault", [test]) = (method, arguments)
        {
            let (local, test) = self.check_lambda(test, &item, Some(&Type::Bool))?;
            (source, arguments) = (build::query(Query::Where, source, local, test), &[]);
        }
        let (source, mut prelude) = (self.convert_to_indexable(source), Vec::new());
        let source = Expression { span, ..self.frame.evaluate_once(source, &mut prelude) };
        let (count, zero, one) =
            (build::count(source.clone()), build::int(0, span), build::int(1, span));
        let build_item_at =
            |index| build::expression(Kind::Index(source.clone(), index), item.clone(), span);
        let value = match (method, arguments) {
            ("First" | "Head", []) => build_item_at(zero),
            ("Last", []) => build_item_at(build_difference(count, one)),
            ("ElementAt", [index]) => build_item_at(self.check_integer(index)?),
            ("FirstOrDefault" | "LastOrDefault", []) => {
                let absent = self.build_default_or_null(&item, span);
                let index = if method == "FirstOrDefault" {
                    zero.clone()
                } else {
                    build_difference(count.clone(), one)
                };
                let present = convert_value(build_item_at(index), &absent.ty);
                build::conditional(build::binary(Operator::Equal, count, zero), absent, present)
            }
            ("Tail", []) => build_slice(source, one.clone(), build_difference(count, one)),
            ("Slice" | "Substring", [start, length]) => {
                build_slice(source, self.check_as_int(start)?, self.check_as_int(length)?)
            }
            ("Slice" | "Substring", [start]) => {
                let start = self.check_as_int(start)?;
                let start = self.frame.evaluate_once(start, &mut prelude);
                build_slice(source, start.clone(), build_difference(count, start))
            }
            ("Take" | "Skip", [requested_count]) => {
                let requested_count =
                    build::binary(Operator::Max, self.check_as_int(requested_count)?, zero.clone());
                let split_index = build::binary(Operator::Min, requested_count, count.clone());
                let split_index = self.frame.store_temporary(split_index, &mut prelude);
                if method == "Take" {
                    build_slice(source, zero, split_index)
                } else {
                    build_slice(source, split_index.clone(), build_difference(count, split_index))
                }
            }
            ("StartsWith" | "EndsWith", [part]) => {
                let part = self.check_expression(part, &source.ty)?;
                let part = self.frame.evaluate_once(part, &mut prelude);
                let length = build::count(part.clone());
                let start = if method == "StartsWith" {
                    zero
                } else {
                    build_difference(count.clone(), length.clone())
                };
                let is_equal = build::binary(
                    Operator::Equal,
                    build_slice(source, start, length.clone()),
                    part,
                );
                build::conjunction(
                    vec![build::binary(Operator::LessOrEqual, length, count), is_equal],
                    span,
                )
            }
            _ => return self.fail_unknown_method(&ty, name, arguments.len()),
        };
        Some(build::with_prelude(prelude, value))
    }

    fn check_as_int(&mut self, node: &'a ast::Expression) -> Option<Expression> {
        self.check_integer(node).map(|value| convert_value(value, &Type::INT))
    }

    fn build_default_or_null(&self, ty: &Type, span: Span) -> Expression {
        if has_default(ty) { build::default(ty, span) } else { build::null(ty, span) }
    }

    /// Converts `source` to a sequence, unless it is a string or bytes.
    fn convert_to_indexable(&mut self, source: Expression) -> Expression {
        if let Type::String | Type::Bytes = source.ty {
            source
        } else {
            self.convert_to_sequence(source)
        }
    }

    pub(super) fn convert_to_sequence(&mut self, source: Expression) -> Expression {
        let Some(item) = get_item_type(&source.ty) else { return source };
        if let Type::Map(..) | Type::String = source.ty {
            let (local, current_item) = self.add_item_local(&item, source.span);
            return build::query(Query::Select, source, local, current_item);
        }
        build::convert(source, &Type::Sequence(item.into()))
    }

    fn convert_to_set(&mut self, source: Expression) -> Expression {
        match get_item_type(&source.ty) {
            Some(item) if !matches!(source.ty, Type::Set(_)) => {
                build::convert(self.convert_to_sequence(source), &Type::Set(item.into()))
            }
            _ => source,
        }
    }

    fn check_set_method(
        &mut self,
        source: Expression,
        method: &str,
        other: &'a ast::Expression,
    ) -> Option<Expression> {
        let (source, span) = (self.convert_to_set(source), other.span);
        let other = self.infer_value(other, Some(&source.ty))?;
        let other = self.convert_to_set(other);
        let other = self.coerce_value(other, &source.ty)?;
        Some(match method {
            "Union" => build::binary(Operator::Add, source, other),
            "Intersect" => build::binary(Operator::And, source, other),
            "Except" => build_difference(source, other),
            _ => build::binary(
                Operator::Equal,
                build::count(build_difference(source, other)),
                build::int(0, span),
            ),
        })
    }

    fn build_lookup_with_default(
        &mut self,
        map: Expression,
        key: Expression,
        ty: &Type,
        otherwise: Expression,
    ) -> Option<Expression> {
        let (span, mut prelude) = (map.span, Vec::new());
        let is_assignable = is_assignable(&otherwise, ty);
        let (map, key) = (
            self.frame.evaluate_once(map, &mut prelude),
            self.frame.evaluate_once(key, &mut prelude),
        );
        let found = build::expression(Kind::Index(map.clone(), key.clone()), ty.clone(), span);
        let [found, otherwise] = self
            .unify_values(vec![found, otherwise], Some(ty).filter(|_| is_assignable))?
            .try_into()
            .ok()?;
        Some(build::with_prelude(
            prelude,
            build::conditional(build::contains(map, key), found, otherwise),
        ))
    }

    pub(super) fn check_try_get_value(
        &mut self,
        map: Expression,
        key: &'a ast::Expression,
        target: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let Type::Map(key_type, ty) = map.ty.clone() else { return None };
        let key = self.check_expression(key, &key_type);
        let Some(target) = self.check_out_argument(target, &ty)? else {
            return Some(build::contains(map, key?));
        };
        let mut prelude = Vec::new();
        let (map, key) = (
            self.frame.evaluate_once(map, &mut prelude),
            self.frame.evaluate_once(key?, &mut prelude),
        );
        let mut store = |value, result| {
            let value = self.coerce_value(value, &target.ty)?;
            Some(build::with_prelude(
                vec![self.build_checked_assignment(target.clone(), value)?],
                build::boolean(result, span),
            ))
        };
        let found = store(
            build::expression(Kind::Index(map.clone(), key.clone()), Type::clone(&ty), span),
            true,
        )?;
        let absent = if has_default(&ty) {
            store(build::default(&ty, span), false)?
        } else {
            build::boolean(false, span)
        };
        Some(build::with_prelude(
            prelude,
            build::conditional(build::contains(map, key), found, absent),
        ))
    }

    /// Whether `haystack` contains `needle`. Both are strings, or both are bytes.
    fn build_substring_test(&mut self, haystack: Expression, needle: Expression) -> Expression {
        let (span, mut prelude) = (haystack.span, Vec::new());
        let (haystack, needle) = (
            self.frame.evaluate_once(haystack, &mut prelude),
            self.frame.evaluate_once(needle, &mut prelude),
        );
        let length = build::count(needle.clone());
        let starts = self.build_range(
            build::int(0, span),
            build_difference(build::count(haystack.clone()), length.clone()),
            span,
        );
        let (local, start) = self.add_item_local(&Type::Int(IntType::Int), span);
        let is_match = build::binary(Operator::Equal, build_slice(haystack, start, length), needle);
        build::with_prelude(prelude, build::query(Query::Any, starts, local, is_match))
    }
}
