//! Compiles the data for inferring a choice from an observation. See [`ChoiceStatement`].

use cord_model::Type;
use cord_model::ir::{Expression, ExpressionKind, LocalId, Pattern, PatternKind, Statement};

use super::Compiler;
use super::expression::is_plain_enum;
use crate::interpreter::{ChoiceStatement, Closure, OutputShape};
use crate::values::{Word, has_handles};

impl Compiler<'_> {
    /// Returns `None` unless `statement` is `choose`, or assigns the result of `Choice.Some` to a
    /// local.
    pub(super) fn compile_choice(&mut self, statement: &Statement) -> Option<ChoiceStatement> {
        let (local, value) = match statement {
            &Statement::Choose(local, ref pattern) => {
                let (ty, span, matcher) =
                    (pattern.ty.clone(), pattern.span, self.compile_matcher(pattern));
                let is_unconstrained = matcher.is_any();
                let is_allowed: Closure<bool> = Box::new(move |interpreter| {
                    interpreter
                        .get_local(local.index())
                        .and_then(|word| matcher.matches(interpreter, word))
                });
                return Some(ChoiceStatement {
                    local: local.index(),
                    ty,
                    span,
                    is_unconstrained,
                    is_allowed,
                });
            }
            Statement::SetOutput(local, Pattern { kind: PatternKind::Value(value), .. }) => {
                (*local, value)
            }
            Statement::Evaluate(Expression { kind, .. }) => {
                let ExpressionKind::Assign(target, value) = &**kind else { return None };
                let ExpressionKind::Local(local) = *target.kind else { return None };
                (local, value)
            }
            _ => return None,
        };
        let &ExpressionKind::Choice(parameter, ref condition) = &*value.kind else { return None };
        let condition = self.compile_expression(condition);
        let is_allowed: Closure<bool> = Box::new(move |interpreter| {
            let word = interpreter.get_local(local.index())?;
            interpreter.set_local(parameter.index(), word);
            Ok(condition(interpreter)? != 0)
        });
        Some(ChoiceStatement {
            local: local.index(),
            ty: value.ty.clone(),
            span: value.span,
            is_unconstrained: false,
            is_allowed,
        })
    }

    /// Compiles the shape of `pattern`, which is assigned to the output `local`.
    pub(super) fn compile_output_shape(
        &mut self,
        local: LocalId,
        pattern: &Pattern,
    ) -> OutputShape {
        let (variant, parts) = match &pattern.kind {
            PatternKind::Value(value) => return self.compile_value_shape(local, value),
            PatternKind::Conditional(condition, then, otherwise) => {
                let branches =
                    [then, otherwise].map(|branch| self.compile_output_shape(local, branch));
                return self.create_conditional_shape(condition, branches);
            }
            PatternKind::Parts(parts) => (None, parts),
            PatternKind::Variant(position, parts) => (Some(*position), parts),
            _ => return OutputShape::Leaf(Vec::new()),
        };
        let parts = parts.iter().map(|part| self.compile_output_shape(local, part)).collect();
        create_list_shape(&pattern.ty, variant, parts)
    }

    fn compile_value_shape(&mut self, local: LocalId, value: &Expression) -> OutputShape {
        let (variant, parts) = match &*value.kind {
            ExpressionKind::Conditional(condition, then, otherwise) => {
                let branches =
                    [then, otherwise].map(|branch| self.compile_value_shape(local, branch));
                return self.create_conditional_shape(condition, branches);
            }
            ExpressionKind::Build(parts) => (None, parts),
            ExpressionKind::Variant(position, parts) => (Some(*position), parts),
            _ if has_handles(&value.ty) => return OutputShape::Leaf(Vec::new()),
            _ => {
                let kind = Box::new(ExpressionKind::Local(local));
                let output = Expression { kind, ty: value.ty.clone(), span: value.span };
                let guards =
                    self.compile_if_pure(|compiler| compiler.compile_equality(value, &output));
                return OutputShape::Leaf(guards.unwrap_or_default());
            }
        };
        let parts = crate::with_stack(|| {
            parts.iter().map(|part| self.compile_value_shape(local, part)).collect()
        });
        create_list_shape(&value.ty, variant, parts)
    }

    fn create_conditional_shape(
        &mut self,
        condition: &Expression,
        branches: [OutputShape; 2],
    ) -> OutputShape {
        match self.compile_if_pure(|compiler| compiler.compile_expression(condition)) {
            Some(condition) => OutputShape::Conditional(condition, branches.into()),
            None => OutputShape::Leaf(Vec::new()),
        }
    }

    /// Runs `compile`. Returns `None` if the compiled code assigns anything, and so must not run
    /// twice.
    pub(super) fn compile_if_pure<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outer_footprint = std::mem::take(&mut self.footprint);
        let compiled = compile(self);
        let footprint = std::mem::replace(&mut self.footprint, outer_footprint);
        (!footprint.writes_state && footprint.assigned_locals.is_empty()).then_some(compiled)
    }

    /// Returns the locals that `statement` reads and does not assign.
    pub fn find_free_locals(&mut self, statement: &Statement) -> Vec<usize> {
        let (mut locals, _, footprint) = self.compile_in_new_frame(|compiler| {
            compiler.compile_block(std::slice::from_ref(statement));
            std::mem::take(&mut compiler.referenced_locals)
        });
        locals.retain(|local| !footprint.assigned_locals.contains(local));
        locals
    }
}

fn create_list_shape(ty: &Type, variant: Option<usize>, parts: Vec<OutputShape>) -> OutputShape {
    // The parts of a set or a map are in no fixed order.
    if is_plain_enum(ty) || matches!(ty, Type::Set(_) | Type::Map(..)) {
        return OutputShape::Leaf(Vec::new());
    }
    OutputShape::List { ty: ty.clone(), variant: variant.map(|position| position as Word), parts }
}
