//! Running a test again: after a race, to shrink it, and to cover more.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cord_model::*;
use cord_runtime::*;

use crate::support::{judge_test, parse_graph, run_test};

const START: ActionId = ActionId(0);
const DONE: ActionId = ActionId(3);

/// `A` starts a job, `B` cancels it, and `E` says that it is done. In the open model `B` needs a
/// job that runs.
const CLOSED: &str = "* A.0/0>1 B.0/0>0; B.0/0>0 E.0>0";
const OPEN: &str = "* A.0/0>1; B.0/0>0 E.0>0";

/// One job in three is done just as it is cancelled.
struct Worker {
    events: EventSender,
    random: Random,
    is_running: bool,
    /// The number of the start that fails, counting from 1.
    failing_start: Option<usize>,
    starts: usize,
}

impl System for Worker {
    fn call(&mut self, action: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        let was_running = std::mem::replace(&mut self.is_running, action == START);
        self.starts += usize::from(action == START);
        if action == START && (was_running || self.failing_start == Some(self.starts)) {
            return Err("cannot start".into());
        }
        if was_running && self.random.next_below(3) == 0 {
            self.events.raise(DONE, vec![Value::Int(0)]);
        }
        Ok(Value::Int(0).into())
    }

    fn wait(&mut self, _: Duration) -> AdapterResult<()> {
        Ok(())
    }

    fn settled(&mut self) -> bool {
        false
    }
}

fn run_walk(model: &str, seed: u64, failing_start: Option<usize>) -> TestRecord {
    let switches =
        [("ProceedControlTimeout", "0"), ("QuiescenceTimeout", "1"), ("ShrinkTimeout", "0")];
    judge_test(parse_graph(model, &mut Vec::new()), None, &switches, &|run, events| {
        let random = Random(1000 * seed + run as u64);
        Box::new(Worker { events, random, is_running: false, failing_start, starts: 0 })
    })
}

#[test]
fn a_walk_passes_a_system_whose_events_cross_calls_that_return_nothing() {
    for seed in 0..50 {
        let record = run_walk(CLOSED, seed, None);
        assert_eq!((record.verdict, record.retries), (Verdict::Passed, 0), "{}", record.text);
        assert!(record.step_count >= 199);
        let record = run_walk(OPEN, seed, None);
        assert_eq!(record.verdict, Verdict::Passed, "{}", record.text);
    }
}

#[test]
fn a_bug_among_races_still_fails() {
    for seed in 0..50 {
        assert_eq!(run_walk(CLOSED, seed, Some(20)).verdict, Verdict::Failed, "seed {seed}");
    }
}

/// Answers `A` with an event once the test has waited for `delay`, but never from the third on.
struct SlowSystem {
    events: EventSender,
    calls: usize,
    /// How long a test must be willing to wait.
    delay: Duration,
    waited: Duration,
}

impl System for SlowSystem {
    fn call(&mut self, action: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        self.calls += usize::from(action == START);
        self.waited = Duration::ZERO;
        Ok(Value::Int(0).into())
    }

    fn wait(&mut self, _: Duration) -> AdapterResult<()> {
        Ok(())
    }

    fn settled(&mut self) -> bool {
        self.calls >= 3
    }

    fn idle(&mut self, arrival: Arrival) {
        let started = Instant::now();
        if self.waited >= self.delay {
            return self.events.raise(DONE, vec![Value::Int(0)]);
        }
        arrival.block();
        self.waited += started.elapsed();
    }
}

#[test]
fn shrinking_distinguishes_a_slow_event_from_a_missing_event() {
    let model = parse_graph("* A.0/0>1 B.0/0>0; E.0>0", &mut Vec::new());
    let record = judge_test(model, None, &[("ShrinkTimeout", "60000")], &|run, events| {
        let delay = Duration::from_millis(if run == 0 { 0 } else { 60 });
        Box::new(SlowSystem { events, calls: 0, delay, waited: Duration::ZERO })
    });
    assert_eq!((record.verdict, record.path.len()), (Verdict::Failed, 5), "{}", record.text);
}

#[test]
fn a_traversal_reaches_steps_beyond_the_walk_length() {
    let states: Vec<_> = (0..40).map(|state| format!("* B.1/0>{}", (state + 1) % 40)).collect();
    let model = parse_graph(&states.join(";"), &mut Vec::new());
    let guide = Arc::new(Mutex::new(CoverageGuide::new(&[], true, None)));
    let switches = [("GenerateDynamicTest", "true"), ("MaxTestSteps", "10")];
    let mut longest = 0;
    while guide.lock().unwrap().has_goals() {
        let test = TestCase::Walk { seed: 1, guide: guide.clone() };
        let (outcome, _) = run_test(&model, &test, &["=0"; 100].join(";"), &switches);
        longest = longest.max(outcome.log.inputs.len());
    }
    assert_eq!(longest, 40);
}
