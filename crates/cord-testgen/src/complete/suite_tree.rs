//! The W, Wp and HSI suites, which are enumerated and costed without being stored.
//!
//! Each suite is a prefix tree with three parts: the access sequences; from each of those, every
//! word up to the traversal bound of k + 1 inputs; and from every node so far, words that identify
//! its state. The tests are the leaves. W (Vasilevskii; Chow) uses the characterizing set
//! everywhere. Wp (Fujiwara and others) uses only the state's identification set at the bound. HSI
//! (Luo, Petrenko and Bochmann) uses harmonized identifiers everywhere.
//!
//! Proof of completeness: take a shortest word that fails after an access sequence. If it exceeded
//! the bound, its first k + 1 prefixes and the n access sequences would outnumber the system's
//! states, so two of them would reach the same state. The identifiers exclude that unless the two
//! also reach the same specification state, and then a shorter failing word exists.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Cost;
use super::counting::TraversalForest;
use super::mealy::Word;
use super::specification::MinimalSpecification;
use crate::Words;

#[derive(Clone)]
pub(super) struct SuiteTree {
    pub specification: Arc<MinimalSpecification>,
    pub identifiers: Arc<Identifiers>,
    pub traversal_bound: TraversalBound,
}

#[derive(Clone)]
pub(super) enum TraversalBound {
    /// A fixed number of inputs after an access sequence.
    Depth(u32),
    StateCounting(Arc<TraversalForest>),
}

/// State identifiers, stored as prefix trees.
#[derive(Default)]
pub(super) struct Identifiers {
    /// For each state, the root of the tree to use before the traversal bound.
    inner_roots: Vec<u32>,
    /// For each state, the root of the tree to use at the traversal bound.
    boundary_roots: Vec<u32>,
    /// The children of a node are contiguous.
    nodes: Vec<IdentifierNode>,
    /// Whether every word is allowed in every state, so that a tree's cost is independent of the
    /// state.
    is_fully_specified: bool,
    /// Whether, in addition, all states have the same tree.
    is_uniform: bool,
}

struct IdentifierNode {
    input: u32,
    children: Range<u32>,
    /// The cost of the subtree at this node.
    cost: Cost,
}

impl Identifiers {
    /// `common` is used for all states before the traversal bound, and `per_state` at the bound. If
    /// one is `None`, the other is used everywhere.
    pub fn new(
        specification: &MinimalSpecification,
        common: Option<&[Word]>,
        per_state: Option<&[Vec<Word>]>,
    ) -> Self {
        let mealy = &specification.mealy;
        let is_fully_specified = mealy.is_fully_specified();
        let mut trees = Self {
            is_fully_specified,
            is_uniform: is_fully_specified && per_state.is_none(),
            ..Self::default()
        };
        let common = common.map(|words| vec![trees.add_tree(words); mealy.state_count()]);
        let per_state =
            per_state.map(|family| family.iter().map(|words| trees.add_tree(words)).collect());
        trees.inner_roots = common.clone().or(per_state.clone()).unwrap_or_default();
        trees.boundary_roots = per_state.or(common).unwrap_or_default();
        trees
    }

    fn add_tree(&mut self, words: &[Word]) -> u32 {
        let mut words: Vec<&[u32]> = words.iter().map(Vec::as_slice).collect();
        words.sort_unstable();
        let root = self.nodes.len();
        self.nodes.push(IdentifierNode { input: 0, children: 0..0, cost: Cost::LEAF });
        // For each node, starting at `root`: the words that pass through it, and its depth.
        let mut spans = vec![(&words[..], 0)];
        let mut queue_index = 0;
        while let Some(&(words, depth)) = spans.get(queue_index) {
            let longer = &words[words.partition_point(|word| word.len() == depth)..];
            let start = self.nodes.len() as u32;
            for group in longer.chunk_by(|a, b| a[depth] == b[depth]) {
                self.nodes.push(IdentifierNode {
                    input: group[0][depth],
                    children: 0..0,
                    cost: Cost::LEAF,
                });
                spans.push((group, depth + 1));
            }
            self.nodes[root + queue_index].children = start..self.nodes.len() as u32;
            queue_index += 1;
        }
        for node in (root..self.nodes.len()).rev() {
            let child_costs =
                self.nodes[node].children.clone().map(|child| self.nodes[child as usize].cost);
            self.nodes[node].cost = child_costs.fold(Cost::default(), Cost::with_child).or_leaf();
        }
        root as u32
    }
}

/// A node of the suite's tree.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TreeNode {
    state: u32,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phase {
    Access,
    /// The number of remaining inputs, or a node of the traversal forest; 0 at the traversal bound.
    Traversal(u32),
    Identification,
}

/// An input to send, and the identifier node that it leads to, if any.
type Move = (u32, Option<u32>);

/// A stack frame of the depth-first traversal. `moves` is a range of a separate stack.
struct Frame {
    tree_node: TreeNode,
    moves: Range<usize>,
    start: usize,
}

