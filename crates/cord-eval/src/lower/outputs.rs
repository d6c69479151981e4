//! Analyzes the outputs of rules and `where` clauses, for applying a concrete step.

use cord_model::ir::{Body, Statement};
use cord_model::{Action, Mode};

use super::Lowering;
use crate::interpreter::Routine;

impl Lowering<'_> {
    /// Compiles the `where` clause of `action` without the guards that only generate its inputs.
    pub(super) fn compile_output_guards(&mut self, action: &Action, body: &Body) -> Routine {
        let is_input = |local: usize| {
            action.parameters.get(local).is_some_and(|parameter| parameter.mode.is_input())
        };
        let mut statements = body.statements.clone();
        statements.retain(|statement| {
            !matches!(statement, Statement::Require(_))
                || !self.compiler.find_free_locals(statement).into_iter().all(is_input)
        });
        self.compiler.compile_statements(&statements)
    }
}

/// Returns, for each parameter of `action` and then the result, whether it is an output that the
/// rule assigns at most once. `routine` is the compiled `body`.
pub(super) fn find_final_outputs(action: &Action, body: &Body, routine: &Routine) -> Vec<bool> {
    let is_final = |local: usize| {
        let mut tracker = AssignmentTracker { local, statement_count: 0 };
        // Any further assignment sets a part of the output.
        let assignment_count = routine
            .footprint
            .assigned_locals
            .iter()
            .filter(|&&assigned_local| assigned_local == local)
            .count();
        tracker.visit_block(&body.statements, false, false).is_some()
            && tracker.statement_count == assignment_count
    };
    let parameters = action.parameters.iter().enumerate();
    parameters
        .map(|(local, parameter)| parameter.mode == Mode::Out && is_final(local))
        .chain([true])
        .collect()
}

struct AssignmentTracker {
    local: usize,
    statement_count: usize,
}

impl AssignmentTracker {
    /// Returns whether the local may be assigned after `statements`, or `None` if it may be
    /// assigned twice. `may_jump` is true if a `break` may skip a `return`.
    fn visit_block(
        &mut self,
        statements: &[Statement],
        mut is_assigned: bool,
        may_jump: bool,
    ) -> Option<bool> {
        for statement in statements {
            let mut visit = |body: &[Statement], may_jump| {
                crate::with_stack(|| self.visit_block(body, is_assigned, may_jump))
            };
            is_assigned = match statement {
                Statement::If(_, then, otherwise) => {
                    visit(then, may_jump)? | visit(otherwise, may_jump)?
                }
                Statement::Either(branches) => branches
                    .iter()
                    .try_fold(false, |any, branch| Some(any | visit(branch, may_jump)?))?,
                Statement::Block(_, body) => visit(body, true)?,
                Statement::Loop(body, _) | Statement::ForEach(_, _, body) => {
                    visit(body, true).filter(|&after| after == is_assigned)?
                }
                Statement::Return(_) if !may_jump => false,
                Statement::SetOutput(local, _) | Statement::Choose(local, _)
                    if local.index() == self.local =>
                {
                    self.statement_count += 1;
                    (!is_assigned).then_some(true)?
                }
                _ => is_assigned,
            };
        }
        Some(is_assigned)
    }
}
