//! Reads a graph, and joins each call with its returns.

use std::collections::VecDeque;
use std::sync::Arc;

use cord_graph::{Groups, build_growth_limit_error};
use cord_model::{Action, Diagnostic, Graph, LabelId, Name, SourceLine, StateFlags, StateId, Step};
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;

use super::VERSION;
use super::file::{BorrowedText, GraphFile, RawStep, StateRecord};
use super::signatures::{ParsedAction, ParsedReturn, resolve_actions};
use super::term::ParsedLiteral;

/// Reads a graph saved by [`write`](super::write()) or by Spec Explorer. An action is replaced by the
/// action in `declared` that has the same name and arity, if there is one.
pub fn read(text: &str, declared: &[Action]) -> Result<Graph, Diagnostic> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let file: GraphFile =
        serde_json::from_str(text).map_err(|error| describe_json_error(text, &error))?;
    check_version(file.version)?;
    let file_actions = file.actions.iter().flatten().enumerate().map(|(index, action)| {
        super::validate::validate_action(action).ok_or_else(|| {
            Diagnostic::new(format!(
                "`actions[{index}]` has a signature that is invalid for its kind, or a type name that is invalid in Cord"
            ))
        })
    });
    let file_actions = file_actions.collect::<Result<Vec<_>, _>>()?;
    let reader = GraphReader::new(text, &file)?;
    let (mut graph, pairs) = reader.join_calls()?;

    let get_raw_steps = |pair: &RawStepPair| {
        (
            &file.steps.raw_steps[pair.first as usize],
            pair.return_step.map(|half| &file.steps.raw_steps[half as usize]),
        )
    };
    let parsed: Vec<_> = pairs
        .iter()
        .map(get_raw_steps)
        .map(|(first, return_step)| parse_action(first, return_step))
        .collect();
    let (actions, mut labels) =
        resolve_actions(&parsed, file.version.map(|_| &file_actions[..]), declared).map_err(
            |(index, reason)| {
                let raw_index = pairs[index].return_step.unwrap_or(pairs[index].first);
                reader.create_step_error(
                    file.steps
                        .endpoints
                        .iter()
                        .position(|endpoints| endpoints.raw_index == raw_index)
                        .unwrap_or(0),
                    reason,
                )
            },
        )?;
    for (label, (first, return_step)) in labels.iter_mut().zip(pairs.iter().map(get_raw_steps)) {
        let both_steps = || return_step.into_iter().chain([first]);
        let collect_names = |names: Vec<&BorrowedText>| {
            names.into_iter().map(|name| Name::from(&*name.0)).sorted().dedup().collect()
        };
        label.requirements =
            collect_names(both_steps().flat_map(|raw_step| &raw_step.requirements).collect());
        label.assumed =
            collect_names(both_steps().flat_map(|raw_step| &raw_step.assumed).collect());
        label.source = both_steps().find_map(|raw_step| {
            let (file, line) = raw_step.source.as_ref()?.0.rsplit_once(':')?;
            Some(SourceLine { file: file.into(), line: line.parse().ok()? })
        });
    }
    (graph.actions, graph.labels) = (Arc::new(actions), Arc::new(labels));
    Ok(graph)
}

fn describe_json_error(text: &str, error: &serde_json::Error) -> Diagnostic {
    #[derive(Deserialize)]
    struct Header {
        version: Option<u64>,
    }
    // A file with a newer version may fail to parse. Report the version instead of the parse error.
    if let Ok(Header { version }) = serde_json::from_str(text)
        && let Err(diagnostic) = check_version(version)
    {
        return diagnostic;
    }
    if error.is_eof() {
        let position = format!("line {}, column {}", error.line(), error.column());
        return Diagnostic::new(format!("the graph file is truncated at {position}"))
            .with_hint("save it again");
    }
    Diagnostic::new(format!("invalid graph file: {error}"))
}

fn check_version(version: Option<u64>) -> Result<(), Diagnostic> {
    match version {
        None | Some(VERSION) => Ok(()),
        Some(other) => Err(Diagnostic::new(format!(
            "the graph has version {other}, but this cordc reads version {VERSION}"
        ))
        .with_hint("write it again with `cordc explore --format json`")),
    }
}

