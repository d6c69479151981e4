//! What the `#[test]` functions of a generated crate call.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, fs, io, panic};

use crate::adapter::libtest;
use crate::adapter::panic_attribution::PanicScope;
use crate::adapter::runner::ThreadRunner;
use crate::adapter::system::Start;
use crate::adapter::watchdog::lock;
use crate::generate::coverage_guide::CoverageGuide;
use crate::generate::execute::TestCase;
use crate::generate::random::{Random, compute_digest, generate_seed};
use crate::harness::exit_report::{RunningTest, record_known_failures};
use crate::harness::report_directory::ReportDirectory;
use crate::harness::staleness::SourceDigests;
use crate::harness::test_executor::{TestExecutor, quote_shell_word};
use crate::model::settings::read_environment_variable;
use crate::model::suite::{Suite, Tests, get_shard_range};
use crate::oracle::log::{Failure, Verdict};
use crate::report::coverage::Coverage;
use crate::report::listing::{LabelIndex, Line};
use crate::report::run_report::{KnownFailureStatus, Report, TestRecord};
use crate::report::trace::Trace;
use cord_model::LabelId;

/// A machine's embedded suite and the system to run it against. Each method panics unless its tests
/// pass.
pub struct Machine {
    data: &'static [u8],
    start: Start,
    sources: &'static SourceDigests,
    suite: OnceLock<Result<Suite, String>>,
    label_index: OnceLock<LabelIndex>,
}

type NamedTests<'a> = Box<dyn Iterator<Item = (String, TestCase)> + 'a>;

impl Machine {
    pub const fn new(data: &'static [u8], start: Start, sources: &'static SourceDigests) -> Self {
        Self { data, start, sources, suite: OnceLock::new(), label_index: OnceLock::new() }
    }

    pub fn test(&self, name: &str, lines: &[Line]) {
        self.run_test_function(name, false, &|suite| {
            let table = &*suite.specification;
            let label_index = self.label_index.get_or_init(|| match &suite.tests {
                Tests::Plans(_) => {
                    LabelIndex::new(table, &mut LabelId::range(table.labels.len()), false)
                }
                Tests::Sequences(sequences) => {
                    LabelIndex::new(table, &mut sequences.inputs.iter().copied(), true)
                }
            });
            let test = match &suite.tests {
                Tests::Plans(_) => label_index.parse_plan(table, lines)?,
                Tests::Sequences(sequences) => {
                    sequences.create_test(label_index.parse_word(table, lines)?)
                }
            };
            Ok(Box::new(std::iter::once((name.to_string(), test))))
        });
    }

    /// Runs batch `index` of `batch_count` of the embedded tests, up to the first that does not
    /// pass.
    pub fn batch(&self, index: usize, batch_count: usize) {
        self.run_test_function(&format!("batch_{index}"), false, &|suite| {
            let range = get_shard_range(suite.test_count(), index, batch_count);
            Ok(Box::new(range.clone().map(format_case_name).zip(suite.iter_tests(range))))
        });
    }

    /// Chooses paths at run time until every step is covered or has reached its attempt limit.
    pub fn traverse(&self) {
        self.run_test_function("traversal", true, &|suite| {
            let walks = &suite.settings.walks;
            let seed = suite.settings.seed.unwrap_or_else(generate_seed);
            println!("seed: {seed}");
            let deadline = walks.timeout.map(|timeout| Instant::now() + timeout);
            let shared_guide = Arc::new(Mutex::new(CoverageGuide::new(&[], true, deadline)));
            let mut seeds = Random(seed);
            let walk_count = if walks.is_count_explicit { walks.count } else { usize::MAX };
            Ok(Box::new((1..=walk_count).map_while(move |number| {
                let guide = lock(&shared_guide);
                let walk = TestCase::Walk { seed: seeds.next_u64(), guide: shared_guide.clone() };
                (guide.has_goals() && !guide.is_out_of_time())
                    .then(|| (format!("walk_{number}"), walk))
            })))
        });
    }

