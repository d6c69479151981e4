//! Connects the tests of `lease.cord` to a lease whose timer is a tokio task.

mod lease;

use self::lease::Lease;
use crate::generated::*;

pub struct System {
    lease: Lease,
}

impl Adapter for System {
    fn block_on<F: Future>(future: F) -> F::Output {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_time().start_paused(true).build();
        runtime.expect("tokio cannot start").block_on(future)
    }

    async fn start(events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let lease = Lease::new(Duration::from_secs(60), move || events.expired());
        Ok(Self { lease })
    }

    // A paused clock jumps to the next timer whenever no task can run.
    async fn wait(&mut self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    // So a short sleep ends only after every task is blocked or finished.
    async fn settled(&mut self) -> bool {
        tokio::time::sleep(Duration::from_millis(1)).await;
        true
    }
}

impl Actions for System {
    async fn acquire(&mut self) -> AdapterResult<bool> {
        Ok(self.lease.acquire())
    }

    async fn renew(&mut self) -> AdapterResult<bool> {
        Ok(self.lease.renew().await)
    }

    async fn release(&mut self) -> AdapterResult<()> {
        self.lease.release().await;
        Ok(())
    }
}
