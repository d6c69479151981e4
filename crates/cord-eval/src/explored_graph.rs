//! A graph together with the variables of its states.

use std::sync::Arc;

use cord_model::{Graph, Name, StateId};
use rustc_hash::FxHashMap;

use crate::control::TermId;
use crate::values::Word;

/// A complete graph with the variable values of its states.
pub struct ExploredGraph {
    pub graph: Graph,
    /// The packed states, one row of words each.
    pub stores: Arc<Vec<Word>>,
    /// The row of each state in `stores`. `None` if row indexes equal state ids.
    pub rows: Option<Vec<StateId>>,
    /// The error term of each error state, keyed by row.
    pub error_terms: Arc<FxHashMap<StateId, TermId>>,
    /// The names of the unreachable states.
    pub unreachable: Vec<Name>,
    pub suite_origin: Option<SuiteOrigin>,
}

/// Links a graph of test plans to the specification that it was generated from.
pub struct SuiteOrigin {
    pub specification: Graph,
    /// The specification state of each test plan state.
    pub origin: Vec<StateId>,
    /// Like [`ExploredGraph::rows`], indexed by specification state.
    pub rows: Option<Vec<StateId>>,
}

impl ExploredGraph {
    /// Wraps `graph`, giving every state the variable values in `store`.
    pub fn with_shared_store(graph: Graph, store: &[Word]) -> Self {
        let rows = Some(vec![StateId(0); graph.state_count()]);
        Self {
            graph,
            stores: store.to_vec().into(),
            rows,
            error_terms: Arc::default(),
            unreachable: Vec::new(),
            suite_origin: None,
        }
    }

    #[inline]
    pub fn get_row(&self, state: StateId) -> StateId {
        self.rows.as_ref().map_or(state, |rows| rows[state])
    }

    #[inline]
    pub fn get_store(&self, state: StateId, width: usize) -> &[Word] {
        &self.stores[self.get_row(state).index() * width..][..width]
    }

    pub fn get_error_term(&self, state: StateId) -> Option<TermId> {
        self.error_terms.get(&self.get_row(state)).copied()
    }

    /// Replaces the graph by `graph`, whose states `origin` maps to the states of the old one. A
    /// selection from a test suite remains a test suite.
    pub fn with_derived_graph(self, graph: Graph, origin: &[StateId]) -> Self {
        let rows = Some(origin.iter().map(|&state| self.get_row(state)).collect());
        let suite_origin = self.suite_origin.map(|suite_origin| SuiteOrigin {
            origin: origin.iter().map(|&state| suite_origin.origin[state]).collect(),
            ..suite_origin
        });
        Self { graph, rows, suite_origin, ..self }
    }
}
