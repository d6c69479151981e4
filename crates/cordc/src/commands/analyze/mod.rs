//! `cordc analyze`.

mod machine;
mod separation;

use cord_check::switches::Command;
use cord_testgen::complete::{self, Finding};

use crate::outcome::CommandResult;
use crate::output;
use crate::session::{ScriptArguments, Session};
use machine::AnalyzedMachine;

/// Report a machine's testability and the size of a complete suite
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc analyze server.dot
  cordc analyze cache.cord --machine Model
  cordc analyze cache.cord --machine Model --set Unspecified=Refused
  cordc analyze gate.cord --machine Gate --against OldGate
  cordc analyze gate.cord --machine GateSuite --suite tests.txt")]
pub struct Arguments {
    #[command(flatten)]
    scripts: ScriptArguments,

    /// The machine; optional if there is only one. For `construct test cases`, the operand is
    /// analyzed
    #[arg(short, long)]
    machine: Option<String>,

    #[command(flatten)]
    separation: separation::SeparationArguments,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let session = Session::open(&arguments.scripts)?;
    let machine = session.select_machine(arguments.machine.as_deref())?;
    let find_machine = |name| session.scripts.checked.program.find_machine(name);
    let other = arguments.separation.against.as_deref().and_then(find_machine);
    let machines: Vec<_> = [machine].into_iter().chain(other).collect();
    session.report_ineffective_switches(&machines, Command::Analyze)?;
    let analyzed = AnalyzedMachine::new(&session, machine)?;
    let unspecified = analyzed.switches.unspecified();
    let mut findings = separation::run_queries(&session, &analyzed, &arguments.separation)?;
    if findings.is_empty() {
        findings = complete::analyze_testability(
            &analyzed.graph,
            &analyzed.unreachable,
            unspecified,
            &analyzed.domains,
        );
        findings.extend(separation::compute_suite_costs(&session, &analyzed)?);
    }
    output::write_stdout(|out| {
        writeln!(out, "machine: {}", session.scripts.machine(machine).name)?;
        for Finding { headline, details } in &findings {
            writeln!(out, "{headline}")?;
            details.iter().try_for_each(|detail| writeln!(out, "  {detail}"))?;
        }
        Ok(())
    })
}
