//! Covers the steps that a known failure kept a test from reaching.
//!
//! A *detour* is an extra test: a shortest path that avoids the steps known to fail, followed by
//! steps that the original test would have covered.

use std::collections::VecDeque;
use std::hash::Hash;

use cord_model::{ActionKind, LabelId, StateId, Step, Value};

use crate::adapter::watchdog::lock;
use crate::generate::execute::TestCase;
use crate::generate::random::{IdMap, IdSet};
use crate::harness::test_executor::TestExecutor;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::path_search::PathTree;
use crate::report::run_report::TestRecord;
use crate::shrink::replay::{DeviationPolicy, Replay, ReplayStep, collect_output_symbols};

/// Separates the name of a test from the number of one of its detours.
pub const DETOUR_INFIX: &str = "_detour_";

/// How many queries replace one failing step of an input sequence.
const MAX_QUERIES: usize = 16;

type SourceStep = (StateId, Step);

impl TestExecutor<'_> {
    /// Follows up on `record`, the result of `test`, if that is a known failure: later walks avoid
    /// it, and a static test gets detours. Returns the first detour that finds a new failure.
    pub fn route_around_known_failure(
        &mut self,
        test: &TestCase,
        record: &TestRecord,
    ) -> Option<TestRecord> {
        record.known_failure.as_ref()?;
        let specification = self.runner.specification();
        let mut targets = match test {
            TestCase::Walk { guide, .. } => {
                lock(guide).avoid_steps(specification, &self.coverage.known_failing_steps);
                return None;
            }
            TestCase::Plan { plans, start } => {
                let get_next_position = |position, label| {
                    let label = specification.label(label);
                    let mut steps = plans.state(position).steps.iter();
                    Some(
                        steps
                            .find(|step| plans.label(step.label).is_observably_equal(label))?
                            .target,
                    )
                };
                collect_intended_steps(specification, *start, &get_next_position)
            }
            TestCase::Word { inputs, .. } | TestCase::Counting { start: inputs, .. } => {
                let get_next_position = |position: u32, label| {
                    let input = inputs.get(position as usize)?;
                    input.matches_label(specification, label).then_some(position + 1)
                };
                collect_intended_steps(specification, 0, &get_next_position)
            }
            _ => return None,
        };
        // Queries come first and get a shortest path each, which is the least likely to carry the
        // corrupted state that causes the known failure.
        targets.sort_by_key(|(state, step)| step.target != *state);
        let mut detour_count = 0;
        self.run_detours(test, &record.name, &targets, &mut detour_count)
            .or_else(|| self.resume_sequence(test, &record.name, &mut detour_count))
    }

    /// Runs the inputs of `test` without the steps that are known to fail. Covering a step does not
    /// check its target: the inputs that follow it do.
    fn resume_sequence(
        &mut self,
        test: &TestCase,
        name: &str,
        detour_count: &mut usize,
    ) -> Option<TestRecord> {
        let (TestCase::Word { inputs, .. } | TestCase::Counting { start: inputs, .. }) = test
        else {
            return None;
        };
        let specification = self.runner.specification();
        let mut failing_count = 0;
        while failing_count < self.coverage.known_failing_steps.len() {
            let failing = &self.coverage.known_failing_steps;
            failing_count = failing.len();
            for steps in reroute_sequence(specification, inputs, failing) {
                if self.runner.is_interrupted() {
                    return None;
                }
                let record = self.run_detour(test, name, steps, detour_count);
                if record.is_new_failure() {
                    return Some(record);
                }
            }
        }
        None
    }

    fn run_detour(
        &mut self,
        test: &TestCase,
        name: &str,
        steps: Vec<ReplayStep>,
        detour_count: &mut usize,
    ) -> TestRecord {
        *detour_count += 1;
        let (quiescent, expects_refusals) = test.get_execution_mode();
        let replay =
            Replay { steps, deviation: DeviationPolicy::Resume, quiescent, expects_refusals };
        self.run_test(&format!("{name}{DETOUR_INFIX}{detour_count}"), &TestCase::Replay(replay))
    }

    fn run_detours(
        &mut self,
        test: &TestCase,
        name: &str,
        targets: &[SourceStep],
        detour_count: &mut usize,
    ) -> Option<TestRecord> {
        let specification = self.runner.specification();
        let mut pending = IdMap::<StateId, Vec<Step>>::default();
        targets.iter().for_each(|&(state, step)| pending.entry(state).or_default().push(step));
        let mut tree = None::<PathTree>;
        for &(state, step) in targets {
            while !self.coverage.has_run(state, step.label) && !self.runner.is_interrupted() {
                let failing = &self.coverage.known_failing_steps;
                let failing_count = failing.len();
                let avoids_failures = |path: &Vec<SourceStep>| {
                    !path.iter().any(|(state, step)| failing.contains(&(*state, step.label)))
                };
                let mut find_path = |is_outdated: bool| {
                    tree.take_if(|_| is_outdated);
                    tree.get_or_insert_with(|| PathTree::new(specification, failing))
                        .get_path(state)
                };
                let path = find_path(false);
                let path =
                    if path.as_ref().is_none_or(avoids_failures) { path } else { find_path(true) };
                let Some(mut path) = path else { break };
                path.push((state, step));
                self.extend_path(&mut path, &mut pending);
                let steps = create_replay_steps(specification, &path);
                let record = self.run_detour(test, name, steps, detour_count);
                if record.is_new_failure() {
                    return Some(record);
                }
                // Only a newly found failing step gives reason to try another path to this target.
                if self.coverage.known_failing_steps.len() == failing_count {
                    break;
                }
            }
        }
        None
    }

    /// Appends `pending` steps. A path that ends with a self-loop gets only further self-loops.
    fn extend_path(&self, path: &mut Vec<SourceStep>, pending: &mut IdMap<StateId, Vec<Step>>) {
        let Some(&first) = path.last() else { return };
        let (mut state, is_loop) = (first.1.target, first.1.target == first.0);
        while let Some(steps) = pending.get_mut(&state) {
            steps.retain(|step| {
                !self.coverage.has_run(state, step.label) && (state, *step) != first
            });
            if steps.first().is_none_or(|step| is_loop && step.target != state) {
                return;
            }
            let step = steps.remove(0);
            path.push((state, step));
            state = step.target;
        }
    }
}

