//! A run saved as JSON, whose `steps` are in the graph format. It names actions and values, not
//! states, so it survives edits to the model.

use cord_model::{Action, ActionKind, Label, StateFlags, StateId, Type};

use crate::generate::execute::TestCase;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::settings::Settings;
use crate::oracle::log::{FailureKind, LogItem, RunOutcome, Verdict};
use crate::protocol::json::{
    JsonObject, parse_object, parse_string, serialize_as_object, write_document,
};
use crate::shrink::replay::{
    DeviationPolicy, Replay, ReplayStep, format_argument_literals, has_saved_name,
};

const VERSION: u64 = 1;

pub(crate) fn format_trace(
    specification: &dyn FiniteModel,
    settings: &Settings,
    (machine, name): (&str, &str),
    test: &TestCase,
    outcome: &RunOutcome,
) -> String {
    let mut writer = TraceWriter { specification, settings, steps: Vec::new(), states: Vec::new() };
    let log = &outcome.log;
    let failure = outcome.failure.as_ref();
    let last_state = log.states.first().copied();
    for entry in log.list_entries_for_replay() {
        writer.write_item(
            outcome,
            entry.item,
            entry.label.map(|label| specification.label(label)),
            Some(entry.from),
        );
    }
    if let Some(item) = failure.and_then(|failure| failure.item) {
        writer.write_item(outcome, item, None, last_state);
    }
    if let Some(units) = log.unsent_wait {
        writer.write_state(None);
        writer.write_step("wait", "wait", vec![units.to_string()], None, None);
    }
    writer.write_state(last_state.filter(|_| failure.is_none_or(|failure| failure.item.is_none())));
    let (quiescent, expects_refusals) = test.get_execution_mode();
    let awaits_event = failure.is_some_and(|failure| failure.kind == FailureKind::MissingEvent);
    write_document(&|document| {
        document.write_field("format", "cordc trace");
        document.write_field("version", &VERSION);
        document.write_field("machine", machine);
        document.write_field("test", name);
        document.write_field("verdict", outcome.get_verdict().as_str());
        document.write_field("message", &failure.map(|failure| failure.message.clone()));
        document.write_field("quiescent", &quiescent);
        document.write_field("refusals", &expects_refusals);
        document.write_field("awaits_event", &awaits_event);
        document.write_field("early_event", &log.unsent_wait.is_some());
        document.write_field("initial", &vec![0_u64]);
        document.write_field("states", &writer.states);
        document.write_field("steps", &writer.steps);
    })
}

struct StateRecord {
    id: u64,
    flags: StateFlags,
    contents: Option<String>,
}

serialize_as_object!(StateRecord, |state| {
    "id": state.id,
    "accepting": state.flags.accepting,
    "bound": state.flags.bound,
    "error": state.flags.error,
} optional { "contents": state.contents });

struct StepRecord {
    index: u64,
    kind: &'static str,
    action: String,
    arguments: Vec<String>,
    result: Option<String>,
    requirements: Vec<String>,
    signature: Option<String>,
}

serialize_as_object!(StepRecord, |step| {
    "from": step.index,
    "to": step.index + 1,
    "kind": step.kind,
    "action": step.action,
    "args": step.arguments,
    "result": step.result,
    "requirements": step.requirements,
} optional { "signature": step.signature });

struct TraceWriter<'a> {
    specification: &'a dyn FiniteModel,
    settings: &'a Settings,
    states: Vec<StateRecord>,
    steps: Vec<StepRecord>,
}

impl TraceWriter<'_> {
    /// Writes `item` with its observed values if `label` is `None`.
    fn write_item(
        &mut self,
        outcome: &RunOutcome,
        item: LogItem,
        label: Option<&Label>,
        from: Option<StateId>,
    ) {
        let (specification, log) = (self.specification, &outcome.log);
        let sent = if let LogItem::Input(index) = item { Some(&log.inputs[index]) } else { None };
        self.write_state(from);
        let observed = log.get_observed_label(item);
        let (call, label) = match (sent.map(|sent| &sent.input), label.or(observed.as_ref())) {
            (Some(Input::Wait(units)), label) => {
                return self.write_step("wait", "wait", vec![units.to_string()], None, label);
            }
            (Some(Input::Call(call)), Some(label)) => (&call.to_label(), label),
            (None, Some(label)) => (label, label),
            (_, None) => return,
        };
        let action = &specification.actions()[label.action.0 as usize];
        let kind = if action.kind == ActionKind::Event { "event" } else { "call" };
        self.write_step(
            kind,
            &action.name,
            format_argument_literals(specification, call),
            None,
            Some(label),
        );
        if sent.is_some_and(|sent| matches!(sent.reply, Some(Ok(_)))) {
            let receiver = format_argument_literals(specification, call)
                .into_iter()
                .take(action.has_receiver().into());
            let outputs = label.outputs.iter().zip(action.outputs());
            let outputs = receiver
                .chain(outputs.map(|(value, parameter)| value.format_literal(&parameter.ty)));
            let result =
                (action.result != Type::Void).then(|| label.result.format_literal(&action.result));
            self.write_state(None);
            self.write_step("return", &action.name, outputs.collect(), result, None);
        }
    }

    fn write_state(&mut self, state: Option<StateId>) {
        let flags = state.map(|state| self.specification.state(state).flags).unwrap_or_default();
        let described = state.filter(|_| self.settings.walks.save_state);
        let contents = described.and_then(|state| self.specification.describe_state(state));
        self.states.push(StateRecord { id: self.states.len() as u64, flags, contents });
    }

    fn write_step(
        &mut self,
        kind: &'static str,
        name: &str,
        arguments: Vec<String>,
        result: Option<String>,
        label: Option<&Label>,
    ) {
        let requirements = label.iter().flat_map(|label| &label.requirements);
        let actions = self.specification.actions();
        let action = label.map(|label| &actions[label.action.0 as usize]);
        let overloaded = action.filter(|action| action.is_overloaded(actions));
        self.steps.push(StepRecord {
            index: self.steps.len() as u64,
            kind,
            action: name.into(),
            arguments,
            result,
            requirements: requirements.map(ToString::to_string).collect(),
            signature: overloaded.map(Action::format_signature),
        });
    }
}

