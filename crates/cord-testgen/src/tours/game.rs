//! A deterministic graph as a two-player game: the tester chooses a move and the system its
//! outcome.

use std::ops::Range;

use cord_graph::{Groups, LabelClasses};
use cord_model::{Graph, IdRange, LabelId, StateId, Step};
use itertools::Itertools;

use super::queue::BucketQueue;

cord_model::define_id! {
    pub(super) struct MoveId(u32);
}

pub(super) struct Game<'a> {
    pub graph: &'a Graph,
    /// The graph's steps, ordered within each state as: idle events, other events, calls.
    steps: Vec<Step>,
    /// One entry per state, plus a sentinel.
    offsets: Vec<StateOffsets>,
    moves: Vec<Move>,
}

/// The offsets at which one state's ranges in `steps` and `moves` start.
#[derive(Clone, Copy)]
struct StateOffsets {
    idle: u32,
    events: u32,
    calls: u32,
    first_move: MoveId,
}

/// A call or a wait with all its returns. A move with no returns awaits an event.
struct Move {
    state: StateId,
    returns: Range<u32>,
    /// The common target of all outcomes, or `NONDETERMINISTIC`.
    target: StateId,
    cost: u8,
}

const NONDETERMINISTIC: StateId = StateId::MAX;

impl<'a> Game<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let classes = LabelClasses::from_graph(graph);
        let costs = LabelId::range(graph.labels.len())
            .map(|label| graph.kind(label).count_atomic_steps() as u8);
        let costs: Vec<_> = costs.collect();
        let step_count = graph.all_steps().len();
        let mut game = Self {
            graph,
            steps: Vec::with_capacity(step_count),
            offsets: Vec::new(),
            moves: Vec::with_capacity(step_count),
        };
        // For each input: the last state that had it, and its sort rank in that state.
        let mut ranks = vec![(StateId::MAX, 0); graph.labels.len()];
        let mut calls = Vec::new();
        for state in graph.states() {
            let steps = graph.steps(state);
            calls.clear();
            for (position, &step) in steps.iter().enumerate() {
                if let Some(input) = classes.get_input_class(step.label) {
                    let rank = &mut ranks[input as usize];
                    if rank.0 != state {
                        // Self-loops come first, so a test covers them before it leaves the state.
                        *rank =
                            (state, position + if step.target == state { 0 } else { steps.len() });
                    }
                    calls.push((rank.1, step));
                }
            }
            calls.sort_by_key(|&(rank, _)| rank);

            let events = steps.iter().filter(|step| classes.get_input_class(step.label).is_none());
            let can_leave = !calls.is_empty() || events.clone().any(|step| step.target != state);
            let is_idle = |step: &&Step| can_leave && step.target == state;
            let idle = game.steps.len() as u32;
            game.steps.extend(events.clone().filter(is_idle));
            let first_event = game.steps.len() as u32;
            game.steps.extend(events.filter(|step| !is_idle(step)));
            let (first_call, first_move) = (game.steps.len() as u32, MoveId::new(game.moves.len()));
            game.offsets.push(StateOffsets {
                idle,
                events: first_event,
                calls: first_call,
                first_move,
            });

            for returns in calls.chunk_by(|first, second| first.0 == second.0) {
                let start = game.steps.len() as u32;
                game.steps.extend(returns.iter().map(|&(_, step)| step));
                game.add_move(state, start, costs[returns[0].1.label]);
            }
            if calls.is_empty() && !steps.is_empty() {
                game.add_move(state, first_call, 1);
            }
        }
        let end = game.steps.len() as u32;
        game.offsets.push(StateOffsets {
            idle: end,
            events: end,
            calls: end,
            first_move: MoveId::new(game.moves.len()),
        });
        game
    }

    fn add_move(&mut self, state: StateId, start: u32, cost: u8) {
        let id = MoveId::new(self.moves.len());
        self.moves.push(Move {
            state,
            returns: start..self.steps.len() as u32,
            target: NONDETERMINISTIC,
            cost,
        });
        let unique_target = self.iter_outcomes(id).map(|step| step.target).all_equal_value().ok();
        self.moves[id].target =
            unique_target.filter(|_| !self.awaits_optional_event(id)).unwrap_or(NONDETERMINISTIC);
    }

    pub fn move_count(&self) -> usize {
        self.moves.len()
    }

    #[inline]
    pub fn get_moves(&self, state: StateId) -> IdRange<MoveId> {
        IdRange {
            start: self.offsets[state].first_move,
            end: self.offsets[state.successor()].first_move,
        }
    }

    #[inline]
    pub fn get_source(&self, id: MoveId) -> StateId {
        self.moves[id].state
    }

    /// Returns the target of move `id` if it is the same for every outcome.
    #[inline]
    pub fn get_unique_target(&self, id: MoveId) -> Option<StateId> {
        Some(self.moves[id].target).filter(|&target| target != NONDETERMINISTIC)
    }

    /// Returns the cost of move `id` in atomic steps.
    #[inline]
    pub fn get_cost(&self, id: MoveId) -> u32 {
        self.moves[id].cost.into()
    }

    /// Returns the returns of move `id` and the events that may precede its call, except idle
    /// events.
    #[inline]
    pub fn iter_outcomes(&self, id: MoveId) -> impl Iterator<Item = Step> + Clone {
        let Move { state, ref returns, .. } = self.moves[id];
        let StateOffsets { events, calls, .. } = self.offsets[state];
        self.get_steps(returns.clone()).iter().chain(self.get_steps(events..calls)).copied()
    }

    /// Returns the self-loop events of `state`, if it also has a call or an event that leaves it. A
    /// test consumes them without advancing.
    #[inline]
    pub fn get_idle_events(&self, state: StateId) -> &[Step] {
        let StateOffsets { idle, events, .. } = self.offsets[state];
        self.get_steps(idle..events)
    }

    pub fn is_await(&self, id: MoveId) -> bool {
        self.moves[id].returns.is_empty()
    }

    /// Whether move `id` awaits an optional event.
    pub fn awaits_optional_event(&self, id: MoveId) -> bool {
        self.is_await(id) && self.graph.flags(self.get_source(id)).silent
    }

    /// Whether the system has more than one possible response to move `id`.
    pub fn is_choice(&self, id: MoveId) -> bool {
        self.iter_outcomes(id).nth(1).is_some()
            || self.awaits_optional_event(id)
            || !self.get_idle_events(self.get_source(id)).is_empty()
    }

    /// Groups `moves` by the targets of their outcomes, each with the label of that outcome.
    pub fn group_by_target(
        &self,
        moves: impl Iterator<Item = MoveId> + Clone,
    ) -> Groups<StateId, (MoveId, LabelId)> {
        let pairs = moves
            .flat_map(|id| self.iter_outcomes(id).map(move |step| (step.target, (id, step.label))));
        Groups::new(self.graph.state_count(), pairs)
    }

    #[inline]
    fn get_steps(&self, range: Range<u32>) -> &[Step] {
        &self.steps[range.start as usize..range.end as usize]
    }
}

