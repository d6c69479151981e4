//! Random models with hidden choices, walked against systems whose events cross calls and come late.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cord_model::*;
use cord_runtime::*;

use crate::support::{create_settings, parse_graph};

/// Each state takes every call, or else must raise an event that leads to one that does.
fn generate_model(random: &mut Random) -> Graph {
    let (stable_count, transient_count) = (2 + random.next_below(3), random.next_below(3));
    let mut states = Vec::new();
    for state in 0..stable_count + transient_count {
        let mut steps = vec!["*".to_string()];
        for call in ["A", "B"].iter().filter(|_| state < stable_count) {
            for _ in 0..1 + random.next_below(4) / 3 {
                steps.push(format!(
                    "{call}.0/{}>{}",
                    random.next_below(3),
                    random.next_below(stable_count + transient_count)
                ));
            }
        }
        if state >= stable_count || random.next_below(2) == 0 {
            steps.push(format!(
                "{}.{}>{}",
                ["E", "F"][random.next_below(2)],
                random.next_below(2),
                random.next_below(stable_count)
            ));
        }
        states.push(steps.join(" "));
    }
    parse_graph(&states.join(";"), &mut Vec::new())
}

struct RacingSystem<'a> {
    model: &'a dyn FiniteModel,
    state: StateId,
    random: Random,
    events: EventSender,
    /// Raised by the system, and not yet at the test.
    in_flight: Vec<LabelId>,
    calls: usize,
    /// The number of the call that returns a random result.
    faulty_call: Option<usize>,
}

impl RacingSystem<'_> {
    fn take_step(&mut self, predicate: &dyn Fn(&Label, ActionKind) -> bool) -> Option<LabelId> {
        let steps = self.model.state(self.state).steps.iter();
        let steps: Vec<_> = steps
            .filter(|step| predicate(self.model.label(step.label), self.model.kind(step.label)))
            .collect();
        let step = steps.get(self.random.next_below(steps.len()))?;
        self.state = step.target;
        Some(step.label)
    }

    fn raise_event(&mut self) {
        let event = self.take_step(&|_, kind| kind == ActionKind::Event);
        self.in_flight.extend(event);
    }

    fn deliver_events(&mut self) {
        for event in self.in_flight.drain(..).map(|label| self.model.label(label)) {
            self.events.raise(event.action, event.arguments.clone());
        }
    }
}

impl System for RacingSystem<'_> {
    fn call(&mut self, action: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        if self.random.next_below(3) == 0 {
            self.raise_event();
        }
        let label = loop {
            match self.take_step(&|label, _| label.action == action) {
                Some(label) => break label,
                None => self.raise_event(),
            }
        };
        if self.random.next_below(2) == 0 {
            self.deliver_events();
        }
        self.calls += 1;
        Ok(match self.faulty_call == Some(self.calls) {
            true => Value::Int(self.random.next_below(4) as i128).into(),
            false => self.model.label(label).result.clone().into(),
        })
    }

    fn wait(&mut self, _: Duration) -> AdapterResult<()> {
        Ok(())
    }

    fn settled(&mut self) -> bool {
        let mut steps = self.model.state(self.state).steps.iter();
        self.in_flight.is_empty()
            && steps.all(|step| self.model.kind(step.label) != ActionKind::Event)
    }

    fn idle(&mut self, arrival: Arrival) {
        // Few enough events that a test which looks for a late one runs out of them.
        if self.in_flight.is_empty() && self.random.next_below(4) > 0 {
            self.raise_event();
        }
        self.deliver_events();
        arrival.block();
    }
}

fn run_walk(seed: u64, faulty_call: Option<usize>, timeout: &str) -> (Graph, RunOutcome) {
    let mut random = Random(seed);
    let (model, events) = (generate_model(&mut random), EventSender::default());
    let mut system = RacingSystem {
        model: &model,
        state: StateId(0),
        random,
        events: events.clone(),
        in_flight: Vec::new(),
        calls: 0,
        faulty_call,
    };
    let test =
        TestCase::Walk { seed, guide: Arc::new(Mutex::new(CoverageGuide::new(&[], false, None))) };
    let settings = create_settings(&[
        ("PathDepthBound", "16"),
        ("ProceedControlTimeout", "0"),
        ("QuiescenceTimeout", timeout),
    ]);
    let outcome =
        execute_test(&model, &settings, &test, Connection { system: &mut system, events: &events });
    (model, outcome)
}

/// Tries every order of the calls and events that the model has and the barriers permit. With
/// `may_postpone`, an event may also follow a call that was sent after it had arrived.
fn is_legal(
    model: &dyn FiniteModel,
    log: &Log,
    may_postpone: bool,
    state: StateId,
    calls: usize,
    events: usize,
) -> bool {
    calls == log.inputs.len()
        || model.state(state).steps.iter().any(|step| {
            let matches_step = |item| {
                log.get_observed_label(item).unwrap().is_observably_equal(model.label(step.label))
            };
            let may_consume =
                log.events.get(events).is_some_and(|event| event.min_preceding_inputs <= calls);
            let may_call = may_postpone
                || log.events.get(events).is_none_or(|event| event.inputs_before_arrival > calls);
            (may_call
                && matches_step(LogItem::Input(calls))
                && is_legal(model, log, may_postpone, step.target, calls + 1, events))
                || (may_consume
                    && matches_step(LogItem::Event(events))
                    && is_legal(model, log, may_postpone, step.target, calls, events + 1))
        })
}

#[test]
fn a_conforming_system_never_fails() {
    let mut crossings = 0;
    for seed in 0..1500 {
        let (_, outcome) = run_walk(seed, None, "30000");
        assert_eq!(outcome.get_verdict(), Verdict::Passed, "seed {seed}: {outcome:?}");
        let order = outcome.log.entries.windows(2).map(|pair| (pair[0].item, pair[1].item));
        let crosses = |pair: &_| matches!(*pair, (LogItem::Event(event), LogItem::Input(call)) if outcome.log.events[event].inputs_before_arrival > call);
        crossings += order.filter(crosses).count();
    }
    assert!(crossings > 300, "only {crossings} events crossed a call");
}

#[test]
fn an_answer_is_wrong_exactly_when_no_order_allows_it() {
    let mut failures = 0;
    for seed in 0..300 {
        let (model, outcome) = run_walk(seed, Some(3), "4");
        // `is_legal` has no rule for a call that an event disabled.
        let (log, excuse) =
            (&outcome.log, outcome.failure.as_ref().and_then(|fault| fault.retry_reason));
        if excuse.is_some() || log.entries.iter().any(|entry| log.is_disabled_call(entry)) {
            continue;
        }
        let is_wrong = outcome.failure.is_some_and(|fault| fault.kind == FailureKind::WrongAnswer);
        assert_eq!(
            is_wrong,
            !is_legal(&model, &outcome.log, !is_wrong, StateId(0), 0, 0),
            "seed {seed}"
        );
        failures += usize::from(is_wrong);
    }
    assert!(failures > 50, "only {failures} injected results were rejected");
}
