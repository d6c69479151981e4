//! Diagnostics and their quick fixes.

use cord_model::{Diagnostic, FileId, Severity};
use lsp_types::request::CodeActionRequest;
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, DiagnosticRelatedInformation, DiagnosticSeverity,
    PublishDiagnosticsParams, TextEdit, WorkspaceEdit,
};

use super::RequestResult;
use crate::project::EditorProject;

/// Returns one entry for each file of `project`, including files without diagnostics.
pub fn collect_diagnostics(project: &EditorProject) -> Vec<PublishDiagnosticsParams> {
    let empty_entries = project
        .files
        .iter()
        .map(|file| PublishDiagnosticsParams::new(file.uri.clone(), Vec::new(), file.version));
    let mut files: Vec<_> = empty_entries.collect();
    let results = project.exploration.lock_results();
    for diagnostic in project.scripts.checked.diagnostics.iter().chain(&results.diagnostics) {
        files[diagnostic.get_span().file.0 as usize]
            .diagnostics
            .push(convert_diagnostic(project, diagnostic));
    }
    files
}

fn convert_diagnostic(project: &EditorProject, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
    let notes = diagnostic.notes.iter().map(|note| format!("\n{note}"));
    let hints = diagnostic.hints.iter().map(|hint| format!("\nhint: {hint}"));
    let related = diagnostic.related.iter().map(|(span, message)| DiagnosticRelatedInformation {
        location: project.to_location(*span),
        message: message.clone(),
    });
    lsp_types::Diagnostic {
        range: project.to_range(diagnostic.get_span()),
        severity: Some(match diagnostic.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        source: Some("cordc".into()),
        message: std::iter::once(diagnostic.message.clone()).chain(notes).chain(hints).collect(),
        related_information: (!diagnostic.related.is_empty()).then(|| related.collect()),
        ..Default::default()
    }
}

pub fn handle_code_action(
    project: &EditorProject,
    file: FileId,
    request: CodeActionParams,
) -> RequestResult<CodeActionRequest> {
    let [start, end] =
        [request.range.start, request.range.end].map(|position| project.to_offset(file, position));
    let build_quick_fix = |diagnostic: &Diagnostic| {
        let span = diagnostic.get_span();
        let text = diagnostic
            .replacement
            .as_ref()
            .filter(|_| span.file == file && span.start <= end && start <= span.end)?;
        let verb = if span.start == span.end { "Insert" } else { "Change to" };
        let edit = TextEdit::new(project.to_range(span), text.clone());
        let action = CodeAction {
            title: format!("{verb} `{}`", text.trim()),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![convert_diagnostic(project, diagnostic)]),
            edit: Some(WorkspaceEdit::new(
                [(request.text_document.uri.clone(), vec![edit])].into(),
            )),
            is_preferred: Some(true),
            ..Default::default()
        };
        Some(action.into())
    };
    Ok(Some(project.scripts.checked.diagnostics.iter().filter_map(build_quick_fix).collect()))
}
