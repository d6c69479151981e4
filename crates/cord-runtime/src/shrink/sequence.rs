//! Minimizes the steps and arguments of a failing run.
//!
//! This is Zeller's delta debugging over replays, guided by the model: a candidate sends only
//! inputs that the model allows, the resulting run becomes the new replay, and the model's shortest
//! path to a late state is tried as a replacement for the prefix.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use cord_model::{Action, ActionId, ActionKind, Value};

use crate::adapter::runner::Runner;
use crate::generate::execute::TestCase;
use crate::generate::input_weights::format_value_kind;
use crate::generate::random::IdSet;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::path_search::EdgeDecision;
use crate::model::settings::Settings;
use crate::oracle::log::{FailureKind, RunOutcome};
use crate::report::failure_report::FailureFormatter;
use crate::shrink::replay::{DeviationPolicy, Replay, ReplayStep, collect_output_symbols};

/// The number of reruns after which a failure counts as not reproducible.
const MAX_CONFIRMATION_RUNS: usize = 5;

/// Each candidate that hangs may leak a running thread.
const MAX_HANGS: usize = 8;

/// The coarse pass removes chunks of at least `1 / COARSE_CHUNKS` of a run.
const COARSE_CHUNKS: usize = 16;

/// Up to this length, every pair of steps is tried for removal.
const MAX_LENGTH_FOR_ALL_PAIRS: usize = 24;

/// The minimum response timeout of a candidate, and the minimum shortened event timeout.
const MIN_TIMEOUT: Duration = Duration::from_millis(500);
const MIN_SHORT_TIMEOUT: Duration = Duration::from_millis(20);

const MAX_SEARCH_STATES: usize = 5_000;

pub struct ShrinkResult {
    pub outcome: RunOutcome,
    /// The number of confirmation runs that did not reproduce the failure.
    pub miss_count: usize,
    pub is_reproduced: bool,
    /// The reason why shrinking stopped early.
    pub stop_reason: Option<&'static str>,
}

pub(crate) fn shrink_failure(
    runner: &dyn Runner,
    settings: &Settings,
    name: &str,
    test: &TestCase,
    outcome: &RunOutcome,
) -> ShrinkResult {
    let specification = runner.specification();
    // The configured timeouts allow for slow hosts. The system's latency is now known.
    let timeout = (outcome.log.max_latency * 10).max(settings.proceed_timeout * 5).max(MIN_TIMEOUT);
    let mut settings = settings.clone();
    settings.map_timeouts(&|time| time.min(timeout));
    let mut shrinker = Shrinker {
        runner,
        specification,
        name,
        deadline: Instant::now() + settings.shrink_timeout,
        settings,
        signature: FailureSignature::from_outcome(specification, outcome),
        replay: Replay::from_outcome(specification, test, outcome),
        outcome: outcome.clone(),
        tried_hashes: IdSet::default(),
        deviation: DeviationPolicy::Skip,
        runs_per_candidate: 1,
        hang_count: 0,
    };
    let original_replay = shrinker.replay.clone();
    let (mut miss_count, mut is_reproduced) = (0, false);
    while !is_reproduced
        && miss_count < MAX_CONFIRMATION_RUNS
        && (miss_count == 0 || !shrinker.must_stop())
    {
        is_reproduced = shrinker.reproduce_failure(&original_replay).is_some();
        miss_count += usize::from(!is_reproduced);
    }
    if is_reproduced {
        shrinker.runs_per_candidate = 1 + 2 * miss_count;
        shrinker.shrink_with_short_timeouts();
    }
    let stop_reason = shrinker.get_stop_reason();
    ShrinkResult { outcome: shrinker.outcome, miss_count, is_reproduced, stop_reason }
}

/// Identifies a failure: runs with equal signatures fail in the same way.
#[derive(PartialEq)]
pub(crate) struct FailureSignature {
    cause: FailureKind,
    /// The call or event that was wrong or missing.
    pub action: Option<ActionId>,
    detail: String,
}

