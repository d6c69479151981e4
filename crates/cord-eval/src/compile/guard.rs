//! Decomposes a guard into constraints on its variables.

use cord_model::Type;
use cord_model::ir::{BinaryOperator, CollectionMethod, Expression, ExpressionKind};

use super::Compiler;
use crate::domains::{GuardConstraint, LinearExpression, VariablePath};
use crate::interpreter::{Interpreter, Matcher, MatcherKind};
use crate::values::get_number_range;

impl Compiler<'_> {
    /// Compiles the constraints implied by `condition` evaluating to `expected`.
    pub(super) fn compile_guard(
        &mut self,
        condition: &Expression,
        expected: bool,
    ) -> GuardConstraint {
        match &*condition.kind {
            ExpressionKind::Not(inner) => self.compile_guard(inner, !expected),
            ExpressionKind::Binary(
                operator @ (BinaryOperator::And | BinaryOperator::Or),
                left,
                right,
            ) => {
                let operands =
                    vec![self.compile_guard(left, expected), self.compile_guard(right, expected)];
                if (*operator == BinaryOperator::And) == expected {
                    GuardConstraint::All(operands)
                } else {
                    GuardConstraint::Any(operands)
                }
            }
            _ => {
                let (constraints, value) = (
                    self.compile_implied_constraints(condition, expected),
                    self.compile_expression(condition),
                );
                GuardConstraint::Condition(
                    Box::new(
                        move |interpreter| Ok(((value(interpreter)? != 0) == expected).into()),
                    ),
                    constraints,
                )
            }
        }
    }

    fn compile_implied_constraints(
        &mut self,
        condition: &Expression,
        expected: bool,
    ) -> Vec<GuardConstraint> {
        match &*condition.kind {
            ExpressionKind::Matches(value, pattern) if expected => self
                .compile_path(value)
                .map(|path| GuardConstraint::Matches(path, self.compile_matcher(pattern)))
                .into_iter()
                .collect(),
            ExpressionKind::Collection(CollectionMethod::Contains, operands) if expected => {
                let create_kind = |compiler: &mut Self| {
                    let collection = compiler.compile_lazy(&operands[0]);
                    compiler.create_item_matcher(collection, &operands[0].ty)
                };
                self.compile_match_constraint(&operands[1], create_kind).into_iter().collect()
            }
            ExpressionKind::Binary(operator, left, right) => match (operator, expected) {
                (BinaryOperator::Equal, true) | (BinaryOperator::NotEqual, false) => {
                    self.compile_equality(left, right)
                }
                (BinaryOperator::Less, true) | (BinaryOperator::GreaterOrEqual, false) => {
                    self.compile_upper_bound(left, right, -1)
                }
                (BinaryOperator::LessOrEqual, true) | (BinaryOperator::Greater, false) => {
                    self.compile_upper_bound(left, right, 0)
                }
                (BinaryOperator::Greater, true) | (BinaryOperator::LessOrEqual, false) => {
                    self.compile_upper_bound(right, left, -1)
                }
                (BinaryOperator::GreaterOrEqual, true) | (BinaryOperator::Less, false) => {
                    self.compile_upper_bound(right, left, 0)
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    fn compile_match_constraint(
        &mut self,
        value: &Expression,
        create_kind: impl FnOnce(&mut Self) -> MatcherKind,
    ) -> Option<GuardConstraint> {
        Some(GuardConstraint::Matches(
            self.compile_path(value)?,
            Matcher {
                kind: create_kind(self),
                ty: value.ty.clone(),
                span: value.span,
                frame_size: 0,
            },
        ))
    }

    pub(super) fn compile_equality(
        &mut self,
        left: &Expression,
        right: &Expression,
    ) -> Vec<GuardConstraint> {
        let mut constraints = Vec::new();
        for (operand, other_operand) in [(left, right), (right, left)] {
            constraints.extend(self.compile_upper_bound(operand, other_operand, 0));
            constraints.extend(self.compile_match_constraint(operand, |compiler| {
                MatcherKind::Value(compiler.compile_expression(other_operand))
            }));
            // In `x == last`, where only `last` is nullable, `x` is converted to the nullable type.
            if let (ExpressionKind::Variant(1, inner), Type::Nullable(_)) =
                (&*operand.kind, &operand.ty)
            {
                let create_kind = |compiler: &mut Self| {
                    let nullable = compiler.compile_expression(other_operand);
                    let collection = Box::new(move |interpreter: &mut Interpreter<'_>| {
                        let items = interpreter.pool.get_items(nullable(interpreter)?);
                        Ok(interpreter.intern(items.get(1..).unwrap_or(&[])).into())
                    });
                    compiler.create_item_matcher(
                        collection,
                        &Type::Sequence(inner[0].ty.clone().into()),
                    )
                };
                constraints.extend(self.compile_match_constraint(&inner[0], create_kind));
            }
        }
        constraints
    }

    /// Compiles the constraint `left - right <= limit`.
    fn compile_upper_bound(
        &mut self,
        left: &Expression,
        right: &Expression,
        limit: i128,
    ) -> Vec<GuardConstraint> {
        if get_number_range(&left.ty).is_none() {
            return Vec::new();
        }
        vec![GuardConstraint::AtMost(
            LinearExpression::Sum(
                [
                    self.compile_linear(left),
                    LinearExpression::Negated(self.compile_linear(right).into()),
                ]
                .into(),
            ),
            limit,
        )]
    }

    fn compile_linear(&mut self, expression: &Expression) -> LinearExpression {
        match &*expression.kind {
            ExpressionKind::Convert(inner) if get_number_range(&inner.ty).is_some() => {
                self.compile_linear(inner)
            }
            ExpressionKind::Negate(inner) => {
                LinearExpression::Negated(self.compile_linear(inner).into())
            }
            ExpressionKind::Binary(BinaryOperator::Add, left, right) => LinearExpression::Sum(
                [self.compile_linear(left), self.compile_linear(right)].into(),
            ),
            ExpressionKind::Binary(BinaryOperator::Subtract, left, right) => LinearExpression::Sum(
                [
                    self.compile_linear(left),
                    LinearExpression::Negated(self.compile_linear(right).into()),
                ]
                .into(),
            ),
            ExpressionKind::Binary(BinaryOperator::Multiply, left, right) => {
                LinearExpression::Product(
                    [self.compile_linear(left), self.compile_linear(right)].into(),
                )
            }
            _ => LinearExpression::Term(
                self.compile_expression(expression),
                expression.ty.clone(),
                self.compile_path(expression),
            ),
        }
    }

    pub(super) fn compile_path(&mut self, expression: &Expression) -> Option<VariablePath> {
        match &*expression.kind {
            ExpressionKind::Local(local) => Some(VariablePath::Local(self.reference_local(*local))),
            ExpressionKind::Variable(variable) => {
                Some(VariablePath::Variable(self.reference_slot(*variable)))
            }
            ExpressionKind::Field(parent, index) => {
                Some(VariablePath::Field(self.compile_path(parent)?.into(), *index))
            }
            _ => None,
        }
    }
}
