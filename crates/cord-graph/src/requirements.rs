//! `construct requirement coverage`: retains the steps that capture requirements, a shortest path
//! to each, and a shortest path to an accepting state from every state that the system can then
//! reach.

use cord_model::{Diagnostic, Graph, Name, StateId};
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::search::ShortestPathTree;
use crate::{DerivedGraph, LabelClasses, NextHop, compute_next_hops, determinize_graph};

#[derive(Clone, Debug, Default)]
pub struct RequirementGoal {
    /// Whether to retain one step for each requirement instead of every capturing step.
    pub selective: bool,
    /// The requirements to cover (`RequirementsToCover`), or `None` for all.
    pub requirement_filter: Option<Vec<Name>>,
    /// The minimum number of distinct requirements in the input, after applying
    /// `requirement_filter`.
    pub minimum_count: Option<usize>,
}

/// Restricts `graph` to the steps that are needed to cover the requirements of `goal`.
pub fn restrict_to_requirements(
    graph: &Graph,
    goal: &RequirementGoal,
) -> Result<DerivedGraph, Diagnostic> {
    if !crate::determinize::has_hidden_choices(graph) {
        return select_covering_steps(graph, goal);
    }
    // A call that is retained in only one of two indistinguishable states could not be tested.
    let determinized = determinize_graph(graph)?;
    Ok(select_covering_steps(&determinized.graph, goal)?.compose_origin(&determinized.origin))
}

fn select_covering_steps(
    graph: &Graph,
    goal: &RequirementGoal,
) -> Result<DerivedGraph, Diagnostic> {
    let requirement_filter: Option<FxHashSet<_>> = goal
        .requirement_filter
        .as_ref()
        .map(|requirement_filter| requirement_filter.iter().collect());
    let requirements_by_label = graph.labels.iter().map(|label| {
        let names = label.requirements.iter().chain(&label.assumed);
        names
            .filter(|name| {
                requirement_filter
                    .as_ref()
                    .is_none_or(|requirement_filter| requirement_filter.contains(name))
            })
            .collect_vec()
    });
    let requirements_by_label: Vec<_> = requirements_by_label.collect();
    let get_captured = |index: usize| &requirements_by_label[graph.all_steps()[index].label];
    let tree = ShortestPathTree::from_graph(graph, &|_| false);
    let reached = tree
        .order
        .iter()
        .flat_map(|&state| graph.step_range(state).map(move |index| (state, index)));
    let capturing = reached.filter(|&(_, index)| !get_captured(index).is_empty());
    let accepting = graph.states().filter(|&state| graph.flags(state).accepting);
    let next_hops = compute_next_hops(graph, &crate::find_predecessors(graph), accepting, |_| true);
    // Prefer a step from which an accepting state is reachable to one that is nearer.
    let can_pass = |&(_, index): &(StateId, usize)| {
        next_hops[graph.all_steps()[index].target] != NextHop::Unreachable
    };
    let mut nearest_steps = IndexMap::with_hasher(FxBuildHasher);
    for (state, index) in capturing.clone().filter(can_pass).chain(capturing.clone()) {
        get_captured(index)
            .iter()
            .for_each(|&name| _ = nearest_steps.entry(name).or_insert((state, index)));
    }
    check_requirement_count(goal, nearest_steps.keys().copied().sorted().collect())?;

    let mut selection = StepSelection {
        graph,
        classes: LabelClasses::from_graph(graph),
        next_hops,
        retained: FixedBitSet::with_capacity(graph.all_steps().len()),
        entered: FixedBitSet::with_capacity(graph.state_count()),
        has_accepting_path: FixedBitSet::with_capacity(graph.state_count()),
        has_initial_path: FixedBitSet::with_capacity(graph.state_count()),
        newly_retained: Vec::new(),
    };
    if goal.selective {
        // Process the farthest requirement first, because its path often covers nearer ones.
        let mut covered = FxHashSet::<&Name>::default();
        for (name, &(state, index)) in nearest_steps.iter().rev() {
            if !covered.contains(name) {
                selection.add_step(&tree, state, index);
                covered.extend(selection.newly_retained.drain(..).flat_map(get_captured).copied());
            }
        }
    } else {
        capturing.for_each(|(state, index)| selection.add_step(&tree, state, index));
    }
    let mut initial = graph.initial.clone();
    initial.retain(|&state| selection.entered[state.index()]);
    Ok(crate::restrict_graph(graph, &initial, |index| selection.retained[index]))
}

