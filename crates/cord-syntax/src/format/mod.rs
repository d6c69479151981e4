//! The formatter. It changes only whitespace, so no comment or token can be lost.
//!
//! It indents lines, spaces tokens, and positions the braces of multiline bodies. It preserves the
//! author's line breaks in long behaviors and expressions, because they show logical grouping.

mod indentation;
mod spacing;

use crate::parse_script;
use crate::token::{Kind, Token};
use cord_model::{Diagnostic, FileId, Span};
use indentation::Indentation;

/// Returns the formatted `text`, or its syntax errors.
pub fn format_script(file: FileId, text: &str) -> Result<String, Vec<Diagnostic>> {
    let parsed = parse_script(file, text);
    if !parsed.diagnostics.is_empty() {
        return Err(parsed.diagnostics);
    }
    let formatted = format_tokens(text, &parsed.tokens, &parsed.comments);
    let reparsed_tokens = parse_script(file, &formatted).tokens;
    let is_token_unchanged = |index: usize, token: &Token| {
        reparsed_tokens.get(index).is_some_and(|reparsed| {
            reparsed.kind == token.kind && formatted[reparsed.range()] == text[token.range()]
        })
    };
    match parsed.tokens.iter().enumerate().find(|&(index, token)| !is_token_unchanged(index, token))
    {
        None => Ok(formatted),
        Some((_, token)) => Err(vec![
            Diagnostic::error(
                Span { file, start: token.start, end: token.end },
                "formatting would change how this token is parsed",
            )
            .with_hint("if it is a name that is also a keyword, write `@` before it"),
        ]),
    }
}

fn format_tokens(text: &str, tokens: &[Token], comments: &[Span]) -> String {
    let is_crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    let mut writer = OutputWriter {
        source: text,
        output: String::new(),
        newline: if is_crlf { "\r\n" } else { "\n" },
        copied_offset: 0,
    };
    let brackets = Brackets::new(text, tokens);
    let mut indentation = Indentation::default();
    let mut comments = comments.iter().peekable();
    for (index, token) in tokens.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| tokens[index].kind);
        let level = indentation.compute_token_indent(previous, token.kind);
        let mut allows_blank_line = !previous.is_some_and(Kind::is_opening_bracket);
        let mut follows_comment = false;
        while let Some(comment) = comments.next_if(|comment| comment.start < token.start) {
            writer.write_comment(
                *comment,
                indentation.get_comment_indent(level, token.kind),
                allows_blank_line,
            );
            (allows_blank_line, follows_comment) = (true, true);
        }
        let is_brace = token.kind.is_closing_bracket()
            || matches!(token.kind, Kind::BodyOpen | Kind::BlockOpen) && !follows_comment;
        let line_break_count = writer
            .count_line_breaks_before(token.start)
            .max(usize::from(brackets.begins_line(tokens, index)));
        if line_break_count > 0 || writer.output.is_empty() {
            writer.start_line(level, line_break_count > 1 && allows_blank_line && !is_brace);
            indentation.start_line(level);
        } else if follows_comment
            || spacing::has_space(text, tokens, &brackets.opener_indices, index)
        {
            writer.output.push(' ');
        }
        writer.copy_source(token.start, token.end);
        indentation.record_token(token.kind);
    }
    comments.for_each(|comment| writer.write_comment(*comment, 0, true));
    writer.start_line(0, false);
    if text.starts_with('\u{feff}') {
        writer.output.insert(0, '\u{feff}');
    }
    writer.output
}

struct OutputWriter<'a> {
    source: &'a str,
    output: String,
    newline: &'static str,
    /// The byte offset up to which `source` has been copied.
    copied_offset: usize,
}

