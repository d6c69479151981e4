//! Compiles reads of and assignments to place expressions: variables and their parts.

use cord_model::ir::{CollectionMethod, Expression, ExpressionKind, LocalId};
use cord_model::{Span, Type};

use super::Compiler;
use super::append::is_appendable;
use super::expression::ensure_variant;
use crate::domains::NO_UNKNOWN;
use crate::interpreter::{
    Closure, EvalResult, Interpreter, Interrupt, LazyValue, OperationKind, check_index_range,
    splice_list,
};
use crate::values::{Word, count_leaves, is_flattened, iter_part_types};

/// The address of a part of the state that has its own fields.
struct FieldAddress {
    first_field: usize,
    subscripts: Vec<Subscript>,
}

struct Subscript {
    index: Closure,
    ty: Type,
    length: usize,
    stride: usize,
    span: Span,
}

/// Computes the new value from the old one.
type ValueTransform<'c> =
    &'c mut dyn FnMut(&mut Interpreter<'_>, LazyValue) -> EvalResult<LazyValue>;
type PlaceUpdate =
    Box<dyn Fn(&mut Interpreter<'_>, ValueTransform<'_>) -> EvalResult<()> + Send + Sync>;

impl FieldAddress {
    #[inline]
    fn resolve_field_index(&self, interpreter: &mut Interpreter<'_>) -> EvalResult<usize> {
        self.subscripts.iter().try_fold(self.first_field, |field, subscript| {
            let index = (subscript.index)(interpreter)?;
            Ok(field
                + subscript.stride
                    * check_index_range(
                        interpreter,
                        (&subscript.ty, index),
                        subscript.length,
                        subscript.length,
                        subscript.span,
                    )?)
        })
    }
}

