//! Checks the graph of references between machines.

use cord_model::ir::{Machine, MachineId};
use cord_model::{Diagnostic, Span};

use crate::namespace::Namespace;
use crate::reporter::{Report, Reporter};
use crate::units::find_components;

/// The maximum length of a chain of machine invocations.
const MAX_INVOCATION_DEPTH: usize = 128;

/// An invocation of `machine`, or its name in a switch of a construct.
pub(super) struct MachineUse {
    pub machine: MachineId,
    pub span: Span,
    pub is_invocation: bool,
}

/// Reports recursion and excessive depth, and propagates `holds_test_cases` to invoking
/// machines.
pub(super) fn check_machine_uses(
    machines: &mut [Machine],
    uses: &[Vec<MachineUse>],
    names: &Namespace,
    reporter: &mut Reporter,
) {
    let edges = uses
        .iter()
        .enumerate()
        .flat_map(|(id, uses)| uses.iter().map(move |edge| (MachineId(id), edge.machine)));
    let mut depths = vec![0; uses.len()];
    for group in find_components(uses.len(), edges) {
        let first = group[0];
        reporter.unit = names.entries[first].unit;
        let holds =
            |edge: &MachineUse| edge.is_invocation && machines[edge.machine].holds_test_cases;
        machines[first].holds_test_cases |= uses[first].iter().any(holds);
        depths[first] = uses[first].iter().map(|edge| depths[edge.machine] + 1).max().unwrap_or(0);

        let Machine { name, span, .. } = &machines[first];
        let find_cycle_edge = |&id: &MachineId| {
            Some((id, uses[id].iter().find(|edge| group.binary_search(&edge.machine).is_ok())?))
        };
        let mut cycle_edges = group.iter().filter_map(find_cycle_edge);
        if let Some((_, back_edge)) = cycle_edges.next() {
            let mut cycle =
                Diagnostic::error(back_edge.span, format!("machine `{name}` is recursive"));
            for (user, used) in cycle_edges.take(8) {
                let (user, name) = (&machines[user].name, &machines[used.machine].name);
                cycle = cycle.with_related(used.span, format!("`{user}` uses `{name}`"));
            }
            reporter.report_diagnostic(
                cycle.with_hint("machines are expanded in place; repeat with `*`, `+` or `states`"),
            );
        } else if depths[first] == MAX_INVOCATION_DEPTH + 1 {
            let message =
                format!("machines invoke each other more than {MAX_INVOCATION_DEPTH} deep");
            let error = Diagnostic::error(*span, message);
            reporter.report_diagnostic(error);
        }
    }
}
