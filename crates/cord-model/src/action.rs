//! Actions: the calls, events and waits that a tester and a system exchange.

use crate::{Name, Type};

crate::define_id! {
    /// An index into the list of actions that a program or a graph has.
    pub struct ActionId(u32);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Action {
    /// A constructor is named after its handle type.
    pub name: Name,
    /// `Cache` in `Cache.Put`; empty if none was written.
    #[cfg_attr(feature = "serde", serde(default))]
    pub qualifier: Name,
    pub kind: ActionKind,
    /// A receiver comes first and is called `this`.
    pub parameters: Vec<Parameter>,
    pub result: Type,
    /// The parameter index of `ordered by`: only events with equal values of it keep their order.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub ordered_by: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum ActionKind {
    /// The tester calls and the system returns.
    Call,
    /// A call written `new T(…)`, which returns a handle.
    Constructor,
    /// The one call of an imported Mealy machine: a `string` in and a `string` out.
    MealyInput,
    Event,
    /// The tester waits for the number of time units in its one argument.
    Wait,
    /// A table's `after`. Its one argument is the delay, or null for `never`.
    Timeout,
    /// A step that hiding made invisible.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Parameter {
    pub name: Name,
    #[cfg_attr(feature = "serde", serde(rename = "type"))]
    pub ty: Type,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Mode {
    In,
    /// An input that the call consumes.
    Move,
    Out,
    Ref,
}

impl ActionKind {
    /// Whether the step is a call with its return.
    pub fn has_return(self) -> bool {
        matches!(self, Self::Call | Self::Constructor | Self::MealyInput)
    }

    /// Whether the tester decides to take the step.
    pub fn is_controllable(self) -> bool {
        self.has_return() || self == Self::Wait
    }

    /// Returns the number of steps that this action counts as toward a bound.
    pub fn count_atomic_steps(self) -> u64 {
        if self.has_return() { 2 } else { 1 }
    }
}

impl Mode {
    pub fn is_input(self) -> bool {
        self != Mode::Out
    }

    pub fn is_output(self) -> bool {
        matches!(self, Mode::Out | Mode::Ref)
    }
}

impl Action {
    /// Creates `wait`, `after` or the internal action, which no script declares.
    pub fn built_in(kind: ActionKind) -> Self {
        let units = |ty| vec![Parameter { name: "units".into(), ty, mode: Mode::In }];
        let long = Type::Int(crate::IntType::Long);
        let (name, parameters) = match kind {
            ActionKind::Wait => ("wait", units(long)),
            ActionKind::Timeout => ("after", units(Type::Nullable(long.into()))),
            _ => ("internal", Vec::new()),
        };
        Self {
            kind,
            qualifier: "".into(),
            name: name.into(),
            parameters,
            result: Type::Void,
            ordered_by: None,
        }
    }

    /// The parameters that [`Label::arguments`](crate::Label::arguments) gives values for.
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.mode.is_input())
    }

    /// The parameters that [`Label::outputs`](crate::Label::outputs) gives values for.
    pub fn outputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.mode.is_output())
    }

    /// Formats the signature, such as `Cache.Put(int, string)`, which distinguishes overloads.
    pub fn format_signature(&self) -> String {
        let types =
            crate::literal::join_with_commas(self.parameters.iter().map(|parameter| &parameter.ty));
        let dot = if self.qualifier.is_empty() { "" } else { "." };
        format!("{}{dot}{}({types})", self.qualifier, self.name)
    }

    /// Whether another of `actions` has the same name.
    pub fn is_overloaded(&self, actions: &[Action]) -> bool {
        actions.iter().any(|other| other.name == self.name && other != self)
    }

    pub fn has_receiver(&self) -> bool {
        self.parameters.first().is_some_and(|parameter| &*parameter.name == "this")
    }
}
