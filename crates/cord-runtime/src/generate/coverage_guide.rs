//! Guides walks toward the steps that earlier walks did not cover.
//!
//! Uncovered steps of the current state have priority. If there is none, the walk follows a path to
//! the nearest state that has one. A walk may start with a path to an uncaptured requirement.

use std::time::Instant;

use cord_model::{ActionId, ActionKind, LabelId, Name, StateId};

use crate::generate::input_weights::InputWeights;
use crate::generate::random::{IdSet, Random};
use crate::generate::termination::EnabledInput;
use crate::model::finite_model::FiniteModel;
use crate::model::path_search::{EdgeDecision, PathSearchError, StepPath};

/// The maximum number of attempts to cover a step that depends on the system's choice.
const MAX_ATTEMPTS: u8 = 32;
const COVERED: u8 = u8::MAX;

/// How many waits for an optional event may time out, in addition to one for each walk.
const MAX_UNANSWERED_WAITS: usize = 20;

/// The maximum number of states that a walk searches for an uncovered step.
const MAX_SEARCH_STATES: usize = 2_000;

/// The coverage state that all walks of a run share.
#[derive(Default)]
pub struct CoverageGuide {
    /// Whether walks end once no goal remains, and search for goals without a state limit.
    is_traversal: bool,
    deadline: Option<Instant>,
    walk_count: usize,
    unanswered_wait_count: usize,
    /// Indexed by state.
    visits: Vec<Option<VisitedState>>,
    /// For each step of a visited state: the number of attempts to cover it, or `COVERED`.
    attempts: Vec<u8>,
    /// The number of goals: uncovered steps with fewer than `MAX_ATTEMPTS` attempts.
    goal_count: usize,
    /// Whether no goal is reachable from the initial state.
    are_goals_unreachable: bool,
    /// Declared requirements that no walk has captured, each with its attempt count.
    pending_requirements: Vec<(Name, u8)>,
    /// The remaining steps of the planned path, in reverse order.
    planned_path: StepPath,
    /// The number of steps of this walk that followed a planned path.
    pub(crate) path_step_count: usize,
    steps_before_search: usize,
    input_weights: InputWeights,
    /// The steps that `KnownFailures` covers, and their actions.
    avoided_steps: IdSet<(StateId, LabelId)>,
    avoided_actions: IdSet<ActionId>,
}

#[derive(Clone, Copy)]
struct VisitedState {
    /// The range of the state's steps in `attempts`.
    start: u32,
    end: u32,
    /// The weight factor for a covered step of the state.
    discount: f32,
}

pub(crate) enum WalkDecision {
    Send {
        input: EnabledInput,
        awaits_optional_event: bool,
    },
    /// There is no input to send.
    AwaitEvent,
    /// No goal is reachable from the current state.
    Restart,
}

