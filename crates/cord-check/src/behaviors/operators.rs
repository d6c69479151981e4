//! Behavior operators, `let`, and embedded code.

use cord_model::ir::VariableId;
use cord_model::ir::{
    Body, Hiding, Parallel, Phase, Statement, TypedBehavior, TypedBehaviorKind, Variable,
};
use cord_model::{ActionKind, Diagnostic, Span, Type};
use cord_syntax::ast::{self, BehaviorKind, Repetition};

use super::MachineChecker;
use crate::body::{Binding, CodeContext, build};
use crate::messages::diagnose_duplicate;
use crate::reporter::Report;
use crate::symbols::SymbolKind;

const MAX_REPETITIONS: i128 = 1_000_000;

impl<'a> MachineChecker<'_, 'a> {
    pub(super) fn check_behavior(&mut self, node: &'a ast::Behavior) -> Option<TypedBehavior> {
        let span = node.span;
        let kind = match &node.kind {
            BehaviorKind::Invocation(invocation) => self.check_invocation(invocation)?,
            BehaviorKind::Not(invocation) => self.check_negation(invocation)?,
            BehaviorKind::AnyAction => TypedBehaviorKind::AnyStep,
            BehaviorKind::AnySequence => TypedBehaviorKind::AnySequence,
            BehaviorKind::Sequence(items) => {
                TypedBehaviorKind::Sequence(self.check_each(items, Self::check_behavior)?)
            }
            BehaviorKind::Choice(items) => {
                TypedBehaviorKind::Union(self.check_each(items, Self::check_behavior)?)
            }
            BehaviorKind::Permutation(left, right) => {
                let (left, right) = (self.check_operand(left), self.check_operand(right));
                TypedBehaviorKind::Permutation(left?, right?)
            }
            BehaviorKind::Parallel { operator, left, right, .. } => {
                let operator = match operator {
                    ast::Parallel::Synchronized => Parallel::Synchronized,
                    ast::Parallel::SynchronizedInterleaved => Parallel::Shared,
                    ast::Parallel::Interleaved => Parallel::Interleaved,
                };
                let (left, right) = (self.check_operand(left), self.check_operand(right));
                TypedBehaviorKind::Parallel(operator, left?, right?)
            }
            BehaviorKind::Repeat { body, repetition } => {
                let body = self.check_operand(body);
                let (min, max) = self.check_repetition(repetition)?;
                TypedBehaviorKind::Repeat { body: body?, min, max }
            }
            BehaviorKind::Preconstraint { code, body } => TypedBehaviorKind::Preconstraint(
                self.check_embedded_code(code),
                self.check_operand(body)?,
            ),
            BehaviorKind::Postconstraint { body, code } => {
                let code = self.check_embedded_code(code);
                TypedBehaviorKind::Postconstraint(self.check_operand(body)?, code)
            }
            BehaviorKind::Fail(body) => {
                let keyword_span =
                    Span { start: span.end.saturating_sub("fail".len() as u32), ..span };
                let message =
                    build::string("the behavior before `: fail` is complete", keyword_span);
                let statements =
                    vec![Statement::Assert(build::boolean(false, keyword_span), Some(message))];
                TypedBehaviorKind::Postconstraint(
                    self.check_operand(body)?,
                    Body { statements, span: keyword_span },
                )
            }
            BehaviorKind::Hide { body, hiding, config } => {
                let hiding = match hiding {
                    ast::Hiding::Reduce => Hiding::Reduce,
                    ast::Hiding::Collapse => Hiding::Collapse,
                    ast::Hiding::Internalize => Hiding::Internalize,
                };
                let visible = self.resolve_config(config).context.clone();
                TypedBehaviorKind::Hide { hiding, visible, body: self.check_operand(body)? }
            }
            BehaviorKind::Let { variables, constraint, body } => {
                let scope = self.body.frame.open_scope();
                let kind = self.check_let(variables, constraint.as_deref(), body);
                self.body.frame.close_scope(scope);
                kind?
            }
            BehaviorKind::Bind { patterns, body } => {
                let (patterns, body) = (
                    self.check_each(patterns, Self::check_action_pattern),
                    self.check_operand(body),
                );
                TypedBehaviorKind::Bind(patterns?.into_iter().flatten().collect(), body?)
            }
            BehaviorKind::Construct(construct) => self.check_construct(construct)?,
            BehaviorKind::Table(states) => {
                TypedBehaviorKind::Table(self.check_table(states, span)?)
            }
            BehaviorKind::Error => return self.fail_unparsed(span),
        };
        Some(TypedBehavior { kind, span })
    }

    pub(super) fn check_operand(&mut self, node: &'a ast::Behavior) -> Option<Box<TypedBehavior>> {
        self.check_behavior(node).map(Box::new)
    }

    fn check_negation(&mut self, node: &'a ast::Invocation) -> Option<TypedBehaviorKind> {
        let invocation = self.check_single_action(node)?;
        let kind = self.declarations.actions.get_action(invocation.action).kind;
        if invocation.phase == Phase::Whole && !matches!(kind, ActionKind::Event | ActionKind::Wait)
        {
            let text = self.get_text(node.span);
            let message =
                format!("`!` takes one step, but `{}` is a call and a return", node.target);
            let mut error = Diagnostic::error(node.span, message);
            error.replacement = node.result.is_none().then(|| format!("call {text}"));
            let phase_keyword = if node.result.is_some() { "return" } else { "call" };
            return self
                .fail_with_diagnostic(error.with_hint(format!("write `!{phase_keyword} {text}`")));
        }
        Some(TypedBehaviorKind::Except(invocation))
    }

    fn check_repetition(&mut self, node: &'a Repetition) -> Option<(u64, Option<u64>)> {
        let mut count = |node| {
            Some(self.body.evaluate_integer_constant(
                node,
                0..=MAX_REPETITIONS,
                "a repetition count",
            )? as u64)
        };
        Some(match node {
            Repetition::ZeroOrMore => (0, None),
            Repetition::OneOrMore => (1, None),
            Repetition::Optional => (0, Some(1)),
            Repetition::Exactly(times) => count(times).map(|times| (times, Some(times)))?,
            Repetition::AtLeast(min) => (count(min)?, None),
            Repetition::Between(low, high) => {
                let (min, max) = count(low).zip(count(high))?;
                if min > max {
                    let message = format!("the minimum count, {min}, exceeds the maximum, {max}");
                    return self
                        .fail_with_message(Span { end: high.span.end, ..low.span }, message);
                }
                (min, Some(max))
            }
        })
    }

    fn check_embedded_code(&mut self, code: &'a ast::Code) -> Body {
        let statements = self.body.with_frame(CodeContext::Embedded, |this| this.check_code(code));
        Body { statements, span: code.span() }
    }

    fn check_let(
        &mut self,
        declared: &'a [ast::Parameter],
        constraint: Option<&'a ast::Constraint>,
        body: &'a ast::Behavior,
    ) -> Option<TypedBehaviorKind> {
        let first = self.variables.len();
        for variable in declared {
            let ty = self.body.resolve_type(&variable.ty);
            self.declare_variable(variable, ty, first);
        }
        let variables = (first..self.variables.len()).map(VariableId).collect();
        let span = declared.first().map_or(body.span, |first| first.span);
        let constraint = self.check_variable_constraint(declared.iter(), constraint, span);
        Some(TypedBehaviorKind::Let { variables, constraint, body: self.check_operand(body)? })
    }

    /// The variables from index `siblings` onward belong to the same declaration.
    pub(super) fn declare_variable(
        &mut self,
        declared: &'a ast::Parameter,
        ty: Option<Type>,
        siblings: usize,
    ) {
        let name = &declared.name;
        self.record_definition(SymbolKind::Variable, name, declared.span, None, |this| {
            this.get_single_line_text(declared.span, name.span)
        });
        let variables = &mut self.variables;
        let earlier = variables[siblings..]
            .iter()
            .find(|sibling| *sibling.name == name.text)
            .map(|sibling| sibling.span);
        let binding = ty.map_or(Binding::Invalid, |ty| {
            variables.push(Variable {
                name: name.text.as_str().into(),
                ty: ty.clone(),
                span: name.span,
            });
            Binding::Variable(VariableId(variables.len() - 1), ty)
        });
        self.body.frame.bind_name(name, binding);
        if let Some(first) = earlier {
            self.report_diagnostic(diagnose_duplicate("variable", &name.text, name.span, first));
        }
    }

    /// Combines the domains of `variables` with their `where` clause. `None` if there is neither.
    pub(super) fn check_variable_constraint(
        &mut self,
        variables: impl Iterator<Item = &'a ast::Parameter>,
        constraint: Option<&'a ast::Constraint>,
        span: Span,
    ) -> Option<Body> {
        let domains =
            variables.filter_map(|variable| Some((&variable.name, variable.domain.as_ref()?)));
        let statements = self
            .body
            .with_frame(CodeContext::Embedded, |this| this.check_constraint(domains, constraint));
        (!statements.is_empty()).then_some(Body { statements, span })
    }
}
