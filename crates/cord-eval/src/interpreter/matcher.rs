//! Compiled patterns. A matcher can test a value, list its values, narrow an unknown, and refine a
//! partial value.

use cord_model::{Diagnostic, Span, Type};
use itertools::Itertools;

use super::{Closure, EvalResult, Interpreter, Interrupt, LazyValue, SlotId};
use crate::domains::{DOMAIN_LIMIT, UnknownId, list_numbers};
use crate::values::{PartialValue, Word, decode_number, get_stride, iter_part_types};

pub struct Matcher {
    pub kind: MatcherKind,
    pub ty: Type,
    pub span: Span,
    /// The number of locals that it needs if it is outside any routine.
    pub frame_size: usize,
}

pub enum MatcherKind {
    Any,
    Value(Closure),
    Variable(SlotId),
    Range(Closure, Closure),
    /// The items of a collection of type `ty`; for a map, its keys.
    ItemOf {
        collection: Closure<LazyValue>,
        ty: Type,
        contains_operation: usize,
    },
    Instances,
    Union(Vec<Matcher>),
    /// The words of a list, including the index of a variant.
    Parts(Vec<Matcher>),
    Sized {
        min: u32,
        max: u32,
    },
    Conditional(Closure, Box<[Matcher; 2]>),
}

impl Matcher {
    pub fn is_any(&self) -> bool {
        matches!(self.kind, MatcherKind::Any)
    }

    pub fn list_variables(&self) -> std::vec::IntoIter<SlotId> {
        match &self.kind {
            MatcherKind::Variable(slot) => vec![*slot],
            MatcherKind::Union(parts) | MatcherKind::Parts(parts) => {
                parts.iter().flat_map(Matcher::list_variables).collect()
            }
            _ => Vec::new(),
        }
        .into_iter()
    }

    /// Whether `word` matches. Binds the unbound variables of the pattern.
    pub fn matches(&self, interpreter: &mut Interpreter<'_>, word: Word) -> EvalResult<bool> {
        let pool = interpreter.pool;
        Ok(match &self.kind {
            MatcherKind::Any => true,
            MatcherKind::Value(value) => value(interpreter)? == word,
            MatcherKind::Variable(slot) => {
                interpreter.unify_variable(*slot, &PartialValue::Known(word))?.is_some()
            }
            MatcherKind::Range(low, high) => (decode_number(&self.ty, low(interpreter)?)
                ..=decode_number(&self.ty, high(interpreter)?))
                .contains(&decode_number(&self.ty, word)),
            MatcherKind::ItemOf { collection, contains_operation: contains, .. } => {
                let collection = collection(interpreter)?;
                let is_member =
                    interpreter.apply_operation(*contains, collection, [word, 0], self.span)?;
                interpreter.force_value(is_member) != 0
            }
            MatcherKind::Instances => interpreter.list_instances(&self.ty)?.contains(&word),
            MatcherKind::Union(options) => {
                let mut results = options.iter().map(|option| option.matches(interpreter, word));
                results.find(|result| *result != Ok(false)).unwrap_or(Ok(false))?
            }
            MatcherKind::Parts(parts) => {
                let items = &*pool.get_elements(&self.ty, word);
                let stride = match self.ty {
                    Type::Set(_) => 1,
                    Type::Map(..) => 2,
                    _ => {
                        return Ok(items.len() == parts.len()
                            && match_all_parts(parts, items, interpreter)?);
                    }
                };
                let entries: Vec<_> = items.chunks(stride).collect();
                items.len() == parts.len() && match_in_any_order(parts, &entries, interpreter)?
            }
            MatcherKind::Sized { min, max } => {
                let count = pool.count_elements(&self.ty, word) / get_stride(&self.ty);
                (*min as usize..=*max as usize).contains(&count)
            }
            MatcherKind::Conditional(condition, branches) => {
                branches[usize::from(condition(interpreter)? == 0)].matches(interpreter, word)?
            }
        })
    }

