//! The behavior graph, in flat arrays.

use std::collections::TryReserveError;
use std::ops::Range;
use std::sync::Arc;

use crate::{Action, ActionKind, IdRange, Label, Name, StateFlags, UnslicedModel, define_id};

define_id! {
    /// A state of one graph.
    pub struct StateId(u32);
    /// An index into [`Graph::labels`].
    pub struct LabelId(u32);
}

/// A call with one of its returns is one step, so every state lies between actions. Equal labels
/// may lead to different targets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub actions: Arc<Vec<Action>>,
    /// May hold labels that no step uses, so that derived graphs can share the table.
    pub labels: Arc<Vec<Label>>,
    pub initial: Vec<StateId>,
    /// The name of each state, from a table or an imported file. Empty if states have no names.
    pub names: Vec<Name>,
    /// For each state, the index of the scenario alternative that it belongs to. Among the states
    /// that one trace reaches, the system chooses between those with equal indices, and the tester
    /// may follow any index. Empty if all are equal.
    pub alternatives: Vec<u32>,
    /// For the specification of a suite: the model program that it is a slice of.
    pub unsliced_model: Option<Arc<UnslicedModel>>,
    /// For the specification of a suite: whether each wait step lasts until a timeout of one table,
    /// so that a shorter wait changes nothing.
    pub has_deadline_waits: bool,
    flags: Vec<StateFlags>,
    /// For each state, the end index of its steps in `steps`.
    ends: Vec<u32>,
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step {
    pub label: LabelId,
    pub target: StateId,
}

impl Graph {
    /// A graph with no states yet.
    pub fn new(actions: Arc<Vec<Action>>, labels: Arc<Vec<Label>>) -> Self {
        Self { actions, labels, ..Self::default() }
    }

    /// Adds the next state. Its steps may lead to states that are added later.
    pub fn push_state(
        &mut self,
        flags: StateFlags,
        steps: impl IntoIterator<Item = Step>,
    ) -> StateId {
        self.steps.extend(steps);
        self.ends.push(self.steps.len() as u32);
        self.flags.push(flags);
        StateId::new(self.flags.len() - 1)
    }

    /// Reserves capacity for `state_count` more states and `step_count` more steps. Fails if the
    /// allocation fails.
    pub fn try_reserve(
        &mut self,
        state_count: usize,
        step_count: usize,
    ) -> Result<(), TryReserveError> {
        self.flags.try_reserve(state_count)?;
        self.ends.try_reserve(state_count)?;
        self.steps.try_reserve(step_count)
    }

    pub fn states(&self) -> IdRange<StateId> {
        StateId::range(self.flags.len())
    }

    pub fn state_count(&self) -> usize {
        self.flags.len()
    }

    #[inline]
    pub fn flags(&self, state: StateId) -> StateFlags {
        self.flags[state]
    }

    pub fn flags_mut(&mut self, state: StateId) -> &mut StateFlags {
        &mut self.flags[state]
    }

    #[inline]
    pub fn alternative(&self, state: StateId) -> u32 {
        self.alternatives.get(state.index()).copied().unwrap_or(0)
    }

    /// All steps, ordered by source state.
    #[inline]
    pub fn all_steps(&self) -> &[Step] {
        &self.steps
    }

    /// The index range of the steps of `state` in [`Graph::all_steps`].
    #[inline]
    pub fn step_range(&self, state: StateId) -> Range<usize> {
        let start = state.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        start as usize..self.ends[state] as usize
    }

    /// Returns the source state of the step at `index` in [`Graph::all_steps`].
    pub fn find_source_state(&self, index: usize) -> StateId {
        StateId::new(self.ends.partition_point(|&end| end as usize <= index))
    }

    #[inline]
    pub fn steps(&self, state: StateId) -> &[Step] {
        &self.steps[self.step_range(state)]
    }

    #[inline]
    pub fn label(&self, label: LabelId) -> &Label {
        &self.labels[label]
    }

    #[inline]
    pub fn action(&self, label: LabelId) -> &Action {
        &self.actions[self.label(label).action]
    }

    #[inline]
    pub fn kind(&self, label: LabelId) -> ActionKind {
        self.action(label).kind
    }

    /// Iterates over the labels that at least one step uses, in ID order.
    pub fn used_labels(&self) -> impl Iterator<Item = (LabelId, &Label)> {
        let mut is_used = vec![false; self.labels.len()];
        self.steps.iter().for_each(|step| is_used[step.label] = true);
        LabelId::range(self.labels.len())
            .zip(self.labels.iter())
            .filter(move |&(id, _)| is_used[id])
    }

    pub fn format_label(&self, label: LabelId) -> String {
        self.label(label).format_step(self.action(label))
    }

    pub fn format_state_name(&self, state: StateId) -> String {
        self.names.get(state.index()).map_or_else(|| format!("S{state}"), Name::to_string)
    }
}

// For the graphs inside an embedded machine. A suite has a more compact form of its own.
#[cfg(feature = "ir")]
crate::impl_codec! {
    struct Graph {
        actions, labels, initial, names, alternatives, unsliced_model, has_deadline_waits, flags,
        ends, steps,
    }
    struct Step { label, target }
    struct StateFlags { accepting, error, bound, silent }
    struct UnslicedModel { event_sources, graph, states }
}
