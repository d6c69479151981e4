//! Explores a project's machines on a background thread.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cord_model::Diagnostic;
use cord_project::{DiskWorld, Scripts};
use crossbeam_channel::{Receiver, Sender};

use crate::analysis::{self, GraphSize};
use crate::project::{FileStamp, read_file_stamp};

/// A handle to the results of a background exploration. Dropping it cancels the exploration.
#[derive(Default)]
pub struct ExplorationHandle(Arc<Mutex<ExplorationResults>>);

/// The results accumulated so far for one project.
#[derive(Default)]
pub struct ExplorationResults {
    pub diagnostics: Vec<Diagnostic>,
    /// The graph sizes, keyed by machine name.
    pub sizes: HashMap<String, GraphSize>,
    /// The files that the machines import, with their stamps at the time of exploration.
    imports: BTreeMap<PathBuf, FileStamp>,
}

impl ExplorationHandle {
    pub fn lock_results(&self) -> MutexGuard<'_, ExplorationResults> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether an imported file has changed since the exploration.
    pub fn is_outdated(&self) -> bool {
        self.lock_results()
            .imports
            .iter()
            .any(|(path, recorded_stamp)| read_file_stamp(path) != *recorded_stamp)
    }
}

pub struct BackgroundExplorer {
    jobs: Sender<(Arc<Scripts>, Weak<Mutex<ExplorationResults>>)>,
    /// Receives a message whenever a project has new results.
    pub updates: Receiver<()>,
}

impl BackgroundExplorer {
    pub fn start() -> Self {
        let (jobs, job_receiver) = crossbeam_channel::unbounded::<(Arc<Scripts>, _)>();
        let (update_sender, updates) = crossbeam_channel::bounded(1);
        std::thread::spawn(move || {
            cord_project::run_on_large_stack(|| {
                for (scripts, weak_results) in &job_receiver {
                    // A panic in the explorer must not stop background exploration for the whole
                    // session.
                    _ = catch_unwind(AssertUnwindSafe(|| {
                        explore_machines(&scripts, &weak_results, &update_sender)
                    }));
                }
            })
        });
        Self { jobs, updates }
    }

    pub fn queue_exploration(&self, scripts: &Arc<Scripts>) -> ExplorationHandle {
        let handle = ExplorationHandle::default();
        _ = self.jobs.send((scripts.clone(), Arc::downgrade(&handle.0)));
        handle
    }
}

fn explore_machines(
    scripts: &Scripts,
    weak_results: &Weak<Mutex<ExplorationResults>>,
    update_sender: &Sender<()>,
) {
    let disk = DiskWorld::new(&scripts.sources, |_| {});
    let mut machines = [scripts.list_explorable_machines(), scripts.list_test_machines()].concat();
    machines.retain(|&machine| scripts.machine(machine).parameter_count == 0);
    // Explore suites last: they are the slowest, and they duplicate the diagnostics of their input
    // machines.
    machines.sort_by_key(|&machine| (scripts.machine(machine).holds_test_cases, machine));
    machines.dedup();
    let is_active = || weak_results.strong_count() > 0;
    for machine in machines.into_iter().take_while(|_| is_active()) {
        let analysis = analysis::analyze_machine(scripts, machine, &disk, &is_active);
        let Some(handle) = weak_results.upgrade().map(ExplorationHandle) else { return };
        let mut results = handle.lock_results();
        let name = &scripts.machine(machine).name;
        results.sizes.extend(analysis.size.map(|size| (name.to_string(), size)));
        for diagnostic in analysis.diagnostics {
            if !results.diagnostics.iter().any(|existing| is_duplicate(existing, &diagnostic)) {
                results.diagnostics.push(diagnostic);
            }
        }
        for path in disk.get_imported_paths() {
            results.imports.entry(path).or_insert_with_key(|path| read_file_stamp(path));
        }
        _ = update_sender.try_send(());
    }
}

/// Whether two diagnostics differ only in quoted names. Each machine that uses a model with an
/// error reports that error under its own name.
fn is_duplicate(existing: &Diagnostic, new: &Diagnostic) -> bool {
    let strip_names =
        |diagnostic: &Diagnostic| -> String { diagnostic.message.split('`').step_by(2).collect() };
    existing.span == new.span && strip_names(existing) == strip_names(new)
}
