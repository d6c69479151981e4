//! The hiding operators `reduce`, `collapse` and `internalize`.

use std::sync::Arc;

use cord_model::{
    Action, ActionId, ActionKind, Diagnostic, Graph, Label, LabelId, StateFlags, StateId, Step,
};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::DerivedGraph;
use crate::components::HiddenComponents;
use crate::derive::build_growth_limit_error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hiding {
    /// Hidden steps are removed: a state gets the visible steps of all the states that they reach.
    Reduce,
    /// Each sequence of hidden steps becomes one internal step.
    Collapse,
    /// Each hidden step becomes an internal step.
    Internalize,
}

/// Hides the actions that do not satisfy `is_visible`, and all internal steps. The action and label
/// tables of the result extend those of `graph`.
pub fn hide_actions(
    graph: &Graph,
    is_visible: &dyn Fn(ActionId) -> bool,
    hiding: Hiding,
) -> Result<DerivedGraph, Diagnostic> {
    let hidden = graph.labels.iter().map(|label| {
        graph.actions[label.action.0 as usize].kind == ActionKind::Internal
            || !is_visible(label.action)
    });
    let hidden: Vec<_> = hidden.collect();
    if hiding == Hiding::Internalize {
        return Ok(internalize_steps(graph, &hidden));
    }
    let runs = &HiddenRuns::from_graph(graph, &hidden)?;
    let mut result = Graph::new(graph.actions.clone(), graph.labels.clone());
    let internal_label = (hiding == Hiding::Collapse).then(|| {
        let label = Label::new(intern_internal_action(&mut result), Vec::new());
        Arc::make_mut(&mut result.labels).push(label);
        LabelId::new(graph.labels.len())
    });
    let mut interner = CollapsedStates::new(graph);
    let get_entry_state = |state: StateId| match hiding {
        Hiding::Reduce => {
            CollapsedState::Before(runs.get_first_member(runs.components.component_ids[state]))
        }
        _ if graph.steps(state).iter().any(|step| hidden[step.label]) => {
            CollapsedState::Before(state)
        }
        _ => CollapsedState::After(runs.components.component_ids[state]),
    };
    let initial = graph.initial.iter().map(|&state| interner.intern_state(get_entry_state(state)));
    result.initial = initial.unique().collect();
    let mut origin = Vec::new();
    while let Some(&collapsed_state) = interner.order.get(result.state_count()) {
        let get_members = |&component: &u32| runs.components.members.get(component);
        let (states, internal_source): (Vec<StateId>, _) = match (collapsed_state, internal_label) {
            (CollapsedState::Before(state), None) => (
                runs.get_end_components(state).iter().flat_map(get_members).copied().collect(),
                None,
            ),
            (CollapsedState::Before(state), Some(label)) => (vec![state], Some((state, label))),
            (CollapsedState::After(component), _) => (get_members(&component).to_vec(), None),
        };
        let flags = runs.merge_flags(&states, collapsed_state, internal_label.is_none());
        let steps = states.iter().flat_map(|&state| graph.steps(state));
        let steps = steps.filter(|step| !hidden[step.label]);
        let internal_steps = internal_source.into_iter().flat_map(|(state, label)| {
            let ends = runs
                .get_end_components(state)
                .iter()
                .filter(move |&&end| runs.has_hidden_path(state, end));
            ends.map(move |&end| (label, CollapsedState::After(end)))
        });
        let steps =
            steps.map(|step| (step.label, get_entry_state(step.target))).chain(internal_steps);
        let steps = steps.filter(|_| !flags.error).unique();
        result.push_state(
            flags,
            steps.map(|(label, collapsed_state)| Step {
                label,
                target: interner.intern_state(collapsed_state),
            }),
        );
        let error_state = states.iter().copied().find(|&state| graph.flags(state).error);
        origin.push(error_state.unwrap_or(match collapsed_state {
            CollapsedState::Before(state) => state,
            CollapsedState::After(component) => runs.get_first_member(component),
        }));
        check_size(graph, result.all_steps().len())?;
    }
    Ok(DerivedGraph::from_source(graph, result, origin))
}

