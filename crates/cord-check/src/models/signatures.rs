//! Matches the signature of a rule against an action.

use cord_model::ir::LocalId;
use cord_model::{ActionId, ActionKind, Diagnostic, Mode, Type, format_count};
use cord_syntax::ast::{self, RuleParameter};

use crate::body::returns_value;
use crate::declarations::{Actions, get_mode_keyword, lower_mode};

/// For each parameter of `rule`, the index of the corresponding parameter or result of action
/// `id`.
pub(super) fn match_rule_signature(
    actions: &Actions,
    rule: &ast::Rule,
    types: &[Option<Type>],
    result: Option<&Type>,
    id: ActionId,
) -> Result<Vec<LocalId>, Diagnostic> {
    let (action, name) = (actions.get_action(id), rule.action.last());
    let fail = |span, message: String| Err(Diagnostic::error(span, message));
    match (rule.phase, action.kind) {
        (_, kind) if rule.is_new != (kind == ActionKind::Constructor) => {
            let negation = if rule.is_new { "not a" } else { "a" };
            return fail(
                name.span,
                format!("`{name}` is {negation} constructor, which `rule new` is for"),
            );
        }
        (Some(ast::Phase::Event), kind) if kind != ActionKind::Event => {
            return fail(name.span, format!("`{name}` is not an event"));
        }
        (Some(ast::Phase::Call | ast::Phase::Return), kind) if !kind.has_return() => {
            return fail(name.span, format!("`{name}` is one step, with no call and return"));
        }
        _ => {}
    }
    let is_call = rule.phase == Some(ast::Phase::Call);
    let is_return = rule.phase == Some(ast::Phase::Return);
    if let Some((actual, result)) = rule.result.as_ref().zip(result)
        && *result != action.result
        && !((is_call || is_return) && *result == Type::Void)
    {
        return fail(actual.span, format!("`{name}` returns `{}`, not `{result}`", action.result));
    }

    let count = action.parameters.len();
    let listed = usize::from(action.has_receiver())..count;
    let filter_positions = |keep: fn(Mode) -> bool| {
        listed.clone().filter(|&index| keep(action.parameters[index].mode)).collect()
    };
    let mut layouts: Vec<Vec<usize>> = vec![listed.clone().collect(), (0..count).collect()];
    if is_call {
        layouts.push(filter_positions(Mode::is_input));
    } else if is_return {
        layouts.extend([filter_positions(Mode::is_output), Vec::new()]);
        if action.result != Type::Void && !returns_value(&rule.body) {
            layouts.iter_mut().for_each(|layout| layout.push(count));
            layouts.push(Vec::new());
        }
    }
    let check = |layout: &Vec<usize>| {
        for ((&index, parameter), ty) in layout.iter().zip(&rule.parameters).zip(types) {
            let (RuleParameter::Variable(parameter), Some(ty)) = (parameter, ty) else {
                continue;
            };
            let declared = action.parameters.get(index);
            let expected = declared.map_or(&action.result, |declared| &declared.ty);
            if ty != expected && !(id == Actions::WAIT && matches!(ty, Type::Int(_))) {
                let message = format!("`{name}` has `{expected}` here, not `{ty}`");
                return fail(parameter.ty.span, message);
            }
            let (actual, expected) =
                (lower_mode(parameter.mode), declared.map_or(Mode::Out, |declared| declared.mode));
            let is_input = |mode| matches!(mode, Mode::In | Mode::Move);
            if actual != expected && !(is_input(actual) && (is_input(expected) || is_return)) {
                let keyword =
                    if is_input(expected) { "an input" } else { get_mode_keyword(expected).trim() };
                return fail(parameter.span, format!("this parameter of `{name}` is {keyword}"));
            }
        }
        Ok(layout.iter().copied().map(LocalId).collect())
    };
    let applicable = layouts.iter().filter(|layout| layout.len() == types.len()).map(check);
    applicable.reduce(|first, second| first.or_else(|error| second.or(Err(error)))).unwrap_or_else(
        || {
            let expected = format_count(layouts[0].len(), "parameter");
            fail(name.span, format!("`{name}` has {expected}, but this rule has {}", types.len()))
        },
    )
}
