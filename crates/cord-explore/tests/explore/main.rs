//! The explorer, from script text to graphs, against oracles and worked examples.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod apply;
mod arguments;
mod behaviors;
mod bounds;
mod embedding;
mod lints;
mod models;
mod operators;
mod support;
mod values;
