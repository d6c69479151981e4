//! Finds separating sequences for machines or states, and the mutants that survive a suite.

use std::path::PathBuf;

use cord_graph::time;
use cord_model::switches::TestStrategy;
use cord_model::{Diagnostic, Graph, StateId, format_count};
use cord_project::{describe_io_error, read_text};
use cord_testgen::complete::Finding;
use cord_testgen::reduction::{self, ReductionOptions};
use cord_testgen::separating::{self, Audit, SeparatingOptions, Separation};
use cord_testgen::{AbstractSuite, AbstractTests};

use super::machine::AnalyzedMachine;
use crate::outcome::CommandResult;
use crate::session::Session;

#[derive(clap::Args)]
pub struct SeparationArguments {
    /// Find a shortest sequence that separates the machine from this one
    #[arg(long, value_name = "MACHINE")]
    pub against: Option<String>,

    /// Find a shortest sequence that separates two of the machine's states
    #[arg(long, num_args = 2, value_names = ["STATE", "STATE"], action = clap::ArgAction::Set)]
    states: Vec<String>,

    /// Find a fault that these tests miss, or prove that there is none. The file has the format
    /// of `cordc suite --format inputs`
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
}

const OUT_OF_BUDGET: &str = "unknown, as the budget ran out; raise it with `--set SearchBudget=10`";

/// Runs the analyses that `arguments` requests.
pub fn run_queries(
    session: &Session,
    analyzed: &AnalyzedMachine,
    arguments: &SeparationArguments,
) -> CommandResult<Vec<Finding>> {
    let budget = analyzed.switches.search_budget();
    let graph = || analyzed.graph.clone();
    let mut findings = Vec::new();
    if let Some(name) = &arguments.against {
        let other = AnalyzedMachine::new(session, session.select_machine(Some(name))?)?;
        let result = separating::separate_machines(graph(), name, &other.graph, budget);
        findings.push(describe_separation(
            &format!("from {name}"),
            analyzed.report_error(session, result)?,
        ));
    }
    if let [first, second] = &arguments.states[..] {
        let states = [find_state(&analyzed.graph, first)?, find_state(&analyzed.graph, second)?];
        let result =
            analyzed.report_error(session, separating::separate_states(graph(), states, budget))?;
        findings.push(describe_separation(&format!("for {first} and {second}"), result));
    }
    if let Some(path) = &arguments.suite {
        let tests = read_text(path).map_err(|cause| describe_io_error("read", path, cause))?;
        let options = build_options(session, analyzed)?;
        findings.push(describe_fault_domain(session, analyzed, &options)?);
        findings.push(describe_audit(
            analyzed.report_error(session, separating::audit_suite(graph(), &options, &tests))?,
        ));
    }
    Ok(findings)
}

/// Returns the size of the fault domain, if any, and the suite sizes for a nondeterministic
/// machine.
pub fn compute_suite_costs(
    session: &Session,
    analyzed: &AnalyzedMachine,
) -> CommandResult<Vec<Finding>> {
    let AnalyzedMachine { graph, switches, .. } = analyzed;
    let mut findings = Vec::new();
    if switches.faults().is_some()
        || switches.fault_kinds().is_some()
        || switches.max_states().is_some()
    {
        let options = build_options(session, analyzed)?;
        findings.push(describe_fault_domain(session, analyzed, &options)?);
        findings.push(describe_suite_cost(
            "Separating",
            separating::generate_suite(graph.clone(), &options),
        ));
    }
    // For a deterministic machine, `Complete` gives a stronger guarantee at a lower cost.
    let is_nondeterministic = graph.states().any(|state| {
        let labels = graph.steps(state).iter().map(|step| graph.label(step.label));
        let mut inputs: Vec<_> = labels.map(|label| (label.action, &label.arguments)).collect();
        inputs.sort_unstable();
        inputs.windows(2).any(|pair| pair[0] == pair[1])
    });
    if switches.strategy() == TestStrategy::Reduction
        || is_nondeterministic && !time::is_timed(graph)
    {
        let options = ReductionOptions::from_switches(switches);
        let mut finding =
            describe_suite_cost("Reduction", reduction::generate_suite(graph.clone(), &options));
        finding.details.truncate(1);
        findings.push(finding);
    }
    Ok(findings)
}

fn build_options(
    session: &Session,
    analyzed: &AnalyzedMachine,
) -> CommandResult<SeparatingOptions> {
    let explore = |id| -> CommandResult<_> {
        let name = session.scripts.machine(id).name.to_string();
        let faults = AnalyzedMachine::new(session, session.select_machine(Some(&name))?)?;
        Ok((name, faults.graph))
    };
    let machine = analyzed.switches.faults().map(explore).transpose()?;
    analyzed.report_error(session, SeparatingOptions::from_switches(&analyzed.switches, machine))
}

fn find_state(graph: &Graph, name: &str) -> Result<StateId, Diagnostic> {
    graph.states().find(|&state| graph.format_state_name(state) == name).ok_or_else(|| {
        Diagnostic::new(format!("the machine reaches no state `{name}`"))
            .with_hint("`cordc explore --format dot` shows the names of its states")
    })
}

fn describe_separation(operands: &str, result: Separation) -> Finding {
    let (answer, details) = match result {
        Separation::Word(word) => (format_sequence(&word), Vec::new()),
        Separation::Unknown => (OUT_OF_BUDGET.into(), Vec::new()),
        Separation::NonSeparable => (
            "none, they are non-separable".into(),
            vec!["they share an answer to every input sequence, but may differ in their other answers".into()],
        ),
    };
    Finding { headline: format!("shortest separating sequence {operands}: {answer}"), details }
}

fn describe_fault_domain(
    session: &Session,
    analyzed: &AnalyzedMachine,
    options: &SeparatingOptions,
) -> CommandResult<Finding> {
    let size = analyzed.report_error(
        session,
        separating::format_domain_size(analyzed.graph.clone(), &options.faults),
    )?;
    Ok(Finding { headline: format!("fault domain: {size} machines"), details: Vec::new() })
}

fn describe_audit(audit: Audit) -> Finding {
    let (answer, details) = match audit {
        Audit::Complete => {
            ("none, the tests catch every separable machine in the domain".into(), Vec::new())
        }
        Audit::Unknown => (OUT_OF_BUDGET.into(), Vec::new()),
        Audit::Survivor { cells, word } => {
            (format!("the one below, which `{}` would catch", format_sequence(&word)), cells)
        }
    };
    Finding { headline: format!("surviving fault: {answer}"), details }
}

fn describe_suite_cost(strategy: &str, suite: Result<AbstractSuite, Diagnostic>) -> Finding {
    let suite = match suite {
        Ok(suite) => suite,
        Err(error) => {
            return Finding {
                headline: format!("{strategy}: {}", error.message),
                details: error.hints,
            };
        }
    };
    let (mut tests, mut inputs, mut bound) = (0, 0, "");
    if let AbstractTests::Sequences(sequences) = &suite.tests {
        sequences.words.for_each(&mut |word| (tests, inputs) = (tests + 1, inputs + word.len()));
        bound = if sequences.counting.is_some() { "at most " } else { "" };
    }
    let (tests, inputs) = (format_count(tests, "test"), format_count(inputs, "input"));
    Finding { headline: format!("{strategy}: {bound}{tests}, {inputs}"), details: suite.claim }
}

fn format_sequence(sequence: &[String]) -> String {
    if sequence.is_empty() { "the empty sequence".into() } else { sequence.join("; ") }
}
