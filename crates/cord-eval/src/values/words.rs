//! Interprets words by type: ordering, default values, and conversion to and from [`Value`].

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use cord_model::{IntType, Real, Type, Value};

use super::packed::pack_elements;
use super::{ListPool, Word};

static CHAR: Type = Type::Char;
static BYTE: Type = Type::Int(IntType::Byte);

impl ListPool {
    /// Compares two values of type `ty`. Sets and maps are sorted in this order.
    #[inline]
    pub fn compare_values(&self, ty: &Type, left: Word, right: Word) -> Ordering {
        match ty {
            _ if left == right => Ordering::Equal,
            Type::Int(IntType::ULong | IntType::USize)
            | Type::Bool
            | Type::Char
            | Type::Handle(_) => left.cmp(&right),
            Type::Int(_) | Type::Flags(_) => (left as i64).cmp(&(right as i64)),
            // As in .NET, NaN sorts first.
            Type::Float | Type::Double => {
                let [left, right] = [left, right].map(f64::from_bits);
                right.is_nan().cmp(&left.is_nan()).then(left.total_cmp(&right))
            }
            Type::Enum(declared) if !declared.has_payloads() => {
                decode_number(ty, left).cmp(&decode_number(ty, right))
            }
            Type::Enum(_) => {
                let (left, right) = (self.get_items(left), self.get_items(right));
                let get_member_number = |items: &[Word]| {
                    decode_number(ty, items.first().map_or(0, |&position| position))
                };
                let order = get_member_number(left).cmp(&get_member_number(right));
                order.then_with(|| self.compare_lists(ty, left, right))
            }
            Type::String | Type::Bytes => {
                self.get_packed(left).iter().cmp(self.get_packed(right).iter())
            }
            _ => self.compare_lists(ty, self.get_items(left), self.get_items(right)),
        }
    }

    fn compare_lists(&self, ty: &Type, left: &[Word], right: &[Word]) -> Ordering {
        let pairs = left.iter().zip(right).zip(iter_part_types(ty, left.first().copied()));
        let mut orders = pairs.map(|((&left, &right), ty)| self.compare_values(ty, left, right));
        orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
    }

    /// Sorts the items of a set or the entries of a map, keeping the last entry of a duplicate key,
    /// and packs the elements of a string or bytes.
    pub fn normalize_items(&self, ty: &Type, items: &mut Vec<Word>) {
        match ty {
            Type::Set(item) => {
                items.sort_by(|&left, &right| self.compare_values(item, left, right));
                items.dedup();
            }
            Type::Map(key, _) => {
                let mut entries: Vec<[Word; 2]> =
                    items.as_chunks().0.iter().rev().copied().collect();
                entries.sort_by(|left, right| self.compare_values(key, left[0], right[0]));
                entries.dedup_by_key(|entry| entry[0]);
                *items = entries.into_flattened();
            }
            Type::String | Type::Bytes => *items = pack_elements(items.iter().copied()),
            _ if has_variants(ty) && items[..] == [0] => items.clear(),
            _ => {}
        }
    }

    pub fn build_value(&self, ty: &Type, mut items: Vec<Word>) -> Word {
        self.normalize_items(ty, &mut items);
        self.intern(&items)
    }

    pub fn build_default_value(&self, ty: &Type) -> Word {
        let build_defaults = |types: Vec<&Type>| {
            types.into_iter().map(|ty| self.build_default_value(ty)).collect::<Vec<_>>()
        };
        match ty {
            Type::Struct(_) | Type::Tuple(_) => {
                self.build_value(ty, build_defaults(ty.list_components()))
            }
            Type::Array(item, length) => {
                self.intern(&vec![self.build_default_value(item); *length as usize])
            }
            _ if has_variants(ty) => self.build_value(
                ty,
                [0].into_iter().chain(build_defaults(get_variant_types(ty, 0))).collect(),
            ),
            _ => 0,
        }
    }

