//! Suites that detect every system, within a bound on its states, that is not a reduction of the
//! specification: one that can produce a forbidden output.
//!
//! This module prepares adaptive state counting: the observable minimal machine, its deterministic
//! access sequences, and its sets of r-distinguishable states. The runtime does the counting,
//! because it depends on the system's outputs. The suite's words are the worst case: those sent to
//! a system that produces every legal output.

mod observable;
mod probes;

use std::collections::{BTreeMap, BTreeSet};

use cord_graph::time;
use cord_model::switches::{Switches, to_count};
use cord_model::{Diagnostic, Graph, format_count};
use cord_runtime::CountingPlan;
use itertools::Itertools;

use crate::separating::alphabet::Alphabet;
use crate::separating::budget::{Budget, BudgetExhausted};
use crate::{AbstractSuite, AbstractTests, InputSequences, io_machine};
use observable::ObservableFsm;

#[derive(Clone, Copy, Debug)]
pub struct ReductionOptions {
    /// How many more states the system may have than the observable, minimal specification.
    pub extra_states: usize,
    /// The number of runs of a test that are assumed to show all its possible responses.
    pub runs: usize,
    /// The value of `SearchBudget`; one unit is a few seconds of work.
    pub budget: u64,
    /// Whether a search that exhausts its budget falls back to a smaller bound on states.
    pub allow_unproven: bool,
}

impl Default for ReductionOptions {
    fn default() -> Self {
        Self::from_switches(&Switches::default())
    }
}

impl ReductionOptions {
    pub fn from_switches(switches: &Switches) -> Self {
        Self {
            extra_states: to_count(switches.extra_states()),
            runs: to_count(switches.reduction_runs()),
            budget: switches.search_budget(),
            allow_unproven: switches.allow_unproven_suite(),
        }
    }
}

pub fn generate_suite(
    graph: Graph,
    options: &ReductionOptions,
) -> Result<AbstractSuite, Diagnostic> {
    if time::is_timed(&graph) {
        return Err(Diagnostic::new("the strategy `Reduction` needs a machine without timeouts")
            .with_note("a bound on the system's states does not constrain its timeouts")
            .with_hint("use `Strategy = \"Separating\"`, whose fault domain lists the timeouts"));
    }
    if options.runs == 0 {
        return Err(Diagnostic::new("`ReRuns` is 0, so no test would run"));
    }
    let (alphabet, machine, origin) = Alphabet::from_specification(graph)?;
    let budget = &mut Budget::new(options.budget);
    let to_budget_error = |BudgetExhausted| build_budget_error(options);
    let observable = ObservableFsm::new(&machine, budget).map_err(to_budget_error)?;
    observable.check_outputs_are_disjoint(&alphabet, &machine)?;
    let access_sequences = observable.find_access_sequences(budget);
    let mut counting =
        probes::build_counting_plan(&alphabet, &observable, &access_sequences, budget)
            .map_err(to_budget_error)?;
    let map_to_graph_states = |(states, state): &(Vec<u32>, u32)| {
        (states.iter().map(|&member| origin[member as usize]).sorted().collect(), *state)
    };
    counting.quiescent_sets = observable.subsets.iter().map(map_to_graph_states).sorted().collect();
    counting.max_states = observable.state_count().saturating_add(options.extra_states);
    counting.run_count = options.runs;

    let prefixes =
        access_sequences.into_iter().flatten().chain([Vec::new()]).sorted().dedup().collect_vec();
    let worst_case = compute_worst_case(&observable, &counting, &prefixes, budget);
    let is_proven = worst_case.is_ok();
    let (words, max_responses) = match worst_case {
        Err(BudgetExhausted) if options.allow_unproven => {
            lower_state_bound(&observable, &mut counting, &prefixes, options)
        }
        worst_case => worst_case,
    }
    .map_err(to_budget_error)?;
    let mut claim = build_claim(&counting, observable.state_count(), words.len(), max_responses);
    claim.extend(io_machine::list_assumptions(&alphabet.graph));
    if !is_proven {
        claim.insert(0, "This suite is not proven complete: the search ran out of budget, so it uses a smaller bound on states.".into());
    }
    let sequences = InputSequences {
        inputs: alphabet.inputs,
        words: Box::new(words),
        expects_refusals: false,
        checks_end: false,
        counting: Some((counting.into(), prefixes)),
    };
    Ok(AbstractSuite {
        specification: alphabet.graph,
        tests: AbstractTests::Sequences(sequences),
        claim,
    })
}

