//! Adaptive state counting (Hierons, *Testing from a nondeterministic finite state machine using
//! adaptive state counting*, 2004).
//!
//! From a prefix, every input is applied after every observed response. Along such a trace the
//! specification visits states of a *group*, which probes distinguish pairwise. A system that
//! passes those probes is in a different state for each, so once the visits outnumber the system's
//! states, a state has repeated, and a shorter trace detects every fault that this one can.

use std::collections::{HashMap, VecDeque};

use cord_model::{LabelId, StateId, insert_sorted};

use crate::generate::execute::TestCase;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::oracle::log::{Failure, RunOutcome};

/// The data for adaptive state counting. States are those of the observable, minimal specification.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CountingPlan {
    /// For each input, a label that sends it.
    pub inputs: Vec<LabelId>,
    /// The most states that the system may have.
    pub max_states: usize,
    /// The number of runs of a word that is assumed to produce all its responses.
    pub run_count: usize,
    /// Sorted sets of the original specification's states, each with its minimal state.
    pub quiescent_sets: Vec<(Vec<StateId>, u32)>,
    /// Sorted states, with the number of them that a prefix reaches regardless of the responses.
    pub groups: Vec<(Vec<u32>, usize)>,
    pub probes: Vec<SeparatingProbe>,
    /// For each state: the probes that distinguish it from the other states of its groups.
    pub first_probes: Vec<Vec<u32>>,
}

/// One step of an adaptive sequence that distinguishes two states.
#[derive(Clone, Debug, PartialEq)]
pub struct SeparatingProbe {
    pub state: u32,
    pub input: u32,
    /// The probes that follow the responses that both states allow.
    pub successors: Vec<u32>,
}

/// For each observed response to a word: the initial state and the state after each input.
pub type StatePaths = Vec<Vec<u32>>;

impl CountingPlan {
    /// Calls `observe` once for each word that the prefix `start` requires, until it returns an
    /// error.
    pub fn extend_prefix<E>(
        &self,
        start: &[u32],
        observe: &mut dyn FnMut(&[u32]) -> Result<StatePaths, E>,
    ) -> Result<(), E> {
        let mut cache = HashMap::<Vec<u32>, StatePaths>::new();
        let mut paths = |word: &[u32]| match cache.get(word) {
            Some(paths) => Ok(paths.clone()),
            None => observe(word).map(|paths| cache.entry(word.to_vec()).or_insert(paths).clone()),
        };
        let append_input = |word: &[u32], input| [word, &[input]].concat();
        let mut words = VecDeque::from([start.to_vec()]);
        while let Some(word) = words.pop_front() {
            let (mut probes, mut needs_extension) = (Vec::new(), false);
            for path in paths(&word)? {
                let visits = &path[start.len() + 1..];
                if visits.split_last().is_none_or(|(_, prefix)| !self.exceeds_state_bound(prefix)) {
                    for &probe in &self.first_probes[path[word.len()] as usize] {
                        insert_sorted(&mut probes, probe);
                    }
                    needs_extension |= !self.exceeds_state_bound(visits);
                }
            }
            let mut probing = vec![(word.clone(), probes)];
            while let Some((prefix, probes)) = probing.pop() {
                for input in 0..self.inputs.len() as u32 {
                    let probes = probes.iter().map(|&probe| &self.probes[probe as usize]);
                    let mut probes = probes.filter(|probe| probe.input == input).peekable();
                    if probes.peek().is_none() {
                        continue;
                    }
                    let (extended_word, mut next_probes) =
                        (append_input(&prefix, input), Vec::new());
                    let paths = paths(&extended_word)?;
                    for &probe in probes.flat_map(|probe| &probe.successors) {
                        let state = self.probes[probe as usize].state;
                        if paths.iter().any(|path| path[extended_word.len()] == state) {
                            insert_sorted(&mut next_probes, probe);
                        }
                    }
                    probing.push((extended_word, next_probes));
                }
            }
            if needs_extension {
                words.extend((0..self.inputs.len() as u32).map(|input| append_input(&word, input)));
            }
        }
        Ok(())
    }

    fn exceeds_state_bound(&self, visits: &[u32]) -> bool {
        self.groups.iter().any(|(group, reached_count)| {
            let group_visits = visits.iter().filter(|state| group.binary_search(state).is_ok());
            group_visits.count() + reached_count > self.max_states
        })
    }

    /// Tests a system from the prefix `start`. Returns the first run that did not pass, or else the
    /// last.
    pub fn run_tests(
        &self,
        specification: &dyn FiniteModel,
        start: &[Input],
        run: &mut dyn FnMut(&TestCase) -> RunOutcome,
    ) -> (TestCase, RunOutcome) {
        let inputs: Vec<Input> =
            self.inputs.iter().map(|&label| Input::from_label(specification, label)).collect();
        let find_input_index =
            |input| inputs.iter().position(|other| other == input).map(|position| position as u32);
        let mut last_run = (TestCase::Probe(Vec::new()), RunOutcome::default());
        let create_mismatch_failure =
            || Failure::inconclusive("the run does not fit the plan for counting states");
        let Some(start) = start.iter().map(find_input_index).collect::<Option<Vec<u32>>>() else {
            last_run.1.failure = Some(create_mismatch_failure());
            return last_run;
        };
        let mut quiescent_states = Vec::new();
        self.quiescent_sets
            .iter()
            .flat_map(|entry| &entry.0)
            .for_each(|&state| insert_sorted(&mut quiescent_states, state));
        let find_minimal_state = |states: &Vec<StateId>| {
            let mut set = Vec::new();
            let states =
                states.iter().filter(|state| quiescent_states.binary_search(state).is_ok());
            states.for_each(|&state| insert_sorted(&mut set, state));
            let found = self.quiescent_sets.binary_search_by(|entry| entry.0.cmp(&set));
            found.ok().map(|index| self.quiescent_sets[index].1)
        };
        _ = self.extend_prefix(&start, &mut |word| {
            let inputs = word.iter().map(|&input| inputs[input as usize].clone()).collect();
            last_run.0 = TestCase::Word { inputs, expects_refusals: false };
            let mut run_once = |_| {
                last_run.1 = run(&last_run.0);
                let path: Option<Vec<u32>> =
                    last_run.1.log.quiescent_states.iter().map(find_minimal_state).collect();
                let path = path
                    .filter(|path| path.len() == word.len() + 1 && last_run.1.failure.is_none());
                path.ok_or_else(|| {
                    _ = last_run.1.failure.get_or_insert_with(create_mismatch_failure)
                })
            };
            (0..self.run_count).map(&mut run_once).collect()
        });
        last_run
    }
}
