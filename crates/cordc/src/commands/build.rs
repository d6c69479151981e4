//! `cordc build`.

use std::io::{self, Write};
use std::path::PathBuf;

use cord_build::{Destination, Update};
use cord_emit::rust::Output;
use cord_model::format_count;

use crate::outcome::{CommandError, CommandResult};
use crate::output;
use crate::session::{ScriptArguments, Session};

/// Write a Rust crate of tests
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc build cache.cord --out cache-tests
  cordc build cache.cord --module tests/cache
  cordc build --check")]
pub struct Arguments {
    #[command(flatten)]
    scripts: ScriptArguments,

    /// The crate's directory [default: that of the scripts if cordc generated a crate there, else
    /// cord-tests]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write an integration test of an existing crate, such as `tests/cache`, and no crate
    #[arg(long, value_name = "DIR", conflicts_with = "out")]
    module: Option<PathBuf>,

    /// Only this machine; may be repeated [default: each test-enabled one that holds test cases]
    #[arg(short, long = "machine", value_name = "MACHINE")]
    machines: Vec<String>,

    /// Write nothing, and fail if the crate is stale
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let session = Session::open(&arguments.scripts)?;
    let outputs = [("--out", arguments.out.as_deref()), ("--module", arguments.module.as_deref())];
    session.check_outputs(&outputs, &[])?;
    let destination = match arguments.module {
        Some(directory) => Destination::for_test_target(&session.scripts, directory),
        None => Destination::for_test_crate(&session.scripts, arguments.out)?,
    };
    let output = generate_output(&session, &arguments.machines, &destination)?;
    let adapter = destination.directory.join(&output.adapter_path);
    let plan = if arguments.check { Update::compute_changes } else { Update::plan_changes };
    let update = plan(&destination, &output)?;
    let changes = update.list_changed_files();
    if let Some(obstacle) = destination.diagnose_cargo_setup() {
        _ = writeln!(io::stderr(), "warning: {obstacle}");
    }
    if arguments.check {
        return check_up_to_date(&changes);
    }
    update.apply()?;
    output::write_stdout(|out| {
        for summary in &output.summaries {
            let (tests, steps) =
                (format_count(summary.tests, "test"), format_count(summary.steps, "step"));
            writeln!(out, "{}: {tests}, {steps}", summary.machine)?;
            summary.claim.iter().try_for_each(|sentence| writeln!(out, "  {sentence}"))?;
        }
        for machine in &output.embedded_machines {
            writeln!(out, "{machine}: embedded in `generated::models`")?;
        }
        update.manifest_change.iter().try_for_each(|change| writeln!(out, "{change}"))?;
        let directory = destination.directory.display();
        match changes.len() as u64 {
            0 => writeln!(out, "`{directory}` is up to date")?,
            count => writeln!(out, "changed {} in `{directory}`", format_count(count, "file"))?,
        }
        if changes.contains(&adapter) {
            writeln!(out, "next: fill in `{}`, then run `cargo test`", adapter.display())?;
        }
        Ok(())
    })
}

pub fn generate_output(
    session: &Session,
    machines: &[String],
    destination: &Destination,
) -> CommandResult<Output> {
    let build = || cord_build::build(&session.scripts, &session.disk, machines, destination);
    let built = session.progress_bar.show_during(build)?;
    session.report_diagnostics(&built.diagnostics)?;
    built.output.ok_or(CommandError::Failed)
}

fn check_up_to_date(changes: &[PathBuf]) -> CommandResult {
    if changes.is_empty() {
        return Ok(());
    }
    let files: String = changes.iter().map(|path| format!("  {}\n", path.display())).collect();
    _ = write!(io::stderr(), "error: the tests are stale; `cordc build` would change:\n{files}");
    Err(CommandError::Failed)
}