impl OutputWriter<'_> {
    fn count_line_breaks_before(&self, offset: u32) -> usize {
        let gap = &self.source[self.copied_offset..offset as usize];
        gap.matches('\n').count().max(gap.matches('\r').count())
    }

    fn start_line(&mut self, level: usize, insert_blank_line: bool) {
        if !self.output.is_empty() {
            self.output
                .extend(std::iter::repeat_n(self.newline, 1 + usize::from(insert_blank_line)));
        }
        self.output.extend(std::iter::repeat_n("    ", level));
    }

    fn copy_source(&mut self, start: u32, end: u32) {
        self.output.push_str(self.source[start as usize..end as usize].trim_end());
        self.copied_offset = end as usize;
    }

    fn write_comment(&mut self, comment: Span, level: usize, allows_blank_line: bool) {
        let line_break_count = self.count_line_breaks_before(comment.start);
        if line_break_count > 0 || self.output.is_empty() {
            self.start_line(level, line_break_count > 1 && allows_blank_line);
        } else {
            // Preserve the gap, because it may align a column of comments.
            let gap = self.source[self.copied_offset..comment.start as usize].chars().count();
            self.output.extend(std::iter::repeat_n(' ', gap.max(1)));
        }
        self.copy_source(comment.start, comment.end);
    }
}

struct Brackets {
    /// For each token, the index of the opening bracket that it closes or that encloses it.
    opener_indices: Vec<Option<usize>>,
    /// For each token, whether it opens a multiline body or block.
    is_multiline: Vec<bool>,
    /// For each token, whether it is part of a machine, where `;` is an operator.
    in_machine: Vec<bool>,
}

impl Brackets {
    fn new(text: &str, tokens: &[Token]) -> Self {
        let mut brackets = Self {
            opener_indices: Vec::new(),
            is_multiline: vec![false; tokens.len()],
            in_machine: Vec::new(),
        };
        let mut open_brackets: Vec<usize> = Vec::new();
        let (mut last_line_start, mut in_machine) = (0, false);
        for (index, token) in tokens.iter().enumerate() {
            if index > 0
                && text[tokens[index - 1].end as usize..token.start as usize].contains(['\n', '\r'])
            {
                last_line_start = index;
            }
            in_machine |= token.kind == Kind::Machine;
            brackets.opener_indices.push(open_brackets.last().copied());
            brackets.in_machine.push(in_machine);
            if token.kind.is_opening_bracket() {
                open_brackets.push(index);
            } else if let Some(opener) = open_brackets.pop_if(|_| token.kind.is_closing_bracket()) {
                let is_body =
                    matches!(token.kind, Kind::BodyClose | Kind::BlockClose | Kind::CodeClose);
                brackets.is_multiline[opener] = is_body && last_line_start > opener;
                in_machine &= !(is_body && open_brackets.is_empty());
            }
        }
        brackets
    }

    /// Whether the token at `index` must start a line, even if it does not in the source.
    fn begins_line(&self, tokens: &[Token], index: usize) -> bool {
        let Some(previous) = index.checked_sub(1).map(|index| tokens[index].kind) else {
            return false;
        };
        let kind = tokens[index].kind;
        let Some(opener) = self.opener_indices[index] else {
            let follows_declaration = matches!(previous, Kind::Semicolon | Kind::BodyClose);
            return follows_declaration && kind != Kind::Semicolon
                || self.is_multiline[index] && kind != Kind::CodeOpen;
        };
        let contains_members = tokens[opener].kind == Kind::BodyOpen && !self.in_machine[opener];
        let follows_item = match previous {
            Kind::Semicolon | Kind::BlockClose if contains_members => kind != Kind::Semicolon,
            Kind::StatementEnd => kind != Kind::Else,
            Kind::BlockClose => {
                self.opener_indices[index - 1].is_some_and(|block| self.is_multiline[block])
                    && kind != Kind::While
            }
            _ => false,
        };
        self.is_multiline[index] && kind != Kind::CodeOpen
            || self.is_multiline[opener]
                && (opener == index - 1 || kind.is_closing_bracket() || follows_item)
    }
}
