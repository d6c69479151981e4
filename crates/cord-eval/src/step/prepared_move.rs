//! Executes one move concretely, after its arguments are chosen.

use cord_model::{Action, ActionKind, Mode, Parameter, Span, Type};
use itertools::{Either, Itertools};
use smallvec::{SmallVec, smallvec};

use super::label::{LabelBuilder, PartialValues, get_position_type};
use super::{ExpansionFlags, effects, subgraph};
use crate::control::{Actor, CompiledModelId, ContextId, Move, SubgraphId, TermId};
use crate::domains::{ConstraintProblem, LocalBinding, NO_UNKNOWN};
use crate::interpreter::{EvalResult, Interpreter, Interrupt, Observation, Routine};
use crate::machine::{CompiledMachine, CompiledRule, EncodedSourceLine, set_flag};
use crate::step::Environment;
use crate::values::{PartialValue, Word};

/// A move with its state-independent data precomputed.
pub struct PreparedMove {
    pub term_move: Move,
    /// The source term of the move.
    pub term: TermId,
    pub needs_arguments: bool,
    pub(super) models: Vec<CompiledModelId>,
    graphs: Vec<SubgraphId>,
    /// The `where` clauses that apply.
    pub(super) constraints: Vec<usize>,
    /// The context that supplies the `domain` clauses.
    context: Option<ContextId>,
    pub(super) span: Span,
    source: EncodedSourceLine,
}

pub type Frame = SmallVec<[(Word, LocalBinding); 8]>;

impl PreparedMove {
    pub fn new(machine: &CompiledMachine, term_move: Move, term: TermId) -> Self {
        let (models, graphs): (Vec<_>, Vec<_>) =
            term_move.actors.iter().partition_map(|actor| match *actor {
                Actor::Model(model) => Either::Left(model),
                Actor::Graph(graph) => Either::Right(graph),
            });
        // A model's config replaces the `where` of the scenario's, as a child config would.
        let models: Vec<CompiledModelId> = models;
        let find_declaration =
            |context: ContextId| machine.contexts[context].actions.get(&term_move.action);
        let model_contexts = models.iter().map(|&model| machine.models[model].context);
        let mut constraints: Vec<_> = model_contexts
            .clone()
            .filter_map(|context| find_declaration(context)?.0)
            .unique()
            .collect();
        if constraints.is_empty() && graphs.is_empty() {
            constraints.extend(term_move.context.and_then(|context| find_declaration(context)?.0));
        }
        let contexts = || model_contexts.clone().chain(term_move.context);
        let context = contexts().find(|&context| !machine.contexts[context].domains.is_empty());
        let declaration =
            contexts().find_map(find_declaration).map(|&(_, span, source)| (span, source));
        let invocation = term_move
            .call_constraints
            .first()
            .map(|invocation| &machine.invocations[invocation.invocation])
            .map(|invocation| (invocation.span, invocation.source));
        let rule = models
            .first()
            .map(|&model| &machine.models[model].rules[&term_move.action][0][0])
            .map(|rule| (rule.span, rule.source));
        let (span, source) = rule.or(invocation).or(declaration).unwrap_or((machine.span, [0; 2]));
        let action = &machine.actions[term_move.action.0 as usize];
        let is_chosen = match action.kind {
            ActionKind::Wait => true,
            ActionKind::Event => {
                graphs.is_empty() && !(models.is_empty() && constraints.is_empty())
            }
            kind => graphs.is_empty() && kind.has_return(),
        };
        let needs_arguments = is_chosen && action.inputs().next().is_some();
        let models = models.into_iter().unique_by(|&model| machine.models[model].id).collect();
        Self {
            term_move,
            term,
            needs_arguments,
            models,
            graphs,
            constraints,
            context,
            span,
            source,
        }
    }

