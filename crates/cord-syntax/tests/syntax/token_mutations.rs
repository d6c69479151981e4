//! Single-token mutations of a script. The tests of the language server use them too.

use std::ops::{Range, RangeInclusive};

use cord_model::SourceFile;
use cord_syntax::Token;

pub struct TokenMutation {
    pub text: String,
    /// The indices of the deleted token, or of the two swapped ones.
    pub token_indices: Range<usize>,
    /// The line of the first changed token. Lines count from 1.
    pub line: u32,
    /// From the line of the token before the change to that of the token after it.
    pub adjacent_lines: RangeInclusive<u32>,
}

/// Deletes each of the `tokens` of `text`, and swaps each with the next.
pub fn generate_mutations(text: &str, tokens: &[Token]) -> impl Iterator<Item = TokenMutation> {
    let source = SourceFile::new(String::new(), text.into());
    tokens.windows(2).enumerate().flat_map(move |(index, pair)| {
        let get_line = |index: usize| source.find_line(tokens[index.min(tokens.len() - 1)].start);
        let (first, second) = (pair[0].range(), pair[1].range());
        let (before, between) = (&text[..first.start], &text[first.end..second.start]);
        let deleted = format!("{before} {}", &text[first.end..]);
        let after = &text[second.end..];
        let swapped = format!("{before} {} {between} {} {after}", &text[second], &text[first]);
        [(deleted, index + 1), (swapped, index + 2)].map(|(text, end)| TokenMutation {
            text,
            token_indices: index..end,
            line: get_line(index),
            adjacent_lines: get_line(index.saturating_sub(1))..=get_line(end),
        })
    })
}
