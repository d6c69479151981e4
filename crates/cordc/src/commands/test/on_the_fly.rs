//! Runs walks or a replay against a machine that is explored on demand.

use cord_model::ir::MachineId;
use cord_model::{ActionKind, Diagnostic};
use cord_process::{StopReason, TestSource};
use cord_runtime::{
    MachineMetadata, Model, Settings, generate_seed, has_generated_suffix, parse_test_number,
};

use super::execution::Execution;
use super::{Arguments, report_script_error};
use crate::outcome::CommandResult;
use crate::session::Session;

/// Discards the explored states whenever they reach their limit, and resumes the run.
pub(super) fn run_on_the_fly(
    arguments: &Arguments,
    session: &Session,
    machine: MachineId,
    replay: Option<TestSource<'_>>,
) -> CommandResult {
    let scripts = &session.scripts;
    let step_bound = scripts.machine(machine).switches.steps_per_state_bound();
    let step_bound = step_bound.map(|bound| bound as usize);
    let requirements = scripts.checked.program.requirements.clone();
    let subject = MachineMetadata::new(scripts.machine(machine), requirements);
    let mut paused = None;
    loop {
        let behavior =
            session.report_errors(cord_explore::prepare_behavior(session.project(), machine))?;
        let specification =
            session.report_errors(cord_runtime::LazyModel::new(behavior, step_bound))?;
        let mut execution = match paused.take() {
            Some(execution) => execution,
            None => {
                let warnings = cord_explore::find_unreachable_parts(session.project(), machine);
                session.report_diagnostics(&session.report_errors(warnings)?)?;
                let settings = read_settings(session, machine, &specification)?;
                let seed = arguments.seed.or(settings.seed).unwrap_or_else(generate_seed);
                let source = replay.unwrap_or(TestSource::Walks { seed });
                Execution::start(arguments, &subject, settings, source)?
            }
        };
        let result = execution.run_tests(&specification)?;
        let errors = specification.get_errors();
        if result.stop_reason != StopReason::Paused || !errors.is_empty() {
            let command_result = execution.finish(session, &specification, None, result);
            return session.report_diagnostics(&errors).and(command_result);
        }
        execution.pause(result.report);
        paused = Some(execution);
    }
}

fn read_settings(
    session: &Session,
    machine: MachineId,
    model: &cord_runtime::LazyModel<'_>,
) -> CommandResult<Settings> {
    let mut settings =
        Settings::from_machine(session.scripts.machine(machine)).map_err(report_script_error)?;
    settings.dynamic = false;
    settings.record_labels(model.actions(), &mut model.labels());
    // Actions that exploration added, such as `after`, are never foreign actions.
    settings.foreign_actions.truncate(session.scripts.checked.program.actions.len());
    for (action, is_foreign) in model.actions().iter().zip(&mut settings.foreign_actions) {
        *is_foreign &= !(action.kind == ActionKind::Wait && model.has_wait_rule());
    }
    // No suite is generated, so only the form of a test's name can be checked.
    let is_test_name = |name: &str| {
        ["walk_", "case_"].iter().any(|prefix| parse_test_number(name, prefix).is_some())
            || has_generated_suffix(name)
    };
    for entry in &settings.known_failures {
        entry.check_name(model.actions(), &is_test_name).map_err(report_script_error)?;
    }
    Ok(settings.with_environment().map_err(Diagnostic::new)?)
}
