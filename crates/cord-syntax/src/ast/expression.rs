//! Syntax nodes for expressions, shared by arguments, domains, embedded code and models.

use cord_model::Span;

use super::{Case, Mode, Name, Path, Type};

/// An expression. Parentheses and `(. .)` do not produce a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExpressionKind {
    Literal(Literal),
    /// An identifier, including `this`, `NaN`, `inf`, and a type such as `int` in `int.MaxValue`.
    Name(Name),
    /// `_`
    Any,
    /// `e.name`, or `e?.name` if `is_conditional`. `A.B.C` is two nested member accesses.
    Member {
        target: Box<Expression>,
        name: Name,
        is_conditional: bool,
    },
    /// `Condition.In<int>` before its arguments, or `Set<int>` before `.` or `[`.
    Generic {
        target: Box<Expression>,
        arguments: Vec<Type>,
    },
    /// A call, including the constructors `Ok(v)`, `Recv.Lagged(1)` and `Point(X = 1)`.
    Call {
        target: Box<Expression>,
        arguments: Vec<Argument>,
    },
    /// `e[i]`, and the domains `T[2]` and `T[0..3]`.
    Index {
        target: Box<Expression>,
        index: Box<Expression>,
    },
    /// A prefix operation. `-1` is the negation of the literal `1`.
    Unary {
        operator: Unary,
        operand: Box<Expression>,
    },
    /// A binary operation. On domains, `+` is the union.
    Binary {
        operator: Binary,
        left: Box<Expression>,
        right: Box<Expression>,
    },
    /// `c ? a : b`
    Conditional {
        condition: Box<Expression>,
        then: Box<Expression>,
        otherwise: Box<Expression>,
    },
    /// `a = b` or `a += b`. Occurs only as a statement, a `for` step or a `=>` body.
    Assign {
        operator: Option<Binary>,
        target: Box<Expression>,
        value: Box<Expression>,
    },
    /// `++` (the operator is `Add`) or `--`.
    Increment {
        operator: Binary,
        is_prefix: bool,
        target: Box<Expression>,
    },
    Cast {
        ty: Box<Type>,
        operand: Box<Expression>,
    },
    Is {
        operand: Box<Expression>,
        pattern: Box<Pattern>,
    },
    /// `e switch { pattern => value, … }`
    Switch {
        value: Box<Expression>,
        arms: Vec<(Case, Expression)>,
    },
    /// `x => e` or `(a, b) => e`.
    Lambda {
        parameters: Vec<(Option<Type>, Name)>,
        body: Box<Expression>,
    },
    Tuple(Vec<Expression>),
    /// `{1, 5..7}` with no type; `Set<int>{1}`; `int[2]{1, 2}`; `Map<K, V>{k -> v}`.
    Braces {
        ty: Option<Box<Type>>,
        items: Vec<Expression>,
    },
    /// `[1, 2]`, and `new[] {1, 2}`.
    List(Vec<Expression>),
    /// The inclusive range `a..b`. Occurs only as an item in braces or a list, an index, or a
    /// domain.
    Range {
        low: Box<Expression>,
        high: Box<Expression>,
    },
    /// `k -> v`. Occurs only as an item in braces or an initializer.
    Maplet {
        key: Box<Expression>,
        value: Box<Expression>,
    },
    /// `new T`, `new T(arguments)`, `new T { items }`, `new T[n]`; no type for `new()`. The fields
    /// of `new T { X = 1 }` are named arguments, and `{ [k] = v }` is a maplet.
    New {
        ty: Option<Box<Type>>,
        arguments: Vec<Argument>,
        items: Vec<Expression>,
    },
    /// `e with { X = 1 }`
    With {
        target: Box<Expression>,
        fields: Vec<(Name, Expression)>,
    },
    /// `default` or `default(T)`.
    Default(Option<Box<Type>>),
    /// `instances T`
    Instances(Box<Type>),
    /// The `var x` or `T x` of an argument `out var x`.
    Declare {
        ty: Option<Box<Type>>,
        name: Name,
    },
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Integer {
        value: u64,
        suffix: Option<IntegerSuffix>,
    },
    /// A floating-point literal. `is_float` is true if it has the suffix `f`.
    Real {
        value: f64,
        is_float: bool,
    },
    /// The text of a literal with the suffix `m`, without the suffix and digit separators.
    Decimal(String),
    Char(char),
    String(String),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerSuffix {
    /// `u`
    Unsigned,
    /// `l`
    Long,
    /// `ul`
    UnsignedLong,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub mode: Mode,
    /// `name = value` or `name: value`.
    pub name: Option<Name>,
    pub value: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Plus,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    /// `??`
    Coalesce,
}

/// A pattern in a `case` label, an `is` expression, a switch arm or a deconstruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PatternKind {
    /// `_`
    Any,
    /// `var x`, or `T x`, which does not match null. `var (a, b)` is a tuple of variable patterns.
    Variable {
        ty: Option<Type>,
        name: Name,
    },
    /// `1`, `null`, `N` or `Mode.Read`; also `Recv.Lagged`, which matches any payload.
    Constant(Expression),
    /// `Recv.Lagged(var n)`, `Ok(_)`
    Variant {
        path: Path,
        fields: Vec<Pattern>,
    },
    Tuple(Vec<Pattern>),
    /// `< 3`
    Relational {
        operator: Binary,
        value: Expression,
    },
    Not(Box<Pattern>),
    And(Box<Pattern>, Box<Pattern>),
    Or(Box<Pattern>, Box<Pattern>),
    Error,
}
