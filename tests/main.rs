//! End-to-end tests: they run the real binary, and compile and run the crates that it writes.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod bad_input;
mod command_line;
mod compatibility;
mod complete_suites;
mod corpus;
mod editor;
mod endings;
mod exploring;
mod formatter;
mod fuzzed_scripts;
mod generated;
mod graph_formats;
mod hidden_choices;
mod ineffective_switches;
mod installing;
mod language;
mod manual;
mod overwriting;
mod real_systems;
mod run_outcomes;
mod running;
mod separating;
mod snapshots;
pub mod support;
