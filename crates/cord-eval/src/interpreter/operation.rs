//! Operations on sets, sequences, maps, arrays, strings and bytes.

use cord_model::ir::{BinaryOperator, CollectionMethod};
use cord_model::{Span, Type};

use super::{EvalResult, Interpreter};
use crate::values::{ListPool, Word, decode_number, get_item_type, get_stride, is_packed};

/// A function of a collection and up to two more words.
#[derive(PartialEq, Eq)]
pub struct CollectionOperation {
    pub kind: OperationKind,
    /// The type of the collection, followed by the argument types.
    pub types: Vec<Type>,
}

#[derive(PartialEq, Eq)]
pub enum OperationKind {
    Method(CollectionMethod),
    Index,
    /// Sets the value at an existing index or key.
    Replace,
    /// The lowest number, starting at the argument, that the value does not hold as a handle of
    /// this type.
    FreeHandle(Type),
}

impl CollectionOperation {
    pub fn can_fail(&self) -> bool {
        use CollectionMethod::{Insert, RemoveAt, Slice};
        matches!(
            self.kind,
            OperationKind::Index
                | OperationKind::Replace
                | OperationKind::Method(Insert | RemoveAt | Slice)
        )
    }

    #[inline]
    pub fn apply(
        &self,
        interpreter: &mut Interpreter<'_>,
        collection: Word,
        [first, second]: [Word; 2],
        span: Span,
    ) -> EvalResult {
        let (pool, types) = (interpreter.pool, &self.types);
        let find_offset = |interpreter: &mut Interpreter<'_>| {
            locate_value(
                interpreter,
                &types[0],
                pool.get_items(collection),
                (&types[1], first),
                span,
            )
        };
        match &self.kind {
            _ if is_packed(&types[0]) => {
                self.apply_to_packed(interpreter, collection, [first, second], span)
            }
            OperationKind::Method(method) => {
                apply_method(interpreter, *method, types, [collection, first, second], span)
            }
            OperationKind::Index => Ok(pool.get_items(collection)[find_offset(interpreter)?]),
            OperationKind::Replace => find_offset(interpreter).map(|offset| {
                splice_list(interpreter, pool.get_items(collection), offset, 1, &[second])
            }),
            OperationKind::FreeHandle(handle) => {
                let mut used_handles = Vec::new();
                pool.collect_handles(&types[0], collection, handle, &mut used_handles);
                used_handles.sort_unstable();
                Ok(used_handles
                    .into_iter()
                    .fold(first, |free, word| free + Word::from(word == free)))
            }
        }
    }
}

/// Returns the position of the item or key `target` in `items`, or `Err` with its insertion
/// position.
#[inline]
fn find_item(pool: &ListPool, ty: &Type, items: &[Word], target: Word) -> Result<usize, usize> {
    // In a short list, comparing words is faster than a binary search that compares values.
    const MAX_LINEAR_SEARCH_LENGTH: usize = 16;
    if items.len() <= MAX_LINEAR_SEARCH_LENGTH
        && let Some(index) = items.iter().step_by(get_stride(ty)).position(|&item| item == target)
    {
        return Ok(index * get_stride(ty));
    }
    match ty {
        Type::Set(item) => {
            items.binary_search_by(|&other| pool.compare_values(item, other, target))
        }
        Type::Map(key, _) => {
            let entries = items.as_chunks::<2>().0;
            entries
                .binary_search_by(|entry| pool.compare_values(key, entry[0], target))
                .map(|offset| 2 * offset)
                .map_err(|offset| 2 * offset)
        }
        _ => items.iter().position(|&item| item == target).ok_or(items.len()),
    }
}

/// Returns the position in `items` of the value at `index`, which is a key if `ty` is a map.
#[inline]
fn locate_value(
    interpreter: &mut Interpreter<'_>,
    ty: &Type,
    items: &[Word],
    index: (&Type, Word),
    span: Span,
) -> EvalResult<usize> {
    if !matches!(ty, Type::Map(..)) {
        return check_index_range(interpreter, index, items.len(), items.len(), span);
    }
    find_item(interpreter.pool, ty, items, index.1).map(|offset| offset + 1).or_else(|_| {
        interpreter.raise_model_error(
            span,
            format!("the map has no key `{}`", interpreter.pool.format_literal(index.0, index.1)),
        )
    })
}

/// Checks that `index` is in `0..end`. `count` is the item count for the error message.
#[inline]
pub fn check_index_range(
    interpreter: &mut Interpreter<'_>,
    (ty, index): (&Type, Word),
    end: usize,
    count: usize,
    span: Span,
) -> EvalResult<usize> {
    let index = decode_number(ty, index);
    if (0..end as i128).contains(&index) {
        return Ok(index as usize);
    }
    interpreter
        .raise_model_error(span, format!("the index {index} is out of range for {count} items"))
}

