//! Caches the results of tasks by the fields that they read, so that most states are expanded
//! without running any code.

mod execute;
pub(super) mod memo;
pub(super) mod projections;
pub(super) mod results;
