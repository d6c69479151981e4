//! The values that labels carry.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use crate::Name;

/// A value of some [`Type`](crate::Type). A nullable is `Null` or its bare value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// The result of a `void` action.
    Void,
    /// `_`: an output that nothing constrains.
    Any,
    Null,
    Bool(bool),
    Int(i128),
    /// A `float` or a `double`.
    Real(Real),
    Char(char),
    String(String),
    Bytes(Vec<u8>),
    /// An enum's member with the values that it carries.
    Member(MemberTag, Vec<Value>),
    Flags(i64),
    Ok(Box<Value>),
    Err(Box<Value>),
    /// The fields of a struct in declared order, or the items of a tuple.
    Fields(Vec<Value>),
    /// A sequence or an array.
    Sequence(Vec<Value>),
    /// Sorted, without duplicates.
    Set(Vec<Value>),
    /// Sorted by key.
    Map(Vec<(Value, Value)>),
    /// The model's ID for an opaque value of a handle type, which the system chooses.
    Handle(Name, u32),
    /// A `let` variable whose value is known only during a test run.
    Variable(Name),
}

/// Identifies a member of an enum. Members are ordered by their numbers, as `<` orders them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemberTag {
    /// The member's declared value.
    pub number: i64,
    /// The member's name, without its type.
    pub name: Name,
}

/// Hashes only the name: `Probability` hashes the state, and renumbering a member must not change
/// its random values.
impl Hash for MemberTag {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Value {
    /// The enum member with this `number` and `name`, which carries `fields`.
    pub fn from_member(number: i64, name: impl Into<Name>, fields: Vec<Value>) -> Value {
        Value::Member(MemberTag { number, name: name.into() }, fields)
    }

    /// Whether `predicate` holds for this value or for any value nested in it.
    pub fn has_matching_part(&self, predicate: &mut dyn FnMut(&Value) -> bool) -> bool {
        predicate(self)
            || match self {
                Value::Member(_, items)
                | Value::Fields(items)
                | Value::Sequence(items)
                | Value::Set(items) => items.iter().any(|item| item.has_matching_part(predicate)),
                Value::Ok(item) | Value::Err(item) => item.has_matching_part(predicate),
                Value::Map(entries) => entries.iter().any(|(key, value)| {
                    key.has_matching_part(predicate) || value.has_matching_part(predicate)
                }),
                _ => false,
            }
    }

    /// Returns a copy in which each part for which `get_replacement` returns `Some` is replaced.
    pub fn replace_parts(&self, get_replacement: &mut dyn FnMut(&Value) -> Option<Value>) -> Value {
        if let Some(value) = get_replacement(self) {
            return value;
        }
        let mut replace_items = |items: &[Value]| -> Vec<Value> {
            items.iter().map(|item| item.replace_parts(get_replacement)).collect()
        };
        match self {
            Value::Member(name, items) => Value::Member(name.clone(), replace_items(items)),
            Value::Fields(items) => Value::Fields(replace_items(items)),
            Value::Sequence(items) => Value::Sequence(replace_items(items)),
            Value::Set(items) => Value::set(replace_items(items)),
            Value::Ok(item) => Value::Ok(item.replace_parts(get_replacement).into()),
            Value::Err(item) => Value::Err(item.replace_parts(get_replacement).into()),
            Value::Map(entries) => {
                let replace_entry = |(key, value): &(Value, Value)| {
                    (key.replace_parts(get_replacement), value.replace_parts(get_replacement))
                };
                Value::map(entries.iter().map(replace_entry).collect())
            }
            _ => self.clone(),
        }
    }

    /// Creates a set from unsorted `items`.
    pub fn set(mut items: Vec<Value>) -> Value {
        items.sort();
        Value::Set(items)
    }

    /// Creates a map from unsorted `entries`.
    pub fn map(mut entries: Vec<(Value, Value)>) -> Value {
        entries.sort();
        Value::Map(entries)
    }
}

/// A floating-point number with a total order, so that labels can be map keys.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl Ord for Real {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}
