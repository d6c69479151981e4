//! A group of states that one thread processes: it expands them and looks up their successors,
//! before new successors get IDs.

use std::ops::Range;

use cord_eval::step::{ExpansionFlags, StateExpander, StateStatus, Successors};
use cord_eval::values::{Word, are_words_equal, with_constant_width};
use cord_model::{Diagnostic, StateId};

use super::table::{StateTable, compute_tag};

/// The placeholder ID of a target that was not in the table.
pub const MISSING: StateId = StateId::MAX;

#[derive(Default)]
pub struct Chunk {
    pub states: Vec<StateId>,
    /// The words of `states`, copied so that the table can grow concurrently.
    sources: Vec<Word>,
    /// For each state, its status and the end index of its steps. Shorter than `states` if an
    /// expansion failed or ran out of fuel.
    statuses: Vec<(StateStatus, usize)>,
    /// The errors from expanding the first state that has no status.
    pub errors: Option<Vec<Diagnostic>>,
    pub steps: Successors,
    /// The target state of each step.
    pub targets: Vec<StateId>,
    /// The index and the target's tag of each step whose target has no ID yet.
    unresolved: Vec<(u32, u32)>,
    width: usize,
}

impl Chunk {
    pub fn load_states(&mut self, table: &StateTable, states: &[StateId]) {
        self.width = table.width();
        self.states.clear();
        self.states.extend(states);
        self.sources.clear();
        with_constant_width(
            self.width,
            #[inline(always)]
            |width| {
                for &state in states {
                    self.sources.extend_from_slice(&table.get_state(state)[..width]);
                }
            },
        );
    }

    pub fn expand_states(&mut self, worker: &mut StateExpander<'_>) {
        self.statuses.clear();
        self.steps.clear();
        self.errors = None;
        for state in self.sources.chunks_exact(self.width) {
            match worker.expand_state(state, &mut self.steps) {
                Ok(status) => {
                    self.statuses.push((status, self.steps.labels.len()));
                    if status.flags.contains(ExpansionFlags::OUT_OF_FUEL) {
                        break;
                    }
                }
                Err(errors) => {
                    self.errors = Some(errors);
                    break;
                }
            }
        }
        with_constant_width(
            self.width,
            #[inline(always)]
            |width| self.tag_targets(width),
        );
    }

    /// Computes the tag of each target. A self-loop is resolved here and needs no lookup.
    #[inline(always)]
    fn tag_targets(&mut self, width: usize) {
        let step_count = self.statuses.last().map_or(0, |&(_, end)| end);
        self.targets.resize(step_count, MISSING);
        self.unresolved.resize(step_count, (0, 0));
        let (mut step, mut unresolved_count) = (0, 0);
        let sources = self.states.iter().zip(self.sources.chunks_exact(width));
        for ((&state, source), &(_, end)) in sources.zip(&self.statuses) {
            for target in self.steps.words[step * width..end * width].chunks_exact(width) {
                self.targets[step] = state;
                self.unresolved[unresolved_count] = (step as u32, compute_tag(target));
                unresolved_count += usize::from(!are_words_equal(target, source));
                step += 1;
            }
        }
        self.unresolved.truncate(unresolved_count);
    }

    pub fn look_up_targets(&mut self, table: &StateTable) {
        table.prefetch_buckets(self.unresolved.iter().map(|&(_, tag)| tag));
        with_constant_width(
            self.width,
            #[inline(always)]
            |width| {
                let mut missing_count = 0;
                for index in 0..self.unresolved.len() {
                    let (step, tag) = self.unresolved[index];
                    let target = &self.steps.words[step as usize * width..][..width];
                    let target_id = table.find_state(target, tag).unwrap_or(MISSING);
                    self.targets[step as usize] = target_id;
                    self.unresolved[missing_count] = (step, tag);
                    missing_count += usize::from(target_id == MISSING);
                }
                self.unresolved.truncate(missing_count);
            },
        );
    }

    /// Returns an upper bound on the number of states that this chunk adds to the table.
    pub fn count_missing_targets(&self) -> usize {
        self.unresolved.len()
    }

    pub fn insert_missing_targets(&mut self, table: &mut StateTable) {
        table.prefetch_buckets(self.unresolved.iter().map(|&(_, tag)| tag));
        with_constant_width(
            self.width,
            #[inline(always)]
            |width| {
                for &(step, tag) in &self.unresolved {
                    let target = &self.steps.words[step as usize * width..][..width];
                    self.targets[step as usize] = table.insert_tagged(target, tag);
                }
            },
        );
    }

    /// Whether a state of this chunk may halt the search, which would exclude later targets from
    /// the graph.
    pub fn may_halt(&self) -> bool {
        let halts = |status: &StateStatus| {
            status.error_term.is_some() || status.flags.contains(ExpansionFlags::OUT_OF_FUEL)
        };
        self.statuses.iter().any(|(status, _)| halts(status))
    }

    /// Iterates over the expanded states, each with its status and the index range of its steps.
    pub fn iter_expanded(&self) -> impl Iterator<Item = (StateId, StateStatus, Range<usize>)> {
        let mut start = 0;
        let states = self.states.iter().zip(&self.statuses);
        states.map(move |(&state, &(status, end))| {
            (state, status, std::mem::replace(&mut start, end)..end)
        })
    }

    pub fn get_unexpanded_states(&self) -> &[StateId] {
        &self.states[self.statuses.len()..]
    }

    pub fn get_target_words(&self, step: usize) -> &[Word] {
        &self.steps.words[step * self.width..][..self.width]
    }
}
