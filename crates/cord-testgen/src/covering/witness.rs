//! Finds one legal row that satisfies given conditions, or proves that none exists.
//!
//! The backtracking search restarts with a doubled attempt limit and with the variables that caused
//! dead ends first, so that a conflict among a few variables is not repeated for every value of the
//! others.

use std::cmp::Reverse;

use cord_model::Diagnostic;
use itertools::Itertools;

use super::{Factor, Row, RowPredicate};

/// The maximum number of values that are tried for one row.
const MAX_ATTEMPTS: usize = 1 << 24;

/// Returns the candidate values of a variable in a partial row, best last.
type Candidates<'a> = dyn FnMut(&mut [Option<u32>], usize) -> Vec<u32> + 'a;

/// Returns a legal row that satisfies `conditions`, if one exists. The `leading` variables are
/// assigned first.
pub fn find_row(
    sizes: &[u32],
    conditions: &[(&Factor, u32)],
    leading: &[usize],
    candidates: &mut Candidates,
    allows: &mut RowPredicate,
) -> Result<Option<Row>, Diagnostic> {
    let mut order = leading.iter().copied().chain(0..sizes.len()).unique().collect_vec();
    let leading_count = leading.iter().unique().count();
    let mut dead_ends = vec![0usize; sizes.len()];
    let mut is_legal = |row: &[Option<u32>]| {
        let holds = |&(factor, class): &(&Factor, u32)| {
            factor.find_class(sizes, |variable| row[variable]).is_none_or(|actual| actual == class)
        };
        conditions.iter().all(holds) && allows(row)
    };
    if sizes.is_empty() {
        return Ok(is_legal(&[]).then(Vec::new));
    }
    let mut attempt_limit = 2 * sizes.iter().map(|&size| size as usize).sum::<usize>();
    loop {
        let mut row = vec![None; sizes.len()];
        // For each depth, the remaining values and whether any value was legal.
        let mut stack = vec![(candidates(&mut row, order[0]), false)];
        for _ in 0..attempt_limit {
            let depth = stack.len();
            let Some((values, had_legal_value)) = stack.last_mut() else { return Ok(None) };
            let variable = order[depth - 1];
            row[variable] = values.pop();
            if row[variable].is_none() {
                dead_ends[variable] += usize::from(!*had_legal_value);
                stack.pop();
            } else if is_legal(&row) {
                *had_legal_value = true;
                let Some(&next_variable) = order.get(depth) else {
                    return Ok(row.into_iter().collect());
                };
                stack.push((candidates(&mut row, next_variable), false));
            }
        }
        if attempt_limit >= MAX_ATTEMPTS {
            return Err(build_attempt_limit_error());
        }
        attempt_limit *= 2;
        order[leading_count..].sort_by_key(|&variable| Reverse(dead_ends[variable]));
    }
}

fn build_attempt_limit_error() -> Diagnostic {
    Diagnostic::new("cannot determine which combinations of these arguments the conditions allow")
        .with_note(format!("the search stopped after trying more than {MAX_ATTEMPTS} values"))
        .with_hint("narrow the domains, or split a condition into ones that read fewer arguments")
}

/// Counts the values tried since a search last made progress.
#[derive(Default)]
pub struct AttemptBudget(usize);

impl AttemptBudget {
    pub fn consume_attempt(&mut self) -> Result<(), Diagnostic> {
        self.0 += 1;
        if self.0 > MAX_ATTEMPTS { Err(build_attempt_limit_error()) } else { Ok(()) }
    }
}
