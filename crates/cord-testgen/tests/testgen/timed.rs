//! Checks event-driven time against tick-based time, and runs suites on a virtual clock.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use cord_graph::time;
use cord_model::{ActionId, StateId, Value};
use cord_runtime::{
    AdapterResult, Answer, Connection, EventSender, Settings, System, TestCase, Verdict,
    execute_test,
};
use cord_testgen::AbstractSuite;
use cord_testgen::reduction::{self, ReductionOptions};
use cord_testgen::separating::{self, Faults, SeparatingOptions};
use cord_testgen::tours::{self, TourOptions};
use fastrand::Rng;

use crate::tables::{Input, Table, Timing};

#[test]
fn waiting_agrees_with_ticks() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let table =
            Table::random(random, 4, 1, Timing::Silent).with_faults(random, 3, Timing::Silent);
        let (graph, first, second) = (table.to_graph(), random.u64(..6), random.u64(..60));
        let timed_states = time::advance_time(&graph, StateId(0), 0, first).into_iter();
        let timed_states = timed_states
            .flat_map(|(state, elapsed)| time::advance_time(&graph, state, elapsed, second));
        let ticked = table.compute_responses((0, 0), Input::Wait(first + second));
        assert_eq!(
            timed_states.map(|(state, _)| state.index()).collect::<BTreeSet<_>>(),
            ticked.into_iter().map(|(_, (state, _))| state).collect(),
            "seed {seed}"
        );
    }
}

#[test]
fn a_long_wait_skips_whole_cycles() {
    let graph = Table::parse(&["x/0 | 2>1", "x/0 | 3>0"]).to_graph();
    assert_eq!(time::advance_time(&graph, StateId(0), 1, 5_000_000_000_000_003), [(StateId(1), 2)]);
}

/// Simulates a table, and resolves its choices at random.
struct Simulation<'a> {
    table: &'a Table,
    timed_state: (usize, u64),
    random: &'a mut Rng,
    events: EventSender,
}

impl Simulation<'_> {
    fn apply_input(&mut self, input: Input) -> usize {
        let responses = self.table.compute_responses(self.timed_state, input);
        let (output, timed_state) = self.random.choice(responses).unwrap();
        self.timed_state = timed_state;
        output
    }
}

impl System for Simulation<'_> {
    fn call(&mut self, action: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        let output = self.apply_input(Input::Call(action.0 as usize));
        Ok(Value::String(["x", "y", "z"][output].into()).into())
    }

    fn wait(&mut self, duration: Duration) -> AdapterResult<()> {
        for _ in 0..self.apply_input(Input::Wait(duration.as_secs())) {
            self.events.raise(ActionId(self.table.count_inputs() as u32 + 1), Vec::new());
        }
        Ok(())
    }

    fn settled(&mut self) -> bool {
        true
    }
}

/// Runs each test once and returns the verdicts. A time unit is one second.
fn run_suite(suite: &AbstractSuite, table: &Table, random: &mut Rng) -> Vec<Verdict> {
    let settings = Settings { time_unit: Duration::from_millis(1000), ..Settings::default() };
    let suite = suite.to_runtime_suite(Default::default(), settings).unwrap();
    let suite = cord_runtime::Suite::decode(&suite.encode()).unwrap();
    let random = RefCell::new(random);
    let mut run_once = |test: &TestCase| {
        let (events, random) = (EventSender::default(), &mut **random.borrow_mut());
        let system = &mut Simulation { table, timed_state: (0, 0), random, events: events.clone() };
        execute_test(
            &*suite.specification,
            &suite.settings,
            test,
            Connection { system, events: &events },
        )
    };
    let verdict = |test| match test {
        TestCase::Counting { start, counting } => {
            counting.run_tests(&*suite.specification, &start, &mut run_once).1.get_verdict()
        }
        test => run_once(&test).get_verdict(),
    };
    suite.iter_tests(0..suite.test_count()).map(verdict).collect()
}

#[test]
fn one_run_fails_every_separable_system_and_no_reduction() {
    let mut detected_count = 0;
    for seed in 0..90 {
        let random = &mut Rng::with_seed(seed);
        let timing = [Timing::Untimed, Timing::Silent, Timing::WithEvents][seed as usize % 3];
        let specification = Table::random(random, 3, 2, timing);
        let faults = specification.clone().with_faults(random, 2, timing);
        let fault_domain = Faults::Machine("Faults".into(), faults.to_graph().into());
        let options = SeparatingOptions::new(fault_domain);
        let Ok(suite) = separating::generate_suite(specification.to_graph(), &options) else {
            continue;
        };
        for system in specification.list_submachines() {
            let verdicts = run_suite(&suite, &system, random);
            assert!(
                verdicts.iter().all(|&verdict| verdict == Verdict::Passed),
                "seed {seed}: {system:?}"
            );
        }
        for system in faults.list_submachines().filter(|system| specification.is_separable(system))
        {
            assert!(
                run_suite(&suite, &system, random).contains(&Verdict::Failed),
                "seed {seed}: {system:?}"
            );
            detected_count += 1;
        }
    }
    assert!(detected_count > 200);
}

