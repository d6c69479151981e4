//! Resolves each parsed step to an action and builds its label.

use std::ptr;

use cord_model::{Action, ActionId, ActionKind, Label, Mode, Parameter, Type, Value};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::convert::{LiteralDialect, convert_literal};
use super::file::SignatureRecord;
use super::infer::TypeInference;
use super::term::{LiteralTerm, ParsedLiteral, is_identifier_character};
use super::write::get_step_kind;

/// A complete action, as parsed from a file.
pub(super) struct ParsedAction<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub signature: Option<&'a SignatureRecord>,
    pub arguments: Vec<ParsedLiteral<'a>>,
    /// `None` if the action has no return step, as when the graph ends inside a call.
    pub return_step: Option<ParsedReturn<'a>>,
    pub fresh: Vec<ParsedLiteral<'a>>,
}

pub(super) struct ParsedReturn<'a> {
    pub arguments: Vec<ParsedLiteral<'a>>,
    pub result: Option<ParsedLiteral<'a>>,
}

/// The index of a parsed action and an error message.
type ResolveError = (usize, String);

/// Returns the actions and a label for each element of `parsed`. An action in `declared` replaces
/// the matching one in `file_actions`, and an action in neither is inferred. `file_actions` is
/// `None` unless cordc wrote the file.
pub(super) fn resolve_actions(
    parsed: &[ParsedAction],
    file_actions: Option<&[Action]>,
    declared: &[Action],
) -> Result<(Vec<Action>, Vec<Label>), ResolveError> {
    let dialect =
        if file_actions.is_some() { LiteralDialect::Cord } else { LiteralDialect::SpecExplorer };
    let built_in =
        [ActionKind::Wait, ActionKind::Timeout, ActionKind::Internal].map(Action::built_in);
    let declared =
        declared.iter().chain(&built_in).into_group_map_by(|action| get_action_key(action));
    let file_actions = file_actions.unwrap_or_default().iter().map(|file_action| {
        let overloads =
            declared.get(&get_action_key(file_action)).map_or(&[][..], |overloads| overloads);
        let list_types = |action: &Action| {
            action.parameters.iter().map(|parameter| parameter.ty.to_string()).collect_vec()
        };
        let similarity = |overload: &&&Action| {
            (
                list_types(overload) == list_types(file_action),
                overload.qualifier == file_action.qualifier,
            )
        };
        overloads.iter().rev().max_by_key(similarity).copied().unwrap_or(file_action)
    });
    let file_actions: Vec<_> = file_actions.collect();
    let mut known = file_actions.iter().copied().into_group_map_by(|action| get_action_key(action));
    for (key, actions) in declared {
        known.entry(key).or_insert(actions);
    }
    let find_candidates = |parsed_action: &ParsedAction<'_>| match parsed_action.signature {
        Some(&SignatureRecord::Listed(index)) => file_actions
            .get(index)
            .copied()
            .filter(|action| get_action_key(action) == parsed_action.get_key())
            .into_iter()
            .collect(),
        // A constructor may also be written without its new object among the arguments.
        signature => {
            let (kind, name, arity) = parsed_action.get_key();
            let mut matching = known.get(&(kind, name, arity)).cloned().unwrap_or_default();
            let higher_arity = known.get(&(kind, name, arity + 1)).into_iter().flatten();
            matching.extend(higher_arity.filter(|action| action.kind == ActionKind::Constructor));
            if let Some(SignatureRecord::Inline(text)) = signature {
                matching.sort_by_key(|action| action.format_signature() != *text);
            }
            matching
        }
    };
    let mut undeclared = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
    let mut inference = TypeInference::default();
    for parsed_action in
        parsed.iter().filter(|parsed_action| find_candidates(parsed_action).is_empty())
    {
        undeclared.entry(parsed_action.get_key()).or_default().push(parsed_action);
        parsed_action.iter_literals().for_each(|literal| inference.record_uses(&literal.term));
    }
    let inferred = undeclared.iter().map(|(key, uses)| (*key, infer_action(&mut inference, uses)));
    let inferred: FxHashMap<_, _> = inferred.collect();

    let mut actions: IndexSet<&Action, FxBuildHasher> = file_actions.iter().copied().collect();
    let mut action_ids = FxHashMap::default();
    let labels = parsed.iter().enumerate().map(|(index, parsed_action)| {
        let (mut matching, mut dialect) = (find_candidates(parsed_action), dialect);
        if matching.is_empty() {
            matching.extend(inferred[&parsed_action.get_key()].as_ref());
            dialect = LiteralDialect::SpecExplorer;
        }
        let mut reason = format!(
            "a step of kind `{}` cannot be `{}` with {} arguments",
            parsed_action.kind,
            parsed_action.name,
            parsed_action.arguments.len()
        );
        for action in matching {
            match build_label(parsed_action, action, dialect) {
                Ok(label) => {
                    let action_id = *action_ids
                        .entry(ptr::from_ref(action))
                        .or_insert_with(|| actions.insert_full(action).0);
                    return Ok(Label { action: ActionId(action_id as u32), ..label });
                }
                Err(message) => reason = message,
            }
        }
        Err((index, reason))
    });
    let mut labels = labels.collect::<Result<Vec<_>, _>>()?;
    if dialect == LiteralDialect::SpecExplorer {
        mark_fresh_handles(&mut labels, &actions);
    }
    Ok((actions.into_iter().cloned().collect(), labels))
}

