//! The tests so far, as a prefix tree in which convergent nodes are merged.
//!
//! Node `s`, an *access node*, represents the access sequence of state `s` and every sequence that
//! is proven to lead the system to an equivalent state. Each unverified transition is the root of
//! an ordinary prefix tree.

use super::super::mealy::{AccessTree, Comparison, Mealy, Word};

const NONE: u32 = u32::MAX;

/// The maximum number of transitions that one search for a transfer sequence examines.
const TRANSFER_STEP_LIMIT: usize = 400;

pub(super) struct ConvergenceTree<'a> {
    mealy: &'a Mealy,
    access: &'a AccessTree,
    state_count: u32,
    nodes: Vec<PrefixNode>,
    free_nodes: Vec<u32>,
    /// For each transition, its child node, which is an access node once the transition is
    /// verified.
    edges: Vec<u32>,
    /// For each state, one verified transition from each other state that has one to it.
    verified_predecessors: Vec<Vec<(u32, u32)>>,
    tests: Vec<Word>,
    /// For each test, the next test that ends at the same node.
    next_test: Vec<u32>,
    /// The number of tests that end at an access node.
    idle_count: usize,
    /// The states at whose access node a test has ended, most recent last.
    pub idle_states: Vec<u32>,
    /// The transitions in whose subtree a test has ended, most recent last.
    pub pending_transitions: Vec<usize>,
    /// The fraction of a reset's cost that extending a test must save.
    minimum_saving: f32,
    /// For each state, the last search that visited it and its input toward the goal.
    visits: Vec<(u32, u32)>,
    search_epoch: u32,
    queue: Vec<(u32, u32)>,
    /// The number of steps so far: a reproducible measure of running time.
    pub work: u64,
}

#[derive(Clone, Copy)]
struct PrefixNode {
    state: u32,
    parent: u32,
    input: u32,
    first_child: u32,
    sibling: u32,
    /// The head of the list of tests that end at this node.
    first_test: u32,
    /// Whether the node is separated from the access sequences of all other states.
    is_identified: bool,
}

impl PrefixNode {
    fn new(state: u32) -> Self {
        Self {
            state,
            parent: NONE,
            input: NONE,
            first_child: NONE,
            sibling: NONE,
            first_test: NONE,
            is_identified: false,
        }
    }
}

impl<'a> ConvergenceTree<'a> {
    /// Creates the tree of the access sequences.
    pub fn new(mealy: &'a Mealy, access: &'a AccessTree, minimum_saving: f32) -> Self {
        let mut tree = Self {
            mealy,
            access,
            state_count: mealy.state_count() as u32,
            nodes: mealy.states().map(PrefixNode::new).collect(),
            free_nodes: Vec::new(),
            edges: vec![NONE; mealy.cells.len()],
            verified_predecessors: vec![Vec::new(); mealy.state_count()],
            tests: Vec::new(),
            next_test: Vec::new(),
            idle_count: 0,
            idle_states: Vec::new(),
            pending_transitions: Vec::new(),
            minimum_saving,
            visits: vec![(0, 0); mealy.state_count()],
            search_epoch: 0,
            queue: Vec::new(),
            work: 0,
        };
        let mut has_child = vec![false; mealy.state_count()];
        for state in mealy.states().rev() {
            if !has_child[state as usize] {
                let test = tree.start_test(state);
                tree.push_test_end(test, state);
            }
            if let Some((parent, input)) = access.parent[state as usize] {
                has_child[parent as usize] = true;
                tree.edges[mealy.get_cell_index(parent, input)] = state;
                tree.verified_predecessors[state as usize].push((parent, input));
            }
        }
        tree
    }

    /// Returns the tests, sorted, without those that are prefixes of others.
    pub fn into_tests(self) -> Vec<Word> {
        let mut tests = self.tests;
        tests.sort_unstable();
        tests.dedup_by(|later, earlier| {
            let is_prefix = later.starts_with(earlier);
            if is_prefix {
                std::mem::swap(later, earlier);
            }
            is_prefix
        });
        tests
    }

    #[inline]
    pub fn get_state(&self, node: u32) -> u32 {
        self.nodes[node as usize].state
    }

    pub fn get_parent(&self, node: u32) -> u32 {
        self.nodes[node as usize].parent
    }

    #[inline]
    pub fn is_access_node(&self, node: u32) -> bool {
        node < self.state_count
    }

    #[inline]
    pub fn is_test_end(&self, node: u32) -> bool {
        self.nodes[node as usize].first_test != NONE
    }

