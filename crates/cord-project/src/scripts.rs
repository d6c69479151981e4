//! The checked scripts of one scope, and the selection of machines from them.

use std::path::{Path, PathBuf};

use cord_check::Checked;
use cord_explore::{Project, World};
use cord_model::ir::{Machine, MachineId};
use cord_model::{Diagnostic, Sources};
use cord_syntax::ParsedScript;

use crate::disk::resolve_import;
use crate::load_sources;

/// The maximum number of machine names that a hint lists.
const MAX_LISTED_MACHINES: usize = 12;

pub struct Scripts {
    pub sources: Sources,
    pub checked: Checked,
    /// The directories among the paths that were opened.
    pub directories: Vec<PathBuf>,
    has_syntax_errors: bool,
    /// Retained because deallocating the trees takes a tenth of the check time, which an exiting
    /// process can skip.
    _trees: Vec<ParsedScript>,
}

impl Scripts {
    /// Loads and checks the scripts in `paths`. `overrides` replaces the values of constants and
    /// switches. Errors in the scripts are returned in `checked.diagnostics`, not as `Err`.
    pub fn open(paths: &[PathBuf], overrides: &[(String, String)]) -> Result<Self, Diagnostic> {
        let sources = load_sources(paths)?;
        let parsed: Vec<ParsedScript> =
            sources.iter().map(|(id, file)| cord_syntax::parse_script(id, file.text())).collect();
        let checked = cord_check::check(&sources, &parsed, overrides);
        let scripts = Self::new(sources, &parsed, checked);
        let directories = paths.iter().filter(|path| path.is_dir()).cloned().collect();
        let scripts = Self { directories, _trees: parsed, ..scripts };
        // A syntax error may hide the declaration that an override refers to.
        if !scripts.checked.override_errors.is_empty() && !scripts.has_syntax_errors {
            return Err(Diagnostic::new(scripts.checked.override_errors.join("; ")));
        }
        Ok(scripts)
    }

    /// Checks already parsed scripts and builds the symbol table, for the language server.
    pub fn with_symbols(sources: Sources, parsed: &[ParsedScript]) -> Self {
        let checked = cord_check::check_with_symbols(&sources, parsed);
        Self::new(sources, parsed, checked)
    }

    fn new(sources: Sources, parsed: &[ParsedScript], checked: Checked) -> Self {
        let has_syntax_errors =
            parsed.iter().flat_map(|script| &script.diagnostics).any(Diagnostic::is_error);
        Self { sources, checked, directories: Vec::new(), has_syntax_errors, _trees: Vec::new() }
    }

    pub fn as_project<'a>(&'a self, world: &'a dyn World) -> Project<'a> {
        Project { sources: &self.sources, program: &self.checked.program, world }
    }

    /// Returns the file of each `construct import`, whether or not it exists.
    pub fn list_imported_files(&self) -> Vec<PathBuf> {
        let imports = self.checked.program.imports.iter();
        imports
            .map(|import| resolve_import(&self.sources[import.span.file].path, &import.file))
            .collect()
    }

    pub fn machine(&self, machine: MachineId) -> &Machine {
        &self.checked.program.machines[machine]
    }

    /// Returns the setting `name` of `machine` for the runtime: a switch, `actions`, `within` or
    /// `configs`.
    pub fn has_syntax_errors(&self) -> bool {
        self.has_syntax_errors
    }

    /// Returns the file name of the first script, without its extension.
    pub fn get_first_script_stem(&self) -> String {
        let name = self.sources.iter().next().map_or("model", |(_, file)| file.name());
        Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn find_machine_by_name(&self, name: &str) -> Result<MachineId, Diagnostic> {
        let all_machines = self.filter_machines(|_| true);
        self.checked.program.find_machine(name).ok_or_else(|| {
            let names = all_machines.iter().map(|&machine| &*self.machine(machine).name);
            let hint = match cord_check::find_closest_name(name, names) {
                Some(closest_name) => format!("did you mean `{closest_name}`?"),
                None => self.format_machine_list("the scripts declare", &all_machines),
            };
            Diagnostic::new(format!("there is no machine `{name}`")).with_hint(hint)
        })
    }

    /// Returns the machines that `cordc build` generates tests for.
    pub fn list_test_machines(&self) -> Vec<MachineId> {
        let enabled = self.filter_machines(|machine| {
            machine.parameter_count == 0 && machine.switches.test_enabled()
        });
        enabled
            .into_iter()
            .filter(|&machine| self.checked.program.holds_test_cases(machine))
            .collect()
    }

    /// Returns the parameterless machines with `ForExploration` set, or all machines if there are
    /// none.
    pub fn list_explorable_machines(&self) -> Vec<MachineId> {
        let explorable = self.filter_machines(|machine| {
            machine.parameter_count == 0 && machine.switches.for_exploration()
        });
        if explorable.is_empty() { self.filter_machines(|_| true) } else { explorable }
    }

    /// Returns the only element of `candidates`, for use when the user did not specify a machine.
    pub fn select_single_machine(&self, candidates: &[MachineId]) -> Result<MachineId, Diagnostic> {
        match candidates {
            [machine] => Ok(*machine),
            [] => Err(Diagnostic::new("the scripts declare no machine")),
            _ => Err(Diagnostic::new("there are several machines to choose from")
                .with_hint(self.format_machine_list("add `--machine` with one of", candidates))),
        }
    }

    pub fn filter_machines(&self, predicate: impl Fn(&Machine) -> bool) -> Vec<MachineId> {
        MachineId::range(self.checked.program.machines.len())
            .filter(|&id| predicate(self.machine(id)))
            .collect()
    }

    fn format_machine_list(&self, prefix: &str, machines: &[MachineId]) -> String {
        let names = machines.iter().take(MAX_LISTED_MACHINES).map(|&id| {
            let Machine { name, switches, .. } = self.machine(id);
            let details = switches.machine_group().into_iter().chain(switches.description());
            match details.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(": ").as_str() {
                "" => format!("`{name}`"),
                details => format!("`{name}` ({details})"),
            }
        });
        let names = names.collect::<Vec<_>>().join(", ");
        match machines.len() {
            0 => "the scripts declare no machine".into(),
            1..=MAX_LISTED_MACHINES => format!("{prefix} {names}"),
            count => format!("{prefix} {names} and {} more", count - MAX_LISTED_MACHINES),
        }
    }
}
