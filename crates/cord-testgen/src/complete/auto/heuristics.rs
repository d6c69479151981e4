//! The heuristic parameters for building a suite. None of them affects its completeness.

use fastrand::Rng;

use super::super::harmonized::SequenceWeights;

#[derive(Clone, Debug)]
pub(super) struct Heuristics {
    /// Whether transitions are verified and merged one at a time, so that tests can continue
    /// through them.
    pub merges_transitions: bool,
    /// Whether to prefer a transition from a state in which a test ends.
    pub prefers_idle_states: bool,
    /// Whether to prefer a transition in whose subtree a test ends.
    pub prefers_pending_transitions: bool,
    pub order: OrderWeights,
    /// The fraction of a reset's cost that extending a test must save.
    pub minimum_saving: f32,
    /// The expected cost of getting a test to a state, as a fraction of a reset's cost.
    pub transfer_cost_ratio: f32,
    /// The cost of ending a test in a state from which no state is reachable.
    pub dead_end_cost: f32,
    /// The bonus for a word that starts with a transition that no test has taken yet.
    pub new_transition_bonus: f32,
    /// The weight of the cost of sending an identifier word after an access sequence.
    pub identifier_weight: f32,
    /// The same weight for a word that extends an existing test.
    pub overlap_weight: f32,
    /// The weight of the cost of sending a word at a node that is not an access node.
    pub path_weight: f32,
    pub sequence_weights: SequenceWeights,
}

/// The weights of a transition's features. The transition with the lowest weighted sum is tested
/// first.
#[derive(Clone, Debug)]
pub(super) struct OrderWeights {
    pub depth: f32,
    /// The weight of how often identifiers use the transition.
    pub usage: f32,
    pub dead_source: f32,
    pub dead_target: f32,
    pub self_loop: f32,
    pub input: f32,
    pub noise: f32,
    pub seed: u64,
}

impl Heuristics {
    /// Returns the starting points of the search, most promising first.
    pub fn list_seeds(extra_states: usize) -> Vec<Self> {
        let order = OrderWeights {
            depth: 1.0,
            usage: -1.0,
            dead_source: 1.0,
            dead_target: 1.0,
            self_loop: 0.0,
            input: 0.0,
            noise: 0.0,
            seed: 0,
        };
        let base = Self {
            merges_transitions: true,
            prefers_idle_states: false,
            prefers_pending_transitions: false,
            order,
            minimum_saving: 0.0,
            transfer_cost_ratio: 0.7,
            dead_end_cost: 1.0,
            new_transition_bonus: 0.5,
            identifier_weight: 1.0,
            overlap_weight: 0.3,
            path_weight: 0.5,
            sequence_weights: SequenceWeights {
                new_transition_cost: 1.0,
                ..SequenceWeights::DEFAULT
            },
        };
        let mut seeds = vec![
            base.clone(),
            Self { prefers_idle_states: true, ..base.clone() },
            Self { prefers_pending_transitions: true, ..base.clone() },
        ];
        // With no extra states, merging adds no cost.
        if extra_states > 0 {
            seeds.insert(
                1,
                Self {
                    merges_transitions: false,
                    transfer_cost_ratio: 1.0,
                    dead_end_cost: 0.0,
                    ..base
                },
            );
        }
        seeds
    }

    /// Returns a copy with up to four parameters changed at random.
    pub fn mutate_parameters(&self, random: &mut Rng) -> Self {
        let mut mutated = self.clone();
        for _ in 0..random.usize(1..=4) {
            let (unit, signed) = (random.f32(), random.f32() * 4.0 - 2.0);
            match random.u8(0..22) {
                0 => mutated.merges_transitions ^= true,
                1 => mutated.prefers_idle_states ^= true,
                2 => mutated.prefers_pending_transitions ^= true,
                3 => mutated.order.depth = signed,
                4 => mutated.order.usage = signed,
                5 => mutated.order.dead_source = signed,
                6 => mutated.order.dead_target = signed,
                7 => mutated.order.self_loop = signed,
                8 => mutated.order.input = signed * unit,
                9 => (mutated.order.noise, mutated.order.seed) = (unit * unit, random.u64(..)),
                10 => mutated.minimum_saving = unit * 0.8,
                11 => mutated.transfer_cost_ratio = 0.2 + unit,
                12 => mutated.dead_end_cost = unit * unit * 8.0,
                13 => mutated.identifier_weight = unit * unit * 4.0,
                14 => mutated.overlap_weight = unit * unit,
                15 => mutated.path_weight = unit * unit * 1.5,
                16 => mutated.sequence_weights.restart_cost = 2.0 + unit * unit * 60.0,
                17 => mutated.sequence_weights.bit_value = 0.5 + unit * unit * 8.0,
                18 => mutated.sequence_weights.new_transition_cost = unit * 3.0,
                19 => mutated.new_transition_bonus = unit * unit * 3.0,
                _ => {
                    (mutated.sequence_weights.noise, mutated.sequence_weights.seed) =
                        (unit * 3.0, random.u64(..))
                }
            }
        }
        mutated
    }
}
