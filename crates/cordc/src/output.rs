//! Results go to standard output and diagnostics to standard error. Either may be closed early,
//! as `head` does, which changes no exit status.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use cord_model::{Diagnostic, Sources};
use cord_project::{DiagnosticRenderer, MessageFormat};

use crate::outcome::{CommandError, CommandResult};

/// Writes a command's result.
pub fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> CommandResult {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write to standard output: {cause}")).into())
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error.
pub fn write_stderr_line(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Shows diagnostics, and fails if one is an error.
pub fn report_diagnostics(
    sources: &Sources,
    diagnostics: &[Diagnostic],
    format: MessageFormat,
) -> CommandResult {
    let mut renderer = DiagnosticRenderer::new(sources, format);
    let mut out = BufWriter::new(io::stderr().lock());
    _ = diagnostics
        .iter()
        .try_for_each(|diagnostic| renderer.write_diagnostic(diagnostic, &mut out));
    if diagnostics.iter().any(Diagnostic::is_error) { Err(CommandError::Failed) } else { Ok(()) }
}

/// Returns the human-readable format, with color if standard error is a terminal.
pub fn get_human_format() -> MessageFormat {
    let is_color_disabled = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    MessageFormat::Human { color: io::stderr().is_terminal() && !is_color_disabled }
}
