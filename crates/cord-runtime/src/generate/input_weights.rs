//! Weights the enabled inputs of a state so that a walk exercises diverse behavior early.
//!
//! Steps are classified by rule, requirements, kind of result, and whether they change the state.
//! The weight of a class is the maximum weight of its members, regardless of their number. Four
//! factors add weight:
//!
//! - *Histories.* The sequences of changes to one key, which is a call's first argument, are
//!   counted across all keys. So `Put, Delete, Put` is tried early for one key, not for each.
//! - *Contexts.* A query is sent for each set of enabled classes, such as that of an empty or a
//!   full store, after each kind of preceding change sequence.
//! - *Checks.* A query whose result has changed since its last call detects a wrong state change.
//! - *Phases.* As in swarm testing (Groce et al., 2012), one class of change is preferred for some
//!   steps, so that the walk fills and empties collections, which uniform weights rarely do.

use cord_model::{StateId, Step, Value};

use crate::generate::random::{IdMap, Random, compute_digest, mix_bits};
use crate::generate::termination::EnabledInput;
use crate::model::finite_model::FiniteModel;

const NEW_HISTORY_WEIGHT: f32 = 16.0;
const NEW_CONTEXT_WEIGHT: f32 = 16.0;
const REPEATED_QUERY_WEIGHT: f32 = 0.05;
const PHASE_WEIGHT: f32 = 8.0;
const MIN_PHASE_LENGTH: usize = 8;

/// The size of the hash-indexed table of counts. A collision only hides a new combination.
const COUNTER_COUNT: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct InputWeights {
    /// Indexed by label.
    labels: Vec<LabelStatistics>,
    classes: Vec<StepClass>,
    class_indexes: IdMap<u64, usize>,
    key_indexes: IdMap<u64, usize>,
    /// For each key: the classes of its last four changes in this walk, 16 bits each.
    histories: Vec<u64>,
    counts: Vec<u8>,
    /// The class of the last change, and its number of consecutive occurrences.
    last_change: (usize, u32),
    /// The hash of the last draw's context.
    context_hash: u64,
    draw_count: u32,
    is_starting: bool,
    /// The preferred class, and the number of remaining steps of the phase.
    phase: (usize, usize),
    weights: Vec<(usize, f32)>,
}

#[derive(Clone, Copy, Default)]
struct LabelStatistics {
    /// Indexed by whether the step changes the state.
    classes: [Option<usize>; 2],
    key_index: usize,
    last_enabled_draw: u32,
    /// Whether the label has become enabled since it was last taken.
    is_newly_enabled: bool,
}

#[derive(Clone, Default)]
struct StepClass {
    changes_state: bool,
    /// The sum and the maximum of the members' weights in the current draw.
    total_weight: f32,
    max_weight: f32,
}

impl InputWeights {
    pub fn begin_walk(&mut self) {
        self.counts.resize(COUNTER_COUNT, 0);
        self.histories.fill(0);
        (self.last_change, self.phase, self.is_starting) = ((0, 0), (0, 0), true);
    }

    /// Updates the counts and histories for a `step` that the system took.
    pub fn record_step(&mut self, specification: &dyn FiniteModel, state: StateId, step: Step) {
        let class = self.classify_step(specification, state, step);
        let statistics = &mut self.labels[step.label];
        statistics.is_newly_enabled = false;
        let history = &mut self.histories[statistics.key_index];
        for context in [*history, self.context_hash] {
            let count = &mut self.counts[get_counter_index(context, class)];
            *count = count.saturating_add(1);
        }
        if self.classes[class].changes_state {
            *history = (*history << 16) ^ (class as u64 + 1);
            self.last_change =
                (class, if self.last_change.0 == class { self.last_change.1 + 1 } else { 1 });
        }
    }

