//! The verdict on events that are still in the queue when a test ends.
//!
//! A scenario stops a test before the model does, so a leftover event may belong to a future that
//! the test did not reach. It is a failure only if a search proves that the model program, without
//! the scenario, cannot raise it: neither before one of the calls that it may have crossed, nor
//! after any further steps. Leftover events must occur in their order of arrival within a stream,
//! each once, with their arguments and handles.
//!
//! An event that stayed queued across a call and was consumed later is *premature* if the same
//! search proves that the model program could not raise it by the time that it arrived.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use cord_model::EventSource;
use cord_model::switches::LeftoverEvents;

use crate::driver::exchange::Driver;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::oracle::event_queue::ConsumedEvents;
use crate::oracle::explanation_search::Goal;
use crate::oracle::log::{Failure, FailureKind, Log, LogItem, RetryReason, SentInput};
use crate::oracle::tracker::{Candidate, StepResult, Tracker};

/// How many steps a search may examine, in a stored graph and in one that is explored on demand.
const MAX_STORED_STEPS: usize = 1_000_000;
const MAX_EXPLORED_STEPS: usize = 100_000;

/// By default the last wait for events is `ProceedControlTimeout` divided by this. It is spent in
/// every test whose adapter does not report that it has settled.
const DEFAULT_WAIT_DIVISOR: u32 = 10;

pub(crate) const IMPOSSIBLE_EVENT_MESSAGE: &str =
    "the system raised an event that no future of the model program allows";

const PREMATURE_EVENT_MESSAGE: &str =
    "the system raised an event before the call that enables it was sent";

/// Checks the queued events of a run that is about to be retried because of `failure`. After clock
/// lag its state is uncertain, so only an event that no state allows is a failure.
pub(crate) fn check_events_before_retry(
    driver: &mut Driver<'_>,
    failure: &Failure,
) -> Result<(), Failure> {
    driver.connection.collect_events()?;
    if driver.settings.leftover_events == LeftoverEvents::Ignore || !driver.has_queued_event() {
        return Ok(());
    }
    let is_race = matches!(failure.retry_reason, Some(RetryReason::Race { .. }));
    let illegal_event = find_event_without_rule(driver).or_else(|| {
        (is_race && !may_have_lagged(driver))
            .then(|| find_illegal_event(driver, Scope::UnslicedModel))?
    });
    match illegal_event {
        Some(index) => Err(Failure::new(FailureKind::WrongEvent, IMPOSSIBLE_EVENT_MESSAGE)
            .with_item(LogItem::Event(index))),
        None => Ok(()),
    }
}

/// Applies `LeftoverEvents` to a test that has passed so far.
pub(crate) fn check_leftover_events(driver: &mut Driver<'_>) -> Result<(), Failure> {
    let policy = driver.settings.leftover_events;
    collect_last_events(driver, policy)?;
    if policy != LeftoverEvents::Ignore {
        check_premature_events(driver)?;
    }
    if !driver.has_queued_event() {
        return Ok(());
    }
    let (illegal_event, message) = match policy {
        LeftoverEvents::Ignore => return Ok(()),
        LeftoverEvents::Fail => (
            find_illegal_event(driver, Scope::Specification),
            "the system left an event in the queue, and `LeftoverEvents` is \"Fail\"",
        ),
        LeftoverEvents::FailIfImpossible => (
            find_event_without_rule(driver)
                .or_else(|| find_illegal_event(driver, Scope::UnslicedModel)),
            IMPOSSIBLE_EVENT_MESSAGE,
        ),
    };
    let Some(index) = illegal_event else { return Ok(()) };
    let failure = Failure::new(FailureKind::WrongEvent, message).with_item(LogItem::Event(index));
    Err(driver.explain_by_lag(failure, Goal::Event).0)
}

/// Fails at the first premature event, and removes the entries from that event on.
fn check_premature_events(driver: &mut Driver<'_>) -> Result<(), Failure> {
    let Some(index) = find_premature_event(driver) else { return Ok(()) };
    let (log, item) = (&mut driver.connection.log, LogItem::Event(index));
    if let Some(entry_index) = log.entries.iter().position(|entry| entry.item == item) {
        log.states = vec![log.entries[entry_index].from];
        log.entries.truncate(entry_index);
    }
    Err(Failure::new(FailureKind::WrongEvent, PREMATURE_EVENT_MESSAGE).with_item(item))
}

