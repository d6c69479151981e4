//! Stops a search that exceeds a resource limit, and reports which variables keep growing.

use cord_eval::DiagnosticResult;
use cord_eval::interpreter::StateSlot;
use cord_eval::values::{Word, count_leaves, hash_words};
use cord_model::{Diagnostic, StateId, Type};
use itertools::Itertools;
use memmap2::MmapMut;
use rustc_hash::FxHashSet;

use super::StateSearch;
use super::chunk::Chunk;
use super::truncation::TruncationReason;
use crate::Progress;
use crate::engine::Engine;

/// The maximum number of states in a graph. In a search, `StateBound` overrides it.
pub const STATE_LIMIT: usize = 20_000_000;
/// The maximum breadth-first depth. A linear chain of states is explored on one core, so an
/// unbounded counter would be slow to reach [`STATE_LIMIT`].
const LEVEL_LIMIT: usize = 4_000_000;
/// The memory limit for states and steps.
const MAX_GRAPH_BYTES: usize = 4 << 30;
/// The memory limit for collections, labels and terms.
const MAX_VALUE_BYTES: usize = 1 << 30;
/// The estimated size of a decoded label, in addition to its words.
const LABEL_BYTES: usize = 256;
/// The maximum number of states once an error state has been found.
const MAX_STATES_WITH_ERRORS: usize = 1_000_000;
/// Under a memory limit, the search stops while this much remains for small allocations and the
/// error report.
const HEADROOM_BYTES: usize = 128 << 20;
/// The number of recent states that are sampled for new values.
const SAMPLE_SIZE: usize = 200;

