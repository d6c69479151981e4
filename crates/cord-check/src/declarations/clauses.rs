//! Checks the clauses of interfaces and configs, and interns the actions that they declare.

use cord_model::ir::{Body, Constraint, ConstraintId, ContextAction, LocalId};
use cord_model::{Action, ActionId, ActionKind, Diagnostic, Mode, Parameter, Span, Type};
use cord_syntax::ast::{self, TypeKind};
use rustc_hash::FxHashMap;

use super::Globals;
use super::actions::{Actions, get_mode_keyword, lower_mode};
use crate::body::{Access, BodyChecker, CodeContext};
use crate::messages::{self, diagnose_duplicate};
use crate::namespace::{Segments, collect_segments, is_suffix_match};
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use crate::symbols::SymbolKind;

/// Checks one interface or config. It is the only checker that writes the action table.
pub(super) struct ClauseChecker<'d, 'a> {
    pub actions: &'d mut Actions<'a>,
    pub body: BodyChecker<'d, 'a>,
}

impl<'a> Report<'a> for ClauseChecker<'_, 'a> {
    fn reporter(&self) -> &Reporter<'a> {
        self.body.reporter()
    }

    fn reporter_mut(&mut self) -> &mut Reporter<'a> {
        self.body.reporter_mut()
    }

    fn is_suppressed(&mut self, name: &str) -> bool {
        self.body.is_suppressed(name)
    }
}

pub(super) fn resolve_interfaces<'a>(
    actions: &mut Actions<'a>,
    globals: &Globals<'a>,
    session: &mut Session<'a>,
) {
    actions.add_action(Action::built_in(ActionKind::Wait), Vec::new(), "wait", Span::default());
    for id in 0..actions.interfaces.len() {
        let (interface, _) = actions.interfaces[id];
        let (owner, unit) =
            (collect_segments(&interface.name.parts), actions.interface_names.entries[id].unit);
        let mut checker =
            ClauseChecker { actions, body: BodyChecker::new(globals, session, unit, &owner) };
        let mut seen = FxHashMap::default();
        let check_member =
            |action| Some((action, checker.check_action_declaration(action, &owner, &mut seen)?));
        actions.interfaces[id].1 = interface.actions.iter().filter_map(check_member).collect();
    }
}

