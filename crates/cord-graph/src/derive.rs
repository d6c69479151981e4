//! Shared support for the constructs that derive one graph from another.

use cord_model::{Diagnostic, Graph, StateId, Step};

/// A graph derived from a source graph.
#[derive(Clone, Debug)]
pub struct DerivedGraph {
    pub graph: Graph,
    /// For each state, a corresponding state of the source graph.
    pub origin: Vec<StateId>,
}

/// Returns the subgraph reachable from `initial` by the steps whose index satisfies `is_retained`.
/// States are numbered in breadth-first order, one initial state after another.
pub fn restrict_graph(
    graph: &Graph,
    initial: &[StateId],
    is_retained: impl Fn(usize) -> bool,
) -> DerivedGraph {
    let mut result = Graph::new(graph.actions.clone(), graph.labels.clone());
    let mut origin = Vec::new();
    let mut new_ids = vec![StateId::MAX; graph.state_count()];
    let mut intern_state = |origin: &mut Vec<StateId>, state: StateId| {
        if new_ids[state] == StateId::MAX {
            new_ids[state] = StateId::new(origin.len());
            origin.push(state);
        }
        new_ids[state]
    };
    let is_call = |step: &Step| graph.kind(step.label).is_controllable();
    for &root in initial {
        result.initial.push(intern_state(&mut origin, root));
        while let Some(&state) = origin.get(result.state_count()) {
            let retained_steps =
                graph.step_range(state).filter(|&index| is_retained(index)).map(|index| {
                    let Step { label, target } = graph.all_steps()[index];
                    Step { label, target: intern_state(&mut origin, target) }
                });
            let new_state = result.push_state(graph.flags(state), retained_steps);
            let (old_steps, new_steps) = (graph.steps(state), result.steps(new_state));
            // Events that were optional because a call was enabled stay optional if the call is
            // removed.
            let has_removed_all_calls = (1..old_steps.len()).contains(&new_steps.len())
                && old_steps.iter().any(is_call)
                && !new_steps.iter().any(is_call);
            // A state whose steps are all removed must not become a dead end.
            let has_removed_all_steps =
                new_steps.is_empty() && !old_steps.is_empty() && !graph.flags(state).accepting;
            result.flags_mut(new_state).silent |= has_removed_all_calls || has_removed_all_steps;
        }
    }
    DerivedGraph::from_source(graph, result, origin)
}

/// Returns the maximum size of a graph derived from `graph`.
pub(crate) fn get_growth_limit(graph: &Graph) -> usize {
    compute_growth_limit(graph.state_count() + graph.all_steps().len())
}

/// Returns the maximum number of states and steps of a graph derived from one with `size` states
/// and steps.
pub fn compute_growth_limit(size: usize) -> usize {
    20_000_000 + 8 * size
}

/// Builds the error for an `operation` that exceeds `limit` (see [`compute_growth_limit`]).
pub fn build_growth_limit_error(operation: &str, limit: usize) -> Diagnostic {
    Diagnostic::new(format!("{operation} needs more than {limit} states and steps"))
}

impl DerivedGraph {
    /// Copies to each state of `graph` the name and the alternative of its origin in `source`.
    pub fn from_source(source: &Graph, mut graph: Graph, origin: Vec<StateId>) -> Self {
        if !source.names.is_empty() {
            graph.names = origin.iter().map(|&state| source.names[state].clone()).collect();
        }
        if !source.alternatives.is_empty() {
            graph.alternatives = origin.iter().map(|&state| source.alternative(state)).collect();
        }
        Self { graph, origin }
    }

    /// Wraps `graph` with the identity mapping as its origin.
    pub fn identity(graph: Graph) -> Self {
        Self { origin: graph.states().collect(), graph }
    }

    /// Composes `origin` with `source_origin`, the origin mapping of the source graph.
    pub fn compose_origin(mut self, source_origin: &[StateId]) -> Self {
        self.origin.iter_mut().for_each(|state| *state = source_origin[*state]);
        self
    }
}
