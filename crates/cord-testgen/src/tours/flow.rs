//! Uncapacitated minimum-cost flow, by the primal-dual method (Ford and Fulkerson, 1957).
//!
//! Each phase updates the node potentials so that shortest paths have reduced cost zero, then sends
//! a maximum flow over these admissible arcs by push-relabel (Goldberg and Tarjan, 1988).
//! Potentials are updated alternately from the excess nodes and from the deficit nodes: from one
//! side alone, a long chain of states takes one phase per state.

use std::collections::VecDeque;

use cord_graph::Groups;

use super::queue::BucketQueue;

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub from: u32,
    pub to: u32,
    pub cost: u32,
}

/// Returns the index and the flow of each arc with positive flow, sorted by index. `supply` must
/// sum to zero, and the nodes that have arcs must be strongly connected.
pub(super) fn compute_min_cost_flow(arcs: &[Arc], mut supply: Vec<i64>) -> Vec<(usize, u64)> {
    let node_count = supply.len();
    let (forward, backward) = rayon::join(
        || Groups::new(node_count, arcs.iter().map(|arc| (arc.from, (arc.to, arc.cost)))),
        || Groups::new(node_count, arcs.iter().map(|arc| (arc.to, (arc.from, arc.cost)))),
    );
    let mut potentials = vec![0i64; node_count];
    let mut flows: Vec<(usize, u64)> = Vec::new();
    let mut is_forward = true;
    while supply.iter().any(|&amount| amount != 0) {
        let (neighbors, sign) = if is_forward { (&forward, 1) } else { (&backward, -1) };
        // An arc with flow has a reverse residual arc of negated cost.
        let residual_arcs = flows.iter().map(|&(index, _)| {
            let Arc { from, to, cost } = arcs[index];
            if is_forward { (to, (from, cost)) } else { (from, (to, cost)) }
        });
        update_potentials(
            &mut potentials,
            &supply,
            sign,
            neighbors,
            &Groups::new(node_count, residual_arcs),
        );

        let is_admissible = |arc: &Arc| {
            potentials[arc.from as usize] + i64::from(arc.cost) == potentials[arc.to as usize]
        };
        let mut previous_flows = flows.iter().peekable();
        let admissible = arcs.iter().enumerate().filter(|(_, arc)| is_admissible(arc));
        let admissible = admissible.map(|(index, _)| {
            previous_flows.next_if(|flow| flow.0 == index).copied().unwrap_or((index, 0))
        });
        let mut admissible: Vec<_> = admissible.collect();
        AdmissibleNetwork::new(arcs, &mut admissible, &mut supply).push_max_flow();
        admissible.retain(|&(_, amount)| amount > 0);
        flows = admissible;
        is_forward = !is_forward;
    }
    flows
}

/// Updates `potentials` by Dijkstra's algorithm on reduced costs, from the nodes whose `supply` has
/// the given `sign`.
fn update_potentials(
    potentials: &mut [i64],
    supply: &[i64],
    sign: i64,
    neighbors: &Groups<u32, (u32, u32)>,
    residual_arcs: &Groups<u32, (u32, u32)>,
) {
    let mut distances = vec![i64::MAX; potentials.len()];
    let mut queue = BucketQueue::new();
    for node in (0..potentials.len()).filter(|&node| supply[node].signum() == sign) {
        distances[node] = sign * potentials[node];
        queue.push(0, node as u32);
    }
    // Most nodes are reached over an admissible arc, and bypass the priority queue.
    let (mut frontier, mut distance) = (VecDeque::new(), 0);
    while let Some(node) = frontier.pop_front().or_else(|| {
        let (next_distance, node) = queue.pop()?;
        distance = next_distance;
        Some(node)
    }) {
        let node_distance = distances[node as usize];
        if node_distance - sign * potentials[node as usize] != distance {
            continue;
        }
        let mut relax = |neighbor: u32, new_distance: i64| {
            if new_distance < distances[neighbor as usize] {
                distances[neighbor as usize] = new_distance;
                match new_distance - sign * potentials[neighbor as usize] {
                    reduced if reduced == distance => frontier.push_back(neighbor),
                    reduced => queue.push(reduced, neighbor),
                }
            }
        };
        neighbors
            .get(node)
            .iter()
            .for_each(|&(neighbor, cost)| relax(neighbor, node_distance + i64::from(cost)));
        residual_arcs
            .get(node)
            .iter()
            .for_each(|&(neighbor, cost)| relax(neighbor, node_distance - i64::from(cost)));
    }
    for (potential, new_potential) in
        potentials.iter_mut().zip(distances).filter(|(_, new_potential)| *new_potential != i64::MAX)
    {
        *potential = sign * new_potential;
    }
}

/// The push-relabel state for the admissible arcs of one phase.
struct AdmissibleNetwork<'a> {
    flows: &'a mut [(usize, u64)],
    supply: &'a mut [i64],
    /// For each node, its residual arcs: the neighbor, and twice the index into `flows`, plus one
    /// for a reverse arc.
    links: Groups<u32, (u32, u32)>,
    /// For each node, a lower bound on its distance to a deficit node.
    heights: Vec<u32>,
}

