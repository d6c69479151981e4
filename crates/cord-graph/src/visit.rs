//! Implements petgraph's visitor traits, so that its algorithms can traverse a [`Graph`] without
//! copying it.

use std::iter::Map;
use std::ops::Range;
use std::slice::Iter;

use cord_model::{Graph, IdRange, LabelId, StateId, Step};
use fixedbitset::FixedBitSet;
use petgraph::{Directed, visit};

/// A [`Graph`] that implements petgraph's traits.
#[derive(Clone, Copy, Debug)]
pub struct GraphView<'a>(pub &'a Graph);

impl visit::GraphRef for GraphView<'_> {}

/// A step with its source state and its index in the graph.
#[derive(Clone, Copy, Debug)]
pub struct StepReference<'a> {
    source: StateId,
    index: usize,
    step: &'a Step,
}

/// An iterator over the outgoing steps of a range of states.
pub struct StepReferences<'a> {
    graph: &'a Graph,
    source: StateId,
    indices: Range<usize>,
}

impl<'a> Iterator for StepReferences<'a> {
    type Item = StepReference<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        while self.graph.step_range(self.source).end <= index {
            self.source = self.source.successor();
        }
        Some(StepReference { source: self.source, index, step: &self.graph.all_steps()[index] })
    }
}

impl visit::EdgeRef for StepReference<'_> {
    type NodeId = StateId;
    type EdgeId = usize;
    type Weight = LabelId;

    fn source(&self) -> StateId {
        self.source
    }

    fn target(&self) -> StateId {
        self.step.target
    }

    fn weight(&self) -> &LabelId {
        &self.step.label
    }

    fn id(&self) -> usize {
        self.index
    }
}

impl visit::GraphBase for GraphView<'_> {
    type NodeId = StateId;
    /// An index into [`Graph::all_steps`].
    type EdgeId = usize;
}

impl visit::GraphProp for GraphView<'_> {
    type EdgeType = Directed;
}

impl visit::Data for GraphView<'_> {
    type NodeWeight = ();
    type EdgeWeight = LabelId;
}

impl visit::NodeCount for GraphView<'_> {
    fn node_count(&self) -> usize {
        self.0.state_count()
    }
}

impl visit::EdgeCount for GraphView<'_> {
    fn edge_count(&self) -> usize {
        self.0.all_steps().len()
    }
}

impl visit::NodeIndexable for GraphView<'_> {
    fn node_bound(&self) -> usize {
        self.0.state_count()
    }

    fn to_index(&self, state: StateId) -> usize {
        state.index()
    }

    fn from_index(&self, index: usize) -> StateId {
        StateId::new(index)
    }
}

impl visit::NodeCompactIndexable for GraphView<'_> {}

pub struct VisitedStates(FixedBitSet);

impl visit::VisitMap<StateId> for VisitedStates {
    fn visit(&mut self, state: StateId) -> bool {
        self.0.visit(state.index())
    }

    fn is_visited(&self, state: &StateId) -> bool {
        self.0.contains(state.index())
    }

    fn unvisit(&mut self, state: StateId) -> bool {
        self.0.unvisit(state.index())
    }
}

impl visit::Visitable for GraphView<'_> {
    type Map = VisitedStates;

    fn visit_map(&self) -> VisitedStates {
        VisitedStates(FixedBitSet::with_capacity(self.0.state_count()))
    }

    fn reset_map(&self, VisitedStates(map): &mut VisitedStates) {
        map.clear();
        map.grow(self.0.state_count());
    }
}

impl visit::IntoNodeIdentifiers for GraphView<'_> {
    type NodeIdentifiers = IdRange<StateId>;

    fn node_identifiers(self) -> IdRange<StateId> {
        self.0.states()
    }
}

impl<'a> visit::IntoNeighbors for GraphView<'a> {
    type Neighbors = Map<Iter<'a, Step>, fn(&Step) -> StateId>;

    fn neighbors(self, state: StateId) -> Self::Neighbors {
        self.0.steps(state).iter().map(|step| step.target)
    }
}

impl<'a> visit::IntoEdgeReferences for GraphView<'a> {
    type EdgeRef = StepReference<'a>;
    type EdgeReferences = StepReferences<'a>;

    fn edge_references(self) -> StepReferences<'a> {
        StepReferences { graph: self.0, source: StateId(0), indices: 0..self.0.all_steps().len() }
    }
}

impl<'a> visit::IntoEdges for GraphView<'a> {
    type Edges = StepReferences<'a>;

    fn edges(self, state: StateId) -> StepReferences<'a> {
        StepReferences { graph: self.0, source: state, indices: self.0.step_range(state) }
    }
}
