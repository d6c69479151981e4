//! `Auto`: the cheapest complete suite that a bounded search finds.
//!
//! Like the H method (Dorofeeva, El-Fakih and Yevtushenko), it adds a separating word only where
//! the existing tests do not already separate two sequences. Like the SPY method (Simão, Petrenko
//! and Yevtushenko), it verifies transitions one at a time and then uses them in place of access
//! sequences. An existing test can therefore be extended, often from the middle of a word, which
//! saves a reset.
//!
//! # Proof of completeness
//!
//! Assume that a system with at most n + k states passes. Two input sequences are *separated* if
//! the suite extends both by a word on which the specification's outputs differ; they then lead the
//! system to different states. The n access sequences are separated first.
//!
//! For a transition from s to t on `a`, let u be `access(s) a`, and v be `access(t)`. For every
//! word x of up to k inputs the suite contains u x and v x. It separates each from the access
//! sequences, and from u y and v y for every prefix y of x, wherever the specification's states
//! differ.
//!
//! *Then u and v converge*: the same words pass after both. Otherwise, take a shortest word z that
//! passes after only one. It is longer than k. Join the system's states after u y and v y by an
//! edge, for the k + 1 prefixes y of z with up to k inputs. The shortest word that separates an
//! edge's ends has a different length for each edge, so the edges form no cycle. By the
//! separations, no path of edges joins sequences with different states in the specification. So
//! there are at least n trees with k + 1 edges in total, and thus n + k + 1 states: a
//! contradiction.
//!
//! From then on, an extension of u counts as an extension of v. Each step relies only on
//! transitions verified before it. Once all are verified, every word passes, by induction on its
//! length.
//!
//! If few tests can be extended, it is cheaper to verify no transition individually and omit the v
//! x. What remains is the condition of the H method, whose proof is in the `suite_tree` module.
//!
//! # The search
//!
//! The order of the transitions and the choice of words do not affect completeness. A randomized
//! hill climb builds suites under mutated [`Heuristics`] until a work limit, and keeps the
//! cheapest.

mod builder;
mod convergence_tree;
mod heuristics;
mod identifiers;
mod separator;

use fastrand::Rng;
use rayon::prelude::*;

use super::harmonized::{self, IdentifierFamily};
use super::mealy::Word;
use super::methods::MethodContext;
use super::pairs::PairTable;
use super::specification::MinimalSpecification;
use super::{Cost, MAX_COST};
use builder::SuiteBuilder;
use convergence_tree::ConvergenceTree;
use heuristics::Heuristics;
use identifiers::{CostModel, IdentifierSearch, StateIdentifier};
use separator::{CandidateTable, Separator};

/// The number of steps after which no further suite is built: about a second.
const SEARCH_STEP_LIMIT: u64 = 100_000_000;
/// The maximum of states squared times inputs for which each state gets optimized identifiers.
/// Larger machines use harmonized identifiers.
const MAX_OPTIMIZED_SIZE: usize = 40_000_000;
const MAX_OPTIMIZED_STATES: usize = 2_000;
/// The beam width and round count of the identifier search are scaled to about this much work.
const IDENTIFIER_SEARCH_WORK: usize = 4_000_000;
/// The number of suites built in parallel. It is fixed so that the result is reproducible.
const BATCH_SIZE: usize = 2;

/// Returns the tests of the cheapest suite found, or `None` if the identifiers alone exceed
/// [`MAX_COST`].
pub(super) fn generate_tests(context: &MethodContext, extra_states: usize) -> Option<Vec<Word>> {
    let mealy = &context.specification.mealy;
    let is_small = mealy.state_count() <= MAX_OPTIMIZED_STATES
        && mealy.state_count() * mealy.cells.len() <= MAX_OPTIMIZED_SIZE;
    let computed_pairs = (context.pairs.is_none() && is_small).then(|| PairTable::new(mealy));
    let pairs = context.pairs.as_ref().or(computed_pairs.as_ref()).filter(|_| is_small);
    let optimized = pairs.map(|pairs| OptimizedIdentifiers::new(context, pairs, extra_states));
    let search = SuiteSearch { context, extra_states, optimized };

    let mut random = Rng::with_seed(0);
    let mut seeds = Heuristics::list_seeds(extra_states).into_iter();
    let mut best: Option<(u64, Heuristics, Vec<Word>)> = None;
    let mut work = 0;
    // A small machine has few distinct suites, so it gets a smaller budget.
    let budget =
        SEARCH_STEP_LIMIT.min((mealy.cells.len() as u64).saturating_pow(3).saturating_mul(200));
    while work < budget {
        let mutate_best = || Some(best.as_ref()?.1.mutate_parameters(&mut random));
        let batch = seeds.by_ref().chain(std::iter::from_fn(mutate_best));
        let batch: Vec<Heuristics> = batch.take(BATCH_SIZE).collect();
        let suites: Vec<_> =
            batch.par_iter().map(|heuristics| search.build_suite(heuristics)).collect();
        for (heuristics, suite) in batch.into_iter().zip(suites) {
            let (tests, suite_work) = suite?;
            let cost = Cost::from_tests(&tests).total();
            // Also charge for choosing identifiers and an order, and for sorting the tests.
            work += suite_work
                + (mealy.cells.len() * (mealy.state_count().ilog2() as usize + 4) * 8) as u64
                + cost;
            if best.as_ref().is_none_or(|best| cost <= best.0) {
                best = Some((cost, heuristics, tests));
            }
        }
    }
    best.map(|(.., tests)| tests)
}

