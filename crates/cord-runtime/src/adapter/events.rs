//! The queue between a system that raises events, on any thread, and its test.

use std::any::Any;
use std::collections::VecDeque;
use std::future::Future;
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use cord_model::{ActionId, Value};

use crate::adapter::system::AdapterError;

/// The maximum number of unread events. A system that raises more fails its test.
pub const MAX_UNREAD_EVENTS: usize = 1_000_000;

/// Raises events. Those raised after the test has ended are dropped.
#[derive(Clone)]
pub struct EventSender(Arc<Shared>);

impl Default for EventSender {
    fn default() -> Self {
        let created_at = Instant::now();
        Self::with_clock(move || created_at.elapsed())
    }
}

struct Shared {
    clock: Box<dyn Fn() -> Duration + Send + Sync>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    raised: VecDeque<QueuedEvent>,
    is_closed: bool,
    /// Ends one wait even if no event has arrived.
    is_interrupted: bool,
    /// Whether a thread waits on the condition variable. Notifying costs a system call even if none
    /// does.
    has_waiter: bool,
    waker: Option<Waker>,
}

pub(crate) enum QueuedEvent {
    Event(ActionId, Vec<Value>),
    Packed(ActionId, Box<dyn Any + Send>),
    Failure(AdapterError),
}

impl EventSender {
    /// A sender whose test reads the time since the system's start from `clock`. With a simulated
    /// clock, [`System::idle`](crate::System::idle) must advance it.
    pub fn with_clock(clock: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        let clock = Box::new(clock);
        Self(Arc::new(Shared { clock, queue: Mutex::default(), changed: Condvar::new() }))
    }

    pub(crate) fn get_time(&self) -> Duration {
        (self.0.clock)()
    }

    /// Queues the event `action` with `arguments`.
    pub fn raise(&self, action: ActionId, arguments: Vec<Value>) {
        self.push(QueuedEvent::Event(action, arguments));
    }

    /// Raises an event that carries real handles. [`System::unpack`](crate::System::unpack) gets
    /// `arguments` on the system's thread.
    pub fn raise_packed(&self, action: ActionId, arguments: impl Any + Send) {
        self.push(QueuedEvent::Packed(action, Box::new(arguments)));
    }

    /// Ends the test with `error`, as a failed call would. Use it to report an error from a
    /// background thread.
    pub fn fail(&self, error: impl Into<AdapterError>) {
        self.push(QueuedEvent::Failure(error.into()));
    }

    fn push(&self, raised: QueuedEvent) {
        let mut queue = self.lock_queue();
        if queue.is_closed {
            return;
        }
        queue.raised.push_back(raised);
        if queue.raised.len() > MAX_UNREAD_EVENTS {
            queue
                .raised
                .push_front(QueuedEvent::Failure(AdapterError::Failed(format_overflow_message())));
            queue.is_closed = true;
        }
        self.wake(queue);
    }

    fn wake(&self, mut queue: MutexGuard<'_, Queue>) {
        let (has_waiter, waker) = (std::mem::take(&mut queue.has_waiter), queue.waker.take());
        drop(queue);
        if has_waiter {
            self.0.changed.notify_all();
        }
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    fn lock_queue(&self) -> MutexGuard<'_, Queue> {
        self.0.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take_events(&self) -> VecDeque<QueuedEvent> {
        let mut queue = self.lock_queue();
        queue.is_interrupted = false;
        std::mem::take(&mut queue.raised)
    }

    pub(crate) fn interrupt_wait(&self) {
        let mut queue = self.lock_queue();
        queue.is_interrupted = true;
        self.wake(queue);
    }

    pub(crate) fn close(&self) {
        let mut queue = self.lock_queue();
        queue.is_closed = true;
        self.wake(queue);
    }

    pub(crate) fn create_arrival(&self, timeout: Duration) -> Arrival {
        Arrival { events: self.clone(), deadline: Instant::now() + timeout, has_timer: false }
    }
}

pub(crate) fn format_overflow_message() -> String {
    format!("the system flooded the test with more than {MAX_UNREAD_EVENTS} unread events")
}

/// Ready once an event is in the queue or a real-time deadline has passed. It needs no particular
/// executor.
pub struct Arrival {
    events: EventSender,
    deadline: Instant,
    has_timer: bool,
}

impl Arrival {
    /// Returns the time until the deadline.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Blocks the current thread until an event is queued or the deadline has passed.
    pub fn block(&self) {
        let mut queue = self.events.lock_queue();
        while !self.is_ready(&queue) {
            queue.has_waiter = true;
            let woken = self.events.0.changed.wait_timeout(queue, self.time_left());
            queue = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn is_ready(&self, queue: &Queue) -> bool {
        !queue.raised.is_empty()
            || queue.is_closed
            || queue.is_interrupted
            || Instant::now() >= self.deadline
    }
}

impl Future for Arrival {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let mut queue = self.events.lock_queue();
        if self.is_ready(&queue) {
            return Poll::Ready(());
        }
        queue.waker = Some(context.waker().clone());
        drop(queue);
        // The executor's own timers may be paused, so a thread keeps the deadline.
        if !std::mem::replace(&mut self.has_timer, true) {
            let timer = Arrival { events: self.events.clone(), ..*self };
            thread::spawn(move || {
                timer.block();
                timer.events.wake(timer.events.lock_queue());
            });
        }
        Poll::Pending
    }
}
