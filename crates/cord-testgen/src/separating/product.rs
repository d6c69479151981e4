//! The product of the specification and a mutation machine: their common traces.
//!
//! A node is a state of each machine with the time elapsed in it. Each edge uses one transition of
//! the mutation machine, so a mutant corresponds to a subgraph. Time advances directly to the next
//! timeout of either machine, so the size does not depend on the time unit.
//!
//! Two timeout cycles whose lengths differ by one unit pass through every clock offset, although a
//! test rarely needs more than a few iterations. The graph is therefore truncated at a *horizon* of
//! consecutive timeouts, and one sink node represents everything beyond it. By default a mutant
//! stays in the sink forever. This overapproximates the common traces, so a separating word is
//! valid. [`Product::truncate_mutant`] removes the sink's loops. This underapproximates them, so a
//! proof of non-separability is valid. If the two results disagree, the horizon is increased.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::alphabet::Alphabet;
use super::budget::{Budget, BudgetExhausted};
use super::machine::{FsmTransition, NEVER, SILENT, TimedFsm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    Input(u32),
    Wait(u64),
}

/// The first symbol of every word.
pub const RESET: Symbol = Symbol::Input(0);

/// A configuration of the product: a node and the time since it was entered, which is less than the
/// node's timeout delay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimedNode {
    pub node: u32,
    pub offset: u64,
}

pub const ROOT: TimedNode = TimedNode { node: 0, offset: 0 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub transition: u32,
    pub target: u32,
}

pub struct Product {
    /// A slot holds the edges of one node in one column. The last column is the wait for the next
    /// timeout.
    pub column_count: usize,
    pub edges: Vec<Edge>,
    /// For each node, the time to the next timeout, or [`NEVER`].
    pub timeout_delays: Vec<u64>,
    /// For each node, whether its next timeout may raise an event.
    has_timeout_event: Vec<bool>,
    slot_offsets: Vec<u32>,
    /// The slot and transition of each edge, grouped by target.
    incoming: Vec<(u32, u32)>,
    incoming_ends: Vec<u32>,
    /// If the sink node exists, the transition that a mutant needs to stay in it.
    sink_transition: Option<u32>,
}

/// The reason why a computation on a product ended without a result.
pub enum ProductError {
    BudgetExhausted,
    /// The result depends on behavior beyond the horizon.
    HorizonTooSmall,
}

impl From<BudgetExhausted> for ProductError {
    fn from(BudgetExhausted: BudgetExhausted) -> Self {
        Self::BudgetExhausted
    }
}

/// A state of one machine and the time elapsed in it, capped at the state's last timeout.
type TimedState = (u32, u64);

const SINK: (TimedState, TimedState) = ((u32::MAX, 0), (u32::MAX, 0));

const INITIAL_HORIZON: u64 = 32;

impl Product {
    /// Runs `work` on the product of `machines`, increasing the horizon until it suffices.
    pub fn run_with_deepening<T>(
        alphabet: &Alphabet,
        machines: [&TimedFsm; 2],
        budget: &mut Budget,
        mut work: impl FnMut(&Self, &mut Budget) -> Result<T, ProductError>,
    ) -> Result<T, BudgetExhausted> {
        let mut horizon = INITIAL_HORIZON;
        loop {
            match work(&Self::new(alphabet, machines, horizon, budget)?, budget) {
                Ok(result) => return Ok(result),
                Err(ProductError::BudgetExhausted) => return Err(BudgetExhausted),
                Err(ProductError::HorizonTooSmall) => horizon = horizon.saturating_mul(8),
            }
        }
    }

