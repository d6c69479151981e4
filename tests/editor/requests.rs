use serde_json::{Value, json};

use super::client::Editor;
use super::{CONFIG, MODEL, NO_DIAGNOSTICS, start_editor};

fn send_position_request(
    editor: &mut Editor,
    method: &str,
    marked: &str,
    mut parameters: Value,
) -> Result<Value, String> {
    parameters["position"] = editor.find_position("model.cord", marked);
    editor.send_document_request(method, "model.cord", parameters)
}

#[test]
fn hover_shows_signatures_documentation_and_switches() {
    let mut editor = start_editor();
    for (marked_text, parts) in [
        ("(P$ut(1)", ["Put(int key)", "Stores one more."]),
        ("return $keys", ["Set<int> keys", "```cord"]),
        ("Strat$egy", ["switch Strategy", "`LongTests`"]),
    ] {
        let hover = send_position_request(&mut editor, "hover", marked_text, json!({})).unwrap();
        assert!(
            parts.iter().all(|part| hover["contents"]["value"].as_str().unwrap().contains(part)),
            "{hover}"
        );
    }
    editor.shut_down();
}

#[test]
fn definitions_references_and_renames_cross_files() {
    let mut editor = start_editor();
    editor.open_document("config.cord", CONFIG);
    let definition =
        send_position_request(&mut editor, "definition", "; S$ize", json!({})).unwrap();
    assert_eq!(definition["uri"], editor.get_uri("config.cord"));
    assert_eq!(definition["range"]["start"], editor.find_position("config.cord", "Store.$Size"));
    for (includes, count) in [(true, 3), (false, 2)] {
        let context = json!({ "context": { "includeDeclaration": includes } });
        assert_eq!(
            send_position_request(&mut editor, "references", "; S$ize", context)
                .unwrap()
                .as_array()
                .unwrap()
                .len(),
            count
        );
    }
    let mut rename = |marked_text, name| {
        send_position_request(&mut editor, "rename", marked_text, json!({ "newName": name }))
    };
    assert!(rename("; S$ize", "two words").unwrap_err().contains("not a name"));
    assert!(rename("|| W$hole", "Suite").unwrap_err().contains("clash"));
    assert!(rename("<int> k$eys", "key").unwrap_err().contains("clash"));
    let changes = rename("; S$ize", "Length").unwrap()["changes"].take();
    for file in ["config.cord", "model.cord"] {
        for edit in changes[editor.get_uri(file)].as_array().unwrap().iter().rev() {
            editor.apply_change(file, json!({ "range": edit["range"], "text": edit["newText"] }));
        }
    }
    assert_eq!(editor.wait_for_diagnostics("model.cord", |_| true), NO_DIAGNOSTICS);
    assert!(
        editor
            .send_document_request("documentSymbol", "model.cord", json!({}))
            .unwrap()
            .to_string()
            .contains("Length")
    );
    editor.shut_down();
}

#[test]
fn completion_depends_on_context_in_incomplete_code() {
    let mut editor = start_editor();
    for (old, new, expected, unexpected) in [
        ("; Size) || Whole\n}", "; S$", "Size", "keys"),
        ("|| Whole", "|| $", "Whole", "Main"),
        ("from Main", "from $", "Main", "Whole"),
        ("Suite() : Main", "Suite() : $", "Main", "Whole"),
        ("Suite() : Main", "Suite() : Main where Test$", "TestEnabled", "Put"),
        ("Suite() : Main", "Suite() : Main where TestEnabled = $", "false", "Put"),
        ("where Strategy = \"ShortTests\"", "where $", "Strategy", "Scope"),
        ("\"ShortTests\"", "$", "\"LongTests\"", "true"),
        ("\"ShortTests\"", "\"Lo$\"", "LongTests", "true"),
        ("\"ShortTests\"", "\"Separating\", Faults = \"$", "Whole", "Put"),
        ("construct model program", "construct $", "model program", "Put"),
        ("keys.Add(key);", "keys.$", "Contains", "ContainsKey"),
        ("keys.Add(key);", "require k$", "key", "Whole"),
        ("return keys.Count;", "if ($", "keys", "key"),
        ("return keys.Count;", "var mode = Mode.$", "Write", "keys"),
        ("return keys.Count;", "Map<int, Pair[2]> all; all[1][0].$", "Left", "Count"),
        ("return keys.Count;", "Pair? pair; pair.Value.Right.Keys.$", "Contains", "Keys"),
        ("return keys.Count;", "Pair? pair; pair?.$", "Right", "HasValue"),
        ("return keys.Count;", "capture $", "Fits", "keys"),
        ("from Main", "$", "from", "Put"),
        ("from Main", "where Scope = \"$", "Store", "Put"),
        ("cases where", "cases $ where", "for", "Put"),
        ("Suite() : Main", "Suite() : Main $", "where", "Put"),
        ("|| Whole\n}", "| $", "Put", "config"),
        ("rule int Size()", "rule $", "Size", "Whole"),
        ("machine Suite", "config More : Main { switch $ }\nmachine Suite", "StepBound", "Put"),
        ("machine Suite", "mac$\nmachine Suite", "machine", "Put"),
    ] {
        let marked = MODEL.replace(old, new);
        editor.replace_text("model.cord", &marked.replace('$', ""));
        let items = send_position_request(&mut editor, "completion", &marked, json!({})).unwrap();
        let labels: Vec<_> =
            items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect();
        assert!(labels.contains(&expected) && !labels.contains(&unexpected), "{new}: {labels:?}");
    }
    editor.shut_down();
}

#[test]
fn the_outline_lists_declarations_and_members() {
    let mut editor = start_editor();
    let symbols = editor.send_document_request("documentSymbol", "model.cord", json!({})).unwrap();
    let names = |symbols: &Value| {
        symbols.as_array().unwrap().iter().map(|symbol| symbol["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(names(&symbols), ["Store", "Whole", "Suite"]);
    assert_eq!(names(&symbols[0]["children"]), ["keys", "Put", "Size"]);
    editor.shut_down();
}

#[test]
fn semantic_tokens_distinguish_keywords_from_names() {
    let mut editor = start_editor();
    editor.replace_text(
        "model.cord",
        "/* 😀 */ const int from = 1;\nmachine M() : Main { Put(from) }",
    );
    let tokens =
        editor.send_document_request("semanticTokens/full", "model.cord", json!({})).unwrap();
    let expected = [
        [0, 9, 5, 0, 0],
        [0, 6, 3, 1, 0],
        [0, 4, 4, 13, 3],
        [1, 0, 7, 0, 0],
        [0, 8, 1, 3, 1],
        [0, 6, 4, 2, 0],
        [0, 7, 3, 4, 0],
        [0, 4, 4, 13, 2],
    ];
    assert_eq!(tokens["data"], json!(expected.concat()));
    editor.shut_down();
}

#[test]
fn formatting_skips_a_script_with_syntax_errors() {
    let mut editor = start_editor();
    let options = json!({ "options": { "tabSize": 4, "insertSpaces": true } });
    editor.replace_text("model.cord", "handle  A");
    assert_eq!(
        editor.send_document_request("formatting", "model.cord", options.clone()),
        Ok(Value::Null)
    );
    editor.replace_text("model.cord", "handle  A;");
    let range = json!({ "start": editor.find_position("model.cord", "$handle"), "end": editor.find_position("model.cord", ";$") });
    assert_eq!(
        editor.send_document_request("formatting", "model.cord", options),
        Ok(json!([{ "range": range, "newText": "handle A;\n" }]))
    );
    editor.shut_down();
}
