//! The system under test: starting it, calling it and receiving its events.

pub mod asynchronous;
pub mod connection;
pub mod convert;
pub mod events;
pub mod handles;
pub mod libtest;
pub mod panic_attribution;
pub mod panic_hook;
pub mod process_control;
pub mod runner;
pub mod system;
pub mod watchdog;
