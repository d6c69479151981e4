//! Creates the tasks of a term, and runs them.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::label::{LabelBuilder, get_key_without_source};
use super::prepared_move::PreparedMove;
use super::{ExpansionFlags, StateExpander, StateStatus, effects};
use crate::DiagnosticResult;
use crate::control::{Effect, Term, TermId};
use crate::interpreter::{EvalResult, Interrupt};
use crate::machine::set_flag;
use crate::step::cache::memo::TaskId;
use crate::step::cache::projections::ProjectionId;
use crate::step::cache::results::{ResultEntry, TaskResults};
use crate::values::{CONTROL, PartialValue, Word};

/// The cached tasks that all states with the same term share.
#[derive(Clone)]
pub struct TermTasks {
    /// The status that follows from the term alone.
    pub status: StateStatus,
    pub checks: Range<usize>,
    pub filters: Range<usize>,
    pub moves: Range<usize>,
}

/// A task, with the projection that it shares with its subtasks.
#[derive(Clone, Copy)]
pub struct CachedTask {
    pub task: TaskId,
    pub projection: ProjectionId,
}

#[derive(Clone)]
pub enum TaskKind {
    Check {
        effects: Arc<[Effect]>,
        /// The flags that the state gets if all `effects` are enabled.
        flags: ExpansionFlags,
    },
    HandleBounds,
    Arguments(Arc<PreparedMove>),
    /// The key holds the task that generated the arguments, the number of choices on its path,
    /// those choices, and the arguments. Without a key, all arguments are unconstrained.
    Fire(Arc<PreparedMove>, Option<Arc<[Word]>>),
}