impl FailureSignature {
    pub fn from_outcome(specification: &dyn FiniteModel, outcome: &RunOutcome) -> Option<Self> {
        let (log, failure) = (&outcome.log, outcome.failure.as_ref()?);
        let observed = failure.item.and_then(|item| log.get_observed_label(item));
        let expected = FailureFormatter { specification, log, failure }.list_expected_labels();
        let expected = expected.first().map(|label| specification.label(*label));
        let detail = match &observed {
            _ if failure.kind == FailureKind::Error => normalize_error_message(&failure.message),
            Some(observed) => {
                // A stale value and a corrupted value indicate different bugs.
                let mut sent = log.inputs.iter().flat_map(|sent| sent.arguments.iter());
                let is_sent = matches!(observed.result, Value::String(_))
                    && sent
                        .any(|value| value.has_matching_part(&mut |part| *part == observed.result));
                // So are a wrong value and one where there should be none.
                let expected_kind =
                    expected.map(|label| format_value_kind(&label.result)).unwrap_or_default();
                format!("{} {is_sent} for {expected_kind}", format_value_kind(&observed.result))
            }
            None => String::new(),
        };
        let action = observed.as_ref().or(expected).map(|label| label.action);
        Some(Self { cause: failure.kind, action, detail })
    }
}

/// Returns the location of a panic, or else the letters of `message` outside quotes.
fn normalize_error_message(message: &str) -> String {
    match message.split_once(": ") {
        Some((location, _)) if location.starts_with("panicked at ") => location.into(),
        _ => {
            let unquoted = message.split(['"', '\'', '`']).step_by(2);
            unquoted.flat_map(str::chars).filter(|character| character.is_alphabetic()).collect()
        }
    }
}

/// The steps in which a simpler argument replaces another.
#[derive(Clone, Copy, PartialEq)]
enum ReplacementScope {
    AllSteps,
    AllStepsOrOne,
}

struct Shrinker<'a> {
    runner: &'a dyn Runner,
    specification: &'a dyn FiniteModel,
    name: &'a str,
    settings: Settings,
    deadline: Instant,
    signature: Option<FailureSignature>,
    /// The smallest failing replay so far, and the run that it was derived from.
    replay: Replay,
    outcome: RunOutcome,
    /// The hashes of the replays that were run.
    tried_hashes: IdSet<u64>,
    deviation: DeviationPolicy,
    /// Greater than 1 for a flaky failure.
    runs_per_candidate: usize,
    hang_count: usize,
}

