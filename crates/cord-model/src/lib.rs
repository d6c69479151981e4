//! The data types that cordc and its generated tests share.
//!
//! The feature `ir` adds the typed IR, spans and diagnostics. The feature `serde` gives actions
//! and types the JSON form of the graph format.

#![warn(clippy::disallowed_methods)]

mod action;
mod codec;
#[cfg(feature = "ir")]
pub mod covering;
#[cfg(feature = "ir")]
mod diagnostic;
mod graph;
pub mod graph_time;
mod id;
#[cfg(feature = "ir")]
pub mod ir;
mod label;
mod literal;
mod plural;
#[cfg(feature = "ir")]
mod source;
pub mod switches;
mod timeouts;
mod types;
mod unsliced_model;
mod value;

pub use action::{Action, ActionId, ActionKind, Mode, Parameter};
#[cfg(feature = "ir")]
pub use diagnostic::{Diagnostic, Severity};
pub use graph::{Graph, LabelId, StateId, Step};
pub use id::{Id, IdRange};
pub use label::{Label, SourceLine, StateFlags};
pub use plural::format_count;
#[cfg(feature = "ir")]
pub use source::{Encoding, FileId, Position, SourceFile, Sources, Span};
pub use timeouts::{Timeouts, insert_sorted, simulate_timeouts};
pub use types::{EnumMember, EnumType, IntType, Name, StructType, Type};
pub use unsliced_model::{EventSource, UnslicedModel};
pub use value::{MemberTag, Real, Value};
