//! Algorithms on behavior graphs.

#![warn(clippy::disallowed_methods)]

mod accepting;
mod classes;
mod components;
mod derive;
mod determinize;
mod groups;
mod hide;
mod overlap;
mod path_matching;
mod requirements;
mod search;
pub mod time;
mod visit;

pub use accepting::{retain_accepting_paths, retain_testable_accepting_paths};
pub use classes::LabelClasses;
pub use derive::{DerivedGraph, build_growth_limit_error, compute_growth_limit, restrict_graph};
pub use determinize::{determinize_graph, has_hidden_system_choices, is_deterministic};
pub use groups::Groups;
pub use hide::{Hiding, hide_actions};
pub use path_matching::{MatchedPath, PathMatcher};
pub use requirements::{RequirementGoal, restrict_to_requirements};
pub use search::{
    NextHop, compute_next_hops, find_predecessors, find_reachable_states, find_shortest_path,
    find_shortest_trace,
};
pub use visit::GraphView;
