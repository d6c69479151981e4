use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::generated::*;

pub struct System {
    /// The words of `BUGS`.
    bugs: Vec<String>,
    events: Events,
    job_count: usize,
    /// When the gate was opened, and the sum of the waits since. `None` while it is locked.
    opening: Option<(Instant, Duration)>,
    /// When the entry of `Put` expires.
    expiry: Option<Instant>,
    /// The request that the next `Ping` answers.
    pending_request: Option<i32>,
}

impl System {
    fn has_bug(&self, bug: &str) -> bool {
        self.bugs.iter().any(|injected| injected == bug)
    }

    /// Whether `bug` is enabled and has not yet occurred in this process.
    fn triggers_once(&self, bug: &str) -> bool {
        static HAS_OCCURRED: AtomicBool = AtomicBool::new(false);
        self.has_bug(bug) && !HAS_OCCURRED.swap(true, Ordering::SeqCst)
    }
}

impl Adapter for System {
    fn start(events: Events, _: &TestInfo) -> AdapterResult<Self> {
        let bugs = std::env::var("BUGS").unwrap_or_default();
        let bugs = bugs.split_whitespace().map(String::from).collect();
        Ok(Self { bugs, events, job_count: 0, opening: None, expiry: None, pending_request: None })
    }

    fn wait(&mut self, duration: Duration) {
        let is_real = self.has_bug("real_clock");
        if is_real {
            std::thread::sleep(duration);
        }
        assert!(self.opening.is_some() || !self.has_bug("idle_wait_panics"), "no timer");
        let Some((start, waited)) = self.opening else { return };
        let (elapsed, unit) = match is_real {
            true => (start.elapsed(), Duration::from_millis(10)),
            false => (waited + duration, Duration::from_secs(1)),
        };
        let timeout = unit * if self.has_bug("early") { 29 } else { 30 };
        self.opening = (elapsed < timeout).then_some((start, elapsed));
        if self.opening.is_none() && self.has_bug("chime") {
            self.events.closed();
        }
    }

    fn settled(&mut self) -> bool {
        !self.has_bug("unsettled")
    }
}

impl Actions for System {
    type Job = usize;

    fn pay(&mut self, order: i32) -> AdapterResult<()> {
        self.events.charged(order + i32::from(self.has_bug("wrong_charge")));
        for bug in &self.bugs {
            match bug.as_str() {
                "charged" => self.events.charged(order),
                "shipped" => self.events.shipped(order),
                "other_order" => self.events.shipped(order + 1),
                "data_lost" => self.events.data_lost(),
                _ => {}
            }
        }
        Ok(())
    }

    fn ship(&mut self, order: i32) -> AdapterResult<()> {
        self.events.shipped(order);
        Ok(())
    }

    fn submit(&mut self) -> AdapterResult<usize> {
        self.job_count += 1;
        Ok(self.job_count)
    }

    fn run(&mut self, job: &mut usize) -> AdapterResult<()> {
        self.events.finished(*job);
        if self.has_bug("same_job") {
            self.events.finished(*job);
        }
        if self.has_bug("next_job") {
            self.events.finished(*job + 1);
        }
        Ok(())
    }

    fn put(&mut self) -> AdapterResult<()> {
        self.expiry = Some(Instant::now() + Duration::from_millis(60));
        std::thread::sleep(Duration::from_millis(70));
        Ok(())
    }

    fn contains(&mut self) -> AdapterResult<bool> {
        Ok(self.expiry.is_some_and(|expiry| Instant::now() < expiry))
    }

    fn add(&mut self, a: i32, b: i32) -> AdapterResult<i32> {
        assert!(!self.triggers_once("add_panics"), "overflow");
        if self.triggers_once("add_fails") {
            return Err("disk full".into());
        }
        Ok(if self.triggers_once("wrong_sum") { 99 } else { a + b })
    }

    fn begin(&mut self) -> AdapterResult<()> {
        Ok(())
    }

    /// The task always ends just before it is canceled.
    fn cancel(&mut self) -> AdapterResult<()> {
        self.events.done();
        assert!(!self.triggers_once("cancel_panics"), "no task");
        if self.triggers_once("cancel_fails") { Err("no task".into()) } else { Ok(()) }
    }

    fn request(&mut self, id: i32) -> AdapterResult<()> {
        self.pending_request = Some(id).filter(|_| !self.has_bug("lost_reply"));
        Ok(())
    }

    fn ping(&mut self) -> AdapterResult<()> {
        self.pending_request.take().into_iter().for_each(|id| self.events.reply(id));
        Ok(())
    }

    fn coin(&mut self) -> AdapterResult<String> {
        let was_open = self.opening.replace((Instant::now(), Duration::ZERO)).is_some();
        Ok(if was_open { "refund" } else { "unlock" }.into())
    }

    fn push(&mut self) -> AdapterResult<String> {
        Ok(if self.opening.take().is_some() { "lock" } else { "alarm" }.into())
    }
}
