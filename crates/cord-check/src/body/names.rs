//! Resolution of simple and dotted names in code.

use cord_model::ir::{Expression, ExpressionKind as Kind, ModelId};
use cord_model::{Diagnostic, Span, Type, Value};
use cord_syntax::ast::{self, ExpressionKind as NodeKind};

use super::builtins::{
    LIBRARY_CLASSES, find_builtin_member, find_builtin_type, find_library_class,
};
use super::effects::{CodeContext, Effect};
use super::frame::Binding;
use super::type_queries::strip_nullable;
use super::{BodyChecker, build};
use crate::declarations::{Member, Signature};
use crate::messages;
use crate::reporter::Report;

pub(super) enum PathResolution<'a> {
    Value(Expression),
    Type(Type),
    /// A member of an enum, or `Ok` or `Err`.
    Variant(Type, usize),
    Functions(Vec<Signature>),
    /// A class such as `Condition`, and its member.
    Library(&'static str, &'a ast::Name),
}

/// What a path prefix resolves to, for the diagnostic about an unknown member.
enum Qualifier {
    Type(Type),
    Model(ModelId),
    Library(&'static str),
}

/// The segments of `node` if it has the form `a.b.c`.
pub(crate) fn as_dotted_path(mut node: &ast::Expression) -> Option<Vec<&ast::Name>> {
    let mut names = Vec::new();
    loop {
        match &node.kind {
            NodeKind::Member { target, name, is_conditional: false } => {
                names.push(name);
                node = target;
            }
            NodeKind::Name(name) => {
                names.push(name);
                names.reverse();
                return Some(names);
            }
            _ => return None,
        }
    }
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_named_value(
        &mut self,
        node: &'a ast::Expression,
        hint: Option<&Type>,
    ) -> Option<Expression> {
        if let Some(names) = as_dotted_path(node) {
            let (resolution, resolved_count) = self.resolve_path(&names, hint)?;
            return self.check_member_chain(resolution, &names, resolved_count);
        }
        let NodeKind::Member { target, name, is_conditional } = &node.kind else { return None };
        if let (NodeKind::Generic { .. }, "Empty") = (&target.kind, name.text.as_str()) {
            let ty = self.resolve_type_expression(target)?;
            return self.check_default(&ty, node.span);
        }
        let target = self.infer_value(target, None)?;
        self.check_null_conditional(target, *is_conditional, |this, target| {
            this.check_property(target, name)
        })
    }

    /// `resolution` covers the first `resolved_count` of `names`. The other names are member
    /// accesses.
    pub(super) fn check_member_chain(
        &mut self,
        resolution: PathResolution<'a>,
        names: &[&'a ast::Name],
        resolved_count: usize,
    ) -> Option<Expression> {
        let (name, span) = (
            names[resolved_count - 1],
            Span { end: names[resolved_count - 1].span.end, ..names[0].span },
        );
        let mut value = match resolution {
            PathResolution::Value(value) => value,
            PathResolution::Variant(ty, variant) => {
                self.check_variant(ty, variant, name, &[], span)?
            }
            PathResolution::Functions(signatures) if signatures[0].parameters.is_none() => {
                self.check_function_call(&signatures, name, &[], span)?
            }
            PathResolution::Functions(_) | PathResolution::Library(..) => {
                return self.fail_with_hint(
                    span,
                    format!("`{name}` is a function"),
                    format!("call it, as in `{name}(…)`"),
                );
            }
            PathResolution::Type(ty) => {
                return self
                    .fail_with_message(span, format!("expected a value, found the type `{ty}`"));
            }
        };
        value.span = span;
        for name in &names[resolved_count..] {
            value = Expression {
                span: Span { end: name.span.end, ..span },
                ..self.check_property(value, name)?
            };
        }
        Some(value)
    }

    fn find_own_member(&self, name: &str) -> Option<&(Member, Span)> {
        self.globals.models.members[self.frame.model?].get(name)
    }

    pub(super) fn is_value_name(&self, name: &ast::Name) -> bool {
        self.frame.find_binding(&name.text).is_some()
            || self.find_own_member(&name.text).is_some()
            || !self.globals.constants.names.find_by_suffix(&[&name.text]).is_empty()
    }

    pub fn read_variable(&mut self, name: &ast::Name) -> Option<Expression> {
        let (binding, declared) = self.frame.find_binding(&name.text)?.clone();
        self.record_reference(name.span, declared);
        match binding {
            Binding::Local(local) => Some(self.frame.use_local(local, name.span)),
            Binding::Variable(variable, ty) => {
                self.check_effect(Effect::Reads, name.span)?;
                Some(build::expression(Kind::Variable(variable), ty, name.span))
            }
            Binding::Constant(value) => Some(Expression { span: name.span, ..value }),
            Binding::Invalid => None,
        }
    }

    /// Resolves the shortest resolvable prefix of `names`, and returns its number of segments too.
    pub(super) fn resolve_path(
        &mut self,
        names: &[&'a ast::Name],
        hint: Option<&Type>,
    ) -> Option<(PathResolution<'a>, usize)> {
        let first = names[0];
        if let [_, member, ..] = names
            && self.frame.current_enum == Some(&first.text)
            && self.frame.find_binding(&member.text).is_some()
        {
            return Some((PathResolution::Value(self.read_variable(member)?), 2));
        }
        let local_resolution = if self.frame.find_binding(&first.text).is_some() {
            Some(PathResolution::Value(self.read_variable(first)?))
        } else if let Some(member) = self.find_own_member(&first.text).cloned() {
            Some(self.resolve_model_member(member, first)?)
        } else {
            None
        };
        match (local_resolution, names) {
            // As in C#, after `Mode Mode;` the path `Mode.Read` is still the enum member.
            (
                Some(PathResolution::Value(Expression {
                    ty: ty @ (Type::Enum(_) | Type::Flags(_)),
                    ..
                })),
                [_, member, ..],
            ) if self.session.types.find_member(&ty, &member.text).is_some()
                && ty.to_string() == first.text =>
            {
                Some((self.resolve_enum_member(&ty, member)?, 2))
            }
            (Some(resolution), _) => Some((resolution, 1)),
            (None, _) => self.resolve_global_path(names, hint),
        }
    }

    fn resolve_global_path(
        &mut self,
        names: &[&'a ast::Name],
        hint: Option<&Type>,
    ) -> Option<(PathResolution<'a>, usize)> {
        let parts: Vec<&str> = names.iter().map(|name| name.text.as_str()).collect();
        let mut owner = None;
        for (index, &name) in names.iter().enumerate() {
            let start = &parts[..=index];
            if let Some(&member) = names.get(index + 1) {
                match self.resolve_qualified_member(start, name.span, member)? {
                    Ok(resolution) => return Some((resolution, index + 2)),
                    Err(found) => owner = found.map(|found| (found, member)).or(owner),
                }
            }
            let mut found = self.find_entries(&self.globals.constants.names, start, name.span.file);
            // Extra leading segments are an omitted namespace, unless they resemble another name.
            found.retain(|&id| {
                self.globals.constants.names.entries[id].path.len() > index
                    || owner.is_none()
                        && messages::find_closest_name(parts[0], self.list_names_in_scope())
                            .is_none()
            });
            if !found.is_empty() {
                let id = self.select_entry(
                    &self.globals.constants.names,
                    &found,
                    &name.text,
                    name.span,
                )?;
                return Some((
                    PathResolution::Value(self.resolve_constant(id, name.span)?),
                    index + 1,
                ));
            }
        }
        if let Some((owner, member)) = owner {
            return self
                .fail_undeclared(&member.text, |this| this.diagnose_unknown_member(owner, member));
        }
        let last = names[names.len() - 1];
        if let Some(resolution) = self.resolve_by_hint(&parts, last, hint.map(strip_nullable)) {
            return Some((resolution, names.len()));
        }
        if !self.globals.types.names.find_by_suffix(&parts).is_empty()
            || find_builtin_type(&last.text).is_some() && names.len() == 1
        {
            return Some((
                PathResolution::Type(self.resolve_named_type(&parts, last.span, &[])?),
                names.len(),
            ));
        }
        if parts.iter().any(|part| self.is_suppressed(part)) {
            return None;
        }
        self.fail_with_diagnostic(self.diagnose_unknown_name(names, hint.map(strip_nullable)))
    }

    /// Resolves `start.member`. The inner error holds what `start` alone resolves to.
    fn resolve_qualified_member(
        &mut self,
        start: &[&str],
        span: Span,
        member: &'a ast::Name,
    ) -> Option<Result<PathResolution<'a>, Option<Qualifier>>> {
        let (name, mut owner) = (start[start.len() - 1], None);
        let models = self.find_entries(&self.globals.models.names, start, span.file);
        let mut matching_ids = models.clone();
        matching_ids
            .retain(|&model| self.globals.models.members[model].contains_key(member.text.as_str()));
        if !matching_ids.is_empty() {
            let model = self.select_entry(&self.globals.models.names, &matching_ids, name, span)?;
            let found = self.globals.models.members[model][member.text.as_str()].clone();
            return Some(Ok(self.resolve_model_member(found, member)?));
        } else if let Some(&model) = models.first() {
            self.record_reference(span, self.globals.models.names.entries[model].span);
            owner = Some(Qualifier::Model(ModelId(model)));
        }
        let types = self.find_entries(&self.globals.types.names, start, span.file);
        if !types.is_empty() {
            let id = self.select_entry(&self.globals.types.names, &types, name, span)?;
            let ty = self.resolve_declared_type(id, span)?;
            if let Some(resolution) = self.resolve_enum_member(&ty, member) {
                return Some(Ok(resolution));
            }
            owner = Some(Qualifier::Type(ty));
        }
        if let Some((class, members)) = find_library_class(name) {
            if members.contains(&member.text.as_str()) {
                return Some(Ok(PathResolution::Library(class, member)));
            }
            owner = owner.or(Some(Qualifier::Library(class)));
        }
        if let Some(ty) = find_builtin_type(name) {
            if let Some(value) = find_builtin_member(&ty, &member.text, member.span) {
                return Some(Ok(PathResolution::Value(value)));
            }
            owner = owner.or(Some(Qualifier::Type(ty)));
        }
        Some(Err(owner))
    }

    /// Resolves a name that depends on the expected type.
    fn resolve_by_hint(
        &mut self,
        parts: &[&str],
        last: &ast::Name,
        hint: Option<&Type>,
    ) -> Option<PathResolution<'a>> {
        let real = |member| {
            find_builtin_member(&Type::Double, member, last.span).map(PathResolution::Value)
        };
        match (parts, hint) {
            (["Ok"] | ["Result", "Ok"], Some(ty @ Type::Result(..))) => {
                Some(PathResolution::Variant(ty.clone(), 0))
            }
            (["Err"] | ["Result", "Err"], Some(ty @ Type::Result(..))) => {
                Some(PathResolution::Variant(ty.clone(), 1))
            }
            ([_], Some(ty @ (Type::Enum(_) | Type::Flags(_)))) => {
                self.resolve_enum_member(ty, last)
            }
            (["NaN"], _) => real("NaN"),
            (["inf"], _) => real("PositiveInfinity"),
            _ => None,
        }
    }

    fn resolve_enum_member(&mut self, ty: &Type, name: &ast::Name) -> Option<PathResolution<'a>> {
        let (index, declared) = self.session.types.find_member(ty, &name.text)?;
        self.record_reference(name.span, declared);
        match ty {
            Type::Enum(_) => Some(PathResolution::Variant(ty.clone(), index)),
            Type::Flags(flags) => {
                let bits = Kind::Literal(Value::Flags(flags.members[index].number));
                Some(PathResolution::Value(build::expression(bits, ty.clone(), name.span)))
            }
            _ => None,
        }
    }

    fn resolve_model_member(
        &mut self,
        (member, declared): (Member, Span),
        name: &ast::Name,
    ) -> Option<PathResolution<'a>> {
        self.record_reference(name.span, declared);
        let id = match member {
            Member::State(id) => id,
            Member::Functions(signatures) => return Some(PathResolution::Functions(signatures)),
            Member::Invalid => return None,
        };
        self.check_effect(Effect::Reads, name.span)?;
        if matches!(self.frame.context, CodeContext::Initializer(current) if current <= id) {
            let error = Diagnostic::error(name.span, format!("`{name}` has no value yet"));
            let hint = "an initializer reads earlier variables of its model, and those of models with no rules";
            return self.fail_with_diagnostic(
                error.with_related(declared, "declared here").with_hint(hint),
            );
        }
        Some(PathResolution::Value(build::expression(
            Kind::State(id),
            self.globals.models.state[id].ty.clone(),
            name.span,
        )))
    }

