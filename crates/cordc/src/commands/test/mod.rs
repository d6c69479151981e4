//! `cordc test`.

mod arguments;
mod execution;
mod interrupts;
mod on_the_fly;

use std::path::Path;

use cord_check::switches::Command;
use cord_explore::Exploration;
use cord_model::Diagnostic;
use cord_model::ir::MachineId;
use cord_process::TestSource;
use cord_project::{describe_io_error, read_text};
use cord_runtime::{MachineMetadata, Settings, Suite, Trace};

pub use self::arguments::Arguments;
use self::execution::Execution;
use self::on_the_fly::run_on_the_fly;
use crate::outcome::{CommandError, CommandResult};
use crate::session::Session;
use crate::strategy::StrategyArguments;
use crate::{output, overwrite};

pub fn run(arguments: Arguments) -> CommandResult {
    arguments.reports.remove_stale_reports()?;
    let mut session = Session::open(&arguments.scripts)?;
    check_outputs(&arguments, &session)?;
    let trace = arguments.replay.as_deref().map(read_trace).transpose()?;
    let traced_machine =
        trace.as_ref().map(|trace| trace.machine.as_str()).filter(|name| !name.is_empty());
    let machine = match arguments.machine.as_deref().or(traced_machine) {
        None if arguments.on_the_fly => session.select_machine(None)?,
        name => arguments.strategy.select_machine(&session, name)?,
    };

    // A fixed sequence may contain calls that must be refused, which only its suite specifies.
    let is_on_the_fly =
        trace.as_ref().map_or(arguments.on_the_fly, |trace| !trace.replay.quiescent);
    let replay = trace.as_ref().map(TestSource::Replay);
    let command = match (&replay, is_on_the_fly) {
        (Some(_), _) => Command::Replay,
        (None, true) => Command::TestOnTheFly,
        (None, false) => Command::TestSuite,
    };
    if is_on_the_fly {
        session.report_ineffective_switches(&[machine], command)?;
        return run_on_the_fly(&arguments, &session, machine, replay);
    }
    let (suite, states) = generate_suite(&mut session, machine, &arguments.strategy, command)?;
    let states = states.filter(|_| arguments.html.is_some());
    let settings = suite.settings.clone().with_environment().map_err(Diagnostic::new)?;
    let source = replay.unwrap_or(TestSource::Suite(&suite));
    let mut execution = Execution::start(&arguments, &suite.subject, settings, source)?;
    let result = execution.run_tests(&*suite.specification)?;
    execution.finish(&session, &*suite.specification, states.as_ref(), result)
}

fn check_outputs(arguments: &Arguments, session: &Session) -> CommandResult {
    let mut outputs = arguments.reports.list_options().to_vec();
    outputs.extend([("--html", arguments.html.as_deref()), ("--traces", Some(&*arguments.traces))]);
    let mut inputs = overwrite::list_command_files(&arguments.command);
    inputs.extend(arguments.replay.clone());
    session.check_outputs(&outputs, &inputs)
}

fn read_trace(path: &Path) -> Result<Trace, Diagnostic> {
    let text = read_text(path).map_err(|cause| describe_io_error("read", path, cause))?;
    Trace::from_json(&text)
        .map_err(|reason| Diagnostic::new(format!("cannot replay `{}`: {reason}", path.display())))
}

fn report_script_error(message: impl std::fmt::Display) -> CommandError {
    output::write_stderr_line(&format!("error: {message}"));
    CommandError::Failed
}

fn generate_suite(
    session: &mut Session,
    machine: MachineId,
    strategy: &StrategyArguments,
    command: Command,
) -> CommandResult<(Suite, Option<Exploration>)> {
    let wrapped = strategy.construct_test_cases(session, machine)?;
    let scripts = &session.scripts;
    let subject = MachineMetadata::new(
        scripts.machine(machine),
        scripts.checked.program.requirements.clone(),
    );
    let settings = Settings::from_machine(scripts.machine(machine)).map_err(report_script_error)?;
    session.report_ineffective_switches(&[wrapped], command)?;
    let (suite, states) = session.generate_suite_with_states(wrapped)?;
    Ok((suite.to_runtime_suite(subject, settings).map_err(report_script_error)?, states))
}
