//! Complete suites: they detect every system that differs from a deterministic specification with n
//! states and has at most n + k states, where k is `ExtraStates`.
//!
//! The `specification` module builds the minimal Mealy machine, `suite_tree` derives the W, Wp and
//! HSI suites from it, and `auto` searches for a cheaper suite with the same guarantee.

mod analysis;
mod auto;
mod characterizing;
mod claim;
mod completion;
mod cost;
mod counting;
mod harmonized;
mod mealy;
mod methods;
mod pairs;
mod specification;
mod splitting;
mod suite_tree;

pub use cord_model::switches::{Method, Unspecified};
use cord_model::switches::{Switches, to_count};
use cord_model::{Diagnostic, Graph};

use crate::io_machine::IoMachine;
use crate::{AbstractSuite, AbstractTests, InputSequences, Words};
pub use analysis::{ArgumentDomains, Finding, analyze_testability};
use completion::CompletedWords;
pub use cost::Cost;
pub use counting::MAX_COUNTED_WORDS;
use methods::MethodContext;
use specification::MinimalSpecification;
use suite_tree::{SuiteTree, TraversalBound};

/// The maximum number of inputs plus resets in a suite.
pub const MAX_COST: u64 = 100_000_000;
pub const MAX_EXTRA_STATES: usize = 100;
/// The maximum product of the state count and the input count.
pub const MAX_TRANSITIONS: usize = 50_000_000;
/// The maximum number of states of a minimized machine with unspecified inputs or overlapping
/// outputs.
pub const MAX_PARTIAL_STATES: usize = 5_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompleteOptions {
    /// How many more states the system may have than the minimized specification.
    pub extra_states: usize,
    pub method: Method,
    pub unspecified: Unspecified,
}

impl CompleteOptions {
    pub fn from_switches(switches: &Switches) -> Self {
        Self {
            extra_states: to_count(switches.extra_states()),
            method: switches.method(),
            unspecified: switches.unspecified(),
        }
    }
}

impl Default for CompleteOptions {
    fn default() -> Self {
        Self::from_switches(&Switches::default())
    }
}

/// Generates the suite for a deterministic, untimed machine. Its claim starts with its cost.
pub fn generate_suite(
    graph: Graph,
    options: &CompleteOptions,
) -> Result<AbstractSuite, Diagnostic> {
    let context = MethodContext::new(MinimalSpecification::new(
        &graph,
        IoMachine::new(&graph)?,
        options.unspecified,
    )?)?;
    let (suite_tree, mut cost) = build_tree_within_limit(&context, options)?;
    let uses_state_counting =
        matches!(suite_tree.traversal_bound, TraversalBound::StateCounting(_));
    let mut words: Box<dyn Words> = Box::new(suite_tree);
    if options.method == Method::Auto && !uses_state_counting {
        let tests = auto::generate_tests(&context, options.extra_states);
        if let Some(tests) = tests {
            let auto_cost =
                context.specification.add_completion_cost(&tests, Cost::from_tests(&tests));
            if auto_cost.total() < cost.total() {
                (words, cost) = (Box::new(tests), auto_cost);
            }
        }
    }
    if let Some(completion) = context.specification.completion.clone() {
        words = Box::new(CompletedWords { words, completion });
    }
    let claim = claim::build_claim(&graph, &context, options, uses_state_counting, cost);
    let sequences = InputSequences {
        checks_end: context
            .specification
            .completion
            .as_ref()
            .is_some_and(|completion| completion.has_accepting_state()),
        counting: None,
        inputs: context.specification.machine.inputs.clone(),
        words,
        expects_refusals: options.unspecified == Unspecified::Refused,
    };
    Ok(AbstractSuite { specification: graph, tests: AbstractTests::Sequences(sequences), claim })
}

/// Returns the suite tree and its cost, without generating any test. Fails if the cost exceeds
/// [`MAX_COST`].
fn build_tree_within_limit(
    context: &MethodContext,
    options: &CompleteOptions,
) -> Result<(SuiteTree, Cost), Diagnostic> {
    let CompleteOptions { method, extra_states, .. } = *options;
    let build_with_cost = |extra_states: usize| {
        let suite_tree =
            context.build_suite_tree(method, context.compute_traversal_bound(extra_states))?;
        let cost =
            context.specification.add_completion_cost(&suite_tree, suite_tree.compute_cost());
        Some((suite_tree, cost))
    };
    let is_within_limit = |cost: &Cost| cost.total() <= MAX_COST;
    let message = match (extra_states <= MAX_EXTRA_STATES).then(|| build_with_cost(extra_states)) {
        Some(Some((suite_tree, cost))) if is_within_limit(&cost) => return Ok((suite_tree, cost)),
        Some(Some((_, cost))) if cost.total() < u64::MAX => format!(
            "with `ExtraStates = {extra_states}` the suite would cost {}{cost}, and the limit is \
             {MAX_COST}",
            match method {
                Method::Auto => "up to ",
                _ if context.specification.completion.is_some() => "at least ",
                _ => "",
            }
        ),
        Some(_) => format!(
            "with `ExtraStates = {extra_states}` the suite would cost more than the limit of \
             {MAX_COST} inputs and resets"
        ),
        None => format!("`ExtraStates` is {extra_states}, and the limit is {MAX_EXTRA_STATES}"),
    };
    let feasible_bounds = (0..extra_states.min(MAX_EXTRA_STATES + 1)).map_while(|extra| {
        Some((extra, build_with_cost(extra).map(|(_, cost)| cost).filter(is_within_limit)?))
    });
    Err(Diagnostic::new(message).with_hint(match feasible_bounds.last() {
        Some((extra, cost)) => {
            format!("`ExtraStates = {extra}` fits, at a cost of {}", cost.total())
        }
        None if matches!(method, Method::W | Method::Wp) => "try `Method = \"Auto\"`".into(),
        None => "slice the machine, or sample fewer argument values".into(),
    }))
}
