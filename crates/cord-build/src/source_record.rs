//! Records the inputs of a build, so that generated tests can detect that they are stale.

use std::fs;
use std::path::{Component, Path, PathBuf};

use cord_emit::rust::{Layout, SourceRecord};
use cord_project::{Scripts, get_imported_path, read_text, resolve_path};
use cord_runtime::digest_source;

use crate::Destination;

/// Call this before exploring: an imported file that is edited meanwhile then counts as changed.
pub fn record_sources(scripts: &Scripts, destination: &Destination) -> SourceRecord {
    let mut record = SourceRecord::default();
    let Some(root) = find_package_directory(destination) else { return record };
    let mut add_file = |path: &Path, text: &str| {
        if let Some(relative) = compute_relative_path(path, &root) {
            record.files.insert(relative, digest_source(text.as_bytes()));
        }
    };
    for (_, script) in scripts.sources.iter() {
        if get_imported_path(script).is_none() && is_persistent_file(Path::new(&script.path)) {
            add_file(Path::new(&script.path), script.text());
        }
    }
    for path in scripts.list_imported_files().iter().filter(|path| is_persistent_file(path)) {
        // The build reports an unreadable file if one of its machines imports it.
        if let Ok(text) = read_text(path) {
            add_file(path, &text);
        }
    }
    record.directories =
        scripts.directories.iter().filter_map(|path| compute_relative_path(path, &root)).collect();
    record
}

/// Returns the canonical path of the future `CARGO_MANIFEST_DIR`, or `None` if a build script
/// regenerates the tests.
fn find_package_directory(destination: &Destination) -> Option<PathBuf> {
    let directory = resolve_path(&destination.directory);
    match destination.layout {
        Layout::Crate(_) => Some(directory),
        Layout::TestTarget => {
            directory.ancestors().find(|path| path.join("Cargo.toml").is_file()).map(Path::to_owned)
        }
        Layout::Included => None,
    }
}

/// Whether a later process can read the same file, unlike a pipe or a file descriptor.
fn is_persistent_file(path: &Path) -> bool {
    path.is_file()
        && !["/dev/stdin", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix))
}

/// Returns the path from the canonical directory `root` to `path`, with `/` as the separator.
///
/// Symbolic links below the deepest ancestor shared with `root` are kept, because their targets
/// may differ between checkouts.
fn compute_relative_path(path: &Path, root: &Path) -> Option<String> {
    let absolute = std::path::absolute(path).ok()?;
    // `..` after a symbolic link cannot be removed lexically.
    let absolute = match absolute.ancestors().find(|ancestor| ancestor.ends_with("..")) {
        Some(prefix) => fs::canonicalize(prefix).ok()?.join(absolute.strip_prefix(prefix).ok()?),
        None => absolute,
    };
    let relative = absolute.ancestors().find_map(|ancestor| {
        let descent = root.strip_prefix(fs::canonicalize(ancestor).ok()?).ok()?;
        let ascent = descent.components().map(|_| Component::ParentDir);
        let components = ascent.chain(absolute.strip_prefix(ancestor).ok()?.components());
        components.map(|component| component.as_os_str().to_str()).collect::<Option<Vec<_>>>()
    });
    relative.map(|components| components.join("/"))
}
