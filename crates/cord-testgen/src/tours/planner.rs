//! Adds tests until every move is covered.
//!
//! A test is a path of moves. Where an outcome leaves that path, the branch rejoins the path if a
//! bounded search finds a connection, covers further moves if it can, and otherwise terminates.
//! Nodes are created from the end of a test backward and point only to existing nodes, so a test
//! has a cycle only where the system can prevent termination.

use cord_model::{Diagnostic, StateId};
use fixedbitset::FixedBitSet;
use smallvec::{SmallVec, smallvec};

use super::game::{Game, MoveId, ShortestPaths};
use super::plan_builder::{Node, PlanBuilder};
use super::termination::TerminationStrategy;
use super::{TourOptions, postman};

/// The number of moves that the searches of one suite may examine, in addition to a small allowance
/// per move of a test.
const SEARCH_BUDGET: usize = 20_000_000;
/// The maximum length of a path that returns to a nondeterministic move to retry it.
const MAX_RETRY_MOVES: usize = 4;

pub(super) struct TourPlanner<'a, 'p> {
    game: &'a Game<'a>,
    paths: &'a ShortestPaths,
    termination: &'a TerminationStrategy,
    options: &'a TourOptions,
    plans: &'p mut PlanBuilder<'a>,
    covered: FixedBitSet,
    /// For each state, a move ID below which all moves of the state are covered.
    cursors: Vec<MoveId>,
    /// For each state, the node at which the current test can be rejoined.
    join_points: Vec<JoinPoint>,
    /// The number of the current test, starting at 1.
    test_number: u32,
    /// Whether the current test has a node that a branch could join.
    has_joins: bool,
    /// The number of moves that the current test's searches may still examine.
    budget: usize,
    /// For each state, the move by which the current search reached it.
    parent_moves: Vec<MoveId>,
}

/// The node of one test at one state.
#[derive(Clone, Copy, Default)]
struct JoinPoint {
    test_number: u32,
    /// A node from which the test goes on to cover a move, or `PENDING`.
    node: Node,
}

/// Marks a state on a connecting path whose node does not exist yet.
const PENDING: Node = Node::MAX;
/// A placeholder for the node that is being created.
const CURRENT_NODE: Node = Node::MAX;
const UNVISITED: MoveId = MoveId::MAX;

type Moves = SmallVec<[MoveId; 4]>;

#[derive(Default)]
struct TestPath {
    moves: Vec<MoveId>,
    /// The length of the prefix of `moves` that ends with the last newly covered move.
    covering_length: usize,
    /// The length of the prefix of `moves` that is made at minimal choice level.
    minimal_level_length: usize,
    /// The number of atomic steps from the start of the test to the end of the path.
    depth: u64,
    /// The state and node that follow the last move. Its other outcomes are branches.
    continuation: Option<(StateId, Node)>,
    /// The nodes created so far for the outcomes of the last move.
    targets: Vec<Node>,
}

impl<'a, 'p> TourPlanner<'a, 'p> {
    pub fn new(
        game: &'a Game,
        paths: &'a ShortestPaths,
        termination: &'a TerminationStrategy,
        options: &'a TourOptions,
        plans: &'p mut PlanBuilder<'a>,
    ) -> Self {
        let states = game.graph.states();
        Self {
            game,
            paths,
            termination,
            options,
            plans,
            covered: FixedBitSet::with_capacity(game.move_count()),
            cursors: states.clone().map(|state| game.get_moves(state).start).collect(),
            join_points: vec![JoinPoint::default(); states.len()],
            test_number: 0,
            has_joins: false,
            budget: 0,
            parent_moves: vec![UNVISITED; states.len()],
        }
    }

    pub fn cover_all_moves(&mut self) -> Result<(), Diagnostic> {
        let game = self.game;
        if self.options.long {
            let tours = postman::compute_tours(game, self.paths, self.termination)?;
            self.covered.extend(tours.iter().flatten().map(|&id| id.index()));
            for tour in tours {
                let depth = tour.iter().map(|&id| u64::from(game.get_cost(id))).sum();
                self.add_test(tour, depth)?;
            }
        }
        for &state in &self.paths.order {
            while let Some(id) = self.find_uncovered_move(state) {
                self.covered.insert(id.index());
                let mut moves = self.paths.build_path_to(game, state);
                moves.push(id);
                self.add_test(moves, (self.paths.get_depth(state) + game.get_cost(id)).into())?;
            }
        }
        Ok(())
    }

