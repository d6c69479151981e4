//! The inputs that a test sends to the system under test.

use std::sync::Arc;

use cord_model::{ActionId, ActionKind, Label, LabelId, Value};

use crate::model::interface::Model;

/// An action with its argument values. No model needs to have listed it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub action: ActionId,
    /// The action's inputs, the receiver first. Shared, so that logging a call copies no value.
    pub arguments: Arc<[Value]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// With the model's names for handles.
    Call(Call),
    /// In time units.
    Wait(u64),
}

impl Call {
    /// The call of `label`, without its result.
    pub fn from_label(label: &Label) -> Self {
        let arguments = match &label.arguments[..] {
            [] => Arc::default(),
            arguments => arguments.into(),
        };
        Self { action: label.action, arguments }
    }

    /// Whether `label` is this call with some result.
    pub fn matches_label(&self, label: &Label) -> bool {
        self.action == label.action && *self.arguments == *label.arguments
    }

    /// A label with no outputs and no result.
    pub fn to_label(&self) -> Label {
        Label::new(self.action, self.arguments.to_vec())
    }
}

impl Input {
    /// The input of a call's or a wait's label.
    pub fn from_label(model: &dyn Model, label: LabelId) -> Self {
        let label = model.label(label);
        match model.actions()[label.action.0 as usize].kind {
            ActionKind::Wait => Input::Wait(label.units().unwrap_or(0)),
            _ => Input::Call(Call::from_label(label)),
        }
    }

    /// Whether a test sends this input for `label`.
    pub fn matches_label(&self, model: &dyn Model, label: LabelId) -> bool {
        match self {
            Input::Call(call) => call.matches_label(model.label(label)),
            Input::Wait(units) => {
                model.kind(label) == ActionKind::Wait && model.label(label).units() == Some(*units)
            }
        }
    }

    pub fn format_text(&self, model: &dyn Model) -> String {
        match self {
            Input::Call(call) => {
                call.to_label().format_input(&model.actions()[call.action.0 as usize])
            }
            Input::Wait(units) => format!("wait({units})"),
        }
    }
}
