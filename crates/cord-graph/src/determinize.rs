//! The subset construction (Rabin and Scott, 1959), adapted so that a test never fails a conforming
//! system.
//!
//! A state of the result contains all the states that one trace reaches, partitioned into
//! *alternative groups*: the system chooses within a group, and the tester may follow any group.
//! After `either { open = true; } or { }`, one group contains two states, so a call that requires
//! `open` is not enabled. After `A` in `A; B | A; C` there are two groups, so both `B` and `C` are
//! enabled.

use std::sync::Arc;

use cord_model::{ActionKind, Diagnostic, Graph, Label, LabelId, Name, StateFlags, StateId, Step};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::components::HiddenComponents;
use crate::derive::build_growth_limit_error;
use crate::{DerivedGraph, LabelClasses, overlap};

/// Returns a graph with one initial state and no internal steps, in which each observation leads to
/// one state: the target of the most specific matching label. Its label table extends that of
/// `graph`.
pub fn determinize_graph(graph: &Graph) -> Result<DerivedGraph, Diagnostic> {
    if is_deterministic(graph) {
        return Ok(DerivedGraph::identity(graph.clone()));
    }
    let is_internal = |label| graph.kind(label) == ActionKind::Internal;
    let has_internal = graph.all_steps().iter().any(|step| is_internal(step.label));
    let mut subsets = SubsetBuilder {
        input: graph,
        classes: LabelClasses::from_graph(graph),
        has_wildcard: graph.labels.iter().map(overlap::has_wildcard).collect(),
        internal_components: has_internal
            .then(|| HiddenComponents::from_graph(graph, &is_internal)),
        sets: IndexSet::default(),
        merged_labels: IndexSet::default(),
        size: 0,
    };
    let mut result = Graph::new(graph.actions.clone(), graph.labels.clone());
    let roots = graph.initial.iter().enumerate();
    let roots = roots.map(|(root, &state)| subsets.build_member(root as u32, state)).collect();
    result.initial.push(subsets.intern_subset(roots));
    while let Some(set) = subsets.sets.get_index(result.state_count()).cloned() {
        let (flags, steps) = subsets.expand_subset(&set)?;
        result.push_state(flags, steps);
    }
    if !subsets.merged_labels.is_empty() {
        Arc::make_mut(&mut result.labels).extend(subsets.merged_labels);
    }
    if !graph.names.is_empty() {
        let get_name = |member: &SubsetMember| &graph.names[member.state];
        let names =
            subsets.sets.iter().map(|set| set.iter().map(get_name).unique().join("|").into());
        result.names = names.collect();
    }
    let origin = subsets.sets.iter().map(|set| {
        let error_member = set.iter().find(|member| graph.flags(member.state).error);
        error_member.unwrap_or(&set[0]).state
    });
    Ok(DerivedGraph { graph: result, origin: origin.collect() })
}

/// Whether the observed trace always determines the current state of `graph`.
pub fn is_deterministic(graph: &Graph) -> bool {
    let has_wildcard: Vec<_> = graph.labels.iter().map(overlap::has_wildcard).collect();
    let has_overlapping_labels = |state| {
        let steps = graph.steps(state);
        steps.iter().filter(|step| has_wildcard[step.label]).any(|wildcard_step| {
            let intersect_with = |step: &Step| {
                overlap::intersect_labels(graph.label(wildcard_step.label), graph.label(step.label))
            };
            steps
                .iter()
                .any(|step| step.label != wildcard_step.label && intersect_with(step).is_some())
        })
    };
    graph.initial.len() <= 1
        && !has_hidden_choices(graph)
        && !(has_wildcard.contains(&true) && graph.states().any(has_overlapping_labels))
}

