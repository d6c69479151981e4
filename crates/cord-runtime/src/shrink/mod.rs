//! Replays a failing test and minimizes it.

pub mod replay;
pub mod sequence;
