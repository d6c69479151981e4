//! A model whose states are explored on first access.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cord_eval::{Behavior, Stepper};
use cord_model::{
    Action, Diagnostic, EventSource, Graph, Label, LabelId, StateFlags, StateId, Step,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::model::enumeration::define_enumerating_methods;
use crate::model::interface::Model;
use crate::{FiniteModel, State};

/// The state count at which further walks need a new model.
const MAX_STATES: usize = 500_000;
/// The corresponding limit on interned bytes, excluding those of the preview.
const MAX_INTERNED_BYTES: usize = 1 << 30;

/// The number of states that are explored eagerly, to detect script errors and the use of time. The
/// preview ends earlier if it discovers more than `PREVIEW_TARGETS` states.
const PREVIEW_STATES: usize = 200;
const PREVIEW_TARGETS: usize = 20_000;

pub struct LazyModel<'b> {
    behavior: Arc<Behavior<'b>>,
    initial: Vec<StateId>,
    /// `StepsPerStateBound`.
    step_bound: Option<usize>,
    preview_bytes: usize,
    states: boxcar::Vec<OnceLock<ExpandedState>>,
    labels: boxcar::Vec<Arc<Label>>,
    explorer: Mutex<Explorer<'b>>,
    /// The model program without its scenario. It may lack domains, so its errors are not reported.
    unsliced_model: OnceLock<Box<Self>>,
}

struct Explorer<'b> {
    stepper: Stepper<'b>,
    states: IndexSet<cord_eval::State, FxBuildHasher>,
    /// Keyed by address, because the stepper interns labels.
    labels: HashMap<usize, LabelId, FxBuildHasher>,
    errors: Vec<Diagnostic>,
}

#[derive(Default)]
struct ExpandedState {
    flags: StateFlags,
    alternative: u32,
    steps: Box<[Step]>,
    error: Option<Box<str>>,
}

impl<'b> LazyModel<'b> {
    pub fn new(
        behavior: Arc<Behavior<'b>>,
        step_bound: Option<usize>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut lazy = Self::without_states(behavior, step_bound);
        let initial_states = lazy.lock_explorer().stepper.find_initial_states()?;
        lazy.initial = initial_states.into_iter().map(|state| lazy.intern_state(state)).collect();
        for state in 0..PREVIEW_STATES {
            if state == lazy.states.count() || lazy.states.count() > PREVIEW_TARGETS {
                break;
            }
            lazy.get_expanded_state(StateId::new(state));
        }
        lazy.preview_bytes = lazy.behavior.count_interned_bytes();
        let errors = lazy.get_errors();
        if errors.is_empty() { Ok(lazy) } else { Err(errors) }
    }

    fn without_states(behavior: Arc<Behavior<'b>>, step_bound: Option<usize>) -> Self {
        Self {
            behavior: behavior.clone(),
            initial: Vec::new(),
            step_bound,
            preview_bytes: 0,
            states: boxcar::Vec::new(),
            labels: boxcar::Vec::new(),
            explorer: Mutex::new(Explorer {
                stepper: Stepper::new(behavior.clone()),
                states: IndexSet::default(),
                labels: HashMap::default(),
                errors: Vec::new(),
            }),
            unsliced_model: OnceLock::new(),
        }
    }

    fn intern_state(&self, state: cord_eval::State) -> StateId {
        let mut explorer = self.lock_explorer();
        let (index, is_new) = explorer.states.insert_full(state);
        if is_new {
            self.states.push(OnceLock::new());
        }
        StateId::new(index)
    }

    /// See [`Behavior::has_wait_rule`].
    pub fn has_wait_rule(&self) -> bool {
        self.behavior.has_wait_rule()
    }

