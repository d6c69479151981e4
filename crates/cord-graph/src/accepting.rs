//! `construct accepting paths`: removes the paths that cannot reach an accepting state.

use std::collections::VecDeque;

use cord_model::switches::PathRemoval;
use cord_model::{Diagnostic, Graph, StateId};
use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::{DerivedGraph, Groups, LabelClasses, NextHop, compute_next_hops, determinize_graph};

/// Restricts `graph` to its accepting paths. If there are none, the result contains only the first
/// initial state.
pub fn retain_accepting_paths(graph: &Graph, removal: PathRemoval) -> DerivedGraph {
    let mut pruning = PathPruner {
        graph,
        predecessors: crate::find_predecessors(graph),
        dead: FixedBitSet::with_capacity(graph.state_count()),
        removed: FixedBitSet::with_capacity(graph.all_steps().len()),
    };
    let mut dead_states = pruning.mark_dead_states();
    if removal == PathRemoval::FullPath {
        let classes = LabelClasses::from_graph(graph);
        while !dead_states.is_empty() {
            pruning.propagate_dead_states(&classes, dead_states);
            dead_states = pruning.mark_dead_states();
        }
    }
    let is_retained = |index: usize| {
        !pruning.removed[index] && !pruning.dead[graph.all_steps()[index].target.index()]
    };
    let mut initial = graph.initial.clone();
    initial.retain(|&state| graph.step_range(state).any(is_retained));
    if initial.is_empty() {
        let accepting = graph.initial.iter().find(|&&state| graph.flags(state).accepting);
        initial.extend(accepting.or(graph.initial.first()));
    }
    crate::restrict_graph(graph, &initial, is_retained)
}

/// Like [`retain_accepting_paths`], for a result that is used to generate tests. The system can
/// still take a removed branch, so branches that a test cannot distinguish must be removed
/// together.
pub fn retain_testable_accepting_paths(
    graph: &Graph,
    removal: PathRemoval,
) -> Result<DerivedGraph, Diagnostic> {
    if !crate::determinize::has_hidden_choices(graph) || !crate::has_hidden_system_choices(graph) {
        return Ok(retain_accepting_paths(graph, removal));
    }
    let determinized = determinize_graph(graph)?;
    Ok(retain_accepting_paths(&determinized.graph, removal).compose_origin(&determinized.origin))
}

struct PathPruner<'a> {
    graph: &'a Graph,
    predecessors: Groups<StateId, (StateId, u32)>,
    dead: FixedBitSet,
    /// The removed steps, indexed by step.
    removed: FixedBitSet,
}

impl PathPruner<'_> {
    /// Marks and returns the states that can no longer reach an accepting state and are not yet
    /// marked.
    fn mark_dead_states(&mut self) -> Vec<StateId> {
        let graph = self.graph;
        let accepting = graph.states().filter(|&state| graph.flags(state).accepting);
        let next_hops =
            compute_next_hops(graph, &self.predecessors, accepting, |index| !self.removed[index]);
        let dead_states = graph.states().filter(|&state| next_hops[state] == NextHop::Unreachable);
        dead_states.filter(|&state| !self.dead.put(state.index())).collect()
    }

    /// Removes every step by which the system could enter one of `dead_states`, and propagates the
    /// removal backward.
    fn propagate_dead_states(&mut self, classes: &LabelClasses, mut dead_states: Vec<StateId>) {
        let graph = self.graph;
        let mut queue = VecDeque::new();
        let mut queued = FixedBitSet::with_capacity(graph.state_count());
        loop {
            for &(source, _) in dead_states.drain(..).flat_map(|state| self.predecessors.get(state))
            {
                if !self.dead[source.index()] && !queued.put(source.index()) {
                    queue.push_back(source);
                }
            }
            let Some(state) = queue.pop_front() else { return };
            queued.remove(state.index());
            self.remove_unsafe_steps(classes, state);
            let leaves_state =
                |index: usize| !self.removed[index] && graph.all_steps()[index].target != state;
            if !graph.flags(state).accepting && !graph.step_range(state).any(leaves_state) {
                self.dead.insert(state.index());
                dead_states.push(state);
            }
        }
    }

    /// Removes the steps of `state` after which the system can force the graph into a dead state.
    fn remove_unsafe_steps(&mut self, classes: &LabelClasses, state: StateId) {
        let graph = self.graph;
        let steps = graph.step_range(state).map(|index| {
            let step = graph.all_steps()[index];
            let alternative = graph.alternative(step.target);
            (
                classes.get_input_class(step.label),
                classes.get_observation_class(step.label),
                alternative,
                index,
            )
        });
        let steps: Vec<_> = steps.sorted_unstable().collect();
        for input_steps in steps.chunk_by(|first, second| first.0 == second.0) {
            let mut is_safe = true;
            for observation_steps in input_steps.chunk_by(|first, second| first.1 == second.1) {
                // After an observation, the tester still chooses the alternative.
                let mut has_live_alternative = false;
                for alternative_steps in
                    observation_steps.chunk_by(|first, second| first.2 == second.2)
                {
                    if alternative_steps
                        .iter()
                        .any(|step| self.dead[graph.all_steps()[step.3].target.index()])
                    {
                        self.removed.extend(alternative_steps.iter().map(|step| step.3));
                    } else {
                        has_live_alternative = true;
                    }
                }
                is_safe &= has_live_alternative;
            }
            if !is_safe && input_steps[0].0.is_none() {
                // An event can occur before any call, so every step of the state is unsafe.
                self.removed.insert_range(graph.step_range(state));
            } else if !is_safe {
                self.removed.extend(input_steps.iter().map(|step| step.3));
            }
        }
    }
}
