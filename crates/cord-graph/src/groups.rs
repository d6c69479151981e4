//! Stores many short lists in one flat array (compressed sparse row layout).

use std::marker::PhantomData;

use cord_model::Id;

/// Items grouped by a dense integer key, in insertion order within each group.
pub struct Groups<K, T> {
    starts: Vec<u32>,
    items: Vec<T>,
    key_type: PhantomData<K>,
}

impl<K: Id, T: Copy + Default> Groups<K, T> {
    /// Groups `pairs` with a counting sort, which iterates over them twice. Every key must be less
    /// than `key_count`.
    pub fn new(key_count: usize, pairs: impl Iterator<Item = (K, T)> + Clone) -> Self {
        let mut starts = vec![0u32; key_count + 2];
        pairs.clone().for_each(|(key, _)| starts[key.index() + 2] += 1);
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items = vec![T::default(); starts[key_count + 1] as usize];
        pairs.for_each(|(key, item)| {
            let next_index = &mut starts[key.index() + 1];
            items[*next_index as usize] = item;
            *next_index += 1;
        });
        Self { starts, items, key_type: PhantomData }
    }

    #[inline]
    pub fn get(&self, key: K) -> &[T] {
        &self.items[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}
