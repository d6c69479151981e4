//! An implementation of a [`ModelShape`] on a simulated clock. Times are in milliseconds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use cord_model::{ActionId, Value};
use cord_runtime::{AdapterResult, Answer, Arrival, EventSender, Random, System};

use super::model::{Cancellation, ModelShape, Timer};

pub const TIME_UNIT: usize = 100;
const IDLE_TIME: usize = 10;

pub const STEP: ActionId = ActionId(0);
pub const JOB: ActionId = ActionId(1);
pub const TIMER: ActionId = ActionId(2);
pub const DONE: ActionId = ActionId(3);
pub const IMPOSSIBLE: ActionId = ActionId(4);
const EXPIRED: ActionId = ActionId(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    WrongOutput,
    WrongTimerAnswer,
    Panic,
    Error,
    ImpossibleEvent,
    DuplicateEvent,
    MissingEvent,
}

impl FaultKind {
    pub const ALL: [Self; 7] = [
        Self::WrongOutput,
        Self::WrongTimerAnswer,
        Self::Panic,
        Self::Error,
        Self::ImpossibleEvent,
        Self::DuplicateEvent,
        Self::MissingEvent,
    ];
}

#[derive(Clone, Copy, Debug)]
pub struct Environment {
    pub seed: u64,
    /// Whether the system's timer and waits use the test's clock.
    pub is_clock_real: bool,
    pub reports_settled: bool,
    pub max_call_time: usize,
    pub max_job_time: usize,
    pub max_event_latency: usize,
    pub fault: Option<FaultKind>,
    /// Otherwise it occurs only in the first run.
    pub is_fault_repeated: bool,
}

impl Environment {
    pub fn generate(random: &mut Random) -> Self {
        Self {
            seed: random.next_below(1 << 30) as u64,
            is_clock_real: random.next_below(4) > 0,
            reports_settled: random.next_below(2) == 0,
            max_call_time: [2, 40, 250][random.next_below(3)],
            max_job_time: [30, 300][random.next_below(2)],
            max_event_latency: [1, 40, 200][random.next_below(3)],
            fault: None,
            is_fault_repeated: false,
        }
    }
}

pub struct SimulatedSystem<'a> {
    shape: &'a ModelShape,
    environment: Environment,
    random: Random,
    events: EventSender,
    real_time: Arc<AtomicUsize>,
    virtual_time: usize,
    automaton_state: usize,
    /// The running job's event argument, and when it ends.
    job: Option<(Value, usize)>,
    job_count: u32,
    expiry: Option<usize>,
    /// Events in transit, each with the time of its delivery.
    in_transit: VecDeque<(usize, ActionId, Vec<Value>)>,
}

impl<'a> SimulatedSystem<'a> {
    pub fn start(
        shape: &'a ModelShape,
        mut environment: Environment,
        run_index: usize,
    ) -> (Self, EventSender) {
        environment.fault =
            environment.fault.filter(|_| run_index == 0 || environment.is_fault_repeated);
        let real_time = Arc::new(AtomicUsize::new(0));
        let clock = real_time.clone();
        let events =
            EventSender::with_clock(move || Duration::from_millis(clock.load(Relaxed) as u64));
        let system = Self {
            shape,
            environment,
            random: Random(environment.seed + run_index as u64),
            events: events.clone(),
            real_time,
            virtual_time: 0,
            automaton_state: 0,
            job: None,
            job_count: 0,
            expiry: None,
            in_transit: VecDeque::new(),
        };
        (system, events)
    }

    /// True at most once in a run.
    fn injects(&mut self, kind: FaultKind) -> bool {
        let is_injected = self.environment.fault == Some(kind) && self.random.next_below(2) == 0;
        self.environment.fault.take_if(|_| is_injected).is_some()
    }

    fn get_timer_time(&self) -> usize {
        if self.environment.is_clock_real {
            self.real_time.load(Relaxed)
        } else {
            self.virtual_time
        }
    }

    fn raise(&mut self, action: ActionId, arguments: Vec<Value>) {
        let latency = self.random.next_below(self.environment.max_event_latency);
        self.in_transit.push_back((self.real_time.load(Relaxed) + latency, action, arguments));
    }

