//! Validates the actions that a graph file declares.

use cord_model::{Action, ActionKind, Name, Type};

use super::term::is_identifier_character;

/// Returns `None` if the signature of `action` is invalid for its kind or contains a name that is
/// not a Cord identifier. A built-in action is replaced by its standard definition.
pub(super) fn validate_action(action: &Action) -> Option<Action> {
    let types: Vec<_> = action.inputs().map(|parameter| &parameter.ty).collect();
    let has_outputs = action.outputs().next().is_some();
    let matches_kind = match action.kind {
        ActionKind::Call => true,
        ActionKind::Constructor => matches!(action.result, Type::Handle(_)),
        ActionKind::MealyInput => {
            types == [&Type::String] && action.result == Type::String && !has_outputs
        }
        ActionKind::Event => action.result == Type::Void && !has_outputs,
        ActionKind::Wait | ActionKind::Timeout | ActionKind::Internal => {
            return Some(Action::built_in(action.kind));
        }
    };
    let has_valid_ordering = action.ordered_by.is_none_or(|position| position < types.len());
    let has_valid_receiver = !action.has_receiver() || action.parameters[0].mode.is_input();
    let types = action.parameters.iter().map(|parameter| &parameter.ty);
    let are_names_valid = types.chain([&action.result]).all(has_valid_names);
    (matches_kind && has_valid_ordering && has_valid_receiver && are_names_valid)
        .then(|| action.clone())
}

/// Whether every name in `ty` is an identifier, so that its literals can be written.
fn has_valid_names(ty: &Type) -> bool {
    let is_identifier = |name: &Name| {
        name.starts_with(|first: char| !first.is_numeric())
            && name.chars().all(is_identifier_character)
    };
    let is_valid = match ty {
        Type::Enum(declared) | Type::Flags(declared) => {
            is_identifier(&declared.name)
                && declared.members.iter().all(|member| is_identifier(&member.name))
        }
        Type::Struct(declared) => {
            is_identifier(&declared.name)
                && declared.fields.iter().all(|(name, _)| is_identifier(name))
        }
        Type::Handle(name) => is_identifier(name),
        _ => true,
    };
    is_valid && ty.list_components().into_iter().all(has_valid_names)
}