    /// The locals, and the members of the enclosing model.
    fn list_names_in_scope(&self) -> impl Iterator<Item = &'a str> {
        let members = self
            .frame
            .model
            .into_iter()
            .flat_map(|model| self.globals.models.members[model].keys().copied());
        self.frame.list_names().chain(members)
    }

    fn diagnose_unknown_member(&self, owner: Qualifier, member: &ast::Name) -> Diagnostic {
        let (owner, known): (String, Vec<&str>) = match owner {
            Qualifier::Type(ty) => {
                (ty.to_string(), self.session.types.list_member_names(&ty).collect())
            }
            Qualifier::Model(model) => (
                self.globals.models.names.get_short_name(model.index()),
                self.globals.models.members[model].keys().copied().collect(),
            ),
            Qualifier::Library(name) => (
                name.to_owned(),
                find_library_class(name).map(|class| class.1.to_vec()).unwrap_or_default(),
            ),
        };
        let unknown = Diagnostic::error(member.span, format!("`{owner}` has no member `{member}`"));
        messages::add_suggestion(unknown, &member.text, known)
    }

    fn diagnose_unknown_name(&self, names: &[&ast::Name], hint: Option<&Type>) -> Diagnostic {
        let first = names[0];
        match (first.text.as_str(), hint) {
            ("Ok" | "Err", Some(ty)) => {
                return Diagnostic::error(first.span, format!("expected `{ty}`, found a `Result`"));
            }
            ("Ok" | "Err", None) => {
                let untyped = Diagnostic::error(
                    first.span,
                    format!("cannot infer the type of this `{first}`"),
                );
                return untyped.with_hint("declare it as a `Result<T, E>`");
            }
            ("this", _) => {
                let unknown = Diagnostic::error(first.span, "there is no `this` here");
                return unknown
                    .with_hint("an action has a receiver if its qualifier is a handle type");
            }
            _ => {}
        }
        let globals =
            [&self.globals.constants.names, &self.globals.types.names, &self.globals.models.names];
        let known = || {
            let hinted = hint
                .filter(|ty| !matches!(ty, Type::Struct(_)))
                .into_iter()
                .flat_map(|ty| self.session.types.list_member_names(ty));
            let globals =
                self.limit_suggestions(globals.iter().flat_map(|names| names.list_last_segments()));
            self.list_names_in_scope()
                .chain(hinted)
                .chain(globals)
                .chain(LIBRARY_CLASSES.map(|class| class.0))
        };
        // In `Namespace.Model.member`, any segment but the last may be misspelled.
        let owners = &names[..(names.len() - 1).max(1)];
        let misspelled =
            owners.iter().find(|name| messages::find_closest_name(&name.text, known()).is_some());
        let name = misspelled.unwrap_or(
            &owners[if first.text.starts_with(char::is_uppercase) { owners.len() - 1 } else { 0 }],
        );
        self.add_model_hint(
            messages::diagnose_unknown("name", &name.text, name.span, known()),
            &name.text,
        )
    }

    /// Whether `node` names a type, such as `Set<int>` in `Set<int>[2]`.
    pub(super) fn is_type_expression(&self, node: &ast::Expression) -> bool {
        match &node.kind {
            NodeKind::Generic { .. } => true,
            NodeKind::Name(name) if !self.is_value_name(name) => {
                find_builtin_type(&name.text).is_some()
                    || !self.globals.types.names.find_by_suffix(&[&name.text]).is_empty()
            }
            _ => false,
        }
    }

    pub(super) fn resolve_type_expression(&mut self, node: &'a ast::Expression) -> Option<Type> {
        let (target, arguments) = match &node.kind {
            NodeKind::Generic { target, arguments } => (&**target, &arguments[..]),
            _ => (node, &[][..]),
        };
        let Some(names) = as_dotted_path(target) else {
            return self.fail_with_message(node.span, "expected a type");
        };
        let parts: Vec<&str> = names.iter().map(|name| name.text.as_str()).collect();
        self.resolve_named_type(&parts, names[names.len() - 1].span, arguments)
    }

    /// If `name` is a member of some model, suggests its qualified name.
    fn add_model_hint(&self, unknown: Diagnostic, name: &str) -> Diagnostic {
        match self.globals.models.members.iter().position(|members| members.contains_key(name)) {
            Some(model) => {
                let qualified =
                    format!("{}.{name}", self.globals.models.names.get_short_name(model));
                let hints = vec![format!("access a model's member as `{qualified}`")];
                Diagnostic { hints, replacement: Some(qualified), ..unknown }
            }
            None => unknown,
        }
    }
}
