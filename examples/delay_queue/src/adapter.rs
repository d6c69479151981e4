//! Connects the tests of `delay_queue.cord` to `tokio_util::time::DelayQueue`, on a paused clock.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::time::sleep;
use tokio_util::time::DelayQueue;
use tokio_util::time::delay_queue::Key;

use crate::generated::*;

pub struct System {
    queue: Arc<Mutex<DelayQueue<char>>>,
    events: Events,
}

impl System {
    fn queue(&self) -> MutexGuard<'_, DelayQueue<char>> {
        self.queue.lock().unwrap()
    }
}

impl Adapter for System {
    fn block_on<F: Future>(future: F) -> F::Output {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_time().start_paused(true).build();
        runtime.expect("tokio cannot start").block_on(future)
    }

    async fn start(events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let queue = Arc::default();
        Ok(Self { queue, events })
    }

    async fn wait(&mut self, duration: Duration) {
        sleep(duration).await;
    }

    // A paused clock moves only when no task can run, so after this every woken task has run.
    async fn settled(&mut self) -> bool {
        sleep(Duration::from_millis(1)).await;
        true
    }
}

impl Actions for System {
    type Key = Key;

    async fn insert(&mut self, value: char, seconds: i32) -> AdapterResult<Key> {
        let timeout = Duration::from_secs(seconds.try_into()?);
        Ok(self.queue().insert(value, timeout))
    }

    async fn reset(&mut self, key: &mut Key, seconds: i32) -> AdapterResult<()> {
        let timeout = Duration::from_secs(seconds.try_into()?);
        self.queue().reset(key, timeout);
        Ok(())
    }

    async fn remove(&mut self, key: Key) -> AdapterResult<char> {
        Ok(self.queue().remove(&key).into_inner())
    }

    async fn clear(&mut self) -> AdapterResult<()> {
        self.queue().clear();
        Ok(())
    }

    async fn len(&mut self) -> AdapterResult<i32> {
        Ok(self.queue().len().try_into()?)
    }

    // The task polls again only when the queue wakes it, so a lost wakeup is a missing event.
    async fn await_next(&mut self) -> AdapterResult<()> {
        let (queue, events) = (self.queue.clone(), self.events.clone());
        tokio::spawn(async move {
            match poll_fn(|context| queue.lock().unwrap().poll_expired(context)).await {
                Some(entry) => events.expired(entry.into_inner()),
                None => events.exhausted(),
            }
        });
        Ok(())
    }
}