fn parse_action<'a>(first: &'a RawStep, return_step: Option<&'a RawStep>) -> ParsedAction<'a> {
    let parse_literals = |texts: &'a [BorrowedText]| {
        texts.iter().map(|text| ParsedLiteral::parse(&text.0)).collect()
    };
    ParsedAction {
        kind: &first.kind.0,
        name: &first.action.0,
        signature: first.signature.as_ref(),
        arguments: parse_literals(&first.args),
        return_step: return_step.map(|return_step| ParsedReturn {
            arguments: parse_literals(&return_step.args),
            result: return_step.result.as_ref().map(|text| ParsedLiteral::parse(&text.0)),
        }),
        fresh: parse_literals(&return_step.unwrap_or(first).fresh),
    }
}

/// A complete action, as indexes into `StepTable::raw_steps`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RawStepPair {
    first: u32,
    return_step: Option<u32>,
}

/// Validates and joins the steps of a file. States are indexes into `GraphFile::states`.
struct GraphReader<'a> {
    text: &'a str,
    file: &'a GraphFile<'a>,
    initial: Vec<u32>,
    /// The target state of each step.
    targets: Vec<u32>,
    /// The indexes of each state's outgoing steps.
    outgoing: Groups<u32, u32>,
    /// The states between a call and its return, that is, the sources of return steps.
    call_states: FixedBitSet,
}

impl<'a> GraphReader<'a> {
    fn new(text: &'a str, file: &'a GraphFile<'a>) -> Result<Self, Diagnostic> {
        let state_count = file.states.len();
        let is_dense = file.states.iter().zip(0..).all(|(state, id)| state.id == id);
        let mut indexes = FxHashMap::default();
        for (state, index) in file.states.iter().zip(0u32..).filter(|_| !is_dense) {
            if indexes.insert(state.id, index).is_some() {
                return Err(Diagnostic::new(format!(
                    "`states[{index}]` repeats the id {}",
                    state.id
                )));
            }
        }
        let find_state = |id: i64| match is_dense {
            true => u32::try_from(id).ok().filter(|&index| (index as usize) < state_count),
            false => indexes.get(&id).copied(),
        };
        let mut reader = Self {
            text,
            file,
            initial: Vec::new(),
            targets: Vec::new(),
            outgoing: Groups::new(0, std::iter::empty()),
            call_states: FixedBitSet::with_capacity(state_count),
        };
        let mut sources = Vec::new();
        for (index, endpoints) in file.steps.endpoints.iter().enumerate() {
            let resolve_endpoint = |id| {
                find_state(id)
                    .ok_or_else(|| reader.create_step_error(index, format!("unknown state {id}")))
            };
            let (source, target) =
                (resolve_endpoint(endpoints.from)?, resolve_endpoint(endpoints.to)?);
            let raw_step = reader.get_raw_step(index as u32);
            match &*raw_step.kind.0 {
                "return" => reader.call_states.insert(source as usize),
                "call" | "event" | "wait" | "timeout" | "internal" if raw_step.result.is_none() => {
                }
                "call" | "event" | "wait" | "timeout" | "internal" => {
                    return Err(reader.create_step_error(
                        index,
                        "only a `return` step can have a result".into(),
                    ));
                }
                other => {
                    let diagnostic =
                        reader.create_step_error(index, format!("unknown kind `{other}`"));
                    return Err(diagnostic.with_hint(
                        "use `call`, `return`, `event`, `wait`, `timeout` or `internal`",
                    ));
                }
            }
            if file.states[source as usize].error {
                return Err(reader.create_step_error(
                    index,
                    format!("the step starts in the error state {}", endpoints.from),
                ));
            }
            sources.push(source);
            reader.targets.push(target);
        }
        reader.outgoing = Groups::new(state_count, sources.iter().copied().zip(0..));
        for &id in &file.initial {
            let state = find_state(id).filter(|&state| !reader.call_states[state as usize]);
            let diagnostic = || {
                Diagnostic::new(format!(
                    "the initial state {id} is missing from `states`, or is between a call and its return"
                ))
            };
            reader.initial.push(state.ok_or_else(diagnostic)?);
        }
        if file.initial.is_empty() {
            return Err(Diagnostic::new("the graph has no initial state"));
        }
        reader.check_pairing(&sources)?;
        Ok(reader)
    }

