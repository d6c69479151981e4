//! A deterministic, possibly partial Mealy machine, stored as a table.

use std::ops::Range;

use rustc_hash::FxHashSet;

pub(super) type Word = Vec<u32>;

/// The output of an input that must not be sent.
pub(super) const UNDEFINED: u32 = u32::MAX;

/// States are numbered breadth-first from the initial state, 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Mealy {
    pub input_count: usize,
    /// Indexed by `state * input_count + input`. An undefined input is stored as a self-loop.
    pub cells: Vec<Cell>,
    /// The pairs of unequal outputs that one response might match, in both orders.
    pub overlapping: FxHashSet<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub output: u32,
    pub target: u32,
}

/// The result of applying one input to two states.
pub(super) enum Comparison {
    Differ,
    Agree(u32, u32),
    /// The input is undefined in at least one of the states.
    Undefined,
}

impl Mealy {
    pub fn state_count(&self) -> usize {
        self.cells.len() / self.input_count
    }

    pub fn states(&self) -> Range<u32> {
        0..self.state_count() as u32
    }

    pub fn inputs(&self) -> Range<u32> {
        0..self.input_count as u32
    }

    #[inline]
    pub fn get_cell_index(&self, state: u32, input: u32) -> usize {
        state as usize * self.input_count + input as usize
    }

    #[inline]
    pub fn get_cell(&self, state: u32, input: u32) -> Cell {
        self.cells[self.get_cell_index(state, input)]
    }

    #[inline]
    pub fn is_defined(&self, state: u32, input: u32) -> bool {
        self.get_cell(state, input).output != UNDEFINED
    }

    pub fn iter_defined_inputs(&self, state: u32) -> impl Iterator<Item = u32> {
        self.inputs().filter(move |&input| self.is_defined(state, input))
    }

    pub fn apply_word(&self, state: u32, word: &[u32]) -> u32 {
        word.iter().fold(state, |state, &input| self.get_cell(state, input).target)
    }

    /// Whether every input is defined in every state and unequal outputs never overlap. Then any
    /// two inequivalent states are separable.
    pub fn is_fully_specified(&self) -> bool {
        self.overlapping.is_empty() && self.cells.iter().all(|cell| cell.output != UNDEFINED)
    }

    #[inline]
    pub fn compare_states(&self, first: u32, second: u32, input: u32) -> Comparison {
        let (a, b) = (self.get_cell(first, input), self.get_cell(second, input));
        if a.output == UNDEFINED || b.output == UNDEFINED {
            Comparison::Undefined
        } else if a.output == b.output
            || (!self.overlapping.is_empty() && self.overlapping.contains(&(a.output, b.output)))
        {
            Comparison::Agree(a.target, b.target)
        } else {
            Comparison::Differ
        }
    }

    /// Returns the length of the shortest prefix of `word` that separates `first` and `second`, if
    /// any.
    pub fn find_separating_length(
        &self,
        mut first: u32,
        mut second: u32,
        word: &[u32],
    ) -> Option<usize> {
        for (position, &input) in word.iter().enumerate() {
            match self.compare_states(first, second, input) {
                Comparison::Differ => return Some(position + 1),
                Comparison::Agree(a, b) if a != b => (first, second) = (a, b),
                Comparison::Agree(..) | Comparison::Undefined => return None,
            }
        }
        None
    }

    /// Returns, for each state, how often a suite identifies it: once for each word of up to
    /// `extra_states + 1` inputs that leads to it from some state.
    pub fn count_identifications(&self, extra_states: usize) -> Vec<f32> {
        (0..=extra_states).fold(vec![1.0; self.state_count()], |previous_counts, _| {
            let mut counts = vec![1.0; self.state_count()];
            for state in self.states() {
                for input in self.iter_defined_inputs(state) {
                    counts[self.get_cell(state, input).target as usize] +=
                        previous_counts[state as usize];
                }
            }
            counts
        })
    }

    pub fn iter_outputs(&self, state: u32, word: &[u32]) -> impl Iterator<Item = u32> {
        word.iter().scan(state, |state, &input| {
            let cell = self.get_cell(*state, input);
            *state = cell.target;
            Some(cell.output)
        })
    }
}

/// A shortest access sequence for each state, stored as a breadth-first tree.
pub(super) struct AccessTree {
    /// For each state, its parent state and the input from there. The initial state has none.
    pub parent: Vec<Option<(u32, u32)>>,
    pub depth: Vec<u32>,
}

impl AccessTree {
    pub fn new(mealy: &Mealy) -> Self {
        let mut access = Self { parent: vec![None], depth: vec![0] };
        for state in mealy.states() {
            for input in mealy.inputs() {
                if mealy.get_cell(state, input).target as usize == access.parent.len() {
                    access.parent.push(Some((state, input)));
                    access.depth.push(access.depth[state as usize] + 1);
                }
            }
        }
        access
    }

    pub fn build_sequence(&self, state: u32) -> Word {
        let steps = std::iter::successors(self.parent[state as usize], |&(parent, _)| {
            self.parent[parent as usize]
        });
        let mut word: Word = steps.map(|(_, input)| input).collect();
        word.reverse();
        word
    }
}

/// The transitions into each state.
pub(super) struct Predecessors {
    starts: Vec<u32>,
    /// Pairs of an input and a source state, sorted within each target.
    entries: Vec<(u32, u32)>,
}

impl Predecessors {
    pub fn new(mealy: &Mealy) -> Self {
        let mut starts = vec![0; mealy.state_count() + 1];
        mealy.cells.iter().for_each(|cell| starts[cell.target as usize + 1] += 1);
        (1..starts.len()).for_each(|state| starts[state] += starts[state - 1]);
        let mut cursors = starts.clone();
        let mut entries = vec![(0, 0); mealy.cells.len()];
        for input in mealy.inputs() {
            for state in mealy.states() {
                let slot = &mut cursors[mealy.get_cell(state, input).target as usize];
                entries[*slot as usize] = (input, state);
                *slot += 1;
            }
        }
        Self { starts, entries }
    }

    pub fn get_incoming(&self, state: u32) -> &[(u32, u32)] {
        &self.entries
            [self.starts[state as usize] as usize..self.starts[state as usize + 1] as usize]
    }
}
