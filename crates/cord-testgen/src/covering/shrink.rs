//! Removes rows from a covering array by local search.
//!
//! The row that uniquely covers the fewest combinations is removed. Each combination that becomes
//! uncovered is written into the row where that costs least, until all are covered. The weight of a
//! combination grows each time it is selected, and a recently changed cell is tabu (as in Nurmela,
//! *Upper bounds for covering arrays by tabu search*, 2004).

use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::combinations::{ClassAssignment, CombinationIndex};
use super::{Row, RowPredicate, to_partial_row};

/// The default work limit, in blocks examined: about a quarter of a second.
pub const DEFAULT_WORK_LIMIT: usize = 40_000_000;

pub fn reduce_rows(
    combinations: &CombinationIndex,
    rows: Vec<Row>,
    work_limit: usize,
    allows: &mut RowPredicate,
) -> Vec<Row> {
    if rows.len() * combinations.blocks.len() > work_limit {
        return rows;
    }
    let mut search = RowReduction::new(combinations, &rows);
    let count_required = |indexes: std::ops::Range<usize>| {
        indexes.filter(|&index| search.weights[index] > 0).count()
    };
    let lower_bound =
        combinations.blocks.iter().map(|block| count_required(block.required.clone())).max();
    let lower_bound = lower_bound.unwrap_or(0).max(1);
    // A small array converges after little work.
    let work_limit = work_limit.min(combinations.count * (work_limit / 8_000));
    let mut best = rows;
    while best.len() > lower_bound && search.work < work_limit {
        search.remove_row();
        while !search.uncovered.is_empty() && search.work < work_limit {
            search.cover_random_combination(allows);
        }
        if search.uncovered.is_empty() {
            best = search.row_states.iter().map(|row_state| row_state.values.clone()).collect();
        }
    }
    best
}

struct RowReduction<'a> {
    combinations: &'a CombinationIndex,
    row_states: Vec<RowState>,
    /// For each combination, the number of rows that cover it.
    counts: Vec<u32>,
    /// For each combination, its weight; zero if it is infeasible or not required.
    weights: Vec<u32>,
    uncovered: IndexSet<u32, FxBuildHasher>,
    random: Rng,
    iteration: usize,
    work: usize,
    /// For each block, scratch space for summing the index changes of several factors.
    shifts: Vec<u32>,
}

struct RowState {
    values: Row,
    classes: Vec<u32>,
    /// For each block, the combination that the row covers.
    covered: Vec<u32>,
    /// For each factor, the iteration until which it must not change.
    tabu_until: Vec<usize>,
}

/// New values for one row.
struct RowChange {
    row_index: usize,
    values: SmallVec<[(usize, u32); 4]>,
    /// The factors whose classes change with them.
    classes: ClassAssignment,
}

impl<'a> RowReduction<'a> {
    fn new(combinations: &'a CombinationIndex, rows: &[Row]) -> Self {
        let row_state = |row: &Row| RowState {
            values: row.clone(),
            classes: combinations.classify_row(row),
            covered: combinations.list_covered(row),
            tabu_until: vec![0; combinations.factors.len()],
        };
        let row_states: Vec<RowState> = rows.iter().map(row_state).collect();
        let mut counts = vec![0; combinations.count];
        row_states
            .iter()
            .flat_map(|row_state| &row_state.covered)
            .for_each(|&combination| counts[combination as usize] += 1);
        let mut weights = vec![0; combinations.count];
        for combination in combinations.blocks.iter().flat_map(|block| block.required.clone()) {
            weights[combination] = u32::from(counts[combination] > 0);
        }
        Self {
            combinations,
            row_states,
            counts,
            weights,
            uncovered: IndexSet::default(),
            random: Rng::with_seed(0),
            iteration: 0,
            work: 0,
            shifts: vec![0; combinations.blocks.len()],
        }
    }

    fn remove_row(&mut self) {
        self.weights.iter_mut().for_each(|weight| *weight = (*weight).min(1));
        let loss = |&index: &usize| {
            let covered =
                self.row_states[index].covered.iter().map(|&combination| combination as usize);
            covered
                .filter(|&combination| {
                    self.counts[combination] == 1 && self.weights[combination] > 0
                })
                .count()
        };
        self.work += self.row_states.len() * self.shifts.len() / 4 + 1;
        if let Some(index) = (0..self.row_states.len()).min_by_key(loss) {
            self.row_states
                .swap_remove(index)
                .covered
                .into_iter()
                .for_each(|combination| self.decrement_coverage(combination));
        }
    }

    fn decrement_coverage(&mut self, combination: u32) {
        self.counts[combination as usize] -= 1;
        if self.counts[combination as usize] == 0 && self.weights[combination as usize] > 0 {
            self.uncovered.insert(combination);
        }
    }

