//! A temporary directory in which tests run cordc and cargo.

#[path = "support/build_cache.rs"]
mod build_cache;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub const CORDC: &str = env!("CARGO_BIN_EXE_cordc");

/// Returns the absolute path of `path`, which is relative to the repository root.
pub fn get_repository_path(path: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    root.join(path).display().to_string()
}

/// Returns the absolute path of `path` in `../shared`. A test that uses it is `#[ignore]`.
pub fn get_shared_path(path: &str) -> String {
    get_repository_path(&format!("../shared/{path}"))
}

pub struct Sandbox {
    directory: TempDir,
}

impl Sandbox {
    pub fn empty() -> Self {
        Self { directory: TempDir::with_prefix("cordc-test-").unwrap() }
    }

    /// Creates a sandbox in which `model.cord` contains `text`.
    pub fn with_script(text: &str) -> Self {
        let sandbox = Self::empty();
        sandbox.write("model.cord", text);
        sandbox
    }

    /// Creates a sandbox with a copy of `directory`, excluding build output.
    pub fn from_directory(directory: &str) -> Self {
        let sandbox = Self::empty();
        for file in list_files(Path::new(directory)) {
            sandbox.write(&file, fs::read(Path::new(directory).join(&file)).unwrap());
        }
        sandbox
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.directory.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Replaces `old` with `new` in the file `path`. Panics if `old` does not occur.
    pub fn replace_in_file(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}:\n{text}");
        self.write(path, text.replace(old, new));
    }

