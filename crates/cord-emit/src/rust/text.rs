//! Helpers for formatting Rust source text.

use itertools::Itertools;

/// rustfmt's default `max_width`.
const MAX_LINE_WIDTH: usize = 100;

pub fn indent_lines(text: &str) -> String {
    let line = |line: &str| if line.is_empty() { "\n".into() } else { format!("    {line}\n") };
    text.lines().map(line).collect()
}

/// Formats `head {`, the indented `body`, and `}`.
pub fn format_block(head: &str, body: &str) -> String {
    if body.is_empty() {
        format!("{head} {{}}\n")
    } else {
        format!("{head} {{\n{}}}\n", indent_lines(body))
    }
}

/// Formats a method signature followed by `terminator`, wrapped as rustfmt would. `result` may be
/// empty.
pub fn format_method_signature(
    name: &str,
    parameters: &[String],
    result: &str,
    terminator: &str,
) -> String {
    let result = if result.is_empty() { String::new() } else { format!(" -> {result}") };
    let line = format!("{name}({}){result}{terminator}", parameters.join(", "));
    if "    ".len() + line.len() <= MAX_LINE_WIDTH {
        return line;
    }
    let lines = parameters.iter().map(|parameter| format!("    {parameter},\n")).join("");
    format!("{name}(\n{lines}){result}{terminator}")
}

/// Formats user-supplied `text` as comment lines. Characters that could end the comment or reorder
/// the source are escaped.
pub fn format_comment(text: &str) -> String {
    let mut lines = vec![String::from("//")];
    for word in text.split_whitespace().map(escape_unprintable) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < MAX_LINE_WIDTH || line == "//" => {
                line.extend([" ", &word]);
            }
            _ => lines.push(format!("// {word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// Formats a doc comment line that quotes user-supplied `text` as code.
pub fn format_code_doc_comment(text: &str) -> String {
    format!("/// `{}`\n", escape_unprintable(text).replace('`', "'"))
}

fn escape_unprintable(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\'' | '\\' => character.to_string(),
        _ => character.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}

/// Formats a tuple of types or of values.
pub fn format_tuple(items: impl IntoIterator<Item = String>) -> String {
    match &Vec::from_iter(items)[..] {
        [only] => format!("({only},)"),
        items => format!("({})", items.join(", ")),
    }
}

/// Returns `count` names: `stem_0`, `stem_1` and so on.
pub fn generate_numbered_names(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{stem}_{index}")).collect()
}
