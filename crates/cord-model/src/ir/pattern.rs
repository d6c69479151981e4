//! Sets of values: arguments of invocations, domains, and outputs that contain `_`.

use super::{Expression, VariableId};
use crate::{Span, Type};

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    /// The type of the values that it matches.
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Any,
    /// One value. Preferred wherever there is no `_`, domain or `let` variable inside. Outside
    /// code, as in an invocation, its locals are numbered from 0.
    Value(Expression),
    /// A `let` variable or machine parameter of exactly this type, which the match may bind.
    Variable(VariableId),
    /// Integers, characters, enum members or flags, both ends included.
    Range(Expression, Expression),
    /// The items of a set, sequence or array of this type.
    ItemOf(Expression),
    Instances,
    Union(Vec<Pattern>),
    /// Every field of a struct or tuple; every item of a sequence, array or set; or the alternating
    /// keys and values of a map.
    Parts(Vec<Pattern>),
    /// See [`ExpressionKind::Variant`](super::ExpressionKind::Variant).
    Variant(usize, Vec<Pattern>),
    /// `T[min..max]`: collections of that many items.
    Sized {
        min: u32,
        max: u32,
    },
    /// `c ? a : b` with a `_` in a branch.
    Conditional(Box<Expression>, Box<Pattern>, Box<Pattern>),
}
