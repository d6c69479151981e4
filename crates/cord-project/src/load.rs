//! Loads the scripts of one scope from the paths that the user specifies.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cord_model::{Diagnostic, SourceFile, Sources, Type, Value};
use heck::ToUpperCamelCase;

use crate::{describe_io_error, read_text};

/// The path suffix of a script that is generated to import a `.dot` or `.json` file.
const IMPORT_SCRIPT_SUFFIX: &str = " (import)";

/// Reads every script in `paths`. For a `.dot` or `.json` file, generates a script that imports it.
pub fn load_sources(paths: &[PathBuf]) -> Result<Sources, Diagnostic> {
    let mut sources = Sources::default();
    for path in collect_script_paths(paths)? {
        sources.add(if has_extension(&path, "dot") || has_extension(&path, "json") {
            generate_import_script(&path)
        } else {
            let text = read_text(&path).map_err(|cause| describe_io_error("read", &path, cause))?;
            SourceFile::new(path.display().to_string(), text)
        });
    }
    Ok(sources)
}

/// Returns the distinct files in `paths`, expanding each directory to its `.cord` files,
/// non-recursively. The result is sorted by file name, so it is independent of the order and form
/// of `paths`.
pub fn collect_script_paths(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut sorted = BTreeMap::new();
    for path in paths {
        let files = if path.is_dir() { list_directory_scripts(path)? } else { vec![path.clone()] };
        if files.is_empty() {
            return Err(Diagnostic::new(format!(
                "there is no `.cord` file in `{}`",
                path.display()
            ))
            .with_hint(
                "specify a script or its directory, or create a project with `cordc new DIR`",
            ));
        }
        for file in files {
            fs::metadata(&file).map_err(|cause| describe_io_error("read", &file, cause))?;
            // A pipe has no canonical path.
            let canonical_path = fs::canonicalize(&file).unwrap_or_else(|_| file.clone());
            let display_path = file.strip_prefix(".").unwrap_or(&file).to_owned();
            sorted
                .entry((canonical_path.file_name().map(ToOwned::to_owned), canonical_path))
                .or_insert(display_path);
        }
    }
    Ok(sorted.into_values().collect())
}

/// Returns the `.cord` files directly in `directory`, in unspecified order.
pub fn list_directory_scripts(directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut scripts: Vec<PathBuf> = fs::read_dir(directory)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|cause| describe_io_error("read", directory, cause))?;
    // Editors and archivers leave hidden files such as `.#a.cord` and `._a.cord`.
    scripts.retain(|path| {
        has_extension(path, "cord") && !get_file_name(path).starts_with('.') && !path.is_dir()
    });
    Ok(scripts)
}

fn has_extension(path: &Path, expected: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(expected))
}

fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Generates a script with one machine that imports `path` and is named after the file.
fn generate_import_script(path: &Path) -> SourceFile {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut machine_name = stem
        .replace(|character: char| !character.is_ascii_alphanumeric(), "_")
        .to_upper_camel_case();
    if !machine_name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        machine_name.insert_str(0, "Machine");
    }
    let file = Value::String(get_file_name(path)).format_literal(&Type::String);
    let text = format!(
        "config Import{machine_name} {{}}\n\
         machine {machine_name}() : Import{machine_name} {{ construct import where File = {file} }}\n"
    );
    SourceFile::new(format!("{}{IMPORT_SCRIPT_SUFFIX}", path.display()), text)
}

/// Returns the path of the imported file, if `script` is a generated import script.
pub fn get_imported_path(script: &SourceFile) -> Option<&str> {
    script.path.strip_suffix(IMPORT_SCRIPT_SUFFIX)
}
