//! A model that can list all transitions of a state: a graph, stored or explored on demand.

use cord_model::{Action, EventSource, Graph, Label, LabelId, Name, StateFlags, StateId, Step};

use crate::model::enumeration::define_enumerating_methods;
use crate::model::interface::Model;

/// Tours, coverage and path searches need this. Verdicts need only [`Model`].
pub trait FiniteModel: Model {
    fn state(&self, state: StateId) -> State<'_>;

    /// Returns the name or the variables of `state`, and the error message of an error state.
    fn describe_state(&self, state: StateId) -> Option<String>;

    /// Returns a hash that distinguishes states with equal descriptions and is stable across runs.
    fn hash_control_state(&self, _state: StateId) -> u64 {
        0
    }

    /// Returns the whole graph, or `None` if states are explored on demand.
    fn as_graph(&self) -> Option<&Graph>;

    /// Returns the approximate size of the variables of `state`, or 0 if it is unknown.
    fn estimate_state_size(&self, _state: StateId) -> u64 {
        0
    }

    /// Returns whether exploration has reached its state or memory limit.
    fn is_full(&self) -> bool {
        false
    }

    /// Returns the event sources indexed by action. Empty if the machine has no model program.
    fn get_event_sources(&self) -> &[EventSource];

    /// The model program without its scenario, and its state with the variables of `state`. `None`
    /// if that is not known.
    fn unslice_state(&self, state: StateId) -> Option<(&dyn FiniteModel, StateId)>;
}

#[derive(Clone, Copy)]
pub struct State<'a> {
    pub flags: StateFlags,
    /// See [`Model::get_alternative`].
    pub alternative: u32,
    pub steps: &'a [Step],
}

impl Model for Graph {
    fn actions(&self) -> &[Action] {
        &self.actions
    }

    fn initial(&self) -> &[StateId] {
        &self.initial
    }

    fn label(&self, label: LabelId) -> &Label {
        &self.labels[label]
    }

    fn has_deadline_waits(&self) -> bool {
        self.has_deadline_waits
    }

    fn get_flags(&self, state: StateId) -> StateFlags {
        self.flags(state)
    }

    define_enumerating_methods!();
}

impl FiniteModel for Graph {
    fn state(&self, state: StateId) -> State<'_> {
        State {
            flags: self.flags(state),
            alternative: self.alternative(state),
            steps: self.steps(state),
        }
    }

    fn describe_state(&self, state: StateId) -> Option<String> {
        self.names.get(state.index()).map(Name::to_string)
    }

    fn as_graph(&self) -> Option<&Graph> {
        Some(self)
    }

    fn get_event_sources(&self) -> &[EventSource] {
        self.unsliced_model.as_ref().map_or(&[], |model| &model.event_sources)
    }

    fn unslice_state(&self, state: StateId) -> Option<(&dyn FiniteModel, StateId)> {
        let model = self.unsliced_model.as_ref()?;
        match &model.graph {
            Some(graph) => Some((graph, *model.states.get(state.index())?)),
            None => Some((self, state)),
        }
    }
}