/// Returns the kind, name and arity of the first step of `action`.
fn get_action_key(action: &Action) -> (&str, &str, usize) {
    let created_count = usize::from(action.kind == ActionKind::Constructor);
    (get_step_kind(action), &action.name, created_count + action.inputs().count())
}

impl<'a> ParsedAction<'a> {
    fn get_key(&self) -> (&'a str, &'a str, usize) {
        (self.kind, self.name, self.arguments.len())
    }

    fn iter_literals(&self) -> impl Iterator<Item = &ParsedLiteral<'a>> {
        let returned = self
            .return_step
            .iter()
            .flat_map(|returned| returned.arguments.iter().chain(&returned.result));
        self.arguments.iter().chain(returned)
    }
}

fn build_label(
    parsed: &ParsedAction,
    action: &Action,
    dialect: LiteralDialect,
) -> Result<Label, String> {
    let name = &action.name;
    let convert = |literal: &ParsedLiteral, ty: &Type| {
        convert_literal(literal, ty, dialect).ok_or_else(|| {
            format!("`{name}` expects a value of type `{ty}`, but the file has {literal}")
        })
    };
    let convert_all = |literals: &[ParsedLiteral], parameters: Vec<&Parameter>| {
        let values = literals
            .iter()
            .zip(parameters)
            .map(|(literal, parameter)| convert(literal, &parameter.ty));
        values.collect::<Result<Vec<_>, _>>()
    };
    let (inputs, outputs) = (action.inputs().collect_vec(), action.outputs().collect_vec());
    let (created, arguments) = parsed.arguments.split_at(parsed.arguments.len() - inputs.len());
    let mut label = Label::new(ActionId(0), convert_all(arguments, inputs)?);
    let is_timed = matches!(action.kind, ActionKind::Wait | ActionKind::Timeout);
    if is_timed && !matches!(label.arguments[..], [Value::Int(0..) | Value::Null]) {
        return Err(format!("`{name}` expects a non-negative number of time units"));
    }
    let is_void = action.result == Type::Void;
    match &parsed.return_step {
        None => {
            label.outputs = vec![Value::Any; outputs.len()];
            label.result = if is_void { Value::Void } else { Value::Any };
        }
        Some(return_step) => {
            let max_extra =
                usize::from(action.has_receiver() || action.kind == ActionKind::Constructor);
            let extra = return_step
                .arguments
                .len()
                .checked_sub(outputs.len())
                .filter(|&extra| extra <= max_extra);
            let extra = extra.ok_or_else(|| {
                format!(
                    "`{name}` has {} `out` values, but this return has {} arguments",
                    outputs.len(),
                    return_step.arguments.len()
                )
            })?;
            label.outputs = convert_all(&return_step.arguments[extra..], outputs)?;
            let returned_object = return_step.arguments[..extra]
                .first()
                .filter(|_| action.kind == ActionKind::Constructor);
            label.result = match return_step.result.as_ref().or(returned_object).or(created.first())
            {
                Some(literal) => convert(literal, &action.result)?,
                None if is_void => Value::Void,
                None => {
                    return Err(format!(
                        "`{name}` returns `{}`, but this return has no result",
                        action.result
                    ));
                }
            };
        }
    }
    for literal in &parsed.fresh {
        label.fresh.push(match &literal.term {
            LiteralTerm::Handle(ty, number) => Value::Handle(ty.as_str().into(), *number),
            LiteralTerm::Named { .. } => Value::Variable(literal.text.into()),
            _ => {
                return Err(format!(
                    "`fresh` lists {literal}, which is neither a handle nor a variable"
                ));
            }
        });
    }
    Ok(label)
}

