//! The file formats of behavior graphs, each reader beside its writer.
//!
//! JSON and DOT can be read and written. Mermaid and HTML are only written.

#![warn(clippy::disallowed_methods)]

mod captions;
pub mod dot;
pub mod html;
pub mod json;
pub mod mermaid;

pub use json::StateDetails;
