//! Cord's types. No type is recursive, so each is a finite, self-describing tree.

use std::fmt::{self, Display, Formatter};
use std::ops::RangeInclusive;
use std::sync::Arc;

pub type Name = Arc<str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
#[cfg_attr(feature = "serde", serde(expecting = "expected a type, such as `\"int\"`"))]
pub enum Type {
    Void,
    Bool,
    Float,
    Double,
    Char,
    String,
    Bytes,
    Enum(Arc<EnumType>),
    /// Any union of the members' bits.
    Flags(Arc<EnumType>),
    Struct(Arc<StructType>),
    Handle(Name),
    Tuple(Arc<[Type]>),
    Nullable(Arc<Type>),
    Result(Arc<Type>, Arc<Type>),
    Array(Arc<Type>, u32),
    Sequence(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    #[cfg_attr(feature = "serde", serde(untagged))]
    Int(IntType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum IntType {
    SByte,
    Byte,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    USize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct EnumType {
    pub name: Name,
    pub members: Vec<EnumMember>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct EnumMember {
    pub name: Name,
    pub number: i64,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub fields: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StructType {
    pub name: Name,
    pub fields: Vec<(Name, Type)>,
}

impl Type {
    pub const INT: Type = Type::Int(IntType::Int);

    /// Returns the direct component types.
    pub fn list_components(&self) -> Vec<&Type> {
        match self {
            Type::Void | Type::Bool | Type::Int(_) | Type::Float | Type::Double | Type::Char => {
                Vec::new()
            }
            Type::String | Type::Bytes | Type::Flags(_) | Type::Handle(_) => Vec::new(),
            Type::Enum(declared) => {
                declared.members.iter().flat_map(|member| &member.fields).collect()
            }
            Type::Struct(declared) => declared.fields.iter().map(|(_, field)| field).collect(),
            Type::Tuple(items) => items.iter().collect(),
            Type::Nullable(item)
            | Type::Array(item, _)
            | Type::Sequence(item)
            | Type::Set(item) => vec![item],
            Type::Result(first, second) | Type::Map(first, second) => vec![first, second],
        }
    }

    pub fn contains(&self, other: &Type) -> bool {
        self == other || self.list_components().iter().any(|component| component.contains(other))
    }
}

impl EnumMember {
    /// This member as a value that carries `fields`.
    pub fn to_value(&self, fields: Vec<crate::Value>) -> crate::Value {
        crate::Value::from_member(self.number, self.name.clone(), fields)
    }
}

impl EnumType {
    pub fn has_payloads(&self) -> bool {
        self.members.iter().any(|member| !member.fields.is_empty())
    }
}

impl IntType {
    pub fn range(self) -> RangeInclusive<i128> {
        match self {
            IntType::SByte => i8::MIN.into()..=i8::MAX.into(),
            IntType::Byte => 0..=u8::MAX.into(),
            IntType::Short => i16::MIN.into()..=i16::MAX.into(),
            IntType::UShort => 0..=u16::MAX.into(),
            IntType::Int => i32::MIN.into()..=i32::MAX.into(),
            IntType::UInt => 0..=u32::MAX.into(),
            IntType::Long => i64::MIN.into()..=i64::MAX.into(),
            IntType::ULong | IntType::USize => 0..=u64::MAX.into(),
        }
    }

    pub fn bits(self) -> u32 {
        (self.range().end() - self.range().start()).count_ones()
    }

    pub fn is_signed(self) -> bool {
        *self.range().start() < 0
    }

    pub fn keyword(self) -> &'static str {
        match self {
            IntType::SByte => "sbyte",
            IntType::Byte => "byte",
            IntType::Short => "short",
            IntType::UShort => "ushort",
            IntType::Int => "int",
            IntType::UInt => "uint",
            IntType::Long => "long",
            IntType::ULong => "ulong",
            IntType::USize => "usize",
        }
    }
}

/// Formats the type in Cord syntax.
impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Bool => f.write_str("bool"),
            Type::Int(int) => f.write_str(int.keyword()),
            Type::Float => f.write_str("float"),
            Type::Double => f.write_str("double"),
            Type::Char => f.write_str("char"),
            Type::String => f.write_str("string"),
            Type::Bytes => f.write_str("bytes"),
            Type::Enum(declared) | Type::Flags(declared) => f.write_str(&declared.name),
            Type::Struct(declared) => f.write_str(&declared.name),
            Type::Handle(name) => f.write_str(name),
            Type::Tuple(items) => write!(f, "({})", crate::literal::join_with_commas(items.iter())),
            Type::Nullable(item) => write!(f, "{item}?"),
            Type::Result(ok, error) => write!(f, "Result<{ok}, {error}>"),
            Type::Array(item, length) => write!(f, "{item}[{length}]"),
            Type::Sequence(item) => write!(f, "Sequence<{item}>"),
            Type::Set(item) => write!(f, "Set<{item}>"),
            Type::Map(key, value) => write!(f, "Map<{key}, {value}>"),
        }
    }
}
