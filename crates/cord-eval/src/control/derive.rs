//! The atomic steps of a term.

use cord_model::ir::{Parallel, Phase};
use cord_model::{ActionId, ActionKind};
use itertools::Itertools;

use super::{Actor, ContextId, ControlGraph, DONE, Effect, PatternConstraint, Term, TermId};

/// A call, a return, an event or a wait.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AtomicStep {
    pub action: ActionId,
    pub pre_effects: Vec<Effect>,
    pub constraints: Vec<PatternConstraint>,
    pub actors: Vec<Actor>,
    /// The contexts of the scenarios that offer the step. If `actors` is empty too, nothing offers
    /// it.
    pub contexts: Vec<ContextId>,
    pub target: TermId,
}

impl AtomicStep {
    fn new(action: ActionId, target: TermId) -> Self {
        Self {
            action,
            pre_effects: Vec::new(),
            constraints: Vec::new(),
            actors: Vec::new(),
            contexts: Vec::new(),
            target,
        }
    }

    fn with_pre_effects(self, effects: &[Effect]) -> Self {
        Self { pre_effects: [effects, &self.pre_effects].concat(), ..self }
    }

    fn map_target(self, target: impl FnOnce(TermId) -> TermId) -> Self {
        Self { target: target(self.target), ..self }
    }
}

impl ControlGraph {
    /// Returns the return steps of the `pending` call, or all other steps if `pending` is `None`.
    pub(super) fn compute_atomic_steps(
        &self,
        term: TermId,
        pending: Option<ActionId>,
    ) -> Vec<AtomicStep> {
        crate::with_stack(|| self.derive_steps(term, pending))
    }

    /// Returns the terms that `term` can reach by one atomic step of any kind.
    pub fn iter_atomic_targets(&self, term: TermId) -> impl Iterator<Item = TermId> {
        let calls = self
            .action_kinds
            .iter()
            .positions(|kind| kind.has_return())
            .map(|action| Some(ActionId(action as u32)));
        [None]
            .into_iter()
            .chain(calls)
            .flat_map(move |pending| self.compute_atomic_steps(term, pending))
            .map(|step| step.target)
    }

    fn derive_steps(&self, term: TermId, pending: Option<ActionId>) -> Vec<AtomicStep> {
        let terms = &self.terms;
        let derive_operand = |operand, wrap: &dyn Fn(TermId) -> TermId| {
            self.compute_atomic_steps(operand, pending)
                .into_iter()
                .map(|step| step.map_target(wrap))
                .collect()
        };
        match terms[term] {
            Term::Done | Term::Dead | Term::Error(_) | Term::Stopped(_) => Vec::new(),
            Term::Invocation(id) => self.derive_invocation(id, pending).into_iter().collect(),
            Term::AnyStep { context, except } => self.derive_any_step(context, except, pending),
            Term::Calling(action, continuation) => pending
                .filter(|&pending_action| pending_action == action)
                .map(|pending_action| AtomicStep::new(pending_action, continuation))
                .into_iter()
                .collect(),
            Term::Model(_) | Term::Graph(_) if pending.is_some() => Vec::new(),
            Term::Model(id) => self.derive_actor_steps(Actor::Model(id), &self.models[id], term),
            Term::Graph(id) => self.derive_actor_steps(Actor::Graph(id), &self.graphs[id], term),
            Term::TableState(id) => self.compute_atomic_steps(self.table_states[id].rows, pending),
            Term::Union(ref options) => options
                .iter()
                .flat_map(|&option| self.compute_atomic_steps(option, pending))
                .collect(),
            Term::Repeat { body, min, max } => {
                let continuation =
                    terms.build_repeat(body, min.saturating_sub(1), max.map(|max| max - 1));
                derive_operand(body, &|target| terms.build_sequence(target, continuation))
            }
            Term::Sequence(first, second) => {
                let mut steps: Vec<AtomicStep> =
                    derive_operand(first, &|target| terms.build_sequence(target, second));
                for exit in self.find_exit_paths(first) {
                    steps.extend(
                        self.compute_atomic_steps(second, pending)
                            .into_iter()
                            .map(|step| step.with_pre_effects(&exit)),
                    );
                }
                steps
            }
            Term::Parallel(id, left, right) => self.derive_parallel(id, left, right, pending),
            Term::Bind(id, body) => {
                let steps: Vec<AtomicStep> =
                    derive_operand(body, &|target| terms.build_bind(id, target));
                if pending.is_some() {
                    steps
                } else {
                    steps.into_iter().flat_map(|step| self.apply_binding(id, step)).collect()
                }
            }
            Term::Enter(ref effect, body) => self
                .compute_atomic_steps(body, pending)
                .into_iter()
                .map(|step| step.with_pre_effects(std::slice::from_ref(effect)))
                .collect(),
            Term::Exit(body, ref effect) => {
                derive_operand(body, &|target| terms.intern(Term::Exit(target, effect.clone())))
            }
        }
    }

