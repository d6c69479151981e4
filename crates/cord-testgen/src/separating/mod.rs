//! Suites that detect, in one run, every separable mutant of a fault domain.
//!
//! A word *separates* two machines if they have no response to it in common (Spitsyna, El-Fakih and
//! Yevtushenko, *Studying the separability relation between finite state machines*, 2007). The
//! algorithm is counterexample-guided: a SAT solver proposes a mutant that survives the current
//! tests. If a word separates it from the specification, that word becomes a test. Otherwise a
//! blocking clause excludes it, along with all mutants that are non-separable for the same reason.
//! The suite is complete when the formula is unsatisfiable.

pub(crate) mod alphabet;
mod analysis;
mod blocking_clause;
pub(crate) mod budget;
mod domain;
pub(crate) mod machine;
mod mutant_search;
mod options;
mod product;
mod search;
mod single_faults;
mod survivors;
mod test;
mod witness;

use std::collections::BTreeMap;

use cord_graph::time;
use cord_model::{ActionKind, Diagnostic, Graph};

use crate::{AbstractSuite, AbstractTests, InputSequences, io_machine};
use alphabet::Alphabet;
pub use analysis::{
    Audit, Separation, audit_suite, format_domain_size, separate_machines, separate_states,
};
use budget::Budget;
use domain::FaultDomain;
use mutant_search::MutantSearch;
pub use options::{FaultKind, Faults, SeparatingOptions};
use product::{Product, Symbol};
use test::SeparatingTest;

pub fn generate_suite(
    graph: Graph,
    options: &SeparatingOptions,
) -> Result<AbstractSuite, Diagnostic> {
    let (mut alphabet, specification, _) = Alphabet::from_specification(graph)?;
    let domain = FaultDomain::new(&mut alphabet, &specification, &options.faults)?;
    let budget = &mut Budget::new(options.budget);
    let mut tests = Vec::new();
    let result = Product::run_with_deepening(
        &alphabet,
        [&specification, &domain.machine],
        budget,
        |product, budget| {
            let mut search = MutantSearch::new(product, &domain);
            let words = tests
                .iter()
                .map(|test: &SeparatingTest| SeparatingTest::new(product, &test.word, budget));
            tests = words.collect::<Result<_, _>>()?;
            search.complete_suite(&mut tests, budget)?;
            tests = search.remove_redundant_tests(std::mem::take(&mut tests), budget);
            Ok(())
        },
    );
    let is_proven = result.is_ok();
    if !is_proven && (!options.allow_unproven || tests.is_empty()) {
        return Err(build_budget_error(&domain, options, tests.len()));
    }
    if tests.is_empty() {
        return Err(build_non_separable_error(&domain));
    }
    let is_timed =
        !(specification.collect_delays().is_empty() && domain.machine.collect_delays().is_empty());
    let mut claim = build_claim(&domain, is_proven, is_timed);
    claim.extend(io_machine::list_assumptions(&alphabet.graph));
    Ok(build_suite(alphabet, &domain, &tests, claim))
}

fn build_suite(
    alphabet: Alphabet,
    domain: &FaultDomain,
    tests: &[SeparatingTest],
    claim: Vec<String>,
) -> AbstractSuite {
    let Alphabet { mut graph, mut inputs, .. } = alphabet;
    // On a real clock the timing margin must also fit between the timeouts of the mutants.
    for delay in domain.machine.collect_delays() {
        time::add_time_label(&mut graph, ActionKind::Timeout, delay);
    }
    let mut waits = BTreeMap::new();
    let mut to_input_index = |symbol: &Symbol| match *symbol {
        Symbol::Input(input) => input,
        Symbol::Wait(units) => *waits.entry(units).or_insert_with(|| {
            inputs.push(time::add_time_label(&mut graph, ActionKind::Wait, units));
            inputs.len() as u32 - 1
        }),
    };
    let mut words: Vec<&[Symbol]> = tests.iter().map(|test| &test.word[1..]).collect();
    words.sort_unstable();
    let words: Vec<Vec<u32>> =
        words.iter().map(|word| word.iter().map(&mut to_input_index).collect()).collect();
    let sequences = InputSequences {
        inputs,
        words: Box::new(words),
        expects_refusals: false,
        checks_end: false,
        counting: None,
    };
    AbstractSuite { specification: graph, tests: AbstractTests::Sequences(sequences), claim }
}

fn build_claim(domain: &FaultDomain, is_proven: bool, is_timed: bool) -> Vec<String> {
    let (description, size) = (&domain.description, domain.format_size());
    let mut claim = vec![if is_proven {
        format!(
            "Run once, these tests detect every separable system that {description} ({size} machines in all)."
        )
    } else {
        format!(
            "This suite is not proven complete: the search ran out of budget, and a separable system that {description} may pass."
        )
    }];
    if is_proven {
        claim.push(
            "A system of this domain that passes is non-separable from the specification: for every input sequence it has at least one legal response, though it may also have illegal ones.".into(),
        );
    }
    claim.push("It is assumed that each test starts from a fresh system.".into());
    if is_timed {
        claim.push(
            "Only the domain's timeouts are covered, and it is assumed that every input restarts the clock.".into(),
        );
    }
    claim
}

fn build_non_separable_error(domain: &FaultDomain) -> Diagnostic {
    Diagnostic::new("no system in the fault domain is separable from the specification")
        .with_note(format!("the domain is every system that {}", domain.description))
        .with_note(
            "each has a legal response to every input sequence, so no single run is guaranteed to detect it",
        )
        .with_hint("add a fault that changes every allowed output, or use `Strategy = \"Reduction\"`")
}

fn build_budget_error(
    domain: &FaultDomain,
    options: &SeparatingOptions,
    test_count: usize,
) -> Diagnostic {
    let remedy = match options.faults {
        Faults::Machine(..) => "list fewer faults, or split them among several mutation machines",
        Faults::MaxStates(_) => {
            "lower `MaxStates`, name the faults with `FaultKinds`, or use `Strategy = \"Reduction\"`"
        }
        Faults::Kinds { .. } => "narrow `FaultKinds` or `FaultStates`, or set `MaxFaults = 1`",
    };
    let diagnostic = Diagnostic::new("the search for a separating suite ran out of budget")
        .with_note(format!("the fault domain has {} machines", domain.format_size()))
        .with_hint(remedy)
        .with_hint(Budget::format_hint(options.budget));
    match test_count {
        0 => diagnostic,
        _ => diagnostic.with_hint(format!(
            "`AllowUnprovenSuite = true` keeps the {test_count} tests found so far"
        )),
    }
}
