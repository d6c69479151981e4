//! Syntax nodes for top-level declarations and config clauses.

use cord_model::Span;

use super::{Behavior, Block, Expression, Model, Name, Path, Type};

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub kind: DeclarationKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeclarationKind {
    Using(Path),
    Config(Config),
    Machine(Machine),
    Constant(Constant),
    Enum(Enum),
    Struct(Struct),
    Handle(Path),
    Interface(Interface),
    Requirement(Requirement),
    Model(Model),
    /// A declaration with a syntax error. Holds its probable name, so that uses of the name are not
    /// reported as further errors.
    Error(Option<Name>),
}

/// `const int N = 3;`
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub ty: Type,
    pub name: Path,
    pub value: Expression,
}

/// `enum E : byte { A, B = 4, C(int) }` or `flags F { … }`.
#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    pub is_flags: bool,
    pub name: Path,
    pub underlying: Option<Type>,
    pub members: Vec<EnumMember>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EnumMember {
    pub name: Name,
    /// The payload types. The optional names are documentation only.
    pub fields: Vec<(Type, Option<Name>)>,
    pub value: Option<Expression>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Struct {
    pub name: Path,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub ty: Type,
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    pub name: Path,
    pub actions: Vec<Action>,
}

/// `requirement R1 = "text";`
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub name: Name,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub name: Name,
    pub parents: Vec<Name>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub kind: ClauseKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClauseKind {
    /// `action all public T;`
    ActionAll {
        visibility: Option<Visibility>,
        ty: Type,
    },
    Action(Box<Action>),
    /// `domain T = D;`
    Domain {
        ty: Type,
        domain: Expression,
    },
    /// `bound T = 3;`. `limit` is `None` for `bound T = none;`.
    Bound {
        ty: Type,
        limit: Option<Expression>,
    },
    Switch(Setting),
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    Internal,
}

/// An action of a config or an interface.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub modifiers: Modifiers,
    /// The return type, possibly `void`. For a constructor, the constructed type.
    pub result: Type,
    /// `None` for a constructor, `action T(…)`.
    pub name: Option<Path>,
    pub parameters: Vec<Parameter>,
    /// `ordered by a, b`
    pub ordered_by: Vec<Name>,
    /// `within 500`
    pub within: Option<Expression>,
    pub constraint: Option<Constraint>,
    pub span: Span,
}

/// The span of each modifier of an action, or `None` if the modifier is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub exclude: Option<Span>,
    pub is_abstract: Option<Span>,
    pub event: Option<Span>,
    pub is_static: Option<Span>,
    /// `public`, `internal` or `private`, on a member of an interface.
    pub visibility: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub mode: Mode,
    pub ty: Type,
    pub name: Name,
    /// `int key in D`
    pub domain: Option<Expression>,
    pub span: Span,
}

/// How a parameter or an argument is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    In,
    Out,
    Ref,
    Move,
}

/// The `where` clause of an action or a `let`.
#[derive(Clone, Debug, PartialEq)]
pub enum Constraint {
    /// `x in D, y in E`
    Domains(Vec<(Name, Expression)>),
    Code(Code),
}

/// Embedded code.
#[derive(Clone, Debug, PartialEq)]
pub enum Code {
    /// `(. e .)`
    Expression(Expression),
    /// `{. statements .}`
    Block(Block),
}

impl Code {
    pub fn span(&self) -> Span {
        match self {
            Code::Expression(expression) => expression.span,
            Code::Block(block) => block.span,
        }
    }
}

/// `Name = value`. An identifier value, including `none`, is an [`ExpressionKind::Name`].
///
/// [`ExpressionKind::Name`]: super::ExpressionKind::Name
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub name: Name,
    pub value: Expression,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    /// `/ T name`
    pub result: Option<Box<Parameter>>,
    pub configs: Vec<Name>,
    pub settings: Vec<Setting>,
    pub body: Behavior,
}
