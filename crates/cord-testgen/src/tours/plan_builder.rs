//! Builds the graph of a suite's tests, from their ends toward their starts.

use cord_graph::DerivedGraph;
use cord_model::{Diagnostic, Graph, StateId, Step};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::game::{Game, MoveId};
use super::termination::TerminationStrategy;

/// A state of a plan.
pub(super) type Node = StateId;

const NONE: Node = Node::MAX;
const MAX_STEPS: u64 = 100_000_000;

pub(super) struct PlanBuilder<'a> {
    pub game: &'a Game<'a>,
    termination: &'a TerminationStrategy,
    pub graph: Graph,
    origin: Vec<StateId>,
    /// For each state of the game, the shared node from which tests terminate.
    postambles: Vec<Node>,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(game: &'a Game, termination: &'a TerminationStrategy) -> Self {
        let graph = Graph::new(game.graph.actions.clone(), game.graph.labels.clone());
        Self {
            game,
            termination,
            graph,
            origin: Vec::new(),
            postambles: vec![NONE; game.graph.state_count()],
        }
    }

    /// Returns the index that the next node will have.
    pub fn peek_next_node(&self) -> Node {
        Node::new(self.origin.len())
    }

    /// Adds a node that makes move `id`. `targets` has the successor node for each outcome.
    pub fn add_move_node(
        &mut self,
        id: MoveId,
        targets: impl IntoIterator<Item = Node>,
    ) -> Result<Node, Diagnostic> {
        check_size(self.graph.all_steps().len() as u64)?;
        let (game, node) = (self.game, self.peek_next_node());
        let state = game.get_source(id);
        let steps =
            game.iter_outcomes(id).zip(targets).map(|(step, target)| Step { target, ..step });
        let idle = game.get_idle_events(state).iter().map(|&step| Step { target: node, ..step });
        self.origin.push(state);
        Ok(self.graph.push_state(game.graph.flags(state), steps.chain(idle)))
    }

    pub fn add_final_node(&mut self, state: StateId) -> Node {
        let mut flags = self.game.graph.flags(state);
        // Stopping in a non-accepting state is a failure only if the specification deadlocks there.
        flags.bound |= !flags.accepting && (flags.silent || !self.game.get_moves(state).is_empty());
        self.origin.push(state);
        self.graph.push_state(flags, [])
    }

    /// Returns the first node of the shared postamble, which takes a test from `state` to its end.
    pub fn get_or_add_postamble(&mut self, state: StateId) -> Result<Node, Diagnostic> {
        if self.postambles[state] != NONE {
            return Ok(self.postambles[state]);
        }
        let first_node = self.peek_next_node();
        self.postambles[state] = first_node;
        let mut states = vec![state];
        while let Some(&state) = states.get(self.peek_next_node().index() - first_node.index()) {
            let Some(id) = self.termination.get_move(state) else {
                self.add_final_node(state);
                continue;
            };
            let targets = self.game.iter_outcomes(id).map(|Step { target, .. }| {
                if self.postambles[target] == NONE {
                    self.postambles[target] = first_node.offset_by(states.len());
                    states.push(target);
                }
                self.postambles[target]
            });
            let targets: Vec<_> = targets.collect();
            self.add_move_node(id, targets)?;
        }
        Ok(first_node)
    }

    /// Adds a test that makes the move given by `strategy` in each state, until a step satisfies
    /// `is_goal`.
    pub fn add_strategy(
        &mut self,
        strategy: impl Fn(StateId) -> MoveId,
        is_goal: impl Fn(Step) -> bool,
    ) -> Result<(), Diagnostic> {
        let game = self.game;
        let mut states = IndexSet::with_hasher(FxBuildHasher);
        states.insert(game.graph.initial[0]);
        let mut queue_index = 0;
        while let Some(&state) = states.get_index(queue_index) {
            queue_index += 1;
            for step in game.iter_outcomes(strategy(state)) {
                if is_goal(step) {
                    self.get_or_add_postamble(step.target)?;
                } else {
                    states.insert(step.target);
                }
            }
        }
        let first_node = self.peek_next_node();
        for &state in &states {
            let targets = game.iter_outcomes(strategy(state)).map(|step| {
                match states.get_index_of(&step.target) {
                    Some(index) if !is_goal(step) => first_node.offset_by(index),
                    _ => self.postambles[step.target],
                }
            });
            let targets: Vec<_> = targets.collect();
            self.add_move_node(strategy(state), targets)?;
        }
        self.graph.initial.push(first_node);
        Ok(())
    }

    /// Returns the graph, with its nodes renumbered forward from the start of each test.
    pub fn finish(self) -> DerivedGraph {
        let DerivedGraph { graph, origin } =
            cord_graph::restrict_graph(&self.graph, &self.graph.initial, |_| true)
                .compose_origin(&self.origin);
        DerivedGraph::from_source(self.game.graph, graph, origin)
    }
}

pub(super) fn check_size(step_count: u64) -> Result<(), Diagnostic> {
    if step_count <= MAX_STEPS {
        return Ok(());
    }
    Err(Diagnostic::new(format!("the suite would have more than {MAX_STEPS} steps")).with_hint(
        "slice the model with a scenario, try `Strategy = \"LongTests\"`, or test on the fly",
    ))
}
