//! The arguments and state shared by the commands that read scripts.

use std::path::PathBuf;

use cord_check::switches::Command;
use cord_explore::{Exploration, Project};
use cord_model::Diagnostic;
use cord_model::ir::MachineId;
use cord_project::{DiskWorld, MessageFormat, Scripts};
use cord_testgen::AbstractSuite;

use crate::outcome::{CommandError, CommandResult};
use crate::output;
use crate::overwrite::{self, OutputOption};
use crate::progress::ExplorationProgressBar;

#[derive(clap::Args)]
pub struct ScriptArguments {
    /// Scripts, directories of scripts, or `.dot` and `.json` graphs; together they form one scope
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,

    /// Override the value of a constant or a switch
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parse_assignment)]
    pub overrides: Vec<(String, String)>,

    /// The format of diagnostics
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// With excerpts of the script
    Human,
    /// `file:line:column: severity: message`
    Short,
    /// One JSON object per line
    Json,
}

impl ScriptArguments {
    pub fn get_message_format(&self) -> MessageFormat {
        match self.message_format {
            Format::Human => output::get_human_format(),
            Format::Short => MessageFormat::Short,
            Format::Json => MessageFormat::Json,
        }
    }
}

fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as `Name=Value`")?;
    Ok((name.trim().into(), value.trim().into()))
}

pub struct Session {
    pub scripts: Scripts,
    pub disk: DiskWorld,
    pub progress_bar: ExplorationProgressBar,
    format: MessageFormat,
}

impl Session {
    /// Reads and checks the scripts. Reports nothing yet, since only some diagnostics may be
    /// relevant.
    pub fn open(arguments: &ScriptArguments) -> CommandResult<Self> {
        Self::from_paths(&arguments.paths, &arguments.overrides, arguments.get_message_format())
    }

    pub fn from_paths(
        paths: &[PathBuf],
        overrides: &[(String, String)],
        format: MessageFormat,
    ) -> CommandResult<Self> {
        let scripts = Scripts::open(paths, overrides)?;
        let progress_bar = ExplorationProgressBar::hidden();
        let callback_bar = progress_bar.clone();
        let disk = DiskWorld::new(&scripts.sources, move |progress| callback_bar.update(progress));
        Ok(Self { scripts, disk, progress_bar, format })
    }

    pub fn project(&self) -> Project<'_> {
        self.scripts.as_project(&self.disk)
    }

    /// Shows diagnostics, and fails if one is an error.
    pub fn report_diagnostics(&self, diagnostics: &[Diagnostic]) -> CommandResult {
        output::report_diagnostics(&self.scripts.sources, diagnostics, self.format)
    }

    /// Selects the machine called `name`, or else the only explorable one. Fails if it has errors.
    pub fn select_machine(&self, name: Option<&str>) -> CommandResult<MachineId> {
        self.select_from_candidates(name, self.scripts.list_explorable_machines())
    }

    /// Like [`Session::select_machine`], but prefers machines that hold test cases.
    pub fn select_test_machine(&self, name: Option<&str>) -> CommandResult<MachineId> {
        let machines = self.scripts.list_test_machines();
        if machines.is_empty() {
            self.select_machine(name)
        } else {
            self.select_from_candidates(name, machines)
        }
    }

    fn select_from_candidates(
        &self,
        name: Option<&str>,
        candidates: Vec<MachineId>,
    ) -> CommandResult<MachineId> {
        let chosen = match name {
            Some(name) => self.scripts.find_machine_by_name(name),
            None => self.scripts.select_single_machine(&candidates),
        };
        if self.scripts.has_syntax_errors() && (chosen.is_err() || name.is_none()) {
            self.report_diagnostics(&self.scripts.checked.diagnostics)?;
        }
        let machine = chosen?;
        self.report_diagnostics(&self.scripts.checked.collect_machine_diagnostics(machine))?;
        Ok(machine)
    }

    /// Warns of the switches and `--set` constants that `command` does not read for `machines`.
    pub fn report_ineffective_switches(
        &self,
        machines: &[MachineId],
        command: Command,
    ) -> CommandResult {
        self.report_diagnostics(&self.scripts.checked.find_ineffective_switches(machines, command))
    }

    /// The exploration's own diagnostics are left to the caller, which may still use the graph.
    pub fn explore_machine(&self, machine: MachineId) -> CommandResult<Exploration> {
        self.report_errors(
            self.progress_bar.show_during(|| cord_explore::explore(self.project(), machine)),
        )
    }

    pub fn generate_suite(&self, machine: MachineId) -> CommandResult<AbstractSuite> {
        Ok(self.generate_suite_with_states(machine)?.0)
    }

    pub fn generate_suite_with_states(
        &self,
        machine: MachineId,
    ) -> CommandResult<(AbstractSuite, Option<Exploration>)> {
        let result = self
            .progress_bar
            .show_during(|| cord_explore::build_suite_with_states(self.project(), machine));
        let (mut suite, states, warnings) = self.report_errors(result)?;
        suite.claim.extend(self.scripts.checked.describe_untested_goals(machine));
        self.report_diagnostics(&warnings)?;
        Ok((suite, states))
    }

    /// Fails if one of `outputs` is a script, an imported file, one of `other_inputs` or another
    /// output.
    pub fn check_outputs(
        &self,
        outputs: &[OutputOption],
        other_inputs: &[PathBuf],
    ) -> CommandResult {
        let mut inputs = self.scripts.list_imported_files();
        inputs.extend(self.scripts.sources.iter().map(|(_, file)| PathBuf::from(&file.path)));
        inputs.extend_from_slice(other_inputs);
        Ok(overwrite::check_outputs(outputs, &inputs)?)
    }

    /// Returns the value of `result`, or reports its diagnostics and fails.
    pub fn report_errors<T>(&self, result: Result<T, Vec<Diagnostic>>) -> CommandResult<T> {
        result.or_else(|errors| self.report_diagnostics(&errors).and(Err(CommandError::Failed)))
    }
}
