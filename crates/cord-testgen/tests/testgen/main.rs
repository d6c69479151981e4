//! Checks the test generators against simple oracles.

#![allow(clippy::unwrap_used)]

mod complete;
mod conformance;
mod covering;
#[path = "../../../cord-graph/tests/graph/fixtures.rs"]
mod fixtures;
mod reduction;
mod separating;
mod tables;
mod timed;
mod tours;

/// Returns the number of random cases for a test: `CORD_TEST_ROUNDS` if it is set, or else
/// `default`.
fn get_case_count(default: u64) -> u64 {
    std::env::var("CORD_TEST_ROUNDS").map_or(default, |rounds| rounds.parse().unwrap())
}