/// Interns `items` with `removed_count` words at `offset` replaced by `inserted`.
#[inline]
pub fn splice_list(
    interpreter: &mut Interpreter<'_>,
    items: &[Word],
    offset: usize,
    removed_count: usize,
    inserted: &[Word],
) -> Word {
    interpreter.intern_with(|list| {
        list.extend_from_slice(&items[..offset]);
        list.extend_from_slice(inserted);
        list.extend_from_slice(&items[offset + removed_count..]);
    })
}

fn insert_entry(interpreter: &mut Interpreter<'_>, ty: &Type, map: Word, entry: &[Word]) -> Word {
    let items = interpreter.pool.get_items(map);
    match find_item(interpreter.pool, ty, items, entry[0]) {
        Ok(offset) if items[offset..offset + entry.len()] == *entry => map,
        Ok(offset) => splice_list(interpreter, items, offset, entry.len(), entry),
        Err(offset) => splice_list(interpreter, items, offset, 0, entry),
    }
}

#[inline]
fn apply_method(
    interpreter: &mut Interpreter<'_>,
    method: CollectionMethod,
    types: &[Type],
    words: [Word; 3],
    span: Span,
) -> EvalResult {
    let (pool, ty, [collection, first, second]) = (interpreter.pool, &types[0], words);
    let items = pool.get_items(collection);
    let count = items.len();
    Ok(match method {
        CollectionMethod::Count => (count / get_stride(ty)) as Word,
        CollectionMethod::Contains => find_item(pool, ty, items, first).is_ok().into(),
        CollectionMethod::IndexOf => find_item(pool, ty, items, first)
            .map_or(Word::MAX, |offset| (offset / get_stride(ty)) as Word),
        CollectionMethod::Keys => {
            interpreter.intern_with(|keys| keys.extend(items.iter().step_by(2)))
        }
        CollectionMethod::Values => {
            interpreter.intern_with(|values| values.extend(items.iter().skip(1).step_by(2)))
        }
        CollectionMethod::Add if matches!(ty, Type::Set(_) | Type::Map(..)) => {
            insert_entry(interpreter, ty, collection, &words[1..=get_stride(ty)])
        }
        CollectionMethod::Add => splice_list(interpreter, items, count, 0, &[first]),
        CollectionMethod::Insert => {
            let offset =
                check_index_range(interpreter, (&types[1], first), count + 1, count, span)?;
            splice_list(interpreter, items, offset, 0, &[second])
        }
        CollectionMethod::Remove => find_item(pool, ty, items, first)
            .map_or(collection, |offset| {
                splice_list(interpreter, items, offset, get_stride(ty), &[])
            }),
        CollectionMethod::RemoveAt => {
            let offset = check_index_range(interpreter, (&types[1], first), count, count, span)?;
            splice_list(interpreter, items, offset, 1, &[])
        }
        CollectionMethod::Slice => {
            let start = check_index_range(interpreter, (&types[1], first), count + 1, count, span)?;
            let length = check_index_range(
                interpreter,
                (&types[2], second),
                count - start + 1,
                count - start,
                span,
            )?;
            interpreter.intern(&items[start..start + length])
        }
        CollectionMethod::Sort => interpreter.intern_with(|sorted| {
            sorted.extend(items);
            sorted.sort_by(|&left, &right| pool.compare_values(get_item_type(ty), left, right));
        }),
        CollectionMethod::Reverse => {
            interpreter.intern_with(|reversed| reversed.extend(items.iter().rev()))
        }
    })
}

/// Applies `+`, `-`, `&` or `|` to two collections of type `ty`.
pub fn combine_collections(
    interpreter: &mut Interpreter<'_>,
    operator: BinaryOperator,
    ty: &Type,
    operands: [Word; 2],
    span: Span,
) -> EvalResult {
    let pool = interpreter.pool;
    interpreter.consume_fuel(pool.get_items(operands[0]).len() as i64, span)?;
    let elements = operands.map(|operand| pool.get_elements(ty, operand));
    let (left, right) = (&*elements[0], &*elements[1]);
    Ok(interpreter.intern_with(|items| {
        if matches!(operator, BinaryOperator::Add | BinaryOperator::Or) {
            items.extend(left.iter().chain(right));
            return pool.normalize_items(ty, items);
        }
        let is_kept = |entry: &&[Word]| {
            find_item(pool, ty, right, entry[0]).is_ok() == (operator == BinaryOperator::And)
        };
        items.extend(left.chunks_exact(get_stride(ty)).filter(is_kept).flatten());
    }))
}
