//! Semantic tokens. They provide what a TextMate grammar cannot: contextual keywords and the symbol
//! kind of each name.

use cord_check::symbols::SymbolKind;
use cord_model::{FileId, Span};
use cord_syntax::{Token, TokenKind};
use lsp_types::request::SemanticTokensFullRequest;
use lsp_types::{
    Position, SemanticToken, SemanticTokenModifier, SemanticTokenType as Type, SemanticTokens,
    SemanticTokensFullOptions, SemanticTokensLegend, SemanticTokensOptions, SemanticTokensParams,
};

use super::RequestResult;
use crate::project::EditorProject;

#[rustfmt::skip]
const TOKEN_TYPES: [Type; 15] = [
    Type::KEYWORD, Type::TYPE, Type::NAMESPACE, Type::CLASS, Type::METHOD, Type::EVENT, Type::ENUM,
    Type::ENUM_MEMBER, Type::STRUCT, Type::PROPERTY, Type::INTERFACE, Type::FUNCTION,
    Type::PARAMETER, Type::VARIABLE, Type::MACRO,
];
const DECLARATION: u32 = 1;
const READ_ONLY: u32 = 2;

pub fn build_options() -> SemanticTokensOptions {
    let token_modifiers = vec![SemanticTokenModifier::DECLARATION, SemanticTokenModifier::READONLY];
    SemanticTokensOptions {
        legend: SemanticTokensLegend { token_types: TOKEN_TYPES.into(), token_modifiers },
        full: Some(SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    }
}

pub fn handle_semantic_tokens(
    project: &EditorProject,
    file: FileId,
    _: SemanticTokensParams,
) -> RequestResult<SemanticTokensFullRequest> {
    let mut data = Vec::new();
    let mut previous_start = Position::default();
    for &token in &project.parsed[file.0 as usize].tokens {
        let Some((ty, token_modifiers_bitset)) = classify_token(project, file, token) else {
            continue;
        };
        let range = project.to_range(Span { file, start: token.start, end: token.end });
        let delta_line = range.start.line - previous_start.line;
        data.push(SemanticToken {
            delta_line,
            delta_start: range.start.character
                - if delta_line == 0 { previous_start.character } else { 0 },
            length: range.end.character - range.start.character,
            token_type: TOKEN_TYPES.iter().take_while(|&token_type| *token_type != ty).count()
                as u32,
            token_modifiers_bitset,
        });
        previous_start = range.start;
    }
    Ok(Some(SemanticTokens { result_id: None, data }.into()))
}

/// Returns the semantic token type and modifier bitset of `token`, if it is highlighted.
fn classify_token(project: &EditorProject, file: FileId, token: Token) -> Option<(Type, u32)> {
    if !matches!(token.kind, TokenKind::Name | TokenKind::TypeName) {
        return (token.kind.is_keyword() && token.kind != TokenKind::Constant)
            .then_some((Type::KEYWORD, 0));
    }
    let symbols = project.symbols();
    let Some((span, symbol)) =
        symbols.find_reference_at(file, token.start).filter(|(span, _)| span.start == token.start)
    else {
        return (token.kind == TokenKind::TypeName).then_some((Type::TYPE, 0));
    };
    let symbol = &symbols.definitions[symbol];
    let ty = match symbol.kind {
        SymbolKind::Config | SymbolKind::Model => Type::NAMESPACE,
        SymbolKind::Machine => Type::CLASS,
        SymbolKind::Action => Type::METHOD,
        SymbolKind::Event => Type::EVENT,
        SymbolKind::Enum => Type::ENUM,
        SymbolKind::EnumMember | SymbolKind::TableState => Type::ENUM_MEMBER,
        SymbolKind::Struct | SymbolKind::Handle => Type::STRUCT,
        SymbolKind::Field | SymbolKind::StateVariable => Type::PROPERTY,
        SymbolKind::Interface => Type::INTERFACE,
        SymbolKind::Function => Type::FUNCTION,
        SymbolKind::Parameter => Type::PARAMETER,
        SymbolKind::Variable | SymbolKind::Constant => Type::VARIABLE,
        SymbolKind::Requirement => Type::MACRO,
    };
    let declaration = if span == symbol.span { DECLARATION } else { 0 };
    Some((ty, declaration | if symbol.kind == SymbolKind::Constant { READ_ONLY } else { 0 }))
}
