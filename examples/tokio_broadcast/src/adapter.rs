//! Connects the tests of `broadcast.cord` to `tokio::sync::broadcast`.

use tokio::sync::broadcast::{self, error::TryRecvError};

use crate::generated::*;

type Sender = broadcast::Sender<i32>;
type Receiver = broadcast::Receiver<i32>;

/// The tests hold the channel's ends as handles, so the adapter has no state.
pub struct System;

impl Adapter for System {
    fn start(_events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        Ok(Self)
    }
}

impl Actions for System {
    type Sender = Sender;
    type Receiver = Receiver;

    fn channel(&mut self, capacity: usize) -> AdapterResult<(Sender, Receiver)> {
        Ok(broadcast::channel(capacity))
    }

    fn send(&mut self, this: &mut Sender, value: i32) -> AdapterResult<Result<usize, i32>> {
        Ok(this.send(value).map_err(|unsent| unsent.0))
    }

    fn subscribe(&mut self, this: &mut Sender) -> AdapterResult<Receiver> {
        Ok(this.subscribe())
    }

    fn clone(&mut self, this: &mut Sender) -> AdapterResult<Sender> {
        Ok(this.clone())
    }

    fn drop_sender(&mut self, _sender: Sender) -> AdapterResult<()> {
        Ok(())
    }

    fn try_recv(&mut self, this: &mut Receiver) -> AdapterResult<Received> {
        Ok(match this.try_recv() {
            Ok(value) => Received::Value(value),
            Err(TryRecvError::Lagged(count)) => Received::Lagged(count),
            Err(TryRecvError::Empty) => Received::Empty,
            Err(TryRecvError::Closed) => Received::Closed,
        })
    }

    fn resubscribe(&mut self, this: &mut Receiver) -> AdapterResult<Receiver> {
        Ok(this.resubscribe())
    }

    fn drop_receiver(&mut self, _receiver: Receiver) -> AdapterResult<()> {
        Ok(())
    }
}