impl Compiler<'_> {
    fn compile_address(&mut self, expression: &Expression) -> Option<FieldAddress> {
        match &*expression.kind {
            ExpressionKind::State(id) => Some(FieldAddress {
                first_field: self.allocate_state_variable(*id),
                subscripts: Vec::new(),
            }),
            ExpressionKind::Field(parent, index) => {
                let address = self.compile_address(parent)?;
                let field_offset: usize =
                    iter_part_types(&parent.ty, None).take(*index).map(count_leaves).sum();
                Some(FieldAddress { first_field: address.first_field + field_offset, ..address })
            }
            ExpressionKind::Index(array, index) => {
                let Type::Array(item, length) = &array.ty else { return None };
                let (mut address, length, stride) =
                    (self.compile_address(array)?, *length as usize, count_leaves(item));
                let (ty, span) = (index.ty.clone(), expression.span);
                address.subscripts.push(Subscript {
                    index: self.compile_expression(index),
                    ty,
                    length,
                    stride,
                    span,
                });
                Some(address)
            }
            _ => None,
        }
    }

    /// Compiles a direct read of the fields of `expression`, if it is a flattened part of the
    /// state.
    pub(super) fn compile_field_read(&mut self, expression: &Expression) -> Option<Closure> {
        let (address, ty) = (self.compile_address(expression)?, expression.ty.clone());
        Some(Box::new(move |interpreter| {
            let first_field = address.resolve_field_index(interpreter)?;
            read_place(interpreter, &ty, first_field).map(|value| interpreter.force_value(value))
        }))
    }

    /// Compiles `expression` to a value that may be a view of a collection in the state.
    pub(super) fn compile_lazy(&mut self, expression: &Expression) -> Closure<LazyValue> {
        let span = expression.span;
        if let Some(address) = self.compile_address(expression) {
            let ty = expression.ty.clone();
            return Box::new(move |interpreter| {
                address
                    .resolve_field_index(interpreter)
                    .and_then(|first_field| read_place(interpreter, &ty, first_field))
            });
        }
        let (kind, operands) = match &*expression.kind {
            ExpressionKind::Index(collection, index) => {
                (OperationKind::Index, vec![collection, index])
            }
            ExpressionKind::Collection(method, operands) => {
                (OperationKind::Method(*method), operands.iter().collect())
            }
            _ => {
                let value = self.compile_expression(expression);
                return Box::new(move |interpreter| value(interpreter).map(LazyValue::from));
            }
        };
        let is_query =
            matches!(kind, OperationKind::Index | OperationKind::Method(CollectionMethod::Count));
        let operation = self
            .code
            .intern_operation(kind, operands.iter().map(|operand| operand.ty.clone()).collect());
        if is_query
            && let Some(query) =
                self.compile_list_query(operands[0], operands.get(1).copied(), operation, span)
        {
            return query;
        }
        let collection = crate::with_stack(|| self.compile_lazy(operands[0]));
        let arguments: Vec<_> =
            operands[1..].iter().map(|operand| self.compile_expression(operand)).collect();
        Box::new(move |interpreter| {
            let (collection, mut words) = (collection(interpreter)?, [0; 2]);
            for (word, argument) in words.iter_mut().zip(&arguments) {
                *word = argument(interpreter)?;
            }
            interpreter.apply_operation(operation, collection, words, span)
        })
    }

    /// Compiles `target = value`. The closure returns the new value, which a statement need not
    /// force.
    pub(super) fn compile_assignment(
        &mut self,
        target: &Expression,
        value: &Expression,
    ) -> Closure<LazyValue> {
        let (ty, span) = (target.ty.clone(), target.span);
        let value: Closure<LazyValue> = if super::number::is_real_or_nullable_real(&ty) {
            let real = match *target.kind {
                ExpressionKind::Local(_) | ExpressionKind::State(_) => {
                    self.compile_with_zero_sign(value)
                }
                _ => self.compile_expression(value),
            };
            Box::new(move |interpreter| real(interpreter).map(LazyValue::from))
        } else {
            self.compile_lazy(value)
        };
        if let Some(address) = self.compile_address(target) {
            self.footprint.writes_state = true;
            return Box::new(move |interpreter| {
                let first_field = address.resolve_field_index(interpreter)?;
                value(interpreter)
                    .inspect(|&value| write_place(interpreter, &ty, first_field, value))
            });
        }
        match &*target.kind {
            ExpressionKind::Local(local) => {
                let local = self.reference_assigned_local(*local);
                Box::new(move |interpreter| {
                    let word = value(interpreter).map(|value| interpreter.force_value(value))?;
                    interpreter.set_local(local, word);
                    Ok(word.into())
                })
            }
            ExpressionKind::Index(parent, index) => {
                let is_map = matches!(parent.ty, Type::Map(..));
                let kind = if is_map {
                    OperationKind::Method(CollectionMethod::Add)
                } else {
                    OperationKind::Replace
                };
                let operation =
                    self.code.intern_operation(kind, vec![parent.ty.clone(), index.ty.clone(), ty]);
                let (update, index) = (self.compile_update(parent), self.compile_expression(index));
                Box::new(move |interpreter| {
                    let arguments = [
                        index(interpreter)?,
                        value(interpreter).map(|value| interpreter.force_value(value))?,
                    ];
                    update(interpreter, &mut |interpreter, parent| {
                        interpreter.apply_operation(operation, parent, arguments, span)
                    })?;
                    Ok(arguments[1].into())
                })
            }
            _ => {
                let update = self.compile_update(target);
                Box::new(move |interpreter| {
                    let value = value(interpreter)?;
                    update(interpreter, &mut |_, _| Ok(value)).map(|()| value)
                })
            }
        }
    }

    fn compile_update(&mut self, target: &Expression) -> PlaceUpdate {
        let (ty, span) = (target.ty.clone(), target.span);
        if let Some(address) = self.compile_address(target) {
            self.footprint.writes_state = true;
            return Box::new(move |interpreter, transform| {
                let first_field = address.resolve_field_index(interpreter)?;
                let old_value = read_place(interpreter, &ty, first_field)?;
                transform(interpreter, old_value)
                    .map(|new_value| write_place(interpreter, &ty, first_field, new_value))
            });
        }
        match &*target.kind {
            ExpressionKind::Field(parent, index) => {
                self.compile_part_update(parent, None, *index, span)
            }
            ExpressionKind::Payload(parent, variant, field) => {
                self.compile_part_update(parent, Some(*variant), 1 + field, span)
            }
            ExpressionKind::Index(parent, index) => {
                self.compile_item_update(parent, index, ty, span)
            }
            ExpressionKind::Local(local) => self.compile_local_update(*local, &ty),
            _ => Box::new(move |interpreter, _| {
                interpreter.raise_model_error(span, "this expression is not assignable")
            }),
        }
    }

    fn compile_part_update(
        &mut self,
        parent: &Expression,
        variant: Option<usize>,
        offset: usize,
        span: Span,
    ) -> PlaceUpdate {
        let (ty, update) = (parent.ty.clone(), self.compile_update(parent));
        Box::new(move |interpreter, transform| {
            update(interpreter, &mut |interpreter, parent| {
                let word = interpreter.force_value(parent);
                variant.map_or(Ok(()), |variant| {
                    ensure_variant(interpreter, &ty, word, variant, span)
                })?;
                let items = interpreter.pool.get_items(word);
                let new_value = transform(interpreter, items[offset].into())
                    .map(|new_value| interpreter.force_value(new_value))?;
                Ok(splice_list(interpreter, items, offset, 1, &[new_value]).into())
            })
        })
    }

    fn compile_item_update(
        &mut self,
        parent: &Expression,
        index: &Expression,
        item_type: Type,
        span: Span,
    ) -> PlaceUpdate {
        let get_operation = self
            .code
            .intern_operation(OperationKind::Index, vec![parent.ty.clone(), index.ty.clone()]);
        let set_operation = self.code.intern_operation(
            OperationKind::Replace,
            vec![parent.ty.clone(), index.ty.clone(), item_type],
        );
        let (update, index) = (self.compile_update(parent), self.compile_expression(index));
        Box::new(move |interpreter, transform| {
            update(interpreter, &mut |interpreter, parent| {
                let index = index(interpreter)?;
                let old_value =
                    interpreter.apply_operation(get_operation, parent, [index, 0], span)?;
                let new_value = transform(interpreter, old_value)
                    .map(|new_value| interpreter.force_value(new_value))?;
                interpreter.apply_operation(set_operation, parent, [index, new_value], span)
            })
        })
    }

    fn compile_local_update(&mut self, local: LocalId, ty: &Type) -> PlaceUpdate {
        let (local, default) =
            (self.reference_assigned_local(local), self.code.pool.build_default_value(ty));
        let list_type = is_appendable(ty).then(|| ty.clone());
        Box::new(move |interpreter, transform| {
            let old_value = match interpreter.get_local(local) {
                // An `out` parameter may be assigned one field at a time.
                Err(Interrupt::Unknown(cause))
                    if cause == NO_UNKNOWN && !interpreter.inference.is_active() =>
                {
                    default
                }
                old_value => old_value?,
            };
            let old_value = list_type
                .as_ref()
                .map_or(old_value.into(), |ty| interpreter.finish_list(ty, old_value.into()));
            let new_value = transform(interpreter, old_value)
                .map(|new_value| interpreter.force_value(new_value))?;
            interpreter.set_local(local, new_value);
            Ok(())
        })
    }
}

