//! The labels of steps and the flags of states.

use std::fmt::{self, Display, Formatter};

use crate::literal::join_with_commas;
use crate::{Action, ActionId, ActionKind, Mode, Name, Type, Value};

/// One whole action: a call with one of its returns, an event, or a wait.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label {
    pub action: ActionId,
    /// The call's inputs, or the event's arguments.
    pub arguments: Vec<Value>,
    /// The return's `out` and `ref` values.
    pub outputs: Vec<Value>,
    pub result: Value,
    /// Handles and variables that denote a new value from this step on. A test discards their
    /// bindings, and binds them again when the system next outputs them.
    pub fresh: Vec<Value>,
    /// Captured requirements, sorted.
    pub requirements: Vec<Name>,
    /// Requirements of `Requirement.AssumeCaptured`, sorted.
    pub assumed: Vec<Name>,
    /// The source line of the rule, row or invocation that produced the step.
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    pub file: Name,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StateFlags {
    pub accepting: bool,
    /// The model has an error in this state. Such a state does not accept and has no steps.
    pub error: bool,
    /// A bound omitted some steps. The state has all of its events or none, and each remaining call
    /// has all its returns.
    pub bound: bool,
    /// The system may be quiescent here: no event is due, and stopping is not a failure. A
    /// construct sets this flag when it removes the call or the state that implied it.
    pub silent: bool,
}

impl Label {
    pub fn new(action: ActionId, arguments: Vec<Value>) -> Self {
        Self {
            action,
            arguments,
            outputs: Vec::new(),
            result: Value::Void,
            fresh: Vec::new(),
            requirements: Vec::new(),
            assumed: Vec::new(),
            source: None,
        }
    }

    /// Whether both labels have the same action and arguments.
    pub fn has_same_input(&self, other: &Label) -> bool {
        self.action == other.action && self.arguments == other.arguments
    }

    /// Whether both labels have the same action, arguments, outputs and result.
    pub fn is_observably_equal(&self, other: &Label) -> bool {
        self.has_same_input(other) && self.outputs == other.outputs && self.result == other.result
    }

    /// The arguments, the outputs and the result.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.arguments.iter().chain(&self.outputs).chain([&self.result])
    }

    /// The time units of a wait or a timeout; `None` for `after never`.
    pub fn units(&self) -> Option<u64> {
        match self.arguments[..] {
            [Value::Int(units)] => units.try_into().ok(),
            _ => None,
        }
    }

    /// Formats the call or event without outputs: `Coin`, `Put(1, "a")`, or a Mealy input as
    /// written in its file.
    pub fn format_input(&self, action: &Action) -> String {
        if let (ActionKind::MealyInput, [Value::String(input)]) = (action.kind, &self.arguments[..])
        {
            return input.clone();
        }
        let arguments = self.arguments.iter().zip(action.inputs());
        format_invocation(
            action,
            arguments.map(|(value, parameter)| value.format_literal(&parameter.ty)).collect(),
        )
    }

    /// Formats the label in scenario syntax: `Read(1, out 5) / true`.
    pub fn format_step(&self, action: &Action) -> String {
        let (mut inputs, mut outputs) = (self.arguments.iter(), self.outputs.iter());
        let arguments = action.parameters.iter().map(|parameter| {
            let format_next = |values: &mut std::slice::Iter<Value>| {
                values.next().unwrap_or(&Value::Any).format_literal(&parameter.ty)
            };
            match parameter.mode {
                Mode::In | Mode::Move => format_next(&mut inputs),
                Mode::Out => format!("out {}", format_next(&mut outputs)),
                Mode::Ref => {
                    format!("ref {} -> {}", format_next(&mut inputs), format_next(&mut outputs))
                }
            }
        });
        let call = match action.kind {
            ActionKind::MealyInput => self.format_input(action),
            _ => format_invocation(action, arguments.collect()),
        };
        match action.result {
            Type::Void => call,
            _ => format!("{call} / {}", self.result.format_literal(&action.result)),
        }
    }
}

fn format_invocation(action: &Action, mut arguments: Vec<String>) -> String {
    let prefix = match action.kind {
        ActionKind::Constructor => "new ".into(),
        _ if action.has_receiver() => arguments.remove(0) + ".",
        _ => String::new(),
    };
    if arguments.is_empty() {
        return format!("{prefix}{}", action.name);
    }
    format!("{prefix}{}({})", action.name, join_with_commas(arguments.iter()))
}

impl Display for SourceLine {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
