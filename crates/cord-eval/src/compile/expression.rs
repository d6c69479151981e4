//! Compiles expressions other than arithmetic, collection queries and place expressions.

use std::cmp::Ordering;

use cord_model::ir::{BinaryOperator, Expression, ExpressionKind, FunctionId, round_real};
use cord_model::{Span, Type, Value};
use smallvec::SmallVec;

use super::Compiler;
use super::append::is_appendable;
use super::number::{clear_zero_sign, compile_real_operation, is_real_or_nullable_real};
use crate::domains::{LocalBinding, NO_UNKNOWN};
use crate::interpreter::{Closure, EvalResult, Interpreter, Interrupt, combine_collections};
use crate::values::{PartialValue, Word};

impl Compiler<'_> {
    pub(super) fn compile_expression(&mut self, expression: &Expression) -> Closure {
        clear_zero_sign(self.compile_with_zero_sign(expression), &expression.ty)
    }

    /// Compiles an operand or the value of a variable, which may be -0.0.
    pub(super) fn compile_with_zero_sign(&mut self, expression: &Expression) -> Closure {
        crate::with_stack(|| {
            self.compile_field_read(expression)
                .unwrap_or_else(|| self.compile_expression_kind(expression))
        })
    }

    fn compile_expression_kind(&mut self, expression: &Expression) -> Closure {
        let (ty, span) = (expression.ty.clone(), expression.span);
        match &*expression.kind {
            ExpressionKind::Literal(Value::Real(real)) => {
                compile_constant(round_real(real.0, &ty).to_bits())
            }
            ExpressionKind::Literal(value) => compile_constant(
                PartialValue::encode(&self.code.pool, &ty, value).as_known().unwrap_or(0),
            ),
            ExpressionKind::Default | ExpressionKind::State(_) => {
                compile_constant(self.code.pool.build_default_value(&ty))
            }
            ExpressionKind::Local(local) => {
                let local = self.reference_local(*local);
                if self.loop_appends.is_some() && is_appendable(&ty) {
                    return Box::new(move |interpreter| {
                        interpreter
                            .get_local(local)
                            .map(|word| interpreter.finish_list(&ty, word.into()).word)
                    });
                }
                Box::new(move |interpreter| interpreter.get_local(local))
            }
            ExpressionKind::Variable(variable) => {
                let slot = self.reference_slot(*variable);
                Box::new(move |interpreter| interpreter.read_variable(slot))
            }
            ExpressionKind::Field(parent, index) => {
                let (path, parent, index) =
                    (self.compile_path(expression), self.compile_expression(parent), *index);
                Box::new(move |interpreter| match (parent(interpreter), &path) {
                    // The unknown may be a different field.
                    (Err(unknown @ Interrupt::Unknown(_)), Some(path)) => path
                        .find_unknown(interpreter)
                        .map_or(Err(unknown), |id| interpreter.get_unknown_value(id)),
                    (parent, _) => Ok(interpreter.pool.get_items(parent?)[index]),
                })
            }
            ExpressionKind::Index(..) | ExpressionKind::Collection(..) => {
                let value = self.compile_lazy(expression);
                Box::new(move |interpreter| {
                    value(interpreter).map(|value| interpreter.force_value(value))
                })
            }
            ExpressionKind::Assign(target, value) => {
                let assign = self.compile_assignment(target, value);
                Box::new(move |interpreter| {
                    assign(interpreter).map(|value| interpreter.force_value(value))
                })
            }
            ExpressionKind::Then(expressions) => {
                let expressions: Vec<_> =
                    expressions.iter().map(|part| self.compile_with_zero_sign(part)).collect();
                Box::new(move |interpreter| {
                    expressions.iter().try_fold(0, |_, expression| expression(interpreter))
                })
            }
            ExpressionKind::Not(operand) => self.compile_not(operand),
            ExpressionKind::Negate(operand) => self.compile_negation(operand, span),
            ExpressionKind::Binary(operator, left, right) => {
                self.compile_binary(*operator, left, right, span)
            }
            ExpressionKind::Conditional(condition, then, otherwise) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.compile_with_zero_sign(part));
                Box::new(move |interpreter| {
                    if condition(interpreter)? != 0 {
                        then(interpreter)
                    } else {
                        otherwise(interpreter)
                    }
                })
            }
            ExpressionKind::Convert(operand) => self.compile_conversion(operand, ty, span),
            ExpressionKind::Build(parts) => self.compile_composite(ty, None, parts),
            ExpressionKind::Range(low, high) => self.compile_range(low, high, &ty, span),
            ExpressionKind::Variant(position, _) if is_plain_enum(&ty) => {
                compile_constant(*position as Word)
            }
            ExpressionKind::Variant(position, payload) => {
                self.compile_composite(ty, Some(*position as Word), payload)
            }
            ExpressionKind::IsVariant(value, position) => {
                let (is_plain, value, position) =
                    (is_plain_enum(&value.ty), self.compile_expression(value), *position as Word);
                Box::new(move |interpreter| {
                    value(interpreter).map(|word| {
                        Word::from(
                            position
                                == if is_plain {
                                    word
                                } else {
                                    get_variant_index(interpreter, word)
                                },
                        )
                    })
                })
            }
            ExpressionKind::Payload(value, position, field) => {
                let (ty, value, position, field) =
                    (value.ty.clone(), self.compile_with_zero_sign(value), *position, *field);
                Box::new(move |interpreter| {
                    let word = value(interpreter)?;
                    ensure_variant(interpreter, &ty, word, position, span)?;
                    Ok(interpreter.pool.get_items(word)[1 + field])
                })
            }
            ExpressionKind::Matches(value, pattern) => {
                let (value, matcher) =
                    (self.compile_expression(value), self.compile_matcher(pattern));
                Box::new(move |interpreter| {
                    value(interpreter)
                        .and_then(|word| matcher.matches(interpreter, word))
                        .map(Word::from)
                })
            }
            ExpressionKind::Call(function, arguments) => {
                self.compile_call(*function, arguments, span)
            }
            ExpressionKind::Query { query, source, item, body } => {
                self.compile_query(*query, source, *item, body, ty)
            }
            ExpressionKind::NewHandle(name) => {
                let ty = Type::Handle(name.clone());
                self.state_reference_count += 1;
                Box::new(move |interpreter| interpreter.allocate_handle(&ty, span))
            }
            ExpressionKind::Choice(local, condition) => {
                let (local, guard, condition) = (
                    self.reference_assigned_local(*local),
                    self.compile_guard(condition, true),
                    self.compile_expression(condition),
                );
                Box::new(move |interpreter| {
                    interpreter.choose_index(1)?;
                    interpreter.choose_local(local, &ty, span, &|interpreter| {
                        guard.narrow_domains(interpreter)
                    })?;
                    if condition(interpreter)? == 0 {
                        Err(Interrupt::Disabled)
                    } else {
                        interpreter.get_local(local)
                    }
                })
            }
            ExpressionKind::RandomBool(probability) => self.compile_random_bool(probability, span),
            ExpressionKind::RandomItem(collection) => self.compile_random_item(collection, span),
        }
    }

    pub(super) fn compile_expressions(&mut self, expressions: &[Expression]) -> Vec<Closure> {
        expressions.iter().map(|expression| self.compile_expression(expression)).collect()
    }

    fn compile_binary(
        &mut self,
        operator: BinaryOperator,
        left: &Expression,
        right: &Expression,
        span: Span,
    ) -> Closure {
        let (ty, right_type) = (left.ty.clone(), right.ty.clone());
        let (left, right) = (self.compile_with_zero_sign(left), self.compile_with_zero_sign(right));
        if is_real_or_nullable_real(&ty) {
            return compile_real_operation(operator, ty, left, right);
        }
        let compile_comparison =
            |predicate: fn(Ordering) -> bool, left: Closure, right: Closure, ty: Type| -> Closure {
                Box::new(move |interpreter| {
                    let (left, right) = (left(interpreter)?, right(interpreter)?);
                    Ok(predicate(interpreter.pool.compare_values(&ty, left, right)).into())
                })
            };
        match (operator, &ty) {
            (BinaryOperator::Equal, _) => {
                Box::new(move |interpreter| Ok((left(interpreter)? == right(interpreter)?).into()))
            }
            (BinaryOperator::NotEqual, _) | (BinaryOperator::Xor, Type::Bool) => {
                Box::new(move |interpreter| Ok((left(interpreter)? != right(interpreter)?).into()))
            }
            (BinaryOperator::Less, _) => compile_comparison(Ordering::is_lt, left, right, ty),
            (BinaryOperator::LessOrEqual, _) => {
                compile_comparison(Ordering::is_le, left, right, ty)
            }
            (BinaryOperator::Greater, _) => compile_comparison(Ordering::is_gt, left, right, ty),
            (BinaryOperator::GreaterOrEqual, _) => {
                compile_comparison(Ordering::is_ge, left, right, ty)
            }
            (BinaryOperator::And, Type::Bool) => {
                Box::new(
                    move |interpreter| {
                        if left(interpreter)? == 0 { Ok(0) } else { right(interpreter) }
                    },
                )
            }
            (BinaryOperator::Or, Type::Bool) => {
                Box::new(
                    move |interpreter| {
                        if left(interpreter)? == 0 { right(interpreter) } else { Ok(1) }
                    },
                )
            }
            (_, Type::Int(_) | Type::Flags(_) | Type::Enum(_) | Type::Char) => {
                Box::new(move |interpreter| {
                    let (left, right) = (left(interpreter)?, right(interpreter)?);
                    super::number::evaluate_arithmetic(
                        interpreter,
                        operator,
                        (&ty, left),
                        (&right_type, right),
                        span,
                    )
                })
            }
            _ => Box::new(move |interpreter| {
                let (left, right) = (left(interpreter)?, right(interpreter)?);
                combine_collections(interpreter, operator, &ty, [left, right], span)
            }),
        }
    }

    fn compile_composite(
        &mut self,
        ty: Type,
        variant: Option<Word>,
        parts: &[Expression],
    ) -> Closure {
        let parts = match parts {
            [real] if is_real_or_nullable_real(&ty) => vec![self.compile_with_zero_sign(real)],
            _ => self.compile_expressions(parts),
        };
        Box::new(move |interpreter| {
            let parts =
                variant.map(Ok).into_iter().chain(parts.iter().map(|part| part(interpreter)));
            let parts: SmallVec<[Word; 8]> = parts.collect::<EvalResult<_>>()?;
            let pool = interpreter.pool;
            Ok(interpreter.intern_with(|items| {
                items.extend(parts);
                pool.normalize_items(&ty, items);
            }))
        })
    }

    fn compile_call(
        &mut self,
        function: FunctionId,
        arguments: &[Expression],
        span: Span,
    ) -> Closure {
        let function = self.compile_function(function);
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| (self.compile_with_zero_sign(argument), self.compile_path(argument)))
            .collect();
        Box::new(move |interpreter| {
            let mut frame = SmallVec::<[(Word, LocalBinding); 4]>::new();
            for (argument, path) in &arguments {
                // An unknown argument is passed through, so that the function's guards can narrow
                // it.
                frame.push(match argument(interpreter) {
                    Err(Interrupt::Unknown(cause))
                        if cause != NO_UNKNOWN || interpreter.inference.is_active() =>
                    {
                        (
                            0,
                            path.as_ref()
                                .and_then(|path| path.find_unknown(interpreter))
                                .map_or(LocalBinding::DependsOn(cause), LocalBinding::Unknown),
                        )
                    }
                    result => (result?, LocalBinding::Known),
                });
            }
            interpreter.call_function(function, &frame, span)
        })
    }
}

pub(super) fn compile_constant(word: Word) -> Closure {
    Box::new(move |_| Ok(word))
}

pub(super) fn is_plain_enum(ty: &Type) -> bool {
    matches!(ty, Type::Enum(declared) if !declared.has_payloads())
}

fn get_variant_index(interpreter: &Interpreter<'_>, word: Word) -> Word {
    interpreter.pool.get_items(word).first().copied().unwrap_or(0)
}

pub(super) fn ensure_variant(
    interpreter: &mut Interpreter<'_>,
    ty: &Type,
    word: Word,
    position: usize,
    span: Span,
) -> EvalResult<()> {
    if get_variant_index(interpreter, word) == position as Word {
        return Ok(());
    }
    interpreter.raise_model_error(
        span,
        format!(
            "`{}` does not have the requested payload",
            interpreter.pool.format_literal(ty, word)
        ),
    )
}
