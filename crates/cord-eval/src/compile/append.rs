//! Variables that loops append to. See [`AppendBuffers`](crate::interpreter::AppendBuffers).

use cord_model::ir::{BinaryOperator, CollectionMethod, Expression, ExpressionKind};
use cord_model::{Span, Type};

use super::Compiler;
use crate::domains::LocalBinding;
use crate::interpreter::{
    Appended, Closure, EvalResult, Interpreter, LazyValue, check_index_range,
};
use crate::values::{Word, has_handles, is_packed};

/// A whole local or state variable that may hold an unfinished list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ListVariable {
    Local(usize),
    /// A state variable, identified by the index of its field.
    State(usize),
}

impl ListVariable {
    /// Returns the variable's word, which may be unfinished.
    #[inline]
    fn get(self, interpreter: &mut Interpreter<'_>) -> EvalResult<LazyValue> {
        match self {
            Self::Local(local) => interpreter.get_local(local).map(LazyValue::from),
            Self::State(field) => {
                interpreter.ensure_state_known()?;
                Ok(interpreter.store.peek(interpreter.code.layout.fields[field]))
            }
        }
    }

    fn set(self, interpreter: &mut Interpreter<'_>, word: Word) {
        match self {
            Self::Local(local) => interpreter.set_local(local, word),
            Self::State(field) => {
                interpreter.store.write(interpreter.code.layout.fields[field], word)
            }
        }
    }

    /// Replaces an unfinished word in the variable by its interned form.
    fn finish_list(self, interpreter: &mut Interpreter<'_>, ty: &Type) {
        let word = match self {
            Self::Local(local) if interpreter.get_binding(local) == LocalBinding::Known => {
                interpreter.get_local(local).unwrap_or(0)
            }
            Self::Local(_) => return,
            Self::State(field) => {
                interpreter.code.layout.fields[field].get(interpreter.store.words())
            }
        };
        let finished = interpreter.finish_list(ty, word.into()).word;
        if finished != word {
            self.set(interpreter, finished);
        }
    }
}

/// Whether a variable of type `ty` may hold an unfinished list. The search for unused handles reads
/// the state directly, so a sequence with handles may not.
#[inline]
pub(super) fn is_appendable(ty: &Type) -> bool {
    is_packed(ty) || matches!(ty, Type::Sequence(item) if !has_handles(item))
}

impl Compiler<'_> {
    /// Compiles a loop. The outermost loop of a routine finishes the lists that it appended to.
    pub(super) fn compile_loop(
        &mut self,
        compile: impl FnOnce(&mut Self) -> Closure<()>,
    ) -> Closure<()> {
        if self.loop_appends.is_some() {
            return compile(self);
        }
        self.loop_appends = Some(Vec::new());
        let run_loop = compile(self);
        let variables = self.loop_appends.take().unwrap_or_default();
        if variables.is_empty() {
            return run_loop;
        }
        Box::new(move |interpreter| {
            let result = run_loop(interpreter);
            variables.iter().for_each(|(variable, ty)| variable.finish_list(interpreter, ty));
            result
        })
    }

    fn find_list_variable(&mut self, expression: &Expression) -> Option<ListVariable> {
        match *expression.kind {
            _ if self.loop_appends.is_none() || !is_appendable(&expression.ty) => None,
            ExpressionKind::Local(local) => Some(ListVariable::Local(self.reference_local(local))),
            ExpressionKind::State(id) => {
                Some(ListVariable::State(self.allocate_state_variable(id)))
            }
            _ => None,
        }
    }

    /// Compiles `target = value`, if it is in a loop and `value` appends to `target`.
    pub(super) fn compile_append(
        &mut self,
        target: &Expression,
        value: &Expression,
    ) -> Option<Closure<()>> {
        let variable = self.find_list_variable(target)?;
        let (mut base, mut operands) = (value, Vec::<(&Expression, fn(Word) -> Appended)>::new());
        loop {
            base = match &*base.kind {
                ExpressionKind::Binary(BinaryOperator::Add, left, right) => {
                    operands.push((right, Appended::Elements));
                    left
                }
                ExpressionKind::Collection(CollectionMethod::Add, arguments) => {
                    operands.push((&arguments[1], Appended::Item));
                    &arguments[0]
                }
                _ => break,
            };
        }
        if self.find_list_variable(base) != Some(variable) {
            return None;
        }
        let (ty, span, assign) =
            (target.ty.clone(), target.span, self.compile_assignment(target, value));
        let operands: Vec<_> = operands
            .iter()
            .rev()
            .map(|&(operand, kind)| (self.compile_expression(operand), kind))
            .collect();
        self.loop_appends.as_mut()?.push((variable, ty.clone()));
        Some(Box::new(move |interpreter| {
            if !interpreter.buffers.count_append() {
                return assign(interpreter).map(drop);
            }
            let mut list = variable.get(interpreter).map(|list| interpreter.force_value(list))?;
            for (operand, kind) in &operands {
                let appended = kind(operand(interpreter)?);
                list = interpreter.append_to_list(&ty, list, appended);
            }
            variable.set(interpreter, list);
            interpreter.consume_fuel(0, span)
        }))
    }

    /// Compiles the length of a list variable in a loop, or its item at `index`, without finishing
    /// the list. `operation` does the same for a finished list.
    pub(super) fn compile_list_query(
        &mut self,
        list: &Expression,
        index: Option<&Expression>,
        operation: usize,
        span: Span,
    ) -> Option<Closure<LazyValue>> {
        let variable = self.find_list_variable(list)?;
        let index = index.map(|index| (self.compile_expression(index), index.ty.clone()));
        Some(Box::new(move |interpreter| {
            let list = variable.get(interpreter)?;
            let argument = index.as_ref().map_or(Ok(0), |(index, _)| index(interpreter))?;
            let Some(count) = interpreter.buffers.get_unfinished(list.word).map(<[Word]>::len)
            else {
                return interpreter.apply_operation(operation, list, [argument, 0], span);
            };
            let Some((_, index_type)) = &index else { return Ok((count as Word).into()) };
            let index = check_index_range(interpreter, (index_type, argument), count, count, span)?;
            Ok(interpreter.buffers.get_unfinished(list.word).map_or(0, |items| items[index]).into())
        }))
    }
}
