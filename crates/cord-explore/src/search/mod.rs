//! Builds the graph of all states that a term reaches.
//!
//! All cores expand a batch of states, and then look up the targets in the state table, which is
//! read-only during that phase. One thread assigns IDs to the missing targets in (parent, step)
//! order, so the graph does not depend on the number of threads. The other threads expand the next
//! batch concurrently.

mod chunk;
mod frontier;
mod labels;
mod limits;
mod table;
mod truncation;
mod worker_pool;

pub use limits::STATE_LIMIT;

use std::sync::Arc;

use cord_eval::control::{Term, TermId};
use cord_eval::step::{ExpansionFlags, StateExpander};
use cord_eval::values::{CONTROL, Word};
use cord_eval::{AlternativeInterner, DiagnosticResult, ExploredGraph};
use cord_model::{Graph, LabelId, StateFlags, StateId, Step};
use rustc_hash::FxHashMap;

use crate::bounds::Bounds;
use crate::engine::Engine;
use chunk::{Chunk, MISSING};
use frontier::Frontier;
use labels::LabelTable;
use table::StateTable;
use truncation::TruncationReason;
use worker_pool::WorkerPool;

/// The number of chunks per batch, independent of the number of threads.
const CHUNKS_PER_BATCH: usize = 32;
/// With fewer states than this, waking other threads costs more than it saves.
const MIN_PARALLEL_BATCH_SIZE: usize = 64;

struct StateSearch<'e> {
    engine: &'e Engine<'e>,
    bounds: &'e Bounds,
    table: StateTable,
    frontier: Frontier,
    /// Its states are in expansion order, and its targets are IDs in `table`.
    graph: Graph,
    labels: LabelTable,
    error_terms: FxHashMap<StateId, TermId>,
    /// The states between a call and its return, which count toward `StateBound` but are not in
    /// `table`.
    states_in_calls: u64,
    /// The count that `StepBound` limits.
    atomic_steps: u64,
    truncations: Vec<(TruncationReason, StateId)>,
    /// If set, the reason why no more states are expanded.
    halt_reason: Option<TruncationReason>,
    spare_chunks: Vec<Chunk>,
    batch_count: usize,
    /// The memory usage at which to check again whether more can be allocated.
    next_memory_check: usize,
    /// The number of completed breadth-first levels.
    level_count: usize,
    /// The ID of the first state after the current level.
    level_end: usize,
}

/// Explores `term` from each of `stores`. Also returns the initial states for each store.
pub fn explore_term<'s>(
    engine: &Engine<'_>,
    term: TermId,
    stores: impl IntoIterator<Item = &'s [Word]>,
    bounds: &Bounds,
) -> DiagnosticResult<(ExploredGraph, Vec<Vec<StateId>>)> {
    let mut worker = StateExpander::new(engine.get_environment(), false);
    explore_from_states(
        engine,
        stores
            .into_iter()
            .map(|store| worker.compute_initial_states(term, store))
            .collect::<DiagnosticResult<_>>()?,
        bounds,
    )
}

/// Explores from the `initial` states. Also returns their IDs, grouped as in `initial`.
pub fn explore_from_states(
    engine: &Engine<'_>,
    initial: Vec<Vec<Vec<Word>>>,
    bounds: &Bounds,
) -> DiagnosticResult<(ExploredGraph, Vec<Vec<StateId>>)> {
    let workers = WorkerPool::new(engine, bounds.keeps_system_steps);
    let mut search = StateSearch {
        engine,
        bounds,
        table: StateTable::new(engine.machine.get_width()),
        frontier: Frontier::new(bounds),
        graph: Graph::new(engine.machine.actions.clone(), Arc::default()),
        labels: LabelTable::default(),
        spare_chunks: Vec::new(),
        error_terms: FxHashMap::default(),
        states_in_calls: 0,
        atomic_steps: 0,
        truncations: Vec::new(),
        halt_reason: None,
        batch_count: 0,
        next_memory_check: 0,
        level_count: 0,
        level_end: 0,
    };
    let starts = initial
        .iter()
        .map(|group| group.iter().map(|state| search.table.insert(state)).collect())
        .collect();
    StateId::range(search.table.len()).for_each(|state| search.frontier.enqueue_state(state, 0));
    search.graph.initial = StateId::range(search.table.len()).collect();
    search.expand_all_states(&workers)?;
    Ok(search.into_explored_graph(starts))
}

