//! Solves the evaluator's `Combination` goals with covering arrays.

use cord_eval::domains::CombinationSolver;
use cord_model::Diagnostic;
use cord_model::covering::Goals;
use cord_testgen::covering::CoveringSolver;

#[derive(Default)]
pub struct CoveringArraySolver(CoveringSolver);

impl CombinationSolver for CoveringArraySolver {
    fn select_rows(
        &self,
        goals: &Goals,
        is_allowed: &mut dyn FnMut(&[Option<u32>]) -> bool,
    ) -> Result<Vec<Vec<u32>>, Diagnostic> {
        self.0.generate_rows(goals, is_allowed)
    }
}
