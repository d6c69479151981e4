//! Steps through a complete graph that is part of a larger behavior.

use cord_model::{ActionKind, Diagnostic, LabelId, StateFlags, StateId, Step, graph_time};

use super::label::{EncodedLabel, LabelBuilder, encode_label};
use crate::ExploredGraph;
use crate::control::{SubgraphId, Term};
use crate::interpreter::{EvalResult, Interpreter, Interrupt};
use crate::machine::{CompiledMachine, CompiledSubgraph};
use crate::step::Environment;
use crate::values::{BitField, CONTROL, PartialValue, Word};

/// The graph of a subgraph for one initial valuation of the variables.
pub struct SubgraphInstance {
    pub explored: ExploredGraph,
    /// The tester alternative of each state. Each initial state starts a separate one.
    pub alternatives: Vec<Word>,
    labels: Vec<EncodedLabel>,
    /// The fields that the graph changes, which are copied to the enclosing state.
    changed_fields: Vec<BitField>,
}

/// The position in a subgraph after a step.
pub struct SubgraphPosition {
    graph: SubgraphId,
    state: StateId,
    elapsed: u64,
}

impl SubgraphInstance {
    pub fn new(machine: &CompiledMachine, explored: ExploredGraph, start: &[Word]) -> Self {
        let graph = &explored.graph;
        let labels = LabelId::range(graph.labels.len())
            .zip(graph.labels.iter())
            .map(|(id, label)| encode_label(machine, graph.action(id), label))
            .collect();
        let mut differences = vec![0; start.len()];
        for store in explored.stores.chunks(start.len()) {
            differences
                .iter_mut()
                .zip(store.iter().zip(start))
                .for_each(|(bits, (current, initial))| *bits |= current ^ initial);
        }
        let changed_fields =
            iter_variable_fields(machine).filter(|field| field.get(&differences) != 0).collect();
        Self { alternatives: compute_alternatives(&explored), explored, labels, changed_fields }
    }
}

fn compute_alternatives(explored: &ExploredGraph) -> Vec<Word> {
    let graph = &explored.graph;
    // A test plan has no hidden choices, and tests may share suffixes.
    if explored.suite_origin.is_some() {
        return graph.states().map(|state| Word::from(state.0)).collect();
    }
    let mut alternative_ids = vec![None; graph.state_count()];
    for &start in &graph.initial {
        let mut pending = vec![start];
        while let Some(state) = pending.pop() {
            if alternative_ids[state].is_none() {
                alternative_ids[state] =
                    Some(Word::from(start.0) << 32 | Word::from(graph.alternative(state)));
                pending.extend(graph.steps(state).iter().map(|step| step.target));
            }
        }
    }
    alternative_ids.into_iter().map(Option::unwrap_or_default).collect()
}

impl CompiledSubgraph {
    pub fn iter_fields(&self) -> impl Iterator<Item = BitField> {
        [self.instance, self.state].into_iter().chain(self.elapsed)
    }
}

/// Iterates over all fields except those that encode the control position.
fn iter_variable_fields(machine: &CompiledMachine) -> impl Iterator<Item = BitField> {
    let mut control_mask = vec![0; machine.code.layout.get_width()];
    machine
        .graphs
        .iter()
        .flat_map(CompiledSubgraph::iter_fields)
        .chain([CONTROL])
        .for_each(|field| field.add_to_mask(&mut control_mask));
    machine.code.layout.fields.iter().copied().filter(move |field| field.get(&control_mask) == 0)
}

pub fn enter_subgraph(
    environment: &Environment<'_>,
    interpreter: &mut Interpreter<'_>,
    graph: SubgraphId,
) -> EvalResult<()> {
    let (machine, mut start) = (environment.machine, environment.machine.initial_store.clone());
    if !machine.graphs[graph].is_closed {
        iter_variable_fields(machine)
            .for_each(|field| field.set(&mut start, interpreter.store.read(field)));
    }
    let instance = environment.get_instance_index(graph, start).map_err(|diagnostics| {
        interpreter.diagnostics = diagnostics;
        Interrupt::Abort
    })?;
    if !machine.graphs[graph].instance.can_hold(instance as Word) {
        let span = machine.operations[machine.graphs[graph].operation].span;
        let message =
            format!("nested constructs were built from {instance} states, which is the limit");
        let error = Diagnostic::error(span, message);
        return interpreter
            .abort_with(error.with_hint("bound the variables that this construct reads"));
    }
    interpreter.store.write(machine.graphs[graph].instance, instance as Word);
    let state = *interpreter
        .trail
        .choose_from(&environment.subgraphs.instances[instance].explored.graph.initial)?;
    set_position(environment, interpreter, &SubgraphPosition { graph, state, elapsed: 0 });
    Ok(())
}

