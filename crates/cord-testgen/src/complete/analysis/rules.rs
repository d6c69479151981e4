//! Checks the rules of each action as a decision table, for inputs with no rule and inputs with
//! conflicting rules.

use cord_model::{ActionId, Graph, Label, Type, Value};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Finding;
use crate::io_machine::{IoMachine, is_exact};

/// The maximum number of argument combinations that are checked for one action.
const MAX_COMBINATIONS: usize = 1_000_000;

/// For each action whose config declares domains, the argument lists that they allow. A graph does
/// not contain the lists that no rule accepts.
pub type ArgumentDomains = FxHashMap<ActionId, Vec<Vec<Value>>>;

pub(super) fn analyze_rules(
    graph: &Graph,
    machine: &IoMachine,
    is_reached: &[bool],
    domains: &ArgumentDomains,
) -> Vec<Finding> {
    let states = || machine.states().filter(|&state| is_reached[state as usize]);
    let mut findings = Vec::new();

    let inputs = 0..machine.inputs.len() as u32;
    let is_fully_explored = |&state: &u32| !graph.flags(machine.origin[state as usize]).bound;
    let unspecified = states().filter(is_fully_explored).cartesian_product(inputs);
    let unspecified =
        unspecified.filter(|&(state, input)| machine.get_transitions_on(state, input).is_empty());
    findings.push(Finding::from_items("holes", unspecified, |(state, input)| {
        let input = machine.format_input(graph, input);
        format!("{} has no step for {input}", machine.get_state_name(graph, state))
    }));

    let mut unmatched_arguments = Vec::new();
    for (id, action) in (0..).map(ActionId).zip(graph.actions.iter()) {
        let labels = machine.inputs.iter().map(|&label| graph.label(label));
        let used_arguments =
            labels.filter(|label| label.action == id).map(|label| &label.arguments);
        let used_arguments: FxHashSet<&Vec<Value>> = used_arguments.collect();
        if let Some(rows) = domains.get(&id) {
            let missing =
                rows.iter().filter(|row| row.iter().all(is_exact) && !used_arguments.contains(row));
            unmatched_arguments.extend(missing.map(|row| (id, action, row.clone())));
            continue;
        }
        if used_arguments.is_empty() || !used_arguments.iter().copied().flatten().all(is_exact) {
            continue;
        }
        let columns = action.inputs().enumerate().map(|(position, parameter)| {
            let used = used_arguments.iter().map(|arguments| arguments[position].clone()).sorted();
            enumerate_type_values(&parameter.ty).into_iter().chain(used).unique().collect_vec()
        });
        let columns = columns.collect_vec();
        let size = columns.iter().fold(1, |size, column| column.len().saturating_mul(size));
        if size > MAX_COMBINATIONS {
            findings.push(Finding::new(format!(
                "`{}` has more than {MAX_COMBINATIONS} argument combinations, so they are not checked",
                action.name
            )));
            continue;
        }
        let rows = columns.into_iter().multi_cartesian_product();
        unmatched_arguments
            .extend(rows.filter(|row| !used_arguments.contains(row)).map(|row| (id, action, row)));
    }
    findings.push(Finding::from_items(
        "argument combinations with no rule in any state",
        unmatched_arguments.into_iter(),
        |(id, action, arguments)| Label::new(id, arguments).format_input(action),
    ));

    let choices = states().flat_map(|state| {
        let transitions = machine.get_transitions(state).chunk_by(|a, b| a.input == b.input);
        transitions.map(move |transitions| (state, transitions))
    });
    let overlaps = choices.filter(|(_, transitions)| {
        !transitions.iter().map(|transition| &graph.label(transition.label).source).all_equal()
    });
    findings.push(Finding::from_items(
        "overlaps of conflicting rules",
        overlaps,
        |(state, transitions)| {
            let mut outcomes = transitions.iter().map(|transition| {
                let output = machine.outputs[transition.output as usize]
                    .format_response(graph, transition.label);
                let source = graph
                    .label(transition.label)
                    .source
                    .iter()
                    .map(|location| format!(" ({location})"))
                    .join("");
                format!("{output} => {}{source}", machine.get_state_name(graph, transition.target))
            });
            format!("{}: {}", machine.get_state_name(graph, state), outcomes.join(" or "))
        },
    ));
    findings
}

/// Returns all values of `ty` if it needs no declared domain, and otherwise none.
fn enumerate_type_values(ty: &Type) -> Vec<Value> {
    match ty {
        Type::Bool => vec![Value::Bool(false), Value::Bool(true)],
        Type::Enum(declared) if !declared.has_payloads() => {
            declared.members.iter().map(|member| member.to_value(Vec::new())).collect()
        }
        _ => Vec::new(),
    }
}
