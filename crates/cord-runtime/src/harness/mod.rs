//! The entry points that run a test and record its result.

pub mod detour;
pub mod exit_report;
pub mod report_directory;
pub mod rerun;
pub mod staleness;
pub mod test_executor;
pub mod test_target;