impl StateSearch<'_> {
    pub(super) fn check_limits(&mut self) -> DiagnosticResult<()> {
        let (states, expanded) = (self.table.len(), self.graph.state_count());
        self.batch_count += 1;
        if expanded >= self.level_end {
            (self.level_count, self.level_end) = (self.level_count + 1, states);
        }
        // In a linear chain each batch has one state, and reading the clock would dominate the run
        // time.
        if states - expanded < 4 && self.batch_count > 1024 && !self.batch_count.is_multiple_of(64)
        {
            return Ok(());
        }
        let Engine { project, machine, start_time, .. } = self.engine;
        let progress = Progress { states, expanded, steps: self.graph.all_steps().len() };
        if project.world.report_progress(progress).is_break() {
            let message = format!("exploring `{}` was canceled", machine.name);
            return Err(vec![Diagnostic::error(machine.span, message)]);
        }
        #[expect(clippy::disallowed_methods, reason = "for `ExplorationTimeout` alone")]
        let has_elapsed = |timeout_ms: u64| start_time.elapsed().as_millis() >= timeout_ms.into();
        if self.bounds.timeout_ms.is_some_and(has_elapsed) {
            self.halt_reason = self.halt_reason.or(Some(TruncationReason::Timeout));
        }
        let limit = self.find_exceeded_limit();
        self.stop_at_limit(limit)
    }

    /// Reserves memory for `chunk`. Under a memory limit, an infallible allocation would abort the
    /// process.
    pub(super) fn reserve_memory(&mut self, chunk: &Chunk) -> DiagnosticResult<()> {
        let is_reserved = self.table.try_reserve(chunk.count_missing_targets()).is_ok()
            && self.graph.try_reserve(chunk.states.len(), chunk.targets.len()).is_ok();
        if is_reserved { Ok(()) } else { self.stop_at_limit(Some(self.describe_memory_limit())) }
    }

    fn describe_memory_limit(&self) -> String {
        format!("the available memory, at {} states", self.table.len())
    }

    /// Stops the search if `limit` describes an exceeded limit. Error states take precedence over
    /// the limit in the report.
    fn stop_at_limit(&mut self, limit: Option<String>) -> DiagnosticResult<()> {
        if !self.error_terms.is_empty()
            && (limit.is_some() || self.table.len() > MAX_STATES_WITH_ERRORS)
        {
            self.halt_reason = self.halt_reason.or(Some(TruncationReason::SizeWithErrors));
        }
        match limit {
            Some(limit) if self.halt_reason.is_none() => Err(vec![self.create_limit_error(&limit)]),
            _ => Ok(()),
        }
    }

    fn find_exceeded_limit(&mut self) -> Option<String> {
        let (machine, states) = (&self.engine.machine, self.table.len());
        let value_bytes = machine.code.pool.count_bytes()
            + machine.control.terms.count_bytes()
            + self.engine.machine.labels.count_bytes()
            + LABEL_BYTES * self.labels.decoded.len();
        if states > STATE_LIMIT && self.bounds.states.is_none() {
            Some(format!("{STATE_LIMIT} states"))
        } else if self.level_count > LEVEL_LIMIT && self.bounds.is_unbounded {
            Some(format!("{LEVEL_LIMIT} steps from the start"))
        } else if self.table.count_bytes() + size_of_val(self.graph.all_steps()) > MAX_GRAPH_BYTES {
            Some(format!("{} GB of states and steps, at {states} states", MAX_GRAPH_BYTES >> 30))
        } else if value_bytes > MAX_VALUE_BYTES {
            Some(format!("{} GB of values, at {states} states", MAX_VALUE_BYTES >> 30))
        } else if !self.has_headroom(value_bytes + self.table.count_bytes()) {
            Some(self.describe_memory_limit())
        } else {
            None
        }
    }

    fn has_headroom(&mut self, used_bytes: usize) -> bool {
        if used_bytes < self.next_memory_check.max(HEADROOM_BYTES / 4) {
            return true;
        }
        self.next_memory_check = used_bytes + HEADROOM_BYTES / 4;
        MmapMut::map_anon(HEADROOM_BYTES).is_ok()
    }

    fn create_limit_error(&self, limit: &str) -> Diagnostic {
        const ALTERNATIVES: &str = "slice the model with a scenario, or write `switch StateBound`";
        let machine = &self.engine.machine;
        let headline = format!("`{}` exceeds the limit of {limit}", machine.name);
        let growing: Vec<_> = machine
            .code
            .state_variables
            .iter()
            .filter(|variable| self.is_growing(variable))
            .collect();
        let Some(first) = growing.first() else {
            let note = "no variable is still taking new values, so the states come from combinations of values or from the scenario";
            let hint = format!("use smaller constants or domains, {ALTERNATIVES}");
            return Diagnostic::error(machine.span, headline).with_note(note).with_hint(hint);
        };
        let names = growing.iter().map(|variable| format!("`{}`", variable.name)).join(", ");
        let verb = if growing.len() == 1 { "keeps" } else { "keep" };
        let mut diagnostic =
            Diagnostic::error(machine.span, format!("{headline}: {names} {verb} growing"));
        for variable in &growing {
            diagnostic = diagnostic.with_related(variable.span, "this is still taking new values");
        }
        let count_suffix = if matches!(first.ty, Type::Int(_)) { "" } else { ".Count" };
        let filter = format!("`filter {}{count_suffix} <= 3;`", first.name);
        diagnostic.with_hint(format!(
            "bound it with a guard or a filter such as {filter}, {ALTERNATIVES}"
        ))
    }

    /// Whether `variable` has a value in a recent state that it has in none of the older half of
    /// the states.
    fn is_growing(&self, variable: &StateSlot) -> bool {
        let fields = &self.engine.machine.code.layout.fields[variable.first_field..]
            [..count_leaves(&variable.ty)];
        let hash_value = |state: usize| {
            fields.iter().fold(0, |hash: Word, field| {
                hash_words(&[hash, field.get(self.table.get_state(StateId::new(state)))])
            })
        };
        let state_count = self.table.len();
        // Adjacent states are similar, so the sample uses a stride.
        let newest = (state_count - state_count.div_ceil(8)..state_count)
            .rev()
            .step_by(state_count / 8 / SAMPLE_SIZE + 1);
        let mut new_values: FxHashSet<Word> = newest.map(hash_value).collect();
        (0..state_count / 2)
            .all(|state| !new_values.remove(&hash_value(state)) || !new_values.is_empty())
    }
}
