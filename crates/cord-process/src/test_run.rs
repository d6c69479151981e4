//! Runs many tests over one or more adapter processes.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use cord_runtime::{
    Coverage, CoverageGuide, DETOUR_INFIX, FiniteModel, MachineMetadata, Random, Report, Settings,
    Shards, Suite, TestCase, TestExecutor, TestRecord, Trace, format_case_name,
};

use crate::adapter::Adapter;
use crate::digest::compute_test_digest;
use crate::runner::{CleanUpFailure, ProcessRunner};

/// A model that is explored on the fly runs on the jobs' threads.
const STACK_SIZE: usize = 256 << 20;

pub struct TestRun<'a> {
    pub subject: &'a MachineMetadata,
    pub settings: &'a Settings,
    pub source: TestSource<'a>,
    pub adapter: Adapter<'a>,
    pub job_count: usize,
    pub shard: Shard,
    /// No further test starts after this many have Failed.
    pub max_failures: usize,
    pub trace_directory: &'a Path,
    pub replay_command: &'a (dyn Fn(&Path) -> String + Sync),
    /// Called with the result of each test, and again if a cleanup failure changes it.
    pub on_result: &'a (dyn Fn(&TestRecord) + Sync),
}

#[derive(Clone, Copy)]
pub enum TestSource<'a> {
    Suite(&'a Suite),
    Walks { seed: u64 },
    Replay(&'a Trace),
}

/// Selects every `count`th test, starting at `index`.
#[derive(Clone, Copy)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// The state of a run that persists across pauses.
pub struct Progress {
    start_time: Instant,
    /// The number of finished tests, indexed by job.
    test_counts: Vec<usize>,
    failure_count: AtomicUsize,
}

/// The tests that ran since the start or the last pause.
pub struct RunResult {
    pub report: Report,
    /// Its ids, and those in the paths of the report's tests, belong to the last specification.
    pub coverage: Coverage,
    pub stop_reason: StopReason,
}

/// If jobs stop for different reasons, the greatest applies.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum StopReason {
    #[default]
    Finished,
    /// The specification has reached its state limit. The run can resume with a new one.
    Paused,
    TooManyFailures,
    NoAdapter,
    Interrupted,
}

#[derive(Default)]
struct JobResult {
    records: Vec<(usize, TestRecord)>,
    /// Detours have records too, but are not counted.
    test_count: usize,
    coverage: Coverage,
    stop_reason: StopReason,
}

/// A test's number, its name, and the test.
type NumberedTest = (usize, String, TestCase);
type Tests<'a> = Box<dyn Iterator<Item = NumberedTest> + Send + 'a>;

