//! Chooses the inputs of a test.

pub mod coverage_guide;
pub mod deadline_probes;
pub mod execute;
pub mod input_weights;
pub mod random;
pub mod state_counting;
pub mod termination;
pub mod walk;