pub fn leave_subgraph(
    machine: &CompiledMachine,
    interpreter: &mut Interpreter<'_>,
    graph: SubgraphId,
) {
    machine.graphs[graph].iter_fields().for_each(|field| interpreter.store.write(field, 0));
}

fn get_current_instance<'e>(
    environment: &'e Environment<'_>,
    interpreter: &mut Interpreter<'_>,
    graph: SubgraphId,
) -> &'e SubgraphInstance {
    &environment.subgraphs.instances
        [interpreter.store.read(environment.machine.graphs[graph].instance) as usize]
}

pub fn set_position(
    environment: &Environment<'_>,
    interpreter: &mut Interpreter<'_>,
    position: &SubgraphPosition,
) {
    let (subgraph, instance) = (
        &environment.machine.graphs[position.graph],
        get_current_instance(environment, interpreter, position.graph),
    );
    let store = instance.explored.get_store(position.state, environment.machine.get_width());
    instance
        .changed_fields
        .iter()
        .for_each(|&field| interpreter.store.write(field, field.get(store)));
    interpreter.store.write(subgraph.state, position.state.0.into());
    subgraph.elapsed.into_iter().for_each(|field| interpreter.store.write(field, position.elapsed));
}

/// Returns the flags of the current state of `graph`. Raises a model error in an error state.
pub fn get_state_flags(
    environment: &Environment<'_>,
    interpreter: &mut Interpreter<'_>,
    graph: SubgraphId,
) -> EvalResult<StateFlags> {
    let (machine, explored) =
        (environment.machine, &get_current_instance(environment, interpreter, graph).explored);
    let state = StateId(interpreter.store.read(machine.graphs[graph].state) as u32);
    match explored.get_error_term(state).map(|error| &machine.control.terms[error]) {
        _ if !explored.graph.flags(state).error => Ok(explored.graph.flags(state)),
        Some(Term::Error(error)) => {
            interpreter.raise_model_error(error.span, error.message.clone())
        }
        _ => interpreter.raise_model_error(
            machine.operations[machine.graphs[graph].operation].span,
            "this graph has an error state",
        ),
    }
}

/// Takes one step of `graph` that is consistent with `builder`, and copies its values to `builder`.
pub fn take_step(
    environment: &Environment<'_>,
    interpreter: &mut Interpreter<'_>,
    graph: SubgraphId,
    builder: &mut LabelBuilder,
) -> EvalResult<SubgraphPosition> {
    let (subgraph, instance) =
        (&environment.machine.graphs[graph], get_current_instance(environment, interpreter, graph));
    let (instance_graph, action) =
        (&instance.explored.graph, &environment.machine.actions[builder.action.0 as usize]);
    let state = StateId(interpreter.store.read(subgraph.state) as u32);
    let elapsed = subgraph.elapsed.map_or(0, |field| interpreter.store.read(field));
    let enabled_steps: Vec<&Step> = instance_graph
        .steps(state)
        .iter()
        .filter(|step| instance_graph.label(step.label).action == builder.action)
        .collect();
    let (state, elapsed) = if action.kind == ActionKind::Wait
        && subgraph.elapsed.is_some()
        && enabled_steps.is_empty()
    {
        super::effects::ensure_enabled(!graph_time::has_due_event(instance_graph, state))?;
        let units = match builder.inputs[0] {
            PartialValue::Known(units) => units,
            _ => *interpreter.trail.choose_from(&graph_time::list_next_timeouts(
                instance_graph,
                state,
                elapsed,
            ))?,
        };
        builder.inputs[0] = PartialValue::Known(units);
        *interpreter.trail.choose_from(&graph_time::advance_time(
            instance_graph,
            state,
            elapsed,
            units,
        ))?
    } else {
        let step = *interpreter.trail.choose_from(&enabled_steps)?;
        let label = &instance.labels[step.label];
        builder.intersect_values(
            &label.builder.inputs,
            &label.builder.outputs,
            action,
            interpreter.pool,
        )?;
        builder.source =
            if label.builder.source[1] == 0 { builder.source } else { label.builder.source };
        interpreter.effects.requirements.extend(&label.requirements);
        interpreter.effects.fresh.extend_from_slice(&label.fresh);
        // The remainder of a wait that an event interrupted continues after the event.
        let pending_time =
            if graph_time::has_due_event(instance_graph, state) && !action.kind.is_controllable() {
                elapsed
            } else {
                0
            };
        if pending_time == 0 {
            (step.target, 0)
        } else {
            *interpreter.trail.choose_from(&graph_time::advance_time(
                instance_graph,
                step.target,
                0,
                pending_time,
            ))?
        }
    };
    Ok(SubgraphPosition { graph, state, elapsed })
}
