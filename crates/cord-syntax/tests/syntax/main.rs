mod formatting;
mod limits;
mod positions;
mod syntax_errors;
#[allow(dead_code, reason = "shared with the tests of the language server")]
mod token_mutations;
mod trees;

use std::path::{Path, PathBuf};

use cord_model::{FileId, SourceFile};
use cord_syntax::ParsedScript;

const EVERY_FORM: &str = include_str!("every_form.cord");

fn parse_text(text: &str) -> ParsedScript {
    cord_syntax::parse_script(FileId(0), text)
}

/// Returns each diagnostic of `text`, formatted as `line:column: message; hint`.
fn collect_errors(text: &str) -> Vec<String> {
    let file = SourceFile::new(String::new(), text.into());
    let format_diagnostic = |diagnostic: cord_model::Diagnostic| {
        let (line, column) = (
            file.find_line(diagnostic.get_span().start),
            file.find_column(diagnostic.get_span().start),
        );
        let hints: String = diagnostic.hints.iter().map(|hint| format!("; {hint}")).collect();
        format!("{line}:{column}: {}{hints}", diagnostic.message)
    };
    parse_text(text).diagnostics.into_iter().map(format_diagnostic).collect()
}

/// Returns the path and text of each script under `directory`, which is relative to the repository
/// root.
fn read_scripts(directory: &str) -> Vec<(PathBuf, String)> {
    let mut pending = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(directory)];
    let mut scripts = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() && !path.ends_with("target") {
            pending.extend(
                path.read_dir()
                    .expect("a readable directory")
                    .map(|entry| entry.expect("an entry").path()),
            );
        } else if path.extension().is_some_and(|extension| extension == "cord") {
            let text = std::fs::read_to_string(&path).expect("a script");
            scripts.push((path, text));
        }
    }
    assert!(!scripts.is_empty(), "no scripts in {directory}");
    scripts.sort();
    scripts
}
