//! The traces of a graph in JSON, read with none of cordc's own code.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;

/// The maximum number of actions in a trace from [`Graph::list_traces`].
const MAX_TRACE_LENGTH: usize = 6;

type States = BTreeSet<u64>;

pub struct Graph {
    initial: States,
    accepting: States,
    errors: States,
    steps: BTreeMap<u64, Vec<(Step, u64)>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    pub kind: String,
    pub action: String,
    pub arguments: Vec<String>,
    pub result: Option<String>,
    pub requirements: BTreeSet<String>,
}

impl Graph {
    pub fn from_json(json: &str) -> Self {
        let json: Value = serde_json::from_str(json).unwrap();
        let items = |list: &Value| list.as_array().unwrap().clone();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let flagged = |flag: &str| {
            let states = items(&json["states"]).into_iter().filter(|state| state[flag] == true);
            states.map(|state| state["id"].as_u64().unwrap()).collect()
        };
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for step in items(&json["steps"]) {
            let label = Step {
                kind: text(&step["kind"]),
                action: text(&step["action"]),
                arguments: items(&step["args"]).iter().map(text).collect(),
                result: step["result"].as_str().map(str::to_owned),
                requirements: items(&step["requirements"]).iter().map(text).collect(),
            };
            let [from, to] = ["from", "to"].map(|end| step[end].as_u64().unwrap());
            steps.entry(from).or_default().push((label, to));
        }
        let initial = items(&json["initial"]).iter().map(|id| id.as_u64().unwrap()).collect();
        Self { initial, accepting: flagged("accepting"), errors: flagged("error"), steps }
    }

    /// Counts the tests of a suite, which has one initial state per test.
    pub fn count_tests(&self) -> usize {
        self.initial.len()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.values().flatten().map(|(step, _)| step)
    }

    pub fn map_steps(mut self, change: impl Fn(&mut Step)) -> Self {
        self.steps.values_mut().flatten().for_each(|(step, _)| change(step));
        self
    }

    fn get_successors(&self, states: &States) -> BTreeMap<&Step, States> {
        let mut successors = BTreeMap::<_, States>::new();
        for (step, to) in states.iter().filter_map(|state| self.steps.get(state)).flatten() {
            successors.entry(step).or_default().insert(*to);
        }
        successors
    }

    /// Returns the sorted traces, with each action written as
    /// `Name(inputs)(outputs)/result#requirement`.
    pub fn list_traces(&self) -> Vec<String> {
        let mut traces = BTreeSet::new();
        let mut pending = vec![(self.initial.clone(), String::new(), 0)];
        while let Some((states, trace, length)) = pending.pop() {
            let written = if trace.is_empty() { "-" } else { trace.trim() };
            traces.extend((!states.is_disjoint(&self.accepting)).then(|| written.to_owned()));
            traces.extend((!states.is_disjoint(&self.errors)).then(|| format!("{written} !")));
            for (step, targets) in self.get_successors(&states) {
                let is_return = step.kind == "return";
                let mut trace =
                    if is_return { trace.clone() } else { format!("{trace} {}", step.action) };
                if !step.arguments.is_empty() {
                    trace += &format!("({})", step.arguments.join(","));
                }
                trace.extend(step.result.iter().map(|result| format!("/{result}")));
                trace.extend(step.requirements.iter().map(|id| format!("#{id}")));
                if is_return || length < MAX_TRACE_LENGTH {
                    pending.push((targets, trace, length + usize::from(!is_return)));
                }
            }
        }
        traces.into_iter().collect()
    }

    /// A shortest trace that only one graph has, or that only one accepts.
    pub fn find_difference(&self, other: &Graph) -> Option<Vec<Step>> {
        let mut seen = BTreeSet::new();
        let mut pending =
            VecDeque::from([(self.initial.clone(), other.initial.clone(), Vec::new())]);
        while let Some((ours, theirs, trace)) = pending.pop_front() {
            if ours.is_empty()
                || theirs.is_empty()
                || ours.is_disjoint(&self.accepting) != theirs.is_disjoint(&other.accepting)
            {
                return Some(trace);
            }
            let sides = [self.get_successors(&ours), other.get_successors(&theirs)];
            for &step in sides.iter().flat_map(BTreeMap::keys) {
                let [ours, theirs] =
                    sides.each_ref().map(|side| side.get(step).cloned().unwrap_or_default());
                if seen.insert((ours.clone(), theirs.clone())) {
                    pending.push_back((
                        ours,
                        theirs,
                        [&trace[..], std::slice::from_ref(step)].concat(),
                    ));
                }
            }
        }
        None
    }
}
