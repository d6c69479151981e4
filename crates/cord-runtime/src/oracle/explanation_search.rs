//! Searches for an execution of the model that explains an unexpected observation.
//!
//! A test consumes events in the order that it receives them, and counts only the time of its own
//! waits. That is nearly always right, but an event may have crossed a call (the system sent `Done`,
//! the test sent `Cancel` before receiving it, and `Cancel` returned `false`), and a real clock also
//! runs between waits. So before a test fails, this module searches all orders that the arrival
//! times permit, and optionally all timings within the measured lag. The search is breadth first
//! over (inputs applied, events consumed, candidate).
//!
//! In another order the model may not specify an input that the test sent. The search then assumes
//! that the input had no effect, and judges every other observation.

use std::collections::hash_map::Entry as MapEntry;
use std::collections::{HashMap, VecDeque};

use cord_model::StateId;

use crate::model::input::Input;
use crate::oracle::event_queue::ConsumedEvents;
use crate::oracle::lag::{LagAccount, Timeline};
use crate::oracle::log::{Failure, Log, LogEntry, LogItem};
use crate::oracle::tracker::{Candidate, SilenceRule, StepResult, Tracker};

/// How many positions a search may visit beyond a multiple of the length of the run.
const MAX_POSITIONS: usize = 200_000;

/// The observation that needs an explanation.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// The reply to the last input.
    Reply,
    /// An event that the test could not consume.
    Event,
    /// The absence of an event.
    Silence(SilenceRule),
}

pub(crate) enum Explanation {
    /// An order in which the model allows every observation.
    Order(Order),
    /// An order in which the model allows every observation, apart from inputs that it does not
    /// specify there. It first differs from the test's order at the input `crossed_input`.
    UnspecifiedInput {
        crossed_input: usize,
    },
    /// A timing within the measured lag.
    Lag,
    /// The search reached its limit or a state whose transitions are not known.
    Unknown,
    None,
}

pub(crate) struct Order {
    pub entries: Vec<LogEntry>,
    pub consumed: ConsumedEvents,
    pub candidates: Vec<Candidate>,
}

pub(crate) struct SearchResult {
    pub explanation: Explanation,
    /// An event that is still in transit could make another order possible.
    pub depends_on_late_event: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct SearchInput<'a> {
    pub tracker: Tracker<'a>,
    pub log: &'a Log,
    /// Each input waited for quiescence, so no event may stay queued across it.
    pub is_quiescent: bool,
    /// If present, time may pass between observations.
    pub timeline: Option<&'a Timeline>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    input_count: usize,
    consumed: ConsumedEvents,
    candidate: Candidate,
}

/// How far the best path to a position deviates from the test's own order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PathDeviation {
    None,
    OrderOrTiming,
    /// The path has an input whose reply no transition of the model confirms.
    UnspecifiedInput,
}

/// What the model says about an input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum InputStatus {
    Unspecified,
    ReplyRejected,
    ReplyAccepted,
}

#[derive(Clone, Copy)]
struct Path {
    /// The previous node and the step from it. Not recorded for the passing of time.
    parent: Option<(usize, LogEntry)>,
    deviation: PathDeviation,
    /// The status of the next input before the events that crossed it.
    status_before_crossing: InputStatus,
    /// The path moves an event before an input that was sent to a settled system. That order may
    /// confirm a reply, but it is not a race, so it cannot excuse an unspecified input.
    crosses_settled_input: bool,
    lag_account: LagAccount,
}

struct ExplanationSearch<'a> {
    input: SearchInput<'a>,
    /// By input, and for the end: how many events the test consumed before it.
    event_counts: Vec<usize>,
    /// By event: how many inputs the test ordered before it, or `usize::MAX`.
    input_counts: Vec<usize>,
    nodes: Vec<(Position, Path)>,
    node_indexes: HashMap<Position, usize>,
    /// Sorted by the number of observations, so all paths to a node are known when it is expanded.
    queue: VecDeque<usize>,
    depends_on_late_event: bool,
    has_unknown_state: bool,
}

