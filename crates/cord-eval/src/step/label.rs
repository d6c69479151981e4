//! Builds a step's label, and encodes it as a key of words.

use cord_model::{Action, ActionId, Label, Mode, Name, Parameter, SourceLine, Type, Value};
use itertools::Itertools;
use smallvec::SmallVec;

use crate::interpreter::{EvalResult, FreshValue, Interpreter, Interrupt, StepEffects};
use crate::machine::{CompiledMachine, EncodedSourceLine};
use crate::values::{ListPool, PartialValue, Word};

pub type PartialValues = SmallVec<[PartialValue; 4]>;

#[derive(Clone)]
pub struct LabelBuilder {
    pub action: ActionId,
    /// Indexed by parameter. An `out` parameter has `Any`.
    pub inputs: PartialValues,
    /// Indexed by parameter, followed by the result. An input parameter has `Any`.
    pub outputs: PartialValues,
    pub source: EncodedSourceLine,
}

/// A label of a subgraph, encoded for reuse in a step.
pub struct EncodedLabel {
    pub builder: LabelBuilder,
    pub requirements: Vec<(Word, bool)>,
    pub fresh: Vec<FreshValue>,
}

impl LabelBuilder {
    /// Intersects the builder's values with `inputs` and `outputs`.
    pub fn intersect_values(
        &mut self,
        inputs: &[PartialValue],
        outputs: &[PartialValue],
        action: &Action,
        pool: &ListPool,
    ) -> EvalResult<()> {
        for (own_values, other_values) in [(&mut self.inputs, inputs), (&mut self.outputs, outputs)]
        {
            for (position, (own_value, other_value)) in
                own_values.iter_mut().zip(other_values).enumerate()
            {
                *own_value = own_value
                    .intersect(other_value, pool, get_position_type(action, position))
                    .ok_or(Interrupt::Disabled)?;
            }
        }
        Ok(())
    }

    /// Narrows the outputs to `observed`. An output with a variable is left for the caller to bind.
    pub fn intersect_observed(
        &mut self,
        observed: &[PartialValue],
        action: &Action,
        pool: &ListPool,
    ) -> EvalResult<()> {
        let is_concrete = self.outputs.iter().map(|output| !output.has_symbols());
        let observed = observed.iter().zip(is_concrete);
        let observed: PartialValues = observed
            .map(|(value, is_concrete)| if is_concrete { value.clone() } else { PartialValue::Any })
            .collect();
        self.intersect_values(&[], &observed, action, pool)
    }

    /// Writes the label's key to the interpreter's scratch list.
    pub fn write_key(&self, action: &Action, interpreter: &mut Interpreter<'_>) {
        let Interpreter {
            scratch: key,
            effects: StepEffects { requirements, fresh, .. },
            pool,
            ..
        } = interpreter;
        requirements.sort_unstable();
        requirements.dedup();
        fresh.sort_unstable();
        fresh.dedup();
        key.clear();
        key.extend(self.source);
        key.extend([self.action.0.into(), requirements.len() as Word, fresh.len() as Word]);
        key.extend(requirements.iter().flat_map(|&(id, assumed)| [id, assumed.into()]));
        key.extend(fresh.iter().flat_map(|fresh| match fresh {
            FreshValue::Handle(name, word) => [pool.intern_text(name), *word],
            FreshValue::Symbol(name) => [*name, 0],
        }));
        self.inputs
            .iter()
            .zip(&action.parameters)
            .filter(|(_, parameter)| parameter.mode.is_input())
            .for_each(|(value, _)| value.write_to_key(key));
        self.outputs
            .iter()
            .zip(&action.parameters)
            .filter(|(_, parameter)| parameter.mode.is_output())
            .for_each(|(value, _)| value.write_to_key(key));
        self.outputs[action.parameters.len()].write_to_key(key);
    }
}

/// Returns the type of the parameter at `position`, or the result type after the last parameter.
pub fn get_position_type(action: &Action, position: usize) -> &Type {
    action.parameters.get(position).map_or(&action.result, |parameter| &parameter.ty)
}

/// Returns the key of `label` without its source line.
pub fn get_key_without_source(labels: &ListPool, label: u32) -> &[Word] {
    &labels.get_items(label.into())[size_of::<EncodedSourceLine>() / size_of::<Word>()..]
}