/// The index of the first premature event. `None` if there is none, or if the search cannot decide.
fn find_premature_event(driver: &Driver<'_>) -> Option<usize> {
    let deferred_events = list_deferred_events(driver);
    let events = &driver.connection.log.events;
    let max_input_count =
        deferred_events.iter().map(|&index| events[index].inputs_before_arrival).max()?;
    if may_have_lagged(driver) {
        return None;
    }
    let (search, _) = start_search(driver, Scope::UnslicedModel, Some(max_input_count))?;
    search.find_premature_event(&deferred_events, max_input_count).ok()?
}

/// The events of the model program that were consumed after an input that was sent after they arrived.
fn list_deferred_events(driver: &Driver<'_>) -> Vec<usize> {
    let log = &driver.connection.log;
    let (mut deferred_events, mut input_count) = (Vec::new(), 0);
    if log.events.is_empty() {
        return deferred_events;
    }
    for entry in &log.entries {
        match entry.item {
            LogItem::Input(_) => input_count += 1,
            LogItem::Event(index) if log.events[index].inputs_before_arrival < input_count => {
                deferred_events.push(index);
            }
            LogItem::Event(_) => {}
        }
    }
    deferred_events.retain(|&index| {
        // An event of another stream that enabled this one may still be in transit.
        let may_lack_cause = log.barrier <= log.events[index].inputs_before_arrival
            && driver.specification.actions().iter().any(|action| action.ordered_by.is_some());
        get_event_source(driver, index) != EventSource::Unknown && !may_lack_cause
    });
    deferred_events
}

/// Whether a real clock may have passed a deadline that the model has not.
fn may_have_lagged(driver: &Driver<'_>) -> bool {
    !driver.connection.scheduler.is_virtual()
        && driver.oracle.measure_lag(&driver.connection.log).is_some()
}

/// Waits briefly for events that are in transit, if one of them could change the verdict.
pub(crate) fn collect_last_events(
    driver: &mut Driver<'_>,
    policy: LeftoverEvents,
) -> Result<(), Failure> {
    if driver.connection.is_settled {
        return Ok(());
    }
    let specification = driver.specification;
    let has_model_program = || {
        let mut sources = specification.get_event_sources().iter();
        sources.any(|source| *source != EventSource::Unknown)
    };
    let timeout = match policy {
        LeftoverEvents::Fail => driver.get_optional_event_timeout(),
        LeftoverEvents::FailIfImpossible if has_model_program() => {
            driver.get_optional_event_timeout() / DEFAULT_WAIT_DIVISOR
        }
        LeftoverEvents::FailIfImpossible | LeftoverEvents::Ignore => Duration::ZERO,
    };
    let deadline = driver.connection.get_time() + timeout;
    while driver.connection.await_event(deadline)? && driver.connection.get_time() < deadline {}
    Ok(())
}

fn get_event_source(driver: &Driver<'_>, event_index: usize) -> EventSource {
    let action = driver.connection.log.events[event_index].action;
    let sources = driver.specification.get_event_sources();
    sources.get(action.0 as usize).copied().unwrap_or_default()
}

/// This needs no search, so it also decides for an infinite model.
fn find_event_without_rule(driver: &Driver<'_>) -> Option<usize> {
    let mut leftovers = driver.connection.log.list_leftover_events().into_iter();
    leftovers.find(|&index| get_event_source(driver, index) == EventSource::None)
}

/// Where leftover events may occur.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// In the specification, with no further input.
    Specification,
    /// In the unsliced model program, after any further steps.
    UnslicedModel,
}

/// The index of the first leftover event that cannot occur in `scope`. `None` if all can, or if the
/// search cannot decide.
fn find_illegal_event(driver: &Driver<'_>, scope: Scope) -> Option<usize> {
    let (search, consumed) = start_search(driver, scope, None)?;
    search.find_illegal_event(consumed).ok()?
}

