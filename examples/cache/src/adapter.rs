//! Connects the tests of `cache.cord` to the `lru` crate.

use std::num::NonZeroUsize;

use lru::LruCache;

use crate::generated::*;

const CAPACITY: usize = 2;

pub struct System {
    cache: LruCache<i32, String>,
    events: Events,
}

impl Adapter for System {
    fn start(events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let cache = LruCache::new(NonZeroUsize::try_from(CAPACITY)?);
        Ok(Self { cache, events })
    }

    // Events are raised only during calls, so no test needs to wait for one.
    fn settled(&mut self) -> bool {
        true
    }
}

impl Actions for System {
    fn put(&mut self, key: i32, value: &str) -> AdapterResult<()> {
        // `push` returns the entry that it replaced or the one that it evicted.
        match self.cache.push(key, value.to_owned()) {
            Some((old, _)) if old != key => self.events.evicted(old),
            _ => {}
        }
        Ok(())
    }

    fn get(&mut self, key: i32) -> AdapterResult<Option<String>> {
        Ok(self.cache.get(&key).cloned())
    }
}
