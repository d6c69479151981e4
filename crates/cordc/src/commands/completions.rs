//! `cordc completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::outcome::CommandResult;
use crate::output;

/// Print a script that lets a shell complete cordc's commands
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc completions bash > ~/.local/share/bash-completion/completions/cordc
  cordc completions fish > ~/.config/fish/completions/cordc.fish")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: Arguments) -> CommandResult {
    // clap_complete panics on a closed pipe, so it gets a buffer.
    let mut script = Vec::new();
    let mut command = crate::Arguments::command();
    clap_complete::generate(arguments.shell, &mut command, "cordc", &mut script);
    output::write_stdout(|out| out.write_all(&script))
}
