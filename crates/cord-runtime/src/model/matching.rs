//! Matches observed values against the model's values, binding handles and variables.

use std::rc::Rc;

use cord_model::Value;

/// The maximum number of pairings that are tracked for the unbound handles of a set or a map.
pub(crate) const MAX_PAIRINGS: usize = 5040;

/// The concrete value of each of the model's handles and variables, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bindings(Rc<Vec<(Value, Value)>>);

/// The handles of a set or a map have more than `MAX_PAIRINGS` pairings with the model's.
pub struct TooAmbiguous;

impl Bindings {
    pub fn as_slice(&self) -> &[(Value, Value)] {
        &self.0
    }

    fn get(&self, symbol: &Value) -> Option<&Value> {
        self.0.iter().find(|(known, _)| known == symbol).map(|(_, concrete)| concrete)
    }

    pub fn unbind_symbols(&mut self, symbols: &[Value]) {
        if symbols.iter().any(|symbol| self.get(symbol).is_some()) {
            Rc::make_mut(&mut self.0).retain(|(known, _)| !symbols.contains(known));
        }
    }

    /// Returns `value` with its symbols replaced by concrete values, or `None` if one is unbound.
    pub fn resolve_value(&self, value: &Value) -> Option<Value> {
        let mut is_bound = true;
        let concrete = value.replace_parts(&mut |part| {
            let concrete = is_symbolic(part).then(|| self.get(part))?;
            is_bound &= concrete.is_some();
            concrete.cloned()
        });
        is_bound.then_some(concrete)
    }

    /// Returns whether `values` resolve to `concrete`.
    pub fn matches_arguments(&self, values: &[Value], concrete: &[Value]) -> bool {
        values.iter().zip(concrete).all(|(value, concrete)| match contains_symbol(value) {
            true => self.resolve_value(value).as_ref() == Some(concrete),
            false => value == concrete,
        })
    }
}

pub(crate) fn is_symbolic(value: &Value) -> bool {
    matches!(value, Value::Any | Value::Handle(..) | Value::Variable(_))
}

/// Called for every enabled argument at each step of a walk, so common types have a fast path.
#[inline]
pub(crate) fn contains_symbol(value: &Value) -> bool {
    !matches!(value, Value::Int(_) | Value::Bool(_) | Value::String(_))
        && value.has_matching_part(&mut is_symbolic)
}

/// Retains the `alternatives` under which `concrete` matches `pattern`, and extends them with the
/// new bindings.
pub(crate) fn match_value(
    pattern: &Value,
    concrete: &Value,
    alternatives: &mut Vec<Bindings>,
) -> Result<(), TooAmbiguous> {
    match (pattern, concrete) {
        (Value::Any, _) => {}
        (Value::Handle(..), Value::Handle(..)) | (Value::Variable(_), _) => {
            alternatives.retain_mut(|bindings| match bindings.get(pattern) {
                Some(bound) => bound == concrete,
                None => {
                    Rc::make_mut(&mut bindings.0).push((pattern.clone(), concrete.clone()));
                    true
                }
            });
        }
        (Value::Real(left), Value::Real(right))
            if left.0 == right.0 || (left.0.is_nan() && right.0.is_nan()) => {}
        (Value::Ok(pattern), Value::Ok(concrete)) | (Value::Err(pattern), Value::Err(concrete)) => {
            match_value(pattern, concrete, alternatives)?;
        }
        (Value::Member(name, patterns), Value::Member(other, concrete)) if name == other => {
            match_values(patterns, concrete, alternatives)?;
        }
        (Value::Fields(patterns), Value::Fields(concrete))
        | (Value::Sequence(patterns), Value::Sequence(concrete)) => {
            match_values(patterns, concrete, alternatives)?
        }
        _ if pattern == concrete && !contains_symbol(pattern) => {}
        (Value::Set(patterns), Value::Set(concrete)) => {
            match_unordered(patterns, concrete, alternatives)?
        }
        (Value::Map(patterns), Value::Map(concrete)) => {
            let pairs = |entries: &[(Value, Value)]| -> Vec<Value> {
                entries
                    .iter()
                    .cloned()
                    .map(|(key, value)| Value::Fields(vec![key, value]))
                    .collect()
            };
            match_unordered(&pairs(patterns), &pairs(concrete), alternatives)?;
        }
        _ => alternatives.clear(),
    }
    Ok(())
}

pub(crate) fn match_values(
    patterns: &[Value],
    concrete: &[Value],
    alternatives: &mut Vec<Bindings>,
) -> Result<(), TooAmbiguous> {
    if patterns.len() != concrete.len() {
        alternatives.clear();
    }
    patterns
        .iter()
        .zip(concrete)
        .try_for_each(|(pattern, concrete)| match_value(pattern, concrete, alternatives))
}

/// Concrete handles sort differently from the model's, so any item may match any pattern.
fn match_unordered(
    patterns: &[Value],
    concrete: &[Value],
    alternatives: &mut Vec<Bindings>,
) -> Result<(), TooAmbiguous> {
    if patterns.len() != concrete.len() {
        alternatives.clear();
    }
    let mut pairings: Vec<_> =
        alternatives.drain(..).map(|bindings| (bindings, vec![false; concrete.len()])).collect();
    for pattern in patterns.iter().filter(|pattern| **pattern != Value::Any) {
        let mut extended = Vec::new();
        for (bindings, is_matched) in &pairings {
            for (index, item) in
                concrete.iter().enumerate().filter(|(index, _)| !is_matched[*index])
            {
                let mut alternatives = vec![bindings.clone()];
                match_value(pattern, item, &mut alternatives)?;
                for bindings in alternatives {
                    let mut is_matched = is_matched.clone();
                    is_matched[index] = true;
                    extended.push((bindings, is_matched));
                }
            }
            if extended.len() > MAX_PAIRINGS {
                return Err(TooAmbiguous);
            }
        }
        pairings = extended;
    }
    alternatives.extend(pairings.into_iter().map(|(bindings, _)| bindings));
    alternatives.dedup();
    Ok(())
}
