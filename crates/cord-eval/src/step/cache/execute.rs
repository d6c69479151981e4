//! Gets a task's result from the cheapest source: a projection, the memo, or running the task.

use super::results::ResultEntry;
use crate::DiagnosticResult;
use crate::step::StateExpander;
use crate::step::successors::{ExpansionFlags, StateStatus, Successors};
use crate::step::tasks::CachedTask;
use crate::values::Word;

/// The state that is being expanded, and the outputs of its expansion.
pub struct ExpansionContext<'v> {
    pub state: &'v [Word],
    pub steps: &'v mut Successors,
    pub status: StateStatus,
    /// The mask of written bits for each step. It is `Some` only while a projection is recorded.
    pub write_masks: Option<Vec<Word>>,
}

impl StateExpander<'_> {
    /// Appends the steps of `cached_tasks` to `steps`, and returns their combined status.
    #[inline(always)]
    pub(in crate::step) fn execute_tasks(
        &mut self,
        cached_tasks: std::ops::Range<usize>,
        state: &[Word],
        steps: &mut Successors,
    ) -> DiagnosticResult<StateStatus> {
        let mut status = StateStatus::default();
        for index in cached_tasks {
            let cached_task = self.cached_tasks[index];
            if let Some(flags) =
                self.projections.append_cached_steps(cached_task.projection, state, steps)
            {
                status.flags |= flags;
                continue;
            }
            let task_status = if self.projections.count_miss(cached_task.projection, state.len()) {
                self.execute_and_record(cached_task, state, steps)?
            } else {
                let mut context = ExpansionContext {
                    state,
                    steps,
                    status: StateStatus::default(),
                    write_masks: None,
                };
                self.execute_task(cached_task, &mut context)?;
                context.status
            };
            status.flags |= task_status.flags;
            status.error_term = status.error_term.or(task_status.error_term);
        }
        Ok(status)
    }

    #[inline(never)]
    fn execute_and_record(
        &mut self,
        cached_task: CachedTask,
        state: &[Word],
        steps: &mut Successors,
    ) -> DiagnosticResult<StateStatus> {
        let (first_index, width) = (steps.labels.len(), state.len());
        let mut context = ExpansionContext {
            state,
            steps,
            status: StateStatus::default(),
            write_masks: Some(Vec::new()),
        };
        self.execute_task(cached_task, &mut context)?;
        let ExpansionContext { steps, status, write_masks: written, .. } = context;
        if let (Some(written), None) = (written, status.error_term) {
            let labels = steps.labels[first_index..].iter().copied();
            let targets = steps.words[first_index * width..].chunks_exact(width);
            let steps = itertools::izip!(labels, written.chunks_exact(width), targets);
            self.projections.insert_record(cached_task.projection, state, status.flags, steps);
        }
        Ok(status)
    }

    #[inline(always)]
    fn execute_task(
        &mut self,
        cached_task: CachedTask,
        context: &mut ExpansionContext<'_>,
    ) -> DiagnosticResult<()> {
        let Some(entries) =
            self.memo.find_entries(cached_task.task, context.state, &mut self.interpreter)
        else {
            return self.run_with_context_copy(cached_task, context);
        };
        for index in entries {
            let entry = self.memo.results.entries[index];
            if let Some(task) = self.memo.results.apply_entry(entry, &mut self.interpreter, context)
            {
                self.execute_subtask(CachedTask { task, ..cached_task }, context)?;
            }
        }
        Ok(())
    }

    /// Executes a task that has no subtasks, which avoids recursion in the hottest loop.
    #[inline(always)]
    fn execute_subtask(
        &mut self,
        cached_task: CachedTask,
        context: &mut ExpansionContext<'_>,
    ) -> DiagnosticResult<()> {
        let Some(entries) =
            self.memo.find_entries(cached_task.task, context.state, &mut self.interpreter)
        else {
            return self.run_with_context_copy(cached_task, context);
        };
        for &entry in &self.memo.results.entries[entries] {
            self.memo.results.apply_entry(entry, &mut self.interpreter, context);
        }
        Ok(())
    }

    /// Runs the task on a copy of `context`, so that the optimizer still knows the state's width
    /// afterwards.
    #[inline(always)]
    fn run_with_context_copy(
        &mut self,
        cached_task: CachedTask,
        context: &mut ExpansionContext<'_>,
    ) -> DiagnosticResult<()> {
        let written = context.write_masks.take();
        let mut context_copy = ExpansionContext {
            state: context.state,
            steps: context.steps,
            status: context.status,
            write_masks: written,
        };
        self.run_and_memoize(cached_task, &mut context_copy)?;
        (context.status, context.write_masks) = (context_copy.status, context_copy.write_masks);
        Ok(())
    }

    #[inline(never)]
    fn run_and_memoize(
        &mut self,
        cached_task: CachedTask,
        context: &mut ExpansionContext<'_>,
    ) -> DiagnosticResult<()> {
        let task = cached_task.task;
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.interpreter.store.load(context.state);
        }
        self.interpreter.store.clear_reads();
        self.interpreter.store.is_memoized = self.memo.count_run(task);
        let mut results = self.spare_results.pop().unwrap_or_default();
        results.clear();
        self.run_task(task, &mut results)?;
        if std::mem::take(&mut self.interpreter.is_out_of_fuel) {
            results.entries.push(ResultEntry::Flags(ExpansionFlags::OUT_OF_FUEL));
        }
        let store = &self.interpreter.store;
        if store.is_memoized {
            self.memo.insert_results(task, &store.reads, &results);
        }
        for origin in store.reads.iter().map(|&(origin, _)| origin).chain(results.iter_origins()) {
            self.projections.record_read(cached_task.projection, origin.field, context.state.len());
        }
        for &entry in &results.entries {
            if let Some(task) = results.apply_entry(entry, &mut self.interpreter, context) {
                self.execute_subtask(CachedTask { task, ..cached_task }, context)?;
            }
        }
        self.spare_results.push(results);
        Ok(())
    }
}
