//! The oracle judges a finished log against a model that cannot list its calls.

#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use cord_model::{Action, ActionId, StateFlags, Step};

use super::*;
use crate::oracle::log::SentInput;
use crate::{Answer, Bindings, Call, TooAmbiguous, Transitions};

/// `Add(n)` takes any `n`, and returns the sum so far. The sum is the state.
struct Accumulator {
    actions: [Action; 1],
    label: Label,
}

impl Model for Accumulator {
    fn actions(&self) -> &[Action] {
        &self.actions
    }

    fn initial(&self) -> &[StateId] {
        &[StateId(0)]
    }

    fn label(&self, _: LabelId) -> &Label {
        &self.label
    }

    fn has_deadline_waits(&self) -> bool {
        false
    }

    fn get_flags(&self, _: StateId) -> StateFlags {
        StateFlags { accepting: true, ..StateFlags::default() }
    }

    fn get_alternative(&self, _: StateId) -> u32 {
        0
    }

    fn has_transition(&self, _: StateId, kind: ActionKind) -> bool {
        kind == ActionKind::Call
    }

    fn has_input(&self, _: StateId) -> bool {
        true
    }

    fn is_enabled(&self, _: StateId, _: &Call) -> bool {
        true
    }

    fn apply_call(
        &self,
        state: StateId,
        bindings: &Bindings,
        call: &Call,
        answer: Option<&Answer>,
        transitions: &mut Transitions,
    ) -> Result<bool, TooAmbiguous> {
        let [Value::Int(addend)] = call.arguments[..] else { return Ok(false) };
        let sum = i128::from(state.0) + addend;
        if answer.is_some_and(|answer| answer.result == Value::Int(sum)) {
            transitions
                .push(Step { label: LabelId(0), target: StateId(sum as u32) }, bindings.clone());
        }
        Ok(true)
    }

    fn apply_event(
        &self,
        _: StateId,
        _: &Bindings,
        _: ActionId,
        _: &[Value],
        _: &mut Transitions,
    ) -> Result<(), TooAmbiguous> {
        Ok(())
    }

    fn visit_steps(&self, _: StateId, _: ActionKind, _: &mut dyn FnMut(Step)) {}

    fn requires_event(&self, _: StateId, _: &dyn Fn(&Label) -> bool) -> bool {
        false
    }
}

/// The index of the first rejected pair of an argument and a result.
fn find_rejected_call(calls: &[(i128, i128)]) -> Option<usize> {
    let label = Label::new(ActionId(0), vec![Value::Any]);
    let model = Accumulator { actions: [Action::built_in(ActionKind::Call)], label };
    let create_record = |&(argument, result): &(i128, i128)| {
        let call = Call { action: ActionId(0), arguments: Arc::new([Value::Int(argument)]) };
        let (arguments, reply) = (call.arguments.clone(), Some(Ok(Value::Int(result).into())));
        SentInput { reply, ..SentInput::new(Input::Call(call), arguments) }
    };
    let mut log = Log { inputs: calls.iter().map(create_record).collect(), ..Log::default() };
    let settings = Settings::from_switches(&Default::default()).unwrap();
    let mut oracle = Oracle::new(Tracker::new(&model, &settings), &settings, false);
    oracle.start(&mut log).unwrap();
    (0..calls.len()).find(|&index| {
        matches!(oracle.judge_input(&mut log, index).unwrap(), Judgment::Rejected(_))
    })
}

#[test]
fn a_finished_log_is_judged_without_enumerating_calls() {
    assert_eq!(find_rejected_call(&[(1_000_000, 1_000_000), (7, 1_000_007)]), None);
    assert_eq!(find_rejected_call(&[(1_000_000, 1_000_000), (7, 7), (0, 7)]), Some(1));
}
