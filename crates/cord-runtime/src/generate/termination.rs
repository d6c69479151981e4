//! Lists the enabled inputs of a test that has no plan, and drives it to an accepting state.

use std::cell::Cell;
use std::time::Duration;

use cord_model::{ActionKind, LabelId, StateId, Step};

use crate::driver::exchange::Driver;
use crate::generate::random::{IdMap, Random};
use crate::model::input::{Call, Input};
use crate::model::interface::Model;
use crate::model::matching::contains_symbol;
use crate::model::path_search::{EdgeDecision, SearchOptions, StepPath};
use crate::oracle::log::Failure;

/// The state limit of the search for an accepting state in a model that is explored on the fly.
const MAX_SEARCH_STATES: usize = 20_000;

/// The number of states that are searched for a shortest path before any path is accepted.
const SHORTEST_PATH_STATE_LIMIT: usize = 32;

/// In a state with more than `SAMPLING_THRESHOLD` steps, a long search follows only
/// `SAMPLES_PER_ACTION` steps for each action.
const SAMPLING_THRESHOLD: usize = 24;
const SAMPLES_PER_ACTION: usize = 3;

/// A test that deviates from a path with at most this many remaining inputs searches again.
const MAX_SHORT_PATH_LENGTH: usize = 8;

/// Short timeouts apply to single responses, not to the whole path to an accepting state.
const MIN_FINISH_TIMEOUT: Duration = Duration::from_secs(10);

/// An input that the model allows now.
#[derive(Clone, Copy)]
pub(crate) struct EnabledInput {
    /// `None` for the call of `step`.
    pub wait_units: Option<u64>,
    pub state: StateId,
    /// The index of `step` in `state`: one of the call's returns, or a timeout.
    pub index: usize,
    pub step: Step,
}

impl EnabledInput {
    pub fn get_input(&self, model: &dyn Model) -> Input {
        match self.wait_units {
            Some(units) => Input::Wait(units),
            None => Input::Call(Call::from_label(model.label(self.step.label))),
        }
    }
}

