//! Bounds the work of a search in steps rather than time, so that its result is reproducible.

/// The number of steps per unit of `SearchBudget`: a few seconds of work.
const STEPS_PER_UNIT: u64 = 1_200_000_000;

pub struct Budget {
    remaining: u64,
}

#[derive(Debug)]
pub struct BudgetExhausted;

impl Budget {
    pub fn new(units: u64) -> Self {
        Self { remaining: units.saturating_mul(STEPS_PER_UNIT) }
    }

    /// Returns a hint that suggests a budget larger than `units`.
    pub fn format_hint(units: u64) -> String {
        format!("`SearchBudget = {}` searches longer", units.max(1).saturating_mul(10))
    }

    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    /// Runs `work` with the budget temporarily limited to `steps`.
    pub fn run_with_limit<T>(&mut self, steps: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let reserved = self.remaining.saturating_sub(steps);
        self.remaining -= reserved;
        let result = work(self);
        self.remaining += reserved;
        result
    }

    /// Deducts `steps`, and fails if none remain. One step costs about as much as reading an edge.
    pub fn consume_steps(&mut self, steps: usize) -> Result<(), BudgetExhausted> {
        self.remaining = self.remaining.saturating_sub(steps as u64);
        if self.remaining == 0 { Err(BudgetExhausted) } else { Ok(()) }
    }
}
