//! Checks the switch settings in scripts.

use cord_model::ir::{ExpressionKind, MachineId};
use cord_model::switches::{Group, Origin, Switch, SwitchEntry, SwitchValue, Switches, ValueKind};
use cord_model::{Diagnostic, Span, Value};
use cord_syntax::ast::{self, Literal};

use crate::body::{BodyChecker, CodeContext, as_dotted_path};
use crate::namespace::Namespace;
use crate::reporter::Report;
use crate::{messages, switches};

impl<'a> BodyChecker<'_, 'a> {
    /// Checks the switches of a config or a machine, or of the construct that takes `group`.
    pub fn check_switches(
        &mut self,
        settings: impl IntoIterator<Item = &'a ast::Setting>,
        origin: Origin,
        group: Option<Group>,
        machine_names: &Namespace,
    ) -> Switches {
        let mut switches = Switches::default();
        for setting in settings {
            for (switch, value) in
                self.check_switch(setting, group, machine_names).unwrap_or_default()
            {
                let entry = SwitchEntry { value, span: setting.span, origin };
                if let Some(first) = switches.insert(switch, entry) {
                    let message = format!("switch `{switch}` is set twice");
                    let duplicate = Diagnostic::warning(setting.name.span, message);
                    self.report_diagnostic(
                        duplicate.with_related(first.span, "this value is not used"),
                    );
                }
            }
        }
        switches
    }

    /// Returns several switches if they share the name and all take the value.
    fn check_switch(
        &mut self,
        ast::Setting { name, value, .. }: &'a ast::Setting,
        group: Option<Group>,
        machine_names: &Namespace,
    ) -> Option<Vec<(Switch, SwitchValue)>> {
        let candidates = switches::find_candidates(&name.text, group);
        let Some(&switch) = candidates.first() else {
            let unknown = Diagnostic::warning(name.span, format!("unknown switch `{name}`"));
            return self.fail_with_diagnostic(messages::add_suggestion(
                unknown,
                &name.text,
                switches::list_names(),
            ));
        };
        if group.is_some_and(|group| group != switch.group()) {
            let hint = match switches::describe_constructs(switch.group()) {
                Some(construct) => format!("it belongs to {construct}"),
                None => "set it on the machine or in a config".to_owned(),
            };
            let message = format!("switch `{switch}` has no effect on this construct");
            return self
                .fail_with_diagnostic(Diagnostic::warning(name.span, message).with_hint(hint));
        }
        let literal = self.evaluate_switch_literal(value, switch)?;
        let values = literal.map(|literal| switches::convert_literal(&candidates, &literal));
        let Some(values) = values.filter(|values| !values.is_empty()) else {
            let found = self.get_text(value.span);
            let expected = switches::describe_expected_values(&candidates);
            let keywords = candidates.iter().flat_map(|switch| match switch.kind() {
                ValueKind::Keyword(keywords) => keywords,
                _ => &[],
            });
            let message = format!("{expected}, not `{found}`");
            let error = Diagnostic::error(self.trim_quotes(value.span), message);
            return self.fail_with_diagnostic(messages::add_suggestion(
                error,
                found.trim_matches('"'),
                keywords.copied(),
            ));
        };
        match &values[..] {
            [(_, SwitchValue::Text(machine))] if switch.kind() == ValueKind::Machine => {
                // Add no dependency: a config may name a machine that only some of its machines
                // use.
                let span = self.trim_quotes(value.span);
                let found = machine_names.find_by_suffix(&[machine]).first().copied();
                let found = found
                    .or_else(|| self.resolve_entry(machine_names, "machine", &[machine], span))?;
                self.record_reference(span, machine_names.entries[found].span);
                Some(vec![(switch, SwitchValue::Machine(MachineId(found)))])
            }
            _ => Some(values),
        }
    }

    pub fn trim_quotes(&self, span: Span) -> Span {
        let text = self.get_text(span);
        let is_quoted = text.len() >= 2 && text.starts_with('"') && text.ends_with('"');
        if is_quoted { Span { start: span.start + 1, end: span.end - 1, ..span } } else { span }
    }

    /// The inner `None` is a value that no switch takes.
    fn evaluate_switch_literal(
        &mut self,
        value: &'a ast::Expression,
        switch: Switch,
    ) -> Option<Option<SwitchValue>> {
        if let Some(path) = as_dotted_path(value) {
            let segments: Vec<&str> = path.iter().map(|name| name.text.as_str()).collect();
            let identifier = SwitchValue::Text(segments.join("."));
            let is_listed =
                matches!(switch.kind().convert_literal(&identifier), Some(SwitchValue::Keyword(_)));
            if segments == ["none"] {
                return Some(Some(SwitchValue::None));
            } else if is_listed || self.globals.constants.names.find_by_suffix(&segments).is_empty()
            {
                return (!self.is_suppressed(segments.last()?)).then_some(Some(identifier));
            }
        }
        if let ast::ExpressionKind::Literal(Literal::Null) = value.kind {
            return Some(Some(SwitchValue::None));
        }
        let checked =
            self.with_frame(CodeContext::Constant, |this| this.infer_expression(value, None))?;
        Some(match *checked.kind {
            ExpressionKind::Literal(Value::Bool(flag)) => Some(SwitchValue::Bool(flag)),
            ExpressionKind::Literal(Value::String(text)) => Some(SwitchValue::Text(text)),
            ExpressionKind::Literal(Value::Int(number)) => {
                number.try_into().ok().map(SwitchValue::Number)
            }
            _ => None,
        })
    }
}
