//! The inputs of stepping besides the compiled machine: the graphs of its tables, imports and
//! constructs.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::subgraph::SubgraphInstance;
use crate::control::SubgraphId;
use crate::machine::CompiledMachine;
use crate::values::Word;
use crate::{DiagnosticResult, ExploredGraph};

/// Supplies the parts of a machine that need a complete graph. cordc explores them on demand, and a
/// generated crate contains them precomputed.
pub trait SubgraphProvider: Sync {
    /// Returns the graph of `machine.operations[operation]` when it starts from `variables`.
    fn build_subgraph(
        &self,
        machine: &CompiledMachine,
        operation: usize,
        variables: &[Word],
    ) -> DiagnosticResult<ExploredGraph>;
}

#[derive(Clone, Copy)]
pub struct Environment<'e> {
    pub machine: &'e CompiledMachine,
    pub subgraphs: &'e SubgraphCache,
    pub provider: &'e dyn SubgraphProvider,
}

/// Maps a subgraph's index and its initial variable values to the index of its instance.
type InstanceIndexes = FxHashMap<(SubgraphId, Vec<Word>), Arc<OnceLock<DiagnosticResult<usize>>>>;

/// The subgraphs that have been built, shared by all threads.
#[derive(Default)]
pub struct SubgraphCache {
    pub(crate) instances: boxcar::Vec<SubgraphInstance>,
    indexes: Mutex<InstanceIndexes>,
}

impl SubgraphCache {
    /// Lists the subgraph index, initial variable values and graph of each instance, in build
    /// order.
    pub(crate) fn list_instances(&self) -> Vec<(SubgraphId, Vec<Word>, &ExploredGraph)> {
        let indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let built = indexes
            .iter()
            .filter_map(|(key, index)| Some((*index.get()?.as_ref().ok()?, key.clone())));
        let sorted = itertools::sorted(built);
        sorted
            .map(|(index, (graph, variables))| (graph, variables, &self.instances[index].explored))
            .collect()
    }
}

impl Environment<'_> {
    /// Returns the index of the instance of `graph` that starts from `variables`, building it once.
    pub(crate) fn get_instance_index(
        &self,
        graph: SubgraphId,
        variables: Vec<Word>,
    ) -> DiagnosticResult<usize> {
        let Self { machine, subgraphs, provider } = *self;
        let mut indexes = subgraphs.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let index = indexes.entry((graph, variables.clone())).or_default().clone();
        // Building may enter another subgraph.
        drop(indexes);
        let build_instance = || {
            let explored =
                provider.build_subgraph(machine, machine.graphs[graph].operation, &variables)?;
            Ok(subgraphs.instances.push(SubgraphInstance::new(machine, explored, &variables)))
        };
        index.get_or_init(build_instance).clone()
    }
}