/// Searches from `initial_states` for an explanation of the whole log that reaches `goal`.
pub(crate) fn search_explanation(
    input: SearchInput<'_>,
    initial_states: &[StateId],
    goal: Goal,
) -> Result<SearchResult, Failure> {
    let mut search = ExplanationSearch::new(input);
    let path = Path {
        parent: None,
        deviation: PathDeviation::None,
        status_before_crossing: InputStatus::Unspecified,
        crosses_settled_input: false,
        lag_account: LagAccount::default(),
    };
    let candidates = input.tracker.start_from(initial_states).candidates;
    search.add_nodes(0, &ConsumedEvents::default(), candidates, path);
    let limit = MAX_POSITIONS + 4 * (input.log.inputs.len() + input.log.events.len());
    while search.nodes.len() <= limit
        && let Some(node_index) = search.queue.pop_front()
    {
        search.expand_node(node_index)?;
    }
    // A model program that lacks an action of its scenario cannot follow the run at all.
    let follows_run = search.nodes.iter().any(|(position, _)| {
        position.input_count + position.consumed.count() >= input.log.entries.len()
    });
    let is_complete = search.queue.is_empty() && !search.has_unknown_state && follows_run;
    let explanation = match search.select_explanation(goal) {
        Explanation::None if !is_complete => Explanation::Unknown,
        explanation => explanation,
    };
    Ok(SearchResult { explanation, depends_on_late_event: search.depends_on_late_event })
}

impl<'a> ExplanationSearch<'a> {
    fn new(input: SearchInput<'a>) -> Self {
        let log = input.log;
        let (mut event_counts, mut event_count) = (Vec::new(), 0);
        let mut input_counts = vec![usize::MAX; log.events.len()];
        for entry in &log.entries {
            match entry.item {
                LogItem::Input(_) => event_counts.push(event_count),
                LogItem::Event(index) => {
                    input_counts[index] = event_counts.len();
                    event_count += 1;
                }
            }
        }
        event_counts.resize(log.inputs.len() + 1, event_count);
        Self {
            input,
            event_counts,
            input_counts,
            nodes: Vec::new(),
            node_indexes: HashMap::new(),
            queue: VecDeque::new(),
            depends_on_late_event: false,
            has_unknown_state: false,
        }
    }

    fn expand_node(&mut self, node_index: usize) -> Result<(), Failure> {
        let SearchInput { tracker, log, timeline, .. } = self.input;
        let (position, path) = self.nodes[node_index].clone();
        let Position { input_count, consumed, candidate } = &position;
        let actions = tracker.model.actions();
        let next_input = log.inputs.get(*input_count);
        let mut after_input = StepResult::default();
        if let Some(sent_input) = next_input {
            tracker.apply_input(candidate, sent_input, &mut after_input)?;
        }
        let status = match (after_input.is_specified, after_input.candidates.is_empty()) {
            (_, false) => InputStatus::ReplyAccepted,
            (true, true) => InputStatus::ReplyRejected,
            (false, true) => InputStatus::Unspecified,
        };

        let heads = consumed.list_stream_heads(actions, &log.events);
        self.depends_on_late_event |= (log.barrier..log.inputs.len()).contains(input_count)
            && tracker.may_raise(candidate.state)
            && heads.iter().all(|&head| log.events[head].get_stream(actions).is_some());
        let mut must_consume_first = false;
        for event_index in heads {
            let event = &log.events[event_index];
            let is_in_time = timeline
                .is_none_or(|timeline| timeline.allows_event(path.lag_account, event_index));
            if event.min_preceding_inputs > *input_count || !is_in_time {
                continue;
            }
            let mut step_result = StepResult::default();
            tracker.apply_event(candidate, event, &mut step_result)?;
            let has_arrived = event.inputs_before_arrival <= *input_count;
            // An event that preceded an input, and is allowed before it, cannot be its consequence.
            must_consume_first |= has_arrived
                && !step_result.candidates.is_empty()
                && self.input_counts[event_index] <= *input_count;
            let mut next_path =
                self.extend_path(node_index, LogItem::Event(event_index), &step_result);
            match next_input.filter(|_| !has_arrived) {
                Some(sent_input) if sent_input.after_settling => {
                    next_path.crosses_settled_input = true;
                }
                Some(_) => {
                    next_path.status_before_crossing = status.max(path.status_before_crossing);
                }
                None => {}
            }
            let mut consumed = consumed.clone();
            consumed.insert(event_index);
            self.add_nodes(*input_count, &consumed, step_result.candidates, next_path);
        }
        if !must_consume_first && self.may_apply_input(&position) {
            self.follow_input(node_index, after_input, status)?;
        }
        timeline.map_or(Ok(()), |timeline| self.follow_time(node_index, timeline))
    }

