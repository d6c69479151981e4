use std::hash::{DefaultHasher, Hash, Hasher};

use crate::generated::*;

const EVENT: i32 = 2;

pub struct System {
    /// Each has a state, an input, an output and the next state.
    rows: Vec<Vec<i32>>,
    state: i32,
    hasher: DefaultHasher,
    events: Events,
}

impl System {
    /// Applies a random row for `input`, and returns its output.
    fn apply_input(&mut self, input: i32) -> Option<i32> {
        let random = self.next_random();
        let rows: Vec<_> = self.rows.iter().filter(|row| row[..2] == [self.state, input]).collect();
        let row = rows.get(random % rows.len().max(1))?;
        self.state = row[3];
        Some(row[2])
    }

    fn next_random(&mut self) -> usize {
        self.hasher.write_u8(0);
        self.hasher.finish() as usize
    }
}

impl Adapter for System {
    fn start(events: Events, test: &TestInfo) -> AdapterResult<Self> {
        let row = |row: &str| row.split(' ').map(str::parse).collect::<Result<_, _>>();
        let rows = std::env::var("ROWS")?.split(',').map(row).collect::<Result<_, _>>()?;
        let mut hasher = DefaultHasher::new();
        (std::env::var("SEED")?, test.name()).hash(&mut hasher);
        Ok(Self { rows, state: 0, hasher, events })
    }

    fn settled(&mut self) -> bool {
        true
    }
}

impl Actions for System {
    fn ask(&mut self, input: i32) -> AdapterResult<i32> {
        let answer = self.apply_input(input).ok_or("the real state does not allow this call")?;
        loop {
            // Where a call is possible too, an event need not come.
            let may_be_quiescent = self.rows.iter().any(|row| row[0] == self.state && row[1] != EVENT);
            if may_be_quiescent && self.next_random().is_multiple_of(2) {
                return Ok(answer);
            }
            match self.apply_input(EVENT) {
                Some(word) => self.events.said(word),
                None => return Ok(answer),
            }
        }
    }
}
