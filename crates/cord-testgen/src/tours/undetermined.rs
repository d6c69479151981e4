//! Finds the coverage that depends on the system's choices, and strategies that force it.
//!
//! A requirement is determined if the tester can force a step that captures it. This is a
//! reachability game: the initial state must lie in the attractor of those steps.

use std::collections::VecDeque;

use cord_graph::{Groups, find_shortest_trace};
use cord_model::{Diagnostic, Graph, LabelId, Name, StateId, Step};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::describe_trace_end;
use super::game::{Game, MoveId, ShortestPaths};
use super::plan_builder::PlanBuilder;

/// The maximum number of choice states, and of outcomes per state, that an error lists.
const MAX_LISTED: usize = 5;

pub(super) struct UndeterminedCoverage {
    /// One nondeterministic move for each state that has one, nearest state first.
    pub choices: Vec<MoveId>,
    /// The requirements that every outcome of some move made by every run captures. Sorted.
    pub guaranteed: Vec<Name>,
    /// The other requirements, sorted.
    pub undetermined: Vec<Name>,
}

/// A winning strategy: the move in each state that forces a step capturing `requirement`.
pub(super) struct ForcingStrategy {
    requirement: Name,
    moves: FxHashMap<StateId, MoveId>,
}

impl UndeterminedCoverage {
    pub fn new(game: &Game, paths: &ShortestPaths) -> Self {
        let graph = game.graph;
        let choices = paths
            .order
            .iter()
            .filter_map(|&state| game.get_moves(state).find(|&id| game.is_choice(id)));
        let mut guaranteed = IndexSet::with_hasher(FxBuildHasher);
        let mut is_guaranteed = vec![false; graph.labels.len()];
        for id in paths
            .get_controllable_states()
            .iter()
            .flat_map(|&state| game.get_moves(state))
            .filter(|&id| !game.awaits_optional_event(id))
        {
            match game.iter_outcomes(id).exactly_one() {
                Ok(step) => is_guaranteed[step.label] = true,
                Err(mut outcomes) => {
                    let first_requirements = outcomes
                        .next()
                        .into_iter()
                        .flat_map(|step| &graph.label(step.label).requirements);
                    guaranteed.extend(first_requirements.filter(|name| {
                        game.iter_outcomes(id)
                            .all(|step| captures_requirement(graph, step.label, name))
                    }));
                }
            }
        }
        guaranteed.extend(
            graph
                .labels
                .iter()
                .zip(is_guaranteed)
                .filter(|(_, is_guaranteed)| *is_guaranteed)
                .flat_map(|(label, _)| &label.requirements),
        );
        let mut undetermined = collect_requirements(graph, &paths.order);
        undetermined.retain(|name| !guaranteed.contains(name));
        Self {
            choices: choices.collect(),
            guaranteed: guaranteed.into_iter().cloned().sorted().collect(),
            undetermined,
        }
    }

    /// Returns a forcing strategy for each undetermined requirement. Fails, listing the system's
    /// choices, if a requirement has none, or if there are choices and no requirements.
    pub fn find_forcing_strategies(&self, game: &Game) -> Result<Vec<ForcingStrategy>, Diagnostic> {
        if self.guaranteed.is_empty() && self.undetermined.is_empty() && !self.choices.is_empty() {
            return Err(self.build_error(
                game,
                "the coverage of some steps depends on what the system chooses".into(),
            ));
        }
        if self.undetermined.is_empty() {
            return Ok(Vec::new());
        }
        let solver = AttractorSolver::new(game, self.undetermined.iter());
        let (strategies, unforceable): (Vec<_>, Vec<_>) = self
            .undetermined
            .iter()
            .map(|name| solver.find_strategy(name).ok_or(name))
            .partition_result();
        if unforceable.is_empty() {
            return Ok(strategies);
        }
        let (names, noun) = (
            unforceable.iter().map(|name| format!("`{name}`")).join(", "),
            if unforceable.len() == 1 { "requirement" } else { "requirements" },
        );
        Err(self.build_error(
            game,
            format!("the coverage of {noun} {names} depends on what the system chooses"),
        ))
    }

    fn build_error(&self, game: &Game, message: String) -> Diagnostic {
        let graph = game.graph;
        let mut diagnostic = Diagnostic::new(message).with_hint(
            "set `AllowUndeterminedCoverage = true` to follow whichever branch the system takes",
        );
        for &id in self.choices.iter().take(MAX_LISTED) {
            let state = game.get_source(id);
            let steps = game.iter_outcomes(id).chain(game.get_idle_events(state).iter().copied());
            diagnostic.step_source = diagnostic
                .step_source
                .or_else(|| steps.clone().find_map(|step| graph.label(step.label).source.clone()));
            let mut outcome_texts: Vec<_> = steps
                .map(|step| format!("`{}`", graph.format_label(step.label)))
                .take(MAX_LISTED + 1)
                .collect();
            if let Some(overflow) = outcome_texts.get_mut(MAX_LISTED) {
                *overflow = "others".into();
            }
            outcome_texts.extend(game.awaits_optional_event(id).then(|| "silence".into()));
            let trace = find_shortest_trace(graph, |other| other == state).unwrap_or_default();
            diagnostic.notes.push(format!(
                "{} the system chooses among {}",
                describe_trace_end(graph, &trace),
                outcome_texts.join(", ")
            ));
        }
        if self.choices.len() > MAX_LISTED {
            diagnostic.notes.push(format!(
                "it also chooses in {} more states",
                self.choices.len() - MAX_LISTED
            ));
        }
        diagnostic
    }
}

