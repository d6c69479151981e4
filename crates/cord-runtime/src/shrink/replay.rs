//! Repeats the steps of an earlier run, for a saved trace or a shrink attempt. It never sends an
//! input that the model does not allow.

use std::time::Duration;

use cord_model::{Action, ActionId, ActionKind, Label, LabelId, Value};

use crate::driver::exchange::Driver;
use crate::generate::execute::TestCase;
use crate::generate::termination::{EnabledInput, finish_test};
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::matching::is_symbolic;
use crate::oracle::log::{Failure, FailureKind, LogItem, RunOutcome};

/// The recorded steps of a run, and how to repeat them.
#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    pub steps: Vec<ReplayStep>,
    pub deviation: DeviationPolicy,
    /// Each input is followed by a wait for quiescence.
    pub quiescent: bool,
    pub expects_refusals: bool,
}

/// The handling of a call that the model does not allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviationPolicy {
    /// Skip the call, and stop after the last step.
    Skip,
    /// As `Skip`, but first try the same call on other handles.
    Redirect,
    /// Skip the call, and continue to an accepting state after the last step.
    Resume,
    /// End Inconclusive, unless the replay is `BestEffort` and exactly one input can replace it.
    Substitute,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReplayStep {
    /// `output_symbols` are the handles that the call returned in the earlier run.
    Call {
        action: ActionId,
        arguments: Vec<Value>,
        output_symbols: Vec<Value>,
    },
    /// A call from a saved trace, with literals for arguments.
    Saved {
        action: String,
        arguments: Vec<String>,
    },
    Event {
        output_symbols: Vec<Value>,
    },
    /// An event that the model did not allow before the wait that follows.
    EarlyEvent,
    Wait(u64),
}

impl Replay {
    /// Returns the steps of `outcome`, including the failing one.
    pub(crate) fn from_outcome(
        specification: &dyn FiniteModel,
        test: &TestCase,
        outcome: &RunOutcome,
    ) -> Self {
        let log = &outcome.log;
        let create_step = |item, label: Option<LabelId>| match item {
            LogItem::Event(_) => {
                ReplayStep::Event { output_symbols: collect_output_symbols(specification, label) }
            }
            LogItem::Input(index) => match &log.inputs[index].input {
                Input::Wait(units) => ReplayStep::Wait(*units),
                Input::Call(call) => {
                    ReplayStep::call(&call.to_label(), collect_output_symbols(specification, label))
                }
            },
        };
        let mut steps: Vec<_> = log
            .list_entries_for_replay()
            .iter()
            .map(|entry| create_step(entry.item, entry.label))
            .collect();
        if let Some(units) = log.unsent_wait {
            steps.extend([ReplayStep::EarlyEvent, ReplayStep::Wait(units)]);
        } else if let Some(failure) = &outcome.failure {
            steps.extend(failure.item.map(|item| create_step(item, None)));
            if failure.kind == FailureKind::MissingEvent {
                steps.push(ReplayStep::Event { output_symbols: Vec::new() });
            }
        }
        let (quiescent, expects_refusals) = test.get_execution_mode();
        Self { steps, deviation: DeviationPolicy::Skip, quiescent, expects_refusals }
    }
}

impl ReplayStep {
    pub(crate) fn call(label: &Label, shown: Vec<Value>) -> Self {
        ReplayStep::Call {
            action: label.action,
            arguments: label.arguments.clone(),
            output_symbols: shown,
        }
    }

    pub(crate) fn has_output_symbols(&self) -> bool {
        matches!(self, ReplayStep::Call { output_symbols: shown, .. } | ReplayStep::Event { output_symbols: shown } if !shown.is_empty())
    }
}

/// Returns the handles and variables that the system outputs in the step `label`.
pub(crate) fn collect_output_symbols(
    specification: &dyn FiniteModel,
    label: Option<LabelId>,
) -> Vec<Value> {
    let mut symbols = Vec::new();
    let Some(id) = label else { return symbols };
    let label = specification.label(id);
    let input_count = if specification.kind(id).has_return() { label.arguments.len() } else { 0 };
    for value in label.values().skip(input_count) {
        value.has_matching_part(&mut |part| {
            symbols.extend((is_symbolic(part) && *part != Value::Any).then(|| part.clone()));
            false
        });
    }
    symbols
}

