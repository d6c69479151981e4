//! Connects the tests of `mpsc.cord` to `tokio::sync::mpsc`.

use tokio::sync::mpsc::error::{TryRecvError, TrySendError};
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::generated::*;

pub struct System {
    sender: Option<Sender<i32>>,
    receiver: Receiver<i32>,
}

impl Adapter for System {
    fn start(_events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let (sender, receiver) = mpsc::channel(2);
        let sender = Some(sender);
        Ok(Self { sender, receiver })
    }
}

impl Actions for System {
    fn try_send(&mut self, message: i32) -> AdapterResult<Result<(), SendError>> {
        let sender = self.sender.as_ref().ok_or("the sender is gone")?;
        Ok(sender.try_send(message).map_err(|error| match error {
            TrySendError::Full(_) => SendError::Full,
            TrySendError::Closed(_) => SendError::Closed,
        }))
    }

    fn drop_sender(&mut self) -> AdapterResult<()> {
        self.sender = None;
        Ok(())
    }

    fn try_recv(&mut self) -> AdapterResult<Result<i32, RecvError>> {
        Ok(self.receiver.try_recv().map_err(|error| match error {
            TryRecvError::Empty => RecvError::Empty,
            TryRecvError::Disconnected => RecvError::Disconnected,
        }))
    }

    fn close(&mut self) -> AdapterResult<()> {
        self.receiver.close();
        Ok(())
    }

    fn is_closed(&mut self) -> AdapterResult<bool> {
        Ok(self.receiver.is_closed())
    }

    fn is_empty(&mut self) -> AdapterResult<bool> {
        Ok(self.receiver.is_empty())
    }

    fn len(&mut self) -> AdapterResult<i32> {
        Ok(self.receiver.len().try_into()?)
    }
}
