//! The domain of an unknown: the set of values that it may take.

use cord_model::{Diagnostic, Type};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{DomainInference, DomainSolver, UnknownId};
use crate::interpreter::{EvalResult, Interrupt};
use crate::values::{Word, decode_number, encode_number, get_number_range, get_variant_types};

/// The maximum size of a domain, and the maximum number of argument lists of one action in one
/// state.
pub const DOMAIN_LIMIT: usize = 1_000_000;

#[derive(Clone, Default)]
pub struct Domain {
    pub listed_values: Option<Vec<Word>>,
    /// The inclusive lower and upper bounds, if any guard bounds the value.
    pub range: Option<(i128, i128)>,
    /// Whether `range` comes from an explicit range pattern, so that no `domain` clause applies.
    pub is_explicit: bool,
}

impl Domain {
    pub fn get_bounds(&self, ty: &Type) -> Option<(i128, i128)> {
        let type_bounds = get_number_range(ty)?.into_inner();
        let listed_bounds = self
            .listed_values
            .iter()
            .flatten()
            .map(|&word| decode_number(ty, word))
            .minmax()
            .into_option();
        let constraints = [self.range, listed_bounds].into_iter().flatten();
        Some(constraints.fold(type_bounds, |(low, high), (minimum, maximum)| {
            (low.max(minimum), high.min(maximum))
        }))
    }

    fn is_in_range(&self, ty: &Type, word: Word) -> bool {
        self.range.is_none_or(|(low, high)| (low..=high).contains(&decode_number(ty, word)))
    }

    /// Lists the values, or returns `None` if the domain is unbounded or exceeds `DOMAIN_LIMIT`.
    pub fn list_values(&self, ty: &Type) -> Option<Vec<Word>> {
        match &self.listed_values {
            Some(listed) => {
                Some(listed.iter().copied().filter(|&word| self.is_in_range(ty, word)).collect())
            }
            None => self
                .range
                .and(self.get_bounds(ty))
                .and_then(|(low, high)| list_numbers(ty, low, high)),
        }
    }

    /// Returns the value if the domain has exactly one.
    fn get_only_value(&self, ty: &Type) -> Option<Word> {
        match (&self.listed_values, self.range.and(self.get_bounds(ty))) {
            (Some(_), _) => self.list_values(ty)?.into_iter().exactly_one().ok(),
            (None, Some((low, high))) if low == high => encode_number(ty, low),
            (None, _) => None,
        }
    }

    pub fn union(&self, other: &Domain, ty: &Type) -> Domain {
        let is_bounded = |domain: &Domain| domain.listed_values.is_some() || domain.range.is_some();
        if !is_bounded(self) || !is_bounded(other) {
            return Domain::default();
        }
        let is_explicit = self.is_explicit && other.is_explicit;
        if self.listed_values.is_none()
            && other.listed_values.is_none()
            && self.range == other.range
        {
            return Domain { listed_values: None, range: self.range, is_explicit };
        }
        if let Some((left, right)) = self.list_values(ty).zip(other.list_values(ty)) {
            return Domain {
                listed_values: Some(left.into_iter().chain(right).unique().collect()),
                range: None,
                is_explicit,
            };
        }
        let hull = self
            .get_bounds(ty)
            .zip(other.get_bounds(ty))
            .map(|(left, right)| (left.0.min(right.0), left.1.max(right.1)));
        Domain { listed_values: None, range: hull, is_explicit }
    }
}

pub fn list_numbers(ty: &Type, low: i128, high: i128) -> Option<Vec<Word>> {
    if let Type::Enum(declared) = ty {
        return Some(
            (0..declared.members.len() as Word)
                .filter(|&word| (low..=high).contains(&decode_number(ty, word)))
                .sorted_by_key(|&word| decode_number(ty, word))
                .collect(),
        );
    }
    (high - low < DOMAIN_LIMIT as i128)
        .then(|| (low..=high).filter_map(|number| encode_number(ty, number)).collect())
}

