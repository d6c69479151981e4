//! `ShortTests` and `LongTests`: transition tours, which cover every step of a graph.
//!
//! The graph is treated as a game. The tester chooses a *move* (a call, a wait, or awaiting an
//! event) and the system chooses its *outcome*. The *choice level* of a state is the minimum number
//! of nondeterministic moves on a path to it. A move counts as covered only if a test reaches it by
//! such a minimal path. So every run covers all that deterministic moves can reach, and the
//! remaining coverage depends on as few system choices as possible.

mod claim;
mod flow;
mod game;
mod plan_builder;
mod planner;
mod postman;
mod queue;
mod termination;
mod undetermined;

use cord_graph::{DerivedGraph, determinize_graph, find_shortest_trace, time};
use cord_model::switches::{Switches, TestStrategy};
use cord_model::{Diagnostic, Graph, StateId};

use itertools::Itertools;

use game::{Game, ShortestPaths};
use plan_builder::PlanBuilder;
use planner::TourPlanner;
use termination::TerminationStrategy;

use crate::{AbstractSuite, AbstractTests};

#[derive(Clone, Debug)]
pub struct TourOptions {
    /// Whether the strategy is `LongTests` rather than `ShortTests`.
    pub long: bool,
    /// After this many atomic steps, a short test ends at the first accepting state.
    pub minimum_path_length: Option<u64>,
    pub allow_undetermined: bool,
}

impl TourOptions {
    pub fn from_switches(switches: &Switches) -> Self {
        let stop_depth = switches.stop_at_accepting().then_some(0);
        Self {
            long: switches.strategy() == TestStrategy::LongTests,
            minimum_path_length: switches.minimum_path_length().or(stop_depth),
            allow_undetermined: switches.allow_undetermined_coverage(),
        }
    }
}

impl Default for TourOptions {
    fn default() -> Self {
        Self::from_switches(&Switches::default())
    }
}

/// Returns the suite and, for each state of its specification, the corresponding state of `graph`.
pub fn generate_suite(
    mut graph: Graph,
    options: &TourOptions,
) -> Result<(AbstractSuite, Vec<StateId>), Diagnostic> {
    check_testable(&graph)?;
    let is_timed = time::is_timed(&graph);
    let mut derived = is_timed.then(|| time::replace_timeouts_with_waits(&graph)).transpose()?;
    let untimed = derived.as_ref().map_or(&graph, |derived| &derived.graph);
    let is_determinized = !cord_graph::is_deterministic(untimed);
    if is_determinized {
        let determinized = determinize_graph(untimed)?;
        derived = Some(match derived {
            Some(untimed) => determinized.compose_origin(&untimed.origin),
            None => determinized,
        });
    }
    let game_graph = derived.as_ref().map_or(&graph, |derived| &derived.graph);
    let game = Game::new(game_graph);
    if game.get_moves(game_graph.initial[0]).is_empty() {
        return Err(build_no_tests_error());
    }
    let paths = ShortestPaths::new(&game);
    let coverage = undetermined::UndeterminedCoverage::new(&game, &paths);
    let strategies = if options.allow_undetermined {
        Vec::new()
    } else {
        coverage.find_forcing_strategies(&game)?
    };

    let termination = TerminationStrategy::new(&game);
    let mut plans = PlanBuilder::new(&game, &termination);
    TourPlanner::new(&game, &paths, &termination, options, &mut plans).cover_all_moves()?;
    undetermined::add_forcing_tests(&strategies, &mut plans)?;
    let mut plans = plans.finish();
    let input = if is_determinized { &graph } else { game_graph };
    let mut claim = claim::build_claim(input, &plans.graph, &game, &paths, &coverage, options);
    claim.extend(is_timed.then(|| {
        "Each timeout is waited for and followed by a call. On a virtual clock each test also runs \
         with its inputs one unit before the deadlines; on a real clock an early timeout may pass."
            .into()
    }));
    if let Some(DerivedGraph { graph: game_graph, origin }) = derived {
        // Verdicts use the input graph, which still records where the system may stay silent.
        (graph.actions, graph.labels) = (game_graph.actions, game_graph.labels);
        plans = plans.compose_origin(&origin);
    }
    let origin = graph.states().collect();
    Ok((AbstractSuite { specification: graph, tests: AbstractTests::Plans(plans), claim }, origin))
}

fn check_testable(graph: &Graph) -> Result<(), Diagnostic> {
    if graph.initial.is_empty() {
        return Err(build_no_tests_error());
    }
    let is_error = |state| graph.flags(state).error;
    if graph.states().any(is_error)
        && let Some(trace) = find_shortest_trace(graph, is_error)
    {
        let mut diagnostic =
            Diagnostic::new("cannot generate tests from a behavior with an error state")
                .with_note(format!("it is reached {}", describe_trace_end(graph, &trace)));
        diagnostic.step_source =
            trace.last().and_then(|step| graph.label(step.label).source.clone());
        return Err(diagnostic);
    }
    Ok(())
}

fn build_no_tests_error() -> Diagnostic {
    Diagnostic::new("the suite would have no tests")
        .with_note("the behavior has no first step that a test can take")
        .with_hint(
            "check that the first actions' guards can hold and that their domains have values",
        )
}

/// Describes the state that `trace` reaches, for use in a message.
fn describe_trace_end(graph: &Graph, trace: &[cord_model::Step]) -> String {
    const MAX_LISTED: usize = 12;
    let suffix = &trace[trace.len().saturating_sub(MAX_LISTED)..];
    let text = suffix.iter().map(|step| graph.format_label(step.label)).join("; ");
    match trace.len() {
        0 => "at the start".into(),
        1..=MAX_LISTED => format!("after `{text}`"),
        length => format!("after {length} actions that end in `{text}`"),
    }
}
