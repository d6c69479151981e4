//! Runs a system whose methods are `async`.
//!
//! One `block_on` spans the system's whole life, on a thread of its own, so an adapter may build
//! its executor there, and tasks and `Drop` run inside it. Between requests that thread blocks
//! rather than yields: an executor with a paused clock would skip ahead if it found itself idle.

use std::any::Any;
use std::future::Future;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use cord_model::{ActionId, Value};

use crate::adapter::events::{Arrival, EventSender};
use crate::adapter::panic_attribution::{get_thread_tag, set_thread_tag};
use crate::adapter::runner::STACK_SIZE;
use crate::adapter::system::{AdapterResult, Answer, System, TestInfo};

/// The asynchronous counterpart of [`System`], with a constructor and an executor.
#[allow(async_fn_in_trait, reason = "the futures never leave their thread")]
pub trait AsyncSystem: Sized + 'static {
    fn block_on(future: impl Future<Output = ()>);
    async fn start(events: EventSender, test: &TestInfo) -> AdapterResult<Self>;
    async fn call(&mut self, action: ActionId, arguments: &[Value]) -> AdapterResult<Answer>;
    async fn wait(&mut self, duration: Duration) -> AdapterResult<()>;
    async fn settled(&mut self) -> bool;
    fn unpack(&mut self, event: ActionId, packed: Box<dyn Any + Send>)
    -> AdapterResult<Vec<Value>>;
    fn describe(&self, handle: &Value) -> Option<String>;
}

/// The [`Start`](crate::Start) of an asynchronous system.
pub fn start_async<S: AsyncSystem>(
    events: EventSender,
    test: &TestInfo,
) -> AdapterResult<Box<dyn System>> {
    let (requests, request_receiver) = mpsc::channel();
    let (started, outcome) = mpsc::channel();
    let test = TestInfo::new(test.name());
    let name = thread::current().name().unwrap_or(test.name()).into();
    let tag = get_thread_tag();
    let thread = thread::Builder::new().name(name).stack_size(STACK_SIZE).spawn(move || {
        if let Some(tag) = tag {
            set_thread_tag(tag);
        }
        S::block_on(async {
            match S::start(events, &test).await {
                Ok(system) => {
                    _ = started.send(Ok(()));
                    serve_requests(system, request_receiver).await;
                }
                Err(error) => _ = started.send(Err(error)),
            }
        });
    })?;
    let mut proxy = Proxy { requests, thread: Some(thread) };
    proxy.receive_reply(outcome)?;
    Ok(Box::new(proxy))
}

/// Waits for `duration` of real time without blocking the executor. It works with any executor.
pub async fn sleep(duration: Duration) {
    EventSender::default().create_arrival(duration).await;
}

enum Request {
    Call(ActionId, Vec<Value>, Sender<AdapterResult<Answer>>),
    Wait(Duration, Sender<AdapterResult<()>>),
    Settled(Sender<bool>),
    Unpack(ActionId, Box<dyn Any + Send>, Sender<AdapterResult<Vec<Value>>>),
    Idle(Arrival, Sender<()>),
    Describe(Value, Sender<Option<String>>),
    Stop,
}

async fn serve_requests(mut system: impl AsyncSystem, request_receiver: Receiver<Request>) {
    for request in request_receiver {
        match request {
            Request::Call(action, inputs, reply_sender) => {
                _ = reply_sender.send(system.call(action, &inputs).await)
            }
            Request::Wait(duration, reply_sender) => {
                _ = reply_sender.send(system.wait(duration).await)
            }
            Request::Settled(reply_sender) => _ = reply_sender.send(system.settled().await),
            Request::Unpack(event, packed, reply_sender) => {
                _ = reply_sender.send(system.unpack(event, packed))
            }
            Request::Idle(arrival, reply_sender) => {
                arrival.await;
                _ = reply_sender.send(());
            }
            Request::Describe(handle, reply_sender) => {
                _ = reply_sender.send(system.describe(&handle))
            }
            Request::Stop => break,
        }
    }
}

struct Proxy {
    requests: Sender<Request>,
    thread: Option<JoinHandle<()>>,
}

impl Proxy {
    fn send_request<T>(&mut self, request: impl FnOnce(Sender<T>) -> Request) -> T {
        let (reply_sender, reply) = mpsc::channel();
        _ = self.requests.send(request(reply_sender));
        self.receive_reply(reply)
    }

    /// Receives the reply, or propagates a panic of the system's thread to this thread.
    fn receive_reply<T>(&mut self, reply: Receiver<T>) -> T {
        reply.recv().unwrap_or_else(|_| {
            let panic = self.thread.take().and_then(|thread| thread.join().err());
            resume_unwind(panic.unwrap_or_else(|| Box::new("`block_on` did not finish its future")))
        })
    }
}

/// The methods are `#[inline]`, so that only an asynchronous crate compiles their channel types.
impl System for Proxy {
    #[inline]
    fn call(&mut self, action: ActionId, arguments: &[Value]) -> AdapterResult<Answer> {
        self.send_request(|reply_sender| Request::Call(action, arguments.to_vec(), reply_sender))
    }

    #[inline]
    fn wait(&mut self, duration: Duration) -> AdapterResult<()> {
        self.send_request(|reply_sender| Request::Wait(duration, reply_sender))
    }

    #[inline]
    fn settled(&mut self) -> bool {
        self.send_request(Request::Settled)
    }

    #[inline]
    fn unpack(
        &mut self,
        event: ActionId,
        packed: Box<dyn Any + Send>,
    ) -> AdapterResult<Vec<Value>> {
        self.send_request(|reply_sender| Request::Unpack(event, packed, reply_sender))
    }

    #[inline]
    fn idle(&mut self, arrival: Arrival) {
        self.send_request(|reply_sender| Request::Idle(arrival, reply_sender));
    }

    #[inline]
    fn describe(&self, handle: &Value) -> Option<String> {
        let (reply_sender, reply) = mpsc::channel();
        self.requests.send(Request::Describe(handle.clone(), reply_sender)).ok()?;
        reply.recv().ok()?
    }
}

impl Drop for Proxy {
    #[inline]
    fn drop(&mut self) {
        _ = self.requests.send(Request::Stop);
        let panic = self.thread.take().and_then(|thread| thread.join().err());
        if let Some(panic) = panic.filter(|_| !thread::panicking()) {
            resume_unwind(panic);
        }
    }
}