pub(crate) fn run_replay(driver: &mut Driver<'_>, replay: &Replay) -> Result<(), Failure> {
    let mut replayer =
        Replayer { driver, renamed_symbols: Vec::new(), replay, early_event_count: 0 };
    replayer.await_quiescence()?;
    for (index, replay_step) in replay.steps.iter().enumerate() {
        match replay_step {
            ReplayStep::Event { .. } if replay.quiescent => {}
            ReplayStep::Event { output_symbols: shown } => {
                replayer.receive_event(shown, index + 1 == replay.steps.len())?
            }
            ReplayStep::EarlyEvent => replayer.await_queued_event()?,
            ReplayStep::Call { .. } | ReplayStep::Saved { .. } | ReplayStep::Wait(_) => {
                replayer.send_input(replay_step)?
            }
        }
    }
    match replay.deviation {
        DeviationPolicy::Substitute if replay.quiescent => driver.judge_sequence_end(),
        _ if replay.quiescent => Ok(()),
        DeviationPolicy::Skip | DeviationPolicy::Redirect => {
            while replayer.receive_due_event()? {}
            if matches!(replay.steps.last(), Some(ReplayStep::Event { .. })) {
                driver.await_due_events()?;
            }
            driver.judge_end()
        }
        DeviationPolicy::Resume | DeviationPolicy::Substitute => finish_test(driver),
    }
}

struct Replayer<'s, 'a> {
    driver: &'s mut Driver<'a>,
    replay: &'s Replay,
    /// Original and current symbols. Skipping a step changes the numbers of later handles.
    renamed_symbols: Vec<(Value, Value)>,
    /// The number of events that were received before their replay steps.
    early_event_count: usize,
}

impl Replayer<'_, '_> {
    fn send_input(&mut self, replay_step: &ReplayStep) -> Result<(), Failure> {
        loop {
            let may_redirect = self.replay.deviation == DeviationPolicy::Redirect;
            let find_redirected_input =
                || may_redirect.then(|| self.find_input(replay_step, true))?;
            if let Some(input) = self.find_input(replay_step, false).or_else(find_redirected_input)
            {
                if self.receive_racing_event(&input)? {
                    continue;
                }
                if !self.driver.send_input(&input)? {
                    let last_entry = self.driver.connection.log.entries.last();
                    let has_received =
                        last_entry.is_some_and(|entry| matches!(entry.item, LogItem::Event(_)));
                    self.early_event_count += usize::from(has_received);
                    continue;
                }
                if let ReplayStep::Call { output_symbols: shown, .. } = replay_step {
                    self.record_renaming(shown);
                }
                return self.await_quiescence();
            }
            if !self.receive_due_event()? && !self.driver.poll_event(Duration::ZERO)? {
                return self.handle_disabled_input(replay_step);
            }
        }
    }

    /// Receives an event that arrives earlier than recorded, because it may make `input`
    /// unspecified.
    fn receive_racing_event(&mut self, input: &Input) -> Result<bool, Failure> {
        if self.replay.quiescent || !self.is_below_step_limit() || !self.driver.is_racy(input) {
            return Ok(false);
        }
        let is_shrinking =
            matches!(self.replay.deviation, DeviationPolicy::Skip | DeviationPolicy::Redirect);
        let timeout =
            if is_shrinking { Duration::ZERO } else { self.driver.get_optional_event_timeout() };
        let has_received = self.driver.poll_event(timeout)?;
        self.early_event_count += usize::from(has_received);
        Ok(has_received)
    }

    fn await_queued_event(&mut self) -> Result<(), Failure> {
        if !self.driver.has_queued_event() {
            self.driver.await_optional_event()?;
        }
        Ok(())
    }

    /// The limit is needed because a system may raise legal events indefinitely.
    fn is_below_step_limit(&self) -> bool {
        let limit = self.driver.settings.max_test_steps.saturating_add(2 * self.replay.steps.len());
        self.driver.connection.log.entries.len() < limit
    }

    fn await_quiescence(&mut self) -> Result<(), Failure> {
        if self.replay.quiescent { self.driver.await_quiescence() } else { Ok(()) }
    }

    /// If `is_last`, the event is the one that was wrong or missing in the earlier run.
    fn receive_event(&mut self, shown: &[Value], is_last: bool) -> Result<(), Failure> {
        if self.early_event_count > 0 && !is_last {
            self.early_event_count -= 1;
            return Ok(());
        }
        let driver = &mut *self.driver;
        let has_received = match is_last && driver.oracle.may_raise_event() {
            true => driver.expect_event()?,
            false => {
                let timeout = driver.settings.get_max_event_latency();
                self.receive_due_event()? || self.driver.poll_event(timeout)?
            }
        };
        if has_received {
            self.record_renaming(shown);
        }
        Ok(())
    }

    /// Receives an event if the model allows no input.
    fn receive_due_event(&mut self) -> Result<bool, Failure> {
        let specification = self.driver.specification;
        let is_due = self.driver.oracle.may_raise_event()
            && !self
                .driver
                .oracle
                .holds_for_all_candidates(&|state| specification.has_input(state));
        Ok(is_due && self.is_below_step_limit() && self.driver.expect_event()?)
    }

    fn record_renaming(&mut self, original_symbols: &[Value]) {
        let label = self.driver.connection.log.entries.last().and_then(|entry| entry.label);
        self.renamed_symbols.retain(|(old, _)| !original_symbols.contains(old));
        self.renamed_symbols.extend(
            original_symbols
                .iter()
                .cloned()
                .zip(collect_output_symbols(self.driver.specification, label)),
        );
    }

