use cord_syntax::TokenKind::{GroupClose, GroupOpen};
use serde_json::{Value, json};

use super::client::Editor;
use super::token_mutations::generate_mutations;
use super::{CONFIG, MODEL, NO_DIAGNOSTICS, start_editor};
use crate::support::{Sandbox, get_repository_path, list_files};

pub fn contains_message(diagnostics: &[Value], text: &str) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic["message"].as_str().unwrap().contains(text))
}

#[test]
fn misspelling_is_reported_on_change_with_a_quick_fix() {
    let mut editor = start_editor();
    let diagnostics = editor.replace_text("model.cord", &MODEL.replace("|| Whole", "|| Whoel"));
    let range = json!({ "start": editor.find_position("model.cord", "$Whoel"), "end": editor.find_position("model.cord", "Whoel$") });
    assert!(
        diagnostics.len() == 1
            && diagnostics[0]["range"] == range
            && contains_message(&diagnostics, "did you mean `Whole`"),
        "{diagnostics:?}"
    );
    let fixes = editor
        .send_document_request(
            "codeAction",
            "model.cord",
            json!({ "range": range, "context": { "diagnostics": [] } }),
        )
        .unwrap();
    let edit = &fixes[0]["edit"]["changes"][editor.get_uri("model.cord")][0];
    assert_eq!(
        editor
            .apply_change("model.cord", json!({ "range": edit["range"], "text": edit["newText"] })),
        NO_DIAGNOSTICS
    );
    editor.shut_down();
}

#[test]
fn unsaved_buffers_override_their_files() {
    let mut editor = start_editor();
    editor.open_document("config.cord", &CONFIG.replace("config Main", "config Other"));
    editor
        .wait_for_diagnostics("model.cord", |diagnostics| contains_message(diagnostics, "`Main`"));
    editor.send_notification(
        "textDocument/didClose",
        json!({ "textDocument": { "uri": editor.get_uri("config.cord") } }),
    );
    editor.wait_for_diagnostics("model.cord", <[_]>::is_empty);
    editor.shut_down();
}

#[test]
fn created_changed_and_deleted_files_are_detected() {
    let mut editor = start_editor();
    editor.wait_for_diagnostics("model.cord", <[_]>::is_empty);
    editor.sandbox.write("the twin.cord", "machine Whole() : Main { Size }");
    let diagnostics = editor.wait_for_diagnostics("the twin.cord", |diagnostics| {
        contains_message(diagnostics, "`Whole`")
    });
    assert_eq!(
        diagnostics[0]["relatedInformation"][0]["location"]["uri"],
        editor.get_uri("model.cord")
    );
    editor.sandbox.write("the twin.cord", b"\xff\xfe");
    editor.wait_for_diagnostics("the twin.cord", |diagnostics| {
        contains_message(diagnostics, "UTF-8")
    });
    std::fs::remove_file(editor.sandbox.path("the twin.cord")).unwrap();
    editor.wait_for_diagnostics("the twin.cord", <[_]>::is_empty);
    editor.shut_down();
}

#[test]
#[cfg(unix)]
fn a_broken_link_hides_no_other_script() {
    let mut editor = start_editor();
    std::os::unix::fs::symlink("nowhere", editor.sandbox.path("link.cord")).unwrap();
    editor.wait_for_diagnostics("link.cord", |diagnostics| {
        contains_message(diagnostics, "cannot read")
    });
    assert_eq!(editor.replace_text("model.cord", MODEL), NO_DIAGNOSTICS);
    editor.shut_down();
}

#[test]
fn directories_are_separate_scopes() {
    let mut editor = start_editor();
    editor.open_document("other one/model.cord", MODEL);
    let diagnostics = editor.wait_for_diagnostics("other one/model.cord", |_| true);
    assert!(
        contains_message(&diagnostics, "`Main`") && !contains_message(&diagnostics, "`Whole` is"),
        "{diagnostics:?}"
    );
    assert_eq!(editor.replace_text("model.cord", MODEL), NO_DIAGNOSTICS);
    editor.shut_down();
}

