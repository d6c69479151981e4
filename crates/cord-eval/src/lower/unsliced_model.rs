//! Separates a machine's model program from the scenarios that slice it.

use std::collections::BTreeSet;

use cord_model::ir::{
    Construct, Invocation, MachineId, Parallel, TypedBehavior, TypedBehaviorKind,
};
use cord_model::{ActionId, ActionKind, EventSource};
use rustc_hash::FxHashMap;

use super::{LoweredBehavior, Lowering};
use crate::machine::ModelProgram;

/// The model program and the scenario properties of a behavior.
#[derive(Clone, Default)]
struct BehaviorParts {
    model: Option<LoweredBehavior>,
    /// The actions of the model program's configs.
    declared_actions: BTreeSet<ActionId>,
    /// The events that a scenario can raise without the model program.
    scenario_events: BTreeSet<ActionId>,
    /// Whether different model programs follow or replace each other.
    is_ambiguous: bool,
    is_sliced: bool,
    has_tests: bool,
    /// Whether a state of its graph may represent several states of the model program.
    merges_states: bool,
}

type PartsByMachine = FxHashMap<MachineId, BehaviorParts>;

impl Lowering<'_> {
    /// Sets `model_program` if the machine has events or waits, and exactly one model program. The
    /// machine must be lowered already, so that the model program uses the same variables.
    pub(super) fn lower_unsliced_model(&mut self, id: MachineId) {
        let mut actions = self.program.machines[id].context.actions.iter();
        let has_events = actions.any(|declaration| self.is_event(declaration.action));
        let mut modeled_actions = self.machine.models.iter().flat_map(|model| model.rules.keys());
        let is_timed =
            modeled_actions.any(|id| self.actions[id.0 as usize].kind == ActionKind::Wait);
        if self.machine.models.is_empty() || !(has_events || is_timed) {
            return;
        }
        let handle_bound_count = self.machine.handle_bounds.len();
        let parts = self.split_machine(id, &mut PartsByMachine::default());
        self.machine.handle_bounds.truncate(handle_bound_count);
        let Some(model) = parts.model.filter(|_| !parts.is_ambiguous) else { return };
        let get_source = |action: ActionId| {
            let is_modeled = self.is_event(action)
                && parts.declared_actions.contains(&action)
                && !parts.scenario_events.contains(&action);
            let has_rule = self
                .machine
                .models
                .iter()
                .any(|compiled_model| compiled_model.rules.contains_key(&action));
            match (is_modeled, has_rule) {
                (false, _) => EventSource::Unknown,
                (true, true) => EventSource::Rule,
                (true, false) => EventSource::None,
            }
        };
        self.machine.model_program = Some(ModelProgram {
            term: model.term,
            event_sources: (0..self.actions.len() as u32).map(ActionId).map(get_source).collect(),
            is_timed,
            is_sliced: parts.is_sliced,
            has_merged_states: parts.merges_states.into(),
        });
    }

    fn is_event(&self, action: ActionId) -> bool {
        self.actions[action.0 as usize].kind == ActionKind::Event
    }

    fn split_machine(&mut self, id: MachineId, cache: &mut PartsByMachine) -> BehaviorParts {
        if let Some(parts) = cache.get(&id) {
            return parts.clone();
        }
        let body = self.program.machines[id].body.as_ref();
        let parts = body.map(|body| self.split_behavior(body, cache)).unwrap_or_default();
        cache.insert(id, parts.clone());
        parts
    }

    fn split_behavior(
        &mut self,
        behavior: &TypedBehavior,
        cache: &mut PartsByMachine,
    ) -> BehaviorParts {
        crate::with_stack(|| match &behavior.kind {
            TypedBehaviorKind::ModelProgram { context, models } => BehaviorParts {
                model: Some(self.lower_model_program(context, models, behavior.span)),
                declared_actions: context
                    .actions
                    .iter()
                    .map(|declaration| declaration.action)
                    .collect(),
                ..BehaviorParts::default()
            },
            TypedBehaviorKind::Machine(id, _) => self.split_machine(*id, cache),
            TypedBehaviorKind::Action(invocation) => self.split_invocations([invocation]),
            TypedBehaviorKind::Table(states) => {
                let rows = states.iter().flat_map(|state| &state.rows);
                self.split_invocations(rows.flat_map(|row| &row.actions))
            }
            TypedBehaviorKind::AnyStep
            | TypedBehaviorKind::AnySequence
            | TypedBehaviorKind::Except(_)
            | TypedBehaviorKind::Import { .. } => {
                let actions = (0..self.actions.len() as u32).map(ActionId);
                let scenario_events = actions.filter(|&action| self.is_event(action)).collect();
                BehaviorParts { scenario_events, is_sliced: true, ..BehaviorParts::default() }
            }
            TypedBehaviorKind::Sequence(operands) | TypedBehaviorKind::Union(operands) => {
                let parts = operands.iter().map(|operand| self.split_behavior(operand, cache));
                parts.reduce(BehaviorParts::merge).unwrap_or_default()
            }
            TypedBehaviorKind::Permutation(left, right) => {
                self.split_behavior(left, cache).merge(self.split_behavior(right, cache))
            }
            TypedBehaviorKind::Parallel(kind, left, right) => {
                let operands = [left, right].map(|operand| self.split_behavior(operand, cache));
                self.compose_parts(*kind, operands, behavior)
            }
            TypedBehaviorKind::Repeat { body, .. }
            | TypedBehaviorKind::Let { body, .. }
            | TypedBehaviorKind::Bind(_, body)
            | TypedBehaviorKind::Preconstraint(_, body)
            | TypedBehaviorKind::Postconstraint(body, _) => {
                BehaviorParts { is_sliced: true, ..self.split_behavior(body, cache) }
            }
            TypedBehaviorKind::Hide { body, .. } => BehaviorParts {
                is_sliced: true,
                merges_states: true,
                ..self.split_behavior(body, cache)
            },
            TypedBehaviorKind::Construct { construct: Construct::TestCases, body, .. } => {
                let parts = self.split_behavior(body, cache);
                let merges_states = parts.merges_states || parts.has_tests;
                BehaviorParts { has_tests: true, merges_states, ..parts }
            }
            TypedBehaviorKind::Construct { switches, body, .. } => {
                let parts = BehaviorParts { is_sliced: true, ..self.split_behavior(body, cache) };
                let machines = [switches.shoot(), switches.completer()];
                let machines = machines.into_iter().flatten();
                machines.map(|id| self.split_machine(id, cache)).fold(parts, BehaviorParts::merge)
            }
        })
    }

    fn split_invocations<'i>(
        &self,
        invocations: impl IntoIterator<Item = &'i Invocation>,
    ) -> BehaviorParts {
        let actions = invocations.into_iter().map(|invocation| invocation.action);
        let scenario_events = actions.filter(|&action| self.is_event(action)).collect();
        BehaviorParts { scenario_events, is_sliced: true, ..BehaviorParts::default() }
    }

    fn compose_parts(
        &mut self,
        kind: Parallel,
        operands: [BehaviorParts; 2],
        parent: &TypedBehavior,
    ) -> BehaviorParts {
        let [mut left, mut right] = operands;
        if left.model.is_none() {
            std::mem::swap(&mut left, &mut right);
        }
        match (left.model.clone(), right.model.take()) {
            (Some(first), Some(second)) if first.term != second.term => {
                left.model = Some(self.compose_parallel(kind, first, second, parent.span));
            }
            // The scenario needs the model program for each action that they synchronize on.
            (Some(model), None) => right.scenario_events.retain(|&event| match kind {
                Parallel::Synchronized => false,
                Parallel::Shared => !model.signature.contains(&(event, false)),
                Parallel::Interleaved => true,
            }),
            _ => {}
        }
        left.merge(right)
    }
}

impl BehaviorParts {
    fn merge(mut self, other: Self) -> Self {
        let has_two_models = matches!(
            (&self.model, &other.model),
            (Some(first), Some(second)) if first.term != second.term
        );
        self.declared_actions.extend(other.declared_actions);
        self.scenario_events.extend(other.scenario_events);
        Self {
            model: self.model.or(other.model),
            is_ambiguous: self.is_ambiguous || other.is_ambiguous || has_two_models,
            is_sliced: true,
            has_tests: self.has_tests || other.has_tests,
            merges_states: self.merges_states || other.merges_states,
            ..self
        }
    }
}
