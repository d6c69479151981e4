//! A machine in the form that a generated crate contains.

mod subgraphs;

use std::sync::Arc;

use cord_model::ir::{MachineId, Program};
use cord_model::{Action, Diagnostic, SourceLine, Span};

use crate::lower::{ImportedGraph, LoweringPurpose, ScriptFiles, lower};
use crate::machine::{CompiledMachine, GraphOperation, GraphOperationKind};
use crate::step::SubgraphProvider;
use crate::values::Word;
use crate::{Behavior, DiagnosticResult, ExploredGraph, SourceMap};
use subgraphs::{StoredSubgraph, precompute_subgraphs};

/// The IR of a machine, with the imported graphs and precomputed subgraphs that evaluating it
/// needs.
pub struct EmbeddedModel {
    program: Arc<Program>,
    machine: MachineId,
    sources: SourceMap,
    /// Keyed by the span of the `construct import`.
    imports: Vec<(Span, ImportedGraph)>,
    subgraphs: Vec<StoredSubgraph>,
}

cord_model::impl_codec! {
    struct EmbeddedModel { program, machine, sources, imports, subgraphs }
}

impl EmbeddedModel {
    /// Precomputes the subgraphs of `behavior`, which must be the compiled `machine` of `program`.
    ///
    /// # Errors
    ///
    /// If a subgraph has errors, or depends on variables whose values are not known yet.
    pub fn new(
        program: Arc<Program>,
        machine: MachineId,
        behavior: &Behavior<'_>,
    ) -> DiagnosticResult<Self> {
        let get_import = |operation: &GraphOperation| {
            let GraphOperationKind::Import { graph, unreachable } = &operation.kind else {
                return None;
            };
            Some((
                operation.span,
                ImportedGraph { graph: graph.clone(), unreachable: unreachable.clone() },
            ))
        };
        Ok(Self {
            program,
            machine,
            sources: behavior.sources.clone(),
            imports: behavior.machine.operations.iter().filter_map(get_import).collect(),
            subgraphs: precompute_subgraphs(behavior)?,
        })
    }

    pub fn encode(&self) -> Result<Vec<u8>, Diagnostic> {
        borsh::to_vec(self)
            .map_err(|cause| Diagnostic::new(format!("cannot encode the model: {cause}")))
    }

    /// The inverse of [`encode`](Self::encode). It needs a stack of [`BASE_STACK_SIZE`](crate::BASE_STACK_SIZE).
    pub fn decode(bytes: &[u8]) -> Result<Self, Diagnostic> {
        borsh::from_slice(bytes).map_err(|cause| {
            Diagnostic::new(format!("cannot decode the embedded model: {cause}"))
                .with_hint("run `cordc build`")
        })
    }

    pub fn get_program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Compiles the machine. It needs a stack of [`BASE_STACK_SIZE`](crate::BASE_STACK_SIZE). Each
    /// behavior has its own value pool, so dropping it frees all values that a test created. It has
    /// no covering-array solver, so `Combination` omits no argument lists.
    pub fn create_behavior(self: &Arc<Self>) -> DiagnosticResult<Behavior<'static>> {
        let (machine, root) =
            lower(&self.program, &**self, self.machine, LoweringPurpose::Specification, None)?;
        Ok(Behavior::new(machine.into(), &root, self.sources.clone(), self.clone()))
    }
}

impl ScriptFiles for EmbeddedModel {
    fn get_source_line(&self, span: Span) -> SourceLine {
        self.sources.get_source_line(span)
    }

    fn read_graph(&self, file: &str, span: Span, _: &[Action]) -> DiagnosticResult<ImportedGraph> {
        let import = self.imports.iter().find(|(import_span, _)| *import_span == span);
        let create_error = || vec![Diagnostic::error(span, format!("`{file}` is not embedded"))];
        import.map(|(_, graph)| graph.clone()).ok_or_else(create_error)
    }
}

impl SubgraphProvider for EmbeddedModel {
    fn build_subgraph(
        &self,
        machine: &CompiledMachine,
        operation: usize,
        variables: &[Word],
    ) -> DiagnosticResult<ExploredGraph> {
        let GraphOperation { kind, span } = &machine.operations[operation];
        if let GraphOperationKind::Import { graph, .. } = kind {
            return Ok(ExploredGraph::with_shared_store(graph.clone(), variables));
        }
        let restored = self
            .subgraphs
            .iter()
            .find_map(|subgraph| subgraph.restore(machine, operation, variables));
        restored.ok_or_else(|| {
            vec![Diagnostic::error(*span, "this graph was not computed at build time")]
        })
    }
}
