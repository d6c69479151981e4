//! Compiles the code of a checked program to closures. Only the code and variables that a machine
//! uses are compiled and allocated in its states.

mod append;
mod expression;
mod guard;
mod number;
mod observation;
mod pattern;
mod place;
mod query;
mod random;
mod statement;
mod to_string;

use cord_model::ir::{
    Body, Expression, FunctionId, LocalId, Program, StateVariableId, Statement, Variable,
    VariableId,
};
use cord_model::{Diagnostic, Span, Type};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::interpreter::{
    Binder, Closure, CompiledCode, EvalResult, Footprint, Interpreter, Routine, Slot, SlotId,
    StateSlot,
};
use crate::values::count_leaves;

/// The maximum number of scalar values in one state.
const FIELD_LIMIT: usize = 1 << 16;

pub struct Compiler<'p> {
    pub program: &'p Program,
    pub code: CompiledCode,
    /// The variables of the machine being compiled: the slot of each, and its declaration.
    pub scope: Vec<SlotId>,
    pub variables: &'p [Variable],
    /// The number of references to the state, which lets a caller detect whether code depends on
    /// it.
    pub state_reference_count: usize,
    pub referenced_slots: Vec<SlotId>,
    /// The handle types that an `instances` domain enumerates.
    pub enumerated_handle_types: Vec<Type>,
    pub diagnostics: Vec<Diagnostic>,
    state_indexes: FxHashMap<StateVariableId, usize>,
    function_indexes: FxHashMap<FunctionId, usize>,
    frame_size: usize,
    /// The locals of the current frame that code has read or assigned.
    referenced_locals: Vec<usize>,
    footprint: Footprint,
    combination_count: usize,
    random_spans: IndexSet<Span>,
    /// The variables that the enclosing loops append to; `None` outside any loop of the routine.
    loop_appends: Option<Vec<(append::ListVariable, Type)>>,
}

/// A compiled expression with its own frame of locals.
pub struct CompiledExpression {
    value: Closure,
    frame_size: usize,
    pub ty: Type,
    pub span: Span,
}

impl CompiledExpression {
    pub fn evaluate(&self, interpreter: &mut Interpreter<'_>) -> EvalResult {
        interpreter.run_in_frame(&[], self.frame_size, |interpreter| (self.value)(interpreter))
    }
}

impl<'p> Compiler<'p> {
    pub fn new(program: &'p Program, code: CompiledCode) -> Self {
        Self {
            program,
            code,
            scope: Vec::new(),
            variables: &[],
            state_reference_count: 0,
            referenced_slots: Vec::new(),
            enumerated_handle_types: Vec::new(),
            diagnostics: Vec::new(),
            state_indexes: FxHashMap::default(),
            function_indexes: FxHashMap::default(),
            frame_size: 0,
            referenced_locals: Vec::new(),
            footprint: Footprint::default(),
            combination_count: 0,
            random_spans: IndexSet::new(),
            loop_appends: None,
        }
    }

    pub fn compile_routine(&mut self, body: &Body) -> Routine {
        self.compile_statements(&body.statements)
    }

    pub fn compile_statements(&mut self, statements: &[Statement]) -> Routine {
        let (block, frame_size, footprint) =
            self.compile_in_new_frame(|compiler| compiler.compile_block(statements));
        Routine { block, frame_size, footprint }
    }

    pub fn compile_standalone_expression(&mut self, expression: &Expression) -> CompiledExpression {
        let (value, frame_size, _) =
            self.compile_in_new_frame(|compiler| compiler.compile_expression(expression));
        CompiledExpression { value, frame_size, ty: expression.ty.clone(), span: expression.span }
    }

    fn compile_in_new_frame<T>(
        &mut self,
        compile: impl FnOnce(&mut Self) -> T,
    ) -> (T, usize, Footprint) {
        let outer = (std::mem::take(&mut self.frame_size), std::mem::take(&mut self.footprint));
        let outer_locals = std::mem::take(&mut self.referenced_locals);
        let outer_appends = self.loop_appends.take();
        let compiled = crate::with_stack(|| compile(self));
        (self.referenced_locals, self.loop_appends) = (outer_locals, outer_appends);
        (
            compiled,
            std::mem::replace(&mut self.frame_size, outer.0),
            std::mem::replace(&mut self.footprint, outer.1),
        )
    }

    /// Returns the index of `local` in the current frame.
    fn reference_local(&mut self, LocalId(local): LocalId) -> usize {
        self.referenced_locals.push(local);
        self.frame_size = self.frame_size.max(local + 1);
        local
    }

