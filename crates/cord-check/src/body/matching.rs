//! `switch`, `is` and deconstruction, as tests and assignments.

use cord_model::ir::{BinaryOperator, Expression, ExpressionKind as Kind, Statement};
use cord_model::{Diagnostic, Span, Type, Value};
use cord_syntax::MAX_NESTING;
use cord_syntax::ast::{self, PatternKind};

use super::conversions::convert_value;
use super::flow::{PatternShape, is_exhaustive};
use super::frame::Access;
use super::names::{PathResolution, as_dotted_path};
use super::type_queries::{get_variant_fields, strip_nullable};
use super::{BodyChecker, build};
use crate::messages::format_arity_error;
use crate::reporter::Report;

/// A condition that also assigns the pattern's variables, and the values that it always
/// matches.
type MatchTest = (Expression, PatternShape);

fn build_match_failure(span: Span) -> Statement {
    Statement::Assert(
        build::boolean(false, span),
        Some(build::string("no case of this `switch` matches", span)),
    )
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_is_expression(
        &mut self,
        operand: &'a ast::Expression,
        pattern: &'a ast::Pattern,
    ) -> Option<Expression> {
        let mut prelude = Vec::new();
        let subject = self
            .infer_value(operand, None)
            .map(|value| self.frame.evaluate_once(value, &mut prelude));
        Some(build::with_prelude(
            prelude,
            self.check_match_or_suppress(subject.as_ref(), pattern)?.0,
        ))
    }

    pub(super) fn check_switch_statement(
        &mut self,
        value: &'a ast::Expression,
        sections: &'a [ast::SwitchSection],
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let mut prelude = Vec::new();
        let subject = self
            .infer_value(value, None)
            .map(|value| self.frame.evaluate_once(value, &mut prelude));
        self.report_duplicate_cases(sections);
        let switch_block = self.allocate_block();
        let (mut chain, mut shapes, mut otherwise) = (Vec::new(), Vec::new(), None);
        self.frame.blocks.breaks.push(switch_block);
        let checked = self.check_each(sections, |this, section| {
            this.with_scope(|this| {
                let tests = this.check_each(&section.labels, |this, case| {
                    this.check_case(subject.as_ref(), case)
                });
                let mut body = this.collect_statements(|this, lowered| {
                    this.check_block(&section.statements, lowered)
                });
                let (conditions, covered): (Vec<_>, Vec<_>) = tests?.into_iter().unzip();
                let is_default = |case: &ast::Case| {
                    matches!(case.pattern.kind, PatternKind::Any) && case.guard.is_none()
                };
                shapes.extend(covered);
                body.push(this.build_leave(switch_block));
                if !section.labels.iter().any(is_default) {
                    chain.push(Statement::If(
                        build::balanced_tree(BinaryOperator::Or, conditions)?,
                        body,
                        Vec::new(),
                    ));
                } else if otherwise.replace(body).is_some() {
                    return this
                        .fail_with_message(section.span, "this `switch` has a second `default`");
                }
                Some(())
            })
        });
        self.frame.blocks.breaks.pop();
        let subject = checked.and(subject)?;
        chain.extend(otherwise.unwrap_or_else(|| {
            Vec::from_iter(
                is_exhaustive(&shapes, &subject.ty).then(|| build_match_failure(value.span)),
            )
        }));
        lowered.extend(prelude.into_iter().map(Statement::Evaluate));
        lowered.extend(self.wrap_in_block(switch_block, chain));
        Some(())
    }

    fn report_duplicate_cases(&mut self, sections: &[ast::SwitchSection]) {
        let mut seen = rustc_hash::FxHashMap::default();
        for ast::Case { pattern, guard } in sections.iter().flat_map(|section| &section.labels) {
            let text = self.get_text(pattern.span);
            if let (PatternKind::Constant(_), None) = (&pattern.kind, guard)
                && let Some(first) = seen.insert(text, pattern.span)
            {
                let error =
                    Diagnostic::error(pattern.span, format!("the case `{text}` is handled twice"));
                self.report_diagnostic(error.with_related(first, "first here"));
            }
        }
    }

    pub(super) fn check_switch_expression(
        &mut self,
        value: &'a ast::Expression,
        arms: &'a [(ast::Case, ast::Expression)],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        if !(1..=MAX_NESTING).contains(&arms.len()) {
            return self.fail_with_message(
                span,
                format!("a `switch` expression has from 1 to {MAX_NESTING} arms"),
            );
        }
        let (subject, mut prelude) = (self.infer_value(value, None)?, Vec::new());
        let subject = self.frame.evaluate_once(subject, &mut prelude);
        let mut known = hint.cloned();
        let arms = self.check_each(arms, |this, (case, result)| {
            this.with_scope(|this| {
                let (test, result) = (
                    this.check_case(Some(&subject), case),
                    if hint.is_some() {
                        this.infer_value(result, hint)
                    } else {
                        this.infer_with_sibling_type(result, known.as_ref())
                    }?,
                );
                known.get_or_insert_with(|| result.ty.clone());
                Some((test?, result))
            })
        })?;
        let ((mut conditions, shapes), results): ((Vec<_>, Vec<_>), Vec<_>) =
            arms.into_iter().unzip();
        let mut results = self.unify_values(results, hint)?;
        let last = conditions
            .last()
            .and_then(build::as_boolean)
            .and_then(|always| always.then(|| results.pop())?);
        conditions.truncate(results.len());
        let last = last.unwrap_or_else(|| {
            if !is_exhaustive(&shapes, &subject.ty) {
                let warning = Diagnostic::warning(
                    value.span,
                    format!("this `switch` does not cover every `{}`", subject.ty),
                );
                self.report_diagnostic(
                    warning
                        .with_hint("any other value leads to an error state; add an arm `_ => …`"),
                );
            }
            let function = self.add_function("switch", vec![build_match_failure(value.span)], span);
            build::expression(Kind::Call(function, Vec::new()), results[0].ty.clone(), span)
        });
        let chain = conditions
            .into_iter()
            .zip(results)
            .rfold(last, |rest, (condition, result)| build::conditional(condition, result, rest));
        Some(build::with_prelude(prelude, chain))
    }

    fn check_case(
        &mut self,
        subject: Option<&Expression>,
        case: &'a ast::Case,
    ) -> Option<MatchTest> {
        let test = self.check_match_or_suppress(subject, &case.pattern);
        let Some(guard) = &case.guard else { return test };
        let guard = self.check_condition(guard)?;
        Some((build::conjunction(vec![test?.0, guard], case.pattern.span), PatternShape::UNKNOWN))
    }

    /// `var (a, b) = value`.
    pub(super) fn check_deconstruction(
        &mut self,
        value: Option<Expression>,
        pattern: &'a ast::Pattern,
        access: Access,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let Some(value) = value else { return self.suppress_pattern_variables(pattern) };
        match (&pattern.kind, value.ty.clone()) {
            (PatternKind::Any, _) => lowered.push(Statement::Evaluate(value)),
            (PatternKind::Variable { ty, name }, found) => {
                let ty = self.resolve_type_or_hint(ty.as_ref(), Some(&found), name.span);
                let local = self.declare_local(name, ty, access)?;
                let local = self.frame.read_local(local, name.span);
                let value = self.coerce_value(value, &local.ty)?;
                lowered.push(Statement::Evaluate(build::assign(local, value)));
            }
            (PatternKind::Tuple(parts), ty @ (Type::Tuple(_) | Type::Struct(_)))
                if parts.len() == ty.list_components().len() =>
            {
                let mut prelude = Vec::new();
                let subject = self.frame.evaluate_once(value, &mut prelude);
                lowered.extend(prelude.into_iter().map(Statement::Evaluate));
                self.check_each(
                    parts.iter().zip(ty.list_components()).enumerate(),
                    |this, (index, (part, ty))| {
                        this.check_deconstruction(
                            Some(build::field(subject.clone(), index, ty)),
                            part,
                            access,
                            lowered,
                        )
                    },
                )?;
            }
            (_, ty) => {
                self.suppress_pattern_variables::<()>(pattern);
                return self.fail_with_message(
                    pattern.span,
                    format!("this pattern cannot deconstruct `{ty}`"),
                );
            }
        }
        Some(())
    }

    /// Suppresses "unknown name" errors for the variables of a pattern that has an error.
    fn suppress_pattern_variables<T>(&mut self, pattern: &ast::Pattern) -> Option<T> {
        self.frame.unparsed.push(self.get_text(pattern.span));
        None
    }

    fn check_match_or_suppress(
        &mut self,
        subject: Option<&Expression>,
        pattern: &'a ast::Pattern,
    ) -> Option<MatchTest> {
        subject
            .and_then(|subject| self.check_match(subject, pattern))
            .or_else(|| self.suppress_pattern_variables(pattern))
    }

    fn check_match(
        &mut self,
        subject: &Expression,
        pattern: &'a ast::Pattern,
    ) -> Option<MatchTest> {
        let span = pattern.span;
        match &pattern.kind {
            PatternKind::Any => Some((build::boolean(true, span), PatternShape::Any)),
            PatternKind::Not(inner) => {
                let (condition, shape) = self.check_match(subject, inner)?;
                let is_null = matches!(
                    (&subject.ty, shape),
                    (Type::Nullable(_), PatternShape::Variant(0, _))
                );
                Some((
                    build::not(condition),
                    if is_null {
                        PatternShape::Variant(1, vec![PatternShape::Any])
                    } else {
                        PatternShape::UNKNOWN
                    },
                ))
            }
            PatternKind::And(left, right) => {
                let (left, right) =
                    (self.check_match(subject, left), self.check_match(subject, right));
                Some((build::conjunction(vec![left?.0, right?.0], span), PatternShape::UNKNOWN))
            }
            PatternKind::Or(left, right) => {
                let (left, right) =
                    self.check_match(subject, left).zip(self.check_match(subject, right))?;
                Some((
                    build::binary(BinaryOperator::Or, left.0, right.0),
                    PatternShape::OneOf(vec![left.1, right.1]),
                ))
            }
            PatternKind::Error => self.fail_unparsed(span),
            PatternKind::Variable { ty: None, name } => {
                self.bind_pattern_variable(subject.clone(), name)
            }
            PatternKind::Constant(ast::Expression {
                kind: ast::ExpressionKind::Literal(ast::Literal::Null),
                ..
            }) => {
                self.report_null_comparison(subject, span);
                let shape = if let Type::Nullable(_) = subject.ty {
                    PatternShape::Variant(0, Vec::new())
                } else {
                    PatternShape::UNKNOWN
                };
                Some((build::is_variant(build::wrap_nullable(subject.clone()), 0), shape))
            }
            _ if matches!(subject.ty, Type::Nullable(_)) => {
                let (condition, shape) =
                    self.check_match(&build::unwrap_nullable(subject.clone()), pattern)?;
                Some((
                    build::conjunction(
                        vec![build::is_variant(subject.clone(), 1), condition],
                        span,
                    ),
                    PatternShape::Variant(1, vec![shape]),
                ))
            }
            PatternKind::Variable { ty: Some(ty), name } => {
                let ty = self.resolve_type(ty)?;
                if *strip_nullable(&ty) != subject.ty {
                    return self
                        .fail_with_message(span, format!("a `{}` is never a `{ty}`", subject.ty));
                }
                self.bind_pattern_variable(convert_value(subject.clone(), &ty), name)
            }
            PatternKind::Relational { operator, value } => Some((
                self.check_binary_with_left(*operator, subject.clone(), value, span)?,
                PatternShape::UNKNOWN,
            )),
            PatternKind::Tuple(parts) => match &subject.ty {
                Type::Tuple(items) if items.len() == parts.len() => {
                    let fields = items
                        .iter()
                        .enumerate()
                        .map(|(index, ty)| build::field(subject.clone(), index, ty));
                    self.check_subpatterns(Vec::new(), 0, fields.collect(), parts, span)
                }
                ty => {
                    self.fail_with_message(span, format!("this pattern cannot deconstruct `{ty}`"))
                }
            },
            PatternKind::Variant { path, fields } => {
                let names: Vec<_> = path.parts.iter().collect();
                match self.resolve_path(&names, Some(&subject.ty))? {
                    (PathResolution::Variant(ty, variant), _) => self.check_variant_match(
                        subject,
                        &ty,
                        variant,
                        Some((path.last(), fields)),
                        span,
                    ),
                    _ => self.fail_with_message(
                        path.span,
                        format!("`{path}` is not a member of an enum"),
                    ),
                }
            }
            PatternKind::Constant(node) => {
                if let Some(names) = as_dotted_path(node)
                    && let (PathResolution::Variant(ty, variant), resolved_count) =
                        self.resolve_path(&names, Some(&subject.ty))?
                    && resolved_count == names.len()
                {
                    return self.check_variant_match(subject, &ty, variant, None, span);
                }
                let value = self.check_expression(node, &subject.ty)?;
                let shape = match *value.kind {
                    Kind::Literal(Value::Bool(flag)) => {
                        PatternShape::Variant(flag.into(), Vec::new())
                    }
                    _ => PatternShape::UNKNOWN,
                };
                Some((build::equals(subject.clone(), value), shape))
            }
        }
    }

    fn bind_pattern_variable(
        &mut self,
        value: Expression,
        name: &'a ast::Name,
    ) -> Option<MatchTest> {
        let local = self.declare_local(name, Some(value.ty.clone()), Access::Mutable)?;
        let set = build::assign(self.frame.read_local(local, name.span), value);
        Some((build::with_prelude(vec![set], build::boolean(true, name.span)), PatternShape::Any))
    }

    fn check_variant_match(
        &mut self,
        subject: &Expression,
        ty: &Type,
        variant: usize,
        parts: Option<(&ast::Name, &'a [ast::Pattern])>,
        span: Span,
    ) -> Option<MatchTest> {
        if *ty != subject.ty {
            return self
                .fail_with_message(span, format!("expected `{}`, found `{ty}`", subject.ty));
        }
        let (fields, is_variant) =
            (get_variant_fields(ty, variant), build::is_variant(subject.clone(), variant));
        match parts {
            Some((_, parts)) if parts.len() == fields.len() => {
                let payload = |(index, ty)| {
                    build::expression(Kind::Payload(subject.clone(), variant, index), ty, span)
                };
                self.check_subpatterns(
                    vec![is_variant],
                    variant,
                    fields.into_iter().enumerate().map(payload).collect(),
                    parts,
                    span,
                )
            }
            Some((name, parts)) if !parts.is_empty() || fields != [Type::Void] => self
                .fail_with_message(span, format_arity_error(&name.text, fields.len(), parts.len())),
            _ => Some((
                is_variant,
                PatternShape::Variant(variant, fields.iter().map(|_| PatternShape::Any).collect()),
            )),
        }
    }

    fn check_subpatterns(
        &mut self,
        mut conditions: Vec<Expression>,
        variant: usize,
        values: Vec<Expression>,
        parts: &'a [ast::Pattern],
        span: Span,
    ) -> Option<MatchTest> {
        let tests = self.check_each(values.iter().zip(parts), |this, (value, part)| {
            this.check_match(value, part)
        })?;
        let (more, shapes): (Vec<_>, _) = tests.into_iter().unzip();
        conditions.extend(more);
        Some((build::conjunction(conditions, span), PatternShape::Variant(variant, shapes)))
    }
}
