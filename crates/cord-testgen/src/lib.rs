//! Generates test suites from behavior graphs. See [`io_machine`] for the automaton types that the
//! strategies use.

#![warn(clippy::disallowed_methods)]

pub mod covering;

pub mod complete;
pub mod io_machine;
pub mod reduction;
mod runnable;
pub mod separating;
mod suite;
pub mod tours;

pub use suite::{AbstractSuite, AbstractTests, InputSequences, Words};
