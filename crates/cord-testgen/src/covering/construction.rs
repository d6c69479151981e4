//! Algebraic constructions of initial arrays, for large domains where local search alone does
//! poorly.
//!
//! An orthogonal array (Bush, 1952) has a row for each polynomial of degree below the strength over
//! a finite field, and a column for each point; it is optimal, but has few columns. A difference
//! covering array may have any number of columns: every two columns contain every difference modulo
//! v, so adding each constant to each row covers every pair. It is v times smaller to search for.

use fastrand::Rng;
use itertools::Itertools;

use super::combinations::CombinationIndex;
use super::{Goals, Row};

/// Returns fewer than `row_limit` rows that cover the largest interaction, if its factors are
/// independent.
pub fn construct_initial_rows(
    goals: &Goals,
    combinations: &CombinationIndex,
    row_limit: usize,
) -> Option<Vec<Row>> {
    let widest = goals
        .interactions
        .iter()
        .filter(|interaction| interaction.strength < interaction.factors.len());
    let widest =
        widest.max_by_key(|interaction| (interaction.strength, interaction.factors.len()))?;
    let (columns, strength) = (widest.factors.len(), widest.strength);
    let size = widest.factors.iter().map(|&factor| combinations.members[factor].len()).max()?;
    let orthogonal = build_orthogonal_array(size, columns, strength, row_limit);
    let row_limit = orthogonal.as_ref().map_or(row_limit, Vec::len);
    let differences = (strength == 2).then(|| develop_difference_array(size, columns, row_limit));
    let build_row = |classes: Vec<usize>| {
        let mut row = vec![0; goals.sizes.len()];
        for (&factor, class) in widest.factors.iter().zip(classes) {
            let members = &combinations.members[factor];
            if let Some(&member) = members[class % members.len()].first() {
                goals.factors[factor].write_assignment(&goals.sizes, member, &mut row);
            }
        }
        row
    };
    Some(differences.flatten().or(orthogonal)?.into_iter().map(build_row).collect())
}

type Array = Vec<Vec<usize>>;

fn build_orthogonal_array(
    size: usize,
    columns: usize,
    strength: usize,
    row_limit: usize,
) -> Option<Array> {
    let is_within_limit = |order: &usize| {
        order.checked_pow(strength as u32).is_some_and(|row_count| row_count < row_limit)
    };
    let orders = size.max(columns - 1).max(2)..;
    let field = orders
        .take(64)
        .take_while(is_within_limit)
        .filter(|_| strength > 1)
        .find_map(FiniteField::new)?;
    let row = |coefficients: Vec<usize>| {
        let evaluate_at = |x| {
            coefficients
                .iter()
                .fold(0, |sum, &coefficient| field.add(field.multiply(sum, x), coefficient))
        };
        [coefficients[0]].into_iter().chain((0..columns - 1).map(evaluate_at)).collect()
    };
    Some((0..strength).map(|_| 0..field.order).multi_cartesian_product().map(row).collect())
}

/// A finite field. An element is a polynomial over the prime field, encoded as digits in base
/// `prime`.
struct FiniteField {
    prime: usize,
    order: usize,
    /// The powers of a generator. `logarithms` is the inverse table.
    powers: Vec<usize>,
    logarithms: Vec<usize>,
}

impl FiniteField {
    fn new(order: usize) -> Option<Self> {
        let prime = (2..=order).find(|&divisor| order.is_multiple_of(divisor))?;
        if prime.pow(order.ilog(prime)) != order {
            return None;
        }
        let mut field = Self { prime, order, powers: Vec::new(), logarithms: vec![0; order] };
        // Try each value for x^degree until the powers of x are all the nonzero elements.
        field.powers = (1..order).find_map(|overflow| {
            let times_x = |&element: &usize| {
                let shifted = element * prime;
                Some((0..shifted / order).fold(shifted % order, |sum, _| field.add(sum, overflow)))
            };
            let powers = std::iter::successors(Some(1), times_x).take(order - 1).collect_vec();
            (powers.iter().all_unique() && !powers.contains(&0)).then_some(powers)
        })?;
        for (exponent, &element) in field.powers.iter().enumerate() {
            field.logarithms[element] = exponent;
        }
        Some(field)
    }

    fn add(&self, left: usize, right: usize) -> usize {
        let digit_weights = (0..self.order.ilog(self.prime)).map(|digit| self.prime.pow(digit));
        digit_weights.map(|weight| (left / weight + right / weight) % self.prime * weight).sum()
    }

