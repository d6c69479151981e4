//! A compiled machine that can be stepped without exploring its graph.

use std::sync::Arc;

use cord_model::{Action, EventSource, Name, Span, Value};
use smallvec::SmallVec;

use crate::control::{DEAD, TermId};
use crate::machine::{CompiledMachine, GraphOperand};
use crate::source_map::SourceMap;
use crate::step::{Environment, SubgraphCache, SubgraphProvider};
use crate::values::{Word, hash_words};

/// A compiled machine for a [`Stepper`](crate::Stepper). `test cases` is replaced by its operand,
/// and bounds apply only to nested constructs that need a complete graph.
///
/// It borrows only what its provider borrows. Its interned values are freed when it is dropped.
pub struct Behavior<'p> {
    pub(crate) machine: Arc<CompiledMachine>,
    pub(crate) start: TermId,
    pub(crate) sources: SourceMap,
    subgraphs: SubgraphCache,
    provider: Arc<dyn SubgraphProvider + Send + 'p>,
}

/// A state of a [`Behavior`]. It is valid only for the behavior that produced it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State(pub(crate) SmallVec<[Word; 4]>);

impl<'p> Behavior<'p> {
    /// `machine` and `root` must be lowered for
    /// [`LoweringPurpose::Specification`](crate::lower::LoweringPurpose).
    pub fn new(
        machine: Arc<CompiledMachine>,
        root: &GraphOperand,
        sources: SourceMap,
        provider: Arc<dyn SubgraphProvider + Send + 'p>,
    ) -> Self {
        let start = if let GraphOperand::Search { term, .. } = *root { term } else { DEAD };
        Self { machine, start, sources, subgraphs: SubgraphCache::default(), provider }
    }

    pub fn get_actions(&self) -> &Arc<Vec<Action>> {
        &self.machine.actions
    }

    /// Formats the model variables and the bound `let` variables of `state` as literals.
    pub fn format_variables(&self, state: &State) -> Vec<(Name, String)> {
        self.machine.format_variables(&state.0)
    }

    /// Appends the file and line of `span` to `message`.
    pub fn format_error(&self, message: &str, span: Span) -> String {
        format!("{message} ({})", self.sources.get_source_line(span))
    }

    /// Hashes the position of a state in the scenario and its tables. The hash is stable across
    /// runs.
    pub fn hash_control_state(&self, State(words): &State) -> u64 {
        let mut key = vec![self.machine.control.terms.get_fingerprint(TermId::from_store(words))];
        key.extend(self.machine.graphs.iter().map(|graph| graph.state.get(words)));
        hash_words(&key)
    }

    /// Estimates the size of the variables of `state`. Each value and each byte of text counts as
    /// 1, and an integer that fits in 32 bits also adds its magnitude.
    pub fn estimate_state_size(&self, state: &State) -> u64 {
        let mut size = 0;
        let mut add_size = |part: &Value| {
            size += 1 + match part {
                Value::Int(number) => u32::try_from(number.unsigned_abs()).map_or(0, u64::from),
                Value::String(text) => text.len() as u64,
                Value::Bytes(bytes) => bytes.len() as u64,
                _ => 0,
            };
            false
        };
        self.machine
            .decode_variables(&state.0)
            .for_each(|(.., value)| _ = value.has_matching_part(&mut add_size));
        size
    }

    /// Returns the memory used by interned values, labels and terms.
    pub fn count_interned_bytes(&self) -> usize {
        self.machine.code.pool.count_bytes()
            + self.machine.labels.count_bytes()
            + self.machine.control.terms.count_bytes()
    }

    /// Returns the stack size in bytes that a thread needs for the call depth that `StackDepth`
    /// allows.
    pub fn get_stack_size(&self) -> usize {
        const BYTES_PER_CALL: usize = 16 << 10;
        crate::BASE_STACK_SIZE + BYTES_PER_CALL * self.machine.code.stack_depth as usize
    }

    /// Whether the machine's model program has a `rule wait`, even if its scenario never waits.
    pub fn has_wait_rule(&self) -> bool {
        self.machine.model_program.as_ref().is_some_and(|program| program.is_timed)
    }

    /// Returns the event sources indexed by action, or an empty slice if the machine has no model
    /// program.
    pub fn get_event_sources(&self) -> &[EventSource] {
        self.machine.model_program.as_ref().map_or(&[], |program| &program.event_sources)
    }

    /// Returns the state of the unsliced model program with the variables of `state`, if it is
    /// unique.
    pub fn unslice_state(&self, state: &State) -> Option<State> {
        Some(State(self.machine.unslice_state(&state.0)?.into()))
    }

    /// See [`Graph::has_deadline_waits`](cord_model::Graph::has_deadline_waits).
    pub fn has_deadline_waits(&self) -> bool {
        self.machine.has_deadline_waits
    }

    pub(crate) fn get_environment(&self) -> Environment<'_> {
        Environment {
            machine: &self.machine,
            subgraphs: &self.subgraphs,
            provider: &*self.provider,
        }
    }
}