/// A saved trace.
pub struct Trace {
    pub machine: String,
    pub replay: Replay,
    /// The names or signatures of its calls and events.
    action_names: Vec<String>,
}

impl Trace {
    /// Fails if the trace has an action that the machine lacks. The replay is then Inconclusive.
    pub fn check_actions(&self, actions: &[Action], settings: &Settings) -> Result<(), String> {
        let is_declared = |name: &str| {
            settings.list_own_actions(actions).any(|(_, action)| has_saved_name(action, name))
        };
        let Some(name) = self.action_names.iter().find(|name| !is_declared(name)) else {
            return Ok(());
        };
        Err(format!(
            "the trace has the action `{name}`, which the machine does not declare; rename it in \
             the trace, or record a new trace"
        ))
    }

    pub fn from_json(text: &str) -> Result<Self, String> {
        let document = JsonObject::parse(text).map_err(|error| error.to_string())?;
        match document.get_u64("version") {
            Some(VERSION) => {}
            Some(other) => {
                return Err(format!(
                    "it has version {other}, and this cordc reads version {VERSION}"
                ));
            }
            None => return Err("it has no `version`, so it is not a trace that cordc saved".into()),
        }
        let steps = document.get_array("steps").ok_or("it has no array `steps`")?;
        let (mut replay_steps, mut action_names) = (Vec::new(), Vec::new());
        for (index, step) in steps.iter().enumerate() {
            let step = parse_object(step).unwrap_or_default();
            let kind = step.get_string("kind").unwrap_or_default();
            if kind == "return" {
                continue;
            }
            let (replay_step, action_name) = read_step(&step, &kind).ok_or_else(|| {
                let fields =
                    "a `kind` of call, return, event or wait, an `action`, and `args` as strings";
                format!("step {} needs {fields}", index + 1)
            })?;
            replay_steps.push(replay_step);
            action_names.extend((kind != "wait").then_some(action_name));
        }
        // The failing event may be one that the machine does not declare.
        let is_failed = document
            .get_string("verdict")
            .is_some_and(|verdict| verdict == Verdict::Failed.as_str());
        if is_failed && matches!(replay_steps.last(), Some(ReplayStep::Event { .. })) {
            action_names.pop();
        }
        if document.is_true("awaits_event") {
            replay_steps.push(ReplayStep::Event { output_symbols: Vec::new() });
        }
        if let ([.., event, ReplayStep::Wait(_)], true) =
            (&mut replay_steps[..], document.is_true("early_event"))
        {
            *event = ReplayStep::EarlyEvent;
        }
        let replay = Replay {
            steps: replay_steps,
            deviation: DeviationPolicy::Substitute,
            quiescent: document.is_true("quiescent"),
            expects_refusals: document.is_true("refusals"),
        };
        Ok(Self {
            machine: document.get_string("machine").unwrap_or_default(),
            replay,
            action_names,
        })
    }
}

/// Returns the replay step, and the name or signature of its action.
fn read_step(step: &JsonObject<'_>, kind: &str) -> Option<(ReplayStep, String)> {
    let arguments: Vec<_> =
        step.get_array("args")?.into_iter().map(parse_string).collect::<Option<_>>()?;
    let action = parse_string(step.get("signature").or(step.get("action"))?)?;
    let replay_step = match kind {
        "call" => ReplayStep::Saved { action: action.clone(), arguments },
        "event" => ReplayStep::Event { output_symbols: Vec::new() },
        "wait" => ReplayStep::Wait(arguments.first()?.parse().ok()?),
        _ => return None,
    };
    Some((replay_step, action))
}
