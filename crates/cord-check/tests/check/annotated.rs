//! Each file in `fixtures` produces exactly the diagnostics annotated on its lines, as
//! `//~ error: part of the message`, with ` => text` after it for the suggested replacement.

use std::fs;

use cord_model::{Diagnostic, SourceFile};

pub fn load_fixtures() -> Vec<(String, String)> {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/check/fixtures");
    let read =
        |path: std::path::PathBuf| (path.display().to_string(), fs::read_to_string(path).unwrap());
    let mut fixtures: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| read(entry.unwrap().path())).collect();
    fixtures.sort();
    fixtures
}

fn matches_annotation(diagnostic: &Diagnostic, annotation: &str) -> bool {
    let (severity, rest) = annotation.trim().split_once(": ").unwrap();
    let (message, replacement) =
        rest.split_once(" => ").map_or((rest, None), |(left, right)| (left, Some(right)));
    diagnostic.is_error() == (severity == "error")
        && diagnostic.message.contains(message)
        && (replacement.is_none() || diagnostic.replacement.as_deref() == replacement)
}

#[test]
fn fixtures_produce_their_annotated_diagnostics() {
    let mut failures = Vec::new();
    for (path, text) in load_fixtures() {
        let file = SourceFile::new(path, text.clone());
        let mut found = crate::check_script(&text).diagnostics;
        for (number, line) in (1..).zip(text.lines()) {
            for annotation in line.split("//~").skip(1) {
                match found.iter().position(|diagnostic| {
                    file.find_line(diagnostic.span.unwrap().start) == number
                        && matches_annotation(diagnostic, annotation)
                }) {
                    Some(index) => drop(found.remove(index)),
                    None => failures.push(format!("{}:{number}: missing{annotation}", file.name())),
                }
            }
        }
        for diagnostic in found {
            let line = file.find_line(diagnostic.span.unwrap().start);
            failures.push(format!(
                "{}:{line}: unexpected {} {:?}",
                file.name(),
                diagnostic.message,
                diagnostic.replacement
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