    /// Returns the word of a scalar, string or bytes `value`, or else `Err` with the values in its
    /// list.
    pub(super) fn decompose_value(&self, ty: &Type, value: &Value) -> Result<Word, Vec<Value>> {
        let decompose_variant = |position: usize, payload: &[Value]| {
            Err([Value::Int(position as i128)].into_iter().chain(payload.iter().cloned()).collect())
        };
        match (value, ty) {
            (Value::Null | Value::Void | Value::Any | Value::Variable(_), _) => Ok(0),
            (_, Type::Nullable(_)) => decompose_variant(1, std::slice::from_ref(value)),
            (Value::Bool(value), _) => Ok((*value).into()),
            (Value::Int(value), Type::Float | Type::Double) => Ok(encode_real(ty, *value as f64)),
            (Value::Int(value), _) => Ok(*value as Word),
            (Value::Flags(bits), _) => Ok(*bits as Word),
            (Value::Real(real), _) => Ok(encode_real(ty, real.0)),
            (Value::Char(value), _) => Ok((*value).into()),
            (Value::Handle(_, number), _) => Ok(Word::from(*number) + 1),
            (Value::String(text), _) => Ok(self.intern_text(text)),
            (Value::Bytes(bytes), _) => {
                Ok(self.intern(&pack_elements(bytes.iter().map(|&byte| byte.into()))))
            }
            (Value::Member(tag, payload), Type::Enum(declared)) => {
                let position =
                    declared.members.iter().position(|member| member.name == tag.name).unwrap_or(0);
                if declared.has_payloads() {
                    decompose_variant(position, payload)
                } else {
                    Ok(position as Word)
                }
            }
            (Value::Member(..), _) => Ok(0),
            (Value::Ok(value), _) => decompose_variant(0, std::slice::from_ref(value)),
            (Value::Err(value), _) => decompose_variant(1, std::slice::from_ref(value)),
            (Value::Fields(items) | Value::Sequence(items) | Value::Set(items), _) => {
                Err(items.clone())
            }
            (Value::Map(entries), _) => {
                Err(entries.iter().cloned().flat_map(<[Value; 2]>::from).collect())
            }
        }
    }

    pub fn intern_text(&self, text: &str) -> Word {
        self.intern(&pack_elements(text.chars().map(Word::from)))
    }

    pub fn decode_text(&self, word: Word) -> String {
        self.get_packed(word).iter().map(decode_char).collect()
    }

    pub fn decode_value(&self, ty: &Type, word: Word) -> Value {
        match ty {
            Type::Void => Value::Void,
            Type::Bool => Value::Bool(word != 0),
            Type::Int(_) => Value::Int(decode_number(ty, word)),
            Type::Float | Type::Double => Value::Real(Real(f64::from_bits(word))),
            Type::Char => Value::Char(decode_char(word)),
            Type::String => Value::String(self.decode_text(word)),
            Type::Bytes => {
                Value::Bytes(self.get_packed(word).iter().map(|byte| byte as u8).collect())
            }
            Type::Flags(_) => Value::Flags(word as i64),
            Type::Handle(_) if word == 0 => Value::Null,
            Type::Handle(name) => Value::Handle(name.clone(), word as u32 - 1),
            Type::Enum(declared) if !declared.has_payloads() => {
                declared.members[word as usize].to_value(Vec::new())
            }
            _ => {
                let items = self.get_items(word);
                let parts = items.iter().zip(iter_part_types(ty, items.first().copied()));
                compose_value(ty, parts.map(|(&item, ty)| self.decode_value(ty, item)).collect())
            }
        }
    }

    pub fn format_literal(&self, ty: &Type, word: Word) -> String {
        self.decode_value(ty, word).format_literal(ty)
    }

    /// Appends to `handles` each handle of type `handle_type` in the value `word` of type `ty`.
    pub fn collect_handles(
        &self,
        ty: &Type,
        word: Word,
        handle_type: &Type,
        handles: &mut Vec<Word>,
    ) {
        if ty == handle_type {
            handles.extend((word != 0).then_some(word));
        } else if ty.contains(handle_type) {
            let items = self.get_items(word);
            for (&item, ty) in items.iter().zip(iter_part_types(ty, items.first().copied())) {
                self.collect_handles(ty, item, handle_type, handles);
            }
        }
    }
}

/// Builds the value of type `ty` whose list holds `parts`.
pub(super) fn compose_value(ty: &Type, mut parts: Vec<Value>) -> Value {
    let mut position = 0;
    if has_variants(ty)
        && !parts.is_empty()
        && let Value::Int(first) = parts.remove(0)
    {
        position = first as usize;
    }
    let take_payload = |mut parts: Vec<Value>| parts.pop().unwrap_or(Value::Null);
    match ty {
        Type::Enum(declared) => declared.members[position].to_value(parts),
        Type::Nullable(_) => take_payload(parts),
        Type::Result(..) if position == 0 => Value::Ok(take_payload(parts).into()),
        Type::Result(..) => Value::Err(take_payload(parts).into()),
        Type::Struct(_) | Type::Tuple(_) => Value::Fields(parts),
        Type::Set(_) => {
            parts.sort();
            Value::Set(parts)
        }
        Type::Map(..) => {
            let mut entries: Vec<_> = itertools::Itertools::tuples(parts.into_iter()).collect();
            entries.sort();
            Value::Map(entries)
        }
        _ => Value::Sequence(parts),
    }
}

