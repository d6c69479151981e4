//! The interface that the machines of one crate require of its adapter.

use std::collections::BTreeSet;
use std::sync::Arc;

use cord_model::{Action, ActionId, ActionKind, Graph, Label, Mode, Type};
use cord_testgen::AbstractTests;
use indexmap::IndexSet;
use itertools::Itertools;

use super::MachineSuite;
use super::handles::{HandleUsage, HandleUsages, collect_handle_usages};
use super::names::{IdentifierScope, NamingCase, assign_method_names};
use super::text::{format_method_signature, format_tuple};
use super::types::{HandleStyle, TypeTable};

/// Method names that `Events` already has: its own, and trait methods that take precedence in
/// method resolution.
const RESERVED_EVENT_METHODS: &str = "clone clone_from fail into try_into";

pub struct AdapterInterface {
    /// The action table that all machines share.
    pub actions: Arc<Vec<Action>>,
    pub calls: Vec<AdapterMethod>,
    pub events: Vec<AdapterMethod>,
    pub types: TypeTable,
    pub is_async: bool,
    handle_usages: HandleUsages,
}

pub struct AdapterMethod {
    pub id: u32,
    pub action: Action,
    pub name: String,
    /// A name for each of the action's inputs.
    pub inputs: Vec<String>,
}

impl AdapterInterface {
    /// Merges the actions of `machines`, and renumbers the actions in each suite to match.
    pub fn from_machines(machines: &mut [MachineSuite]) -> Self {
        let mut action_set: IndexSet<Action> = IndexSet::new();
        for machine in &mut *machines {
            // The plans' tables begin with the specification's, and may add waits.
            if let AbstractTests::Plans(plans) = &machine.suite.tests {
                machine.suite.specification.actions = plans.graph.actions.clone();
                machine.suite.specification.labels = plans.graph.labels.clone();
            }
            action_set.extend(
                machine.suite.specification.actions.iter().chain(&machine.actions).cloned(),
            );
        }
        let actions = Arc::new(Vec::from_iter(action_set.iter().cloned()));
        let (mut used_actions, mut handle_usages) = (BTreeSet::new(), HandleUsages::new());
        for machine in &mut *machines {
            let specification = &mut machine.suite.specification;
            renumber_actions(specification, &action_set, &actions);
            if let AbstractTests::Plans(plans) = &mut machine.suite.tests {
                plans.graph.actions = actions.clone();
                plans.graph.labels = specification.labels.clone();
            }
            used_actions
                .extend(specification.used_labels().map(|(_, label)| label.action.0 as usize));
            used_actions.extend(
                machine.actions.iter().filter_map(|action| action_set.get_index_of(action)),
            );
            collect_handle_usages(specification, &mut handle_usages);
        }

        let used_actions: Vec<(usize, &Action)> =
            used_actions.iter().map(|&id| (id, &actions[id])).collect();
        let calls = build_methods(&used_actions, ActionKind::has_return, "");
        let events =
            build_methods(&used_actions, |kind| kind == ActionKind::Event, RESERVED_EVENT_METHODS);
        let types = TypeTable::from_roots(calls.iter().chain(&events).flat_map(
            |AdapterMethod { action, .. }| {
                action.parameters.iter().map(|parameter| &parameter.ty).chain([&action.result])
            },
        ));
        let is_async = machines.iter().any(|machine| machine.declaration.switches.is_async());
        Self { actions, calls, events, types, is_async, handle_usages }
    }

    pub fn get_handle_usage(&self, handle: &Type) -> HandleUsage {
        self.handle_usages.get(handle).cloned().unwrap_or_default()
    }

