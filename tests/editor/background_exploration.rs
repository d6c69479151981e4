//! The diagnostics and code lenses from background exploration.

use serde_json::{Value, json};

use super::client::Editor;
use super::diagnostics::contains_message;
use super::{MODEL, NO_DIAGNOSTICS, start_editor};

fn save_document(editor: &mut Editor, text: &str) {
    assert_eq!(editor.replace_text("model.cord", text), NO_DIAGNOSTICS);
    editor.send_notification(
        "textDocument/didSave",
        json!({ "textDocument": { "uri": editor.get_uri("model.cord") } }),
    );
}

/// Waits until the machine at `index` has been explored, and returns its code lens.
fn wait_for_lens(editor: &mut Editor, index: usize) -> Value {
    loop {
        let lens = editor.send_document_request("codeLens", "model.cord", json!({})).unwrap()
            [index]["command"]
            .take();
        if lens["title"] != "show graph" {
            return lens;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

#[test]
fn a_lens_counts_states_and_steps() {
    let mut editor = start_editor();
    let lens = wait_for_lens(&mut editor, 0);
    assert_eq!(lens["title"], "4 states, 12 steps");
    assert_eq!(lens["arguments"], json!([editor.get_uri("model.cord"), "Whole"]));
    editor.shut_down();
}

#[test]
fn error_state_is_reported_on_save_and_cleared_on_edit() {
    let mut editor = start_editor();
    let text = MODEL.replace("Set<int> keys;", "Set<int> keys;\n invariant keys.Count < 2;");
    save_document(&mut editor, &text);
    let diagnostics =
        editor.wait_for_diagnostics("model.cord", |diagnostics| !diagnostics.is_empty());
    assert_eq!(
        diagnostics[0]["range"]["start"]["line"],
        editor.find_position("model.cord", "$invariant")["line"]
    );
    assert!(
        contains_message(&diagnostics, "Put(1)") && contains_message(&diagnostics, "Put(2)"),
        "{diagnostics:?}"
    );
    assert_eq!(editor.replace_text("model.cord", &format!("{text} ")), NO_DIAGNOSTICS);
    editor.shut_down();
}

#[test]
fn empty_slices_dead_rules_and_undetermined_coverage_are_found() {
    let mut editor = start_editor();
    for (old, new, expected_text) in [
        ("(Put(1); Size)", "(Put(1); Size / 7)", "accept"),
        ("(Put(1); Size)", "(Put(1); (Size / 7)*)", "this step never happens"),
        ("(Put(1); Size)", "states { A { Size => A; } B { } }", "`B` of this table is unreachable"),
        ("rule int Size()", "rule Put(int key) { require key > 9; }\n rule int Size()", "never"),
        (
            "return keys.Count;",
            "either { return 1; } or { return 2; }",
            "AllowUndeterminedCoverage",
        ),
    ] {
        save_document(&mut editor, &MODEL.replace(old, new));
        editor.wait_for_diagnostics("model.cord", |diagnostics| {
            contains_message(diagnostics, expected_text)
        });
    }
    editor.shut_down();
}

#[test]
fn infinite_model_does_not_block_the_server() {
    let mut editor = start_editor();
    let text = MODEL
        .replace("keys.Add(key);", "count++;")
        .replace("Set<int> keys;", "Set<int> keys; long count;");
    editor.sandbox.replace_in_file("config.cord", "switch StateBound = 1000;", "");
    save_document(&mut editor, &text);
    assert!(contains_message(
        &editor.replace_text("model.cord", &text.replace("count++", "cuont++")),
        "`cuont`"
    ));
    save_document(&mut editor, &text);
    assert!(wait_for_lens(&mut editor, 0)["title"].as_str().unwrap().starts_with("at least"));
    editor.shut_down();
}

#[test]
fn an_error_state_of_an_infinite_model_is_found_once() {
    let mut editor = start_editor();
    let text = MODEL
        .replace("keys.Add(key);", "count += key;")
        .replace("Set<int> keys;", "Set<int> keys; long count; invariant count != 1;");
    editor.sandbox.replace_in_file("config.cord", "switch StateBound = 1000;", "");
    save_document(&mut editor, &(text + "machine Last() : Main { construct test cases for Size }"));
    wait_for_lens(&mut editor, 2);
    let diagnostics = editor.wait_for_diagnostics("model.cord", |diagnostics| {
        contains_message(diagnostics, "error state")
    });
    assert!(
        diagnostics.len() == 1 && contains_message(&diagnostics, "`Whole` reaches"),
        "{diagnostics:?}"
    );
    editor.shut_down();
}

#[test]
fn potentially_huge_suite_is_not_generated() {
    let mut editor = start_editor();
    let huge_suite = "machine Vast() : Main
        { construct test cases where Strategy = \"Complete\", ExtraStates = 40 for Whole }";
    save_document(&mut editor, &format!("{huge_suite}{MODEL}"));
    wait_for_lens(&mut editor, 2);
    assert_eq!(editor.wait_for_diagnostics("model.cord", |_| true), NO_DIAGNOSTICS);
    editor.shut_down();
}

#[test]
fn an_imported_file_is_read_again_when_it_changes() {
    let mut editor = start_editor();
    save_document(
        &mut editor,
        "config None { } machine M() : None { construct import where File = \"m.dot\" }",
    );
    editor.wait_for_diagnostics("model.cord", |diagnostics| contains_message(diagnostics, "m.dot"));
    editor.sandbox.write("draft", "digraph { __start0 -> a; a -> a [label=\"in/out\"]; }");
    std::fs::rename(editor.sandbox.path("draft"), editor.sandbox.path("m.dot")).unwrap();
    editor.wait_for_diagnostics("model.cord", <[_]>::is_empty);
    assert_eq!(wait_for_lens(&mut editor, 0)["title"], "1 state, 1 step");
    editor.shut_down();
}
