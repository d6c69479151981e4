//! The result of a command and its exit code.

use std::io::{self, Write};
use std::process::ExitCode;

pub type CommandResult<T = ()> = Result<T, CommandError>;

pub enum CommandError {
    /// Errors in the script, an error state or a Failed test. The command has reported them.
    Failed,
    /// Invalid usage or unreadable input. The diagnostic has not been reported yet.
    InvalidInput(cord_model::Diagnostic),
    /// Nothing Failed, but something was Inconclusive. The command has reported it.
    Inconclusive,
    /// A signal interrupted the test run.
    Interrupted,
}

impl From<cord_model::Diagnostic> for CommandError {
    fn from(error: cord_model::Diagnostic) -> Self {
        CommandError::InvalidInput(error)
    }
}

pub fn to_exit_code(result: CommandResult) -> ExitCode {
    ExitCode::from(match result {
        Ok(()) => 0,
        Err(CommandError::Failed) => 1,
        Err(CommandError::InvalidInput(error)) => {
            _ = writeln!(io::stderr(), "error: {error}");
            2
        }
        Err(CommandError::Inconclusive) => 3,
        Err(CommandError::Interrupted) => 130,
    })
}
