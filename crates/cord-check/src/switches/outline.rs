//! The parts of a machine's body that read switches.

use std::collections::BTreeMap;

use cord_model::ir::{Construct, Machine, MachineId, Program, TypedBehaviorKind};
use cord_model::switches::{Group, SwitchValue, Switches};

/// Covers one machine's own body, without the bodies of the machines that it uses.
pub(super) struct Outline<'a> {
    pub machine: &'a Machine,
    pub constructs: Vec<(&'a Construct, &'a Switches)>,
    /// The groups of its `model program` and `import` constructs, which read all their switches.
    pub leaf_groups: Vec<Group>,
    /// Whether an on-the-fly test has to explore a part of it in full.
    pub has_subgraph: bool,
    used_machines: Vec<MachineId>,
}

impl<'a> Outline<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let mut outline = Self {
            machine,
            constructs: Vec::new(),
            leaf_groups: Vec::new(),
            has_subgraph: false,
            used_machines: Vec::new(),
        };
        let mut pending: Vec<_> = machine.body.iter().collect();
        while let Some(behavior) = pending.pop() {
            match &behavior.kind {
                TypedBehaviorKind::Action(_)
                | TypedBehaviorKind::AnyStep
                | TypedBehaviorKind::AnySequence
                | TypedBehaviorKind::Except(_) => {}
                TypedBehaviorKind::Machine(used, _) => outline.used_machines.push(*used),
                TypedBehaviorKind::Sequence(parts) | TypedBehaviorKind::Union(parts) => {
                    pending.extend(parts)
                }
                TypedBehaviorKind::Permutation(left, right)
                | TypedBehaviorKind::Parallel(_, left, right) => {
                    pending.extend([&**left, right]);
                }
                TypedBehaviorKind::Repeat { body, .. }
                | TypedBehaviorKind::Let { body, .. }
                | TypedBehaviorKind::Bind(_, body)
                | TypedBehaviorKind::Preconstraint(_, body)
                | TypedBehaviorKind::Postconstraint(body, _) => pending.push(body),
                TypedBehaviorKind::Hide { body, .. } => {
                    outline.has_subgraph = true;
                    pending.push(body);
                }
                TypedBehaviorKind::Table(_) => outline.has_subgraph = true,
                TypedBehaviorKind::ModelProgram { .. } => {
                    outline.leaf_groups.push(Group::ModelProgram)
                }
                TypedBehaviorKind::Import { .. } => {
                    outline.has_subgraph = true;
                    outline.leaf_groups.push(Group::Import);
                }
                TypedBehaviorKind::Construct { construct, switches, body } => {
                    outline.add_construct(construct, switches);
                    pending.push(body);
                }
            }
        }
        outline
    }

    fn add_construct(&mut self, construct: &'a Construct, switches: &'a Switches) {
        self.has_subgraph |= !matches!(construct, Construct::TestCases);
        self.constructs.push((construct, switches));
        for (_, entry) in switches.iter() {
            if let SwitchValue::Machine(used) = entry.value {
                self.used_machines.push(used);
            }
        }
    }
}

/// Returns the outlines of `roots` and of all machines that they use, directly or not.
pub(super) fn outline_used_machines<'a>(
    program: &'a Program,
    roots: &[MachineId],
) -> BTreeMap<MachineId, Outline<'a>> {
    let (mut outlines, mut pending) = (BTreeMap::new(), roots.to_vec());
    while let Some(id) = pending.pop() {
        outlines.entry(id).or_insert_with(|| {
            let outline = Outline::new(&program.machines[id]);
            pending.extend(&outline.used_machines);
            outline
        });
    }
    outlines
}
