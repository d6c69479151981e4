//! The typed IR, which is the checked program: every name resolved and every expression typed.

mod behavior;
mod code;
mod codec;
mod operator;
mod pattern;

use std::sync::Arc;

use crate::switches::Switches;
use crate::{Action, ActionId, Name, Span, Type};

pub use behavior::*;
pub use code::*;
pub use operator::*;
pub use pattern::*;

crate::define_id! {
    pub struct MachineId(usize);
    pub struct ModelId(usize);
    pub struct FunctionId(usize);
    pub struct ConstraintId(usize);
    pub struct StateVariableId(usize);
    /// An index into [`Machine::variables`] of the machine that contains the code or pattern.
    pub struct VariableId(usize);
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Declarations that agree in qualifier, name and parameter types are one action. The
    /// built-in `wait` is always among them.
    pub actions: Vec<Action>,
    pub machines: Vec<Machine>,
    pub models: Vec<Model>,
    /// The state of all models.
    pub state: Vec<StateVariable>,
    pub functions: Vec<Function>,
    pub constraints: Vec<Constraint>,
    /// The declared requirements with their texts.
    pub requirements: Vec<(Name, String)>,
    pub imports: Vec<Import>,
}

/// A `construct import`.
#[derive(Clone, Debug)]
pub struct Import {
    /// The machine that contains it.
    pub machine: MachineId,
    pub span: Span,
    /// The value of `File`, relative to the script.
    pub file: String,
}

impl Program {
    pub fn find_machine(&self, name: &str) -> Option<MachineId> {
        self.machines.iter().position(|machine| &*machine.name == name).map(MachineId)
    }

    /// Whether `machine`, or a machine that it invokes, contains a `test cases` construct. This is
    /// also known for a machine with errors.
    pub fn holds_test_cases(&self, machine: MachineId) -> bool {
        self.machines[machine].holds_test_cases
    }
}

#[derive(Clone, Debug)]
pub struct Machine {
    pub name: Name,
    /// Where the name is declared.
    pub span: Span,
    /// The configs of its header, as written there.
    pub configs: String,
    pub context: Arc<Context>,
    /// The switches of the machine's `where`, which override those of its configs.
    pub switches: Switches,
    /// The parameters, then the result if there is one, then every `let` variable of the body.
    pub variables: Vec<Variable>,
    /// How many of `variables` an invocation gives patterns for.
    pub parameter_count: usize,
    /// `None` if the machine, or anything that it uses, has an error.
    pub body: Option<TypedBehavior>,
    pub holds_test_cases: bool,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub span: Span,
}

/// The merged declarations of a list of configs, with inheritance resolved.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// In declared order, ancestors first. `wait` is not listed.
    pub actions: Vec<ContextAction>,
    /// `domain T = D`.
    pub domains: Vec<Pattern>,
    /// `bound T = n`, for handle types.
    pub bounds: Vec<(Type, u64)>,
}

#[derive(Clone, Debug)]
pub struct ContextAction {
    pub action: ActionId,
    /// The `where` of the latest declaration that has one.
    pub constraint: Option<ConstraintId>,
    /// `within`: how many milliseconds this action may take.
    pub timeout: Option<u64>,
    pub span: Span,
}

/// An action's `where`. Its first locals are the action's parameters; `x in D` and `(. c .)`
/// become [`Statement::Require`].
#[derive(Clone, Debug)]
pub struct Constraint {
    pub body: Body,
    /// Whether it mentions an `out` parameter.
    pub reads_outputs: bool,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub name: Name,
    pub span: Span,
    pub accepting: Vec<Formula>,
    pub invariants: Vec<Formula>,
    pub filters: Vec<Formula>,
    pub probes: Vec<(Name, Formula)>,
}

#[derive(Clone, Debug)]
pub struct StateVariable {
    pub name: Name,
    pub model: ModelId,
    pub ty: Type,
    /// May read the variables before it.
    pub initializer: Option<Formula>,
    pub span: Span,
}

/// Its first locals are the parameters.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    pub body: Body,
}

/// For an action with n parameters, locals `0..n` are those parameters, regardless of their names
/// in the rule, and local n is the result. A parameter's domain or literal is a leading
/// [`Statement::Require`]. `return v;` is a [`Statement::SetOutput`] to local n and a bare
/// [`Statement::Return`]. An output that a `return` rule takes as a parameter starts with a
/// [`Statement::Choose`] on its local. An output that is never set is `_`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub action: ActionId,
    pub phase: Phase,
    pub body: Arc<Body>,
    /// The span of the rule's name.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A call with its return, an event or a wait.
    Whole,
    Call,
    Return,
}