/// Adds a test for each strategy whose requirement no existing test is guaranteed to capture.
pub(super) fn add_forcing_tests(
    strategies: &[ForcingStrategy],
    plans: &mut PlanBuilder,
) -> Result<(), Diagnostic> {
    if strategies.is_empty() {
        return Ok(());
    }
    let tests = Game::new(&plans.graph);
    let solver =
        AttractorSolver::new(&tests, strategies.iter().map(|strategy| &strategy.requirement));
    let missing: Vec<_> = strategies
        .iter()
        .filter(|strategy| solver.find_strategy(&strategy.requirement).is_none())
        .collect();
    let graph = plans.game.graph;
    missing.into_iter().try_for_each(|ForcingStrategy { requirement, moves }| {
        plans.add_strategy(
            |state| moves[&state],
            |step| captures_requirement(graph, step.label, requirement),
        )
    })
}

/// Returns the requirements that the steps out of `states` capture, sorted.
pub(super) fn collect_requirements(graph: &Graph, states: &[StateId]) -> Vec<Name> {
    let mut is_used = vec![false; graph.labels.len()];
    states.iter().flat_map(|&state| graph.steps(state)).for_each(|step| is_used[step.label] = true);
    let labels = graph.labels.iter().zip(is_used).filter(|(_, is_used)| *is_used);
    labels.flat_map(|(label, _)| &label.requirements).sorted().dedup().cloned().collect()
}

fn captures_requirement(graph: &Graph, label: LabelId, requirement: &Name) -> bool {
    graph.label(label).requirements.contains(requirement)
}

struct AttractorSolver<'a> {
    game: &'a Game<'a>,
    incoming_moves: Groups<StateId, (MoveId, LabelId)>,
    /// For each requirement, the moves that can capture it, once per capturing outcome.
    capturing_moves: FxHashMap<&'a Name, Vec<MoveId>>,
    /// The initial states, sorted.
    initial: Vec<StateId>,
}

impl<'a> AttractorSolver<'a> {
    fn new(game: &'a Game, requirements: impl Iterator<Item = &'a Name>) -> Self {
        let mut capturing_moves: FxHashMap<_, _> =
            requirements.map(|name| (name, Vec::new())).collect();
        let moves = MoveId::range(game.move_count()).filter(|&id| !game.awaits_optional_event(id));
        for id in moves.clone() {
            for name in
                game.iter_outcomes(id).flat_map(|step| &game.graph.label(step.label).requirements)
            {
                capturing_moves.get_mut(name).into_iter().for_each(|moves| moves.push(id));
            }
        }
        let initial = game.graph.initial.iter().copied().sorted().collect();
        Self { game, incoming_moves: game.group_by_target(moves), capturing_moves, initial }
    }

    fn find_strategy(&self, requirement: &Name) -> Option<ForcingStrategy> {
        let game = self.game;
        let is_goal = |label| captures_requirement(game.graph, label, requirement);
        let (mut pending_counts, mut winning_moves) = (FxHashMap::default(), FxHashMap::default());
        // Each entry represents one winning outcome of its move.
        let mut queue: VecDeque<_> = self.capturing_moves[requirement].iter().copied().collect();
        let start = loop {
            let id = queue.pop_front()?;
            let state = game.get_source(id);
            if winning_moves.contains_key(&state) {
                continue;
            }
            let pending_count =
                pending_counts.entry(id).or_insert_with(|| game.iter_outcomes(id).count());
            *pending_count -= 1;
            if *pending_count == 0 {
                winning_moves.insert(state, id);
                if self.initial.binary_search(&state).is_ok() {
                    break state;
                }
                queue.extend(
                    self.incoming_moves
                        .get(state)
                        .iter()
                        .filter(|&&(_, label)| !is_goal(label))
                        .map(|&(id, _)| id),
                );
            }
        };
        // To save memory, keep only the states that the strategy can visit.
        let (mut moves, mut stack) = (FxHashMap::default(), vec![start]);
        while let Some(state) = stack.pop() {
            if let Some(id) = winning_moves.remove(&state) {
                moves.insert(state, id);
                stack.extend(
                    game.iter_outcomes(id)
                        .filter(|step| !is_goal(step.label))
                        .map(|Step { target, .. }| target),
                );
            }
        }
        Some(ForcingStrategy { requirement: requirement.clone(), moves })
    }
}
