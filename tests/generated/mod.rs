//! The crates that `cordc build` writes.

mod escaping;
mod examples;
mod files;
mod linked_model;
mod projects;
mod running;
mod staleness;
mod types;
mod vendoring;

/// A small model, for tests that are about something else.
const COUNTER: &str = include_str!("fixtures/counter.cord");
const COUNTER_ADAPTER: &str = include_str!("fixtures/counter.rs");
