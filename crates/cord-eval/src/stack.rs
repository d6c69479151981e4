//! Lets a host grow the stack during deep recursion.
//!
//! Growing a stack needs a C compiler at build time, which generated crates must not require.
//! Without a guard, the caller provides
//! [`Behavior::get_stack_size`](crate::Behavior::get_stack_size) bytes.

use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub struct StackGuard {
    /// Whether the current stack suffices until the next call of [`with_stack`].
    pub has_enough_stack: fn() -> bool,
    pub run_on_new_stack: fn(&mut dyn FnMut()),
}

static GUARD: OnceLock<StackGuard> = OnceLock::new();

/// Sets the guard for the whole process. Only the first call has an effect.
pub fn set_stack_guard(guard: StackGuard) {
    GUARD.get_or_init(|| guard);
}

/// Runs `callback`, on a new stack if the guard reports that the current one is nearly full.
#[inline]
pub fn with_stack<T>(callback: impl FnOnce() -> T) -> T {
    match GUARD.get() {
        Some(guard) if !(guard.has_enough_stack)() => run_on_new_stack(guard, callback),
        _ => callback(),
    }
}

#[cold]
#[inline(never)]
fn run_on_new_stack<T>(guard: &StackGuard, callback: impl FnOnce() -> T) -> T {
    let (mut callback, mut result) = (Some(callback), None);
    (guard.run_on_new_stack)(&mut || result = callback.take().map(|callback| callback()));
    result.expect("the stack guard runs its closure once")
}