/// Starts a search at each position where an order may leave the test's own, up to
/// `max_input_count` inputs. Also returns the events that the test had consumed by then.
fn start_search<'a>(
    driver: &'a Driver<'_>,
    scope: Scope,
    max_input_count: Option<usize>,
) -> Option<(LeftoverSearch<'a>, ConsumedEvents)> {
    let log = &driver.connection.log;
    let get_scoped_candidate = |candidate: &Candidate| {
        let (model, state) = match scope {
            Scope::Specification => (driver.specification, candidate.state),
            Scope::UnslicedModel => driver.specification.unslice_state(candidate.state)?,
        };
        Some((model, Candidate { state, ..candidate.clone() }))
    };
    let mut consumed = ConsumedEvents::default();
    if scope == Scope::UnslicedModel {
        (0..log.events.len())
            .filter(|&index| get_event_source(driver, index) == EventSource::Unknown)
            .for_each(|index| consumed.insert(index));
    }
    let mut history = driver.oracle.tracker.list_candidates(log).ok()?;
    history.pop();
    history.push(driver.oracle.get_candidates().to_vec());

    let mut search = None;
    let mut input_count = 0;
    for (entry_index, candidates) in history.iter().enumerate() {
        if max_input_count.is_some_and(|max_count| input_count > max_count) {
            break;
        }
        let next_item = log.entries.get(entry_index).map(|entry| entry.item);
        // An event that the test ordered before a call that it crossed may also follow that call.
        let follows_all_steps = match next_item {
            Some(LogItem::Event(index)) => {
                max_input_count.is_some() && log.events[index].inputs_before_arrival > input_count
            }
            Some(LogItem::Input(_)) => false,
            None => true,
        };
        // An order that differs from the test's begins with an event that the test did not take here.
        let mut early_events =
            consumed.list_stream_heads(driver.specification.actions(), &log.events);
        early_events.retain(|&index| {
            log.events[index].min_preceding_inputs <= input_count
                && next_item != Some(LogItem::Event(index))
        });
        for candidate in candidates.iter().filter(|_| follows_all_steps || !early_events.is_empty())
        {
            let (model, candidate) = get_scoped_candidate(candidate)?;
            let search = search.get_or_insert_with(|| LeftoverSearch::new(driver, model, scope));
            let position = Position { input_count, consumed: consumed.clone(), candidate };
            if follows_all_steps {
                search.enqueue(position);
            } else {
                search.follow_events(&position, &early_events).ok()?;
            }
        }
        if let Some(search) = &mut search {
            for (_, candidate) in candidates.iter().filter_map(get_scoped_candidate) {
                search.record_specified_call(input_count, &candidate);
            }
        }
        match next_item {
            Some(LogItem::Input(_)) => input_count += 1,
            Some(LogItem::Event(index)) if !consumed.contains(index) => consumed.insert(index),
            _ => {}
        }
    }
    Some((search?, consumed))
}

/// A prefix of one order of the inputs and events.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    input_count: usize,
    consumed: ConsumedEvents,
    candidate: Candidate,
}

/// The search reached a bound, an error state or an input that the model does not specify.
struct SearchInconclusive;

/// Breadth-first search for an order that takes every event.
struct LeftoverSearch<'a> {
    model: &'a dyn FiniteModel,
    tracker: Tracker<'a>,
    log: &'a Log,
    scope: Scope,
    queue: VecDeque<Position>,
    visited: HashSet<Position>,
    remaining_steps: usize,
    /// The indexes of the calls that the model specifies in the test's own order. The unsliced model
    /// program may lack the others, or their arguments, in every state.
    specified_calls: HashSet<usize>,
    /// The indexes of the events that some order allows by the time of their arrival.
    timely_events: HashSet<usize>,
}

impl<'a> LeftoverSearch<'a> {
    fn new(driver: &'a Driver<'_>, model: &'a dyn FiniteModel, scope: Scope) -> Self {
        let is_stored = model.as_graph().is_some();
        Self {
            model,
            tracker: Tracker::new(model, driver.settings),
            log: &driver.connection.log,
            scope,
            queue: VecDeque::new(),
            visited: HashSet::new(),
            remaining_steps: if is_stored { MAX_STORED_STEPS } else { MAX_EXPLORED_STEPS },
            specified_calls: HashSet::new(),
            timely_events: HashSet::new(),
        }
    }

    fn record_specified_call(&mut self, input_index: usize, candidate: &Candidate) {
        let mut step_result = StepResult::default();
        if let Some(sent @ SentInput { input: Input::Call(_), .. }) =
            self.log.inputs.get(input_index)
            && self.tracker.apply_input(candidate, sent, &mut step_result).is_ok()
            && step_result.is_specified
        {
            self.specified_calls.insert(input_index);
        }
    }