#[test]
fn tours_of_timed_machines_never_fail_a_reduction() {
    for seed in 0..120 {
        let random = &mut Rng::with_seed(seed);
        let specification =
            Table::random(random, 3, 2, [Timing::Silent, Timing::WithEvents][seed as usize % 2]);
        let options =
            TourOptions { long: seed % 4 < 2, allow_undetermined: true, ..TourOptions::default() };
        let (suite, _) = tours::generate_suite(specification.to_graph(), &options).unwrap();
        for system in specification.list_submachines() {
            assert!(
                !run_suite(&suite, &system, random).contains(&Verdict::Failed),
                "seed {seed}: {system:?}"
            );
        }
    }
}

#[test]
fn tours_detect_a_late_and_a_lost_timeout() {
    let gate = |timeout: &str| Table::parse(&["x/1 |", &format!("y/1 | {timeout}")]);
    for long in [false, true] {
        let options = TourOptions { long, ..TourOptions::default() };
        let (suite, _) = tours::generate_suite(gate("3>0").to_graph(), &options).unwrap();
        let verdicts = |timeout| run_suite(&suite, &gate(timeout), &mut Rng::with_seed(0));
        assert!(verdicts("3>0").iter().all(|&verdict| verdict == Verdict::Passed));
        assert!(
            verdicts("4>0").contains(&Verdict::Failed) && verdicts("").contains(&Verdict::Failed)
        );
    }
}

#[test]
fn state_counting_detects_a_non_separable_fault() {
    let specification = Table::parse(&["x/1 y/1 | x/1 y/1 |", "x/1 | x/1 |"]);
    let system =
        Table::parse(&["x/1 y/2 | x/1 y/2 |", "y/3 | x/3 |", "x/3 | y/3 |", "x/3 | x/3 |"]);
    let options = ReductionOptions { extra_states: 2, ..ReductionOptions::default() };
    let suite = reduction::generate_suite(specification.to_graph(), &options).unwrap();
    let random = &mut Rng::with_seed(0);
    assert!(
        run_suite(&suite, &specification, random).iter().all(|&verdict| verdict == Verdict::Passed)
    );
    assert!(run_suite(&suite, &system, random).contains(&Verdict::Failed));
}

/// Returns `y` within 60 ms of a call and `x` otherwise. Its clock is real or virtual, and its
/// first wait takes 200 ms regardless of the requested duration.
struct StallingSystem {
    is_real: bool,
    has_stalled: bool,
    since_call: Option<Duration>,
}

impl System for StallingSystem {
    fn call(&mut self, _: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        let is_open =
            self.since_call.replace(Duration::ZERO).is_some_and(|elapsed| elapsed.as_millis() < 60);
        Ok(Value::String(if is_open { "y" } else { "x" }.into()).into())
    }

    fn wait(&mut self, requested: Duration) -> AdapterResult<()> {
        let stalls = !std::mem::replace(&mut self.has_stalled, true);
        let slept =
            if stalls { Duration::from_millis(200) } else { requested * u32::from(self.is_real) };
        std::thread::sleep(slept);
        self.since_call =
            self.since_call.map(|time| time + if self.is_real { slept } else { requested });
        Ok(())
    }

    fn settled(&mut self) -> bool {
        true
    }
}

#[test]
fn a_stalled_host_does_not_fail_a_correct_system() {
    let [gate, early] =
        ["3>0", "2>0 3>0"].map(|timeouts| Table::parse(&["x/1 |", &format!("y/1 | {timeouts}")]));
    let faults = Faults::Machine("Early".into(), early.to_graph().into());
    let options = SeparatingOptions::new(faults);
    let settings = Settings { time_unit: Duration::from_millis(20), ..Settings::default() };
    let suite = separating::generate_suite(gate.to_graph(), &options).unwrap();
    let suite = suite.to_runtime_suite(Default::default(), settings).unwrap();
    let test = suite.iter_tests(0..1).next().unwrap();
    for (is_real, verdict) in [(false, Verdict::Passed), (true, Verdict::Inconclusive)] {
        let system = &mut StallingSystem { is_real, has_stalled: false, since_call: None };
        let connection = Connection { system, events: &EventSender::default() };
        assert_eq!(
            execute_test(&*suite.specification, &suite.settings, &test, connection).get_verdict(),
            verdict
        );
    }
}
