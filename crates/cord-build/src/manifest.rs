//! Inspects the `Cargo.toml` files in an output directory and its ancestors.

use std::path::{Component, Path, PathBuf};

use cord_emit::rust::Package;
use cord_model::Diagnostic;
use cord_project::{describe_io_error, read_text, resolve_path};
use toml_edit::{DocumentMut, Item, TableLike, Value};

/// Returns the package in `directory`, or a new one to create there. `subject` names the system
/// under test.
pub fn determine_package(directory: &Path, subject: &str) -> Result<Package, Diagnostic> {
    if let Some(manifest) = read_manifest(directory)? {
        let get_name = |section: &str| manifest.get(section)?.get("name")?.as_str();
        let Some(name) = get_name("lib").or(get_name("package")) else {
            return Err(Diagnostic::new(format!(
                "`{}` contains a workspace, not a crate",
                directory.display()
            ))
            .with_hint("choose another directory with `--out`"));
        };
        return Ok(Package { name: name.into(), is_member: true });
    }
    // Workspace members need unique names, so the name is derived from the member's path.
    Ok(match find_member_path(&resolve_path(directory)) {
        Some(path) => Package::from_subject(&path.to_string_lossy(), true),
        None => Package::from_subject(subject, false),
    })
}

/// Whether cordc wrote the crate in `directory`.
pub fn is_test_crate(directory: &Path) -> bool {
    let manifest = read_manifest(directory).ok().flatten();
    manifest
        .and_then(|document| document.get("package")?.get("metadata")?.get("cordc").map(drop))
        .is_some()
}

/// Returns a diagnostic if `cargo test` would not run a test target in `directory`.
pub fn diagnose_test_target(directory: &Path) -> Option<Diagnostic> {
    let target = resolve_path(directory);
    let Some((root, manifest)) = find_package(&target) else {
        let message = format!(
            "`{}` is not inside a crate, so cargo will not run its tests",
            directory.display()
        );
        return Some(
            Diagnostic::new(message).with_hint("to generate a standalone crate, use `--out`"),
        );
    };
    let relative = target.strip_prefix(root).ok()?;
    let name = relative.file_name()?.to_string_lossy();
    let is_in_tests = relative.parent() == Some(Path::new("tests"));
    let is_auto_discovered =
        is_in_tests && manifest["package"].get("autotests").and_then(Item::as_bool) != Some(false);
    let matches_target = |test: &dyn TableLike| match test.get("path").and_then(Item::as_str) {
        Some(path) => normalize_path(path) == relative.join("main.rs"),
        None => is_in_tests && test.get("name").and_then(Item::as_str) == Some(&name),
    };
    let declared = manifest.get("test").and_then(|tests| tests.clone().into_array_of_tables().ok());
    if is_auto_discovered
        || declared.is_some_and(|tests| tests.iter().any(|test| matches_target(test)))
    {
        return diagnose_old_edition(root);
    }
    let path = relative.join("main.rs").to_string_lossy().replace('\\', "/");
    let error =
        Diagnostic::new(format!("cargo does not look for tests in `{}`", directory.display()));
    Some(error.with_hint(format!(
        "add `[[test]]` with `name = {name:?}` and `path = {path:?}` to `Cargo.toml`"
    )))
}

/// Returns a diagnostic if generated code does not compile in the edition of the crate in
/// `directory`.
pub fn diagnose_old_edition(directory: &Path) -> Option<Diagnostic> {
    let manifest = read_manifest(directory).ok()??;
    let edition = manifest.get("package")?.get("edition").map_or(Some("2015"), Item::as_str)?;
    let error = Diagnostic::new(format!("the tests do not compile in Rust's edition {edition}"));
    let hint =
        format!("write `edition = \"2021\"` in `{}`", directory.join("Cargo.toml").display());
    (edition < "2021").then(|| error.with_hint(hint))
}

/// Returns the root and manifest of the nearest package that contains the absolute path
/// `directory`.
pub fn find_package(directory: &Path) -> Option<(&Path, DocumentMut)> {
    let read_package =
        |root| read_manifest(root).ok()?.filter(|manifest| manifest.contains_key("package"));
    directory.ancestors().find_map(|root| Some((root, read_package(root)?)))
}

/// Returns the root and manifest of the workspace of the package in `root`, which has `manifest`.
pub fn find_workspace(root: &Path, manifest: &DocumentMut) -> Option<(PathBuf, DocumentMut)> {
    if manifest.contains_key("workspace") {
        return Some((root.into(), manifest.clone()));
    }
    resolve_path(root).ancestors().skip(1).find_map(|root| {
        let manifest =
            read_manifest(root).ok()?.filter(|manifest| manifest.contains_key("workspace"))?;
        Some((root.into(), manifest))
    })
}

pub fn read_manifest(directory: &Path) -> Result<Option<DocumentMut>, Diagnostic> {
    let path = directory.join("Cargo.toml");
    if !path.is_file() {
        return Ok(None);
    }
    let text = read_text(&path).map_err(|error| describe_io_error("read", &path, error))?;
    parse_manifest(&path, &text).map(Some)
}

pub fn parse_manifest(path: &Path, text: &str) -> Result<DocumentMut, Diagnostic> {
    text.parse()
        .map_err(|error| Diagnostic::new(format!("cannot read `{}`: {error}", path.display())))
}

/// Returns the path of `directory` relative to the workspace that lists it as a member. As in
/// Cargo, that is the nearest workspace that does not exclude it, and an explicitly listed member
/// is never excluded.
fn find_member_path(directory: &Path) -> Option<PathBuf> {
    for root in directory.ancestors().skip(1) {
        let Ok(Some(manifest)) = read_manifest(root) else { continue };
        let Some(workspace) = manifest.get("workspace") else { continue };
        let relative = directory.strip_prefix(root).ok()?;
        let (members, excluded) =
            (get_workspace_paths(workspace, "members"), get_workspace_paths(workspace, "exclude"));
        let covers = |paths: &[PathBuf]| paths.iter().any(|path| relative.starts_with(path));
        if covers(&excluded) && !covers(&members) {
            continue;
        }
        let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
        let mut patterns =
            members.iter().flat_map(|member| glob::Pattern::new(&member.to_string_lossy()));
        return patterns
            .any(|pattern| pattern.matches_path_with(relative, options))
            .then(|| relative.into());
    }
    None
}

fn get_workspace_paths(workspace: &Item, key: &str) -> Vec<PathBuf> {
    let texts = workspace.get(key).and_then(Item::as_array).into_iter().flatten();
    texts.filter_map(Value::as_str).map(normalize_path).collect()
}

/// Removes every `.` component from `path`.
pub fn normalize_path(path: &str) -> PathBuf {
    Path::new(path).components().filter(|component| *component != Component::CurDir).collect()
}
