//! Judges the observations of one run, one at a time.
//!
//! The oracle is a function of a [`Model`] and a [`Log`]. It does no I/O and reads no clock: the
//! driver records each reply and event with its time, and the oracle adds the entries that it
//! accepts.

use std::sync::Arc;

use cord_model::{ActionKind, Label, LabelId, Name, StateId, Value};

use crate::adapter::system::AdapterError;
use crate::generate::random::IdSet;
use crate::model::input::Input;
use crate::model::interface::Model;
use crate::model::matching::contains_symbol;
use crate::model::settings::Settings;
use crate::oracle::event_queue::ConsumedEvents;
use crate::oracle::log::{Failure, FailureKind, Log, LogEntry, LogItem};
use crate::oracle::reordering::Checkpoint;
use crate::oracle::tracker::{Candidate, SilenceRule, StepResult, Tracker};

pub(crate) struct Oracle<'a> {
    pub tracker: Tracker<'a>,
    /// The log's entries were put in another order since this was last cleared.
    pub is_reordered: bool,
    pub(super) settings: &'a Settings,
    /// Every input is followed by a wait for quiescence.
    pub(super) is_quiescent: bool,
    /// Never empty once the run has started.
    pub(super) candidates: Vec<Candidate>,
    /// The result of the last observation.
    pub(super) step_result: StepResult,
    pub(super) consumed: ConsumedEvents,
    pub(super) before_call: Option<Checkpoint>,
}

/// Whether the model allows an observation in the order in which the test made it.
pub(crate) enum Judgment {
    Accepted,
    /// Another order or timing may still explain it.
    Rejected(Failure),
}

impl<'a> Oracle<'a> {
    pub fn new(tracker: Tracker<'a>, settings: &'a Settings, is_quiescent: bool) -> Self {
        Self {
            tracker,
            is_reordered: false,
            settings,
            is_quiescent,
            candidates: Vec::new(),
            step_result: tracker.start(),
            consumed: ConsumedEvents::default(),
            before_call: None,
        }
    }

    pub fn start(&mut self, log: &mut Log) -> Result<(), Failure> {
        if self.step_result.candidates.is_empty() {
            return Err(Failure::inconclusive("the machine has no initial state"));
        }
        self.adopt_candidates(log)
    }

    /// Judges the reply to the input `input_index`, which must be the next one.
    pub fn judge_input(&mut self, log: &mut Log, input_index: usize) -> Result<Judgment, Failure> {
        let (sent, item) = (&log.inputs[input_index], LogItem::Input(input_index));
        let is_crossable =
            matches!(sent.input, Input::Call(_)) && !self.is_quiescent && self.may_raise_event();
        self.before_call = is_crossable.then(|| self.create_checkpoint(log));
        self.step_result.clear();
        for candidate in &self.candidates {
            self.tracker.apply_input(candidate, sent, &mut self.step_result)?;
        }
        if !self.step_result.candidates.is_empty() {
            self.commit_entry(log, item)?;
            return Ok(Judgment::Accepted);
        }
        let message = match sent.reply {
            Some(Err(AdapterError::Refused)) => "the system refused a call that the model allows",
            _ if self.is_enabled(&sent.input) => "the system gave a wrong answer",
            _ => "the system took a call that it must refuse",
        };
        Ok(Judgment::Rejected(Failure::new(FailureKind::WrongAnswer, message).with_item(item)))
    }

    /// Consumes the first queued event of some stream, if the model allows one of them.
    pub fn consume_event(&mut self, log: &mut Log) -> Result<bool, Failure> {
        for event_index in self.list_stream_heads(log) {
            self.step_result.clear();
            for candidate in &self.candidates {
                self.tracker.apply_event(
                    candidate,
                    &log.events[event_index],
                    &mut self.step_result,
                )?;
            }
            if !self.step_result.candidates.is_empty() {
                self.consumed.insert(event_index);
                self.before_call = None;
                return self.commit_entry(log, LogItem::Event(event_index)).map(|()| true);
            }
        }
        Ok(false)
    }

    /// Judges the queued events where one of them must be consumed.
    pub fn judge_event(&mut self, log: &mut Log) -> Result<Judgment, Failure> {
        if self.consume_event(log)? {
            return Ok(Judgment::Accepted);
        }
        let message = match self.may_raise_event() {
            true => "the system raised a wrong event",
            false => "the system raised an event where none is allowed",
        };
        let item = LogItem::Event(self.consumed.get_first_unconsumed());
        Ok(Judgment::Rejected(Failure::new(FailureKind::WrongEvent, message).with_item(item)))
    }

