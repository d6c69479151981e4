//! `construct test cases`: passes a graph to the strategy that the switches select.

use cord_eval::machine::GraphOperand;
use cord_eval::values::Word;
use cord_eval::{DiagnosticResult, ExploredGraph, SuiteOrigin};
use cord_graph::DerivedGraph;
use cord_model::switches::{Switches, TestStrategy};
use cord_model::{Span, StateId};
use cord_testgen::complete::{self, CompleteOptions};
use cord_testgen::reduction::{self, ReductionOptions};
use cord_testgen::separating::{self, SeparatingOptions};
use cord_testgen::tours::{self, TourOptions};
use cord_testgen::{AbstractSuite, AbstractTests};

use super::explore_operand;
use super::sequence_graph::build_sequence_graph;
use crate::engine::Engine;
use crate::lints;

/// Returns the suite, and an `ExploredGraph` that holds only the variables of the specification's
/// states.
pub fn generate_suite(
    engine: &Engine<'_>,
    switches: &Switches,
    body: &GraphOperand,
    faults: Option<&GraphOperand>,
    store: &[Word],
    span: Span,
) -> DiagnosticResult<(AbstractSuite, ExploredGraph)> {
    let mut body =
        ExploredGraph { suite_origin: None, ..explore_without_errors(engine, body, store)? };
    let (graph, faults) = (
        std::mem::take(&mut body.graph),
        faults.map(|faults| explore_without_errors(engine, faults, store)).transpose()?,
    );
    let generated = match switches.strategy() {
        TestStrategy::Complete => {
            complete::generate_suite(graph, &CompleteOptions::from_switches(switches))
        }
        TestStrategy::Separating => {
            let name = switches.faults().map(|id| &engine.project.program.machines[id].name);
            let faults = name.map(ToString::to_string).zip(faults.map(|faults| faults.graph));
            SeparatingOptions::from_switches(switches, faults)
                .and_then(|options| separating::generate_suite(graph, &options))
        }
        TestStrategy::Reduction => {
            reduction::generate_suite(graph, &ReductionOptions::from_switches(switches))
        }
        TestStrategy::ShortTests | TestStrategy::LongTests => tours::generate_suite(
            graph,
            &TourOptions::from_switches(switches),
        )
        .map(|(suite, origin)| {
            body.rows =
                Some(origin.iter().map(|&state| body.get_row(state)).collect::<Vec<StateId>>());
            suite
        }),
    };
    Ok((generated.map_err(|error| vec![engine.project.locate_diagnostic(error, span)])?, body))
}

/// Fails if `operand` has an error state, because its tests would report a model error as a system
/// failure.
fn explore_without_errors(
    engine: &Engine<'_>,
    operand: &GraphOperand,
    store: &[Word],
) -> DiagnosticResult<ExploredGraph> {
    let explored = explore_operand(engine, operand, store)?;
    let errors = lints::collect_state_errors(engine, &explored);
    if errors.is_empty() { Ok(explored) } else { Err(errors) }
}

pub(super) fn generate_suite_graph(
    engine: &Engine<'_>,
    switches: &Switches,
    body: &GraphOperand,
    faults: Option<&GraphOperand>,
    store: &[Word],
    span: Span,
) -> DiagnosticResult<ExploredGraph> {
    let (AbstractSuite { specification, tests, .. }, body) =
        generate_suite(engine, switches, body, faults, store, span)?;
    match tests {
        AbstractTests::Plans(DerivedGraph { graph, origin }) => {
            let rows = body.rows.clone();
            let plans = body.with_derived_graph(graph, &origin);
            Ok(ExploredGraph {
                suite_origin: Some(SuiteOrigin { specification, origin, rows }),
                ..plans
            })
        }
        AbstractTests::Sequences(sequences) => {
            let tree = build_sequence_graph(&specification, &sequences)
                .map_err(|error| vec![engine.project.locate_diagnostic(error, span)])?;
            Ok(ExploredGraph::with_shared_store(tree, store))
        }
    }
}
