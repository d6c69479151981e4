//! Breadth-first searches, forward from the initial states and backward from goal states.

use cord_model::{Graph, StateId, Step};

use crate::Groups;

/// Returns a trace with the fewest actions from an initial state to a state that satisfies
/// `is_goal`.
pub fn find_shortest_trace(graph: &Graph, is_goal: impl Fn(StateId) -> bool) -> Option<Vec<Step>> {
    let (_, path) = find_shortest_path(graph, is_goal)?;
    Some(path.into_iter().map(|index| graph.all_steps()[index]).collect())
}

/// Like [`find_shortest_trace`], but returns the initial state and indices into
/// [`Graph::all_steps`].
pub fn find_shortest_path(
    graph: &Graph,
    is_goal: impl Fn(StateId) -> bool,
) -> Option<(StateId, Vec<usize>)> {
    let tree = ShortestPathTree::from_graph(graph, &is_goal);
    let end = *tree.order.last().filter(|&&state| is_goal(state))?;
    let mut path: Vec<_> = tree.iter_reverse_path(end).map(|(_, index)| index).collect();
    path.reverse();
    Some((path.first().map_or(end, |&index| graph.find_source_state(index)), path))
}

/// Returns the states that are reachable from the initial states, in breadth-first order.
pub fn find_reachable_states(graph: &Graph) -> Vec<StateId> {
    ShortestPathTree::from_graph(graph, &|_| false).order
}

/// Shortest paths from the initial states.
pub(crate) struct ShortestPathTree {
    /// The visited states, in breadth-first order.
    pub order: Vec<StateId>,
    /// For each state, its parent and the index of the step from the parent.
    parents: Vec<(StateId, u32)>,
}

const UNVISITED: u32 = u32::MAX;
const ROOT: u32 = u32::MAX - 1;

impl ShortestPathTree {
    /// Searches until every reachable state is visited or a state satisfies `should_stop`.
    pub fn from_graph(graph: &Graph, should_stop: &dyn Fn(StateId) -> bool) -> Self {
        let mut tree =
            Self { order: Vec::new(), parents: vec![(StateId(0), UNVISITED); graph.state_count()] };
        let visit_state = |tree: &mut Self, state: StateId, parent| {
            let is_new = tree.parents[state].1 == UNVISITED;
            if is_new {
                tree.parents[state] = parent;
                tree.order.push(state);
            }
            is_new && should_stop(state)
        };
        let mut stopped =
            graph.initial.iter().any(|&state| visit_state(&mut tree, state, (StateId(0), ROOT)));
        let mut next_index = 0;
        while !stopped && let Some(&state) = tree.order.get(next_index) {
            next_index += 1;
            stopped = graph.step_range(state).any(|index| {
                visit_state(&mut tree, graph.all_steps()[index].target, (state, index as u32))
            });
        }
        tree
    }

    /// Returns the source state and index of each step on the path to the visited `state`, in
    /// reverse order.
    pub fn iter_reverse_path(&self, mut state: StateId) -> impl Iterator<Item = (StateId, usize)> {
        std::iter::from_fn(move || {
            let (parent, index) = self.parents[state];
            state = parent;
            (index < ROOT).then_some((parent, index as usize))
        })
    }
}

/// Returns, for each state, the source state of each incoming step and that step's index in
/// [`Graph::all_steps`].
pub fn find_predecessors(graph: &Graph) -> Groups<StateId, (StateId, u32)> {
    let pairs = graph.states().flat_map(|state| {
        graph
            .step_range(state)
            .map(move |index| (graph.all_steps()[index].target, (state, index as u32)))
    });
    Groups::new(graph.state_count(), pairs)
}

/// The first step of a shortest path from a state to a goal state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextHop {
    /// No goal state is reachable.
    Unreachable,
    /// The state is a goal state.
    AtGoal,
    /// The index of the first step of a shortest path.
    Step(u32),
}

/// Returns, for each state, the next hop toward the nearest of `goals`, using only the steps whose
/// index satisfies `is_usable`.
pub fn compute_next_hops(
    graph: &Graph,
    predecessors: &Groups<StateId, (StateId, u32)>,
    goals: impl Iterator<Item = StateId>,
    is_usable: impl Fn(usize) -> bool,
) -> Vec<NextHop> {
    let mut next_hops = vec![NextHop::Unreachable; graph.state_count()];
    let mut queue: std::collections::VecDeque<_> = goals.collect();
    queue.iter().for_each(|&goal| next_hops[goal] = NextHop::AtGoal);
    while let Some(state) = queue.pop_front() {
        for &(source, index) in predecessors.get(state) {
            if next_hops[source] == NextHop::Unreachable && is_usable(index as usize) {
                next_hops[source] = NextHop::Step(index);
                queue.push_back(source);
            }
        }
    }
    next_hops
}