/// A state of the result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum CollapsedState {
    /// A state before its hidden steps are taken.
    Before(StateId),
    /// The component in which a sequence of hidden steps ended.
    After(u32),
}

/// Assigns IDs to collapsed states in order of discovery. It uses arrays, because a hash table
/// would cost several cache misses for each step.
struct CollapsedStates {
    order: Vec<CollapsedState>,
    /// The IDs of the `Before` states, indexed by state. `after_ids` is indexed by component.
    before_ids: Vec<StateId>,
    after_ids: Vec<StateId>,
}

impl CollapsedStates {
    fn new(graph: &Graph) -> Self {
        let unassigned = vec![StateId::MAX; graph.state_count()];
        Self { order: Vec::new(), before_ids: unassigned.clone(), after_ids: unassigned }
    }

    fn intern_state(&mut self, collapsed_state: CollapsedState) -> StateId {
        let id = match collapsed_state {
            CollapsedState::Before(state) => &mut self.before_ids[state],
            CollapsedState::After(component) => &mut self.after_ids[component as usize],
        };
        if *id == StateId::MAX {
            *id = StateId::new(self.order.len());
            self.order.push(collapsed_state);
        }
        *id
    }
}

/// The components in which sequences of hidden steps can end.
struct HiddenRuns<'a> {
    graph: &'a Graph,
    hidden: &'a [bool],
    components: HiddenComponents,
    /// For each component that a visible step enters, the reachable components that have a visible
    /// step, a flag or no successor.
    ends: Vec<Option<Box<[u32]>>>,
}

impl<'a> HiddenRuns<'a> {
    fn from_graph(graph: &'a Graph, hidden: &'a [bool]) -> Result<Self, Diagnostic> {
        let components = HiddenComponents::from_graph(graph, &|label| hidden[label]);
        let count = components.count;
        let (mut is_entered, mut is_observable) = (vec![false; count], vec![false; count]);
        let get_component = |state: StateId| components.component_ids[state] as usize;
        graph.initial.iter().for_each(|&state| is_entered[get_component(state)] = true);
        for state in graph.states() {
            is_observable[get_component(state)] |= graph.flags(state) != StateFlags::default();
            for step in graph.steps(state).iter().filter(|step| !hidden[step.label]) {
                is_observable[get_component(state)] = true;
                is_entered[get_component(step.target)] = true;
            }
        }
        let mut ends: Vec<Option<Box<[u32]>>> = vec![None; count];
        let (mut visited_from, mut size) = (vec![u32::MAX; count], 0);
        // Successor components are processed first, so a search stops at each component with a
        // cached result.
        for start in (0..count as u32).filter(|&start| is_entered[start as usize]) {
            let (mut reachable_ends, mut stack) = (Vec::new(), vec![start]);
            while let Some(current) = stack.pop() {
                if let Some(cached_ends) = &ends[current as usize] {
                    reachable_ends.extend_from_slice(cached_ends);
                    continue;
                }
                let successors = components.successors.get(current);
                if is_observable[current as usize] || successors.is_empty() {
                    reachable_ends.push(current);
                }
                let is_new = |&&successor: &&u32| {
                    std::mem::replace(&mut visited_from[successor as usize], start) != start
                };
                stack.extend(successors.iter().filter(is_new));
            }
            reachable_ends.sort_unstable_by(|first, second| second.cmp(first));
            reachable_ends.dedup();
            size += reachable_ends.len();
            check_size(graph, size)?;
            ends[start as usize] = Some(reachable_ends.into());
        }
        Ok(Self { graph, hidden, components, ends })
    }

    fn get_first_member(&self, component: u32) -> StateId {
        self.components.members.get(component)[0]
    }

