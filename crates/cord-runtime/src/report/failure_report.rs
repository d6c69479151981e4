//! Formats a run that did not pass, for the log and as a Cord scenario.

use cord_model::{ActionKind, Label, LabelId, Value};

use crate::adapter::system::AdapterError;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::matching::is_symbolic;
use crate::model::settings::Settings;
use crate::model::suite::MachineMetadata;
use crate::oracle::log::{Failure, FailureKind, Log, LogEntry, LogItem};

/// Only the first and last steps of a longer run are shown. Its trace has all steps.
const MAX_STEPS_SHOWN: usize = 400;
const MAX_ALTERNATIVES_SHOWN: usize = 12;

pub(crate) struct FailureFormatter<'a> {
    pub specification: &'a dyn FiniteModel,
    pub log: &'a Log,
    pub failure: &'a Failure,
}

impl FailureFormatter<'_> {
    /// Formats the executed steps, the expected and observed step, and the model's state.
    pub fn format_steps(&self) -> Vec<String> {
        let (specification, log) = (self.specification, self.log);
        let mut lines = Vec::new();
        let skipped = MAX_STEPS_SHOWN / 2..log.entries.len().saturating_sub(MAX_STEPS_SHOWN / 2);
        for (index, entry) in log.entries.iter().enumerate() {
            if !skipped.contains(&index) {
                lines.push(format!("{:>5}  {}", index + 1, self.format_entry(entry)));
            } else if index == skipped.start {
                lines.push(format!("       ({} more steps)", skipped.len()));
            }
        }
        let observed = match (self.failure.item, self.failure.kind) {
            (Some(item), _) => Some(self.format_observed(item)),
            (None, FailureKind::MissingEvent) => Some("no event".into()),
            (None, _) => None,
        };
        if let Some(observed) = observed {
            let step = self.format_failing_call().unwrap_or_else(|| observed.clone());
            lines.push(format!("{:>5}  {step}    <- here", log.entries.len() + 1));
            lines.push(String::new());
            lines.extend(self.format_expected_steps());
            lines.push(format!("observed  {observed}"));
        }
        let states =
            log.states.iter().take(3).filter_map(|state| specification.describe_state(*state));
        lines.extend(states.map(|state| format!("state     {state}")));
        // If no expected step has a source location, use that of the last legal step.
        if self.failure.item.is_none() || self.list_expected_labels().is_empty() {
            let mut labels = log.entries.iter().rev().filter_map(|entry| entry.label);
            let source = labels.find_map(|label| specification.label(label).source.as_ref());
            lines.extend(source.map(|source| format!("after     {source}")));
        }
        lines
    }

    fn format_expected_steps(&self) -> Vec<String> {
        let expected = self.list_expected_labels();
        let mut lines = Vec::new();
        for &id in expected.iter().take(MAX_ALTERNATIVES_SHOWN) {
            let label = self.specification.label(id);
            let prefix = if lines.is_empty() { "expected" } else { "      or" };
            let origin = label.source.iter().map(ToString::to_string);
            let origin: Vec<_> =
                origin.chain(label.requirements.iter().map(ToString::to_string)).collect();
            let origin = if origin.is_empty() {
                String::new()
            } else {
                format!("    ({})", origin.join(", "))
            };
            lines.push(format!("{prefix}  {}{origin}", self.specification.format_label(id)));
        }
        match (expected.len().checked_sub(MAX_ALTERNATIVES_SHOWN), self.failure.item) {
            (Some(more @ 1..), _) => lines.push(format!("      or  one of {more} more")),
            (_, Some(LogItem::Event(_))) if expected.is_empty() => {
                lines.push("expected  no event".into())
            }
            _ if expected.is_empty() && self.failure.kind == FailureKind::WrongAnswer => {
                lines.push("expected  a refusal".into());
            }
            _ => {}
        }
        lines
    }

    /// Returns the labels that were legal instead of the failing step.
    pub fn list_expected_labels(&self) -> Vec<LabelId> {
        let specification = self.specification;
        let is_expected = |label: LabelId| match (self.failure.item, self.failure.kind) {
            (Some(LogItem::Input(index)), _) => {
                self.log.inputs[index].input.matches_label(specification, label)
            }
            (Some(LogItem::Event(_)), _) | (_, FailureKind::MissingEvent) => {
                specification.kind(label) == ActionKind::Event
            }
            _ => false,
        };
        let steps = self.log.states.iter().flat_map(|state| specification.state(*state).steps);
        let mut labels: Vec<_> =
            steps.map(|step| step.label).filter(|label| is_expected(*label)).collect();
        labels.sort_by_key(|label| specification.label(*label));
        labels.dedup_by(|left, right| {
            specification.label(*left).is_observably_equal(specification.label(*right))
        });
        labels
    }

    /// Formats a legal step with the model's values, and with the observed values if they differ.
    fn format_entry(&self, entry: &LogEntry) -> String {
        let observed = self.format_observed(entry.item);
        if self.log.is_disabled_call(entry) {
            return format!(
                "{observed}    disabled by the event that crossed it; no effect assumed"
            );
        }
        let Some(id) = entry.label else { return observed };
        let prefix = if self.specification.kind(id) == ActionKind::Event { "event " } else { "" };
        let model_text = format!("{prefix}{}", self.specification.format_label(id));
        // A handle's actual value is shown once, where the system first outputs it.
        let label = self.specification.label(id);
        let mut is_new_symbol = |part: &Value| match part {
            Value::Handle(..) => label.fresh.contains(part),
            _ => is_symbolic(part),
        };
        let has_no_new_symbols =
            !label.values().any(|value| value.has_matching_part(&mut is_new_symbol));
        if has_no_new_symbols || model_text == observed {
            model_text
        } else {
            format!("{model_text}    really {observed}")
        }
    }

    /// Uses the model's names for handle arguments, because actual handles may all format
    /// identically.
    fn format_failing_call(&self) -> Option<String> {
        let item @ LogItem::Input(index) = self.failure.item? else { return None };
        let Input::Call(call) = &self.log.inputs[index].input else { return None };
        Some(self.format_observed_with_arguments(item, Some(&call.arguments)))
    }

    fn format_observed(&self, item: LogItem) -> String {
        self.format_observed_with_arguments(item, None)
    }

    fn format_observed_with_arguments(&self, item: LogItem, arguments: Option<&[Value]>) -> String {
        let (specification, log) = (self.specification, self.log);
        let sent = if let LogItem::Input(index) = item { Some(&log.inputs[index]) } else { None };
        let Some(label) = log.get_observed_label(item) else {
            return sent.map(|sent| sent.input.format_text(specification)).unwrap_or_default();
        };
        let mut label = rename_symbols(&label, &mut |part| {
            let Value::Handle(name, number) = part else { return None };
            let actual = log.handle_descriptions.iter().rfind(|(handle, _)| handle == part);
            let actual = actual.map_or_else(
                || format!("<{name} {}>", number + 1),
                |(_, actual)| format!("<{actual}>"),
            );
            Some(Value::Variable(actual.into()))
        });
        if let Some(arguments) = arguments {
            label.arguments = arguments.into();
        }
        let action = &specification.actions()[label.action.0 as usize];
        match sent {
            None => format!("event {}", label.format_step(action)),
            Some(crate::SentInput { reply: Some(Ok(_)), .. }) => label.format_step(action),
            Some(sent) => {
                let status = match &sent.reply {
                    Some(Err(AdapterError::Refused)) => "refused",
                    Some(_) if self.failure.kind == FailureKind::Hang => "no return",
                    Some(_) => "an error",
                    None => "no return",
                };
                format!("{}: {status}", label.format_input(action))
            }
        }
    }

    /// Formats a machine that reproduces the failure. Handles become `let` variables.
    pub fn format_scenario(
        &self,
        subject: &MachineMetadata,
        settings: &Settings,
    ) -> Option<Vec<String>> {
        let specification = self.specification;
        let expected = self.list_expected_labels();
        let is_mealy =
            specification.actions().iter().any(|action| action.kind == ActionKind::MealyInput);
        // A scenario cannot specify quiescence or a refusal.
        let has_final_step = !expected.is_empty() || self.log.unsent_wait.is_some();
        if is_mealy || !has_final_step || self.log.entries.len() > MAX_STEPS_SHOWN {
            return None;
        }
        let mut variables = ScenarioVariables::default();
        let mut steps = Vec::new();
        for entry in &self.log.entries {
            steps.push(match entry.label {
                Some(label) => variables.format_label(specification, label) + ";",
                None if self.log.get_observed_label(entry.item).is_none() => {
                    self.format_observed(entry.item) + ";"
                }
                None => continue,
            });
        }
        let saved_variables = variables.current.clone();
        let alternatives = expected.iter().map(|&label| {
            variables.current.clone_from(&saved_variables);
            variables.format_label(specification, label)
        });
        let alternatives = alternatives.collect::<Vec<_>>().join(" | ");
        steps.push(match self.log.unsent_wait {
            Some(units) => Input::Wait(units).format_text(specification),
            None if expected.len() > 1 => format!("({alternatives})"),
            None => alternatives,
        });
        let configs = if subject.configs.is_empty() { "YourConfig" } else { &subject.configs };
        // The unit may be written on the machine that failed, and not in its configs.
        let unit = match settings.time_unit.as_millis() {
            1 => String::new(),
            unit => format!(" where TimeUnit = {unit}"),
        };
        let mut lines = vec![format!("machine Shrunk() : {configs}{unit}"), "{".into()];
        lines.push("    construct test cases where AllowUndeterminedCoverage = true for".into());
        if !variables.declared.is_empty() {
            lines.push(format!("    let {} in", variables.declared.join(", ")));
        }
        lines.extend(steps.iter().map(|step| format!("    {step}")));
        lines.push("}".into());
        Some(lines)
    }
}

