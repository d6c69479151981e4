//! The models of `../models` for Stateright: `stateright-models MODEL bfs|dfs` prints the number of
//! states. They use plain arrays where they can, which is Stateright's fastest form.

mod models;

use std::fmt::Debug;
use std::hash::Hash;
use std::marker::PhantomData;

use stateright::{Checker, Model, Property};

trait State: Clone + Debug + Default + Hash + Eq + Send + Sync + 'static {
    /// Calls `step` with each change that is enabled.
    fn steps(&self, step: &mut impl FnMut(&dyn Fn(&mut Self)));

    fn is_sound(&self) -> bool {
        true
    }
}

struct Of<S>(PhantomData<S>);

impl<S: State> Model for Of<S> {
    type State = S;
    type Action = S;

    fn init_states(&self) -> Vec<S> {
        vec![S::default()]
    }

    fn actions(&self, state: &S, targets: &mut Vec<S>) {
        state.steps(&mut |change| {
            let mut target = state.clone();
            change(&mut target);
            targets.push(target);
        });
    }

    fn next_state(&self, _: &S, target: S) -> Option<S> {
        Some(target)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("sound", |_, state: &S| state.is_sound())]
    }
}

fn count<S: State>(mode: &str) -> usize {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let checker = Of::<S>(PhantomData).checker().threads(threads);
    match mode {
        "bfs" => checker.spawn_bfs().join().unique_state_count(),
        _ => checker.spawn_dfs().join().unique_state_count(),
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let count = match arguments[1].as_str() {
        "two_phase_commit" => count::<models::TwoPhaseCommit>,
        "filter_lock" => count::<models::FilterLock>,
        "sliding_window" => count::<models::SlidingWindow>,
        "locking_store" => count::<models::LockingStore>,
        "scheduler" => count::<models::Scheduler>,
        "warehouse" => count::<models::Warehouse>,
        other => panic!("no model `{other}`"),
    };
    println!("states: {}", count(&arguments[2]));
}
