//! The command that starts an adapter process.

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::child::Child;

/// How to start an adapter.
pub struct Adapter<'a> {
    pub program: &'a str,
    pub arguments: &'a [String],
    /// How long a new process may take to answer its first request.
    pub start_timeout: Duration,
    /// Set by Ctrl-C.
    pub interrupted: &'a AtomicBool,
}

impl Adapter<'_> {
    pub(crate) fn spawn(&self) -> io::Result<Child> {
        Child::spawn(Command::new(self.program).args(self.arguments))
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}
