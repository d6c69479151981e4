//! Runs a test and builds its record: shrinks a failure, saves the trace and formats the text.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::adapter::runner::Runner;
use crate::driver::leftover_events::IMPOSSIBLE_EVENT_MESSAGE;
use crate::generate::execute::TestCase;
use crate::harness::detour::DETOUR_INFIX;
use crate::model::settings::Settings;
use crate::model::suite::MachineMetadata;
use crate::oracle::log::{Failure, FailureKind, LogItem, RunOutcome, Verdict};
use crate::report::coverage::Coverage;
use crate::report::failure_report::FailureFormatter;
use crate::report::run_report::{MAX_NAMED_EVENTS, TestRecord};
use crate::shrink::replay::DeviationPolicy;
use crate::shrink::sequence::{FailureSignature, ShrinkResult, shrink_failure};
use cord_model::EventSource;
use cord_model::switches::{LeftoverEvents, SavedTraces};

/// All shrinking together may take this many times `ShrinkTimeout`.
const TOTAL_SHRINK_TIMEOUT_FACTOR: u32 = 3;

pub struct TestExecutor<'a> {
    pub runner: &'a dyn Runner,
    pub settings: &'a Settings,
    pub subject: &'a MachineMetadata,
    /// The output directory for traces.
    pub trace_directory: &'a Path,
    /// The command that replays the trace in a file.
    pub replay_command: &'a dyn Fn(&Path) -> String,
    pub coverage: Coverage,
    /// The time that shrinking has taken so far.
    pub shrink_time: Duration,
}