impl Driver<'_> {
    pub fn list_enabled_inputs(&self, enabled_inputs: &mut Vec<EnabledInput>) {
        let specification = self.specification;
        let actions = specification.actions();
        let candidates = self.oracle.get_candidates();
        enabled_inputs.clear();
        for candidate in candidates {
            let state = candidate.state;
            for (index, &step) in specification.state(state).steps.iter().enumerate() {
                let label = specification.label(step.label);
                let wait_units = match (actions[label.action.0 as usize].kind, label.units()) {
                    // The system's hidden choices may have started timers of different lengths.
                    (ActionKind::Wait, Some(units)) if self.oracle.tracker.has_deadline_waits => {
                        let remaining = units.saturating_sub(candidate.clock);
                        let first_deadline = self.oracle.tracker.get_time_to_deadline(candidates);
                        let is_known = candidates.len() == 1 && candidate.clock == 0;
                        if !is_known && Some(remaining) != first_deadline {
                            continue;
                        }
                        Some(remaining)
                    }
                    (ActionKind::Wait, Some(units)) => Some(units),
                    (ActionKind::Timeout, Some(delay)) if delay > candidate.clock => {
                        // Stopping just before a timeout detects one that fires early.
                        let remaining = delay - candidate.clock;
                        let is_exact = self.connection.scheduler.is_virtual();
                        let gap = if is_exact { 1 } else { self.settings.time_resolution };
                        Some(if remaining > gap { remaining - gap } else { remaining })
                    }
                    (kind, _) if kind.has_return() => None,
                    _ => continue,
                };
                let enabled_input = EnabledInput { wait_units, state, index, step };
                // Most offers are checked without building their input, which allocates.
                let is_sendable = match candidates.len() {
                    1 => !label.arguments.iter().any(|value| {
                        contains_symbol(value) && candidate.bindings.resolve_value(value).is_none()
                    }),
                    _ => self.oracle.can_send(&enabled_input.get_input(specification)),
                };
                if is_sendable {
                    enabled_inputs.push(enabled_input);
                }
            }
        }
    }

    /// Whether a concurrent event would make `input` unspecified. Other inputs are sent
    /// immediately, which is faster and lets them race with events.
    pub fn is_racy(&self, input: &Input) -> bool {
        let specification = self.specification;
        let disables_input = |step: &Step| {
            specification.kind(step.label) == ActionKind::Event
                && (matches!(input, Input::Wait(_))
                    || !self.oracle.tracker.is_input_enabled(step.target, input))
        };
        let mut steps = self
            .oracle
            .get_candidates()
            .iter()
            .flat_map(|candidate| specification.state(candidate.state).steps);
        self.oracle.tracker.has_events && steps.any(disables_input)
    }

    /// Whether every candidate state is final, so that the test may stop.
    pub fn may_end(&self) -> bool {
        self.oracle.holds_for_all_candidates(&|state| self.is_final(state))
    }

    /// The verdict of an input sequence whose outputs were all correct. A saved trace may end before
    /// its test did, so it suffices that an accepting state is reachable.
    pub fn judge_sequence_end(&self) -> Result<(), Failure> {
        let can_accept = |state| self.search_final_state(state, usize::MAX, true).is_some();
        if !self.settings.checks_sequence_end
            || self.judge_end().is_ok()
            || self.oracle.list_states().any(can_accept)
        {
            return Ok(());
        }
        Err(Failure::inconclusive("the test stopped in a state that does not accept"))
    }

    pub fn is_final(&self, state: StateId) -> bool {
        let settings = self.settings;
        let ignores_events =
            settings.allow_ending_at_events || settings.walks.allow_ending_at_events;
        self.specification.state(state).flags.accepting
            && (ignores_events || !self.oracle.tracker.must_raise(state))
    }

    /// Finds a path to a final state, preferably one without optional events.
    pub fn find_path_to_accepting(&self, from: StateId, max_states: usize) -> Option<StepPath> {
        let path = self.search_final_state(from, max_states, true)?;
        if !path.iter().any(|&(state, step)| self.is_optional_event(state, step)) {
            return Some(path);
        }
        // On the fly, an unsuccessful search would explore all `max_states` states.
        let is_stored = self.specification.as_graph().is_some();
        let max_states = if is_stored {
            max_states
        } else {
            max_states.min(SHORTEST_PATH_STATE_LIMIT + 2 * path.len())
        };
        self.search_final_state(from, max_states, false).or(Some(path))
    }

    /// Whether `step` is an event that the system is not required to raise.
    fn is_optional_event(&self, state: StateId, step: Step) -> bool {
        let specification = self.specification;
        specification.kind(step.label) == ActionKind::Event && specification.has_input(state)
    }

    fn search_final_state(
        &self,
        from: StateId,
        max_states: usize,
        allows_optional_events: bool,
    ) -> Option<StepPath> {
        let is_allowed =
            |state, step| allows_optional_events || !self.is_optional_event(state, step);
        let search_breadth_first = |max_states| {
            let options =
                SearchOptions { max_states, rank: &|_| 0, is_goal: &|state| self.is_final(state) };
            let mut filter_edge = |state, _, step| {
                if is_allowed(state, step) { EdgeDecision::Follow } else { EdgeDecision::Skip }
            };
            self.specification.find_path(from, &options, &mut filter_edge).ok()
        };
        if self.specification.as_graph().is_some() {
            return search_breadth_first(max_states);
        }
        search_breadth_first(SHORTEST_PATH_STATE_LIMIT)
            .or_else(|| self.search_smallest_first(from, max_states, &is_allowed))
            .or_else(|| search_breadth_first(max_states))
    }

    /// A walk may have filled a queue that takes a hundred steps to empty, which is too deep for a
    /// breadth-first search. This search expands the smallest states first. It breaks ties depth
    /// first, because an item may pass several stages before it is removed.
    fn search_smallest_first(
        &self,
        from: StateId,
        max_states: usize,
        is_allowed: &dyn Fn(StateId, Step) -> bool,
    ) -> Option<StepPath> {
        let specification = self.specification;
        let sequence_number = Cell::new(u32::MAX);
        let rank = |state| {
            let size = specification.estimate_state_size(state).min(u32::MAX.into());
            (size << 32)
                | u64::from(sequence_number.replace(sequence_number.get().saturating_sub(1)))
        };
        let mut sample_counts = vec![0; specification.actions().len()];
        let mut filter_edge = |state, index, step: Step| {
            if index == 0 {
                sample_counts.fill(0);
            }
            let count = &mut sample_counts[specification.label(step.label).action.0 as usize];
            let is_sample_full = *count >= SAMPLES_PER_ACTION
                && specification.state(state).steps.len() > SAMPLING_THRESHOLD;
            if is_sample_full || step.target == state || !is_allowed(state, step) {
                return EdgeDecision::Skip;
            }
            *count += 1;
            EdgeDecision::Follow
        };
        let options =
            SearchOptions { max_states, rank: &rank, is_goal: &|state| self.is_final(state) };
        specification.find_path(from, &options, &mut filter_edge).ok()
    }
}

