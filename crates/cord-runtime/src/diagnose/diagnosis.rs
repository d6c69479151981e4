//! Diagnoses a failed word of a deterministic specification: either the system is nondeterministic,
//! or a transition is wrong.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use crate::adapter::watchdog::lock;
use crate::diagnose::fault_localization::FaultLocalizer;
use crate::diagnose::mealy_table::MealyTable;
use crate::generate::execute::TestCase;
use crate::generate::random::IdSet;
use crate::harness::test_executor::TestExecutor;
use crate::model::input::Input;
use crate::oracle::log::{FailureKind, RunOutcome, Verdict};

/// The number of reruns that check whether a word fails at the same input.
const RERUN_COUNT: usize = 3;

/// The number of passed prefixes that are recorded for each word, and in total.
const MAX_RECORDED_PREFIX_LENGTH: usize = 16;
const MAX_RECORDED_PREFIXES: usize = 1 << 20;

/// How many of the first tests that passed are run again after a failure.
const MAX_WITNESSES: usize = 4;

/// The passed tests of this process, by suite. State that leaks between tests makes a word fail in
/// every later run, which only a comparison with earlier tests detects.
static PASS_HISTORY: LazyLock<Mutex<HashMap<(String, usize), PassHistory>>> =
    LazyLock::new(Mutex::default);

#[derive(Default)]
struct PassHistory {
    digests: IdSet<u64>,
    witnesses: Vec<TestCase>,
    /// Whether fault localization has timed out. It would time out for further failures too.
    is_too_slow: bool,
}

/// Returns the hash of each non-empty prefix of `inputs`.
fn hash_prefixes(inputs: &[Input]) -> impl Iterator<Item = u64> + '_ {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write_u64(1);
    inputs.iter().map(move |input| {
        input.hash(&mut hasher);
        hasher.finish()
    })
}

impl TestExecutor<'_> {
    pub(crate) fn record_passed_prefixes(&self, test: &TestCase, outcome: &RunOutcome) {
        let TestCase::Word { inputs, .. } = test else { return };
        let mut histories = lock(&PASS_HISTORY);
        let history = histories.entry(self.get_suite_key()).or_default();
        if history.digests.len() < MAX_RECORDED_PREFIXES {
            let length = outcome
                .log
                .quiescent_states
                .len()
                .saturating_sub(1)
                .min(MAX_RECORDED_PREFIX_LENGTH);
            history.digests.extend(hash_prefixes(inputs).take(length));
        }
        if outcome.failure.is_none() && history.witnesses.len() < MAX_WITNESSES {
            history.witnesses.push(test.clone());
        }
    }

    fn get_suite_key(&self) -> (String, usize) {
        (self.subject.machine.clone(), self.runner.specification().actions().as_ptr() as usize)
    }

    /// Returns report lines for a failed test. `budget` limits the time of additional runs.
    pub(crate) fn diagnose_failure(
        &self,
        name: &str,
        test: &TestCase,
        outcome: &RunOutcome,
        budget: Duration,
    ) -> Option<Vec<String>> {
        let &TestCase::Word { ref inputs, expects_refusals } = test else { return None };
        outcome
            .failure
            .as_ref()
            .filter(|failure| failure.kind != FailureKind::Hang && !budget.is_zero())?;
        let deadline = Instant::now() + budget;
        let length = outcome.log.quiescent_states.len();
        let inputs = inputs.get(..length).filter(|inputs| !inputs.is_empty())?;
        let table = MealyTable::new(self.runner.specification(), expects_refusals)?;

        let failing_prefix = TestCase::Word { inputs: inputs.to_vec(), expects_refusals };
        let (has_passed, witnesses) =
            lock(&PASS_HISTORY).get(&self.get_suite_key()).map(|history| {
                let is_known = hash_prefixes(inputs)
                    .last()
                    .is_some_and(|digest| history.digests.contains(&digest));
                (is_known, history.witnesses.clone())
            })?;
        let run = |test: &TestCase| {
            (Instant::now() < deadline).then(|| self.runner.run(name, test, self.settings))
        };
        let mut reruns = (0..RERUN_COUNT).map_while(|_| run(&failing_prefix));
        let mut witnesses = witnesses.iter().map_while(run);
        let evidence = if has_passed {
            Some("the same inputs got other outputs in another test")
        } else if reruns.any(|rerun| rerun.log.quiescent_states.len() != length) {
            Some("the same inputs got other outputs when they were run again")
        } else if witnesses.any(|witness| witness.get_verdict() == Verdict::Failed) {
            Some("a test that had passed failed when it was run again")
        } else {
            None
        };
        if let Some(evidence) = evidence {
            return Some(vec![
                "cause     an unreliable reset or a nondeterministic system".into(),
                format!("          {evidence}"),
            ]);
        }

        if lock(&PASS_HISTORY).get(&self.get_suite_key())?.is_too_slow {
            return None;
        }
        let word: Option<Vec<usize>> =
            inputs.iter().map(|input| table.find_input_index(input)).collect();
        let (runner, settings) = (self.runner, self.settings);
        let localizer =
            FaultLocalizer { runner, settings, name, table: &table, expects_refusals, deadline };
        localizer.localize_fault(&word?).or_else(|| {
            lock(&PASS_HISTORY).get_mut(&self.get_suite_key())?.is_too_slow = true;
            Some(vec!["cause     not found before `ShrinkTimeout` ran out".into()])
        })
    }
}
