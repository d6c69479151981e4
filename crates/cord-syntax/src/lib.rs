//! Tokens, parser, syntax tree and formatter of the Cord language.

#![warn(clippy::disallowed_methods)]

pub mod ast;
mod filter;
mod format;
mod parse;
mod token;

pub use format::format_script;
pub use parse::{MAX_NESTING, ParsedScript, parse_script};
pub use token::{Kind as TokenKind, Token};