    fn advance_clock(&mut self, duration: usize) {
        let now = self.real_time.fetch_add(duration, Relaxed) + duration;
        if let Some((job, _)) = self.job.take_if(|(_, end)| *end <= now) {
            if self.injects(FaultKind::DuplicateEvent) {
                self.raise(DONE, vec![job.clone()]);
            }
            if !self.injects(FaultKind::MissingEvent) {
                self.raise(DONE, vec![job]);
            }
        }
        let timer_time = self.get_timer_time();
        let has_expired = self.expiry.take_if(|expiry| *expiry <= timer_time).is_some();
        if has_expired && self.shape.timer == (Timer::Table { raises_event: true }) {
            self.raise(EXPIRED, vec![Value::Int(0); 2]);
        }
        while self.in_transit.front().is_some_and(|event| event.0 <= now) {
            let (_, action, arguments) = self.in_transit.pop_front().unwrap();
            self.events.raise(action, arguments);
        }
    }

    fn add_random_lag(&mut self) {
        let lag = self.random.next_below(self.environment.max_call_time) / 2;
        self.advance_clock(lag);
    }

    fn execute_call(&mut self, action: ActionId, argument: &Value) -> AdapterResult<Value> {
        let starts = *argument == Value::Int(0);
        let restarts_timer =
            matches!(self.shape.timer, Timer::Table { .. }) && self.expiry.is_some();
        if restarts_timer || (action == TIMER && starts) {
            self.expiry = Some(self.get_timer_time() + self.shape.deadline * TIME_UNIT);
        }
        match action {
            _ if action == STEP => self.take_transition(),
            _ if action == TIMER && starts => Ok(Value::Int(0)),
            _ if action == TIMER => {
                let is_inverted = self.injects(FaultKind::WrongTimerAnswer);
                Ok(Value::Int((self.expiry.is_some() != is_inverted).into()))
            }
            _ if starts => self.start_job(),
            _ => self.cancel_job(),
        }
    }

    fn take_transition(&mut self) -> AdapterResult<Value> {
        if self.injects(FaultKind::Panic) {
            // Unlike `panic!`, this prints no backtrace.
            std::panic::resume_unwind(Box::new("injected"));
        }
        if self.injects(FaultKind::Error) {
            return Err("injected".into());
        }
        if self.injects(FaultKind::ImpossibleEvent) {
            self.events.raise(IMPOSSIBLE, vec![Value::Int(0)]);
        }
        let transitions = &self.shape.transitions[self.automaton_state];
        let (output, target) = transitions[self.random.next_below(transitions.len())];
        self.automaton_state = target;
        let offset =
            if self.injects(FaultKind::WrongOutput) { 1 + self.random.next_below(2) } else { 0 };
        Ok(Value::Int(((output + offset) % 3) as i128))
    }

    fn start_job(&mut self) -> AdapterResult<Value> {
        // The test took a cancelled job's event for this one's, and so left the model.
        if self.job.is_some() {
            return Err("a job is running".into());
        }
        self.job_count += 1;
        let has_handles = self.shape.jobs.is_some_and(|jobs| jobs.has_handles);
        let job =
            if has_handles { Value::Handle("Job".into(), self.job_count) } else { Value::Int(0) };
        let end =
            self.real_time.load(Relaxed) + self.random.next_below(self.environment.max_job_time);
        self.job = Some((job.clone(), end));
        Ok(job)
    }

    fn cancel_job(&mut self) -> AdapterResult<Value> {
        let is_specified =
            self.shape.jobs.is_some_and(|jobs| jobs.cancellation == Cancellation::Always);
        match (self.job.take(), self.random.next_below(6)) {
            (Some(_), _) => Ok(Value::Int(1)),
            (None, choice) if is_specified || choice == 0 => Ok(Value::Int(0)),
            (None, 1) => Err("no job is running".into()),
            (None, _) => Ok(Value::Int(1)),
        }
    }
}

impl System for SimulatedSystem<'_> {
    fn call(&mut self, action: ActionId, arguments: &[Value]) -> AdapterResult<Answer> {
        self.add_random_lag();
        let result = self.execute_call(action, &arguments[0]);
        self.add_random_lag();
        result.map(Answer::from)
    }

    fn wait(&mut self, duration: Duration) -> AdapterResult<()> {
        let duration = duration.as_micros().div_ceil(1000) as usize;
        self.virtual_time += duration;
        self.advance_clock(if self.environment.is_clock_real { duration } else { 0 });
        if self.environment.is_clock_real && self.random.next_below(4) == 0 {
            self.add_random_lag();
        }
        Ok(())
    }

    fn settled(&mut self) -> bool {
        self.environment.reports_settled && self.job.is_none() && self.in_transit.is_empty()
    }

    fn idle(&mut self, _: Arrival) {
        self.advance_clock(IDLE_TIME);
    }
}
