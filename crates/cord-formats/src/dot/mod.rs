//! Graphviz DOT: a writer for any graph, and a reader for Mealy machines.

mod label;
mod parser;
mod read;
mod tokens;
mod write;

pub use read::read;
pub use write::write;
