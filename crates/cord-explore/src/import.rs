//! Reads the files that scripts import.

use std::path::Path;

use cord_eval::DiagnosticResult;
use cord_eval::lower::{ImportedGraph, ScriptFiles};
use cord_formats::{dot, json};
use cord_model::{Action, Diagnostic, Graph, SourceLine, Span};

use crate::Project;

impl ScriptFiles for Project<'_> {
    fn get_source_line(&self, span: Span) -> SourceLine {
        let file = &self.sources[span.file];
        SourceLine { file: file.name().into(), line: file.find_line(span.start) }
    }

    fn read_graph(
        &self,
        file: &str,
        span: Span,
        actions: &[Action],
    ) -> DiagnosticResult<ImportedGraph> {
        let graph = parse_file(self, file, span, actions)?;
        let reached = cord_graph::restrict_graph(&graph, &graph.initial, |_| true);
        let mut is_reached = vec![false; graph.state_count()];
        reached.origin.iter().for_each(|&state| is_reached[state] = true);
        let unreachable = graph.states().filter(|&state| !is_reached[state]);
        Ok(ImportedGraph {
            graph: reached.graph,
            unreachable: unreachable.map(|state| graph.format_state_name(state).into()).collect(),
        })
    }
}

fn parse_file(
    project: &Project<'_>,
    file: &str,
    span: Span,
    actions: &[Action],
) -> DiagnosticResult<Graph> {
    let extension =
        Path::new(file).extension().map(|extension| extension.to_string_lossy().to_lowercase());
    let to_read_error = |error| {
        let diagnostic = Diagnostic::error(span, format!("cannot read `{file}`: {error}"));
        vec![diagnostic.with_hint("the path is relative to this script")]
    };
    let read_text = || project.world.read_file(span.file, file).map_err(to_read_error);
    let graph = match extension.as_deref() {
        Some("dot" | "gv") => dot::read(&read_text()?),
        Some("json") => json::read(&read_text()?, actions),
        _ => {
            let diagnostic = Diagnostic::error(
                span,
                format!("cannot import `{file}`: this file type is not supported"),
            );
            return Err(vec![
                diagnostic.with_hint("name a `.dot` Mealy machine or a `.json` graph"),
            ]);
        }
    };
    graph.map_err(|error| {
        let message = format!("in `{file}`: {}", error.message);
        vec![Diagnostic { message, ..error.with_span(span) }]
    })
}
