//! Enumerates the joint assignments of a set of unknowns by backtracking. After each assignment,
//! inference narrows the remaining domains, so constraints prune the search and domains may depend
//! on each other.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use cord_model::Diagnostic;

use super::domain::DOMAIN_LIMIT;
use super::{DomainSolver, UnknownId};
use crate::interpreter::{EvalResult, Interpreter, Interrupt};
use crate::values::{PartialValue, Word};

/// Up to this product size, exhaustive enumeration is cheaper than pruning.
const MAX_UNPRUNED_PRODUCT: usize = 64;
/// The maximum number of values that one search may try.
const TRIAL_LIMIT: usize = 5 * DOMAIN_LIMIT;

#[derive(Clone, Copy)]
pub struct ConstraintProblem<'s> {
    pub unknowns: &'s [UnknownId],
    pub guards: &'s dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    /// Whether an unknown without a finite domain, such as an output, may remain unassigned.
    pub allows_unassigned: bool,
    /// Whether the tester chooses the values, so that `Combination` may omit rows.
    pub applies_combinations: bool,
    /// Checks a complete row more precisely than `guards` can.
    pub row_filter: Option<AssignmentFilter<'s>>,
}

type AssignmentFilter<'s> = &'s dyn Fn(&mut Interpreter<'_>, &[PartialValue]) -> EvalResult<bool>;

impl<'s> ConstraintProblem<'s> {
    pub fn new(
        unknowns: &'s [UnknownId],
        guards: &'s dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    ) -> Self {
        Self {
            unknowns,
            guards,
            allows_unassigned: false,
            applies_combinations: false,
            row_filter: None,
        }
    }
}

/// An unassigned unknown, with its values if its domain is finite.
pub(super) type Column = (UnknownId, Option<Vec<Word>>);

type AssignmentVisitor<'v> =
    &'v mut dyn FnMut(&mut DomainSolver<'_, '_>) -> EvalResult<ControlFlow<()>>;

impl DomainSolver<'_, '_> {
    /// Lists rows of values for `problem.unknowns`. Guards that need a concrete run may still
    /// reject some.
    pub fn enumerate_assignments(
        &mut self,
        problem: &ConstraintProblem<'_>,
    ) -> EvalResult<Vec<Vec<PartialValue>>> {
        let Some(columns) = self.infer_columns(problem)? else { return Ok(Vec::new()) };
        if problem.applies_combinations
            && compute_product_size(&columns) > 1
            && (self.interpreter.code.expansion.is_pairwise
                || self.interpreter.inference.has_goals())
            && let Some(combination_solver) = &self.interpreter.code.combination_solver
        {
            return self.select_covering_rows(problem, columns, &**combination_solver);
        }
        let (limit, mut rows) = (
            self.interpreter.code.expansion.limit.filter(|_| problem.applies_combinations),
            Vec::new(),
        );
        let mut visit = |solver: &mut DomainSolver<'_, '_>| {
            if limit.is_some() && !solver.is_row_allowed(problem)? {
                return Ok(ControlFlow::Continue(()));
            }
            if limit == Some(rows.len()) {
                solver.interpreter.code.limit_reached.store(true, Ordering::Relaxed);
                return Ok(ControlFlow::Break(()));
            }
            rows.push(solver.get_current_row(problem));
            if rows.len() > DOMAIN_LIMIT {
                solver.report_combination_limit(problem)
            } else {
                Ok(ControlFlow::Continue(()))
            }
        };
        _ = self.search_assignments(problem, &columns, &mut 0, &mut visit)?;
        Ok(rows)
    }

    /// Whether the guards are satisfiable, judging by the finite domains only.
    pub fn has_assignment(&mut self, problem: &ConstraintProblem<'_>) -> EvalResult<bool> {
        let problem = &ConstraintProblem { allows_unassigned: true, ..*problem };
        let Some(columns) = self.infer_columns(problem)? else { return Ok(false) };
        let mut visit = |solver: &mut DomainSolver<'_, '_>| {
            Ok(if solver.is_row_allowed(problem)? {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        };
        Ok(self.search_assignments(problem, &columns, &mut 0, &mut visit)?.is_break())
    }

    /// Assigns one row to the unknowns of `problem`, as a nondeterministic choice of the system.
    pub fn choose_values(&mut self, problem: &ConstraintProblem<'_>) -> EvalResult<()> {
        self.interpreter.choose_index(1)?;
        let rows = self.enumerate_assignments(problem)?;
        let row = self.interpreter.trail.choose_from(&rows)?;
        problem.unknowns.iter().zip(row).for_each(|(&unknown, value)| {
            self.interpreter.inference.assign_partial(unknown, value)
        });
        Ok(())
    }

    pub(super) fn get_current_row(&self, problem: &ConstraintProblem<'_>) -> Vec<PartialValue> {
        problem
            .unknowns
            .iter()
            .map(|&unknown| self.interpreter.inference.get_partial_value(unknown))
            .collect()
    }

    pub(super) fn is_row_allowed(&mut self, problem: &ConstraintProblem<'_>) -> EvalResult<bool> {
        match problem.row_filter {
            Some(row_filter) => row_filter(self.interpreter, &self.get_current_row(problem)),
            None => self.infer_domains(problem.guards),
        }
    }

    /// Returns the unassigned unknowns with their domains, or `None` if the guards reject the
    /// current assignment.
    pub(super) fn infer_columns(
        &mut self,
        problem: &ConstraintProblem<'_>,
    ) -> EvalResult<Option<Vec<Column>>> {
        if !self.infer_domains(problem.guards)? {
            return Ok(None);
        }
        let (mut columns, mut pending) =
            (Vec::new(), problem.unknowns.iter().rev().copied().collect::<Vec<_>>());
        while let Some(id) = pending.pop() {
            if self.interpreter.inference.get_unknown(id).value.is_some()
                || self.interpreter.inference.get_unknown(id).symbol.is_some()
            {
                continue;
            }
            let mut values = self.list_candidates(id)?;
            let (parts, partial_value) = (
                &self.interpreter.inference.get_unknown(id).parts,
                self.interpreter.inference.get_partial_value(id),
            );
            match &mut values {
                None if !parts.is_empty() => pending.extend(parts.iter().rev()),
                Some(listed) if partial_value != PartialValue::Any => {
                    let ty = &self.interpreter.inference.get_unknown(id).ty;
                    listed.retain(|&word| {
                        partial_value
                            .intersect(&PartialValue::Known(word), self.interpreter.pool, ty)
                            .is_some()
                    });
                    columns.push((id, values));
                }
                _ => columns.push((id, values)),
            }
        }
        Ok(Some(columns))
    }

    pub(super) fn search_assignments(
        &mut self,
        problem: &ConstraintProblem<'_>,
        columns: &[Column],
        trial_count: &mut usize,
        visit: AssignmentVisitor<'_>,
    ) -> EvalResult<ControlFlow<()>> {
        let Some(column_index) = columns.iter().position(|(_, values)| values.is_some()) else {
            return match columns.first() {
                Some(&(unknown, _)) if !problem.allows_unassigned => self
                    .interpreter
                    .abort_with(self.interpreter.inference.create_domain_error(unknown)),
                _ => visit(self),
            };
        };
        let (id, values) = &columns[column_index];
        let (previous_value, is_small) = (
            self.interpreter.inference.get_partial_value(*id),
            columns.len() == 1 || compute_product_size(columns) <= MAX_UNPRUNED_PRODUCT,
        );
        for &value in values.iter().flatten() {
            *trial_count += 1;
            if *trial_count > TRIAL_LIMIT {
                return self.report_combination_limit(problem);
            }
            self.interpreter.inference.assign_value(*id, Some(value));
            let flow = if is_small {
                self.search_assignments(problem, &columns[1..], trial_count, visit)?
            } else if let Some(remaining_columns) = self.infer_columns(problem)? {
                crate::with_stack(|| {
                    self.search_assignments(problem, &remaining_columns, trial_count, visit)
                })?
            } else {
                ControlFlow::Continue(())
            };
            self.interpreter.inference.assign_value(*id, None);
            self.interpreter.inference.assign_partial(*id, &previous_value);
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    pub(super) fn report_combination_limit<T>(
        &mut self,
        problem: &ConstraintProblem<'_>,
    ) -> Result<T, Interrupt> {
        let span = self.interpreter.inference.get_unknown(problem.unknowns[0]).span;
        let error = Diagnostic::error(
            span,
            format!("there are more than {DOMAIN_LIMIT} combinations of values to enumerate"),
        );
        self.interpreter.abort_with(
            error.with_hint("narrow the domains, or select a subset with `Combination.Pairwise`"),
        )
    }
}

/// Returns the size of the product of `columns`, or `usize::MAX` if a column is not finite.
pub(super) fn compute_product_size(columns: &[Column]) -> usize {
    columns
        .iter()
        .map(|(_, values)| values.as_ref().map_or(usize::MAX, Vec::len))
        .fold(1, usize::saturating_mul)
}