    fn cover_random_combination(&mut self, allows: &mut RowPredicate) {
        self.iteration += 1;
        self.work += self.row_states.len() + 32;
        let combination = self.uncovered[self.random.usize(..self.uncovered.len())] as usize;
        self.weights[combination] += 1;
        let required_classes = self.combinations.decode_combination(combination);
        let random_row = self.random.usize(..self.row_states.len());
        let mut moves = Vec::new();
        for index in 0..self.row_states.len() {
            let row_state = &self.row_states[index];
            let mismatches = required_classes
                .iter()
                .filter(|&&(factor, class)| row_state.classes[factor] != class);
            let is_tabu = mismatches
                .clone()
                .any(|&(factor, _)| row_state.tabu_until[factor] > self.iteration);
            if !is_tabu && (mismatches.count() == 1 || index == random_row) {
                let change = self.propose_change(index, &required_classes);
                moves.push((self.compute_cost(&change), self.random.u32(..), change));
            }
        }
        moves.sort_unstable_by_key(|&(cost, tie, _)| (cost, tie));
        for (_, _, change) in moves {
            let mut row = to_partial_row(&self.row_states[change.row_index].values);
            change.values.iter().for_each(|&(variable, value)| row[variable] = Some(value));
            if allows(&row) {
                return self.apply_change(change);
            }
            self.work += 32;
        }
    }

    /// Returns a change that gives row `index` the `required_classes`. If factors share a variable
    /// it may fail to, and is then scored like any other change.
    fn propose_change(&mut self, index: usize, required_classes: &ClassAssignment) -> RowChange {
        let CombinationIndex { sizes, factors, members, readers, .. } = self.combinations;
        let row_state = &mut self.row_states[index];
        let mut values = SmallVec::<[(usize, u32); 4]>::new();
        for &(factor, class) in required_classes {
            if factors[factor].get_class(sizes, &row_state.values) != class {
                for &variable in &factors[factor].variables {
                    if values.iter().all(|&(other, _)| other != variable) {
                        values.push((variable, row_state.values[variable]));
                    }
                }
                let members = &members[factor][class as usize];
                let member = members[self.random.usize(..members.len())];
                factors[factor].write_assignment(sizes, member, &mut row_state.values);
            }
        }
        let mut classes = ClassAssignment::new();
        for &factor in values.iter().flat_map(|&(variable, _)| &readers[variable]) {
            let class = factors[factor].get_class(sizes, &row_state.values);
            if class != row_state.classes[factor] && !classes.contains(&(factor, class)) {
                classes.push((factor, class));
            }
        }
        for (variable, value) in &mut values {
            std::mem::swap(value, &mut row_state.values[*variable]);
        }
        self.work += 16;
        RowChange { row_index: index, values, classes }
    }

    /// Returns the weight that `change` uncovers minus the weight that it covers.
    fn compute_cost(&mut self, change: &RowChange) -> i64 {
        let (row_state, mut cost) = (&self.row_states[change.row_index], 0);
        let weight_if_count = |combination: u32, count: u32| {
            i64::from(self.weights[combination as usize])
                * i64::from(self.counts[combination as usize] == count)
        };
        self.work += visit_changed_blocks(
            self.combinations,
            &mut self.shifts,
            row_state,
            change,
            |block, new| {
                cost += weight_if_count(row_state.covered[block], 1) - weight_if_count(new, 0);
            },
        );
        cost
    }

    fn apply_change(&mut self, change: RowChange) {
        let mut changed = Vec::new();
        let row_state = &self.row_states[change.row_index];
        self.work += 2 * visit_changed_blocks(
            self.combinations,
            &mut self.shifts,
            row_state,
            &change,
            |block, new| {
                changed.push((block, new));
            },
        );
        for (block, new) in changed {
            let old = std::mem::replace(&mut self.row_states[change.row_index].covered[block], new);
            self.decrement_coverage(old);
            self.counts[new as usize] += 1;
            if self.counts[new as usize] == 1 {
                self.uncovered.swap_remove(&new);
            }
        }
        let row_state = &mut self.row_states[change.row_index];
        change.values.iter().for_each(|&(variable, value)| row_state.values[variable] = value);
        for (factor, class) in change.classes {
            row_state.classes[factor] = class;
            row_state.tabu_until[factor] = self.iteration + 2 + self.random.usize(..3);
        }
    }
}

/// Calls `visit` with each block that `change` affects and its new combination. Returns the number
/// of blocks examined.
fn visit_changed_blocks(
    combinations: &CombinationIndex,
    shifts: &mut [u32],
    row_state: &RowState,
    change: &RowChange,
    mut visit: impl FnMut(usize, u32),
) -> usize {
    let blocks = |&(factor, class): &(usize, u32)| {
        let difference = class.wrapping_sub(row_state.classes[factor]);
        let blocks = combinations.factor_blocks[factor].iter();
        blocks.map(move |&(block, stride)| (block as usize, difference.wrapping_mul(stride)))
    };
    let mut count = 0;
    for (block, shift) in change.classes.iter().skip(1).flat_map(blocks) {
        shifts[block] = shifts[block].wrapping_add(shift);
    }
    for (position, changed) in change.classes.iter().enumerate() {
        for (block, factor_shift) in blocks(changed) {
            let shift = std::mem::take(&mut shifts[block]);
            let shift = if position == 0 { shift.wrapping_add(factor_shift) } else { shift };
            if shift != 0 {
                visit(block, row_state.covered[block].wrapping_add(shift));
            }
            count += 1;
        }
    }
    count
}