/// Returns the Cartesian product of `columns`, or `None` if its size exceeds `DOMAIN_LIMIT`.
pub fn compute_product(columns: Vec<Vec<Word>>) -> Option<impl Iterator<Item = Vec<Word>>> {
    let count = columns.iter().map(Vec::len).fold(1, usize::saturating_mul);
    (count <= DOMAIN_LIMIT).then(|| columns.into_iter().multi_cartesian_product())
}

impl DomainInference<'_> {
    /// Returns the value of the unknown `id` if its domain, or that of each of its fields, has
    /// exactly one.
    pub(super) fn get_only_value(&self, id: UnknownId) -> Option<Word> {
        let unknown = self.get_unknown(id);
        unknown.domain.get_only_value(&unknown.ty).or_else(|| {
            let parts: Vec<_> = unknown
                .parts
                .iter()
                .map(|&part| self.get_only_value(part))
                .collect::<Option<_>>()?;
            (!parts.is_empty()).then(|| self.pool.build_value(&unknown.ty, parts))
        })
    }

    pub fn narrow_to_values(&mut self, id: UnknownId, mut values: Vec<Word>) -> EvalResult<()> {
        let unknown = self.get_unknown_mut(id);
        if let Some(value) = unknown.value {
            return if values.contains(&value) { Ok(()) } else { Err(Interrupt::Disabled) };
        }
        let mut allowed: FxHashSet<Word> = values.iter().copied().collect();
        if let Some(listed) = unknown.domain.listed_values.take() {
            values = listed;
        }
        values.retain(|value| allowed.remove(value));
        if unknown.domain.listed_values.insert(values).is_empty() {
            Err(Interrupt::Disabled)
        } else {
            Ok(())
        }
    }

    /// Narrows the unknown `id` to `low..=high`, and returns whether its range changed.
    pub fn narrow_to_range(&mut self, id: UnknownId, low: i128, high: i128) -> EvalResult<bool> {
        let unknown = self.get_unknown_mut(id);
        let (minimum, maximum) = unknown.domain.range.unwrap_or((i128::MIN, i128::MAX));
        let range = (minimum.max(low), maximum.min(high));
        let changed = unknown.domain.range.replace(range) != Some(range);
        if unknown.domain.get_bounds(&unknown.ty).is_some_and(|(low, high)| low > high) {
            Err(Interrupt::Disabled)
        } else {
            Ok(changed)
        }
    }

    pub fn create_domain_error(&self, id: UnknownId) -> Diagnostic {
        let unknown = self.get_unknown(id);
        let name = if unknown.name.contains(' ') {
            unknown.name.to_string()
        } else {
            format!("`{}`", unknown.name)
        };
        if unknown.symbol.is_some() {
            return Diagnostic::error(
                unknown.span,
                format!("the value of {name} is needed, but is known only at test run time"),
            )
            .with_hint("make it a `handle`, or let a model specify the system's output");
        }
        let error =
            match unknown.domain.range.filter(|&(low, high)| low > i128::MIN && high < i128::MAX) {
                Some((low, high)) => {
                    let message = format!(
                        "the domain of {name} has {} values, and the limit is {DOMAIN_LIMIT}",
                        high - low + 1
                    );
                    Diagnostic::error(unknown.span, message)
                }
                None => Diagnostic::error(unknown.span, format!("{name} has no finite domain"))
                    .with_note(format!(
                        "a domain with more than {DOMAIN_LIMIT} values is treated as infinite"
                    )),
            };
        error.with_hint(format!(
            "specify the values of `{}` to use: write a value here, or declare a domain with `in {{…}}`",
            unknown.ty
        ))
    }
}

impl DomainSolver<'_, '_> {
    /// Lists the values of the unknown `id`. The sources, in order of priority, are its own domain,
    /// a `domain` clause, inequalities and its type. Returns `None` for a struct whose fields must
    /// be enumerated separately.
    pub(crate) fn list_candidates(&mut self, id: UnknownId) -> EvalResult<Option<Vec<Word>>> {
        let unknown = self.interpreter.inference.get_unknown(id);
        let (ty, domain, has_parts) =
            (unknown.ty.clone(), unknown.domain.clone(), !unknown.parts.is_empty());
        if domain.listed_values.is_some() || domain.is_explicit {
            return Ok(domain.list_values(&ty));
        }
        let mut values = self.list_declared_values(&ty)?;
        if values.is_none() && !has_parts {
            values = self.list_built_in_values(&ty)?.or_else(|| domain.list_values(&ty));
        }
        values.iter_mut().for_each(|values| values.retain(|&word| domain.is_in_range(&ty, word)));
        Ok(values)
    }

