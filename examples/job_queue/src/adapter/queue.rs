//! The system under test.

use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(u32);

#[derive(Default)]
pub struct Queue {
    ready: Vec<JobId>,
    reserved: HashSet<JobId>,
}

impl Queue {
    /// Ids come from a small range, so that a finished job's id is soon reused.
    pub fn submit(&mut self) -> JobId {
        let live = (self.ready.len() + self.reserved.len()) as u32;
        loop {
            let job = JobId(fastrand::u32(..live + 2));
            if !self.ready.contains(&job) && !self.reserved.contains(&job) {
                self.ready.push(job);
                return job;
            }
        }
    }

    pub fn reserve(&mut self) -> Option<JobId> {
        let position = fastrand::choice(0..self.ready.len())?;
        let job = self.ready.swap_remove(position);
        self.reserved.insert(job);
        Some(job)
    }

    pub fn finish(&mut self, job: JobId) -> bool {
        self.reserved.remove(&job)
    }
}
