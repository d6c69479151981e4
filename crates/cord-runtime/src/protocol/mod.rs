//! The protocol of adapter processes.

pub mod json;
pub mod server;
pub mod stdout;
pub mod wire;
