//! Enumerates the faults of a domain that allows at most one fault per mutant.
//!
//! A mutant that keeps a correct transition in every cell is non-separable. Any other mutant with a
//! given fault is a submachine of that fault's *maximal mutant*: the specification with only the
//! fault in its cell. So a test that detects the maximal mutant covers the fault, and only the few
//! remaining faults need the SAT solver.

use std::ops::Range;

use itertools::Itertools;

use super::budget::{Budget, BudgetExhausted};
use super::domain::FaultDomain;
use super::mutant_search::SeparatedMutant;
use super::product::Product;
use super::search::SeparationSearch;
use super::test::SeparatingTest;

pub struct SingleFaultSearch<'a> {
    product: &'a Product,
    domain: &'a FaultDomain,
    /// The cells that remain to be processed, in reverse order.
    cells: Vec<Range<u32>>,
    /// The faults with a lower index are already processed.
    next_fault: u32,
    /// For each transition, whether it is a fault whose maximal mutant a test detects.
    pub is_detected: Vec<bool>,
}

impl<'a> SingleFaultSearch<'a> {
    /// The search is empty if `domain` allows several faults per mutant.
    pub fn new(product: &'a Product, domain: &'a FaultDomain) -> Self {
        let has_fault = |cell: &Range<u32>| iter_faults(domain, cell).next().is_some();
        let cells = domain.machine.iter_cell_ranges().filter(|_| domain.max_faults == Some(1));
        let mut cells = cells.filter(has_fault).collect_vec();
        cells.reverse();
        let is_detected = vec![false; domain.is_fault.len()];
        Self { product, domain, cells, next_fault: 0, is_detected }
    }

    /// Returns a separable maximal mutant that survives `tests`.
    pub fn find_survivor(
        &mut self,
        tests: &[SeparatingTest],
        budget: &mut Budget,
    ) -> Result<Option<SeparatedMutant>, BudgetExhausted> {
        while let Some(cell) = self.cells.last().cloned() {
            let (mut mutant, reaching_tests) = self.clear_cell(&cell, tests, budget)?;
            for fault in iter_faults(self.domain, &(self.next_fault.max(cell.start)..cell.end)) {
                self.next_fault = fault as u32;
                mutant[fault] = true;
                for &test in reaching_tests.iter().rev() {
                    if tests[test].detects_mutant(self.product, &mutant, budget)? {
                        self.is_detected[fault] = true;
                        break;
                    }
                }
                if !self.is_detected[fault]
                    && let Some(word) = SeparationSearch::new(self.product, &mutant, budget)?
                        .find_word(false, budget)?
                {
                    return Ok(Some((mutant, word)));
                }
                mutant[fault] = false;
            }
            self.cells.pop();
        }
        Ok(None)
    }

    /// Returns, for each detected fault, the indexes of the tests that detect its maximal mutant,
    /// without duplicate lists.
    pub fn list_detecting_tests(
        &self,
        tests: &[SeparatingTest],
        budget: &mut Budget,
    ) -> Result<Vec<Vec<usize>>, BudgetExhausted> {
        let mut test_lists = Vec::new();
        for cell in self.domain.machine.iter_cell_ranges() {
            let detected = iter_faults(self.domain, &cell)
                .filter(|&fault| self.is_detected[fault])
                .collect_vec();
            if detected.is_empty() {
                continue;
            }
            let (mut mutant, reaching_tests) = self.clear_cell(&cell, tests, budget)?;
            for fault in detected {
                mutant[fault] = true;
                test_lists.push(self.filter_detecting_tests(
                    &mutant,
                    tests,
                    reaching_tests.iter().copied(),
                    budget,
                )?);
                mutant[fault] = false;
            }
        }
        Ok(test_lists.into_iter().unique().collect())
    }

    /// Returns the specification with `cell` emptied, and the indexes of the tests that always
    /// reach `cell`. No other test can detect a fault in it.
    fn clear_cell(
        &self,
        cell: &Range<u32>,
        tests: &[SeparatingTest],
        budget: &mut Budget,
    ) -> Result<(Vec<bool>, Vec<usize>), BudgetExhausted> {
        let mut mutant = self.domain.is_fault.iter().map(|&is_fault| !is_fault).collect_vec();
        mutant[cell.start as usize..cell.end as usize].fill(false);
        let reaching_tests = self.filter_detecting_tests(&mutant, tests, 0..tests.len(), budget)?;
        Ok((mutant, reaching_tests))
    }

    fn filter_detecting_tests(
        &self,
        mutant: &[bool],
        tests: &[SeparatingTest],
        test_indexes: impl Iterator<Item = usize>,
        budget: &mut Budget,
    ) -> Result<Vec<usize>, BudgetExhausted> {
        let mut detecting = Vec::new();
        for index in test_indexes {
            detecting.extend(
                tests[index].detects_mutant(self.product, mutant, budget)?.then_some(index),
            );
        }
        Ok(detecting)
    }
}

fn iter_faults<'a>(
    domain: &'a FaultDomain,
    transitions: &Range<u32>,
) -> impl Iterator<Item = usize> + use<'a> {
    (transitions.start as usize..transitions.end as usize).filter(|&index| domain.is_fault[index])
}