    fn multiply(&self, left: usize, right: usize) -> usize {
        if left == 0 || right == 0 {
            return 0;
        }
        self.powers[(self.logarithms[left] + self.logarithms[right]) % (self.order - 1)]
    }
}

fn develop_difference_array(size: usize, columns: usize, row_limit: usize) -> Option<Array> {
    // For smaller domains the search on whole rows gives better results.
    const MIN_DOMAIN_SIZE: usize = 5;
    let mut remaining_steps =
        if size < MIN_DOMAIN_SIZE { 0 } else { (columns * size).pow(2).min(40_000) * 1_000 };
    let heights = (size..=row_limit.saturating_sub(1) / size).rev();
    let arrays = heights
        .map_while(|height| find_difference_array(size, columns, height, &mut remaining_steps));
    let shifts = |row: Vec<usize>| {
        (0..size).map(move |shift| row.iter().map(|value| (value + shift) % size).collect())
    };
    Some(arrays.last()?.into_iter().flat_map(shifts).collect())
}

/// Tabu search: writes a missing difference into the cell where that uncovers the fewest others,
/// until none is missing. Returns `None` if `remaining_steps` runs out.
fn find_difference_array(
    size: usize,
    width: usize,
    height: usize,
    remaining_steps: &mut usize,
) -> Option<Array> {
    *remaining_steps = remaining_steps.checked_sub(width * width * (height + size))?;
    let mut random = Rng::with_seed(0);
    let mut array: Array =
        (0..height).map(|_| (0..width).map(|_| random.usize(..size)).collect()).collect();
    // Both orders of a column pair are stored, so that the counts for one cell are contiguous.
    let slot = |column: usize, value: usize, other: usize, other_value: usize| {
        let difference = value + size - other_value;
        (column * width + other) * size + difference.min(difference.wrapping_sub(size))
    };
    let pairs = || (0..width).cartesian_product(0..width).filter(|(left, right)| left != right);
    let mut counts = vec![0u16; width * width * size];
    for (row, (left, right)) in array.iter().cartesian_product(pairs()) {
        counts[slot(left, row[left], right, row[right])] += 1;
    }
    let slots = pairs().flat_map(|(left, right)| {
        (0..size).map(move |difference| slot(left, difference, right, 0))
    });
    let mut missing = slots.filter(|&slot| counts[slot] == 0).collect_vec();
    let mut tabu_until = vec![0; height * width];
    let mut iteration = 0;
    while !missing.is_empty() {
        let picked = random.usize(..missing.len());
        let missing_slot = missing[picked];
        if counts[missing_slot] > 0 {
            missing.swap_remove(picked);
            continue;
        }
        iteration += 1;
        *remaining_steps = remaining_steps.checked_sub(2 * height * width)?;
        let (left, right, difference) =
            (missing_slot / size / width, missing_slot / size % width, missing_slot % size);
        let moves = array.iter().enumerate().flat_map(|(row_index, row)| {
            let values = [row[right] + difference, row[left] + size - difference];
            [(row_index, left, values[0] % size), (row_index, right, values[1] % size)]
        });
        let allowed_moves = moves
            .filter(|&(row_index, column, _)| tabu_until[row_index * width + column] < iteration);
        let best = allowed_moves.min_by_key(|&(row_index, column, value)| {
            let row = &array[row_index];
            let cost = (0..width).filter(|&other| other != column).map(|other| {
                let count = |value| counts[slot(column, value, other, row[other])];
                i32::from(count(row[column]) == 1) - i32::from(count(value) == 0)
            });
            (cost.sum::<i32>(), random.u32(..))
        });
        let Some((row_index, column, value)) = best else { continue };
        let row = &mut array[row_index];
        for other in (0..width).filter(|&other| other != column) {
            let slot_pair = |value| {
                [slot(column, value, other, row[other]), slot(other, row[other], column, value)]
            };
            slot_pair(value).into_iter().for_each(|slot| counts[slot] += 1);
            slot_pair(row[column]).into_iter().for_each(|slot| counts[slot] -= 1);
            missing.extend(
                slot_pair(row[column])
                    .into_iter()
                    .take(1)
                    .filter(|&old_slot| counts[old_slot] == 0),
            );
        }
        row[column] = value;
        tabu_until[row_index * width + column] = iteration + 2;
    }
    Some(array)
}
