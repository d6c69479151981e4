//! Resolves the actions that each rule implements.

use cord_model::ir::Rule;
use cord_model::{ActionId, Diagnostic, Span};
use cord_syntax::ast::{self, RuleParameter};

use super::ModelChecker;
use super::signatures::match_rule_signature;
use crate::declarations::Actions;
use crate::messages;
use crate::namespace::collect_segments;
use crate::reporter::Report;
use crate::units::UnitId;

/// Each rule is a separate unit, so its errors invalidate only the machines that would use it.
pub(crate) struct DeclaredRule<'a> {
    pub name: &'a ast::Name,
    pub unit: UnitId,
    /// The actions with the rule's name, regardless of their parameters.
    pub candidates: Vec<ActionId>,
    /// One rule for each action whose signature matches.
    pub checked: Vec<Rule>,
}

impl<'a> ModelChecker<'_, 'a> {
    pub(super) fn check_rule_unit(
        &mut self,
        rule: &'a ast::Rule,
        declaration_span: Span,
    ) -> DeclaredRule<'a> {
        let name = rule.action.last();
        let qualifier =
            if rule.is_new { Vec::new() } else { collect_segments(rule.action.qualifier()) };
        let mut candidates = self.actions.find_by_path(&qualifier, &name.text);
        if candidates.len() > 1 {
            candidates.retain(|&action| action != Actions::WAIT);
        }
        let unit = self.reporter_mut().units.add_unit(declaration_span);
        let model_unit = std::mem::replace(&mut self.reporter_mut().unit, unit);
        let checked = self.check_rule(rule, &candidates).unwrap_or_default();
        self.reporter_mut().unit = model_unit;
        DeclaredRule { name, unit, candidates, checked }
    }

    fn check_rule(&mut self, rule: &'a ast::Rule, candidates: &[ActionId]) -> Option<Vec<Rule>> {
        let name = rule.action.last();
        if candidates.is_empty() {
            if let Some(config) = self.actions.failed_import {
                self.depend_on(config);
                return None;
            }
            return self.fail_undeclared(&name.text, |this| {
                let unknown =
                    Diagnostic::error(name.span, format!("unknown action `{}`", rule.action));
                match messages::add_suggestion(
                    unknown,
                    &name.text,
                    this.limit_suggestions(this.actions.list_names()),
                ) {
                    unknown if unknown.replacement.is_some() => unknown,
                    unknown => {
                        unknown.with_hint("a rule implements an action that a config declares")
                    }
                }
            });
        }
        let result = rule.result.as_ref().map(|ty| self.body.resolve_type_or_void(ty));
        let types = self.check_each(&rule.parameters, |this, parameter| match parameter {
            RuleParameter::Variable(parameter) => this.body.resolve_type(&parameter.ty).map(Some),
            RuleParameter::Literal(_) => Some(None),
        })?;
        let result = match result {
            Some(result) => Some(result?),
            None => None,
        };
        let mut rules: Vec<Rule> = Vec::new();
        let mut mismatches = Vec::new();
        for &action in candidates {
            match match_rule_signature(self.actions, rule, &types, result.as_ref(), action) {
                Ok(positions) => {
                    self.actions.record_action_reference(
                        &mut self.body,
                        rule.action.qualifier(),
                        name.span,
                        action,
                    );
                    rules.push(self.body.check_rule_body(
                        rule,
                        action,
                        self.actions.get_action(action),
                        &positions,
                        &types,
                    ));
                }
                Err(mismatch) => mismatches.push(mismatch),
            }
        }
        if !rules.is_empty() {
            return Some(rules);
        }
        let mismatch = match <[_; 1]>::try_from(mismatches) {
            Ok([only]) => only,
            Err(_) => Diagnostic::error(name.span, format!("this rule matches no action `{name}`")),
        };
        self.fail_undeclared(&name.text, |this| {
            this.actions.label_declarations(mismatch, candidates)
        })
    }
}
