//! Intersection and subsumption of labels with the wildcard `_`, for which one observation can
//! match several labels.

use cord_model::{Label, Value};

pub(crate) fn has_wildcard(label: &Label) -> bool {
    label.arguments.iter().chain(&label.outputs).chain([&label.result]).any(contains_wildcard)
}

fn contains_wildcard(value: &Value) -> bool {
    match value {
        Value::Any => true,
        Value::Ok(inner) | Value::Err(inner) => contains_wildcard(inner),
        Value::Member(_, items)
        | Value::Fields(items)
        | Value::Sequence(items)
        | Value::Set(items) => items.iter().any(contains_wildcard),
        Value::Map(entries) => {
            entries.iter().any(|(key, value)| contains_wildcard(key) || contains_wildcard(value))
        }
        _ => false,
    }
}

/// Returns the label, without metadata, that matches exactly the observations that both `first` and
/// `second` match, or `None` if they are disjoint.
pub(crate) fn intersect_labels(first: &Label, second: &Label) -> Option<Label> {
    if first.action != second.action {
        return None;
    }
    Some(Label {
        outputs: intersect_value_lists(&first.outputs, &second.outputs)?,
        result: intersect_values(&first.result, &second.result)?,
        ..Label::new(first.action, intersect_value_lists(&first.arguments, &second.arguments)?)
    })
}

pub(crate) fn has_same_observation(first: &Label, second: &Label) -> bool {
    first.has_same_input(second) && first.outputs == second.outputs && first.result == second.result
}

/// Whether `general` matches every observation that `specific` matches.
pub(crate) fn subsumes(general: &Label, specific: &Label) -> bool {
    intersect_labels(general, specific)
        .is_some_and(|intersection| has_same_observation(&intersection, specific))
}

fn intersect_value_lists(first: &[Value], second: &[Value]) -> Option<Vec<Value>> {
    if first.len() != second.len() {
        return None;
    }
    first.iter().zip(second).map(|(first, second)| intersect_values(first, second)).collect()
}

fn intersect_values(first: &Value, second: &Value) -> Option<Value> {
    Some(match (first, second) {
        (Value::Any, other) | (other, Value::Any) => other.clone(),
        (Value::Ok(first), Value::Ok(second)) => Value::Ok(intersect_values(first, second)?.into()),
        (Value::Err(first), Value::Err(second)) => {
            Value::Err(intersect_values(first, second)?.into())
        }
        (Value::Member(name, first), Value::Member(other_name, second)) if name == other_name => {
            Value::Member(name.clone(), intersect_value_lists(first, second)?)
        }
        (Value::Fields(first), Value::Fields(second)) => {
            Value::Fields(intersect_value_lists(first, second)?)
        }
        (Value::Sequence(first), Value::Sequence(second)) => {
            Value::Sequence(intersect_value_lists(first, second)?)
        }
        (Value::Map(first), Value::Map(second)) if first.len() == second.len() => {
            let entries = first.iter().zip(second).map(|((key, first), (other_key, second))| {
                (key == other_key).then_some(())?;
                Some((key.clone(), intersect_values(first, second)?))
            });
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ if first == second => first.clone(),
        _ => return None,
    })
}