/// Whether `graph` has an internal step, or a state with two indistinguishable steps.
pub(crate) fn has_hidden_choices(graph: &Graph) -> bool {
    let classes = LabelClasses::from_graph(graph);
    let labels = LabelId::range(graph.labels.len());
    let internal: Vec<_> = labels.map(|label| graph.kind(label) == ActionKind::Internal).collect();
    let mut last_seen_states = vec![StateId::MAX; graph.labels.len()];
    graph.states().any(|state| {
        graph.steps(state).iter().any(|step| {
            let last_seen_state =
                &mut last_seen_states[classes.get_observation_class(step.label) as usize];
            internal[step.label] || std::mem::replace(last_seen_state, state) == state
        })
    })
}

/// Whether `graph` has hidden choices that the system makes, as opposed to a scenario's
/// alternatives.
pub fn has_hidden_system_choices(graph: &Graph) -> bool {
    let classes = LabelClasses::from_graph(graph);
    let get_step_key =
        |step: &Step| (classes.get_observation_class(step.label), graph.alternative(step.target));
    graph.states().any(|state| {
        let steps = graph.steps(state);
        steps.iter().any(|step| graph.kind(step.label) == ActionKind::Internal)
            || !steps.iter().map(get_step_key).all_unique()
    })
}

/// The index of an initial state, and an alternative.
type AlternativeGroup = (u32, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct SubsetMember {
    alternative_group: AlternativeGroup,
    state: StateId,
}

/// An outgoing step of a subset member.
#[derive(Clone, Copy)]
struct Branch {
    label: LabelId,
    target: SubsetMember,
}

struct SubsetBuilder<'a> {
    input: &'a Graph,
    classes: LabelClasses,
    /// For each label, whether it contains a wildcard.
    has_wildcard: Vec<bool>,
    internal_components: Option<HiddenComponents>,
    sets: IndexSet<Box<[SubsetMember]>, FxBuildHasher>,
    /// New labels, each of which merges several labels of `input`.
    merged_labels: IndexSet<Label, FxBuildHasher>,
    size: usize,
}