impl Shrinker<'_> {
    fn get_stop_reason(&self) -> Option<&'static str> {
        if Instant::now() >= self.deadline {
            Some("`ShrinkTimeout` ran out")
        } else if self.hang_count >= MAX_HANGS && self.runner.leaks_thread_on_timeout() {
            Some("too many attempts had hung")
        } else {
            self.runner.is_interrupted().then_some("the run was interrupted")
        }
    }

    fn must_stop(&self) -> bool {
        self.get_stop_reason().is_some()
    }

    /// A candidate that fails with a missing event or response waits for its whole timeout. So
    /// candidates get short timeouts, and the result is kept only if it also fails with the
    /// original ones.
    fn shrink_with_short_timeouts(&mut self) {
        let (replay, outcome) = (self.replay.clone(), self.outcome.clone());
        let original_settings = self.settings.clone();
        let timeout = (outcome.log.max_latency * 10).max(MIN_SHORT_TIMEOUT);
        self.settings.max_event_timeout = timeout;
        let is_hang =
            self.signature.as_ref().is_some_and(|signature| signature.cause == FailureKind::Hang);
        if is_hang && !self.runner.leaks_thread_on_timeout() {
            self.settings.map_timeouts(&|time| time.min(timeout * 2));
        }
        self.run_passes();
        self.settings = original_settings;
        let is_event = |action: &Action| action.kind == ActionKind::Event;
        let has_waited = is_hang || self.specification.actions().iter().any(is_event);
        if !has_waited || self.replay == replay {
            return;
        }
        let shrunk = self.replay.clone();
        if !(0..self.runs_per_candidate + MAX_CONFIRMATION_RUNS)
            .any(|_| self.reproduce_failure(&shrunk).is_some())
        {
            (self.replay, self.outcome) = (replay, outcome);
            self.run_passes();
        }
    }

    fn run_passes(&mut self) {
        self.tried_hashes.clear();
        self.deviation = DeviationPolicy::Skip;
        self.replace_prefix_with_shortest_path();
        self.run_coarse_passes();
        self.run_passes_to_fixpoint();
        // So far, removing a step also removed the uses of its handle. Now try other handles for
        // them.
        if self.replay.steps.iter().any(ReplayStep::has_output_symbols) {
            self.tried_hashes.clear();
            self.deviation = DeviationPolicy::Redirect;
            self.run_passes_to_fixpoint();
        }
    }

    fn reproduce_failure(&mut self, replay: &Replay) -> Option<RunOutcome> {
        let outcome = self.runner.run(self.name, &TestCase::Replay(replay.clone()), &self.settings);
        let signature = FailureSignature::from_outcome(self.specification, &outcome);
        self.hang_count += usize::from(
            signature.as_ref().is_some_and(|signature| signature.cause == FailureKind::Hang),
        );
        (signature == self.signature).then_some(outcome)
    }

    /// Keeps `replay_steps` if they reproduce the failure and have a lower cost.
    fn try_candidate(&mut self, replay_steps: Vec<ReplayStep>) -> bool {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&replay_steps);
        if self.must_stop() || !self.tried_hashes.insert(hash) {
            return false;
        }
        let replay = Replay { steps: replay_steps, deviation: self.deviation, ..self.replay };
        let Some(outcome) =
            (0..self.runs_per_candidate).find_map(|_| self.reproduce_failure(&replay))
        else {
            return false;
        };
        let replay = Replay::from_outcome(self.specification, &TestCase::Replay(replay), &outcome);
        let is_simpler = compute_cost(&replay.steps) < compute_cost(&self.replay.steps);
        if is_simpler {
            (self.replay, self.outcome) = (replay, outcome);
        }
        is_simpler
    }

    /// Removes large parts of a long run and makes the remaining steps uniform, so that most
    /// single-step removals yield the same replay, which is run only once.
    fn run_coarse_passes(&mut self) {
        self.remove_chunks(self.replay.steps.len() / COARSE_CHUNKS);
        for action in (0..self.specification.actions().len() as u32).map(ActionId) {
            let replay_steps = &self.replay.steps;
            let is_dropped = |index: usize| {
                let is_call = matches!(replay_steps[index], ReplayStep::Call { action: step_action, .. } if step_action == action);
                is_call && index + 1 < replay_steps.len()
            };
            let dropped: Vec<_> = (0..replay_steps.len()).map(is_dropped).collect();
            if dropped.contains(&true) {
                self.try_removal(&|index| dropped[index]);
            }
        }
        if self.replay.steps.len() > MAX_LENGTH_FOR_ALL_PAIRS {
            self.simplify_arguments(ReplacementScope::AllSteps);
        }
    }

    fn run_passes_to_fixpoint(&mut self) {
        while self.remove_chunks(1) | self.simplify_arguments(ReplacementScope::AllStepsOrOne)
            || self.remove_pairs()
        {}
    }

    fn replace_prefix_with_shortest_path(&mut self) {
        let specification = self.specification;
        let entries = self.outcome.log.entries.iter().map(|entry| entry.from);
        let states: Vec<_> = entries.chain(self.outcome.log.states.first().copied()).collect();
        let replay_steps = self.replay.steps.clone();
        for (index, &state) in states.iter().enumerate().rev().take(4) {
            let mut filter_edge = |_, _, step: cord_model::Step| {
                if step.target == state { EdgeDecision::Goal } else { EdgeDecision::Follow }
            };
            let Ok(path) =
                specification.find_shortest_path(states[0], MAX_SEARCH_STATES, &mut filter_edge)
            else {
                return;
            };
            let inputs =
                path.iter().filter(|(_, step)| specification.kind(step.label).is_controllable());
            let prefix =
                inputs.map(|(_, step)| match Input::from_label(specification, step.label) {
                    Input::Wait(units) => ReplayStep::Wait(units),
                    Input::Call(_) => ReplayStep::call(
                        specification.label(step.label),
                        collect_output_symbols(specification, Some(step.label)),
                    ),
                });
            if self.try_candidate(prefix.chain(replay_steps[index..].iter().cloned()).collect()) {
                return;
            }
        }
    }

    fn try_removal(&mut self, is_dropped: &dyn Fn(usize) -> bool) -> bool {
        let kept = self.replay.steps.iter().enumerate().filter(|(index, _)| !is_dropped(*index));
        self.try_candidate(kept.map(|(_, replay_step)| replay_step.clone()).collect())
    }

    fn remove_chunks(&mut self, min_size: usize) -> bool {
        let mut has_progressed = false;
        let mut size = self.replay.steps.len().next_power_of_two() / 2;
        while size >= min_size.max(1) && !self.must_stop() {
            let mut start = 0;
            while start < self.replay.steps.len() && !self.must_stop() {
                match self.try_removal(&|index| (start..start + size).contains(&index)) {
                    true => has_progressed = true,
                    false => start += size,
                }
            }
            size /= 2;
        }
        has_progressed
    }

    /// A step and its inverse can often be removed only together.
    fn remove_pairs(&mut self) -> bool {
        let length = self.replay.steps.len();
        let max_distance = if length <= MAX_LENGTH_FOR_ALL_PAIRS { length } else { 4 };
        for first in 0..length {
            for second in first + 1..length.min(first + max_distance) {
                if self.must_stop() {
                    return false;
                }
                if self.try_removal(&|index| index == first || index == second) {
                    return true;
                }
            }
        }
        false
    }

    /// Tries the smallest arguments that the model allows.
    fn simplify_arguments(&mut self, scope: ReplacementScope) -> bool {
        let (mut has_progressed, mut index) = (false, 0);
        while index < self.replay.steps.len() && !self.must_stop() {
            let is_simplified = self.list_simpler_steps(index).into_iter().any(|simpler_step| {
                let mut one_replaced = self.replay.steps.clone();
                let old = std::mem::replace(&mut one_replaced[index], simpler_step.clone());
                let all_replaced = one_replaced
                    .iter()
                    .map(|replay_step| substitute_arguments(replay_step, &old, &simpler_step))
                    .collect();
                self.try_candidate(all_replaced)
                    || (scope == ReplacementScope::AllStepsOrOne
                        && self.try_candidate(one_replaced))
            });
            has_progressed |= is_simplified;
            index += usize::from(!is_simplified);
        }
        has_progressed
    }

    fn list_simpler_steps(&self, index: usize) -> Vec<ReplayStep> {
        let (log, replay_step) = (&self.outcome.log, &self.replay.steps[index]);
        let state = log.entries.get(index).map(|entry| entry.from).or(log.states.first().copied());
        let steps = state.map_or(&[][..], |state| self.specification.state(state).steps);
        let labels = steps.iter().map(|step| (step.label, self.specification.label(step.label)));
        let mut candidates: Vec<_> = labels
            .filter_map(|(id, label)| {
                match (replay_step, Input::from_label(self.specification, id)) {
                    (ReplayStep::Call { action, output_symbols: shown, .. }, _)
                        if *action == label.action =>
                    {
                        Some(ReplayStep::call(label, shown.clone()))
                    }
                    (ReplayStep::Wait(_), Input::Wait(units @ 1..)) => {
                        Some(ReplayStep::Wait(units))
                    }
                    _ => None,
                }
            })
            .filter(|candidate| measure_size(candidate) < measure_size(replay_step))
            .collect();
        candidates.sort_by_key(measure_size);
        candidates.dedup();
        // The four smallest, then candidates ever closer to the current step, as in a binary
        // search.
        let count = candidates.len();
        let is_tried = |index: usize| index < 4 || (count - index).is_power_of_two();
        candidates
            .into_iter()
            .enumerate()
            .filter(|(index, _)| is_tried(*index))
            .map(|(_, replay_step)| replay_step)
            .collect()
    }
}

