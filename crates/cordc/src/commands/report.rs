//! `cordc report`, and the summary and report files of a test run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use cord_model::Diagnostic;
use cord_project::{describe_io_error, read_text, write_atomically};
use cord_runtime::{Report, Verdict};

use crate::outcome::{CommandError, CommandResult};
use crate::output;
use crate::overwrite::{self, OutputOption};
use crate::reports::format_summary;
use crate::reports::json::{format_json, parse_reports};
use crate::reports::junit::format_junit;
use crate::reports::merge::merge_reports;

/// Merge the JSON reports of shards, or of a generated crate's tests
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc report shard-1.json shard-2.json --junit all.xml
  CORD_REPORTS=$PWD/reports cargo test; cordc report reports")]
pub struct Arguments {
    /// Report files, or directories of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    files: ReportFiles,
}

#[derive(clap::Args)]
pub struct ReportFiles {
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Write the verdicts and the coverage as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl ReportFiles {
    pub fn list_options(&self) -> [OutputOption<'_>; 2] {
        [("--json", self.json.as_deref()), ("--junit", self.junit.as_deref())]
    }

    /// Removes the reports of an earlier run, which would count if this run ended before writing.
    pub fn remove_stale_reports(&self) -> Result<(), Diagnostic> {
        let is_report = |text: String| {
            text.contains(r#""format": "cordc report""#)
                || text.contains(r#"<testsuites name="cordc""#)
        };
        let paths = self.json.iter().chain(&self.junit);
        let mut stale = paths.filter(|path| path.is_file() && read_text(path).is_ok_and(is_report));
        stale.try_for_each(|path| {
            fs::remove_file(path).map_err(|cause| describe_io_error("remove", path, cause))
        })
    }
}

pub fn run(arguments: Arguments) -> CommandResult {
    let inputs = list_inputs(&arguments)?;
    overwrite::check_outputs(&arguments.files.list_options(), &inputs)?;
    let parts = read_reports(&inputs)?;
    if parts.iter().all(|part| part.tests.is_empty() && part.minimum_requirements.is_none()) {
        return Err(Diagnostic::new("these paths hold no report of a test").into());
    }
    let merged = merge_reports(parts).map_err(Diagnostic::new)?;
    output::write_stdout(|out| {
        let tests = merged.iter().flat_map(|report| &report.tests);
        tests
            .filter(|test| test.known_failure.is_none())
            .flat_map(|test| test.text.lines().next())
            .try_for_each(|headline| writeln!(out, "{headline}"))
    })?;
    write_results(&merged, &arguments.files)
}

/// Leaves out the result of an earlier merge that `--json` wrote into an input directory. Unlike
/// a shard, that file holds only tests that the other files hold too.
fn list_inputs(arguments: &Arguments) -> Result<Vec<PathBuf>, Diagnostic> {
    let inputs = arguments
        .paths
        .iter()
        .map(|path| list_report_files(path))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    let Some(output) = &arguments.files.json else { return Ok(inputs) };
    let (outputs, others): (Vec<_>, Vec<_>) = inputs
        .iter()
        .cloned()
        .partition(|file| !arguments.paths.contains(file) && overwrite::is_same_file(file, output));
    let collect_test_names = |paths: &[PathBuf]| {
        let mut names = BTreeSet::new();
        for report in read_reports(paths).ok()? {
            // Merging adds Inconclusive records without steps, such as for a missing shard.
            let tests = report
                .tests
                .iter()
                .filter(|test| test.step_count > 0 || test.verdict != Verdict::Inconclusive);
            names.extend(tests.map(|test| (report.machine.clone(), test.name.clone())));
        }
        Some(names)
    };
    let is_earlier_result = collect_test_names(&outputs).is_some_and(|names| {
        !names.is_empty() && collect_test_names(&others).is_some_and(|all| names.is_subset(&all))
    });
    Ok(if is_earlier_result { others } else { inputs })
}

fn read_reports(paths: &[PathBuf]) -> Result<Vec<Report>, Diagnostic> {
    let mut parts = Vec::new();
    for path in paths {
        let text = read_text(path).map_err(|cause| describe_io_error("read", path, cause))?;
        let create_error =
            |reason| Diagnostic::new(format!("cannot read `{}`: {reason}", path.display()));
        parts.extend(parse_reports(&text).map_err(create_error)?);
    }
    Ok(parts)
}

fn list_report_files(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries =
        fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|cause| describe_io_error("read", path, cause))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}

/// Prints the coverage and the verdict counts, writes `files` and returns the exit status.
pub fn write_results(merged: &[Report], files: &ReportFiles) -> CommandResult {
    output::write_stdout(|out| {
        for report in merged {
            if merged.len() > 1 {
                writeln!(out, "{}", report.machine)?;
            }
            write!(out, "{report}")?;
        }
        writeln!(out, "{}", format_summary(merged))
    })?;
    if let Some(path) = &files.json {
        write_atomically(path, |out| out.write_all(format_json(merged).as_bytes()))?;
    }
    if let Some(path) = &files.junit {
        let xml = format_junit(merged).map_err(Diagnostic::new)?;
        write_atomically(path, |out| out.write_all(xml.as_bytes()))?;
    }
    let has_verdict = |verdict| merged.iter().any(|report| report.count_verdict(verdict) > 0);
    match (has_verdict(Verdict::Failed), has_verdict(Verdict::Inconclusive)) {
        (true, _) => Err(CommandError::Failed),
        (false, true) => Err(CommandError::Inconclusive),
        (false, false) => Ok(()),
    }
}
