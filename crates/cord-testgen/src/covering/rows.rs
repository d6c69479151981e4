//! Builds the rows for each kind of goal.

use cord_model::Diagnostic;
use fastrand::Rng;
use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::combinations::CombinationIndex;
use super::witness::{self, AttemptBudget};
use super::{
    Factor, Goals, MAX_ROWS, Row, RowPredicate, build_limit_error, construction, shrink,
    to_partial_row,
};

/// Returns every legal row that satisfies no isolated condition, up to `goals.limit`.
pub fn enumerate_product(goals: &Goals, allows: &mut RowPredicate) -> Result<Vec<Row>, Diagnostic> {
    let mut allows = exclude_isolated(goals, None, allows);
    let mut row = vec![None; goals.sizes.len()];
    if row.is_empty() {
        return Ok(allows(&row).then(Vec::new).into_iter().collect());
    }
    let (mut rows, mut depth, mut attempts) = (Vec::new(), 0, AttemptBudget::default());
    while goals.limit.is_none_or(|limit| rows.len() < limit) {
        attempts.consume_attempt()?;
        let next_value = row[depth].map_or(0, |value| value + 1);
        row[depth] = (next_value < goals.sizes[depth]).then_some(next_value);
        if row[depth].is_none() {
            let Some(parent_depth) = depth.checked_sub(1) else { break };
            depth = parent_depth;
        } else if !allows(&row) {
        } else if depth + 1 < row.len() {
            depth += 1;
        } else if rows.len() == MAX_ROWS {
            return Err(build_limit_error("legal combinations"));
        } else {
            rows.push(row.iter().flatten().copied().collect());
            attempts = AttemptBudget::default();
        }
    }
    Ok(rows)
}

pub fn build_unconstrained_rows(
    goals: &Goals,
    combinations: &CombinationIndex,
) -> Result<Vec<Row>, Diagnostic> {
    let mut allow_all = |_: &[Option<u32>]| true;
    let mut allows = exclude_isolated(goals, None, &mut allow_all);
    let mut best = complete_coverage(combinations, Vec::new(), &mut allows)?;
    if let Some(initial_rows) =
        construction::construct_initial_rows(goals, combinations, best.len())
    {
        let rows = complete_coverage(combinations, initial_rows, &mut allows)?;
        best = std::cmp::min_by_key(best, rows, Vec::len);
    }
    Ok(shrink::reduce_rows(combinations, best, shrink::DEFAULT_WORK_LIMIT, &mut allows))
}

pub fn build_constrained_rows(
    goals: &Goals,
    combinations: &CombinationIndex,
    unconstrained_rows: &[Row],
    allows: &mut RowPredicate,
) -> Result<Vec<Row>, Diagnostic> {
    let mut allows = exclude_isolated(goals, None, allows);
    let rows = complete_coverage(combinations, unconstrained_rows.to_vec(), &mut allows)?;
    Ok(shrink::reduce_rows(combinations, rows, shrink::DEFAULT_WORK_LIMIT / 4, &mut allows))
}

/// Wraps `allows` to also reject the rows that satisfy an isolated condition other than `chosen`.
fn exclude_isolated<'a>(
    goals: &'a Goals,
    chosen: Option<usize>,
    allows: &'a mut RowPredicate,
) -> impl FnMut(&[Option<u32>]) -> bool + 'a {
    move |row| {
        let holds =
            |factor: &Factor| factor.find_class(&goals.sizes, |index| row[index]) == Some(1);
        let mut others = goals.isolated.iter().enumerate().filter(|entry| Some(entry.0) != chosen);
        !others.any(|(_, condition)| condition.iter().all(holds)) && allows(row)
    }
}

/// Keeps the legal `rows`, and adds a row for each feasible combination that is still uncovered.
fn complete_coverage(
    combinations: &CombinationIndex,
    mut rows: Vec<Row>,
    allows: &mut RowPredicate,
) -> Result<Vec<Row>, Diagnostic> {
    rows.retain(|row| allows(&to_partial_row(row)));
    let mut uncovered = FixedBitSet::with_capacity(combinations.count);
    combinations.blocks.iter().for_each(|block| uncovered.insert_range(block.required.clone()));
    let mark_covered = |row: &Row, uncovered: &mut FixedBitSet| {
        combinations
            .list_covered(row)
            .into_iter()
            .for_each(|combination| uncovered.remove(combination as usize));
    };
    rows.iter().for_each(|row| mark_covered(row, &mut uncovered));
    let mut random = Rng::with_seed(0);
    for combination in 0..combinations.count {
        if !uncovered.contains(combination) {
            continue;
        }
        match build_greedy_row(combinations, combination, &uncovered, &mut random, allows)? {
            Some(row) => {
                mark_covered(&row, &mut uncovered);
                rows.push(row);
            }
            None => uncovered.remove(combination),
        }
    }
    if rows.is_empty() {
        // The goals may require no combination other than seeds, but the action still needs a row.
        rows.extend(find_legal_row(&combinations.sizes, &[], allows)?);
    }
    Ok(rows)
}

