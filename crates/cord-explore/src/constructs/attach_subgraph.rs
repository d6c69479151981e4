//! Joins two graphs at given states.

use std::sync::Arc;

use cord_eval::ExploredGraph;
use cord_graph::DerivedGraph;
use cord_model::{Graph, Label, LabelId, StateFlags, StateId, Step};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Joins `extension` to `base`. Each key of `attachment_states`, a state of `base`, also gets the
/// steps of the states of `extension` that it maps to.
pub fn attach_subgraph(
    base: &ExploredGraph,
    extension: &ExploredGraph,
    attachment_states: &FxHashMap<StateId, Vec<StateId>>,
    width: usize,
) -> ExploredGraph {
    let mut labels: IndexSet<&Label> = IndexSet::new();
    let label_ids = [base, extension].map(|explored| {
        explored
            .graph
            .labels
            .iter()
            .map(|label| LabelId::new(labels.insert_full(label).0))
            .collect::<Vec<_>>()
    });
    let offset = base.graph.state_count();
    let get_base_steps = |state| {
        base.graph.steps(state).iter().map(|step| Step { label: label_ids[0][step.label], ..*step })
    };
    let get_extension_steps = |state| {
        extension.graph.steps(state).iter().map(|step| Step {
            label: label_ids[1][step.label],
            target: step.target.offset_by(offset),
        })
    };
    let mut graph =
        Graph::new(base.graph.actions.clone(), Arc::new(labels.into_iter().cloned().collect()));
    for state in base.graph.states() {
        let Some(extension_states) = attachment_states.get(&state) else {
            graph.push_state(base.graph.flags(state), get_base_steps(state));
            continue;
        };
        let has_flag = |flag: fn(StateFlags) -> bool| {
            extension_states.iter().any(|&state| flag(extension.graph.flags(state)))
        };
        let flags = StateFlags {
            accepting: base.graph.flags(state).accepting || has_flag(|flags| flags.accepting),
            error: false,
            bound: has_flag(|flags| flags.bound),
            silent: has_flag(|flags| flags.silent),
        };
        graph.push_state(
            flags,
            get_base_steps(state)
                .chain(extension_states.iter().flat_map(|&state| get_extension_steps(state)))
                .unique(),
        );
    }
    extension.graph.states().for_each(|state| {
        _ = graph.push_state(extension.graph.flags(state), get_extension_steps(state))
    });
    // The tester may continue in either graph, so their alternatives must be disjoint.
    let alternative_offset = base.graph.alternatives.iter().max().map_or(1, |max| max + 1);
    let extension_alternatives = extension
        .graph
        .states()
        .map(|state| extension.graph.alternative(state) + alternative_offset);
    graph.alternatives = base
        .graph
        .states()
        .map(|state| base.graph.alternative(state))
        .chain(extension_alternatives)
        .collect();

    let states = || {
        [base, extension]
            .into_iter()
            .flat_map(|explored| explored.graph.states().map(move |state| (explored, state)))
    };
    let stores = states()
        .flat_map(|(explored, state)| explored.get_store(state, width))
        .copied()
        .collect::<Vec<_>>()
        .into();
    let faults = (0..)
        .map(StateId)
        .zip(states())
        .filter_map(|(row, (explored, state))| Some((row, explored.get_error_term(state)?)))
        .collect::<FxHashMap<_, _>>()
        .into();
    let DerivedGraph { graph, origin } =
        cord_graph::restrict_graph(&graph, &base.graph.initial, |_| true);
    ExploredGraph {
        graph,
        stores,
        rows: Some(origin),
        error_terms: faults,
        unreachable: Vec::new(),
        suite_origin: None,
    }
}