    fn list_declared_values(&mut self, ty: &Type) -> EvalResult<Option<Vec<Word>>> {
        let defaults = self.interpreter.inference.default_domains;
        let Some(declared) = defaults.iter().rfind(|declared| declared.ty == *ty) else {
            return Ok(None);
        };
        // A `_` inside the clause must not recurse into the clause.
        self.interpreter.inference.default_domains = &[];
        let values = self.interpreter.run_in_frame(&[], declared.frame_size, |interpreter| {
            declared.list_values(interpreter)
        });
        self.interpreter.inference.default_domains = defaults;
        values
    }

    /// Lists the default values of `ty`: those of its `domain` clause, or else the built-in ones.
    pub fn list_type_values(&mut self, ty: &Type) -> EvalResult<Option<Vec<Word>>> {
        self.list_declared_values(ty)?
            .map_or_else(|| self.list_built_in_values(ty), |values| Ok(Some(values)))
    }

    fn list_built_in_values(&mut self, ty: &Type) -> EvalResult<Option<Vec<Word>>> {
        Ok(match ty {
            Type::Bool => Some(vec![0, 1]),
            Type::Enum(declared) if !declared.has_payloads() => {
                list_numbers(ty, i128::MIN, i128::MAX)
            }
            Type::Flags(declared) => {
                let all_bits =
                    declared.members.iter().fold(0, |all_bits, member| all_bits | member.number)
                        as Word;
                let next_subset = |&subset: &Word| {
                    (subset != all_bits).then(|| subset.wrapping_sub(all_bits) & all_bits)
                };
                (all_bits.count_ones() <= DOMAIN_LIMIT.ilog2())
                    .then(|| std::iter::successors(Some(0), next_subset).collect())
            }
            Type::Handle(_) => Some(self.interpreter.list_instances(ty)?),
            Type::Struct(_) | Type::Tuple(_) => {
                self.list_composite_values(ty, None, ty.list_components())?
            }
            Type::Array(item, length) => {
                self.list_composite_values(ty, None, vec![item; *length as usize])?
            }
            Type::Enum(_) | Type::Nullable(_) | Type::Result(..) => {
                let positions = match ty {
                    Type::Enum(_) => list_numbers(ty, i128::MIN, i128::MAX).unwrap_or_default(),
                    _ => vec![0, 1],
                };
                let list_variant_values = |position: Word| {
                    self.list_composite_values(
                        ty,
                        Some(position),
                        get_variant_types(ty, position as usize),
                    )
                };
                positions
                    .into_iter()
                    .map(list_variant_values)
                    .collect::<EvalResult<Option<Vec<_>>>>()?
                    .map(|variants| variants.concat())
            }
            _ => None,
        })
    }

    /// Lists every value of `ty` whose list holds the `variant` index, if any, and a value of each
    /// of `parts`.
    pub(crate) fn list_composite_values(
        &mut self,
        ty: &Type,
        variant: Option<Word>,
        parts: Vec<&Type>,
    ) -> EvalResult<Option<Vec<Word>>> {
        let columns: Option<Vec<_>> =
            parts.into_iter().map(|part| self.list_type_values(part)).collect::<EvalResult<_>>()?;
        Ok(columns.and_then(|columns| self.build_composite_values(ty, variant, columns)))
    }

    pub(crate) fn build_composite_values(
        &self,
        ty: &Type,
        variant: Option<Word>,
        columns: Vec<Vec<Word>>,
    ) -> Option<Vec<Word>> {
        let columns = variant.map(|position| vec![position]).into_iter().chain(columns).collect();
        Some(
            compute_product(columns)?
                .map(|items| self.interpreter.pool.build_value(ty, items))
                .unique()
                .collect(),
        )
    }
}
