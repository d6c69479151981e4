//! Provides a large stack. The compiler passes recurse to the nesting depth of a script, which may
//! overflow a thread's default stack.

/// The stack size. Pages that are never accessed use no physical memory.
const STACK_BYTES: usize = 64 << 20;

/// Runs `task` on a stack of `STACK_BYTES`. It stays on the calling thread, because the main
/// thread's heap grows faster than a new thread's.
pub fn run_on_large_stack<T>(task: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, task)
}
