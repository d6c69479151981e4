use cord_model::SourceFile;

use crate::token_mutations::generate_mutations;
use crate::{collect_errors, parse_text, read_scripts};

#[test]
fn each_syntax_error_is_reported_once() {
    let text = r#"machin A() : C { X }
config C
{
    action void Put(int);
    swich X = 1;
}
model M
{
    int total
    rule Put(int key
    {
        total = ;
    }
    rule Get()
    {
        if (total = 1) { total++; }
        total = "a\q" + 1;
        total = 99999999999999999999;
        total = “a”;
    }
}
machine B() : C { X; | ; Y }
machine D() : C { X("a) }
/* the end"#;
    let expected = [
        "1:1: expected a declaration such as `config`, `machine` or `model`, found `machin`; did you mean `machine`?",
        "4:24: expected a name, found `)`",
        "5:5: expected `}`, `action`, `domain`, `bound` or `switch`, found `swich`; did you mean `switch`?",
        "9:14: expected `(`, `,`, `;`, `=>` or `=`, found `rule`; add `;` here",
        "12:17: expected an expression, found `;`",
        "16:19: expected `)` or an operator, found `=`; use `==` to compare; an assignment must be a separate statement",
        "17:17: invalid escape `\\q`; write `\\\\` for a backslash, or `\\u0041` for a character by its code point",
        "18:17: this number is too large; an integer has at most 64 bits",
        "19:17: unexpected character `“` (U+201C); use straight quotes",
        "22:24: expected a behavior, found `;`",
        "23:21: unterminated string literal; end it with `\"` on the same line",
    ];
    assert_eq!(collect_errors(text), expected);
    assert_eq!(
        collect_errors("handle A; /* the end"),
        ["1:11: unterminated block comment; end it with `*/`"]
    );
    assert_eq!(collect_errors("handle"), ["1:7: expected a name, found the end of the file"]);
}

#[test]
fn unclosed_bracket_on_earlier_line_is_labeled() {
    let text = "machine M() : C {\n (A(1) |\n B(2);\n C\n}";
    let related = &parse_text(text).diagnostics[0].related;
    assert_eq!(related[0].0.start as usize, text.find("(A").unwrap());
}

#[test]
fn machine_truncated_before_parameters_reports_one_error() {
    assert_eq!(collect_errors("config C {\nmachine M }").len(), 1);
}

#[test]
fn missing_brace_is_located_by_indentation() {
    let text =
        "model M\n{\n  rule A()\n  {\n    if (a)\n    {\n      b();\n    c();\n    d();\n  }\n}\n";
    assert!(
        matches!(&collect_errors(text)[..], [error] if error.starts_with("7:11: expected `}`"))
    );
    let text = "model M\n{\n  rule A()\n  {\n    if (a)\n      b();\n    }\n    d();\n  }\n}\n";
    assert!(
        matches!(&collect_errors(text)[..], [error] if error.starts_with("5:11: expected `{`"))
    );
}

/// Deletes each token, and swaps each token with the next. Asserts that the first syntax error is
/// on the line of the mutation or of an adjacent token.
fn assert_errors_are_adjacent_to_mutations(directory: &str) {
    let mut distant_errors = Vec::new();
    for (path, text) in read_scripts(directory) {
        for mutation in generate_mutations(&text, &parse_text(&text).tokens) {
            let Some(error) = parse_text(&mutation.text).diagnostics.into_iter().next() else {
                continue;
            };
            let line =
                SourceFile::new(String::new(), mutation.text).find_line(error.get_span().start);
            if !mutation.adjacent_lines.contains(&line) {
                distant_errors.push(format!(
                    "{}:{}: at {line}: {}",
                    path.display(),
                    mutation.line,
                    error.message
                ));
            }
        }
    }
    assert!(distant_errors.is_empty(), "{}", distant_errors.join("\n"));
}

#[test]
#[ignore = "reads ../shared"]
fn first_error_is_adjacent_to_mutated_token() {
    assert_errors_are_adjacent_to_mutations("../shared/models");
}
