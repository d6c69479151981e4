//! Lowers the behaviors that need a complete graph: constructs, hiding, tables and imports.

use cord_model::ir::{
    Construct, Expression, ExpressionKind, Hiding, Invocation, MachineId, Pattern, PatternKind,
    Phase, TableState, TableTimeout, TypedBehavior, TypedBehaviorKind,
};
use cord_model::switches::{Switch, Switches};
use cord_model::{ActionId, ActionKind, Diagnostic, Span, Type, Value};
use itertools::Itertools;

use super::{DiagnosticResult, LoweredBehavior, Lowering};
use crate::control::{self, DEAD, Effect, Signature, SubgraphId, Term, TermId};
use crate::machine::{CompiledSubgraph, GraphOperand, GraphOperation, GraphOperationKind};

impl Lowering<'_> {
    /// Lowers the operand of a graph operation. A graph that is not stepped through is used
    /// directly, and needs no state fields.
    pub(super) fn lower_operand(
        &mut self,
        behavior: &TypedBehavior,
    ) -> DiagnosticResult<(GraphOperand, Signature)> {
        self.count_part(behavior.span)?;
        crate::with_stack(|| match &behavior.kind {
            TypedBehaviorKind::Machine(id, patterns) if patterns.is_empty() => {
                self.with_machine_scope(*id, Vec::new(), Self::lower_operand)
            }
            TypedBehaviorKind::Sequence(parts) if parts.len() == 1 => self.lower_operand(&parts[0]),
            TypedBehaviorKind::Preconstraint(code, body) => {
                let (effect, (operand, signature)) =
                    (self.compile_embedded_code(code), self.lower_operand(body)?);
                let operand = match operand {
                    GraphOperand::Search { term, contains_tests } => GraphOperand::Search {
                        term: self.intern_term(Term::Enter(effect, term)),
                        contains_tests,
                    },
                    graph_operand => GraphOperand::Preconstraint(effect, graph_operand.into()),
                };
                Ok((operand, signature))
            }
            TypedBehaviorKind::Import { .. } if has_size_bounds(&self.machine.switches) => {
                self.lower_search_operand(behavior)
            }
            TypedBehaviorKind::Hide { .. }
            | TypedBehaviorKind::Table(_)
            | TypedBehaviorKind::Import { .. }
            | TypedBehaviorKind::Construct { .. } => self
                .lower_operation(behavior)
                .map(|(operation, signature)| (GraphOperand::Operation(operation), signature)),
            _ => self.lower_search_operand(behavior),
        })
    }

    fn lower_search_operand(
        &mut self,
        behavior: &TypedBehavior,
    ) -> DiagnosticResult<(GraphOperand, Signature)> {
        let suite_count = self.suite_count;
        let LoweredBehavior { term, signature } = self.lower_behavior(behavior)?;
        Ok((
            GraphOperand::Search { term, contains_tests: self.suite_count > suite_count },
            signature,
        ))
    }

    /// Whether `behavior` generates test cases or selects among them.
    pub(super) fn is_test_construct(&self, behavior: &TypedBehavior) -> bool {
        match &behavior.kind {
            TypedBehaviorKind::Construct { construct: Construct::TestCases, .. } => true,
            TypedBehaviorKind::Construct {
                construct: Construct::AcceptingPaths | Construct::RequirementCoverage,
                body,
                ..
            } => self.is_test_construct(body),
            TypedBehaviorKind::Machine(id, _) => self.program.machines[*id].holds_test_cases,
            _ => false,
        }
    }

    pub(super) fn lower_subgraph(
        &mut self,
        behavior: &TypedBehavior,
    ) -> DiagnosticResult<LoweredBehavior> {
        let count_references = |lowering: &Self| {
            (lowering.compiler.state_reference_count, lowering.compiler.referenced_slots.len())
        };
        let (reference_counts, suite_count) = (count_references(self), self.suite_count);
        let (operation, mut signature) = self.lower_operation(behavior)?;
        self.machine.has_inner_suite |= self.suite_count > suite_count;
        let is_closed = reference_counts == count_references(self) && !self.contexts_use_state;
        let is_timed = signature.remove(&(self.intern_built_in_action(ActionKind::Timeout), false));
        signature.extend(is_timed.then(|| (self.intern_built_in_action(ActionKind::Wait), false)));
        let actions = signature
            .iter()
            .map(|&(action, _)| action)
            .chain([self.intern_built_in_action(ActionKind::Internal)]);
        self.machine.control.graphs.push(actions.sorted().dedup().collect());
        let layout = &mut self.compiler.code.layout;
        let (instance, state, elapsed) = (
            layout.allocate_bits(25, false),
            layout.allocate_bits(32, false),
            is_timed.then(|| layout.allocate_bits(64, false)),
        );
        self.machine.graphs.push(CompiledSubgraph {
            operation,
            is_closed,
            instance,
            state,
            elapsed,
        });
        let id = SubgraphId(self.machine.graphs.len() - 1);
        let body_term =
            self.intern_term(Term::Exit(self.intern_term(Term::Graph(id)), Effect::LeaveGraph(id)));
        Ok(LoweredBehavior {
            term: self.intern_term(Term::Enter(Effect::EnterGraph(id), body_term)),
            signature,
        })
    }

    fn lower_operation(
        &mut self,
        behavior: &TypedBehavior,
    ) -> DiagnosticResult<(usize, Signature)> {
        let (kind, signature) = match &behavior.kind {
            TypedBehaviorKind::Import { file } => self.lower_import(file, behavior.span)?,
            TypedBehaviorKind::Hide { hiding, visible, body } => self.lower_hide(
                *hiding,
                visible.actions.iter().map(|declaration| declaration.action).collect(),
                body,
            )?,
            TypedBehaviorKind::Construct { construct, switches, body } => {
                self.lower_construct(construct, switches, body, behavior.span)?
            }
            TypedBehaviorKind::Table(states) => self.lower_table(states),
            _ => self.lower_table(&[]),
        };
        self.machine.operations.push(GraphOperation { kind, span: behavior.span });
        Ok((self.machine.operations.len() - 1, signature))
    }

    fn lower_hide(
        &mut self,
        hiding: Hiding,
        mut visible: Vec<ActionId>,
        body: &TypedBehavior,
    ) -> DiagnosticResult<(GraphOperationKind, Signature)> {
        let (body, body_signature) = self.lower_operand(body)?;
        self.intern_built_in_action(ActionKind::Internal);
        // A config cannot name waits or timeouts, so they are never hidden.
        let is_time = |action: &ActionId| {
            matches!(self.actions[action.0 as usize].kind, ActionKind::Wait | ActionKind::Timeout)
        };
        visible.extend(body_signature.iter().map(|&(action, _)| action).filter(is_time));
        let signature = self.build_signature(visible.iter().copied());
        Ok((GraphOperationKind::Hide { hiding, visible, body }, signature))
    }

    fn lower_construct(
        &mut self,
        construct: &Construct,
        switches: &Switches,
        body: &TypedBehavior,
        span: Span,
    ) -> DiagnosticResult<(GraphOperationKind, Signature)> {
        let mut signature = Signature::default();
        let mut lower_named_machine = |lowering: &mut Self, machine: Option<MachineId>| {
            let lowered = machine
                .map(|id| lowering.lower_behavior(&lowering.build_wildcard_invocation(id)))
                .transpose()?;
            signature.extend(lowered.iter().flat_map(|lowered| &lowered.signature));
            DiagnosticResult::Ok(lowered.map(|lowered| lowered.term))
        };
        let (shoot, completer) = match construct {
            Construct::TestCases | Construct::AcceptingPaths | Construct::RequirementCoverage => {
                (None, None)
            }
            Construct::BoundedExploration | Construct::AcceptCompletion => {
                (None, lower_named_machine(self, switches.completer())?)
            }
            Construct::PointShoot(_) => (
                lower_named_machine(self, switches.shoot())?,
                lower_named_machine(self, switches.completer())?,
            ),
        };
        let depth = switches.path_depth();
        let mut lower_body = |lowering: &mut Self| {
            let (operand, body_signature) = lowering.lower_operand(body)?;
            signature.extend(body_signature);
            DiagnosticResult::Ok(operand)
        };
        let kind = match construct {
            Construct::TestCases => {
                self.suite_count += 1;
                let body = lower_body(self)?;
                let faults = switches
                    .faults()
                    .map(|id| self.lower_operand(&self.build_wildcard_invocation(id)))
                    .transpose()?;
                GraphOperationKind::TestCases {
                    switches: switches.clone(),
                    body,
                    faults: faults.map(|(faults, _)| faults),
                }
            }
            Construct::AcceptingPaths => GraphOperationKind::AcceptingPaths {
                switches: switches.clone(),
                body: lower_body(self)?,
            },
            Construct::RequirementCoverage => GraphOperationKind::RequirementCoverage {
                switches: switches.clone(),
                body: lower_body(self)?,
            },
            Construct::AcceptCompletion => GraphOperationKind::Completion {
                body: lower_body(self)?,
                completer: completer
                    .ok_or_else(|| create_missing_switch_error(span, Switch::Completer))?,
            },
            Construct::PointShoot(condition) => {
                let (body, shoot) = (
                    lower_body(self)?,
                    shoot.ok_or_else(|| create_missing_switch_error(span, Switch::Shoot))?,
                );
                let condition = condition
                    .as_ref()
                    .map(|condition| self.compiler.compile_standalone_expression(condition));
                GraphOperationKind::PointShoot {
                    body,
                    condition,
                    shoot,
                    depth,
                    completer: completer.or(Some(shoot)).filter(|_| switches.complete()),
                }
            }
            Construct::BoundedExploration => {
                let (depth, body) = (
                    depth.ok_or_else(|| create_missing_switch_error(span, Switch::PathDepth))?,
                    self.lower_behavior(body)?,
                );
                signature.extend(body.signature);
                GraphOperationKind::Bounded {
                    depth,
                    body: body.term,
                    completer,
                    complete: switches.complete()
                        && (completer.is_some() || switches.is_set(Switch::Complete)),
                }
            }
        };
        Ok((kind, signature))
    }

    fn lower_table(&mut self, states: &[TableState]) -> (GraphOperationKind, Signature) {
        let (first_state, mut signature) =
            (self.machine.control.table_states.len(), Signature::default());
        for state in states {
            let timeouts: Vec<_> = state
                .timeouts
                .iter()
                .map(|timeout| ([self.build_timeout_invocation(timeout)], timeout.target))
                .collect();
            let rows = state.rows.iter().map(|row| (&row.actions[..], row.target));
            let lower_row = |(actions, target): (&[Invocation], usize)| {
                let actions: Vec<_> =
                    actions.iter().map(|action| self.lower_action(action)).collect();
                signature.extend(actions.iter().flat_map(|action| &action.signature));
                let mut terms: Vec<TermId> = actions.iter().map(|action| action.term).collect();
                terms.push(self.intern_term(Term::TableState(first_state + target)));
                self.build_sequence(&terms)
            };
            let rows = rows
                .chain(timeouts.iter().map(|(action, target)| (&action[..], *target)))
                .map(lower_row)
                .collect();
            let rows = self.intern_term(Term::Union(rows));
            self.machine.control.table_states.push(control::TableState {
                name: state.name.clone(),
                is_accepting: state.accepting,
                rows,
            });
        }
        let start =
            if states.is_empty() { DEAD } else { self.intern_term(Term::TableState(first_state)) };
        (GraphOperationKind::Table(start, first_state..first_state + states.len()), signature)
    }

    fn build_timeout_invocation(&mut self, timeout: &TableTimeout) -> Invocation {
        let (action, span) = (self.intern_built_in_action(ActionKind::Timeout), timeout.span);
        let ty = self.actions[action.0 as usize].parameters[0].ty.clone();
        let delay = ExpressionKind::Literal(
            timeout.delay.map_or(Value::Null, |delay| Value::Int(delay.into())),
        );
        let delay = PatternKind::Value(Expression { kind: delay.into(), ty: ty.clone(), span });
        let patterns = vec![
            Pattern { kind: delay, ty, span },
            Pattern { kind: PatternKind::Any, ty: Type::Void, span },
        ];
        Invocation { action, phase: Phase::Whole, patterns, span }
    }
}

fn create_missing_switch_error(span: Span, switch: Switch) -> Vec<Diagnostic> {
    let error = Diagnostic::error(span, format!("this construct needs `{switch}`"));
    vec![error.with_hint(format!("add `where {switch} = …`"))]
}

/// Whether `switches` bound the states, steps or depth of a graph.
pub fn has_size_bounds(switches: &Switches) -> bool {
    let bounds = [
        switches.state_bound(),
        switches.step_bound(),
        switches.path_depth_bound(),
        switches.steps_per_state_bound(),
    ];
    bounds.iter().any(Option::is_some)
}
