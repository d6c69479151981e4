//! Assigns an index to each combination of factor classes that a covering array must cover.

use std::cmp::Reverse;
use std::ops::Range;

use cord_model::Diagnostic;
use itertools::Itertools;
use smallvec::SmallVec;

use super::{Factor, Goals, MAX_ROWS, build_limit_error};

pub struct CombinationIndex {
    pub sizes: Vec<u32>,
    /// The factors of the goals, then the seeded conditions.
    pub factors: Vec<Factor>,
    /// For each factor and class, the variable assignments in that class.
    pub members: Vec<Vec<Vec<u32>>>,
    /// The blocks of the interactions, largest first, followed by those of the seeds.
    pub blocks: Vec<Block>,
    /// For each factor, its blocks, each with the factor's stride in the combination index.
    pub factor_blocks: Vec<Vec<(u32, u32)>>,
    /// For each variable, the factors that read it.
    pub readers: Vec<Vec<usize>>,
    pub count: usize,
}

/// The combinations of one set of factors. A row covers exactly one of them.
pub struct Block {
    /// The factors, each with its stride in the combination index.
    pub factors: Vec<(usize, usize)>,
    pub indexes: Range<usize>,
    /// The part of `indexes` that must be covered. In a seed's block the offset is the number of
    /// true factors, so only the last index is required.
    pub required: Range<usize>,
}

/// Factors, each with the class that it must have.
pub type ClassAssignment = SmallVec<[(usize, u32); 4]>;

impl CombinationIndex {
    pub fn new(goals: &Goals) -> Result<Self, Diagnostic> {
        let seeded = goals.seeded.iter().flatten();
        let factors: Vec<Factor> = goals.factors.iter().chain(seeded).cloned().collect();
        let members: Vec<_> = factors.iter().map(group_assignments_by_class).collect();
        let size = |set: &[usize]| {
            set.iter().fold(1usize, |size, &factor| size.saturating_mul(members[factor].len()))
        };
        let interactions = goals.interactions.iter().flat_map(|interaction| {
            let distinct = interaction.factors.iter().copied().sorted().dedup().collect_vec();
            let strength = interaction.strength.min(distinct.len());
            distinct.into_iter().combinations(strength)
        });
        let (mut sets, mut count) = (Vec::new(), 0usize);
        for set in interactions.unique() {
            count = count.saturating_add(size(&set));
            if count > MAX_ROWS {
                return Err(build_limit_error("combinations to cover"));
            }
            sets.push(set);
        }
        sets.sort_by_key(|set| Reverse(size(set)));

        let mut blocks = Vec::<Block>::new();
        let mut start = 0;
        for set in sets {
            let stride = |(index, &factor)| (factor, size(&set[..index]));
            let (factors, end) = (set.iter().enumerate().map(stride).collect(), start + size(&set));
            blocks.push(Block { factors, indexes: start..end, required: start..end });
            start = end;
        }
        let mut seed_factors = goals.factors.len()..;
        for seed in &goals.seeded {
            let factors =
                seed_factors.by_ref().take(seed.len()).map(|factor| (factor, 1)).collect_vec();
            if factors.iter().all(|&(factor, _)| members[factor].len() == 2) {
                let end = start + seed.len() + 1;
                blocks.push(Block { factors, indexes: start..end, required: end - 1..end });
                start = end;
            }
        }
        let mut factor_blocks = vec![Vec::new(); factors.len()];
        for (index, block) in (0..).zip(&blocks) {
            for &(factor, stride) in &block.factors {
                factor_blocks[factor].push((index, stride as u32));
            }
        }
        let count = start;
        let mut readers = vec![Vec::new(); goals.sizes.len()];
        for (index, factor) in factors.iter().enumerate() {
            factor.variables.iter().for_each(|&variable| readers[variable].push(index));
        }
        Ok(Self {
            sizes: goals.sizes.clone(),
            factors,
            members,
            blocks,
            factor_blocks,
            readers,
            count,
        })
    }

    pub fn decode_combination(&self, index: usize) -> ClassAssignment {
        let block = &self.blocks[self.blocks.partition_point(|block| block.indexes.end <= index)];
        let mut remainder = index - block.indexes.start;
        let digit = |&(factor, stride): &(usize, usize)| {
            let class = (remainder / stride).min(self.members[factor].len() - 1);
            remainder -= class * stride;
            (factor, class as u32)
        };
        block.factors.iter().rev().map(digit).collect()
    }

    /// Returns the index of the combination in `block`, or `None` if `get_class` has no class for
    /// one of its factors.
    pub fn encode_combination(
        &self,
        block: &Block,
        get_class: impl Fn(usize) -> Option<u32>,
    ) -> Option<usize> {
        block.factors.iter().try_fold(block.indexes.start, |index, &(factor, stride)| {
            Some(index + stride * get_class(factor)? as usize)
        })
    }

    pub fn classify_row(&self, row: &[u32]) -> Vec<u32> {
        self.factors.iter().map(|factor| factor.get_class(&self.sizes, row)).collect()
    }

    /// Returns, for each block, the index of the combination that `row` covers.
    pub fn list_covered(&self, row: &[u32]) -> Vec<u32> {
        let classes = self.classify_row(row);
        let encode = |block| self.encode_combination(block, |factor| Some(classes[factor]));
        self.blocks.iter().filter_map(encode).map(|index| index as u32).collect()
    }
}

fn group_assignments_by_class(factor: &Factor) -> Vec<Vec<u32>> {
    let class_count = factor.classes.iter().max().map_or(0, |&class| class as usize + 1);
    let mut members = vec![Vec::new(); class_count];
    for (index, &class) in factor.classes.iter().enumerate() {
        members[class as usize].push(index as u32);
    }
    members
}