    /// Returns the trait bounds of the type `handle`.
    pub fn list_trait_bounds(&self, handle: &Type) -> Vec<&'static str> {
        let mut event_parameters = self.events.iter().flat_map(|event| &event.action.parameters);
        let is_sent = event_parameters.any(|parameter| parameter.ty.contains(handle));
        let HandleUsage { needs_equality: equality, needs_clone: clone, .. } =
            self.get_handle_usage(handle);
        let bounds = [(clone, "Clone"), (equality, "PartialEq"), (is_sent, "Send")];
        bounds.into_iter().filter_map(|(needed, bound)| needed.then_some(bound)).collect()
    }

    /// Returns `fn` or `async fn`.
    pub fn get_fn_keyword(&self) -> &'static str {
        if self.is_async { "async fn" } else { "fn" }
    }

    /// Formats the signature of the `Actions` method for `call`, followed by `terminator`.
    pub fn format_signature(&self, call: &AdapterMethod, terminator: &str) -> String {
        let inputs = call.inputs.iter().zip(call.action.inputs()).map(|(name, input)| {
            let style =
                if input.mode == Mode::Move { HandleStyle::Owned } else { HandleStyle::Borrowed };
            format!("{name}: {}", self.types.format_input_type(&input.ty, style))
        });
        let parameters = ["&mut self".to_owned()].into_iter().chain(inputs).collect_vec();
        let return_types = call
            .list_return_types()
            .into_iter()
            .map(|ty| self.types.format_type(ty, HandleStyle::Owned));
        let result = format!("AdapterResult<{}>", format_single_or_tuple(return_types.collect()));
        format_method_signature(
            &format!("{} {}", self.get_fn_keyword(), call.name),
            &parameters,
            &result,
            terminator,
        )
    }
}

impl AdapterMethod {
    /// Returns the method's return types: the result unless it is `void`, then the `out` values.
    pub fn list_return_types(&self) -> Vec<&Type> {
        let result = Some(&self.action.result).filter(|result| **result != Type::Void);
        result.into_iter().chain(self.action.outputs().map(|output| &output.ty)).collect()
    }

    /// Formats the action's declaration in Cord syntax.
    pub fn format_declaration(&self) -> String {
        let Action { qualifier, name, parameters, result, .. } = &self.action;
        let parameters = parameters.iter().map(|parameter| {
            let mode = match parameter.mode {
                Mode::In => "",
                Mode::Move => "move ",
                Mode::Out => "out ",
                Mode::Ref => "ref ",
            };
            format!("{mode}{} {}", parameter.ty, parameter.name)
        });
        let dot = if qualifier.is_empty() { "" } else { "." };
        format!("{result} {qualifier}{dot}{name}({})", parameters.format(", "))
    }
}

pub fn format_single_or_tuple(mut items: Vec<String>) -> String {
    if items.len() == 1 { items.remove(0) } else { format_tuple(items) }
}

fn renumber_actions(graph: &mut Graph, action_set: &IndexSet<Action>, actions: &Arc<Vec<Action>>) {
    if !actions.starts_with(&graph.actions) {
        let ids =
            graph.actions.iter().filter_map(|action| action_set.get_index_of(action)).collect_vec();
        let renumber_label = |label: &Label| Label {
            action: ActionId(ids[label.action.0 as usize] as u32),
            ..label.clone()
        };
        graph.labels = Arc::new(graph.labels.iter().map(renumber_label).collect());
    }
    graph.actions = actions.clone();
}

fn build_methods(
    actions: &[(usize, &Action)],
    matches_kind: impl Fn(ActionKind) -> bool,
    reserved: &'static str,
) -> Vec<AdapterMethod> {
    let (ids, actions): (Vec<usize>, Vec<&Action>) =
        actions.iter().copied().filter(|(_, action)| matches_kind(action.kind)).unzip();
    let names = assign_method_names(&actions, reserved);
    let build_method = |(id, action, name): (usize, &Action, String)| {
        let mut scope = IdentifierScope::new(NamingCase::Snake, "");
        let inputs = action.inputs().map(|input| scope.allocate_identifier(&input.name)).collect();
        AdapterMethod { id: id as u32, action: action.clone(), name, inputs }
    };
    itertools::izip!(ids, actions, names).map(build_method).collect()
}
