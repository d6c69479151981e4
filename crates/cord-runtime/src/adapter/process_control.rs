//! Thread and process facilities that the standard library lacks.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::time::{Duration, Instant};
use std::{fs, thread};

pub(crate) use tags::{get_inherited_tag, inherits_tags, set_inherited_tag};

pub(crate) const THREAD_TAG_COUNT: u32 = 1 << 14;

const THREAD_POLL_INTERVAL: Duration = Duration::from_micros(100);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

pub(crate) fn register_exit_handler(handler: extern "C" fn()) {
    atexit(handler);
}

/// Unlike `process::exit`, this may be called from an exit handler.
pub(crate) fn exit_immediately(status: c_int) -> ! {
    _exit(status)
}

/// Waits up to `timeout` until each other thread whose name starts with `name_prefix` has exited or
/// is blocked. Without `/proc` it returns at once.
pub(crate) fn wait_for_runnable_threads(name_prefix: &str, timeout: Duration) {
    let deadline = Instant::now() + timeout;
    while has_runnable_thread(name_prefix) == Some(true) && Instant::now() < deadline {
        thread::sleep(THREAD_POLL_INTERVAL);
    }
}

fn has_runnable_thread(name_prefix: &str) -> Option<bool> {
    let own_path = fs::read_link("/proc/thread-self").ok()?;
    let is_runnable = |entry: fs::DirEntry| {
        // The file starts with `TID (NAME) STATE`.
        let status = fs::read(entry.path().join("stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let (name, fields) = status.split_once('(')?.1.rsplit_once(") ")?;
        Some(name.starts_with(name_prefix) && fields.starts_with(['R', 'D']))
    };
    let entries = fs::read_dir("/proc/self/task").ok()?.flatten();
    let mut others = entries.filter(|entry| Some(&*entry.file_name()) != own_path.file_name());
    Some(others.any(|entry| is_runnable(entry) == Some(true)))
}

/// The command line of the parent process, where `/proc` has it.
pub(crate) fn get_parent_arguments() -> Option<Vec<String>> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let parent_id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim();
    let arguments = fs::read(format!("/proc/{parent_id}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&arguments).split('\0').map(String::from).collect())
}

/// Stable Rust has no inheritable thread-local storage. A Linux thread inherits its parent's timer
/// slack, so a tag is stored as a slack of up to 17 µs above the default of 50 µs.
#[cfg(target_os = "linux")]
mod tags {
    use std::ffi::{c_int, c_ulong};
    use std::sync::atomic::{AtomicBool, Ordering};

    const PR_SET_TIMERSLACK: c_int = 29;
    const PR_GET_TIMERSLACK: c_int = 30;
    const FIRST_TAG_NANOSECONDS: u32 = 50_001;

    static IS_SUPPORTED: AtomicBool = AtomicBool::new(false);

    unsafe extern "C" {
        fn prctl(option: c_int, ...) -> c_int;
    }

    fn call_prctl(option: c_int, value: u32) -> c_int {
        let unused: c_ulong = 0;
        // SAFETY: both options take only integers and affect only the calling thread.
        unsafe { prctl(option, c_ulong::from(value), unused, unused, unused) }
    }

    pub fn set_inherited_tag(tag: u32) {
        call_prctl(PR_SET_TIMERSLACK, FIRST_TAG_NANOSECONDS + tag);
        if !inherits_tags() && get_inherited_tag() == Some(tag) {
            IS_SUPPORTED.store(true, Ordering::Relaxed);
        }
    }

    pub fn get_inherited_tag() -> Option<u32> {
        let slack = u32::try_from(call_prctl(PR_GET_TIMERSLACK, 0)).ok()?;
        slack.checked_sub(FIRST_TAG_NANOSECONDS).filter(|tag| *tag < super::THREAD_TAG_COUNT)
    }

    pub fn inherits_tags() -> bool {
        IS_SUPPORTED.load(Ordering::Relaxed)
    }
}

#[cfg(not(target_os = "linux"))]
mod tags {
    pub fn set_inherited_tag(_: u32) {}

    pub fn get_inherited_tag() -> Option<u32> {
        None
    }

    pub fn inherits_tags() -> bool {
        false
    }
}
