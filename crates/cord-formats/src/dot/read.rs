//! Reads a Mealy machine from Graphviz DOT, as learning tools write it.

use std::sync::Arc;

use cord_model::{
    Action, ActionId, ActionKind, Diagnostic, Graph, Label, LabelId, Mode, Parameter, SourceFile,
    Span, StateFlags, StateId, Step, Type, Value,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::label::{LabelError, LabelParser, MealyTransition};
use super::parser::{self, DotEdge, DotGraph};

/// Parses `text` as a Mealy machine, whose only action takes an input name and returns an output
/// name.
///
/// The initial state is the target of the edge from `__start0`, or of an unlabeled edge from an
/// invisible node. Otherwise it is the source of the first edge, which must reach every state. An
/// error message includes the line and column.
pub fn read(text: &str) -> Result<Graph, Diagnostic> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let graph = parser::parse_graph(text).map_err(|error| *error).and_then(build_machine);
    graph.map_err(|error| append_position(error, text))
}

/// Creates an error at the byte `offset` of the DOT text.
pub(super) fn create_error(offset: usize, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Span { start: offset as u32, end: offset as u32, ..Span::default() }, message)
}

/// The DOT text is not one of the scripts, so the span becomes part of the message.
fn append_position(mut error: Diagnostic, text: &str) -> Diagnostic {
    if let Some(span) = error.span.take() {
        let file = SourceFile::new(String::new(), text.into());
        let (line, column) = (file.find_line(span.start), file.find_column(span.start));
        error.message += &format!(" at line {line}, column {column}");
    }
    error
}

const LABEL_HINT: &str = "only Mealy machines can be imported: write `[label=\"input / output\"]`, one transition per line";

/// Node lists and multi-line labels multiply, so a small file can describe a huge machine.
const MAX_TRANSITIONS: usize = 50_000_000;

pub(super) fn check_size(transition_count: usize, offset: usize) -> Result<(), Diagnostic> {
    if transition_count > MAX_TRANSITIONS {
        let message = format!("the graph exceeds the limit of {MAX_TRANSITIONS} transitions");
        return Err(create_error(offset, message));
    }
    Ok(())
}

fn describe_label_error(error: LabelError, offset: usize) -> Diagnostic {
    match error {
        LabelError::NoTransition => {
            create_error(offset, "an edge label is not of the form `input / output`")
                .with_hint(LABEL_HINT)
        }
        LabelError::ControlCharacter => {
            create_error(offset, "an input has a tab or a line break in its name")
        }
        LabelError::Ambiguous(line) => {
            let line: String = line.chars().take(80).collect();
            create_error(offset, format!("the label `{line}` is ambiguous")).with_hint(
                "write ` / ` with spaces between the input and the output only; \
                 within a name, write `/` without spaces or as `&#47;`",
            )
        }
    }
}

