//! Covering arrays: small sets of argument rows that cover every required combination.
//!
//! An initial array comes from an algebraic construction or a greedy pass, and a local search then
//! removes rows. Constraints are a black box, so the unconstrained array is built first: if all its
//! rows are legal it is the result, and otherwise its legal rows are the initial array. Work is
//! limited in steps rather than time, so the rows depend only on the goals and the constraints.

mod cache;
mod combinations;
mod construction;
mod rows;
mod shrink;
mod witness;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cord_model::Diagnostic;
use rustc_hash::FxHashMap;

use cache::SearchCache;
use combinations::CombinationIndex;
pub use cord_model::covering::{Factor, Goals, Interaction};

/// The maximum number of rows for one action in one state, and of combinations to cover.
pub const MAX_ROWS: usize = 1 << 22;

/// A value for each variable.
type Row = Vec<u32>;

/// The constraint predicate. It is exact on a full row; on a partial row, `false` means that no
/// completion is legal.
type RowPredicate<'a> = dyn FnMut(&[Option<u32>]) -> bool + 'a;

/// Generates covering arrays and caches them, because a model requests the same goals in many
/// states.
#[derive(Default)]
pub struct CoveringSolver {
    cache: Mutex<FxHashMap<Goals, Arc<CacheEntry>>>,
}

#[derive(Default)]
struct CacheEntry {
    unconstrained: OnceLock<Result<(CombinationIndex, Vec<Row>), Diagnostic>>,
    constrained: SearchCache,
}

impl CoveringSolver {
    /// Returns the rows for `goals` in ascending order. `allows` is exact on a full row; on a
    /// partial row, `false` means that no completion is legal.
    pub fn generate_rows(
        &self,
        goals: &Goals,
        allows: &mut RowPredicate,
    ) -> Result<Vec<Vec<u32>>, Diagnostic> {
        if goals.sizes.contains(&0) {
            return Ok(Vec::new());
        }
        let base_rows = if goals.interactions.is_empty() {
            rows::enumerate_product(goals, allows)?
        } else {
            self.cover_interactions(goals, allows)?
        };
        rows::add_seeded_and_isolated_rows(goals, base_rows, allows)
    }

    fn cover_interactions(
        &self,
        goals: &Goals,
        allows: &mut RowPredicate,
    ) -> Result<Vec<Row>, Diagnostic> {
        let entry = self.get_cache_entry(goals);
        let unconstrained = entry.unconstrained.get_or_init(|| {
            let combinations = CombinationIndex::new(goals)?;
            let rows = rows::build_unconstrained_rows(goals, &combinations)?;
            Ok((combinations, rows))
        });
        let (combinations, unconstrained_rows) =
            unconstrained.as_ref().map_err(Diagnostic::clone)?;
        if unconstrained_rows.iter().all(|row| allows(&to_partial_row(row))) {
            return Ok(unconstrained_rows.clone());
        }
        entry.constrained.get_or_search(allows, |allows| {
            rows::build_constrained_rows(goals, combinations, unconstrained_rows, allows)
        })
    }

    fn get_cache_entry(&self, goals: &Goals) -> Arc<CacheEntry> {
        // Domains that read the model state can produce different goals in every state.
        const MAX_GOALS: usize = 1024;
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = cache.get(goals) {
            return entry.clone();
        }
        if cache.len() == MAX_GOALS {
            cache.clear();
        }
        cache.entry(goals.clone()).or_default().clone()
    }
}

fn to_partial_row(row: &[u32]) -> Vec<Option<u32>> {
    row.iter().copied().map(Some).collect()
}

fn build_limit_error(counted_items: &str) -> Diagnostic {
    Diagnostic::new(format!("these arguments have more than {MAX_ROWS} {counted_items}"))
        .with_hint("narrow the domains, or request fewer combinations with `Combination.Pairwise`")
}
