//! Removes duplicate and filtered steps from the successors of a state.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::StateExpander;
use super::label::{get_key_without_source, get_label_input};
use super::successors::{ExpansionFlags, Successors};
use crate::DiagnosticResult;
use crate::control::{Term, TermId};
use crate::values::{CONTROL, Word, with_constant_width};

type RetainMask = SmallVec<[bool; 64]>;

impl StateExpander<'_> {
    /// Removes the steps from `first_index` on that differ from an earlier one only in their source
    /// line.
    pub(super) fn remove_duplicate_steps(&self, steps: &mut Successors, first_index: usize) {
        let width = self.environment.machine.get_width();
        let targets = steps.words[first_index * width..].chunks_exact(width);
        let mut seen = FxHashSet::with_capacity_and_hasher(targets.len(), Default::default());
        let label_keys = steps.labels[first_index..]
            .iter()
            .map(|&label| get_key_without_source(&self.environment.machine.labels, label));
        let keep: RetainMask = label_keys.zip(targets).map(|step| seen.insert(step)).collect();
        steps.retain(first_index, width, &keep);
    }

    pub(super) fn apply_filters(
        &mut self,
        steps: &mut Successors,
        first_index: usize,
    ) -> DiagnosticResult<()> {
        let width = self.environment.machine.get_width();
        let targets = steps.words[first_index * width..].chunks_exact(width);
        let mut keep = targets
            .map(|target| self.passes_filters(target))
            .collect::<DiagnosticResult<RetainMask>>()?;
        if keep.contains(&false) {
            if self.keeps_system_steps {
                self.keep_system_steps(steps, first_index, &mut keep);
            }
            steps.retain(first_index, width, &keep);
        }
        Ok(())
    }

    fn passes_filters(&mut self, state: &[Word]) -> DiagnosticResult<bool> {
        let filters = self.get_term_tasks(TermId::from_store(state)).filters;
        self.is_loaded = false;
        let status = with_constant_width(
            state.len(),
            #[inline(always)]
            |width| {
                self.execute_tasks(filters.clone(), &state[..width], &mut Successors::default())
            },
        )?;
        Ok(!status.flags.contains(ExpansionFlags::FILTERED))
    }

    /// Redirects a filtered event, or a filtered outcome of a retained call, to a bound state
    /// instead of removing it.
    fn keep_system_steps(&self, steps: &mut Successors, first_index: usize, keep: &mut [bool]) {
        let machine = self.environment.machine;
        let inputs = steps.labels[first_index..]
            .iter()
            .map(|&label| get_label_input(self.environment.machine, label));
        let retained_inputs =
            inputs.clone().zip(&*keep).filter_map(|(input, &keep)| keep.then_some(input));
        let retained_inputs: FxHashSet<_> = retained_inputs.collect();
        let width = self.environment.machine.get_width();
        let targets = steps.words[first_index * width..].chunks_exact_mut(width);
        for (input, keep, target) in itertools::izip!(inputs, keep, targets) {
            let (action, _) = input;
            let is_event = !machine.actions[action.0 as usize].kind.is_controllable();
            if !*keep && (is_event || retained_inputs.contains(&input)) {
                let stopped = Term::Stopped(TermId::from_store(target));
                CONTROL.set(target, machine.control.terms.intern(stopped).0.into());
                *keep = true;
            }
        }
    }
}
