//! Invocations of actions and machines.

use cord_model::ir::{Invocation, MachineId, Pattern, Phase, TypedBehavior, TypedBehaviorKind};
use cord_model::{ActionId, ActionKind, Diagnostic, Mode, Type};
use cord_syntax::ast;

use super::MachineChecker;
use crate::body::{Binding, BodyChecker, CodeContext, PatternRole, build};
use crate::declarations::{Actions, get_mode_keyword};
use crate::messages::{self, format_arity_error};
use crate::namespace::collect_segments;
use crate::reporter::Report;

/// The components of an invocation's target.
struct Target<'a> {
    /// `x` or `_` in `x.Poke` and `new x.Lamp`.
    receiver: Option<&'a ast::Name>,
    qualifier: &'a [ast::Name],
    name: &'a ast::Name,
}

impl<'a> MachineChecker<'_, 'a> {
    pub(super) fn check_invocation(
        &mut self,
        node: &'a ast::Invocation,
    ) -> Option<TypedBehaviorKind> {
        let target = self.split_target(node);
        let actions = self.find_available_actions(node, &target);
        if let Some(machine) = self.find_machine(node) {
            if actions.is_empty() {
                return self.check_machine_invocation(machine, node);
            } else if machine != self.id {
                let name = target.name;
                let warning = Diagnostic::warning(
                    name.span,
                    format!("`{name}` resolves to the action, not the machine"),
                );
                let warning = warning.with_related(
                    self.declarations.machines.names.entries[machine].span,
                    "the machine",
                );
                self.report_diagnostic(
                    warning.with_hint("to invoke the machine, give it another name"),
                );
            }
        }
        let mut invocations = self.resolve_overloads(node, &target, actions)?;
        if invocations.len() == 1 {
            return invocations.pop().map(TypedBehaviorKind::Action);
        }
        let create_behavior = |invocation| TypedBehavior {
            kind: TypedBehaviorKind::Action(invocation),
            span: node.span,
        };
        Some(TypedBehaviorKind::Union(invocations.into_iter().map(create_behavior).collect()))
    }

    /// Without arguments, a name denotes all of its overloads.
    pub(super) fn check_action_pattern(
        &mut self,
        node: &'a ast::Invocation,
    ) -> Option<Vec<Invocation>> {
        let target = self.split_target(node);
        let actions = self.find_available_actions(node, &target);
        if actions.is_empty() && self.find_machine(node).is_some() {
            let name = target.name;
            return self.fail_with_message(
                name.span,
                format!("`{name}` is a machine, but an action is expected here"),
            );
        }
        self.resolve_overloads(node, &target, actions)
    }

    pub(super) fn check_single_action(&mut self, node: &'a ast::Invocation) -> Option<Invocation> {
        match <[_; 1]>::try_from(self.check_action_pattern(node)?) {
            Ok([only]) => Some(only),
            Err(overloads) => self.fail_ambiguous_action(node.target.last(), &overloads),
        }
    }

    fn split_target(&self, node: &'a ast::Invocation) -> Target<'a> {
        let (name, qualifier) = (node.target.last(), node.target.qualifier());
        let is_variable = |first: &ast::Name| {
            matches!(
                self.body.frame.find_binding(&first.text),
                Some((Binding::Variable(..) | Binding::Invalid, _))
            )
        };
        match qualifier {
            [first, rest @ ..] if first.text == "_" || is_variable(first) => {
                Target { receiver: Some(first), qualifier: rest, name }
            }
            _ => Target { receiver: None, qualifier, name },
        }
    }

    fn find_actions(&self, node: &ast::Invocation, target: &Target) -> Vec<ActionId> {
        let qualifier = if node.is_new { &[] } else { target.qualifier };
        self.declarations.actions.find_by_path(&collect_segments(qualifier), &target.name.text)
    }

    /// The actions of the machine's configs that `target` names.
    fn find_available_actions(&self, node: &ast::Invocation, target: &Target) -> Vec<ActionId> {
        let available = &self.merged_config.actions;
        let candidates = self.declarations.actions.find_by_name(&target.name.text);
        let is_unqualified = target.qualifier.is_empty();
        // Iterate over the smaller set: in a large project, many actions may share a name.
        let mut actions: Vec<ActionId> = if is_unqualified && available.len() < candidates.len() {
            available
                .iter()
                .copied()
                .filter(|action| candidates.binary_search(action).is_ok())
                .collect()
        } else {
            self.find_actions(node, target)
                .into_iter()
                .filter(|action| available.contains(action))
                .collect()
        };
        actions.sort_unstable();
        let is_wait = is_unqualified && candidates.first() == Some(&Actions::WAIT);
        if actions.is_empty() && is_wait { vec![Actions::WAIT] } else { actions }
    }

    fn find_machine(&self, node: &ast::Invocation) -> Option<MachineId> {
        match &node.target.parts[..] {
            [name] if !node.is_new => self
                .declarations
                .machines
                .names
                .find_by_suffix(&[&name.text])
                .first()
                .copied()
                .map(MachineId),
            _ => None,
        }
    }

    fn check_machine_invocation(
        &mut self,
        machine: MachineId,
        node: &'a ast::Invocation,
    ) -> Option<TypedBehaviorKind> {
        let (name, declared) =
            (node.target.last(), self.declarations.machines.declarations[machine]);
        self.record_machine_use(machine, name.span, true);
        self.record_reference(name.span, declared.name.span);
        let error = |span, message: String| {
            Diagnostic::error(span, message).with_related(declared.name.span, "declared here")
        };
        let count = declared.parameters.len();
        let mut values: Vec<_> = match &node.arguments {
            Some(arguments) if arguments.len() != count => {
                return self.fail_with_diagnostic(error(
                    node.span,
                    format_arity_error(&name.text, count, arguments.len()),
                ));
            }
            Some(arguments) => self.body.check_each(arguments, |this, argument| {
                this.expect_positional_argument(argument).map(Some)
            })?,
            None => vec![None; count],
        };
        match (&node.result, &declared.result) {
            _ if node.phase.is_some() => {
                return self.fail_with_diagnostic(error(
                    node.span,
                    format!("`{name}` is a machine, not one step"),
                ));
            }
            (Some(result), None) => {
                return self.fail_with_diagnostic(error(
                    result.span,
                    format!("machine `{name}` has no result"),
                ));
            }
            (result, Some(_)) => values.push(result.as_ref()),
            (None, None) => {}
        }
        let types = self.declarations.machines.signatures[machine].clone();
        let patterns = self.body.with_frame(CodeContext::Argument, |this| {
            this.check_each(values.into_iter().zip(types), |this, (value, ty)| match value {
                Some(value) => this.check_pattern(value, &ty?, PatternRole::Argument),
                None => Some(build::wildcard(&ty?, node.span)),
            })
        });
        Some(TypedBehaviorKind::Machine(machine, patterns?))
    }

    fn resolve_overloads(
        &mut self,
        node: &'a ast::Invocation,
        target: &Target<'a>,
        mut actions: Vec<ActionId>,
    ) -> Option<Vec<Invocation>> {
        let name = target.name;
        if actions.is_empty() {
            if self.merged_config.is_incomplete {
                return None;
            }
            return self
                .fail_undeclared(&name.text, |this| this.diagnose_unknown_action(node, target));
        }
        let all_actions = actions.clone();
        if actions.len() > 1 {
            actions.retain(|&action| self.match_parameters(node, target, action).is_ok());
        }
        let mut applicable = Vec::new();
        for &action in &actions {
            let check = |this: &mut Self| this.check_action_invocation(node, target, action);
            applicable.extend(if actions.len() == 1 {
                Some(check(self)?)
            } else {
                self.check_speculatively(check)
            });
        }
        if applicable.len() > 1
            && let Some(arguments) = &node.arguments
        {
            // As in C#, the overload that needs the fewest conversions wins.
            let infer_argument_type = |argument: &'a ast::Argument| {
                self.body
                    .check_speculatively(|this| this.infer_expression(&argument.value, None))
                    .map(|value| value.ty)
            };
            let types: Vec<_> = arguments.iter().map(infer_argument_type).collect();
            let count_exact_types = |invocation: &Invocation| {
                let listed = invocation.patterns.iter().skip(
                    self.declarations.actions.get_action(invocation.action).has_receiver().into(),
                );
                listed.zip(&types).filter(|(pattern, ty)| ty.as_ref() == Some(&pattern.ty)).count()
            };
            let best_score = applicable.iter().map(count_exact_types).max();
            applicable.retain(|invocation| Some(count_exact_types(invocation)) == best_score);
        }
        let Some(first) = applicable.first() else {
            let mismatch =
                Diagnostic::error(node.span, format!("these arguments match no action `{name}`"));
            return self.fail_with_diagnostic(
                self.declarations.actions.label_declarations(mismatch, &all_actions),
            );
        };
        let qualifier = |invocation: &Invocation| {
            &self.declarations.actions.get_action(invocation.action).qualifier
        };
        let has_one_qualifier =
            applicable.iter().all(|invocation| qualifier(invocation) == qualifier(first));
        if applicable.len() > 1 && (node.arguments.is_some() || !has_one_qualifier) {
            return self.fail_ambiguous_action(name, &applicable);
        }
        if node.is_new && self.is_recording_symbols() {
            self.body
                .check_speculatively(|this| this.resolve_named_type(&[&name.text], name.span, &[]));
        }
        self.declarations.actions.record_action_reference(
            &mut self.body,
            target.qualifier,
            name.span,
            first.action,
        );
        Some(applicable)
    }

    fn fail_ambiguous_action<T>(
        &mut self,
        name: &ast::Name,
        applicable: &[Invocation],
    ) -> Option<T> {
        let actions: Vec<_> = applicable.iter().map(|invocation| invocation.action).collect();
        let ambiguous = Diagnostic::error(name.span, format!("action `{name}` is ambiguous"));
        let hint = "write its qualifier, or arguments that only one of them takes";
        self.fail_with_diagnostic(
            self.declarations.actions.label_declarations(ambiguous, &actions).with_hint(hint),
        )
    }

    fn diagnose_unknown_action(&self, node: &ast::Invocation, target: &Target) -> Diagnostic {
        let name = target.name;
        let unavailable = self.find_actions(node, target);
        if !unavailable.is_empty() {
            let message = format!("action `{name}` is not in this machine's configs");
            return self
                .declarations
                .actions
                .label_declarations(Diagnostic::error(name.span, message), &unavailable);
        }
        let context = &self.merged_config.context;
        let actions = context
            .actions
            .iter()
            .map(|entry| &*self.declarations.actions.get_action(entry.action).name);
        let may_be_machine = node.target.parts.len() == 1 && node.phase.is_none() && !node.is_new;
        let description = if may_be_machine { "action or machine" } else { "action" };
        let unknown =
            Diagnostic::error(name.span, format!("unknown {description} `{}`", node.target));
        let current_machine = &self.declarations.machines.declarations[self.id].name.text;
        let machines = self
            .limit_suggestions(self.declarations.machines.names.list_last_segments())
            .filter(|machine| may_be_machine && machine != current_machine);
        let unknown = self
            .declarations
            .actions
            .label_declarations(unknown, &self.declarations.actions.find_by_path(&[], &name.text));
        messages::add_suggestion(
            unknown,
            &name.text,
            actions.chain(machines.map(|machine| -> &str { machine })),
        )
    }

    /// The index of the parameter for each argument, or the error if the invocation does not match
    /// action `id`.
    fn match_parameters(
        &self,
        node: &ast::Invocation,
        target: &Target,
        id: ActionId,
    ) -> Result<Vec<usize>, Diagnostic> {
        let (action, name) = (self.declarations.actions.get_action(id), target.name);
        let fail = |span, message: String| {
            Err(self
                .declarations
                .actions
                .label_declarations(Diagnostic::error(span, message), &[id]))
        };
        let is_constructor = action.kind == ActionKind::Constructor;
        match (node.phase, &node.result, target.receiver) {
            _ if node.is_new && !is_constructor => {
                return fail(name.span, format!("`{name}` is not a constructor"));
            }
            _ if is_constructor && !node.is_new => {
                return fail(name.span, format!("a constructor is invoked as `new {name}`"));
            }
            (Some(ast::Phase::Event), ..) if action.kind != ActionKind::Event => {
                return fail(name.span, format!("`{name}` is not an event"));
            }
            (Some(ast::Phase::Call | ast::Phase::Return), ..) if !action.kind.has_return() => {
                return fail(name.span, format!("`{name}` is one step, with no call and return"));
            }
            (_, Some(result), _) if action.result == Type::Void => {
                return fail(result.span, format!("`{name}` has no result"));
            }
            (Some(ast::Phase::Call), Some(result), _) => {
                return fail(
                    result.span,
                    "the result belongs to the return, not to the call".into(),
                );
            }
            (_, Some(result), Some(_)) if is_constructor => {
                return fail(result.span, "the new handle is named twice".into());
            }
            (.., Some(receiver)) if !is_constructor && !action.has_receiver() => {
                let hint =
                    "an action has one if it is not `static` and its qualifier is a `handle`";
                return fail(receiver.span, format!("`{name}` has no receiver"))
                    .map_err(|error| error.with_hint(hint));
            }
            _ => {}
        }
        let Some(arguments) = &node.arguments else { return Ok(Vec::new()) };
        let mut positions: Vec<_> =
            (action.has_receiver().into()..action.parameters.len()).collect();
        let count = positions.len();
        if arguments.len() != count {
            positions.retain(|&index| match node.phase {
                Some(ast::Phase::Call) => action.parameters[index].mode.is_input(),
                Some(ast::Phase::Return) => action.parameters[index].mode.is_output(),
                _ => true,
            });
        }
        if arguments.len() != positions.len() {
            return fail(node.span, format_arity_error(&name.text, count, arguments.len()));
        }
        for (argument, parameter) in
            arguments.iter().zip(positions.iter().map(|&index| &action.parameters[index]))
        {
            let keyword = get_mode_keyword(parameter.mode).trim();
            let message = match (argument.mode, parameter.mode) {
                (ast::Mode::Out, Mode::Out) | (ast::Mode::Ref, Mode::Ref) => continue,
                (ast::Mode::In, Mode::In | Mode::Move) | (ast::Mode::Move, Mode::Move) => continue,
                (ast::Mode::In, _) if matches!(argument.value.kind, ast::ExpressionKind::Any) => {
                    continue;
                }
                (_, Mode::In | Mode::Move) => {
                    format!("`{}` is an input, and takes no modifier", parameter.name)
                }
                _ => format!("write `{keyword}` before the argument for `{}`", parameter.name),
            };
            return fail(argument.value.span, message);
        }
        Ok(positions)
    }

    fn check_action_invocation(
        &mut self,
        node: &'a ast::Invocation,
        target: &Target<'a>,
        id: ActionId,
    ) -> Option<Invocation> {
        let positions = self
            .match_parameters(node, target, id)
            .map_or_else(|mismatch| self.fail_with_diagnostic(mismatch), Some)?;
        let (action, span) = (self.declarations.actions.get_action(id), node.span);
        let types = action.parameters.iter().map(|parameter| &parameter.ty).chain([&action.result]);
        let mut patterns: Vec<Pattern> = types.map(|ty| build::wildcard(ty, span)).collect();
        let result = patterns.len() - 1;
        let values = self
            .body
            .check_each(node.arguments.iter().flatten(), BodyChecker::expect_positional_argument)?;
        let arguments = positions
            .into_iter()
            .zip(values)
            .chain(node.result.iter().map(|value| (result, value)));
        self.body.with_frame(CodeContext::Argument, |this| {
            this.check_each(arguments, |this, (index, value)| {
                patterns[index] =
                    this.check_pattern(value, &patterns[index].ty, PatternRole::Argument)?;
                Some(())
            })?;
            if let Some(receiver) = target.receiver.filter(|receiver| receiver.text != "_") {
                let index = if node.is_new { result } else { 0 };
                let value = this.read_variable(receiver)?;
                patterns[index] =
                    this.convert_to_pattern(value, &patterns[index].ty, PatternRole::Argument)?;
            }
            Some(())
        })?;
        let phase = match node.phase {
            Some(ast::Phase::Call) => Phase::Call,
            Some(ast::Phase::Return) => Phase::Return,
            Some(ast::Phase::Event) | None => Phase::Whole,
        };
        if id == Actions::WAIT
            && let Some(units) = build::as_integer_pattern(&patterns[0])
            && units < 1
        {
            return self.fail_with_message(
                patterns[0].span,
                format!("a wait must be at least 1, not {units}"),
            );
        }
        Some(Invocation { action: id, phase, patterns, span })
    }
}
