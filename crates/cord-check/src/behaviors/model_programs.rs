//! `construct model program`, and the models that `Scope` and `Features` select for it.

use cord_model::ir::{ModelId, Rule, TypedBehaviorKind};
use cord_model::switches::{Switch, Switches};
use cord_model::{ActionId, Diagnostic, Span};
use cord_syntax::ast;

use super::MachineChecker;
use crate::declarations::{Actions, MergedConfig};
use crate::messages;
use crate::models::DeclaredRule;
use crate::reporter::Report;

/// The maximum number of models that a diagnostic lists.
const MAX_LISTED_MODELS: usize = 12;

impl MachineChecker<'_, '_> {
    pub(super) fn check_model_program(
        &mut self,
        node: &ast::Construct,
        switches: &Switches,
        span: Span,
    ) -> Option<TypedBehaviorKind> {
        let merged_config = match &node.from {
            Some(config) => self.resolve_config(config),
            None => self.merged_config.clone(),
        };
        if !self.declarations.globals.models.unparsed.is_empty() {
            self.declarations.globals.models.unparsed.iter().for_each(|&unit| self.depend_on(unit));
            return None;
        }
        let all: Vec<ModelId> = ModelId::range(self.models.definitions.len()).collect();
        if all.is_empty() {
            let hint =
                "declare its state and rules in `model Name { … }`, in any script of this project";
            return self.fail_with_hint(span, "there is no model for this model program", hint);
        }
        let in_scope = self.select_models(all, switches, Switch::Scope, switches.scope())?;
        let selected =
            self.select_models(in_scope, switches, Switch::Features, switches.features())?;
        let mut models = Vec::new();
        for model in selected {
            self.depend_on(self.declarations.globals.models.names.entries[model].unit);
            models.push((model, self.select_rules(model, &merged_config)));
        }
        let has_no_rules = |(_, rules): &(ModelId, Vec<_>)| rules.is_empty();
        if !merged_config.is_incomplete
            && models.iter().all(has_no_rules)
            && !self.reporter().units.find_unsound()[self.reporter().unit]
        {
            let hint = "check the config after `from` and the switch `Scope`";
            return self.fail_with_hint(
                span,
                "no rule of this model program implements an action of its config",
                hint,
            );
        }
        Some(TypedBehaviorKind::ModelProgram { context: merged_config.context.clone(), models })
    }

    /// The subset of `models` that `switch` (`Scope` or `Features`) selects, in order.
    fn select_models(
        &mut self,
        models: Vec<ModelId>,
        switches: &Switches,
        switch: Switch,
        list: Option<&str>,
    ) -> Option<Vec<ModelId>> {
        let list = list.filter(|list| !list.trim().is_empty());
        let (Some(list), Some(span)) = (list, switches.get_span(switch)) else {
            return Some(models);
        };
        let selected = self.check_each(list.split(',').map(str::trim), |this, item| {
            let found = this.declarations.globals.models.index.find_models(
                item,
                switch == Switch::Scope,
                &models,
            );
            let start = this.get_text(span).rfind(item).map(|index| span.start + index as u32);
            let item_span =
                start.map(|start| Span { start, end: start + item.len() as u32, ..span });
            match (&found[..], item_span) {
                ([], _) => {
                    let message = format!("`{item}` in `{switch}` selects no model");
                    let error = Diagnostic::error(item_span.unwrap_or(span), message);
                    return this.fail_with_diagnostic(this.suggest_models(error, item, &models));
                }
                (&[model], Some(item_span)) => this.record_model_reference(item, item_span, model),
                _ => {}
            }
            Some(found)
        })?;
        let mut selected = selected.concat();
        selected.sort_unstable();
        selected.dedup();
        Some(selected)
    }

    /// Records a reference to `model` if `item` ends with the last segment of its name.
    fn record_model_reference(&mut self, item: &str, item_span: Span, model: ModelId) {
        let entry = &self.declarations.globals.models.names.entries[model];
        let last = entry.path[entry.path.len() - 1];
        if item.rsplit('.').next() == Some(last) {
            self.record_reference(
                Span { start: item_span.end - last.len() as u32, ..item_span },
                entry.span,
            );
        }
    }

    fn suggest_models(&self, error: Diagnostic, item: &str, models: &[ModelId]) -> Diagnostic {
        let names = models.iter().map(|&model| &*self.models.definitions[model].name);
        let listed: Vec<_> =
            names.clone().take(MAX_LISTED_MODELS).map(|name| format!("`{name}`")).collect();
        let starts =
            names.clone().flat_map(|name| name.match_indices('.').map(|(index, _)| &name[..index]));
        let ends = names.clone().filter_map(|name| name.rsplit('.').next());
        messages::add_suggestion(error, item, names.chain(starts).chain(ends))
            .with_note(format!("the models to select from: {}", listed.join(", ")))
    }

    /// The rules of `model` that implement an action of `context`.
    fn select_rules(&mut self, model: ModelId, context: &MergedConfig) -> Vec<Rule> {
        let is_available =
            |action: &ActionId| *action == Actions::WAIT || context.actions.contains(action);
        let mut rules: Vec<Rule> = Vec::new();
        for &DeclaredRule { name, unit, ref candidates, ref checked } in &self.models.rules[model] {
            let implementing: Vec<&Rule> =
                checked.iter().filter(|rule| is_available(&rule.action)).collect();
            let may_be_intended = candidates.is_empty() || candidates.iter().any(is_available);
            if !implementing.is_empty() || checked.is_empty() && may_be_intended {
                self.depend_on(unit);
            }
            if let [_, _, ..] = implementing[..] {
                let actions: Vec<ActionId> = implementing.iter().map(|rule| rule.action).collect();
                let ambiguous =
                    Diagnostic::error(name.span, format!("rule `{name}` matches several actions"));
                let hint = format!(
                    "write its qualifier, as in `rule {}.{name}`",
                    self.declarations.actions.get_action(implementing[0].action).qualifier
                );
                self.report_diagnostic(
                    self.declarations
                        .actions
                        .label_declarations(ambiguous, &actions)
                        .with_hint(hint),
                );
            } else {
                rules.extend(implementing.into_iter().cloned());
            }
        }
        rules
    }
}
