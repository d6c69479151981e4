//! Graphs as JSON, with each call and its return as two steps. `docs/graphs.md` has the format.

mod convert;
mod file;
mod infer;
mod read;
mod signatures;
mod term;
mod validate;
mod write;

pub use read::read;
pub use write::{StateDetails, write};

const VERSION: u64 = 1;