    /// Marks `node` as identified, and returns whether it already was.
    pub fn mark_identified(&mut self, node: u32) -> bool {
        std::mem::replace(&mut self.nodes[node as usize].is_identified, true)
    }

    #[inline]
    pub fn find_child(&self, node: u32, input: u32) -> Option<u32> {
        if self.is_access_node(node) {
            return Some(self.edges[self.mealy.get_cell_index(node, input)])
                .filter(|&child| child != NONE);
        }
        self.iter_children(node).find(|&(label, _)| label == input).map(|(_, child)| child)
    }

    /// Returns the inputs and children of `node`; empty for an access node.
    #[inline]
    pub fn iter_children(&self, node: u32) -> impl Iterator<Item = (u32, u32)> {
        let mut cursor = self.nodes[node as usize].first_child;
        std::iter::from_fn(move || {
            let (child, node) = (cursor, self.nodes.get(cursor as usize)?);
            cursor = node.sibling;
            Some((node.input, child))
        })
    }

    /// Follows `word` from `node` as far as the tree allows. Returns the last node and the number
    /// of inputs followed.
    #[inline]
    pub fn follow_word(&self, mut node: u32, word: &[u32]) -> (u32, usize) {
        for (length, &input) in word.iter().enumerate() {
            match self.find_child(node, input) {
                Some(child) => node = child,
                None => return (node, length),
            }
        }
        (node, word.len())
    }

    /// Returns the nearest ancestor of `node` (or `node` itself) that is a test end or an access
    /// node, and its distance.
    #[inline]
    pub fn find_extension_point(&self, mut node: u32) -> (u32, usize) {
        let mut distance = 0;
        while !self.is_access_node(node) && !self.is_test_end(node) {
            node = self.nodes[node as usize].parent;
            distance += 1;
        }
        (node, distance)
    }

    /// Whether the tests show that the system is in different states at `node` and `other_node`.
    /// `node` may be an access node only while no transition outside the access sequences is
    /// verified.
    pub fn are_separated(&mut self, node: u32, other_node: u32) -> bool {
        let mut queue = std::mem::take(&mut self.queue);
        queue.clear();
        queue.push((node, other_node));
        let mut queue_index = 0;
        let mut is_separated = false;
        while let Some(&(node, other_node)) = queue.get(queue_index).filter(|_| !is_separated) {
            queue_index += 1;
            let (state, other_state) = (self.get_state(node), self.get_state(other_node));
            let mut differs = |(input, child): (u32, u32)| match self.mealy.compare_states(
                state,
                other_state,
                input,
            ) {
                Comparison::Differ => self.find_child(other_node, input).is_some(),
                Comparison::Agree(a, b) if a != b => {
                    queue.extend(self.find_child(other_node, input).map(|other| (child, other)));
                    false
                }
                Comparison::Agree(..) | Comparison::Undefined => false,
            };
            is_separated = if self.is_access_node(node) {
                let inputs = self.mealy.inputs();
                inputs
                    .filter_map(|input| Some((input, self.find_child(node, input)?)))
                    .any(&mut differs)
            } else {
                self.iter_children(node).any(&mut differs)
            };
        }
        self.work += queue_index as u64;
        self.queue = queue;
        is_separated
    }

    /// Ensures that some test sends `word` at `node`, at the lowest cost found. Returns the node at
    /// the end of `word`.
    pub fn add_word(&mut self, node: u32, word: &[u32]) -> u32 {
        let (mut node, existing_length) = self.follow_word(node, word);
        self.work += word.len() as u64;
        if existing_length == word.len() {
            return node;
        }
        let (extension_point, distance) = self.find_extension_point(node);
        let test = if self.is_test_end(extension_point) {
            self.pop_test_end(extension_point)
        } else {
            self.extend_test_to_state(extension_point)
        };
        let inputs = &mut self.tests[test as usize];
        let start = inputs.len();
        let mut ancestor = node;
        for _ in 0..distance {
            inputs.push(self.nodes[ancestor as usize].input);
            ancestor = self.nodes[ancestor as usize].parent;
        }
        inputs[start..].reverse();
        inputs.extend(&word[existing_length..]);
        for &input in &word[existing_length..] {
            let new_node = PrefixNode::new(self.mealy.get_cell(self.get_state(node), input).target);
            let child = self.free_nodes.pop().unwrap_or(self.nodes.len() as u32);
            match self.nodes.get_mut(child as usize) {
                Some(slot) => *slot = new_node,
                None => self.nodes.push(new_node),
            }
            self.attach_child(node, input, child);
            node = child;
        }
        self.push_test_end(test, node);
        node
    }

