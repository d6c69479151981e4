//! Enums, flags, structs and handles.

use std::sync::Arc;

use cord_model::{Diagnostic, EnumMember, EnumType, IntType, Name, Span, StructType, Type};
use cord_syntax::ast::{self, DeclarationKind};
use rustc_hash::FxHashMap;

use super::Globals;
use super::on_demand::Resolution;
use crate::body::{Binding, BodyChecker, build, find_builtin_type};
use crate::messages::diagnose_duplicate;
use crate::namespace::{Namespace, collect_segments};
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use crate::symbols::SymbolKind;

#[derive(Default)]
pub(crate) struct Types<'a> {
    pub names: Namespace<'a>,
    declarations: Vec<&'a DeclarationKind>,
}

impl<'a> Types<'a> {
    pub fn declare_type(&mut self, declaration: &'a DeclarationKind, reporter: &mut Reporter<'a>) {
        let (path, kind) = match declaration {
            DeclarationKind::Enum(declared) => (&declared.name, SymbolKind::Enum),
            DeclarationKind::Struct(declared) => (&declared.name, SymbolKind::Struct),
            DeclarationKind::Handle(path) => (path, SymbolKind::Handle),
            _ => return,
        };
        let (name, declaration_span) = (path.last(), reporter.get_unit_span());
        if find_builtin_type(&name.text).is_some_and(|ty| ty.to_string() == name.text) {
            reporter.report_diagnostic(Diagnostic::error(
                name.span,
                format!("`{name}` is a built-in type"),
            ));
            return;
        }
        reporter.declare_name(&mut self.names, "type", collect_segments(&path.parts), name.span);
        self.declarations.push(declaration);
        reporter.record_definition(kind, name, declaration_span, None, |reporter| {
            reporter.get_single_line_text(declaration_span, path.span)
        });
    }

    pub fn is_handle(&self, id: usize) -> bool {
        matches!(self.declarations[id], DeclarationKind::Handle(_))
    }
}

/// The cache of the types that have been resolved so far.
#[derive(Default)]
pub(crate) struct ResolvedTypes<'a> {
    /// Indexed like [`Types::names`].
    resolutions: Vec<Resolution<Type>>,
    /// For each enum or struct, the index and span of each member or field. Enum members with the
    /// same number are aliases and share an index.
    members: FxHashMap<Name, FxHashMap<&'a str, (usize, Span)>>,
    /// The depth and value count of each enum and struct.
    sizes: FxHashMap<Name, (u64, u64)>,
    /// Tuple types have no item names, so each declared name is recorded with its type and index.
    pub tuple_names: Vec<(&'a str, Type, usize)>,
}

impl<'a> ResolvedTypes<'a> {
    /// The nesting depth of `ty`, and the number of values in one value of it.
    pub fn measure_type(&self, ty: &Type) -> (u64, u64) {
        let name = match ty {
            Type::Struct(declared) => Some(&declared.name),
            Type::Enum(declared) => Some(&declared.name),
            _ => None,
        };
        if let Some(&known) = name.and_then(|name| self.sizes.get(name)) {
            return known;
        }
        let sizes = ty.list_components().into_iter().map(|part| self.measure_type(part));
        let (depth, value_count) =
            sizes.fold((0, 0), |all, part| (part.0.max(all.0), part.1 + all.1));
        let copies = if let Type::Array(_, length) = ty { u64::from(*length) } else { 1 };
        (depth + 1, (value_count * copies).max(value_count).max(1))
    }

    fn get_members(&self, ty: &Type) -> Option<&FxHashMap<&'a str, (usize, Span)>> {
        match ty {
            Type::Enum(declared) | Type::Flags(declared) => self.members.get(&declared.name),
            Type::Struct(declared) => self.members.get(&declared.name),
            _ => None,
        }
    }

    pub fn find_member(&self, ty: &Type, name: &str) -> Option<(usize, Span)> {
        self.get_members(ty)?.get(name).copied()
    }

    pub fn list_member_names(&self, ty: &Type) -> impl Iterator<Item = &'a str> {
        self.get_members(ty).into_iter().flat_map(|members| members.keys().copied())
    }
}

pub(super) fn resolve_types<'a>(globals: &Globals<'a>, session: &mut Session<'a>) {
    session.types.resolutions = vec![Resolution::Pending; globals.types.declarations.len()];
    for (id, entry) in globals.types.names.entries.iter().enumerate() {
        BodyChecker::new(globals, session, entry.unit, &[]).resolve_declared_type(id, entry.span);
    }
}