/// A shortest-path tree from the initial state. Paths are compared by the number of
/// nondeterministic moves, then by the number of atomic steps.
pub(super) struct ShortestPaths {
    /// The reachable states, each after its ancestors in the tree.
    pub order: Vec<StateId>,
    /// For each state, its choice level and its depth in atomic steps.
    costs: Vec<(u32, u32)>,
    parents: Vec<MoveId>,
}

impl ShortestPaths {
    pub fn new(game: &Game) -> Self {
        let state_count = game.graph.state_count();
        let mut paths = Self {
            order: Vec::new(),
            costs: vec![(u32::MAX, 0); state_count],
            parents: vec![MoveId::MAX; state_count],
        };
        let mut queue = BucketQueue::new();
        paths.costs[game.graph.initial[0]] = (0, 0);
        queue.push((0, 0), game.graph.initial[0]);
        while let Some(((level, depth), state)) = queue.pop() {
            if paths.costs[state] != (level, depth) {
                continue;
            }
            paths.order.push(state);
            for id in game.get_moves(state) {
                let cost = (
                    level + u32::from(game.get_unique_target(id).is_none()),
                    depth + game.get_cost(id),
                );
                game.iter_outcomes(id).for_each(|Step { target, .. }| {
                    if cost < paths.costs[target] {
                        (paths.costs[target], paths.parents[target]) = (cost, id);
                        queue.push(cost, target);
                    }
                });
            }
        }
        paths
    }

    #[inline]
    pub fn get_choice_level(&self, state: StateId) -> u32 {
        self.costs[state].0
    }

    pub fn get_depth(&self, state: StateId) -> u32 {
        self.costs[state].1
    }

    /// Returns the states that are reachable by deterministic moves alone.
    pub fn get_controllable_states(&self) -> &[StateId] {
        &self.order[..self.order.partition_point(|&state| self.get_choice_level(state) == 0)]
    }

    pub fn build_path_to(&self, game: &Game, mut state: StateId) -> Vec<MoveId> {
        let mut moves = Vec::new();
        while self.parents[state] != MoveId::MAX {
            moves.push(self.parents[state]);
            state = game.get_source(self.parents[state]);
        }
        moves.reverse();
        moves
    }
}