    /// Returns whether the model allows that an awaited event did not come.
    pub fn accept_silence(&mut self, log: &mut Log, rule: SilenceRule) -> bool {
        let tracker = self.tracker;
        // The test chose to await the event, so a silent alternative of a scenario does not permit
        // silence.
        let raising_states = self.list_states().filter(|&state| tracker.may_raise(state));
        let awaited: IdSet<_> =
            raising_states.map(|state| tracker.model.get_alternative(state)).collect();
        self.retain_candidates(log, &|state| {
            awaited.contains(&tracker.model.get_alternative(state))
                && tracker.may_be_silent(state, rule)
        })
    }

    /// Drops the candidates that allow nothing but an event, if others enable inputs. Returns
    /// whether it dropped any.
    pub fn retain_candidates_with_inputs(&mut self, log: &mut Log) -> bool {
        let (model, count) = (self.tracker.model, self.candidates.len());
        self.retain_candidates(log, &|state| model.has_input(state));
        self.candidates.len() < count
    }

    /// Drops the candidates that would have raised an event by now.
    pub fn accept_quiescence(&mut self, log: &mut Log) {
        let tracker = self.tracker;
        self.retain_candidates(log, &|state| !tracker.must_raise(state));
    }

    /// The verdict of a test that stops here.
    pub fn judge_end(&self, log: &Log) -> Result<(), Failure> {
        let model = self.tracker.model;
        if self.list_states().any(|state| model.get_flags(state).accepting) {
            return Ok(());
        }
        let is_end_state = |state| {
            let kinds = [ActionKind::Event, ActionKind::Timeout, ActionKind::Internal];
            !(model.get_flags(state).silent
                || model.has_input(state)
                || kinds.into_iter().any(|kind| model.has_transition(state, kind)))
        };
        Err(if self.list_states().any(|state| model.get_flags(state).bound) {
            Failure::inconclusive("a bound stopped the test in a state that does not accept")
        } else if self.list_states().all(is_end_state) && !log.has_left_plan {
            Failure::new(FailureKind::DeadEnd, "the test reached an end state that does not accept")
        } else {
            Failure::inconclusive("the test stopped in a state that does not accept")
        })
    }

    pub(super) fn commit_entry(&mut self, log: &mut Log, item: LogItem) -> Result<(), Failure> {
        let (model, current_state) = (self.tracker.model, self.get_state());
        let steps = &mut self.step_result.steps;
        if steps.len() > 1 {
            steps.sort_by_key(|step| rank_specificity(model.label(step.1)));
        }
        let from = steps.first().map_or(current_state, |step| step.0);
        log.entries.push(LogEntry { item, from, label: steps.first().map(|step| step.1) });
        log.covered.extend_from_slice(steps);
        add_requirements(model, steps, &mut log.requirements);
        for step in &self.step_result.silent_steps {
            log.covered.push(*step);
            if self.step_result.candidates.len() == 1 {
                add_requirements(model, &[*step], &mut log.requirements);
            }
        }
        self.adopt_candidates(log)
    }

    pub(super) fn adopt_candidates(&mut self, log: &mut Log) -> Result<(), Failure> {
        std::mem::swap(&mut self.candidates, &mut self.step_result.candidates);
        self.record_states(log);
        match log.states.iter().any(|&state| self.tracker.model.get_flags(state).error) {
            true => Err(Failure::inconclusive("the model reached an error state")),
            false => Ok(()),
        }
    }

    /// Keeps the candidates whose state passes `predicate`. Returns false, and keeps all, if none does.
    fn retain_candidates(&mut self, log: &mut Log, predicate: &dyn Fn(StateId) -> bool) -> bool {
        let has_match = self.list_states().any(predicate);
        if has_match {
            self.candidates.retain(|candidate| predicate(candidate.state));
            self.record_states(log);
        }
        has_match
    }

    fn record_states(&self, log: &mut Log) {
        log.states.clear();
        for candidate in &self.candidates {
            log.states.push(candidate.state);
        }
    }
}

/// Queries for choosing the next input.
impl<'a> Oracle<'a> {
    /// The state that the model is most likely in.
    pub fn get_state(&self) -> StateId {
        self.candidates[0].state
    }

