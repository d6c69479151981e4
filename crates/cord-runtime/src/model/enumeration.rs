//! Implements [`Model`](crate::Model) and [`CallGenerator`] for a [`FiniteModel`] by scanning the
//! steps of a state.

use cord_model::{ActionId, ActionKind, Label, StateId, Step, Value};

use crate::adapter::system::Answer;
use crate::generate::random::Random;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Call;
use crate::model::interface::{CallGenerator, Transitions};
use crate::model::matching::{Bindings, TooAmbiguous, match_value, match_values};
use crate::model::path_search::{EdgeDecision, SearchOptions};

/// How many states are searched for a later use of a handle.
const MAX_LIVENESS_STATES: usize = 32;

/// How many states of a model that is explored on demand are searched to decide if an event is due.
const MAX_DUE_EVENT_STATES: usize = 2_000;

/// Defines the methods of `Model` that follow from `FiniteModel::state`. A blanket implementation
/// cannot, because `Model` is a supertrait of `FiniteModel`.
macro_rules! define_enumerating_methods {
    () => {
        fn get_alternative(&self, state: StateId) -> u32 {
            self.state(state).alternative
        }

        fn has_transition(&self, state: StateId, kind: cord_model::ActionKind) -> bool {
            self.state(state).steps.iter().any(|step| self.kind(step.label) == kind)
        }

        fn has_input(&self, state: StateId) -> bool {
            self.state(state).steps.iter().any(|step| self.kind(step.label).is_controllable())
        }

        fn is_enabled(&self, state: StateId, call: &$crate::Call) -> bool {
            self.state(state).steps.iter().any(|step| call.matches_label(self.label(step.label)))
        }

        fn apply_call(
            &self,
            state: StateId,
            bindings: &$crate::Bindings,
            call: &$crate::Call,
            answer: Option<&$crate::Answer>,
            transitions: &mut $crate::Transitions,
        ) -> Result<bool, $crate::TooAmbiguous> {
            $crate::model::enumeration::apply_call(self, state, bindings, call, answer, transitions)
        }

        fn apply_event(
            &self,
            state: StateId,
            bindings: &$crate::Bindings,
            action: cord_model::ActionId,
            arguments: &[cord_model::Value],
            transitions: &mut $crate::Transitions,
        ) -> Result<(), $crate::TooAmbiguous> {
            use $crate::model::enumeration::apply_event;
            apply_event(self, state, bindings, action, arguments, transitions)
        }

        fn visit_steps(
            &self,
            state: StateId,
            kind: cord_model::ActionKind,
            visit: &mut dyn FnMut(Step),
        ) {
            let steps = self.state(state).steps.iter().copied();
            steps.filter(|step| self.kind(step.label) == kind).for_each(visit);
        }

        fn requires_event(&self, state: StateId, is_awaited: &dyn Fn(&Label) -> bool) -> bool {
            $crate::model::enumeration::requires_event(self, state, is_awaited)
        }
    };
}
pub(crate) use define_enumerating_methods;

impl<T: FiniteModel + ?Sized> CallGenerator for T {
    /// Every enabled action is equally likely, whatever the size of its domains.
    fn sample_call(&self, state: StateId, random: &mut Random) -> Option<Call> {
        let steps =
            self.state(state).steps.iter().filter(|step| self.kind(step.label).has_return());
        let mut labels: Vec<_> = steps.map(|step| self.label(step.label)).collect();
        let mut actions: Vec<_> = labels.iter().map(|label| label.action).collect();
        actions.sort_unstable();
        actions.dedup();
        let action = *actions.get(random.next_below(actions.len().max(1)))?;
        labels.retain(|label| label.action == action);
        Some(Call::from_label(labels[random.next_below(labels.len())]))
    }
}

pub(crate) fn apply_call(
    model: &dyn FiniteModel,
    state: StateId,
    bindings: &Bindings,
    call: &Call,
    answer: Option<&Answer>,
    transitions: &mut Transitions,
) -> Result<bool, TooAmbiguous> {
    let mut is_enabled = false;
    for &step in model.state(state).steps {
        let label = model.label(step.label);
        if label.action != call.action
            || !bindings.matches_arguments(&label.arguments, &call.arguments)
        {
            continue;
        }
        is_enabled = true;
        let Some(answer) = answer else { break };
        add_matching_step(model, (step, label), bindings, transitions, &|pairings| {
            match_value(&label.result, &answer.result, pairings)?;
            // A step that ends in an error state may have no outputs.
            let outputs = answer.outputs.get(..label.outputs.len()).unwrap_or_default();
            match_values(&label.outputs, outputs, pairings)
        })?;
    }
    Ok(is_enabled)
}