    /// Adds a test that starts with `moves`, which are all made at minimal choice level.
    fn add_test(&mut self, moves: Vec<MoveId>, depth: u64) -> Result<(), Diagnostic> {
        self.test_number += 1;
        self.has_joins = false;
        self.budget = (SEARCH_BUDGET / self.game.move_count()).min(4096) + 8 * moves.len();
        let last_move = moves[moves.len() - 1];
        let mut path = TestPath {
            covering_length: moves.len(),
            minimal_level_length: moves.len(),
            moves,
            depth,
            ..TestPath::default()
        };
        if let Some(state) = self.game.get_unique_target(last_move) {
            self.extend_path(&mut path, state, self.preserves_minimal_level(last_move, state))?;
        }
        let start = self.build_nodes(path)?;
        self.plans.graph.initial.push(start);
        Ok(())
    }

    /// Extends `path` depth-first from `state` to the end of the test, a join point, or a
    /// nondeterministic move.
    fn extend_path(
        &mut self,
        path: &mut TestPath,
        mut state: StateId,
        mut is_at_minimal_level: bool,
    ) -> Result<(), Diagnostic> {
        let game = self.game;
        let node = loop {
            let terminating_move = self.termination.get_move(state);
            let is_long_enough = !self.options.long
                && self.options.minimum_path_length.is_some_and(|length| path.depth >= length);
            if is_long_enough && terminating_move.is_none() && game.graph.flags(state).accepting {
                break self.plans.add_final_node(state);
            }
            if let Some(node) = self.find_join_node(state) {
                path.covering_length = path.moves.len();
                break node;
            }
            let last_move_covers = path.covering_length == path.moves.len();
            let (moves, end) = if let Some(id) =
                self.find_uncovered_move(state).filter(|_| is_at_minimal_level)
            {
                self.budget += 8;
                path.covering_length = path.moves.len() + 1;
                (smallvec![id], game.get_unique_target(id))
            } else if last_move_covers
                && let Some((moves, end)) = self.find_connecting_path(state, is_at_minimal_level)
            {
                path.covering_length = path.moves.len() + moves.len();
                (moves, Some(end))
            } else {
                match terminating_move {
                    _ if path.moves.is_empty() || !is_at_minimal_level => {
                        break self.plans.get_or_add_postamble(state)?;
                    }
                    None => break self.plans.add_final_node(state),
                    Some(id) if game.get_unique_target(id).is_none() => {
                        break self.plans.get_or_add_postamble(state)?;
                    }
                    Some(id) => (smallvec![id], game.get_unique_target(id)),
                }
            };
            for (position, &id) in moves.iter().enumerate() {
                if is_at_minimal_level {
                    self.covered.insert(id.index());
                    path.minimal_level_length += 1;
                }
                let target =
                    moves.get(position + 1).map(|&next_move| game.get_source(next_move)).or(end);
                is_at_minimal_level &=
                    target.is_some_and(|target| self.preserves_minimal_level(id, target));
                path.depth += u64::from(game.get_cost(id));
                path.moves.push(id);
            }
            let Some(end) = end else { return Ok(()) };
            state = end;
        };
        path.continuation = Some((state, node));
        Ok(())
    }

    /// Finds moves from `start` back to the test's path or, for `LongTests`, to an uncovered move.
    fn find_connecting_path(
        &mut self,
        start: StateId,
        is_at_minimal_level: bool,
    ) -> Option<(Moves, StateId)> {
        let (game, paths, termination) = (self.game, self.paths, self.termination);
        if self.has_joins && self.join_points[start].test_number != self.test_number {
            let may_enter = |planner: &Self, id, target: StateId| {
                let is_pending = planner.join_points[target].test_number == planner.test_number
                    && planner.find_join_node(target).is_none();
                !is_pending
                    && paths.get_choice_level(target) >= paths.get_choice_level(game.get_source(id))
            };
            let max_length = if is_at_minimal_level { usize::MAX } else { MAX_RETRY_MOVES };
            let connection = self.find_path(
                start,
                max_length,
                |id| termination.is_safe(game, id),
                may_enter,
                |planner, state| planner.find_join_node(state).is_some(),
            );
            if let Some((moves, _)) = &connection {
                moves.iter().for_each(|&id| {
                    self.join_points[game.get_source(id)] =
                        JoinPoint { test_number: self.test_number, node: PENDING }
                });
                return connection;
            }
        }
        if !(self.options.long && is_at_minimal_level) {
            return None;
        }
        let may_enter = |planner: &Self, id, target| planner.preserves_minimal_level(id, target);
        self.find_path(
            start,
            usize::MAX,
            |id| game.get_unique_target(id).is_some(),
            may_enter,
            |planner, state| planner.find_uncovered_move(state).is_some(),
        )
    }

