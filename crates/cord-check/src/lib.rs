//! Resolves and type-checks Cord scripts.
//!
//! `passes` runs three stages. `declarations` builds the declaration tables. `models` and
//! `behaviors` then check models and machines against those tables, which they only read. Every
//! stage checks types, expressions and statements with a `BodyChecker` from `body`.

#![warn(clippy::disallowed_methods)]
#![allow(clippy::result_large_err, reason = "the error is a diagnostic, which is rare")]

mod behaviors;
mod body;
mod checked;
mod declarations;
mod messages;
mod models;
mod namespace;
mod passes;
mod reporter;
mod session;
pub mod switches;
pub mod symbols;
mod units;

use cord_model::Sources;
use cord_syntax::ParsedScript;

pub use checked::Checked;
pub use messages::find_closest_name;

/// Checks the scripts as one scope. `parsed` is in the order of `sources`. Each of `overrides`
/// replaces the value that the scripts give to a constant or a switch.
pub fn check(
    sources: &Sources,
    parsed: &[ParsedScript],
    overrides: &[(String, String)],
) -> Checked {
    passes::run_passes(sources, parsed, overrides, false)
}

/// Like [`check`], but also records definitions and references.
pub fn check_with_symbols(sources: &Sources, parsed: &[ParsedScript]) -> Checked {
    passes::run_passes(sources, parsed, &[], true)
}
