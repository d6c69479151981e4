//! Lowers behavior operators and invocations to terms.

use cord_model::ir::{
    Body, Expression, ExpressionKind, Invocation, MachineId, Parallel, Pattern, PatternKind, Phase,
    Statement, TypedBehavior, TypedBehaviorKind, Variable, VariableId,
};
use cord_model::{ActionId, Span, Type};

use super::{DiagnosticResult, LoweredBehavior, Lowering, LoweringPurpose};
use crate::control::{Composition, DONE, Effect, InvocationShape, Signature, Term, TermId};
use crate::machine;

impl Lowering<'_> {
    pub(super) fn lower_behavior(
        &mut self,
        behavior: &TypedBehavior,
    ) -> DiagnosticResult<LoweredBehavior> {
        self.count_part(behavior.span)?;
        crate::with_stack(|| self.lower_behavior_kind(behavior))
    }

    fn lower_behavior_kind(
        &mut self,
        behavior: &TypedBehavior,
    ) -> DiagnosticResult<LoweredBehavior> {
        Ok(match &behavior.kind {
            TypedBehaviorKind::Action(invocation) => self.lower_action(invocation),
            TypedBehaviorKind::AnyStep => self.lower_any_step(None),
            TypedBehaviorKind::Except(invocation) => {
                let except = self.compile_invocation(invocation);
                self.lower_any_step(Some(except))
            }
            TypedBehaviorKind::AnySequence => {
                let step = self.lower_any_step(None);
                LoweredBehavior {
                    term: self.machine.control.terms.build_repeat(step.term, 0, None),
                    ..step
                }
            }
            TypedBehaviorKind::Machine(id, patterns) => {
                self.lower_machine_invocation(*id, patterns)?
            }
            TypedBehaviorKind::Sequence(parts) => {
                let (terms, signature) = self.lower_operands(parts)?;
                LoweredBehavior { term: self.build_sequence(&terms), signature }
            }
            TypedBehaviorKind::Union(options) => {
                let (terms, signature) = self.lower_operands(options)?;
                LoweredBehavior { term: self.intern_term(Term::Union(terms.into())), signature }
            }
            TypedBehaviorKind::Permutation(left, right) => {
                let (terms, signature) = self.lower_operands([&**left, right])?;
                let orders =
                    [self.build_sequence(&terms), self.build_sequence(&[terms[1], terms[0]])];
                LoweredBehavior { term: self.intern_term(Term::Union(orders.into())), signature }
            }
            TypedBehaviorKind::Parallel(kind, left, right) => {
                let (left, right) = (self.lower_behavior(left)?, self.lower_behavior(right)?);
                self.compose_parallel(*kind, left, right, behavior.span)
            }
            TypedBehaviorKind::Repeat { body, min, max } => {
                let lowered = self.lower_behavior(body)?;
                self.repeated_terms.push((lowered.term, body.span));
                LoweredBehavior {
                    term: self.machine.control.terms.build_repeat(lowered.term, *min, *max),
                    ..lowered
                }
            }
            TypedBehaviorKind::Let { variables, constraint, body } => {
                let declared = self.compiler.variables;
                let binder = self
                    .compiler
                    .allocate_binder(variables.iter().map(|&variable| &declared[variable]));
                for (&variable, &slot) in
                    variables.iter().zip(&self.compiler.code.binders[binder].slots)
                {
                    self.compiler.scope[variable] = slot;
                }
                constraint.iter().for_each(|constraint| {
                    self.compiler.compile_binder_constraint(binder, &constraint.statements)
                });
                let body = self.lower_behavior(body)?;
                self.wrap_in_binder(binder, body)
            }
            TypedBehaviorKind::Bind(patterns, body) => {
                let (patterns, body) = (
                    patterns.iter().map(|pattern| self.compile_invocation(pattern)).collect(),
                    self.lower_behavior(body)?,
                );
                let control = &mut self.machine.control;
                control.bindings.push(patterns);
                LoweredBehavior {
                    term: control.terms.build_bind(control.bindings.len() - 1, body.term),
                    ..body
                }
            }
            TypedBehaviorKind::Preconstraint(code, body) => {
                let (effect, body) = (self.compile_embedded_code(code), self.lower_behavior(body)?);
                LoweredBehavior { term: self.intern_term(Term::Enter(effect, body.term)), ..body }
            }
            TypedBehaviorKind::Postconstraint(body, code) => {
                self.machine.seeks_failure |=
                    matches!(code.statements[..], [Statement::Assert(..)]);
                let (body, effect) = (self.lower_behavior(body)?, self.compile_embedded_code(code));
                LoweredBehavior { term: self.intern_term(Term::Exit(body.term, effect)), ..body }
            }
            TypedBehaviorKind::ModelProgram { context, models } => {
                self.lower_model_program(context, models, behavior.span)
            }
            TypedBehaviorKind::Construct { body, .. }
                if self.purpose == LoweringPurpose::Specification
                    && self.is_test_construct(behavior) =>
            {
                self.lower_behavior(body)?
            }
            TypedBehaviorKind::Hide { .. }
            | TypedBehaviorKind::Table(_)
            | TypedBehaviorKind::Import { .. }
            | TypedBehaviorKind::Construct { .. } => self.lower_subgraph(behavior)?,
        })
    }

    pub(super) fn intern_term(&self, term: Term) -> TermId {
        self.machine.control.terms.intern(term)
    }

    pub(super) fn build_sequence(&self, terms: &[TermId]) -> TermId {
        terms
            .iter()
            .rfold(DONE, |rest, &first| self.machine.control.terms.build_sequence(first, rest))
    }

    fn lower_operands<'b>(
        &mut self,
        parts: impl IntoIterator<Item = &'b TypedBehavior>,
    ) -> DiagnosticResult<(Vec<TermId>, Signature)> {
        let (mut terms, mut signature) = (Vec::new(), Signature::default());
        for part in parts {
            let part = self.lower_behavior(part)?;
            terms.push(part.term);
            signature.extend(part.signature);
        }
        Ok((terms, signature))
    }

    pub(super) fn compose_parallel(
        &mut self,
        kind: Parallel,
        left: LoweredBehavior,
        right: LoweredBehavior,
        span: Span,
    ) -> LoweredBehavior {
        let shared = &left.signature & &right.signature;
        let mut signature = &left.signature | &right.signature;
        if kind == Parallel::Synchronized {
            // `...` matches actions that no config declares, although they are not in its
            // signature.
            let is_declared = |action: &ActionId| {
                self.machine.control.contexts.iter().any(|context| context.contains(action))
            };
            signature.retain(|atomic| shared.contains(atomic) || !is_declared(&atomic.0));
        }
        let control = &mut self.machine.control;
        control.compositions.push(Composition { kind, shared, span });
        LoweredBehavior {
            term: control.terms.build_parallel(
                control.compositions.len() - 1,
                left.term,
                right.term,
            ),
            signature,
        }
    }

    pub(super) fn compile_embedded_code(&mut self, code: &Body) -> Effect {
        let routine = self.compiler.compile_routine(code);
        let effect = Effect::Run {
            routine: self.machine.routines.len(),
            captures_requirements: routine.footprint.captures_requirements,
        };
        self.machine.routines.push(routine);
        effect
    }

    pub(super) fn lower_action(&mut self, invocation: &Invocation) -> LoweredBehavior {
        let mut signature = self.build_signature([invocation.action]);
        signature.retain(|&(_, is_return)| {
            invocation.phase == Phase::Whole || is_return == (invocation.phase == Phase::Return)
        });
        self.record_free_handles(invocation.action, |position| {
            matches!(invocation.patterns[position].kind, PatternKind::Any)
        });
        let id = self.compile_invocation(invocation);
        LoweredBehavior { term: self.intern_term(Term::Invocation(id)), signature }
    }

    fn compile_invocation(&mut self, invocation: &Invocation) -> usize {
        let matchers: Vec<_> = invocation
            .patterns
            .iter()
            .map(|pattern| self.compiler.compile_standalone_matcher(pattern))
            .collect();
        let matches_all = matchers.iter().all(|matcher| matcher.is_any());
        let shape = InvocationShape {
            action: invocation.action,
            phase: invocation.phase,
            context: self.context,
            matches_all,
        };
        self.machine.control.invocations.push(shape);
        self.machine.invocations.push(machine::CompiledInvocation {
            matchers,
            span: invocation.span,
            source: self.encode_source_line(invocation.span),
            was_attempted_standalone: false.into(),
            has_matched: false.into(),
        });
        self.machine.invocations.len() - 1
    }

    fn lower_any_step(&mut self, except: Option<usize>) -> LoweredBehavior {
        let actions = self.machine.control.contexts[self.context].clone();
        actions.iter().for_each(|&action| self.record_free_handles(action, |_| true));
        LoweredBehavior {
            term: self.intern_term(Term::AnyStep { context: self.context, except }),
            signature: self.build_signature(actions),
        }
    }

    pub(super) fn record_free_handles(
        &mut self,
        action: ActionId,
        is_free: impl Fn(usize) -> bool,
    ) {
        for (position, parameter) in self.actions[action.0 as usize].parameters.iter().enumerate() {
            if parameter.mode.is_input()
                && is_free(position)
                && !self.free_handles.contains(&parameter.ty)
            {
                self.free_handles.push(parameter.ty.clone());
            }
        }
    }

    /// Lowers an invocation of machine `id`. A parameter aliases the variable that is passed to it,
    /// or else is a new variable that must match its pattern.
    pub(super) fn lower_machine_invocation(
        &mut self,
        id: MachineId,
        patterns: &[Pattern],
    ) -> DiagnosticResult<LoweredBehavior> {
        if let Some(shared) = self.shared_machines.get(&id) {
            return Ok(shared.clone());
        }
        let declared = &self.program.machines[id].variables;
        let is_new = |(_, pattern): &(&Variable, &Pattern)| {
            !matches!(pattern.kind, PatternKind::Variable(_))
        };
        let new_parameters: Vec<_> = declared.iter().zip(patterns).filter(is_new).collect();
        let counts_before = (
            self.compiler.code.binders.len(),
            self.machine.graphs.len(),
            self.compiler.state_reference_count,
            self.suite_count,
        );
        let binder = (!new_parameters.is_empty()).then(|| self.bind_parameters(&new_parameters));
        let mut new_slots =
            binder.iter().flat_map(|&binder| &self.compiler.code.binders[binder].slots);
        let get_slot = |pattern: &Pattern| match pattern.kind {
            PatternKind::Variable(variable) => Some(self.compiler.scope[variable]),
            _ => new_slots.next().copied(),
        };
        let slots = patterns.iter().filter_map(get_slot).collect();
        let body = self.with_machine_scope(id, slots, Self::lower_behavior)?;
        let counts_after = (
            self.compiler.code.binders.len(),
            self.machine.graphs.len(),
            self.compiler.state_reference_count,
            self.suite_count,
        );
        if patterns.is_empty() && counts_before == counts_after {
            self.shared_machines.insert(id, body.clone());
        }
        Ok(binder.map_or(body.clone(), |binder| self.wrap_in_binder(binder, body)))
    }

    fn bind_parameters(&mut self, new_parameters: &[(&Variable, &Pattern)]) -> usize {
        let binder =
            self.compiler.allocate_binder(new_parameters.iter().map(|&(variable, _)| variable));
        let scope_length = self.compiler.scope.len();
        self.compiler.scope.extend(&self.compiler.code.binders[binder].slots);
        let create_guard = |(variable, &(_, pattern)): (usize, &(&Variable, &Pattern))| {
            let create_expression =
                |kind, ty| Expression { kind: Box::new(kind), ty, span: pattern.span };
            let value = create_expression(
                ExpressionKind::Variable(VariableId(variable)),
                pattern.ty.clone(),
            );
            Statement::Require(create_expression(
                ExpressionKind::Matches(value, pattern.clone()),
                Type::Bool,
            ))
        };
        let constrained_parameters = (scope_length..)
            .zip(new_parameters)
            .filter(|(_, (_, pattern))| !matches!(pattern.kind, PatternKind::Any));
        self.compiler.compile_binder_constraint(
            binder,
            &constrained_parameters.map(create_guard).collect::<Vec<_>>(),
        );
        self.compiler.scope.truncate(scope_length);
        binder
    }

    fn wrap_in_binder(&mut self, binder: usize, body: LoweredBehavior) -> LoweredBehavior {
        let is_eager = self.compiler.code.binders[binder]
            .constraint
            .as_ref()
            .is_some_and(|constraint| constraint.footprint.has_combinations);
        let body_term = self.intern_term(Term::Exit(body.term, Effect::LeaveBinder(binder)));
        LoweredBehavior {
            term: self
                .intern_term(Term::Enter(Effect::EnterBinder { binder, is_eager }, body_term)),
            ..body
        }
    }
}
