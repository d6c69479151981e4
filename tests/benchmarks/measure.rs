//! Times whole processes.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::support::ProcessOutput;

pub struct Measurement {
    pub wall: Duration,
    /// User and system time, over all threads and the children waited for.
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub run: ProcessOutput,
}

impl Measurement {
    /// Runs `command` once. Its output goes to files, so that a full pipe never blocks it.
    pub fn measure_once(command: &mut Command) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let [stdout, stderr] = ["out", "err"].map(|name| directory.path().join(name));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        // On Linux a child inherits its parent's peak of memory, which this resets.
        _ = fs::write("/proc/self/clear_refs", "5");
        let start = Instant::now();
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let usage = child.wait4().unwrap();
        let wall = start.elapsed();
        let [stdout, stderr] = [stdout, stderr].map(|path| fs::read_to_string(path).unwrap());
        Self {
            wall,
            cpu: usage.rusage.utime + usage.rusage.stime,
            peak_bytes: usage.rusage.maxrss,
            run: ProcessOutput { status: usage.status.code(), stdout, stderr },
        }
    }

    /// Runs `command` `runs` times, and returns the run with the median wall time.
    pub fn measure_median(runs: usize, command: &mut Command) -> Self {
        let mut measurements: Vec<Self> = (0..runs).map(|_| Self::measure_once(command)).collect();
        measurements.sort_by_key(|measurement| measurement.wall);
        measurements.swap_remove(runs / 2)
    }

    /// Prints one row of a benchmark's table.
    pub fn print_row(self, name: &str) -> Self {
        let (wall, cpu) = (self.wall.as_secs_f64(), self.cpu.as_secs_f64());
        let megabytes = self.peak_bytes as f64 / 1e6;
        println!("  {name:<52} {wall:>8.3} s {cpu:>8.3} s CPU {megabytes:>7.0} MB");
        self
    }
}

/// Finds another tool's binary: the path in `CORD_PEER_<NAME>`, or else the one on `PATH`. Prints a
/// note if there is none, since the benchmark then measures only cordc.
pub fn find_peer(name: &str) -> Option<PathBuf> {
    let variable = format!("CORD_PEER_{}", name.to_uppercase().replace('-', "_"));
    let binary = std::env::var_os(&variable).map(PathBuf::from).or_else(|| {
        let directories = std::env::var_os("PATH")?;
        std::env::split_paths(&directories)
            .map(|directory| directory.join(name))
            .find(|path| path.is_file())
    });
    if binary.is_none() {
        println!("  {name} is not measured: put it on PATH or name it in {variable}");
    }
    binary
}
