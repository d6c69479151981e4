//! Determines the trait bounds of the concrete type behind each handle type. Fewer bounds allow
//! more types.

use std::collections::{BTreeMap, HashMap, HashSet};

use cord_model::{Action, ActionId, ActionKind, Graph, Label, LabelId, Mode, StateId, Type, Value};
use cord_runtime::convert::handles_in;
use itertools::Itertools;

/// The usage of each handle type.
pub type HandleUsages = HashMap<Type, HandleUsage>;

#[derive(Clone, Default)]
pub struct HandleUsage {
    /// Whether the system may output a handle that the test already has, which must then be
    /// compared.
    pub needs_equality: bool,
    /// Whether one call may borrow the same handle twice.
    pub needs_clone: bool,
    /// The actions that output a handle in some step.
    pub output_by: HashSet<ActionId>,
}

/// Adds the handle usage in `graph` to `usages`.
pub fn collect_handle_usages(graph: &Graph, usages: &mut HandleUsages) {
    // The types of each handle that is output without being fresh.
    let mut non_fresh_handles: BTreeMap<&Value, Vec<Type>> = BTreeMap::new();
    let mut output_handles: Vec<Vec<&Value>> = vec![Vec::new(); graph.labels.len()];
    for (id, label) in graph.used_labels() {
        let (index, action) = (id.index(), graph.action(id));
        output_handles[index] = list_output_handles(label, action);
        for ty in output_handles[index].iter().flat_map(|handle| list_handle_types(handle, action))
        {
            usages.entry(ty).or_default().output_by.insert(label.action);
        }
        for &handle in output_handles[index].iter().filter(|handle| !label.fresh.contains(handle)) {
            let types = non_fresh_handles.entry(handle).or_default();
            *types = types.drain(..).chain(list_handle_types(handle, action)).unique().collect();
        }
        for ty in output_handles[index]
            .iter()
            .duplicates()
            .flat_map(|handle| list_handle_types(handle, action))
        {
            usages.entry(ty).or_default().needs_equality = true;
        }
        if action.kind.has_return() {
            let inputs = label.arguments.iter().zip(action.inputs());
            let borrowed =
                inputs.filter(|(_, input)| input.mode != Mode::Move).map(|(value, _)| value);
            let repeated = handles_in(borrowed).into_iter().duplicates();
            for ty in repeated.flat_map(|handle| list_handle_types(handle, action)) {
                usages.entry(ty).or_default().needs_clone = true;
            }
        }
    }
    for (handle, types) in non_fresh_handles {
        let lacks_equality = |ty: &Type| !usages.get(ty).is_some_and(|usage| usage.needs_equality);
        if types.iter().any(lacks_equality) && is_output_twice(graph, &output_handles, handle) {
            types.into_iter().for_each(|ty| usages.entry(ty).or_default().needs_equality = true);
        }
    }
}

/// Returns the handles and variables that the system outputs in `label`.
fn list_output_handles<'a>(label: &'a Label, action: &Action) -> Vec<&'a Value> {
    match action.kind {
        ActionKind::Event => handles_in(&label.arguments),
        _ => handles_in(label.outputs.iter().chain([&label.result])),
    }
}

/// Returns the possible types of `handle`. A variable may have any handle type that `action` uses.
fn list_handle_types(handle: &Value, action: &Action) -> Vec<Type> {
    if let Value::Handle(name, _) = handle {
        return vec![Type::Handle(name.clone())];
    }
    let mut stack: Vec<&Type> = action.parameters.iter().map(|parameter| &parameter.ty).collect();
    stack.push(&action.result);
    let mut handle_types = Vec::new();
    while let Some(ty) = stack.pop() {
        stack.extend(ty.list_components());
        handle_types.extend(matches!(ty, Type::Handle(_)).then(|| ty.clone()));
    }
    handle_types
}

/// Whether some path outputs `handle` twice without a step in between in which it is fresh.
fn is_output_twice(graph: &Graph, output_handles: &[Vec<&Value>], handle: &Value) -> bool {
    let outputs_handle = |label: LabelId| output_handles[label].contains(&handle);
    let mut seen = vec![false; graph.state_count()];
    let mut stack: Vec<StateId> = graph
        .all_steps()
        .iter()
        .filter(|step| outputs_handle(step.label))
        .map(|step| step.target)
        .collect();
    while let Some(state) = stack.pop() {
        if std::mem::replace(&mut seen[state], true) {
            continue;
        }
        for step in graph.steps(state) {
            if graph.label(step.label).fresh.contains(handle) {
                continue;
            }
            if outputs_handle(step.label) {
                return true;
            }
            stack.push(step.target);
        }
    }
    false
}
