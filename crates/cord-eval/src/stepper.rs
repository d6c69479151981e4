//! Evaluates a machine one step at a time, for models that have no finite graph.

use std::sync::Arc;

use cord_model::{ActionId, Label, StateFlags, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::DiagnosticResult;
use crate::alternatives::AlternativeInterner;
use crate::behavior::{Behavior, State};
use crate::control::Term;
use crate::step::{ObservedReturn, StateExpander, StateStatus, Successors, decode_label};
use crate::values::Word;

/// Computes the transitions of a [`Behavior`]. Each thread needs its own.
pub struct Stepper<'p> {
    worker: OwnedWorker<'p>,
    successors: Successors,
    /// Keyed by interned id, so that each label is decoded once.
    labels: FxHashMap<u32, Arc<Label>>,
    alternatives: AlternativeInterner,
}

self_cell::self_cell!(
    struct OwnedWorker<'p> {
        owner: Arc<Behavior<'p>>,
        #[not_covariant]
        dependent: StateExpander,
    }
);

/// A state with all of its transitions.
pub struct StateExpansion {
    pub flags: StateFlags,
    /// The message and location of the error, for an error state.
    pub error: Option<String>,
    /// As in [`Graph::alternatives`](cord_model::Graph::alternatives).
    pub alternative: u32,
    pub steps: Vec<(Arc<Label>, State)>,
}

/// One outcome of a concrete call or event.
#[derive(Clone, Debug)]
pub struct Transition {
    /// The step with its outputs and the requirements that it captures.
    pub label: Label,
    pub target: State,
}

impl<'p> Stepper<'p> {
    pub fn new(behavior: Arc<Behavior<'p>>) -> Self {
        Self {
            worker: OwnedWorker::new(behavior, |behavior| {
                StateExpander::new(behavior.get_environment(), true)
            }),
            successors: Successors::default(),
            labels: FxHashMap::default(),
            alternatives: AlternativeInterner::default(),
        }
    }

    pub fn get_behavior(&self) -> &Arc<Behavior<'p>> {
        self.worker.borrow_owner()
    }

    pub fn find_initial_states(&mut self) -> DiagnosticResult<Vec<State>> {
        let states = self.worker.with_dependent_mut(|behavior, worker| {
            worker.compute_initial_states(behavior.start, &behavior.machine.initial_store)
        })?;
        Ok(states.into_iter().map(|words| State(words.into())).collect())
    }

    /// Returns the flags of `state` and, for an error state, the message and location of the error.
    pub fn check_state(&mut self, state: &State) -> DiagnosticResult<(StateFlags, Option<String>)> {
        let status = self.worker.with_dependent_mut(|_, worker| worker.check_state(&state.0))?;
        Ok((status.to_state_flags(), format_state_error(self.get_behavior(), status)))
    }

    /// Returns the transitions of `state` for one call, event or wait with concrete `inputs`. The
    /// result is empty if the machine does not allow the step or the `observed` return.
    ///
    /// No domain of an input is enumerated. The domains and `where` clauses of a config only generate
    /// inputs, and filters only bound exploration, so they do not apply. The guards and domains of
    /// rules, the patterns of a scenario and a `where` on outputs do.
    ///
    /// A nondeterministic choice is inferred from `observed` if an output depends on it, and is
    /// enumerated otherwise. Handles use the model's numbering: pass [`Value::Any`] for a handle in
    /// `observed` whose number is not known yet, and read it from the label.
    ///
    /// # Errors
    ///
    /// If `inputs` do not match the action's parameters, or an unobserved choice has no finite
    /// domain.
    pub fn apply(
        &mut self,
        state: &State,
        action: ActionId,
        inputs: &[Value],
        observed: Option<ObservedReturn<'_>>,
    ) -> DiagnosticResult<Vec<Transition>> {
        let steps = self.worker.with_dependent_mut(|_, worker| {
            worker.apply_action(&state.0, action, inputs, observed)
        })?;
        Ok(steps
            .into_iter()
            .map(|(label, target)| Transition { label, target: State(target.into()) })
            .collect())
    }

    /// Lists every transition of `state`. All domains must be finite.
    pub fn expand(&mut self, state: &State) -> DiagnosticResult<StateExpansion> {
        let successors = &mut self.successors;
        successors.clear();
        let status = self
            .worker
            .with_dependent_mut(|_, worker| worker.expand_state(&state.0, successors))?;
        let behavior = self.worker.borrow_owner();
        let decode_step = |(&label, target): (&u32, &[Word])| {
            let decode = || decode_label(&behavior.machine, label).into();
            (
                self.labels.entry(label).or_insert_with(decode).clone(),
                State(SmallVec::from_slice(target)),
            )
        };
        let targets = successors.words.chunks(behavior.machine.get_width());
        Ok(StateExpansion {
            flags: status.to_state_flags(),
            error: format_state_error(behavior, status),
            alternative: self
                .alternatives
                .get_alternative_id(&behavior.get_environment(), &state.0),
            steps: successors.labels.iter().zip(targets).map(decode_step).collect(),
        })
    }
}

fn format_state_error(behavior: &Behavior<'_>, status: StateStatus) -> Option<String> {
    let Term::Error(error) = &behavior.machine.control.terms[status.error_term?] else {
        return None;
    };
    Some(behavior.format_error(&error.message, error.span))
}