fn decode_char(word: Word) -> char {
    char::from_u32(word as u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn has_variants(ty: &Type) -> bool {
    match ty {
        Type::Enum(declared) => declared.has_payloads(),
        _ => matches!(ty, Type::Nullable(_) | Type::Result(..)),
    }
}

pub fn has_handles(ty: &Type) -> bool {
    matches!(ty, Type::Handle(_)) || ty.list_components().into_iter().any(has_handles)
}

/// Returns the payload types of the variant at `position`.
pub fn get_variant_types(ty: &Type, position: usize) -> Vec<&Type> {
    match (ty, position) {
        (Type::Enum(declared), _) => declared
            .members
            .get(position)
            .map_or(Vec::new(), |member| member.fields.iter().collect()),
        (Type::Nullable(item), 1) | (Type::Result(item, _), 0) | (Type::Result(_, item), 1) => {
            vec![item]
        }
        _ => Vec::new(),
    }
}

/// Iterates over the types of the words in a list that starts with `first_word`. The iterator is
/// infinite for a collection.
pub fn iter_part_types(ty: &Type, first_word: Option<Word>) -> impl Iterator<Item = &Type> {
    static POSITION: Type = Type::INT;
    let variant = first_word.unwrap_or(0) as usize;
    (0..).map_while(move |index: usize| match ty {
        Type::Struct(declared) => declared.fields.get(index).map(|(_, field)| field),
        Type::Tuple(items) => items.get(index),
        Type::Map(key, value) => Some(if index.is_multiple_of(2) { &**key } else { value }),
        Type::Enum(_) | Type::Nullable(_) | Type::Result(..) if index == 0 => Some(&POSITION),
        Type::Enum(declared) => declared.members.get(variant)?.fields.get(index - 1),
        Type::Result(_, error) if variant == 1 => (index == 1).then_some(&**error),
        Type::Nullable(item) | Type::Result(item, _) => (index == 1).then_some(&**item),
        _ => Some(get_item_type(ty)),
    })
}

/// Returns the number of words in one item or entry of `ty`.
pub fn get_stride(ty: &Type) -> usize {
    if matches!(ty, Type::Map(..)) { 2 } else { 1 }
}

/// Returns the item type of a collection, or the key type of a map.
pub fn get_item_type(ty: &Type) -> &Type {
    match ty {
        Type::Array(item, _) | Type::Sequence(item) | Type::Set(item) | Type::Map(item, _) => item,
        Type::String => &CHAR,
        _ => &BYTE,
    }
}

/// Returns the numeric value of an integer, a character, flags or a plain enum's member.
#[inline]
pub fn decode_number(ty: &Type, word: Word) -> i128 {
    match ty {
        Type::Int(IntType::ULong | IntType::USize) => word.into(),
        Type::Enum(declared) => declared.members[word as usize].number.into(),
        _ => (word as i64).into(),
    }
}

#[inline]
pub fn encode_number(ty: &Type, number: i128) -> Option<Word> {
    match ty {
        Type::Enum(declared) => declared
            .members
            .iter()
            .position(|member| i128::from(member.number) == number)
            .map(|position| position as Word),
        Type::Char => char::from_u32(number.try_into().ok()?).map(Word::from),
        _ => get_number_range(ty)?.contains(&number).then_some(number as Word),
    }
}

/// Returns the range of the numeric values of `ty`, or `None` if it is not numeric.
#[inline]
pub fn get_number_range(ty: &Type) -> Option<RangeInclusive<i128>> {
    match ty {
        Type::Int(int) => Some(int.range()),
        Type::Char => Some(0..=u32::from(char::MAX).into()),
        Type::Enum(declared) if declared.has_payloads() => None,
        Type::Flags(_) | Type::Enum(_) => Some(IntType::Long.range()),
        _ => None,
    }
}

/// Encodes `real` canonically: zero has no sign, and there is one NaN.
fn encode_real(ty: &Type, real: f64) -> Word {
    (cord_model::ir::round_real(real, ty) + 0.0).to_bits()
}
