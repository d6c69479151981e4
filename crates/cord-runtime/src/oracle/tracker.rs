//! Tracks the model states that are consistent with a test's observations.
//!
//! The system's choices may be hidden, so one trace leads to a set of candidates. An observation is
//! legal if the resulting set is not empty.

use std::cell::RefCell;
use std::collections::HashSet;

use cord_model::{ActionKind, LabelId, StateId, Step, simulate_timeouts};

use crate::adapter::system::AdapterError;
use crate::generate::random::IdSet;
use crate::model::input::{Call, Input};
use crate::model::interface::{Model, Transitions};
use crate::model::matching::{Bindings, MAX_PAIRINGS, TooAmbiguous};
use crate::model::settings::Settings;
use crate::oracle::log::{Failure, Log, LogItem, ObservedEvent, SentInput};

/// Up to this many candidates, a linear search for a duplicate is faster than hashing.
const MAX_SCANNED_CANDIDATES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Candidate {
    pub state: StateId,
    /// The time units since the state was entered or, if an event is due, that are pending until
    /// after it.
    pub clock: u64,
    pub bindings: Bindings,
}

/// The result of one observation.
#[derive(Default)]
pub(crate) struct StepResult {
    pub candidates: Vec<Candidate>,
    /// The steps that match the observation.
    pub steps: Vec<(StateId, LabelId)>,
    /// The time-outs and internal steps that may have followed.
    pub silent_steps: Vec<(StateId, LabelId)>,
    /// Whether the model specifies the input.
    pub is_specified: bool,
    transitions: Transitions,
    /// A prefix of `candidates`, filled only once there are many.
    candidate_set: HashSet<Candidate>,
}

impl StepResult {
    pub fn clear(&mut self) {
        self.candidates.clear();
        self.steps.clear();
        self.silent_steps.clear();
        self.is_specified = false;
        if !self.candidate_set.is_empty() {
            self.candidate_set.clear();
        }
    }

    fn add_candidate(&mut self, candidate: Candidate) {
        let is_new = if self.candidates.len() < MAX_SCANNED_CANDIDATES {
            !self.candidates.contains(&candidate)
        } else {
            let unindexed = &self.candidates[self.candidate_set.len()..];
            self.candidate_set.extend(unindexed.iter().cloned());
            self.candidate_set.insert(candidate.clone())
        };
        if is_new {
            self.candidates.push(candidate);
        }
    }
}

impl From<TooAmbiguous> for Failure {
    fn from(_: TooAmbiguous) -> Self {
        Failure::inconclusive(format!(
            "a set or a map fits the model in more than {MAX_PAIRINGS} ways; \
             show its handles one at a time, or in a sequence"
        ))
    }
}

/// In which states an awaited event may fail to come.
#[derive(Clone, Copy)]
pub(crate) struct SilenceRule {
    /// The test waits for quiescence, so an enabled input does not make an event optional.
    pub is_quiescing: bool,
    /// `AllowEndingAtEventStates`.
    pub may_end: bool,
}

/// How a machine describes time.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Timing {
    Untimed,
    /// With `after`.
    Table,
    /// With `wait`.
    Program,
}

#[derive(Clone, Copy)]
pub(crate) struct Tracker<'a> {
    pub model: &'a dyn Model,
    pub has_events: bool,
    pub timing: Timing,
    pub has_deadline_waits: bool,
    has_internal_steps: bool,
    /// An input with no step must be refused.
    pub expects_refusals: bool,
}

impl<'a> Tracker<'a> {
    pub fn new(model: &'a dyn Model, settings: &Settings) -> Self {
        let has_action = |kind| {
            settings.list_own_actions(model.actions()).any(|(_, action)| action.kind == kind)
        };
        let has_deadline_waits = model.has_deadline_waits();
        let timing = match (has_action(ActionKind::Timeout), has_action(ActionKind::Wait)) {
            (true, _) => Timing::Table,
            (false, true) => Timing::Program,
            (false, false) => Timing::Untimed,
        };
        Self {
            model,
            has_events: has_action(ActionKind::Event),
            timing,
            has_deadline_waits,
            has_internal_steps: has_action(ActionKind::Internal),
            expects_refusals: false,
        }
    }

    pub fn start(&self) -> StepResult {
        self.start_from(self.model.initial())
    }

    pub fn start_from(&self, initial_states: &[StateId]) -> StepResult {
        let mut step_result = StepResult::default();
        for &state in initial_states {
            self.add_closure(
                Candidate { state, clock: 0, bindings: Bindings::default() },
                0,
                &mut step_result,
            );
        }
        step_result
    }