    /// Creates a command that runs in the sandbox. Cargo's target directory is there too, so that
    /// tests do not contend for its lock.
    pub fn create_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.directory.path());
        command.env("CARGO_TARGET_DIR", self.path("target"));
        command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_TERM_COLOR", "never");
        command.env("CARGO_INCREMENTAL", "0");
        // The first failure that a walk finds depends on its seed.
        command.env("CORD_SEED", "1");
        command
    }

    pub fn run_cordc(&self, arguments: &[&str]) -> ProcessOutput {
        ProcessOutput::capture(self.create_command(CORDC).args(arguments))
    }

    /// Runs cargo in `directory`, which is relative to the sandbox.
    pub fn run_cargo(&self, directory: &str, arguments: &[&str]) -> ProcessOutput {
        ProcessOutput::capture(&mut self.create_cargo_command(directory, arguments))
    }

    /// A cargo command that finds the runtime's dependencies already compiled.
    pub fn create_cargo_command(&self, directory: &str, arguments: &[&str]) -> Command {
        // The lock file selects the versions that the cache has.
        for root in [self.path(""), self.path(directory)] {
            if root.join("Cargo.toml").exists() && !root.join("Cargo.lock").exists() {
                fs::copy(get_repository_path("Cargo.lock"), root.join("Cargo.lock")).unwrap();
            }
        }
        if !self.path("target").exists() {
            build_cache::copy_to(&self.path("target"));
        }
        self.create_uncached_cargo_command(directory, arguments)
    }

    pub fn create_uncached_cargo_command(&self, directory: &str, arguments: &[&str]) -> Command {
        let mut command = self.create_command("cargo");
        command.current_dir(self.path(directory)).args(arguments);
        command
    }

    /// Configures `cargo`, which compiles cordc's crates, to reuse the dependencies built for these
    /// tests. That requires the same build directory and the same profile.
    pub fn reuse_dependencies<'a>(&self, cargo: &'a mut Command) -> &'a mut Command {
        let manifest = fs::read_to_string(get_repository_path("Cargo.toml")).unwrap();
        let mut profiles = manifest[manifest.find("[profile.dev]").unwrap()..].to_owned();
        // Outside their workspace, cordc's crates would be optimized like other dependencies.
        for entry in fs::read_dir(get_repository_path("crates")).unwrap() {
            let name = entry.unwrap().file_name();
            profiles += &format!("[profile.dev.package.{}]\nopt-level = 0\n", name.display());
        }
        self.write("profiles.toml", profiles);
        let build_directory = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        cargo.env("CARGO_BUILD_BUILD_DIR", build_directory);
        cargo.arg("--config").arg(self.path("profiles.toml"))
    }

    /// Copies `examples/<name>` and runs `cordc build` on it.
    pub fn build_example(name: &str) -> Self {
        let sandbox = Self::from_directory(&get_repository_path(&format!("examples/{name}")));
        sandbox.run_cordc(&["build"]).assert_success();
        sandbox
    }

    /// Generates the crate for `script` and `adapter` in the root of a new sandbox.
    pub fn build_crate(script: &str, adapter: &str) -> Self {
        let sandbox = Self::with_script(script);
        sandbox.write("src/adapter.rs", adapter);
        sandbox.run_cordc(&["build", "--out", "."]).assert_success();
        sandbox.use_compiled_runtime(".");
        sandbox
    }

    /// Makes the generated crate in `directory` depend on this repository's runtime, which is
    /// compiled once for all sandboxes, instead of its vendored copy.
    pub fn use_compiled_runtime(&self, directory: &str) {
        let manifest = format!("{directory}/Cargo.toml");
        let text = self.read(&manifest);
        let vendored = text.lines().find(|line| line.starts_with("cord-runtime =")).unwrap();
        let text = text.replace(vendored, &build_cache::format_runtime_dependency());
        let is_profile_override = |line: &str| line.contains("-cord-") && line.contains("debug =");
        let lines = text.split_inclusive('\n').filter(|line| !is_profile_override(line));
        self.write(&manifest, lines.collect::<String>());
        fs::remove_dir_all(self.path(directory).join("cord-vendor")).unwrap();
    }

    /// Asserts that rustfmt, rustc and clippy report no warnings for the crate in `directory`.
    #[track_caller]
    pub fn assert_no_warnings(&self, directory: &str) {
        self.run_cargo(directory, &["fmt", "--check"]).assert_success();
        // This lint checks each standard library function against `rust-version`.
        let lint = ["clippy", "--all-targets", "--", "--force-warn=clippy::incompatible_msrv"];
        self.run_cargo(directory, &lint).assert_success().assert_output_lacks("warning");
    }

    /// Compiles the tests of the sandbox's crate, and returns the path of their binary.
    pub fn build_test_binary(&self) -> String {
        let run = self
            .run_cargo(".", &["test", "--lib", "--no-run", "--message-format=json"])
            .assert_success();
        let executable = |line: &str| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            Some(message["executable"].as_str()?.to_owned())
        };
        run.stdout.lines().find_map(executable).unwrap()
    }
}

/// Lists the files under `root` as sorted relative paths, excluding build output.
pub fn list_files(root: &Path) -> Vec<String> {
    let (mut files, mut directories) = (Vec::new(), vec![root.to_owned()]);
    while let Some(directory) = directories.pop() {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            if !path.is_dir() {
                files.push(path.strip_prefix(root).unwrap().display().to_string());
            } else if !path.ends_with("target") {
                directories.push(path);
            }
        }
    }
    files.sort();
    files
}

/// The result of a finished process. Its assertions chain, and print all its output on failure.
pub struct ProcessOutput {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl ProcessOutput {
    pub fn capture(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        self.assert_exit_code(0)
    }

    #[track_caller]
    pub fn assert_exit_code(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.get_combined_output());
        self
    }

    /// Asserts that standard output or standard error contains `text`.
    #[track_caller]
    pub fn assert_output_contains(self, text: &str) -> Self {
        assert!(
            self.get_combined_output().contains(text),
            "{text:?} is missing from:\n{}",
            self.get_combined_output()
        );
        self
    }

    #[track_caller]
    pub fn assert_output_lacks(self, text: &str) -> Self {
        assert!(
            !self.get_combined_output().contains(text),
            "{text:?} is in:\n{}",
            self.get_combined_output()
        );
        self
    }

    pub fn get_combined_output(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }
}
