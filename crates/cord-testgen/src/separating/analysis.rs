//! Separability queries, and the completeness audit of a user-supplied suite.

use cord_model::{Diagnostic, Graph, StateId};
use itertools::Itertools;

use super::alphabet::Alphabet;
use super::budget::{Budget, BudgetExhausted};
use super::domain::FaultDomain;
use super::machine::{FsmTransition, SILENT, TimedFsm};
use super::mutant_search::MutantSearch;
use super::product::{Product, ProductError, RESET, Symbol};
use super::search::SeparationSearch;
use super::test::SeparatingTest;
use super::{Faults, SeparatingOptions};

#[derive(Debug, PartialEq, Eq)]
pub enum Separation {
    /// A separating sequence with the fewest inputs.
    Word(Vec<String>),
    NonSeparable,
    /// The search budget was exhausted.
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Audit {
    /// The suite detects every separable mutant of the fault domain.
    Complete,
    /// A surviving mutant, given by its faulty cells, and a word that would detect it.
    Survivor { cells: Vec<String>, word: Vec<String> },
    /// The search budget was exhausted.
    Unknown,
}

pub fn separate_machines(
    first: Graph,
    name: &str,
    second: &Graph,
    budget: u64,
) -> Result<Separation, Diagnostic> {
    let (mut alphabet, first, _) = Alphabet::from_specification(first)?;
    let second = alphabet.convert_machine(second, &format!("`{name}`"))?;
    Ok(find_separation(&alphabet, &first, &second, budget))
}

pub fn separate_states(
    mut graph: Graph,
    states: [StateId; 2],
    budget: u64,
) -> Result<Separation, Diagnostic> {
    graph.initial = states.into();
    let (alphabet, machine, origin) = Alphabet::from_specification(graph)?;
    let [first, second] = states.map(|state| {
        let target = origin.iter().position(|&other| other == state).ok_or_else(|| {
            let name = alphabet.graph.format_state_name(state);
            Diagnostic::new(format!(
                "an event must occur in state `{name}`, so no input is sent there"
            ))
        })?;
        let initial = vec![FsmTransition::untimed(SILENT, target as u32)];
        let cell = |state, column| machine.get_cell(state, column).to_vec();
        Ok(TimedFsm::new(machine.names.clone(), machine.timeout_column(), initial, cell))
    });
    Ok(find_separation(&alphabet, &first?, &second?, budget))
}

fn find_separation(
    alphabet: &Alphabet,
    first: &TimedFsm,
    second: &TimedFsm,
    budget: u64,
) -> Separation {
    let budget = &mut Budget::new(budget);
    let all_transitions = vec![true; second.transitions.len()];
    let word = Product::run_with_deepening(alphabet, [first, second], budget, |product, budget| {
        let mut find_shortest =
            |mutant| SeparationSearch::new(product, mutant, budget)?.find_word(true, budget);
        let word = find_shortest(&all_transitions)?;
        let count_inputs = |word: &Option<Vec<Symbol>>| {
            Some(word.as_ref()?.iter().filter(|symbol| matches!(symbol, Symbol::Input(_))).count())
        };
        let truncated = product.truncate_mutant(&all_transitions);
        match &truncated {
            Some(truncated) if count_inputs(&find_shortest(truncated)?) != count_inputs(&word) => {
                Err(ProductError::HorizonTooSmall)
            }
            _ => Ok(word),
        }
    });
    match word {
        Ok(Some(word)) => Separation::Word(format_symbols(alphabet, [first, second], &word)),
        Ok(None) => Separation::NonSeparable,
        Err(BudgetExhausted) => Separation::Unknown,
    }
}

/// Formats the symbols of `word`. Consecutive waits are summed, unless a timeout may raise an
/// event.
fn format_symbols(alphabet: &Alphabet, machines: [&TimedFsm; 2], word: &[Symbol]) -> Vec<String> {
    let has_silent_timeouts = |machine: &&TimedFsm| {
        let mut timeouts = (0..machine.reset_state())
            .flat_map(|state| machine.get_cell(state, machine.timeout_column()));
        timeouts.all(|transition| transition.output == SILENT)
    };
    let has_silent_timeouts = machines.iter().all(has_silent_timeouts);
    let symbols = word[1..].iter().copied().coalesce(|first, second| match (first, second) {
        (Symbol::Wait(sum), Symbol::Wait(units)) if has_silent_timeouts => {
            Ok(Symbol::Wait(sum.saturating_add(units)))
        }
        _ => Err((first, second)),
    });
    let text = |symbol| match symbol {
        Symbol::Input(input) => alphabet.format_input(input as usize),
        Symbol::Wait(units) => format!("wait({units})"),
    };
    symbols.map(text).collect()
}

pub fn format_domain_size(graph: Graph, faults: &Faults) -> Result<String, Diagnostic> {
    let (mut alphabet, specification, _) = Alphabet::from_specification(graph)?;
    Ok(FaultDomain::new(&mut alphabet, &specification, faults)?.format_size())
}

/// Checks whether `suite` is complete for the fault domain. It has one test per line, with tabs
/// between inputs.
pub fn audit_suite(
    graph: Graph,
    options: &SeparatingOptions,
    suite: &str,
) -> Result<Audit, Diagnostic> {
    let (mut alphabet, specification, _) = Alphabet::from_specification(graph)?;
    let domain = FaultDomain::new(&mut alphabet, &specification, &options.faults)?;
    let words = parse_suite(&alphabet, suite)?;
    let budget = &mut Budget::new(options.budget);
    let machines = [&specification, &domain.machine];
    let result = Product::run_with_deepening(&alphabet, machines, budget, |product, budget| {
        let tests: Vec<SeparatingTest> =
            words.iter().map(|word| SeparatingTest::new(product, word, budget)).try_collect()?;
        let Some((mutant, word)) =
            MutantSearch::new(product, &domain).find_survivor(&tests, budget)?
        else {
            return Ok((tests, None));
        };
        // The mutant must survive by traces within the horizon, which it is known to have.
        let mut mutant = product.truncate_mutant(&mutant).unwrap_or(mutant);
        for test in &tests {
            if test.detects_mutant(product, &mutant, budget)? {
                return Err(ProductError::HorizonTooSmall);
            }
        }
        minimize_mutant(product, &domain, &tests, &mut mutant, budget);
        Ok((tests, Some((mutant, word))))
    });
    match result {
        Err(BudgetExhausted) => Ok(Audit::Unknown),
        Ok((_, Some((mutant, word)))) => Ok(Audit::Survivor {
            cells: format_faulty_cells(&alphabet, &domain, &mutant),
            word: format_symbols(&alphabet, machines, &word),
        }),
        Ok((tests, None)) => {
            let misses_observation = |(word, test): (&Vec<Symbol>, &SeparatingTest)| {
                !covers_observation_times(word, &test.word)
            };
            words.iter().zip(&tests).position(misses_observation).map_or(
                Ok(Audit::Complete),
                |index| {
                    Err(Diagnostic::new(format!(
                        "the test on line {} waits past a timeout that may raise an event",
                        index + 1
                    ))
                    .with_note(
                        "the completeness proof requires the test to observe when the event occurs",
                    )
                    .with_hint("split the wait at each such timeout"))
                },
            )
        }
    }
}

/// Whether `word` observes the system at every time at which `required` does.
fn covers_observation_times(word: &[Symbol], required: &[Symbol]) -> bool {
    let observation_times = |word: &[Symbol]| {
        let mut now = 0u128;
        let advance_time = |symbol: &Symbol| {
            now += if let Symbol::Wait(units) = symbol { u128::from(*units) } else { 1 };
            now
        };
        word.iter().map(advance_time).collect_vec()
    };
    let actual_times = observation_times(word);
    observation_times(required).iter().all(|time| actual_times.binary_search(time).is_ok())
}

fn parse_suite(alphabet: &Alphabet, suite: &str) -> Result<Vec<Vec<Symbol>>, Diagnostic> {
    let inputs = (0..alphabet.inputs.len()).map(|input| alphabet.format_input(input)).collect_vec();
    let parse_symbol = |line: usize, text: &str| {
        let input = inputs.iter().position(|input| input == text || input == text.trim());
        let wait =
            || text.trim().strip_prefix("wait(")?.strip_suffix(')')?.parse().ok().map(Symbol::Wait);
        input.map(|input| Symbol::Input(input as u32)).or_else(wait).ok_or_else(|| {
            Diagnostic::new(format!(
                "`{text}` on line {line} of the suite is not an input of the machine"
            ))
            .with_hint("write one test per line, with tabs between its inputs")
        })
    };
    let parse_word = |(line, text): (usize, &str)| {
        let symbols = text.split('\t').filter(|text| !text.trim().is_empty());
        [Ok(RESET)].into_iter().chain(symbols.map(|text| parse_symbol(line, text))).collect()
    };
    (1..).zip(suite.lines()).map(parse_word).collect()
}

/// Removes the faults that `mutant` does not need to survive `tests`. It stays separable.
fn minimize_mutant(
    product: &Product,
    domain: &FaultDomain,
    tests: &[SeparatingTest],
    mutant: &mut [bool],
    budget: &mut Budget,
) {
    for cell in domain.machine.iter_cell_ranges() {
        for fault in cell.clone().filter(|&transition| domain.is_fault[transition as usize]) {
            let has_other = cell.clone().any(|other| other != fault && mutant[other as usize]);
            if mutant[fault as usize] && has_other {
                mutant[fault as usize] = false;
                let may_detect = |test: &SeparatingTest| {
                    test.detects_mutant(product, mutant, budget).unwrap_or(true)
                };
                mutant[fault as usize] = tests.iter().any(may_detect);
            }
        }
    }
}

fn format_faulty_cells(alphabet: &Alphabet, domain: &FaultDomain, mutant: &[bool]) -> Vec<String> {
    let machine = &domain.machine;
    let describe = |(state, column): (u32, usize)| {
        let kept = machine
            .get_cell_range(state, column)
            .map(|index| index as usize)
            .filter(|&index| mutant[index]);
        let mut rows = kept
            .clone()
            .map(|index| alphabet.format_row(machine, column, &machine.transitions[index]));
        let is_faulty = kept.clone().any(|index| domain.is_fault[index]);
        is_faulty.then(|| format!("{} {{ {}; }}", machine.names[state as usize], rows.join("; ")))
    };
    (0..machine.reset_state())
        .cartesian_product(0..machine.column_count)
        .filter_map(describe)
        .collect()
}