/// Returns a legal row that covers `combination` and, greedily, many others in `uncovered`.
fn build_greedy_row(
    combinations: &CombinationIndex,
    combination: usize,
    uncovered: &FixedBitSet,
    random: &mut Rng,
    allows: &mut RowPredicate,
) -> Result<Option<Row>, Diagnostic> {
    /// The maximum number of values of one variable that are scored. The others are tried unscored.
    const MAX_SCORED_VALUES: usize = 64;
    let CombinationIndex { sizes, factors, members, .. } = combinations;
    let required_classes = combinations.decode_combination(combination);
    let conditions =
        required_classes.iter().map(|&(factor, class)| (&factors[factor], class)).collect_vec();
    let mut candidates = |row: &mut [Option<u32>], variable: usize| {
        let single_variable_factor =
            required_classes.iter().find(|(factor, _)| factors[*factor].variables == [variable]);
        let mut values = match single_variable_factor {
            Some(&(factor, class)) => members[factor][class as usize].clone(),
            None => (0..sizes[variable]).collect(),
        };
        if values.len() > 1 {
            random.shuffle(&mut values);
            let first_scored = values.len().saturating_sub(MAX_SCORED_VALUES);
            values[first_scored..].sort_by_cached_key(|&value| {
                row[variable] = Some(value);
                let class = |factor: usize| factors[factor].find_class(sizes, |index| row[index]);
                let readers = combinations.readers[variable].iter();
                let blocks = readers.flat_map(|&factor| &combinations.factor_blocks[factor]);
                let covered = blocks.filter_map(|&(block, _)| {
                    combinations.encode_combination(&combinations.blocks[block as usize], class)
                });
                covered.filter(|&combination| uncovered.contains(combination)).count()
            });
            row[variable] = None;
        }
        values
    };
    witness::find_row(sizes, &conditions, &collect_variables(&conditions), &mut candidates, allows)
}

fn find_legal_row(
    sizes: &[u32],
    conditions: &[(&Factor, u32)],
    allows: &mut RowPredicate,
) -> Result<Option<Row>, Diagnostic> {
    let mut ascending = |_: &mut [Option<u32>], index: usize| (0..sizes[index]).rev().collect();
    witness::find_row(sizes, conditions, &collect_variables(conditions), &mut ascending, allows)
}

fn collect_variables(conditions: &[(&Factor, u32)]) -> Vec<usize> {
    conditions.iter().flat_map(|(factor, _)| &factor.variables).copied().collect()
}

/// Adds the rows for seeds and isolated conditions to `base_rows`. Truncation to `goals.limit`
/// removes them last.
pub fn add_seeded_and_isolated_rows(
    goals: &Goals,
    mut base_rows: Vec<Row>,
    allows: &mut RowPredicate,
) -> Result<Vec<Row>, Diagnostic> {
    let sizes = &goals.sizes;
    let satisfies = |condition: &[Factor], row: &Row| {
        condition.iter().all(|factor| factor.get_class(sizes, row) == 1)
    };
    let mut find_row = |seed: &[Factor], chosen: Option<usize>| {
        let factors =
            seed.iter().chain(chosen.into_iter().flat_map(|index| &goals.isolated[index]));
        let conditions = factors.map(|factor| (factor, 1)).collect_vec();
        find_legal_row(sizes, &conditions, &mut exclude_isolated(goals, chosen, allows))
    };
    let mut rows: Vec<Row> = Vec::new();
    for seed in &goals.seeded {
        if rows.iter().any(|row| satisfies(seed, row)) {
            continue;
        }
        if let Some(index) = base_rows.iter().position(|row| satisfies(seed, row)) {
            rows.push(base_rows.remove(index));
            continue;
        }
        for chosen in [None].into_iter().chain((0..goals.isolated.len()).map(Some)) {
            if let Some(row) = find_row(seed, chosen)? {
                rows.push(row);
                break;
            }
        }
    }
    for (index, condition) in goals.isolated.iter().enumerate() {
        if !rows.iter().any(|row| satisfies(condition, row)) {
            rows.extend(find_row(&[], Some(index))?);
        }
    }
    rows.append(&mut base_rows);
    rows.truncate(goals.limit.unwrap_or(usize::MAX));
    rows.sort();
    Ok(rows)
}