    /// Lists the matching values, or returns `None` if there are too many.
    pub fn list_values(&self, interpreter: &mut Interpreter<'_>) -> EvalResult<Option<Vec<Word>>> {
        let pool = interpreter.pool;
        let mut list_each = |matchers: &[Matcher]| {
            matchers
                .iter()
                .map(|matcher| matcher.list_values(interpreter))
                .collect::<EvalResult<Option<Vec<_>>>>()
        };
        Ok(match &self.kind {
            MatcherKind::Union(options) => list_each(options)?
                .map(|value_lists| value_lists.into_iter().flatten().unique().collect()),
            MatcherKind::Parts(parts) => list_each(parts)?.and_then(|columns| {
                interpreter.as_solver().build_composite_values(&self.ty, None, columns)
            }),
            MatcherKind::Any => interpreter.as_solver().list_type_values(&self.ty)?,
            MatcherKind::Value(value) => Some(vec![value(interpreter)?]),
            MatcherKind::Variable(slot) => interpreter.list_variable_values(*slot)?,
            MatcherKind::Range(low, high) => list_numbers(
                &self.ty,
                decode_number(&self.ty, low(interpreter)?),
                decode_number(&self.ty, high(interpreter)?),
            ),
            MatcherKind::ItemOf { collection, ty, .. } => {
                let items = pool.get_elements(
                    ty,
                    collection(interpreter).map(|value| interpreter.force_value(value))?,
                );
                Some(items.iter().copied().step_by(get_stride(ty)).unique().collect())
            }
            MatcherKind::Instances => Some(interpreter.list_instances(&self.ty)?),
            MatcherKind::Sized { min, max } => {
                let stride = get_stride(&self.ty);
                let mut values = Vec::new();
                for length in (*min..=*max).map(|count| count as usize * stride) {
                    let lists = interpreter.as_solver().list_composite_values(
                        &self.ty,
                        None,
                        iter_part_types(&self.ty, None).take(length).collect(),
                    )?;
                    let Some(lists) = lists.filter(|_| values.len() <= DOMAIN_LIMIT) else {
                        return Ok(None);
                    };
                    values.extend(
                        lists
                            .into_iter()
                            .filter(|&list| pool.count_elements(&self.ty, list) == length),
                    );
                }
                Some(values)
            }
            MatcherKind::Conditional(condition, branches) => {
                branches[usize::from(condition(interpreter)? == 0)].list_values(interpreter)?
            }
        })
    }

    pub fn narrow_unknown(
        &self,
        interpreter: &mut Interpreter<'_>,
        id: UnknownId,
    ) -> EvalResult<()> {
        let unknown = interpreter.inference.get_unknown(id);
        let result = match &self.kind {
            MatcherKind::Any => Ok(()),
            MatcherKind::Variable(slot) => interpreter.identify_variable(*slot, id),
            MatcherKind::Parts(parts) if parts.len() == unknown.parts.len() => parts
                .iter()
                .zip(unknown.parts.clone())
                .try_for_each(|(part, unknown)| part.narrow_unknown(interpreter, unknown)),
            _ if unknown.value.is_some() => Ok(()),
            MatcherKind::Union(options) if options.len() == 1 => {
                options[0].narrow_unknown(interpreter, id)
            }
            MatcherKind::Range(low, high) => low(interpreter)
                .and_then(|low| Ok((low, high(interpreter)?)))
                .and_then(|(low, high)| {
                    interpreter.inference.get_unknown_mut(id).domain.is_explicit = true;
                    interpreter
                        .inference
                        .narrow_to_range(
                            id,
                            decode_number(&self.ty, low),
                            decode_number(&self.ty, high),
                        )
                        .map(drop)
                }),
            _ => match (self.list_values(interpreter), &self.kind) {
                (Ok(Some(values)), _) => interpreter.inference.narrow_to_values(id, values),
                (Ok(None), MatcherKind::Union(options)) => {
                    interpreter.as_solver().narrow_by_any(options.len(), &|interpreter, index| {
                        options[index].narrow_unknown(interpreter, id)
                    })
                }
                (result, _) => result.map(drop),
            },
        };
        if matches!(result, Err(Interrupt::Unknown(_))) { Ok(()) } else { result }
    }

