//! Runs tests against adapter processes. The verdicts come from `cord-runtime`.

mod adapter;
mod child;
mod digest;
mod process;
mod protocol;
mod runner;
mod test_run;

pub use adapter::Adapter;
pub use test_run::{Progress, RunResult, Shard, StopReason, TestRun, TestSource};
