//! The process-wide panic hook, and the conversion of a system's panic into an adapter error.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Formatter};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::{Once, OnceLock};

use crate::adapter::system::{AdapterError, AdapterResult};
use crate::model::settings::read_environment_variable;

pub(crate) const BACKGROUND_SUFFIX: &str = " (background panic)";

#[derive(Clone)]
pub(crate) struct Panic {
    /// `file:line:column`, or empty if unknown.
    pub location: String,
    pub message: String,
}

impl Panic {
    /// The error for a panic that did not propagate out of an adapter method.
    pub fn to_background_error(&self) -> AdapterError {
        AdapterError::Failed(format!("{self}{BACKGROUND_SUFFIX}"))
    }
}

impl Display for Panic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let preposition = if self.location.is_empty() { "" } else { " at " };
        write!(f, "panicked{preposition}{}: {}", self.location, self.message)
    }
}

/// Called on the panicking thread. The flag is true if the panic may still unwind into
/// [`catch_panic`] and become the error of an adapter method.
type Listener = Box<dyn Fn(&Panic, bool) + Send + Sync>;

static LISTENER: OnceLock<Listener> = OnceLock::new();

#[derive(Clone, Copy, PartialEq)]
enum CatchState {
    Inactive,
    Active,
    /// `LAST_PANIC` is set.
    Panicked,
}

thread_local! {
    static CATCH_STATE: Cell<CatchState> = const { Cell::new(CatchState::Inactive) };
    static LAST_PANIC: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

/// Registers the observer of all panics in this process. Only the first call has an effect.
pub(crate) fn set_panic_listener(listener: impl Fn(&Panic, bool) + Send + Sync + 'static) {
    LISTENER.get_or_init(|| Box::new(listener));
    install_hook();
}

/// Runs the system's code and converts a panic into an error. The panic is printed only if
/// `RUST_BACKTRACE` is set or the process may abort, since shrinking repeats it hundreds of times.
pub(crate) fn catch_panic<T>(run: impl FnOnce() -> AdapterResult<T>) -> AdapterResult<T> {
    install_hook();
    let outer_state = CATCH_STATE.replace(CatchState::Active);
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    let has_panicked = CATCH_STATE.replace(outer_state) == CatchState::Panicked;
    let last_panic = if has_panicked { LAST_PANIC.take() } else { None };
    result.unwrap_or_else(|payload| Err(convert_payload(&*payload, last_panic)))
}

fn convert_payload(payload: &(dyn Any + Send), last_panic: Option<Panic>) -> AdapterError {
    let message = get_message(payload);
    // `resume_unwind` bypasses the hook, so `last_panic` may be an unrelated, caught panic.
    let panic = last_panic.filter(|panic| panic.message == message);
    AdapterError::Failed(panic.unwrap_or(Panic { location: String::new(), message }).to_string())
}

fn get_message(payload: &(dyn Any + Send)) -> String {
    let message = payload.downcast_ref::<String>().map(String::as_str);
    message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)").into()
}

fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(chain_hook);
}

fn chain_hook() {
    let prints_backtrace =
        read_environment_variable("RUST_BACKTRACE").is_some_and(|value| value != "0");
    let (previous_hook, guard) = (panic::take_hook(), HookGuard);
    panic::set_hook(Box::new(move |info| {
        let _owned_by_hook = &guard;
        if !handle_panic(info) || prints_backtrace {
            previous_hook(info);
        }
    }));
}

/// Reinstalls the hook when the system replaces it. `set_hook` drops the old hook after releasing
/// its lock.
struct HookGuard;

impl Drop for HookGuard {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            chain_hook();
        }
    }
}

/// Returns whether [`catch_panic`] is expected to catch the panic.
fn handle_panic(info: &PanicHookInfo<'_>) -> bool {
    let location = info.location().map(ToString::to_string).unwrap_or_default();
    let panic = Panic { location, message: get_message(info.payload()) };
    let state = CATCH_STATE.get();
    let is_catchable = state == CatchState::Active && cfg!(panic = "unwind");
    if let Some(listener) = LISTENER.get() {
        listener(&panic, is_catchable);
    }
    if state != CatchState::Inactive {
        CATCH_STATE.set(CatchState::Panicked);
        // A panic during unwinding aborts the process, and libtest then loses its captured output.
        if let Some(first_panic) = LAST_PANIC.replace(Some(panic)) {
            _ = writeln!(io::stderr(), "the system {first_panic}");
        }
    }
    is_catchable
}
