//! The search frontier, which determines the order in which states are expanded.

use std::collections::BTreeMap;

use cord_model::{Graph, StateId};

use crate::bounds::Bounds;

pub struct Frontier {
    order: Order,
    /// For each state, its distance from an initial state in atomic steps. Empty for
    /// `Order::Discovery`.
    depths: Vec<u64>,
    /// For each state, its 1-based position in the expansion order, or 0 if it is not expanded.
    ranks: Vec<u32>,
    expanded_count: usize,
}

enum Order {
    /// By state ID, which is breadth-first if a call and its return count as one step.
    Discovery,
    /// Breadth-first by atomic steps, so that a state's depth is final when it is expanded.
    Depth(BTreeMap<u64, Vec<StateId>>),
    /// The stack, and the states that were discovered since the last pop.
    DepthFirst(Vec<StateId>, Vec<StateId>),
}

impl Frontier {
    pub fn new(bounds: &Bounds) -> Self {
        let order = match bounds.depth {
            // Without a bound, the order does not change which steps the graph has.
            _ if bounds.depth_first && !bounds.is_unbounded => {
                Order::DepthFirst(Vec::new(), Vec::new())
            }
            Some(_) => Order::Depth(BTreeMap::new()),
            None => Order::Discovery,
        };
        Self { order, depths: Vec::new(), ranks: Vec::new(), expanded_count: 0 }
    }

    pub fn get_depth(&self, state: StateId) -> u64 {
        self.depths.get(state.index()).copied().unwrap_or(0)
    }

    pub fn enqueue_state(&mut self, state: StateId, depth: u64) {
        let queue = match &mut self.order {
            Order::Discovery => return,
            _ if self
                .depths
                .get(state.index())
                .is_some_and(|&known_depth| known_depth <= depth) =>
            {
                return;
            }
            Order::Depth(levels) => levels.entry(depth).or_default(),
            Order::DepthFirst(_, reached) => reached,
        };
        queue.push(state);
        let state_count = self.depths.len().max(state.index() + 1);
        self.depths.resize(state_count, u64::MAX);
        self.ranks.resize(state_count, 0);
        self.depths[state] = depth;
    }

    /// Fills `batch` with up to `max_size` states. Returns false if all `state_count` states are
    /// already expanded.
    pub fn fill_batch(
        &mut self,
        batch: &mut Vec<StateId>,
        state_count: usize,
        max_size: usize,
    ) -> bool {
        batch.clear();
        while batch.is_empty() && self.expanded_count < state_count {
            match &mut self.order {
                Order::Discovery => batch.extend(
                    (self.expanded_count..state_count.min(self.expanded_count + max_size))
                        .map(StateId::new),
                ),
                Order::Depth(levels) => {
                    let Some(mut level) = levels.first_entry() else { return false };
                    let count = max_size.min(level.get().len());
                    batch.extend(level.get_mut().drain(..count));
                    if level.get().is_empty() {
                        level.remove();
                    }
                }
                Order::DepthFirst(stack, reached) => {
                    stack.extend(reached.drain(..).rev());
                    batch.extend(stack.pop());
                }
            }
            batch.retain(|&state| self.ranks.get(state.index()).is_none_or(|&rank| rank == 0));
        }
        for &state in batch.iter() {
            self.expanded_count += 1;
            if let Some(rank) = self.ranks.get_mut(state.index()) {
                *rank = self.expanded_count as u32;
            }
        }
        !batch.is_empty()
    }

    /// Reorders the states of `graph` from expansion order to state ID order.
    pub fn sort_by_state_id(&self, graph: Graph) -> Graph {
        if self.ranks.is_sorted() {
            return graph;
        }
        let mut ordered = Graph::new(graph.actions.clone(), graph.labels.clone());
        for &rank in &self.ranks {
            let state = StateId(rank - 1);
            ordered.push_state(graph.flags(state), graph.steps(state).iter().copied());
        }
        ordered.initial = graph.initial;
        ordered
    }
}