impl StateSearch<'_> {
    fn expand_all_states(&mut self, workers: &WorkerPool<'_>) -> DiagnosticResult<()> {
        let mut expanded = Vec::new();
        loop {
            workers.look_up_targets(&mut expanded, &self.table);
            // With bounds, the next batch depends on which steps of this batch are kept.
            let can_pipeline = self.bounds.is_unbounded || expanded.is_empty();
            let mut next_batch =
                if can_pipeline { self.take_next_batch(expanded.is_empty()) } else { Vec::new() };
            if next_batch.is_empty() && expanded.is_empty() {
                return Ok(());
            }
            workers.expand_batch(&mut next_batch, || self.commit_batch(&mut expanded))?;
            self.spare_chunks.append(&mut expanded);
            expanded = next_batch;
        }
    }

    /// Returns the chunks of the next batch. After a timeout or fuel exhaustion it returns none
    /// and, if `is_idle`, adds all remaining states unexpanded.
    fn take_next_batch(&mut self, is_idle: bool) -> Vec<Chunk> {
        let mut states = Vec::new();
        if matches!(self.halt_reason, Some(TruncationReason::OutOfFuel | TruncationReason::Timeout))
        {
            while is_idle
                && self.frontier.fill_batch(
                    &mut states,
                    self.table.len(),
                    self.compute_batch_size(),
                )
            {
                states.iter().for_each(|&state| self.add_unexpanded_state(state));
            }
            return Vec::new();
        }
        self.frontier.fill_batch(&mut states, self.table.len(), self.compute_batch_size());
        let chunk_size = if states.len() < MIN_PARALLEL_BATCH_SIZE {
            MIN_PARALLEL_BATCH_SIZE
        } else {
            states.len().div_ceil(CHUNKS_PER_BATCH)
        };
        let load_chunk = |states| {
            let mut chunk = self.spare_chunks.pop().unwrap_or_default();
            chunk.load_states(&self.table, states);
            chunk
        };
        states.chunks(chunk_size).map(load_chunk).collect()
    }

    /// Returns a smaller size if states have many steps, so that a batch fits in the CPU cache.
    fn compute_batch_size(&self) -> usize {
        const WORDS_PER_BATCH: usize = 1 << 17;
        let steps_per_state = self.graph.all_steps().len() / (self.graph.state_count() + 1) + 1;
        (WORDS_PER_BATCH / (steps_per_state * self.table.width()))
            .clamp(16, 16_384)
            .min(16 + 2 * self.graph.state_count())
    }

    fn commit_batch(&mut self, batch: &mut [Chunk]) -> DiagnosticResult<()> {
        if batch.is_empty() {
            return Ok(());
        }
        for chunk in batch {
            if self.halt_reason.is_none() {
                self.reserve_memory(chunk)?;
            }
            if self.bounds.is_unbounded && self.halt_reason.is_none() && !chunk.may_halt() {
                self.commit_all_steps(chunk);
            } else {
                self.commit_within_bounds(chunk);
            }
            if let Some(errors) = chunk.errors.take().filter(|_| self.halt_reason.is_none()) {
                return Err(errors);
            }
            chunk
                .get_unexpanded_states()
                .iter()
                .for_each(|&state| self.add_unexpanded_state(state));
        }
        self.check_limits()
    }

    fn commit_all_steps(&mut self, chunk: &mut Chunk) {
        chunk.insert_missing_targets(&mut self.table);
        for label in &mut chunk.steps.labels[..chunk.targets.len()] {
            *label = self.labels.get_or_insert(self.engine, *label).0;
        }
        for (_, status, steps) in chunk.iter_expanded() {
            let steps = chunk.steps.labels[steps.clone()].iter().zip(&chunk.targets[steps]);
            self.graph.push_state(
                status.to_state_flags(),
                steps.map(|(&label, &target)| Step { label: LabelId(label), target }),
            );
        }
    }

    fn commit_within_bounds(&mut self, chunk: &Chunk) {
        let mut steps = Vec::new();
        for (state, status, step_range) in chunk.iter_expanded() {
            let mut flags = status.to_state_flags();
            for index in self.select_steps_within_bounds(chunk, state, step_range, &mut flags) {
                let target = match chunk.targets[index] {
                    known if known != MISSING => known,
                    _ => self.table.insert(chunk.get_target_words(index)),
                };
                let label = self.labels.get_or_insert(self.engine, chunk.steps.labels[index]);
                let length = self.labels.get_kind(self.engine, label).count_atomic_steps();
                self.frontier.enqueue_state(target, self.frontier.get_depth(state) + length);
                steps.push(Step { label, target });
            }
            if let Some(fault) = status.error_term {
                self.record_error(state, fault);
            }
            self.halt_reason = self.halt_reason.or(status
                .flags
                .contains(ExpansionFlags::OUT_OF_FUEL)
                .then_some(TruncationReason::OutOfFuel));
            self.graph.push_state(flags, steps.drain(..));
        }
    }

    /// Adds `state` without steps. It evaluates no code, so it detects an error state from the term
    /// alone.
    fn add_unexpanded_state(&mut self, state: StateId) {
        let term = TermId::from_store(self.table.get_state(state));
        let error = matches!(self.engine.machine.control.terms[term], Term::Error(_));
        if error {
            self.record_error(state, term);
        } else {
            self.truncations.push((self.halt_reason.unwrap_or(TruncationReason::OutOfFuel), state));
        }
        self.graph.push_state(StateFlags { error, bound: !error, ..StateFlags::default() }, []);
    }

    fn record_error(&mut self, state: StateId, error_term: TermId) {
        self.error_terms.insert(state, error_term);
        if self.bounds.errors.is_some_and(|max_errors| self.error_terms.len() as u64 >= max_errors)
        {
            self.halt_reason = self.halt_reason.or(Some(TruncationReason::Errors));
        }
    }

    fn into_explored_graph(
        mut self,
        starts: Vec<Vec<StateId>>,
    ) -> (ExploredGraph, Vec<Vec<StateId>>) {
        let mut graph = self.frontier.sort_by_state_id(std::mem::take(&mut self.graph));
        graph.labels = std::mem::take(&mut self.labels.decoded).into();
        self.report_truncations(&graph);
        if !self.truncations.is_empty() || !self.error_terms.is_empty() {
            cord_eval::machine::set_flag(&self.engine.is_truncated);
        }
        let (stores, faults) = (self.table.into_words().into(), self.error_terms.into());
        let mut explored = ExploredGraph {
            graph,
            stores,
            rows: None,
            error_terms: faults,
            unreachable: Vec::new(),
            suite_origin: None,
        };
        explored.graph.alternatives = compute_alternatives(self.engine, &explored);
        (explored, starts)
    }
}

/// Returns the alternative index of each state, or an empty vector if all are equal.
fn compute_alternatives(engine: &Engine<'_>, explored: &ExploredGraph) -> Vec<u32> {
    let (machine, width) = (&engine.machine, engine.machine.get_width());
    let get_term = |state: StateId| CONTROL.get(explored.get_store(state, width));
    if machine.code.slots.is_empty()
        && machine.graphs.is_empty()
        && explored.graph.states().all(|state| get_term(state) == get_term(StateId(0)))
    {
        return Vec::new();
    }
    let mut alternatives = AlternativeInterner::default();
    explored
        .graph
        .states()
        .map(|state| {
            alternatives
                .get_alternative_id(&engine.get_environment(), explored.get_store(state, width))
        })
        .collect()
}
