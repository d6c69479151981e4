//! Caches search results, keyed by the results of the constraint queries that the search made.
//!
//! A search is a deterministic function of those results, so constraints that give the same results
//! lead to the same rows. Replaying the queries is much cheaper than repeating the search.

use std::sync::{PoisonError, RwLock};

use cord_model::Diagnostic;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Row, RowPredicate};

/// The maximum total size, in values, of the queries cached for one set of goals.
const CAPACITY: usize = 1 << 22;

#[derive(Default)]
pub struct SearchCache(RwLock<CachedRuns>);

#[derive(Default)]
struct CachedRuns {
    runs: Vec<CachedRun>,
    size: usize,
}

struct CachedRun {
    /// The queries and their results after the query at which this run diverged from an earlier
    /// run.
    queries: Vec<(Box<[Option<u32>]>, bool)>,
    /// Maps an index into `queries` to the run that got the opposite result.
    forks: FxHashMap<usize, usize>,
    rows: Vec<Row>,
}

impl SearchCache {
    pub fn get_or_search(
        &self,
        allows: &mut RowPredicate,
        search: impl FnOnce(&mut RowPredicate) -> Result<Vec<Row>, Diagnostic>,
    ) -> Result<Vec<Row>, Diagnostic> {
        // The run and the query at which `allows` diverges from all cached runs.
        let (mut fork, mut shared_count) = (None, 0);
        {
            let cache = self.0.read().unwrap_or_else(PoisonError::into_inner);
            let mut next_run = (!cache.runs.is_empty()).then_some(0);
            while let Some(index) = next_run {
                let run = &cache.runs[index];
                let mismatch =
                    run.queries.iter().position(|(row, is_allowed)| allows(row) != *is_allowed);
                let Some(position) = mismatch else { return Ok(run.rows.clone()) };
                (fork, shared_count) = (Some((index, position)), shared_count + position + 1);
                next_run = run.forks.get(&position).copied();
            }
        }

        let mut queries = IndexMap::<Box<[Option<u32>]>, bool, FxBuildHasher>::default();
        let mut size = 0;
        let rows = search(&mut |row| {
            if let Some(&is_allowed) = queries.get(row) {
                return is_allowed;
            }
            let is_allowed = allows(row);
            size += row.len() + 4;
            if size <= CAPACITY {
                queries.insert(row.into(), is_allowed);
            }
            is_allowed
        })?;

        let mut cache = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let index = cache.runs.len();
        let is_new = cache.size + size <= CAPACITY
            && fork.map_or(index == 0, |(run, position)| {
                *cache.runs[run].forks.entry(position).or_insert(index) == index
            });
        if is_new {
            let queries = queries.into_iter().skip(shared_count).collect();
            cache.runs.push(CachedRun { queries, forks: FxHashMap::default(), rows: rows.clone() });
            cache.size += size;
        }
        Ok(rows)
    }
}
