//! Memoizes the result of each task by the values that it read (after LTSmin's transition cache).
//!
//! Code is deterministic, so its next read depends only on the values read so far. A task's runs
//! therefore form a decision tree: a node names a field or a view of one, and a leaf holds the
//! result. No static analysis is needed, and `seen[p]` costs one node however `p` was computed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::results::TaskResults;
use crate::interpreter::{FieldView, Interpreter, ViewCache};
use crate::values::Word;

/// A node stores its children for values below this in an array; a hash table holds the others.
const INLINE_CHILD_COUNT: usize = 12;
/// A task that reads nearly all of the state never has a hit. After this many runs, a task is
/// memoized only if its hit rate is high enough.
const TRIAL_RUNS: u32 = 2048;
/// Above this many nodes, entries and tasks the memo is cleared, to stay small and cache-friendly.
const CAPACITY: usize = 1 << 20;

cord_model::define_id! {
    pub struct TaskId(u32);
}

/// Zero if absent, or else twice an index, plus one for a leaf or plus two for a node.
type NodeRef = u32;

/// The leaf with no entries, which is the result of most guards.
const EMPTY_LEAF: NodeRef = 1;

/// Occupies one CPU cache line.
#[repr(align(64))]
struct DecisionNode {
    origin: FieldView,
    children: [NodeRef; INLINE_CHILD_COUNT],
}

#[derive(Clone, Copy, Default)]
struct DecisionTree {
    root: NodeRef,
    hit_count: u32,
    run_count: u32,
}

pub struct Memo {
    pub results: TaskResults,
    trees: Vec<DecisionTree>,
    nodes: Vec<DecisionNode>,
    leaves: Vec<(u32, u32)>,
    overflow_children: FxHashMap<(NodeRef, Word), NodeRef>,
}

impl Default for Memo {
    fn default() -> Self {
        Self {
            results: TaskResults::default(),
            trees: Vec::new(),
            nodes: Vec::new(),
            leaves: vec![(0, 0)],
            overflow_children: FxHashMap::default(),
        }
    }
}

impl Memo {
    pub fn add_task(&mut self) -> TaskId {
        self.trees.push(DecisionTree::default());
        TaskId::new(self.trees.len() - 1)
    }

    pub fn is_full(&self, views: &ViewCache) -> bool {
        // A task also stores its kind and a share of a move.
        const TASK_WEIGHT: usize = 4;
        self.nodes.len()
            + self.results.entries.len()
            + TASK_WEIGHT * self.trees.len()
            + views.estimate_size()
            > CAPACITY
    }

    /// Returns the range of the entries of `task` in `results`, if it has run on the same values
    /// before.
    #[inline(always)]
    pub fn find_entries(
        &mut self,
        task: TaskId,
        state: &[Word],
        interpreter: &mut Interpreter<'_>,
    ) -> Option<Range<usize>> {
        let mut link = self.trees[task].root;
        while link & 1 == 0 {
            let FieldView { field, view } =
                self.nodes.get((link as usize / 2).wrapping_sub(1))?.origin;
            link = self.get_child(link, interpreter.evaluate_view(view, field.get(state)));
        }
        let tree = &mut self.trees[task];
        tree.hit_count = tree.hit_count.wrapping_add(1);
        let (start, end) = self.leaves[link as usize / 2];
        Some(start as usize..end as usize)
    }

    #[inline(always)]
    fn get_child(&self, link: NodeRef, value: Word) -> NodeRef {
        match self.nodes[link as usize / 2 - 1].children.get(value as usize) {
            Some(&child) => child,
            None => self.overflow_children.get(&(link, value)).copied().unwrap_or(0),
        }
    }

    /// Counts a miss of `task`, and returns whether to memoize the run that follows.
    pub fn count_run(&mut self, task: TaskId) -> bool {
        let tree = &mut self.trees[task];
        tree.run_count = tree.run_count.saturating_add(1);
        tree.run_count <= TRIAL_RUNS || tree.hit_count >= tree.run_count / 2
    }

    pub fn insert_results(
        &mut self,
        task: TaskId,
        reads: &[(FieldView, Word)],
        results: &TaskResults,
    ) {
        let (mut parent, mut link) = (None, self.trees[task].root);
        for &(origin, value) in reads {
            if link == 0 {
                self.nodes.push(DecisionNode { origin, children: [0; INLINE_CHILD_COUNT] });
                link = 2 * self.nodes.len() as NodeRef;
                self.attach_child(task, parent, link);
            }
            debug_assert!(link & 1 == 0 && self.nodes[link as usize / 2 - 1].origin == origin);
            (parent, link) = (Some((link, value)), self.get_child(link, value));
        }
        if results.entries.is_empty() {
            return self.attach_child(task, parent, EMPTY_LEAF);
        }
        let first_entry = self.results.entries.len() as u32;
        self.results.append(results);
        self.leaves.push((first_entry, self.results.entries.len() as u32));
        self.attach_child(task, parent, 2 * self.leaves.len() as NodeRef - 1);
    }

    fn attach_child(&mut self, task: TaskId, parent: Option<(NodeRef, Word)>, link: NodeRef) {
        let Some((parent, value)) = parent else { return self.trees[task].root = link };
        match self.nodes[parent as usize / 2 - 1].children.get_mut(value as usize) {
            Some(child) => *child = link,
            None => _ = self.overflow_children.insert((parent, value), link),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::interpreter::CompiledCode;
    use crate::step::cache::results::ResultEntry;

    /// The task reads a selector and then the one field that it selects.
    #[test]
    fn lookup_hits_exactly_if_the_read_fields_are_equal() {
        let mut code = CompiledCode::default();
        let fields = [(); 3].map(|()| code.layout.allocate_bits(8, false));
        let (mut interpreter, mut memo) = (Interpreter::new(&code), Memo::default());
        let (task, idle_task) = (memo.add_task(), memo.add_task());
        let (mut random, mut expected) = (fastrand::Rng::with_seed(1), HashMap::new());
        for result in TaskId::range(2000) {
            let mut state = vec![0; code.layout.get_width()];
            fields.iter().for_each(|field| {
                field.set(&mut state, random.u64(..2 * INLINE_CHILD_COUNT as Word))
            });
            interpreter.store.load(&state);
            interpreter.store.clear_reads();
            let selector = interpreter.store.read(fields[0]);
            let key = (selector, interpreter.store.read(fields[1 + selector as usize % 2]));
            let cached = memo.find_entries(task, &state, &mut interpreter).map(|range| {
                let [ResultEntry::Task(stored)] = memo.results.entries[range] else {
                    panic!("wrong leaf")
                };
                stored
            });
            assert_eq!(cached, expected.get(&key).copied());
            assert!(memo.find_entries(idle_task, &state, &mut interpreter).is_none());
            if cached.is_none() {
                let mut results = TaskResults::default();
                results.entries.push(ResultEntry::Task(result));
                memo.insert_results(task, &interpreter.store.reads, &results);
                expected.insert(key, result);
            }
        }
    }
}
