//! Finds the cause of a failure.

pub mod diagnosis;
pub mod fault_localization;
pub mod mealy_table;