/// Returns `replay_step` with each argument of `old` replaced by that of `new`.
fn substitute_arguments(
    replay_step: &ReplayStep,
    old: &ReplayStep,
    new: &ReplayStep,
) -> ReplayStep {
    let mut replay_step = replay_step.clone();
    if let (
        ReplayStep::Call { arguments, .. },
        ReplayStep::Call { arguments: old, .. },
        ReplayStep::Call { arguments: new, .. },
    ) = (&mut replay_step, old, new)
    {
        for (position, argument) in arguments.iter_mut().enumerate() {
            if old.get(position) == Some(argument) {
                *argument = new[position].clone();
            }
        }
    }
    replay_step
}

/// Orders replays by input count, then lexicographically by argument size.
fn compute_cost(replay_steps: &[ReplayStep]) -> (usize, Vec<Vec<(u128, Value)>>) {
    let inputs = replay_steps.iter().filter(|replay_step| {
        !matches!(replay_step, ReplayStep::Event { .. } | ReplayStep::EarlyEvent)
    });
    (inputs.clone().count(), inputs.map(measure_size).collect())
}

fn measure_size(replay_step: &ReplayStep) -> Vec<(u128, Value)> {
    let measure_value = |value: &Value| {
        let mut size = 0;
        value.has_matching_part(&mut |part| {
            size += match part {
                Value::Int(number) => 1 + 2 * number.unsigned_abs() + u128::from(*number < 0),
                Value::Real(real) => 1 + (real.0.abs() as u64) as u128,
                Value::String(text) => 1 + text.len() as u128,
                Value::Bytes(bytes) => 1 + bytes.len() as u128,
                _ => 1,
            };
            false
        });
        (size, value.clone())
    };
    match replay_step {
        ReplayStep::Call { arguments, .. } => arguments.iter().map(measure_value).collect(),
        ReplayStep::Wait(units) => vec![((*units).into(), Value::Void)],
        ReplayStep::Saved { .. } | ReplayStep::Event { .. } | ReplayStep::EarlyEvent => Vec::new(),
    }
}
