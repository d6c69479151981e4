//! The language server for Cord scripts. It runs the compiler's own parser, checker and explorer.

mod analysis;
mod background;
mod features;
mod project;
mod server;
mod uri;

pub use server::{ExitKind, run_server};
