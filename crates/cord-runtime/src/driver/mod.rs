//! Runs one test: does the I/O, reads the clock, and passes each observation to the oracle.

pub mod due_events;
pub mod exchange;
pub mod failure_explanation;
pub mod leftover_events;
pub mod pacing;
