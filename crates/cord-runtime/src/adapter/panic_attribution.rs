//! Attributes panics on background threads to the test runs that share a process.
//!
//! Each run tags its thread, and on Linux every thread that it spawns inherits the tag. A panic
//! whose tag names no active run is *unattributed*: its thread outlived its run, belongs to a shared
//! pool, or has no tag. The runs that were active are then repeated one at a time, and the run that
//! reproduces the panic fails. If none does, the panic fails the `#[test]` that spawned the thread,
//! or else the process when it exits.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

use crate::adapter::events::EventSender;
use crate::adapter::panic_hook::{Panic, set_panic_listener};
use crate::adapter::watchdog::lock;
use crate::adapter::{libtest, process_control};

/// A tag is a scope index and the run's serial number within the scope, modulo this.
const RUN_TAG_COUNT: u32 = 16;
const SCOPE_COUNT: u32 = process_control::THREAD_TAG_COUNT / RUN_TAG_COUNT;

/// How long the end of a `#[test]` or of the process waits for threads that are still runnable.
pub(crate) const THREAD_EXIT_TIMEOUT: Duration = Duration::from_millis(200);

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    scopes: Vec::new(),
    next_scope_index: 0,
    runs: Vec::new(),
    unattributed: Vec::new(),
    reported_locations: Vec::new(),
});

/// Held exclusively by a run that is repeated in isolation, and shared by all others.
static ISOLATION: RwLock<()> = RwLock::new(());

thread_local! {
    static THREAD_TAG: Cell<Option<u32>> = const { Cell::new(None) };
}

struct Registry {
    scopes: Vec<ScopeEntry>,
    next_scope_index: u32,
    runs: Vec<ActiveRun>,
    unattributed: Vec<TaggedPanic>,
    /// The locations of the panics that a run has reported.
    reported_locations: Vec<String>,
}

struct ScopeEntry {
    test_name: String,
    is_active: bool,
    /// False if the scope allows background panics or has already failed.
    reports_panics: bool,
}

struct ActiveRun {
    tag: u32,
    events: EventSender,
    allows_panics: bool,
    /// For a run in isolation: the panics that it is expected to reproduce.
    expected: Vec<TaggedPanic>,
    observed: ObservedPanics,
}

#[derive(Clone)]
pub(crate) struct TaggedPanic {
    tag: Option<u32>,
    panic: Panic,
}

impl TaggedPanic {
    fn has_same_origin(&self, other: &Self) -> bool {
        self.tag == other.tag && self.panic.location == other.panic.location
    }
}

/// The panics that occurred during one run.
#[derive(Default)]
pub(crate) struct ObservedPanics {
    /// The first panic of the run's own system.
    pub attributed: Option<Panic>,
    pub unattributed: Vec<TaggedPanic>,
}

/// The runs of one `#[test]` function.
pub(crate) struct PanicScope {
    index: u32,
    allows_panics: bool,
    run_count: Cell<u32>,
}

impl PanicScope {
    pub fn new(test_name: &str, allows_panics: bool) -> Self {
        set_panic_listener(|panic, _| record_panic(panic));
        let entry = ScopeEntry {
            test_name: test_name.into(),
            is_active: true,
            reports_panics: !allows_panics,
        };
        let mut registry = lock(&REGISTRY);
        let first_index = registry.next_scope_index;
        let is_free =
            |index: &u32| registry.scopes.get(*index as usize).is_none_or(|scope| !scope.is_active);
        let mut indexes = (first_index..first_index + SCOPE_COUNT).map(|index| index % SCOPE_COUNT);
        let index = indexes.find(is_free).unwrap_or(first_index);
        registry.next_scope_index = (index + 1) % SCOPE_COUNT;
        match registry.scopes.get_mut(index as usize) {
            Some(reused) => *reused = entry,
            None => registry.scopes.push(entry),
        }
        Self { index, allows_panics, run_count: Cell::new(0) }
    }

    /// The prefix of the names of the scope's threads. Linux gives it to their unnamed descendants.
    pub fn get_thread_prefix(&self) -> String {
        format!("cord{}:", self.index)
    }

