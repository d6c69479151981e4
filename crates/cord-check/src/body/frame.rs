//! The locals and name bindings of the body being checked.

use cord_model::ir::{BlockId, Expression, ExpressionKind, LocalId, ModelId, VariableId};
use cord_model::{Diagnostic, Span, Type};
use cord_syntax::ast;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::CodeContext;
use super::type_queries::strip_nullable;
use super::{BodyChecker, build};
use crate::messages::diagnose_duplicate;
use crate::reporter::Report;
use crate::symbols::SymbolKind;

#[derive(Default)]
pub(crate) struct Frame<'a> {
    pub context: CodeContext,
    pub return_kind: ReturnKind,
    /// The model whose members need no qualifier.
    pub model: Option<ModelId>,
    /// The enum whose members are being numbered.
    pub current_enum: Option<&'a str>,
    /// The text of statements with syntax errors, which may declare any name in it.
    pub unparsed: Vec<&'a str>,
    pub has_invalid_statements: bool,
    /// A function's `out` and `ref` parameters, with their declared types.
    pub(super) output_parameters: Vec<(LocalId, Type)>,
    /// The modifications of local structs and collections that no later code has read.
    unread_changes: Vec<(LocalId, Span)>,
    pub(super) blocks: Blocks,
    locals: Vec<Local>,
    /// The bindings of each name with their definition spans, innermost last.
    bindings: FxHashMap<&'a str, Vec<(Binding, Span)>>,
    /// The names in binding order.
    bound_names: Vec<&'a str>,
}

#[derive(Default)]
pub(super) struct Blocks {
    pub count: BlockId,
    pub breaks: Vec<BlockId>,
    pub continues: Vec<BlockId>,
    pub exited: FxHashSet<BlockId>,
}

#[derive(Clone, Default)]
pub(crate) enum ReturnKind {
    #[default]
    Void,
    Value(Type),
    /// A rule's result, which may contain `_`.
    RuleResult(LocalId, Type),
}

#[derive(Clone)]
pub(crate) enum Binding {
    Local(LocalId),
    Variable(VariableId, Type),
    Constant(Expression),
    /// The declaration has an error.
    Invalid,
}

struct Local {
    ty: Type,
    access: Access,
    is_used: bool,
    is_changed: bool,
}

/// The effect of assigning to a local.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Mutable,
    /// Assignment is an error. The text describes the local in that diagnostic.
    ReadOnly(&'static str),
    /// A rule's input. If it is assigned, the rule is checked again with a copy of it.
    Input,
    /// A rule's output. Assignment sets the value that the system must return.
    Output,
}

impl<'a> Frame<'a> {
    pub fn add_local(&mut self, ty: Type, access: Access) -> LocalId {
        self.locals.push(Local { ty, access, is_used: false, is_changed: false });
        LocalId(self.locals.len() - 1)
    }

    /// Reads a local that the script refers to by name, and marks it as used.
    pub(super) fn use_local(&mut self, local: LocalId, span: Span) -> Expression {
        self.locals[local].is_used = true;
        self.unread_changes.retain(|&(changed_local, _)| changed_local != local);
        self.read_local(local, span)
    }

    pub fn read_local(&self, local: LocalId, span: Span) -> Expression {
        build::expression(ExpressionKind::Local(local), self.locals[local].ty.clone(), span)
    }

    pub(super) fn mark_changed(&mut self, local: LocalId) -> Access {
        self.locals[local].is_changed = true;
        self.locals[local].access
    }

    /// Records that a statement modifies `variable` or a component of it.
    pub(super) fn record_change(&mut self, variable: &Expression) {
        let is_compound = !strip_nullable(&variable.ty).list_components().is_empty();
        if let (ExpressionKind::Local(local), true) = (&*variable.kind, is_compound) {
            self.unread_changes.push((*local, variable.span));
        }
    }

    /// The next iteration may read modifications of the first `locals_before` locals, which outlive
    /// the loop.
    pub(super) fn keep_loop_changes_live(&mut self, locals_before: usize) {
        self.unread_changes.retain(|&(local, _)| local.index() >= locals_before);
    }

    pub(super) fn local_count(&self) -> usize {
        self.locals.len()
    }

    pub(super) fn get_access(&self, local: LocalId) -> Access {
        self.locals[local].access
    }

    pub fn is_used(&self, local: LocalId) -> bool {
        self.locals[local].is_used
    }

    pub fn is_changed(&self, local: LocalId) -> bool {
        self.locals[local].is_changed
    }

    pub fn list_changed_inputs(&self) -> Vec<LocalId> {
        LocalId::range(self.locals.len())
            .filter(|&index| self.get_access(index) == Access::Input && self.is_changed(index))
            .collect()
    }