pub(crate) fn apply_event(
    model: &dyn FiniteModel,
    state: StateId,
    bindings: &Bindings,
    action: ActionId,
    arguments: &[Value],
    transitions: &mut Transitions,
) -> Result<(), TooAmbiguous> {
    for &step in model.state(state).steps {
        let label = model.label(step.label);
        if label.action == action {
            add_matching_step(model, (step, label), bindings, transitions, &|pairings| {
                match_values(&label.arguments, arguments, pairings)
            })?;
        }
    }
    Ok(())
}

/// Adds `step` once for each extension of `bindings` that `match_label` retains.
fn add_matching_step(
    model: &dyn FiniteModel,
    (step, label): (Step, &Label),
    bindings: &Bindings,
    Transitions { steps, pairings }: &mut Transitions,
    match_label: &dyn Fn(&mut Vec<Bindings>) -> Result<(), TooAmbiguous>,
) -> Result<(), TooAmbiguous> {
    let mut bindings = bindings.clone();
    bindings.unbind_symbols(&label.fresh);
    let known_count = bindings.as_slice().len();
    pairings.clear();
    pairings.push(bindings);
    match_label(pairings)?;
    for bindings in pairings.drain(..) {
        let has_new_bindings = bindings.as_slice().len() > known_count;
        if !has_new_bindings || are_handles_distinct(model, &bindings, known_count, step.target) {
            steps.push((step, bindings));
        }
    }
    Ok(())
}

/// Returns whether the bindings from `known_count` on are valid: a new handle may reuse a concrete
/// value only if the previous handle with that value is not used after `state`.
fn are_handles_distinct(
    model: &dyn FiniteModel,
    bindings: &Bindings,
    known_count: usize,
    state: StateId,
) -> bool {
    let all = bindings.as_slice();
    let is_handle = |index: &usize| matches!(all[*index].0, Value::Handle(..));
    (known_count..all.len()).filter(is_handle).all(|new| {
        let mut holders = (0..new).filter(is_handle).filter(|&old| all[old].1 == all[new].1);
        holders.all(|old| old < known_count && !is_used_later(model, &all[old].0, state))
    })
}

fn is_used_later(model: &dyn FiniteModel, handle: &Value, state: StateId) -> bool {
    let contains_handle = |value: &Value| value.has_matching_part(&mut |part| part == handle);
    let mut edge_filter = |_, _, step: Step| {
        let label = model.label(step.label);
        let is_call = model.kind(step.label).has_return();
        match label.fresh.contains(handle) {
            true if is_call && label.arguments.iter().any(contains_handle) => EdgeDecision::Goal,
            true => EdgeDecision::Skip,
            false if label.values().any(contains_handle) => EdgeDecision::Goal,
            false => EdgeDecision::Follow,
        }
    };
    model.find_shortest_path(state, MAX_LIVENESS_STATES, &mut edge_filter).is_ok()
}

pub(crate) fn requires_event(
    model: &dyn FiniteModel,
    state: StateId,
    is_awaited: &dyn Fn(&Label) -> bool,
) -> bool {
    let max_states = if model.as_graph().is_some() { usize::MAX } else { MAX_DUE_EVENT_STATES };
    let is_event_in = |step: &Step, is_member: &dyn Fn(&Label) -> bool| {
        model.kind(step.label) == ActionKind::Event && is_member(model.label(step.label))
    };
    let can_stop_without = |is_excluded: &dyn Fn(&Label) -> bool| {
        let is_goal = |state| {
            let flags = model.get_flags(state);
            flags.accepting || flags.silent || flags.bound
        };
        let options = SearchOptions {
            max_states,
            rank: &|state| model.estimate_state_size(state),
            is_goal: &is_goal,
        };
        let mut edge_filter = |_, _, step| {
            if is_event_in(&step, is_excluded) { EdgeDecision::Skip } else { EdgeDecision::Follow }
        };
        model.find_path(state, &options, &mut edge_filter).is_ok()
    };
    model.state(state).steps.iter().any(|step| is_event_in(step, is_awaited))
        && !can_stop_without(is_awaited)
        && can_stop_without(&|_| false)
        && !has_deadline(model, state, max_states)
}

/// Whether waiting alone leads to a state in which no more time may pass.
fn has_deadline(model: &dyn FiniteModel, state: StateId, max_states: usize) -> bool {
    let is_time_step =
        |step: &Step| matches!(model.kind(step.label), ActionKind::Wait | ActionKind::Timeout);
    let mut edge_filter = |_, _, step: Step| match is_time_step(&step) {
        false => EdgeDecision::Skip,
        true if model.state(step.target).steps.iter().any(is_time_step) => EdgeDecision::Follow,
        true => EdgeDecision::Goal,
    };
    model.find_shortest_path(state, max_states, &mut edge_filter).is_ok()
}
