//! The system under test. The caller passes in the time, so it runs on any clock.

use std::time::Duration;

const FIRST_WAIT: Duration = Duration::from_millis(800);
const SECOND_WAIT: Duration = Duration::from_millis(1600);

pub enum Notice {
    Resent,
    GaveUp,
}

#[derive(Default)]
pub struct Sender {
    frame: Option<Frame>,
}

/// A frame that is not yet acknowledged.
struct Frame {
    since: Duration,
    is_repeat: bool,
}

impl Sender {
    pub fn send(&mut self, now: Duration) -> &'static str {
        let is_repeat = self.frame.as_ref().is_some_and(|frame| frame.is_repeat);
        let frame = Frame {
            since: now,
            is_repeat,
        };
        match self.frame.replace(frame) {
            Some(_) => "busy",
            None => "sent",
        }
    }

    pub fn acknowledge(&mut self) -> &'static str {
        match self.frame.take() {
            Some(_) => "done",
            None => "stray",
        }
    }

    /// Handles the next timeout, if it is due.
    pub fn poll(&mut self, now: Duration) -> Option<Notice> {
        let frame = self.frame.as_mut()?;
        if frame.is_repeat && now >= frame.since + SECOND_WAIT {
            self.frame = None;
            return Some(Notice::GaveUp);
        }
        if !frame.is_repeat && now >= frame.since + FIRST_WAIT {
            frame.since += FIRST_WAIT;
            frame.is_repeat = true;
            return Some(Notice::Resent);
        }
        None
    }
}
