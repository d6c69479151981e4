//! Checks covering arrays against the full Cartesian product.

use std::collections::BTreeSet;

use cord_testgen::covering::{CoveringSolver, Factor, Goals, Interaction};
use fastrand::Rng;
use itertools::Itertools;

fn create_pairwise_goals(sizes: Vec<u32>) -> Goals {
    let create_identity_factor =
        |(index, &size)| Factor { variables: vec![index], classes: (0..size).collect() };
    let interactions = vec![Interaction { strength: 2, factors: (0..sizes.len()).collect() }];
    let factors = sizes.iter().enumerate().map(create_identity_factor).collect();
    Goals { sizes, factors, interactions, ..Goals::default() }
}

fn compute_class(goals: &Goals, factor: &Factor, row: &[u32]) -> u32 {
    let index = factor
        .variables
        .iter()
        .fold(0, |index, &variable| index * goals.sizes[variable] + row[variable]);
    factor.classes[index as usize]
}

fn collect_covered_combinations(goals: &Goals, rows: &[Vec<u32>]) -> BTreeSet<Vec<(usize, u32)>> {
    let sets = goals
        .interactions
        .iter()
        .flat_map(|interaction| interaction.factors.iter().combinations(interaction.strength));
    let combination = |(set, row): (Vec<&usize>, &Vec<u32>)| {
        set.iter()
            .map(|&&factor| (factor, compute_class(goals, &goals.factors[factor], row)))
            .collect()
    };
    sets.cartesian_product(rows).map(combination).collect()
}

#[test]
fn pairwise_arrays_are_small() {
    let mixed = [vec![4; 15], vec![3; 17], vec![2; 29]].concat();
    let cases = [
        (vec![3; 4], 9),
        (vec![3; 13], 17),
        (mixed, 33),
        (vec![2; 100], 12),
        (vec![10; 20], 200),
        (vec![8, 2, 2], 16),
        (vec![9; 10], 81),
        (vec![7; 8], 49),
    ];
    for (sizes, max_rows) in cases {
        let pairs: u32 = sizes.iter().tuple_combinations().map(|(a, b)| a * b).sum();
        let goals = create_pairwise_goals(sizes);
        let rows = CoveringSolver::default().generate_rows(&goals, &mut |_| true).unwrap();
        assert_eq!(collect_covered_combinations(&goals, &rows).len(), pairs as usize);
        assert!(rows.len() <= max_rows, "{} rows for {:?}", rows.len(), goals.sizes);
    }
}

fn generate_factor(random: &mut Rng, sizes: &[u32], classes: u32) -> Factor {
    let count = random.usize(1..=2);
    let variables = random.choose_multiple(0..sizes.len(), count);
    let length: u32 = variables.iter().map(|&variable| sizes[variable]).product();
    Factor { variables, classes: (0..length).map(|_| random.u32(..classes)).collect() }
}

#[test]
fn random_goals_get_every_feasible_combination_and_only_legal_rows() {
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let mut goals =
            create_pairwise_goals((0..random.usize(3..=5)).map(|_| random.u32(1..=4)).collect());
        let sizes = goals.sizes.clone();
        let factors = |random: &mut Rng, classes| {
            (0..random.usize(..3)).map(|_| generate_factor(random, &sizes, classes)).collect_vec()
        };
        goals.factors.extend(factors(random, 3));
        let conditions = |random: &mut Rng| {
            (0..random.usize(..4))
                .map(|_| factors(random, 2))
                .filter(|condition| !condition.is_empty())
                .collect()
        };
        (goals.seeded, goals.isolated) = (conditions(random), conditions(random));
        let interaction = |_| {
            let factors = random.choose_multiple(0..goals.factors.len(), 3);
            Interaction { strength: random.usize(1..=3), factors }
        };
        goals.interactions = (0..seed % 3).map(interaction).collect();

        let solver = CoveringSolver::default();
        let guards = [factors(random, 4), factors(random, 4), factors(random, 4)];
        for guards in guards.iter().chain(&guards) {
            let is_legal =
                |row: &[u32]| guards.iter().all(|guard| compute_class(&goals, guard, row) > 0);
            let mut allows = |row: &[Option<u32>]| {
                row.iter().copied().collect::<Option<Vec<_>>>().is_none_or(|row| is_legal(&row))
            };
            let rows = solver.generate_rows(&goals, &mut allows).unwrap();
            assert_eq!(
                rows,
                CoveringSolver::default().generate_rows(&goals, &mut allows).unwrap(),
                "seed {seed}"
            );

            let is_satisfied = |conjunction: &[Factor], row: &[u32]| {
                conjunction.iter().all(|factor| compute_class(&goals, factor, row) == 1)
            };
            let count_isolated = |row: &[u32]| {
                goals.isolated.iter().filter(|condition| is_satisfied(condition, row)).count()
            };
            let product = sizes.iter().map(|&size| 0..size).multi_cartesian_product();
            let possible =
                product.filter(|row| is_legal(row) && count_isolated(row) < 2).collect_vec();
            assert!(rows.iter().all(|row| possible.contains(row)), "seed {seed}");
            assert!(rows.iter().all_unique(), "seed {seed}");
            for condition in goals.seeded.iter().chain(&goals.isolated) {
                let is_covered =
                    |rows: &[Vec<u32>]| rows.iter().any(|row| is_satisfied(condition, row));
                assert_eq!(is_covered(&rows), is_covered(&possible), "seed {seed}");
            }
            let [rows, possible] = [rows, possible]
                .map(|rows| rows.into_iter().filter(|row| count_isolated(row) == 0).collect_vec());
            assert_eq!(
                collect_covered_combinations(&goals, &rows),
                collect_covered_combinations(&goals, &possible),
                "seed {seed}"
            );
            assert!(!goals.interactions.is_empty() || rows == possible, "seed {seed}");
        }
    }
}

#[test]
fn a_hidden_conflict_is_found_without_trying_the_other_variables() {
    let goals = create_pairwise_goals(vec![3; 30]);
    // The first two variables cannot both be 0, but the conflict appears only once the last is
    // assigned.
    let mut allows = |row: &[Option<u32>]| {
        row[29]
            .is_none_or(|last| (row[0] != Some(0) || last == 1) && (row[1] != Some(0) || last == 2))
    };
    let rows = CoveringSolver::default().generate_rows(&goals, &mut allows).unwrap();
    assert_eq!(collect_covered_combinations(&goals, &rows).len(), 30 * 29 / 2 * 9 - 5);
}

#[test]
fn a_limit_keeps_the_seed_and_never_enumerates_the_product() {
    let seeded = vec![vec![Factor { variables: vec![0], classes: vec![0, 0, 1] }]];
    let goals = Goals { sizes: vec![3; 40], seeded, limit: Some(5), ..Goals::default() };
    let rows = CoveringSolver::default().generate_rows(&goals, &mut |_| true).unwrap();
    assert_eq!((rows.len(), rows[4][0]), (5, 2));
}