    /// An event may stay queued across a call, but not across a wait or a quiescence.
    fn may_apply_input(&self, Position { input_count, consumed, candidate }: &Position) -> bool {
        let SearchInput { tracker, log, is_quiescent, .. } = self.input;
        let Some(sent_input) = log.inputs.get(*input_count) else { return false };
        let first_event = log.events.get(consumed.get_first_unconsumed());
        let has_queued_event =
            first_event.is_some_and(|event| event.inputs_before_arrival <= *input_count);
        match is_quiescent {
            true => !has_queued_event && !tracker.must_raise(candidate.state),
            false => !has_queued_event || matches!(sent_input.input, Input::Call(_)),
        }
    }

    fn follow_input(
        &mut self,
        node_index: usize,
        mut step_result: StepResult,
        status: InputStatus,
    ) -> Result<(), Failure> {
        let SearchInput { tracker, log, timeline, .. } = self.input;
        let (position, path) = self.nodes[node_index].clone();
        let input_index = position.input_count;
        let mut next_path = self.extend_path(node_index, LogItem::Input(input_index), &step_result);
        if status == InputStatus::Unspecified {
            let Some(deviation) = self.classify_unspecified_input(&position, path) else {
                return Ok(());
            };
            next_path.deviation = next_path.deviation.max(deviation);
            step_result.candidates.push(position.candidate.clone());
        }
        if let Some(timeline) = timeline.filter(|_| !step_result.candidates.is_empty()) {
            if !timeline.allows_input(path.lag_account, input_index) {
                return Ok(());
            }
            let sent_input = &log.inputs[input_index];
            let carry =
                tracker.get_lag_carry(&position.candidate, sent_input, &step_result.candidates)?;
            next_path.lag_account = timeline.carry_lag(path.lag_account, input_index, carry);
        }
        self.add_nodes(input_index + 1, &position.consumed, step_result.candidates, next_path);
        Ok(())
    }

    /// `None` unless a race or lag is why the next input is unspecified. A hidden choice or another
    /// alternative of a scenario may also lack the input, and that explains nothing.
    fn classify_unspecified_input(&self, position: &Position, path: Path) -> Option<PathDeviation> {
        let SearchInput { tracker, log, timeline, .. } = self.input;
        let is_call = matches!(log.inputs[position.input_count].input, Input::Call(_));
        match path.status_before_crossing {
            InputStatus::ReplyAccepted if is_call => return Some(PathDeviation::None),
            InputStatus::Unspecified => {}
            _ => return Some(PathDeviation::UnspecifiedInput),
        }
        let (state, event_count) = (position.candidate.state, position.consumed.count());
        let observed_count = self.event_counts[position.input_count];
        let is_caused_by_deviation = match timeline {
            // Where lag leaves only an event enabled, that event must be observed.
            Some(_) => event_count >= observed_count && !tracker.requires_event_next(state),
            None => event_count == observed_count && !path.crosses_settled_input,
        };
        (path.deviation != PathDeviation::None && is_caused_by_deviation)
            .then_some(PathDeviation::UnspecifiedInput)
    }

    fn follow_time(&mut self, node_index: usize, timeline: &Timeline) -> Result<(), Failure> {
        let (position, path) = self.nodes[node_index].clone();
        let tracker = self.input.tracker;
        self.has_unknown_state |= tracker.model.get_flags(position.candidate.state).bound;
        for delay in tracker.list_delays(&position.candidate) {
            let Some(lag_account) =
                timeline.spend_lag(path.lag_account, position.input_count, delay)
            else {
                continue;
            };
            let deviation = path.deviation.max(PathDeviation::OrderOrTiming);
            let next_path = Path { parent: None, deviation, lag_account, ..path };
            for candidate in tracker.apply_delay(&position.candidate, delay)? {
                let next_position = Position { candidate, ..position.clone() };
                // No observation was added, so the node is expanded before all longer paths.
                if let Some(changed_index) = self.merge_node(next_position, next_path) {
                    self.queue.push_front(changed_index);
                }
            }
        }
        Ok(())
    }