/// The words that may be sent, without proper prefixes, and the maximum number of responses to one
/// word.
type WorstCase = (Vec<Vec<u32>>, usize);

/// Lowers `counting.max_states` to the highest bound that the budget allows, and returns the worst
/// case for it.
fn lower_state_bound(
    observable: &ObservableFsm,
    counting: &mut CountingPlan,
    prefixes: &[Vec<u32>],
    options: &ReductionOptions,
) -> Result<WorstCase, BudgetExhausted> {
    let budget = &mut Budget::new(options.budget);
    let mut best = Err(BudgetExhausted);
    for bound in 1..counting.max_states {
        counting.max_states = bound;
        let Ok(worst_case) = compute_worst_case(observable, counting, prefixes, budget) else {
            counting.max_states -= 1;
            break;
        };
        best = Ok(worst_case);
    }
    best
}

fn compute_worst_case(
    observable: &ObservableFsm,
    counting: &CountingPlan,
    prefixes: &[Vec<u32>],
    budget: &mut Budget,
) -> Result<WorstCase, BudgetExhausted> {
    let (mut words, mut max_responses) = (BTreeSet::new(), 1);
    let mut enumerate_paths = |word: &[u32]| {
        // The state sequence of each path for `word`, with the number of responses that take it.
        let mut paths = BTreeMap::<Vec<u32>, usize>::new();
        observable
            .initial
            .iter()
            .for_each(|&(_, state)| *paths.entry(vec![state]).or_default() += 1);
        for (step, &input) in word.iter().enumerate() {
            budget.consume_steps(paths.len() * (150 + 2 * counting.groups.len()))?;
            for (path, response_count) in std::mem::take(&mut paths) {
                for &(_, target) in observable.get_transitions_on(path[step], input) {
                    let count = paths.entry([&path[..], &[target]].concat()).or_default();
                    *count = count.saturating_add(response_count);
                }
            }
        }
        budget.consume_steps(1_000 + 10 * paths.len() * observable.state_count())?;
        max_responses = paths.values().copied().fold(0, usize::saturating_add).max(max_responses);
        words.insert(word.to_vec());
        Ok(paths.into_keys().collect())
    };
    prefixes.iter().try_for_each(|prefix| counting.extend_prefix(prefix, &mut enumerate_paths))?;
    let maximal_words =
        words.into_iter().coalesce(|word, next_word| match next_word.starts_with(&word) {
            true => Ok(next_word),
            false => Err((word, next_word)),
        });
    Ok((maximal_words.collect(), max_responses))
}

fn build_claim(
    counting: &CountingPlan,
    specification_size: usize,
    word_count: usize,
    max_responses: usize,
) -> Vec<String> {
    let has_too_few_runs = counting.run_count < max_responses;
    let [states, runs, words, responses] = [
        (counting.max_states, "state"),
        (counting.run_count, "run"),
        (word_count, "input sequence"),
        (max_responses, "response"),
    ]
    .map(|(count, noun)| format_count(count, noun));

    let mut claim = vec![
        format!(
            "These tests detect every system with at most {states} that can produce a response that the specification forbids; made observable and minimal, the specification has {specification_size}."
        ),
        format!(
            "Fairness is assumed: in {runs} of an input sequence (`ReRuns`), each from a fresh system, the system produces all its possible responses to that sequence."
        ),
        format!(
            "Each test is a prefix that is extended depending on the observed responses, to at most {words} in all; the specification has up to {responses} to one sequence."
        ),
    ];
    if has_too_few_runs {
        claim.push(format!(
            "A system that has all {responses} cannot show them in {runs}, so the claim does not hold for it: raise `ReRuns`."
        ));
    }
    claim
}

fn build_budget_error(options: &ReductionOptions) -> Diagnostic {
    let diagnostic = Diagnostic::new("the search for a reduction suite ran out of budget").with_note(
        "the suite grows exponentially with `ExtraStates`, and with the states that no test is guaranteed to reach or to distinguish",
    );
    let remedy = if options.extra_states > 0 {
        "lower `ExtraStates`"
    } else {
        "test a slice of the machine"
    };
    diagnostic
        .with_hint(format!("{remedy}, or name the faults with `Strategy = \"Separating\"`"))
        .with_hint(Budget::format_hint(options.budget))
}
