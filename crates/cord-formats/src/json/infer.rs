//! Infers types for the values of undeclared actions.

use std::sync::Arc;

use cord_model::{EnumMember, EnumType, IntType, StructType, Type};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::term::LiteralTerm;

/// The maximum nesting depth of an inferred type.
const MAX_DEPTH: usize = 32;

/// Infers one type for each struct or named enum from all of its values in the file.
#[derive(Default)]
pub(super) struct TypeInference<'a> {
    uses: FxHashMap<&'a str, Vec<&'a LiteralTerm>>,
    /// The inferred types by name. An entry is `None` during its inference, which rejects recursive
    /// types.
    named_types: FxHashMap<&'a str, Option<Type>>,
    generated_names: FxHashSet<String>,
    depth: usize,
}

impl<'a> TypeInference<'a> {
    pub fn record_uses(&mut self, term: &'a LiteralTerm) {
        if let Some(name) = get_type_name(term) {
            self.uses.entry(name).or_default().push(term);
        }
        match term {
            LiteralTerm::Named { items, .. } => {
                items.iter().for_each(|(_, item)| self.record_uses(item))
            }
            LiteralTerm::Tuple(items) | LiteralTerm::Sequence(items) | LiteralTerm::Set(items) => {
                items.iter().for_each(|item| self.record_uses(item));
            }
            LiteralTerm::Map(entries) => entries
                .iter()
                .flat_map(|(key, value)| [key, value])
                .for_each(|item| self.record_uses(item)),
            _ => {}
        }
    }

    /// Returns the common type of `terms`, if any. An unnamed enum is named `fallback_name`.
    pub fn infer_common_type(
        &mut self,
        terms: impl Iterator<Item = &'a LiteralTerm>,
        fallback_name: &str,
    ) -> Option<Type> {
        let (nulls, terms): (Vec<_>, Vec<_>) = terms
            .filter(|term| **term != LiteralTerm::Any)
            .partition(|term| **term == LiteralTerm::Null);
        self.depth += 1;
        let ty = if self.depth <= MAX_DEPTH {
            self.infer_non_null_type(&terms, fallback_name)
        } else {
            None
        };
        self.depth -= 1;
        if nulls.is_empty() { ty } else { Some(Type::Nullable(ty?.into())) }
    }

    fn infer_non_null_type(
        &mut self,
        terms: &[&'a LiteralTerm],
        fallback_name: &str,
    ) -> Option<Type> {
        let all_terms =
            |predicate: &dyn Fn(&LiteralTerm) -> bool| terms.iter().all(|term| predicate(term));
        let Some(&first) = terms.first() else { return Some(Type::INT) };
        let is_empty_set =
            |term: &LiteralTerm| matches!(term, LiteralTerm::Set(items) if items.is_empty());
        if terms.iter().any(|term| matches!(term, LiteralTerm::Map(_))) {
            let entries = terms.iter().filter(|term| !is_empty_set(term));
            let entries = entries.map(|term| {
                if let LiteralTerm::Map(entries) = term { Some(entries) } else { None }
            });
            let entries = entries.collect::<Option<Vec<_>>>()?.into_iter().flatten();
            let keys = self.infer_common_type(
                entries.clone().map(|(key, _)| key),
                &format!("{fallback_name}Key"),
            )?;
            let values = self.infer_common_type(
                entries.map(|(_, value)| value),
                &format!("{fallback_name}Value"),
            )?;
            return Some(Type::Map(keys.into(), values.into()));
        }
        if all_terms(&|term| matches!(term, LiteralTerm::Int(_))) {
            let fits = |int: &IntType| {
                all_terms(
                    &|term| matches!(term, LiteralTerm::Int(value) if int.range().contains(value)),
                )
            };
            return [IntType::Int, IntType::Long, IntType::ULong]
                .into_iter()
                .find(fits)
                .map(Type::Int);
        }
        if all_terms(&|term| matches!(term, LiteralTerm::Int(_) | LiteralTerm::Real { .. })) {
            let is_float =
                all_terms(&|term| !matches!(term, LiteralTerm::Real { is_float: false, .. }));
            return Some(if is_float { Type::Float } else { Type::Double });
        }
        if !terms
            .iter()
            .map(|term| (std::mem::discriminant(*term), get_type_name(term)))
            .all_equal()
        {
            return None;
        }
        let get_items = |term: &&'a LiteralTerm| match term {
            LiteralTerm::Tuple(items) | LiteralTerm::Sequence(items) | LiteralTerm::Set(items) => {
                items.iter().collect()
            }
            _ => Vec::new(),
        };
        Some(match first {
            LiteralTerm::Void => Type::Void,
            LiteralTerm::Bool(_) => Type::Bool,
            LiteralTerm::Char(_) => Type::Char,
            LiteralTerm::String(_) => Type::String,
            LiteralTerm::Bytes(_) => Type::Bytes,
            LiteralTerm::Handle(name, _)
                if all_terms(
                    &|term| matches!(term, LiteralTerm::Handle(other, _) if other == name),
                ) =>
            {
                Type::Handle(name.as_str().into())
            }
            LiteralTerm::Sequence(_) => Type::Sequence(
                self.infer_common_type(terms.iter().flat_map(get_items), fallback_name)?.into(),
            ),
            LiteralTerm::Set(_) => Type::Set(
                self.infer_common_type(terms.iter().flat_map(get_items), fallback_name)?.into(),
            ),
            LiteralTerm::Tuple(_) => Type::Tuple(
                self.infer_column_types(terms.iter().map(get_items).collect(), fallback_name)?
                    .into(),
            ),
            LiteralTerm::Named { .. } => match get_type_name(first) {
                Some(name) => self.infer_named_type(name)?,
                None => self.infer_unnamed_type(terms, fallback_name)?,
            },
            _ => return None,
        })
    }