    /// Calls `run` with the tag for [`set_thread_tag`]. A panic of the system is also sent to
    /// `events`, which ends the test. Unless `expected` is empty, no other run is active meanwhile.
    pub fn observe_run<T>(
        &self,
        events: &EventSender,
        expected: Vec<TaggedPanic>,
        run: impl FnOnce(u32) -> T,
    ) -> (T, ObservedPanics) {
        let _guards = match expected.is_empty() {
            true => (Some(ISOLATION.read().unwrap_or_else(PoisonError::into_inner)), None),
            false => (None, Some(ISOLATION.write().unwrap_or_else(PoisonError::into_inner))),
        };
        let serial = self.run_count.replace((self.run_count.get() + 1) % RUN_TAG_COUNT);
        let tag = self.index * RUN_TAG_COUNT + serial;
        lock(&REGISTRY).runs.push(ActiveRun {
            tag,
            events: events.clone(),
            allows_panics: self.allows_panics,
            expected,
            observed: ObservedPanics::default(),
        });
        let result = run(tag);
        let mut registry = lock(&REGISTRY);
        let index = registry.runs.iter().position(|run| run.tag == tag);
        let observed = index.map(|index| registry.runs.swap_remove(index).observed);
        (result, observed.unwrap_or_default())
    }

    /// Ends the scope, and returns a panic of one of its threads that no run has reported.
    pub fn finish(&self, has_failed: bool) -> Option<Panic> {
        if !has_failed && !self.allows_panics {
            process_control::wait_for_runnable_threads(
                &self.get_thread_prefix(),
                THREAD_EXIT_TIMEOUT,
            );
        }
        let mut registry = lock(&REGISTRY);
        let is_own =
            |tagged: &TaggedPanic| tagged.tag.map(get_scope_index) == Some(self.index as usize);
        let panic = registry.unattributed.iter().find(|tagged| is_own(tagged)).cloned();
        registry.unattributed.retain(|tagged| !is_own(tagged));
        let scope = &mut registry.scopes[self.index as usize];
        scope.is_active = false;
        scope.reports_panics &= !has_failed && panic.is_none();
        panic.filter(|_| !has_failed).map(|tagged| tagged.panic)
    }
}

fn get_scope_index(tag: u32) -> usize {
    (tag / RUN_TAG_COUNT) as usize
}

pub(crate) fn get_thread_tag() -> Option<u32> {
    THREAD_TAG.get().or_else(process_control::get_inherited_tag)
}

pub(crate) fn set_thread_tag(tag: u32) {
    THREAD_TAG.set(Some(tag));
    process_control::set_inherited_tag(tag);
}

/// The panics that no test has reported, each with the name of the test that spawned its thread.
pub(crate) fn take_unreported_panics() -> Vec<(Option<String>, Panic)> {
    let mut registry = lock(&REGISTRY);
    let panics = std::mem::take(&mut registry.unattributed).into_iter();
    let get_test_name = |tag| Some(registry.scopes.get(get_scope_index(tag))?.test_name.clone());
    panics.map(|tagged| (tagged.tag.and_then(get_test_name), tagged.panic)).collect()
}

fn record_panic(panic: &Panic) {
    let tagged = TaggedPanic { tag: get_thread_tag(), panic: panic.clone() };
    if tagged.tag.is_none() && libtest::is_test_thread() {
        return;
    }
    // Waking the test may run an executor's code, so the registry is unlocked first.
    let events = lock(&REGISTRY).attribute(tagged);
    if let Some(events) = events {
        events.fail(panic.to_background_error());
    }
}

impl Registry {
    /// Returns the event queue of the run that must fail, if it is known.
    fn attribute(&mut self, tagged: TaggedPanic) -> Option<EventSender> {
        let is_owner = |run: &&mut ActiveRun| {
            Some(run.tag) == tagged.tag
                || run.expected.iter().any(|expected| expected.has_same_origin(&tagged))
        };
        let location = &tagged.panic.location;
        let is_reported = self.reported_locations.contains(location);
        if let Some(run) = self.runs.iter_mut().find(is_owner) {
            if run.allows_panics {
                return None;
            }
            self.unattributed.retain(|other| other.panic.location != *location);
            if !is_reported {
                self.reported_locations.push(location.clone());
            }
            run.observed.attributed.get_or_insert(tagged.panic);
            return Some(run.events.clone());
        }
        for run in self.runs.iter_mut().filter(|run| !run.allows_panics) {
            add_distinct(&mut run.observed.unattributed, &tagged);
        }
        let must_be_reported = match tagged.tag {
            Some(tag) => {
                self.scopes.get(get_scope_index(tag)).is_some_and(|scope| scope.reports_panics)
            }
            // Where tags are inherited, no system has spawned this thread.
            None => {
                !process_control::inherits_tags()
                    && self.scopes.iter().any(|scope| scope.reports_panics)
            }
        };
        if must_be_reported && !is_reported {
            add_distinct(&mut self.unattributed, &tagged);
        }
        None
    }
}

fn add_distinct(panics: &mut Vec<TaggedPanic>, tagged: &TaggedPanic) {
    if !panics.iter().any(|other| other.has_same_origin(tagged)) {
        panics.push(tagged.clone());
    }
}