impl CoverageGuide {
    pub fn new(
        requirements: &[(Name, String)],
        is_traversal: bool,
        deadline: Option<Instant>,
    ) -> Self {
        let pending_requirements = requirements.iter().map(|(name, _)| (name.clone(), 0)).collect();
        Self { pending_requirements, is_traversal, deadline, ..Self::default() }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Whether another walk might cover more.
    pub fn has_goals(&self) -> bool {
        self.walk_count == 0 || (self.goal_count > 0 && !self.are_goals_unreachable)
    }

    pub(crate) fn begin_walk(
        &mut self,
        specification: &dyn FiniteModel,
        start: StateId,
        random: &mut Random,
    ) {
        self.walk_count += 1;
        (self.steps_before_search, self.path_step_count) = (0, 0);
        self.input_weights.begin_walk();
        self.planned_path.clear();
        self.visit_state(specification, start);
        if self.is_traversal {
            self.are_goals_unreachable = self.plan_path_to_goal(specification, start).is_err();
        }
        self.pending_requirements.retain(|(_, attempts)| *attempts < MAX_ATTEMPTS);
        if self.is_traversal || self.walk_count == 1 || self.pending_requirements.is_empty() {
            return;
        }
        let choice = random.next_below(self.pending_requirements.len());
        let (name, attempts) = &mut self.pending_requirements[choice];
        *attempts += 1;
        let max_states = MAX_SEARCH_STATES * usize::from(*attempts).min(10);
        let path = specification.find_shortest_path(start, max_states, &mut |_, _, step| {
            if specification.label(step.label).requirements.contains(name) {
                EdgeDecision::Goal
            } else {
                EdgeDecision::Follow
            }
        });
        match path {
            Ok(path) => self.planned_path = path.into_iter().rev().collect(),
            Err(PathSearchError::Unreachable) => *attempts = MAX_ATTEMPTS,
            Err(PathSearchError::LimitExceeded) => *attempts += 4,
        }
    }

    /// Makes later walks avoid `steps`, which are known to fail.
    pub(crate) fn avoid_steps(
        &mut self,
        specification: &dyn FiniteModel,
        steps: &IdSet<(StateId, LabelId)>,
    ) {
        for &(state, label) in steps {
            if !self.avoided_steps.insert((state, label)) {
                continue;
            }
            self.avoided_actions.insert(specification.label(label).action);
            let steps = specification.state(state).steps.iter().enumerate();
            for (index, _) in steps.filter(|(_, step)| step.label == label) {
                let attempts = &mut self.visit_state(specification, state)[index];
                self.goal_count -=
                    usize::from(std::mem::replace(attempts, MAX_ATTEMPTS) < MAX_ATTEMPTS);
            }
        }
    }

    /// In a large model an action may fail in more states than walks can collect one by one, so
    /// every second walk avoids the whole action where it has an alternative.
    pub(crate) fn remove_avoided_inputs(
        &self,
        specification: &dyn FiniteModel,
        enabled_inputs: &mut Vec<EnabledInput>,
    ) {
        if self.avoided_steps.is_empty() {
            return;
        }
        enabled_inputs
            .retain(|input| !self.avoided_steps.contains(&(input.state, input.step.label)));
        let has_other_action = |input: &EnabledInput| {
            !self.avoided_actions.contains(&specification.label(input.step.label).action)
        };
        if !self.is_traversal
            && self.walk_count & 1 == 0
            && enabled_inputs.iter().any(has_other_action)
        {
            enabled_inputs.retain(has_other_action);
        }
    }

    /// Marks `taken_steps` as covered.
    pub(crate) fn record_steps(
        &mut self,
        specification: &dyn FiniteModel,
        taken_steps: &[(StateId, LabelId)],
    ) {
        for &(state, label) in taken_steps {
            for (index, step) in specification.state(state).steps.iter().enumerate() {
                if step.label != label {
                    continue;
                }
                let attempts =
                    std::mem::replace(&mut self.visit_state(specification, state)[index], COVERED);
                self.goal_count -= usize::from(attempts < MAX_ATTEMPTS);
                if attempts != COVERED {
                    self.visit_state(specification, step.target);
                    let captured = &specification.label(label).requirements;
                    self.pending_requirements.retain(|(name, _)| !captured.contains(name));
                }
                if specification.kind(label) == ActionKind::Event {
                    self.unanswered_wait_count = self.unanswered_wait_count.saturating_sub(1);
                }
                self.input_weights.record_step(specification, state, *step);
            }
        }
    }

    pub(crate) fn choose_input(
        &mut self,
        specification: &dyn FiniteModel,
        state: StateId,
        enabled_inputs: &[EnabledInput],
        may_restart: bool,
        random: &mut Random,
    ) -> WalkDecision {
        let has_goal =
            self.visit_state(specification, state).iter().any(|attempts| *attempts < MAX_ATTEMPTS);
        if self.planned_path.last().is_some_and(|(from, _)| *from != state) {
            self.planned_path.clear();
        }
        self.steps_before_search = self.steps_before_search.saturating_sub(1);
        if !has_goal && self.planned_path.is_empty() && self.steps_before_search == 0 {
            let search_result = match self.goal_count {
                0 if self.is_traversal => Err(PathSearchError::Unreachable),
                0 => Ok(()),
                _ => self.plan_path_to_goal(specification, state),
            };
            match search_result {
                Err(PathSearchError::Unreachable) if may_restart && !self.are_goals_unreachable => {
                    return WalkDecision::Restart;
                }
                Err(_) => self.steps_before_search = 32,
                Ok(()) => {}
            }
        }
        let planned = self.planned_path.pop();
        self.path_step_count += usize::from(planned.is_some());
        let steps = specification.state(state).steps;
        let mut awaits_optional_event = false;
        if has_goal || planned.is_some() {
            // For a step that the system controls, visiting its source state counts as an attempt.
            for (index, step) in steps.iter().enumerate() {
                let is_event = specification.kind(step.label) == ActionKind::Event;
                let is_this_step =
                    |input: &EnabledInput| input.state == state && input.index == index;
                if !(enabled_inputs.get(index).is_some_and(is_this_step)
                    || enabled_inputs.iter().any(is_this_step))
                {
                    let attempts = self.record_attempt(specification, state, index);
                    let is_targeted = attempts < 2
                        || (self.is_traversal && attempts < 8)
                        || planned == Some((state, *step));
                    awaits_optional_event |= is_event && is_targeted;
                }
            }
        }
        if enabled_inputs.is_empty() {
            return WalkDecision::AwaitEvent;
        }
        let input =
            match enabled_inputs.iter().find(|input| planned == Some((input.state, input.step))) {
                Some(input) => *input,
                None => {
                    let visit = self.visits[state].as_mut();
                    // Each visit lowers the weight of the state's covered steps.
                    let (start, discount) = visit.map_or((0, 1.0), |visit| {
                        visit.discount = (visit.discount * 0.8).max(1e-9);
                        (visit.start as usize, visit.discount)
                    });
                    let is_goal = |input: &EnabledInput| {
                        input.state != state || self.attempts[start + input.index] < MAX_ATTEMPTS
                    };
                    self.input_weights.draw_input(
                        specification,
                        enabled_inputs,
                        &is_goal,
                        discount,
                        random,
                    )
                }
            };
        self.record_attempt(specification, input.state, input.index);
        awaits_optional_event &= self.is_traversal
            || self.unanswered_wait_count < MAX_UNANSWERED_WAITS + self.walk_count;
        self.unanswered_wait_count += usize::from(awaits_optional_event);
        WalkDecision::Send { input, awaits_optional_event }
    }

    fn plan_path_to_goal(
        &mut self,
        specification: &dyn FiniteModel,
        from: StateId,
    ) -> Result<(), PathSearchError> {
        let max_states = if self.is_traversal { usize::MAX } else { MAX_SEARCH_STATES };
        let path = specification.find_shortest_path(from, max_states, &mut |state, index, _| {
            let visit = self.visits.get(state.index()).copied().flatten();
            match visit.map_or(0, |visit| self.attempts[visit.start as usize + index]) {
                COVERED => EdgeDecision::Follow,
                MAX_ATTEMPTS.. => EdgeDecision::Skip,
                _ => EdgeDecision::Goal,
            }
        })?;
        // Planning counts as an attempt. Otherwise a path that the system never enables again would
        // be planned indefinitely.
        if let Some(&(state, goal)) = path.last() {
            let index = specification.state(state).steps.iter().position(|step| *step == goal);
            self.record_attempt(specification, state, index.unwrap_or(0));
        }
        self.planned_path = path.into_iter().rev().collect();
        Ok(())
    }

    fn visit_state(&mut self, specification: &dyn FiniteModel, state: StateId) -> &mut [u8] {
        let index = state.index();
        if self.visits.len() <= index {
            self.visits.resize(index + 1, None);
        }
        let visit = self.visits[index].get_or_insert_with(|| {
            let (start, step_count) = (self.attempts.len(), specification.state(state).steps.len());
            self.goal_count += step_count;
            self.attempts.resize(start + step_count, 0);
            let discount = if self.is_traversal { 0.0 } else { 1.0 };
            VisitedState { start: start as u32, end: self.attempts.len() as u32, discount }
        });
        &mut self.attempts[visit.start as usize..visit.end as usize]
    }

    /// Increments the attempt count of step `index` of `state`, and returns the previous count.
    fn record_attempt(
        &mut self,
        specification: &dyn FiniteModel,
        state: StateId,
        index: usize,
    ) -> u8 {
        let attempts = &mut self.visit_state(specification, state)[index];
        let previous_count = *attempts;
        *attempts += u8::from(previous_count < MAX_ATTEMPTS);
        self.goal_count -= usize::from(previous_count == MAX_ATTEMPTS - 1);
        previous_count
    }
}
