//! The same search with proptest-state-machine: equal weights for the three actions, sequences up
//! to the length of a walk, and unlimited shrinking.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use proptest_state_machine::ReferenceStateMachine;

use super::Detection;
use super::systems::{Call, System};

struct Reference<const IS_STORE: bool>;

impl<const IS_STORE: bool> ReferenceStateMachine for Reference<IS_STORE> {
    type State = ();
    type Transition = Call;

    fn init_state() -> BoxedStrategy<()> {
        Just(()).boxed()
    }

    fn transitions((): &()) -> BoxedStrategy<Call> {
        let (key, value) = (|| 1..=8, || 1..=4);
        if IS_STORE {
            let put = (key(), value()).prop_map(|(key, value)| Call::Put(key, value));
            prop_oneof![put, key().prop_map(Call::Get), key().prop_map(Call::Delete)].boxed()
        } else {
            prop_oneof![value().prop_map(Call::Push), Just(Call::Pop), Just(Call::Length)].boxed()
        }
    }

    fn apply((): (), _: &Call) {}
}

pub fn find_bug(machine: &str, bug: usize, seed: u64) -> Detection {
    if machine == "Store" { run_search::<true>(bug, seed) } else { run_search::<false>(bug, seed) }
}

fn run_search<const IS_STORE: bool>(bug: usize, seed: u64) -> Detection {
    let config = Config {
        cases: u32::MAX,
        max_shrink_iters: u32::MAX - 1,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(seed),
        ..Config::default()
    };
    let (calls, is_found) = (Cell::new(0), Cell::new(false));
    let strategy = Reference::<IS_STORE>::sequential_strategy(1..=200);
    let result = TestRunner::new(config).run(&strategy, |((), transitions, seen)| {
        let (mut system, mut reference) = (System::with_bug(Some(bug)), System::with_bug(None));
        for call in transitions {
            // The peer's shrinker drops the steps that were never reached.
            seen.iter().for_each(|seen| _ = seen.fetch_add(1, std::sync::atomic::Ordering::SeqCst));
            calls.set(calls.get() + u64::from(!is_found.get()));
            if system.call(call) != reference.call(call) {
                is_found.set(true);
                return Err(TestCaseError::fail("wrong answer"));
            }
        }
        Ok(())
    });
    let Err(TestError::Fail(_, ((), shrunk, _))) = result else {
        panic!("the peer gave up on bug {bug}")
    };
    Detection { calls: calls.get(), shrunk_length: shrunk.len() as u64 }
}
