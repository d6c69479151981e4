//! Lowers `construct import`.

use cord_model::{Action, ActionId, Diagnostic, Graph, Label, Name, SourceLine, Span, Value};

use super::{DiagnosticResult, Lowering};
use crate::control::Signature;
use crate::machine::GraphOperationKind;
use crate::values::{MAX_HANDLES, Word};

/// Gives lowering access to source lines and imported files.
pub trait ScriptFiles {
    /// Returns the file name and the line at which `span` starts.
    fn get_source_line(&self, span: Span) -> SourceLine;

    /// Reads `file` for the `construct import` at `span`, whose config declares `actions`.
    fn read_graph(
        &self,
        file: &str,
        span: Span,
        actions: &[Action],
    ) -> DiagnosticResult<ImportedGraph>;
}

#[derive(Clone)]
pub struct ImportedGraph {
    /// The reachable part of the file's graph, with the labels of the entire graph.
    pub graph: Graph,
    /// The names of the other states.
    pub unreachable: Vec<Name>,
}

cord_model::impl_codec! {
    struct ImportedGraph { graph, unreachable }
}

impl Lowering<'_> {
    pub(super) fn lower_import(
        &mut self,
        file: &str,
        span: Span,
    ) -> DiagnosticResult<(GraphOperationKind, Signature)> {
        let context_actions = &self.machine.control.contexts[self.context];
        let declared: Vec<_> =
            context_actions.iter().map(|id| self.actions[id.0 as usize].clone()).collect();
        let ImportedGraph { mut graph, unreachable } =
            self.files.read_graph(file, span, &declared)?;
        check_handle_numbers(&graph, file, span)?;
        let ids: Vec<ActionId> =
            graph.actions.iter().map(|action| self.intern_action(action)).collect();
        let labels = graph
            .labels
            .iter()
            .map(|label| Label { action: ids[label.action.0 as usize], ..label.clone() });
        graph.labels = labels.collect::<Vec<_>>().into();
        let signature = self.build_signature(graph.labels.iter().map(|label| label.action));
        Ok((GraphOperationKind::Import { graph, unreachable }, signature))
    }
}

/// A handle of an imported graph may be stored in a state, where its field has a fixed width.
fn check_handle_numbers(graph: &Graph, file: &str, span: Span) -> DiagnosticResult<()> {
    let mut is_too_large = |value: &Value| matches!(value, Value::Handle(_, number) if Word::from(*number) >= MAX_HANDLES);
    if graph
        .labels
        .iter()
        .flat_map(Label::values)
        .any(|value| value.has_matching_part(&mut is_too_large))
    {
        let message = format!("`{file}` has a handle whose number is {MAX_HANDLES} or more");
        let hint = "number the handles of each type from 0";
        return Err(vec![Diagnostic::error(span, message).with_hint(hint)]);
    }
    Ok(())
}
