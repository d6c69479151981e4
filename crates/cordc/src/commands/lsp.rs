//! `cordc lsp`.

use cord_model::Diagnostic;

use crate::outcome::{CommandError, CommandResult};

/// Serve an editor over the Language Server Protocol, on standard input and output
#[derive(clap::Args)]
#[command(
    after_help = "The editor starts this command; see docs/editors.md for the configuration."
)]
pub struct Arguments {
    /// Editors pass this; there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(_: Arguments) -> CommandResult {
    match cord_lsp::run_server() {
        Ok(cord_lsp::ExitKind::ShutDown) => Ok(()),
        Ok(cord_lsp::ExitKind::Abrupt) => Err(CommandError::Failed),
        Err(cause) => {
            Err(Diagnostic::new(format!("cannot communicate with the editor: {cause}")).into())
        }
    }
}
