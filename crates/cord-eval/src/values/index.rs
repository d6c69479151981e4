//! A concurrent index from hashes to the ids of interned values.

use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;

const SHARDS: usize = 64;

pub struct HashIndex {
    /// Ids with 32 bits of their hashes, so that resizing need not rehash the values.
    shards: Vec<Mutex<HashTable<(u32, u32)>>>,
}

impl Default for HashIndex {
    fn default() -> Self {
        Self { shards: (0..SHARDS).map(|_| Mutex::default()).collect() }
    }
}

impl HashIndex {
    /// Returns the id with this `hash` that satisfies `is_equal`, or else the id that `insert`
    /// creates.
    #[inline]
    pub fn get_or_insert_id(
        &self,
        hash: u64,
        is_equal: impl Fn(u32) -> bool,
        insert: impl FnOnce() -> u32,
    ) -> u32 {
        let shard = &self.shards[(hash >> 40) as usize % SHARDS];
        let mut shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
        let tag = hash as u32;
        let widen_tag = |tag: u32| u64::from(tag) << 32 | u64::from(tag);
        let is_match = |&(id, stored_tag): &(u32, u32)| stored_tag == tag && is_equal(id);
        let entry = shard.entry(widen_tag(tag), is_match, |&(_, tag)| widen_tag(tag));
        entry.or_insert_with(|| (insert(), tag)).get().0
    }
}