    fn infer_column_types(
        &mut self,
        rows: Vec<Vec<&'a LiteralTerm>>,
        fallback_name: &str,
    ) -> Option<Vec<Type>> {
        let width = rows.iter().map(Vec::len).all_equal_value().ok()?;
        let infer_column = |column: usize| {
            self.infer_common_type(
                rows.iter().map(|row| row[column]),
                &format!("{fallback_name}{}", column + 1),
            )
        };
        (0..width).map(infer_column).collect()
    }

    fn infer_named_type(&mut self, name: &'a str) -> Option<Type> {
        if let Some(cached) = self.named_types.get(name) {
            return cached.clone();
        }
        self.named_types.insert(name, None);
        let uses = self.uses.get(name)?.clone();
        let ty = if uses.iter().all(|term| is_struct(term)) {
            self.infer_struct_type(name, &uses)
        } else {
            self.infer_enum_type(name, &uses)
        };
        self.named_types.insert(name, ty.clone());
        ty
    }

    fn infer_unnamed_type(
        &mut self,
        terms: &[&'a LiteralTerm],
        fallback_name: &str,
    ) -> Option<Type> {
        let list_payloads = |expected: &'static str| {
            terms.iter().filter_map(move |term| match split_named_term(term) {
                (name, [(None, item)]) if name == expected => Some(item),
                _ => None,
            })
        };
        if list_payloads("Ok").count() + list_payloads("Err").count() == terms.len() {
            let ok = self.infer_common_type(list_payloads("Ok"), fallback_name)?;
            return Some(Type::Result(
                ok.into(),
                self.infer_common_type(list_payloads("Err"), &format!("{fallback_name}Error"))?
                    .into(),
            ));
        }
        let mut name = fallback_name.to_string();
        while self.uses.contains_key(name.as_str()) || !self.generated_names.insert(name.clone()) {
            name.push('X');
        }
        self.infer_enum_type(&name, terms)
    }

    fn infer_struct_type(&mut self, name: &str, uses: &[&'a LiteralTerm]) -> Option<Type> {
        let get_field_names = |term: &&'a LiteralTerm| {
            split_named_term(term)
                .1
                .iter()
                .map(|(field, _)| field.as_deref())
                .collect::<Option<Vec<_>>>()
        };
        let names = uses
            .iter()
            .map(get_field_names)
            .all_equal_value()
            .ok()?
            .filter(|names| names.iter().all_unique())?;
        let fields = names.iter().enumerate().map(|(column, &field)| {
            let terms = uses.iter().map(|term| &split_named_term(term).1[column].1);
            Some((field.into(), self.infer_common_type(terms, &format!("{name}_{field}"))?))
        });
        let fields = fields.collect::<Option<_>>()?;
        Some(Type::Struct(Arc::new(StructType { name: name.into(), fields })))
    }

    fn infer_enum_type(&mut self, name: &str, uses: &[&'a LiteralTerm]) -> Option<Type> {
        let rows = uses.iter().map(|term| {
            (
                split_named_term(term).0,
                split_named_term(term).1.iter().map(|item| &item.1).collect(),
            )
        });
        let members = rows.into_group_map().into_iter().sorted_by_key(|(member, _)| *member);
        let members = members.zip(0..).map(|((member, rows), number)| {
            let fields = self.infer_column_types(rows, &format!("{name}{member}"))?;
            Some(EnumMember { name: member.into(), number, fields })
        });
        let members = members.collect::<Option<_>>()?;
        Some(Type::Enum(Arc::new(EnumType { name: name.into(), members })))
    }
}

fn split_named_term(term: &LiteralTerm) -> (&str, &[(Option<String>, LiteralTerm)]) {
    match term {
        LiteralTerm::Named { name, items, .. } => (name, items),
        _ => ("", &[]),
    }
}

fn is_struct(term: &LiteralTerm) -> bool {
    matches!(split_named_term(term).1, [(Some(_), _), ..])
}

fn get_type_name(term: &LiteralTerm) -> Option<&str> {
    match term {
        LiteralTerm::Named { name, .. } if is_struct(term) => Some(name),
        LiteralTerm::Named { qualifier, .. } if !qualifier.is_empty() => Some(qualifier),
        _ => None,
    }
}
