//! Lowers a checked machine to its executable form, inlining the machines that it invokes.

mod behavior;
mod deadlines;
mod finish;
mod graph_operation;
mod import;
mod model;
mod outputs;
mod unsliced_model;
mod validate;

pub use graph_operation::has_size_bounds;
pub use import::{ImportedGraph, ScriptFiles};

use std::sync::Arc;

use cord_model::ir::{self, ConstraintId, MachineId, TypedBehavior};
use cord_model::switches::{ParameterExpansion, to_count};
use cord_model::{Action, ActionId, ActionKind, Diagnostic, Span, Type};
use rustc_hash::FxHashMap;

use crate::DiagnosticResult;
use crate::compile::Compiler;
use crate::control::{ContextId, Signature, TermId};
use crate::domains::CombinationSolver;
use crate::interpreter::{ArgumentExpansion, CompiledCode, Matcher, SlotId};
use crate::machine::{
    CompiledContext, CompiledMachine, EncodedSourceLine, GraphOperand, WhereClause,
};

/// The maximum number of behavior nodes in a machine, counting an invoked machine once per
/// invocation.
const PART_LIMIT: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoweringPurpose {
    /// The machine as written.
    Graph,
    /// The specification of its tests, evaluated one step at a time: `test cases` is replaced by
    /// its operand.
    Specification,
}

/// A lowered behavior: its term and its signature.
#[derive(Clone)]
struct LoweredBehavior {
    term: TermId,
    signature: Signature,
}

struct Lowering<'p> {
    program: &'p ir::Program,
    files: &'p dyn ScriptFiles,
    purpose: LoweringPurpose,
    compiler: Compiler<'p>,
    machine: CompiledMachine,
    actions: Vec<Action>,
    /// The context of the machine whose body is being lowered.
    context: ContextId,
    contexts: FxHashMap<*const ir::Context, ContextId>,
    ir_contexts: Vec<Arc<ir::Context>>,
    contexts_use_state: bool,
    constraints: FxHashMap<ConstraintId, usize>,
    /// The domains of rule parameters, which are checked for emptiness.
    domains: Vec<Matcher>,
    /// Machines that have no state fields, so that all their invocations can share one term.
    shared_machines: FxHashMap<MachineId, LoweredBehavior>,
    /// Handle types that a scenario leaves free in an input.
    free_handles: Vec<Type>,
    /// The operands of repetitions.
    repeated_terms: Vec<(TermId, Span)>,
    part_count: usize,
    suite_count: usize,
}

pub fn lower(
    program: &ir::Program,
    files: &dyn ScriptFiles,
    id: MachineId,
    purpose: LoweringPurpose,
    combination_solver: Option<Box<dyn CombinationSolver>>,
) -> Result<(CompiledMachine, GraphOperand), Vec<Diagnostic>> {
    let declared = &program.machines[id];
    let switches = &declared.switches;
    let code = CompiledCode {
        expansion: ArgumentExpansion {
            is_pairwise: switches.default_parameter_expansion() == ParameterExpansion::Pairwise,
            limit: switches.default_parameter_expansion_limit().map(to_count),
        },
        stack_depth: finish::get_stack_depth(switches),
        random_seed: switches.random_seed(),
        combination_solver,
        ..CompiledCode::default()
    };
    let machine = CompiledMachine {
        name: declared.name.clone(),
        span: declared.span,
        switches: switches.clone(),
        ..CompiledMachine::default()
    };
    let mut lowering = Lowering {
        program,
        files,
        purpose,
        compiler: Compiler::new(program, code),
        machine,
        actions: program.actions.clone(),
        context: ContextId(0),
        contexts: FxHashMap::default(),
        ir_contexts: Vec::new(),
        contexts_use_state: false,
        constraints: FxHashMap::default(),
        domains: Vec::new(),
        shared_machines: FxHashMap::default(),
        free_handles: Vec::new(),
        repeated_terms: Vec::new(),
        part_count: 0,
        suite_count: 0,
    };
    let root = lowering.lower_root(id)?;
    lowering.machine.has_deadline_waits = lowering.are_waits_deadlines();
    lowering.lower_unsliced_model(id);
    Ok((lowering.finish_machine()?, root))
}

impl<'p> Lowering<'p> {
    fn lower_root(&mut self, id: MachineId) -> DiagnosticResult<GraphOperand> {
        let invocation = self.build_wildcard_invocation(id);
        self.machine.handle_bounds.clone_from(&self.program.machines[id].context.bounds);
        match self.purpose {
            LoweringPurpose::Graph => self.lower_operand(&invocation).map(|(operand, _)| operand),
            LoweringPurpose::Specification => Ok(GraphOperand::Search {
                term: self.lower_behavior(&invocation)?.term,
                contains_tests: false,
            }),
        }
    }

