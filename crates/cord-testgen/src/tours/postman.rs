//! Solves the directed Chinese postman problem: the fewest walks, and then the fewest atomic steps,
//! that cover every deterministic move (Edmonds and Johnson, "Matching, Euler tours and the Chinese
//! postman", 1973).
//!
//! An extra node represents the reset. Every state in which a test may end has an arc to it, and
//! its arc to the initial state costs more than any path. That arc must be taken at least once,
//! like each move, so the arcs taken are connected even if the moves are already balanced. A
//! minimum-cost flow determines which arcs to repeat, and the Euler circuit, split at each reset,
//! gives the tests.

use cord_graph::Groups;
use cord_model::{Diagnostic, StateId};

use super::flow::{Arc, compute_min_cost_flow};
use super::game::{Game, MoveId, ShortestPaths};
use super::plan_builder::check_size;
use super::termination::TerminationStrategy;

/// A pseudo-move that ends the test.
const END: MoveId = MoveId::MAX;

pub(super) fn compute_tours(
    game: &Game,
    paths: &ShortestPaths,
    termination: &TerminationStrategy,
) -> Result<Vec<Vec<MoveId>>, Diagnostic> {
    let (start, reset_node) = (game.graph.initial[0], game.graph.state_count() as u32);
    if game.get_moves(start).all(|id| game.get_unique_target(id).is_none()) {
        return Ok(Vec::new());
    }
    let mut supply = vec![0i64; reset_node as usize + 1];
    supply[start] = 1;
    supply[reset_node as usize] = -1;
    let (mut arcs, mut arc_moves, mut required_count) = (Vec::new(), Vec::new(), 0);
    let controllable_states =
        game.graph.states().filter(|&state| paths.get_choice_level(state) == 0);
    for from in controllable_states {
        for (id, to) in
            game.get_moves(from).filter_map(|id| Some((id, game.get_unique_target(id)?)))
        {
            required_count += 1;
            if to != from {
                supply[from] -= 1;
                supply[to] += 1;
                arcs.push(Arc { from: from.0, to: to.0, cost: game.get_cost(id) });
                arc_moves.push(id);
            }
        }
        // Where termination needs a nondeterministic move, the planner continues the test.
        if termination.get_move(from).is_none_or(|id| game.get_unique_target(id).is_none()) {
            arcs.push(Arc { from: from.0, to: reset_node, cost: 0 });
            arc_moves.push(END);
        }
    }
    arcs.push(Arc { from: reset_node, to: start.0, cost: 2 * reset_node + 3 });
    let repeats = compute_min_cost_flow(&arcs, supply);
    let repeats = repeats.into_iter().filter(|&(arc, _)| arc < arc_moves.len());
    let repeats: Vec<_> =
        repeats.map(|(arc, count)| (StateId(arcs[arc].from), (arc_moves[arc], count))).collect();
    drop((arcs, arc_moves));
    check_size(
        repeats.iter().fold(required_count, |sum: u64, (_, (_, count))| sum.saturating_add(*count)),
    )?;
    let repeats =
        repeats.iter().flat_map(|&(state, (id, count))| (0..count).map(move |_| (state, id)));
    Ok(build_euler_tours(game, &Groups::new(reset_node as usize, repeats)))
}

/// Hierholzer's algorithm over each move once, plus the `repeats` of each state. Returns the
/// circuit split into tests.
fn build_euler_tours(game: &Game, repeats: &Groups<StateId, MoveId>) -> Vec<Vec<MoveId>> {
    let start = game.graph.initial[0];
    let mut taken_counts = vec![0u32; game.graph.state_count()];
    let (mut trail, mut reversed, mut state) = (Vec::new(), Vec::new(), start);
    loop {
        let (moves, position) = (game.get_moves(state), taken_counts[state]);
        let next_move = match position.checked_sub(moves.len() as u32) {
            None => Some(MoveId(moves.start.0 + position)),
            Some(repeat) => repeats.get(state).get(repeat as usize).copied(),
        };
        if let Some(id) = next_move {
            taken_counts[state] += 1;
            if let Some(target) = if id == END { Some(start) } else { game.get_unique_target(id) } {
                trail.push((state, id));
                state = target;
            }
        } else if let Some((source, id)) = trail.pop() {
            reversed.push(id);
            state = source;
        } else {
            break;
        }
    }
    reversed.reverse();
    let last_end = reversed.iter().rposition(|&id| id == END).map_or(0, |position| position + 1);
    reversed.rotate_left(last_end);
    reversed.split(|&id| id == END).filter(|tour| !tour.is_empty()).map(<[_]>::to_vec).collect()
}