/// Continues to an accepting state if one is reachable, and returns the verdict.
pub(crate) fn finish_test(driver: &mut Driver<'_>) -> Result<(), Failure> {
    finish_test_within(driver, driver.settings.max_test_steps)
}

pub(crate) fn finish_test_within(
    driver: &mut Driver<'_>,
    max_actions: usize,
) -> Result<(), Failure> {
    let settings = driver.settings;
    let timeout =
        settings.quiescence_timeout.max(settings.proceed_timeout * 100).max(MIN_FINISH_TIMEOUT);
    let deadline = driver.connection.get_time() + timeout;
    let (mut enabled_inputs, mut path, mut random) = (Vec::new(), IdMap::default(), Random(0));
    let mut visited = IdMap::default();
    // The remaining inputs of a long path, in reverse order.
    let mut planned_inputs = Vec::new();
    let max_states =
        if driver.specification.as_graph().is_some() { usize::MAX } else { MAX_SEARCH_STATES };
    for _ in 0..max_actions {
        if driver.may_end() || driver.connection.get_time() >= deadline {
            break;
        }
        let find_planned_step = |path: &IdMap<StateId, Step>, driver: &Driver<'_>| {
            driver
                .oracle
                .get_candidates()
                .iter()
                .find_map(|candidate| Some((candidate.state, *path.get(&candidate.state)?)))
        };
        driver.list_enabled_inputs(&mut enabled_inputs);
        if find_planned_step(&path, driver).is_none() {
            if follow_planned_actions(driver, &mut planned_inputs, &enabled_inputs)? {
                continue;
            }
            let mut states = driver.oracle.get_candidates().iter().map(|candidate| candidate.state);
            let from =
                states.find(|state| !driver.is_final(*state)).unwrap_or(driver.oracle.get_state());
            let route = driver.find_path_to_accepting(from, max_states).unwrap_or_default();
            planned_inputs = route.iter().rev().map(|(_, step)| step.label).collect();
            planned_inputs.retain(|label| driver.specification.kind(*label).is_controllable());
            path = route.into_iter().collect();
        }
        let next_step = find_planned_step(&path, driver);
        let visits = visited.entry(driver.oracle.get_state()).or_insert(0);
        *visits += 1;
        let is_accepting = driver.judge_end().is_ok();
        if enabled_inputs.is_empty() {
            // Even without a path to a final state, one more event shows that the system still
            // responds.
            if !driver.oracle.may_raise_event()
                || !driver.expect_event()?
                || (next_step.is_none() && is_accepting)
            {
                break;
            }
        } else if next_step.is_none() || (is_accepting && *visits > 1) {
            break;
        } else if !driver.poll_optional_event()? {
            let planned = enabled_inputs
                .iter()
                .find(|enabled_input| Some((enabled_input.state, enabled_input.step)) == next_step);
            // The system may repeat a choice that forms a cycle until another input is sent.
            let planned = planned.filter(|_| *visits % 8 != 0);
            if driver.send_input(
                &planned
                    .unwrap_or(&enabled_inputs[random.next_below(enabled_inputs.len())])
                    .get_input(driver.specification),
            )? {
                planned_inputs.pop();
            }
        }
    }
    driver.await_due_events()?;
    driver.judge_end()
}

/// Sends an input with the action of the last of `planned_inputs`. Returns `false` if there is
/// none.
///
/// The system's choices soon make a test deviate from a long path. Repeating the search each time
/// would be slow, and the same actions with other arguments usually suffice.
fn follow_planned_actions(
    driver: &mut Driver<'_>,
    planned_inputs: &mut Vec<LabelId>,
    enabled_inputs: &[EnabledInput],
) -> Result<bool, Failure> {
    let specification = driver.specification;
    let is_long =
        planned_inputs.len() > MAX_SHORT_PATH_LENGTH && specification.as_graph().is_none();
    let Some(&planned) = planned_inputs.last().filter(|_| is_long) else { return Ok(false) };
    let get_action = |label| specification.label(label).action;
    let similar_inputs = enabled_inputs.iter().filter(|enabled_input| {
        get_action(enabled_input.step.label) == get_action(planned)
            && enabled_input.step.target != enabled_input.state
    });
    let Some(enabled_input) =
        similar_inputs.min_by_key(|enabled_input| enabled_input.step.label != planned)
    else {
        return Ok(false);
    };
    if !driver.poll_optional_event()?
        && driver.send_input(&enabled_input.get_input(specification))?
    {
        planned_inputs.pop();
    }
    Ok(true)
}
