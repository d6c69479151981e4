//! The readers and writers of graph files.

#![allow(clippy::unwrap_used)]

mod dot;
#[allow(dead_code, reason = "shared with the tests of cord-graph")]
#[path = "../../../cord-graph/tests/graph/fixtures.rs"]
mod fixtures;
mod json;
