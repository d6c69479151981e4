//! States the guarantee of a passing transition tour, and its limits.

use cord_model::{Graph, Name, format_count};
use itertools::Itertools;

use super::TourOptions;
use super::game::{Game, ShortestPaths};
use super::undetermined::{UndeterminedCoverage, collect_requirements};

const ONLY_COMMON_CALLS: &str = "Where a test cannot determine which state the system chose, it makes only calls that all of them allow.";

/// Returns the sentences of the claim. `game` is built from the determinized `input` graph.
pub(super) fn build_claim(
    input: &Graph,
    tests: &Graph,
    game: &Game,
    paths: &ShortestPaths,
    coverage: &UndeterminedCoverage,
    options: &TourOptions,
) -> Vec<String> {
    let graph = game.graph;
    let steps: usize = paths.order.iter().map(|&state| graph.steps(state).len()).sum();
    let steps = format_count(steps, "step");
    let mut claim = Vec::new();
    if coverage.choices.is_empty() {
        claim.push(format!(
            "A run that passes has taken every step of the specification ({steps})."
        ));
        if options.long {
            claim.push(
                "No suite does that with fewer tests, or with as few tests and fewer steps.".into(),
            );
        }
    } else {
        claim.push(format!("Every step of the specification ({steps}) is in some test."));
        let states = format_count(coverage.choices.len(), "state");
        claim.push(format!(
            "The system has a choice in {states}, and a run takes only the branches that the system chooses."
        ));
    }
    if options.allow_undetermined && !coverage.undetermined.is_empty() {
        claim.push(format!(
            "Whether a run captures {} may depend on those choices.",
            format_names(&coverage.undetermined)
        ));
    }
    let forced_count = if options.allow_undetermined { 0 } else { coverage.undetermined.len() };
    if coverage.guaranteed.len() + forced_count > 0 {
        claim.push(format!(
            "Every run that passes captures {}.",
            format_count(coverage.guaranteed.len() + forced_count, "requirement")
        ));
    }
    if !std::ptr::eq(input, graph) {
        if cord_graph::has_hidden_system_choices(input) {
            claim.push(ONLY_COMMON_CALLS.into());
        }
        let mut unobservable =
            collect_requirements(input, &cord_graph::find_reachable_states(input));
        unobservable.retain(|name| {
            coverage.guaranteed.binary_search(name).is_err()
                && coverage.undetermined.binary_search(name).is_err()
        });
        if !unobservable.is_empty() {
            claim.push(format!(
                "No test can show {}, because of unobservable steps.",
                format_names(&unobservable)
            ));
        }
    }
    let truncated_count = paths.order.iter().filter(|&&state| graph.flags(state).bound).count();
    if truncated_count > 0 {
        claim.push(format!(
            "An exploration bound truncated the specification in {}, and nothing beyond is tested.",
            format_count(truncated_count, "state")
        ));
    }
    let is_inconclusive_end = |state| {
        let flags = tests.flags(state);
        flags.bound && !flags.accepting && tests.steps(state).is_empty()
    };
    if tests.states().any(is_inconclusive_end) {
        claim.push(
            "Some tests may end before an accepting state, and are then Inconclusive.".into(),
        );
    }
    claim.push(
        "A fault that occurs only on one particular path to a step may go undetected.".into(),
    );
    claim
}

fn format_names(names: &[Name]) -> String {
    const MAX_LISTED: usize = 10;
    let list = names.iter().take(MAX_LISTED).map(|name| format!("`{name}`")).join(", ");
    if names.len() > MAX_LISTED {
        format!("{list} and {} more", names.len() - MAX_LISTED)
    } else {
        list
    }
}