impl SuiteTree {
    /// Pushes the moves of `tree_node`, which is reached by the range `incoming_moves` of `moves`.
    fn expand_node(
        &self,
        tree_node: TreeNode,
        incoming_moves: Range<usize>,
        moves: &mut Vec<Move>,
    ) -> Frame {
        let (mealy, trees) = (&self.specification.mealy, &*self.identifiers);
        let start = moves.len();
        let push_children = |node: u32, moves: &mut Vec<Move>| {
            let children = trees.nodes[node as usize].children.clone();
            let child_moves =
                children.map(|child| (trees.nodes[child as usize].input, Some(child)));
            moves.extend(child_moves.filter(|step| {
                trees.is_fully_specified || mealy.is_defined(tree_node.state, step.0)
            }));
        };
        for index in incoming_moves {
            if let Some(node) = moves[index].1 {
                push_children(node, moves);
            }
        }
        match tree_node.phase {
            Phase::Identification => {}
            Phase::Traversal(0) => {
                push_children(trees.boundary_roots[tree_node.state as usize], moves)
            }
            Phase::Access | Phase::Traversal(_) => {
                push_children(trees.inner_roots[tree_node.state as usize], moves);
                moves.extend(mealy.iter_defined_inputs(tree_node.state).map(|input| (input, None)));
            }
        }
        moves[start..].sort_unstable();
        Frame { tree_node, moves: start..moves.len(), start }
    }

    /// Consumes the next input of `frame`. Returns the input, the child node, and the range of
    /// moves with that input.
    fn advance_frame(
        &self,
        frame: &mut Frame,
        moves: &[Move],
    ) -> Option<(u32, TreeNode, Range<usize>)> {
        let remaining_moves = &moves[frame.moves.clone()];
        let input = remaining_moves.first()?.0;
        let count = remaining_moves.iter().take_while(|step| step.0 == input).count();
        frame.moves.start += count;

        let TreeNode { state, phase } = frame.tree_node;
        let MinimalSpecification { mealy, access, .. } = &*self.specification;
        let next_phase = |node: u32| match &self.traversal_bound {
            TraversalBound::Depth(_) => Phase::Traversal(node - 1),
            TraversalBound::StateCounting(forest) => {
                Phase::Traversal(*forest.get(&(node, input)).unwrap_or(&0))
            }
        };
        let is_past_bound = matches!(phase, Phase::Traversal(0) | Phase::Identification);
        // Past the bound nothing depends on the state, and looking it up would cause a cache miss.
        let is_state_unused = is_past_bound && self.identifiers.is_fully_specified;
        let target = if is_state_unused { 0 } else { mealy.get_cell(state, input).target };
        let phase = match (phase, &self.traversal_bound) {
            (Phase::Traversal(0) | Phase::Identification, _) => Phase::Identification,
            (Phase::Traversal(node), _) => next_phase(node),
            _ if access.parent[target as usize] == Some((state, input)) => Phase::Access,
            (Phase::Access, TraversalBound::Depth(depth)) => next_phase(*depth),
            (Phase::Access, TraversalBound::StateCounting(_)) => next_phase(state + 1),
        };
        Some((
            input,
            TreeNode { state: target, phase },
            frame.moves.start - count..frame.moves.start,
        ))
    }

    /// Computes the exact cost of the suite. The costs of identical subtrees are memoized.
    pub fn compute_cost(&self) -> Cost {
        let mut cost_cache: FxHashMap<(TreeNode, Vec<Move>), Cost> = FxHashMap::default();
        let mut moves = Vec::new();
        let root = self.expand_node(TreeNode { state: 0, phase: Phase::Access }, 0..0, &mut moves);
        let mut path = vec![(root, None, Cost::default())];
        let mut total = Cost::default();
        while let Some((frame, key, cost)) = path.last_mut() {
            let Some((_, tree_node, incoming_moves)) = self.advance_frame(frame, &moves) else {
                total = cost.or_leaf();
                cost_cache.extend(key.take().map(|key| (key, total)));
                moves.truncate(frame.start);
                path.pop();
                if let Some((.., cost)) = path.last_mut() {
                    *cost = cost.with_child(total);
                }
                continue;
            };
            let is_fully_specified = self.identifiers.is_fully_specified;
            let mut key = None;
            let cached_cost = match (tree_node.phase, &moves[incoming_moves.clone()]) {
                (Phase::Identification, &[(_, Some(node))]) if is_fully_specified => {
                    Some(self.identifiers.nodes[node as usize].cost)
                }
                (Phase::Traversal(0), &[(_, None)]) if is_fully_specified => {
                    let node = self.identifiers.boundary_roots[tree_node.state as usize];
                    Some(self.identifiers.nodes[node as usize].cost)
                }
                (Phase::Traversal(_), incoming_moves) => {
                    let nodes = incoming_moves.iter().map(|&(_, node)| (0, node)).collect();
                    let state = if self.identifiers.is_uniform { 0 } else { tree_node.state };
                    cost_cache.get(key.insert((TreeNode { state, ..tree_node }, nodes))).copied()
                }
                _ => None,
            };
            match cached_cost {
                Some(subtree_cost) => *cost = cost.with_child(subtree_cost),
                None => path.push((
                    self.expand_node(tree_node, incoming_moves, &mut moves),
                    key,
                    Cost::default(),
                )),
            }
        }
        total
    }
}

impl Words for SuiteTree {
    fn for_each(&self, visit: &mut dyn FnMut(&[u32])) {
        let mut moves = Vec::new();
        let mut word = Word::new();
        let mut path =
            vec![self.expand_node(TreeNode { state: 0, phase: Phase::Access }, 0..0, &mut moves)];
        while let Some(frame) = path.last_mut() {
            let Some((input, tree_node, incoming_moves)) = self.advance_frame(frame, &moves) else {
                moves.truncate(frame.start);
                path.pop();
                word.pop();
                continue;
            };
            word.push(input);
            let frame = self.expand_node(tree_node, incoming_moves, &mut moves);
            if frame.moves.is_empty() {
                visit(&word);
            }
            path.push(frame);
        }
    }
}
