//! Detects that the scripts have changed since `cordc build` generated the tests.
//!
//! Tests may also run without their scripts, for example from a nextest archive. A missing file
//! therefore counts as removed only if another file, at least as far above the package, is present.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use crate::generate::random::compute_digest;

/// The files that tests were generated from. Paths are relative to the package's directory.
pub struct SourceDigests {
    /// `CARGO_PKG_NAME` at compile time.
    pub package_name: Option<&'static str>,
    /// `CARGO_MANIFEST_DIR` at compile time.
    pub package_directory: Option<&'static str>,
    /// Each script and imported file, with its [`digest_source`].
    pub files: &'static [(&'static str, u64)],
    /// The directories that were passed as a PATH.
    pub directories: &'static [&'static str],
    /// Computed once for each process.
    pub changes: OnceLock<Vec<String>>,
}

impl SourceDigests {
    /// Returns an error message if a file was changed, added or removed.
    pub fn check_current(&self) -> Result<(), String> {
        let changes = self.changes.get_or_init(|| {
            self.find_package_directory().map(|root| self.list_changes(&root)).unwrap_or_default()
        });
        if changes.is_empty() {
            return Ok(());
        }
        Err(format!(
            "the generated code is stale: {}; run `cordc build` with the same arguments as before",
            changes.join(", ")
        ))
    }

    /// For `serve`. `cordc test` reads the current scripts itself, so a stale server is still
    /// correct as long as the actions are the same.
    pub fn warn_if_stale(&self) {
        if let Err(message) = self.check_current() {
            eprintln!("warning: {message}");
        }
    }

    /// Prefers the run-time value, because the package may have been moved or copied after it was
    /// compiled.
    fn find_package_directory(&self) -> Option<PathBuf> {
        let is_own_package = env::var("CARGO_PKG_NAME").ok().as_deref() == self.package_name;
        let directory = env::var_os("CARGO_MANIFEST_DIR").filter(|_| is_own_package);
        directory.map(PathBuf::from).or(self.package_directory.map(PathBuf::from))
    }

    fn list_changes(&self, root: &Path) -> Vec<String> {
        let is_present = |path: &str| root.join(path).is_file();
        let paths = || self.files.iter().map(|&(path, _)| path);
        // The most `..` components among the files that exist.
        let max_parent_depth =
            paths().filter(|path| is_present(path)).map(count_parent_steps).max();
        let mut changes = Vec::new();
        for &(path, expected_digest) in self.files {
            if !is_present(path) {
                if max_parent_depth.is_some_and(|depth| count_parent_steps(path) <= depth) {
                    changes.push(format!("`{path}` was removed"));
                }
                continue;
            }
            match fs::read(root.join(path)) {
                Ok(contents) if digest_source(&contents) == expected_digest => {}
                Ok(_) => changes.push(format!("`{path}` has changed")),
                Err(cause) => changes.push(format!("`{path}` cannot be read ({cause})")),
            }
        }
        for directory in self.directories {
            if count_parent_steps(directory) > max_parent_depth.unwrap_or(0) {
                continue;
            }
            for name in list_script_names(&root.join(directory)) {
                let path = if directory.is_empty() { name } else { format!("{directory}/{name}") };
                if !paths().any(|known| is_same_file(&root.join(known), &root.join(&path))) {
                    changes.push(format!("`{path}` was added"));
                }
            }
        }
        changes
    }
}

/// A hash of a file's contents that ignores its byte order mark and its style of line endings.
pub fn digest_source(contents: &[u8]) -> u64 {
    let text = String::from_utf8_lossy(contents);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    compute_digest(text.replace("\r\n", "\n").replace('\r', "\n").as_bytes())
}

fn count_parent_steps(path: &str) -> usize {
    path.split('/').take_while(|component| *component == "..").count()
}

/// A script that is linked under two names is read, and recorded, once.
fn is_same_file(first: &Path, second: &Path) -> bool {
    first == second
        || first.canonicalize().is_ok_and(|path| second.canonicalize().ok() == Some(path))
}

/// The files that `cordc build` would read in `directory`, sorted.
fn list_script_names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.path().is_file());
    let mut names: Vec<_> = files.flat_map(|entry| entry.file_name().into_string()).collect();
    names.retain(|name| !name.starts_with('.') && name.to_ascii_lowercase().ends_with(".cord"));
    names.sort();
    names
}
