//! The parameters and the body of a rule, for one action that it implements.

use std::sync::Arc;

use cord_model::ir::{Body, ExpressionKind, LocalId, Phase, Rule, Statement};
use cord_model::{Action, ActionId, ActionKind, Diagnostic, Mode, Type};
use cord_syntax::ast::{self, RuleParameter};

use super::effects::CodeContext;
use super::flow::{is_always_assigned, returns_value};
use super::frame::{Access, ReturnKind};
use super::patterns::PatternRole;
use super::{BodyChecker, build};
use crate::messages;
use crate::reporter::Report;

impl<'a> BodyChecker<'_, 'a> {
    pub fn check_rule_body(
        &mut self,
        rule: &'a ast::Rule,
        id: ActionId,
        action: &Action,
        positions: &[LocalId],
        types: &[Option<Type>],
    ) -> Rule {
        let phase = match rule.phase {
            Some(ast::Phase::Call) => Phase::Call,
            Some(ast::Phase::Return) => Phase::Return,
            Some(ast::Phase::Event) | None => Phase::Whole,
        };
        let span = rule.action.last().span;
        // The label must keep the original arguments, so a modified input is copied first.
        let mut copied = Vec::new();
        loop {
            let (statements, changed_inputs) = self.with_frame(CodeContext::Rule, |this| {
                let mut statements =
                    this.declare_rule_parameters(rule, action, phase, positions, types, &copied);
                let body = this.check_body(&rule.body, rule.action.last());
                if phase != Phase::Call {
                    statements.extend(this.check_unassigned_outputs(rule, positions, &body));
                }
                statements.extend(body);
                (statements, this.frame.list_changed_inputs())
            });
            if changed_inputs.is_empty() || !copied.is_empty() {
                return Rule { action: id, phase, body: Arc::new(Body { statements, span }), span };
            }
            if action.kind == ActionKind::Event {
                self.report_changed_arguments(rule, positions, &changed_inputs);
            }
            copied = changed_inputs;
        }
    }

    /// `conn = new Conn;` appears to set the event's argument, but only modifies a copy.
    fn report_changed_arguments(
        &mut self,
        rule: &ast::Rule,
        positions: &[LocalId],
        changed_inputs: &[LocalId],
    ) {
        for (parameter, index) in rule.parameters.iter().zip(positions) {
            if let RuleParameter::Variable(ast::Parameter { name, .. }) = parameter
                && changed_inputs.contains(index)
            {
                let message = format!("changing `{name}` does not change the event's argument");
                let hint =
                    format!("to constrain the event's argument, write `require {name} == …;`");
                self.report_diagnostic(Diagnostic::warning(name.span, message).with_hint(hint));
            }
        }
    }

    fn declare_rule_parameters(
        &mut self,
        rule: &'a ast::Rule,
        action: &Action,
        phase: Phase,
        positions: &[LocalId],
        types: &[Option<Type>],
        copied: &[LocalId],
    ) -> Vec<Statement> {
        let span = rule.action.last().span;
        for parameter in &action.parameters {
            let access = match (parameter.mode, phase) {
                (Mode::In | Mode::Move, _) | (Mode::Ref, Phase::Call) => Access::Input,
                (Mode::Out, Phase::Call) => Access::ReadOnly("an output of a `call` rule"),
                (Mode::Out | Mode::Ref, _) => Access::Output,
            };
            self.frame.add_local(parameter.ty.clone(), access);
        }
        let result = self.frame.add_local(action.result.clone(), Access::Output);
        if action.has_receiver() && !positions.contains(&LocalId(0)) {
            self.frame.bind_receiver(LocalId(0));
        }
        let has_return_value = returns_value(&rule.body);
        let has_result = match phase {
            Phase::Whole => has_return_value || !rule.is_new,
            Phase::Call => false,
            Phase::Return => !positions.contains(&result),
        };
        self.frame.return_kind = match &action.result {
            Type::Void => ReturnKind::Value(Type::Void),
            ty if has_result => ReturnKind::RuleResult(result, ty.clone()),
            _ => ReturnKind::Value(Type::Void),
        };

        let mut statements = Vec::new();
        for ((parameter, &index), ty) in rule.parameters.iter().zip(positions).zip(types) {
            let is_output = action
                .parameters
                .get(index.index())
                .is_none_or(|declared| declared.mode == Mode::Out);
            let domain = match parameter {
                RuleParameter::Literal(value) => Some((value, PatternRole::Argument)),
                RuleParameter::Variable(variable) => {
                    variable.domain.as_ref().map(|domain| (domain, PatternRole::Domain))
                }
            };
            let local = self.frame.read_local(index, span);
            let pattern =
                domain.and_then(|(domain, role)| self.check_pattern(domain, &local.ty, role));
            let has_no_modifier = matches!(
                parameter,
                RuleParameter::Variable(ast::Parameter { mode: ast::Mode::In, .. })
            );
            match pattern {
                Some(pattern) if is_output => statements.push(Statement::Choose(index, pattern)),
                Some(pattern) => {
                    statements.push(Statement::Require(build::matches(local.clone(), pattern)))
                }
                None if is_output && has_no_modifier => {
                    statements.push(Statement::Choose(index, build::wildcard(&local.ty, span)))
                }
                None => {}
            }
            let (RuleParameter::Variable(parameter), Some(ty)) = (parameter, ty) else { continue };
            let mut named_local = index;
            if copied.contains(&index) || *ty != local.ty {
                named_local = self.frame.add_local(ty.clone(), Access::Mutable);
                let copy = build::assign(
                    self.frame.read_local(named_local, span),
                    build::convert(local, ty),
                );
                statements.push(Statement::Evaluate(copy));
            }
            self.declare_parameter(parameter, named_local);
        }
        if let (true, Phase::Whole, Type::Handle(handle)) = (rule.is_new, phase, &action.result) {
            let rule_text = self.get_text(self.get_unit_span());
            if !has_return_value
                || messages::split_identifiers(rule_text).any(|identifier| identifier == "this")
            {
                let local =
                    self.frame.add_local(action.result.clone(), Access::ReadOnly("the new handle"));
                let (this, new) =
                    (self.frame.read_local(local, span), ExpressionKind::NewHandle(handle.clone()));
                let new = build::expression(new, action.result.clone(), span);
                self.frame.bind_receiver(local);
                statements.push(Statement::Evaluate(build::assign(this.clone(), new)));
                statements.push(Statement::SetOutput(result, build::value_pattern(this)));
            }
        }
        statements
    }

    /// Warns of unassigned `out` parameters. One that is read but never assigned is the system's
    /// choice.
    fn check_unassigned_outputs(
        &mut self,
        rule: &'a ast::Rule,
        positions: &[LocalId],
        body: &[Statement],
    ) -> Vec<Statement> {
        let mut choices = Vec::new();
        for (parameter, &index) in rule.parameters.iter().zip(positions) {
            let RuleParameter::Variable(ast::Parameter {
                mode: ast::Mode::Out,
                domain: None,
                name,
                ..
            }) = parameter
            else {
                continue;
            };
            let message = if self.frame.is_changed(index) {
                if self.frame.has_invalid_statements || is_always_assigned(body, index) {
                    continue;
                }
                format!("`{name}` is not set on every path, so tests may accept any value for it")
            } else if self.frame.is_used(index) {
                let any = build::wildcard(&self.frame.read_local(index, name.span).ty, name.span);
                choices.push(Statement::Choose(index, any));
                continue;
            } else {
                format!("`{name}` is never set, so tests accept any value for it")
            };
            let hint = format!("if that is intended, write `{name} = _;`");
            self.report_diagnostic(Diagnostic::warning(name.span, message).with_hint(hint));
        }
        choices
    }
}
