//! The executable form of a machine: its terms, its compiled code and its subgraphs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cord_model::ir::{Hiding, ModelId};
use cord_model::switches::Switches;
use cord_model::{Action, ActionId, EventSource, Graph, Name, Span, Type, Value};
use rustc_hash::FxHashMap;

use crate::compile::CompiledExpression;
use crate::control::{ContextId, ControlGraph, Effect, TermId};
use crate::interpreter::{CompiledCode, Matcher, Routine};
use crate::values::{BitField, CONTROL, ListPool, Word};

/// The interned file name and the line number.
pub type EncodedSourceLine = [Word; 2];

#[derive(Default)]
pub struct CompiledMachine {
    pub name: Name,
    pub span: Span,
    pub switches: Switches,
    pub actions: Arc<Vec<Action>>,
    pub code: CompiledCode,
    pub control: ControlGraph,
    /// The interned labels of all steps computed so far.
    pub labels: ListPool,
    /// `invocations`, `contexts`, `models` and `graphs` use the same indexes as the fields of
    /// `control` with those names.
    pub invocations: Vec<CompiledInvocation>,
    pub contexts: Vec<CompiledContext>,
    pub models: Vec<CompiledModel>,
    pub graphs: Vec<CompiledSubgraph>,
    /// Pre- and postconstraints.
    pub routines: Vec<Routine>,
    pub constraints: Vec<WhereClause>,
    pub operations: Vec<GraphOperation>,
    /// `bound T = n`.
    pub handle_bounds: Vec<(Type, u64)>,
    /// Whether the machine has a `: fail`. Such a machine searches for an error and need not
    /// accept.
    pub seeks_failure: bool,
    /// Whether one of `graphs` contains `test cases`.
    pub has_inner_suite: bool,
    /// The packed state after the variable initializers have run.
    pub initial_store: Vec<Word>,
    /// `None` if the machine has no events, no model program, or several that replace each other.
    pub model_program: Option<ModelProgram>,
    /// See [`Graph::has_deadline_waits`].
    pub has_deadline_waits: bool,
}

/// A machine's model program without the scenarios that slice it.
pub struct ModelProgram {
    pub term: TermId,
    /// Indexed by action.
    pub event_sources: Vec<EventSource>,
    /// Whether the model program has a `rule wait`.
    pub is_timed: bool,
    /// Whether the machine has anything besides the model program and `test cases`.
    pub is_sliced: bool,
    /// Whether a construct merged states, so that a state's variables may be only one of several
    /// valuations.
    pub has_merged_states: AtomicBool,
}

impl CompiledMachine {
    /// Returns the state of the unsliced model program with the variables of `store`, if it is
    /// unique.
    pub fn unslice_state(&self, store: &[Word]) -> Option<Vec<Word>> {
        let program = self.model_program.as_ref()?;
        if program.has_merged_states.load(Ordering::Relaxed) {
            return None;
        }
        let mut words = store.to_vec();
        self.graphs
            .iter()
            .flat_map(CompiledSubgraph::iter_fields)
            .for_each(|field| field.set(&mut words, 0));
        CONTROL.set(&mut words, program.term.0.into());
        Some(words)
    }

    /// Returns the number of words in a state.
    #[inline]
    pub fn get_width(&self) -> usize {
        self.code.layout.get_width()
    }

    /// Returns the name, type and value of each model variable and each bound `let` variable in
    /// `store`.
    pub fn decode_variables<'m>(
        &'m self,
        store: &'m [Word],
    ) -> impl Iterator<Item = (&'m Name, &'m Type, Value)> {
        let CompiledCode { pool, layout, state_variables: state, slots, .. } = &self.code;
        let model_variables = state.iter().map(move |variable| {
            let mut field_index = variable.first_field;
            let word = layout.read_flattened(
                &variable.ty,
                &mut field_index,
                &mut |field| field.get(store),
                &mut |items| pool.intern(items),
            );
            (&variable.name, &variable.ty, word)
        });
        let slot_variables =
            slots.iter().filter_map(|slot| Some((&slot.name, &slot.ty, slot.get_value(store)?)));
        model_variables
            .chain(slot_variables)
            .map(|(name, ty, word)| (name, ty, pool.decode_value(ty, word)))
    }

    /// Formats the model variables and the bound `let` variables in `store` as literals.
    pub fn format_variables(&self, store: &[Word]) -> Vec<(Name, String)> {
        self.decode_variables(store)
            .map(|(name, ty, value)| (name.clone(), value.format_literal(ty)))
            .collect()
    }
}

