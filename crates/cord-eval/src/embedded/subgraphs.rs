//! Computes the graphs of tables and constructs at build time, and restores them in a test.
//!
//! Interned ids are not valid in another process, so variables are stored as values.

use cord_model::{Diagnostic, Graph, StateId, Type, Value};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::control::{Effect, SubgraphId, Term, TermId, TermTable};
use crate::interpreter::{CompiledCode, ModelError};
use crate::machine::{CompiledMachine, GraphOperationKind};
use crate::step::{Environment, StateExpander, SubgraphCache};
use crate::values::{BitField, PartialValue, Word, list_leaf_types};
use crate::{Behavior, DiagnosticResult, ExploredGraph};

/// The graph of one operation for one valuation of the variables at its start.
pub struct StoredSubgraph {
    operation: usize,
    start: Vec<Value>,
    graph: Graph,
    /// The distinct pairs of a state's variables and its error.
    valuations: Vec<(Vec<Value>, Option<ModelError>)>,
    /// The index in `valuations` of each state.
    rows: Vec<StateId>,
}

cord_model::impl_codec! {
    struct StoredSubgraph { operation, start, graph, valuations, rows }
}

/// Builds each subgraph that starts in an initial state, and each later one that reads no variables.
pub fn precompute_subgraphs(behavior: &Behavior<'_>) -> DiagnosticResult<Vec<StoredSubgraph>> {
    let (machine, cache) = (&*behavior.machine, SubgraphCache::default());
    let environment = Environment { subgraphs: &cache, ..behavior.get_environment() };
    let is_import = |graph: SubgraphId| {
        matches!(
            machine.operations[machine.graphs[graph].operation].kind,
            GraphOperationKind::Import { .. }
        )
    };
    let initial_states = StateExpander::new(environment, true)
        .compute_initial_states(behavior.start, &machine.initial_store)?;
    let initial_terms = initial_states.iter().map(|state| TermId::from_store(state)).collect();
    for graph in find_entered_graphs(&machine.control.terms, initial_terms) {
        if !machine.graphs[graph].is_closed && !is_import(graph) {
            let span = machine.operations[machine.graphs[graph].operation].span;
            let message = format!(
                "`{}` cannot be embedded: this graph uses variables and does not start with the machine",
                machine.name
            );
            let note = "tables and constructs are computed at build time, from known values only";
            let hint = "put it at the start of the machine, or use `cordc test --on-the-fly`";
            return Err(vec![Diagnostic::error(span, message).with_note(note).with_hint(hint)]);
        }
        environment.get_instance_index(graph, machine.initial_store.clone())?;
    }
    let instances = cache.list_instances().into_iter().filter(|&(graph, ..)| !is_import(graph));
    let store_subgraph = |(graph, start, explored): (SubgraphId, Vec<Word>, _)| {
        StoredSubgraph::new(machine, machine.graphs[graph].operation, &start, explored)
    };
    Ok(instances.map(store_subgraph).collect())
}

/// Returns the subgraphs that the terms in `pending` have not entered yet.
fn find_entered_graphs(terms: &TermTable, mut pending: Vec<TermId>) -> Vec<SubgraphId> {
    let (mut visited, mut graphs) = (FxHashSet::default(), Vec::new());
    while let Some(term) = pending.pop() {
        if visited.insert(term) {
            if let Term::Enter(Effect::EnterGraph(graph), _) = terms[term] {
                graphs.push(graph);
            }
            terms[term].map(|operand| pending.push(operand));
        }
    }
    graphs
}

impl StoredSubgraph {
    fn new(
        machine: &CompiledMachine,
        operation: usize,
        start: &[Word],
        explored: &ExploredGraph,
    ) -> Self {
        let fields = list_variable_fields(&machine.code);
        let mut valuations = IndexSet::new();
        let find_row = |state| {
            let values = decode_fields(machine, &fields, explored.get_store(state, start.len()));
            let error = explored.get_error_term(state).and_then(|term| {
                match &machine.control.terms[term] {
                    Term::Error(error) => Some(ModelError::clone(error)),
                    _ => None,
                }
            });
            StateId::new(valuations.insert_full((values, error)).0)
        };
        Self {
            operation,
            start: decode_fields(machine, &fields, start),
            graph: explored.graph.clone(),
            rows: explored.graph.states().map(find_row).collect(),
            valuations: valuations.into_iter().collect(),
        }
    }

    /// Returns the stored graph if it is the result of `operation` starting from `variables`.
    pub fn restore(
        &self,
        machine: &CompiledMachine,
        operation: usize,
        variables: &[Word],
    ) -> Option<ExploredGraph> {
        let fields = list_variable_fields(&machine.code);
        if operation != self.operation || decode_fields(machine, &fields, variables) != self.start {
            return None;
        }
        let mut stores = variables.repeat(self.valuations.len());
        for (store, (values, _)) in stores.chunks_mut(variables.len()).zip(&self.valuations) {
            for (((field, ty), value), start_value) in fields.iter().zip(values).zip(&self.start) {
                if value != start_value {
                    field.set(
                        store,
                        PartialValue::encode(&machine.code.pool, ty, value).as_known()?,
                    );
                }
            }
        }
        let errors = self.valuations.iter().enumerate().filter_map(|(row, (_, error))| {
            Some((
                StateId::new(row),
                machine.control.terms.intern(Term::Error(error.clone()?.into())),
            ))
        });
        Some(ExploredGraph {
            graph: self.graph.clone(),
            stores: stores.into(),
            rows: Some(self.rows.clone()),
            error_terms: std::sync::Arc::new(errors.collect()),
            unreachable: Vec::new(),
            suite_origin: None,
        })
    }
}

/// Lists each field that holds a model variable, a `let` variable or a set of handles, with its
/// type.
fn list_variable_fields(code: &CompiledCode) -> Vec<(BitField, Type)> {
    let model_fields = code.state_variables.iter().flat_map(|variable| {
        let types = list_leaf_types(&variable.ty).into_iter().cloned();
        code.layout.fields[variable.first_field..].iter().copied().zip(types)
    });
    let slot_fields = code
        .slots
        .iter()
        .flat_map(|slot| [(slot.status, Type::INT), (slot.value, slot.ty.clone())]);
    let handle_fields = code
        .handles
        .iter()
        .filter_map(|kind| Some((kind.instances?, Type::Set(kind.ty.clone().into()))));
    model_fields.chain(slot_fields).chain(handle_fields).collect()
}

fn decode_fields(
    machine: &CompiledMachine,
    fields: &[(BitField, Type)],
    store: &[Word],
) -> Vec<Value> {
    // An unbound variable holds the word 0, which need not be a value of its type. `Void` encodes it.
    let decode = |(field, ty): &(BitField, Type)| match field.get(store) {
        0 => Value::Void,
        word => machine.code.pool.decode_value(ty, word),
    };
    fields.iter().map(decode).collect()
}
