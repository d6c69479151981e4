//! The paths that an HTML page can highlight: counterexamples, tests and saved traces.

use std::path::Path;

use cord_explore::Exploration;
use cord_formats::html::Highlight;
use cord_formats::json;
use cord_graph::{MatchedPath, PathMatcher, find_shortest_path};
use cord_model::{Diagnostic, Graph, Sources};
use cord_runtime::Verdict;
use cord_runtime::json::JsonObject;
use indexmap::IndexSet;

use crate::outcome::CommandResult;

/// The maximum number of tests that a page lists.
pub const MAX_TESTS: usize = 2_000;
const MAX_COUNTEREXAMPLES: usize = 10;

/// Returns a shortest path to an error state for each source span that causes one.
pub fn find_counterexamples(exploration: &Exploration, sources: &Sources) -> Vec<Highlight> {
    let graph = &exploration.graph;
    let get_error_span = |state| {
        graph.flags(state).error.then(|| exploration.get_error(state).map(|(span, _)| span))
    };
    let error_spans: IndexSet<_> = graph.states().filter_map(get_error_span).collect();
    let highlights = error_spans.into_iter().take(MAX_COUNTEREXAMPLES).filter_map(|error_span| {
        let (start, steps) =
            find_shortest_path(graph, |state| get_error_span(state) == Some(error_span))?;
        let error = steps.last().map_or(start, |&index| graph.all_steps()[index].target);
        let note = exploration.get_error(error).map(|(span, message)| {
            let file = &sources[span.file];
            format!("{}:{}: {message}", file.name(), file.find_line(span.start))
        });
        let name = format!("the path to the error in {}", graph.format_state_name(error));
        Some(Highlight {
            name,
            verdict: Some(Verdict::Failed.as_str()),
            note: note.unwrap_or_default(),
            start,
            steps,
        })
    });
    highlights.collect()
}

/// Returns the path in `graph` of each test of `plans`, which may be the same graph.
pub fn highlight_tests(graph: &Graph, plans: &Graph) -> Vec<Highlight> {
    let follower = PathMatcher::new(graph, plans);
    let tests = plans.initial.iter().take(MAX_TESTS).enumerate().filter_map(|(index, &test)| {
        let starts = if std::ptr::eq(graph, plans) { &[test][..] } else { &graph.initial };
        let name = format!("test {} of {}", index + 1, plans.initial.len());
        Some(create_highlight(plans, follower.match_test(starts, test)?, name, None, ""))
    });
    tests.collect()
}

/// Returns the path in `graph` of the trace that is saved in the file `path`.
pub fn highlight_trace(graph: &Graph, path: &Path) -> CommandResult<Highlight> {
    let create_error =
        |reason: String| Diagnostic::new(format!("cannot show `{}`: {reason}", path.display()));
    let text = cord_project::read_text(path).map_err(|error| create_error(error.to_string()))?;
    let trace = json::read(&text, &graph.actions).map_err(|error| create_error(error.message))?;
    let document = JsonObject::parse(&text).map_err(|error| create_error(error.to_string()))?;
    let get_field = |name| document.get_string(name).unwrap_or_default();
    let verdicts = [Verdict::Passed, Verdict::Failed, Verdict::Inconclusive];
    let verdict = verdicts.into_iter().find(|verdict| verdict.as_str() == get_field("verdict"));
    let matched_path = PathMatcher::new(graph, &trace).match_test(&graph.initial, trace.initial[0]);
    let matched_path =
        matched_path.ok_or_else(|| create_error("the machine has no states".into()))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into();
    Ok(create_highlight(&trace, matched_path, name, verdict, &get_field("message")))
}

fn create_highlight(
    test: &Graph,
    matched_path: MatchedPath,
    name: String,
    verdict: Option<Verdict>,
    message: &str,
) -> Highlight {
    let unmatched_label = matched_path
        .unmatched_label
        .map(|label| format!("The graph has no step for `{}` here.", test.format_label(label)));
    let note = format!("{message}\n{}", unmatched_label.unwrap_or_default()).trim().into();
    Highlight {
        name,
        verdict: verdict.map(Verdict::as_str),
        note,
        start: matched_path.start,
        steps: matched_path.steps,
    }
}