    fn reference_assigned_local(&mut self, local: LocalId) -> usize {
        self.footprint.assigned_locals.push(local.index());
        self.reference_local(local)
    }

    fn reference_slot(&mut self, variable: VariableId) -> SlotId {
        self.referenced_slots.push(self.scope[variable]);
        self.scope[variable]
    }

    fn compile_function(&mut self, function: FunctionId) -> usize {
        self.state_reference_count += 1;
        let index = self.function_indexes.get(&function).copied().unwrap_or_else(|| {
            let index = self.code.functions.len();
            self.function_indexes.insert(function, index);
            // A recursive call must conservatively assume that the function writes the state.
            let footprint = Footprint { writes_state: true, ..Footprint::default() };
            self.code.functions.push(Routine { footprint, ..Routine::default() });
            self.code.functions[index] =
                self.compile_routine(&self.program.functions[function].body);
            index
        });
        let callee = self.code.functions[index].footprint.clone();
        self.footprint.merge(&Footprint {
            assigned_locals: Vec::new(),
            jumps: Vec::new(),
            ..callee
        });
        index
    }

    /// Allocates the state variable `id` on first use, and returns the index of its first field.
    pub fn allocate_state_variable(&mut self, id: StateVariableId) -> usize {
        self.state_reference_count += 1;
        let index = *self.state_indexes.entry(id).or_insert_with(|| {
            let variable = &self.program.state[id];
            let mut first_field = 0;
            if self.code.layout.fields.len().saturating_add(count_leaves(&variable.ty))
                > FIELD_LIMIT
            {
                let message =
                    format!("with `{}`, a state has more than {FIELD_LIMIT} values", variable.name);
                self.diagnostics.push(
                    Diagnostic::error(variable.span, message)
                        .with_hint("use a `Map` or `Set` that holds only the entries in use"),
                );
            } else {
                first_field = self.code.layout.allocate_flattened(&variable.ty);
            }
            let (name, ty, span) = (variable.name.clone(), variable.ty.clone(), variable.span);
            self.code.state_variables.push(StateSlot { name, ty, first_field, span });
            self.code.state_variables.len() - 1
        });
        self.code.state_variables[index].first_field
    }

    /// Compiles the initializer of each used state variable, in execution order.
    pub fn compile_initializers(&mut self) -> Vec<Routine> {
        let mut compiled = std::collections::BTreeMap::new();
        while compiled.len() < self.state_indexes.len() {
            let mut pending: Vec<_> = self
                .state_indexes
                .keys()
                .copied()
                .filter(|id| !compiled.contains_key(id))
                .collect();
            pending.sort_unstable();
            for id in pending {
                compiled.insert(
                    id,
                    self.compile_statements(&[statement::build_initializer(
                        id,
                        &self.program.state[id],
                    )]),
                );
            }
        }
        compiled.into_values().collect()
    }

    /// Allocates slots for `variables`, which share one constraint, and returns the binder's index.
    pub fn allocate_binder<'v>(&mut self, variables: impl Iterator<Item = &'v Variable>) -> usize {
        let binder = self.code.binders.len();
        let slots = variables.map(|Variable { name, ty, span }| {
            let same_name_count = self.code.slots.iter().filter(|slot| slot.name == *name).count();
            let symbol = if same_name_count == 0 {
                name.to_string()
            } else {
                format!("{name}#{same_name_count}")
            };
            let symbol = self.code.pool.intern_text(&symbol);
            let (status, value) =
                (self.code.layout.allocate_bits(2, false), self.code.layout.allocate_field(ty));
            let (name, ty) = (name.clone(), ty.clone());
            self.code.slots.push(Slot {
                name,
                ty,
                span: *span,
                binder,
                is_constrained: false,
                symbol,
                status,
                value,
            });
            SlotId(self.code.slots.len() - 1)
        });
        let slots = slots.collect();
        self.code.binders.push(Binder { slots, ..Binder::default() });
        binder
    }

    pub fn compile_binder_constraint(&mut self, binder: usize, statements: &[Statement]) {
        let (slot_count, reference_count) =
            (self.referenced_slots.len(), self.state_reference_count);
        self.code.binders[binder].constraint = Some(self.compile_statements(statements));
        let is_binder_slot = |&slot: &SlotId| {
            self.code.slots[slot].binder == binder
                && !matches!(self.code.slots[slot].ty, Type::Handle(_))
        };
        self.code.binders[binder].is_closed = reference_count == self.state_reference_count
            && self.referenced_slots[slot_count..].iter().all(is_binder_slot);
        for &slot in &self.referenced_slots[slot_count..] {
            let slot = &mut self.code.slots[slot];
            slot.is_constrained |= slot.binder == binder;
        }
    }
}