fn check_requirement_count(goal: &RequirementGoal, captured: Vec<&Name>) -> Result<(), Diagnostic> {
    if let Some(minimum) = goal.minimum_count.filter(|&minimum| captured.len() < minimum) {
        let error = Diagnostic::new(format!(
            "`MinimumRequirementCount` is {minimum}, but the behavior captures only {}",
            captured.len()
        ));
        let names = captured.iter().map(|name| format!("`{name}`")).join(", ");
        return Err(if captured.is_empty() {
            error
        } else {
            error.with_note(format!("it captures {names}"))
        });
    }
    match &goal.requirement_filter {
        _ if !captured.is_empty() => Ok(()),
        Some(requirement_filter) => {
            Err(Diagnostic::new("no step captures a requirement of `RequirementsToCover`")
                .with_note(format!(
                    "it lists {}",
                    requirement_filter.iter().map(|name| format!("`{name}`")).join(", ")
                )))
        }
        None => {
            Err(Diagnostic::new("no step captures a requirement, so there is nothing to cover")
                .with_hint("add `capture` statements to the model's rules"))
        }
    }
}

struct StepSelection<'a> {
    graph: &'a Graph,
    classes: LabelClasses,
    /// For each state, the next hop toward an accepting state.
    next_hops: Vec<NextHop>,
    /// The retained steps, indexed by step.
    retained: FixedBitSet,
    /// The states whose events are retained.
    entered: FixedBitSet,
    /// The states whose path to an accepting state is retained.
    has_accepting_path: FixedBitSet,
    /// The states whose path from an initial state is retained.
    has_initial_path: FixedBitSet,
    /// The steps retained since this list was last drained.
    newly_retained: Vec<usize>,
}

impl StepSelection<'_> {
    /// Retains the step `index` of `state`, a path to it, and a path from it to an accepting state.
    fn add_step(&mut self, tree: &ShortestPathTree, state: StateId, index: usize) {
        let mut path = vec![(state, index)];
        let mut child = state;
        for (parent, index) in tree.iter_reverse_path(state) {
            if self.has_initial_path.put(child.index()) {
                break;
            }
            path.push((parent, index));
            child = parent;
        }
        // A step of the path needs no separate path to an accepting state, because the next step
        // continues it.
        for &(_, index) in &path[1..] {
            if !self.retained.put(index) {
                self.newly_retained.push(index);
            }
        }
        let mut pending_states = vec![self.graph.all_steps()[index].target];
        if self.next_hops[pending_states[0]] == NextHop::Unreachable {
            let mut states = path.iter().map(|&(state, _)| state);
            pending_states
                .extend(states.find(|&state| self.next_hops[state] != NextHop::Unreachable));
        }
        for (state, index) in path {
            self.retain_call_and_events(state, Some(index), &mut pending_states);
        }
        while let Some(state) = pending_states.pop() {
            if !self.has_accepting_path.put(state.index()) {
                let next_step = match self.next_hops[state] {
                    NextHop::Step(index) => Some(index as usize),
                    NextHop::Unreachable | NextHop::AtGoal => None,
                };
                pending_states.extend(next_step.map(|index| self.graph.all_steps()[index].target));
                self.retain_call_and_events(state, next_step, &mut pending_states);
            }
        }
    }

    /// Retains the events of `state`, and all the returns of the call at `chosen_step`.
    fn retain_call_and_events(
        &mut self,
        state: StateId,
        chosen_step: Option<usize>,
        pending_states: &mut Vec<StateId>,
    ) {
        let steps = self.graph.all_steps();
        let call = chosen_step.and_then(|index| self.classes.get_input_class(steps[index].label));
        if self.entered.put(state.index()) && call.is_none() {
            return;
        }
        for index in self.graph.step_range(state) {
            let input = self.classes.get_input_class(steps[index].label);
            if (input.is_none() || input == call) && !self.retained.put(index) {
                self.newly_retained.push(index);
                pending_states.push(steps[index].target);
            }
        }
    }
}