    fn run_test_function(
        &self,
        name: &str,
        shows_coverage: bool,
        tests: &dyn Fn(&Suite) -> Result<NamedTests<'_>, String>,
    ) {
        let suite = self.suite.get_or_init(|| {
            let suite = Suite::decode(self.data)?;
            Ok(Suite { settings: suite.settings.with_environment()?, ..suite })
        });
        let function = libtest::get_test_function().unwrap_or_else(|| name.into());
        let result = ReportDirectory::get(&function).and_then(|reports| {
            let function = TestFunction { name, path: &function, shows_coverage, reports };
            if let Err(message) = self.sources.check_current() {
                let record = TestRecord::failed(name, message);
                function.write_single_record(suite.as_ref().ok(), record.clone())?;
                return Ok(vec![record]);
            }
            let result = suite.as_ref().map_err(String::clone).and_then(|suite| {
                function.write_crash_report(suite)?;
                let tests = match read_replay(suite)? {
                    Some(test) => Box::new(std::iter::once(("replay".to_string(), test))),
                    None => tests(suite)?,
                };
                self.run_tests(suite, &function, tests)
            });
            if let Err(message) = &result {
                let record = TestRecord::inconclusive(name, message.clone());
                function.write_single_record(suite.as_ref().ok(), record)?;
            }
            result
        });
        match result {
            Ok(records) => records.iter().for_each(report_record),
            Err(message) => fail_test(format!("INCONCLUSIVE {name}: {message}")),
        }
    }

    /// Returns the records that must be printed or reported.
    fn run_tests(
        &self,
        suite: &Suite,
        function: &TestFunction<'_>,
        tests: NamedTests<'_>,
    ) -> Result<Vec<TestRecord>, String> {
        let package = self.sources.package_directory.unwrap_or_default();
        let serial_lock = suite.settings.serial.then(|| acquire_serial_lock(package));
        let _serial_lock = serial_lock.transpose().map_err(|error| error.to_string())?;
        let _running_test = RunningTest::register(function.path);
        let runner = ThreadRunner {
            specification: suite.specification.clone(),
            start: self.start,
            panic_scope: PanicScope::new(function.path, suite.settings.allow_background_panics),
        };
        let mut executor = TestExecutor {
            runner: &runner,
            settings: &suite.settings,
            subject: &suite.subject,
            trace_directory: &get_trace_directory(),
            replay_command: &|trace| {
                let package =
                    self.sources.package_name.map(|name| format!(" -p {name}")).unwrap_or_default();
                let (trace, function) =
                    (quote_shell_word(&trace.to_string_lossy()), quote_shell_word(function.path));
                format!("CORD_REPLAY={trace} cargo test{package} -- --exact {function}")
            },
            coverage: Coverage::default(),
            shrink_time: Duration::ZERO,
        };
        let (mut records, mut tests) = (Vec::new(), tests.peekable());
        if tests.peek().is_none() {
            let message = "the switches leave no test to run".into();
            records.push(TestRecord::inconclusive(function.name, message));
        }
        for (name, test) in tests {
            let record = executor.run_test(&name, &test);
            let detour = executor.route_around_known_failure(&test, &record);
            let should_stop = should_fail(&record) || detour.is_some();
            let has_output = !record.text.is_empty()
                || record.retries > 0
                || !record.ignored_events.is_empty()
                || name == "replay";
            if function.reports.is_some() || has_output {
                records.push(record);
            }
            records.extend(detour);
            if should_stop {
                break;
            }
        }
        if let Some(panic) =
            runner.panic_scope.finish(records.iter().any(TestRecord::is_new_failure))
        {
            let failure = Failure::from_adapter_error(panic.to_background_error(), &suite.settings);
            records.retain(|record| record.name != function.name);
            records.push(match failure.kind.to_verdict() {
                Verdict::Failed => TestRecord::failed(function.name, failure.message),
                _ => TestRecord::inconclusive(function.name, failure.message),
            });
        }
        function.write_report(suite, &records, &executor.coverage)?;
        Ok(records)
    }
}

/// One execution of a `#[test]` function.
struct TestFunction<'a> {
    name: &'a str,
    /// The name with its modules.
    path: &'a str,
    shows_coverage: bool,
    reports: Option<&'a ReportDirectory>,
}