    pub fn bind_name(&mut self, name: &'a ast::Name, binding: Binding) {
        self.bindings.entry(&name.text).or_default().push((binding, name.span));
        self.bound_names.push(&name.text);
    }

    /// Returns the marker that [`Self::close_scope`] takes.
    pub fn open_scope(&self) -> usize {
        self.bound_names.len()
    }

    /// Unbinds the names that were bound since `scope` was opened.
    pub fn close_scope(&mut self, scope: usize) {
        for name in self.bound_names.drain(scope..) {
            self.bindings.get_mut(name).map(Vec::pop);
        }
    }

    pub fn bind_receiver(&mut self, local: LocalId) {
        self.bindings.entry("this").or_default().push((Binding::Local(local), Span::default()));
        self.bound_names.push("this");
    }

    pub fn find_binding(&self, name: &str) -> Option<&(Binding, Span)> {
        self.bindings.get(name)?.last()
    }

    pub(super) fn list_names(&self) -> impl Iterator<Item = &'a str> {
        self.bound_names.iter().copied()
    }

    /// Returns a leaf that can be duplicated: `value` itself, or a temporary that `prelude`
    /// assigns.
    pub(super) fn evaluate_once(
        &mut self,
        value: Expression,
        prelude: &mut Vec<Expression>,
    ) -> Expression {
        if build::is_leaf(&value) { value } else { self.store_temporary(value, prelude) }
    }

    /// Returns a new local, and appends its assignment to `prelude`.
    pub(super) fn store_temporary(
        &mut self,
        value: Expression,
        prelude: &mut Vec<Expression>,
    ) -> Expression {
        let local = self.add_local(value.ty.clone(), Access::ReadOnly("a temporary value"));
        let temporary = self.read_local(local, value.span);
        prelude.push(build::assign(temporary.clone(), value));
        temporary
    }
}

impl<'a> BodyChecker<'_, 'a> {
    /// Runs `check` in `context` with new locals, numbered from 0. Outer name bindings stay
    /// visible.
    pub fn with_frame<T>(&mut self, context: CodeContext, check: impl FnOnce(&mut Self) -> T) -> T {
        let locals = std::mem::take(&mut self.frame.locals);
        let context = std::mem::replace(&mut self.frame.context, context);
        let return_kind = std::mem::take(&mut self.frame.return_kind);
        self.frame.has_invalid_statements = false;
        let checked = self.with_scope(check);
        (self.frame.locals, self.frame.context, self.frame.return_kind) =
            (locals, context, return_kind);
        checked
    }

    /// Runs `check` in a nested scope.
    pub fn with_scope<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.frame.open_scope();
        let checked = check(self);
        self.frame.close_scope(scope);
        checked
    }

    /// Warns of modified copies that are never read. In C#, the modification would affect the
    /// original.
    pub(super) fn report_dead_stores(&mut self) {
        let changes = std::mem::take(&mut self.frame.unread_changes);
        if self.frame.has_invalid_statements {
            return;
        }
        for (_, span) in changes {
            let message =
                format!("this change is lost, as `{}` is not read again", self.get_text(span));
            let hint = "a local or a parameter is a copy: store it back, or pass it by `ref`";
            self.report_diagnostic(Diagnostic::warning(span, message).with_hint(hint));
        }
    }

    pub fn declare_parameter(&mut self, parameter: &'a ast::Parameter, local: LocalId) {
        let (name, declaration_span) = (&parameter.name, parameter.span);
        self.record_definition(SymbolKind::Parameter, name, declaration_span, None, |this| {
            this.get_single_line_text(declaration_span, name.span)
        });
        self.bind_unique_name("parameter", name, Binding::Local(local));
    }

    /// `ty` is `None` if the declaration has an error; uses of `name` then report nothing.
    pub(super) fn declare_local(
        &mut self,
        name: &'a ast::Name,
        ty: Option<Type>,
        access: Access,
    ) -> Option<LocalId> {
        if let Some(ty) = &ty {
            self.record_definition(SymbolKind::Variable, name, name.span, None, |_| {
                format!("{ty} {name}")
            });
        }
        let local = ty.map(|ty| self.frame.add_local(ty, access));
        self.bind_unique_name("variable", name, local.map_or(Binding::Invalid, Binding::Local));
        local
    }

    /// As in C#, a local may shadow a model's member but not another local.
    fn bind_unique_name(&mut self, description: &str, name: &'a ast::Name, binding: Binding) {
        if name.text == "_" {
            return;
        }
        if let Some(&(Binding::Local(_), first)) = self.frame.find_binding(&name.text) {
            self.report_diagnostic(diagnose_duplicate(description, &name.text, name.span, first));
        }
        self.frame.bind_name(name, binding);
    }
}
