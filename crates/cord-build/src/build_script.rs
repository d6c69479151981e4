//! The entry point for a crate's `build.rs`.

use std::env;
use std::path::{Path, PathBuf};

use cord_emit::rust::{Layout, Output};
use cord_model::Diagnostic;
use cord_project::{DiagnosticRenderer, DiskWorld, MessageFormat, Scripts};

use crate::{Destination, Update, build, dependency, manifest};

/// Writes the tests of the script or directory of scripts at `path` into `OUT_DIR`. An error fails
/// the build, with cordc's diagnostics.
///
/// ```no_run
/// cord_build::generate("model.cord");
/// ```
///
/// With `cord-runtime` in `[dev-dependencies]`, an integration test then contains `mod adapter;`
/// and `include!(concat!(env!("OUT_DIR"), "/generated.rs"));`.
pub fn generate(path: impl Into<PathBuf>) {
    BuildScript { paths: vec![path.into()], ..BuildScript::default() }.run();
}

/// [`generate`] with the options of `cordc build`.
#[derive(Clone, Debug, Default)]
pub struct BuildScript {
    pub paths: Vec<PathBuf>,
    /// The machines to build. If empty, every test-enabled machine is built.
    pub machines: Vec<String>,
    /// Pairs of a name and a value that override constants and switches.
    pub overrides: Vec<(String, String)>,
}

impl BuildScript {
    pub fn run(&self) {
        if let Err(error) = cord_project::run_on_large_stack(|| self.write_tests()) {
            print_cargo_message("error", &error.to_string());
        }
    }

    fn write_tests(&self) -> Result<(), Diagnostic> {
        let directory = env::var_os("OUT_DIR").map(PathBuf::from);
        let directory = directory.ok_or_else(|| {
            Diagnostic::new("`OUT_DIR` is not set: not running in a build script")
        })?;
        // Cargo watches a directory recursively, which would include its own output.
        let contains_output = |path: &PathBuf| path.join("Cargo.toml").exists();
        let directories = self.paths.iter().filter(|path| path.is_dir() && !contains_output(path));
        directories.chain(&cord_project::collect_script_paths(&self.paths)?).for_each(watch_path);
        let scripts = Scripts::open(&self.paths, &self.overrides)?;
        let disk = DiskWorld::new(&scripts.sources, drop);
        let destination = Destination { directory, layout: Layout::Included };
        let build_output = build(&scripts, &disk, &self.machines, &destination)?;
        disk.get_imported_paths().iter().for_each(watch_path);
        print_diagnostics(&scripts, &build_output.diagnostics);
        let Some(mut output) = build_output.output else { return Ok(()) };
        require_runtime(&mut output)?;
        Update::plan_changes(&destination, &output)?.apply()
    }
}

/// Adds a `compile_error!` to `output` if the package does not depend on the runtime. The build
/// script itself must succeed, because `cargo package` removes such a development dependency.
fn require_runtime(output: &mut Output) -> Result<(), Diagnostic> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    watch_path(root.join("Cargo.toml"));
    if manifest::read_manifest(&root)?
        .is_none_or(|mut manifest| dependency::is_declared(&mut manifest))
    {
        return Ok(());
    }
    let message = "the generated tests need the crate `cord-runtime`: add it to \
        `[dev-dependencies]` in `Cargo.toml`, from the same source as `cord-build`";
    let entry_point = output.files.iter_mut().filter(|file| file.path == Path::new("generated.rs"));
    entry_point
        .for_each(|file| file.contents.extend(format!("compile_error!({message:?});\n").bytes()));
    Ok(())
}

fn watch_path(path: impl AsRef<Path>) {
    let path = path.as_ref();
    println!("cargo::rerun-if-changed={}", path.display().to_string().replace('\n', " "));
}

fn print_diagnostics(scripts: &Scripts, diagnostics: &[Diagnostic]) {
    let mut renderer =
        DiagnosticRenderer::new(&scripts.sources, MessageFormat::Human { color: false });
    for diagnostic in diagnostics {
        let mut text = Vec::new();
        _ = renderer.write_diagnostic(diagnostic, &mut text);
        print_cargo_message(
            if diagnostic.is_error() { "error" } else { "warning" },
            &String::from_utf8_lossy(&text),
        );
    }
}

/// Prints each line of `text` as a Cargo message. The `severity` `error` fails the build.
fn print_cargo_message(severity: &str, text: &str) {
    text.trim_end().lines().for_each(|line| println!("cargo::{severity}={line}"));
}