    pub fn get_candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    pub fn list_states(&self) -> impl Iterator<Item = StateId> + '_ {
        self.candidates.iter().map(|candidate| candidate.state)
    }

    /// The steps that match the last observation, the most specific first.
    pub fn get_last_steps(&self) -> &[(StateId, LabelId)] {
        &self.step_result.steps
    }

    pub fn is_enabled(&self, input: &Input) -> bool {
        self.candidates
            .iter()
            .any(|candidate| self.tracker.is_input_enabled(candidate.state, input))
    }

    /// Whether the model allows `input`, whichever hidden choices the system made.
    pub fn is_enabled_for_all_candidates(&self, input: &Input) -> bool {
        self.holds_for_all_candidates(&|state| self.tracker.is_input_enabled(state, input))
    }

    /// Returns whether `input` is enabled for all candidates and all its handles are bound.
    pub fn can_send(&self, input: &Input) -> bool {
        self.is_enabled_for_all_candidates(input) && self.resolve_arguments(input).is_some()
    }

    /// Whether `predicate` holds for all states that the system may have chosen within one of the
    /// scenario's alternatives.
    pub fn holds_for_all_candidates(&self, predicate: &dyn Fn(StateId) -> bool) -> bool {
        if let [candidate] = &self.candidates[..] {
            return predicate(candidate.state);
        }
        let get_alternative = |state| self.tracker.model.get_alternative(state);
        let violating_states = self
            .list_states()
            .filter(|&state| !predicate(state) && !self.tracker.is_unstable(state));
        let violated: IdSet<_> = violating_states.map(get_alternative).collect();
        self.list_states()
            .any(|state| !violated.contains(&get_alternative(state)) && predicate(state))
    }

    /// Returns the concrete arguments of `input`, or `None` if one of its handles is unbound.
    pub fn resolve_arguments(&self, input: &Input) -> Option<Arc<[Value]>> {
        let Input::Call(call) = input else { return Some(Arc::default()) };
        if !call.arguments.iter().any(contains_symbol) {
            return Some(call.arguments.clone());
        }
        let resolve = |candidate: &Candidate| {
            call.arguments.iter().map(|value| candidate.bindings.resolve_value(value)).collect()
        };
        let enabling = self
            .candidates
            .iter()
            .filter(|candidate| self.tracker.is_input_enabled(candidate.state, input));
        enabling.chain(&self.candidates).find_map(resolve)
    }

    pub fn may_raise_event(&self) -> bool {
        self.tracker.has_events && self.list_states().any(|state| self.tracker.may_raise(state))
    }

    pub fn must_raise_event(&self) -> bool {
        self.list_states().all(|state| self.tracker.must_raise(state))
    }

    pub fn list_enabled_events(&self) -> Vec<&'a Label> {
        let (model, mut events) = (self.tracker.model, Vec::new());
        for state in self.list_states() {
            model.visit_steps(state, ActionKind::Event, &mut |step| {
                events.push(model.label(step.label))
            });
        }
        events
    }

    pub fn count_queued_events(&self, log: &Log) -> usize {
        log.events.len() - self.consumed.count()
    }

    pub(super) fn list_stream_heads(&self, log: &Log) -> Vec<usize> {
        self.consumed.list_stream_heads(self.tracker.model.actions(), &log.events)
    }

    /// Returns whether every enabled event would be queued behind an event that the model rejects.
    pub fn is_queue_blocked(&self, log: &Log) -> bool {
        let (actions, heads) = (self.tracker.model.actions(), self.list_stream_heads(log));
        !heads.is_empty()
            && self.list_enabled_events().into_iter().all(|event| {
                let ordered_by = actions[event.action.0 as usize].ordered_by;
                let key = ordered_by.and_then(|index| event.arguments.get(index));
                let stream = key.map(|key| self.candidates[0].bindings.resolve_value(key));
                heads.iter().any(|&head| {
                    log.events[head].get_stream(actions).map(|key| Some(key.clone())) == stream
                })
            })
    }
}

/// Adds the requirements that are captured whichever of `steps` the system took.
pub(super) fn add_requirements(
    model: &dyn Model,
    steps: &[(StateId, LabelId)],
    requirements: &mut Vec<Name>,
) {
    let Some((first_step, other_steps)) = steps.split_first() else { return };
    let list_captured = |step: &(StateId, LabelId)| {
        let label = model.label(step.1);
        label.requirements.iter().chain(&label.assumed)
    };
    for name in list_captured(first_step) {
        let is_certain =
            other_steps.iter().all(|step| list_captured(step).any(|other| other == name));
        if is_certain && !requirements.contains(name) {
            requirements.push(name.clone());
        }
    }
}

/// Less is more specific: `Err(1)` before `Err(_)` before `_`, and a known handle before a new one.
fn rank_specificity(label: &Label) -> (isize, usize) {
    let mut concrete_count = 0;
    for value in label.values() {
        value.has_matching_part(&mut |part| {
            concrete_count += isize::from(*part != Value::Any);
            false
        });
    }
    (-concrete_count, label.fresh.len())
}

#[cfg(all(test, feature = "ir"))]
mod tests;
