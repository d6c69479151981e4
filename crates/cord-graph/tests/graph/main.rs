//! Tests the graph algorithms against simple oracles.

#![allow(clippy::unwrap_used)]

mod constructs;
mod fixtures;
