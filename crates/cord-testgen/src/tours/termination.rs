//! Computes, for each state, the move that leads a test toward an accepting state.
//!
//! One backward search from the accepting states finalizes states in order of termination
//! guarantee, then of distance. It is Dijkstra's algorithm with Knuth's extension to moves that
//! need all their outcomes finalized ("A generalization of Dijkstra's algorithm", 1977).

use cord_graph::{NextHop, compute_next_hops};
use cord_model::StateId;
use fixedbitset::FixedBitSet;

use super::game::{Game, MoveId};
use super::queue::BucketQueue;

/// How strongly termination from a state is guaranteed, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Termination {
    /// The test reaches a quiescent accepting state whatever the system chooses.
    Guaranteed,
    /// The state is accepting, but its events may never stop.
    AcceptingLivelock,
    /// The system can delay termination, but an accepting state stays reachable.
    UnderFairness,
    /// The system can make every accepting state unreachable.
    Possible,
    Unknown,
}

pub(super) struct TerminationStrategy {
    /// For each state, the move toward an accepting state.
    moves: Vec<Option<MoveId>>,
    /// The states from which an accepting state is reachable. Empty if every move is deterministic.
    coreachable: FixedBitSet,
}

impl TerminationStrategy {
    pub fn new(game: &Game) -> Self {
        let graph = game.graph;
        let all_moves = MoveId::range(game.move_count());
        let accepting = graph.states().filter(|&state| graph.flags(state).accepting);
        let mut termination =
            Self { moves: vec![None; graph.state_count()], coreachable: FixedBitSet::new() };
        if all_moves.clone().any(|id| game.get_unique_target(id).is_none()) {
            let next_hops = compute_next_hops(
                graph,
                &cord_graph::find_predecessors(graph),
                accepting.clone(),
                |_| true,
            );
            termination.coreachable.grow(next_hops.len());
            termination.coreachable.extend(
                (0..next_hops.len()).filter(|&state| next_hops[state] != NextHop::Unreachable),
            );
        }

        let mut best = vec![(Termination::Unknown, 0u32); graph.state_count()];
        let mut queue = BucketQueue::new();
        for state in accepting {
            let has_mandatory_event = game
                .get_moves(state)
                .next()
                .is_some_and(|id| game.is_await(id) && !game.awaits_optional_event(id));
            best[state] = (
                if has_mandatory_event {
                    Termination::AcceptingLivelock
                } else {
                    Termination::Guaranteed
                },
                0,
            );
            queue.push(best[state], state);
        }
        // A state in which a test may end needs no move.
        let candidate_moves =
            all_moves.filter(|&id| best[game.get_source(id)].0 != Termination::Guaranteed);
        let incoming_moves = game.group_by_target(candidate_moves.clone());
        let mut pending_outcome_counts = vec![0u32; game.move_count()];
        let mut safe_moves = FixedBitSet::with_capacity(game.move_count());
        for id in candidate_moves {
            pending_outcome_counts[id] =
                game.iter_outcomes(id).count() as u32 + u32::from(game.awaits_optional_event(id));
            safe_moves.set(
                id.index(),
                game.get_unique_target(id).is_some() || termination.is_safe(game, id),
            );
        }
        let mut finalized = FixedBitSet::with_capacity(graph.state_count());
        while let Some(((_, distance), state)) = queue.pop() {
            if finalized.put(state.index()) {
                continue;
            }
            for &(id, _) in incoming_moves.get(state) {
                pending_outcome_counts[id] -= 1;
                let guarantee = match pending_outcome_counts[id] {
                    0 => best[state].0,
                    _ if safe_moves[id.index()] => Termination::UnderFairness,
                    _ => Termination::Possible,
                };
                let (source, key) = (
                    game.get_source(id),
                    (guarantee.max(best[state].0), distance + game.get_cost(id)),
                );
                if !finalized[source.index()] && key < best[source] {
                    (best[source], termination.moves[source]) = (key, Some(id));
                    queue.push(key, source);
                }
            }
        }
        termination
    }

    /// Returns the move to make in `state`, or `None` if a test ends there: `state` is accepting,
    /// or no accepting state is reachable.
    #[inline]
    pub fn get_move(&self, state: StateId) -> Option<MoveId> {
        self.moves[state]
    }

    /// Whether an accepting state stays reachable after every outcome of move `id`. Valid only if
    /// `game` has a nondeterministic move.
    pub fn is_safe(&self, game: &Game, id: MoveId) -> bool {
        let may_deadlock =
            game.awaits_optional_event(id) && !game.graph.flags(game.get_source(id)).accepting;
        !may_deadlock
            && game.iter_outcomes(id).all(|step| self.coreachable.contains(step.target.index()))
    }
}
