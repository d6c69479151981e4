//! Runs the selected tests, prints their results and writes the reports.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use cord_explore::Exploration;
use cord_model::Diagnostic;
use cord_process::{Adapter, Progress, RunResult, Shard, StopReason, TestRun, TestSource};
use cord_project::write_atomically;
use cord_runtime::{FiniteModel, MachineMetadata, Report, Settings, TestRecord, Verdict};

use super::Arguments;
use super::interrupts::catch_interrupts;
use crate::commands::report;
use crate::outcome::{CommandError, CommandResult};
use crate::output;
use crate::reports::html::write_html;
use crate::reports::merge::{check_coverage, combine_reports};
use crate::session::Session;

/// Walks tend to find the same bug again, and each failure is shrunk.
const MAX_FAILED_WALKS: usize = 5;

/// Later failures get one line each. The reports have them all in full.
const MAX_FAILURES_IN_FULL: usize = 10;

pub(super) struct Execution<'a> {
    arguments: &'a Arguments,
    subject: &'a MachineMetadata,
    settings: Settings,
    source: TestSource<'a>,
    /// The seed or the suite's claim.
    header: Vec<String>,
    is_interrupted: Arc<AtomicBool>,
    printed_count: AtomicUsize,
    progress: Option<Progress>,
    /// The tests that ran before the last pause.
    earlier_report: Option<Report>,
}

impl<'a> Execution<'a> {
    /// Prints the header.
    pub fn start(
        arguments: &'a Arguments,
        subject: &'a MachineMetadata,
        settings: Settings,
        source: TestSource<'a>,
    ) -> CommandResult<Self> {
        let header = match source {
            TestSource::Walks { seed } => vec![format!("seed: {seed}")],
            TestSource::Suite(suite) => suite.claim.clone(),
            TestSource::Replay(_) => Vec::new(),
        };
        output::write_stdout(|out| header.iter().try_for_each(|line| writeln!(out, "{line}")))?;
        Ok(Self {
            arguments,
            subject,
            settings,
            source,
            header,
            is_interrupted: catch_interrupts()?,
            printed_count: AtomicUsize::new(0),
            progress: None,
            earlier_report: None,
        })
    }

    /// Runs the remaining tests, until the end or a pause. The report includes the earlier tests.
    pub fn run_tests(
        &mut self,
        specification: &(dyn FiniteModel + Sync),
    ) -> Result<RunResult, Diagnostic> {
        let Self { arguments, subject, source, .. } = *self;
        let default_max_failures =
            if matches!(source, TestSource::Walks { .. }) { MAX_FAILED_WALKS } else { usize::MAX };
        let run = TestRun {
            subject,
            settings: &self.settings,
            source,
            adapter: Adapter {
                program: &arguments.command[0],
                arguments: &arguments.command[1..],
                start_timeout: arguments.get_start_timeout(&self.settings),
                interrupted: &self.is_interrupted,
            },
            job_count: arguments.jobs.into(),
            shard: arguments.shard.unwrap_or(Shard { index: 0, count: 1 }),
            max_failures: arguments.max_failures.map_or(default_max_failures, NonZeroUsize::get),
            trace_directory: &arguments.traces,
            replay_command: &|trace| arguments.format_replay_command(&subject.machine, trace),
            on_result: &|record| print_record(record, &self.printed_count),
        };
        let progress = self.progress.get_or_insert_with(|| run.create_progress());
        let mut result = run.execute(specification, progress).map_err(|cause| {
            Diagnostic::new(format!("cannot spawn a thread for `--jobs`: {cause}"))
        })?;
        if let Some(earlier) = self.earlier_report.take() {
            result.report = combine_reports(earlier, vec![result.report]);
        }
        Ok(result)
    }

    /// Keeps `report` for the next [`Self::run_tests`], whose specification has other state ids.
    pub fn pause(&mut self, mut report: Report) {
        report.tests.iter_mut().for_each(|test| test.path.clear());
        self.earlier_report = Some(report);
    }

    /// Prints the summary, writes the reports and returns the exit status.
    pub fn finish(
        &self,
        session: &Session,
        specification: &dyn FiniteModel,
        states: Option<&Exploration>,
        mut result: RunResult,
    ) -> CommandResult {
        let run_id = std::env::var_os("CORD_RUN_ID").filter(|id| !id.is_empty());
        result.report.run_id = run_id.map(|id| id.to_string_lossy().into_owned());
        let is_interrupted = result.stop_reason == StopReason::Interrupted;
        let message = "the run was interrupted, and only finished tests are counted";
        let run_record = is_interrupted.then(|| TestRecord::inconclusive("run", message.into()));
        if let Some(record) = run_record.or_else(|| check_coverage(&result.report)) {
            print_record(&record, &self.printed_count);
            result.report.tests.push(record);
        }
        match result.stop_reason {
            StopReason::TooManyFailures => output::write_stderr_line(
                "stopped after these failures, with tests left to run (see `--max-failures`)",
            ),
            StopReason::NoAdapter => {
                output::write_stderr_line(
                    "stopped with tests left to run, because the adapter does not start",
                );
            }
            StopReason::Interrupted => {
                output::write_stderr_line("interrupted: the adapters are stopped")
            }
            StopReason::Finished | StopReason::Paused => {}
        }
        let command_result =
            report::write_results(std::slice::from_ref(&result.report), &self.arguments.reports);
        if let Some(path) = &self.arguments.html {
            write_atomically(path, |out| {
                let sources = &session.scripts.sources;
                write_html(out, specification, states, sources, &result, &self.header)
            })?;
        }
        if is_interrupted { Err(CommandError::Interrupted) } else { command_result }
    }
}

fn print_record(record: &TestRecord, printed_count: &AtomicUsize) {
    let text = match (record.describe_known_failure(), record.verdict) {
        (Some(line), _) => line,
        (None, Verdict::Passed) if record.text.is_empty() => return,
        _ if printed_count.fetch_add(1, Ordering::Relaxed) < MAX_FAILURES_IN_FULL => {
            format!("\n{}\n", record.text)
        }
        _ => record.text.lines().next().unwrap_or_default().into(),
    };
    _ = output::write_stdout(|out| writeln!(out, "{text}"));
}
