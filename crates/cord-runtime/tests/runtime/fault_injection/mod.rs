//! Random models with choices, events, handles and time, against systems with at most one injected
//! fault, under random lag and legal races. The clock is simulated, so every seed repeats exactly.

mod model;
mod reference_oracle;
mod system;

use std::cell::RefCell;
use std::collections::BTreeMap;

use cord_model::Graph;
use cord_runtime::{
    Connection, FiniteModel, Random, RetryReason, RunOutcome, Runner, Settings, TestCase,
    TestRecord, Verdict, execute_test,
};

use crate::support::judge_with_runner;
use model::{Cancellation, Jobs, ModelShape, Timer};
use reference_oracle::is_illegal;
use system::{Environment, FaultKind, SimulatedSystem};

const SWITCHES: [(&str, &str); 6] = [
    ("TimeUnit", "100"),
    ("QuiescenceTimeout", "3000"),
    ("ProceedControlTimeout", "20"),
    ("PathDepthBound", "50"),
    ("OnTheFlyGracePeriod", "10"),
    ("ShrinkTimeout", "0"),
];

/// Starts a simulated system for each run, and records the outcomes.
struct RecordingRunner<'a> {
    shape: &'a ModelShape,
    graph: Graph,
    environment: Environment,
    outcomes: RefCell<Vec<RunOutcome>>,
}

impl Runner for RecordingRunner<'_> {
    fn specification(&self) -> &dyn FiniteModel {
        &self.graph
    }

    fn run(&self, _: &str, test: &TestCase, settings: &Settings) -> RunOutcome {
        let run_index = self.outcomes.borrow().len();
        let (mut system, events) = SimulatedSystem::start(self.shape, self.environment, run_index);
        let connection = Connection { system: &mut system, events: &events };
        let outcome = execute_test(&self.graph, settings, test, connection);
        self.outcomes.borrow_mut().push(outcome.clone());
        outcome
    }
}

fn run_walk(shape: &ModelShape, environment: Environment) -> (TestRecord, Vec<RunOutcome>) {
    let (graph, outcomes) = (shape.build_graph(), RefCell::default());
    let runner = RecordingRunner { shape, graph, environment, outcomes };
    (judge_with_runner(&runner, None, &SWITCHES), runner.outcomes.into_inner())
}

#[test]
fn no_legal_run_fails() {
    let (mut race_count, mut lag_count, mut pass_count) = (0, 0, 0);
    for seed in 0..400 {
        let mut random = Random(seed);
        let (shape, environment) =
            (ModelShape::generate(&mut random), Environment::generate(&mut random));
        let (record, outcomes) = run_walk(&shape, environment);
        let context = format!("seed {seed}: {shape:?} {environment:?}\n{}", record.text);
        assert_ne!(record.verdict, Verdict::Failed, "{context}");
        for outcome in outcomes {
            assert!(!is_illegal(&shape, environment, &outcome), "{context}");
            match outcome.failure.and_then(|failure| failure.retry_reason) {
                Some(RetryReason::Race { .. }) => race_count += 1,
                Some(RetryReason::Lag) => lag_count += 1,
                retry_reason => assert_eq!(retry_reason, None, "{context}"),
            }
        }
        pass_count += usize::from(record.verdict == Verdict::Passed);
    }
    let counts = format!("{race_count} races, {lag_count} lags, {pass_count} passes");
    assert!(race_count > 10 && lag_count > 30 && pass_count > 300, "{counts}");
}

#[test]
fn every_illegal_run_fails_even_if_its_fault_occurs_once() {
    let mut detected_counts = BTreeMap::new();
    for seed in 0..800 {
        let mut random = Random(seed);
        let (shape, mut environment) =
            (ModelShape::generate(&mut random), Environment::generate(&mut random));
        let kind = FaultKind::ALL[random.next_below(FaultKind::ALL.len())];
        (environment.fault, environment.is_fault_repeated) =
            (Some(kind), random.next_below(3) == 0);
        let (record, outcomes) = run_walk(&shape, environment);
        if outcomes.iter().any(|outcome| is_illegal(&shape, environment, outcome)) {
            let context = format!("seed {seed}: {shape:?} {environment:?}\n{}", record.text);
            assert_eq!(record.verdict, Verdict::Failed, "{context}");
            *detected_counts.entry(kind).or_insert(0) += 1;
        }
    }
    let is_exercised = |kind| detected_counts.get(kind).is_some_and(|count| *count >= 3);
    assert!(FaultKind::ALL.iter().all(is_exercised), "{detected_counts:?}");
}

#[test]
fn an_event_that_a_call_can_cancel_is_never_overdue() {
    let jobs = Some(Jobs { has_handles: true, cancellation: Cancellation::WhileRunning });
    for seed in 0..20 {
        let mut random = Random(seed);
        let shape = ModelShape { jobs, timer: Timer::None, ..ModelShape::generate(&mut random) };
        // No job ever ends by itself, and one call may take longer than `QuiescenceTimeout`.
        let environment = Environment {
            max_call_time: 4_000,
            max_job_time: 1 << 40,
            ..Environment::generate(&mut random)
        };
        let (record, _) = run_walk(&shape, environment);
        assert_eq!(record.verdict, Verdict::Passed, "seed {seed}: {}", record.text);
    }
}