impl TestFunction<'_> {
    /// Writes the report that remains if the process dies before [`Self::write_report`].
    fn write_crash_report(&self, suite: &Suite) -> Result<(), String> {
        let message = "the test process died while this test was running";
        self.write_single_record(Some(suite), TestRecord::failed(self.name, message.into()))
    }

    fn write_single_record(&self, suite: Option<&Suite>, record: TestRecord) -> Result<(), String> {
        let Some(reports) = self.reports else { return Ok(()) };
        let report = Report {
            machine: suite.map_or("(process)".into(), |suite| suite.subject.machine.clone()),
            step_count: suite.map(|suite| suite.specification.all_steps().len() as u64),
            tests: vec![record],
            ..Report::default()
        };
        reports.write(self.path, report)
    }

    fn write_report(
        &self,
        suite: &Suite,
        records: &[TestRecord],
        coverage: &Coverage,
    ) -> Result<(), String> {
        let Suite { specification, settings, subject, .. } = suite;
        let statuses = KnownFailureStatus::list(&specification.actions, settings, coverage);
        record_known_failures(&subject.machine, statuses);
        let has_known_failure = records.iter().any(|record| record.known_failure.is_some());
        if !self.shows_coverage && !has_known_failure && self.reports.is_none() {
            return Ok(());
        }
        let report = Report::new(&**specification, settings, subject, records.into(), coverage);
        match self.shows_coverage {
            true => write_to_stderr(&format!("{}\n{report}", report.machine)),
            false => write_to_stderr(&report.describe_known_failure_gaps()),
        }
        self.reports.map_or(Ok(()), |reports| reports.write(self.path, report))
    }
}

/// Waits until no other thread or process runs a serial test of the package in `package_directory`.
/// Dropping the file releases the lock.
fn acquire_serial_lock(package_directory: &str) -> io::Result<fs::File> {
    let name = format!("cord-serial-{:x}.lock", compute_digest(package_directory.as_bytes()));
    let path = env::temp_dir().join(name);
    // Another user's file can be locked, but not opened for writing.
    let file = fs::File::open(&path).or_else(|_| fs::File::create(&path))?;
    loop {
        match file.lock() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|()| file),
        }
    }
}

/// Returns the name of the embedded test at `index`.
pub fn format_case_name(index: usize) -> String {
    format!("case_{}", index + 1)
}

/// The trace that `CORD_REPLAY` names, if it is this machine's.
fn read_replay(suite: &Suite) -> Result<Option<TestCase>, String> {
    let Some(path) = read_environment_variable("CORD_REPLAY") else { return Ok(None) };
    let text = fs::read_to_string(&path).map_err(|error| error.to_string());
    let trace = text.and_then(|text| Trace::from_json(&text));
    let trace = trace.map_err(|reason| format!("cannot replay {path}: {reason}"))?;
    if trace.machine != suite.subject.machine {
        return Ok(None);
    }
    trace.check_actions(&suite.specification.actions, &suite.settings)?;
    Ok(Some(TestCase::Replay(trace.replay)))
}

/// Returns `CORD_TRACES`, or a directory next to the test binaries, which version control ignores.
fn get_trace_directory() -> PathBuf {
    let get_default_directory =
        || Some(env::current_exe().ok()?.parent().and_then(Path::parent)?.join("cord-traces"));
    read_environment_variable("CORD_TRACES")
        .map(PathBuf::from)
        .or_else(get_default_directory)
        .unwrap_or_else(|| "cord-traces".into())
}

fn should_fail(record: &TestRecord) -> bool {
    match record.verdict {
        Verdict::Passed => false,
        Verdict::Failed => record.known_failure.is_none(),
        Verdict::Inconclusive => {
            read_environment_variable("CORD_INCONCLUSIVE").is_none_or(|value| value != "pass")
        }
    }
}

fn report_record(record: &TestRecord) {
    if !record.ignored_events.is_empty() {
        let events = record.ignored_events.join(", ");
        write_to_stderr(&format!(
            "{} ignored the events left in the queue: {events}\n",
            record.name
        ));
    }
    match (record.describe_known_failure(), record.verdict) {
        _ if should_fail(record) => fail_test(record.text.clone()),
        (Some(line), _) => write_to_stderr(&format!("{line}\n")),
        (None, Verdict::Passed) if record.retries > 0 => {
            write_to_stderr(&format!(
                "{} passed when run again after a race or a stall\n",
                record.name
            ));
        }
        (None, Verdict::Passed) if record.name == "replay" && record.has_left_plan => {
            write_to_stderr(
                "the replay passed, but the model no longer allows all the steps of its trace\n",
            );
        }
        (None, _) => {
            if let Some(headline) = record.text.lines().next() {
                write_to_stderr(&format!("{headline}\n"));
            }
        }
    }
}

/// Bypasses libtest's output capture, which hides the output of a passing test.
fn write_to_stderr(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// Unwinds without the panic hook, because a backtrace of the runtime is not useful.
fn fail_test(text: String) {
    eprintln!("{text}");
    panic::resume_unwind(Box::new(text));
}