pub struct CompiledInvocation {
    /// One matcher for each parameter, then one for the result.
    pub matchers: Vec<Matcher>,
    pub span: Span,
    pub source: EncodedSourceLine,
    /// Whether it was attempted where only the `where` clause of its config could have disabled it.
    pub was_attempted_standalone: AtomicBool,
    pub has_matched: AtomicBool,
}

/// The `where` of an action's declaration.
pub struct WhereClause {
    pub routine: Routine,
    /// The part that constrains outputs; `None` if the clause reads none.
    pub output_guards: Option<Routine>,
}

pub struct CompiledContext {
    /// The `where` clause index, declaration span and source line of each action.
    pub actions: FxHashMap<ActionId, (Option<usize>, Span, EncodedSourceLine)>,
    pub domains: Vec<Matcher>,
}

pub struct CompiledModel {
    pub id: ModelId,
    pub context: ContextId,
    /// The nondeterministic alternatives of each action: one rule, or a call rule and a return
    /// rule.
    pub rules: FxHashMap<ActionId, Vec<Vec<Arc<CompiledRule>>>>,
    pub accepting: Vec<CompiledExpression>,
    pub invariants: Vec<CompiledExpression>,
    pub filters: Vec<CompiledExpression>,
    pub probes: Vec<(Name, CompiledExpression)>,
}

pub struct CompiledRule {
    pub has_fired: AtomicBool,
    /// For each parameter, then the result: whether it is an output that is assigned at most once.
    pub final_outputs: Vec<bool>,
    pub routine: Routine,
    pub span: Span,
    pub source: EncodedSourceLine,
}

/// A graph that is built completely and then stepped through as part of a larger behavior.
pub struct CompiledSubgraph {
    pub operation: usize,
    /// Whether the graph is independent of the variable values at its start.
    pub is_closed: bool,
    /// The state fields for the instance index, the current graph state and the elapsed time.
    pub instance: BitField,
    pub state: BitField,
    pub elapsed: Option<BitField>,
}

/// A behavior whose complete graph is required.
pub enum GraphOperand {
    Search { term: TermId, contains_tests: bool },
    Operation(usize),
    Preconstraint(Effect, Box<GraphOperand>),
}

pub struct GraphOperation {
    pub kind: GraphOperationKind,
    pub span: Span,
}

pub enum GraphOperationKind {
    Import {
        graph: Graph,
        unreachable: Vec<Name>,
    },
    /// The term of the initial state, and the index range of the table's states.
    Table(TermId, std::ops::Range<usize>),
    Hide {
        hiding: Hiding,
        visible: Vec<ActionId>,
        body: GraphOperand,
    },
    TestCases {
        switches: Switches,
        body: GraphOperand,
        faults: Option<GraphOperand>,
    },
    AcceptingPaths {
        switches: Switches,
        body: GraphOperand,
    },
    RequirementCoverage {
        switches: Switches,
        body: GraphOperand,
    },
    /// If `completer` is `None`, `complete` continues `body` beyond `depth`.
    Bounded {
        depth: u64,
        body: TermId,
        completer: Option<TermId>,
        complete: bool,
    },
    Completion {
        body: GraphOperand,
        completer: TermId,
    },
    PointShoot {
        body: GraphOperand,
        condition: Option<CompiledExpression>,
        shoot: TermId,
        depth: Option<u64>,
        completer: Option<TermId>,
    },
}

/// Sets `flag`. It reads first, because every write would invalidate the cache line for other
/// threads.
#[inline]
pub fn set_flag(flag: &AtomicBool) {
    if !flag.load(Ordering::Relaxed) {
        flag.store(true, Ordering::Relaxed);
    }
}