impl StateExpander<'_> {
    #[inline]
    pub(super) fn get_term_tasks(&mut self, term: TermId) -> TermTasks {
        self.term_tasks.get(&term).cloned().unwrap_or_else(|| self.create_term_tasks(term))
    }

    fn create_term_tasks(&mut self, term: TermId) -> TermTasks {
        let machine = self.environment.machine;
        let control = &machine.control;
        let is_no_op = |path: &Vec<Effect>| match path.last() {
            Some(&Effect::Filter(model)) => machine.models[model].filters.is_empty(),
            Some(&Effect::Invariant(model)) => machine.models[model].invariants.is_empty(),
            _ => false,
        };
        let checks = control.find_check_paths(term).into_iter().filter(|path| !is_no_op(path));
        let (filters, checks): (Vec<_>, Vec<_>) =
            checks.partition(|path| matches!(path.last(), Some(Effect::Filter(_))));
        let create_checks = |paths: Vec<Vec<Effect>>, flags| {
            paths.into_iter().map(move |path| TaskKind::Check { effects: path.into(), flags })
        };
        let exits = create_checks(control.find_exit_paths(term), ExpansionFlags::ACCEPTING);
        let checks =
            self.add_cached_tasks(create_checks(checks, ExpansionFlags::empty()).chain(exits));
        let bounds = (!machine.handle_bounds.is_empty()).then_some(TaskKind::HandleBounds);
        let filters =
            self.add_cached_tasks(create_checks(filters, ExpansionFlags::empty()).chain(bounds));

        let moves = control.compute_moves(term);
        let mut flags = ExpansionFlags::empty();
        flags.set(ExpansionFlags::BOUND, matches!(control.terms[term], Term::Stopped(_)));
        flags.set(
            ExpansionFlags::MAY_REPEAT_STEPS,
            !moves.iter().map(|term_move| term_move.action).all_unique(),
        );
        let error_term = matches!(control.terms[term], Term::Error(_)).then_some(term);
        let prepared_moves = moves
            .into_iter()
            .map(|term_move| Arc::new(PreparedMove::new(machine, term_move, term)));
        let moves = self.add_cached_tasks(prepared_moves.map(|prepared| {
            if prepared.needs_arguments {
                TaskKind::Arguments(prepared)
            } else {
                TaskKind::Fire(prepared, None)
            }
        }));
        let tasks = TermTasks { status: StateStatus { flags, error_term }, checks, filters, moves };
        self.term_tasks.insert(term, tasks.clone());
        tasks
    }

    fn add_cached_tasks(&mut self, task_kinds: impl Iterator<Item = TaskKind>) -> Range<usize> {
        let first_index = self.cached_tasks.len();
        for task_kind in task_kinds {
            let cached_task = CachedTask {
                task: self.add_task(task_kind),
                projection: self.projections.add_projection(),
            };
            self.cached_tasks.push(cached_task);
        }
        first_index..self.cached_tasks.len()
    }

    fn add_task(&mut self, task_kind: TaskKind) -> TaskId {
        self.task_kinds.push(task_kind);
        self.memo.add_task()
    }

    pub(super) fn run_task(
        &mut self,
        task: TaskId,
        results: &mut TaskResults,
    ) -> DiagnosticResult<()> {
        match self.task_kinds[task].clone() {
            TaskKind::Check { effects, flags } => {
                self.for_each_path(self.environment.machine.span, [], |worker| {
                    worker.run_check(&effects, flags, results)
                })
            }
            TaskKind::HandleBounds => {
                self.for_each_path(self.environment.machine.span, [], |worker| {
                    for (ty, max_count) in &worker.environment.machine.handle_bounds {
                        if worker.interpreter.list_instances(ty)?.len() as u64 > *max_count {
                            results.entries.push(ResultEntry::Flags(ExpansionFlags::FILTERED));
                        }
                    }
                    Ok(())
                })
            }
            TaskKind::Arguments(prepared) => self.for_each_path(prepared.span, [], |worker| {
                worker.find_arguments(task, &prepared, results)
            }),
            TaskKind::Fire(prepared, key) => {
                let (prefix, arguments) = key
                    .as_ref()
                    .map_or((&[][..], &[][..]), |key| key[2..].split_at(key[1] as usize));
                self.for_each_path(
                    prepared.span,
                    prefix.iter().map(|&selected| selected as usize),
                    |worker| worker.fire_move(&prepared, arguments, results),
                )?;
                self.flag_duplicate_steps(results);
                Ok(())
            }
        }
    }

    fn run_check(
        &mut self,
        effects: &[Effect],
        mut flags: ExpansionFlags,
        results: &mut TaskResults,
    ) -> EvalResult<()> {
        match effects::run_effects(&self.environment, &mut self.interpreter, effects, &mut flags) {
            Ok(()) => {
                results.entries.extend((!flags.is_empty()).then_some(ResultEntry::Flags(flags)))
            }
            Err(Interrupt::Error) => {
                results.entries.push(ResultEntry::Error(self.intern_error_term()))
            }
            Err(interrupt) => return Err(interrupt),
        }
        Ok(())
    }

    fn find_arguments(
        &mut self,
        task: TaskId,
        prepared: &Arc<PreparedMove>,
        results: &mut TaskResults,
    ) -> EvalResult<()> {
        let rows = match prepared
            .run_pre_effects(&self.environment, &mut self.interpreter)
            .and_then(|()| prepared.enumerate_arguments(&self.environment, &mut self.interpreter))
        {
            Err(Interrupt::Error) => {
                let (target, builder) = (
                    self.intern_error_term(),
                    prepared.create_label_builder(self.environment.machine, &[]),
                );
                self.add_step(prepared, &builder, target, results);
                return Ok(());
            }
            rows => rows?,
        };
        let mut key = vec![task.0.into(), self.interpreter.trail.iter_selections().len() as Word];
        key.extend(self.interpreter.trail.iter_selections().map(|selected| selected as Word));
        let start = key.len();
        for row in rows {
            key.truncate(start);
            row.iter().for_each(|value: &PartialValue| value.write_to_key(&mut key));
            let task = self.fire_tasks.get(&key[..]).copied().unwrap_or_else(|| {
                let key: Arc<[Word]> = key[..].into();
                let task = self.add_task(TaskKind::Fire(prepared.clone(), Some(key.clone())));
                self.fire_tasks.insert(key, task);
                task
            });
            results.entries.push(ResultEntry::Task(task));
        }
        Ok(())
    }

    fn fire_move(
        &mut self,
        prepared: &PreparedMove,
        arguments: &[Word],
        results: &mut TaskResults,
    ) -> EvalResult<()> {
        let mut builder = prepared.create_label_builder(self.environment.machine, arguments);
        if let Some(target) = self.run_move(prepared, &mut builder)? {
            self.add_step(prepared, &builder, target, results);
        }
        Ok(())
    }

    /// Runs one path of `prepared`. Returns the target term, or `None` if the path is not a step.
    #[inline]
    pub(super) fn run_move(
        &mut self,
        prepared: &PreparedMove,
        builder: &mut LabelBuilder,
    ) -> EvalResult<Option<TermId>> {
        let target = match prepared
            .run_pre_effects(&self.environment, &mut self.interpreter)
            .and_then(|()| prepared.execute_move(&self.environment, &mut self.interpreter, builder))
        {
            Ok(()) => self
                .apply_post_effects(&prepared.term_move.post_effects, prepared.term_move.target)?,
            Err(Interrupt::Error) => self.intern_error_term(),
            Err(interrupt) => return Err(interrupt),
        };
        let is_step = !prepared.term_move.is_failure_only()
            || matches!(self.environment.machine.control.terms[target], Term::Error(_));
        Ok(is_step.then_some(target))
    }

    /// Flags `results` if several paths through a rule's choices may produce the same step.
    fn flag_duplicate_steps(&self, results: &mut TaskResults) {
        let label_keys = results
            .iter_labels()
            .map(|label| get_key_without_source(&self.environment.machine.labels, label));
        if results.entries.len() > 1
            && !label_keys.sorted_unstable().tuple_windows().all(|(left, right)| left != right)
        {
            results.entries.push(ResultEntry::Flags(ExpansionFlags::MAY_REPEAT_STEPS));
        }
    }

    fn add_step(
        &mut self,
        prepared: &PreparedMove,
        builder: &LabelBuilder,
        target: TermId,
        results: &mut TaskResults,
    ) {
        self.finish_step(prepared, builder, target);
        results.add_step(
            self.labels.intern(&self.interpreter.scratch) as u32,
            &self.interpreter.store,
        );
    }

    /// Writes the target state to the store, and the label's key to the scratch list.
    #[inline]
    pub(super) fn finish_step(
        &mut self,
        prepared: &PreparedMove,
        builder: &LabelBuilder,
        target: TermId,
    ) {
        for constraint in
            prepared.term_move.call_constraints.iter().chain(&prepared.term_move.return_constraints)
        {
            set_flag(&self.environment.machine.invocations[constraint.invocation].has_matched);
        }
        if target != prepared.term {
            self.interpreter.store.write(CONTROL, target.0.into());
        }
        builder.write_key(prepared.get_action(self.environment.machine), &mut self.interpreter);
    }
}
