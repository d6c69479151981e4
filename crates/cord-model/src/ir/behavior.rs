//! Machine bodies.

use std::sync::Arc;

use super::{Body, Context, Formula, MachineId, ModelId, Pattern, Phase, Rule, VariableId};
use crate::switches::Switches;
use crate::{ActionId, Name, Span};

#[derive(Clone, Debug)]
pub struct TypedBehavior {
    pub kind: TypedBehaviorKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypedBehaviorKind {
    Action(Invocation),
    /// `_`.
    AnyStep,
    /// `...`; `A -> B` is a sequence with this in the middle.
    AnySequence,
    /// `!P`, where `P` is an event, a wait, or one half of a call.
    Except(Invocation),
    /// A pattern for each of the machine's parameters and its result.
    Machine(MachineId, Vec<Pattern>),
    Sequence(Vec<TypedBehavior>),
    Union(Vec<TypedBehavior>),
    Permutation(Box<TypedBehavior>, Box<TypedBehavior>),
    Parallel(Parallel, Box<TypedBehavior>, Box<TypedBehavior>),
    Repeat {
        body: Box<TypedBehavior>,
        min: u64,
        max: Option<u64>,
    },
    Let {
        variables: Vec<VariableId>,
        constraint: Option<Body>,
        body: Box<TypedBehavior>,
    },
    Bind(Vec<Invocation>, Box<TypedBehavior>),
    Preconstraint(Body, Box<TypedBehavior>),
    /// `: fail` has a body that is one [`Statement::Assert`](super::Statement::Assert) of false.
    Postconstraint(Box<TypedBehavior>, Body),
    Hide {
        hiding: Hiding,
        visible: Arc<Context>,
        body: Box<TypedBehavior>,
    },
    Table(Vec<TableState>),
    /// The selected models, each with its rules for the actions of `context`.
    ModelProgram {
        context: Arc<Context>,
        models: Vec<(ModelId, Vec<Rule>)>,
    },
    Import {
        file: String,
    },
    /// `switches` are the construct's own switches, which override those inherited from its
    /// machine.
    Construct {
        construct: Construct,
        switches: Switches,
        body: Box<TypedBehavior>,
    },
}

#[derive(Clone, Debug)]
pub enum Construct {
    TestCases,
    AcceptingPaths,
    RequirementCoverage,
    BoundedExploration,
    AcceptCompletion,
    PointShoot(Option<Formula>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parallel {
    /// `||`
    Synchronized,
    /// `|?|`
    Shared,
    /// `|||`
    Interleaved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hiding {
    Reduce,
    Collapse,
    Internalize,
}

#[derive(Clone, Debug)]
pub struct Invocation {
    pub action: ActionId,
    /// An event or a wait is always `Whole`.
    pub phase: Phase,
    /// A pattern for each of the action's parameters, including the receiver, and then one for the
    /// result. An omitted pattern is `Any`. A `ref` pattern matches the input, except on a
    /// `return`.
    pub patterns: Vec<Pattern>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct TableState {
    pub name: Name,
    /// The span of the name. `None` for the synthetic state in which a timeout raises its events.
    pub span: Option<Span>,
    pub accepting: bool,
    pub rows: Vec<TableRow>,
    pub timeouts: Vec<TableTimeout>,
}

#[derive(Clone, Debug)]
pub struct TableRow {
    /// An action and then any events.
    pub actions: Vec<Invocation>,
    pub target: usize,
}

/// One timeout. `after {2..4}` expands to three.
#[derive(Clone, Debug)]
pub struct TableTimeout {
    /// At least 1; `None` is `never`, whose target is its own state.
    pub delay: Option<u64>,
    pub target: usize,
    pub span: Span,
}
