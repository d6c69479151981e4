//! Reports errors that would otherwise appear only as missing steps.

use cord_model::ir::{Body, ExpressionKind, Statement};
use cord_model::{Action, Diagnostic, Parameter, Span};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Lowering;
use crate::control::{ControlGraph, TermId};
use crate::domains::{ConstraintProblem, LocalBinding, NO_UNKNOWN};
use crate::interpreter::{Binder, EvalResult, Interpreter, Matcher, MatcherKind};
use crate::machine::CompiledMachine;

/// The maximum number of terms to search for an accepting one.
const MAX_SEARCHED_TERMS: usize = 1000;

impl Lowering<'_> {
    pub(super) fn record_rule_domains(&mut self, rule: &Body) {
        for statement in &rule.statements {
            let Statement::Require(guard) = statement else { return };
            if let ExpressionKind::Matches(_, domain) = &*guard.kind {
                self.domains.push(self.compiler.compile_standalone_matcher(domain));
            }
        }
    }
}

pub(super) fn validate_machine(
    machine: &CompiledMachine,
    domains: &[Matcher],
    repeated: &[(TermId, Span)],
) -> Vec<Diagnostic> {
    let mut interpreter = Interpreter::new(&machine.code);
    interpreter.store.load(&machine.initial_store);
    let empty = [
        find_empty_domains(machine, domains, &mut interpreter),
        find_empty_constraints(machine, &mut interpreter),
        find_empty_binders(machine, &mut interpreter),
    ];
    let empty = empty.into_iter().flatten().map(|(span, description)| {
        Diagnostic::error(span, format!("{description} is empty"))
            .with_hint("a domain needs at least one value")
    });
    let non_accepting = repeated.iter().filter(|&&(term, _)| never_accepts(&machine.control, term));
    let non_accepting = non_accepting.map(|&(_, span)| {
        let hint = "check that the operands of each `||` can synchronize, and that each call has its return";
        Diagnostic::error(span, "this behavior never accepts, so it cannot be repeated")
            .with_hint(hint)
    });
    empty.chain(non_accepting).unique().collect()
}

/// The span and the description of each empty domain.
type EmptyDomains = Vec<(Span, String)>;

fn find_empty_domains(
    machine: &CompiledMachine,
    rule_domains: &[Matcher],
    interpreter: &mut Interpreter<'_>,
) -> EmptyDomains {
    let patterns = machine.invocations.iter().flat_map(|invocation| &invocation.matchers);
    let type_domains = machine.contexts.iter().flat_map(|context| &context.domains);
    let is_empty = |domain: &&Matcher| {
        let frame = vec![(0, LocalBinding::DependsOn(NO_UNKNOWN)); domain.frame_size];
        matches!(domain.kind, MatcherKind::Union(_) | MatcherKind::Range(..))
            && is_always_false(interpreter, |interpreter| {
                let values = interpreter
                    .run_in_frame(&frame, 0, |interpreter| domain.list_values(interpreter))?;
                Ok(values.is_none_or(|values| !values.is_empty()))
            })
    };
    let empty = patterns.chain(rule_domains).chain(type_domains).filter(is_empty);
    empty.map(|domain| (domain.span, "this domain".into())).collect()
}

fn find_empty_constraints(
    machine: &CompiledMachine,
    interpreter: &mut Interpreter<'_>,
) -> EmptyDomains {
    let mut empty = Vec::new();
    for context in &machine.contexts {
        for (action, &(constraint, span, _)) in
            context.actions.iter().sorted_by_key(|entry| entry.0)
        {
            let Some(constraint) = constraint else { continue };
            let Action { name, parameters, .. } = &machine.actions[action.0 as usize];
            // The available handles depend on the state.
            let mut handles = machine.code.handles.iter();
            if handles
                .any(|kind| parameters.iter().any(|parameter| parameter.ty.contains(&kind.ty)))
            {
                continue;
            }
            let routine = &machine.constraints[constraint].routine;
            let has_assignment = |interpreter: &mut Interpreter<'_>| {
                let create_unknown = |parameter: &Parameter| {
                    interpreter.inference.add_unknown(&parameter.ty, parameter.name.clone(), span)
                };
                let unknowns: Vec<_> = parameters.iter().map(create_unknown).collect();
                let frame: Vec<_> =
                    unknowns.iter().map(|&unknown| (0, LocalBinding::Unknown(unknown))).collect();
                interpreter
                    .as_solver()
                    .has_assignment(&ConstraintProblem::new(&unknowns, &|interpreter| {
                        routine.run(interpreter, &frame)
                    }))
            };
            if is_always_false(interpreter, has_assignment) {
                empty.push((span, format!("the domain that this `where` gives `{name}`")));
            }
        }
    }
    empty
}

fn find_empty_binders(
    machine: &CompiledMachine,
    interpreter: &mut Interpreter<'_>,
) -> EmptyDomains {
    let is_empty = |&(id, binder): &(usize, &Binder)| {
        binder.is_closed
            && interpreter.has_enabled_path(&|interpreter| interpreter.check_binder(id))
                == Ok(false)
    };
    let empty = machine.code.binders.iter().enumerate().filter(is_empty);
    let slots = empty.filter_map(|(_, binder)| Some(&machine.code.slots[*binder.slots.first()?]));
    slots.map(|slot| (slot.span, format!("the domain of `{}`", slot.name))).collect()
}

/// Whether `predicate` returns `false` without reading the state.
fn is_always_false(
    interpreter: &mut Interpreter<'_>,
    predicate: impl FnOnce(&mut Interpreter<'_>) -> EvalResult<bool>,
) -> bool {
    interpreter.restart_path();
    interpreter.store.clear_reads();
    predicate(interpreter) == Ok(false) && interpreter.store.reads.is_empty()
}

/// Whether no accepting term is reachable from `start`. It follows atomic steps of any kind,
/// because the operand of a repetition may be only a call or only a return.
fn never_accepts(control: &ControlGraph, start: TermId) -> bool {
    let (mut seen, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(term) = pending.pop() {
        if !control.find_exit_paths(term).is_empty() || seen.len() > MAX_SEARCHED_TERMS {
            return false;
        }
        pending.extend(control.iter_atomic_targets(term).filter(|&target| seen.insert(target)));
    }
    true
}
