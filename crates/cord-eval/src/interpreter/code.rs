//! The read-only data that compiled code refers to, shared by all threads.

use std::sync::atomic::AtomicBool;

use cord_model::{Name, Span, Type};

use super::{CollectionOperation, OperationKind, Routine};
use crate::domains::CombinationSolver;
use crate::values::{BitField, ListPool, StateLayout, Word};

cord_model::define_id! {
    pub struct SlotId(usize);
}

#[derive(Default)]
pub struct CompiledCode {
    pub pool: ListPool,
    pub layout: StateLayout,
    pub functions: Vec<Routine>,
    pub operations: Vec<CollectionOperation>,
    /// The model variables that the machine uses.
    pub state_variables: Vec<StateSlot>,
    pub slots: Vec<Slot>,
    pub binders: Vec<Binder>,
    pub handles: Vec<HandleKind>,
    /// If it is `None`, `Combination` omits no argument lists.
    pub combination_solver: Option<Box<dyn CombinationSolver>>,
    pub expansion: ArgumentExpansion,
    /// Whether [`ArgumentExpansion::limit`] has omitted any argument lists.
    pub limit_reached: AtomicBool,
    pub stack_depth: u64,
    pub random_seed: u64,
}

impl CompiledCode {
    pub fn get_handle_fields(&self, handle_type: &Type) -> &[(BitField, usize)] {
        self.handles
            .iter()
            .find(|kind| kind.ty == *handle_type)
            .map_or(&[], |kind| &kind.storage_fields)
    }

    /// Returns the index of an operation. Equal operations share an index, and therefore their
    /// views.
    pub fn intern_operation(&mut self, kind: OperationKind, types: Vec<Type>) -> usize {
        let operation = CollectionOperation { kind, types };
        self.operations.iter().position(|existing| *existing == operation).unwrap_or_else(|| {
            self.operations.push(operation);
            self.operations.len() - 1
        })
    }
}

pub struct StateSlot {
    pub name: Name,
    pub ty: Type,
    pub first_field: usize,
    pub span: Span,
}

/// A `let` variable or a machine's parameter. Machines do not recurse, so each has at most one live
/// instance and fixed fields in the state.
pub struct Slot {
    pub name: Name,
    pub ty: Type,
    pub span: Span,
    pub binder: usize,
    /// Whether the binder's constraint references it.
    pub is_constrained: bool,
    /// The interned name that represents it in a label while its value is symbolic.
    pub symbol: Word,
    pub status: BitField,
    pub value: BitField,
}

/// A `let`, or the parameter list of one invocation of a machine.
#[derive(Default)]
pub struct Binder {
    pub slots: Vec<SlotId>,
    pub constraint: Option<Routine>,
    /// Whether there is a constraint, and it references only these slots.
    pub is_closed: bool,
}

pub struct HandleKind {
    pub ty: Type,
    /// The fields that can hold such a handle, each with its [`OperationKind::FreeHandle`]
    /// operation.
    pub storage_fields: Vec<(BitField, usize)>,
    /// The set of returned handles, if no model stores them. It is also in `storage_fields`.
    pub instances: Option<BitField>,
}

/// The switches that control the generation of a call's arguments.
#[derive(Clone, Copy, Default)]
pub struct ArgumentExpansion {
    pub is_pairwise: bool,
    pub limit: Option<usize>,
}
