//! Compiles statements.

use cord_model::Type;
use cord_model::ir::{
    BinaryOperator, Combination, Expression, ExpressionKind, LocalId, Pattern, StateVariable,
    StateVariableId, Statement,
};

use super::Compiler;
use super::query::for_each_item;
use crate::domains::{CombinationGoal, GoalKind, LocalBinding, NO_UNKNOWN};
use crate::interpreter::{Block, Closure, ITERATION_COST, Instruction, Interrupt};
use crate::values::PartialValue;

impl Compiler<'_> {
    pub(super) fn compile_block(&mut self, statements: &[Statement]) -> Block {
        let compile_instruction = |statement| {
            let outer_footprint = std::mem::take(&mut self.footprint);
            let run = crate::with_stack(|| self.compile_statement(statement));
            let choice = self.compile_choice(statement).map(Box::new);
            let footprint = std::mem::replace(&mut self.footprint, outer_footprint);
            self.footprint.merge(&footprint);
            Instruction { run, footprint, choice }
        };
        Block(statements.iter().map(compile_instruction).collect())
    }

    fn compile_statement(&mut self, statement: &Statement) -> Closure<()> {
        match statement {
            Statement::Evaluate(expression) => self.compile_for_effect(expression),
            Statement::If(condition, then, otherwise) => {
                let (condition, then, otherwise) = (
                    self.compile_expression(condition),
                    self.compile_block(then),
                    self.compile_block(otherwise),
                );
                Box::new(move |interpreter| {
                    if condition(interpreter)? != 0 {
                        then.run(interpreter)
                    } else {
                        otherwise.run(interpreter)
                    }
                })
            }
            Statement::Block(id, body) => {
                let (body, leave) = (self.compile_block(body), Interrupt::Leave(*id));
                self.footprint.jumps.retain(|&jump| jump != leave);
                let is_jump_scope = self.footprint.jumps.is_empty();
                Box::new(move |interpreter| {
                    let result = if is_jump_scope {
                        interpreter.run_in_jump_scope(|interpreter| body.run(interpreter))
                    } else {
                        body.run(interpreter)
                    };
                    if result == Err(leave) { Ok(()) } else { result }
                })
            }
            Statement::Break(id) => {
                let leave = Interrupt::Leave(*id);
                self.footprint.jumps.push(leave);
                Box::new(move |_| Err(leave))
            }
            Statement::Loop(body, span) => self.compile_loop(|compiler| {
                let (body, span) = (compiler.compile_block(body), *span);
                Box::new(move |interpreter| {
                    loop {
                        interpreter.consume_fuel(ITERATION_COST, span)?;
                        interpreter.inference.ensure_reachable()?;
                        body.run(interpreter)?;
                    }
                })
            }),
            Statement::ForEach(local, source, body) => self.compile_loop(|compiler| {
                let (local, ty, span) =
                    (compiler.reference_assigned_local(*local), source.ty.clone(), source.span);
                let (source, body) =
                    (compiler.compile_expression(source), compiler.compile_block(body));
                Box::new(move |interpreter| {
                    let collection = source(interpreter)?;
                    for_each_item(interpreter, &ty, collection, local, span, |interpreter, _| {
                        body.run(interpreter).map(|()| true)
                    })
                    .map(drop)
                })
            }),
            Statement::Return(value) => {
                let value = value.as_ref().map(|value| self.compile_with_zero_sign(value));
                self.footprint.jumps.push(Interrupt::Return);
                Box::new(move |interpreter| {
                    interpreter.return_value =
                        value.as_ref().map_or(Ok(0), |value| value(interpreter))?;
                    Err(Interrupt::Return)
                })
            }
            Statement::SetOutput(local, pattern) => self.compile_output_assignment(*local, pattern),
            Statement::Require(condition) => self.compile_require(condition),
            Statement::Assert(condition, message) => {
                self.compile_assert(condition, message.as_ref())
            }
            Statement::Choose(local, pattern) => {
                let (local, matcher) =
                    (self.reference_assigned_local(*local), self.compile_matcher(pattern));
                if matcher.is_any() {
                    return Box::new(|_| Ok(()));
                }
                Box::new(move |interpreter| {
                    matcher.choose_value(interpreter).map(|word| interpreter.set_local(local, word))
                })
            }
            Statement::Either(branches) => {
                let branches: Vec<_> =
                    branches.iter().map(|branch| self.compile_block(branch)).collect();
                Box::new(move |interpreter| {
                    branches[interpreter.choose_index(branches.len())?].run(interpreter)
                })
            }
            Statement::Capture { id, assumed } => {
                let (id, assumed) = (self.compile_expression(id), *assumed);
                self.footprint.captures_requirements = true;
                Box::new(move |interpreter| {
                    id(interpreter).map(|id| interpreter.effects.requirements.push((id, assumed)))
                })
            }
            Statement::Combination(combination, _) => self.compile_combination(combination),
        }
    }

    /// Compiles `expression` for its side effects. Its value is dropped, so no read of it is
    /// recorded.
    fn compile_for_effect(&mut self, expression: &Expression) -> Closure<()> {
        let value = match &*expression.kind {
            ExpressionKind::Then(parts) => {
                let parts: Vec<_> =
                    parts.iter().map(|part| self.compile_for_effect(part)).collect();
                return Box::new(move |interpreter| {
                    parts.iter().try_for_each(|part| part(interpreter))
                });
            }
            ExpressionKind::Assign(target, value) => match self.compile_append(target, value) {
                Some(append) => return append,
                None => self.compile_assignment(target, value),
            },
            _ => self.compile_lazy(expression),
        };
        Box::new(move |interpreter| value(interpreter).map(drop))
    }

    fn compile_output_assignment(&mut self, local: LocalId, pattern: &Pattern) -> Closure<()> {
        let outer_footprint = std::mem::take(&mut self.footprint);
        let matcher = self.compile_matcher(pattern);
        // One part of the output could change what another part reads.
        let shape =
            (!self.footprint.writes_state).then(|| self.compile_output_shape(local, pattern));
        self.footprint.merge(&outer_footprint);
        let local = self.reference_assigned_local(local);
        Box::new(move |interpreter| {
            if interpreter.is_in_observed_rule()
                && interpreter.inference.is_active()
                && interpreter.inference.ensure_reachable().is_ok()
                && let Some((shape, observed)) =
                    shape.as_ref().zip(interpreter.observation.rule_outputs.get(local).cloned())
            {
                shape.narrow_to_observed(interpreter, local, &observed)?;
            }
            match matcher.refine_value(interpreter, &PartialValue::Any)? {
                PartialValue::Known(word) => interpreter.set_local(local, word),
                partial_value => {
                    interpreter.set_binding(local, LocalBinding::DependsOn(NO_UNKNOWN));
                    interpreter.effects.partial_outputs.push((local, partial_value));
                }
            }
            Ok(())
        })
    }

    fn compile_require(&mut self, condition: &Expression) -> Closure<()> {
        self.footprint.has_guards = true;
        let (guard, condition) =
            (self.compile_guard(condition, true), self.compile_expression(condition));
        Box::new(move |interpreter| {
            interpreter.inference.ensure_reachable()?;
            match condition(interpreter) {
                Ok(0) => Err(Interrupt::Disabled),
                Err(unknown @ Interrupt::Unknown(_)) if interpreter.inference.is_active() => {
                    guard.narrow_domains(interpreter).and(Err(unknown))
                }
                result => result.map(drop),
            }
        })
    }

    fn compile_assert(
        &mut self,
        condition: &Expression,
        message: Option<&Expression>,
    ) -> Closure<()> {
        let (span, condition) = (condition.span, self.compile_expression(condition));
        let message = message.map(|message| self.compile_expression(message));
        Box::new(move |interpreter| {
            if condition(interpreter)? != 0 {
                return Ok(());
            }
            let message = message.as_ref().map(|message| message(interpreter)).transpose()?;
            interpreter.raise_model_error(
                span,
                message.map_or("this assertion does not hold".into(), |word| {
                    interpreter.pool.decode_text(word)
                }),
            )
        })
    }

    fn compile_combination(&mut self, combination: &Combination) -> Closure<()> {
        let (kind, values) = match combination {
            Combination::Interaction { strength, values } => {
                (GoalKind::Interaction(*strength), values.iter().collect())
            }
            Combination::Seeded(condition) => (GoalKind::Seeded, list_conjuncts(condition)),
            Combination::Isolated(condition) => (GoalKind::Isolated, list_conjuncts(condition)),
            Combination::Expand(values) => (GoalKind::Expand, values.iter().collect()),
            Combination::Unexpanded(values) => (GoalKind::Unexpanded, values.iter().collect()),
            Combination::Limit(rows) => (GoalKind::Limit, vec![rows]),
        };
        let values: Vec<_> =
            values.into_iter().map(|value| self.compile_expression(value)).collect();
        self.footprint.has_combinations = true;
        self.combination_count += 1;
        let statement_id = self.combination_count;
        Box::new(move |interpreter| {
            if interpreter.inference.is_active() {
                let get_cause = |interrupt| {
                    if let Interrupt::Unknown(cause) = interrupt { cause } else { NO_UNKNOWN }
                };
                let values =
                    values.iter().map(|value| value(interpreter).map_err(get_cause)).collect();
                interpreter.inference.goals.push(CombinationGoal { statement_id, kind, values });
            }
            Ok(())
        })
    }
}

fn list_conjuncts(condition: &Expression) -> Vec<&Expression> {
    match &*condition.kind {
        ExpressionKind::Binary(BinaryOperator::And, left, right) => {
            [list_conjuncts(left), list_conjuncts(right)].concat()
        }
        _ => vec![condition],
    }
}

pub(super) fn build_initializer(id: StateVariableId, variable: &StateVariable) -> Statement {
    let create_expression =
        |kind, ty: &Type| Expression { kind: Box::new(kind), ty: ty.clone(), span: variable.span };
    let value = variable
        .initializer
        .clone()
        .unwrap_or_else(|| create_expression(ExpressionKind::Default, &variable.ty));
    let target = create_expression(ExpressionKind::State(id), &variable.ty);
    Statement::Evaluate(create_expression(ExpressionKind::Assign(target, value), &variable.ty))
}