fn build_machine(graph: DotGraph) -> Result<Graph, Diagnostic> {
    let DotGraph { nodes, edges, labels, hidden_nodes } = graph;
    let mut is_marker: Vec<bool> = nodes.iter().map(|name| name.starts_with("__start")).collect();
    let mut is_state = vec![false; nodes.len()];
    for edge in &edges {
        is_state[edge.target as usize] = true;
        is_state[edge.source as usize] |= edge.label.is_some();
    }

    // If there is no `__start` node, an unlabeled edge from a node without incoming edges marks the
    // initial state. A node that is drawn like a state does not count: it may be a state whose edge
    // is missing its label.
    if !is_marker.contains(&true) {
        for edge in edges.iter().filter(|edge| !is_state[edge.source as usize]) {
            is_marker[edge.source as usize] =
                is_start_name(&nodes[edge.source as usize]) || hidden_nodes.contains(&edge.source);
        }
    }

    let mut initial = None;
    let mut symbols = IndexSet::<MealyTransition, FxBuildHasher>::default();
    let mut ids_by_label: Vec<Vec<LabelId>> = vec![Vec::new(); labels.len()];
    let mut steps_by_node: Vec<Vec<Step>> = vec![Vec::new(); nodes.len()];
    let mut first_edge: Option<&DotEdge> = None;
    let mut transition_count = 0;
    let label_parser = LabelParser::new(&labels);
    for edge in &edges {
        let source = edge.source as usize;
        if is_marker[edge.target as usize] {
            return Err(create_error(edge.offset, "the target of an edge is the start marker"));
        }
        if is_marker[source] {
            if initial.replace(edge.target).is_some_and(|other| other != edge.target) {
                return Err(create_error(edge.offset, "a second initial state is marked")
                    .with_hint("a Mealy machine has one edge from `__start0`"));
            }
            continue;
        }
        let Some(label) = edge.label else {
            return Err(create_error(edge.offset, "an edge has no label").with_hint(LABEL_HINT));
        };
        let label_ids = &mut ids_by_label[label as usize];
        if label_ids.is_empty() {
            let transitions = label_parser
                .parse_label(&labels[label as usize])
                .map_err(|error| describe_label_error(error, edge.offset))?;
            let intern = |transition| LabelId::new(symbols.insert_full(transition).0);
            label_ids.extend(transitions.into_iter().map(intern));
        }
        transition_count += label_ids.len();
        check_size(transition_count, edge.offset)?;
        steps_by_node[source]
            .extend(label_ids.iter().map(|&label| Step { label, target: StateId(edge.target) }));
        // The edges inside an operand are listed before those of its statement.
        if first_edge.is_none_or(|first| edge.offset < first.offset) {
            first_edge = Some(edge);
        }
    }
    let Some(first_edge) = first_edge else {
        return Err(create_error(0, "the graph has no edge labeled `input / output`")
            .with_hint("write `s0 -> s1 [label=\"input / output\"]`"));
    };

    let labels = symbols.into_iter().map(|MealyTransition { input, output }| Label {
        result: Value::String(output.into_owned()),
        ..Label::new(ActionId(0), vec![Value::String(input.into_owned())])
    });
    let mut graph = Graph::new(Arc::new(vec![create_input_action()]), Arc::new(labels.collect()));
    let states = || (0..nodes.len()).filter(|&node| !is_marker[node]);
    let mut state_ids = vec![StateId(0); nodes.len()];
    for (index, node) in states().enumerate() {
        state_ids[node] = StateId::new(index);
    }
    let mut seen = FxHashSet::default();
    for node in states() {
        seen.clear();
        let steps = steps_by_node[node].iter().filter(|&&step| seen.insert(step));
        let steps = steps.map(|&step| Step { target: state_ids[step.target], ..step });
        graph.push_state(StateFlags { accepting: true, ..StateFlags::default() }, steps);
        graph.names.push(nodes[node].as_ref().into());
    }
    graph.initial = vec![state_ids[initial.unwrap_or(first_edge.source) as usize]];
    if initial.is_none() {
        check_assumed_initial_state(&graph, first_edge.offset)?;
    }
    Ok(graph)
}

/// Fails if a state is unreachable from the assumed initial state, which is the source of the first
/// edge, at `offset`.
fn check_assumed_initial_state(graph: &Graph, offset: usize) -> Result<(), Diagnostic> {
    let reached: FxHashSet<_> =
        cord_graph::restrict_graph(graph, &graph.initial, |_| true).origin.into_iter().collect();
    let Some(state) = graph.states().find(|state| !reached.contains(state)) else { return Ok(()) };
    let message = format!(
        "no initial state is marked, and `{}` is unreachable from `{}`, the source of the first edge",
        graph.format_state_name(state),
        graph.format_state_name(graph.initial[0])
    );
    Err(create_error(offset, message).with_hint("mark the initial state with `__start0 -> STATE`"))
}

fn is_start_name(name: &str) -> bool {
    let name = name.to_lowercase();
    name.is_empty() || name.contains("start") || name.contains("init")
}

fn create_input_action() -> Action {
    Action {
        kind: ActionKind::MealyInput,
        qualifier: "".into(),
        name: "input".into(),
        parameters: vec![Parameter { name: "input".into(), ty: Type::String, mode: Mode::In }],
        result: Type::String,
        ordered_by: None,
    }
}
