//! Locates a missing brace from the indentation of the source.
//!
//! The parser detects a missing brace only at the end of the declaration, which may be many lines
//! later.

use crate::token::{Kind, Token};

/// Returns the token index and kind of a probably missing brace, at or before `first_error_offset`.
pub fn find_missing_brace(
    text: &str,
    tokens: &[Token],
    first_error_offset: u32,
) -> Option<(usize, Kind)> {
    let count_tokens = |kind| tokens.iter().filter(|token| token.kind == kind).count();
    let brace_balance = count_tokens(Kind::BraceOpen).cmp(&count_tokens(Kind::BraceClose));
    if brace_balance.is_eq() {
        return None;
    }
    let error_index =
        tokens.len().min(tokens.partition_point(|token| token.start < first_error_offset) + 1);
    let get_indent = |index: usize| measure_indentation(text, tokens, index);
    // Skip earlier declarations: they parsed without errors, so their indentation is irrelevant.
    let begins_declaration = |&index: &usize| {
        tokens[index].kind == Kind::Name
            && tokens[index + 1].kind == Kind::Name
            && get_indent(index) == Some(0)
    };
    let start = (0..error_index.saturating_sub(2)).rev().find(begins_declaration).unwrap_or(0);
    let mut line_indent = 0;
    let mut open_brace_indents = Vec::new();
    for (index, token) in tokens.iter().enumerate().skip(start) {
        if let Some(width) = get_indent(index) {
            line_indent = width;
            let is_closing_brace = token.kind == Kind::BraceClose;
            if brace_balance.is_gt()
                && open_brace_indents.last().is_some_and(|&opener_indent| {
                    line_indent < opener_indent + usize::from(!is_closing_brace)
                })
            {
                return (index <= error_index).then_some((index, Kind::BraceClose));
            }
            if brace_balance.is_lt()
                && is_closing_brace
                && open_brace_indents
                    .last()
                    .is_none_or(|&opener_indent| line_indent > opener_indent)
            {
                let preceding_lines =
                    (start..index).rev().filter_map(|index| Some((index, get_indent(index)?)));
                let first_nested_line =
                    preceding_lines.take_while(|&(_, width)| width > line_indent).last();
                let index = first_nested_line.map_or(index, |(index, _)| index);
                return (index <= error_index).then_some((index, Kind::BraceOpen));
            }
        }
        match token.kind {
            Kind::BraceOpen => open_brace_indents.push(line_indent),
            Kind::BraceClose => _ = open_brace_indents.pop(),
            _ => {}
        }
    }
    brace_balance
        .is_gt()
        .then_some((tokens.len(), Kind::BraceClose))
        .filter(|_| error_index == tokens.len())
}

/// Returns the indentation width of the token at `index`, or `None` if it does not begin a line.
fn measure_indentation(text: &str, tokens: &[Token], index: usize) -> Option<usize> {
    let gap_start = index.checked_sub(1).map_or(0, |previous| tokens[previous].end as usize);
    let gap = &text[gap_start..tokens[index].start as usize];
    let line =
        gap.rfind(['\n', '\r']).map(|offset| &gap[offset + 1..]).or((index == 0).then_some(""))?;
    Some(
        line.bytes()
            .map_while(|byte| {
                [(b' ', 1), (b'\t', 4)].iter().find(|whitespace| whitespace.0 == byte)
            })
            .map(|whitespace| whitespace.1)
            .sum(),
    )
}
