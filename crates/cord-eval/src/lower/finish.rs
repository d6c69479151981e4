//! The final lowering phase, which needs the whole machine.

use cord_model::switches::Switches;
use cord_model::{ActionId, ActionKind, Diagnostic, Type};
use itertools::Itertools;

use super::Lowering;
use crate::interpreter::{HandleKind, Interpreter, OperationKind};
use crate::machine::{CompiledMachine, GraphOperationKind};
use crate::values::list_leaf_types;

/// The call depth limit for `StackDepth = none`.
const MAX_STACK_DEPTH: u64 = 100_000;

pub(super) fn get_stack_depth(switches: &Switches) -> u64 {
    switches.stack_depth().map_or(MAX_STACK_DEPTH, |depth| depth.min(MAX_STACK_DEPTH))
}

impl Lowering<'_> {
    pub(super) fn finish_machine(mut self) -> Result<CompiledMachine, Vec<Diagnostic>> {
        let initializers = self.compiler.compile_initializers();
        if !self.compiler.diagnostics.is_empty() {
            return Err(self.compiler.diagnostics);
        }
        self.allocate_handle_fields();
        let (mut machine, declared_count) = (self.machine, self.program.actions.len());
        let kinds = self.actions.iter().map(|action| action.kind);
        let is_undeclared = |&(id, kind): &(usize, ActionKind)| match kind {
            ActionKind::Timeout | ActionKind::Internal => false,
            _ => id >= declared_count || kind == ActionKind::Wait,
        };
        machine.control.undeclared_actions = kinds
            .clone()
            .enumerate()
            .filter(is_undeclared)
            .map(|(id, _)| ActionId(id as u32))
            .collect();
        (machine.control.action_kinds, machine.code) = (kinds.collect(), self.compiler.code);
        machine.actions = self.actions.into();
        for operation in &mut machine.operations {
            if let GraphOperationKind::Import { graph, .. } = &mut operation.kind {
                graph.actions = machine.actions.clone();
            }
        }
        let mut interpreter = Interpreter::new(&machine.code);
        match initializers.iter().try_for_each(|initializer| initializer.run(&mut interpreter, &[]))
        {
            Ok(()) => machine.initial_store = interpreter.store.words().to_vec(),
            Err(interrupt) => return Err(interpreter.create_diagnostics(interrupt, machine.span)),
        }
        let diagnostics =
            super::validate::validate_machine(&machine, &self.domains, &self.repeated_terms);
        if diagnostics.is_empty() { Ok(machine) } else { Err(diagnostics) }
    }

    /// Registers the fields that hold each handle type. A type that no model stores gets its own
    /// set, if its instances are needed.
    fn allocate_handle_fields(&mut self) {
        let code = &self.compiler.code;
        let action_types = self.actions.iter().flat_map(|action| {
            action.parameters.iter().map(|parameter| &parameter.ty).chain([&action.result])
        });
        let mut pending: Vec<&Type> =
            action_types.chain(code.state_variables.iter().map(|variable| &variable.ty)).collect();
        let mut handles = Vec::new();
        while let Some(ty) = pending.pop() {
            pending.extend(ty.list_components());
            handles.extend(matches!(ty, Type::Handle(_)).then(|| ty.clone()));
        }
        let rule_inputs = self
            .machine
            .control
            .models
            .iter()
            .flatten()
            .flat_map(|action| self.actions[action.0 as usize].inputs());
        let rule_inputs: Vec<_> = rule_inputs.map(|parameter| parameter.ty.clone()).collect();
        for ty in handles.into_iter().unique() {
            let code = &mut self.compiler.code;
            let leaves = code.state_variables.iter().flat_map(|variable| {
                code.layout.fields[variable.first_field..].iter().zip(list_leaf_types(&variable.ty))
            });
            let leaves = leaves.filter(|(_, leaf)| leaf.contains(&ty));
            let mut storage_fields: Vec<_> =
                leaves.map(|(&field, leaf)| (field, leaf.clone())).collect();
            let rule_input_types =
                rule_inputs.iter().filter(|_| code.slots.iter().all(|slot| slot.ty != ty));
            let bounded = self.machine.handle_bounds.iter().map(|(bounded, _)| bounded);
            let mut required_types = self
                .free_handles
                .iter()
                .chain(&self.compiler.enumerated_handle_types)
                .chain(rule_input_types)
                .chain(bounded);
            let is_tracked = storage_fields.is_empty()
                && required_types.any(|required_type| required_type.contains(&ty));
            let set = Type::Set(ty.clone().into());
            let instances = is_tracked.then(|| code.layout.allocate_field(&set));
            storage_fields.extend(instances.map(|field| (field, set)));
            let with_operation = |(field, leaf)| {
                (field, code.intern_operation(OperationKind::FreeHandle(ty.clone()), vec![leaf]))
            };
            let storage_fields = storage_fields.into_iter().map(with_operation).collect();
            code.handles.push(HandleKind { ty, storage_fields, instances });
        }
    }
}
