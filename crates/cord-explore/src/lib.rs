//! Explores Cord machines into behavior graphs.
//!
//! `search` builds the graph of all states that `cord-eval` can reach, `constructs` transforms
//! complete graphs, and `lints` reports the script problems that an explored graph reveals.

#![warn(clippy::disallowed_methods)]

mod bounds;
mod combinations;
mod constructs;
mod engine;
mod exploration;
mod import;
mod lints;
mod on_the_fly;
mod project;
mod search;
mod unsliced_model;

pub use exploration::{Exploration, build_suite, build_suite_with_states, explore};
pub use on_the_fly::{embed_machine, find_unreachable_parts, prepare_behavior};
pub use project::{Progress, Project, World};
