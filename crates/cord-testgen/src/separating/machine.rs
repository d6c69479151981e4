//! Input-complete, nondeterministic machines with timeouts, stored as tables.
//!
//! A cell holds the alternative transitions of one state on one input. The last column of a state
//! holds its timeouts. An extra last row is the reset state, whose first input is the reset, so
//! that multiple initial states and start-up events need no special case.

use std::ops::Range;

use itertools::Itertools;

pub const NEVER: u64 = u64::MAX;
/// The output with no result and no events.
pub const SILENT: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FsmTransition {
    /// [`NEVER`] in the column of an input.
    pub delay: u64,
    pub output: u32,
    pub target: u32,
}

#[derive(Clone)]
pub struct TimedFsm {
    /// The number of inputs, plus one for the timeouts.
    pub column_count: usize,
    pub names: Vec<String>,
    pub transitions: Vec<FsmTransition>,
    cell_offsets: Vec<u32>,
}

impl TimedFsm {
    /// `get_cell` returns the transitions for a state and a column. An empty cell gets a silent
    /// self-loop.
    pub fn new(
        names: Vec<String>,
        input_count: usize,
        initial: Vec<FsmTransition>,
        mut get_cell: impl FnMut(u32, usize) -> Vec<FsmTransition>,
    ) -> Self {
        let reset_state = names.len() as u32;
        let mut machine = Self {
            column_count: input_count + 1,
            names,
            transitions: Vec::new(),
            cell_offsets: vec![0],
        };
        for (state, column) in (0..=reset_state).cartesian_product(0..=input_count) {
            let mut transitions = match (state == reset_state, column) {
                (false, _) => get_cell(state, column),
                (true, 0) => initial.clone(),
                (true, _) => Vec::new(),
            };
            if transitions.is_empty() {
                transitions.push(FsmTransition::untimed(SILENT, state));
            }
            machine.transitions.extend(transitions.into_iter().sorted().dedup());
            machine.cell_offsets.push(machine.transitions.len() as u32);
        }
        machine
    }

    /// The index of the state before the reset, which equals the number of real states.
    pub fn reset_state(&self) -> u32 {
        self.names.len() as u32
    }

    /// The index of the timeout column, which equals the number of inputs.
    pub fn timeout_column(&self) -> usize {
        self.column_count - 1
    }

    pub fn get_cell_range(&self, state: u32, column: usize) -> Range<u32> {
        let cell = state as usize * self.column_count + column;
        self.cell_offsets[cell]..self.cell_offsets[cell + 1]
    }

    pub fn get_cell(&self, state: u32, column: usize) -> &[FsmTransition] {
        let range = self.get_cell_range(state, column);
        &self.transitions[range.start as usize..range.end as usize]
    }

    /// Returns the range of transition indexes of each cell, in row-major order.
    pub fn iter_cell_ranges(&self) -> impl Iterator<Item = Range<u32>> {
        self.cell_offsets.windows(2).map(|ends| ends[0]..ends[1])
    }

    /// Returns a transition that every mutant keeps and no step uses: the timeout of the reset
    /// state.
    pub fn get_sentinel_transition(&self) -> u32 {
        self.get_cell_range(self.reset_state(), self.timeout_column()).start
    }

    pub fn get_initial_transitions(&self) -> Vec<FsmTransition> {
        self.get_cell(self.reset_state(), 0).to_vec()
    }

    pub fn collect_delays(&self) -> Vec<u64> {
        let delays = self.transitions.iter().map(|transition| transition.delay);
        delays.filter(|&delay| delay != NEVER).sorted().dedup().collect()
    }
}

impl FsmTransition {
    pub fn untimed(output: u32, target: u32) -> Self {
        Self { delay: NEVER, output, target }
    }
}