impl TestExecutor<'_> {
    pub fn run_test(&mut self, name: &str, test: &TestCase) -> TestRecord {
        let start_time = Instant::now();
        let (mut steps, mut retries) = (0, 0);
        let (test, outcome) = &match test {
            TestCase::Counting { start, counting } => {
                counting.run_tests(self.runner.specification(), start, &mut |word| {
                    let outcome = self.run_until_decided(name, word, &mut retries);
                    steps += outcome.log.entries.len();
                    outcome
                })
            }
            _ => (test.clone(), self.run_repeatedly(name, test, &mut retries)),
        };
        let mut record = TestRecord::new(name, outcome.get_verdict());
        record.step_count = outcome.log.entries.len().max(steps);
        record.retries = retries;
        record.has_left_plan = outcome.log.has_left_plan;
        let leftover_events = outcome.log.list_leftover_events();
        record.unread_event_count = leftover_events.len();
        if outcome.failure.is_none() {
            let specification = self.runner.specification();
            record.ignored_events = leftover_events
                .into_iter()
                .take(MAX_NAMED_EVENTS)
                .filter_map(|index| outcome.log.get_observed_label(LogItem::Event(index)))
                .map(|event| event.format_step(&specification.actions()[event.action.0 as usize]))
                .collect();
        }
        match &outcome.failure {
            Some(failure) => self.format_failure(&mut record, test, outcome, failure),
            None if self.settings.walks.saved_traces == SavedTraces::All => {
                if let Err(error) = self.save_trace(name, test, outcome) {
                    record.text = format!("{name}: cannot save the trace: {error}");
                }
            }
            None => {}
        }
        record.duration = start_time.elapsed();
        record
    }

    /// Whether `KnownFailures` covers everything that is wrong in `outcome`.
    pub(crate) fn is_known_failure(&self, name: &str, outcome: &RunOutcome) -> bool {
        self.find_known_failure(name, outcome).is_some()
            && self.find_impossible_event(name, outcome).is_none()
    }

    /// Formats a queued event of the failed `outcome` that has no rule and is not a known failure.
    fn find_impossible_event(&self, name: &str, outcome: &RunOutcome) -> Option<String> {
        if self.settings.leftover_events == LeftoverEvents::Ignore {
            return None;
        }
        let (specification, failure) = (self.runner.specification(), outcome.failure.as_ref()?);
        let test_name = name.split(DETOUR_INFIX).next()?;
        let items = outcome.log.list_leftover_events().into_iter().map(LogItem::Event);
        items.filter(|&item| failure.item != Some(item)).find_map(|item| {
            let event = outcome.log.get_observed_label(item)?;
            let action_index = event.action.0 as usize;
            let action = &specification.actions()[action_index];
            let text = event.format_step(action);
            let is_known = self.settings.known_failures.iter().any(|entry| {
                (entry.name == test_name || *action.name == *entry.name)
                    && entry.matches(FailureKind::WrongEvent, &[IMPOSSIBLE_EVENT_MESSAGE, &text])
            });
            let source = specification.get_event_sources().get(action_index);
            (source == Some(&EventSource::None) && !is_known).then_some(text)
        })
    }

    /// The index of the entry of `KnownFailures` that covers the failure of the test `name`.
    fn find_known_failure(&self, name: &str, outcome: &RunOutcome) -> Option<usize> {
        let (specification, entries) = (self.runner.specification(), &self.settings.known_failures);
        let (log, failure) = (&outcome.log, outcome.failure.as_ref()?);
        if entries.is_empty() || outcome.get_verdict() != Verdict::Failed {
            return None;
        }
        // A background panic belongs to no step, so it is attributed to the last call.
        let last_input =
            log.inputs.len().checked_sub(1).filter(|_| failure.kind == FailureKind::Error);
        let observed = failure.item.or(last_input.map(LogItem::Input));
        let observed = observed.and_then(|item| log.get_observed_label(item));
        let action_id = FailureSignature::from_outcome(specification, outcome)?.action;
        let action_id = action_id.or(observed.as_ref().map(|label| label.action));
        let action = action_id.map(|id| &specification.actions()[id.0 as usize]);
        let step_text = observed
            .zip(action)
            .map(|(label, action)| label.format_step(action))
            .unwrap_or_default();
        // An entry for a test covers its detours only where they fail at the same action.
        let mut known_steps = self.coverage.known_failing_steps.iter();
        let test_name = match name.split_once(DETOUR_INFIX) {
            Some((original, _))
                if known_steps
                    .any(|(_, label)| Some(specification.label(*label).action) == action_id) =>
            {
                original
            }
            _ => name,
        };
        entries.iter().position(|entry| {
            (entry.name == test_name || action.is_some_and(|action| *action.name == *entry.name))
                && entry.matches(failure.kind, &[&failure.message, &step_text])
        })
    }

    /// Updates `record` with a cleanup failure of its system that was detected after its verdict.
    pub fn add_cleanup_failure(&mut self, record: &mut TestRecord, failure: &Failure) {
        if record.is_new_failure() {
            if !record.text.contains(&failure.message) {
                record.text += &format!("\n\n  also      {}", failure.message);
            }
            return;
        }
        let entries = &self.settings.known_failures;
        let entry_index = entries.iter().position(|entry| {
            entry.name == record.name && entry.matches(failure.kind, &[&failure.message])
        });
        self.coverage.matched_entries.extend(entry_index);
        record.known_failure = entry_index.map(|index| entries[index].reason.clone());
        record.verdict = failure.kind.to_verdict();
        record.message.clone_from(&failure.message);
        let (verdict, machine) = (record.verdict.as_str().to_uppercase(), &self.subject.machine);
        record.text = format!("{verdict} {machine}::{}: {}", record.name, record.message);
    }

    fn format_failure(
        &mut self,
        record: &mut TestRecord,
        test: &TestCase,
        original: &RunOutcome,
        failure: &Failure,
    ) {
        let specification = self.runner.specification();
        let name = record.name.clone();
        let entry_index = self.find_known_failure(&name, original);
        self.coverage.matched_entries.extend(entry_index);
        let impossible_event =
            entry_index.and_then(|_| self.find_impossible_event(&name, original));
        let entry_index = entry_index.filter(|_| impossible_event.is_none());
        record.known_failure =
            entry_index.map(|index| self.settings.known_failures[index].reason.clone());
        if record.verdict == Verdict::Failed {
            self.coverage.add_failure(specification, original, entry_index.is_some());
        }
        let is_new_failure = record.verdict == Verdict::Failed && entry_index.is_none();
        // The result of any other detour is discarded.
        if !is_new_failure && name.contains(DETOUR_INFIX) && matches!(test, TestCase::Replay(_)) {
            return;
        }
        let mut notes = Vec::new();
        // Diagnosis and shrinking would follow the known failure, and lose the event.
        let should_analyze = is_new_failure && impossible_event.is_none();
        if should_analyze {
            let (start_time, budget) = (Instant::now(), self.settings.shrink_timeout);
            let remaining_time =
                (budget * TOTAL_SHRINK_TIMEOUT_FACTOR).saturating_sub(self.shrink_time).min(budget);
            notes.extend(
                self.diagnose_failure(&name, test, original, remaining_time).unwrap_or_default(),
            );
            self.shrink_time += start_time.elapsed();
        }
        let is_replay = matches!(test, TestCase::Replay(replay) if replay.deviation == DeviationPolicy::Substitute);
        let shrunk = (should_analyze && !is_replay)
            .then(|| self.shrink_test(&name, test, original, &mut notes))
            .flatten();
        if let Some(shrunk) = &shrunk {
            self.coverage.add_log(&shrunk.log);
            self.coverage.add_failure(specification, shrunk, false);
        }
        let outcome = shrunk.as_ref().unwrap_or(original);
        let failure = outcome.failure.as_ref().unwrap_or(failure);
        // A shrunk run had shorter timeouts, so its message would state the wrong duration.
        let is_timed = matches!(failure.kind, FailureKind::Hang | FailureKind::MissingEvent);
        record.message =
            original.failure.as_ref().filter(|_| is_timed).unwrap_or(failure).message.clone();
        if let Some(event) = impossible_event {
            record.message += &format!(
                "; that is a known failure, but the system also raised `{event}`, which has no rule"
            );
        }
        record.path = outcome
            .log
            .entries
            .iter()
            .filter_map(|entry| Some((entry.from, entry.label?)))
            .collect();
        let formatter = FailureFormatter { specification, log: &outcome.log, failure };
        let mut lines = formatter.format_steps();
        lines.push(String::new());
        lines.append(&mut notes);
        if !is_replay
            && !self.runner.is_interrupted()
            && self.settings.walks.saved_traces != SavedTraces::None
        {
            lines.push(match self.save_trace(&name, test, outcome) {
                Ok(path) => format!("replay    {}", (self.replay_command)(&path)),
                Err(error) => {
                    format!("cannot save the trace in {}: {error}", self.trace_directory.display())
                }
            });
        }
        if let Some(scenario) = formatter
            .format_scenario(self.subject, self.settings)
            .filter(|_| record.verdict == Verdict::Failed)
        {
            lines.extend(["".into(), "as a scenario:".into()]);
            lines.extend(scenario);
        }
        let verdict = record.verdict.as_str().to_uppercase();
        let body: Vec<_> =
            lines.iter().map(|line| format!("  {line}").trim_end().to_string()).collect();
        let headline = format!("{verdict} {}::{name}: {}", self.subject.machine, record.message);
        record.text = format!("{headline}\n\n{}", body.join("\n")).trim_end().into();
    }

    fn shrink_test(
        &mut self,
        name: &str,
        test: &TestCase,
        original: &RunOutcome,
        notes: &mut Vec<String>,
    ) -> Option<RunOutcome> {
        let budget = self.settings.shrink_timeout;
        if budget.is_zero() || original.log.inputs.is_empty() {
            return None;
        }
        if self.shrink_time >= budget * TOTAL_SHRINK_TIMEOUT_FACTOR {
            notes.push("unshrunk  earlier failures used up the time for shrinking".into());
            return None;
        }
        let start_time = Instant::now();
        let ShrinkResult { outcome, miss_count, is_reproduced, stop_reason } =
            shrink_failure(self.runner, self.settings, name, test, original);
        self.shrink_time += start_time.elapsed();
        let (original_length, shrunk_length) =
            (original.log.inputs.len(), outcome.log.inputs.len());
        if !is_reproduced {
            notes.push(format!(
                "flaky     the same steps did not fail like this in {miss_count} more runs"
            ));
        } else if miss_count > 0 {
            notes.push(format!(
                "flaky     the failure came back only in run {} of the same steps",
                miss_count + 1
            ));
        }
        if shrunk_length < original_length {
            let stop_reason =
                stop_reason.map(|reason| format!(", until {reason}")).unwrap_or_default();
            notes.push(format!(
                "shrunk    from {original_length} calls to {shrunk_length}{stop_reason}"
            ));
        }
        Some(outcome)
    }

    /// Never overwrites a different trace, even if several tests share `trace_directory`.
    fn save_trace(&self, name: &str, test: &TestCase, outcome: &RunOutcome) -> io::Result<PathBuf> {
        let (specification, machine) = (self.runner.specification(), &self.subject.machine);
        let text = crate::report::trace::format_trace(
            specification,
            self.settings,
            (machine, name),
            test,
            outcome,
        );
        fs::create_dir_all(self.trace_directory)?;
        for copy_number in 1.. {
            let suffix = if copy_number == 1 { String::new() } else { format!("-{copy_number}") };
            let path = self
                .trace_directory
                .join(format!("{}{suffix}.json", format_file_stem(machine, name)));
            match OpenOptions::new().write(true).create_new(true).open(&path) {
                Ok(mut file) => return file.write_all(text.as_bytes()).map(|()| path),
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) if fs::read(&path).is_ok_and(|saved| saved == text.as_bytes()) => {
                    return Ok(path);
                }
                Err(_) => {}
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

pub(crate) fn format_file_stem(machine: &str, name: &str) -> String {
    let sanitize = |text: &str| -> String {
        text.chars()
            .take(80)
            .map(|character| if character.is_ascii_alphanumeric() { character } else { '_' })
            .collect()
    };
    format!("{}-{}", sanitize(machine), sanitize(name))
}

/// Quotes `word` for a POSIX shell if necessary.
pub fn quote_shell_word(word: &str) -> String {
    let is_safe = |character: char| character.is_alphanumeric() || "_-./=:,+@".contains(character);
    match !word.is_empty() && word.chars().all(is_safe) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', "'\\''")),
    }
}
