//! Runs the effects of a term.

use super::{ExpansionFlags, subgraph};
use crate::compile::CompiledExpression;
use crate::control::Effect;
use crate::interpreter::{EvalResult, Interpreter, Interrupt};
use crate::step::Environment;

pub fn run_effects(
    environment: &Environment<'_>,
    interpreter: &mut Interpreter<'_>,
    effects: &[Effect],
    expansion_flags: &mut ExpansionFlags,
) -> EvalResult<()> {
    let machine = environment.machine;
    for effect in effects {
        match *effect {
            Effect::Run { routine, .. } => machine.routines[routine].run(interpreter, &[])?,
            Effect::Peek(ref effects) => peek_effects(environment, interpreter, effects)?,
            Effect::EnterBinder { binder, .. } => interpreter.enter_binder(binder)?,
            Effect::LeaveBinder(binder) => interpreter.leave_binder(binder),
            Effect::ModelAccepts(model) => ensure_enabled(
                find_false_condition(interpreter, &machine.models[model].accepting)?.is_none(),
            )?,
            Effect::Invariant(model) => {
                if let Some(invariant) =
                    find_false_condition(interpreter, &machine.models[model].invariants)?
                {
                    return interpreter
                        .raise_model_error(invariant.span, "this invariant does not hold");
                }
            }
            Effect::Filter(model) => {
                if find_false_condition(interpreter, &machine.models[model].filters)?.is_some() {
                    *expansion_flags |= ExpansionFlags::FILTERED;
                }
            }
            Effect::EnterGraph(graph) => subgraph::enter_subgraph(environment, interpreter, graph)?,
            Effect::LeaveGraph(graph) => subgraph::leave_subgraph(machine, interpreter, graph),
            Effect::GraphAccepts(graph) => ensure_enabled(
                subgraph::get_state_flags(environment, interpreter, graph)?.accepting,
            )?,
            Effect::GraphFlags(graph) => {
                let flags = subgraph::get_state_flags(environment, interpreter, graph)?;
                expansion_flags.set(ExpansionFlags::BOUND, flags.bound);
                expansion_flags.set(ExpansionFlags::SILENT, flags.silent);
            }
        }
    }
    Ok(())
}

pub fn ensure_enabled(condition: bool) -> EvalResult<()> {
    if condition { Ok(()) } else { Err(Interrupt::Disabled) }
}

fn find_false_condition<'f>(
    interpreter: &mut Interpreter<'_>,
    conditions: &'f [CompiledExpression],
) -> EvalResult<Option<&'f CompiledExpression>> {
    for condition in conditions {
        if condition.evaluate(interpreter)? == 0 {
            return Ok(Some(condition));
        }
    }
    Ok(None)
}

/// Runs `effects` and undoes their writes. A model error is left for the checks of the target
/// state.
fn peek_effects(
    environment: &Environment<'_>,
    interpreter: &mut Interpreter<'_>,
    effects: &[Effect],
) -> EvalResult<()> {
    let (mark, requirement_count) =
        (interpreter.store.get_mark(), interpreter.effects.requirements.len());
    match run_effects(environment, interpreter, effects, &mut ExpansionFlags::default()) {
        Ok(()) => {}
        Err(Interrupt::Disabled | Interrupt::Error) => {
            interpreter.effects.requirements.truncate(requirement_count)
        }
        Err(interrupt) => return Err(interrupt),
    }
    interpreter.store.undo_to(mark);
    Ok(())
}
