//! Judges a recorded run from the meaning of each part of the model, without its graph.

use std::collections::BTreeSet;

use cord_model::Value;
use cord_runtime::{AdapterError, Input, Log, RunOutcome, SentInput};

use super::model::{Cancellation, ModelShape, Timer};
use super::system::{DONE, Environment, IMPOSSIBLE, JOB, STEP, TIME_UNIT, TIMER};

/// Whether no order of events and no timing makes the observations of `outcome` legal.
pub fn is_illegal(shape: &ModelShape, environment: Environment, outcome: &RunOutcome) -> bool {
    let log = &outcome.log;
    // A run with a retry reason stops immediately, so a missing event is not yet overdue.
    let has_retry_reason =
        outcome.failure.as_ref().is_some_and(|failure| failure.retry_reason.is_some());
    log.events.iter().any(|event| event.action == IMPOSSIBLE)
        || has_illegal_step(shape, log)
        || (0..log.inputs.len())
            .any(|index| is_illegal_timer_answer(shape, environment, log, index))
        || has_duplicate_event_before_wait(log)
        || (!has_retry_reason && lacks_due_event(shape, outcome))
}

fn get_result(sent: &SentInput) -> Option<usize> {
    match sent.reply.as_ref()?.as_ref().ok()?.result {
        Value::Int(result) => Some(result as usize),
        _ => None,
    }
}

fn is_call(sent: &SentInput, action: cord_model::ActionId, argument: i128) -> bool {
    matches!(&sent.input, Input::Call(call) if call.action == action)
        && sent.arguments[..] == [Value::Int(argument)]
}

fn has_illegal_step(shape: &ModelShape, log: &Log) -> bool {
    let mut states = BTreeSet::from([0]);
    log.inputs.iter().filter(|sent| is_call(sent, STEP, 0)).any(|sent| {
        let transitions = states.iter().flat_map(|&state: &usize| &shape.transitions[state]);
        let matching = transitions.filter(|(output, _)| Some(*output) == get_result(sent));
        states = matching.map(|(_, target)| *target).collect();
        states.is_empty() || matches!(sent.reply, Some(Err(AdapterError::Failed(_))))
    })
}

fn is_illegal_timer_answer(
    shape: &ModelShape,
    environment: Environment,
    log: &Log,
    index: usize,
) -> bool {
    if !is_call(&log.inputs[index], TIMER, 1) {
        return false;
    }
    let is_running = get_result(&log.inputs[index]) == Some(1);
    let Some(start) = log.inputs[..index].iter().rposition(|sent| is_call(sent, TIMER, 0)) else {
        return is_running;
    };
    // The calls that start the timer, and the query.
    let is_table = matches!(shape.timer, Timer::Table { .. });
    let is_boundary = |other: &usize| {
        [start, index].contains(other)
            || (is_table && matches!(log.inputs[*other].input, Input::Call(_)))
    };
    let boundaries: Vec<_> = (start..=index).filter(is_boundary).collect();
    let mut unit_ranges = boundaries.windows(2).map(|pair| {
        let inputs = &log.inputs[pair[0]..=pair[1]];
        let get_units =
            |sent: &SentInput| if let Input::Wait(units) = sent.input { units as usize } else { 0 };
        let min_units: usize = inputs.iter().map(get_units).sum();
        let elapsed = log.inputs[pair[1]].returned_at - inputs[0].sent_at;
        let real_units = elapsed.as_millis() as usize / TIME_UNIT;
        let max_units = match shape.timer {
            _ if !environment.is_clock_real => min_units,
            // The documented rounding to whole waits.
            Timer::Program { wait_units } => real_units.next_multiple_of(wait_units),
            Timer::Table { .. } | Timer::None => real_units,
        };
        (min_units, max_units)
    });
    match is_running {
        true => unit_ranges.any(|(min_units, _)| min_units >= shape.deadline),
        false => unit_ranges.all(|(_, max_units)| max_units < shape.deadline),
    }
}

/// A queued event is judged at the next wait. At the end it could be that of a future job.
fn has_duplicate_event_before_wait(log: &Log) -> bool {
    log.events.windows(2).any(|pair| {
        let mut later_inputs = log.inputs[pair[1].inputs_before_arrival..].iter();
        matches!(pair[0].arguments[0], Value::Handle(..))
            && pair[0].arguments == pair[1].arguments
            && later_inputs.any(|sent| matches!(sent.input, Input::Wait(_)))
    })
}

fn lacks_due_event(shape: &ModelShape, RunOutcome { log, .. }: &RunOutcome) -> bool {
    let start_count = log.inputs.iter().filter(|sent| is_call(sent, JOB, 0)).count();
    let done_count = log.events.iter().filter(|event| event.action == DONE).count();
    shape.jobs.is_some_and(|jobs| jobs.cancellation == Cancellation::Never)
        && done_count < start_count
}
