//! Runs tours against simulated systems that resolve a model's choices at random.

use std::time::Duration;

use cord_graph::{RequirementGoal, restrict_to_requirements};
use cord_model::{ActionId, ActionKind, Graph, StateId, Step, Value};
use cord_runtime::{
    AdapterResult, Answer, Connection, EventSender, FailureKind, System, Verdict, execute_test,
};
use cord_testgen::tours::{TourOptions, generate_suite};
use fastrand::Rng;
use itertools::Itertools;

use crate::fixtures::generate_random_graph;

struct Simulation<'a> {
    graph: &'a Graph,
    state: StateId,
    rng: &'a mut Rng,
    events: EventSender,
    /// Whether the simulation stopped an unbounded series of events, and so deviated from the
    /// model.
    is_exhausted: bool,
    /// Whether every call of `B` returns a value that the model does not allow.
    is_faulty: bool,
    has_returned_wrong_value: bool,
}

impl Simulation<'_> {
    /// Takes uncontrollable steps until the system may be quiescent.
    fn run_until_quiescent(&mut self) {
        for _ in 0..40 {
            let steps = self.graph.steps(self.state);
            let kind = |step: &Step| self.graph.kind(step.label);
            let system_steps =
                steps.iter().filter(|step| !kind(step).is_controllable()).collect_vec();
            let may_be_quiescent = system_steps.len() < steps.len()
                && system_steps.iter().all(|step| kind(step) == ActionKind::Event);
            if system_steps.is_empty() || (may_be_quiescent && self.rng.bool()) {
                return;
            }
            let step = system_steps[self.rng.usize(..system_steps.len())];
            if kind(step) == ActionKind::Event {
                self.events.raise(self.graph.label(step.label).action, Vec::new());
            }
            self.state = step.target;
        }
        self.is_exhausted = true;
    }

    /// Whether an event is enabled, and no accepting state is reachable without events.
    fn owes_event(&self) -> bool {
        let is_event = |step: &Step| self.graph.kind(step.label) == ActionKind::Event;
        let mut reached = vec![self.state];
        for index in 0..self.graph.states().count() {
            let Some(&state) = reached.get(index) else { break };
            for step in self.graph.steps(state) {
                if !is_event(step) && !reached.contains(&step.target) {
                    reached.push(step.target);
                }
            }
        }
        self.graph.steps(self.state).iter().any(is_event)
            && !reached.iter().any(|&state| self.graph.flags(state).accepting)
    }
}

impl System for Simulation<'_> {
    fn call(&mut self, action: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        let steps = self.graph.steps(self.state).iter();
        let steps = steps.filter(|step| self.graph.label(step.label).action == action);
        let step = self
            .rng
            .choice(steps.collect_vec())
            .ok_or(std::io::Error::other("not allowed here"))?;
        self.state = step.target;
        self.run_until_quiescent();
        Ok(match self.graph.label(step.label).result.clone() {
            Value::Int(_) if self.is_faulty && &*self.graph.action(step.label).name == "B" => {
                self.has_returned_wrong_value = true;
                Value::Int(9)
            }
            Value::Any => Value::Int(self.rng.i128(0..3)),
            result => result,
        }
        .into())
    }

    fn wait(&mut self, _: Duration) -> AdapterResult<()> {
        Ok(())
    }

    fn settled(&mut self) -> bool {
        true
    }
}

#[test]
fn a_test_fails_if_and_only_if_the_system_returns_a_wrong_value() {
    let (mut rng, mut passed_count, mut detected_count) = (Rng::with_seed(1), 0, 0);
    for round in 0..900 {
        let labels = &["A", "B/0", "B/1", "C", "G/_", "G/1", "!E", "!F", "~"][..7 + round % 3];
        let (text, mut graph) = generate_random_graph(&mut rng, 6, 16, labels, true);
        for state in graph.states() {
            graph.flags_mut(state).accepting |= graph.steps(state).is_empty();
        }
        // Every fifth suite is generated from the result of `requirement coverage`.
        let kept = restrict_to_requirements(&graph, &RequirementGoal::default()).ok();
        let tested =
            kept.filter(|_| round % 5 == 0).map_or_else(|| graph.clone(), |kept| kept.graph);
        let options = TourOptions {
            long: round % 2 == 0,
            minimum_path_length: None,
            allow_undetermined: true,
        };
        let Ok((suite, _)) = generate_suite(tested, &options) else { continue };
        let suite = suite.to_runtime_suite(Default::default(), Default::default()).unwrap();
        for (test, is_faulty) in suite
            .iter_tests(0..suite.test_count())
            .take(8)
            .zip([false, false, true].into_iter().cycle())
        {
            let events = EventSender::default();
            let mut system = Simulation {
                graph: &graph,
                state: StateId(0),
                rng: &mut rng,
                events: events.clone(),
                is_exhausted: false,
                is_faulty,
                has_returned_wrong_value: false,
            };
            system.run_until_quiescent();
            let connection = Connection { system: &mut system, events: &events };
            let outcome = execute_test(&*suite.specification, &suite.settings, &test, connection);
            // A system that withholds a due event to the end is faulty too.
            let has_withheld_event = system.owes_event()
                && outcome
                    .failure
                    .as_ref()
                    .is_some_and(|failure| failure.kind == FailureKind::MissingEvent);
            if !system.is_exhausted && !has_withheld_event {
                assert_eq!(
                    outcome.get_verdict() == Verdict::Failed,
                    system.has_returned_wrong_value,
                    "round {round}: {text}\n{outcome:?}"
                );
                passed_count += usize::from(outcome.get_verdict() == Verdict::Passed);
                detected_count += usize::from(system.has_returned_wrong_value);
            }
        }
    }
    assert!(
        passed_count > 1000 && detected_count > 100,
        "{passed_count} passed, {detected_count} detected"
    );
}
