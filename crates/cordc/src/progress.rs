//! A progress bar for long operations. indicatif draws it only if standard error is a terminal.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cord_explore::Progress;
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

/// The bar appears only after this delay.
const DELAY: Duration = Duration::from_millis(300);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct ExplorationProgressBar(ProgressBar);

impl ExplorationProgressBar {
    pub fn hidden() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} [{bar:24}] {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        Self(ProgressBar::hidden().with_style(style))
    }

    /// The bar fills as the states that were found are expanded.
    pub fn update(&self, Progress { states, expanded, steps }: Progress) {
        self.0.set_length(states as u64);
        self.0.set_position(expanded as u64);
        let [states, steps] = [states, steps].map(|count| HumanCount(count as u64));
        self.0.set_message(format!("{states} states, {steps} steps"));
    }

    /// Shows the bar while `work` runs. `work` must print nothing.
    pub fn show_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let (sender, receiver) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                let is_running_after =
                    |timeout| receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
                if is_running_after(DELAY) {
                    self.0.set_draw_target(ProgressDrawTarget::stderr());
                    while is_running_after(REDRAW_INTERVAL) {
                        self.0.tick();
                    }
                    self.0.finish_and_clear();
                    self.0.set_draw_target(ProgressDrawTarget::hidden());
                    self.0.reset();
                }
            });
            let _sender = sender;
            work()
        })
    }
}
