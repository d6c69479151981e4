//! Syntax nodes for behaviors, which form the body of a machine.

use cord_model::Span;

use super::{Argument, Code, Constraint, Expression, Name, Parameter, Path, Setting};

#[derive(Clone, Debug, PartialEq)]
pub struct Behavior {
    pub kind: BehaviorKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BehaviorKind {
    /// An invocation of an action, a machine or `wait`.
    Invocation(Box<Invocation>),
    /// `!P`
    Not(Box<Invocation>),
    /// `_`
    AnyAction,
    /// `...`
    AnySequence,
    /// `A; B; C`, with at least two items. `A -> B` is parsed as `A; ...; B`, where `...` has the
    /// span of the arrow.
    Sequence(Vec<Behavior>),
    /// `A | B | C`, with at least two items.
    Choice(Vec<Behavior>),
    /// `A & B`
    Permutation(Box<Behavior>, Box<Behavior>),
    Parallel {
        operator: Parallel,
        operator_span: Span,
        left: Box<Behavior>,
        right: Box<Behavior>,
    },
    Repeat {
        body: Box<Behavior>,
        repetition: Box<Repetition>,
    },
    /// `{. code .} : B`
    Preconstraint {
        code: Box<Code>,
        body: Box<Behavior>,
    },
    /// `B : {. code .}`
    Postconstraint {
        body: Box<Behavior>,
        code: Box<Code>,
    },
    /// `B : fail`
    Fail(Box<Behavior>),
    Hide {
        body: Box<Behavior>,
        hiding: Hiding,
        config: Name,
    },
    Let {
        variables: Vec<Parameter>,
        constraint: Option<Box<Constraint>>,
        body: Box<Behavior>,
    },
    Bind {
        patterns: Vec<Invocation>,
        body: Box<Behavior>,
    },
    Construct(Box<Construct>),
    /// `states { … }`
    Table(Vec<TableState>),
    Error,
}

/// `call x.Name(arguments) / result`
#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    pub phase: Option<Phase>,
    /// `new T(…)` or `new x.T(…)`.
    pub is_new: bool,
    /// The invoked name. A receiver (a variable or `_`) is the first part of the path.
    pub target: Path,
    /// `None` if the invocation has no parentheses.
    pub arguments: Option<Vec<Argument>>,
    pub result: Option<Expression>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Call,
    Return,
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parallel {
    /// `||`
    Synchronized,
    /// `|?|`
    SynchronizedInterleaved,
    /// `|||`
    Interleaved,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Repetition {
    /// `*`
    ZeroOrMore,
    /// `+`
    OneOrMore,
    /// `?`
    Optional,
    /// `{n}`
    Exactly(Expression),
    /// `{n,}`
    AtLeast(Expression),
    /// `{n, m}`
    Between(Expression, Expression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hiding {
    Reduce,
    Collapse,
    Internalize,
}

/// `construct test cases from C where … with (. e .) for B`
#[derive(Clone, Debug, PartialEq)]
pub struct Construct {
    /// The words that name the construct, such as `test cases`. Never empty.
    pub words: Vec<Name>,
    pub from: Option<Name>,
    pub settings: Vec<Setting>,
    pub with: Option<Code>,
    pub operand: Option<Behavior>,
}

/// A state of a `states { … }` table, with its outgoing transitions.
#[derive(Clone, Debug, PartialEq)]
pub struct TableState {
    pub is_accepting: bool,
    pub name: Name,
    pub rows: Vec<Row>,
    pub span: Span,
}

/// `Send(1), Ack(1) => Target;` or `after 3 => Target;`
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub timeout: Option<Timeout>,
    /// The action followed by its events. A timeout row has zero or more events and no action.
    pub actions: Vec<Invocation>,
    /// The target state. For `after never;`, this is the enclosing state.
    pub target: Name,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Timeout {
    /// `after 3` or `after {2..4}`.
    After(Expression),
    /// `after never`
    Never(Span),
}
