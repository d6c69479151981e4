//! Snapshots of whole outputs: diagnostics, failure reports, help, formats and generated files.
//!
//! A fixture is a file that starts with `//$` lines. Each such line is a `cordc …` command, or
//! `cat PATH`, which prints a file or the text files under a directory. The commands run in a copy
//! of the fixture's directory, in which `NAME.in` is named `NAME`. The transcript is compared with
//! the `.snap` file beside the fixture. To update the snapshots, run these tests with
//! `INSTA_UPDATE=always` and review the diff.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use regex_lite::Regex;

use crate::support::{ProcessOutput, Sandbox, get_repository_path, list_files};

const COMMAND_PREFIX: &str = "//$ ";

/// Patterns of text that varies between runs or with the runtime's sources, and their replacements.
const FILTERS: [(&str, &str); 5] = [
    (r#"time="[0-9.]+""#, r#"time="[TIME]""#),
    (r#"("microseconds": ?)\d+"#, "${1}[TIME]"),
    (r"(seed:? )\d+", "${1}[SEED]"),
    (r"changed \d+ files", "changed [COUNT] files"),
    (r"\bcordc\.exe\b", "cordc"),
];

#[test]
fn diagnostics_match_snapshots() {
    assert_fixtures_match("diagnostics");
}

#[test]
#[cfg(unix)]
fn test_runs_match_snapshots() {
    assert_fixtures_match("test_runs");
}

#[test]
fn formats_match_snapshots() {
    assert_fixtures_match("formats");
}

#[test]
fn generated_files_match_snapshots() {
    assert_fixtures_match("generated");
}

#[test]
fn help_matches_snapshots() {
    let sandbox = Sandbox::empty();
    let overview = run_command(&sandbox, "cordc --help");
    let command_lines = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = command_lines.map_while(|line| line.split_whitespace().next());
    let mut transcript = overview.clone();
    for command in commands.filter(|command| *command != "help") {
        transcript += &run_command(&sandbox, &format!("cordc {command} --help"));
    }
    assert_transcript_matches(&get_repository_path("tests/snapshots"), "help", &transcript);
}

/// Runs every fixture in `tests/snapshots/<group>`, and reports all mismatches.
fn assert_fixtures_match(group: &str) {
    let directory = get_repository_path(&format!("tests/snapshots/{group}"));
    let (mut fixture_count, mut mismatches) = (0, Vec::new());
    for file in list_files(Path::new(&directory)) {
        let path = Path::new(&directory).join(&file);
        let text = fs::read_to_string(&path).unwrap();
        if !text.starts_with(COMMAND_PREFIX) {
            continue;
        }
        fixture_count += 1;
        let transcript = run_fixture(&directory, &text);
        let name = path.file_stem().unwrap().to_str().unwrap();
        if catch_unwind(|| assert_transcript_matches(&directory, name, &transcript)).is_err() {
            mismatches.push(file);
        }
    }
    assert!(fixture_count > 0, "{directory} has no fixtures");
    assert!(mismatches.is_empty(), "the snapshots of {mismatches:?} differ");
}

/// Returns the fixture's script, if it has one, followed by each command and its output.
fn run_fixture(directory: &str, fixture: &str) -> String {
    let sandbox = Sandbox::from_directory(directory);
    for file in list_files(Path::new(directory)) {
        if let Some(name) = file.strip_suffix(".in") {
            fs::rename(sandbox.path(&file), sandbox.path(name)).unwrap();
        }
    }
    let mut transcript = String::new();
    if fixture.lines().any(|line| !line.starts_with(COMMAND_PREFIX)) {
        transcript += &format!("--- input\n{fixture}\n");
    }
    for command in fixture.lines().map_while(|line| line.strip_prefix(COMMAND_PREFIX)) {
        transcript += &run_command(&sandbox, command);
    }
    let root = sandbox.path("").canonicalize().unwrap().display().to_string();
    transcript.replace(&root, "[DIRECTORY]")
}

fn run_command(sandbox: &Sandbox, command: &str) -> String {
    let words = shlex::split(command).unwrap();
    let output = match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["cordc", arguments @ ..] => format_run(&sandbox.run_cordc(arguments)),
        ["cat", path] if sandbox.path(path).is_dir() => format_directory(sandbox, path),
        ["cat", path] => sandbox.read(path),
        _ => panic!("`{command}` is neither `cordc …` nor `cat PATH`"),
    };
    format!("$ {command}\n{}\n\n", output.trim_end())
}

fn format_run(run: &ProcessOutput) -> String {
    let mut text = run.stdout.clone();
    if !run.stderr.is_empty() {
        text += &format!("--- stderr\n{}", run.stderr);
    }
    match run.status {
        Some(0) => text,
        Some(status) => format!("{text}--- exit status {status}"),
        None => format!("{text}--- killed by a signal"),
    }
}

/// Prints the files under `directory`, except the vendored runtime. Binary files are only named.
fn format_directory(sandbox: &Sandbox, directory: &str) -> String {
    let is_vendored = |file: &str| file.contains("runtime/") || file.contains("vendor/");
    let mut text = String::new();
    for file in list_files(&sandbox.path(directory)).iter().filter(|file| !is_vendored(file)) {
        let path = format!("{directory}/{file}");
        text += &if file.ends_with(".bin") {
            format!("--- {path} (binary)\n")
        } else {
            format!("--- {path}\n{}", sandbox.read(&path))
        };
    }
    text
}

fn assert_transcript_matches(directory: &str, name: &str, transcript: &str) {
    let filtered = FILTERS.iter().fold(transcript.to_owned(), |text, (pattern, replacement)| {
        Regex::new(pattern).unwrap().replace_all(&text, *replacement).into_owned()
    });
    insta::with_settings!({
        snapshot_path => directory,
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, filtered);
    });
}
