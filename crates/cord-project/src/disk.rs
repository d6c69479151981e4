//! The file system access of the explorer.

use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use cord_explore::{Progress, World};
use cord_model::{FileId, Sources};

use crate::read_text;

/// A [`World`] that reads imported files from disk and records their paths.
pub struct DiskWorld {
    /// Indexed by `FileId`.
    script_paths: Vec<String>,
    imported_paths: Mutex<BTreeSet<PathBuf>>,
    on_progress: Box<dyn Fn(Progress) + Sync>,
}

impl DiskWorld {
    /// `on_progress` is called with each progress report of an exploration.
    pub fn new(sources: &Sources, on_progress: impl Fn(Progress) + Sync + 'static) -> Self {
        let script_paths = sources.iter().map(|(_, file)| file.path.clone()).collect();
        Self { script_paths, imported_paths: Mutex::default(), on_progress: Box::new(on_progress) }
    }

    /// Returns the paths of the files that scripts have imported so far.
    pub fn get_imported_paths(&self) -> BTreeSet<PathBuf> {
        self.imported_paths.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl World for DiskWorld {
    fn read_file(&self, script: FileId, relative_path: &str) -> io::Result<String> {
        let path = resolve_import(&self.script_paths[script.0 as usize], relative_path);
        self.imported_paths.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
        read_text(&path)
    }

    fn report_progress(&self, progress: Progress) -> ControlFlow<()> {
        (self.on_progress)(progress);
        ControlFlow::Continue(())
    }
}

/// Resolves `relative_path` against the directory of `script_path`. Scripts written on Windows use
/// `\` as the separator.
pub(crate) fn resolve_import(script_path: &str, relative_path: &str) -> PathBuf {
    let directory = Path::new(script_path).parent().unwrap_or(Path::new(""));
    directory.join(relative_path.replace('\\', "/"))
}
