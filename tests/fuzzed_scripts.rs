//! Seeded fuzzing of the parser, the checker and the formatter. `CORD_FUZZ_SEED` picks other inputs.

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use cord_model::{FileId, SourceFile, Sources};
use cord_syntax::Token;
use fastrand::Rng;

use crate::support::{get_repository_path, get_shared_path, list_files};

#[rustfmt::skip]
const EDGE_CASE_TOKENS: &[&str] = &[
    "0", "-1", "2147483648", "18446744073709551615", "1e308", "'😀'", "\"£\"", "\"\"", "b\"\\xff\"", "null", "_",
    "this", "new", "{}", "{0..2000000000}", "[]", "(1, 2)", "void", "var", "int?", "int[0]", "Set<void>", "Ok()",
    "\"", "'", "/*", "@", "\\", "\u{feff}", "\0", "\r", "é", ".5",
];
const TRIVIA: &[&str] = &["", " ", "\n", "\r\n\r\n", "\t", " /* a */ ", " // b\n", "\n/* c\n d */"];

/// Most mutations preserve valid syntax, so that they reach the checker and the formatter.
fn mutate_script(text: &str, random: &mut Rng) -> String {
    let tokens = cord_syntax::parse_script(FileId(0), text).tokens;
    let Some(&token) = random.choice(&tokens) else { return text.into() };
    let index = tokens.partition_point(|other| other.start < token.start);
    let same_kind_tokens: Vec<&Token> =
        tokens.iter().filter(|other| other.kind == token.kind).collect();
    let same_kind_token = **random.choice(&same_kind_tokens).unwrap();
    let choose_range = |from: Token, random: &mut Rng| {
        let rest = &tokens[tokens.partition_point(|other| other.start <= from.start)..];
        let mut ends = rest.iter().filter(|other| other.kind == from.kind);
        from.start as usize..ends.nth(random.usize(..2)).unwrap_or(&from).start as usize
    };
    let start = token.start as usize;
    let (range, new) = match random.u8(..12) {
        0..4 => (token.range(), &text[same_kind_token.range()]),
        4 => (token.range(), &text[random.choice(&tokens).unwrap().range()]),
        5 | 6 => (token.range(), *random.choice(EDGE_CASE_TOKENS).unwrap()),
        7 => (choose_range(token, random), ""),
        8 => (choose_range(token, random), &text[choose_range(same_kind_token, random)]),
        9 => (start..start, &text[choose_range(same_kind_token, random)]),
        _ => (
            index.checked_sub(1).map_or(0, |index| tokens[index].end as usize).min(start)..start,
            *random.choice(TRIVIA).unwrap(),
        ),
    };
    [&text[..range.start], new, &text[range.end..]].concat()
}

fn assert_front_end_invariants(text: &str) {
    let mut sources = Sources::default();
    let file = sources.add(SourceFile::new("fuzzed.cord".into(), text.into()));
    let parsed = [cord_syntax::parse_script(file, text)];
    let checked = cord_check::check_with_symbols(&sources, &parsed);
    let related = checked
        .diagnostics
        .iter()
        .flat_map(|diagnostic| &diagnostic.related)
        .map(|(span, _)| *span);
    let names = checked.symbols.references.iter().map(|(span, _)| *span);
    for span in checked
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.span.unwrap())
        .chain(related)
        .chain(names)
    {
        assert!(text.get(span.range()).is_some(), "{span:?} is not a valid range of the text");
    }
    let all_have_bodies = checked.program.machines.iter().all(|machine| machine.body.is_some());
    assert!(
        all_have_bodies || checked.has_errors(),
        "a machine has no body, but no error was reported"
    );
    if parsed[0].diagnostics.is_empty() {
        let formatted = cord_syntax::format_script(file, text).unwrap();
        assert!(
            cord_syntax::format_script(file, &formatted).unwrap() == formatted,
            "formatting is unstable"
        );
        assert_eq!(
            cord_syntax::parse_script(file, &formatted).comments.len(),
            parsed[0].comments.len()
        );
    }
}

fn fuzz_front_end(directories: &[String], iteration_count: usize, timeout: Duration) {
    let files = directories.iter().flat_map(|directory| {
        let names =
            list_files(directory.as_ref()).into_iter().filter(|name| name.ends_with(".cord"));
        names.map(move |name| std::fs::read_to_string(format!("{directory}/{name}")).unwrap())
    });
    let seeds: Vec<String> = files.filter(|text| text.len() < 12_000).collect();
    let mut random =
        Rng::with_seed(std::env::var("CORD_FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let (start_time, mut failure_count) = (Instant::now(), 0);
    for _ in (0..iteration_count).take_while(|_| start_time.elapsed() < timeout) {
        let seed = random.choice(&seeds).unwrap().clone();
        let text = (0..random.usize(1..5)).fold(seed, |text, _| mutate_script(&text, &mut random));
        if catch_unwind(|| assert_front_end_invariants(&text)).is_err() {
            let path = format!("{}/fuzzed-{}.cord", env!("CARGO_TARGET_TMPDIR"), random.u32(..));
            std::fs::write(&path, text).unwrap();
            println!("the failing input is saved in {path}");
            failure_count += 1;
        }
    }
    assert_eq!(failure_count, 0);
}

#[test]
fn mutants_of_examples_never_crash_the_front_end() {
    fuzz_front_end(
        &[get_repository_path("examples"), get_repository_path("crates/cord-syntax/tests")],
        200,
        Duration::MAX,
    );
}

#[test]
#[ignore = "takes 15 seconds"]
fn mutants_of_the_repositorys_scripts_never_crash_the_front_end() {
    fuzz_front_end(
        &["examples", "crates", "tests"].map(get_repository_path),
        usize::MAX,
        Duration::from_secs(15),
    );
}

#[test]
#[ignore = "reads ../shared, and takes 15 seconds"]
fn mutants_of_corpus_scripts_never_crash_the_front_end() {
    fuzz_front_end(
        &[get_shared_path("corpus"), get_shared_path("models")],
        usize::MAX,
        Duration::from_secs(15),
    );
}
