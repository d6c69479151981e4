//! Finds the equivalent states, and a shortest separating word for all other pairs, in O(mn log n).
//!
//! This is Hopcroft's partition refinement with its history kept as a splitting tree, after
//! Smetsers, Moerman and Jansen, "Minimal separating sequences for all pairs of states". An inner
//! node has a word whose last output differs between its children. If input `a` takes the states of
//! a leaf into several children of a node with word `w`, the leaf is split by `a w`. Splitters are
//! processed in FIFO order, which keeps words shortest, and their largest child is never scanned.
//!
//! An undefined input is treated as an additional output.

use std::ops::Range;

use super::mealy::{Mealy, Predecessors};

pub(super) struct SplittingTree {
    nodes: Vec<SplittingNode>,
    /// The states, ordered so that those of each node are contiguous.
    order: Vec<u32>,
    position: Vec<u32>,
    /// For each state, its block. Equivalent states have the same block.
    pub block: Vec<u32>,
    /// For each block, its leaf. The unmarked states of a split keep their block, so they need no
    /// update.
    leaves: Vec<u32>,
}

struct SplittingNode {
    span: Range<u32>,
    parent: u32,
    children: Range<u32>,
    input: u32,
    /// The node whose word follows `input`.
    suffix_node: Option<u32>,
}

impl SplittingNode {
    fn leaf(span: Range<u32>, parent: u32) -> Self {
        Self { span, parent, children: 0..0, input: 0, suffix_node: None }
    }
}

impl SplittingTree {
    pub fn new(mealy: &Mealy) -> Self {
        let mut tree = Self {
            nodes: vec![SplittingNode::leaf(mealy.states(), 0)],
            order: mealy.states().collect(),
            position: mealy.states().collect(),
            block: vec![0; mealy.state_count()],
            leaves: vec![0],
        };
        let mut splitters = Vec::new();
        let mut marks = Vec::new();
        for input in mealy.inputs() {
            marks.clear();
            marks.extend(mealy.states().filter_map(|state| {
                let leaf = tree.get_leaf(state);
                let first = tree.order[tree.nodes[leaf as usize].span.start as usize];
                let output = mealy.get_cell(state, input).output;
                (output != mealy.get_cell(first, input).output).then_some((leaf, output, state))
            }));
            tree.split_leaves(&mut marks, input, None, &mut splitters);
        }

        let predecessors = Predecessors::new(mealy);
        let mut incoming = Vec::new();
        let mut queue_index = 0;
        while queue_index < splitters.len() && tree.block_count() < mealy.state_count() {
            let splitter = splitters[queue_index];
            queue_index += 1;
            let children = tree.nodes[splitter as usize].children.clone();
            let span = |child: u32| tree.nodes[child as usize].span.clone();
            let largest = children.clone().max_by_key(|&child| span(child).len());
            incoming.clear();
            for child in children.filter(|&child| Some(child) != largest) {
                let entries = span(child)
                    .flat_map(|position| predecessors.get_incoming(tree.order[position as usize]));
                let splittable =
                    entries.filter(|(_, source)| span(tree.get_leaf(*source)).len() > 1);
                incoming.extend(splittable.map(|&(input, source)| (input, child, source)));
            }
            incoming.sort_unstable_by_key(|&(input, ..)| input);
            for group in incoming.chunk_by(|a, b| a.0 == b.0) {
                marks.clear();
                let mark =
                    |&(_, child, state): &(u32, u32, u32)| (tree.get_leaf(state), child, state);
                marks.extend(group.iter().map(mark));
                tree.split_leaves(&mut marks, group[0].0, Some(splitter), &mut splitters);
            }
        }
        tree
    }

    pub fn block_count(&self) -> usize {
        self.leaves.len()
    }

    /// Returns a shortest word that splits `states`, or an empty word if they are equivalent. The
    /// states differ only in the last output.
    pub fn iter_splitting_word<I: Iterator<Item = u32>>(
        &self,
        states: I,
    ) -> impl Iterator<Item = u32> + use<'_, I> {
        let (first, last) = states
            .map(|state| self.position[state as usize])
            .fold((u32::MAX, 0), |(first, last), position| {
                (first.min(position), last.max(position))
            });
        let mut node = &self.nodes[self.get_leaf(self.order[first as usize]) as usize];
        while node.span.end <= last {
            node = &self.nodes[node.parent as usize];
        }
        let start = Some(node).filter(|node| !node.children.is_empty());
        std::iter::successors(start, |node| {
            node.suffix_node.map(|suffix_node| &self.nodes[suffix_node as usize])
        })
        .map(|node| node.input)
    }

    fn get_leaf(&self, state: u32) -> u32 {
        self.leaves[self.block[state as usize] as usize]
    }

    /// Splits leaves by the keys in `marks`, whose entries are (leaf, key, state). Unmarked states
    /// stay together.
    fn split_leaves(
        &mut self,
        marks: &mut [(u32, u32, u32)],
        input: u32,
        suffix_node: Option<u32>,
        splitters: &mut Vec<u32>,
    ) {
        marks.sort_unstable();
        for marks in marks.chunk_by(|a, b| a.0 == b.0) {
            let parent = marks[0].0;
            let span = self.nodes[parent as usize].span.clone();
            let block = self.block[marks[0].2 as usize];
            if marks.len() == span.len() && marks[0].1 == marks[marks.len() - 1].1 {
                continue;
            }
            let first_child = self.nodes.len() as u32;
            let mut end = span.start;
            for group in marks.chunk_by(|a, b| a.1 == b.1) {
                let start = end;
                for &(.., state) in group {
                    let (from, other) = (self.position[state as usize], self.order[end as usize]);
                    self.order.swap(from as usize, end as usize);
                    self.position.swap(state as usize, other as usize);
                    end += 1;
                }
                if end == span.end {
                    end = start;
                    break;
                }
                group
                    .iter()
                    .for_each(|&(.., state)| self.block[state as usize] = self.leaves.len() as u32);
                self.leaves.push(self.nodes.len() as u32);
                self.nodes.push(SplittingNode::leaf(start..end, parent));
            }
            self.leaves[block as usize] = self.nodes.len() as u32;
            self.nodes.push(SplittingNode::leaf(end..span.end, parent));
            let children = first_child..self.nodes.len() as u32;
            let node = &mut self.nodes[parent as usize];
            (node.children, node.input, node.suffix_node) = (children, input, suffix_node);
            splitters.push(parent);
        }
    }
}
