//! Checks the snippets in the manual.

use std::path::Path;

use crate::support::{Sandbox, get_repository_path, list_files};

struct Snippet {
    /// `docs/page.md:line`.
    location: String,
    /// The info string after the opening fence.
    kind: String,
    text: String,
}

fn read_snippets(page: &str) -> Vec<Snippet> {
    let markdown = std::fs::read_to_string(get_repository_path(page)).unwrap();
    let (mut snippets, mut lines) = (Vec::new(), markdown.lines().zip(1..));
    while let Some((line, number)) = lines.next() {
        let Some(kind) = line.trim_start().strip_prefix("```") else { continue };
        let body = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
        let text = body.flat_map(|line| [line, "\n"]).collect();
        snippets.push(Snippet { location: format!("{page}:{number}"), kind: kind.into(), text });
    }
    snippets
}

fn find_snippets(kind: &str) -> Vec<Snippet> {
    let pages = list_files(Path::new(&get_repository_path("docs")))
        .into_iter()
        .map(|file| format!("docs/{file}"));
    let pages = pages.chain(["README.md".into()]);
    let pages = pages
        .filter(|page| page.ends_with(".md") && Path::new(&get_repository_path(page)).exists());
    let snippets: Vec<_> = pages
        .flat_map(|page| read_snippets(&page))
        .filter(|snippet| snippet.kind == kind)
        .collect();
    assert!(!snippets.is_empty(), "the manual has no `{kind}` snippet");
    snippets
}

#[test]
fn whole_scripts_pass_check() {
    let failures =
        find_snippets("cord").into_iter().filter_map(|Snippet { location, text, .. }| {
            let run = Sandbox::with_script(&text).run_cordc(&["check"]);
            (run.status != Some(0)).then(|| format!("{location}\n{}", run.stderr))
        });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn fragments_parse() {
    let templates = [
        "@",
        "machine M() : C {\n@}",
        "config C {\n@}",
        "model M {\n@}",
        "model M { rule A() {\n@} }",
    ];
    let parses = |text: &str| {
        let parsed = |template: &&str| {
            cord_syntax::parse_script(Default::default(), &template.replace('@', text))
        };
        templates
            .iter()
            .map(parsed)
            .any(|parsed| parsed.diagnostics.iter().all(|diagnostic| !diagnostic.is_error()))
    };
    let broken =
        find_snippets("cord,fragment").into_iter().filter(|snippet| !parses(&snippet.text));
    assert_eq!(broken.map(|snippet| snippet.location).collect::<Vec<_>>(), [""; 0]);
}

/// A snippet whose first line is `// PATH` is written there. A `console` snippet's commands are
/// run, and must print each of the lines below them, up to a `…`.
#[test]
fn the_tutorial_can_be_followed() {
    let sandbox = Sandbox::empty();
    let (mut directory, mut command_count) = (String::from("."), 0);
    for Snippet { kind, text, .. } in read_snippets("docs/tutorial.md") {
        if let Some((path, _)) = text.strip_prefix("// ").and_then(|rest| rest.split_once('\n')) {
            sandbox.write(&format!("{directory}/{path}"), &text);
        } else if kind == "diff" {
            let side = |sign: &str| text.lines().find_map(|line| line.strip_prefix(sign)).unwrap();
            sandbox.replace_in_file(&format!("{directory}/{}", side("@@ ")), side("-"), side("+"));
        }
        let sessions = text.split("$ ").skip(1).filter(|_| kind == "console");
        for (command, expected) in sessions.filter_map(|session| session.split_once('\n')) {
            let mut program = match &command.split(' ').collect::<Vec<_>>()[..] {
                ["cd", target] => {
                    directory = target.to_string();
                    continue;
                }
                ["cordc", ..] => sandbox.create_command(crate::support::CORDC),
                words => sandbox.create_command(words[0]),
            };
            program.args(command.split(' ').skip(1)).current_dir(sandbox.path(&directory));
            let mut run = crate::support::ProcessOutput::capture(&mut program);
            for line in expected.lines() {
                run = run.assert_output_contains(line.split('…').next().unwrap().trim());
            }
            assert_eq!(
                run.status == Some(0),
                !expected.contains("FAILED"),
                "{}",
                run.get_combined_output()
            );
            command_count += 1;
        }
    }
    assert!(command_count > 3);
}
