//! The domain solver: finds the values that arguments, choices and `let` variables can take.
//!
//! It runs the guards on the interpreter with those values unknown (`inference`, `guard`), which
//! yields a domain for each (`domain`), and then lists their combinations (`enumeration`, `goals`).

mod domain;
mod enumeration;
mod goals;
mod guard;
mod inference;
mod solver;

pub use domain::{DOMAIN_LIMIT, list_numbers};
pub use enumeration::ConstraintProblem;
pub use goals::{CombinationGoal, CombinationSolver, GoalKind};
pub use guard::{GuardConstraint, LinearExpression, VariablePath};
pub use inference::{DomainInference, LocalBinding, NO_UNKNOWN, UnknownId};
pub use solver::DomainSolver;
