//! The state that all threads share while they explore one machine.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use cord_eval::machine::CompiledMachine;
use cord_eval::step::{Environment, SubgraphCache, SubgraphProvider};
use cord_eval::values::Word;
use cord_eval::{DiagnosticResult, ExploredGraph};
use cord_model::Diagnostic;
use itertools::Itertools;

use crate::Project;
use crate::bounds::Bounds;

/// Builds the graph of an operation from given variables. The constructs supply it, so that the
/// engine depends neither on them nor on the search.
pub type GraphBuilder = fn(&Engine<'_>, usize, &[Word]) -> DiagnosticResult<ExploredGraph>;

pub struct Engine<'p> {
    pub project: Project<'p>,
    pub machine: Arc<CompiledMachine>,
    pub bounds: Bounds,
    pub start_time: Instant,
    subgraphs: SubgraphCache,
    build_graph: GraphBuilder,
    /// Whether a bound or an error state has ended a search early.
    pub is_truncated: AtomicBool,
    warnings: Mutex<Vec<Diagnostic>>,
    /// Descriptions of untested behavior, for the claim of a suite.
    coverage_gaps: Mutex<Vec<String>>,
}

/// How much of the machine has been explored.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Only the declarations of tables and imports are known.
    Unexplored,
    /// A bound or an error state truncated the search.
    Partial,
    Complete,
}

impl<'p> Engine<'p> {
    pub fn new(
        project: Project<'p>,
        machine: CompiledMachine,
        bounds: Bounds,
        build_graph: GraphBuilder,
    ) -> Self {
        Self {
            project,
            machine: machine.into(),
            bounds,
            #[expect(clippy::disallowed_methods, reason = "for `ExplorationTimeout` alone")]
            start_time: Instant::now(),
            subgraphs: SubgraphCache::default(),
            build_graph,
            is_truncated: false.into(),
            warnings: Mutex::default(),
            coverage_gaps: Mutex::default(),
        }
    }

    /// Returns how much of the machine was explored. Call it after all searches have ended.
    pub fn get_extent(&self) -> Extent {
        let flags = [&self.is_truncated, &self.machine.code.limit_reached];
        match flags.iter().any(|flag| flag.load(Ordering::Relaxed)) {
            true => Extent::Partial,
            false => Extent::Complete,
        }
    }

    #[inline]
    pub fn get_environment(&self) -> Environment<'_> {
        Environment { machine: &self.machine, subgraphs: &self.subgraphs, provider: self }
    }

    pub fn add_warning(&self, warning: Diagnostic) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    pub fn add_coverage_gap(&self, sentence: String) {
        self.coverage_gaps.lock().unwrap_or_else(PoisonError::into_inner).push(sentence);
    }

    /// Returns one warning per span, in an order that does not depend on thread scheduling.
    pub fn collect_warnings(&self) -> Vec<Diagnostic> {
        let warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let sorted = warnings
            .into_iter()
            .sorted_by(|a, b| (a.span, &a.message, &a.notes).cmp(&(b.span, &b.message, &b.notes)));
        sorted.dedup_by(|first, second| first.span == second.span).collect()
    }

    pub fn collect_coverage_gaps(&self) -> Vec<String> {
        self.coverage_gaps
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .cloned()
            .sorted()
            .dedup()
            .collect()
    }
}

impl SubgraphProvider for Engine<'_> {
    fn build_subgraph(
        &self,
        _: &CompiledMachine,
        operation: usize,
        variables: &[Word],
    ) -> DiagnosticResult<ExploredGraph> {
        (self.build_graph)(self, operation, variables)
    }
}