    /// Returns the term after the first atomic step of `action`.
    fn get_term_after_call(&self, action: ActionId, continuation: TermId) -> TermId {
        if self.action_kinds[action.0 as usize].has_return() {
            self.terms.intern(Term::Calling(action, continuation))
        } else {
            continuation
        }
    }

    fn derive_invocation(&self, id: usize, pending: Option<ActionId>) -> Option<AtomicStep> {
        let shape = &self.invocations[id];
        let target = match (shape.phase, pending) {
            (Phase::Whole, None) => self.get_term_after_call(shape.action, DONE),
            (Phase::Call, None) => DONE,
            (Phase::Return, Some(action)) if action == shape.action => DONE,
            _ => return None,
        };
        let constraints = vec![PatternConstraint { invocation: id, is_negated: false }];
        Some(AtomicStep {
            constraints,
            contexts: vec![shape.context],
            ..AtomicStep::new(shape.action, target)
        })
    }

    fn derive_any_step(
        &self,
        context: ContextId,
        except: Option<usize>,
        pending: Option<ActionId>,
    ) -> Vec<AtomicStep> {
        let declared = self.contexts[context].iter().map(|&action| (action, true));
        let undeclared = self
            .undeclared_actions
            .iter()
            .filter(|action| !self.contexts[context].contains(action));
        let create_step = |(action, is_declared): (ActionId, bool)| {
            let mut step = AtomicStep::new(action, DONE);
            step.contexts.extend(is_declared.then_some(context));
            let is_excepted = |&id: &usize| {
                self.invocations[id].action == action
                    && (self.invocations[id].phase == Phase::Return) == pending.is_some()
            };
            match except.filter(is_excepted) {
                Some(id) if self.invocations[id].matches_all => return None,
                except => step.constraints.extend(
                    except.map(|invocation| PatternConstraint { invocation, is_negated: true }),
                ),
            }
            Some(step)
        };
        let actions = declared.chain(undeclared.map(|&action| (action, false)));
        actions
            .filter(|&(action, _)| pending.is_none_or(|pending| pending == action))
            .filter_map(create_step)
            .collect()
    }

    fn derive_actor_steps(
        &self,
        actor: Actor,
        actions: &[ActionId],
        term: TermId,
    ) -> Vec<AtomicStep> {
        actions
            .iter()
            .map(|&action| AtomicStep {
                actors: vec![actor],
                ..AtomicStep::new(action, self.get_term_after_call(action, term))
            })
            .collect()
    }

    /// Constrains `step` by the patterns of `binding`. Several patterns for one action are
    /// alternatives.
    fn apply_binding(&self, binding: usize, step: AtomicStep) -> Vec<AtomicStep> {
        let patterns =
            self.bindings[binding].iter().filter(|&&id| self.invocations[id].action == step.action);
        let add_constraint = |&invocation: &usize| {
            let mut step = step.clone();
            step.constraints.push(PatternConstraint { invocation, is_negated: false });
            step
        };
        let steps: Vec<_> = patterns.map(add_constraint).collect();
        if steps.is_empty() { vec![step] } else { steps }
    }

    fn derive_parallel(
        &self,
        id: usize,
        left: TermId,
        right: TermId,
        pending: Option<ActionId>,
    ) -> Vec<AtomicStep> {
        let composition = &self.compositions[id];
        let is_synchronized = |step: &AtomicStep| match composition.kind {
            _ if self.action_kinds[step.action.0 as usize] == ActionKind::Internal => false,
            Parallel::Synchronized => true,
            Parallel::Shared => composition.shared.contains(&(step.action, pending.is_some())),
            Parallel::Interleaved => false,
        };
        let (synchronized, interleaved): (Vec<_>, Vec<_>) =
            self.compute_atomic_steps(right, pending).into_iter().partition(is_synchronized);
        let right_steps = synchronized.into_iter().into_group_map_by(|step| step.action);
        let mut steps = Vec::new();
        for step in self.compute_atomic_steps(left, pending) {
            if !is_synchronized(&step) {
                steps.push(step.map_target(|target| self.terms.build_parallel(id, target, right)));
                continue;
            }
            steps.extend(right_steps.get(&step.action).into_iter().flatten().map(|right_step| {
                AtomicStep {
                    action: step.action,
                    pre_effects: [&step.pre_effects[..], &right_step.pre_effects].concat(),
                    constraints: [&step.constraints[..], &right_step.constraints].concat(),
                    actors: [&step.actors[..], &right_step.actors].concat(),
                    contexts: [&step.contexts[..], &right_step.contexts].concat(),
                    target: self.terms.build_parallel(id, step.target, right_step.target),
                }
            }));
        }
        steps.extend(
            interleaved
                .into_iter()
                .map(|step| step.map_target(|target| self.terms.build_parallel(id, left, target))),
        );
        steps
    }
}
