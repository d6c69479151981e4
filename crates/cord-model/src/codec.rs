//! The binary form of the data types, in the Borsh format.
//!
//! A generated crate compiles this code. Derive macros would add 50% to its cold build time, so
//! [`impl_codec!`](crate::impl_codec) implements the traits instead.

use crate::switches::{LeftoverEvents, SavedTraces};
use crate::{
    Action, ActionId, ActionKind, EnumMember, EnumType, EventSource, IntType, Label, LabelId,
    MemberTag, Mode, Parameter, Real, SourceLine, StateId, StructType, Type, Value,
};

/// Implements `BorshSerialize` and `BorshDeserialize`. Every field and variant must be listed.
///
/// `field via C` stores a struct's field as `C::to_stored(&field)`, and reads it with
/// `C::from_stored`. `field as T` stores a variant's field as a `T`, using `From` to write and
/// `TryFrom` to read.
#[macro_export]
macro_rules! impl_codec {
    ($(struct $name:ident { $($field:tt $(via $conversion:ident)?),* $(,)? })*) => {$(
        impl ::borsh::BorshSerialize for $name {
            fn serialize<W: ::std::io::Write>(&self, writer: &mut W) -> ::std::io::Result<()> {
                $(
                    let value = &self.$field;
                    $(let value = &$conversion::to_stored(value);)?
                    ::borsh::BorshSerialize::serialize(value, writer)?;
                )*
                Ok(())
            }
        }

        impl ::borsh::BorshDeserialize for $name {
            fn deserialize_reader<R: ::std::io::Read>(reader: &mut R) -> ::std::io::Result<Self> {
                Ok(Self {$(
                    $field: $($conversion::from_stored)?(
                        ::borsh::BorshDeserialize::deserialize_reader(reader)?
                    ),
                )*})
            }
        }
    )*};
    ($(enum $name:ident {
        $($tag:literal: $variant:ident $(($($field:ident $(as $stored:ty)?),*))?
            $({ $($named:ident),* })?),* $(,)?
    })*) => {$(
        impl ::borsh::BorshSerialize for $name {
            fn serialize<W: ::std::io::Write>(&self, writer: &mut W) -> ::std::io::Result<()> {
                match self {$(
                    Self::$variant $(($($field),*))? $({ $($named),* })? => {
                        writer.write_all(&[$tag])?;
                        $($(
                            $(let $field = &<$stored>::from(*$field);)?
                            ::borsh::BorshSerialize::serialize($field, writer)?;
                        )*)?
                        $($(::borsh::BorshSerialize::serialize($named, writer)?;)*)?
                    }
                )*}
                Ok(())
            }
        }

        impl ::borsh::BorshDeserialize for $name {
            fn deserialize_reader<R: ::std::io::Read>(reader: &mut R) -> ::std::io::Result<Self> {
                Ok(match <u8 as ::borsh::BorshDeserialize>::deserialize_reader(reader)? {
                    $($tag => Self::$variant $(($({
                        let $field = ::borsh::BorshDeserialize::deserialize_reader(reader)?;
                        $(let $field = <$stored>::try_into($field)
                            .map_err(::std::io::Error::other)?;)?
                        $field
                    }),*))? $({
                        $($named: ::borsh::BorshDeserialize::deserialize_reader(reader)?),*
                    })?,)*
                    _ => return Err(::std::io::ErrorKind::InvalidData.into()),
                })
            }
        }
    )*};
}

impl_codec! {
    struct ActionId { 0 }
    struct StateId { 0 }
    struct LabelId { 0 }
    struct Action { name, qualifier, kind, parameters, result, ordered_by }
    struct Parameter { name, ty, mode }
    struct EnumType { name, members }
    struct EnumMember { name, number, fields }
    struct StructType { name, fields }
    struct Label { action, arguments, outputs, result, fresh, requirements, assumed, source }
    struct SourceLine { file, line }
    struct MemberTag { number, name }
}

impl_codec! {
    enum ActionKind {
        0: Call, 1: Constructor, 2: MealyInput, 3: Event, 4: Wait, 5: Timeout, 6: Internal,
    }
    enum LeftoverEvents { 0: FailIfImpossible, 1: Ignore, 2: Fail }
    enum SavedTraces { 0: NotPassed, 1: All, 2: None }
    enum Mode { 0: In, 1: Move, 2: Out, 3: Ref }
    enum EventSource { 0: Unknown, 1: Rule, 2: None }
    enum IntType {
        0: SByte, 1: Byte, 2: Short, 3: UShort, 4: Int, 5: UInt, 6: Long, 7: ULong, 8: USize,
    }
    enum Type {
        0: Void, 1: Bool, 2: Int(int), 3: Float, 4: Double, 5: Char, 6: String, 7: Bytes,
        8: Enum(declared), 9: Flags(declared), 10: Struct(declared), 11: Handle(name),
        12: Tuple(items), 13: Nullable(item), 14: Result(ok, error), 15: Array(item, length),
        16: Sequence(item), 17: Set(item), 18: Map(key, value),
    }
    enum Value {
        0: Void, 1: Any, 2: Null, 3: Bool(value), 4: Int(value), 5: Real(value),
        6: Char(value as u32), 7: String(text), 8: Bytes(bytes), 9: Member(tag, fields),
        10: Flags(bits), 11: Ok(value), 12: Err(value), 13: Fields(values), 14: Sequence(items),
        15: Set(items), 16: Map(entries), 17: Handle(name, number), 18: Variable(name),
    }
}

/// Stores the bits, because Borsh rejects NaN.
impl borsh::BorshSerialize for Real {
    fn serialize<W: std::io::Write>(&self, writer: &mut W) -> std::io::Result<()> {
        self.0.to_bits().serialize(writer)
    }
}

impl borsh::BorshDeserialize for Real {
    fn deserialize_reader<R: std::io::Read>(reader: &mut R) -> std::io::Result<Self> {
        Ok(Self(f64::from_bits(u64::deserialize_reader(reader)?)))
    }
}