    /// Searches breadth-first from `start`, within the test's budget and `max_length` moves.
    fn find_path(
        &mut self,
        start: StateId,
        max_length: usize,
        may_make: impl Fn(MoveId) -> bool,
        may_enter: impl Fn(&Self, MoveId, StateId) -> bool,
        is_goal: impl Fn(&mut Self, StateId) -> bool,
    ) -> Option<(Moves, StateId)> {
        let game = self.game;
        let (mut reached, mut queue_index, mut goal) = (vec![(start, 0)], 0, None);
        // One search may use only half of the budget, so that later searches have some.
        let reserved_budget = self.budget / 2;
        'search: while let Some(&(state, length)) =
            reached.get(queue_index).filter(|(_, length)| *length < max_length)
        {
            queue_index += 1;
            for id in game.get_moves(state) {
                if self.budget == reserved_budget {
                    break 'search;
                }
                self.budget -= 1;
                for target in game.iter_outcomes(id).map(|step| step.target).take(if may_make(id) {
                    usize::MAX
                } else {
                    0
                }) {
                    if target != start
                        && self.parent_moves[target] == UNVISITED
                        && may_enter(self, id, target)
                    {
                        self.parent_moves[target] = id;
                        reached.push((target, length + 1));
                        if is_goal(self, target) {
                            goal = Some(target);
                            break 'search;
                        }
                    }
                }
            }
        }
        let result = goal.map(|goal| {
            let get_parent_move =
                |state: StateId| Some(self.parent_moves[state]).filter(|&id| id != UNVISITED);
            let mut moves: Moves = std::iter::successors(get_parent_move(goal), |&id| {
                get_parent_move(game.get_source(id))
            })
            .collect();
            moves.reverse();
            (moves, goal)
        });
        reached.iter().for_each(|&(state, _)| self.parent_moves[state] = UNVISITED);
        result
    }

    /// Creates the nodes of `path` and of its branches, and returns the first node.
    fn build_nodes(&mut self, mut path: TestPath) -> Result<Node, Diagnostic> {
        let game = self.game;
        let mut parent_paths: Vec<TestPath> = Vec::new();
        loop {
            let Some(&id) = path.moves.last() else {
                let node = path.continuation.map_or(Node::default(), |(_, node)| node);
                let Some(parent_path) = parent_paths.pop() else { return Ok(node) };
                path = parent_path;
                path.targets.push(node);
                continue;
            };
            let state = game.get_source(id);
            match (game.iter_outcomes(id).nth(path.targets.len()), path.continuation) {
                (Some(step), Some((next_state, node))) if step.target == next_state => {
                    path.targets.push(node)
                }
                // The termination strategy would repeat this move anyway.
                (Some(step), _)
                    if step.target == state && self.termination.get_move(state) == Some(id) =>
                {
                    path.targets.push(CURRENT_NODE)
                }
                (Some(step), _) => {
                    let is_at_minimal_level = path.moves.len() <= path.minimal_level_length
                        && self.preserves_minimal_level(id, step.target);
                    let mut branch = TestPath { depth: path.depth, ..TestPath::default() };
                    self.extend_path(&mut branch, step.target, is_at_minimal_level)?;
                    parent_paths.push(std::mem::replace(&mut path, branch));
                }
                (None, _) => {
                    let node = self.plans.peek_next_node();
                    let targets = path
                        .targets
                        .drain(..)
                        .map(|target| if target == CURRENT_NODE { node } else { target });
                    self.plans.add_move_node(id, targets)?;
                    path.moves.pop();
                    path.depth -= u64::from(game.get_cost(id));
                    path.continuation = Some((state, node));
                    if path.moves.len() < path.covering_length {
                        self.join_points[state] = JoinPoint { test_number: self.test_number, node };
                        self.has_joins = true;
                    }
                }
            }
        }
    }

    fn find_uncovered_move(&mut self, state: StateId) -> Option<MoveId> {
        let (cursor, end) = (&mut self.cursors[state], self.game.get_moves(state).end);
        while *cursor < end && self.covered[cursor.index()] {
            *cursor = cursor.successor();
        }
        (*cursor < end).then_some(*cursor)
    }

    fn find_join_node(&self, state: StateId) -> Option<Node> {
        let join_point = self.has_joins.then(|| self.join_points[state])?;
        (join_point.test_number == self.test_number && join_point.node != PENDING)
            .then_some(join_point.node)
    }

    /// Whether move `id` reaches `target` at the minimal choice level of `target`.
    fn preserves_minimal_level(&self, id: MoveId, target: StateId) -> bool {
        let choice_count = u32::from(self.game.get_unique_target(id).is_none());
        self.paths.get_choice_level(target)
            == self.paths.get_choice_level(self.game.get_source(id)) + choice_count
    }
}
