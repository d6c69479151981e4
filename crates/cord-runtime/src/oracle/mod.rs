//! Verdicts: compares observations with a model. Nothing here does I/O or reads a clock.

#![warn(clippy::disallowed_methods)]

pub mod conformance;
pub mod due_events;
pub mod event_queue;
pub mod explanation_search;
pub mod lag;
pub mod log;
pub mod reordering;
pub mod tracker;