    fn get_end_components(&self, state: StateId) -> &[u32] {
        self.ends[self.components.component_ids[state] as usize].as_deref().unwrap_or(&[])
    }

    /// Whether a path of at least one hidden step leads from `state` to its end component `end`.
    fn has_hidden_path(&self, state: StateId, end: u32) -> bool {
        let get_component = |state: StateId| self.components.component_ids[state];
        let stays_in_component =
            |step: &Step| self.hidden[step.label] && get_component(step.target) == end;
        get_component(state) != end || self.graph.steps(state).iter().any(stays_in_component)
    }

    fn merge_flags(
        &self,
        states: &[StateId],
        collapsed_state: CollapsedState,
        is_reduce: bool,
    ) -> StateFlags {
        let has_any_flag = |predicate: &dyn Fn(StateFlags) -> bool| {
            states.iter().any(|&state| predicate(self.graph.flags(state)))
        };
        if has_any_flag(&|flags| flags.error) {
            return StateFlags { error: true, ..StateFlags::default() };
        }
        let is_visible = |step: &Step| !self.hidden[step.label];
        let iter_visible_steps = || {
            states.iter().flat_map(|&state| self.graph.steps(state)).filter(|step| is_visible(step))
        };
        let has_only_events = iter_visible_steps().next().is_some()
            && iter_visible_steps().all(|step| !self.graph.kind(step.label).is_controllable());
        // A hidden event may have been the system's only output.
        let may_end = is_reduce
            && matches!(collapsed_state, CollapsedState::Before(_))
            && states.iter().any(|&state| self.graph.steps(state).is_empty());
        StateFlags {
            accepting: has_any_flag(&|flags| flags.accepting),
            error: false,
            bound: has_any_flag(&|flags| flags.bound),
            silent: has_any_flag(&|flags| flags.silent) || (has_only_events && may_end),
        }
    }
}

fn internalize_steps(graph: &Graph, hidden: &[bool]) -> DerivedGraph {
    let mut result = Graph::new(graph.actions.clone(), graph.labels.clone());
    let action = intern_internal_action(&mut result);
    let mut added_labels = IndexSet::with_hasher(FxBuildHasher);
    let label_mapping = graph.labels.iter().enumerate().map(|(index, label)| {
        if !hidden[index] {
            return LabelId::new(index);
        }
        let Label { requirements, assumed, source, .. } = label.clone();
        let label = Label { requirements, assumed, source, ..Label::new(action, Vec::new()) };
        LabelId::new(graph.labels.len() + added_labels.insert_full(label).0)
    });
    let label_mapping: Vec<_> = label_mapping.collect();
    Arc::make_mut(&mut result.labels).extend(added_labels);
    for state in graph.states() {
        let steps = graph.steps(state).iter();
        let steps = steps.map(|step| Step { label: label_mapping[step.label], ..*step });
        result.push_state(graph.flags(state), steps);
    }
    result.initial = graph.initial.clone();
    DerivedGraph::from_source(graph, result, graph.states().collect())
}

/// Returns the ID of the internal action, adding it to `graph` if it is missing.
fn intern_internal_action(graph: &mut Graph) -> ActionId {
    let existing_index =
        graph.actions.iter().position(|action| action.kind == ActionKind::Internal);
    ActionId(existing_index.unwrap_or_else(|| {
        Arc::make_mut(&mut graph.actions).push(Action::built_in(ActionKind::Internal));
        graph.actions.len() - 1
    }) as u32)
}

fn check_size(graph: &Graph, size: usize) -> Result<(), Diagnostic> {
    if size <= crate::derive::get_growth_limit(graph) {
        return Ok(());
    }
    Err(build_growth_limit_error(
        "removing the hidden steps",
        crate::derive::get_growth_limit(graph),
    )
    .with_hint("hide fewer actions, or use `internalize`, which adds no steps"))
}
