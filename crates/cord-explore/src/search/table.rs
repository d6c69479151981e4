//! The set of states found so far.
//!
//! A general-purpose hash table cannot prefetch for a batch of lookups, which accounts for most of
//! the speed once the table exceeds the CPU cache.

use std::alloc::{Layout, handle_alloc_error};
use std::io;

use bytemuck::{cast_slice, cast_slice_mut};
use cord_eval::values::{Word, are_words_equal, hash_words};
use cord_model::StateId;
use memmap2::MmapMut;

const SLOTS_PER_BUCKET: usize = 8;

/// One cache line: the tags of up to eight states, followed by their IDs. A full bucket overflows
/// into the next one (linear probing).
type Bucket = [[u32; SLOTS_PER_BUCKET]; 2];

const EMPTY_TAG: u32 = 0;

pub struct StateTable {
    width: usize,
    words: Vec<Word>,
    count: usize,
    buckets: MmapMut,
    /// The right shift that converts a tag to its bucket index.
    shift: u32,
}

/// The position of an empty slot.
pub struct VacantSlot {
    bucket: usize,
    slot: usize,
}

/// Returns the high bits of the hash of `state`. The result is never [`EMPTY_TAG`].
#[inline(always)]
pub fn compute_tag(state: &[Word]) -> u32 {
    (hash_words(state) >> 32) as u32 | 1
}

