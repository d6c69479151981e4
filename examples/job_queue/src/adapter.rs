//! Connects the tests of `job_queue.cord` to a queue that picks its ids and jobs at random.

mod queue;

use self::queue::{JobId, Queue};
use crate::generated::*;

pub struct System {
    queue: Queue,
}

impl Adapter for System {
    fn start(_events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let queue = Queue::default();
        Ok(Self { queue })
    }
}

impl Actions for System {
    // The model does not see the real ids. A test keeps each one and passes it back.
    type Job = JobId;

    fn submit(&mut self) -> AdapterResult<JobId> {
        Ok(self.queue.submit())
    }

    fn reserve(&mut self) -> AdapterResult<Option<JobId>> {
        Ok(self.queue.reserve())
    }

    fn finish(&mut self, job: &mut JobId) -> AdapterResult<bool> {
        Ok(self.queue.finish(*job))
    }
}