/// Returns the action of `label` and its encoded arguments.
pub fn get_label_input(machine: &CompiledMachine, label: u32) -> (ActionId, &[Word]) {
    let key = machine.labels.get_items(label.into());
    let encoded_values = &key[5 + 2 * (key[3] + key[4]) as usize..];
    let mut remaining = encoded_values;
    machine.actions[key[2] as usize]
        .inputs()
        .for_each(|_| _ = PartialValue::read_from_key(&mut remaining));
    (ActionId(key[2] as u32), &encoded_values[..encoded_values.len() - remaining.len()])
}

pub fn decode_label(machine: &CompiledMachine, label: u32) -> Label {
    decode_label_key(machine, machine.labels.get_items(label.into()))
}

/// Decodes the `key` that [`LabelBuilder::write_key`] wrote.
pub fn decode_label_key(machine: &CompiledMachine, key: &[Word]) -> Label {
    let pool = &machine.code.pool;
    let decode_name = |word: Word| Name::from(pool.decode_text(word));
    let source =
        (key[1] != 0).then(|| SourceLine { file: decode_name(key[0]), line: key[1] as u32 });
    let (requirements, remaining) = key[5..].split_at(2 * key[3] as usize);
    let (fresh, mut encoded_values) = remaining.split_at(2 * key[4] as usize);
    let decode_requirements = |assumed: Word| {
        requirements
            .chunks(2)
            .filter(|pair| pair[1] == assumed)
            .map(|pair| decode_name(pair[0]))
            .sorted()
            .collect()
    };
    let decode_fresh = |pair: &[Word]| {
        if pair[1] == 0 {
            Value::Variable(decode_name(pair[0]))
        } else {
            Value::Handle(decode_name(pair[0]), pair[1] as u32 - 1)
        }
    };
    let mut read_value =
        |ty: &Type| PartialValue::read_from_key(&mut encoded_values).decode(pool, ty);
    let action = &machine.actions[key[2] as usize];
    Label {
        action: ActionId(key[2] as u32),
        arguments: action.inputs().map(|parameter| read_value(&parameter.ty)).collect(),
        outputs: action.outputs().map(|parameter| read_value(&parameter.ty)).collect(),
        result: read_value(&action.result),
        fresh: fresh.chunks(2).map(decode_fresh).sorted().collect(),
        requirements: decode_requirements(0),
        assumed: decode_requirements(1),
        source,
    }
}

pub fn encode_label(machine: &CompiledMachine, action: &Action, label: &Label) -> EncodedLabel {
    let pool = &machine.code.pool;
    let encode_values = |values: &[Value], has_value: fn(Mode) -> bool| -> PartialValues {
        let mut values = values.iter();
        let encode_parameter = |parameter: &Parameter| {
            has_value(parameter.mode)
                .then(|| values.next())
                .flatten()
                .map_or(PartialValue::Any, |value| PartialValue::encode(pool, &parameter.ty, value))
        };
        action.parameters.iter().map(encode_parameter).collect()
    };
    let (inputs, mut outputs) = (
        encode_values(&label.arguments, Mode::is_input),
        encode_values(&label.outputs, Mode::is_output),
    );
    outputs.push(if action.result == Type::Void {
        PartialValue::Any
    } else {
        PartialValue::encode(pool, &action.result, &label.result)
    });
    let source = label
        .source
        .as_ref()
        .map_or([0; 2], |source| [pool.intern_text(&source.file), source.line.into()]);
    let ids = [(&label.requirements, false), (&label.assumed, true)];
    let requirements = ids
        .into_iter()
        .flat_map(|(ids, assumed)| ids.iter().map(move |id| (pool.intern_text(id), assumed)))
        .collect();
    let fresh = label.fresh.iter().filter_map(|value| match value {
        Value::Handle(name, number) => {
            Some(FreshValue::Handle(name.clone(), Word::from(*number) + 1))
        }
        Value::Variable(name) => Some(FreshValue::Symbol(pool.intern_text(name))),
        _ => None,
    });
    EncodedLabel {
        builder: LabelBuilder { action: label.action, inputs, outputs, source },
        requirements,
        fresh: fresh.collect(),
    }
}
