//! Synchronizes the files on disk with the emitter's output.
//!
//! cordc owns two directories: the generated module and the vendored runtime. The next version of
//! each is staged in a sibling directory, with hard links to the unchanged files, and the two are
//! swapped atomically. So a killed build leaves the old version or the new one, and an unchanged
//! file keeps its modification time.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cord_emit::rust::{FileOwner, GENERATED_MARKER, Layout, Output, OutputFile};
use cord_model::Diagnostic;
use cord_project::{describe_io_error, resolve_path, write_atomically};

use crate::dependency::{LIBRARY_TABLES, RuntimeDependency, TEST_TABLES};
use crate::{Destination, vendor};

const STAGING_DIRECTORY: &str = ".cordc-draft";

/// The difference between a [`Destination`] and an [`Output`].
pub struct Update<'a> {
    /// The path and contents of each file to create or replace. The manifest is last.
    writes: Vec<(PathBuf, Cow<'a, [u8]>)>,
    directories: Vec<OwnedDirectory>,
    /// Describes the change to an existing manifest, if there is one.
    pub manifest_change: Option<String>,
    /// Blocks concurrent builds until this update is dropped. `None` if locking failed.
    _lock: Option<File>,
}

/// A directory that is replaced as a whole.
struct OwnedDirectory {
    path: PathBuf,
    removals: Vec<PathBuf>,
    /// The unchanged files, including the user's.
    kept: Vec<PathBuf>,
}

impl<'a> Update<'a> {
    /// Computes the update. Creates the destination first, so that concurrent first builds have a
    /// directory to lock.
    pub fn plan_changes(destination: &Destination, output: &'a Output) -> Result<Self, Diagnostic> {
        let root = &destination.directory;
        fs::create_dir_all(root).map_err(|error| describe_io_error("write", root, error))?;
        Self::compute_changes(destination, output)
    }

    /// Like [`Update::plan_changes`], but creates nothing. Fails if a file without the
    /// generated-file marker would be overwritten.
    pub fn compute_changes(
        destination: &Destination,
        output: &'a Output,
    ) -> Result<Self, Diagnostic> {
        let (root, crate_root) = (&destination.directory, destination.find_crate_root());
        let lock_path = crate_root.as_ref().unwrap_or(root).join(".");
        let _lock = lock_path.is_dir().then(|| lock_directory(&lock_path)).flatten();
        let mut update =
            Self { writes: Vec::new(), directories: Vec::new(), manifest_change: None, _lock };
        let files = output.files.iter().map(Cow::Borrowed).collect();
        update.add_files(root, files, root.join(&output.generated_directory))?;
        if let Some(crate_root) = crate_root {
            let is_library = matches!(destination.layout, Layout::Crate(_));
            update.add_runtime(
                &crate_root,
                if is_library { LIBRARY_TABLES } else { TEST_TABLES },
                !output.embedded_machines.is_empty(),
            )?;
        }
        Ok(update)
    }

    /// Plans writing `files`, whose paths are relative to `root`, and removing other generated
    /// files from `owned_directory`.
    fn add_files(
        &mut self,
        root: &Path,
        files: Vec<Cow<'a, OutputFile>>,
        owned_directory: PathBuf,
    ) -> Result<(), Diagnostic> {
        let mut unchanged = BTreeSet::new();
        let mut written = BTreeSet::new();
        for file in files {
            let path = root.join(&file.path);
            if is_up_to_date(&path, &file)? {
                unchanged.insert(path);
                continue;
            }
            let contents = match file {
                Cow::Borrowed(file) => Cow::from(&file.contents),
                Cow::Owned(file) => Cow::from(file.contents),
            };
            written.insert(path.clone());
            self.writes.push((path, contents));
        }
        let existing = list_files(&owned_directory)
            .map_err(|error| describe_io_error("read", &owned_directory, error))?;
        let (removals, kept) = (existing.difference(&written).cloned())
            .partition(|path| !unchanged.contains(path) && is_generated_file(path));
        self.directories.push(OwnedDirectory { path: owned_directory, removals, kept });
        Ok(())
    }

    /// Plans the dependency on the runtime in one of `tables`, and the vendored copy.
    fn add_runtime(
        &mut self,
        crate_root: &Path,
        tables: &[&str],
        needs_evaluator: bool,
    ) -> Result<(), Diagnostic> {
        let path = crate_root.join("Cargo.toml");
        let new_manifest = self.writes.pop_if(|(written, _)| *written == path);
        let text = match &new_manifest {
            Some((_, contents)) => String::from_utf8_lossy(contents).into_owned(),
            None => fs::read_to_string(&path)
                .map_err(|error| describe_io_error("read", &path, error))?,
        };
        let RuntimeDependency { edit, vendor_directory, package_prefix } =
            RuntimeDependency::from_manifest(crate_root, &text, tables, needs_evaluator)?;
        let files = package_prefix.iter().flat_map(|prefix| vendor::create_files(prefix));
        self.add_files(
            &vendor_directory,
            files.map(Cow::Owned).collect(),
            vendor_directory.clone(),
        )?;
        match edit {
            Some((text, description)) => {
                self.writes.push((path, text.into_bytes().into()));
                self.manifest_change = new_manifest.is_none().then_some(description);
            }
            None => self.writes.extend(new_manifest),
        }
        Ok(())
    }

