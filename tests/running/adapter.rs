use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crate::generated::*;

/// The number of systems that are not yet dropped, and the number that were ever started.
static LIVE_COUNT: AtomicUsize = AtomicUsize::new(0);
static STARTED_COUNT: AtomicUsize = AtomicUsize::new(0);

pub struct System {
    bugs: String,
    number: usize,
    events: Events,
    entries: HashMap<i32, i32>,
    writes: usize,
    was_read: bool,
    files: [Option<i32>; 3],
    running: Arc<AtomicBool>,
    worker: Option<thread::JoinHandle<()>>,
}

impl System {
    fn has_bug(&self, bug: &str) -> bool {
        self.bugs.split(',').any(|injected| injected == bug)
    }
}

impl Adapter for System {
    fn start(events: Events, _: &TestInfo) -> AdapterResult<Self> {
        let bugs = std::env::var("BUGS").unwrap_or_default();
        if bugs == "start" {
            return Err("no database".into());
        }
        if LIVE_COUNT.fetch_add(1, SeqCst) > 0 && !bugs.contains("hang") {
            eprintln!("a system was not cleaned up");
        }
        if bugs.contains("sluggish") {
            thread::sleep(Duration::from_millis(700));
        }
        if bugs == "noise" {
            println!("this is not the protocol");
        }
        Ok(Self {
            bugs,
            number: STARTED_COUNT.fetch_add(1, SeqCst),
            events,
            entries: HashMap::new(),
            writes: 0,
            was_read: false,
            files: [None; 3],
            running: Arc::default(),
            worker: None,
        })
    }

    fn settled(&mut self) -> bool {
        self.worker.as_ref().is_none_or(|worker| worker.is_finished())
    }
}

impl Drop for System {
    fn drop(&mut self) {
        LIVE_COUNT.fetch_sub(1, SeqCst);
    }
}

impl Actions for System {
    type Job = usize;

    fn ask(&mut self, x: i32) -> AdapterResult<i32> {
        match self.bugs.trim_end_matches(",sluggish") {
            "value" => return Ok(7),
            "dead end" => return Ok(2),
            "silence" => {}
            "argument" => self.events.told(9),
            "action" => self.events.done(),
            "leftover" => (0..2).for_each(|_| self.events.told(x)),
            "background" => self.events.fail("the line is down"),
            "error" => return Err("disk full".into()),
            "excuse" => return Err(AdapterError::inconclusive("no licence")),
            "panic" => panic!("index out of range"),
            "hang" => thread::sleep(Duration::from_secs(1000)),
            _ => self.events.told(x),
        }
        Ok(x)
    }

    fn put(&mut self, key: i32, value: i32) -> AdapterResult<()> {
        self.writes += 1;
        if self.has_bug("hang late") && self.writes == 12 {
            thread::sleep(Duration::from_secs(1000));
        }
        self.entries.insert(key, value);
        Ok(())
    }

    fn get(&mut self, key: i32) -> AdapterResult<Option<i32>> {
        // A walk reads too early to trigger this bug, but shrinking removes those reads.
        let is_first = !std::mem::replace(&mut self.was_read, true);
        if self.has_bug("late") && is_first && (28..32).contains(&self.writes) {
            eprintln!("the second bug was met");
            return Ok(None);
        }
        if self.has_bug("phantom") && is_first && self.number > 0 && !self.entries.contains_key(&key) {
            eprintln!("the second bug was met");
            return Ok(Some(9));
        }
        let is_corrupted = self.writes >= 32 && (self.has_bug("worn") || (self.has_bug("flaky") && self.number == 0));
        Ok(self.entries.get(&key).map(|value| if is_corrupted { value + 1 } else { *value }))
    }

    fn open(&mut self) -> AdapterResult<usize> {
        let free = self.files.iter().rposition(Option::is_none).ok_or("illegal: too many files")?;
        self.files[free] = Some(0);
        Ok(free)
    }

    fn write(&mut self, job: &mut usize) -> AdapterResult<i32> {
        let has_several_files = self.has_bug("crowded") && self.files.iter().flatten().count() > 1;
        let size = self.files[*job].as_mut().ok_or("illegal: the file is closed")?;
        *size += 1;
        Ok(if has_several_files && *size == 3 { 0 } else { *size })
    }

    fn close(&mut self, job: usize) -> AdapterResult<()> {
        self.files[job].take().ok_or("illegal: the file is closed")?;
        Ok(())
    }

    fn begin(&mut self) -> AdapterResult<()> {
        self.running = Arc::new(AtomicBool::new(true));
        let (running, events, delay) = (self.running.clone(), self.events.clone(), self.number % 3);
        self.worker = Some(thread::spawn(move || {
            if running.swap(false, SeqCst) {
                // The event may reach the test well after `cancel` has seen its effect.
                thread::sleep(Duration::from_micros(100 * delay as u64));
                events.done();
            }
        }));
        Ok(())
    }

    fn cancel(&mut self) -> AdapterResult<bool> {
        let deadline = Instant::now() + Duration::from_millis(2);
        while self.number % 2 == 0 && self.running.load(SeqCst) && Instant::now() < deadline {
            thread::yield_now();
        }
        let was_running = self.running.swap(false, SeqCst);
        eprintln!("cancel: {was_running}");
        Ok(was_running && !self.has_bug("denial"))
    }
}