    pub fn get_action<'m>(&self, machine: &'m CompiledMachine) -> &'m Action {
        &machine.actions[self.term_move.action.0 as usize]
    }

    pub fn has_graphs(&self) -> bool {
        !self.graphs.is_empty()
    }

    /// Creates a label builder with the inputs that `arguments` encodes.
    pub fn create_label_builder(
        &self,
        machine: &CompiledMachine,
        mut arguments: &[Word],
    ) -> LabelBuilder {
        let parameters = &self.get_action(machine).parameters;
        let mut read_input = |mode: Mode| {
            if mode.is_input() && !arguments.is_empty() {
                PartialValue::read_from_key(&mut arguments)
            } else {
                PartialValue::Any
            }
        };
        let inputs = parameters.iter().map(|parameter| read_input(parameter.mode)).collect();
        LabelBuilder {
            action: self.term_move.action,
            inputs,
            outputs: smallvec![PartialValue::Any; parameters.len() + 1],
            source: self.source,
        }
    }

    /// Runs the effects that precede the choice of arguments.
    pub fn run_pre_effects<'e>(
        &self,
        environment: &Environment<'e>,
        interpreter: &mut Interpreter<'e>,
    ) -> EvalResult<()> {
        interpreter.occurrence = environment.machine.control.terms.get_fingerprint(self.term);
        interpreter.inference.default_domains =
            self.context.map_or(&[], |context| &environment.machine.contexts[context].domains);
        effects::run_effects(
            environment,
            interpreter,
            &self.term_move.pre_effects,
            &mut ExpansionFlags::default(),
        )
    }

    pub fn execute_move(
        &self,
        environment: &Environment<'_>,
        interpreter: &mut Interpreter<'_>,
        builder: &mut LabelBuilder,
    ) -> EvalResult<()> {
        let (machine, action) = (environment.machine, self.get_action(environment.machine));
        let positions: SmallVec<[_; 1]> = self
            .graphs
            .iter()
            .map(|&graph| subgraph::take_step(environment, interpreter, graph, builder))
            .collect::<EvalResult<_>>()?;
        let is_observed = interpreter.observation.is_active;
        if is_observed {
            builder.intersect_observed(
                &interpreter.observation.outputs,
                action,
                interpreter.pool,
            )?;
        }
        self.match_inputs(machine, interpreter, &self.term_move.call_constraints, builder)?;
        let clauses = self.constraints.iter().map(|&constraint| &machine.constraints[constraint]);
        // A `where` on inputs only generates them.
        for clause in
            clauses.clone().filter(|clause| clause.output_guards.is_none() && !is_observed)
        {
            let frame = self.build_frame(action, interpreter, &builder.inputs);
            clause.routine.run(interpreter, &frame)?;
        }
        let has_handles = !machine.code.handles.is_empty();
        if has_handles && action.kind.is_controllable() {
            iter_known_values(&builder.inputs).for_each(|(position, word)| {
                interpreter.reserve_handles(get_position_type(action, position), word)
            });
        }
        let reserved_count = interpreter.effects.reserved_handles.len();
        for &model in &self.models {
            // If several models allocate a handle in one step, they refer to the same handle.
            interpreter.effects.reserved_handles.truncate(reserved_count);
            let rules = interpreter
                .trail
                .choose_from(&machine.models[model].rules[&self.term_move.action])?;
            rules.iter().try_for_each(|rule| self.run_rule(action, interpreter, rule, builder))?;
        }
        positions
            .iter()
            .for_each(|position| subgraph::set_position(environment, interpreter, position));
        self.match_outputs(machine, interpreter, &self.term_move.call_constraints, builder)?;
        effects::run_effects(
            environment,
            interpreter,
            &self.term_move.mid_effects,
            &mut ExpansionFlags::default(),
        )?;
        self.match_inputs(machine, interpreter, &self.term_move.return_constraints, builder)?;
        self.match_outputs(machine, interpreter, &self.term_move.return_constraints, builder)?;
        for clause in clauses {
            let Some(output_guards) = &clause.output_guards else { continue };
            let routine = if is_observed { output_guards } else { &clause.routine };
            self.constrain_outputs(action, interpreter, routine, builder)?;
        }
        if has_handles {
            self.transfer_handles(action, interpreter, builder)?;
        }
        Ok(())
    }

    /// Builds the frame of a rule or a `where` clause: the parameters, then the result.
    pub(super) fn build_frame(
        &self,
        action: &Action,
        interpreter: &mut Interpreter<'_>,
        inputs: &[PartialValue],
    ) -> Frame {
        let create_local = |(parameter, value): (&Parameter, &PartialValue)| match value {
            PartialValue::Known(word) => (*word, LocalBinding::Known),
            _ if parameter.mode == Mode::Out => (0, LocalBinding::DependsOn(NO_UNKNOWN)),
            _ => {
                let unknown = interpreter.inference.add_unknown(
                    &parameter.ty,
                    parameter.name.clone(),
                    self.span,
                );
                interpreter.inference.assign_partial(unknown, value);
                (0, LocalBinding::Unknown(unknown))
            }
        };
        action
            .parameters
            .iter()
            .zip(inputs)
            .map(create_local)
            .chain([(0, LocalBinding::DependsOn(NO_UNKNOWN))])
            .collect()
    }

    fn run_rule(
        &self,
        action: &Action,
        interpreter: &mut Interpreter<'_>,
        rule: &CompiledRule,
        builder: &mut LabelBuilder,
    ) -> EvalResult<()> {
        let frame = self.build_frame(action, interpreter, &builder.inputs);
        builder.source = rule.source;
        interpreter.effects.partial_outputs.clear();
        interpreter.run_in_frame(&frame, rule.routine.frame_size, |interpreter| {
            let Observation { outputs, rule_outputs, .. } = &mut interpreter.observation;
            let observed = outputs.iter().zip(&rule.final_outputs);
            rule_outputs.extend(observed.map(|(value, &is_final)| {
                if is_final { value.clone() } else { PartialValue::Any }
            }));
            let result = rule.routine.run_in_frame(interpreter);
            interpreter.observation.rule_outputs.clear();
            if result != Err(Interrupt::Disabled) {
                set_flag(&rule.has_fired);
            }
            result.map_err(|interrupt| interpreter.report_unknown_value(interrupt, rule.span))?;
            for position in (0..frame.len()).filter(|&position| is_output(action, position)) {
                let value = match interpreter.get_local(position) {
                    Ok(word) => PartialValue::Known(word),
                    Err(_) => interpreter
                        .effects
                        .partial_outputs
                        .iter()
                        .rfind(|(local, _)| *local == position)
                        .map_or(PartialValue::Any, |output| output.1.clone()),
                };
                let output = &mut builder.outputs[position];
                *output = output
                    .intersect(&value, interpreter.pool, get_position_type(action, position))
                    .ok_or(Interrupt::Disabled)?;
            }
            Ok(())
        })
    }

    fn constrain_outputs(
        &self,
        action: &Action,
        interpreter: &mut Interpreter<'_>,
        routine: &Routine,
        builder: &mut LabelBuilder,
    ) -> EvalResult<()> {
        let (mut frame, mut unknowns) =
            (self.build_frame(action, interpreter, &builder.inputs), Vec::new());
        let iter_out_parameters = || {
            action
                .parameters
                .iter()
                .enumerate()
                .filter(|(_, parameter)| parameter.mode == Mode::Out)
        };
        for (position, parameter) in iter_out_parameters() {
            let unknown =
                interpreter.inference.add_unknown(&parameter.ty, parameter.name.clone(), self.span);
            interpreter.inference.assign_partial(unknown, &builder.outputs[position]);
            frame[position] = (0, LocalBinding::Unknown(unknown));
            unknowns.push(unknown);
        }
        interpreter.as_solver().choose_values(&ConstraintProblem {
            allows_unassigned: true,
            ..ConstraintProblem::new(&unknowns, &|interpreter| routine.run(interpreter, &frame))
        })?;
        routine.run(interpreter, &frame)?;
        let mut chosen: PartialValues = smallvec![PartialValue::Any; frame.len()];
        iter_out_parameters().zip(unknowns).for_each(|((position, _), unknown)| {
            chosen[position] = interpreter.inference.get_partial_value(unknown)
        });
        builder.intersect_values(&[], &chosen, action, interpreter.pool)
    }

    /// Updates the tracked handles. A returned handle is new unless a model specifies it.
    fn transfer_handles(
        &self,
        action: &Action,
        interpreter: &mut Interpreter<'_>,
        builder: &mut LabelBuilder,
    ) -> EvalResult<()> {
        for (position, output) in builder
            .outputs
            .iter_mut()
            .enumerate()
            .filter(|&(position, _)| is_output(action, position))
        {
            let ty = get_position_type(action, position);
            if *output == PartialValue::Any
                && matches!(ty, Type::Handle(_))
                && (self.term_move.actors.is_empty() || action.kind == ActionKind::Constructor)
            {
                *output = PartialValue::Known(interpreter.allocate_handle(ty, self.span)?);
            }
        }
        for (position, word) in iter_known_values(&builder.inputs) {
            let is_moved = action.parameters[position].mode == Mode::Move;
            if is_moved || action.kind == ActionKind::Event {
                interpreter.track_handles(get_position_type(action, position), word, !is_moved);
            }
        }
        iter_known_values(&builder.outputs).for_each(|(position, word)| {
            interpreter.track_handles(get_position_type(action, position), word, true)
        });
        Ok(())
    }
}

fn iter_known_values(values: &[PartialValue]) -> impl Iterator<Item = (usize, Word)> {
    values.iter().enumerate().filter_map(|(position, value)| Some((position, value.as_known()?)))
}

fn is_output(action: &Action, position: usize) -> bool {
    action
        .parameters
        .get(position)
        .map_or(action.result != Type::Void, |parameter| parameter.mode.is_output())
}
