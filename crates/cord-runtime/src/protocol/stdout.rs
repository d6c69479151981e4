//! Keeps what the system under test prints out of the protocol's stream.

// The standard library cannot replace a standard stream, and a crate for one call would add a tenth
// to the cold build of every generated crate.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

/// Returns the original standard output, and redirects later writes to it to standard error.
#[cfg(unix)]
pub fn redirect_stdout() -> io::Result<File> {
    use std::os::fd::{AsFd, RawFd};
    unsafe extern "C" {
        fn dup2(source: RawFd, target: RawFd) -> RawFd;
    }
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are standard streams, which stay open.
    if unsafe { dup2(2, 1) } < 0 { Err(io::Error::last_os_error()) } else { Ok(output.into()) }
}

#[cfg(windows)]
pub fn redirect_stdout() -> io::Result<File> {
    use std::os::windows::io::{AsHandle, AsRawHandle, RawHandle};
    const OUTPUT: u32 = -11_i32 as u32;
    unsafe extern "system" {
        fn SetStdHandle(which: u32, handle: RawHandle) -> i32;
    }
    let output = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: the handle is standard error's, which stays open.
    let is_set = unsafe { SetStdHandle(OUTPUT, io::stderr().as_raw_handle()) } != 0;
    if is_set { Ok(output.into()) } else { Err(io::Error::last_os_error()) }
}
