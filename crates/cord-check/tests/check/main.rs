//! Tests of the checker through its public interface.
#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod annotated;
mod limits;
mod mutations;
mod projects;
mod switches;
mod symbols;

use cord_check::Checked;
use cord_model::{SourceFile, Sources};
use cord_syntax::ParsedScript;

fn parse_files(files: &[(&str, &str)]) -> (Sources, Vec<ParsedScript>) {
    let mut sources = Sources::default();
    let mut parse = |(name, text): &(&str, &str)| {
        cord_syntax::parse_script(
            sources.add(SourceFile::new(name.to_string(), text.to_string())),
            text,
        )
    };
    let parsed = files.iter().map(&mut parse).collect();
    (sources, parsed)
}

fn check_with_overrides(text: &str, overrides: &[(&str, &str)]) -> Checked {
    let (sources, parsed) = parse_files(&[("a.cord", text)]);
    let owned = |&(name, value): &(&str, &str)| (name.to_owned(), value.to_owned());
    cord_check::check(&sources, &parsed, &overrides.iter().map(owned).collect::<Vec<_>>())
}

fn check_script(text: &str) -> Checked {
    check_with_overrides(text, &[])
}

fn list_messages(checked: &Checked) -> Vec<&str> {
    checked.diagnostics.iter().map(|diagnostic| diagnostic.message.as_str()).collect()
}
