//! One module per command, each with an `Arguments` type and a `run` function.

mod analyze;
mod build;
mod check;
mod completions;
mod explore;
mod fmt;
mod lsp;
mod new;
mod report;
mod suite;
mod test;

use crate::outcome::CommandResult;

#[derive(clap::Subcommand)]
pub enum Command {
    New(new::Arguments),
    Check(check::Arguments),
    Fmt(fmt::Arguments),
    Lsp(lsp::Arguments),
    Explore(explore::Arguments),
    Suite(suite::Arguments),
    Build(build::Arguments),
    Analyze(analyze::Arguments),
    Test(test::Arguments),
    Report(report::Arguments),
    Completions(completions::Arguments),
}

impl Command {
    pub fn run(self) -> CommandResult {
        match self {
            Command::New(arguments) => new::run(arguments),
            Command::Check(arguments) => check::run(arguments),
            Command::Fmt(arguments) => fmt::run(arguments),
            Command::Lsp(arguments) => lsp::run(arguments),
            Command::Explore(arguments) => explore::run(arguments),
            Command::Suite(arguments) => suite::run(arguments),
            Command::Build(arguments) => build::run(arguments),
            Command::Analyze(arguments) => analyze::run(arguments),
            Command::Test(arguments) => test::run(arguments),
            Command::Report(arguments) => report::run(arguments),
            Command::Completions(arguments) => completions::run(arguments),
        }
    }
}