#[test]
fn positions_are_right_in_each_encoding_and_in_the_terminal() {
    let text = "const int A = 1;\r\nconst string B = \"£😀\"; const int C = Zzz;\r\n";
    for (encoding, column) in [("utf-8", 41), ("utf-16", 38), ("utf-32", 37)] {
        let mut editor = Editor::start(Sandbox::with_script(text), encoding);
        editor.open_document("model.cord", text);
        let range = editor.wait_for_diagnostics("model.cord", |_| true)[0]["range"].clone();
        assert_eq!(range["start"], json!({ "line": 1, "character": column }));
        assert_eq!(
            editor.apply_change("model.cord", json!({ "range": range, "text": "A" })),
            NO_DIAGNOSTICS
        );
        editor
            .sandbox
            .run_cordc(&["check", "--message-format", "short"])
            .assert_output_contains("model.cord:2:38:");
        editor.shut_down();
    }
}

#[test]
fn malformed_and_unknown_requests_are_rejected() {
    let mut editor = start_editor();
    editor.send_notification("textDocument/didChange", json!({ "textDocument": 3 }));
    assert!(
        editor.send_document_request("hover", "model.cord", json!({ "position": "here" })).is_err()
    );
    assert!(editor.send_request("cord/unheardOf", json!({})).is_err());
    let out_of_range = json!({ "position": { "line": 9999, "character": 9999 } });
    assert_eq!(
        editor.send_document_request("hover", "model.cord", out_of_range.clone()),
        Ok(Value::Null)
    );
    assert_eq!(
        editor.send_document_request("hover", "unopened/a.cord", out_of_range),
        Ok(Value::Null)
    );
    editor.shut_down();
}

/// Deletes each token, and swaps each with the next. The server must not crash. Returns the
/// mutations whose first syntax error is neither on their line nor on an adjacent token's line.
/// Brackets around behaviors are exempt: the text is valid until the matching bracket is expected.
fn find_misplaced_errors(name: &str, text: &str, editor: &mut Editor) -> Vec<String> {
    let tokens = cord_syntax::parse_script(Default::default(), text).tokens;
    let mut misplaced = Vec::new();
    for mutation in generate_mutations(text, &tokens) {
        let index = mutation.token_indices.start;
        let diagnostics = editor.replace_text(name, &mutation.text);
        let position =
            json!({ "position": { "line": mutation.line - 1, "character": index % 40 } });
        let method = ["completion", "hover", "documentSymbol", "semanticTokens/full"][index % 4];
        editor.send_document_request(method, name, position).unwrap();
        let mut touched = tokens[mutation.token_indices].iter().map(|token| token.kind);
        let regroups = touched.any(|kind| matches!(kind, GroupOpen | GroupClose))
            || text[tokens[index].range()] == *")" && tokens[index + 1].kind == GroupClose;
        if regroups
            || cord_syntax::parse_script(Default::default(), &mutation.text).diagnostics.is_empty()
        {
            continue;
        }
        let error = diagnostics.iter().find(|diagnostic| diagnostic["severity"] == 1).unwrap();
        let start = &error["range"]["start"];
        if !mutation.adjacent_lines.contains(&(start["line"].as_u64().unwrap() as u32 + 1)) {
            misplaced.push(format!("{name}:{}: {start} {}", mutation.line, error["message"]));
        }
    }
    editor.replace_text(name, text);
    misplaced
}

#[test]
fn token_mutation_is_reported_at_its_location() {
    let mut editor = start_editor();
    assert_eq!(find_misplaced_errors("model.cord", MODEL, &mut editor), [""; 0]);
    editor.shut_down();
}

#[test]
#[ignore = "makes thousands of edits"]
fn token_mutations_of_examples_are_reported_at_their_locations() {
    let examples = get_repository_path("examples");
    let scripts: Vec<_> =
        list_files(examples.as_ref()).into_iter().filter(|file| file.ends_with(".cord")).collect();
    assert!(!scripts.is_empty());
    let mut editor = Editor::start(Sandbox::from_directory(&examples), "utf-16");
    let mut misplaced = Vec::new();
    for name in scripts {
        let text = editor.sandbox.read(&name);
        editor.open_document(&name, &text);
        misplaced.extend(find_misplaced_errors(&name, &text, &mut editor));
    }
    assert!(misplaced.is_empty(), "{}", misplaced.join("\n"));
    editor.shut_down();
}
