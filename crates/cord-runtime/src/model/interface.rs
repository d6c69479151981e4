//! What the oracle and the input generators need from a model.
//!
//! Neither trait lists the calls of a state, so an evaluator can implement both for domains of any
//! size. [`FiniteModel`](crate::FiniteModel) implements them by enumeration.

use cord_model::{Action, ActionId, ActionKind, Label, LabelId, StateFlags, StateId, Step, Value};

use crate::adapter::system::Answer;
use crate::generate::random::Random;
use crate::model::input::Call;
use crate::model::matching::{Bindings, TooAmbiguous};

/// Applies one observation at a time to a state. States and labels may be numbered on demand.
pub trait Model {
    fn actions(&self) -> &[Action];

    /// The system starts in one of these states.
    fn initial(&self) -> &[StateId];

    /// The label of a step that this model has returned.
    fn label(&self, label: LabelId) -> &Label;

    /// See [`Graph::has_deadline_waits`](cord_model::Graph::has_deadline_waits).
    fn has_deadline_waits(&self) -> bool;

    fn get_flags(&self, state: StateId) -> StateFlags;

    /// Of the states that one trace reaches, the system chose among those with equal numbers, and
    /// the test may follow any of the numbers.
    fn get_alternative(&self, state: StateId) -> u32;

    /// Whether some action of `kind` is enabled in `state`.
    fn has_transition(&self, state: StateId, kind: ActionKind) -> bool;

    /// Whether some call or wait is enabled in `state`.
    fn has_input(&self, state: StateId) -> bool;

    /// Whether `call`, which has the model's names for handles, is enabled in `state`.
    fn is_enabled(&self, state: StateId, call: &Call) -> bool;

    /// Adds the transitions in which `call` returns `answer`, and returns whether `call` is enabled
    /// with any answer. Both have the system's handles, which `bindings` relates to the model's.
    fn apply_call(
        &self,
        state: StateId,
        bindings: &Bindings,
        call: &Call,
        answer: Option<&Answer>,
        transitions: &mut Transitions,
    ) -> Result<bool, TooAmbiguous>;

    /// Adds the transitions of the event `action` with `arguments`, which have the system's handles.
    fn apply_event(
        &self,
        state: StateId,
        bindings: &Bindings,
        action: ActionId,
        arguments: &[Value],
        transitions: &mut Transitions,
    ) -> Result<(), TooAmbiguous>;

    /// Visits the waits, time-outs, internal steps or events of `state`; `kind` is never a call.
    /// An event argument that the system chooses may be [`Value::Any`].
    fn visit_steps(&self, state: StateId, kind: ActionKind, visit: &mut dyn FnMut(Step));

    /// Whether an event that passes `is_awaited` is due in `state` although inputs may be enabled
    /// too: every path to an accepting state has one, and no deadline lies ahead.
    fn requires_event(&self, state: StateId, is_awaited: &dyn Fn(&Label) -> bool) -> bool;

    fn action(&self, label: LabelId) -> &Action {
        &self.actions()[self.label(label).action.0 as usize]
    }

    fn kind(&self, label: LabelId) -> ActionKind {
        self.action(label).kind
    }

    fn format_label(&self, label: LabelId) -> String {
        self.label(label).format_step(self.action(label))
    }
}

/// Chooses calls without listing them.
pub trait CallGenerator {
    /// A random call that is enabled in `state`, with the model's names for handles.
    fn sample_call(&self, state: StateId, random: &mut Random) -> Option<Call>;
}

/// The transitions that match one observation. It is reused, so judging a step does not allocate.
#[derive(Default)]
pub struct Transitions {
    /// Each step with the bindings after it.
    pub(crate) steps: Vec<(Step, Bindings)>,
    /// Scratch space for matching one label.
    pub(crate) pairings: Vec<Bindings>,
}

impl Transitions {
    pub fn push(&mut self, step: Step, bindings: Bindings) {
        self.steps.push((step, bindings));
    }
}
