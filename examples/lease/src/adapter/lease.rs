//! The system under test.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

pub struct Lease {
    term: Duration,
    on_expiry: Arc<dyn Fn() + Send + Sync>,
    /// The lease is held while this task runs.
    timer: Option<JoinHandle<()>>,
}

impl Lease {
    pub fn new(term: Duration, on_expiry: impl Fn() + Send + Sync + 'static) -> Self {
        let on_expiry = Arc::new(on_expiry);
        Self {
            term,
            on_expiry,
            timer: None,
        }
    }

    pub fn acquire(&mut self) -> bool {
        if self.is_held() {
            return false;
        }
        let (term, on_expiry) = (tokio::time::sleep(self.term), self.on_expiry.clone());
        self.timer = Some(tokio::spawn(async move {
            term.await;
            on_expiry();
        }));
        true
    }

    pub async fn renew(&mut self) -> bool {
        if !self.is_held() {
            return false;
        }
        self.release().await;
        self.acquire()
    }

    pub async fn release(&mut self) {
        if let Some(timer) = self.timer.take() {
            timer.abort();
            _ = timer.await;
        }
    }

    fn is_held(&self) -> bool {
        matches!(&self.timer, Some(timer) if !timer.is_finished())
    }
}