const UNREACHABLE: u32 = u32::MAX;
/// The number of pushes and arc scans per node between two global relabelings.
const GLOBAL_RELABEL_INTERVAL: usize = 2;

impl<'a> AdmissibleNetwork<'a> {
    fn new(arcs: &[Arc], flows: &'a mut [(usize, u64)], supply: &'a mut [i64]) -> Self {
        let links = flows.iter().zip(0..).flat_map(|(&(index, _), flow_index)| {
            let Arc { from, to, .. } = arcs[index];
            [(from, (to, 2 * flow_index)), (to, (from, 2 * flow_index + 1))]
        });
        let links = Groups::new(supply.len(), links);
        Self { heights: vec![0; supply.len()], flows, supply, links }
    }

    /// Pushes excess until no excess node can reach a deficit node.
    fn push_max_flow(&mut self) {
        let mut cursors = vec![0u32; self.supply.len()];
        loop {
            let order = self.relabel_globally();
            let max_height = order.last().map_or(0, |&node| self.heights[node as usize]);
            let mut active = vec![Vec::new(); max_height as usize + 1];
            let excess_nodes = order.iter().filter(|&&node| self.supply[node as usize] > 0);
            excess_nodes.for_each(|&node| active[self.heights[node as usize] as usize].push(node));
            if active.iter().all(Vec::is_empty) {
                return;
            }
            order.iter().for_each(|&node| cursors[node as usize] = 0);
            // Nodes are discharged highest first, so excesses merge. Heights become stale as
            // deficits are filled, so a global relabeling is eventually cheaper than continuing.
            let mut work = 0;
            while work < GLOBAL_RELABEL_INTERVAL * order.len() && !active.iter().all(Vec::is_empty)
            {
                work += active.len();
                for height in (0..active.len()).rev() {
                    for node in std::mem::take(&mut active[height]) {
                        let cursor = &mut cursors[node as usize];
                        work += 1;
                        while !self.discharge_node(node, cursor, &mut active) {
                            work += self.links.get(node).len();
                            *cursor = 0;
                            if !self.relabel_node(node, &mut active) {
                                break;
                            }
                        }
                    }
                }
            }
        }
    }

    /// Recomputes all heights by a backward breadth-first search from the deficit nodes. Returns
    /// the nodes reached, lowest first.
    fn relabel_globally(&mut self) -> Vec<u32> {
        self.heights.fill(UNREACHABLE);
        let mut order: Vec<_> =
            (0..self.supply.len() as u32).filter(|&node| self.supply[node as usize] < 0).collect();
        order.iter().for_each(|&node| self.heights[node as usize] = 0);
        let mut queue_index = 0;
        while let Some(&node) = order.get(queue_index) {
            queue_index += 1;
            for &(neighbor, link) in self.links.get(node) {
                if self.heights[neighbor as usize] == UNREACHABLE
                    && self.get_residual_capacity(link ^ 1) > 0
                {
                    self.heights[neighbor as usize] = self.heights[node as usize] + 1;
                    order.push(neighbor);
                }
            }
        }
        order
    }

    /// Pushes the excess of `node` to lower neighbors. Returns whether no excess remains.
    fn discharge_node(&mut self, node: u32, cursor: &mut u32, active: &mut [Vec<u32>]) -> bool {
        let Some(target_height) = self.heights[node as usize].checked_sub(1) else { return false };
        while let Some(&(neighbor, link)) = self.links.get(node).get(*cursor as usize) {
            if self.heights[neighbor as usize] == target_height
                && self.get_residual_capacity(link) > 0
            {
                let amount =
                    self.get_residual_capacity(link).min(self.supply[node as usize] as u64);
                let flow = &mut self.flows[link as usize / 2].1;
                *flow = if link.is_multiple_of(2) { *flow + amount } else { *flow - amount };
                self.supply[node as usize] -= amount as i64;
                let old_supply = self.supply[neighbor as usize];
                self.supply[neighbor as usize] += amount as i64;
                if old_supply <= 0 && self.supply[neighbor as usize] > 0 {
                    active[target_height as usize].push(neighbor);
                }
                if self.supply[node as usize] == 0 {
                    return true;
                }
            }
            *cursor += 1;
        }
        false
    }

    /// Raises `node` above its lowest residual neighbor. Returns whether it has such a neighbor.
    fn relabel_node(&mut self, node: u32, active: &mut Vec<Vec<u32>>) -> bool {
        let residual_links =
            self.links.get(node).iter().filter(|&&(_, link)| self.get_residual_capacity(link) > 0);
        let lowest = residual_links
            .map(|&(neighbor, _)| self.heights[neighbor as usize])
            .min()
            .unwrap_or(UNREACHABLE);
        self.heights[node as usize] = lowest.saturating_add(1);
        if lowest != UNREACHABLE && active.len() <= lowest as usize {
            active.resize(lowest as usize + 1, Vec::new());
        }
        lowest != UNREACHABLE
    }

    #[inline]
    fn get_residual_capacity(&self, link: u32) -> u64 {
        if link.is_multiple_of(2) { u64::MAX } else { self.flows[link as usize / 2].1 }
    }
}
