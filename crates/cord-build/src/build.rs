//! Generates the files of a test crate from checked scripts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cord_check::switches::Command;
use cord_emit::rust::{self, Layout, Output};
use cord_explore::World;
use cord_model::ir::MachineId;
use cord_model::{Diagnostic, FileId, Span};
use cord_project::{Scripts, resolve_path};
use heck::ToSnakeCase;

use crate::manifest;
use crate::source_record::record_sources;

const DEFAULT_DIRECTORY: &str = "cord-tests";

/// The output directory and layout of generated tests.
pub struct Destination {
    pub directory: PathBuf,
    pub layout: Layout,
}

impl Destination {
    /// A standalone crate. If `directory` is `None`, this is the crate that contains the scripts if
    /// cordc created that crate, and otherwise the default directory.
    pub fn for_test_crate(
        scripts: &Scripts,
        directory: Option<PathBuf>,
    ) -> Result<Self, Diagnostic> {
        let find_script_crate = || {
            let (_, first_script) = scripts.sources.iter().next()?;
            let directory = Path::new(&first_script.path).parent()?;
            let directory = if directory == Path::new("") { Path::new(".") } else { directory };
            manifest::is_test_crate(directory).then(|| directory.to_owned())
        };
        let directory =
            directory.or_else(find_script_crate).unwrap_or_else(|| DEFAULT_DIRECTORY.into());
        Ok(Self {
            layout: Layout::Crate(manifest::determine_package(
                &directory,
                &scripts.get_first_script_stem(),
            )?),
            directory,
        })
    }

    /// A crate that is named after `directory`.
    pub fn for_new_crate(directory: PathBuf) -> Result<Self, Diagnostic> {
        let name = resolve_path(&directory).file_name().unwrap_or_default().to_owned();
        Ok(Self {
            layout: Layout::Crate(manifest::determine_package(
                &directory,
                &name.to_string_lossy(),
            )?),
            directory,
        })
    }

    /// An integration test of an existing crate. Cargo treats each file directly in `tests/` as a
    /// separate test target, so if `directory` is `tests/` or the crate root, a subdirectory of
    /// `tests/` is used.
    pub fn for_test_target(scripts: &Scripts, directory: PathBuf) -> Self {
        let is_crate = |directory: &Path| directory.join("Cargo.toml").is_file();
        let name = rust::Package::from_subject(&scripts.get_first_script_stem(), true)
            .name
            .to_snake_case();
        let absolute = resolve_path(&directory);
        let directory = if is_crate(&directory) {
            directory.join("tests").join(name)
        } else if absolute.ends_with("tests") && absolute.parent().is_some_and(is_crate) {
            directory.join(name)
        } else {
            directory
        };
        Self { directory, layout: Layout::TestTarget }
    }

    /// The root of the crate whose manifest must declare the runtime. `None` if there is no such
    /// crate, and for a build script, which must not edit its package.
    pub(crate) fn find_crate_root(&self) -> Option<PathBuf> {
        match self.layout {
            Layout::Crate(_) => Some(self.directory.clone()),
            Layout::TestTarget => {
                let directory = resolve_path(&self.directory);
                let (root, _) = manifest::find_package(&directory)?;
                let relative = root.strip_prefix(resolve_path(Path::new(".")));
                Some(relative.unwrap_or(root).into())
            }
            Layout::Included => None,
        }
    }

    /// Returns a diagnostic if `cargo test` would not run the tests written to this destination.
    pub fn diagnose_cargo_setup(&self) -> Option<Diagnostic> {
        match self.layout {
            Layout::Crate(_) => manifest::diagnose_old_edition(&self.directory),
            Layout::TestTarget => manifest::diagnose_test_target(&self.directory),
            Layout::Included => None,
        }
    }
}

/// The diagnostics and generated files of a build.
pub struct BuildOutput {
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if any diagnostic is an error, because a crate that omitted a machine could pass.
    pub output: Option<Output>,
}