    /// Returns the labels discovered so far.
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        self.labels.iter().map(|(_, label)| &**label)
    }

    /// Returns the first script error found during exploration. Its state is an error state.
    pub fn get_errors(&self) -> Vec<Diagnostic> {
        self.lock_explorer().errors.clone()
    }

    fn lock_explorer(&self) -> MutexGuard<'_, Explorer<'b>> {
        self.explorer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_expanded_state(&self, state: StateId) -> &ExpandedState {
        self.states[state.index()].get_or_init(|| self.expand_state(state))
    }

    fn expand_state(&self, state: StateId) -> ExpandedState {
        let Explorer { stepper, states, labels, errors } = &mut *self.lock_explorer();
        let expansion = match stepper.expand(&states[state.index()]) {
            Ok(expansion) => expansion,
            Err(diagnostics) => {
                let error = diagnostics.first().map(|error| error.message.as_str().into());
                if errors.is_empty() {
                    *errors = diagnostics;
                }
                return ExpandedState {
                    flags: StateFlags { error: true, ..StateFlags::default() },
                    error,
                    ..ExpandedState::default()
                };
            }
        };
        if self.step_bound.is_some_and(|bound| expansion.steps.len() > bound) {
            return ExpandedState {
                flags: StateFlags { bound: true, ..StateFlags::default() },
                ..ExpandedState::default()
            };
        }
        let step = |(label, target): (Arc<Label>, cord_eval::State)| {
            let (target, is_new) = states.insert_full(target);
            if is_new {
                self.states.push(OnceLock::new());
            }
            let label = *labels
                .entry(Arc::as_ptr(&label).addr())
                .or_insert_with(|| LabelId::new(self.labels.push(label)));
            Step { label, target: StateId::new(target) }
        };
        ExpandedState {
            flags: expansion.flags,
            alternative: expansion.alternative,
            steps: expansion.steps.into_iter().map(step).collect(),
            error: expansion.error.map(Box::from),
        }
    }
}

impl Model for LazyModel<'_> {
    fn actions(&self) -> &[Action] {
        self.behavior.get_actions()
    }

    fn initial(&self) -> &[StateId] {
        &self.initial
    }

    fn label(&self, label: LabelId) -> &Label {
        &self.labels[label.index()]
    }

    fn has_deadline_waits(&self) -> bool {
        self.behavior.has_deadline_waits()
    }

    fn get_flags(&self, state: StateId) -> StateFlags {
        self.get_expanded_state(state).flags
    }

    define_enumerating_methods!();
}

impl FiniteModel for LazyModel<'_> {
    fn state(&self, state: StateId) -> State<'_> {
        let expanded = self.get_expanded_state(state);
        State { flags: expanded.flags, alternative: expanded.alternative, steps: &expanded.steps }
    }

    fn describe_state(&self, state: StateId) -> Option<String> {
        let error = self.get_expanded_state(state).error.as_deref().map(String::from);
        let variables = self.behavior.format_variables(&self.lock_explorer().states[state.index()]);
        let parts = error
            .into_iter()
            .chain(variables.iter().map(|(name, value)| format!("{name} = {value}")));
        Some(parts.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
    }

    fn hash_control_state(&self, state: StateId) -> u64 {
        self.behavior.hash_control_state(&self.lock_explorer().states[state.index()])
    }

    fn as_graph(&self) -> Option<&Graph> {
        None
    }

    fn estimate_state_size(&self, state: StateId) -> u64 {
        self.behavior.estimate_state_size(&self.lock_explorer().states[state.index()])
    }

    fn is_full(&self) -> bool {
        let unsliced_count = self.unsliced_model.get().map_or(0, |model| model.states.count());
        self.states.count() + unsliced_count > MAX_STATES
            || self.behavior.count_interned_bytes() > self.preview_bytes + MAX_INTERNED_BYTES
    }

    fn get_event_sources(&self) -> &[EventSource] {
        self.behavior.get_event_sources()
    }

    fn unslice_state(&self, state: StateId) -> Option<(&dyn FiniteModel, StateId)> {
        let state = self.behavior.unslice_state(&self.lock_explorer().states[state.index()])?;
        let create_model = || Box::new(Self::without_states(self.behavior.clone(), None));
        let model = self.unsliced_model.get_or_init(create_model);
        Some((&**model, model.intern_state(state)))
    }
}
