//! The command line of `cordc test`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cord_process::Shard;
use cord_runtime::{Settings, quote_shell_word};

use crate::commands::report::ReportFiles;
use crate::session::ScriptArguments;
use crate::strategy::StrategyArguments;

const MIN_START_TIMEOUT: Duration = Duration::from_secs(5);

/// `cargo run` compiles the adapter first.
const CARGO_START_TIMEOUT: Duration = Duration::from_secs(600);

/// Test the system behind an adapter process
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc test cache.cord --machine Tour -- python3 adapter.py
  cordc test cache.cord --machine Model --on-the-fly -- cargo run -q --bin serve
  cordc test cache.cord --replay cord-traces/Model-walk_1.json -- python3 adapter.py")]
pub struct Arguments {
    #[command(flatten)]
    pub(super) scripts: ScriptArguments,

    /// The machine; optional if there is only one
    #[arg(short, long)]
    pub(super) machine: Option<String>,

    /// Choose the steps while testing; the machine may be infinite
    #[arg(long, conflicts_with = "StrategyArguments")]
    pub(super) on_the_fly: bool,

    #[command(flatten)]
    pub(super) strategy: StrategyArguments,

    /// Repeat the walks of an earlier run
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,

    /// Run a saved trace
    #[arg(long, value_name = "FILE", conflicts_with = "shard")]
    pub(super) replay: Option<PathBuf>,

    /// The directory for the traces of tests that do not pass
    #[arg(long, value_name = "DIR", default_value = "cord-traces")]
    pub(super) traces: PathBuf,

    /// The number of adapters to run in parallel
    #[arg(short, long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) jobs: u16,

    /// Run only part I of N, counting from 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    pub(super) shard: Option<Shard>,

    /// Start no test after this many have Failed [default: all of a suite, 5 walks]
    #[arg(long, value_name = "N")]
    pub(super) max_failures: Option<NonZeroUsize>,

    /// Timeout for a new adapter's first response [default: QuiescenceTimeout but at least 5; 600
    /// for cargo]
    #[arg(long, value_name = "SECONDS")]
    pub(super) start_timeout: Option<u32>,

    #[command(flatten)]
    pub(super) reports: ReportFiles,

    /// Write a page that shows the coverage and the failures on the graph
    #[arg(long, value_name = "FILE")]
    pub(super) html: Option<PathBuf>,

    /// The adapter and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(super) command: Vec<String>,
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(part, count)| Some((part.parse().ok()?, count.parse().ok()?)));
    match numbers {
        Some((part, count)) if (1..=count).contains(&part) => Ok(Shard { index: part - 1, count }),
        _ => Err("write it as `I/N`, with I from 1 to N"),
    }
}

impl Arguments {
    pub(super) fn get_start_timeout(&self, settings: &Settings) -> Duration {
        let is_cargo = Path::new(&self.command[0]).file_stem().is_some_and(|name| name == "cargo");
        let minimum = if is_cargo { CARGO_START_TIMEOUT } else { MIN_START_TIMEOUT };
        let explicit = self.start_timeout.map(|seconds| Duration::from_secs(seconds.into()));
        explicit.unwrap_or(settings.quiescence_timeout.max(minimum))
    }

    /// The shell command that replays `trace` with the same scripts and adapter.
    pub(super) fn format_replay_command(&self, machine: &str, trace: &Path) -> String {
        let mut words = vec!["cordc".to_string(), "test".into()];
        words.extend(self.scripts.paths.iter().map(|path| path.display().to_string()));
        for (name, value) in &self.scripts.overrides {
            words.extend(["--set".into(), format!("{name}={value}")]);
        }
        words.extend(self.strategy.to_command_line());
        words.extend(
            ["--machine", machine, "--replay", &trace.to_string_lossy(), "--"].map(String::from),
        );
        let words = words.iter().chain(&self.command).map(|word| quote_shell_word(word));
        words.collect::<Vec<_>>().join(" ")
    }
}
