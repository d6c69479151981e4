//! The condensation of the subgraph of hidden steps.

use cord_model::{Graph, LabelId, StateId};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::Groups;

/// The strongly connected components of the hidden steps. A hidden step never leads to a component
/// with a higher ID.
pub(crate) struct HiddenComponents {
    pub count: usize,
    /// The component ID of each state.
    pub component_ids: Vec<u32>,
    pub members: Groups<u32, StateId>,
    /// For each component, the other components that are reachable in one hidden step.
    pub successors: Groups<u32, u32>,
}

impl HiddenComponents {
    pub fn from_graph(graph: &Graph, is_hidden: &dyn Fn(LabelId) -> bool) -> Self {
        let hidden_edges = graph.states().flat_map(|state| {
            let steps = graph.steps(state).iter().filter(|step| is_hidden(step.label));
            steps.map(move |step| (state, step.target))
        });
        let mut hidden_graph = DiGraph::<(), ()>::with_capacity(graph.state_count(), 0);
        graph.states().for_each(|_| _ = hidden_graph.add_node(()));
        hidden_graph.extend_with_edges(hidden_edges.clone().map(|(from, to)| (from.0, to.0)));
        let components = kosaraju_scc(&hidden_graph);
        let mut component_ids = vec![0; graph.state_count()];
        for (component_id, members) in components.iter().enumerate() {
            members
                .iter()
                .for_each(|&member| component_ids[NodeIndex::index(member)] = component_id as u32);
        }
        let count = components.len();
        let members = Groups::new(count, component_ids.iter().copied().zip(graph.states()));
        let component_edges =
            hidden_edges.map(|(from, to)| (component_ids[from], component_ids[to]));
        let successors = Groups::new(count, component_edges.filter(|(from, to)| from != to));
        Self { count, component_ids, members, successors }
    }
}
