//! Searches all systems with a bounded number of states for a faulty one that passes the tests.
//!
//! The search backtracks over every value of a table cell when a test first needs that cell. It
//! prunes only partial tables that fail a test, and symmetric choices among unused states.

use std::collections::{BTreeMap, BTreeSet};

use super::table::{ANY, Table};

/// A step of the tests' prefix tree.
struct Step {
    /// The source node. Step `i` leads to node `i + 1`.
    parent: usize,
    input: usize,
    output: u8,
}

/// Returns a faulty system of at most `bound` states that passes `tests`. Panics if a test sends an
/// unspecified input.
pub fn find_surviving_mutant(
    specification: &Table,
    tests: &[Vec<usize>],
    bound: usize,
) -> Option<Table> {
    // Short prefixes come first, because they prune the most systems.
    let mut steps = Vec::new();
    let mut nodes = BTreeMap::new();
    let mut cursors = vec![(0, 0); tests.len()];
    for depth in 0..tests.iter().map(Vec::len).max().unwrap() {
        for (test, (node, state)) in tests.iter().zip(&mut cursors) {
            let Some(&input) = test.get(depth) else { continue };
            let (output, target) = specification.0[*state][input].unwrap();
            let parent = *node;
            *state = target;
            *node = *nodes.entry((parent, input)).or_insert_with(|| {
                steps.push(Step { parent, input, output });
                steps.len()
            });
        }
    }
    let mut system = Table(vec![vec![None; specification.0[0].len()]; bound]);
    search_mutants(specification, &steps, &mut system, 1).then_some(system)
}

fn search_mutants(
    specification: &Table,
    steps: &[Step],
    system: &mut Table,
    used_state_count: usize,
) -> bool {
    let mut states = vec![Some(0)];
    let mut missing = None;
    for step in steps {
        let state: Option<usize> = states[step.parent];
        let cell = state.and_then(|state| system.0[state][step.input]);
        if cell.is_some_and(|(output, _)| step.output != ANY && output != step.output) {
            return false;
        }
        missing = missing.or(state.filter(|_| cell.is_none()).map(|state| (state, step)));
        states.push(cell.map(|(_, target)| target));
    }
    let Some((state, step)) = missing else { return may_differ(specification, system) };
    let outputs = if step.output == ANY { 0..=2 } else { step.output..=step.output };
    for output in outputs {
        for target in 0..system.0.len().min(used_state_count + 1) {
            system.0[state][step.input] = Some((output, target));
            if search_mutants(specification, steps, system, used_state_count.max(target + 1)) {
                return true;
            }
        }
    }
    system.0[state][step.input] = None;
    false
}

/// Whether a specified input sequence gets a wrong output, or needs a cell that no test has
/// assigned.
fn may_differ(specification: &Table, system: &Table) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![(0, 0)]);
    while let Some((expected_state, actual_state)) = pending.pop() {
        for (expected, actual) in
            specification.0[expected_state].iter().zip(&system.0[actual_state])
        {
            let pair = match (*expected, *actual) {
                (None, _) => continue,
                (Some((ANY, a)), Some((_, b))) => (a, b),
                (Some((x, a)), Some((y, b))) if x == y => (a, b),
                // An unconstrained output cannot be wrong if no constrained output follows it.
                (Some((ANY, a)), None) if !reaches_constrained_output(specification, a) => continue,
                _ => return true,
            };
            pending.extend(seen.insert(pair).then_some(pair));
        }
    }
    false
}

fn reaches_constrained_output(specification: &Table, start: usize) -> bool {
    let mut reached = BTreeSet::from([start]);
    for _ in 0..specification.0.len() {
        let cells = reached.iter().flat_map(|&state| specification.0[state].iter().flatten());
        reached.extend(cells.map(|cell| cell.1).collect::<Vec<_>>());
    }
    reached.iter().any(|&state| specification.0[state].iter().flatten().any(|cell| cell.0 != ANY))
}
