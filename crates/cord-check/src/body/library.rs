//! Spec Explorer's `Condition`, `Combination`, `Probability`, `Requirement` and `Choice`, and a few
//! classes of .NET.

use cord_model::ir::{
    BinaryOperator as Operator, Combination, Expression, ExpressionKind as Kind, Query, Statement,
};
use cord_model::{Span, Type, format_count};
use cord_syntax::ast::{self, ExpressionKind as NodeKind};

use super::builtins::is_statement_class;
use super::effects::Effect;
use super::frame::Access;
use super::type_queries::{get_element_type, get_item_type};
use super::{BodyChecker, build};
use crate::reporter::Report;

/// Appends `value` to `found`, with structs and tuples flattened recursively.
fn collect_leaf_fields(value: Expression, found: &mut Vec<Expression>) {
    match &value.ty {
        Type::Struct(_) | Type::Tuple(_) => {
            for (index, ty) in value.ty.list_components().into_iter().enumerate() {
                collect_leaf_fields(build::field(value.clone(), index, ty), found);
            }
        }
        _ => found.push(value),
    }
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_library_statement(
        &mut self,
        (class, name, ty): (&str, &ast::Name, Option<Type>),
        arguments: &'a [ast::Argument],
        span: Span,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let arguments = self.expect_input_arguments(arguments)?;
        match (class, name.text.as_str(), &arguments[..]) {
            ("Combination", ..) => {
                self.check_effect(Effect::Guards, span)?;
                lowered
                    .push(Statement::Combination(self.check_combination(name, &arguments)?, span));
            }
            ("Requirement", method, [_, ..]) => {
                self.check_capture(arguments, method == "AssumeCaptured", lowered)?
            }
            ("Condition", "AssertIsTrue", [condition, message @ ..]) if message.len() < 2 => {
                let condition = self.check_condition(condition)?;
                lowered.push(self.check_assertion(condition, message.first().copied())?);
            }
            ("Condition", "Fail", [] | [_]) => lowered.push(
                self.check_assertion(build::boolean(false, span), arguments.first().copied())?,
            ),
            ("Condition" | "Contracts", method, _) => {
                let (condition, requirements) =
                    self.check_guard_call(name, ty, &arguments, span)?;
                lowered.push(self.build_guard(Expression { span, ..condition })?);
                if method != "Requires" {
                    self.check_capture(requirements.iter().copied(), false, lowered)?;
                }
            }
            _ => return self.fail_argument_count(class, name, arguments.len()),
        }
        Some(())
    }

    /// The condition of a call to `Condition`, and the remaining arguments, which are requirements.
    fn check_guard_call<'s>(
        &mut self,
        name: &ast::Name,
        ty: Option<Type>,
        arguments: &'s [&'a ast::Expression],
        span: Span,
    ) -> Option<(Expression, &'s [&'a ast::Expression])> {
        Some(match (name.text.as_str(), arguments) {
            ("IsTrue" | "Requires", [condition, rest @ ..]) => {
                (self.check_condition(condition)?, rest)
            }
            ("IsFalse", [condition, rest @ ..]) => {
                (build::not(self.check_condition(condition)?), rest)
            }
            (method @ ("IsNull" | "IsNotNull"), [value, rest @ ..]) => {
                let value = self.infer_value(value, None)?;
                self.report_null_comparison(&value, span);
                (
                    build::is_variant(build::wrap_nullable(value), (method == "IsNotNull").into()),
                    rest,
                )
            }
            ("IfThen", [premise, conclusion, rest @ ..]) => {
                let (premise, conclusion) =
                    (self.check_condition(premise), self.check_condition(conclusion));
                (build::binary(Operator::Or, build::not(premise?), conclusion?), rest)
            }
            (method @ ("All" | "Exists"), [source, test, rest @ ..]) => {
                let (source, item) = self.check_iterable(source, None)?;
                let (local, test) = self.check_lambda(test, &item, Some(&Type::Bool))?;
                (
                    build::query(
                        if method == "All" { Query::All } else { Query::Any },
                        source,
                        local,
                        test,
                    ),
                    rest,
                )
            }
            ("In", [value, members @ ..]) if !members.is_empty() => {
                let value = self.infer_value(value, ty.as_ref())?;
                let domain = self.check_listed_domain(members, &value.ty, span)?;
                (build::matches(value, domain), &[])
            }
            _ => return self.fail_argument_count("Condition", name, arguments.len()),
        })
    }

    fn check_combination(
        &mut self,
        name: &ast::Name,
        arguments: &[&'a ast::Expression],
    ) -> Option<Combination> {
        let method = name.text.as_str();
        let (strength, arguments) = match (method, arguments) {
            ("SetLimit", [limit]) => {
                return Some(Combination::Limit(self.check_expression(limit, &Type::INT)?));
            }
            ("Seeded" | "Isolated", [_, ..]) => {
                let conjunction = build::conjunction(
                    self.check_each(arguments, |this, argument| this.check_condition(argument))?,
                    name.span,
                );
                return Some(if method == "Seeded" {
                    Combination::Seeded(conjunction)
                } else {
                    Combination::Isolated(conjunction)
                });
            }
            ("NWise" | "NWiseDeep", [strength, rest @ ..]) => (
                Some(self.evaluate_integer_constant(
                    strength,
                    1..=u16::MAX.into(),
                    "the strength of `NWise`",
                )? as usize),
                rest,
            ),
            ("Pairwise" | "PairwiseDeep", _) => (Some(2), arguments),
            ("SetLimit", _) | (_, []) => {
                return self.fail_argument_count("Combination", name, arguments.len());
            }
            _ => (None, arguments),
        };
        let mut values = self.check_each(arguments, |this, value| this.infer_value(value, None))?;
        if method.ends_with("Deep") {
            std::mem::take(&mut values)
                .into_iter()
                .for_each(|value| collect_leaf_fields(value, &mut values));
        }
        match (method, strength.unwrap_or(values.len())) {
            ("Expand", _) => Some(Combination::Expand(values)),
            ("ExcludeFromExpansion" | "KeepUnexpanded", _) => Some(Combination::Unexpanded(values)),
            (_, strength) if strength <= values.len() => {
                Some(Combination::Interaction { strength, values })
            }
            (_, strength) => self.fail_with_message(
                name.span,
                format!("`{name}` needs at least {}", format_count(strength, "value")),
            ),
        }
    }

    pub(super) fn check_library_call(
        &mut self,
        class: &str,
        name: &ast::Name,
        ty: Option<&Type>,
        arguments: &'a [ast::Argument],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        if is_statement_class(class) {
            return self.fail_with_message(
                span,
                format!("`{class}.{name}` is a statement and has no value"),
            );
        } else if let "Probability" | "Choice" = class {
            self.check_effect(Effect::Chooses, span)?;
        }
        let arguments = self.expect_input_arguments(arguments)?;
        let mut prelude = Vec::new();
        let value = match (class, name.text.as_str(), &arguments[..]) {
            ("Probability", "IsTrue", [chance]) => self.check_probability(chance)?,
            ("Probability", "Choose" | "Select", [_, ..]) => {
                let mut values = self.infer_alternatives(&arguments, None)?;
                let source = match &values[..] {
                    [only] if get_element_type(&only.ty).is_some() => values.pop()?,
                    _ => build::expression(
                        Kind::Build(values.clone()),
                        Type::Sequence(values[0].ty.clone().into()),
                        span,
                    ),
                };
                let item = get_item_type(&source.ty)?;
                build::expression(Kind::RandomItem(source), item, span)
            }
            ("Choice", _, [] | [_]) => {
                self.check_choice(ty.or(hint), ty.is_some(), arguments.first().copied(), span)?
            }
            ("Math", ..) => self.call_math_function(name, &arguments, span)?,
            ("Enumerable", "Range", [start, count]) => {
                let (start, count) = (
                    self.check_expression(start, &Type::INT)?,
                    self.check_expression(count, &Type::INT)?,
                );
                let start = self.frame.evaluate_once(start, &mut prelude);
                let last = build::binary(Operator::Subtract, count, build::int(1, span));
                self.build_range(start.clone(), build::binary(Operator::Add, start, last), span)
            }
            ("Enumerable", "Repeat", [item, count]) => {
                let item = self.infer_value(item, ty.or(hint.and_then(get_element_type)))?;
                self.repeat_item(item, count, span)?
            }
            ("double" | "float", ..) => self.classify_real(class, name, &arguments, span)?,
            ("string", _, [text]) => {
                let (text, empty) = (
                    self.check_expression(text, &build::nullable(&Type::String))?,
                    build::string("", span),
                );
                let text =
                    self.apply_binary_operator(ast::Binary::Coalesce, text, empty.clone(), span)?;
                build::binary(Operator::Equal, text, empty)
            }
            _ => return self.fail_argument_count(class, name, arguments.len()),
        };
        Some(build::with_prelude(prelude, value))
    }

    /// The sequence of `count` copies of `item`.
    pub(super) fn repeat_item(
        &mut self,
        item: Expression,
        count: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let (count, mut prelude) = (self.check_expression(count, &Type::INT)?, Vec::new());
        let item = self.frame.evaluate_once(item, &mut prelude);
        let iterations = self.build_range(build::int(1, span), count, span);
        let index = self.add_item_local(&Type::INT, span).0;
        Some(build::with_prelude(prelude, build::query(Query::Select, iterations, index, item)))
    }

    fn check_probability(&mut self, node: &'a ast::Expression) -> Option<Expression> {
        let chance = self.check_expression(node, &Type::Double)?;
        if let Kind::Literal(cord_model::Value::Real(real)) = &*chance.kind
            && !(0.0..=1.0).contains(&real.0)
        {
            return self.fail_with_message(node.span, "a probability is from 0 to 1");
        }
        Some(build::expression(Kind::RandomBool(chance), Type::Bool, node.span))
    }

    fn check_choice(
        &mut self,
        ty: Option<&Type>,
        has_type_argument: bool,
        test: Option<&'a ast::Expression>,
        span: Span,
    ) -> Option<Expression> {
        let declared = match test.map(|test| &test.kind) {
            Some(NodeKind::Lambda { parameters, .. }) if !has_type_argument => {
                parameters.first().and_then(|parameter| parameter.0.as_ref())
            }
            _ => None,
        };
        let ty = self.resolve_type_or_hint(declared, ty, span)?;
        let (local, test) = match test {
            Some(test) => self.check_lambda(test, &ty, Some(&Type::Bool))?,
            None => (self.frame.add_local(ty.clone(), Access::Mutable), build::boolean(true, span)),
        };
        Some(build::expression(Kind::Choice(local, test), ty, span))
    }

    pub(super) fn fail_argument_count<T>(
        &mut self,
        class: &str,
        name: &ast::Name,
        argument_count: usize,
    ) -> Option<T> {
        self.fail_with_message(
            name.span,
            format!("`{class}.{name}` does not take {}", format_count(argument_count, "argument")),
        )
    }
}
