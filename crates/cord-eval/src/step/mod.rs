//! Computes the outgoing steps of one state.
//!
//! The work is split into tasks: a state check, an acceptance check, a move's argument generation,
//! and a move with one argument list. Each task's result is cached by the fields that it read, so
//! most states are expanded without running any code.

mod apply;
mod arguments;
mod cache;
mod effects;
mod environment;
mod filter;
mod label;
mod patterns;
mod prepared_move;
mod subgraph;
mod successors;
mod tasks;

pub use apply::ObservedReturn;
pub use environment::{Environment, SubgraphCache, SubgraphProvider};
pub use label::{decode_label, get_label_input};
pub use successors::{ExpansionFlags, StateStatus, Successors};

use std::sync::Arc;

use cord_model::{Diagnostic, Span};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::DiagnosticResult;
use crate::control::{DEAD, Effect, Term, TermId};
use crate::interpreter::{EvalResult, Interpreter, Interrupt, ViewCache};
use crate::values::{CONTROL, Interner, MAX_LISTS, Word, with_constant_width};
use cache::memo::{Memo, TaskId};
use cache::projections::ProjectionCache;
use cache::results::TaskResults;
use tasks::{CachedTask, TaskKind, TermTasks};

/// The per-thread interpreter and caches for expanding states.
pub struct StateExpander<'e> {
    environment: Environment<'e>,
    interpreter: Interpreter<'e>,
    labels: Interner<'e>,
    memo: Memo,
    task_kinds: Vec<TaskKind>,
    /// The tasks of moves with arguments, by [`TaskKind::Fire`]'s key.
    fire_tasks: FxHashMap<Arc<[Word]>, TaskId>,
    term_tasks: FxHashMap<TermId, TermTasks>,
    cached_tasks: Vec<CachedTask>,
    projections: ProjectionCache,
    /// Whether any state of the machine can be filtered out.
    has_filters: bool,
    spare_results: Vec<TaskResults>,
    /// Whether the interpreter holds the state that is being expanded.
    is_loaded: bool,
    /// Whether filters must retain the steps that the system controls, as tests require.
    keeps_system_steps: bool,
}

impl<'e> StateExpander<'e> {
    pub fn new(environment: Environment<'e>, keeps_system_steps: bool) -> Self {
        let machine = environment.machine;
        Self {
            environment,
            interpreter: Interpreter::new(&machine.code),
            labels: Interner::new(&machine.labels),
            memo: Memo::default(),
            task_kinds: Vec::new(),
            fire_tasks: FxHashMap::default(),
            term_tasks: FxHashMap::default(),
            cached_tasks: Vec::new(),
            projections: ProjectionCache::default(),
            has_filters: !machine.handle_bounds.is_empty()
                || machine.models.iter().any(|model| !model.filters.is_empty()),
            spare_results: Vec::new(),
            is_loaded: false,
            keeps_system_steps,
        }
    }

    /// Returns the initial states of `term` for the variable values in `store`.
    pub fn compute_initial_states(
        &mut self,
        term: TermId,
        store: &[Word],
    ) -> DiagnosticResult<Vec<Vec<Word>>> {
        let mut effects = Vec::new();
        let initial_term =
            self.environment.machine.control.extract_immediate_effects(term, &mut effects);
        let mut states = Vec::new();
        self.interpreter.store.load(store);
        self.for_each_path(self.environment.machine.span, [], |worker| {
            let target = worker.apply_post_effects(&effects, initial_term)?;
            worker.interpreter.store.write(CONTROL, target.0.into());
            states.push(worker.interpreter.store.words().to_vec());
            Ok(())
        })?;
        Ok(states.into_iter().unique().collect())
    }

    /// Returns each store that can result from running `effect` on `store`.
    pub fn apply_effect(
        &mut self,
        effect: &Effect,
        store: &[Word],
    ) -> DiagnosticResult<Vec<Vec<Word>>> {
        let mut stores = Vec::new();
        self.interpreter.store.load(store);
        self.for_each_path(self.environment.machine.span, [], |worker| {
            effects::run_effects(
                &worker.environment,
                &mut worker.interpreter,
                std::slice::from_ref(effect),
                &mut ExpansionFlags::default(),
            )?;
            stores.push(worker.interpreter.store.words().to_vec());
            Ok(())
        })?;
        Ok(stores)
    }

