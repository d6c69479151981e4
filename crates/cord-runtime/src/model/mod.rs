//! What the tests are judged against: the model traits, the suite and its settings.

pub mod codec;
pub mod enumeration;
pub mod finite_model;
#[cfg(feature = "ir")]
mod from_switches;
pub mod input;
pub mod interface;
pub mod known_failure;
#[cfg(feature = "eval")]
pub mod lazy;
#[cfg(feature = "eval")]
pub mod linked_model;
pub mod matching;
pub mod packed;
pub mod path_search;
pub mod settings;
pub mod suite;
