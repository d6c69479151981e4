//! Streams a graph as JSON, with one state or step per line.

use std::io::{self, BufWriter, Write};

use cord_graph::LabelClasses;
use cord_model::{
    Action, ActionKind, Graph, LabelId, Name, Parameter, StateFlags, StateId, Step, Type, Value,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::VERSION;

/// The variables and probes of a state, as pairs of a name and a literal.
#[derive(Clone, Debug, Default)]
pub struct StateDetails {
    pub variables: Vec<(Name, String)>,
    pub probes: Vec<(Name, String)>,
}

/// Writes `graph` as JSON. States keep their IDs, and the states between calls and returns are
/// numbered after them.
pub fn write(
    out: &mut dyn Write,
    graph: &Graph,
    machine: &str,
    details: Option<&dyn Fn(StateId) -> StateDetails>,
) -> io::Result<()> {
    let mut out = ArrayWriter { out: BufWriter::with_capacity(1 << 16, out), is_first: true };
    let classes = LabelClasses::from_graph(graph);
    let (machine, initial) = (serde_json::to_string(machine)?, graph.initial.iter().format(", "));
    write!(
        out.out,
        "{{\n \"version\": {VERSION},\n \"machine\": {machine},\n \"initial\": [{initial}],\n \"actions\": ["
    )?;
    for action in graph.actions.iter() {
        serde_json::to_writer(out.begin_element()?, action)?;
    }
    out.begin_array("states")?;
    let (mut grouper, mut call_count) = (StepGrouper::new(graph, &classes), 0);
    for state in graph.states() {
        write_flags(out.begin_element()?, state.0.into(), graph.flags(state))?;
        write_details(&mut out.out, graph, state, details)?;
        call_count += grouper
            .group_steps(state)
            .filter(|steps| graph.kind(steps[0].label).has_return())
            .count();
    }
    let mut call_state = graph.state_count() as u64;
    for state in call_state..call_state + call_count as u64 {
        write_flags(out.begin_element()?, state, StateFlags::default())?;
        out.out.write_all(b"}")?;
    }
    out.begin_array("steps")?;
    let mut serializer = StepSerializer::new(graph);
    for state in graph.states() {
        for steps in grouper.group_steps(state) {
            let first = steps[0];
            if !graph.kind(first.label).has_return() {
                out.write_step(
                    state.0.into(),
                    first.target.0.into(),
                    serializer.serialize_cached(first.label, StepPhase::Last)?,
                )?;
                continue;
            }
            // Requirements that every return captures are stored on the call, as in Spec Explorer.
            let get_requirements = |step: &Step| &graph.label(step.label).requirements;
            if steps.iter().map(get_requirements).all_equal() {
                out.write_step(
                    state.0.into(),
                    call_state,
                    serializer.serialize_cached(first.label, StepPhase::Call)?,
                )?;
                for step in steps {
                    out.write_step(
                        call_state,
                        step.target.0.into(),
                        serializer.serialize_cached(step.label, StepPhase::Last)?,
                    )?;
                }
            } else {
                let mut common = get_requirements(&first).clone();
                common
                    .retain(|name| steps.iter().all(|step| get_requirements(step).contains(name)));
                out.write_step(
                    state.0.into(),
                    call_state,
                    &serializer.serialize_step(first.label, StepPhase::Call, &common)?,
                )?;
                for step in steps {
                    let specific =
                        get_requirements(step).iter().filter(|name| !common.contains(name));
                    let text = serializer.serialize_step(
                        step.label,
                        StepPhase::Last,
                        &specific.cloned().collect_vec(),
                    )?;
                    out.write_step(call_state, step.target.0.into(), &text)?;
                }
            }
            call_state += 1;
        }
    }
    out.out.write_all(b"\n ]\n}\n")?;
    out.out.flush()
}

fn write_flags(out: &mut impl Write, id: u64, flags: StateFlags) -> io::Result<()> {
    let StateFlags { accepting, bound, error, silent } = flags;
    write!(out, "{{\"id\":{id},\"accepting\":{accepting},\"bound\":{bound},\"error\":{error}")?;
    out.write_all(if silent { b",\"silent\":true" } else { b"" })
}

fn write_details(
    out: &mut impl Write,
    graph: &Graph,
    state: StateId,
    details: Option<&dyn Fn(StateId) -> StateDetails>,
) -> io::Result<()> {
    if let Some(name) = graph.names.get(state.index()) {
        write!(out, ",\"name\":{}", serde_json::to_string(name)?)?;
    }
    if graph.alternative(state) != 0 {
        write!(out, ",\"alternative\":{}", graph.alternative(state))?;
    }
    let StateDetails { variables, probes } =
        details.map(|get_details| get_details(state)).unwrap_or_default();
    for (key, entries) in [("variables", variables), ("probes", probes)] {
        if !entries.is_empty() {
            write!(out, ",\"{key}\":")?;
            let mut serializer = serde_json::Serializer::new(&mut *out);
            serde::Serializer::collect_map(&mut serializer, entries)?;
        }
    }
    out.write_all(b"}")
}

/// Writes the elements of JSON arrays, one per line.
struct ArrayWriter<'a> {
    out: BufWriter<&'a mut dyn Write>,
    is_first: bool,
}

impl<'a> ArrayWriter<'a> {
    fn begin_element(&mut self) -> io::Result<&mut BufWriter<&'a mut dyn Write>> {
        self.out.write_all(if std::mem::take(&mut self.is_first) { b"\n  " } else { b",\n  " })?;
        Ok(&mut self.out)
    }

    fn begin_array(&mut self, name: &str) -> io::Result<()> {
        self.is_first = true;
        write!(self.out, "\n ],\n \"{name}\": [")
    }

    /// Writes the JSON object `object`, with the keys `from` and `to` prepended.
    fn write_step(&mut self, from: u64, to: u64, object: &str) -> io::Result<()> {
        write!(self.begin_element()?, "{{\"from\":{from},\"to\":{to},{}", &object[1..])
    }
}