    fn extend_path(&self, node_index: usize, item: LogItem, step_result: &StepResult) -> Path {
        let (position, path) = &self.nodes[node_index];
        let entry_index = position.input_count + position.consumed.count();
        let observed_entry = self.input.log.entries.get(entry_index);
        let deviation = match observed_entry.is_some_and(|entry| entry.item != item) {
            true => PathDeviation::OrderOrTiming,
            false => PathDeviation::None,
        };
        let label = step_result.steps.first().map(|step| step.1);
        Path {
            parent: Some((node_index, LogEntry { item, from: position.candidate.state, label })),
            deviation: deviation.max(path.deviation),
            status_before_crossing: InputStatus::Unspecified,
            ..*path
        }
    }

    fn add_nodes(
        &mut self,
        input_count: usize,
        consumed: &ConsumedEvents,
        candidates: Vec<Candidate>,
        path: Path,
    ) {
        for candidate in candidates {
            let new_index = self.nodes.len();
            let position = Position { input_count, consumed: consumed.clone(), candidate };
            if self.merge_node(position, path) == Some(new_index) {
                self.queue.push_back(new_index);
            }
        }
    }

    /// Returns the index of the node at `position` if it is new, or if `path` improves it.
    fn merge_node(&mut self, position: Position, path: Path) -> Option<usize> {
        let node_index = match self.node_indexes.entry(position) {
            MapEntry::Occupied(entry) => *entry.get(),
            MapEntry::Vacant(entry) => {
                self.nodes.push((entry.key().clone(), path));
                return Some(*entry.insert(self.nodes.len() - 1));
            }
        };
        let known = &mut self.nodes[node_index].1;
        let summarize = |path: &Path| {
            (
                path.deviation,
                path.status_before_crossing,
                path.lag_account,
                path.crosses_settled_input,
            )
        };
        let before = summarize(known);
        if path.deviation < known.deviation {
            (known.deviation, known.parent) = (path.deviation, path.parent);
        }
        known.status_before_crossing = before.1.max(path.status_before_crossing);
        known.lag_account = before.2.merge(path.lag_account);
        known.crosses_settled_input &= path.crosses_settled_input;
        (summarize(known) != before).then_some(node_index)
    }

    /// Prefers an order with no unspecified input, and then one that consumes the most events.
    fn select_explanation(&self, goal: Goal) -> Explanation {
        let SearchInput { tracker, log, timeline, .. } = self.input;
        let observed_count = self.event_counts[log.inputs.len()];
        let is_goal = |position: &Position| {
            let event_count = position.consumed.count();
            position.input_count == log.inputs.len()
                && match goal {
                    Goal::Reply => true,
                    Goal::Event => event_count > observed_count,
                    Goal::Silence(rule) => {
                        event_count >= observed_count
                            && tracker.may_be_silent(position.candidate.state, rule)
                    }
                }
        };
        let mut goal_nodes: Vec<_> = self.nodes.iter().filter(|node| is_goal(&node.0)).collect();
        if timeline.is_some() {
            // What the model allows with no lag was rejected by the scenario, not by timing.
            return match goal_nodes.iter().map(|(_, path)| path.deviation).min() {
                None | Some(PathDeviation::None) => Explanation::None,
                Some(_) => Explanation::Lag,
            };
        }
        // The test has already rejected the silence in each state that its own order leads to.
        if matches!(goal, Goal::Silence(_)) {
            goal_nodes.retain(|(_, path)| path.deviation != PathDeviation::None);
        }
        let is_specified = |path: &Path| path.deviation != PathDeviation::UnspecifiedInput;
        let best_node = goal_nodes
            .iter()
            .max_by_key(|(position, path)| (is_specified(path), position.consumed.count()));
        let Some((position, path)) = best_node else { return Explanation::None };
        let ancestors =
            std::iter::successors(path.parent, |(index, _)| self.nodes[*index].1.parent);
        if !is_specified(path) {
            let mut nodes = ancestors.map(|(index, _)| &self.nodes[index]);
            let fork = nodes.find(|(_, path)| path.deviation == PathDeviation::None);
            let crossed_input = fork.map_or(0, |(position, _)| position.input_count);
            return Explanation::UnspecifiedInput { crossed_input };
        }
        let mut entries: Vec<_> = ancestors.map(|(_, entry)| entry).collect();
        entries.reverse();
        let consumed = position.consumed.clone();
        let candidates = goal_nodes
            .iter()
            .filter(|(position, path)| position.consumed == consumed && is_specified(path))
            .map(|(position, _)| position.candidate.clone());
        Explanation::Order(Order { entries, candidates: candidates.collect(), consumed })
    }
}
