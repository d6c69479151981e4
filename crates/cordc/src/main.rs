//! The command line.

mod allocator;
mod commands;
mod highlights;
mod outcome;
mod output;
mod overwrite;
mod progress;
mod reports;
mod session;
mod strategy;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;

/// Compiles Cord models into Rust tests
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  cordc new stack && cd stack && cargo test
  cordc explore cache.cord --machine Model --format html -o cache.html
  cordc build cache.cord --out cache-tests

Exit status:
  0  success
  1  errors in the script, an error state, or a Failed test
  2  invalid usage or unreadable input
  3  nothing Failed, but something was Inconclusive";

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    outcome::to_exit_code(cord_project::run_on_large_stack(|| command.run()))
}
