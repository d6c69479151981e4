//! Evaluates the typed IR of a Cord machine, one transition at a time.
//!
//! [`lower`] translates a machine to terms ([`control`]) and closures ([`compile`]). The closures
//! run on the [`interpreter`] over packed states ([`values`]), and [`domains`] generates their
//! arguments. [`step`] computes the transitions of one state. [`Stepper`] is the interface for
//! tests; the explorer uses the modules directly.

#![warn(clippy::disallowed_methods)]

mod alternatives;
mod behavior;
pub mod compile;
pub mod control;
pub mod domains;
mod embedded;
mod explored_graph;
pub mod interpreter;
pub mod lower;
pub mod machine;
mod source_map;
mod stack;
pub mod step;
mod stepper;
pub mod values;

pub use alternatives::AlternativeInterner;
pub use behavior::{Behavior, State};
pub use embedded::EmbeddedModel;
pub use explored_graph::{ExploredGraph, SuiteOrigin};
pub use source_map::SourceMap;
pub use stack::{StackGuard, set_stack_guard, with_stack};
pub use step::ObservedReturn;
pub use stepper::{StateExpansion, Stepper, Transition};

pub type DiagnosticResult<T> = Result<T, Vec<cord_model::Diagnostic>>;

/// The stack size in bytes for the most deeply nested script, excluding its function calls.
pub const BASE_STACK_SIZE: usize = 64 << 20;
