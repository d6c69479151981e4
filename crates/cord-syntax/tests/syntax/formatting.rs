use cord_model::FileId;
use cord_syntax::format_script;

use crate::{EVERY_FORM, parse_text, read_scripts};

fn format_text(text: &str) -> String {
    format_script(FileId(0), text).unwrap_or_else(|errors| panic!("{errors:?} in {text}"))
}

/// Returns the syntax tree of `text` without spans, and the comments.
fn extract_tree_and_comments(text: &str) -> (String, Vec<&str>) {
    let parsed = parse_text(text);
    let tree = format!("{:?}", parsed.script);
    let mut fragments = tree.split("Span { file");
    let first = fragments.next().into_iter();
    let tree =
        first.chain(fragments.filter_map(|fragment| Some(fragment.split_once('}')?.1))).collect();
    (tree, parsed.comments.iter().map(|span| text[span.range()].trim_end()).collect())
}

pub fn assert_formatting_preserves_tree(text: &str) {
    let formatted = format_text(text);
    assert!(
        extract_tree_and_comments(text) == extract_tree_and_comments(&formatted),
        "changed:\n{text}\n{formatted}"
    );
    assert_eq!(format_text(&formatted), formatted, "unstable for:\n{text}");
}

#[test]
fn every_form_is_already_formatted() {
    assert_eq!(format_text(EVERY_FORM), EVERY_FORM);
    let misformatted_lines: Vec<String> =
        EVERY_FORM.lines().map(|line| format!("\t{}  ", line.trim().replace(", ", " ,"))).collect();
    let text = misformatted_lines
        .join("\n")
        .replace("It parses ,", "It parses, ")
        .replace("\"a ,", "\"a, ");
    assert_eq!(format_text(&text), EVERY_FORM);
}

#[test]
fn braces_of_multiline_bodies_are_on_separate_lines() {
    let text = "\n\nhandle A;handle B;model M{\n\n  void F(){ // why\nif(a){x=- -1;y++;\n}else\n\
                if(b)\nif(c)\nz=1;\nelse\nz=2;\n\n\n/* last */\n\n}}// end";
    let expected = "\
handle A;
handle B;
model M
{
    void F()
    { // why
        if (a)
        {
            x = - -1;
            y++;
        }
        else
        if (b)
            if (c)
                z = 1;
            else
                z = 2;

        /* last */
    }
} // end
";
    assert_eq!(format_text(text), expected);
}

#[test]
fn members_are_split_into_lines_but_sequences_are_not() {
    let text = "config C{action void A();action void B();\n}model M{int a;rule A(){a++;}rule B(){}\n}\
                machine S():C{A;B\n}struct P{int x;int y;}";
    let expected = "\
config C
{
    action void A();
    action void B();
}
model M
{
    int a;
    rule A() { a++; }
    rule B() { }
}
machine S() : C
{
    A; B
}
struct P { int x; int y; }
";
    assert_eq!(format_text(text), expected);
}

#[test]
fn line_endings_and_byte_order_mark_are_preserved() {
    assert_eq!(
        format_text("\u{feff}handle  A; // a \r\nhandle B;"),
        "\u{feff}handle A; // a\r\nhandle B;\r\n"
    );
    assert_eq!(format_text(" \n"), "");
}

#[test]
fn formatting_fails_on_syntax_error() {
    assert!(format_script(FileId(0), "handle  A").is_err());
}

#[test]
fn formatting_preserves_trees_and_comments_of_repository_scripts() {
    for (_, text) in ["examples", "tests/corpus"].into_iter().flat_map(read_scripts) {
        assert_formatting_preserves_tree(&text);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn formatting_preserves_trees_and_comments_of_corpus_scripts() {
    for (_, text) in read_scripts("../shared/corpus") {
        assert_formatting_preserves_tree(&text);
    }
}