impl StateTable {
    pub fn new(width: usize) -> Self {
        const SHIFT: u32 = 26;
        Self {
            width,
            words: Vec::new(),
            count: 0,
            buckets: unwrap_allocation(allocate_buckets(SHIFT)),
            shift: SHIFT,
        }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn count_bytes(&self) -> usize {
        size_of_val(&self.words[..]) + self.buckets.len()
    }

    pub fn into_words(self) -> Vec<Word> {
        self.words
    }

    #[inline]
    pub fn get_state(&self, state: StateId) -> &[Word] {
        &self.words[state.index() * self.width..][..self.width]
    }

    /// Loads the buckets of `tags` into the cache. The loads are independent, so the CPU overlaps
    /// them.
    #[inline]
    pub fn prefetch_buckets(&self, tags: impl Iterator<Item = u32>) {
        let buckets: &[Bucket] = cast_slice(&self.buckets);
        let first_tags = tags.map(|tag| buckets[(tag >> self.shift) as usize][0][0]);
        std::hint::black_box(first_tags.fold(0, |checksum, tag| checksum ^ tag));
    }

    #[inline(always)]
    pub fn find_state(&self, state: &[Word], tag: u32) -> Result<StateId, VacantSlot> {
        let buckets: &[Bucket] = cast_slice(&self.buckets);
        let mut bucket = (tag >> self.shift) as usize;
        loop {
            let [tags, ids] = &buckets[bucket];
            let mut candidates = match_tag(tags, tag);
            while candidates != 0 {
                let id = ids[candidates.trailing_zeros() as usize % SLOTS_PER_BUCKET];
                let stored_state = &self.words[id as usize * state.len()..][..state.len()];
                if are_words_equal(stored_state, state) {
                    return Ok(StateId(id));
                }
                candidates &= candidates - 1;
            }
            if let Some(slot) = find_empty_slot(tags) {
                return Err(VacantSlot { bucket, slot });
            }
            bucket = (bucket + 1) & (buckets.len() - 1);
        }
    }

    pub fn contains(&self, state: &[Word]) -> bool {
        self.find_state(state, compute_tag(state)).is_ok()
    }

    pub fn insert(&mut self, state: &[Word]) -> StateId {
        self.insert_tagged(state, compute_tag(state))
    }

    #[inline(always)]
    pub fn insert_tagged(&mut self, state: &[Word], tag: u32) -> StateId {
        let VacantSlot { bucket, slot } = match self.find_state(state, tag) {
            Ok(id) => return id,
            Err(vacant_slot) => vacant_slot,
        };
        let id = StateId::new(self.count);
        let buckets: &mut [Bucket] = cast_slice_mut(&mut self.buckets);
        let [tags, ids] = &mut buckets[bucket];
        (tags[slot], ids[slot]) = (tag, id.0);
        self.words.extend_from_slice(state);
        self.count += 1;
        if self.count > self.capacity() {
            unwrap_allocation(self.double_capacity());
        }
        id
    }

    /// Reserves capacity for `state_count` more states. Fails if the allocation fails.
    pub fn try_reserve(&mut self, state_count: usize) -> io::Result<()> {
        while self.count + state_count > self.capacity() {
            self.double_capacity()?;
        }
        Ok(self.words.try_reserve(state_count * self.width)?)
    }

    fn capacity(&self) -> usize {
        self.buckets.len() / size_of::<Bucket>() * SLOTS_PER_BUCKET / 4 * 3
    }

    /// Doubles the number of buckets. A bucket index is the high bits of its tags, so rehashing
    /// reads and writes sequentially.
    #[cold]
    fn double_capacity(&mut self) -> io::Result<()> {
        let old_buckets = std::mem::replace(&mut self.buckets, allocate_buckets(self.shift - 1)?);
        self.shift -= 1;
        let buckets: &mut [Bucket] = cast_slice_mut(&mut self.buckets);
        let mut slot_counts = vec![0u8; buckets.len()];
        for [tags, ids] in cast_slice::<u8, Bucket>(&old_buckets) {
            for (&tag, &id) in tags.iter().zip(ids).take_while(|&(&tag, _)| tag != EMPTY_TAG) {
                let mut bucket = (tag >> self.shift) as usize;
                while usize::from(slot_counts[bucket]) == SLOTS_PER_BUCKET {
                    bucket = (bucket + 1) & (buckets.len() - 1);
                }
                let slot = usize::from(slot_counts[bucket]);
                (buckets[bucket][0][slot], buckets[bucket][1][slot]) = (tag, id);
                slot_counts[bucket] += 1;
            }
        }
        Ok(())
    }
}

/// Uses `mmap` in order to request huge pages: with small pages, each lookup walks the page table.
fn allocate_buckets(shift: u32) -> io::Result<MmapMut> {
    let buckets = MmapMut::map_anon(size_of::<Bucket>() << (u32::BITS - shift))?;
    #[cfg(target_os = "linux")]
    let _ = buckets.advise(memmap2::Advice::HugePage);
    Ok(buckets)
}

fn unwrap_allocation<T>(allocation: io::Result<T>) -> T {
    allocation.unwrap_or_else(|_| handle_alloc_error(Layout::new::<Bucket>()))
}

/// Returns a bitmask of the slots that hold `tag`. It uses SIMD, because a branch per slot would be
/// mispredicted.
#[inline(always)]
fn match_tag(tags: &[u32; SLOTS_PER_BUCKET], tag: u32) -> u32 {
    wide::u32x8::from_array(*tags).simd_eq(wide::u32x8::splat(tag)).to_bitmask()
}

#[inline(always)]
fn find_empty_slot(tags: &[u32; SLOTS_PER_BUCKET]) -> Option<usize> {
    let empty_mask = match_tag(tags, EMPTY_TAG);
    (empty_mask != 0).then(|| empty_mask.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use indexmap::IndexSet;

    use super::*;

    #[test]
    fn states_are_numbered_in_insertion_order_across_growth() {
        let (mut random, mut table) = (fastrand::Rng::with_seed(1), StateTable::new(2));
        let mut expected = IndexSet::new();
        for _ in 0..20_000 {
            let state = [random.u64(..100), random.u64(..100) << 40];
            assert_eq!(table.contains(&state), expected.contains(&state));
            assert_eq!(table.insert(&state).index(), expected.insert_full(state).0);
        }
        assert_eq!(table.into_words(), expected.into_iter().flatten().collect::<Vec<_>>());
    }

    #[test]
    fn states_with_equal_tags_stay_distinct_and_wrap_around() {
        let mut table = StateTable::new(1);
        for state in 0..1000 {
            assert_eq!(table.insert_tagged(&[state.into()], u32::MAX), StateId(state));
        }
        for state in 0..1000 {
            assert_eq!(table.find_state(&[state.into()], u32::MAX).ok(), Some(StateId(state)));
        }
        assert!(table.find_state(&[1000], u32::MAX).is_err());
    }
}
