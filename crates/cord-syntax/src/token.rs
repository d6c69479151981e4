//! The lexer. It emits every word as `Kind::Name`; the token filter recognizes keywords.

use std::ops::Range;

use logos::{Lexer, Logos};

/// A token kind with the byte offsets of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Splits `text` into tokens and comments, returned in that order.
pub(crate) fn tokenize_text(text: &str) -> (Vec<Token>, Vec<Token>) {
    let mut tokens = Vec::with_capacity(text.len() / 8);
    let mut comments = Vec::new();
    for (kind, range) in Kind::lexer(text).spanned() {
        let (start, end) = (range.start as u32, range.end as u32);
        let mut split_ellipsis = |bracket| {
            tokens.push(Token { kind: bracket, start, end: start + 1 });
            tokens.push(Token { kind: Kind::Ellipsis, start: start + 1, end });
        };
        match kind.unwrap_or(Kind::Invalid) {
            Kind::Comment => comments.push(Token { kind: Kind::Comment, start, end }),
            Kind::OpenEllipsis if text[range].starts_with('(') => split_ellipsis(Kind::ParenOpen),
            Kind::OpenEllipsis => split_ellipsis(Kind::BraceOpen),
            kind => tokens.push(Token { kind, start, end }),
        }
    }
    (tokens, comments)
}

/// Consumes the rest of a block comment. Returns false if the comment is unterminated.
fn consume_block_comment(lexer: &mut Lexer<'_, Kind>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.is_some()
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[rustfmt::skip]
pub enum Kind {
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    #[token("/*", consume_block_comment)]
    Comment,
    #[regex(r"@?[\p{XID_Start}_]\p{XID_Continue}*", priority = 1)]
    Name,
    #[regex(r"[0-9][0-9a-zA-Z_]*")]
    #[regex(r"([0-9][0-9_]*)?\.[0-9][0-9a-zA-Z_]*")]
    #[regex(r"([0-9][0-9_]*|([0-9][0-9_]*)?\.[0-9][0-9_]*)[eE][+-][0-9][0-9a-zA-Z_]*")]
    Number,
    #[regex(r#"b?"([^"\\\r\n]|\\[^\r\n])*""#)]
    #[regex(r#"@"([^"]|"")*""#)]
    #[regex(r"'([^'\\\r\n]|\\[^\r\n])*'")]
    Quoted,
    /// Text that is not a valid token, such as an unterminated string literal.
    #[regex(r#"b?"([^"\\\r\n]|\\[^\r\n])*"#)]
    #[regex(r#"\$"([^"\\\r\n]|\\[^\r\n])*"?"#)]
    Invalid,
    /// Prevents `(...)` from being lexed as the start of embedded code.
    #[token("(...")] #[token("{...")] OpenEllipsis,

    #[token("(")] ParenOpen,
    #[token(")")] ParenClose,
    #[token("[")] SquareOpen,
    #[token("]")] SquareClose,
    #[token("{")] BraceOpen,
    #[token("}")] BraceClose,
    #[token("(.")] ExpressionOpen,
    #[token(".)")] ExpressionClose,
    #[token("{.")] CodeOpen,
    #[token(".}")] CodeClose,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token("..")] Range,
    #[token("...")] Ellipsis,
    #[token("->")] Arrow,
    #[token("=>")] FatArrow,
    #[token("_", priority = 3)] Underscore,
    #[token("=")] Assign,
    #[regex(r"([-+*/%&|^]|<<|\?\?)=")] CompoundAssign,
    #[token("++")] #[token("--")] Increment,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("!")] Bang,
    #[token("~")] Tilde,
    #[token("?")] Question,
    #[token("??")] Coalesce,
    #[token("?.")] QuestionDot,
    #[token("&")] Ampersand,
    #[token("&&")] AndAlso,
    #[token("^")] Caret,
    #[token("|")] Bar,
    #[token("||")] BarBar,
    #[token("|?|")] #[token("|||")] Interleave,
    #[token("==")] #[token("!=")] Equality,
    #[token("<")] Less,
    #[token(">")] Greater,
    #[token("<=")] #[token(">=")] OrEqual,
    /// `<<` or `>>`. The filter merges two `>` tokens unless they close type arguments.
    #[token("<<")] Shift,

    // Context-dependent kinds, assigned by the token filter.
    BodyOpen, BodyClose, BlockOpen, BlockClose, GroupOpen, GroupClose, HeaderClose, RepeatOpen,
    CastOpen, CastClose, LambdaOpen, BindersOpen, StatementEnd, LabelColon,
    TypeName, TypeDot, TypeLess, TypeGreater, TypeQuestion, TypeOpen, TypeSquareOpen,

    // Contextual keywords. `is_keyword` requires these to be the last variants.
    Using, Config, Machine, Const, Enum, Struct, Handle, Interface, Requirement, Model,
    Action, All, Domain, Bound, Switch, Modifier, Where, Ordered, By, Within, Mode, In,
    Let, Bind, Construct, From, With, For, Phase, New, Instances, Fail, Hiding,
    States, Accepting, After, Never,
    Rule, Invariant, Filter, Probe, Require, Assert, Choose, Either, Or, Capture,
    Var, If, Else, While, Do, Foreach, Break, Continue, Return, Throw, Case, DefaultLabel, When,
    Is, And, Not, Default, Constant,
}

impl Kind {
    pub fn is_keyword(self) -> bool {
        self as u8 >= Kind::Using as u8
    }

    pub fn is_opening_bracket(self) -> bool {
        use Kind::*;
        matches!(self, ParenOpen | SquareOpen | BraceOpen | ExpressionOpen | CodeOpen | BodyOpen)
            || matches!(self, BlockOpen | GroupOpen | RepeatOpen | CastOpen | LambdaOpen)
            || matches!(self, BindersOpen | TypeOpen | TypeSquareOpen)
    }

    pub fn is_closing_bracket(self) -> bool {
        use Kind::*;
        matches!(
            self,
            ParenClose | SquareClose | BraceClose | ExpressionClose | CodeClose | BodyClose
        ) || matches!(self, BlockClose | GroupClose | HeaderClose | CastClose)
    }

    /// Whether a value, a type or a behavior can end with this token.
    pub fn ends_operand(self) -> bool {
        use Kind::*;
        matches!(self, Name | Number | Quoted | Constant | Underscore | Default | Ellipsis | Fail)
            || matches!(self, ParenClose | SquareClose | BraceClose | ExpressionClose | CodeClose)
            || matches!(self, GroupClose | BodyClose | TypeName | TypeGreater | TypeQuestion)
    }
}