/// Generates the tests of the machines in `names`, or of every test-enabled machine if it is empty.
pub fn build(
    scripts: &Scripts,
    world: &dyn World,
    names: &[String],
    destination: &Destination,
) -> Result<BuildOutput, Diagnostic> {
    let named_machines: Result<Vec<_>, _> =
        names.iter().map(|name| scripts.find_machine_by_name(name)).collect();
    let is_selection_unreliable =
        scripts.has_syntax_errors() && (names.is_empty() || named_machines.is_err());
    if is_selection_unreliable {
        return Ok(BuildOutput { diagnostics: scripts.checked.diagnostics.clone(), output: None });
    }
    let mut selected =
        if names.is_empty() { list_default_machines(scripts) } else { named_machines? };
    selected.sort_unstable();
    selected.dedup();
    let mut diagnostics: Vec<Diagnostic> = selected
        .iter()
        .flat_map(|&machine| scripts.checked.collect_machine_diagnostics(machine))
        .collect();
    diagnostics.extend(scripts.checked.find_ineffective_switches(&selected, Command::Build));
    if selected.is_empty() {
        diagnostics = scripts.checked.diagnostics.clone();
        diagnostics.push(create_no_machines_error());
    }
    let output = match diagnostics.iter().any(Diagnostic::is_error) {
        true => None,
        false => generate_output(scripts, world, &selected, destination, &mut diagnostics),
    };
    // Machines that share a submachine report the same diagnostics.
    let mut seen = HashSet::new();
    diagnostics.retain(|diagnostic| seen.insert(diagnostic.clone()));
    Ok(BuildOutput { diagnostics, output })
}

/// The test-enabled machines that hold test cases or have `EmbedModel = true`.
fn list_default_machines(scripts: &Scripts) -> Vec<MachineId> {
    let embedded = scripts.filter_machines(|machine| {
        machine.parameter_count == 0
            && machine.switches.test_enabled()
            && machine.switches.embed_model()
    });
    [scripts.list_test_machines(), embedded].concat()
}

fn generate_output(
    scripts: &Scripts,
    world: &dyn World,
    selected: &[MachineId],
    destination: &Destination,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Output> {
    let program = &scripts.checked.program;
    let source_record = record_sources(scripts, destination);
    let (mut machines, mut models, mut suite_spans) = (Vec::new(), Vec::new(), Vec::new());
    for &id in selected {
        let machine = scripts.machine(id);
        if machine.switches.embed_model() {
            let model = cord_explore::embed_machine(scripts.as_project(world), id);
            match model.and_then(|model| model.encode().map_err(|error| vec![error])) {
                Ok(bytes) => models.push(rust::EncodedModel { name: machine.name.clone(), bytes }),
                Err(errors) => diagnostics.extend(errors),
            }
            if !program.holds_test_cases(id) {
                continue;
            }
        }
        suite_spans.push(machine.span);
        match cord_explore::build_suite(scripts.as_project(world), id) {
            Ok((mut suite, warnings)) => {
                suite.claim.extend(scripts.checked.describe_untested_goals(id));
                diagnostics.extend(warnings);
                let actions = machine.context.actions.iter();
                machines.push(rust::MachineSuite {
                    declaration: machine,
                    suite,
                    actions: actions
                        .map(|entry| program.actions[entry.action.0 as usize].clone())
                        .collect(),
                });
            }
            Err(errors) => diagnostics.extend(errors),
        }
    }
    if diagnostics.iter().any(Diagnostic::is_error) {
        return None;
    }
    let report_error = |(index, error): (usize, Diagnostic)| {
        diagnostics.push(error.with_span(suite_spans[index]));
    };
    rust::generate_files(
        machines,
        &models,
        &program.requirements,
        &destination.layout,
        &source_record,
    )
    .map_err(report_error)
    .ok()
}

fn create_no_machines_error() -> Diagnostic {
    let start = Span { file: FileId(0), start: 0, end: 0 };
    Diagnostic::error(start, "no test-enabled machine contains `construct test cases`")
        .with_hint("add `machine Suite() : Main { construct test cases for Model }`")
        .with_hint("if such a machine exists, add `where TestEnabled = true` to it")
}