/// Groups the steps of a state by call.
struct StepGrouper<'a> {
    graph: &'a Graph,
    classes: &'a LabelClasses,
    /// For each input: the last state in which it occurred, and the index of its first step there.
    first_occurrences: Vec<(StateId, usize)>,
    keyed_steps: Vec<(usize, Step)>,
    steps: Vec<Step>,
}

impl<'a> StepGrouper<'a> {
    fn new(graph: &'a Graph, classes: &'a LabelClasses) -> Self {
        let first_occurrences = vec![(StateId::MAX, 0); graph.labels.len()];
        Self { graph, classes, first_occurrences, keyed_steps: Vec::new(), steps: Vec::new() }
    }

    /// Returns one group for each call of `state`, with all its returns, and one for each other
    /// step.
    fn group_steps(&mut self, state: StateId) -> impl Iterator<Item = &[Step]> {
        let (graph, classes) = (self.graph, self.classes);
        let get_call = move |step: &Step| {
            classes.get_input_class(step.label).filter(|_| graph.kind(step.label).has_return())
        };
        self.keyed_steps.clear();
        for (position, step) in graph.steps(state).iter().enumerate() {
            let key = get_call(step).map_or(position, |input| {
                let first = &mut self.first_occurrences[input as usize];
                if first.0 != state {
                    *first = (state, position);
                }
                first.1
            });
            self.keyed_steps.push((key, *step));
        }
        self.keyed_steps.sort_by_key(|&(key, _)| key);
        self.steps.clear();
        self.steps.extend(self.keyed_steps.iter().map(|&(_, step)| step));
        self.steps.chunk_by(move |first, second| {
            get_call(first).is_some() && get_call(first) == get_call(second)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StepPhase {
    Call,
    /// A return, or a step that is not a call.
    Last,
}

#[derive(Serialize)]
struct StepRecord<'a> {
    kind: &'static str,
    action: &'a str,
    args: Vec<String>,
    result: Option<String>,
    requirements: &'a [Name],
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<u32>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    assumed: &'a [Name],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fresh: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

/// Serializes labels as step records and caches the results.
struct StepSerializer<'a> {
    graph: &'a Graph,
    name_counts: FxHashMap<&'a Name, usize>,
    cache: Vec<[Option<Box<str>>; 2]>,
}

impl<'a> StepSerializer<'a> {
    fn new(graph: &'a Graph) -> Self {
        let name_counts =
            graph.actions.iter().map(|action| &action.name).counts().into_iter().collect();
        Self { graph, name_counts, cache: vec![[None, None]; graph.labels.len()] }
    }

    /// Returns the cached JSON of one `phase` of `label`, with all requirements on the first phase.
    fn serialize_cached(&mut self, label: LabelId, phase: StepPhase) -> io::Result<&str> {
        if self.cache[label][phase as usize].is_none() {
            let is_first = phase == StepPhase::Call || !self.graph.kind(label).has_return();
            let requirements =
                if is_first { &self.graph.label(label).requirements[..] } else { &[] };
            self.cache[label][phase as usize] =
                Some(self.serialize_step(label, phase, requirements)?.into());
        }
        Ok(self.cache[label][phase as usize].as_deref().unwrap_or_default())
    }

    fn serialize_step(
        &self,
        label: LabelId,
        phase: StepPhase,
        requirements: &[Name],
    ) -> io::Result<String> {
        let (action, label) = (self.graph.action(label), self.graph.label(label));
        let literal =
            |(value, parameter): (&Value, &Parameter)| value.format_literal(&parameter.ty);
        let inputs = label.arguments.iter().zip(action.inputs()).map(literal);
        let outputs = label.outputs.iter().zip(action.outputs()).map(literal);
        let mut result =
            (action.result != Type::Void).then(|| label.result.format_literal(&action.result));
        // Spec Explorer puts the receiver, or the new object, first in both the call and the
        // return.
        let created = result.take_if(|_| action.kind == ActionKind::Constructor).into_iter();
        let is_return = phase == StepPhase::Last && action.kind.has_return();
        let args = if is_return {
            created.chain(inputs.take(action.has_receiver().into())).chain(outputs).collect()
        } else {
            created.chain(inputs).collect()
        };
        let is_last = phase == StepPhase::Last;
        let fresh =
            label.fresh.iter().filter(|_| is_last).map(|value| value.format_literal(&Type::Void));
        Ok(serde_json::to_string(&StepRecord {
            kind: if is_return { "return" } else { get_step_kind(action) },
            action: &action.name,
            args,
            result: result.filter(|_| is_return),
            requirements,
            signature: (self.name_counts[&action.name] > 1).then_some(label.action.0),
            assumed: if is_last { &label.assumed } else { &[] },
            fresh: fresh.collect(),
            source: label.source.as_ref().filter(|_| is_last).map(ToString::to_string),
        })?)
    }
}

/// Returns the `kind` of the first step of `action`.
pub(super) fn get_step_kind(action: &Action) -> &'static str {
    match action.kind {
        ActionKind::Call | ActionKind::Constructor | ActionKind::MealyInput => "call",
        ActionKind::Event => "event",
        ActionKind::Wait => "wait",
        ActionKind::Timeout => "timeout",
        ActionKind::Internal => "internal",
    }
}
