//! The dependency graph of declarations, so that an error invalidates only its dependents.

use cord_model::{Diagnostic, Id, Span};
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;

cord_model::define_id! {
    /// A declaration, or one rule of a model.
    pub struct UnitId(usize);
}

#[derive(Clone, Debug, Default)]
pub struct Units {
    units: Vec<Unit>,
    pub diagnostics: Vec<(UnitId, Diagnostic)>,
}

#[derive(Clone, Debug)]
struct Unit {
    span: Span,
    uses: Vec<UnitId>,
}

impl Units {
    pub fn add_unit(&mut self, span: Span) -> UnitId {
        self.units.push(Unit { span, uses: Vec::new() });
        UnitId(self.units.len() - 1)
    }

    pub fn get_span(&self, unit: UnitId) -> Span {
        self.units[unit].span
    }

    pub fn add_dependency(&mut self, user: UnitId, used: UnitId) {
        let uses = &mut self.units[user].uses;
        if user != used && uses.last() != Some(&used) {
            uses.push(used);
        }
    }

    /// For each unit, whether it or a transitive dependency has an error.
    pub fn find_unsound(&self) -> Vec<bool> {
        let errors = self.diagnostics.iter().filter(|(_, diagnostic)| diagnostic.is_error());
        let mut users = vec![Vec::new(); self.units.len()];
        for (user, unit) in self.units.iter().enumerate() {
            unit.uses.iter().for_each(|&used| users[used].push(UnitId(user)));
        }
        find_reachable(users.len(), errors.map(|&(unit, _)| unit), |unit| &users[unit])
    }

    /// For each unit, whether one of `roots` uses it, directly or not.
    pub fn find_used(&self, roots: impl IntoIterator<Item = UnitId>) -> Vec<bool> {
        find_reachable(self.units.len(), roots, |unit| &self.units[unit].uses)
    }

    pub fn collect_diagnostics(&self, root: UnitId) -> FxHashSet<&Diagnostic> {
        let used = self.find_used([root]);
        self.diagnostics.iter().filter(|(unit, _)| used[*unit]).map(|(_, found)| found).collect()
    }
}

/// For each of `count` nodes, whether it is reachable from `roots`.
pub fn find_reachable<'a, I: Id + 'a>(
    count: usize,
    roots: impl IntoIterator<Item = I>,
    next: impl Fn(I) -> &'a [I],
) -> Vec<bool> {
    let mut seen = vec![false; count];
    let mut pending: Vec<I> = roots.into_iter().collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut seen[node.index()], true) {
            pending.extend(next(node));
        }
    }
    seen
}

/// The strongly connected components, in reverse topological order.
pub fn find_components<I: Id>(count: usize, edges: impl Iterator<Item = (I, I)>) -> Vec<Vec<I>> {
    let mut graph = petgraph::Graph::<(), ()>::new();
    let nodes: Vec<_> = (0..count).map(|_| graph.add_node(())).collect();
    graph.extend_with_edges(edges.map(|(from, to)| (nodes[from.index()], nodes[to.index()])));
    let indices = |group: Vec<NodeIndex>| {
        let mut group: Vec<I> = group.into_iter().map(|node| I::new(node.index())).collect();
        group.sort_unstable();
        group
    };
    petgraph::algo::kosaraju_scc(&graph).into_iter().map(indices).collect()
}