/// Infers an action from its `uses`. Returns `None` for a step kind that only built-in actions
/// have.
fn infer_action<'a>(
    inference: &mut TypeInference<'a>,
    uses: &[&'a ParsedAction<'a>],
) -> Option<Action> {
    let ParsedAction { kind, name, arguments, .. } = uses[0];
    let returns = uses.iter().filter_map(|parsed_action| parsed_action.return_step.as_ref());
    let type_prefix: String = name
        .chars()
        .filter(|&character| is_identifier_character(character))
        .skip_while(|first| first.is_numeric())
        .collect();
    let mut infer_type = |terms: Vec<&'a ParsedLiteral<'a>>, fallback_name: String| {
        let ty = inference.infer_common_type(
            terms.iter().map(|literal| &literal.term),
            &format!("{type_prefix}{fallback_name}"),
        );
        // Values without a common type are treated as strings.
        ty.unwrap_or(Type::String)
    };
    let mut create_parameter = |terms, mode, position: usize| {
        let ty = infer_type(terms, format!("Argument{}", position + 1));
        Parameter { name: format!("argument{}", position + 1).into(), ty, mode }
    };
    let inputs = (0..arguments.len()).map(|position| {
        create_parameter(
            uses.iter().map(|parsed_action| &parsed_action.arguments[position]).collect(),
            Mode::In,
            position,
        )
    });
    let mut parameters: Vec<_> = inputs.collect();
    let repeats_first = |parsed_action: &&ParsedAction| {
        let get_first_text = |literals: &'_ [ParsedLiteral<'_>]| {
            literals.first().map(|literal| literal.text.to_string())
        };
        parsed_action.return_step.as_ref().is_none_or(|return_step| {
            get_first_text(&return_step.arguments) == get_first_text(&parsed_action.arguments)
        })
    };
    let is_instance = matches!(parameters.first(), Some(Parameter { ty: Type::Handle(_), .. }))
        && returns.clone().next().is_some()
        && uses.iter().all(repeats_first);
    let return_arity = returns.clone().next().map_or(0, |return_step| return_step.arguments.len());
    for position in usize::from(is_instance)..return_arity {
        let terms = returns.clone().filter_map(|return_step| return_step.arguments.get(position));
        parameters.push(create_parameter(terms.collect(), Mode::Out, parameters.len()));
    }
    let results: Vec<_> = returns.filter_map(|return_step| return_step.result.as_ref()).collect();
    let mut result =
        if results.is_empty() { Type::Void } else { infer_type(results, "Result".into()) };
    let mut kind = match *kind {
        "call" => ActionKind::Call,
        "event" => ActionKind::Event,
        _ => return None,
    };
    if is_instance && result == Type::Void && parameters[0].ty == Type::Handle((*name).into()) {
        (kind, result) = (ActionKind::Constructor, parameters.remove(0).ty);
    } else if is_instance {
        parameters[0].name = "this".into();
    }
    Some(Action {
        kind,
        qualifier: "".into(),
        name: (*name).into(),
        parameters,
        result,
        ordered_by: None,
    })
}

/// Marks new handles as fresh, which Spec Explorer's files do not record. An action that is the
/// first to output some handle is assumed to output a new one every time. `labels` must be in
/// breadth-first order.
fn mark_fresh_handles(labels: &mut [Label], actions: &IndexSet<&Action, FxBuildHasher>) {
    let list_output_handles = |label: &Label| {
        let is_event = actions[label.action.0 as usize].kind == ActionKind::Event;
        let values = label
            .arguments
            .iter()
            .filter(|_| is_event)
            .chain(&label.outputs)
            .chain([&label.result]);
        let handles = values.filter(|value| matches!(value, Value::Handle(..)));
        handles.enumerate().map(|(position, handle)| (position, handle.clone())).collect_vec()
    };
    let (mut seen, mut creators) = (FxHashSet::default(), FxHashSet::default());
    for label in labels.iter() {
        let new_handles = list_output_handles(label)
            .into_iter()
            .filter(|(_, handle)| seen.insert(handle.clone()));
        creators.extend(new_handles.map(|(position, _)| (label.action, position)));
    }
    for label in labels.iter_mut().filter(|label| label.fresh.is_empty()) {
        let new_handles = list_output_handles(label)
            .into_iter()
            .filter(|(position, _)| creators.contains(&(label.action, *position)));
        label.fresh = new_handles.map(|(_, handle)| handle).collect();
    }
}
