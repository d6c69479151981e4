//! Hover, definitions and references.

use cord_check::switches::{describe_kind, find_candidates, format_default};
use cord_check::symbols::SymbolId;
use cord_model::switches::Switch;
use cord_model::{FileId, Span};
use lsp_types::request::{DocumentHighlightRequest, GotoDefinition, HoverRequest, References};
use lsp_types::{
    DocumentHighlight, DocumentHighlightParams, GotoDefinitionParams, Hover, HoverContents,
    HoverParams, MarkupContent, MarkupKind, Position, ReferenceParams,
};

use super::RequestResult;
use super::context::{self, CursorContext};
use crate::project::EditorProject;

pub fn find_symbol_at(
    project: &EditorProject,
    file: FileId,
    position: Position,
) -> Option<(Span, SymbolId)> {
    project.symbols().find_reference_at(file, project.to_offset(file, position))
}

pub fn build_markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

fn format_documentation(signature: &str, documentation: &str) -> String {
    format!("```cord\n{signature}\n```\n\n{documentation}").trim_end().into()
}

pub fn format_switch_documentation(switch: Switch) -> String {
    let default = format_default(switch).map(|default| format!(" The default is `{default}`."));
    let (description, kind) = (switch.definition().description, describe_kind(switch.kind()));
    let text = format!("{description}\n\nTakes {kind}.{}", default.unwrap_or_default());
    format_documentation(&format!("switch {switch}"), &text)
}

pub fn handle_hover(
    project: &EditorProject,
    file: FileId,
    request: HoverParams,
) -> RequestResult<HoverRequest> {
    let position = request.text_document_position_params.position;
    let symbol = find_symbol_at(project, file, position).map(|(span, symbol)| {
        let symbol = &project.symbols().definitions[symbol];
        (span, format_documentation(&symbol.signature, &symbol.documentation))
    });
    let documentation = symbol
        .or_else(|| find_switch_documentation_at(project, file, project.to_offset(file, position)));
    Ok(documentation.map(|(span, text)| Hover {
        contents: HoverContents::Markup(build_markdown(text)),
        range: Some(project.to_range(span)),
    }))
}

fn find_switch_documentation_at(
    project: &EditorProject,
    file: FileId,
    offset: u32,
) -> Option<(Span, String)> {
    let tokens = &project.parsed[file.0 as usize].tokens;
    let index = tokens.partition_point(|token| token.end < offset);
    let token = tokens.get(index).filter(|token| token.start <= offset)?;
    let span = Span { file, start: token.start, end: token.end };
    let CursorContext::SwitchName(construct) =
        context::infer_context(project.scripts.sources[file].text(), &tokens[..index])
    else {
        return None;
    };
    let texts: Vec<_> = find_candidates(project.get_text(span), construct)
        .into_iter()
        .map(format_switch_documentation)
        .collect();
    (!texts.is_empty()).then(|| (span, texts.join("\n\n")))
}

pub fn handle_definition(
    project: &EditorProject,
    file: FileId,
    request: GotoDefinitionParams,
) -> RequestResult<GotoDefinition> {
    let reference = find_symbol_at(project, file, request.text_document_position_params.position);
    Ok(reference
        .map(|(_, symbol)| project.to_location(project.symbols().definitions[symbol].span).into()))
}

pub fn handle_references(
    project: &EditorProject,
    file: FileId,
    request: ReferenceParams,
) -> RequestResult<References> {
    let symbols = project.symbols();
    Ok(find_symbol_at(project, file, request.text_document_position.position).map(|(_, symbol)| {
        let is_included = |span: &Span| {
            request.context.include_declaration || *span != symbols.definitions[symbol].span
        };
        symbols
            .find_references(symbol)
            .filter(is_included)
            .map(|span| project.to_location(span))
            .collect()
    }))
}

pub fn handle_document_highlight(
    project: &EditorProject,
    file: FileId,
    request: DocumentHighlightParams,
) -> RequestResult<DocumentHighlightRequest> {
    Ok(find_symbol_at(project, file, request.text_document_position_params.position).map(
        |(_, symbol)| {
            let spans = project.symbols().find_references(symbol).filter(|span| span.file == file);
            spans
                .map(|span| DocumentHighlight { range: project.to_range(span), kind: None })
                .collect()
        },
    ))
}
