//! Reads and writes single files.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use cord_model::Diagnostic;

/// The file size limit. Source positions are 32-bit offsets, and a device file may be infinite.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// Reads the UTF-8 file at `path`, and strips its byte order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let build_size_error = || io::Error::other("it is larger than the limit of 1 GiB");
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(build_size_error());
    }
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(build_size_error());
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid_prefix = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid_prefix.split(|&byte| byte == b'\n').count();
        let message = format!("line {line} is not UTF-8; save the file with the encoding UTF-8");
        io::Error::new(ErrorKind::InvalidData, message)
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Builds the error "cannot `verb` `path`", followed by `cause`.
pub fn describe_io_error(verb: &str, path: &Path, cause: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot {verb} `{}`: {cause}", path.display()))
}

/// Returns the canonical form of `path`, which need not exist.
pub fn resolve_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved = absolute.ancestors().find_map(|existing| {
        Some(fs::canonicalize(existing).ok()?.join(absolute.strip_prefix(existing).ok()?))
    });
    let mut normalized = PathBuf::new();
    for component in resolved.unwrap_or(absolute).components() {
        match component {
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
    }
    normalized
}

/// Replaces the contents of `path` atomically, so that readers never see a partial write.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    replace_file(path, write).map_err(|cause| describe_io_error("write", path, cause))
}

fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let write_contents = |file: &File| {
        let mut buffer = BufWriter::new(file);
        write(&mut buffer).and_then(|()| buffer.flush())
    };
    let existing = fs::metadata(path).ok();
    // Renaming over a device or a pipe would replace it with a regular file.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write_contents(&File::create(path)?);
    }
    // Resolve symbolic links, so that the target is replaced and the link is preserved.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().unwrap_or(&path);
    let temporary_file = tempfile::Builder::new()
        .prefix(".cordc-")
        .make_in(directory, |temporary_path| File::create_new(temporary_path))?;
    write_contents(temporary_file.as_file())?;
    if let Some(metadata) = existing {
        temporary_file.as_file().set_permissions(metadata.permissions())?;
    }
    temporary_file.persist(path).map(drop).map_err(|failure| failure.error)
}
