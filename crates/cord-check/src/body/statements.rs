//! Statements and bodies.

use cord_model::ir::{Expression, ExpressionKind as Kind, Statement};
use cord_model::{Diagnostic, Span, Type};
use cord_syntax::ast::{self, ExpressionKind as NodeKind, StatementKind};

use super::builtins::{MUTATORS, is_statement_class};
use super::calls::Callee;
use super::effects::{DISCARDED_CONDITION_HINT, Effect};
use super::frame::{Access, ReturnKind};
use super::patterns::PatternRole;
use super::type_queries::{get_item_type, get_uninitialized_type};
use super::{BodyChecker, build, flow};
use crate::messages;
use crate::reporter::Report;

impl<'a> BodyChecker<'_, 'a> {
    /// The body of the rule or function `name`.
    pub fn check_body(&mut self, body: &'a ast::Body, name: &ast::Name) -> Vec<Statement> {
        let result = match self.frame.return_kind.clone() {
            ReturnKind::Value(Type::Void) | ReturnKind::Void => None,
            ReturnKind::Value(ty) | ReturnKind::RuleResult(_, ty) => Some(ty),
        };
        let mut statements = self.collect_statements(|this, lowered| match body {
            ast::Body::Block(block) => this.check_block(&block.statements, lowered),
            ast::Body::Expression(value) if result.is_some() => {
                this.check_return_statement(Some(value), value.span, lowered)
            }
            ast::Body::Expression(effect) => this.check_expression_statement(effect, lowered),
        });
        if result.is_none() && !self.frame.output_parameters.is_empty() {
            statements.push(Statement::Return(self.build_return_value(None, name.span)));
        }
        self.report_dead_stores();
        if let Some(ty) = result
            && !self.frame.has_invalid_statements
            && flow::can_complete_normally(&statements)
        {
            let mut missing = Diagnostic::error(
                name.span,
                format!("not every path of `{name}` returns its `{ty}`"),
            );
            if let ReturnKind::RuleResult(..) = self.frame.return_kind {
                missing = missing.with_hint("to accept any result, write `return _;`");
            }
            self.report_diagnostic(missing);
        }
        statements
    }

    pub fn check_code(&mut self, code: &'a ast::Code) -> Vec<Statement> {
        let statements = self.collect_statements(|this, lowered| match code {
            ast::Code::Block(block) => this.check_block(&block.statements, lowered),
            ast::Code::Expression(node) => {
                let condition = this.check_condition(node)?;
                lowered.push(this.build_guard(condition)?);
                Some(())
            }
        });
        self.report_dead_stores();
        statements
    }

    /// Lowers the inline `domains` of variables and the `where` clause to guards.
    pub fn check_constraint(
        &mut self,
        domains: impl Iterator<Item = (&'a ast::Name, &'a ast::Expression)>,
        constraint: Option<&'a ast::Constraint>,
    ) -> Vec<Statement> {
        let listed =
            if let Some(ast::Constraint::Domains(listed)) = constraint { &listed[..] } else { &[] };
        let mut statements = Vec::new();
        self.check_each(
            domains.chain(listed.iter().map(|(name, domain)| (name, domain))),
            |this, (name, domain)| {
                if this.frame.find_binding(&name.text).is_none() {
                    return this.fail_with_diagnostic(messages::diagnose_unknown(
                        "variable",
                        &name.text,
                        name.span,
                        this.frame.list_names(),
                    ));
                }
                let variable = this.read_variable(name)?;
                let domain = this.check_pattern(domain, &variable.ty, PatternRole::Domain)?;
                statements.push(Statement::Require(build::matches(variable, domain)));
                Some(())
            },
        );
        if let Some(ast::Constraint::Code(code)) = constraint {
            statements.extend(self.check_code(code));
        }
        statements
    }

    /// The statements that `check` emits in a nested scope.
    pub(super) fn collect_statements(
        &mut self,
        check: impl FnOnce(&mut Self, &mut Vec<Statement>) -> Option<()>,
    ) -> Vec<Statement> {
        let mut lowered = Vec::new();
        let checked = self.with_scope(|this| check(this, &mut lowered));
        self.frame.has_invalid_statements |= checked.is_none();
        lowered
    }

    pub(super) fn check_nested_statement(
        &mut self,
        statement: &'a ast::Statement,
    ) -> Vec<Statement> {
        self.collect_statements(|this, lowered| this.check_statement(statement, lowered))
    }

    pub(super) fn check_block(
        &mut self,
        statements: &'a [ast::Statement],
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        self.check_each(statements, |this, statement| this.check_statement(statement, lowered))
            .map(drop)
    }

    fn check_statement(
        &mut self,
        node: &'a ast::Statement,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let span = node.span;
        match &node.kind {
            StatementKind::Block(block) => {
                self.with_scope(|this| this.check_block(&block.statements, lowered))?
            }
            StatementKind::Local { ty, variables } => {
                self.check_local_declarations(ty.as_ref(), variables, lowered)?
            }
            StatementKind::Deconstruct { pattern, value } => {
                let value = self.infer_value(value, None);
                self.check_deconstruction(value, pattern, Access::Mutable, lowered)?;
            }
            StatementKind::Expression(effect) => {
                self.check_expression_statement(effect, lowered)?
            }
            StatementKind::If { branches, otherwise } => {
                self.check_if_statement(branches, otherwise.as_deref(), lowered)?
            }
            StatementKind::Switch { value, sections } => {
                self.with_scope(|this| this.check_switch_statement(value, sections, lowered))?
            }
            StatementKind::While { condition, body } => self.with_scope(|this| {
                this.check_while_loop(Some(condition), &[], body, span, lowered)
            })?,
            StatementKind::Do { body, condition } => {
                self.check_do_loop(body, condition, span, lowered)?
            }
            StatementKind::For { start, condition, step, body } => self.with_scope(|this| {
                let start = this.check_block(start, lowered);
                this.check_while_loop(condition.as_ref(), step, body, span, lowered).and(start)
            })?,
            StatementKind::Foreach { pattern, collection, body } => {
                self.with_scope(|this| this.check_foreach_loop(pattern, collection, body, lowered))?
            }
            StatementKind::Break => lowered.push(self.check_jump(
                self.frame.blocks.breaks.last().copied(),
                "break",
                span,
            )?),
            StatementKind::Continue => lowered.push(self.check_jump(
                self.frame.blocks.continues.last().copied(),
                "continue",
                span,
            )?),
            StatementKind::Return(value) => {
                self.check_return_statement(value.as_ref(), span, lowered)?
            }
            StatementKind::Throw(thrown) => lowered.push(self.check_throw(thrown, span)?),
            StatementKind::Require { condition, requirement } => {
                let condition = self.check_condition(condition)?;
                lowered.push(self.build_guard(condition)?);
                self.check_capture(requirement, false, lowered)?;
            }
            StatementKind::Assert { condition, message } => {
                let condition = self.check_condition(condition)?;
                lowered.push(self.check_assertion(condition, message.as_ref())?);
            }
            StatementKind::Choose { ty, name, domain, condition } => {
                self.check_choose(
                    ty.as_ref(),
                    name,
                    domain.as_ref(),
                    condition.as_deref(),
                    lowered,
                )?;
            }
            StatementKind::Either(blocks) => {
                self.check_effect(Effect::Chooses, span)?;
                let branch = |block: &'a ast::Block| {
                    self.collect_statements(|this, lowered| {
                        this.check_block(&block.statements, lowered)
                    })
                };
                lowered.push(Statement::Either(blocks.iter().map(branch).collect()));
            }
            StatementKind::Capture(ids) => self.check_capture(ids, false, lowered)?,
            StatementKind::Error => {
                self.frame.unparsed.push(self.get_text(span));
                return self.fail_unparsed(span);
            }
        }
        Some(())
    }

    fn check_local_declarations(
        &mut self,
        ty: Option<&'a ast::Type>,
        variables: &'a [ast::Declarator],
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let declared = ty.map(|ty| self.resolve_type(ty));
        let checked = self.check_each(variables, |this, ast::Declarator { name, value }| {
            let value = match (&declared, value) {
                (Some(None), _) => None,
                (Some(Some(ty)), Some(value)) => this.check_expression(value, ty),
                (Some(Some(ty)), None) => {
                    Some(build::default(&get_uninitialized_type(ty.clone()), name.span))
                }
                (None, Some(value)) => this.infer_value(value, None),
                (None, None) => this.fail_uninferred_type(name.span),
            };
            let ty = value.as_ref().map(|value| value.ty.clone()).or(declared.clone().flatten());
            let local = this.declare_local(name, ty, Access::Mutable)?;
            lowered.push(Statement::Evaluate(build::assign(
                this.frame.read_local(local, name.span),
                value?,
            )));
            Some(())
        });
        checked.map(drop)
    }

    pub(super) fn check_expression_statement(
        &mut self,
        node: &'a ast::Expression,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let span = node.span;
        let value = match &node.kind {
            NodeKind::Assign { operator, target, value } => {
                return self.check_assignment_statement(*operator, target, value, span, lowered);
            }
            NodeKind::Increment { operator, target, .. } => {
                let place = self.infer_value(target, None)?;
                return self.update_place(place, lowered, |this, old| {
                    this.apply_increment(*operator, old, span)
                });
            }
            NodeKind::Call { target, arguments } => match self.resolve_callee(target, None)? {
                Callee::Library(class, name, ty) if is_statement_class(class) => {
                    return self.check_library_statement(
                        (class, name, ty),
                        arguments,
                        span,
                        lowered,
                    );
                }
                Callee::Method { receiver, name, is_conditional: false }
                    if MUTATORS.contains(&name.text.as_str())
                        && matches!(
                            *build::get_root_variable(&receiver).kind,
                            Kind::Local(_) | Kind::State(_)
                        ) =>
                {
                    return self.update_place(
                        build::unwrap_nullable(receiver),
                        lowered,
                        |this, old| {
                            let ty = old.ty.clone();
                            let new = this.check_method_call(old, name, arguments, span)?;
                            this.coerce_value(new, &ty)
                        },
                    );
                }
                callee if arguments.iter().any(|argument| argument.mode != ast::Mode::In) => {
                    lowered.push(Statement::Evaluate(
                        self.apply_callee(callee, arguments, None, span)?,
                    ));
                    return Some(());
                }
                callee => self.apply_callee(callee, arguments, None, span)?,
            },
            _ => self.infer_expression(node, None)?,
        };
        match *value.kind {
            Kind::Call(..) if value.ty == Type::Void => {}
            Kind::Call(function, _) => self.record_discarded_result(function, span),
            _ => {
                let message = "this value is discarded, so the statement has no effect";
                let hint = if value.ty == Type::Bool {
                    DISCARDED_CONDITION_HINT
                } else {
                    "store it in a variable"
                };
                return self.fail_with_hint(span, message, hint);
            }
        }
        lowered.push(Statement::Evaluate(value));
        Some(())
    }

    /// A chain of `else if` is lowered to a flat list, to bound the nesting depth.
    fn check_if_statement(
        &mut self,
        branches: &'a [(ast::Expression, ast::Statement)],
        otherwise: Option<&'a ast::Statement>,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let branches = self.check_each(branches, |this, (condition, body)| {
            let condition = this.check_condition(condition);
            Some(this.check_nested_statement(body)).zip(condition)
        });
        let otherwise = otherwise.map(|body| self.check_nested_statement(body)).unwrap_or_default();
        let mut branches = branches?;
        let (then, condition) = branches.pop()?;
        let (block, mut chain) = (self.allocate_block(), Vec::new());
        for (mut then, condition) in branches {
            then.push(self.build_leave(block));
            chain.push(Statement::If(condition, then, Vec::new()));
        }
        chain.push(Statement::If(condition, then, otherwise));
        lowered.extend(self.wrap_in_block(block, chain));
        Some(())
    }

    fn check_return_statement(
        &mut self,
        value: Option<&'a ast::Expression>,
        span: Span,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let value = match (self.frame.return_kind.clone(), value) {
            (ReturnKind::Void | ReturnKind::Value(Type::Void), None) => None,
            (ReturnKind::Void | ReturnKind::Value(Type::Void), Some(value)) => {
                return self.fail_with_message(
                    value.span,
                    "nothing is returned here, so `return` takes no value",
                );
            }
            (ReturnKind::Value(ty) | ReturnKind::RuleResult(_, ty), None) => {
                return self.fail_with_message(
                    span,
                    format!("`return` needs a value of type `{ty}` here"),
                );
            }
            (ReturnKind::Value(ty), Some(value)) => Some(self.check_expression(value, &ty)?),
            (ReturnKind::RuleResult(result, ty), Some(value)) => {
                lowered.push(Statement::SetOutput(
                    result,
                    self.check_pattern(value, &ty, PatternRole::Output)?,
                ));
                None
            }
        };
        lowered.push(Statement::Return(self.build_return_value(value, span)));
        Some(())
    }

    /// The exception's type is ignored, and its message is kept.
    fn check_throw(&mut self, thrown: &'a ast::Expression, span: Span) -> Option<Statement> {
        let message = match &thrown.kind {
            NodeKind::New { arguments, .. } => arguments.first().map(|argument| &argument.value),
            _ => Some(thrown),
        };
        self.check_assertion(build::boolean(false, span), message)
    }

    pub(super) fn build_guard(&mut self, condition: Expression) -> Option<Statement> {
        self.check_effect(Effect::Guards, condition.span)?;
        Some(Statement::Require(condition))
    }

    pub(super) fn check_assertion(
        &mut self,
        condition: Expression,
        message: Option<&'a ast::Expression>,
    ) -> Option<Statement> {
        self.check_effect(Effect::Asserts, condition.span)?;
        let message = match message {
            Some(message) => Some(self.check_expression(message, &Type::String)?),
            None => None,
        };
        Some(Statement::Assert(condition, message))
    }

    pub(super) fn check_capture(
        &mut self,
        ids: impl IntoIterator<Item = &'a ast::Expression>,
        assumed: bool,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        lowered.extend(self.check_each(ids, |this, id| {
            this.check_effect(Effect::Captures, id.span)?;
            if let NodeKind::Name(name) = &id.kind
                && !this.is_value_name(name)
            {
                return this.fail_undeclared(&name.text, |this| {
                    let declared =
                        this.globals.constants.requirements.iter().map(|(name, _)| &**name);
                    let unknown =
                        messages::diagnose_unknown("requirement", &name.text, name.span, declared);
                    let hint = format!("declare it: `requirement {name} = \"…\";`");
                    if unknown.hints.is_empty() { unknown.with_hint(hint) } else { unknown }
                });
            }
            Some(Statement::Capture { id: this.check_expression(id, &Type::String)?, assumed })
        })?);
        Some(())
    }

    fn check_choose(
        &mut self,
        ty: Option<&'a ast::Type>,
        name: &'a ast::Name,
        domain: Option<&'a ast::Expression>,
        condition: Option<&'a ast::Expression>,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let ty = match (ty, domain) {
            (Some(ty), _) => self.resolve_type(ty),
            (None, Some(ast::Expression { kind: NodeKind::Instances(ty), .. })) => {
                self.resolve_type(ty)
            }
            (None, Some(domain)) => self.check_iterable(domain, None).map(|(_, item)| item),
            (None, None) => self.fail_uninferred_type(name.span),
        };
        let pattern = ty.as_ref().and_then(|ty| match domain {
            Some(domain) => self.check_pattern(domain, ty, PatternRole::Domain),
            None => Some(build::wildcard(ty, name.span)),
        });
        let local = self.declare_local(name, ty, Access::Mutable)?;
        self.check_effect(Effect::Chooses, name.span)?;
        lowered.push(Statement::Choose(local, pattern?));
        if let Some(condition) = condition {
            lowered.push(Statement::Require(self.check_condition(condition)?));
        }
        Some(())
    }

    /// Returns a collection, string or bytes, and its item type.
    pub(super) fn check_iterable(
        &mut self,
        node: &'a ast::Expression,
        item_hint: Option<&Type>,
    ) -> Option<(Expression, Type)> {
        let hint = item_hint.map(|item| Type::Sequence(item.clone().into()));
        let source = build::unwrap_nullable(self.infer_value(node, hint.as_ref())?);
        match get_item_type(&source.ty) {
            Some(item) => Some((source, item)),
            None => self.fail_with_message(
                node.span,
                format!("expected a collection, found `{}`", source.ty),
            ),
        }
    }
}
