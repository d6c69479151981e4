//! `cordc fmt`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use cord_model::{Diagnostic, SourceFile, Sources};
use cord_project::describe_io_error;

use crate::outcome::{CommandError, CommandResult};
use crate::output;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Format scripts in place
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc fmt
  cordc fmt --check models")]
pub struct Arguments {
    /// Scripts, or directories of scripts
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Write nothing; list the scripts that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let mut sources = Sources::default();
    for path in cord_project::collect_script_paths(&arguments.paths)? {
        let text = cord_project::read_text(&path)
            .map_err(|cause| describe_io_error("read", &path, cause))?;
        sources.add(SourceFile::new(path.display().to_string(), text));
    }
    let (mut errors, mut unformatted) = (Vec::new(), Vec::new());
    for (id, file) in sources.iter() {
        match cord_syntax::format_script(id, file.text()) {
            Err(syntax_errors) => errors.extend(syntax_errors),
            Ok(formatted) if formatted == file.text() => {}
            Ok(_) if arguments.check => unformatted.push(&file.path),
            Ok(formatted) => rewrite_script(Path::new(&file.path), &formatted)?,
        }
    }
    output::write_stdout(|out| {
        unformatted.iter().try_for_each(|path| writeln!(out, "{path} is not formatted"))
    })?;
    output::report_diagnostics(&sources, &errors, output::get_human_format())?;
    if unformatted.is_empty() { Ok(()) } else { Err(CommandError::Failed) }
}

/// Writes `text` to `path`, keeping its byte order mark, which Visual Studio needs to detect UTF-8.
fn rewrite_script(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let mut start = [0; BYTE_ORDER_MARK.len()];
    let was_read = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    let mark = if was_read && start == BYTE_ORDER_MARK { BYTE_ORDER_MARK } else { &[] };
    cord_project::write_atomically(path, |out| out.write_all(&[mark, text.as_bytes()].concat()))
}
