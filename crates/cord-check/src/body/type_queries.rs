//! Properties of types.

use cord_model::{IntType, Type};

use super::build;

pub const BYTE: Type = Type::Int(IntType::Byte);

pub fn strip_nullable(ty: &Type) -> &Type {
    if let Type::Nullable(item) = ty { item } else { ty }
}

/// The type of the items that `foreach` yields.
pub fn get_item_type(ty: &Type) -> Option<Type> {
    match ty {
        Type::Array(item, _) | Type::Sequence(item) | Type::Set(item) => Some(Type::clone(item)),
        Type::Map(key, value) => Some(Type::Tuple([Type::clone(key), Type::clone(value)].into())),
        Type::String => Some(Type::Char),
        Type::Bytes => Some(BYTE),
        _ => None,
    }
}

/// The item type of an array, sequence or set.
pub fn get_element_type(ty: &Type) -> Option<&Type> {
    if let Type::Array(item, _) | Type::Sequence(item) | Type::Set(item) = ty {
        Some(item)
    } else {
        None
    }
}

/// The field types of `variant` of an enum, a `Result` or a nullable.
pub fn get_variant_fields(ty: &Type, variant: usize) -> Vec<Type> {
    match (ty, variant) {
        (Type::Enum(declared), _) => declared.members[variant].fields.clone(),
        (Type::Result(field, _), 0) | (Type::Result(_, field) | Type::Nullable(field), 1) => {
            vec![Type::clone(field)]
        }
        _ => Vec::new(),
    }
}

pub fn has_default(ty: &Type) -> bool {
    match ty {
        Type::Handle(_) => false,
        Type::Nullable(_) | Type::Sequence(_) | Type::Set(_) | Type::Map(..) => true,
        Type::Enum(_) | Type::Result(..) => get_variant_fields(ty, 0).iter().all(has_default),
        _ => ty.list_components().into_iter().all(has_default),
    }
}

/// The type of a variable without an initializer: nullable if `ty` has no default value.
pub fn get_uninitialized_type(ty: Type) -> Type {
    if has_default(&ty) { ty } else { build::nullable(&ty) }
}

pub fn is_number(ty: &Type) -> bool {
    matches!(ty, Type::Int(_) | Type::Float | Type::Double)
}

/// Whether arithmetic operators apply to `ty`.
pub fn is_numeric(ty: &Type) -> bool {
    is_number(ty) || *ty == Type::Char
}

pub fn is_real(ty: &Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

/// Whether values of `ty` are represented as integers.
pub fn is_discrete(ty: &Type) -> bool {
    match ty {
        Type::Int(_) | Type::Char | Type::Flags(_) => true,
        Type::Enum(declared) => !declared.has_payloads(),
        _ => false,
    }
}

pub fn is_ordered(ty: &Type) -> bool {
    is_discrete(ty) || matches!(ty, Type::Float | Type::Double | Type::String)
}

pub fn is_char_sequence(ty: &Type) -> bool {
    matches!(ty, Type::Sequence(item) | Type::Array(item, _) if **item == Type::Char)
}

/// Whether C# converts every number of type `from` to `to` implicitly.
pub fn is_widening(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Int(from), Type::Int(to)) => {
            to.range().contains(from.range().start()) && to.range().contains(from.range().end())
        }
        (Type::Char, Type::Int(to)) => to.bits() >= 32 || *to == IntType::UShort,
        (Type::Int(_) | Type::Char | Type::Float, _) if is_real(to) => true,
        _ => from == to,
    }
}

pub fn is_plain_enum(ty: &Type) -> bool {
    matches!(ty, Type::Enum(declared) if !declared.has_payloads())
}

/// Whether braces or a list can construct a value of `ty`.
pub fn is_collection(ty: &Type) -> bool {
    *ty != Type::String && get_item_type(ty).is_some()
}
