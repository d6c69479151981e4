//! Builds small graphs from text or at random.

use std::collections::BTreeSet;
use std::sync::Arc;

use cord_model::{
    Action, ActionId, ActionKind, Graph, Label, LabelId, StateFlags, StateId, Step, Type, Value,
};
use fastrand::Rng;
use itertools::Itertools;

/// Parses steps such as `0 A 1; 1 B/2 0 R1 R2; 1 !E 2; 2 ~ 0`: a call, a call with a result that
/// captures two requirements, an event and an internal step. A result may be a pair, such as `1,_`.
/// State 0 is initial.
pub fn parse_graph(text: &str, accepting: &[u32]) -> Graph {
    let (mut actions, mut labels, mut steps) = (Vec::<Action>::new(), Vec::new(), Vec::new());
    for row in text.split(';').filter(|row| !row.trim().is_empty()) {
        let words = row.split_whitespace().collect_vec();
        let (name, result) = words[1].split_once('/').unwrap_or((words[1], ""));
        let mut values = result
            .split_terminator(',')
            .map(|item| item.parse().map_or(Value::Any, Value::Int))
            .collect_vec();
        let (ty, result) = match values.len() {
            0 => (Type::Void, Value::Void),
            1 => (Type::INT, values.remove(0)),
            length => (Type::Tuple(vec![Type::INT; length].into()), Value::Fields(values)),
        };
        let internal_action = Action::built_in(ActionKind::Internal);
        let action = match name.strip_prefix('!') {
            _ if name == "~" => internal_action,
            Some(name) => Action { kind: ActionKind::Event, name: name.into(), ..internal_action },
            None => {
                Action { kind: ActionKind::Call, name: name.into(), result: ty, ..internal_action }
            }
        };
        let requirements = words[3..].iter().map(|&name| name.into()).collect();
        let label = Label {
            result,
            requirements,
            ..Label::new(ActionId(intern_item(&mut actions, action)), Vec::new())
        };
        let step = Step {
            label: LabelId(intern_item(&mut labels, label)),
            target: StateId(words[2].parse().unwrap()),
        };
        steps.push((StateId(words[0].parse().unwrap()), step));
    }
    let last_state =
        steps.iter().map(|(from, step)| step.target.max(*from)).max().unwrap_or(StateId(0));
    let mut graph = Graph::new(Arc::new(actions), Arc::new(labels));
    for state in StateId::range(last_state.index() + 1) {
        let flags = StateFlags { accepting: accepting.contains(&state.0), ..StateFlags::default() };
        graph.push_state(
            flags,
            steps.iter().filter(|(from, _)| *from == state).map(|(_, step)| *step),
        );
    }
    graph.initial = vec![StateId(0)];
    graph
}

fn intern_item<T: PartialEq>(table: &mut Vec<T>, item: T) -> u32 {
    table.iter().position(|existing| *existing == item).unwrap_or_else(|| {
        table.push(item);
        table.len() - 1
    }) as u32
}

/// Returns a random graph and its text. Unless `allow_duplicates`, no state has two steps with the
/// same label.
pub fn generate_random_graph(
    rng: &mut Rng,
    max_states: u32,
    max_steps: usize,
    labels: &[&str],
    allow_duplicates: bool,
) -> (String, Graph) {
    let mut rows = BTreeSet::new();
    let (mut reached_count, mut used_labels) = (1, BTreeSet::new());
    for _ in 0..max_steps {
        let (from, label) = (rng.u32(0..reached_count), labels[rng.usize(..labels.len())]);
        if used_labels.insert((from, label)) || allow_duplicates {
            let to = rng.u32(0..(reached_count + 2).min(max_states)).min(reached_count);
            reached_count = reached_count.max(to + 1);
            let requirement = ["", "", "", "", "R1", "R2", "R3"][rng.usize(..7)];
            rows.insert(format!("{from} {label} {to} {requirement}"));
        }
    }
    let accepting = (0..max_states).filter(|_| rng.u8(..5) < 2).collect_vec();
    let text = rows.iter().join("; ");
    (format!("{text} accepting {accepting:?}"), parse_graph(&text, &accepting))
}

/// Returns every trace of up to `max_length` steps from `state`, with the suffix `.` if it ends in
/// an accepting state.
pub fn collect_traces(graph: &Graph, state: StateId, max_length: usize) -> BTreeSet<String> {
    let mut traces = BTreeSet::from([String::new()]);
    traces.extend(graph.flags(state).accepting.then(|| ".".to_string()));
    for step in graph.steps(state).iter().filter(|_| max_length > 0) {
        let label = graph.format_label(step.label).replace(' ', "");
        let suffixes = collect_traces(graph, step.target, max_length - 1);
        traces.extend(suffixes.iter().map(|suffix| format!("{label} {suffix}")));
    }
    traces
}

/// Returns the traces of up to eight steps that end in an accepting state.
pub fn collect_accepting_traces(graph: &Graph) -> Vec<String> {
    let traces = graph.initial.iter().flat_map(|&state| collect_traces(graph, state, 8));
    traces
        .filter_map(|trace| Some(trace.strip_suffix('.')?.trim().to_string()))
        .sorted()
        .dedup()
        .collect()
}