struct SuiteSearch<'a> {
    context: &'a MethodContext,
    extra_states: usize,
    optimized: Option<OptimizedIdentifiers<'a>>,
}

struct OptimizedIdentifiers<'a> {
    pairs: &'a PairTable,
    unreachable_fractions: Vec<f32>,
    identifiers: Vec<Vec<StateIdentifier>>,
}

impl<'a> OptimizedIdentifiers<'a> {
    fn new(context: &MethodContext, pairs: &'a PairTable, extra_states: usize) -> Self {
        let MinimalSpecification { mealy, access, .. } = &*context.specification;
        let unreachable_fractions = identifiers::compute_unreachable_fractions(mealy);
        let scale = IDENTIFIER_SEARCH_WORK / (mealy.state_count() * mealy.cells.len());
        let (beam_width, round_count) = (scale.clamp(1, 16), scale.clamp(2, 6));
        let mean_reset_cost =
            1.0 + access.depth.iter().sum::<u32>() as f32 / mealy.state_count() as f32;
        let word_cost = extra_states as f32 + 1.0;
        let cost_models = [
            CostModel { word_cost: word_cost + mean_reset_cost, dead_end_cost: 0.0 },
            CostModel { word_cost: word_cost + 1.0, dead_end_cost: mean_reset_cost },
        ];
        let identifiers = IdentifierSearch {
            mealy,
            pairs,
            unreachable_fractions: &unreachable_fractions,
            beam_width,
            round_count,
        }
        .find_identifiers(&cost_models);
        Self { pairs, unreachable_fractions, identifiers }
    }
}

impl SuiteSearch<'_> {
    /// Builds one suite under `heuristics`. Returns its tests and the number of steps taken.
    fn build_suite(&self, heuristics: &Heuristics) -> Option<(Vec<Word>, u64)> {
        let MinimalSpecification { mealy, access, tree, .. } = &*self.context.specification;
        let family = match self.context.pairs {
            Some(_) => self.context.get_harmonized_identifiers()?.clone(),
            None => {
                harmonized::build_identifiers(mealy, tree, heuristics.sequence_weights, MAX_COST)?
            }
        };
        let words = || {
            (0..)
                .zip(&family)
                .flat_map(|(state, words)| words.iter().map(move |word| (state, word)))
        };
        let (empty_family, mut all_identifiers) = (IdentifierFamily::new(), Vec::new());
        let mut builder = SuiteBuilder {
            mealy,
            extra_states: self.extra_states,
            heuristics,
            fixed_words: [&self.context.probes, &family],
            separator: None,
            tree: ConvergenceTree::new(mealy, access, heuristics.minimum_saving),
        };
        let Some(OptimizedIdentifiers { pairs, unreachable_fractions, identifiers: per_state }) =
            &self.optimized
        else {
            let is_sink =
                |state| mealy.inputs().all(|input| mealy.get_cell(state, input).target == state);
            let unreachable_fractions: Vec<f32> =
                mealy.states().map(|state| is_sink(state).into()).collect();
            let order = builder::sort_transitions(
                mealy,
                access,
                words(),
                &unreachable_fractions,
                &heuristics.order,
            );
            return Some(builder.build_tests(&order));
        };
        all_identifiers.extend(
            per_state
                .iter()
                .zip(&family)
                .map(|(per_state, shared)| [&per_state[..], std::slice::from_ref(shared)].concat()),
        );
        builder.fixed_words[1] = &empty_family;
        builder.separator = Some(Separator {
            mealy,
            access,
            pairs,
            unreachable_fractions,
            identifiers: &all_identifiers,
            heuristics,
            remaining_identifications: mealy.count_identifications(self.extra_states),
            table: CandidateTable::default(),
        });
        let best_words = (0..)
            .zip(per_state)
            .flat_map(|(state, identifiers)| identifiers[0].iter().map(move |word| (state, word)));
        Some(builder.build_tests(&builder::sort_transitions(
            mealy,
            access,
            best_words,
            unreachable_fractions,
            &heuristics.order,
        )))
    }
}
