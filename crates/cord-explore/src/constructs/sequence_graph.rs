//! Converts a suite of input sequences to a graph, so that it can be rendered and nested like any
//! behavior.

use cord_graph::time;
use cord_model::{ActionKind, Diagnostic, Graph, LabelId, StateFlags, StateId, Step};
use cord_testgen::InputSequences;
use indexmap::IndexSet;

use crate::search::STATE_LIMIT;

/// The number of inputs sent, the specification's state, and the time elapsed in that state.
type SequenceNode = (usize, StateId, u64);

/// Builds a graph with initial states for each input sequence, and every response that
/// `specification` allows to it.
pub fn build_sequence_graph(
    specification: &Graph,
    sequences: &InputSequences,
) -> Result<Graph, Diagnostic> {
    let mut graph = Graph::new(specification.actions.clone(), specification.labels.clone());
    sequences.words.for_each(&mut |sequence| {
        let first_state = graph.state_count();
        if first_state > STATE_LIMIT {
            return;
        }
        let mut nodes: IndexSet<SequenceNode> =
            specification.initial.iter().map(|&state| (0, state, 0)).collect();
        graph.initial.extend((first_state..first_state + nodes.len()).map(StateId::new));
        while let Some(&node) = nodes.get_index(graph.state_count() - first_state) {
            let input = sequence.get(node.0).map(|&input| sequences.inputs[input as usize]);
            let steps = list_successors(specification, node, input);
            let flags = StateFlags { accepting: steps.is_empty(), ..StateFlags::default() };
            let create_step = |(label, node)| Step {
                label,
                target: StateId::new(first_state + nodes.insert_full(node).0),
            };
            graph.push_state(flags, steps.into_iter().map(create_step));
        }
    });
    if graph.state_count() > STATE_LIMIT {
        let error =
            Diagnostic::new(format!("as a graph, this suite has more than {STATE_LIMIT} states"));
        return Err(error.with_hint("list it with `cordc suite`, which needs no graph"));
    }
    Ok(graph)
}

fn list_successors(
    specification: &Graph,
    (sent_count, state, elapsed): SequenceNode,
    input: Option<LabelId>,
) -> Vec<(LabelId, SequenceNode)> {
    let outgoing_steps = specification.steps(state).iter();
    let is_spontaneous = |step: &&Step| {
        matches!(specification.kind(step.label), ActionKind::Event | ActionKind::Internal)
    };
    let events: Vec<_> = outgoing_steps
        .clone()
        .filter(is_spontaneous)
        .map(|step| (step.label, (sent_count, step.target, 0)))
        .collect();
    let Some(input) = input.filter(|_| events.is_empty()) else { return events };
    let responses = outgoing_steps
        .filter(|step| specification.label(step.label).has_same_input(specification.label(input)));
    let responses: Vec<_> =
        responses.map(|step| (step.label, (sent_count + 1, step.target, 0))).collect();
    match specification
        .label(input)
        .units()
        .filter(|_| specification.kind(input) == ActionKind::Wait)
    {
        _ if !responses.is_empty() => responses,
        Some(units) => time::advance_time(specification, state, elapsed, units)
            .into_iter()
            .map(|(state, elapsed)| (input, (sent_count + 1, state, elapsed)))
            .collect(),
        // An input that must be refused does not change the state.
        None => vec![(input, (sent_count + 1, state, elapsed))],
    }
}
