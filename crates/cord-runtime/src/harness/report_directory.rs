//! The directory `CORD_REPORTS`, with one report for each `#[test]` function of the latest run.
//!
//! A file is named `BINARY.PARTITION.RUN.TEST.json`. A run first removes the files that earlier runs
//! of its test binary wrote, except those of the other partitions of a partitioned nextest run.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, fs, io};

use crate::adapter::{libtest, process_control};
use crate::generate::random::{compute_digest, generate_seed};
use crate::harness::test_executor::format_file_stem;
use crate::model::settings::read_environment_variable;
use crate::report::run_report::Report;

const NO_PARTITION: &str = "all";

pub(crate) struct ReportDirectory {
    path: PathBuf,
    binary: String,
    /// `2of3`, or [`NO_PARTITION`].
    partition: String,
    run_id: String,
    /// The first function of this process, and the generated ones that the process will run.
    schedule: Option<(String, Vec<String>)>,
}

impl ReportDirectory {
    /// The directory of this process, if `CORD_REPORTS` is set. `function` is the caller's path.
    pub fn get(function: &str) -> Result<Option<&'static Self>, String> {
        static DIRECTORY: OnceLock<Result<Option<ReportDirectory>, String>> = OnceLock::new();
        let directory = DIRECTORY.get_or_init(|| {
            let Some(path) = read_environment_variable("CORD_REPORTS") else { return Ok(None) };
            let directory = Self::new(path.into(), function);
            directory.remove_stale_reports().map_err(|error| directory.describe_error(&error))?;
            Ok(Some(directory))
        });
        directory.as_ref().map(Option::as_ref).map_err(String::clone)
    }

    fn new(path: PathBuf, function: &str) -> Self {
        let nextest_run_id = read_environment_variable("NEXTEST_RUN_ID");
        let run_id = read_environment_variable("CORD_RUN_ID").or(nextest_run_id.clone());
        let run_id = run_id.map_or_else(generate_seed, |id| compute_digest(id.as_bytes()));
        let partition = nextest_run_id.as_ref().and_then(|_| find_nextest_partition());
        Self {
            path,
            binary: get_binary_id(),
            partition: partition.unwrap_or_else(|| NO_PARTITION.into()),
            run_id: format!("{run_id:x}"),
            // nextest starts a process for each test, so a crash cannot keep others from starting.
            schedule: nextest_run_id
                .is_none()
                .then(|| (function.into(), list_generated_tests(function))),
        }
    }

    fn remove_stale_reports(&self) -> io::Result<()> {
        fs::create_dir_all(&self.path)?;
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if self.is_stale(&entry.file_name().to_string_lossy()) {
                match fs::remove_file(entry.path()) {
                    // Another process of this run was faster.
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    result => result?,
                }
            }
        }
        Ok(())
    }

    fn is_stale(&self, file_name: &str) -> bool {
        let parts: Vec<_> = file_name.split('.').collect();
        let [binary, partition, run_id, _, "json" | "tmp"] = parts[..] else { return false };
        let is_other_partition = (partition.split_once("of").zip(self.partition.split_once("of")))
            .is_some_and(|((index, count), own)| index != own.0 && count == own.1);
        binary == self.binary && run_id != self.run_id && !is_other_partition
    }

    /// Atomically replaces the report of `function`.
    pub fn write(&self, function: &str, mut report: Report) -> Result<(), String> {
        let Self { binary, partition, run_id, .. } = self;
        let qualify = |function: &str| format!("{binary} {function}");
        report.function = Some(qualify(function));
        if let Some((_, functions)) = self.schedule.as_ref().filter(|(first, _)| first == function)
        {
            report.scheduled_functions =
                functions.iter().map(|function| qualify(function)).collect();
        }
        let test =
            format_file_stem(&report.machine, function.rsplit("::").next().unwrap_or(function));
        let hash = compute_digest(function.as_bytes()) >> 32;
        let path = self.path.join(format!("{binary}.{partition}.{run_id}.{test}-{hash:x}.json"));
        let temporary_path = path.with_extension("tmp");
        fs::write(&temporary_path, report.to_json())
            .and_then(|()| fs::rename(&temporary_path, &path))
            .map_err(|error| self.describe_error(&error))
    }

    fn describe_error(&self, error: &io::Error) -> String {
        format!("cannot write to `CORD_REPORTS` ({}): {error}", self.path.display())
    }
}

/// The package and the test target, which stay the same when the binary is rebuilt.
fn get_binary_id() -> String {
    let executable = env::current_exe().unwrap_or_default();
    let stem = executable.file_stem().unwrap_or_default().to_string_lossy();
    let target = stem.rsplit_once('-').map_or(&*stem, |(target, _hash)| target);
    let package = read_environment_variable("CARGO_PKG_NAME").unwrap_or_default();
    let target: String = target.chars().take(32).collect();
    format_file_stem(
        &target,
        &format!("{:x}", compute_digest(format!("{package} {target}").as_bytes()) >> 40),
    )
}

/// The selected tests in the generated module that contains `function`.
fn list_generated_tests(function: &str) -> Vec<String> {
    let Some(module) = function.rsplitn(3, "::").nth(2) else { return Vec::new() };
    let (prefix, mut functions) = (format!("{module}::"), libtest::list_selected_tests());
    functions.retain(|function| function.starts_with(&prefix));
    functions
}

/// nextest does not tell a test its partition, so this reads `--partition count:2/3`.
fn find_nextest_partition() -> Option<String> {
    let arguments = process_control::get_parent_arguments()?;
    let mut words = arguments.iter().flat_map(|argument| argument.split('='));
    words.find(|word| *word == "--partition")?;
    let (index, count) = words.next()?.rsplit(':').next()?.split_once('/')?;
    Some(format!("{}of{}", index.parse::<u64>().ok()?, count.parse::<u64>().ok()?))
}
