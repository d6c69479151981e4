//! An argument or result of a label, parts of which may be unconstrained.

use cord_model::{Name, Type, Value};

use super::words::compose_value;
use super::{ListPool, Word, get_stride, iter_part_types};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PartialValue {
    Known(Word),
    Any,
    /// The value that a test binds to the variable with this interned name.
    Symbol(Word),
    /// The items of a list, at least one of which is not known.
    Parts(Vec<PartialValue>),
}

impl PartialValue {
    pub fn as_known(&self) -> Option<Word> {
        if let PartialValue::Known(word) = self { Some(*word) } else { None }
    }

    pub fn from_parts(pool: &ListPool, ty: &Type, parts: Vec<PartialValue>) -> Self {
        match parts.iter().map(PartialValue::as_known).collect() {
            Some(words) => PartialValue::Known(pool.build_value(ty, words)),
            None => PartialValue::Parts(parts),
        }
    }

    pub fn encode(pool: &ListPool, ty: &Type, value: &Value) -> Self {
        match (value, pool.decompose_value(ty, value)) {
            (Value::Any, _) => PartialValue::Any,
            (Value::Variable(name), _) => PartialValue::Symbol(pool.intern_text(name)),
            (_, Ok(word)) => PartialValue::Known(word),
            (_, Err(parts)) => {
                let variant_index = if let Some(Value::Int(position)) = parts.first() {
                    Some(*position as Word)
                } else {
                    None
                };
                let parts = parts
                    .iter()
                    .zip(iter_part_types(ty, variant_index))
                    .map(|(part, ty)| Self::encode(pool, ty, part));
                Self::from_parts(pool, ty, parts.collect())
            }
        }
    }

    pub fn decode(&self, pool: &ListPool, ty: &Type) -> Value {
        match self {
            _ if *ty == Type::Void => Value::Void,
            PartialValue::Known(word) => pool.decode_value(ty, *word),
            PartialValue::Any => Value::Any,
            PartialValue::Symbol(name) => Value::Variable(Name::from(pool.decode_text(*name))),
            PartialValue::Parts(parts) => {
                let typed_parts = parts.iter().zip(iter_part_types(ty, parts[0].as_known()));
                compose_value(ty, typed_parts.map(|(part, ty)| part.decode(pool, ty)).collect())
            }
        }
    }

    /// Returns the items of a list value of type `ty`, or `None` if nothing is known about them.
    pub fn split_parts(&self, pool: &ListPool, ty: &Type) -> Option<Vec<PartialValue>> {
        match self {
            PartialValue::Known(word) => Some(
                pool.get_elements(ty, *word).iter().copied().map(PartialValue::Known).collect(),
            ),
            PartialValue::Parts(parts) => Some(parts.clone()),
            PartialValue::Any | PartialValue::Symbol(_) => None,
        }
    }

    pub fn has_symbols(&self) -> bool {
        match self {
            PartialValue::Symbol(_) => true,
            PartialValue::Parts(parts) => parts.iter().any(Self::has_symbols),
            PartialValue::Known(_) | PartialValue::Any => false,
        }
    }

    /// Returns the intersection of `self` and `other`, or `None` if it is empty.
    pub fn intersect(
        &self,
        other: &PartialValue,
        pool: &ListPool,
        ty: &Type,
    ) -> Option<PartialValue> {
        match (self, other) {
            (PartialValue::Any, value) | (value, PartialValue::Any) => Some(value.clone()),
            (PartialValue::Parts(parts), known @ PartialValue::Known(word))
            | (known @ PartialValue::Known(word), PartialValue::Parts(parts))
                if matches!(ty, Type::Set(_) | Type::Map(..)) =>
            {
                has_perfect_matching(pool, ty, parts, pool.get_items(*word)).then(|| known.clone())
            }
            (PartialValue::Parts(_), _) | (_, PartialValue::Parts(_)) => {
                let (left, right): (Vec<PartialValue>, Vec<PartialValue>) =
                    (self.split_parts(pool, ty)?, other.split_parts(pool, ty)?);
                let typed_pairs =
                    left.iter().zip(&right).zip(iter_part_types(ty, left.first()?.as_known()));
                let intersections: Option<Vec<_>> = typed_pairs
                    .map(|((left, right), ty)| left.intersect(right, pool, ty))
                    .collect();
                intersections
                    .filter(|_| left.len() == right.len())
                    .map(|intersections| Self::from_parts(pool, ty, intersections))
            }
            _ => (self == other).then(|| self.clone()),
        }
    }

    /// Appends the encoding of `self` to `key`. [`PartialValue::read_from_key`] is the inverse.
    pub fn write_to_key(&self, key: &mut Vec<Word>) {
        match self {
            PartialValue::Known(word) => key.extend([0, *word]),
            PartialValue::Any => key.extend([1, 0]),
            PartialValue::Symbol(name) => key.extend([2, *name]),
            PartialValue::Parts(parts) => {
                key.extend([3, parts.len() as Word]);
                parts.iter().for_each(|part| part.write_to_key(key));
            }
        }
    }

    pub fn read_from_key(key: &mut &[Word]) -> Self {
        let (kind, word) = (key[0], key[1]);
        *key = &key[2..];
        match kind {
            0 => PartialValue::Known(word),
            1 => PartialValue::Any,
            2 => PartialValue::Symbol(word),
            _ => PartialValue::Parts((0..word).map(|_| Self::read_from_key(key)).collect()),
        }
    }
}

/// Whether there is a perfect matching between the entries of `patterns` and those of the set or
/// map `items`. This is bipartite matching by augmenting paths.
fn has_perfect_matching(
    pool: &ListPool,
    ty: &Type,
    patterns: &[PartialValue],
    items: &[Word],
) -> bool {
    fn find_augmenting_path(
        pattern: usize,
        edges: &[Vec<usize>],
        matched_patterns: &mut [Option<usize>],
        is_visited: &mut [bool],
    ) -> bool {
        for &entry in &edges[pattern] {
            if !std::mem::replace(&mut is_visited[entry], true)
                && matched_patterns[entry].is_none_or(|other| {
                    find_augmenting_path(other, edges, matched_patterns, is_visited)
                })
            {
                matched_patterns[entry] = Some(pattern);
                return true;
            }
        }
        false
    }
    if patterns.len() != items.len() {
        return false;
    }
    let find_entries = |pattern: &[PartialValue]| {
        let is_match = |entry: &[Word]| {
            let mut parts = itertools::izip!(pattern, entry, iter_part_types(ty, None));
            parts.all(|(part, &word, ty)| {
                part.intersect(&PartialValue::Known(word), pool, ty).is_some()
            })
        };
        itertools::Itertools::positions(items.chunks(get_stride(ty)), is_match).collect()
    };
    let edges: Vec<Vec<usize>> = patterns.chunks(get_stride(ty)).map(find_entries).collect();
    let mut matched_patterns = vec![None; edges.len()];
    (0..edges.len()).all(|pattern| {
        find_augmenting_path(pattern, &edges, &mut matched_patterns, &mut vec![false; edges.len()])
    })
}