    /// Returns the intersection of this pattern and `partial_value`. If that is not a single
    /// partial value, the system chooses one.
    pub fn refine_value(
        &self,
        interpreter: &mut Interpreter<'_>,
        partial_value: &PartialValue,
    ) -> EvalResult<PartialValue> {
        let pool = interpreter.pool;
        let refined = match (&self.kind, partial_value) {
            (MatcherKind::Any, _) => Some(partial_value.clone()),
            (_, PartialValue::Known(word)) => {
                self.matches(interpreter, *word)?.then(|| partial_value.clone())
            }
            (MatcherKind::Variable(slot), _) => interpreter.unify_variable(*slot, partial_value)?,
            (MatcherKind::Value(value), _) => {
                partial_value.intersect(&PartialValue::Known(value(interpreter)?), pool, &self.ty)
            }
            (MatcherKind::Union(options), _) => Some(
                options[interpreter.choose_index(options.len())?]
                    .refine_value(interpreter, partial_value)?,
            ),
            (MatcherKind::Conditional(condition, branches), _) => Some(
                branches[usize::from(condition(interpreter)? == 0)]
                    .refine_value(interpreter, partial_value)?,
            ),
            (MatcherKind::Parts(parts), PartialValue::Any | PartialValue::Parts(_)) => {
                let part_values = if let PartialValue::Parts(part_values) = partial_value {
                    part_values.clone()
                } else {
                    vec![PartialValue::Any; parts.len()]
                };
                if part_values.len() != parts.len() {
                    return Err(Interrupt::Disabled);
                }
                let refined = parts
                    .iter()
                    .zip(&part_values)
                    .map(|(part, part_value)| part.refine_value(interpreter, part_value));
                Some(PartialValue::from_parts(pool, &self.ty, refined.collect::<EvalResult<_>>()?))
            }
            _ => partial_value.intersect(
                &PartialValue::Known(self.choose_value(interpreter)?),
                pool,
                &self.ty,
            ),
        };
        refined.ok_or(Interrupt::Disabled)
    }

    /// Returns a nondeterministic choice among the matching values.
    pub fn choose_value(&self, interpreter: &mut Interpreter<'_>) -> EvalResult {
        let pool = interpreter.pool;
        // This runs once for each option, so listing all options each time would take quadratic
        // time.
        match (&self.kind, &self.ty) {
            (MatcherKind::Union(options), _) => {
                return options[interpreter.choose_index(options.len())?].choose_value(interpreter);
            }
            (MatcherKind::ItemOf { collection, ty, .. }, _) => {
                let items = pool.get_elements(
                    ty,
                    collection(interpreter).map(|value| interpreter.force_value(value))?,
                );
                return Ok(
                    items[interpreter.choose_index(items.len() / get_stride(ty))? * get_stride(ty)]
                );
            }
            (MatcherKind::Range(low, high), Type::Int(_)) => {
                let (low, high) = (
                    decode_number(&self.ty, low(interpreter)?),
                    decode_number(&self.ty, high(interpreter)?),
                );
                if high - low < DOMAIN_LIMIT as i128 {
                    return Ok((low
                        + interpreter.choose_index((high - low + 1).max(0) as usize)? as i128)
                        as Word);
                }
            }
            _ => {}
        }
        let Some(values) = self.list_values(interpreter)? else {
            let message =
                format!("this domain is not finite, or has more than {DOMAIN_LIMIT} values");
            return interpreter.abort_with(
                Diagnostic::error(self.span, message)
                    .with_hint("list the relevant values, as in `{1..3}`"),
            );
        };
        Ok(values[interpreter.choose_index(values.len())?])
    }
}

fn match_all_parts(
    parts: &[Matcher],
    items: &[Word],
    interpreter: &mut Interpreter<'_>,
) -> EvalResult<bool> {
    let mut results = parts.iter().zip(items).map(|(part, &item)| part.matches(interpreter, item));
    results.find(|result| *result != Ok(true)).unwrap_or(Ok(true))
}

/// Whether `entries`, of a set or map, match the patterns in `parts` in some order.
fn match_in_any_order(
    parts: &[Matcher],
    entries: &[&[Word]],
    interpreter: &mut Interpreter<'_>,
) -> EvalResult<bool> {
    for (index, entry) in entries.iter().enumerate() {
        interpreter.consume_fuel(super::ITERATION_COST, parts[0].span)?;
        let mark = interpreter.store.get_mark();
        let other_entries = || [&entries[..index], &entries[index + 1..]].concat();
        if match_all_parts(parts, entry, interpreter)?
            && match_in_any_order(&parts[entry.len()..], &other_entries(), interpreter)?
        {
            return Ok(true);
        }
        interpreter.store.undo_to(mark);
    }
    Ok(entries.is_empty())
}