impl<'a> ClauseChecker<'_, 'a> {
    /// `action all T`.
    pub(super) fn import_actions(
        &mut self,
        ty: &'a ast::Type,
        visibility: Option<ast::Visibility>,
    ) -> Option<Vec<ContextAction>> {
        let TypeKind::Named { path, .. } = &ty.kind else {
            return self.fail_with_message(ty.span, "`action all` takes the name of an interface");
        };
        let (node, span) = (collect_segments(&path.parts), path.last().span);
        let id =
            self.body.resolve_entry(&self.actions.interface_names, "interface", &node, span)?;
        let is_visible = |action: &ast::Action| match action
            .modifiers
            .visibility
            .map(|span| self.get_text(span))
        {
            Some("private") => visibility.is_none(),
            Some("internal") => visibility != Some(ast::Visibility::Public),
            _ => true,
        };
        let members = self.actions.interfaces[id].1.iter();
        Some(
            members
                .filter(|(action, _)| is_visible(action))
                .map(|(_, member)| member.clone())
                .collect(),
        )
    }

    /// `seen` holds the actions that this config or interface has declared so far.
    pub(super) fn check_action_declaration(
        &mut self,
        declared: &'a ast::Action,
        interface: &[&'a str],
        seen: &mut FxHashMap<ActionId, Span>,
    ) -> Option<ContextAction> {
        let Some(path) = get_action_path(declared) else {
            return self.fail_with_message(declared.result.span, "this action has no name");
        };
        let name = path.last();
        let mut qualifier = collect_segments(path.qualifier());
        if declared.name.is_none() {
            qualifier.clear();
        } else if qualifier.is_empty() {
            qualifier = interface.to_vec();
        }
        let Some(action) = self.resolve_action_signature(declared, &qualifier, name) else {
            self.reporter_mut().suppress_name(&name.text);
            return None;
        };
        let id = self.intern_action(action, qualifier, name, declared.span)?;
        self.actions.record_action_reference(&mut self.body, path.qualifier(), name.span, id);
        if declared.modifiers.exclude.is_none()
            && let Some(first) = seen.insert(id, name.span)
        {
            self.report_diagnostic(diagnose_duplicate("action", &name.text, name.span, first));
        }
        let within = declared.within.as_ref();
        let timeout = within.and_then(|time| {
            self.body.evaluate_integer_constant(time, 1..=u64::MAX.into(), "a timeout")
        });
        let (constraint, timeout) = (
            self.check_action_constraint(declared, id),
            timeout.map(|milliseconds| milliseconds as u64),
        );
        Some(ContextAction { action: id, constraint, timeout, span: name.span })
    }

    fn resolve_action_signature(
        &mut self,
        declared: &'a ast::Action,
        qualifier: &[&str],
        name: &'a ast::Name,
    ) -> Option<Action> {
        let result = self.body.resolve_type_or_void(&declared.result);
        let is_event = declared.modifiers.event.is_some();
        let mut parameters =
            self.check_each(declared.parameters.iter().enumerate(), |this, (index, parameter)| {
                let ast::Parameter { name, .. } = parameter;
                let earlier =
                    declared.parameters[..index].iter().find(|other| other.name.text == name.text);
                let (ty, mode) =
                    (this.body.resolve_type(&parameter.ty)?, lower_mode(parameter.mode));
                if let Some(earlier) = earlier {
                    return this.fail_with_diagnostic(diagnose_duplicate(
                        "parameter",
                        &name.text,
                        name.span,
                        earlier.name.span,
                    ));
                } else if is_event && mode != Mode::In {
                    let message = format!(
                        "an event's parameter cannot be `{}`",
                        get_mode_keyword(mode).trim()
                    );
                    return this.fail_with_message(parameter.span, message);
                } else if mode == Mode::Move && !contains_handle(&ty) {
                    let message = format!("`move` consumes a handle, and `{ty}` contains none");
                    return this.fail_with_message(parameter.span, message);
                } else if name.text == "this" && (index > 0 || !matches!(ty, Type::Handle(_))) {
                    return this.fail_with_message(
                        name.span,
                        "only a first parameter of a handle type can be `this`",
                    );
                }
                Some(Parameter { name: name.text.as_str().into(), ty, mode })
            })?;
        let result = result?;
        let kind = match (&declared.name, &result) {
            (Some(_), Type::Void) if is_event => ActionKind::Event,
            _ if is_event => {
                return self.fail_with_message(declared.result.span, "an event's type is `void`");
            }
            (Some(_), _) => ActionKind::Call,
            (None, Type::Handle(_)) => ActionKind::Constructor,
            (None, _) => {
                let message = format!("`{result}` is not a handle type, so it has no constructor");
                return self.fail_with_hint(
                    name.span,
                    message,
                    "an action is written `action T Name(…)`",
                );
            }
        };
        let types = &self.body.globals.types;
        let found = self.body.find_entries(&types.names, qualifier, name.span.file);
        if let &[owner] = &found[..]
            && types.is_handle(owner)
            && declared.modifiers.is_static.is_none()
            && parameters.first().is_none_or(|first| &*first.name != "this")
        {
            self.depend_on(types.names.entries[owner].unit);
            let ty = self.body.resolve_declared_type(owner, name.span)?;
            parameters.insert(0, Parameter { name: "this".into(), ty, mode: Mode::In });
        }
        let ordered_by = match &declared.ordered_by[..] {
            [] => None,
            [key, ..] if !is_event => {
                self.fail_with_message(key.span, "only events have `ordered by`")
            }
            [_, second, ..] => {
                self.fail_with_message(second.span, "`ordered by` takes one parameter")
            }
            [key] => {
                let names = || parameters.iter().map(|parameter| &*parameter.name);
                let declaration =
                    declared.parameters.iter().find(|parameter| parameter.name.text == key.text);
                declaration
                    .into_iter()
                    .for_each(|parameter| self.record_reference(key.span, parameter.name.span));
                let index = names().position(|name| name == key.text);
                index.or_else(|| {
                    self.fail_with_diagnostic(messages::diagnose_unknown(
                        "parameter",
                        &key.text,
                        key.span,
                        names(),
                    ))
                })
            }
        };
        let (qualifier, name) =
            (qualifier.last().copied().unwrap_or_default().into(), name.text.as_str().into());
        Some(Action { kind, qualifier, name, parameters, result, ordered_by })
    }

    /// Returns the id of the action that `action` redeclares, or adds it to the table.
    fn intern_action(
        &mut self,
        mut action: Action,
        qualifier: Segments<'a>,
        name: &'a ast::Name,
        declaration_span: Span,
    ) -> Option<ActionId> {
        let is_constructor = |action: &Action| action.kind == ActionKind::Constructor;
        let same = self.actions.find_by_path(&qualifier, &name.text).into_iter().find(|&id| {
            let earlier = self.actions.get_action(id);
            id != Actions::WAIT
                && earlier.qualifier.is_empty() == qualifier.is_empty()
                && is_constructor(earlier) == is_constructor(&action)
                && (!is_constructor(earlier) || earlier.result == action.result)
                && earlier
                    .parameters
                    .iter()
                    .map(|parameter| &parameter.ty)
                    .eq(action.parameters.iter().map(|parameter| &parameter.ty))
        });
        let Some(id) = same else {
            let id = ActionId(self.actions.definitions.len() as u32);
            let last = &qualifier[qualifier.len().saturating_sub(1)..];
            let candidates = self.actions.find_by_path(last, &name.text);
            if candidates.iter().any(|other| {
                !is_suffix_match(&self.actions.origins[other.0 as usize].0, &qualifier)
            }) {
                action.qualifier = qualifier.join(".").into();
            }
            let kind = action.kind;
            self.actions.add_action(action, qualifier, &name.text, name.span);
            // A constructor's name is a use of its type.
            if kind != ActionKind::Constructor {
                let kind =
                    if kind == ActionKind::Event { SymbolKind::Event } else { SymbolKind::Action };
                self.record_definition(kind, name, declaration_span, None, |this| {
                    format!("action {}", this.actions.format_signature(id))
                });
            }
            return Some(id);
        };
        let earlier = &mut self.actions.definitions[id.0 as usize];
        let direction =
            |parameter: &Parameter| (parameter.mode.is_input(), parameter.mode.is_output());
        let is_compatible = (earlier.kind, &earlier.result) == (action.kind, &action.result)
            && earlier.parameters.iter().map(direction).eq(action.parameters.iter().map(direction))
            && earlier
                .ordered_by
                .zip(action.ordered_by)
                .is_none_or(|(first, second)| first == second);
        if !is_compatible {
            let message = format!("action `{name}` differs from its earlier declaration");
            return self.fail_with_diagnostic(
                self.actions.label_declarations(Diagnostic::error(name.span, message), &[id]),
            );
        }
        earlier.ordered_by = earlier.ordered_by.or(action.ordered_by);
        for (earlier, later) in earlier.parameters.iter_mut().zip(action.parameters) {
            if later.mode == Mode::Move {
                earlier.mode = Mode::Move;
            }
        }
        Some(id)
    }

    fn check_action_constraint(
        &mut self,
        declared: &'a ast::Action,
        id: ActionId,
    ) -> Option<ConstraintId> {
        let domains = || {
            declared
                .parameters
                .iter()
                .filter_map(|parameter| Some((&parameter.name, parameter.domain.as_ref()?)))
        };
        let is_constrained = declared.constraint.is_some() || domains().next().is_some();
        if !is_constrained && !self.is_recording_symbols() {
            return None;
        }
        let parameters = self.actions.get_action(id).parameters.clone();
        let constraint = self.body.with_frame(CodeContext::Embedded, |this| {
            let implicit_count = parameters.len() - declared.parameters.len();
            for (index, parameter) in parameters.iter().enumerate() {
                let local =
                    this.frame.add_local(parameter.ty.clone(), Access::ReadOnly("a parameter"));
                match index.checked_sub(implicit_count) {
                    Some(index) => this.declare_parameter(&declared.parameters[index], local),
                    None => this.frame.bind_receiver(local),
                }
            }
            let statements = this.check_constraint(domains(), declared.constraint.as_ref());
            let is_read = |(index, parameter): (usize, &Parameter)| {
                parameter.mode == Mode::Out && this.frame.is_used(LocalId(index))
            };
            let reads_outputs = parameters.iter().enumerate().any(is_read);
            Constraint { body: Body { statements, span: declared.span }, reads_outputs }
        });
        is_constrained.then(|| {
            self.actions.constraints.push(constraint);
            ConstraintId(self.actions.constraints.len() - 1)
        })
    }
}

fn contains_handle(ty: &Type) -> bool {
    matches!(ty, Type::Handle(_)) || ty.list_components().into_iter().any(contains_handle)
}

/// A constructor's name is the name of its type.
fn get_action_path(declared: &ast::Action) -> Option<&ast::Path> {
    match (&declared.name, &declared.result.kind) {
        (Some(path), _) | (None, TypeKind::Named { path, .. }) => Some(path),
        _ => None,
    }
}
