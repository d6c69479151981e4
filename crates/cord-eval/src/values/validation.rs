//! Type-checks values from outside the evaluator, because ill-typed values cannot be encoded.

use cord_model::{Type, Value};
use itertools::Itertools;

use super::{MAX_HANDLES, Word};

/// Whether `value` has type `ty`. `Value::Any` counts as a value of every type.
pub fn has_type(value: &Value, ty: &Type) -> bool {
    let all_have_type = |items: &[Value], ty| items.iter().all(|item| has_type(item, ty));
    let is_distinct = |mut keys: Vec<&Value>| {
        keys.retain(|key| !key.has_matching_part(&mut |part| *part == Value::Any));
        keys.into_iter().all_unique()
    };
    match (value, ty) {
        (Value::Any, _) | (Value::Null, Type::Nullable(_) | Type::Handle(_)) => true,
        (_, Type::Nullable(item)) => has_type(value, item),
        (Value::Void, Type::Void)
        | (Value::Bool(_), Type::Bool)
        | (Value::Real(_), Type::Float | Type::Double)
        | (Value::Char(_), Type::Char)
        | (Value::String(_), Type::String)
        | (Value::Bytes(_), Type::Bytes)
        | (Value::Flags(_), Type::Flags(_)) => true,
        (Value::Int(number), Type::Int(int)) => int.range().contains(number),
        (Value::Handle(name, number), Type::Handle(expected)) => {
            name == expected && Word::from(*number) < MAX_HANDLES
        }
        (Value::Member(tag, fields), Type::Enum(declared)) => {
            let member = declared.members.iter().find(|member| member.name == tag.name);
            member.is_some_and(|member| have_types(fields, member.fields.iter()))
        }
        (Value::Ok(item), Type::Result(ty, _)) | (Value::Err(item), Type::Result(_, ty)) => {
            has_type(item, ty)
        }
        (Value::Fields(fields), Type::Struct(_) | Type::Tuple(_)) => {
            have_types(fields, ty.list_components().into_iter())
        }
        (Value::Sequence(items), Type::Sequence(item)) => all_have_type(items, item),
        (Value::Sequence(items), Type::Array(item, length)) => {
            items.len() == *length as usize && all_have_type(items, item)
        }
        (Value::Set(items), Type::Set(item)) => {
            all_have_type(items, item) && is_distinct(items.iter().collect())
        }
        (Value::Map(entries), Type::Map(key_type, value_type)) => {
            entries
                .iter()
                .all(|(key, value)| has_type(key, key_type) && has_type(value, value_type))
                && is_distinct(entries.iter().map(|(key, _)| key).collect())
        }
        _ => false,
    }
}

/// Whether there is exactly one value for each of `types`, and it has that type.
pub fn have_types<'t>(values: &[Value], mut types: impl Iterator<Item = &'t Type>) -> bool {
    values.iter().all(|value| types.next().is_some_and(|ty| has_type(value, ty)))
        && types.next().is_none()
}
