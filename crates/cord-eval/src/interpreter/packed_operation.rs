//! Operations on strings and bytes.

use cord_model::Span;
use cord_model::ir::CollectionMethod;

use super::{CollectionOperation, EvalResult, Interpreter, OperationKind, check_index_range};
use crate::values::Word;

impl CollectionOperation {
    /// [`CollectionOperation::apply`] for a `collection` that is a string or bytes.
    pub(super) fn apply_to_packed(
        &self,
        interpreter: &mut Interpreter<'_>,
        collection: Word,
        [first, second]: [Word; 2],
        span: Span,
    ) -> EvalResult {
        use CollectionMethod as Method;
        use OperationKind::{FreeHandle, Index, Replace};
        let (packed, types) = (interpreter.pool.get_packed(collection), &self.types);
        let count = packed.count();
        let mut check_index =
            |end| check_index_range(interpreter, (&types[1], first), end, count, span);
        let find_first = || packed.iter().position(|element| element == first);
        let splice = |index: usize, removed_count: usize, inserted: Option<Word>| {
            let mut elements: Vec<Word> = packed.iter().collect();
            elements.splice(index..index + removed_count, inserted);
            elements
        };
        let elements = match self.kind {
            Index => return Ok(packed.get(check_index(count)?)),
            Replace => splice(check_index(count)?, 1, Some(second)),
            FreeHandle(_) => return Ok(first),
            OperationKind::Method(method) => match method {
                Method::Count => return Ok(count as Word),
                Method::Contains => return Ok(find_first().is_some().into()),
                Method::IndexOf => return Ok(find_first().map_or(Word::MAX, |index| index as Word)),
                Method::Keys | Method::Values => {
                    return interpreter.raise_model_error(span, "this is not a map");
                }
                Method::Add => splice(count, 0, Some(first)),
                Method::Insert => splice(check_index(count + 1)?, 0, Some(second)),
                Method::RemoveAt => splice(check_index(count)?, 1, None),
                Method::Remove => match find_first() {
                    Some(index) => splice(index, 1, None),
                    None => return Ok(collection),
                },
                Method::Slice => {
                    let start = check_index(count + 1)?;
                    let remaining_count = count - start;
                    let length = check_index_range(
                        interpreter,
                        (&types[2], second),
                        remaining_count + 1,
                        remaining_count,
                        span,
                    )?;
                    (start..start + length).map(|index| packed.get(index)).collect()
                }
                Method::Sort => itertools::sorted(packed.iter()).collect(),
                Method::Reverse => (0..count).rev().map(|index| packed.get(index)).collect(),
            },
        };
        Ok(interpreter.build_list(&types[0], &elements))
    }
}