    fn find_input(&self, replay_step: &ReplayStep, on_any_handles: bool) -> Option<Input> {
        let (driver, specification) = (&*self.driver, self.driver.specification);
        let is_match: &dyn Fn(LabelId) -> bool = match replay_step {
            ReplayStep::Event { .. } | ReplayStep::EarlyEvent => return None,
            ReplayStep::Wait(units) => {
                return Some(Input::Wait(*units))
                    .filter(|wait| driver.oracle.is_enabled_for_all_candidates(wait));
            }
            ReplayStep::Call { action, arguments, .. } => {
                let mut get_renamed_symbol = |part: &Value| {
                    self.renamed_symbols
                        .iter()
                        .rfind(|(old, _)| old == part)
                        .map(|(_, new)| new.clone())
                };
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|value| value.replace_parts(&mut get_renamed_symbol))
                    .collect();
                &move |id| {
                    let label = specification.label(id);
                    let is_equivalent = |(left, right): (&Value, &Value)| {
                        left == right
                            || on_any_handles && erase_handles(left) == erase_handles(right)
                    };
                    label.action == *action
                        && label.arguments.iter().zip(&arguments).all(is_equivalent)
                }
            }
            ReplayStep::Saved { action, arguments } => &move |id| {
                is_named(specification, id, action)
                    && format_argument_literals(specification, specification.label(id))
                        == *arguments
            },
        };
        let steps = driver
            .oracle
            .get_candidates()
            .iter()
            .flat_map(|candidate| specification.state(candidate.state).steps);
        // A call that must be refused has no step in this state, but has a label in the table.
        let table = specification.as_graph().filter(|_| self.replay.expects_refusals);
        let other_labels = LabelId::range(table.map_or(0, |table| table.labels.len()));
        let labels = steps.map(|step| step.label).chain(other_labels);
        labels
            .filter(|label| is_match(*label))
            .map(|label| Input::from_label(specification, label))
            .find(|input| {
                (table.is_some() || driver.oracle.is_enabled_for_all_candidates(input))
                    && driver.oracle.resolve_arguments(input).is_some()
            })
    }

    fn handle_disabled_input(&mut self, replay_step: &ReplayStep) -> Result<(), Failure> {
        if self.replay.deviation != DeviationPolicy::Substitute {
            return Ok(());
        }
        let (driver, mut enabled_inputs) = (&mut *self.driver, Vec::new());
        let specification = driver.specification;
        driver.list_enabled_inputs(&mut enabled_inputs);
        let (name, text) = match replay_step {
            ReplayStep::Saved { action, arguments } => {
                (&action[..], format!("{action}({})", arguments.join(", ")))
            }
            _ => ("wait", "wait".into()),
        };
        let reject = |detail: &str| {
            let message =
                format!("the replay cannot take `{text}`: the model does not allow it here");
            Err(Failure::inconclusive(message + detail))
        };
        let is_same_action =
            |enabled_input: &EnabledInput| is_named(specification, enabled_input.step.label, name);
        if enabled_inputs.iter().any(is_same_action) {
            enabled_inputs.retain(is_same_action);
        }
        let Some(first) = enabled_inputs.first().filter(|_| !driver.settings.exact_replay) else {
            return reject("");
        };
        // A call has one `EnabledInput` for each of its possible results.
        let input = first.get_input(specification);
        let is_same_input =
            |enabled_input: &EnabledInput| enabled_input.get_input(specification) == input;
        if !enabled_inputs.iter().all(is_same_input) {
            return reject(", and `BestEffort` would have to choose among several steps");
        }
        driver.connection.log.has_left_plan = true;
        driver.send_input(&input)?;
        self.await_quiescence()
    }
}

fn erase_handles(value: &Value) -> Value {
    value.replace_parts(&mut |part| matches!(part, Value::Handle(..)).then_some(Value::Any))
}

fn is_named(specification: &dyn FiniteModel, label: LabelId, name: &str) -> bool {
    let action = specification.action(label);
    action.kind != ActionKind::Event && has_saved_name(action, name)
}

/// A trace names an overloaded action by its signature.
pub(crate) fn has_saved_name(action: &Action, name: &str) -> bool {
    if name.ends_with(')') { action.format_signature() == name } else { *action.name == *name }
}

/// Formats the arguments of `label` as in a saved trace.
pub(crate) fn format_argument_literals(
    specification: &dyn FiniteModel,
    label: &Label,
) -> Vec<String> {
    let parameters = specification.actions()[label.action.0 as usize].inputs();
    label
        .arguments
        .iter()
        .zip(parameters)
        .map(|(value, parameter)| value.format_literal(&parameter.ty))
        .collect()
}
