use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, mpsc};
use std::{env, panic, process, thread};

use crate::generated::*;

fn has_bug(name: &str) -> bool {
    env::var("BUGS").is_ok_and(|bugs| bugs.split(',').any(|bug| bug == name))
}

/// How many of the concurrent tests have reached their rendezvous, and how many have panicked.
static ARRIVAL_COUNT: AtomicUsize = AtomicUsize::new(0);
static PANIC_COUNT: AtomicUsize = AtomicUsize::new(0);

fn wait_until(counter: &AtomicUsize, minimum: usize) {
    while counter.load(SeqCst) < minimum {
        thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// A worker that outlives the system that starts it. It panics on each job whose flag is set.
static POOL: LazyLock<mpsc::Sender<(bool, mpsc::Sender<()>)>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<(bool, mpsc::Sender<()>)>();
    thread::spawn(move || {
        for (panics, _completion) in jobs {
            _ = panic::catch_unwind(|| assert!(!panics, "pool job failed"));
        }
    });
    sender
});

pub fn run_pool_job(panics: bool) {
    let (sender, completion) = mpsc::channel();
    POOL.send((panics, sender)).unwrap();
    _ = completion.recv();
}

pub struct System {
    stored: i32,
}

impl Adapter for System {
    fn start(_: Events, _: &TestInfo) -> AdapterResult<Self> {
        Ok(Self { stored: 0 })
    }
}

impl Actions for System {
    fn put(&mut self, value: i32) -> AdapterResult<()> {
        let is_lost = has_bug("lost_put") && (self.stored, value) == (2, 1);
        self.stored = if is_lost { -1 } else { value };
        if has_bug("rendezvous") {
            wait_until(&ARRIVAL_COUNT, 1);
        }
        if has_bug("thread") {
            let worker = thread::Builder::new().name("worker".into());
            _ = worker.spawn(|| panic!("flush failed"))?.join();
            PANIC_COUNT.fetch_add(1, SeqCst);
        }
        if has_bug("hook") {
            panic::set_hook(Box::new(|_| {}));
        }
        if has_bug("caught") {
            _ = panic::catch_unwind(|| panic!("flush failed"));
        }
        if has_bug("pool") {
            run_pool_job(true);
        }
        assert!(!has_bug("panic"), "flush failed");
        Ok(())
    }

    fn get(&mut self) -> AdapterResult<i32> {
        if has_bug("exit") {
            process::exit(0);
        }
        if has_bug("abort") {
            process::abort();
        }
        Ok(self.stored + i32::from(has_bug("get")))
    }

    fn count(&mut self) -> AdapterResult<i32> {
        if has_bug("rendezvous") {
            ARRIVAL_COUNT.fetch_add(1, SeqCst);
            wait_until(&PANIC_COUNT, if has_bug("thread") { 1 } else { 2 });
        }
        if has_bug("pool") {
            run_pool_job(false);
        }
        Ok(if has_bug("count") && self.stored == 2 { 7 } else { self.stored.min(1) })
    }
}

impl Drop for System {
    fn drop(&mut self) {
        assert!(!(has_bug("drop") && self.stored != 0), "double free");
    }
}

#[cfg(test)]
mod user_tests {
    use super::*;

    struct PanicCounter;

    impl Drop for PanicCounter {
        fn drop(&mut self) {
            PANIC_COUNT.fetch_add(1, SeqCst);
        }
    }

    #[test]
    #[should_panic(expected = "on purpose")]
    fn panics_during_a_generated_test() {
        wait_until(&ARRIVAL_COUNT, 1);
        let _counter = PanicCounter;
        panic!("on purpose");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn joins_a_thread_that_panics_during_a_generated_test() {
        wait_until(&ARRIVAL_COUNT, 1);
        let _counter = PanicCounter;
        assert!(thread::spawn(|| panic!("on purpose")).join().is_err());
    }
}
