//! Lints that run on an explored graph and report problems in its script.

mod compositions;
mod errors;
mod omissions;
mod scenario_parts;
mod traces;
mod unreachable;

pub use compositions::warn_of_blocked_compositions;
pub use errors::{collect_state_errors, warn_of_dropped_errors};
pub use omissions::{
    warn_of_dead_ends, warn_of_no_acceptance, warn_of_parameter_expansion,
    warn_of_uncaptured_requirements, warn_of_unfired_rules,
};
pub use traces::describe_state_location;
pub use unreachable::warn_of_unreachable_parts;