    pub fn may_raise(&self, state: StateId) -> bool {
        self.has_events && self.model.has_transition(state, ActionKind::Event)
    }

    pub fn must_raise(&self, state: StateId) -> bool {
        self.may_raise(state) && !self.model.get_flags(state).silent
    }

    /// Whether an event is due in `state`, and the test can do nothing but wait for it.
    pub fn requires_event_next(&self, state: StateId) -> bool {
        self.must_raise(state) && !self.model.has_input(state)
    }

    pub fn may_be_silent(&self, state: StateId, rule: SilenceRule) -> bool {
        let is_due = self.must_raise(state)
            && (rule.is_quiescing
                || !self.model.has_input(state)
                || self.model.requires_event(state, &|_| true));
        !(is_due || self.is_unstable(state))
            || (rule.may_end && self.model.get_flags(state).accepting)
    }

    /// Returns whether `state` has an internal step, so that the system may leave it unobserved.
    pub fn is_unstable(&self, state: StateId) -> bool {
        self.has_internal_steps && self.model.has_transition(state, ActionKind::Internal)
    }

    /// Returns whether the model specifies `input` in `state`.
    pub fn is_input_enabled(&self, state: StateId, input: &Input) -> bool {
        let units = match input {
            Input::Call(call) => return self.model.is_enabled(state, call),
            Input::Wait(units) => Some(*units),
        };
        let mut is_enabled = match self.get_first_deadline(state) {
            None => self.timing == Timing::Table,
            deadline => units < deadline,
        };
        self.model.visit_steps(state, ActionKind::Wait, &mut |step| {
            is_enabled |= self.model.label(step.label).units() == units;
        });
        is_enabled
    }

    /// The shortest wait step of `state`, if waits are deadlines.
    fn get_first_deadline(&self, state: StateId) -> Option<u64> {
        if !self.has_deadline_waits {
            return None;
        }
        let waits = self.list_steps(state, ActionKind::Wait).into_iter();
        waits.filter_map(|step| self.model.label(step.label).units()).min()
    }

    pub fn apply_input(
        &self,
        from: &Candidate,
        sent: &SentInput,
        step_result: &mut StepResult,
    ) -> Result<(), Failure> {
        let action = match &sent.input {
            Input::Wait(units) => return self.apply_wait(from, *units, step_result),
            Input::Call(call) => call.action,
        };
        let call = Call { action, arguments: sent.arguments.clone() };
        let answer = match &sent.reply {
            Some(Ok(answer)) => Some(answer),
            _ => None,
        };
        let transitions = &mut step_result.transitions;
        let is_enabled =
            self.model.apply_call(from.state, &from.bindings, &call, answer, transitions)?;
        self.follow_transitions(from.state, 0, step_result);
        step_result.is_specified |= is_enabled || self.expects_refusals;
        if !is_enabled && self.expects_refusals && sent.reply == Some(Err(AdapterError::Refused)) {
            step_result.add_candidate(from.clone());
        }
        Ok(())
    }

