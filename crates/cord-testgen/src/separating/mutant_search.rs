//! Searches the fault domain for separable mutants that survive the tests.

use std::cmp::Reverse;

use super::blocking_clause::{TransitionSetIndex, compute_blocking_clause};
use super::budget::Budget;
use super::domain::FaultDomain;
use super::product::{Product, ProductError, Symbol};
use super::search::SeparationSearch;
use super::single_faults::SingleFaultSearch;
use super::survivors::SurvivorSolver;
use super::test::SeparatingTest;

pub struct MutantSearch<'a> {
    product: &'a Product,
    domain: &'a FaultDomain,
    single_faults: SingleFaultSearch<'a>,
    /// Created when `single_faults` is finished, for the faults that it leaves undetected.
    survivors: Option<SurvivorSolver<'a>>,
    cells: TransitionSetIndex,
}

/// A mutant (for each transition, whether it is kept) and a word that separates it.
pub type SeparatedMutant = (Vec<bool>, Vec<Symbol>);

impl<'a> MutantSearch<'a> {
    pub fn new(product: &'a Product, domain: &'a FaultDomain) -> Self {
        let mut cells = TransitionSetIndex::default();
        domain.machine.iter_cell_ranges().for_each(|cell| cells.insert(cell.collect()));
        Self {
            product,
            domain,
            single_faults: SingleFaultSearch::new(product, domain),
            survivors: None,
            cells,
        }
    }

    /// Returns a separable mutant that survives `tests`. Between calls, `tests` may only grow.
    pub fn find_survivor(
        &mut self,
        tests: &[SeparatingTest],
        budget: &mut Budget,
    ) -> Result<Option<SeparatedMutant>, ProductError> {
        if let Some(survivor) = self.single_faults.find_survivor(tests, budget)? {
            return Ok(Some(survivor));
        }
        let create_solver =
            || SurvivorSolver::new(self.product, self.domain, &self.single_faults.is_detected);
        let survivors = self.survivors.get_or_insert_with(create_solver);
        while let Some(mutant) = survivors.find_mutant(tests, budget)? {
            let mut search = SeparationSearch::new(self.product, &mutant, budget)?;
            if let Some(word) = search.find_word(false, budget)? {
                return Ok(Some((mutant, word)));
            }
            let truncated = self.product.truncate_mutant(&mutant);
            if let Some(truncated) = &truncated {
                search = SeparationSearch::new(self.product, truncated, budget)?;
                if search.find_word(false, budget)?.is_some() {
                    return Err(ProductError::HorizonTooSmall);
                }
            }
            survivors.add_blocking_clause(compute_blocking_clause(
                &mut search,
                &self.cells,
                budget,
            )?);
        }
        Ok(None)
    }

    /// Adds to `tests` until no separable mutant survives.
    pub fn complete_suite(
        &mut self,
        tests: &mut Vec<SeparatingTest>,
        budget: &mut Budget,
    ) -> Result<(), ProductError> {
        while let Some((_, word)) = self.find_survivor(tests, budget)? {
            tests.push(SeparatingTest::new(self.product, &word, budget)?);
        }
        Ok(())
    }

    /// Removes redundant tests, shortest first. No mutant survives all of `tests`, so one that
    /// survives without a test is detected only by that test. Tests that the budget does not reach
    /// are kept.
    pub fn remove_redundant_tests(
        self,
        mut tests: Vec<SeparatingTest>,
        budget: &mut Budget,
    ) -> Vec<SeparatingTest> {
        tests.sort_by_key(|test| Reverse(test.step_count()));
        let (Some(mut survivors), Ok(mut detecting_tests)) =
            (self.survivors, self.single_faults.list_detecting_tests(&tests, budget))
        else {
            return tests;
        };
        let mut needed = Vec::new();
        while let Some(test) = tests.pop() {
            let test_index = tests.len();
            let extends = |other: &SeparatingTest| other.word.starts_with(&test.word);
            let is_needed = !tests.iter().any(extends)
                && (detecting_tests
                    .iter()
                    .any(|detecting_tests| detecting_tests[..] == [test_index])
                    || budget.remaining() == 0
                    || !matches!(survivors.find_mutant(&tests, budget), Ok(None)));
            survivors.set_activation_permanently(&test, is_needed);
            if is_needed {
                needed.push(test);
            } else {
                detecting_tests.iter_mut().for_each(|detecting_tests| {
                    detecting_tests.retain(|&other| other != test_index)
                });
            }
        }
        needed
    }
}
