//! Distributes the chunks of a batch over all cores.

use std::sync::{Mutex, PoisonError};

use cord_eval::step::StateExpander;
use rayon::prelude::*;

use super::chunk::Chunk;
use super::table::StateTable;
use crate::engine::Engine;

pub struct WorkerPool<'e> {
    engine: &'e Engine<'e>,
    keeps_system_steps: bool,
    /// One for each thread of the pool, and one for the caller.
    workers: Vec<Mutex<Option<StateExpander<'e>>>>,
    is_parallel: bool,
}

impl<'e> WorkerPool<'e> {
    pub fn new(engine: &'e Engine<'e>, keeps_system_steps: bool) -> Self {
        let workers = (0..=rayon::current_num_threads()).map(|_| Mutex::new(None)).collect();
        // Other threads block on the thread that builds a subgraph, so it must not wait for them.
        // Its search therefore stays on that thread, and a suite is never built on the pool.
        let is_parallel =
            rayon::current_thread_index().is_none() && !engine.machine.has_inner_suite;
        Self { engine, keeps_system_steps, workers, is_parallel }
    }

    pub fn look_up_targets(&self, batch: &mut [Chunk], table: &StateTable) {
        self.for_each_chunk(batch, |chunk| chunk.look_up_targets(table));
    }

    /// Expands `batch`, and runs `concurrent_task` in parallel if possible.
    pub fn expand_batch<T: Send>(
        &self,
        batch: &mut [Chunk],
        concurrent_task: impl FnOnce() -> T + Send,
    ) -> T {
        let is_parallel = self.should_parallelize(batch);
        let mut expand = || self.for_each_chunk(batch, |chunk| self.expand_chunk(chunk));
        if is_parallel {
            return rayon::join(concurrent_task, expand).0;
        }
        expand();
        concurrent_task()
    }

    fn expand_chunk(&self, chunk: &mut Chunk) {
        let index = rayon::current_thread_index().map_or(0, |index| index + 1) % self.workers.len();
        let mut worker = self.workers[index].lock().unwrap_or_else(PoisonError::into_inner);
        chunk.expand_states(worker.get_or_insert_with(|| {
            StateExpander::new(self.engine.get_environment(), self.keeps_system_steps)
        }));
    }

    fn should_parallelize(&self, batch: &[Chunk]) -> bool {
        self.is_parallel && batch.len() > 1
    }

    fn for_each_chunk(
        &self,
        batch: &mut [Chunk],
        process_chunk: impl Fn(&mut Chunk) + Send + Sync,
    ) {
        if self.should_parallelize(batch) {
            batch.par_iter_mut().with_max_len(1).for_each(process_chunk);
        } else {
            batch.iter_mut().for_each(process_chunk);
        }
    }
}