    /// Where waits are deadlines, a shorter wait only advances the clock, and counts toward the next.
    pub fn apply_wait(
        &self,
        from: &Candidate,
        units: u64,
        step_result: &mut StepResult,
    ) -> Result<(), Failure> {
        let deadline = self.get_first_deadline(from.state);
        let clock = if deadline.is_some() { from.clock.saturating_add(units) } else { units };
        let mut is_specified = Some(clock) < deadline;
        if is_specified {
            step_result.add_candidate(Candidate { clock, ..from.clone() });
        }
        self.model.visit_steps(from.state, ActionKind::Wait, &mut |step| {
            let label = self.model.label(step.label);
            if label.units() == Some(clock) {
                let mut bindings = from.bindings.clone();
                bindings.unbind_symbols(&label.fresh);
                step_result.transitions.push(step, bindings);
                is_specified = true;
            }
        });
        self.follow_transitions(from.state, 0, step_result);
        match deadline {
            _ if is_specified => step_result.is_specified = true,
            Some(_) if from.clock > 0 => {
                return Err(Failure::inconclusive(format!("`wait({units})` passes a deadline")));
            }
            None if self.timing == Timing::Table => {
                step_result.is_specified = true;
                self.add_closure(from.clone(), units, step_result);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn apply_event(
        &self,
        from: &Candidate,
        event: &ObservedEvent,
        step_result: &mut StepResult,
    ) -> Result<(), Failure> {
        let (ObservedEvent { action, arguments, .. }, transitions) =
            (event, &mut step_result.transitions);
        self.model.apply_event(from.state, &from.bindings, *action, arguments, transitions)?;
        self.follow_transitions(
            from.state,
            self.get_pending_time(from.state, from.clock),
            step_result,
        );
        Ok(())
    }

    /// Moves the transitions that the model returned into `step_result`. `units` pass after each.
    fn follow_transitions(&self, from: StateId, units: u64, step_result: &mut StepResult) {
        let mut steps = std::mem::take(&mut step_result.transitions.steps);
        for (step, bindings) in steps.drain(..) {
            if step_result.steps.last() != Some(&(from, step.label)) {
                step_result.steps.push((from, step.label));
            }
            self.add_closure(
                Candidate { state: step.target, clock: 0, bindings },
                units,
                step_result,
            );
        }
        step_result.transitions.steps = steps;
    }

    /// The candidates before each entry of `log`, and then those after the last.
    pub fn list_candidates(&self, log: &Log) -> Result<Vec<Vec<Candidate>>, Failure> {
        let mut history = vec![self.start().candidates];
        for (index, entry) in log.entries.iter().enumerate() {
            let mut step_result = StepResult::default();
            for candidate in &history[index] {
                match entry.item {
                    _ if log.is_disabled_call(entry) => {
                        step_result.candidates.push(candidate.clone())
                    }
                    LogItem::Input(index) => {
                        self.apply_input(candidate, &log.inputs[index], &mut step_result)?
                    }
                    LogItem::Event(index) => {
                        self.apply_event(candidate, &log.events[index], &mut step_result)?
                    }
                }
            }
            history.push(step_result.candidates);
        }
        Ok(history)
    }

    /// Adds the candidates that `candidate` reaches after `units`, closed under internal steps.
    fn add_closure(&self, candidate: Candidate, units: u64, step_result: &mut StepResult) {
        if !self.has_internal_steps && units == 0 {
            return step_result.add_candidate(candidate);
        }
        let mut pending = vec![(candidate.state, candidate.clock, units)];
        let mut seen = HashSet::new();
        while let Some(timed_state) = pending.pop() {
            if !seen.insert(timed_state) {
                continue;
            }
            for (state, clock) in self.advance_time(timed_state, step_result) {
                for step in self.list_steps(state, ActionKind::Internal) {
                    pending.push((step.target, 0, self.get_pending_time(state, clock)));
                    step_result.silent_steps.push((state, step.label));
                }
                step_result.add_candidate(Candidate {
                    state,
                    clock,
                    bindings: candidate.bindings.clone(),
                });
            }
        }
    }

    fn advance_time(
        &self,
        (state, clock, units): (StateId, u64, u64),
        step_result: &mut StepResult,
    ) -> Vec<(StateId, u64)> {
        if units == 0 || self.is_time_suspended(state) {
            return vec![(state, clock.saturating_add(units))];
        }
        let entered = RefCell::new(Vec::new());
        let timeouts = |state| {
            entered.borrow_mut().push(state);
            let timeout = |step: Step| (self.model.label(step.label).units(), step.target);
            (!self.is_time_suspended(state)).then(|| {
                self.list_steps(state, ActionKind::Timeout).into_iter().map(timeout).collect()
            })
        };
        let timed_states = simulate_timeouts(&timeouts, state, clock, units);
        let entered = entered.into_inner();
        let targets: IdSet<StateId> = entered.iter().skip(1).copied().collect();
        for &from in targets.iter().filter(|target| **target != state).chain([&state]) {
            let fired = self.list_steps(from, ActionKind::Timeout).into_iter().filter(|step| {
                let delay = self.model.label(step.label).units();
                targets.contains(&step.target)
                    && delay.is_some_and(|delay| delay <= clock.saturating_add(units))
            });
            step_result.silent_steps.extend(fired.map(|step| (from, step.label)));
        }
        timed_states
    }

    /// Returns whether time is suspended in `state` until an event or an internal step occurs.
    fn is_time_suspended(&self, state: StateId) -> bool {
        (self.may_raise(state) || self.is_unstable(state))
            && !self.model.has_transition(state, ActionKind::Timeout)
    }

    fn get_pending_time(&self, state: StateId, clock: u64) -> u64 {
        if clock > 0 && self.is_time_suspended(state) { clock } else { 0 }
    }

    /// `kind` is not a call.
    pub fn list_steps(&self, state: StateId, kind: ActionKind) -> Vec<Step> {
        let mut steps = Vec::new();
        self.model.visit_steps(state, kind, &mut |step| steps.push(step));
        steps
    }
}