    fn new(
        alphabet: &Alphabet,
        [specification, mutation_machine]: [&TimedFsm; 2],
        horizon: u64,
        budget: &mut Budget,
    ) -> Result<Self, BudgetExhausted> {
        let (column_count, timeout_column) =
            (mutation_machine.column_count, mutation_machine.timeout_column());
        let mut nodes = IndexSet::<(TimedState, TimedState), FxBuildHasher>::default();
        nodes.insert(((specification.reset_state(), 0), (mutation_machine.reset_state(), 0)));
        let (mut edges, mut slot_offsets, mut timeout_delays, mut has_timeout_event) =
            (Vec::new(), vec![0], Vec::new(), Vec::new());
        let (mut left_moves, mut right_moves, mut slot) = (Vec::new(), Vec::new(), Vec::new());
        // For each node, the number of timeouts on its first path since both clocks were last zero.
        let mut depths = vec![0];
        while let Some(&(left, right)) = nodes.get_index(timeout_delays.len()) {
            let node = timeout_delays.len();
            if (left, right) == SINK {
                for column in 0..column_count {
                    let self_loop = Edge {
                        transition: mutation_machine.get_sentinel_transition(),
                        target: node as u32,
                    };
                    edges.extend((column < timeout_column).then_some(self_loop));
                    slot_offsets.push(edges.len() as u32);
                }
                has_timeout_event.push(false);
                timeout_delays.push(NEVER);
                continue;
            }
            let timeout_delay = find_next_timeout(specification, left)
                .min(find_next_timeout(mutation_machine, right));
            for column in 0..column_count {
                collect_moves(specification, left, column, timeout_delay, &mut left_moves);
                collect_moves(mutation_machine, right, column, timeout_delay, &mut right_moves);
                for &(transition, output, right) in &right_moves {
                    for &(_, _, left) in left_moves
                        .iter()
                        .filter(|left_move| alphabet.outputs_overlap(left_move.1, output))
                    {
                        let depth = if (left.1, right.1) == (0, 0) { 0 } else { depths[node] + 1 };
                        let is_beyond = depth > horizon && !nodes.contains(&(left, right));
                        let state_pair = if is_beyond { SINK } else { (left, right) };
                        let (target, is_new) = nodes.insert_full(state_pair);
                        depths.extend(is_new.then_some(depth));
                        slot.push(Edge { transition, target: target as u32 });
                    }
                }
                // Charging for the stored edges also bounds memory.
                budget
                    .consume_steps(left_moves.len() * right_moves.len() + 50 * (slot.len() + 1))?;
                slot.sort_unstable();
                slot.dedup();
                edges.append(&mut slot);
                slot_offsets.push(u32::try_from(edges.len()).map_err(|_| BudgetExhausted)?);
                if column == timeout_column {
                    has_timeout_event
                        .push(left_moves.iter().chain(&right_moves).any(|entry| entry.1 != SILENT));
                }
            }
            budget.consume_steps(200)?;
            timeout_delays.push(timeout_delay);
        }

        let mut incoming_ends = vec![0u32; timeout_delays.len() + 1];
        edges.iter().for_each(|edge| incoming_ends[edge.target as usize] += 1);
        (1..=timeout_delays.len()).for_each(|node| incoming_ends[node] += incoming_ends[node - 1]);
        let mut incoming = vec![(0, 0); edges.len()];
        for (slot, range) in (0..).zip(slot_offsets.windows(2)) {
            for edge in &edges[range[0] as usize..range[1] as usize] {
                incoming_ends[edge.target as usize] -= 1;
                incoming[incoming_ends[edge.target as usize] as usize] = (slot, edge.transition);
            }
        }
        let sink_transition =
            nodes.contains(&SINK).then(|| mutation_machine.get_sentinel_transition());
        Ok(Self {
            column_count,
            edges,
            timeout_delays,
            has_timeout_event,
            slot_offsets,
            incoming,
            incoming_ends,
            sink_transition,
        })
    }

    /// Returns `mutant` without its traces beyond the horizon, or `None` if the sink node does not
    /// exist.
    pub fn truncate_mutant(&self, mutant: &[bool]) -> Option<Vec<bool>> {
        let transition = self.sink_transition?;
        let mut mutant = mutant.to_vec();
        mutant[transition as usize] = false;
        Some(mutant)
    }

    pub fn get_slot(&self, node: u32, column: usize) -> &[Edge] {
        let slot = node as usize * self.column_count + column;
        &self.edges[self.slot_offsets[slot] as usize..self.slot_offsets[slot + 1] as usize]
    }

    /// Returns the slots of `node`, without the wait slot if no timeout is pending.
    pub fn iter_slots(&self, node: u32) -> impl Iterator<Item = &[Edge]> {
        let column_count =
            self.column_count - usize::from(self.timeout_delays[node as usize] == NEVER);
        (0..column_count).map(move |column| self.get_slot(node, column))
    }

    pub fn get_incoming_edges(&self, node: u32) -> &[(u32, u32)] {
        let ends = &self.incoming_ends[node as usize..];
        &self.incoming[ends[0] as usize..ends[1] as usize]
    }

