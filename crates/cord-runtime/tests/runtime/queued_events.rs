//! Events that are in the queue when a call is sent, or that arrive while it runs.

use std::sync::Arc;
use std::time::Duration;

use cord_model::{ActionId, ActionKind, EventSource, Graph, StateId, UnslicedModel, Value};
use cord_runtime::{
    AdapterResult, Answer, Connection, EventSender, FailureKind, LogItem, System, TestCase,
    Verdict, execute_test,
};

use crate::support::{create_actions, create_settings, parse_graph, parse_label, run_test};

/// Returns `machine` and a test that follows it. A `model_program` shares its state numbers with
/// `machine`; without one, `machine` is its own unsliced model.
fn create_test(machine: &str, model_program: Option<&str>) -> (Graph, TestCase) {
    let mut specification = parse_graph(machine, &mut Vec::new());
    let test = TestCase::Plan { plans: Arc::new(specification.clone()), start: StateId(0) };
    let event_sources = create_actions().into_iter().map(|action| match action.kind {
        ActionKind::Event => EventSource::Rule,
        _ => EventSource::Unknown,
    });
    specification.unsliced_model = Some(Arc::new(UnslicedModel {
        event_sources: event_sources.collect(),
        graph: model_program.map(|text| parse_graph(text, &mut Vec::new())),
        states: specification.states().collect(),
    }));
    (specification, test)
}

fn get_failure_kind(
    machine: &str,
    model_program: Option<&str>,
    answers: &str,
    policy: &str,
) -> Option<FailureKind> {
    let (specification, test) = create_test(machine, model_program);
    let switches = [("ProceedControlTimeout", "0"), ("LeftoverEvents", policy)];
    run_test(&specification, &test, answers, &switches).0.failure.map(|failure| failure.kind)
}

/// Raises `E` when `settled` is queried for the `raising_query`th time after the first call. Later
/// calls return whether it has not been raised yet.
struct FinishingSystem {
    events: EventSender,
    raising_query: usize,
    query_count: usize,
    call_count: usize,
}

impl System for FinishingSystem {
    fn call(&mut self, _: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        self.call_count += 1;
        Ok(Value::Int((self.query_count < self.raising_query).into()).into())
    }

    fn wait(&mut self, _: Duration) -> AdapterResult<()> {
        Ok(())
    }

    fn settled(&mut self) -> bool {
        self.query_count += usize::from(self.call_count > 0);
        if self.query_count == self.raising_query {
            let event = parse_label("E.0");
            self.events.raise(event.action, event.arguments);
        }
        self.query_count >= self.raising_query
    }
}

#[test]
fn an_allowed_event_is_consumed_before_the_next_call_whenever_it_arrives() {
    let (specification, test) = create_test("A.0/1>1; B.0/1>1 E.0>2; *", None);
    let settings = create_settings(&[("ProceedControlTimeout", "0")]);
    for raising_query in 1..12 {
        let events = EventSender::default();
        let mut system = FinishingSystem {
            events: events.clone(),
            raising_query,
            query_count: 0,
            call_count: 0,
        };
        let connection = Connection { system: &mut system, events: &events };
        let outcome = execute_test(&specification, &settings, &test, connection);
        assert_eq!(outcome.get_verdict(), Verdict::Passed, "query {raising_query}: {outcome:?}");
        assert_eq!(outcome.log.entries.last().unwrap().item, LogItem::Event(0));
    }
}

#[test]
fn a_race_does_not_mask_a_duplicate_event() {
    let machine = "A.0/0>1; B.0/1>2 E.0>2; *";
    let run = |answers| get_failure_kind(machine, None, answers, "FailIfImpossible");
    assert_eq!(run("=0 E.0; =1"), None);
    assert_eq!(run("=0 E.0; =0"), Some(FailureKind::Inconclusive));
    assert_eq!(run("=0 E.0 E.0; =1"), Some(FailureKind::WrongEvent));
    assert_eq!(run("=0 E.0 E.0; =0"), Some(FailureKind::WrongEvent));
}

#[test]
fn a_call_that_the_model_program_lacks_leaves_the_search_undecided() {
    let (machine, model_program) = ("A.0/0>1; B.7/1>2; *", "A.0/0>1; E.0>2; *");
    let answers = "=0 E.0 E.0; =1";
    assert_eq!(get_failure_kind(machine, Some(model_program), answers, "FailIfImpossible"), None);
}

#[test]
fn an_event_that_arrives_before_the_call_that_enables_it_fails() {
    let machine = "A.0/0>1; B.0/0>2; E.0>3; *";
    let run = |answers, policy| get_failure_kind(machine, None, answers, policy);
    for policy in ["FailIfImpossible", "Fail"] {
        assert_eq!(run("E.0 =0; =0", policy), Some(FailureKind::WrongEvent));
        assert_eq!(run("=0; E.0 =0", policy), None);
    }
    assert_eq!(run("E.0 =0; =0", "Ignore"), None);
}

#[test]
fn an_event_that_only_the_scenario_rejects_stays_queued() {
    let machine = "A.0/0>1; B.0/0>2; E.0>3; F.0>4; *";
    let run = |first_states, answers| {
        let model_program = format!("{first_states}; E.0>3; F.0>4; *; B.0/0>3 F.0>4; B.0/0>3");
        get_failure_kind(machine, Some(&model_program), answers, "FailIfImpossible")
    };
    assert_eq!(run("A.0/0>1; B.0/0>2 E.0>5", "E.0 F.0 =0; =0"), None);
    assert_eq!(run("A.0/0>1; B.0/0>2 E.0>6", "E.0 =0; F.0 =0"), None);
    assert_eq!(run("A.0/0>1; B.0/0>2 E.0>6", "E.0 F.0 =0; =0"), Some(FailureKind::WrongEvent));
    assert_eq!(run("A.0/0>1; ~", "E.0 F.0 =0; =0"), None);
}