#[derive(Default)]
struct ScenarioVariables {
    declared: Vec<String>,
    /// The variable that is currently bound to each of the model's handles.
    current: Vec<(Value, Value)>,
}

impl ScenarioVariables {
    fn format_label(&mut self, specification: &dyn FiniteModel, id: LabelId) -> String {
        let (label, action) = (specification.label(id), specification.action(id));
        let mut replace_symbols = |values: &[Value],
                                   types: Vec<&cord_model::Type>,
                                   rebound_symbols: &[Value]|
         -> Vec<Value> {
            self.current.retain(|(symbol, _)| !rebound_symbols.contains(symbol));
            let typed_values = values.iter().zip(types);
            typed_values
                .map(|(value, ty)| {
                    value.replace_parts(&mut |part| self.get_or_declare_variable(part, value, ty))
                })
                .collect()
        };
        let (fresh_inputs, fresh_outputs): (&[_], &[_]) =
            if action.kind.has_return() { (&[], &label.fresh) } else { (&label.fresh, &[]) };
        let arguments = replace_symbols(
            &label.arguments,
            action.inputs().map(|parameter| &parameter.ty).collect(),
            fresh_inputs,
        );
        let outputs = replace_symbols(
            &label.outputs,
            action.outputs().map(|parameter| &parameter.ty).collect(),
            fresh_outputs,
        );
        let result =
            replace_symbols(std::slice::from_ref(&label.result), vec![&action.result], &[])
                .remove(0);
        let text =
            Label { outputs, result, ..Label::new(label.action, arguments) }.format_step(action);
        let is_qualified = action.is_overloaded(specification.actions())
            && !(action.qualifier.is_empty()
                || action.has_receiver()
                || action.kind == ActionKind::Constructor);
        if is_qualified { format!("{}.{text}", action.qualifier) } else { text }
    }

