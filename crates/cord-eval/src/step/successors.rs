//! The results of expanding a state.

use cord_model::StateFlags;
use itertools::Itertools;

use crate::control::TermId;
use crate::values::Word;

/// Steps as labels and packed targets.
#[derive(Default)]
pub struct Successors {
    pub labels: Vec<u32>,
    pub words: Vec<Word>,
}

#[derive(Clone, Copy, Default)]
pub struct StateStatus {
    pub flags: ExpansionFlags,
    pub error_term: Option<TermId>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct ExpansionFlags: u8 {
        const ACCEPTING = 1;
        const BOUND = 1 << 1;
        const SILENT = 1 << 2;
        const FILTERED = 1 << 3;
        /// Evaluation ran out of fuel. That may recur in every state, and exploring them all would
        /// take hours.
        const OUT_OF_FUEL = 1 << 4;
        const MAY_REPEAT_STEPS = 1 << 5;
    }
}

impl StateStatus {
    #[inline]
    pub fn to_state_flags(self) -> StateFlags {
        let error = self.error_term.is_some();
        let has_flag = |flag| !error && self.flags.contains(flag);
        StateFlags {
            error,
            accepting: has_flag(ExpansionFlags::ACCEPTING),
            bound: has_flag(ExpansionFlags::BOUND),
            silent: has_flag(ExpansionFlags::SILENT),
        }
    }
}

impl Successors {
    #[inline]
    pub fn clear(&mut self) {
        self.labels.clear();
        self.words.clear();
    }

    /// Adds a step whose target is a copy of `state`, and returns that target for modification.
    #[inline(always)]
    pub(super) fn push(&mut self, label: u32, state: &[Word]) -> &mut [Word] {
        let start = self.words.len();
        self.labels.push(label);
        self.words.extend_from_slice(state);
        &mut self.words[start..]
    }

    /// Of the steps from `first_index` on, retains those whose entry in `keep` is true.
    pub(super) fn retain(&mut self, first_index: usize, width: usize, keep: &[bool]) {
        let mut end = first_index;
        for index in keep.iter().positions(|&keep| keep).map(|offset| first_index + offset) {
            self.labels[end] = self.labels[index];
            self.words.copy_within(index * width..(index + 1) * width, end * width);
            end += 1;
        }
        self.labels.truncate(end);
        self.words.truncate(end * width);
    }
}
