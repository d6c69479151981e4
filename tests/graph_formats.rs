//! The DOT, Mermaid and HTML output of `cordc explore`.

use std::process::Command;

use crate::support::{CORDC, ProcessOutput, Sandbox, get_repository_path};

const SPECIAL_CHARACTERS: &str = r#"
config Main { action void Say(string text); action event void Heard(); }
machine Talk() : Main { Say("\"]; x -> y \\N &lt; </script> `a` %% |*b*"); Heard }
"#;

fn render_graph(format: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with_script(SPECIAL_CHARACTERS);
    sandbox.run_cordc(&["explore", "--format", format, "-o", "picture"]).assert_success();
    let text = sandbox.read("picture");
    (sandbox, text)
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_shows_special_characters_verbatim() {
    let (sandbox, _) = render_graph("dot");
    let drawn = ProcessOutput::capture(sandbox.create_command("dot").args(["-Tjson", "picture"]))
        .assert_success();
    let drawn: serde_json::Value = serde_json::from_str(&drawn.stdout).unwrap();
    let operations =
        drawn["edges"].as_array().unwrap().iter().filter_map(|edge| edge["_ldraw_"].as_array());
    let texts: Vec<_> =
        operations.flatten().filter_map(|operation| operation["text"].as_str()).collect();
    assert_eq!(texts, [r#"Say("\"]; x -> y \\N &lt; </script> `a` %% |*b*")"#, "event Heard"]);
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_reads_a_long_label_and_writes_none_that_xml_forbids() {
    let long = "x".repeat(20_000);
    let sandbox =
        Sandbox::with_script(&SPECIAL_CHARACTERS.replace("|*b*", &format!("\\uFFFF{long}")));
    sandbox.run_cordc(&["explore", "--format", "dot", "-o", "picture"]).assert_success();
    let read =
        ProcessOutput::capture(sandbox.create_command("dot").args(["-Tdot_json", "picture"]))
            .assert_success();
    read.assert_output_contains(&long).assert_output_lacks("\u{ffff}");
}

#[test]
fn mermaid_markup_characters_are_escaped() {
    let (_, text) = render_graph("mermaid");
    assert!(
        text.contains("s1 -.->|\"event Heard\"| s2") && text.contains("s2(((\"S2\")))"),
        "{text}"
    );
    let label = text.split("s0 -->|\"").nth(1).unwrap().split("\"| s1").next().unwrap();
    assert!(
        label.starts_with("Say(#34;")
            && !label.contains(['"', '<', '>', '&', '`', '%', '|', '*', '\\']),
        "{label}"
    );
}

#[test]
fn html_is_self_contained_and_escapes_script_tags() {
    let (_, page) = render_graph("html");
    assert_eq!(page.matches("</script").count(), 3);
    assert!(page.contains("\\u003c/script>") && !page.contains(" src=") && !page.contains("<link"));
}

#[test]
fn a_mealy_machine_survives_a_round_trip_through_dot() {
    let sandbox = Sandbox::empty();
    let label = r"c:\\new / Hello & Cert\nGET / / a/b\nx &#47; y / Alert &#47; Closed\nempty /";
    sandbox.write("first.dot", format!("digraph {{ a -> a [label=\"{label}\"] }}"));
    sandbox
        .run_cordc(&["explore", "first.dot", "--format", "dot", "-o", "second.dot"])
        .assert_success();
    let list_tests = |file| {
        sandbox
            .run_cordc(&["suite", file])
            .assert_success()
            .assert_output_contains("4 steps")
            .stdout
    };
    assert_eq!(list_tests("first.dot"), list_tests("second.dot"));
}

#[test]
fn highlights_require_html_format() {
    let sandbox = Sandbox::with_script(SPECIAL_CHARACTERS);
    sandbox
        .run_cordc(&["explore", "--tests", "Talk"])
        .assert_exit_code(2)
        .assert_output_contains("add `--format html`");
    sandbox.write("trace.json", "{\"steps\": [");
    let refused = sandbox.run_cordc(&["explore", "--format", "html", "--trace", "trace.json"]);
    refused
        .assert_exit_code(2)
        .assert_output_contains("cannot show `trace.json`: the graph file is truncated at line 1");
    let overwriting_arguments =
        ["explore", "model.cord", "--format", "html", "--trace", "trace.json", "-o", "trace.json"];
    sandbox
        .run_cordc(&overwriting_arguments)
        .assert_exit_code(2)
        .assert_output_contains("is an input");
}

#[test]
#[ignore = "needs Chromium, and `npm ci` in crates/cord-formats/viewer"]
fn the_viewer_works_in_chromium() {
    let mut npm = Command::new("npm");
    npm.current_dir(get_repository_path("crates/cord-formats/viewer")).env("CORDC", CORDC);
    ProcessOutput::capture(npm.arg("test")).assert_success();
}
