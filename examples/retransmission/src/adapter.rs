//! Connects the tests of `retransmission.cord` to a sender. They run on a virtual clock, or on the
//! real one if `REAL_CLOCK` is set.

mod sender;

use std::time::{Duration, Instant};

use self::sender::{Notice, Sender};
use crate::generated::*;

pub struct System {
    sender: Sender,
    clock: Clock,
    events: Events,
}

enum Clock {
    Virtual(Duration),
    Real(Instant),
}

impl Clock {
    fn now(&self) -> Duration {
        match self {
            Clock::Virtual(now) => *now,
            Clock::Real(start) => start.elapsed(),
        }
    }
}

impl Adapter for System {
    fn start(events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let clock = match std::env::var_os("REAL_CLOCK") {
            Some(_) => Clock::Real(Instant::now()),
            None => Clock::Virtual(Duration::ZERO),
        };
        Ok(Self {
            sender: Sender::default(),
            clock,
            events,
        })
    }

    fn wait(&mut self, duration: Duration) {
        match &mut self.clock {
            Clock::Virtual(now) => *now += duration,
            Clock::Real(_) => std::thread::sleep(duration),
        }
        while let Some(notice) = self.sender.poll(self.clock.now()) {
            match notice {
                Notice::Resent => self.events.resent(),
                Notice::GaveUp => self.events.gave_up(),
            }
        }
    }

    // The sender acts only when it is polled, so no test has to wait for a late event.
    fn settled(&mut self) -> bool {
        true
    }
}

impl Actions for System {
    fn send(&mut self) -> AdapterResult<String> {
        Ok(self.sender.send(self.clock.now()).into())
    }

    fn ack(&mut self) -> AdapterResult<String> {
        Ok(self.sender.acknowledge().into())
    }
}