    /// Returns the time from `configuration` to the next timeout, or [`NEVER`].
    pub fn get_time_to_timeout(&self, configuration: TimedNode) -> u64 {
        self.timeout_delays[configuration.node as usize] - configuration.offset
    }

    /// Whether waiting `units` from `configuration` ends at a timeout that may raise an event.
    pub fn is_observable_timeout(&self, configuration: TimedNode, units: u64) -> bool {
        self.get_time_to_timeout(configuration) == units
            && self.has_timeout_event[configuration.node as usize]
    }

    /// Returns every input, followed by the wait for the earliest timeout of `configurations`.
    pub fn iter_symbols(
        &self,
        configurations: &[TimedNode],
    ) -> impl Iterator<Item = Symbol> + use<> {
        let wait = configurations
            .iter()
            .map(|&configuration| self.get_time_to_timeout(configuration))
            .min();
        let wait = wait.filter(|&units| units != NEVER).map(Symbol::Wait);
        (0..self.column_count as u32 - 1).map(Symbol::Input).chain(wait)
    }

    /// Returns the successors of `configuration` on `symbol`, each with the transition that it
    /// needs, if any. A wait must not exceed the time to the next timeout.
    pub fn iter_successors(
        &self,
        configuration: TimedNode,
        symbol: Symbol,
    ) -> impl Iterator<Item = (Option<u32>, TimedNode)> {
        let (edges, delayed) = match symbol {
            Symbol::Input(input) => (self.get_slot(configuration.node, input as usize), None),
            Symbol::Wait(_) if self.get_time_to_timeout(configuration) == NEVER => {
                (&[][..], Some(configuration))
            }
            Symbol::Wait(units) if units < self.get_time_to_timeout(configuration) => {
                (&[][..], Some(TimedNode { offset: configuration.offset + units, ..configuration }))
            }
            Symbol::Wait(_) => (self.get_slot(configuration.node, self.column_count - 1), None),
        };
        let edges = edges
            .iter()
            .map(|edge| (Some(edge.transition), TimedNode { node: edge.target, offset: 0 }));
        edges.chain(delayed.map(|configuration| (None, configuration)))
    }

    /// Estimates the budget steps that [`Self::apply_symbol`] takes.
    pub fn estimate_step_cost(&self, configurations: &[TimedNode]) -> usize {
        40 + configurations.len() * (20 + self.edges.len() / self.slot_offsets.len())
    }

    /// Returns the sorted successors of `configurations` on `symbol` that `mutant` can reach.
    pub fn apply_symbol(
        &self,
        mutant: &[bool],
        configurations: &[TimedNode],
        symbol: Symbol,
    ) -> Vec<TimedNode> {
        let successors = configurations
            .iter()
            .flat_map(|&configuration| self.iter_successors(configuration, symbol));
        let kept = successors
            .filter(|(transition, _)| transition.is_none_or(|index| mutant[index as usize]));
        let mut reached: Vec<TimedNode> = kept.map(|(_, configuration)| configuration).collect();
        reached.sort_unstable();
        reached.dedup();
        reached
    }
}

fn find_next_timeout(machine: &TimedFsm, (state, elapsed): TimedState) -> u64 {
    let mut delays =
        machine.get_cell(state, machine.timeout_column()).iter().map(|transition| transition.delay);
    delays.find(|&delay| delay > elapsed && delay != NEVER).map_or(NEVER, |delay| delay - elapsed)
}

/// Fills `moves` with the transitions enabled for `timed_state` in `column`, each with its output
/// and successor.
fn collect_moves(
    machine: &TimedFsm,
    timed_state: TimedState,
    column: usize,
    timeout_delay: u64,
    moves: &mut Vec<(u32, u32, TimedState)>,
) {
    moves.clear();
    let (state, elapsed) = timed_state;
    let is_wait = column == machine.timeout_column();
    if is_wait && timeout_delay == NEVER {
        return;
    }
    let new_elapsed = if is_wait && find_next_timeout(machine, timed_state) != NEVER {
        elapsed + timeout_delay
    } else {
        elapsed
    };
    for (index, transition) in
        machine.get_cell_range(state, column).zip(machine.get_cell(state, column))
    {
        let &FsmTransition { delay, output, target } = transition;
        if !is_wait || delay > elapsed && delay == new_elapsed {
            moves.push((index, output, (target, 0)));
        } else if delay > new_elapsed {
            moves.push((index, SILENT, (state, new_elapsed)));
        }
    }
}
