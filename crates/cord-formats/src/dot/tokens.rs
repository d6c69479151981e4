//! The tokens of the DOT language.

use logos::{Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*[^*]*\*+([^/*][^*]*\*+)*/")]
pub(super) enum DotToken {
    #[regex(r"([A-Za-z0-9_.]|[^\x00-\x7f])+")]
    #[regex(r"-[0-9.]+")]
    Word,
    #[regex(r#""([^"\\]|\\(.|\n))*""#)]
    Quoted,
    #[token("<", lex_markup)]
    Markup,
    #[token("->")]
    Arrow,
    #[token("--")]
    UndirectedEdge,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("=")]
    Equals,
    #[token(":")]
    Colon,
    #[token("+")]
    Plus,
    #[token(";")]
    Semicolon,
    #[token(",")]
    Comma,
    End,
}

/// Consumes an HTML string, which ends where its angle brackets balance.
fn lex_markup(lexer: &mut Lexer<DotToken>) -> bool {
    let mut depth = 1_usize;
    let end = lexer.remainder().bytes().position(|byte| {
        depth = depth + usize::from(byte == b'<') - usize::from(byte == b'>');
        depth == 0
    });
    end.inspect(|end| lexer.bump(end + 1)).is_some()
}