    /// Appends the steps of `state` to `steps`, and returns its status.
    pub fn expand_state(
        &mut self,
        state: &[Word],
        steps: &mut Successors,
    ) -> DiagnosticResult<StateStatus> {
        self.reset_caches_if_full();
        let TermTasks { status: term_status, checks, moves, .. } =
            self.get_term_tasks(TermId::from_store(state));
        if term_status.error_term.is_some() {
            return Ok(term_status);
        }
        let first_index = steps.labels.len();
        self.is_loaded = false;
        let mut status = with_constant_width(
            state.len(),
            #[inline(always)]
            |width| {
                let mut status = self.execute_tasks(checks.clone(), &state[..width], steps)?;
                if status.error_term.is_none() {
                    status.flags |=
                        self.execute_tasks(moves.clone(), &state[..width], steps)?.flags;
                }
                DiagnosticResult::Ok(status)
            },
        )?;
        status.flags |= term_status.flags;
        if status.flags.contains(ExpansionFlags::MAY_REPEAT_STEPS) {
            self.remove_duplicate_steps(steps, first_index);
        }
        if self.has_filters {
            self.apply_filters(steps, first_index)?;
        }
        Ok(status)
    }

    /// Returns the status that [`expand_state`](Self::expand_state) would return, without computing
    /// steps.
    pub fn check_state(&mut self, state: &[Word]) -> DiagnosticResult<StateStatus> {
        self.reset_caches_if_full();
        let TermTasks { status: term_status, checks, .. } =
            self.get_term_tasks(TermId::from_store(state));
        self.is_loaded = false;
        let status = self.execute_tasks(checks, state, &mut Successors::default())?;
        Ok(StateStatus {
            flags: status.flags | term_status.flags,
            error_term: term_status.error_term.or(status.error_term),
        })
    }

    #[inline(always)]
    fn reset_caches_if_full(&mut self) {
        if self.memo.is_full(&self.interpreter.views) {
            self.interpreter.views = ViewCache::default();
            (self.memo, self.task_kinds, self.fire_tasks) = Default::default();
            (self.term_tasks, self.cached_tasks, self.projections) = Default::default();
        }
    }

    /// Runs `run_path` once for each sequence of choices that starts with `prefix`.
    #[inline]
    fn for_each_path(
        &mut self,
        span: Span,
        prefix: impl IntoIterator<Item = usize>,
        mut run_path: impl FnMut(&mut Self) -> EvalResult<()>,
    ) -> DiagnosticResult<()> {
        self.interpreter.trail.start_at_prefix(prefix);
        loop {
            self.interpreter.restart_path();
            if let Err(interrupt @ (Interrupt::Abort | Interrupt::Unknown(_) | Interrupt::Error)) =
                run_path(self)
            {
                return Err(self.interpreter.create_diagnostics(interrupt, span));
            }
            self.check_id_limits()?;
            // Each further path might run out of fuel too, which could take hours.
            if self.interpreter.is_out_of_fuel || !self.interpreter.trail.advance_path() {
                return Ok(());
            }
            if self.interpreter.trail.exceeds_limits() {
                let message = "the number of nondeterministic outcomes exceeds the limit";
                let hint = "choose among fewer values, or split the choices across several steps";
                return Err(vec![Diagnostic::error(span, message).with_hint(hint)]);
            }
        }
    }

    /// Fails before the id of a term or a list can overflow its field. The margins cover the ids
    /// that all threads allocate between two checks.
    fn check_id_limits(&self) -> DiagnosticResult<()> {
        const MAX_TERMS: usize = (1 << CONTROL.bits) - (1 << 23);
        let machine = self.environment.machine;
        let limit = if machine.control.terms.count_terms() > MAX_TERMS {
            format!("{MAX_TERMS} scenario positions")
        } else if machine.code.pool.count_lists().max(self.environment.machine.labels.count_lists())
            > MAX_LISTS
        {
            format!("{MAX_LISTS} distinct values")
        } else {
            return Ok(());
        };
        let message = format!("`{}` exceeds the limit of {limit}", machine.name);
        Err(vec![
            Diagnostic::error(machine.span, message)
                .with_hint("run shorter tests, or bound the model"),
        ])
    }

    fn intern_error_term(&mut self) -> TermId {
        self.environment
            .machine
            .control
            .terms
            .intern(Term::Error(std::mem::take(&mut self.interpreter.model_error).into()))
    }

    /// Runs the `effects` that immediately follow a step, and returns the step's final target term.
    fn apply_post_effects(&mut self, effects: &[Effect], target: TermId) -> EvalResult<TermId> {
        let mark = self.interpreter.store.get_mark();
        match effects::run_effects(
            &self.environment,
            &mut self.interpreter,
            effects,
            &mut ExpansionFlags::default(),
        ) {
            Ok(()) => Ok(target),
            Err(Interrupt::Error) => Ok(self.intern_error_term()),
            Err(Interrupt::Disabled) => {
                self.interpreter.store.undo_to(mark);
                Ok(DEAD)
            }
            Err(interrupt) => Err(interrupt),
        }
    }
}
