//! Construction of structs, collections and handles.

use std::sync::Arc;

use cord_model::ir::{BinaryOperator, Expression, ExpressionKind as Kind};
use cord_model::{Diagnostic, Span, StructType, Type, format_count};
use cord_syntax::ast::{self, ExpressionKind as NodeKind};

use super::conversions::{get_constant_number, is_assignable};
use super::effects::Effect;
use super::type_queries::{
    BYTE, get_element_type, get_item_type, has_default, is_collection, is_discrete, strip_nullable,
};
use super::{BodyChecker, build};
use crate::messages::{self, format_arity_error};
use crate::reporter::Report;

/// The key and value of `k -> v` or of C#'s `{ k, v }`.
pub(super) fn split_map_entry(item: &ast::Expression) -> Option<[&ast::Expression; 2]> {
    match &item.kind {
        NodeKind::Maplet { key, value } => Some([key, value]),
        NodeKind::Braces { ty: None, items } | NodeKind::Tuple(items) if items.len() == 2 => {
            Some([&items[0], &items[1]])
        }
        _ => None,
    }
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_default(&mut self, ty: &Type, span: Span) -> Option<Expression> {
        if has_default(ty) {
            return Some(build::default(ty, span));
        }
        self.fail_with_hint(
            span,
            format!("`{ty}` has no default value"),
            "a handle comes from `new` or from an action",
        )
    }

    /// `new T(arguments) { items }`, or `T(arguments)`.
    pub(super) fn construct_value(
        &mut self,
        ty: &Type,
        arguments: &'a [ast::Argument],
        items: &'a [ast::Expression],
        span: Span,
    ) -> Option<Expression> {
        match ty {
            _ if is_collection(ty) => {
                let mut item_nodes = self.expect_input_arguments(arguments)?;
                if let (&[only], [], Some(item)) = (&item_nodes[..], items, get_item_type(ty)) {
                    let value = self.infer_value(only, Some(&item))?;
                    if !is_assignable(&value, &item) && is_collection(&value.ty) {
                        return self.cast_value(value, ty, span);
                    } else if get_element_type(ty).is_some() && !matches!(ty, Type::Array(..)) {
                        return Some(build::expression(
                            Kind::Build(vec![self.coerce_value(value, &item)?]),
                            ty.clone(),
                            span,
                        ));
                    }
                }
                item_nodes.extend(items);
                if item_nodes.is_empty() {
                    self.check_default(ty, span)
                } else {
                    self.check_collection(ty, &item_nodes, span)
                }
            }
            _ if !items.is_empty() => {
                self.fail_with_message(span, format!("`{ty}` is not a collection"))
            }
            Type::Struct(declared) => {
                let field_values = self.match_struct_fields(ty, declared, arguments, span)?;
                let values = self.check_each(
                    field_values.into_iter().zip(&declared.fields),
                    |this, (value, (name, ty))| match value {
                        Some(value) => this.check_expression(value, ty),
                        None if has_default(ty) => Some(build::default(ty, span)),
                        None => this.fail_with_message(
                            span,
                            format!(
                                "field `{name}` needs a value, because a handle has no default"
                            ),
                        ),
                    },
                )?;
                Some(build::expression(Kind::Build(values), ty.clone(), span))
            }
            Type::String if matches!(arguments.len(), 1 | 2) => {
                match self.expect_input_arguments(arguments)?[..] {
                    [character, count] => {
                        let character = self.check_expression(character, &Type::Char)?;
                        Some(build::convert(self.repeat_item(character, count, span)?, ty))
                    }
                    _ => self.check_expression(&arguments[0].value, ty),
                }
            }
            _ if !arguments.is_empty() => {
                self.fail_with_message(span, format!("a `{ty}` has no constructor with arguments"))
            }
            Type::Handle(name) => {
                self.check_effect(Effect::Creates, span)?;
                Some(build::expression(Kind::NewHandle(name.clone()), ty.clone(), span))
            }
            _ => self.check_default(ty, span),
        }
    }

    /// The argument for each field, matched by position or by name.
    pub(super) fn match_struct_fields(
        &mut self,
        ty: &Type,
        declared: &StructType,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Option<Vec<Option<&'a ast::Expression>>> {
        let mut field_values = vec![None; declared.fields.len()];
        let is_positional =
            !arguments.is_empty() && arguments.iter().all(|argument| argument.name.is_none());
        if is_positional && arguments.len() != field_values.len() {
            let hint = "to omit fields, name the others: `Field = value`";
            return self.fail_with_hint(
                span,
                format_arity_error(&declared.name, field_values.len(), arguments.len()),
                hint,
            );
        }
        self.check_each(arguments.iter().enumerate(), |this, (position, argument)| {
            let (index, span) = match &argument.name {
                Some(name) => (this.resolve_field_index(ty, name)?, name.span),
                None if position < field_values.len() => (position, argument.value.span),
                None => {
                    return this.fail_with_message(
                        argument.value.span,
                        format!("`{ty}` has fewer fields than there are arguments"),
                    );
                }
            };
            let Some(first): Option<&ast::Expression> =
                field_values[index].replace(&argument.value)
            else {
                return Some(());
            };
            let duplicate_error = Diagnostic::error(
                span,
                format!("field `{}` is given twice", declared.fields[index].0),
            );
            this.fail_with_diagnostic(duplicate_error.with_related(first.span, "its first value"))
        })?;
        Some(field_values)
    }

    pub(super) fn resolve_field_index(&mut self, ty: &Type, name: &ast::Name) -> Option<usize> {
        let Some((index, declared)) = self.session.types.find_member(ty, &name.text) else {
            let unknown = Diagnostic::error(name.span, format!("`{ty}` has no field `{name}`"));
            return self.fail_with_diagnostic(messages::add_suggestion(
                unknown,
                &name.text,
                self.session.types.list_member_names(ty),
            ));
        };
        self.record_reference(name.span, declared);
        Some(index)
    }

    pub(super) fn check_with_expression(
        &mut self,
        target: &'a ast::Expression,
        fields: &'a [(ast::Name, ast::Expression)],
    ) -> Option<Expression> {
        let original = self.infer_value(target, None)?;
        let ty = original.ty.clone();
        let Type::Struct(declared) = &ty else {
            return self
                .fail_with_message(target.span, format!("`with` takes a struct, not `{ty}`"));
        };
        let mut steps = Vec::new();
        let copy = self.frame.store_temporary(original, &mut steps);
        steps.extend(self.check_each(fields, |this, (name, value)| {
            let index = this.resolve_field_index(&ty, name)?;
            let field = &declared.fields[index].1;
            Some(build::assign(
                build::field(copy.clone(), index, field),
                this.check_expression(value, field)?,
            ))
        })?);
        Some(build::with_prelude(steps, copy))
    }

    pub(super) fn check_braces(
        &mut self,
        ty: Option<&'a ast::Type>,
        items: &'a [ast::Expression],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        let Some(ty) = ty else {
            return self.check_untyped_collection(items, hint, Type::Set, span);
        };
        let ty = self.resolve_type(ty)?;
        self.check_collection(&ty, &items.iter().collect::<Vec<_>>(), span)
    }

    /// Unless `hint` is a collection type, `kind` constructs the type from the item type.
    pub(super) fn check_untyped_collection(
        &mut self,
        items: &'a [ast::Expression],
        hint: Option<&Type>,
        kind: fn(Arc<Type>) -> Type,
        span: Span,
    ) -> Option<Expression> {
        let items: Vec<_> = items.iter().collect();
        if let Some(ty) = hint.map(strip_nullable).filter(|ty| is_collection(ty)) {
            return self.check_collection(ty, &items, span);
        }
        let Some(first) = items.first() else {
            return hint
                .map(|item| build::default(&kind(item.clone().into()), span))
                .or_else(|| self.fail_uninferred_type(span));
        };
        if let NodeKind::Maplet { .. } = first.kind {
            let entries = self.split_map_entries(&items)?;
            let [keys, values] = [0, 1].map(|side| {
                self.infer_alternatives(
                    &entries.iter().map(|entry| entry[side]).collect::<Vec<_>>(),
                    None,
                )
            });
            let (keys, values) = (keys?, values?);
            let ty = Type::Map(keys[0].ty.clone().into(), values[0].ty.clone().into());
            let parts = keys.into_iter().zip(values).flat_map(<[_; 2]>::from).collect();
            return Some(build::expression(
                Kind::Build(parts),
                self.check_type_limits(ty, span)?,
                span,
            ));
        }
        let values = self.infer_alternatives(&flatten_ranges(&items), hint)?;
        let ty = self.check_type_limits(kind(values[0].ty.clone().into()), span)?;
        self.assemble_collection(&ty, &items, values, span)
    }

    pub(super) fn split_map_entries(
        &mut self,
        items: &[&'a ast::Expression],
    ) -> Option<Vec<[&'a ast::Expression; 2]>> {
        self.check_each(items, |this, item| {
            split_map_entry(item)
                .or_else(|| this.fail_with_message(item.span, "expected `key -> value`"))
        })
    }

    fn check_collection(
        &mut self,
        ty: &Type,
        items: &[&'a ast::Expression],
        span: Span,
    ) -> Option<Expression> {
        if let Type::Map(key, value) = ty {
            let parts = self
                .split_map_entries(items)?
                .into_iter()
                .flatten()
                .zip([key, value].into_iter().cycle());
            let parts =
                self.check_each(parts, |this, (part, ty)| this.check_expression(part, ty))?;
            return Some(build::expression(Kind::Build(parts), ty.clone(), span));
        }
        let Some(item) = get_item_type(ty).filter(|_| is_collection(ty)) else {
            return self.fail_with_message(span, format!("`{ty}` is not a collection"));
        };
        let values = self
            .check_each(flatten_ranges(items), |this, value| this.check_expression(value, &item))?;
        self.assemble_collection(ty, items, values, span)
    }

    pub(super) fn check_array_length(&mut self, ty: &Type, count: usize, span: Span) -> Option<()> {
        match ty {
            Type::Array(_, length) if *length as usize != count => self.fail_with_message(
                span,
                format!("`{ty}` has {}, not {count}", format_count(*length, "item")),
            ),
            _ => Some(()),
        }
    }

    /// `values` has one value for each item, and two for a range.
    fn assemble_collection(
        &mut self,
        ty: &Type,
        items: &[&ast::Expression],
        values: Vec<Expression>,
        span: Span,
    ) -> Option<Expression> {
        if values.len() == items.len() && *ty != Type::Bytes {
            self.check_array_length(ty, values.len(), span)?;
            return Some(build::expression(Kind::Build(values), ty.clone(), span));
        }
        let sequence = Type::Sequence(get_element_type(ty).unwrap_or(&BYTE).clone().into());
        let (mut segments, mut values): (Vec<Expression>, _) = (Vec::new(), values.into_iter());
        for item in items {
            let value = values.next()?;
            if let NodeKind::Range { .. } = item.kind {
                let high = values.next()?;
                self.check_range(&value, &high, item.span)?;
                segments.push(self.build_range(value, high, item.span));
            } else if let Some(Kind::Build(segment)) =
                segments.last_mut().map(|segment| &mut *segment.kind)
            {
                segment.push(value);
            } else {
                segments.push(build::expression(Kind::Build(vec![value]), sequence.clone(), span));
            }
        }
        let joined = build::balanced_tree(BinaryOperator::Add, segments);
        Some(joined.map_or_else(|| build::default(ty, span), |joined| build::convert(joined, ty)))
    }

    pub(super) fn check_range(
        &mut self,
        low: &Expression,
        high: &Expression,
        span: Span,
    ) -> Option<()> {
        if !is_discrete(&low.ty) {
            return self.fail_with_hint(
                span,
                format!("there is no range of `{}`", low.ty),
                "list the values individually",
            );
        }
        // A range whose bounds are named constants may be empty on purpose.
        let has_only_literals =
            self.get_text(span).chars().all(|character| !character.is_alphabetic());
        match get_constant_number(low).zip(get_constant_number(high)) {
            Some((low, high)) if low > high && has_only_literals => self.fail_with_message(
                span,
                format!("this range is empty: {low} is greater than {high}"),
            ),
            _ => Some(()),
        }
    }
}

/// Replaces each range in `items` with its two bounds.
fn flatten_ranges<'a>(items: &[&'a ast::Expression]) -> Vec<&'a ast::Expression> {
    let flatten = |item: &&'a ast::Expression| match &item.kind {
        NodeKind::Range { low, high } => [Some(&**low), Some(&**high)],
        _ => [Some(*item), None],
    };
    items.iter().flat_map(flatten).flatten().collect()
}
