//! Assignments, `++`, and mutators used as statements.

use cord_model::ir::{Expression, ExpressionKind as Kind, LocalId, Statement};
use cord_model::{Span, Type};
use cord_syntax::ast::{self, Binary, ExpressionKind as NodeKind};

use super::conversions::{convert_value, is_assignable};
use super::effects::Effect;
use super::frame::Access;
use super::patterns::PatternRole;
use super::type_queries::{is_numeric, is_plain_enum, strip_nullable};
use super::{BodyChecker, build};
use crate::reporter::Report;

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_assignment_statement(
        &mut self,
        operator: Option<Binary>,
        target: &'a ast::Expression,
        value: &'a ast::Expression,
        span: Span,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        match (&target.kind, operator) {
            (NodeKind::Any, None) => {
                lowered.push(Statement::Evaluate(self.infer_value(value, None)?))
            }
            (NodeKind::Tuple(targets), None) => {
                self.check_tuple_assignment(targets, value, lowered)?
            }
            (_, None) => {
                let place = self.infer_value(target, None)?;
                if let Some(output) = self.mark_output_assigned(&place) {
                    lowered.push(Statement::SetOutput(
                        output,
                        self.check_pattern(value, &place.ty, PatternRole::Output)?,
                    ));
                } else {
                    let value = self.check_expression(value, &place.ty)?;
                    if !matches!(*place.kind, Kind::Local(_)) {
                        self.frame.record_change(build::get_root_variable(&place));
                    }
                    lowered.push(Statement::Evaluate(Expression {
                        span,
                        ..self.build_checked_assignment(place, value)?
                    }));
                }
            }
            (_, Some(operator)) => {
                let place = self.infer_value(target, None)?;
                self.update_place(place, lowered, |this, old| {
                    let ty = old.ty.clone();
                    let right = this.check_right_operand(operator, &ty, value)?;
                    this.apply_compound_operator(operator, old, right, span)
                })?;
            }
        }
        Some(())
    }

    /// `(a, b) = e`.
    fn check_tuple_assignment(
        &mut self,
        targets: &'a [ast::Expression],
        value: &'a ast::Expression,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let (value, mut prelude) = (self.infer_value(value, None)?, Vec::new());
        let items = match &value.ty {
            Type::Tuple(items) if items.len() == targets.len() => items.clone(),
            ty => {
                return self.fail_with_message(
                    value.span,
                    format!("expected a tuple of {}, found `{ty}`", targets.len()),
                );
            }
        };
        let value = self.frame.store_temporary(value, &mut prelude);
        lowered.extend(prelude.into_iter().map(Statement::Evaluate));
        for (index, target) in
            targets.iter().enumerate().filter(|(_, target)| !matches!(target.kind, NodeKind::Any))
        {
            let place = self.infer_value(target, None)?;
            self.update_place(place, lowered, |this, old| {
                this.coerce_value(build::field(value.clone(), index, &items[index]), &old.ty)
            })?;
        }
        Some(())
    }

    /// Assigns to `place` the result of `change` on its current value. Its indices are evaluated
    /// once.
    pub(super) fn update_place(
        &mut self,
        mut place: Expression,
        lowered: &mut Vec<Statement>,
        change: impl FnOnce(&mut Self, Expression) -> Option<Expression>,
    ) -> Option<()> {
        let mut prelude = Vec::new();
        self.evaluate_indices_once(&mut place, &mut prelude);
        lowered.extend(prelude.into_iter().map(Statement::Evaluate));
        let output = self.mark_output_assigned(&place);
        let value = change(self, place.clone())?;
        lowered.push(match output {
            Some(output) => Statement::SetOutput(output, build::value_pattern(value)),
            None => {
                self.frame.record_change(build::get_root_variable(&place));
                Statement::Evaluate(self.build_checked_assignment(place, value)?)
            }
        });
        Some(())
    }

    pub(super) fn evaluate_indices_once(
        &mut self,
        place: &mut Expression,
        prelude: &mut Vec<Expression>,
    ) {
        match &mut *place.kind {
            Kind::Field(parent, _) | Kind::Payload(parent, ..) => {
                self.evaluate_indices_once(parent, prelude)
            }
            Kind::Index(parent, index) => {
                self.evaluate_indices_once(parent, prelude);
                *index = self.frame.evaluate_once(index.clone(), prelude);
            }
            _ => {}
        }
    }

    /// If `place` is an output of the rule, marks it as assigned and returns its local.
    fn mark_output_assigned(&mut self, place: &Expression) -> Option<LocalId> {
        let Kind::Local(local) = *place.kind else { return None };
        (self.frame.get_access(local) == Access::Output)
            .then(|| self.frame.mark_changed(local))
            .map(|_| local)
    }

    pub(super) fn build_checked_assignment(
        &mut self,
        place: Expression,
        value: Expression,
    ) -> Option<Expression> {
        let (root, span) = (build::get_root_variable(&place), place.span);
        let name = self.get_text(root.span);
        match *root.kind {
            Kind::State(_) => self.check_effect(Effect::Changes, span)?,
            Kind::Local(local) => match self.frame.mark_changed(local) {
                Access::Mutable | Access::Input => {}
                Access::ReadOnly(description) => {
                    return self.fail_with_message(
                        span,
                        format!("`{name}` is {description}, and cannot be changed"),
                    );
                }
                Access::Output => {
                    return self.fail_with_hint(
                        span,
                        format!("`{name}` is an output"),
                        "assign its entire value in a separate statement",
                    );
                }
            },
            Kind::Variable(_) => {
                let hint = format!("constrain it, as in `Condition.In({name}, …)`");
                return self.fail_with_hint(
                    span,
                    format!("`{name}` is a logic variable, and cannot be assigned"),
                    hint,
                );
            }
            _ => {
                return self.fail_with_message(
                    span,
                    format!("`{name}` is not a variable, and cannot be changed"),
                );
            }
        }
        Some(build::assign(place, value))
    }

    /// The value that `target op= right` stores. As in C#, the result is cast back to the target's
    /// type, so that `b += 1` stores an `int` in a `byte`.
    fn apply_compound_operator(
        &mut self,
        operator: Binary,
        target: Expression,
        right: Expression,
        span: Span,
    ) -> Option<Expression> {
        let ty = target.ty.clone();
        let is_right_assignable = is_assignable(&right, &ty);
        let mut result = self.apply_binary_operator(operator, target, right, span)?;
        if matches!(operator, Binary::ShiftLeft | Binary::ShiftRight) && *strip_nullable(&ty) == ty
        {
            result = build::unwrap_nullable(result);
        }
        let may_drop_null = matches!(result.ty, Type::Nullable(_)) && *strip_nullable(&ty) == ty;
        let is_narrowed = match (strip_nullable(&result.ty), strip_nullable(&ty)) {
            (Type::Int(_), Type::Int(_) | Type::Char) => true,
            (Type::Double, Type::Float) => is_right_assignable,
            _ => false,
        };
        if is_narrowed && !may_drop_null {
            Some(convert_value(result, &ty))
        } else {
            self.coerce_value(result, &ty)
        }
    }

    /// The value after `++` or `--`.
    pub(super) fn apply_increment(
        &mut self,
        operator: Binary,
        old: Expression,
        span: Span,
    ) -> Option<Expression> {
        let ty = old.ty.clone();
        if !is_numeric(strip_nullable(&ty)) && !is_plain_enum(strip_nullable(&ty)) {
            return self.fail_with_message(span, format!("expected a number, found `{ty}`"));
        }
        self.apply_compound_operator(operator, old, build::int(1, span), span)
    }

    pub(super) fn check_increment(
        &mut self,
        operator: Binary,
        is_prefix: bool,
        target: &'a ast::Expression,
        span: Span,
    ) -> Option<Expression> {
        let (mut place, mut prelude) = (self.infer_value(target, None)?, Vec::new());
        self.evaluate_indices_once(&mut place, &mut prelude);
        let old = self.frame.store_temporary(place.clone(), &mut prelude);
        let new = self.apply_increment(operator, old.clone(), span)?;
        let stored = self.build_checked_assignment(place, new)?;
        if is_prefix {
            return Some(build::with_prelude(prelude, stored));
        }
        prelude.push(stored);
        Some(build::with_prelude(prelude, old))
    }
}