impl TestRun<'_> {
    pub fn create_progress(&self) -> Progress {
        let is_serial = self.settings.serial || matches!(self.source, TestSource::Replay(_));
        Progress {
            start_time: Instant::now(),
            test_counts: vec![0; if is_serial { 1 } else { self.job_count }],
            failure_count: AtomicUsize::new(0),
        }
    }

    /// Runs the tests that `progress` has not counted yet. Fails only if no thread can be spawned.
    pub fn execute(
        &self,
        specification: &(dyn FiniteModel + Sync),
        progress: &mut Progress,
    ) -> io::Result<RunResult> {
        let jobs = self.run_jobs(specification, progress)?;
        let mut total = JobResult::default();
        for (job, test_count) in jobs.into_iter().zip(&mut progress.test_counts) {
            *test_count += job.test_count;
            total.records.extend(job.records);
            total.coverage.merge(job.coverage);
            total.stop_reason = total.stop_reason.max(job.stop_reason);
        }
        let JobResult { mut records, coverage, stop_reason, .. } = total;
        records.sort_by_key(|(number, _)| *number);
        let records = records.into_iter().map(|(_, record)| record).collect();
        let mut report =
            Report::new(specification, self.settings, self.subject, records, &coverage);
        let Shard { index, count } = self.shard;
        report.shards =
            (count > 1).then(|| Shards { count: count as u64, included: vec![index as u64 + 1] });
        report.test_digest = (count > 1).then(|| compute_test_digest(self.source, self.settings));
        match self.source {
            TestSource::Suite(_) => {}
            TestSource::Replay(_) => report.known_failures.clear(),
            TestSource::Walks { .. } => {
                let minimum = self.settings.walks.minimum_requirements.unwrap_or(0);
                report.minimum_requirements = Some(minimum as u64);
            }
        }
        Ok(RunResult { report, coverage, stop_reason })
    }

    fn run_jobs(
        &self,
        specification: &(dyn FiniteModel + Sync),
        progress: &Progress,
    ) -> io::Result<Vec<JobResult>> {
        let Progress { start_time, test_counts, failure_count } = progress;
        let deadline = self.settings.walks.timeout.map(|timeout| *start_time + timeout);
        let static_tests = Mutex::new(self.list_static_tests());
        let next_static_test =
            || static_tests.lock().unwrap_or_else(PoisonError::into_inner).next();
        let job = |job: usize| {
            let first = job + test_counts[job] * test_counts.len();
            let walks = self.list_walks(first, test_counts.len(), deadline);
            self.run_job(
                specification,
                &mut walks.chain(std::iter::from_fn(next_static_test)),
                failure_count,
            )
        };
        thread::scope(|scope| {
            let spawn = |index| {
                let builder = thread::Builder::new().stack_size(STACK_SIZE);
                builder.spawn_scoped(scope, move || job(index))
            };
            let threads: Vec<_> = (0..test_counts.len()).map(spawn).collect();
            let join = |thread: thread::ScopedJoinHandle<'_, _>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(|thread| Ok(join(thread?))).collect()
        })
    }

    fn list_static_tests(&self) -> Tests<'_> {
        match self.source {
            TestSource::Suite(suite) => {
                let tests = suite.iter_tests(0..suite.test_count()).enumerate();
                let shard_tests = tests.skip(self.shard.index).step_by(self.shard.count);
                Box::new(shard_tests.map(|(number, test)| (number, format_case_name(number), test)))
            }
            TestSource::Replay(trace) => Box::new(std::iter::once((
                0,
                "replay".into(),
                TestCase::Replay(trace.replay.clone()),
            ))),
            TestSource::Walks { .. } => Box::new(std::iter::empty()),
        }
    }

    /// Returns every `job_count`th walk of the shard, starting at `first`. Each job has its own
    /// coverage guide, so that a seed reproduces the run regardless of timing.
    fn list_walks(&self, first: usize, job_count: usize, deadline: Option<Instant>) -> Tests<'_> {
        let TestSource::Walks { seed } = self.source else { return Box::new(std::iter::empty()) };
        let guide = CoverageGuide::new(&self.subject.requirements, false, deadline);
        let guide = Arc::new(Mutex::new(guide));
        let walks = &self.settings.walks;
        let is_unlimited = deadline.is_some() && !walks.is_count_explicit;
        let numbers = 0..if is_unlimited { usize::MAX } else { walks.count };
        let shard_tests =
            numbers.skip(self.shard.index).step_by(self.shard.count).skip(first).step_by(job_count);
        let has_time = move |_: &usize| deadline.is_none_or(|deadline| Instant::now() < deadline);
        let walk = move |number: usize| {
            let seed = Random(Random(seed).next_u64() ^ number as u64).next_u64();
            let test = TestCase::Walk { seed, guide: guide.clone() };
            (number, format!("walk_{}", number + 1), test)
        };
        Box::new(shard_tests.take_while(has_time).map(walk))
    }

    fn run_job(
        &self,
        specification: &dyn FiniteModel,
        tests: &mut dyn Iterator<Item = NumberedTest>,
        failure_count: &AtomicUsize,
    ) -> JobResult {
        if let TestSource::Replay(trace) = self.source
            && let Err(message) = trace.check_actions(specification.actions(), self.settings)
        {
            let record = TestRecord::inconclusive("replay", message);
            (self.on_result)(&record);
            return JobResult { records: vec![(0, record)], ..JobResult::default() };
        }
        let runner = ProcessRunner::new(specification, &self.adapter);
        let mut tester = TestExecutor {
            runner: &runner,
            settings: self.settings,
            subject: self.subject,
            trace_directory: self.trace_directory,
            replay_command: self.replay_command,
            coverage: Coverage::default(),
            shrink_time: Duration::ZERO,
        };
        let (mut records, mut test_count) = (Vec::new(), 0);
        let stop_reason = loop {
            let Some((number, name, test)) = tests.next() else { break StopReason::Finished };
            if runner.cannot_start() {
                break StopReason::NoAdapter;
            }
            if failure_count.load(Ordering::Relaxed) >= self.max_failures {
                break StopReason::TooManyFailures;
            }
            if specification.is_full() && !records.is_empty() {
                break StopReason::Paused;
            }
            let record = tester.run_test(&name, &test);
            let detour = tester.route_around_known_failure(&test, &record);
            if self.adapter.is_interrupted() {
                break StopReason::Interrupted;
            }
            test_count += 1;
            for record in std::iter::once(record).chain(detour) {
                self.report_result(&record, failure_count);
                records.push((number, record));
            }
            self.add_clean_up_failures(&runner, &mut tester, &mut records, failure_count);
        };
        runner.shut_down(self.settings);
        self.add_clean_up_failures(&runner, &mut tester, &mut records, failure_count);
        JobResult { records, test_count, coverage: tester.coverage, stop_reason }
    }

    fn report_result(&self, record: &TestRecord, failure_count: &AtomicUsize) {
        failure_count.fetch_add(record.is_new_failure().into(), Ordering::Relaxed);
        (self.on_result)(record);
    }

    fn add_clean_up_failures(
        &self,
        runner: &ProcessRunner<'_>,
        tester: &mut TestExecutor<'_>,
        records: &mut [(usize, TestRecord)],
        failure_count: &AtomicUsize,
    ) {
        for CleanUpFailure { test_name, failure } in runner.take_clean_up_failures() {
            // A detour that passed has no record of its own.
            let original_name = test_name.split(DETOUR_INFIX).next().unwrap_or_default();
            let mut records = records.iter_mut().rev().map(|(_, record)| record);
            let Some(record) =
                records.find(|record| record.name == test_name || record.name == original_name)
            else {
                continue;
            };
            let had_failed = record.is_new_failure();
            tester.add_cleanup_failure(record, &failure);
            if !had_failed {
                self.report_result(record, failure_count);
            }
        }
    }
}
