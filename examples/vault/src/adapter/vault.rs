//! The system under test.

const ATTEMPTS: u8 = 3;

pub enum Answer {
    Opened,
    Denied,
    Ignored,
}

pub struct Vault {
    code: u32,
    alarm: Box<dyn Fn()>,
    is_open: bool,
    misses: u8,
}

impl Vault {
    pub fn new(code: u32, alarm: impl Fn() + 'static) -> Self {
        Self {
            code,
            alarm: Box::new(alarm),
            is_open: false,
            misses: 0,
        }
    }

    pub fn enter(&mut self, code: u32) -> Answer {
        if self.is_open {
            return Answer::Ignored;
        }
        if self.is_blocked() {
            return Answer::Denied;
        }
        if code == self.code {
            self.is_open = true;
            self.misses = 0;
            return Answer::Opened;
        }
        self.misses += 1;
        if self.is_blocked() {
            (self.alarm)();
        }
        Answer::Denied
    }

    pub fn close(&mut self) {
        self.is_open = false;
    }

    pub fn unblock(&mut self) {
        if self.is_blocked() {
            self.misses = 0;
        }
    }

    fn is_blocked(&self) -> bool {
        self.misses >= ATTEMPTS
    }
}
