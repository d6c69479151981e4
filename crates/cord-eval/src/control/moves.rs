//! Computes the moves of a term: each call is joined with each return that may follow it.

use cord_model::ActionId;
use itertools::Itertools;

use super::derive::AtomicStep;
use super::{CompiledModelId, ContextId, ControlGraph, Effect, SubgraphId, Term, TermId};

/// A complete action of a term, independent of the variable values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub action: ActionId,
    pub pre_effects: Vec<Effect>,
    pub call_constraints: Vec<PatternConstraint>,
    pub actors: Vec<Actor>,
    /// The effects that run between the call and the return.
    pub mid_effects: Vec<Effect>,
    pub return_constraints: Vec<PatternConstraint>,
    /// The effects that run immediately after the step. If one is disabled, the step leads to a
    /// dead end.
    pub post_effects: Vec<Effect>,
    /// The context of a scenario that offers the action.
    pub context: Option<ContextId>,
    pub target: TermId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PatternConstraint {
    pub invocation: usize,
    pub is_negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    Model(CompiledModelId),
    Graph(SubgraphId),
}

impl ControlGraph {
    pub fn compute_moves(&self, term: TermId) -> Vec<Move> {
        let mut moves = Vec::new();
        for call_step in self.compute_atomic_steps(term, None) {
            if call_step.actors.is_empty() && call_step.contexts.is_empty() {
                continue;
            }
            if !self.action_kinds[call_step.action.0 as usize].has_return() {
                moves.push(self.join_steps(&call_step, None));
                continue;
            }
            // One operand of `|||` cannot take the return that the other operand is waiting for.
            let has_pending_call = |step: &AtomicStep| {
                self.terms
                    .iter_active_subterms(step.target)
                    .any(|part| matches!(part, Term::Calling(..)))
            };
            let returns = self
                .compute_atomic_steps(call_step.target, Some(call_step.action))
                .into_iter()
                .filter(|step| !has_pending_call(step));
            moves.extend(returns.map(|return_step| self.join_steps(&call_step, Some(return_step))));
            // `call Put : fail` fails before any return.
            let call_only = self.join_steps(&call_step, None);
            if call_only.post_effects.iter().any(|effect| matches!(effect, Effect::Run { .. })) {
                moves.push(Move { target: super::DEAD, ..call_only });
            }
        }
        if moves.len() > 1 { moves.into_iter().unique().collect() } else { moves }
    }

    fn join_steps(&self, call_step: &AtomicStep, return_step: Option<AtomicStep>) -> Move {
        let (mid_effects, return_constraints, target) = return_step
            .map_or((Vec::new(), Vec::new(), call_step.target), |step| {
                (step.pre_effects, step.constraints, step.target)
            });
        // A negated pattern must see a partial value only after the other patterns have narrowed
        // it.
        let sort_negated_last = |constraints: &[PatternConstraint]| {
            constraints.iter().copied().sorted_by_key(|constraint| constraint.is_negated).collect()
        };
        let mut post_effects = Vec::new();
        let target = self.extract_immediate_effects(target, &mut post_effects);
        // A model may occur in both operands of `||`, and still fires once.
        let actors = call_step.actors.iter().copied().unique().collect();
        let (pre_effects, context) =
            (call_step.pre_effects.clone(), call_step.contexts.first().copied());
        Move {
            action: call_step.action,
            pre_effects,
            call_constraints: sort_negated_last(&call_step.constraints),
            actors,
            mid_effects,
            return_constraints: sort_negated_last(&return_constraints),
            post_effects,
            context,
            target,
        }
    }
}

impl Move {
    /// Whether this is a call without a return, which is a step only if it ends in an error.
    pub fn is_failure_only(&self) -> bool {
        self.target == super::DEAD
    }
}