impl<'a> BodyChecker<'_, 'a> {
    pub fn resolve_declared_type(&mut self, id: usize, use_span: Span) -> Option<Type> {
        let (types, resolution) = (&self.globals.types, &self.session.types.resolutions[id]);
        if let Resolution::Done(ty) = resolution {
            return ty.clone();
        }
        let entry = &types.names.entries[id];
        let (name, span): (Name, _) = (types.names.get_short_name(id).into(), entry.span);
        if let Resolution::InProgress = resolution {
            let cycle = Diagnostic::error(use_span, format!("type `{name}` contains itself"));
            let hint = "all types are values; refer to another by a handle or a number";
            return self
                .fail_with_diagnostic(cycle.with_related(span, "declared here").with_hint(hint));
        }
        self.resolve_on_demand(entry, use_span, |this| {
            this.session.types.resolutions[id] = Resolution::InProgress;
            let ty = match types.declarations[id] {
                DeclarationKind::Enum(declared) => this.resolve_enum(declared, name.clone()),
                DeclarationKind::Struct(declared) => this.resolve_struct(declared, name.clone()),
                _ => Some(Type::Handle(name.clone())),
            };
            let ty = ty.and_then(|ty| {
                let size = this.session.types.measure_type(&ty);
                this.session.types.sizes.entry(name).or_insert(size);
                this.check_type_limits(ty, span)
            });
            this.session.types.resolutions[id] = Resolution::Done(ty.clone());
            ty
        })
    }

    fn resolve_struct(&mut self, declared: &'a ast::Struct, name: Name) -> Option<Type> {
        let mut member_spans = FxHashMap::default();
        let parent = Some(declared.name.last().span);
        let fields =
            self.check_each(declared.fields.iter().enumerate(), |this, (index, field)| {
                let ast::Field { ty, name, span } = field;
                this.record_definition(SymbolKind::Field, name, *span, parent, |this| {
                    format!("{} {name}", this.get_text(ty.span))
                });
                if let Some((_, first)) =
                    member_spans.insert(name.text.as_str(), (index, name.span))
                {
                    return this.fail_with_diagnostic(diagnose_duplicate(
                        "field", &name.text, name.span, first,
                    ));
                }
                Some((name.text.as_str().into(), this.resolve_type(ty)?))
            })?;
        self.register_members(&name, member_spans)?;
        Some(Type::Struct(Arc::new(StructType { name, fields })))
    }

    /// Fails for a duplicate type name, which has already been reported.
    fn register_members(
        &mut self,
        ty: &Name,
        member_spans: FxHashMap<&'a str, (usize, Span)>,
    ) -> Option<()> {
        if self.session.types.members.contains_key(ty) {
            return None;
        }
        self.session.types.members.insert(ty.clone(), member_spans);
        Some(())
    }

    fn resolve_enum(&mut self, declared: &'a ast::Enum, name: Name) -> Option<Type> {
        let enum_name = declared.name.last();
        if declared.members.is_empty() {
            return self.fail_with_message(enum_name.span, format!("`{enum_name}` has no members"));
        }
        let range = match declared.underlying.as_ref().map(|ty| (self.resolve_type(ty), ty.span)) {
            None | Some((Some(Type::Int(IntType::ULong | IntType::USize)), _)) => {
                IntType::Long.range()
            }
            Some((Some(Type::Int(underlying)), _)) => underlying.range(),
            Some((ty, span)) => {
                return self.fail_with_message(span, format!("`{}` is not an integer type", ty?));
            }
        };
        self.frame.current_enum = Some(&enum_name.text);
        let mut member_spans = FxHashMap::default();
        let mut by_number = FxHashMap::default();
        let mut members: Vec<EnumMember> = Vec::new();
        let mut next = 0;
        self.check_each(&declared.members, |this, member| {
            let ast::EnumMember { name, fields, value, span } = member;
            let number = match value {
                Some(value) => {
                    this.evaluate_integer_constant(value, range.clone(), "a member's number")
                }
                None if range.contains(&next) => Some(next),
                None => this
                    .fail_with_message(name.span, format!("the number of `{name}` is too large")),
            };
            let long = |number| build::integer(number, IntType::Long, name.span);
            this.frame.bind_name(
                name,
                number.map_or(Binding::Invalid, |number| Binding::Constant(long(number))),
            );
            let number = number?;
            next = number + 1;
            this.record_definition(
                SymbolKind::EnumMember,
                name,
                *span,
                Some(enum_name.span),
                |this| format!("{enum_name}.{}", this.get_single_line_text(name.span, *span)),
            );
            if declared.is_flags && !fields.is_empty() {
                return this.fail_with_message(*span, "a member of `flags` cannot have fields");
            }
            if declared.is_flags && value.is_none() && number.count_ones() > 1 {
                let message = format!("`{name}` is {number}, which is not a single bit");
                let hint = "implicit values increase by one; write each flag's value";
                this.report_diagnostic(Diagnostic::warning(name.span, message).with_hint(hint));
            }
            let fields = this.check_each(fields, |this, (ty, _)| this.resolve_type(ty))?;
            let index = *by_number.entry(number).or_insert(members.len());
            if let Some((_, first)) = member_spans.insert(name.text.as_str(), (index, name.span)) {
                return this.fail_with_diagnostic(diagnose_duplicate(
                    "member", &name.text, name.span, first,
                ));
            }
            match members.get(index) {
                Some(earlier) if earlier.fields != fields => {
                    let message = format!("`{name}` has the number of `{}`", earlier.name);
                    return this.fail_with_message(name.span, message);
                }
                Some(_) => {}
                None => {
                    let name = name.text.as_str().into();
                    members.push(EnumMember { name, number: number as i64, fields });
                }
            }
            Some(())
        })?;
        self.register_members(&name, member_spans)?;
        let ty = Arc::new(EnumType { name, members });
        Some(if declared.is_flags { Type::Flags(ty) } else { Type::Enum(ty) })
    }
}
