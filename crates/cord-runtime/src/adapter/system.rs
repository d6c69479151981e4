//! The system under test, as the runtime sees it.

use std::any::Any;
use std::fmt::Display;
use std::path::Path;
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use cord_model::{ActionId, Value};
use temp_dir::TempDir;

use crate::adapter::events::{Arrival, EventSender};

/// Builds a fresh system on the thread that will use it.
pub type Start = fn(EventSender, &TestInfo) -> AdapterResult<Box<dyn System>>;

/// The interface to a system under test.
///
/// In its arguments and results, `Value::Handle` holds the system's number for a concrete value,
/// not the model's. Equal concrete values have equal numbers.
pub trait System {
    /// `arguments` are the action's inputs, the receiver first.
    fn call(&mut self, action: ActionId, arguments: &[Value]) -> AdapterResult<Answer>;

    /// Lets real or virtual time pass.
    fn wait(&mut self, duration: Duration) -> AdapterResult<()>;

    /// Whether no further event will come before the next call or wait.
    fn settled(&mut self) -> bool;

    /// Converts the payload of [`EventSender::raise_packed`] to the event's arguments.
    fn unpack(&mut self, _: ActionId, _: Box<dyn Any + Send>) -> AdapterResult<Vec<Value>> {
        Err(AdapterError::inconclusive("the adapter raised an event that it cannot unpack"))
    }

    /// Returns once `arrival` is ready. An asynchronous system runs its executor meanwhile.
    fn idle(&mut self, arrival: Arrival) {
        arrival.block();
    }

    /// Returns whether the system has terminated, for example because its process exited.
    fn has_crashed(&self) -> bool {
        false
    }

    /// Returns a description of the handle's concrete value, for reports.
    fn describe(&self, _handle: &Value) -> Option<String> {
        None
    }
}

/// What a call returned.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Answer {
    pub result: Value,
    /// The values of the `out` and `ref` parameters.
    pub outputs: Vec<Value>,
}

impl From<Value> for Answer {
    fn from(result: Value) -> Self {
        Self { result, outputs: Vec::new() }
    }
}

/// The result of an adapter method.
pub type AdapterResult<T> = Result<T, AdapterError>;

/// The error of an adapter method. `?` converts any error to one that fails the test.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AdapterError {
    /// The test fails with this message.
    Failed(String),
    /// The test is Inconclusive with this message.
    Inconclusive(String),
    /// The system rejected the call without changing its state.
    Refused,
}

impl AdapterError {
    /// Creates an error that fails the test with `message`.
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(format!("{message:#}"))
    }

    /// Creates an error that makes the test Inconclusive, for a problem outside the system under
    /// test.
    pub fn inconclusive(message: impl Display) -> Self {
        Self::Inconclusive(format!("{message:#}"))
    }

    /// Reports that the system rejected the call without changing its state.
    pub fn refused() -> Self {
        Self::Refused
    }
}

impl<E: Display> From<E> for AdapterError {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}

/// The test that a system is started for.
#[derive(Debug)]
pub struct TestInfo {
    name: String,
    id: u64,
    directory: OnceLock<TempDir>,
}

impl TestInfo {
    /// Creates the information for a run of the test `name`, with a new id.
    pub fn new(name: &str) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let id = (u64::from(process::id()) << 32) | u64::from(number);
        Self { name: name.into(), id, directory: OnceLock::new() }
    }

    /// Returns the name of the test.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A number that no other system running on this machine has.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// An empty directory, which is removed after the system is dropped.
    ///
    /// # Panics
    ///
    /// If the directory cannot be created. In `start` that makes the test Inconclusive.
    pub fn temp_dir(&self) -> &Path {
        let create = || TempDir::with_prefix("cord-").unwrap_or_else(|error| panic!("{error}"));
        self.directory.get_or_init(create).path()
    }
}