    fn get_or_declare_variable(
        &mut self,
        part: &Value,
        value: &Value,
        value_type: &cord_model::Type,
    ) -> Option<Value> {
        if let Some((_, variable)) = self.current.iter().find(|(symbol, _)| symbol == part) {
            return Some(variable.clone());
        }
        let (ty, stem) = match part {
            Value::Handle(name, _) => (name.to_string(), name.to_lowercase()),
            Value::Variable(name) if part == value => (value_type.to_string(), name.to_string()),
            Value::Variable(_) => return Some(Value::Any),
            _ => return None,
        };
        let name = format!("{stem}{}", self.declared.len() + 1);
        self.declared.push(format!("{ty} {name}"));
        self.current.push((part.clone(), Value::Variable(name.as_str().into())));
        Some(Value::Variable(name.into()))
    }
}

fn rename_symbols(label: &Label, rename: &mut dyn FnMut(&Value) -> Option<Value>) -> Label {
    let mut rename_values = |values: &[Value]| -> Vec<Value> {
        values.iter().map(|value| value.replace_parts(rename)).collect()
    };
    let (arguments, outputs) = (rename_values(&label.arguments), rename_values(&label.outputs));
    Label {
        outputs,
        result: label.result.replace_parts(rename),
        ..Label::new(label.action, arguments)
    }
}
