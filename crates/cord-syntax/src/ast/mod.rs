//! The syntax tree.
//!
//! The height of a tree is at most [`MAX_NESTING`](crate::MAX_NESTING), so recursive traversal is
//! safe. An `Error` node marks a syntax error that has already been reported.

mod behavior;
mod declaration;
mod expression;
mod model;

use std::fmt::{self, Display, Formatter};

pub use behavior::*;
pub use declaration::*;
pub use expression::*;
pub use model::*;

use cord_model::Span;

/// The syntax tree of one source file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub declarations: Vec<Declaration>,
}

/// An identifier. `text` excludes the `@` that escapes a keyword.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A qualified name such as `A.B.C`.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// Never empty.
    pub parts: Vec<Name>,
    pub span: Span,
}

impl Path {
    pub fn last(&self) -> &Name {
        &self.parts[self.parts.len() - 1]
    }

    /// Returns all parts except the last.
    pub fn qualifier(&self) -> &[Name] {
        &self.parts[..self.parts.len() - 1]
    }
}

impl Display for Name {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Display for Path {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.qualifier().iter().try_for_each(|part| write!(formatter, "{part}."))?;
        self.last().fmt(formatter)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// `int`, `void`, `A.B`, `Map<K, V>`. Built-in types are ordinary names.
    Named {
        path: Path,
        arguments: Vec<Type>,
    },
    /// `T?`
    Nullable(Box<Type>),
    /// `T[N]`, or `T[]` with no length. `T[2][3]` is an array of three `T[2]`.
    Array {
        item: Box<Type>,
        length: Option<Box<Expression>>,
    },
    /// `(int, string name)`
    Tuple(Vec<(Type, Option<Name>)>),
    Error,
}
