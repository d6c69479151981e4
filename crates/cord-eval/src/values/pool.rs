//! Lists of words, interned in a pool that all threads share. Ids depend on thread timing, so they
//! must not be used for ordering.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{HashIndex, Word, are_words_equal, hash_words};

/// The number of lists at which evaluation stops. It leaves a wide margin below 2^31, where the
/// words of unfinished lists begin.
pub const MAX_LISTS: usize = 1 << 30;

const MAX_CACHE_SIZE: usize = 1 << 16;
/// The memory overhead of one list in the allocator and the tables.
const OVERHEAD_BYTES: usize = 56;

pub struct ListPool {
    lists: boxcar::Vec<Box<[Word]>>,
    index: HashIndex,
    byte_count: AtomicUsize,
}

impl Default for ListPool {
    fn default() -> Self {
        Self {
            lists: boxcar::vec![Box::default()],
            index: HashIndex::default(),
            byte_count: AtomicUsize::new(0),
        }
    }
}

impl ListPool {
    #[inline]
    pub fn get_items(&self, id: Word) -> &[Word] {
        &self.lists[id as usize]
    }

    /// Returns the number of lists, which is also the next id.
    pub fn count_lists(&self) -> usize {
        self.lists.count()
    }

    pub fn count_bytes(&self) -> usize {
        self.byte_count.load(Ordering::Relaxed)
    }

    pub fn intern(&self, items: &[Word]) -> Word {
        self.intern_hashed(items, hash_words(items)).into()
    }

    fn intern_hashed(&self, items: &[Word], hash: u64) -> u32 {
        if items.is_empty() {
            return 0;
        }
        let insert = || {
            self.byte_count.fetch_add(size_of_val(items) + OVERHEAD_BYTES, Ordering::Relaxed);
            self.lists.push(items.into()) as u32
        };
        self.index.get_or_insert_id(hash, |id| self.get_items(id.into()) == items, insert)
    }
}

/// A per-thread cache for a pool, which interns a recently used list without locking.
pub struct Interner<'a> {
    pub pool: &'a ListPool,
    /// Ids with 32 bits of their hashes. It grows on demand, because many interners are used only
    /// once.
    cache: Vec<(u32, u32)>,
    miss_count: usize,
}

impl<'a> Interner<'a> {
    pub fn new(pool: &'a ListPool) -> Self {
        Self { pool, cache: vec![(0, 0); 16], miss_count: 0 }
    }

    #[inline]
    pub fn intern(&mut self, items: &[Word]) -> Word {
        let hash = hash_words(items);
        let (index, tag) = ((hash >> 32) as usize & (self.cache.len() - 1), hash as u32);
        let (id, cached_tag) = self.cache[index];
        let is_equal =
            |cached: &[Word]| cached.len() == items.len() && are_words_equal(cached, items);
        if cached_tag == tag && is_equal(self.pool.get_items(id.into())) {
            return id.into();
        }
        let id = self.pool.intern_hashed(items, hash);
        self.cache[index] = (id, tag);
        self.miss_count += 1;
        if self.miss_count > self.cache.len() / 8 && self.cache.len() < MAX_CACHE_SIZE {
            self.cache.extend_from_within(..);
        }
        id.into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn lists_have_equal_ids_exactly_if_they_are_equal() {
        let pool = ListPool::default();
        let intern_random_lists = |seed| {
            let (mut random, mut interner) = (fastrand::Rng::with_seed(seed), Interner::new(&pool));
            let intern_random_list = |_| {
                let list: Vec<Word> = (0..random.usize(..6)).map(|_| random.u64(..4)).collect();
                (interner.intern(&list), list)
            };
            (0..3000).map(intern_random_list).collect::<Vec<_>>()
        };
        let interned = std::thread::scope(|scope| {
            let threads = [1, 2, 3].map(|seed| scope.spawn(move || intern_random_lists(seed)));
            threads.map(|thread| thread.join().unwrap()).concat()
        });
        let mut ids = HashMap::new();
        for (id, list) in interned {
            assert_eq!(pool.get_items(id), list);
            assert_eq!(*ids.entry(list).or_insert(id), id);
        }
        assert_eq!(ids[&Vec::new()], 0);
        assert_eq!(pool.count_lists(), ids.len());
    }
}
