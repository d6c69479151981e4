//! Tests of the runtime on graphs written by hand, and on random ones.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod clocks;
mod crossing;
mod fault_injection;
mod formats;
mod leftover_events;
mod queued_events;
mod repeating;
mod support;
mod verdicts;
