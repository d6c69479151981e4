//! A store and a queue with injected bugs, and the adapter process that serves them.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead};

use serde_json::{Value, json};

/// Each bug with its machine, from shallow to deep.
pub const BUGS: [(&str, &str); 10] = [
    ("Store", "an overwrite is lost"),
    ("Store", "a deleted key comes back with its old value"),
    ("Store", "the third overwrite of a key is lost"),
    ("Store", "a full store loses a key"),
    ("Store", "reads go wrong after 32 writes"),
    ("Queue", "a drained queue of 5 keeps a length of 1"),
    ("Queue", "the ring wraps wrongly at 16 pops"),
    ("Queue", "growing past 12 items drops one"),
    ("Queue", "growing past 24 items drops one"),
    ("Queue", "shrinking from 16 items to 4 drops one"),
];

/// The index of the bug that a write count triggers, and the variable that overrides that count.
pub const WRITE_COUNT_BUG: usize = 4;
pub const WRITE_THRESHOLD_VARIABLE: &str = "CORD_BENCHMARK_WEAR";

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Put(i32, i32),
    Get(i32),
    Delete(i32),
    Push(i32),
    Pop,
    Length,
}

#[derive(Clone, Debug, Default)]
pub struct System {
    /// An index into `BUGS`.
    pub bug: Option<usize>,
    entries: BTreeMap<i32, i32>,
    deleted: BTreeMap<i32, i32>,
    overwrites: BTreeMap<i32, usize>,
    writes: usize,
    write_threshold: usize,
    items: VecDeque<i32>,
    pops: usize,
    peak: usize,
}

impl System {
    pub fn with_bug(bug: Option<usize>) -> Self {
        Self { bug, write_threshold: 32, ..Self::default() }
    }

    pub fn call(&mut self, call: Call) -> Value {
        let has_bug = |bug| self.bug == Some(bug);
        match call {
            Call::Put(key, value) => {
                self.writes += 1;
                let count = self.overwrites.entry(key).or_default();
                *count = if self.entries.contains_key(&key) { *count + 1 } else { 0 };
                let old = self.deleted.remove(&key).filter(|_| has_bug(1));
                if !((has_bug(0) && *count > 0) || (has_bug(2) && *count == 3)) {
                    self.entries.insert(key, old.unwrap_or(value));
                }
                if has_bug(3) && self.entries.len() == 8 {
                    self.entries.pop_first();
                }
                Value::Null
            }
            Call::Get(key) => {
                let is_corrupted = has_bug(WRITE_COUNT_BUG) && self.writes >= self.write_threshold;
                json!(self.entries.get(&key).map(|value| value + i32::from(is_corrupted)))
            }
            Call::Delete(key) => json!(
                self.entries
                    .remove(&key)
                    .inspect(|value| _ = self.deleted.insert(key, *value))
                    .is_some()
            ),
            Call::Push(value) => {
                if !((has_bug(7) && self.items.len() == 12)
                    || (has_bug(8) && self.items.len() == 24))
                {
                    self.items.push_back(value);
                }
                self.peak = self.peak.max(self.items.len());
                Value::Null
            }
            Call::Pop => {
                let first = self.items.pop_front();
                self.pops += usize::from(first.is_some());
                if has_bug(9) && self.peak >= 16 && self.items.len() == 4 {
                    self.items.pop_back();
                }
                json!(first.map(|value| if has_bug(6) && self.pops == 16 { 0 } else { value }))
            }
            Call::Length => json!(self.items.len().max(usize::from(has_bug(5) && self.peak >= 5))),
        }
    }
}

pub fn serve(bug: Option<usize>) {
    let mut initial_system = System::with_bug(bug);
    if let Ok(writes) = std::env::var(WRITE_THRESHOLD_VARIABLE) {
        initial_system.write_threshold = writes.parse().unwrap();
    }
    let mut system = initial_system.clone();
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let argument = |index: usize| request["args"][index].as_i64().unwrap() as i32;
        let result = match request["action"].as_str() {
            Some("Put") => system.call(Call::Put(argument(0), argument(1))),
            Some("Get") => system.call(Call::Get(argument(0))),
            Some("Delete") => system.call(Call::Delete(argument(0))),
            Some("Push") => system.call(Call::Push(argument(0))),
            Some("Pop") => system.call(Call::Pop),
            Some(_) => system.call(Call::Length),
            None => {
                system = initial_system.clone();
                Value::Null
            }
        };
        println!("{{\"ok\":{result}}}");
    }
}