    /// Returns the files that would be written or removed.
    pub fn list_changed_files(&self) -> Vec<PathBuf> {
        let removed = self.directories.iter().flat_map(|directory| &directory.removals);
        self.writes.iter().map(|(path, _)| path).chain(removed).cloned().collect()
    }

    pub fn apply(&self) -> Result<(), Diagnostic> {
        let mut remaining: Vec<_> =
            self.writes.iter().map(|(path, bytes)| (&**path, &**bytes)).collect();
        for directory in &self.directories {
            let directory_writes: Vec<_> =
                remaining.extract_if(.., |(path, _)| path.starts_with(&directory.path)).collect();
            directory
                .replace_contents(&directory_writes)
                .map_err(|error| describe_io_error("write", &directory.path, error))?;
        }
        for (path, contents) in remaining {
            create_parent_directory(path)
                .map_err(|error| describe_io_error("write", path, error))?;
            write_atomically(path, |out| out.write_all(contents))?;
        }
        Ok(())
    }
}

impl OwnedDirectory {
    fn replace_contents(&self, writes: &[(&Path, &[u8])]) -> io::Result<()> {
        let staging = self.path.with_file_name(STAGING_DIRECTORY);
        remove_directory(&staging)?;
        if writes.is_empty() && self.removals.is_empty() {
            return Ok(());
        }
        if writes.is_empty() && self.kept.is_empty() {
            return remove_directory(&self.path);
        }
        let swapped = self
            .populate_staging(&staging, writes)
            .and_then(|()| swap_directories(&staging, &self.path));
        swapped.and(remove_directory(&staging))
    }

    fn populate_staging(&self, staging: &Path, writes: &[(&Path, &[u8])]) -> io::Result<()> {
        let prepare_path = |path: &Path| {
            let staged_path = staging.join(path.strip_prefix(&self.path).unwrap_or(path));
            create_parent_directory(&staged_path).map(|()| staged_path)
        };
        for old_path in &self.kept {
            let new_path = prepare_path(old_path)?;
            // Some file systems have no hard links.
            fs::hard_link(old_path, &new_path)
                .or_else(|_| fs::copy(old_path, &new_path).map(drop))?;
        }
        writes.iter().try_for_each(|(path, contents)| fs::write(prepare_path(path)?, contents))
    }
}

/// Whether the file at `path` is up to date. Fails if it differs from `file` and lacks the
/// generated-file marker.
fn is_up_to_date(path: &Path, file: &OutputFile) -> Result<bool, Diagnostic> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(describe_io_error("write", path, error)),
        Ok(old_contents) if file.owner == FileOwner::User || old_contents == file.contents => {
            Ok(true)
        }
        Ok(old_contents) if has_marker(&old_contents) => Ok(false),
        Ok(_) => Err(Diagnostic::new(format!("`{}` was not generated by cordc", path.display()))
            .with_hint("move the file, or choose another directory with `--out` or `--module`")),
    }
}

/// Waits for an exclusive lock. Windows and NFS cannot lock a directory, so there a file in the
/// temporary directory is locked instead.
fn lock_directory(directory: &Path) -> Option<File> {
    let lock = |file: io::Result<File>| file.ok().filter(|file| file.lock().is_ok());
    lock(File::open(directory)).or_else(|| {
        let key =
            cord_runtime::compute_digest(resolve_path(directory).as_os_str().as_encoded_bytes());
        let path = std::env::temp_dir().join(format!("cordc-build-{key:x}.lock"));
        lock(File::options().create(true).write(true).truncate(false).open(path))
    })
}

fn has_marker(contents: &[u8]) -> bool {
    let first_line = contents.split(|&byte| byte == b'\n').next().unwrap_or_default();
    String::from_utf8_lossy(first_line).contains(GENERATED_MARKER)
}

fn is_generated_file(path: &Path) -> bool {
    let mut prefix = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(200).read_to_end(&mut prefix)).is_ok()
        && has_marker(&prefix)
}

/// Lists every entry under `root` that is not a directory.
fn list_files(root: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    let mut directories = Vec::from_iter(root.exists().then(|| root.to_owned()));
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                directories.push(entry.path());
            } else {
                files.insert(entry.path());
            }
        }
    }
    Ok(files)
}

fn create_parent_directory(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn remove_directory(directory: &Path) -> io::Result<()> {
    if directory.exists() { fs::remove_dir_all(directory) } else { Ok(()) }
}

/// Moves `staging` to `target`. Afterward `staging` is the old directory, if there was one.
fn swap_directories(staging: &Path, target: &Path) -> io::Result<()> {
    if !target.exists() {
        return fs::rename(staging, target);
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, staging, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    // Without an atomic exchange, `target` is briefly missing, but never mixes two versions.
    let backup = target.with_file_name(".cordc-old");
    remove_directory(&backup)?;
    fs::rename(target, &backup)?;
    fs::rename(staging, target)?;
    fs::rename(backup, staging)
}
