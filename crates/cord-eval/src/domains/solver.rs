//! Runs guards to narrow the domains of the unknowns.

use super::domain::Domain;
use super::{DomainInference, UnknownId};
use crate::interpreter::{EvalResult, Interpreter, Interrupt};
use crate::values::Word;

/// Finds values for the unknowns of an interpreter, which it uses to run their guards.
pub struct DomainSolver<'i, 'a> {
    pub(super) interpreter: &'i mut Interpreter<'a>,
}

impl<'a> Interpreter<'a> {
    #[inline]
    pub fn as_solver(&mut self) -> DomainSolver<'_, 'a> {
        DomainSolver { interpreter: self }
    }
}

impl DomainSolver<'_, '_> {
    /// Runs `guards` to narrow the domains of all unknowns, and undoes their other effects. Returns
    /// `false` if no assignment satisfies them.
    pub(super) fn infer_domains(
        &mut self,
        guards: &dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    ) -> EvalResult<bool> {
        let inference = &mut self.interpreter.inference;
        inference.unknowns.iter_mut().for_each(|unknown| unknown.domain = Domain::default());
        inference.goals.clear();
        inference.is_active = true;
        let variable_count = inference.variables.len();
        let checkpoint = self.interpreter.save_checkpoint();
        let frame = self.interpreter.get_frame().to_vec();
        let result = self.narrow_by_guards(guards);
        let inference = &mut self.interpreter.inference;
        (inference.is_active, inference.skipped_write, inference.skipped_jump) =
            (false, None, None);
        inference.inequalities.clear();
        inference.variables.truncate(variable_count);
        self.interpreter.restore_checkpoint(&checkpoint);
        self.interpreter.get_frame().copy_from_slice(&frame);
        result
    }

    /// Returns the value of `unknown` if `guards` allow exactly one. It enumerates no domain.
    pub fn find_only_value(
        &mut self,
        unknown: UnknownId,
        guards: &dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    ) -> EvalResult<Option<Word>> {
        if !self.infer_domains(guards)? {
            return Err(Interrupt::Disabled);
        }
        Ok(self.interpreter.inference.get_only_value(unknown))
    }

    fn narrow_by_guards(
        &mut self,
        guards: &dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    ) -> EvalResult<bool> {
        match guards(self.interpreter) {
            Err(Interrupt::Disabled) => Ok(false),
            Err(Interrupt::Abort) => Err(Interrupt::Abort),
            // A model error recurs in the concrete run, when the arguments are known.
            _ => Ok(self.interpreter.inference.propagate_bounds().is_ok()),
        }
    }

    /// Narrows the domains to the union of what the `count` alternatives of `branch` allow.
    pub fn narrow_by_any(
        &mut self,
        count: usize,
        branch: &dyn Fn(&mut Interpreter<'_>, usize) -> EvalResult<()>,
    ) -> EvalResult<()> {
        if count == 1 {
            return branch(self.interpreter, 0);
        }
        let Interpreter { inference, store, effects, .. } = &*self.interpreter;
        let (initial_domains, mut merged_domains) =
            (inference.clone_domains(), None::<Vec<Domain>>);
        let (mark, reserved_count) = (store.get_mark(), effects.reserved_handles.len());
        let (inequality_count, variable_count) =
            (inference.inequalities.len(), inference.variables.len());
        let (skipped_write, skipped_jump) = (inference.skipped_write, inference.skipped_jump);
        for index in 0..count {
            let is_possible = self.narrow_by_guards(&|interpreter| branch(interpreter, index))?;
            let Interpreter { inference, store, effects, .. } = &mut *self.interpreter;
            inference.unknowns.truncate(initial_domains.len());
            if is_possible {
                merged_domains = Some(match merged_domains {
                    None => inference.clone_domains(),
                    Some(accumulated) => {
                        let pairs = accumulated.iter().zip(&inference.unknowns);
                        pairs
                            .map(|(domain, other)| domain.union(&other.domain, &other.ty))
                            .collect()
                    }
                });
            }
            store.undo_to(mark);
            effects.reserved_handles.truncate(reserved_count);
            inference.inequalities.truncate(inequality_count);
            inference.variables.truncate(variable_count);
            (inference.skipped_write, inference.skipped_jump) = (skipped_write, skipped_jump);
            inference.set_domains(initial_domains.iter().cloned());
        }
        self.interpreter.inference.set_domains(merged_domains.ok_or(Interrupt::Disabled)?);
        Ok(())
    }
}

impl DomainInference<'_> {
    fn clone_domains(&self) -> Vec<Domain> {
        self.unknowns.iter().map(|unknown| unknown.domain.clone()).collect()
    }

    fn set_domains(&mut self, domains: impl IntoIterator<Item = Domain>) {
        self.unknowns.iter_mut().zip(domains).for_each(|(unknown, domain)| unknown.domain = domain);
    }
}
