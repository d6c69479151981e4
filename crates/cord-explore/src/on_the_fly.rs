//! Prepares a machine for stepping on the fly, with the explorer as the provider of its subgraphs.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cord_eval::lower::LoweringPurpose;
use cord_eval::{Behavior, DiagnosticResult, EmbeddedModel, SourceMap, Stepper};
use cord_model::Diagnostic;
use cord_model::ir::MachineId;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Project;
use crate::engine::{Engine, Extent};
use crate::exploration::create_engine;
use crate::lints::warn_of_unreachable_parts;

/// The maximum total of states and steps that the search for unreachable parts explores.
const MAX_LINT_SEARCH_SIZE: usize = 100_000;

pub fn prepare_behavior(
    project: Project<'_>,
    machine: MachineId,
) -> DiagnosticResult<Arc<Behavior<'_>>> {
    prepare_with_engine(project, machine).map(|(_, behavior)| behavior)
}

/// Prepares `machine` for a generated crate, computing its tables, imports and constructs now.
pub fn embed_machine(project: Project<'_>, machine: MachineId) -> DiagnosticResult<EmbeddedModel> {
    let behavior = prepare_behavior(project, machine)?;
    EmbeddedModel::new(project.program.clone().into(), machine, &behavior)
}

fn prepare_with_engine(
    project: Project<'_>,
    machine: MachineId,
) -> DiagnosticResult<(Arc<Engine<'_>>, Arc<Behavior<'_>>)> {
    let (engine, root) = create_engine(project, machine, LoweringPurpose::Specification)?;
    let (engine, sources) = (Arc::new(engine), SourceMap::new(project.sources));
    let behavior = Behavior::new(engine.machine.clone(), &root, sources, engine.clone());
    Ok((engine, behavior.into()))
}

/// Returns warnings for the parts of `machine` that static analysis or a bounded search proves
/// unreachable.
pub fn find_unreachable_parts(
    project: Project<'_>,
    machine: MachineId,
) -> DiagnosticResult<Vec<Diagnostic>> {
    let (engine, behavior) = prepare_with_engine(project, machine)?;
    let extent =
        search_for_invocations(&engine, Stepper::new(behavior)).unwrap_or(Extent::Unexplored);
    let earlier_warnings = engine.collect_warnings();
    warn_of_unreachable_parts(&engine, machine, extent);
    let mut warnings = engine.collect_warnings();
    warnings.retain(|warning| !earlier_warnings.contains(warning));
    Ok(warnings)
}

/// Explores until every invocation has occurred or all states are expanded. Returns `None` on an
/// error or if the search exceeds [`MAX_LINT_SEARCH_SIZE`].
fn search_for_invocations(engine: &Engine<'_>, mut stepper: Stepper<'_>) -> Option<Extent> {
    let mut pending = engine.machine.invocations.iter().peekable();
    let mut states = IndexSet::<_, FxBuildHasher>::from_iter(stepper.find_initial_states().ok()?);
    let (mut expanded_count, mut step_count) = (0, 0);
    while let Some(state) = states.get_index(expanded_count) {
        while pending.next_if(|invocation| invocation.has_matched.load(Ordering::Relaxed)).is_some()
        {
        }
        if pending.peek().is_none() {
            break;
        }
        let expansion = stepper.expand(state).ok()?;
        expanded_count += 1;
        step_count += expansion.steps.len();
        if expansion.flags.error || expanded_count + step_count > MAX_LINT_SEARCH_SIZE {
            return None;
        }
        states.extend(expansion.steps.into_iter().map(|(_, target)| target));
    }
    Some(engine.get_extent())
}