/// The steps of `specification` that a test may take. `follow` maps a position in the test and a
/// label to the next position, if the test has that step.
fn collect_intended_steps<Position: Copy + Eq + Hash>(
    specification: &dyn FiniteModel,
    start: Position,
    get_next_position: &dyn Fn(Position, LabelId) -> Option<Position>,
) -> Vec<SourceStep> {
    let mut queue: VecDeque<_> =
        specification.initial().iter().map(|state| (start, *state)).collect();
    let mut visited: IdSet<_> = queue.iter().copied().collect();
    let (mut steps, mut collected) = (Vec::new(), IdSet::default());
    while let Some((position, state)) = queue.pop_front() {
        for &step in specification.state(state).steps {
            let is_input = specification.kind(step.label).is_controllable();
            let next = get_next_position(position, step.label).or((!is_input).then_some(position));
            let Some(next) = next else { continue };
            if collected.insert((state, step.label)) {
                steps.push((state, step));
            }
            if visited.insert((next, step.target)) {
                queue.push_back((next, step.target));
            }
        }
    }
    steps
}

/// Splits `inputs` into runs that avoid the `failing` steps. Each of those is replaced by the queries
/// of its source state, which it may have served to identify. If it changes the state, a new run
/// begins with a path to its target.
fn reroute_sequence(
    specification: &dyn FiniteModel,
    inputs: &[Input],
    failing: &IdSet<(StateId, LabelId)>,
) -> Vec<Vec<ReplayStep>> {
    let Some(&initial_state) = specification.initial().first() else { return Vec::new() };
    let is_failing = |(state, step): &SourceStep| failing.contains(&(*state, step.label));
    let tree = PathTree::new(specification, failing);
    let mut state = follow_outputs(specification, initial_state, &mut Vec::new());
    // `run` is `None` while `state` is unreachable.
    let (mut runs, mut run) = (Vec::new(), Some(Vec::new()));
    for input in inputs {
        let (source, steps) = (state, specification.state(state).steps);
        let Some(&step) = steps.iter().find(|step| input.matches_label(specification, step.label))
        else {
            // A call that must be refused has no step, nor has a wait in a table.
            if let Some(run) = &mut run {
                run.push(match input {
                    Input::Call(call) => ReplayStep::call(&call.to_label(), Vec::new()),
                    Input::Wait(units) => ReplayStep::Wait(*units),
                });
            }
            continue;
        };
        let mut path = vec![(source, step)];
        state = follow_outputs(specification, step.target, &mut path);
        if let Some(steps_so_far) = &mut run {
            if !path.iter().any(is_failing) {
                steps_so_far.extend(create_replay_steps(specification, &path));
                continue;
            }
            let queries = steps.iter().map(|&step| (source, step));
            let queries = queries.filter(|query| query.1.target == source && !is_failing(query));
            let mut queries: Vec<_> = queries.collect();
            // A call with no result may overwrite the wrong state that a query would show.
            queries.sort_by_key(|(_, step)| {
                let label = specification.label(step.label);
                label.result == Value::Void && label.outputs.is_empty()
            });
            queries.truncate(MAX_QUERIES);
            steps_so_far.extend(create_replay_steps(specification, &queries));
            if state == source {
                continue;
            }
        }
        runs.extend(run);
        run = tree.get_path(state).map(|path| create_replay_steps(specification, &path));
    }
    runs.extend(run);
    runs.retain(|run| !run.is_empty());
    runs
}

/// Appends the events and internal steps from `state` to `path`, and returns the state after them.
fn follow_outputs(
    specification: &dyn FiniteModel,
    mut state: StateId,
    path: &mut Vec<SourceStep>,
) -> StateId {
    let is_output = |step: &&Step| {
        matches!(specification.kind(step.label), ActionKind::Event | ActionKind::Internal)
    };
    while let Some(&step) = specification.state(state).steps.iter().find(is_output)
        && !path.contains(&(state, step))
    {
        path.push((state, step));
        state = step.target;
    }
    state
}

fn create_replay_steps(specification: &dyn FiniteModel, path: &[SourceStep]) -> Vec<ReplayStep> {
    let create_replay_step = |(_, step): &SourceStep| {
        let (label, output_symbols) = (
            specification.label(step.label),
            collect_output_symbols(specification, Some(step.label)),
        );
        match specification.kind(step.label) {
            ActionKind::Internal => None,
            ActionKind::Event => Some(ReplayStep::Event { output_symbols }),
            ActionKind::Wait | ActionKind::Timeout => label.units().map(ReplayStep::Wait),
            ActionKind::Call | ActionKind::Constructor | ActionKind::MealyInput => {
                Some(ReplayStep::call(label, output_symbols))
            }
        }
    };
    path.iter().filter_map(create_replay_step).collect()
}
