//! The HTML report of `cordc test`: the specification's graph, annotated with coverage and
//! failures.

use std::io::{self, Write};
use std::sync::Arc;

use cord_explore::Exploration;
use cord_formats::StateDetails;
use cord_formats::html::{self, Highlight, Page};
use cord_model::{Graph, LabelId, Sources, StateFlags, StateId, Step};
use cord_process::RunResult;
use cord_runtime::{FiniteModel, Verdict};
use indexmap::IndexSet;

use crate::highlights::MAX_TESTS;
use crate::reports::format_summary;

pub fn write_html(
    out: &mut dyn Write,
    specification: &dyn FiniteModel,
    states: Option<&Exploration>,
    sources: &Sources,
    result: &RunResult,
    claim: &[String],
) -> io::Result<()> {
    let RunResult { report, coverage, .. } = result;
    let mut covered: Vec<_> = coverage.steps().collect();
    let unsuccessful_tests =
        report.tests.iter().filter(|test| test.verdict != Verdict::Passed).take(MAX_TESTS);
    let mut failed: Vec<_> = coverage.failing_steps().collect();
    failed.sort_unstable();
    let visited_steps =
        covered.iter().chain(&failed).chain(unsuccessful_tests.clone().flat_map(|test| &test.path));
    let get_endpoints = |&(state, label): &(StateId, LabelId)| {
        let taken = specification.state(state).steps.iter().filter(move |step| step.label == label);
        taken.map(|step| step.target).chain([state])
    };
    let subgraph = Subgraph::new(specification, visited_steps.flat_map(get_endpoints).collect());
    covered.sort_unstable();

    let highlights = unsuccessful_tests.map(|test| {
        let start =
            test.path.first().map(|&(state, _)| state).or(specification.initial().first().copied());
        let steps = test.path.iter().enumerate().filter_map(|(position, &step)| {
            // Among steps with the same label, choose the one whose target is the next step's
            // source.
            let next_state =
                test.path.get(position + 1).and_then(|&(state, _)| subgraph.find_state(state));
            subgraph
                .find_step_indexes(step)
                .min_by_key(|&index| Some(subgraph.graph.all_steps()[index].target) != next_state)
        });
        Some(Highlight {
            name: test.name.clone(),
            verdict: Some(test.verdict.as_str()),
            note: test.text.clone(),
            start: subgraph.find_state(start?)?,
            steps: steps.collect(),
        })
    });
    let mut summary = vec![format_summary(std::slice::from_ref(report))];
    // The indented lines list the uncovered steps, which the graph already shows.
    summary.extend(
        report
            .to_string()
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with(' '))
            .map(String::from),
    );
    summary.extend_from_slice(claim);
    if specification.as_graph().is_none() {
        summary.push("The graph shows the states that the random walks visited, and their direct successors.".into());
    }
    let details = |state: StateId| {
        let state = subgraph.states[state.index()];
        if let Some(states) = states {
            return states.get_state_details(state);
        }
        let contents = specification
            .as_graph()
            .is_none()
            .then(|| specification.describe_state(state))
            .flatten();
        let variables = contents.map(|contents| ("state".into(), contents)).into_iter().collect();
        StateDetails { variables, probes: Vec::new() }
    };
    let texts = report
        .requirements
        .iter()
        .map(|requirement| (requirement.name.as_str().into(), requirement.text.clone()));
    let page = Page {
        machine: &report.machine,
        summary,
        details: Some(&details),
        sources: Some(sources),
        requirements: &texts.collect::<Vec<_>>(),
        highlights: &highlights.flatten().collect::<Vec<_>>(),
        covered: Some(
            covered.into_iter().flat_map(|step| subgraph.find_step_indexes(step)).collect(),
        ),
        failed: failed.into_iter().flat_map(|step| subgraph.find_step_indexes(step)).collect(),
    };
    html::write(out, &subgraph.graph, &page)
}

/// All of a stored specification, or the part of a lazy one that the run explored.
struct Subgraph {
    graph: Graph,
    /// The specification's ids of the graph's states and labels.
    states: IndexSet<StateId>,
    labels: IndexSet<LabelId>,
}

impl Subgraph {
    fn new(specification: &dyn FiniteModel, mut visited: Vec<StateId>) -> Self {
        let mut graph = Graph::new(Arc::new(specification.actions().to_vec()), Arc::default());
        let (mut states, mut labels) = (IndexSet::new(), IndexSet::new());
        if let Some(table) = specification.as_graph() {
            states.extend(table.states());
            graph.names = table.names.clone();
        }
        graph.initial = specification
            .initial()
            .iter()
            .map(|&state| StateId::new(states.insert_full(state).0))
            .collect();
        visited.extend(specification.initial());
        visited.sort_unstable();
        while let Some(&state) = states.get_index(graph.state_count()) {
            // Expanding an unvisited state could find errors that the run never reached.
            if specification.as_graph().is_none() && visited.binary_search(&state).is_err() {
                graph.push_state(StateFlags { bound: true, ..StateFlags::default() }, []);
                continue;
            }
            let expanded = specification.state(state);
            let steps = expanded.steps.iter().map(|step| Step {
                label: LabelId::new(labels.insert_full(step.label).0),
                target: StateId::new(states.insert_full(step.target).0),
            });
            graph.push_state(expanded.flags, steps);
        }
        graph.labels =
            Arc::new(labels.iter().map(|&label| specification.label(label).clone()).collect());
        Self { graph, states, labels }
    }

    fn find_state(&self, state: StateId) -> Option<StateId> {
        self.states.get_index_of(&state).map(StateId::new)
    }

    /// Returns the indexes in the graph of the specification's steps from `state` with `label`.
    fn find_step_indexes(&self, (state, label): (StateId, LabelId)) -> impl Iterator<Item = usize> {
        let steps = self.find_state(state).map_or(0..0, |state| self.graph.step_range(state));
        steps
            .filter(move |&index| self.labels[self.graph.all_steps()[index].label.index()] == label)
    }
}
