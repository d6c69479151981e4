//! Caches all steps of a move together, keyed by the state bits that the move has ever read.
//!
//! The memo traverses one tree for each argument list. If all of them together read only a small
//! part of the state, as `Prepare(p)` reads only `participants`, a single lookup replaces them.

use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::step::successors::{ExpansionFlags, Successors};
use crate::values::{BitField, Word, are_words_equal, hash_words};

/// A key is as wide as a state, so above this width the memo's trees are cheaper.
const MAX_STATE_WIDTH: usize = 8;
/// A task gets a table only after this many misses.
const WARM_UP_MISSES: u32 = 256;
/// From this many misses on, the hit rate is checked each time that the miss count doubles.
const TRIAL_MISSES: u32 = 1 << 14;
/// Above this many words, all records are cleared.
const CAPACITY: usize = 1 << 21;

cord_model::define_id! {
    pub struct ProjectionId(u32);
}

#[derive(Default)]
pub struct ProjectionCache {
    projections: Vec<Projection>,
    /// Each record is a key, the flags, the step count, and then for each step its label, its write
    /// mask and the written bits.
    records: Vec<Word>,
}

#[derive(Default)]
struct Projection {
    /// Empty while it is not in use.
    mask: SmallVec<[Word; 3]>,
    /// The fields that the task has read. A record stays valid when this set grows: a state that
    /// matches its key on more bits also matches on the bits that its own run read.
    footprint: SmallVec<[Word; 3]>,
    records: HashTable<u32>,
    hit_count: u32,
    miss_count: u32,
}

type ProjectionKey = [Word; MAX_STATE_WIDTH];

impl ProjectionCache {
    pub fn add_projection(&mut self) -> ProjectionId {
        self.projections.push(Projection::default());
        ProjectionId::new(self.projections.len() - 1)
    }

    pub fn record_read(&mut self, id: ProjectionId, field: BitField, width: usize) {
        if width <= MAX_STATE_WIDTH {
            let footprint = &mut self.projections[id].footprint;
            footprint.resize(width, 0);
            footprint[field.word as usize] |= field.get_mask();
        }
    }

    /// Appends the cached steps and returns the flags, if a record matches the key of `state`.
    #[inline(always)]
    pub fn append_cached_steps(
        &mut self,
        id: ProjectionId,
        state: &[Word],
        steps: &mut Successors,
    ) -> Option<ExpansionFlags> {
        let (projection, width) = (&mut self.projections[id], state.len());
        let key = &build_key(projection.mask.get(..width)?, state)[..width];
        let is_match =
            |&start: &u32| are_words_equal(&self.records[start as usize..][..width], key);
        let start = *projection.records.find(hash_words(key), is_match)? as usize + width;
        projection.hit_count = projection.hit_count.saturating_add(1);
        let (flags, count) = (self.records[start], self.records[start + 1] as usize);
        let step_size = 1 + 2 * width;
        for step in self.records[start + 2..][..count * step_size].chunks_exact(step_size) {
            let target = steps.push(step[0] as u32, state);
            for word in 0..width {
                target[word] = state[word] & !step[1 + word] | step[1 + width + word];
            }
        }
        Some(ExpansionFlags::from_bits_retain(flags as u8))
    }

    /// Counts a miss, and returns whether to [record](Self::insert_record) the task's results.
    #[inline(always)]
    pub fn count_miss(&mut self, id: ProjectionId, width: usize) -> bool {
        let projection = &mut self.projections[id];
        projection.miss_count = projection.miss_count.saturating_add(1);
        if projection.miss_count >= TRIAL_MISSES && projection.miss_count.is_power_of_two() {
            projection.disable_if_ineffective();
        }
        !projection.mask.is_empty()
            || projection.miss_count == WARM_UP_MISSES && width <= MAX_STATE_WIDTH
    }

    /// Records the results for `state`. Each of `steps` is a label, a write mask and a target.
    pub fn insert_record<'s>(
        &mut self,
        id: ProjectionId,
        state: &[Word],
        flags: ExpansionFlags,
        steps: impl ExactSizeIterator<Item = (u32, &'s [Word], &'s [Word])>,
    ) {
        if self.records.len() > CAPACITY {
            self.records.clear();
            self.projections.iter_mut().for_each(|projection| projection.records.clear());
        }
        let (projection, records) = (&mut self.projections[id], &mut self.records);
        let (start, width) = (records.len() as u32, state.len());
        projection.footprint.resize(width, 0);
        projection.mask.clone_from(&projection.footprint);
        records.extend(&build_key(&projection.mask, state)[..width]);
        records.extend([flags.bits().into(), steps.len() as Word]);
        for (label, written, target) in steps {
            records.push(label.into());
            records.extend(written);
            records.extend(written.iter().zip(target).map(|(written, word)| written & word));
        }
        let hash = |&start: &u32| hash_words(&records[start as usize..][..width]);
        projection.records.insert_unique(hash(&start), start, hash);
    }
}

impl Projection {
    #[cold]
    fn disable_if_ineffective(&mut self) {
        if self.hit_count / 2 < self.miss_count {
            (self.mask, self.records) = Default::default();
        }
    }
}

#[inline(always)]
fn build_key(mask: &[Word], state: &[Word]) -> ProjectionKey {
    let mut key = [0; MAX_STATE_WIDTH];
    for ((key, mask), word) in key.iter_mut().zip(mask).zip(state) {
        *key = mask & word;
    }
    key
}
