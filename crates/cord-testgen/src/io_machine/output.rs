//! The outputs of an input/output machine, and the test for whether two outputs are
//! distinguishable.

use cord_model::{ActionId, ActionKind, Graph, LabelId, StateId, Value};
use rustc_hash::FxHashMap;

type Event = (ActionId, Vec<Value>);

/// The response to one input. Outputs are interned, so equal outputs of one machine have equal
/// indexes. Unequal outputs may still [overlap](Output::overlaps).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub result: Value,
    /// The values of `out` and `ref` parameters.
    pub outputs: Vec<Value>,
    pub events: Vec<Event>,
    /// Whether an exploration bound truncated the graph here, so that more events may follow.
    pub is_truncated: bool,
    /// Whether `events` has an event of an action with `ordered by`, so that their order may vary.
    pub is_unordered: bool,
}

impl Output {
    /// Whether exactly one concrete response matches. `_`, handles and `let` variables match many.
    pub fn is_exact(&self) -> bool {
        let arguments = self.events.iter().flat_map(|(_, arguments)| arguments);
        let may_reorder = self.is_unordered && self.events.len() > 1;
        !self.is_truncated
            && !may_reorder
            && arguments.chain(&self.outputs).chain([&self.result]).all(is_exact)
    }

    /// Whether the tester observes only that the call returned.
    pub fn is_silent(&self) -> bool {
        let is_blank = |value| matches!(value, &Value::Void | &Value::Any);
        self.events.is_empty() && self.outputs.iter().chain([&self.result]).all(is_blank)
    }

    /// Whether one concrete response might match both outputs. If not, they distinguish states.
    pub fn overlaps(&self, other: &Output) -> bool {
        let (own_events, other_events) = (&self.events, &other.events);
        let lengths_match = (self.is_truncated || own_events.len() >= other_events.len())
            && (other.is_truncated || other_events.len() >= own_events.len());
        let events_overlap = |(a, b): (&Event, &Event)| a.0 == b.0 && all_overlap(&a.1, &b.1);
        let events_match = if self.is_unordered || other.is_unordered {
            other.is_truncated
                || own_events.iter().all(|a| other_events.iter().any(|b| events_overlap((a, b))))
        } else {
            own_events.iter().zip(other_events).all(events_overlap)
        };
        lengths_match
            && events_match
            && values_overlap(&self.result, &other.result)
            && all_overlap(&self.outputs, &other.outputs)
    }

    /// Formats the output as the response to the input of `call`: `Put(1) / true, Evicted(2)`.
    pub fn format_response(&self, graph: &Graph, call: LabelId) -> String {
        let mut response = graph.label(call).clone();
        (response.result, response.outputs) = (self.result.clone(), self.outputs.clone());
        let events = self.events.iter().map(|(action, arguments)| {
            cord_model::Label::new(*action, arguments.clone())
                .format_step(&graph.actions[action.0 as usize])
        });
        [response.format_step(graph.action(call))]
            .into_iter()
            .chain(events)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// Whether `value` is fully known before a test runs.
pub(crate) fn is_exact(value: &Value) -> bool {
    match value {
        Value::Any | Value::Handle(..) | Value::Variable(_) => false,
        Value::Ok(inner) | Value::Err(inner) => is_exact(inner),
        Value::Member(_, items)
        | Value::Fields(items)
        | Value::Sequence(items)
        | Value::Set(items) => items.iter().all(is_exact),
        Value::Map(entries) => entries.iter().all(|(key, value)| is_exact(key) && is_exact(value)),
        _ => true,
    }
}

fn values_overlap(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Any | Value::Variable(_), _) | (_, Value::Any | Value::Variable(_)) => true,
        (Value::Handle(..), Value::Handle(..)) => true,
        (Value::Ok(a), Value::Ok(b)) | (Value::Err(a), Value::Err(b)) => values_overlap(a, b),
        (Value::Member(name, a), Value::Member(other, b)) => name == other && all_overlap(a, b),
        (Value::Fields(a), Value::Fields(b)) | (Value::Sequence(a), Value::Sequence(b)) => {
            all_overlap(a, b)
        }
        (Value::Set(_), Value::Set(_)) | (Value::Map(_), Value::Map(_)) => {
            a == b || !is_exact(a) || !is_exact(b)
        }
        _ => a == b,
    }
}

fn all_overlap(a: &[Value], b: &[Value]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| values_overlap(a, b))
}

/// Interns outputs, assigning indexes in order of first occurrence.
pub(super) struct OutputInterner<'a> {
    graph: &'a Graph,
    has_events: bool,
    indexes: FxHashMap<Output, u32>,
    /// For each label, the cached index of its output when no event follows.
    eventless_outputs: Vec<Option<u32>>,
}

impl<'a> OutputInterner<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let has_events = graph.actions.iter().any(|action| action.kind == ActionKind::Event);
        let eventless_outputs = vec![None; graph.labels.len()];
        Self { graph, has_events, indexes: FxHashMap::default(), eventless_outputs }
    }

    pub fn intern_output(
        &mut self,
        call: Option<LabelId>,
        events: &[LabelId],
        end: StateId,
    ) -> u32 {
        let graph = self.graph;
        let is_truncated = self.has_events && graph.flags(end).bound && graph.steps(end).is_empty();
        let eventless_call = call.filter(|_| events.is_empty() && !is_truncated);
        if let Some(index) = eventless_call.and_then(|call| self.eventless_outputs[call]) {
            return index;
        }
        let call = call.map(|call| graph.label(call));
        let event_labels = events.iter().map(|&event| graph.label(event));
        let output = Output {
            result: call.map_or(Value::Void, |call| call.result.clone()),
            outputs: call.map_or(Vec::new(), |call| call.outputs.clone()),
            events: event_labels.map(|event| (event.action, event.arguments.clone())).collect(),
            is_truncated,
            is_unordered: events.iter().any(|&event| graph.action(event).ordered_by.is_some()),
        };
        let next_index = self.indexes.len() as u32;
        let index = *self.indexes.entry(output).or_insert(next_index);
        if let Some(call) = eventless_call {
            self.eventless_outputs[call] = Some(index);
        }
        index
    }

    pub fn into_list(self) -> Vec<Output> {
        let mut entries: Vec<_> = self.indexes.into_iter().collect();
        entries.sort_unstable_by_key(|&(_, index)| index);
        entries.into_iter().map(|(output, _)| output).collect()
    }
}