#[inline]
fn read_place(
    interpreter: &mut Interpreter<'_>,
    ty: &Type,
    mut first_field: usize,
) -> EvalResult<LazyValue> {
    interpreter.ensure_state_known()?;
    let Interpreter { code, store, interner, .. } = interpreter;
    if !is_flattened(ty) {
        let value = store.peek(code.layout.fields[first_field]);
        let is_list = matches!(ty, Type::String | Type::Bytes | Type::Sequence(_));
        return Ok(if is_list { interpreter.finish_list(ty, value) } else { value });
    }
    let mut intern = |items: &[Word]| interner.intern(items);
    Ok(code
        .layout
        .read_flattened(ty, &mut first_field, &mut |field| store.read(field), &mut intern)
        .into())
}

#[inline]
fn write_place(
    interpreter: &mut Interpreter<'_>,
    ty: &Type,
    mut first_field: usize,
    value: LazyValue,
) {
    if !is_flattened(ty) {
        return interpreter.store.write_lazy(interpreter.code.layout.fields[first_field], value);
    }
    let word = interpreter.force_value(value);
    let Interpreter { code, store, .. } = interpreter;
    code.layout.write_flattened(&code.pool, ty, word, &mut first_field, &mut |field, part| {
        store.write(field, part)
    });
}