    /// Draws one of `enabled_inputs`. The weight of one that fails `is_goal` is multiplied by
    /// `discount`.
    pub fn draw_input(
        &mut self,
        specification: &dyn FiniteModel,
        enabled_inputs: &[EnabledInput],
        is_goal: &dyn Fn(&EnabledInput) -> bool,
        discount: f32,
        random: &mut Random,
    ) -> EnabledInput {
        self.draw_count = self.draw_count.wrapping_add(1);
        self.weights.clear();
        for class in &mut self.classes {
            (class.total_weight, class.max_weight) = (0.0, 0.0);
        }
        let mut enabled_classes = 0_u64;
        for input in enabled_inputs {
            let class_index = self.classify_step(specification, input.state, input.step);
            let (statistics, class) =
                (&mut self.labels[input.step.label], &mut self.classes[class_index]);
            let was_disabled = self.draw_count.wrapping_sub(statistics.last_enabled_draw) > 1;
            statistics.is_newly_enabled =
                !self.is_starting && (statistics.is_newly_enabled || was_disabled);
            statistics.last_enabled_draw = self.draw_count;
            let history = self.histories[statistics.key_index];
            let depth = (64 - history.leading_zeros()).div_ceil(16) as f32;
            let is_new = self.counts[get_counter_index(history, class_index)] == 0;
            let mut weight = if is_new { NEW_HISTORY_WEIGHT * (0.25 + depth) } else { 1.0 };
            if !class.changes_state && !statistics.is_newly_enabled {
                weight *= REPEATED_QUERY_WEIGHT;
            }
            if !is_goal(input) {
                weight *= discount;
            }
            (class.total_weight, class.max_weight) =
                (class.total_weight + weight, class.max_weight.max(weight));
            enabled_classes |= 1 << (class_index % 64);
            self.weights.push((class_index, weight));
        }
        self.is_starting = false;
        let run_length = u32::BITS - self.last_change.1.leading_zeros();
        self.context_hash = mix_bits(enabled_classes)
            ^ mix_bits((self.last_change.0 as u64) << 8 | u64::from(run_length));
        self.advance_phase(random);
        let mut sum = 0.0;
        for (class_index, weight) in &mut self.weights {
            let class = &self.classes[*class_index];
            let is_new = self.counts[get_counter_index(self.context_hash, *class_index)] == 0;
            let novelty = if is_new && !class.changes_state { NEW_CONTEXT_WEIGHT } else { 1.0 };
            let phase_factor = if self.phase.0 == *class_index { PHASE_WEIGHT } else { 1.0 };
            sum += *weight / class.total_weight * class.max_weight * novelty * phase_factor;
            *weight = sum;
        }
        let threshold = random.next_below(1 << 24) as f32 / (1 << 24) as f32 * sum;
        enabled_inputs[self
            .weights
            .partition_point(|(_, sum)| *sum <= threshold)
            .min(enabled_inputs.len() - 1)]
    }

    /// A phase ends early when its class is no longer enabled.
    fn advance_phase(&mut self, random: &mut Random) {
        let (preferred_class, remaining_steps) = self.phase;
        if remaining_steps > 0 && self.classes[preferred_class].total_weight > 0.0 {
            self.phase.1 -= 1;
            return;
        }
        let changing = self
            .classes
            .iter()
            .enumerate()
            .filter(|(_, class)| class.changes_state && class.total_weight > 0.0);
        let mut choices: Vec<_> = changing.map(|(class_index, _)| class_index).collect();
        if choices.len() > 1 {
            choices.retain(|class_index| *class_index != preferred_class);
        }
        self.phase = match choices.get(random.next_below(choices.len())) {
            Some(&next_class) => (next_class, MIN_PHASE_LENGTH << random.next_below(3)),
            None => (usize::MAX, 0),
        };
    }

    fn classify_step(
        &mut self,
        specification: &dyn FiniteModel,
        state: StateId,
        step: Step,
    ) -> usize {
        let (index, changes_state) = (step.label.index(), state != step.target);
        if self.labels.len() <= index {
            self.labels.resize(index + 1, LabelStatistics::default());
        }
        if let Some(class) = self.labels[index].classes[usize::from(changes_state)] {
            return class;
        }
        let intern_text = |indexes: &mut IdMap<u64, usize>, text: String| {
            let next_index = indexes.len();
            *indexes.entry(compute_digest(text.as_bytes())).or_insert(next_index)
        };
        let label = specification.label(step.label);
        let kind = (
            label.action,
            &label.source,
            &label.requirements,
            format_value_kind(&label.result),
            changes_state,
        );
        let class = intern_text(&mut self.class_indexes, format!("{kind:?}"));
        let key_index =
            intern_text(&mut self.key_indexes, format!("{:?}", label.arguments.first()));
        self.classes
            .resize(self.class_indexes.len(), StepClass { changes_state, ..StepClass::default() });
        self.histories.resize(self.key_indexes.len(), 0);
        self.labels[index].key_index = key_index;
        self.labels[index].classes[usize::from(changes_state)] = Some(class);
        class
    }
}

fn get_counter_index(context: u64, class: usize) -> usize {
    mix_bits(context.wrapping_mul(31).wrapping_add((class as u64) << 7)) as usize % COUNTER_COUNT
}

/// Formats the variant of `value` without its payload.
pub(crate) fn format_value_kind(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) => format!("{value:?}"),
        Value::Member(tag, _) => tag.name.to_string(),
        Value::Ok(inner) => format!("Ok {}", format_value_kind(inner)),
        Value::Err(inner) => format!("Err {}", format_value_kind(inner)),
        _ => String::new(),
    }
}
