//! Parses source text into a syntax tree.

mod braces;
mod build;
mod literal;
mod operators;
mod syntax_error;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, clippy::unwrap_used)]
    grammar,
    "/cord.rs"
);

use std::panic::resume_unwind;
use std::thread;

use crate::ast::{self, Declaration, DeclarationKind};
use crate::filter::{FilterOutput, filter_tokens};
use crate::token::{Kind, Token, tokenize_text};
use build::Builder;
use cord_model::{Diagnostic, FileId, Span};

/// The maximum nesting depth of brackets, statements and operators.
pub const MAX_NESTING: usize = 256;

/// The minimum number of tokens that justifies the cost of spawning a thread.
const MIN_TOKENS_PER_THREAD: usize = 10_000;

/// Parses `text`. Always returns a tree, with error nodes at syntax errors.
pub fn parse_script(file: FileId, text: &str) -> ParsedScript {
    let parsed = parse_tokens(file, text, tokenize_text(text));
    let Some(first_error) = parsed.diagnostics.first() else { return parsed };
    let (mut tokens, comments) = tokenize_text(text);
    let Some((index @ 1.., kind)) =
        braces::find_missing_brace(text, &tokens, first_error.get_span().end)
    else {
        return parsed;
    };
    let offset = tokens[index - 1].end;
    tokens.insert(index, Token { kind, start: offset, end: offset });
    let mut repaired = parse_tokens(file, text, (tokens, comments));
    if repaired.diagnostics.first().is_some_and(|next_error| {
        next_error.get_span().start <= first_error.get_span().end.max(offset)
    }) {
        return parsed;
    }
    let brace = if kind == Kind::BraceOpen { "{" } else { "}" };
    let diagnostic =
        Diagnostic::error(Span { file, start: offset, end: offset }, format!("expected `{brace}`"))
            .with_hint(
                "the braces do not match, and the indentation suggests that one is missing here",
            );
    repaired
        .diagnostics
        .insert(0, Diagnostic { replacement: Some(format!(" {brace}")), ..diagnostic });
    repaired
}

fn parse_tokens(
    file: FileId,
    text: &str,
    (tokens, comments): (Vec<Token>, Vec<Token>),
) -> ParsedScript {
    let FilterOutput { tokens, declaration_starts, nesting_limit_token } =
        filter_tokens(text, tokens);
    let ends = declaration_starts.iter().copied().skip(1).chain([tokens.len()]);
    let mut segments: Vec<&[Token]> =
        declaration_starts.iter().zip(ends).map(|(&start, end)| &tokens[start..end]).collect();
    let mut diagnostics = Vec::new();
    if let Some(token) = nesting_limit_token {
        segments.pop();
        diagnostics.push(syntax_error::build_nesting_error(Span {
            file,
            start: token.start,
            end: token.end,
        }));
    }
    let segment_groups: Vec<_> = segments
        .chunk_by(|_, next_segment| {
            next_segment.first().is_some_and(|first| !first.kind.is_keyword())
        })
        .collect();
    let parse_groups = |segment_groups: &[&[&[Token]]]| {
        let mut builder = Builder::new(file, text, &tokens);
        let mut declarations = Vec::with_capacity(segment_groups.len());
        for segments in segment_groups {
            builder.begin_declaration();
            declarations.extend(
                segments.iter().filter_map(|segment| parse_declaration(&mut builder, segment)),
            );
        }
        (declarations, builder.diagnostics)
    };
    let mut declarations = Vec::new();
    for (chunk_declarations, chunk_diagnostics) in
        map_chunks_in_parallel(&segment_groups, tokens.len() / MIN_TOKENS_PER_THREAD, parse_groups)
    {
        declarations.extend(chunk_declarations);
        diagnostics.extend(chunk_diagnostics);
    }
    let comments =
        comments.iter().map(|token| Span { file, start: token.start, end: token.end }).collect();
    let diagnostics = syntax_error::deduplicate_diagnostics(text, diagnostics);
    ParsedScript { script: ast::Script { declarations }, tokens, comments, diagnostics }
}

/// Applies `process_chunk` to chunks of `items` on up to `max_threads` threads. It spawns its own
/// threads, because the language server's pool may be busy with exploration.
fn map_chunks_in_parallel<T: Sync, R: Send>(
    items: &[T],
    max_threads: usize,
    process_chunk: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    if max_threads < 2 {
        return vec![process_chunk(items)];
    }
    let thread_count = thread::available_parallelism().map_or(1, usize::from).min(max_threads);
    let mut chunks = items.chunks(items.len().div_ceil(thread_count).max(1));
    thread::scope(|scope| {
        let first_chunk = chunks.next();
        let handles: Vec<_> = chunks.map(|chunk| scope.spawn(|| process_chunk(chunk))).collect();
        let results = handles
            .into_iter()
            .map(|handle| handle.join().unwrap_or_else(|panic| resume_unwind(panic)));
        first_chunk.map(&process_chunk).into_iter().chain(results).collect()
    })
}

/// Parses one declaration in isolation, so that its syntax errors cannot affect the next one.
fn parse_declaration(builder: &mut Builder<'_>, mut tokens: &[Token]) -> Option<Declaration> {
    // C# allows a semicolon after a type's body.
    while let [rest @ .., last] = tokens
        && last.kind == Kind::Semicolon
        && matches!(rest.last()?.kind, Kind::BodyClose | Kind::Semicolon)
    {
        tokens = rest;
    }
    let span = builder.build_span(tokens.first()?.start, tokens.last()?.end);
    builder.begin_segment();
    let stream = tokens.iter().map(|token| (token.start, token.kind, token.end));
    let kind = grammar::DeclarationParser::new()
        .parse(builder, stream)
        .map(|kind| *kind)
        .unwrap_or_else(|error| {
            builder.report_parse_error(error);
            let name = tokens.iter().find(|token| token.kind == Kind::Name);
            DeclarationKind::Error(
                name.map(|name| builder.build_name(builder.build_span(name.start, name.end))),
            )
        });
    Some(Declaration { kind, span })
}

/// The result of parsing one source file.
#[derive(Clone, Debug, Default)]
pub struct ParsedScript {
    pub script: ast::Script,
    /// The filtered tokens, in which keywords and type names are distinguished from other names.
    pub tokens: Vec<Token>,
    /// The spans of the comments, in source order.
    pub comments: Vec<Span>,
    pub diagnostics: Vec<Diagnostic>,
}

impl ParsedScript {
    /// Returns the `///` comment lines directly above the item at `offset`, without their markers.
    pub fn get_documentation(&self, text: &str, offset: u32) -> Option<String> {
        let preceding_comments =
            &self.comments[..self.comments.partition_point(|span| span.end <= offset)];
        let mut end = offset as usize;
        let mut lines = Vec::new();
        for comment in preceding_comments.iter().rev() {
            let is_adjacent = text[comment.end as usize..end].trim().is_empty();
            let Some(line) = text[comment.range()].strip_prefix("///").filter(|_| is_adjacent)
            else {
                break;
            };
            lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end());
            end = comment.start as usize;
        }
        lines.reverse();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}
