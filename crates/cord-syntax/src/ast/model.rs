//! Syntax nodes for model programs and statements.

use cord_model::Span;

use super::{Constant, Expression, Name, Parameter, Path, Pattern, Phase, Type};

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub name: Path,
    pub members: Vec<Member>,
}

/// A member of a model. The modifiers `static`, `public`, `private`, `internal` and `readonly` have
/// no effect in a model, so the parser discards them.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub kind: MemberKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MemberKind {
    /// `int a = 0, b;`
    State {
        ty: Type,
        variables: Vec<Declarator>,
    },
    Constant(Constant),
    Function(Function),
    Rule(Rule),
    Accepting(Expression),
    Invariant(Expression),
    Filter(Expression),
    Probe {
        name: Name,
        value: Expression,
    },
    Error,
}

/// `name = value`
#[derive(Clone, Debug, PartialEq)]
pub struct Declarator {
    pub name: Name,
    pub value: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub result: Type,
    pub name: Name,
    /// `None` for a property, `bool Full => …;`, which is used without parentheses.
    pub parameters: Option<Vec<Parameter>>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub phase: Option<Phase>,
    /// `rule new T(…)`
    pub is_new: bool,
    pub result: Option<Type>,
    pub action: Path,
    pub parameters: Vec<RuleParameter>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RuleParameter {
    Variable(Parameter),
    /// A value that the argument must equal, such as `1` or `Mode.Read`, or the wildcard `_`.
    Literal(Expression),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Block(Block),
    /// `=> e;`: the return value, or a statement if there is no return type.
    Expression(Expression),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// `{ … }`. The empty statement `;` is an empty block.
    Block(Block),
    /// `T a = 1, b;`, or `var a = 1;` with `ty` set to `None`. Also represents a local `const`.
    Local {
        ty: Option<Type>,
        variables: Vec<Declarator>,
    },
    /// `var (a, b) = e;` or `(int a, _) = e;`. `(a, b) = e;` is an assignment to a tuple.
    Deconstruct {
        pattern: Pattern,
        value: Expression,
    },
    Expression(Expression),
    /// `if … else if … else …`, one branch for each `if`.
    If {
        branches: Vec<(Expression, Statement)>,
        otherwise: Option<Box<Statement>>,
    },
    Switch {
        value: Expression,
        sections: Vec<SwitchSection>,
    },
    While {
        condition: Expression,
        body: Box<Statement>,
    },
    Do {
        body: Box<Statement>,
        condition: Expression,
    },
    For {
        start: Vec<Statement>,
        condition: Option<Expression>,
        step: Vec<Expression>,
        body: Box<Statement>,
    },
    /// The pattern is `var x`, `T x` or a tuple of those.
    Foreach {
        pattern: Pattern,
        collection: Expression,
        body: Box<Statement>,
    },
    Break,
    Continue,
    Return(Option<Expression>),
    /// `throw e;`
    Throw(Expression),
    /// `require c;` or `require c, R1;`, like `Condition.IsTrue(c, "R1")`.
    Require {
        condition: Expression,
        requirement: Option<Expression>,
    },
    /// `assert c;` or `assert c, "message";`
    Assert {
        condition: Expression,
        message: Option<Expression>,
    },
    /// `choose T x in D where c;`. `ty` is `None` for `var`.
    Choose {
        ty: Option<Type>,
        name: Name,
        domain: Option<Expression>,
        condition: Option<Box<Expression>>,
    },
    /// `either { … } or { … }`
    Either(Vec<Block>),
    /// `capture R1, "text";`
    Capture(Vec<Expression>),
    Error,
}

/// The `case` labels of a `switch` statement that share one list of statements.
#[derive(Clone, Debug, PartialEq)]
pub struct SwitchSection {
    pub labels: Vec<Case>,
    pub statements: Vec<Statement>,
    pub span: Span,
}

/// `case pattern when guard`. `default` is the pattern `_`.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub pattern: Pattern,
    pub guard: Option<Expression>,
}
