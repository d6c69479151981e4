//! Resolution of type expressions.

use std::sync::Arc;

use cord_model::{Diagnostic, Span, Type, format_count};
use cord_syntax::ast::{self, TypeKind};

use super::BodyChecker;
use super::builtins::{BUILTIN_TYPES, find_builtin_type, find_generic_type};
use crate::messages;
use crate::namespace::collect_segments;
use crate::reporter::Report;

const MAX_ARRAY_LENGTH: i128 = 1 << 16;
const MAX_TYPE_DEPTH: u64 = 64;
/// Rust implements neither comparison nor `Debug` for longer tuples.
const MAX_TUPLE_ITEMS: usize = 12;
/// The maximum number of values in one value of a type. A collection counts as one item.
const MAX_VALUE_COUNT: u64 = 1 << 20;

impl<'a> BodyChecker<'_, 'a> {
    /// Rejects `void`.
    pub fn resolve_type(&mut self, node: &'a ast::Type) -> Option<Type> {
        match self.resolve_type_or_void(node)? {
            Type::Void => self.fail_with_message(node.span, "a value cannot have the type `void`"),
            ty => Some(ty),
        }
    }

    pub fn resolve_type_or_void(&mut self, node: &'a ast::Type) -> Option<Type> {
        let ty = match &node.kind {
            TypeKind::Named { path, arguments } => {
                return self.resolve_named_type(
                    &collect_segments(&path.parts),
                    path.last().span,
                    arguments,
                );
            }
            TypeKind::Nullable(item) => {
                let item = self.resolve_type(item)?;
                return self.check_nullable_type(item, node.span);
            }
            TypeKind::Array { item, length: None } => {
                Type::Sequence(self.resolve_type(item)?.into())
            }
            TypeKind::Array { item, length: Some(length) } => {
                let item = self.resolve_type(item);
                let length = self.evaluate_integer_constant(
                    length,
                    0..=MAX_ARRAY_LENGTH,
                    "an array's length",
                );
                Type::Array(item?.into(), length? as u32)
            }
            TypeKind::Tuple(items) => {
                let ty = Type::Tuple(
                    self.check_each(items, |this, (item, _)| this.resolve_type(item))?.into(),
                );
                for (index, (_, name)) in items.iter().enumerate() {
                    let names = &mut self.session.types.tuple_names;
                    names.extend(name.iter().map(|name| (name.text.as_str(), ty.clone(), index)));
                }
                ty
            }
            TypeKind::Error => return self.fail_unparsed(node.span),
        };
        self.check_type_limits(ty, node.span)
    }

    fn check_nullable_type(&mut self, item: Type, span: Span) -> Option<Type> {
        match item {
            Type::Nullable(_) => {
                self.fail_with_message(span, format!("`{item}` is already nullable"))
            }
            _ => self.check_type_limits(Type::Nullable(item.into()), span),
        }
    }

    pub fn resolve_named_type(
        &mut self,
        path: &[&str],
        span: Span,
        arguments: &'a [ast::Type],
    ) -> Option<Type> {
        let name = *path.last()?;
        let found = self.find_entries(&self.globals.types.names, path, span.file);
        if let Some((generic, count)) = find_generic_type(name)
            && (found.is_empty() || !arguments.is_empty())
        {
            if arguments.len() != count {
                let expected = format_count(count, "type argument");
                return self.fail_with_message(span, format!("`{name}` takes {expected} in `<…>`"));
            }
            let may_be_void = generic == "Result";
            let arguments = self.check_each(arguments, |this, argument| {
                if may_be_void {
                    this.resolve_type_or_void(argument)
                } else {
                    this.resolve_type(argument)
                }
            })?;
            let argument = |index: usize| Arc::new(arguments[index].clone());
            let ty = match generic {
                "Set" => Type::Set(argument(0)),
                "Sequence" => Type::Sequence(argument(0)),
                "Map" => Type::Map(argument(0), argument(1)),
                "Result" => Type::Result(argument(0), argument(1)),
                "Tuple" => Type::Tuple(arguments.into()),
                _ => return self.check_nullable_type(arguments[0].clone(), span),
            };
            return self.check_type_limits(ty, span);
        }
        let ty = if !found.is_empty() {
            let id = self.select_entry(&self.globals.types.names, &found, name, span)?;
            self.resolve_declared_type(id, span)?
        } else if let Some(ty) = find_builtin_type(name) {
            ty
        } else {
            return self.fail_undeclared(name, |this| this.diagnose_unknown_type(path, span));
        };
        if !arguments.is_empty() {
            return self.fail_with_message(span, format!("`{name}` takes no type arguments"));
        }
        Some(ty)
    }

    fn diagnose_unknown_type(&self, path: &[&str], span: Span) -> Diagnostic {
        let name = path[path.len() - 1];
        let keywords = BUILTIN_TYPES.map(|(keyword, ..)| keyword);
        let known = self.globals.types.names.list_last_segments().chain(keywords);
        let known = known.chain(["Set", "Sequence", "Map", "Result"]);
        let unknown = Diagnostic::error(span, format!("unknown type `{}`", path.join(".")));
        let unknown = messages::add_suggestion(unknown, name, known);
        match name {
            _ if unknown.replacement.is_some() => unknown,
            "decimal" => unknown.with_hint("use `double`, or an integer in the smallest unit"),
            "object" => {
                unknown.with_hint("for a value that the system chooses, declare a `handle`")
            }
            _ => unknown.with_hint("declare it with `enum`, `flags`, `struct` or `handle`"),
        }
    }

    pub fn check_type_limits(&mut self, ty: Type, span: Span) -> Option<Type> {
        if matches!(&ty, Type::Tuple(items) if items.len() > MAX_TUPLE_ITEMS) {
            let message = format!("this tuple has more than {MAX_TUPLE_ITEMS} items");
            return self.fail_with_hint(span, message, "declare a struct");
        }
        match self.session.types.measure_type(&ty) {
            (depth, _) if depth > MAX_TYPE_DEPTH => self.fail_with_message(
                span,
                format!("this type nests more than {MAX_TYPE_DEPTH} deep"),
            ),
            (_, value_count) if value_count > MAX_VALUE_COUNT => self.fail_with_message(
                span,
                format!("this type contains more than {MAX_VALUE_COUNT} values"),
            ),
            _ => Some(ty),
        }
    }
}
