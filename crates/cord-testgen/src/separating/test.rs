//! A word prepared as a test, with its waits split at the timeouts of the mutants.

use itertools::Itertools;

use super::budget::{Budget, BudgetExhausted};
use super::product::{Product, ROOT, Symbol};

pub struct SeparatingTest {
    /// The word to send. A wait is split wherever an event may be raised, so that the time of the
    /// event is observed.
    pub word: Vec<Symbol>,
    /// The word with its waits split at every timeout of any mutant.
    pub steps: Vec<Symbol>,
}

impl SeparatingTest {
    pub fn new(
        product: &Product,
        word: &[Symbol],
        budget: &mut Budget,
    ) -> Result<Self, BudgetExhausted> {
        if !word.iter().any(|symbol| matches!(symbol, Symbol::Wait(_))) {
            return Ok(Self { word: word.to_vec(), steps: word.to_vec() });
        }
        let mut test = Self { word: Vec::new(), steps: Vec::new() };
        let (mut configurations, mut was_observable) = (vec![ROOT], false);
        let mut remaining = word.iter().rev().copied().collect_vec();
        while let Some(mut symbol) = remaining.pop() {
            let mut is_observable = false;
            if let Symbol::Wait(units) = symbol {
                let segment = configurations
                    .iter()
                    .map(|&configuration| product.get_time_to_timeout(configuration))
                    .fold(units, u64::min);
                remaining.extend((segment < units).then_some(Symbol::Wait(units - segment)));
                symbol = Symbol::Wait(segment);
                is_observable = configurations
                    .iter()
                    .any(|&configuration| product.is_observable_timeout(configuration, segment));
            }
            match (test.word.last_mut(), symbol) {
                (Some(Symbol::Wait(sum)), Symbol::Wait(units)) if !was_observable => {
                    *sum = sum.saturating_add(units);
                }
                _ => test.word.push(symbol),
            }
            was_observable = is_observable;
            test.steps.push(symbol);
            let successors = configurations
                .iter()
                .flat_map(|&configuration| product.iter_successors(configuration, symbol));
            configurations = successors.map(|(_, configuration)| configuration).collect();
            budget.consume_steps(400 + 20 * configurations.len())?;
            configurations.sort_unstable();
            configurations.dedup();
        }
        Ok(test)
    }

    /// Whether every response of `mutant` to this test is illegal.
    pub fn detects_mutant(
        &self,
        product: &Product,
        mutant: &[bool],
        budget: &mut Budget,
    ) -> Result<bool, BudgetExhausted> {
        let mut configurations = vec![ROOT];
        for &symbol in &self.steps {
            budget.consume_steps(product.estimate_step_cost(&configurations))?;
            configurations = product.apply_symbol(mutant, &configurations, symbol);
            if configurations.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }
}
