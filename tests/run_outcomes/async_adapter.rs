use std::task::{Context, Poll, Waker};
use std::{env, hint, panic, pin::pin, thread};

use crate::generated::*;

pub struct System;

impl Adapter for System {
    fn block_on<F: Future>(future: F) -> F::Output {
        let mut future = pin!(future);
        loop {
            match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(output) => return output,
                Poll::Pending => thread::yield_now(),
            }
        }
    }

    async fn start(_: Events, _: &TestInfo) -> AdapterResult<Self> {
        Ok(Self)
    }
}

/// Uses twice the default stack size of a thread.
fn fill_stack() {
    hint::black_box(&mut [0_u8; 4 << 20]);
}

impl Actions for System {
    async fn flush(&mut self) -> AdapterResult<()> {
        fill_stack();
        if env::var("BUGS").is_ok_and(|bugs| bugs == "task") {
            // An executor catches the panic of a spawned task on its own thread.
            _ = panic::catch_unwind(|| panic!("task failed"));
        }
        Ok(())
    }
}
