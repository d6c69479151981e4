//! Enforces the bounds that switches set. Bounds count atomic steps, but truncation never separates
//! a call from any of its returns and never keeps only some of a state's events, because tests
//! would then fail a correct system.

use std::ops::Range;

use cord_eval::step::get_label_input;
use cord_model::switches::{Switch, SwitchValue};
use cord_model::{Diagnostic, Graph, StateFlags, StateId};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::StateSearch;
use super::chunk::{Chunk, MISSING};
use crate::lints::describe_state_location;

/// The reason why steps were omitted from a graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TruncationReason {
    States,
    Steps,
    Depth,
    StepsPerState,
    Errors,
    Timeout,
    OutOfFuel,
    /// The graph has error states and has exceeded a size limit.
    SizeWithErrors,
}

impl TruncationReason {
    fn get_switch(self) -> Option<Switch> {
        match self {
            TruncationReason::States => Some(Switch::StateBound),
            TruncationReason::Steps => Some(Switch::StepBound),
            TruncationReason::Depth => Some(Switch::PathDepthBound),
            TruncationReason::StepsPerState => Some(Switch::StepsPerStateBound),
            TruncationReason::Timeout => Some(Switch::ExplorationTimeout),
            TruncationReason::Errors
            | TruncationReason::OutOfFuel
            | TruncationReason::SizeWithErrors => None,
        }
    }
}

impl StateSearch<'_> {
    /// Returns the indices of those `steps` of `state` that fit within the bounds, and updates
    /// `flags`.
    pub(super) fn select_steps_within_bounds(
        &mut self,
        chunk: &Chunk,
        state: StateId,
        steps: Range<usize>,
        flags: &mut StateFlags,
    ) -> Vec<usize> {
        if self.bounds.is_unbounded && self.halt_reason.is_none() {
            return steps.collect();
        }
        if self.bounds.stops_at_accepting && flags.accepting {
            flags.silent = true;
            return Vec::new();
        }
        // All events form one group, as do the returns of each call.
        let mut groups: IndexMap<_, Vec<usize>> = IndexMap::from([(None, Vec::new())]);
        for index in steps {
            let (action, inputs) = get_label_input(&self.engine.machine, chunk.steps.labels[index]);
            let kind = self.engine.machine.actions[action.0 as usize].kind;
            groups
                .entry(kind.is_controllable().then_some((action, inputs, kind.has_return())))
                .or_default()
                .push(index);
        }
        let (mut selected, mut new_states, mut state_step_count) =
            (Vec::new(), FxHashSet::default(), 0);
        for (key, group) in groups.into_iter().filter(|(_, group)| !group.is_empty()) {
            let call_state_count = u64::from(key.is_some_and(|(_, _, returns)| returns));
            let missing = group
                .iter()
                .filter(|&&index| chunk.targets[index] == MISSING)
                .map(|&index| chunk.get_target_words(index));
            let added: Vec<_> = missing
                .filter(|words| !new_states.contains(words) && !self.table.contains(words))
                .unique()
                .collect();
            let (atomic_steps, outgoing_count) = (
                group.len() as u64 + call_state_count,
                if key.is_some() { 1 } else { group.len() as u64 },
            );
            let requirements = [
                (
                    TruncationReason::Depth,
                    self.bounds.depth,
                    self.frontier.get_depth(state) + 1 + call_state_count,
                ),
                (
                    TruncationReason::StepsPerState,
                    self.bounds.steps_per_state,
                    state_step_count + outgoing_count,
                ),
                (TruncationReason::Steps, self.bounds.steps, self.atomic_steps + atomic_steps),
                (
                    TruncationReason::States,
                    self.bounds.states,
                    (self.table.len() + new_states.len() + added.len()) as u64
                        + self.states_in_calls
                        + call_state_count,
                ),
            ];
            let exceeded = requirements
                .into_iter()
                .find(|&(_, bound, required)| bound.is_some_and(|bound| required > bound));
            if let Some(reason) = self.halt_reason.or(exceeded.map(|(reason, ..)| reason)) {
                if !std::mem::replace(&mut flags.bound, true) {
                    self.truncations.push((reason, state));
                }
                if key.is_none() {
                    break;
                }
                continue;
            }
            (self.atomic_steps, self.states_in_calls) =
                (self.atomic_steps + atomic_steps, self.states_in_calls + call_state_count);
            state_step_count += outgoing_count;
            new_states.extend(added);
            selected.extend(group);
        }
        selected.sort_unstable();
        selected
    }

    pub(super) fn report_truncations(&self, graph: &Graph) {
        let machine = &self.engine.machine;
        let truncations = self.truncations.iter().filter(|(reason, _)| {
            *reason != TruncationReason::Depth || !self.bounds.is_construct_depth
        });
        for (reason, states) in truncations.copied().into_group_map() {
            let (states, count) = (FxHashSet::from_iter(states.iter().copied()), states.len());
            let location = describe_state_location(graph, |state| states.contains(&state));
            let states = if count == 1 { "1 state".into() } else { format!("{count} states") };
            let Some(switch) = reason.get_switch() else {
                let message = format!(
                    "exploration of `{}` stopped early because of error states, with {states} not expanded",
                    machine.name
                );
                self.engine.add_warning(Diagnostic::warning(machine.span, message));
                continue;
            };
            let bound = match machine.switches.get(switch).map(|entry| &entry.value) {
                Some(SwitchValue::Number(limit)) => format!("{switch} = {limit}"),
                _ => switch.to_string(),
            };
            let warning = Diagnostic::warning(
                machine.switches.get_span(switch).unwrap_or(machine.span),
                format!("`{bound}` cuts `{}` at {states}", machine.name),
            );
            self.engine.add_warning(
                warning
                    .with_note(format!("the first is {location}"))
                    .with_hint("raise the bound, or slice the model with a scenario"),
            );
            self.engine.add_coverage_gap(format!("`{bound}` cut the graph at {states}, the first {location}; the omitted steps are not tested."));
        }
    }
}
