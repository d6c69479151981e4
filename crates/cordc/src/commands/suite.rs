//! `cordc suite`.

use std::io::{self, Write};

use cord_check::switches::Command;
use cord_emit::listing;
use cord_model::format_count;

use crate::outcome::CommandResult;
use crate::output;
use crate::session::{ScriptArguments, Session};
use crate::strategy::StrategyArguments;

/// List a machine's test cases
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc suite cache.cord --machine Tour
  cordc suite cache.cord --machine Model --strategy LongTests
  cordc suite server.dot --strategy Complete --extra-states 1 --format inputs")]
pub struct Arguments {
    #[command(flatten)]
    scripts: ScriptArguments,

    /// The machine; optional if there is only one
    #[arg(short, long)]
    machine: Option<String>,

    #[command(flatten)]
    strategy: StrategyArguments,

    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Each step with its expected output
    Text,
    /// One test per line, with its inputs separated by tabs
    Inputs,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let mut session = Session::open(&arguments.scripts)?;
    let machine = arguments.strategy.select_machine(&session, arguments.machine.as_deref())?;
    let machine = arguments.strategy.construct_test_cases(&mut session, machine)?;
    session.report_ineffective_switches(&[machine], Command::Explore)?;
    let suite = session.generate_suite(machine)?;
    let write_summary = |out: &mut dyn Write, totals: listing::ListingTotals| {
        writeln!(
            out,
            "{}, {}",
            format_count(totals.tests, "test"),
            format_count(totals.steps, "step")
        )?;
        if totals.branching > 0 {
            let tests = format_count(totals.branching, "test");
            writeln!(out, "The system chooses the path in {tests}, and only one path is listed.")?;
        }
        suite.claim.iter().try_for_each(|sentence| writeln!(out, "{sentence}"))
    };
    output::write_stdout(|out| match arguments.format {
        Format::Text => {
            listing::write_steps(out, &suite).and_then(|totals| write_summary(out, totals))
        }
        Format::Inputs => {
            let totals = listing::write_inputs(out, &suite)?;
            out.flush()?;
            _ = write_summary(&mut io::stderr(), totals);
            Ok(())
        }
    })
}
