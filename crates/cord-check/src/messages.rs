//! Shared phrases and spelling suggestions for diagnostics.

use cord_model::{Diagnostic, Span, format_count};

/// "a, b or c".
pub fn join_alternatives(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} or {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The candidate with the smallest edit distance to `name`, if that distance is small.
pub fn find_closest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let lowercase = name.to_lowercase();
    let allowed = (name.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|&candidate| candidate != name && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lowercase, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed && distance < name.chars().count())
        .min()
        .map(|(_, candidate)| candidate)
}

/// "unknown action `Opne`", with the closest candidate as a suggestion.
pub fn diagnose_unknown<'a>(
    description: &str,
    name: &str,
    span: Span,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    add_suggestion(
        Diagnostic::error(span, format!("unknown {description} `{name}`")),
        name,
        candidates,
    )
}

pub fn add_suggestion<'a>(
    diagnostic: Diagnostic,
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    match find_closest_name(name, candidates) {
        Some(suggestion) => Diagnostic { replacement: Some(suggestion.to_owned()), ..diagnostic }
            .with_hint(format!("did you mean `{suggestion}`?")),
        None => diagnostic,
    }
}

pub fn diagnose_duplicate(description: &str, name: &str, second: Span, first: Span) -> Diagnostic {
    Diagnostic::error(second, format!("{description} `{name}` is declared twice"))
        .with_related(first, "first declared here")
}

/// The maximal substrings of letters, digits and underscores.
pub fn split_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
}

/// "`Put` takes 2 arguments, but 1 is given".
pub fn format_arity_error(name: &str, expected: usize, actual: usize) -> String {
    let verb = if actual == 1 { "is" } else { "are" };
    format!("`{name}` takes {}, but {actual} {verb} given", format_count(expected, "argument"))
}