    /// The first of `deferred_events` that no order allows by the time of its arrival.
    fn find_premature_event(
        mut self,
        deferred_events: &[usize],
        max_input_count: usize,
    ) -> Result<Option<usize>, SearchInconclusive> {
        let log = self.log;
        for &index in deferred_events {
            while !self.timely_events.contains(&index) {
                let Some(position) = self.queue.pop_front() else { return Ok(Some(index)) };
                self.follow_stream_heads(&position)?;
                if position.input_count < max_input_count {
                    self.follow_input(&position, &log.inputs[position.input_count])?;
                }
            }
        }
        Ok(None)
    }

    /// `consumed` contains the events that need no explanation.
    fn find_illegal_event(
        mut self,
        mut consumed: ConsumedEvents,
    ) -> Result<Option<usize>, SearchInconclusive> {
        let (log, mut follows_run) = (self.log, false);
        while let Some(position) = self.queue.pop_front() {
            let next_input = log.inputs.get(position.input_count);
            follows_run |= next_input.is_none();
            if next_input.is_none() && position.consumed.count() > consumed.count() {
                consumed = position.consumed.clone();
            }
            if consumed.count() == log.events.len() {
                return Ok(None);
            }
            self.follow_stream_heads(&position)?;
            match next_input {
                Some(sent) => self.follow_input(&position, sent)?,
                None if self.scope == Scope::UnslicedModel => self.follow_any_step(&position),
                None => {}
            }
        }
        Ok(follows_run.then(|| consumed.get_first_unconsumed()))
    }

    fn follow_stream_heads(&mut self, position: &Position) -> Result<(), SearchInconclusive> {
        let log = self.log;
        let mut events = position.consumed.list_stream_heads(self.model.actions(), &log.events);
        events.retain(|&index| log.events[index].min_preceding_inputs <= position.input_count);
        self.follow_events(position, &events)
    }

    fn follow_events(
        &mut self,
        position: &Position,
        events: &[usize],
    ) -> Result<(), SearchInconclusive> {
        let state = self.model.state(position.candidate.state);
        if self.scope == Scope::UnslicedModel && (state.flags.bound || state.flags.error) {
            return Err(SearchInconclusive);
        }
        let cost = state.steps.len() + 1;
        self.remaining_steps = self.remaining_steps.checked_sub(cost).ok_or(SearchInconclusive)?;
        for &index in events {
            let mut step_result = StepResult::default();
            let event = &self.log.events[index];
            self.tracker
                .apply_event(&position.candidate, event, &mut step_result)
                .map_err(|_| SearchInconclusive)?;
            if !step_result.candidates.is_empty()
                && position.input_count <= event.inputs_before_arrival
            {
                self.timely_events.insert(index);
            }
            let mut consumed = position.consumed.clone();
            consumed.insert(index);
            for candidate in step_result.candidates {
                let input_count = position.input_count;
                self.enqueue(Position { input_count, consumed: consumed.clone(), candidate });
            }
        }
        Ok(())
    }

    fn follow_input(
        &mut self,
        position: &Position,
        sent: &SentInput,
    ) -> Result<(), SearchInconclusive> {
        let mut step_result = StepResult::default();
        self.tracker
            .apply_input(&position.candidate, sent, &mut step_result)
            .map_err(|_| SearchInconclusive)?;
        if !step_result.is_specified {
            if !self.specified_calls.contains(&position.input_count) {
                return Err(SearchInconclusive);
            }
            // As in the explanation search, a call that this order disables has no effect.
            step_result.candidates.push(position.candidate.clone());
        }
        for candidate in step_result.candidates {
            let (input_count, consumed) = (position.input_count + 1, position.consumed.clone());
            self.enqueue(Position { input_count, consumed, candidate });
        }
        Ok(())
    }

    /// No value is observed in a future step, so the handles that it creates stay unbound.
    fn follow_any_step(&mut self, position: &Position) {
        let model = self.model;
        for step in model.state(position.candidate.state).steps {
            let mut bindings = position.candidate.bindings.clone();
            bindings.unbind_symbols(&model.label(step.label).fresh);
            let candidate = Candidate { state: step.target, clock: 0, bindings };
            self.enqueue(Position { candidate, ..position.clone() });
        }
    }

    fn enqueue(&mut self, position: Position) {
        if self.visited.insert(position.clone()) {
            self.queue.push_back(position);
        }
    }
}
