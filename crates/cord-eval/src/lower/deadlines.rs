//! Decides whether the waits of a composed machine are the deadlines of its table.

use cord_model::ActionKind;
use cord_model::ir::Parallel;

use super::Lowering;
use crate::machine::GraphOperationKind;

impl Lowering<'_> {
    /// Whether each wait step lasts until a timeout, and every call restarts the clock. That holds
    /// if there is one timed table, it takes part in every step, and nothing else chooses a wait.
    pub(super) fn are_waits_deadlines(&self) -> bool {
        let (machine, control) = (&self.machine, &self.machine.control);
        if machine.graphs.iter().filter(|graph| graph.elapsed.is_some()).count() != 1 {
            return false;
        }
        let is_wait =
            |action: cord_model::ActionId| self.actions[action.0 as usize].kind == ActionKind::Wait;
        let has_own_waits = |kind: &GraphOperationKind| match kind {
            GraphOperationKind::Import { graph, .. } => {
                graph.labels.iter().any(|label| is_wait(label.action))
            }
            // A hidden call restarts the clock at an unknown time.
            GraphOperationKind::Hide { .. } => true,
            _ => false,
        };
        control.compositions.iter().all(|composition| composition.kind == Parallel::Synchronized)
            && !control.models.iter().flatten().any(|&action| is_wait(action))
            && !control.invocations.iter().any(|shape| is_wait(shape.action) && !shape.matches_all)
            && !machine.operations.iter().any(|operation| has_own_waits(&operation.kind))
    }
}
