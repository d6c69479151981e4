//! Switches: their table, their typed values, and the set that a machine or a construct has.

#[cfg(feature = "ir")]
mod entries;
mod keywords;
#[cfg(feature = "ir")]
mod table;
#[cfg(feature = "ir")]
mod value;

#[cfg(feature = "ir")]
pub use entries::{Origin, SwitchEntry, Switches};
pub use keywords::*;
#[cfg(feature = "ir")]
pub use table::{Group, Switch, SwitchDefinition};
#[cfg(feature = "ir")]
pub use value::{SwitchValue, ValueKind, to_count};
