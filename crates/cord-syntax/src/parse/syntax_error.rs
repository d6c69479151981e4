//! Converts parser errors to diagnostics that state the expected and the found tokens.

use cord_model::{Diagnostic, FileId, Span};

use crate::MAX_NESTING;
use crate::token::{Kind, Token};

pub type ParseError = lalrpop_util::ParseError<u32, Kind, &'static str>;

/// The maximum number of syntax errors reported for one file.
pub const MAX_SYNTAX_ERRORS: usize = 100;

/// Sorts `diagnostics` by offset and keeps the first on each line. Later ones on the same line are
/// usually cascading errors.
pub fn deduplicate_diagnostics(text: &str, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.truncate(MAX_SYNTAX_ERRORS);
    diagnostics.sort_by_key(|diagnostic| diagnostic.get_span().start);
    diagnostics.dedup_by(|current, previous| {
        !text[previous.get_span().start as usize..current.get_span().start as usize]
            .contains(['\n', '\r'])
    });
    diagnostics
}

pub fn build_nesting_error(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("this code is nested more than {MAX_NESTING} deep"))
        .with_note("each bracket, and each operator of a chain such as `a + b + c`, adds one level")
        .with_hint("extract a part of it into a machine, a function or a variable")
}

/// Builds the diagnostic for `error`, with a hint or a replacement for common causes.
pub fn convert_parse_error(
    file: FileId,
    text: &str,
    tokens: &[Token],
    error: ParseError,
) -> Diagnostic {
    let (offset, expected) = match error {
        ParseError::UnrecognizedToken { token, expected } => (token.0, expected),
        ParseError::UnrecognizedEof { location, expected } => (location, expected),
        ParseError::ExtraToken { token } => (token.0, Vec::new()),
        ParseError::InvalidToken { location } => (location, Vec::new()),
        ParseError::User { .. } => (0, Vec::new()),
    };
    let expected: Vec<&str> = expected.iter().map(|terminal| terminal.trim_matches('"')).collect();
    let index = tokens.partition_point(|token| token.start < offset);
    let get_token_span = |token: &Token| Span { file, start: token.start, end: token.end };
    let previous = tokens[..index].last();
    let end_of_previous = previous.map_or(0, |token| token.end);
    let after_previous = Span { file, start: end_of_previous, end: end_of_previous };
    let expected_summary = summarize_expected(&expected);
    let Some(token) = tokens.get(index) else {
        return Diagnostic::error(
            after_previous,
            format!("expected {expected_summary}, found the end of the file"),
        );
    };
    let found = &text[token.range()];
    if token.kind == Kind::Invalid {
        return build_invalid_token_error(found, get_token_span(token));
    }
    let found_excerpt = match found
        .char_indices()
        .find(|&(byte_index, character)| byte_index > 40 || character.is_control())
    {
        Some((excerpt_end, _)) => format!("{}…", &found[..excerpt_end]),
        None => found.to_owned(),
    };
    let mut diagnostic = Diagnostic::error(
        get_token_span(token),
        format!("expected {expected_summary}, found `{found_excerpt}`"),
    );
    let begins_line = text[end_of_previous as usize..token.start as usize].contains(['\n', '\r']);
    // Report an unclosed bracket on the line that should have closed it.
    let is_unclosed =
        expected.iter().any(|terminal| terminal.ends_with(')')) && !expected.contains(&"name");
    if begins_line && is_unclosed {
        diagnostic.span = Some(after_previous);
    }
    if let Some(opener) = find_unclosed_bracket(&tokens[..index]).filter(|_| is_unclosed) {
        let is_on_earlier_line =
            text[opener.end as usize..diagnostic.get_span().start as usize].contains(['\n', '\r']);
        diagnostic.related.extend(
            is_on_earlier_line.then(|| (get_token_span(opener), "unclosed bracket".into())),
        );
    }
    let expects_semicolon = expected.iter().any(|terminal| terminal.ends_with(';'));
    if let Some(word) = find_similar_keyword(found, &expected) {
        diagnostic.hints.push(format!("did you mean `{word}`?"));
        diagnostic.replacement = Some(word.to_owned());
    } else if expects_semicolon
        && (begins_line || token.kind.is_closing_bracket())
        && previous.is_some_and(|token| {
            !token.kind.is_opening_bracket() && !text[token.range()].ends_with([';'])
        })
    {
        // Report the error on the line that lacks the semicolon, not on the next line.
        diagnostic.span = Some(after_previous);
        if begins_line && !token.kind.is_closing_bracket() && !token.kind.is_opening_bracket() {
            diagnostic.hints.push("add `;` here".into());
            diagnostic.replacement = Some(";".into());
        }
    } else if matches!(token.kind, Kind::Enum | Kind::Struct) && expected.contains(&"rule") {
        diagnostic.hints.push(format!("declare the `{found}` outside the model"));
    } else if token.kind == Kind::Assign && expected.contains(&"==") {
        diagnostic
            .hints
            .push("use `==` to compare; an assignment must be a separate statement".into());
    } else if found == "(" && previous.is_some_and(|token| &text[token.range()] == "!") {
        let hint = "`!` applies to one step; to exclude two, write `(!call A)* || (!call B)*`";
        diagnostic.hints.push(hint.into());
    } else if token.kind.is_keyword()
        && token.kind != Kind::Constant
        && expected_summary == "a name"
    {
        diagnostic.hints.push(format!("`{found}` is a keyword here; `@{found}` is a name"));
    }
    diagnostic
}

