//! Turns Cord scripts on disk into a Rust test crate.
//!
//! A build script needs only [`generate`] or [`BuildScript`]. The other items are for the CLI.

mod build;
mod build_script;
mod dependency;
mod manifest;
mod source_record;
mod update;
mod vendor;

pub use build::{BuildOutput, Destination, build};
pub use build_script::{BuildScript, generate};
pub use update::Update;