impl SubsetBuilder<'_> {
    fn build_member(&self, root: u32, state: StateId) -> SubsetMember {
        SubsetMember { alternative_group: (root, self.input.alternative(state)), state }
    }

    /// Returns the ID of the state for the closure of `members` under internal steps, adding it if
    /// it is new.
    fn intern_subset(&mut self, mut members: Vec<SubsetMember>) -> StateId {
        if self.internal_components.is_some() {
            let mut seen: FxHashSet<_> = members.iter().copied().collect();
            let mut next_index = 0;
            while let Some(&SubsetMember { alternative_group, state }) = members.get(next_index) {
                next_index += 1;
                let steps = self.input.steps(state).iter();
                let steps =
                    steps.filter(|step| self.input.kind(step.label) == ActionKind::Internal);
                let targets = steps.map(|step| self.build_member(alternative_group.0, step.target));
                members.extend(targets.filter(|&target| seen.insert(target)));
            }
        }
        members.sort_unstable();
        members.dedup();
        let length = members.len();
        let (index, is_new) = self.sets.insert_full(members.into());
        // A new subset uses about as much memory as four steps.
        self.size += length + if is_new { 4 } else { 0 };
        StateId::new(index)
    }

    /// Returns the flags and the outgoing steps of the state for `set`.
    fn expand_subset(
        &mut self,
        set: &[SubsetMember],
    ) -> Result<(StateFlags, Vec<Step>), Diagnostic> {
        let input = self.input;
        if set.iter().any(|member| input.flags(member.state).error) {
            return Ok((StateFlags { error: true, ..StateFlags::default() }, Vec::new()));
        }
        let has_events = |state| {
            input.steps(state).iter().any(|step| self.classes.get_input_class(step.label).is_none())
        };
        let bound_states =
            set.iter().map(|member| member.state).filter(|&state| input.flags(state).bound);
        let mut flags =
            StateFlags { bound: bound_states.clone().next().is_some(), ..StateFlags::default() };
        let are_events_known = bound_states.clone().all(has_events);

        let (mut branches, mut enabled_calls) = (Vec::new(), FxHashSet::default());
        for alternative_group in
            set.chunk_by(|first, second| first.alternative_group == second.alternative_group)
        {
            let common_calls = self.intersect_enabled_calls(alternative_group, &mut flags);
            enabled_calls.extend(common_calls.iter().flatten().copied());
            for member in alternative_group {
                let steps = input.steps(member.state).iter().filter(|step| {
                    match self.classes.get_input_class(step.label) {
                        Some(call) => common_calls
                            .as_ref()
                            .is_none_or(|common_calls| common_calls.contains(&call)),
                        None => are_events_known && input.kind(step.label) != ActionKind::Internal,
                    }
                });
                branches.extend(steps.map(|step| Branch {
                    label: step.label,
                    target: self.build_member(member.alternative_group.0, step.target),
                }));
            }
        }
        branches.retain(|branch| {
            self.classes
                .get_input_class(branch.label)
                .is_none_or(|call| enabled_calls.contains(&call))
        });
        let steps = self.build_steps(&branches)?;
        flags.silent &= enabled_calls.is_empty() && !(flags.accepting && steps.is_empty());
        // A state is a dead end only if all its members are.
        let is_live = |member: &SubsetMember| {
            input.flags(member.state).accepting || !input.steps(member.state).is_empty()
        };
        flags.silent |=
            steps.is_empty() && !flags.accepting && set.len() > 1 && set.iter().any(is_live);
        Ok((flags, steps))
    }

    /// Returns the calls that are enabled in every terminal internal component of
    /// `alternative_group`, or `None` if internal steps always leave the group. Adds the flags that
    /// the group allows to `flags`.
    fn intersect_enabled_calls(
        &self,
        alternative_group: &[SubsetMember],
        flags: &mut StateFlags,
    ) -> Option<FxHashSet<u32>> {
        // The states of an internal cycle without an exit are treated as one state.
        let stable_states =
            alternative_group.iter().filter_map(|&SubsetMember { state, .. }| {
                match &self.internal_components {
                    Some(components) => {
                        let component = components.component_ids[state];
                        components
                            .successors
                            .get(component)
                            .is_empty()
                            .then_some((component, state))
                    }
                    None => Some((state.0, state)),
                }
            });
        let stable_states: Vec<_> = stable_states.sorted_unstable().collect();
        let terminal_components: Vec<_> =
            stable_states.chunk_by(|first, second| first.0 == second.0).collect();
        let mut common_calls: Option<FxHashSet<u32>> = None;
        let (mut all_accept, mut may_be_quiescent) = (true, false);
        for component_states in &terminal_components {
            let states = component_states.iter().map(|&(_, state)| state);
            let steps = states.clone().flat_map(|state| self.input.steps(state));
            let calls = steps.clone().filter_map(|step| self.classes.get_input_class(step.label));
            let mut visible =
                steps.filter(|step| self.input.kind(step.label) != ActionKind::Internal);
            may_be_quiescent |= calls.clone().next().is_some() || visible.next().is_none();
            all_accept &= states.clone().any(|state| self.input.flags(state).accepting);
            flags.silent |= states.clone().any(|state| self.input.flags(state).silent);
            let shared = calls.filter(|call| {
                common_calls.as_ref().is_none_or(|previous_calls| previous_calls.contains(call))
            });
            common_calls = Some(shared.collect());
        }
        flags.accepting |= all_accept && !terminal_components.is_empty();
        flags.silent |= may_be_quiescent && alternative_group.len() > 1;
        common_calls
    }

    /// Builds one step for each distinct observation of `branches`, in order of first occurrence.
    fn build_steps(&mut self, branches: &[Branch]) -> Result<Vec<Step>, Diagnostic> {
        let mut group_indices = FxHashMap::default();
        let mut branch_groups: Vec<Vec<Branch>> = Vec::new();
        for &branch in branches {
            let group_index = *group_indices
                .entry(self.classes.get_observation_class(branch.label))
                .or_insert_with(|| {
                    branch_groups.push(Vec::new());
                    branch_groups.len() - 1
                });
            branch_groups[group_index].push(branch);
        }
        let input = self.input;
        let wildcard_branches: Vec<_> =
            branches.iter().filter(|branch| self.has_wildcard[branch.label]).collect();
        let mut observed_labels: Vec<_> =
            branch_groups.iter().map(|group| input.label(group[0].label)).collect();
        let intersections = self.close_under_intersection(
            observed_labels.iter().copied().filter(|label| overlap::has_wildcard(label)),
        )?;
        for intersection in &intersections {
            if !observed_labels
                .iter()
                .any(|label| overlap::has_same_observation(label, intersection))
            {
                observed_labels.push(intersection);
                branch_groups.push(Vec::new());
            }
        }
        let mut steps = Vec::with_capacity(branch_groups.len());
        for (label, mut matching) in observed_labels.into_iter().zip(branch_groups) {
            let subsuming_branches = wildcard_branches.iter().copied().filter(|branch| {
                let general = input.label(branch.label);
                !overlap::has_same_observation(general, label) && overlap::subsumes(general, label)
            });
            matching.extend(subsuming_branches);
            let target = self.intern_subset(matching.iter().map(|branch| branch.target).collect());
            steps.push(Step { label: self.merge_labels(label, &matching), target });
            self.check_size()?;
        }
        Ok(steps)
    }

    /// Returns the closure of `wildcard_labels` under intersection, such as `(1, 2)` for `(1, _)`
    /// and `(_, 2)`.
    fn close_under_intersection<'l>(
        &mut self,
        wildcard_labels: impl Iterator<Item = &'l Label>,
    ) -> Result<Vec<Label>, Diagnostic> {
        let mut closure = IndexSet::<Label, FxBuildHasher>::default();
        for label in wildcard_labels {
            let intersections: Vec<_> = closure
                .iter()
                .filter_map(|other| overlap::intersect_labels(label, other))
                .collect();
            self.size += 64 * intersections.len();
            self.check_size()?;
            closure
                .extend(intersections.into_iter().chain(overlap::intersect_labels(label, label)));
        }
        Ok(closure.into_iter().collect())
    }

    /// Returns the label for `observed_label`, merging the metadata of all the `branches` that
    /// match it.
    fn merge_labels(&mut self, observed_label: &Label, branches: &[Branch]) -> LabelId {
        if let Ok(common_label) = branches.iter().map(|branch| branch.label).all_equal_value() {
            return common_label;
        }
        let labels = branches.iter().map(|branch| self.input.label(branch.label));
        let collect_guaranteed_names = |get_names: fn(&Label) -> &Vec<Name>| {
            let is_guaranteed_by_some_group = |name: &&Name| {
                let branches_without_name = branches
                    .iter()
                    .filter(|branch| !get_names(self.input.label(branch.label)).contains(name));
                let groups_without_name: FxHashSet<_> =
                    branches_without_name.map(|branch| branch.target.alternative_group).collect();
                branches
                    .iter()
                    .any(|branch| !groups_without_name.contains(&branch.target.alternative_group))
            };
            labels
                .clone()
                .flat_map(get_names)
                .sorted()
                .dedup()
                .filter(is_guaranteed_by_some_group)
                .cloned()
                .collect()
        };
        let label = Label {
            fresh: labels
                .clone()
                .flat_map(|label| &label.fresh)
                .sorted()
                .dedup()
                .cloned()
                .collect(),
            requirements: collect_guaranteed_names(|label| &label.requirements),
            assumed: collect_guaranteed_names(|label| &label.assumed),
            source: labels.clone().find_map(|label| label.source.clone()),
            ..observed_label.clone()
        };
        match branches.iter().find(|branch| *self.input.label(branch.label) == label) {
            Some(existing) => existing.label,
            None => LabelId::new(self.input.labels.len() + self.merged_labels.insert_full(label).0),
        }
    }

    fn check_size(&self) -> Result<(), Diagnostic> {
        let limit = crate::derive::get_growth_limit(self.input);
        if self.size <= limit {
            return Ok(());
        }
        Err(build_growth_limit_error("determinizing the graph (subset construction)", limit)
            .with_hint(
                "expose the system's choice earlier in a result or an event, or test on the fly",
            ))
    }
}
