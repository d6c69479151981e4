//! Embedded code and model bodies. `switch`, `for`, `++`, `??` and mutators used as statements are
//! already desugared to the forms below.

use super::{BinaryOperator, FunctionId, Pattern, StateVariableId, VariableId};
use crate::{Name, Span, Type, Value};

crate::define_id! {
    /// An index into the frame of the enclosing [`Body`] or [`Formula`]. Lambdas share that frame.
    pub struct LocalId(usize);
    /// Unique among nested blocks.
    pub struct BlockId(u32);
}

#[derive(Clone, Debug)]
pub struct Body {
    pub statements: Vec<Statement>,
    pub span: Span,
}

/// An expression with a frame of its own.
pub type Formula = Expression;

#[derive(Clone, Debug)]
pub enum Statement {
    Evaluate(Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// `break` and `continue` exit blocks around a loop and around its body.
    Block(BlockId, Vec<Statement>),
    Break(BlockId),
    /// Repeats until a nested statement exits it.
    Loop(Vec<Statement>, Span),
    /// Over the items of a collection, string or bytes, or the (key, value) tuples of a map.
    ForEach(LocalId, Expression, Vec<Statement>),
    /// With a value only in a function.
    Return(Option<Expression>),
    /// Sets a rule's result, `out` or `ref` parameter. The pattern has only `Any`, `Value`,
    /// `Parts`, `Variant` and `Conditional`.
    SetOutput(LocalId, Pattern),
    /// Also all guards of `Condition`: `In` is a `Matches`, and `IfThen(p, q)` is `!p || q`.
    Require(Expression),
    /// With the message of an error state, if the script gives one.
    Assert(Expression, Option<Expression>),
    /// With an `Any` pattern, the guards that follow or the type supply the domain.
    Choose(LocalId, Pattern),
    Either(Vec<Vec<Statement>>),
    /// The id is a string.
    Capture {
        id: Expression,
        assumed: bool,
    },
    Combination(Combination, Span),
}

#[derive(Clone, Debug)]
pub enum Combination {
    /// Covers every combination of `strength` of the `values`; for `Interaction`, `strength` is
    /// their count. In the `Deep` forms, structs are already flattened.
    Interaction {
        strength: usize,
        values: Vec<Expression>,
    },
    /// The conjunction of all conditions.
    Seeded(Expression),
    Isolated(Expression),
    Expand(Vec<Expression>),
    /// `ExcludeFromExpansion` and `KeepUnexpanded`.
    Unexpanded(Vec<Expression>),
    Limit(Expression),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub kind: Box<ExpressionKind>,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExpressionKind {
    /// A `const` is replaced by its expression.
    Literal(Value),
    /// Zero, false, empty, null or the first member, field by field.
    Default,
    Local(LocalId),
    State(StateVariableId),
    Variable(VariableId),
    /// Of a struct or tuple.
    Field(Expression, usize),
    /// Of an array, sequence, string or bytes by any integer, or of a map by its key type.
    Index(Expression, Expression),
    /// The target is a `Local` or `State` under any `Field`, `Index` and nullable `Payload`.
    /// Evaluates to the new value. A local's declaration is also an assignment.
    Assign(Expression, Expression),
    /// Evaluates each expression, and returns the value of the last.
    Then(Vec<Expression>),
    /// Of `bool`, or bitwise of an integer or flags.
    Not(Expression),
    Negate(Expression),
    /// Both sides have the same type, except that a shift's right side is any integer. `Equal` and
    /// `NotEqual` take any type; the orders take numbers, characters, strings, plain enums and
    /// flags. `Add` also joins strings, bytes, sequences, sets and maps, `Subtract` takes one set
    /// from another, and `And` and `Or` also serve `bool` (short-circuiting), flags and sets.
    /// Floating-point numbers, nullable or not, compare as in IEEE 754; all else by content.
    Binary(BinaryOperator, Expression, Expression),
    Conditional(Expression, Expression, Expression),
    /// Among numbers, characters, plain enums and flags, with an error state if the value does not
    /// fit; among arrays, sequences and sets of one item type; between bytes and a sequence of
    /// `byte`; between the nullables of such types; or from anything to `string`.
    Convert(Expression),
    /// Builds a struct, tuple, array, sequence or set from its parts, or a map from alternating
    /// keys and values.
    Build(Vec<Expression>),
    /// The sequence from one integer to another, both included, each converted to the item type.
    Range(Expression, Expression),
    /// An enum's member by position, with its values. `Ok` is 0 and `Err` is 1; of a nullable,
    /// null is 0 and a value is 1.
    Variant(usize, Vec<Expression>),
    IsVariant(Expression, usize),
    /// A value that a variant carries, as (variant, field); an error state for another variant.
    Payload(Expression, usize, usize),
    Matches(Expression, Pattern),
    Call(FunctionId, Vec<Expression>),
    /// The collection, then the arguments.
    Collection(CollectionMethod, Vec<Expression>),
    /// The local takes each item as in [`Statement::ForEach`].
    Query {
        query: Query,
        source: Expression,
        item: LocalId,
        body: Expression,
    },
    NewHandle(Name),
    /// `Choice.Some`: the system's choice among the local's values that meet the condition.
    Choice(LocalId, Expression),
    /// `Probability.IsTrue` of a `double`.
    RandomBool(Expression),
    /// `Probability.Choose` and `Select` from a collection.
    RandomItem(Expression),
}

/// A string is treated as a sequence of `char`, and bytes as a sequence of `byte`. No method
/// modifies its collection: a mutator returns the new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionMethod {
    /// Returns an `int`.
    Count,
    /// An item; for a map, a key.
    Contains,
    /// Returns an `int`, -1 if absent.
    IndexOf,
    /// Returns a set.
    Keys,
    /// Returns a sequence in key order.
    Values,
    /// An item; for a map, a key and a value, which replaces an earlier one.
    Add,
    /// An index and an item.
    Insert,
    /// The first such item; for a map, a key.
    Remove,
    RemoveAt,
    /// Takes a start and a length; an error state if the range is out of bounds.
    Slice,
    Sort,
    Reverse,
}

/// Where a script gives no lambda, the body is the item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    All,
    Any,
    /// Returns the source's kind of collection, or a sequence for an array.
    Where,
    /// Returns a sequence.
    Select,
    Sum,
    /// An error state for an empty source.
    Min,
    Max,
}
