//! Symbol renaming. The renamed scripts are checked first, so that a rename never changes name
//! resolution.

use cord_model::{FileId, SourceFile, Sources, Span};
use cord_project::Scripts;
use cord_syntax::{ParsedScript, TokenKind};
use lsp_server::ErrorCode;
use lsp_types::request::{PrepareRenameRequest, Rename};
use lsp_types::{
    PrepareRenameResponse, RenameParams, TextDocumentPositionParams, TextEdit, WorkspaceEdit,
};

use super::navigation::find_symbol_at;
use super::{RequestError, RequestResult};
use crate::project::EditorProject;

pub fn handle_prepare_rename(
    project: &EditorProject,
    file: FileId,
    request: TextDocumentPositionParams,
) -> RequestResult<PrepareRenameRequest> {
    let reference = find_symbol_at(project, file, request.position);
    Ok(reference.map(|(span, _)| PrepareRenameResponse::Range(project.to_range(span))))
}

pub fn handle_rename(
    project: &EditorProject,
    file: FileId,
    request: RenameParams,
) -> RequestResult<Rename> {
    let Some((_, symbol)) = find_symbol_at(project, file, request.text_document_position.position)
    else {
        return Ok(None);
    };
    let reject_rename = |message| Err(RequestError(ErrorCode::RequestFailed, message));
    let name = request.new_name;
    let tokens = cord_syntax::parse_script(file, &format!("handle {name}")).tokens;
    if !matches!(tokens[..], [_, token] if token.kind == TokenKind::Name && token.range().len() == name.len())
    {
        return reject_rename(format!("`{name}` is not a name"));
    }
    if project.scripts.has_syntax_errors() {
        return reject_rename(
            "fix the syntax errors first, because they may hide uses of the name".into(),
        );
    }
    let spans: Vec<Span> = project.symbols().find_references(symbol).collect();
    let (before, after) = (&project.scripts.checked, apply_rename(project, &spans, &name).checked);
    let count_errors = |checked: &cord_check::Checked| {
        checked.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    };
    // Identify each reference, in source order, by the index of the first reference to its symbol.
    let compute_bindings = |checked: &cord_check::Checked| {
        let mut first_references = vec![None; checked.symbols.definitions.len()];
        let uses = checked.symbols.references.iter().enumerate();
        uses.map(|(index, &(_, symbol))| *first_references[symbol].get_or_insert(index))
            .collect::<Vec<_>>()
    };
    if count_errors(&after) > count_errors(before)
        || count_errors(&after) == count_errors(before)
            && compute_bindings(&after) != compute_bindings(before)
    {
        return reject_rename(format!("`{name}` would clash with another name"));
    }
    let edits = spans.chunk_by(|left, right| left.file == right.file).map(|spans| {
        let edits = spans.iter().map(|&span| TextEdit::new(project.to_range(span), name.clone()));
        (project.to_location(spans[0]).uri, edits.collect())
    });
    Ok(Some(WorkspaceEdit::new(edits.collect())))
}

/// Returns the checked scripts with each of `spans` replaced by `name`.
fn apply_rename(project: &EditorProject, spans: &[Span], name: &str) -> Scripts {
    let mut sources = Sources::default();
    for (id, file) in project.scripts.sources.iter() {
        let (mut text, mut copied_offset) = (String::new(), 0);
        for span in spans.iter().filter(|span| span.file == id) {
            text.extend([&file.text()[copied_offset..span.start as usize], name]);
            copied_offset = span.end as usize;
        }
        sources.add(SourceFile::new(file.path.clone(), text + &file.text()[copied_offset..]));
    }
    let parsed: Vec<ParsedScript> =
        sources.iter().map(|(id, file)| cord_syntax::parse_script(id, file.text())).collect();
    Scripts::with_symbols(sources, &parsed)
}