    /// Builds an invocation of machine `id` that leaves all parameters unconstrained.
    fn build_wildcard_invocation(&self, id: MachineId) -> TypedBehavior {
        let machine = &self.program.machines[id];
        let create_wildcard = |variable: &ir::Variable| ir::Pattern {
            kind: ir::PatternKind::Any,
            ty: variable.ty.clone(),
            span: variable.span,
        };
        let patterns =
            machine.variables[..machine.parameter_count].iter().map(create_wildcard).collect();
        TypedBehavior { kind: ir::TypedBehaviorKind::Machine(id, patterns), span: machine.span }
    }

    /// Runs `lower_body` on the body of machine `id`, with `slots` as its parameters.
    fn with_machine_scope<T>(
        &mut self,
        id: MachineId,
        mut slots: Vec<SlotId>,
        lower_body: impl FnOnce(&mut Self, &'p TypedBehavior) -> DiagnosticResult<T>,
    ) -> DiagnosticResult<T> {
        let machine = &self.program.machines[id];
        let Some(body) = &machine.body else {
            let message = format!("the machine `{}` has errors", machine.name);
            return Err(vec![Diagnostic::error(machine.span, message)]);
        };
        slots.resize(machine.variables.len(), SlotId(0));
        let context = self.intern_context(&machine.context);
        let outer = (
            std::mem::replace(&mut self.compiler.scope, slots),
            std::mem::replace(&mut self.context, context),
        );
        let outer_variables = std::mem::replace(&mut self.compiler.variables, &machine.variables);
        let result = lower_body(self, body);
        (self.compiler.scope, self.context, self.compiler.variables) =
            (outer.0, outer.1, outer_variables);
        result
    }

    fn count_part(&mut self, span: Span) -> DiagnosticResult<()> {
        self.part_count += 1;
        if self.part_count > PART_LIMIT {
            let message = format!(
                "with its invocations expanded, `{}` has more than {PART_LIMIT} parts",
                self.machine.name
            );
            let hint = "use a repetition such as `M{100}` for many invocations in a row";
            return Err(vec![Diagnostic::error(span, message).with_hint(hint)]);
        }
        Ok(())
    }

    fn intern_context(&mut self, context: &Arc<ir::Context>) -> ContextId {
        if let Some(&id) = self.contexts.get(&Arc::as_ptr(context)) {
            return id;
        }
        let reference_count = self.compiler.state_reference_count;
        let compile_declaration = |declared: &ir::ContextAction| {
            (
                declared.action,
                (
                    declared
                        .constraint
                        .map(|constraint| self.intern_constraint(declared.action, constraint)),
                    declared.span,
                    self.encode_source_line(declared.span),
                ),
            )
        };
        let actions = context.actions.iter().map(compile_declaration).collect();
        let domains = context
            .domains
            .iter()
            .map(|domain| self.compiler.compile_standalone_matcher(domain))
            .collect();
        self.contexts_use_state |= self.compiler.state_reference_count > reference_count;
        self.machine.contexts.push(CompiledContext { actions, domains });
        self.machine
            .control
            .contexts
            .push(context.actions.iter().map(|declared| declared.action).collect());
        self.ir_contexts.push(context.clone());
        *self
            .contexts
            .entry(Arc::as_ptr(context))
            .or_insert(ContextId(self.machine.contexts.len() - 1))
    }

    fn intern_constraint(&mut self, action: ActionId, id: ConstraintId) -> usize {
        if let Some(&index) = self.constraints.get(&id) {
            return index;
        }
        let (action, constraint) =
            (&self.program.actions[action.0 as usize], &self.program.constraints[id]);
        let routine = self.compiler.compile_routine(&constraint.body);
        let output_guards =
            constraint.reads_outputs.then(|| self.compile_output_guards(action, &constraint.body));
        self.machine.constraints.push(WhereClause { routine, output_guards });
        *self.constraints.entry(id).or_insert(self.machine.constraints.len() - 1)
    }

    fn encode_source_line(&self, span: Span) -> EncodedSourceLine {
        let source = self.files.get_source_line(span);
        [self.compiler.code.pool.intern_text(&source.file), source.line.into()]
    }

    fn intern_action(&mut self, action: &Action) -> ActionId {
        let position =
            self.actions.iter().position(|existing| existing == action).unwrap_or_else(|| {
                self.actions.push(action.clone());
                self.actions.len() - 1
            });
        ActionId(position as u32)
    }

    fn intern_built_in_action(&mut self, kind: ActionKind) -> ActionId {
        self.intern_action(&Action::built_in(kind))
    }

    /// Returns the atomic actions of `actions`: each call or event, and each return.
    fn build_signature(&self, actions: impl IntoIterator<Item = ActionId>) -> Signature {
        let iter_atomic_actions = |action: ActionId| {
            [(action, false)]
                .into_iter()
                .chain(self.actions[action.0 as usize].kind.has_return().then_some((action, true)))
        };
        actions.into_iter().flat_map(iter_atomic_actions).collect()
    }
}