/// Returns the innermost unclosed bracket in `tokens`.
fn find_unclosed_bracket(tokens: &[Token]) -> Option<&Token> {
    let mut depth = 0;
    tokens.iter().rfind(|token| {
        depth += isize::from(token.kind.is_closing_bracket())
            - isize::from(token.kind.is_opening_bracket());
        depth < 0
    })
}

fn build_invalid_token_error(found: &str, span: Span) -> Diagnostic {
    let get_prefix_span = |length| Span { end: span.start + length, ..span };
    let (span, message, hint) = match found.as_bytes() {
        [b'/', b'*', ..] => (get_prefix_span(2), "unterminated block comment", "end it with `*/`"),
        [b'@', b'"', ..] => (get_prefix_span(2), "unterminated string literal", "end it with `\"`"),
        [b'"', ..] | [b'b', b'"', ..] => {
            (span, "unterminated string literal", "end it with `\"` on the same line")
        }
        [b'\'', ..] => (get_prefix_span(1), "unterminated character literal", "end it with `'`"),
        [b'$', b'"', ..] => {
            (span, "interpolated strings are not supported", "concatenate the parts with `+`")
        }
        _ => {
            let character = found.chars().next().unwrap_or_default();
            let message = format!(
                "unexpected character `{}` (U+{:04X})",
                character.escape_debug(),
                character as u32
            );
            let diagnostic = Diagnostic::error(span, message);
            return match character {
                '“' | '”' | '‘' | '’' => diagnostic.with_hint("use straight quotes"),
                '\0' => diagnostic.with_hint("save the file as UTF-8"),
                _ => diagnostic,
            };
        }
    };
    Diagnostic::error(span, message).with_hint(hint)
}

/// Returns the keyword in `expected` that is within a small edit distance of `found`.
fn find_similar_keyword<'a>(found: &str, expected: &[&'a str]) -> Option<&'a str> {
    let found = found.to_lowercase();
    let is_keyword = |word: &&str| {
        word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !matches!(*word, "name" | "number" | "quoted" | "mode" | "modifier")
    };
    let is_similar = |word: &&str| strsim::osa_distance(word, &found) <= word.len() / 4;
    (found.len() < 20).then(|| expected.iter().copied().filter(is_keyword).find(is_similar))?
}

/// Terminals that can begin an expression.
const EXPRESSION_STARTS: &[&str] = &[
    "name",
    "number",
    "quoted",
    "true",
    "(",
    "[",
    "{",
    "(.",
    "_",
    "++",
    "+",
    "-",
    "!",
    "~",
    "cast (",
    "type name",
    "type (",
    "new",
    "instances",
    "default",
    "mode",
    "lambda (",
    "var",
    "modifier",
];
/// Terminals that can begin a behavior.
const BEHAVIOR_STARTS: &[&str] = &[
    "name",
    "_",
    "...",
    "!",
    "group (",
    "(.",
    "{.",
    "call",
    "new",
    "let",
    "bind",
    "construct",
    "states",
];
const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "?", "??", "&", "&&", "^", "|", "||", "|||", "==", "<", ">", "<=",
    "<<", "->", "is", "switch", "with", "reduce", "repeat {", "+=",
];
/// Terminals that only extend a name or a type. They are rarely the missing token, so they are not
/// listed.
const SUFFIXES: &[&str] =
    &[".", "?.", "[", "++", "type .", "type <", "type ?", "type [", "type (", "modifier", "mode"];

fn summarize_expected(expected: &[&str]) -> String {
    let is_expected = |terminal| expected.contains(&terminal);
    let (category, covered): (_, &[&str]) = if expected.is_empty() || is_expected("machine") {
        return "a declaration such as `config`, `machine` or `model`".into();
    } else if is_expected("rule") {
        return "a variable, a function or a `rule`".into();
    } else if is_expected("foreach") {
        return "a statement".into();
    } else if is_expected("...") {
        (Some("a behavior"), BEHAVIOR_STARTS)
    } else if is_expected("not") {
        return "a pattern".into();
    } else if is_expected("number") {
        (Some("an expression"), EXPRESSION_STARTS)
    } else {
        (None, &[])
    };
    let has_operators = is_expected("*") || is_expected("||") || is_expected("?.");
    let is_operator = |terminal: &&str| {
        OPERATORS.contains(terminal)
            || matches!(*terminal, "(" | "..")
            || *terminal == ":" && is_expected("reduce")
    };
    let is_listed = |terminal: &&&str| {
        let is_omitted = has_operators && is_operator(terminal)
            || SUFFIXES.contains(terminal) && expected.len() > 1;
        !is_omitted && !covered.contains(terminal)
    };
    let mut words: Vec<String> = category.into_iter().map(String::from).collect();
    for word in expected.iter().filter(is_listed).map(|terminal| format_terminal(terminal)) {
        if !words.contains(&word) {
            words.push(word);
        }
    }
    if has_operators && category.is_none() {
        words.push("an operator".into());
    }
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} or {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

fn format_terminal(terminal: &str) -> String {
    match terminal {
        "name" => "a name".into(),
        "type name" => "a type".into(),
        "quoted" => "a string".into(),
        _ => format!("`{}`", terminal.rsplit(' ').next().unwrap_or(terminal)),
    }
}
