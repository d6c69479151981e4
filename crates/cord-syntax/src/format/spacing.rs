//! Decides whether a space separates two tokens on a line.

use crate::token::Kind::{self, *};
use crate::token::{Token, tokenize_text};

/// Whether a space precedes the token at `index`, which must be greater than 0.
pub fn has_space(
    text: &str,
    tokens: &[Token],
    opener_indices: &[Option<usize>],
    index: usize,
) -> bool {
    let (left, right) = (tokens[index - 1], tokens[index]);
    // Without the space, `- -x` and `( .5)` would be lexed as different tokens.
    let would_merge = || {
        let (merged_tokens, _) =
            tokenize_text(&[&text[left.range()], &text[right.range()]].concat());
        merged_tokens.first().is_none_or(|first| first.end != left.end - left.start)
    };
    !omits_space(tokens, opener_indices, index) || left.end != right.start && would_merge()
}

fn omits_space(tokens: &[Token], opener_indices: &[Option<usize>], index: usize) -> bool {
    let get_kind = |index: usize| tokens.get(index).map_or(Invalid, |token| token.kind);
    let get_preceding_kind = |index: usize, distance| get_kind(index.wrapping_sub(distance));
    let (left, right) = (get_preceding_kind(index, 1), get_kind(index));
    let follows_operand = |index| {
        get_preceding_kind(index, 1).ends_operand()
            || get_preceding_kind(index, 1) == Increment
                && get_preceding_kind(index, 2).ends_operand()
    };
    // `{1, 2}` has no padding inside its braces, unlike `new T { X = 1 }` and `e switch { … }`.
    let has_padding = |brace_index: usize| {
        let mut start = brace_index;
        while matches!(
            get_preceding_kind(start, 1),
            TypeName | TypeDot | TypeLess | TypeGreater | TypeQuestion | SquareClose | ParenClose
        ) {
            let follows_closing_bracket =
                matches!(get_preceding_kind(start, 1), SquareClose | ParenClose);
            start =
                opener_indices[start - 1].filter(|_| follows_closing_bracket).unwrap_or(start - 1);
            start -= usize::from(
                get_preceding_kind(start, 1) == Comma
                    && get_kind(start) == TypeName
                    && get_preceding_kind(start, 2) == TypeName,
            );
        }
        matches!(get_preceding_kind(start, 1), New | Switch | With)
    };
    match (left, right) {
        (ExpressionOpen | CodeOpen | BodyOpen | BlockOpen, _) => false,
        (_, ExpressionClose | CodeClose | BodyClose | BlockClose) => false,

        (_, BraceClose) => {
            !opener_indices[index].is_some_and(has_padding)
                || opener_indices[index]
                    .is_some_and(|opener_index| get_kind(opener_index) == RepeatOpen)
        }
        (BraceOpen, _) => !has_padding(index - 1),
        (TypeName | TypeGreater | SquareClose, BraceOpen) => !has_padding(index),
        _ if left.is_opening_bracket() || right.is_closing_bracket() => true,
        (
            _,
            Comma | Semicolon | StatementEnd | LabelColon | RepeatOpen | Range | Dot | QuestionDot,
        ) => true,
        (_, TypeDot | TypeLess | TypeGreater | TypeQuestion | TypeSquareOpen) => true,
        (Dot | QuestionDot | TypeDot | TypeLess | CastClose | Range | Bang | Tilde, _) => true,
        (Minus | Increment, _) if !follows_operand(index - 1) => true,
        (Plus, _) if !follows_operand(index - 1) && begins_operand(right) => true,
        (_, ParenOpen | SquareOpen) => left.ends_operand() || left == New,
        (_, Increment) => left.ends_operand(),
        (_, Star | Plus | Question) => !begins_operand(get_kind(index + 1)),
        (CodeClose, Colon) => get_kind(index + 1) != Fail,
        (Name, Colon) => {
            matches!(get_preceding_kind(index, 2), ParenOpen | Comma)
                && opener_indices[index]
                    .is_some_and(|opener_index| get_kind(opener_index) == ParenOpen)
        }
        _ => false,
    }
}

fn begins_operand(kind: Kind) -> bool {
    matches!(
        kind,
        Name | Number | Quoted | Constant | Underscore | Minus | Bang | Tilde | Increment
    ) || matches!(kind, TypeName | New | Instances | Default)
        || kind.is_opening_bracket() && kind != RepeatOpen
}
