//! Converts between document URIs and file system paths.

use std::path::PathBuf;

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Returns the path of `uri`, or `None` if it is not a file URI, such as `untitled:1`.
pub fn to_file_path(uri: &Uri) -> Option<PathBuf> {
    let path = percent_decode_str(uri.as_str().strip_prefix("file://")?).decode_utf8().ok()?;
    let path = path.strip_prefix("localhost").unwrap_or(&path);
    Some(match path.strip_prefix('/') {
        Some(drive_path) if cfg!(windows) => drive_path.into(),
        Some(_) => path.into(),
        None => format!("//{path}").into(),
    })
}

/// Returns the URI of the file `name` in the directory of `uri`, preserving the editor's encoding
/// of the directory.
pub fn build_sibling_uri(uri: &Uri, name: &str) -> Option<Uri> {
    let (directory, _) = uri.as_str().rsplit_once('/')?;
    format!("{directory}/{}", utf8_percent_encode(name, RESERVED)).parse().ok()
}
