//! The model program behind a test machine, without the scenario that slices it.
//!
//! A test that ends with queued events uses this model to check whether they could still occur. A
//! test that lags behind a real clock uses it to compute the possible effects of the lag.

use crate::{Graph, StateId};

/// What in a machine can raise an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EventSource {
    /// The model program does not decide: it lacks the action, or a scenario raises it by itself.
    #[default]
    Unknown,
    /// Only the rules of the model program.
    Rule,
    /// Nothing: the model program declares the event and has no rule for it.
    None,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnslicedModel {
    /// Indexed by action.
    pub event_sources: Vec<EventSource>,
    /// What the model program can do from the states of the specification. A state whose future
    /// was not explored has the `bound` flag. `None` if the specification is the whole model program.
    pub graph: Option<Graph>,
    /// Maps each state of the specification to its state in `graph`. States past the end are
    /// unknown.
    pub states: Vec<StateId>,
}
