//! Writes test suites as Rust and as text listings.

#![warn(clippy::disallowed_methods)]

pub mod listing;
pub mod rust;
