//! The handlers of LSP requests, with one module for each group of features.

mod completion;
mod context;
mod diagnostics;
mod highlighting;
mod members;
mod navigation;
mod outline;
mod rename;

use cord_model::{FileId, Span};
use lsp_server::ErrorCode;
use lsp_types::request::*;
use lsp_types::{
    CodeActionProviderCapability, CodeLensOptions, CompletionOptions, DocumentFormattingParams,
    HoverProviderCapability, OneOf, PositionEncodingKind, RenameOptions, ServerCapabilities,
    TextDocumentSyncKind, TextDocumentSyncOptions, TextDocumentSyncSaveOptions, TextEdit,
};
use serde_json::Value;

use crate::project::EditorProject;
pub use diagnostics::collect_diagnostics;

/// The error code and message of a failed request.
pub struct RequestError(pub ErrorCode, pub String);

type RequestResult<R> = Result<<R as Request>::Result, RequestError>;

pub fn build_capabilities(encoding: PositionEncodingKind) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };
    let trigger_characters = Some(vec![".".into(), "\"".into()]);
    let rename = RenameOptions {
        prepare_provider: Some(true),
        work_done_progress_options: Default::default(),
    };
    ServerCapabilities {
        position_encoding: Some(encoding),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Right(rename)),
        completion_provider: Some(CompletionOptions { trigger_characters, ..Default::default() }),
        document_symbol_provider: Some(OneOf::Left(true)),
        semantic_tokens_provider: Some(highlighting::build_options().into()),
        document_formatting_provider: Some(OneOf::Left(true)),
        code_action_provider: Some(CodeActionProviderCapability::Simple(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
        ..Default::default()
    }
}

/// Dispatches the request `method` to its handler. The result is null if `document` is `None`.
pub fn dispatch_request(
    document: Option<(&EditorProject, FileId)>,
    method: &str,
    parameters: Value,
) -> Result<Value, RequestError> {
    let request = PendingRequest { document, parameters };
    match method {
        HoverRequest::METHOD => request.run_handler::<HoverRequest>(navigation::handle_hover),
        GotoDefinition::METHOD => {
            request.run_handler::<GotoDefinition>(navigation::handle_definition)
        }
        References::METHOD => request.run_handler::<References>(navigation::handle_references),
        DocumentHighlightRequest::METHOD => {
            request.run_handler::<DocumentHighlightRequest>(navigation::handle_document_highlight)
        }
        PrepareRenameRequest::METHOD => {
            request.run_handler::<PrepareRenameRequest>(rename::handle_prepare_rename)
        }
        Rename::METHOD => request.run_handler::<Rename>(rename::handle_rename),
        Completion::METHOD => request.run_handler::<Completion>(completion::handle_completion),
        DocumentSymbolRequest::METHOD => {
            request.run_handler::<DocumentSymbolRequest>(outline::handle_document_symbols)
        }
        CodeLensRequest::METHOD => {
            request.run_handler::<CodeLensRequest>(outline::handle_code_lens)
        }
        SemanticTokensFullRequest::METHOD => {
            request.run_handler::<SemanticTokensFullRequest>(highlighting::handle_semantic_tokens)
        }
        CodeActionRequest::METHOD => {
            request.run_handler::<CodeActionRequest>(diagnostics::handle_code_action)
        }
        Formatting::METHOD => request.run_handler::<Formatting>(handle_formatting),
        _ => Err(RequestError(ErrorCode::MethodNotFound, format!("unsupported method `{method}`"))),
    }
}

struct PendingRequest<'a> {
    document: Option<(&'a EditorProject, FileId)>,
    parameters: Value,
}

impl PendingRequest<'_> {
    fn run_handler<R: Request>(
        self,
        handler: fn(&EditorProject, FileId, R::Params) -> RequestResult<R>,
    ) -> Result<Value, RequestError> {
        let to_request_error =
            |error: serde_json::Error| RequestError(ErrorCode::InvalidParams, error.to_string());
        let parameters = serde_json::from_value(self.parameters).map_err(to_request_error)?;
        let Some((project, file)) = self.document else { return Ok(Value::Null) };
        serde_json::to_value(handler(project, file, parameters)?).map_err(to_request_error)
    }
}

fn handle_formatting(
    project: &EditorProject,
    file: FileId,
    _: DocumentFormattingParams,
) -> RequestResult<Formatting> {
    let text = project.scripts.sources[file].text();
    Ok(cord_syntax::format_script(file, text).ok().map(|formatted| {
        // Positions start after a byte order mark, so the edit preserves it.
        let document_range = project.to_range(Span { file, start: 0, end: text.len() as u32 });
        let edit = TextEdit::new(document_range, formatted.trim_start_matches('\u{feff}').into());
        Vec::from_iter((formatted != text).then_some(edit))
    }))
}
