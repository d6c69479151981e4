//! The scenario part of a state, as a term that steps by partial derivatives (Antimirov, 1996).
//!
//! A term's [`Move`]s do not depend on the model variables. The dependent parts remain in them as
//! effects and actors, which run on each state. After `call Put`, for example, the term `(Put(1);
//! Get) || Model` has the one move "match `Put(1)`, fire the model, go to `Get || Model`". Slicing
//! a large model by a small scenario therefore adds little cost.

mod derive;
mod epsilon;
mod moves;
mod term;

pub use moves::{Actor, Move, PatternConstraint};
pub use term::{DEAD, DONE, Effect, Term, TermId, TermTable};

use cord_model::ir::{Parallel, Phase};
use cord_model::{ActionId, ActionKind, Name, Span};
use rustc_hash::FxHashSet;

cord_model::define_id! {
    /// An index into [`ControlGraph::models`]. One model of the IR is compiled once for each use.
    pub struct CompiledModelId(usize);
    /// An index into [`ControlGraph::graphs`].
    pub struct SubgraphId(usize);
    /// An index into [`ControlGraph::contexts`].
    pub struct ContextId(usize);
}

/// A set of atomic actions, each an action id and whether it is the return.
pub type Signature = FxHashSet<(ActionId, bool)>;

/// The terms of a machine, with the structural data that they refer to.
#[derive(Default)]
pub struct ControlGraph {
    pub terms: TermTable,
    pub action_kinds: Vec<ActionKind>,
    pub invocations: Vec<InvocationShape>,
    /// The actions of each context.
    pub contexts: Vec<Vec<ActionId>>,
    /// Actions that no config declares. `_` matches them, but does not offer them.
    pub undeclared_actions: Vec<ActionId>,
    /// The actions that each model, and each graph, can take.
    pub models: Vec<Vec<ActionId>>,
    pub graphs: Vec<Vec<ActionId>>,
    pub compositions: Vec<Composition>,
    /// The invocation patterns of each `bind`.
    pub bindings: Vec<Vec<usize>>,
    pub table_states: Vec<TableState>,
}

/// An invocation without its arguments.
pub struct InvocationShape {
    pub action: ActionId,
    pub phase: Phase,
    pub context: ContextId,
    pub matches_all: bool,
}

pub struct Composition {
    pub kind: Parallel,
    /// The atomic actions that both operands offer.
    pub shared: Signature,
    pub span: Span,
}

pub struct TableState {
    pub name: Name,
    pub is_accepting: bool,
    pub rows: TermId,
}