    /// Marks the transition of `state` on `input` as verified, and merges its subtree into the
    /// access node of its target.
    pub fn merge_transition(&mut self, state: u32, input: u32) {
        let target = self.mealy.get_cell(state, input).target;
        let row = &self.edges[self.mealy.get_cell_index(state, 0)..][..self.mealy.input_count];
        if target != state && !row.contains(&target) {
            self.verified_predecessors[target as usize].push((state, input));
        }
        let subtree =
            std::mem::replace(&mut self.edges[self.mealy.get_cell_index(state, input)], target);
        let mut pending = vec![(subtree, target)];
        while let Some((from, into)) = pending.pop() {
            self.work += 1;
            while self.is_test_end(from) {
                let test = self.pop_test_end(from);
                self.push_test_end(test, into);
            }
            self.nodes[into as usize].is_identified |= self.nodes[from as usize].is_identified;
            let mut child = self.nodes[from as usize].first_child;
            while let Some(&PrefixNode { input, sibling, .. }) = self.nodes.get(child as usize) {
                match self.find_child(into, input) {
                    Some(existing) => pending.push((child, existing)),
                    None => self.attach_child(into, input, child),
                }
                if self.is_access_node(into) {
                    self.pending_transitions.push(self.mealy.get_cell_index(into, input));
                }
                child = sibling;
            }
            self.free_nodes.push(from);
        }
    }

    fn attach_child(&mut self, parent: u32, input: u32, child: u32) {
        let sibling = if self.is_access_node(parent) {
            self.edges[self.mealy.get_cell_index(parent, input)] = child;
            NONE
        } else {
            std::mem::replace(&mut self.nodes[parent as usize].first_child, child)
        };
        let node = &mut self.nodes[child as usize];
        (node.parent, node.input, node.sibling) = (parent, input, sibling);
    }

    fn push_test_end(&mut self, test: u32, node: u32) {
        self.next_test[test as usize] =
            std::mem::replace(&mut self.nodes[node as usize].first_test, test);
        if self.is_access_node(node) {
            self.idle_count += 1;
            self.idle_states.push(node);
        }
    }

    fn pop_test_end(&mut self, node: u32) -> u32 {
        let test = self.nodes[node as usize].first_test;
        self.nodes[node as usize].first_test = self.next_test[test as usize];
        self.idle_count -= usize::from(self.is_access_node(node));
        test
    }

    fn start_test(&mut self, state: u32) -> u32 {
        self.tests.push(self.access.build_sequence(state));
        self.next_test.push(NONE);
        self.tests.len() as u32 - 1
    }

    /// Returns a test that ends in state `goal`: an existing test extended by verified transitions,
    /// or a new test.
    fn extend_test_to_state(&mut self, goal: u32) -> u32 {
        let Some(mut state) = self.find_nearest_idle_state(goal) else {
            return self.start_test(goal);
        };
        let test = self.pop_test_end(state);
        while state != goal {
            let input = self.visits[state as usize].1;
            self.tests[test as usize].push(input);
            state = self.mealy.get_cell(state, input).target;
        }
        test
    }

    fn find_nearest_idle_state(&mut self, goal: u32) -> Option<u32> {
        let reset_cost = self.access.depth[goal as usize] + 1;
        let radius = ((reset_cost as f32 * (1.0 - self.minimum_saving)) as u32).min(reset_cost - 1);
        self.search_epoch += 1;
        self.visits[goal as usize].0 = self.search_epoch;
        self.queue.clear();
        self.queue.push((goal, 0));
        let mut remaining_steps = if self.idle_count > 0 { TRANSFER_STEP_LIMIT } else { 0 };
        for queue_index in 0.. {
            let &(state, distance) =
                self.queue.get(queue_index).filter(|entry| entry.1 < radius)?;
            for &(source, input) in &self.verified_predecessors[state as usize] {
                remaining_steps = remaining_steps.checked_sub(1)?;
                self.work += 1;
                if self.visits[source as usize].0 != self.search_epoch {
                    self.visits[source as usize] = (self.search_epoch, input);
                    if self.is_test_end(source) {
                        return Some(source);
                    }
                    self.queue.push((source, distance + 1));
                }
            }
        }
        None
    }
}
