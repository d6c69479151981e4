//! Compiles ranges and the queries that iterate over a collection.

use cord_model::ir::{BinaryOperator, Expression, LocalId, Query};
use cord_model::{Span, Type};
use smallvec::SmallVec;

use super::Compiler;
use super::number::evaluate_arithmetic;
use crate::interpreter::{Closure, EvalResult, Interpreter};
use crate::values::{Word, decode_number, encode_number, get_item_type, get_stride, is_packed};

impl Compiler<'_> {
    /// Compiles the sequence of type `ty` that holds the numbers from `low` to `high`.
    pub(super) fn compile_range(
        &mut self,
        low: &Expression,
        high: &Expression,
        ty: &Type,
        span: Span,
    ) -> Closure {
        let (bound_type, item) = (low.ty.clone(), get_item_type(ty).clone());
        let (low, high) = (self.compile_expression(low), self.compile_expression(high));
        Box::new(move |interpreter| {
            let (low, high) = (
                decode_number(&bound_type, low(interpreter)?),
                decode_number(&bound_type, high(interpreter)?),
            );
            interpreter.consume_fuel((high - low + 1).clamp(0, i32::MAX.into()) as i64, span)?;
            let items = (low..=high).map(|number| encode_number(&item, number).ok_or(number));
            match items.collect::<Result<Vec<_>, _>>() {
                Ok(items) => Ok(interpreter.interner.intern(&items)),
                Err(number) => interpreter
                    .raise_model_error(span, format!("overflow: {number} does not fit `{item}`")),
            }
        })
    }

    pub(super) fn compile_query(
        &mut self,
        query: Query,
        source: &Expression,
        item: LocalId,
        body: &Expression,
        result_type: Type,
    ) -> Closure {
        let (ty, span, item) =
            (source.ty.clone(), source.span, self.reference_assigned_local(item));
        let (source, body) = (self.compile_expression(source), self.compile_expression(body));
        Box::new(move |interpreter| {
            let (collection, mut collected) = (source(interpreter)?, SmallVec::<[Word; 16]>::new());
            let is_exhausted =
                for_each_item(interpreter, &ty, collection, item, span, |interpreter, entry| {
                    let value = body(interpreter)?;
                    match query {
                        Query::All => return Ok(value != 0),
                        Query::Any => return Ok(value == 0),
                        Query::Where => {
                            collected.extend_from_slice(if value == 0 { &[] } else { entry })
                        }
                        Query::Select | Query::Sum | Query::Min | Query::Max => {
                            collected.push(value)
                        }
                    }
                    Ok(true)
                })?;
            let compare_items = |left: &&Word, right: &&Word| {
                interpreter.pool.compare_values(&result_type, **left, **right)
            };
            let extreme = match query {
                Query::All => return Ok(is_exhausted.into()),
                Query::Any => return Ok((!is_exhausted).into()),
                Query::Where if is_packed(&result_type) => {
                    return Ok(interpreter.build_list(&result_type, &collected));
                }
                Query::Where | Query::Select => return Ok(interpreter.intern(&collected)),
                Query::Sum => {
                    return collected.iter().try_fold(0, |sum, &term| {
                        evaluate_arithmetic(
                            interpreter,
                            BinaryOperator::Add,
                            (&result_type, sum),
                            (&result_type, term),
                            span,
                        )
                    });
                }
                Query::Min => collected.iter().min_by(compare_items),
                Query::Max => collected.iter().max_by(compare_items),
            };
            extreme.map_or_else(
                || {
                    interpreter.raise_model_error(
                        span,
                        "this collection is empty, so it has no minimum or maximum",
                    )
                },
                |&word| Ok(word),
            )
        })
    }
}

/// Assigns each item of `collection` to `local` and calls `visit`, until it returns `false`.
/// Returns whether all calls returned `true`.
#[inline]
pub(super) fn for_each_item(
    interpreter: &mut Interpreter<'_>,
    ty: &Type,
    collection: Word,
    local: usize,
    span: Span,
    mut visit: impl FnMut(&mut Interpreter<'_>, &[Word]) -> EvalResult<bool>,
) -> EvalResult<bool> {
    for entry in interpreter.pool.get_elements(ty, collection).chunks_exact(get_stride(ty)) {
        interpreter.consume_fuel(1, span)?;
        let item = if let [item] = entry { *item } else { interpreter.intern(entry) };
        interpreter.set_local(local, item);
        if !visit(interpreter, entry)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Converts the collection `word` from type `from` to type `to`, which has the same item type.
pub(super) fn convert_collection(
    interpreter: &mut Interpreter<'_>,
    from: &Type,
    word: Word,
    to: &Type,
    span: Span,
) -> EvalResult {
    let pool = interpreter.pool;
    match (to, pool.count_elements(from, word)) {
        (Type::Array(_, length), count) if count != *length as usize => {
            interpreter.raise_model_error(span, format!("{count} items do not fit `{to}`"))
        }
        _ if matches!(to, Type::Set(_)) || is_packed(from) || is_packed(to) => {
            Ok(interpreter.build_list(to, &pool.get_elements(from, word)))
        }
        _ => Ok(word),
    }
}