    fn check_pairing(&self, sources: &[u32]) -> Result<(), Diagnostic> {
        for (index, (&source, &target)) in sources.iter().zip(&self.targets).enumerate() {
            let raw_step = self.get_raw_step(index as u32);
            let action = &raw_step.action.0;
            // Every step into or out of a call state must have the action of its first outgoing
            // step.
            let has_other_action = |state: u32| {
                self.get_raw_step(self.outgoing.get(state)[0]).action != raw_step.action
            };
            let reason = match (
                &*raw_step.kind.0,
                self.call_states[source as usize],
                self.call_states[target as usize],
            ) {
                ("return", _, false) if has_other_action(source) => {
                    format!("`{action}` returns from a call of another action")
                }
                ("return", _, false) | (_, false, false) => continue,
                ("call", false, true) if has_other_action(target) => {
                    format!("the call of `{action}` is followed by the return of another action")
                }
                ("call", false, true) => continue,
                ("return", _, true) | (_, false, true) => {
                    "the step is followed by a return, but is not a call".into()
                }
                (_, true, _) => "the step is between a call and its return".into(),
            };
            return Err(self.create_step_error(index, reason));
        }
        Ok(())
    }

    /// Joins each call with its returns. The graph's labels are indexes into the returned pairs,
    /// which are in breadth-first order.
    fn join_calls(&self) -> Result<(Graph, IndexSet<RawStepPair, FxBuildHasher>), Diagnostic> {
        let states =
            (0..self.file.states.len() as u32).filter(|&state| !self.call_states[state as usize]);
        let mut state_ids = vec![StateId(0); self.file.states.len()];
        states
            .clone()
            .zip(0..)
            .for_each(|(state, index)| state_ids[state as usize] = StateId(index));
        let mut pairs = IndexSet::default();
        let mut seen = FixedBitSet::with_capacity(state_ids.len());
        let mut queue = VecDeque::from(self.initial.clone());
        let (mut step_count, limit) = (0, cord_graph::compute_growth_limit(self.targets.len()));
        let mut unreached = states.clone();
        while let Some(state) = queue.pop_front().or_else(|| unreached.next()) {
            if !seen.put(state as usize) {
                for (pair, target) in self.iter_joined_steps(state) {
                    pairs.insert(pair);
                    queue.extend((!seen[target as usize]).then_some(target));
                    step_count += 1;
                    if step_count > limit || pairs.len() > limit / 8 {
                        return Err(build_growth_limit_error(
                            "joining the calls with their returns",
                            limit,
                        ));
                    }
                }
            }
        }
        let mut graph = Graph::default();
        for state in states.clone() {
            let StateRecord { accepting, bound, error, silent, .. } =
                self.file.states[state as usize];
            let steps = self.iter_joined_steps(state).map(|(pair, target)| Step {
                label: LabelId::new(pairs.insert_full(pair).0),
                target: state_ids[target as usize],
            });
            graph.push_state(
                StateFlags { accepting: accepting && !error, bound, error, silent },
                steps,
            );
        }
        graph.initial = self.initial.iter().map(|&state| state_ids[state as usize]).collect();
        let records = states.map(|state| &self.file.states[state as usize]);
        if records.clone().any(|record| record.name.is_some()) {
            let get_name = |record: &StateRecord| {
                record.name.clone().unwrap_or_else(|| format!("S{}", record.id).into())
            };
            graph.names = records.clone().map(get_name).collect();
        }
        if records.clone().any(|record| record.alternative != 0) {
            graph.alternatives = records.map(|record| record.alternative).collect();
        }
        Ok((graph, pairs))
    }

    fn iter_joined_steps(&self, state: u32) -> impl Iterator<Item = (RawStepPair, u32)> {
        let get_raw_index = |index: u32| self.file.steps.endpoints[index as usize].raw_index;
        self.outgoing.get(state).iter().flat_map(move |&index| {
            let (first, target) = (get_raw_index(index), self.targets[index as usize]);
            let is_call = self.call_states[target as usize];
            let returns = if is_call { self.outgoing.get(target) } else { &[] };
            let returns = returns.iter().map(move |&index| {
                (
                    RawStepPair { first, return_step: Some(get_raw_index(index)) },
                    self.targets[index as usize],
                )
            });
            returns.chain((!is_call).then_some((RawStepPair { first, return_step: None }, target)))
        })
    }

    fn get_raw_step(&self, step: u32) -> &'a RawStep<'a> {
        &self.file.steps.raw_steps[self.file.steps.endpoints[step as usize].raw_index as usize]
    }

    fn create_step_error(&self, step: usize, reason: String) -> Diagnostic {
        let offset = self.file.steps.endpoints[step].address.checked_sub(self.text.as_ptr().addr());
        let before = offset.and_then(|offset| self.text.get(..offset));
        let line = before.map(|before| format!(" at line {}", before.split('\n').count()));
        Diagnostic::new(format!("in `steps[{step}]`{}: {reason}", line.unwrap_or_default()))
    }
}
