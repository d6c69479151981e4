//! A bucket priority queue, for searches that have few distinct keys at a time.

use std::collections::{BTreeMap, VecDeque};

/// Pops the lowest key first; items with equal keys are popped in insertion order.
pub(super) struct BucketQueue<K, T> {
    buckets: BTreeMap<K, VecDeque<T>>,
}

impl<K: Ord + Copy, T> BucketQueue<K, T> {
    pub fn new() -> Self {
        Self { buckets: BTreeMap::new() }
    }

    #[inline]
    pub fn push(&mut self, key: K, item: T) {
        self.buckets.entry(key).or_default().push_back(item);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(K, T)> {
        loop {
            let mut bucket = self.buckets.first_entry()?;
            match bucket.get_mut().pop_front() {
                Some(item) => return Some((*bucket.key(), item)),
                None => bucket.remove(),
            };
        }
    }
}
