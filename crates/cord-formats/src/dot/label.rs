//! Parses an edge's label into transitions.
//!
//! Each line of a label is one transition, `input / output`. HTML labels may also be a table with
//! one row for each transition, or LearnLib's `<a | b<br/>output>`. Entities are decoded after
//! splitting, so `&#47;` is never a separator.

use std::borrow::Cow;
use std::cell::OnceCell;

use html_escape::decode_html_entities;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::parser::DotString;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct MealyTransition<'a> {
    pub input: Cow<'a, str>,
    pub output: Cow<'a, str>,
}

pub(super) enum LabelError {
    NoTransition,
    /// The contained text can be parsed in several ways.
    Ambiguous(String),
    /// An input contains a character that separates inputs or tests in a listing.
    ControlCharacter,
}

type LabelResult<T> = Result<T, LabelError>;

/// Returns whether a name is an input of an unambiguous label in the same file.
type InputPredicate<'a> = &'a dyn Fn(&str) -> bool;

pub(super) struct LabelParser<'a> {
    labels: &'a IndexSet<DotString<'a>, FxBuildHasher>,
    /// The inputs of the unambiguous labels. Computed when the first ambiguous label is parsed.
    known_inputs: OnceCell<FxHashSet<Cow<'a, str>>>,
    /// See [`collect_unspaced_inputs`].
    unspaced_inputs: OnceCell<FxHashSet<&'a str>>,
}

impl<'a> LabelParser<'a> {
    /// `labels` are all labels of the file.
    pub fn new(labels: &'a IndexSet<DotString<'a>, FxBuildHasher>) -> Self {
        Self { labels, known_inputs: OnceCell::new(), unspaced_inputs: OnceCell::new() }
    }

    /// Parses `label` into at least one transition.
    pub fn parse_label(&self, label: &'a DotString) -> LabelResult<Vec<MealyTransition<'a>>> {
        // In a file that contains `Hello/Empty`, the label `Hello/Alert / Closed` is ambiguous.
        if let Some((before, _)) = label.content.split_once(" / ").filter(|_| !label.is_markup)
            && let Some((input, _)) = before.split_once('/')
            && self
                .unspaced_inputs
                .get_or_init(|| collect_unspaced_inputs(self.labels))
                .contains(input)
        {
            return Err(LabelError::Ambiguous(label.content.to_string()));
        }
        let collect_inputs = || {
            let transitions = self.labels.iter().flat_map(|label| parse_label(label, &|_| false));
            transitions.flatten().map(|transition| transition.input).collect()
        };
        parse_label(label, &|name| self.known_inputs.get_or_init(collect_inputs).contains(name))
    }
}

impl<'a> MealyTransition<'a> {
    fn from_encoded(input: &'a str, output: &'a str) -> Self {
        Self { input: decode_name(input), output: decode_name(output) }
    }

    fn into_owned(self) -> MealyTransition<'static> {
        MealyTransition {
            input: self.input.into_owned().into(),
            output: self.output.into_owned().into(),
        }
    }
}

/// Returns the inputs of the labels `input/output`, or an empty set if the first slash of any label
/// is a ` / `.
fn collect_unspaced_inputs<'a>(
    labels: &'a IndexSet<DotString, FxBuildHasher>,
) -> FxHashSet<&'a str> {
    let parts = labels.iter().filter_map(|label| label.content.split_once('/'));
    if parts.clone().any(|(input, output)| input.ends_with(' ') && output.starts_with(' ')) {
        return FxHashSet::default();
    }
    parts.filter(|(_, output)| !output.contains('/')).map(|(input, _)| input).collect()
}

fn decode_name(text: &str) -> Cow<'_, str> {
    decode_html_entities(text.trim())
}

fn parse_label<'a>(
    label: &'a DotString,
    is_input: InputPredicate,
) -> LabelResult<Vec<MealyTransition<'a>>> {
    let transitions = if label.is_markup {
        parse_markup(&label.content, is_input)?
    } else if label.content.contains('\\') {
        into_owned_transitions(parse_lines(&expand_escapes(&label.content), is_input)?)
    } else {
        parse_lines(&label.content, is_input)?
    };
    if transitions.is_empty() || transitions.iter().any(|transition| transition.input.is_empty()) {
        return Err(LabelError::NoTransition);
    }
    if transitions.iter().any(|transition| transition.input.contains(['\t', '\n', '\r'])) {
        return Err(LabelError::ControlCharacter);
    }
    Ok(transitions)
}

fn into_owned_transitions(transitions: Vec<MealyTransition>) -> Vec<MealyTransition<'static>> {
    transitions.into_iter().map(MealyTransition::into_owned).collect()
}

/// `\n`, `\l` and `\r` end a line, and `\\` is a backslash. Any other backslash is literal.
fn expand_escapes(text: &str) -> String {
    let expand = |part: &str| part.replace("\\n", "\n").replace("\\l", "\n").replace("\\r", "\n");
    text.split("\\\\").map(expand).join("\\")
}

fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

fn parse_lines<'a>(
    text: &'a str,
    is_input: InputPredicate,
) -> LabelResult<Vec<MealyTransition<'a>>> {
    // A label with one slash is one transition, which may be wrapped before or after the slash.
    if let Some((input, output)) = text.split_once('/')
        && !output.contains('/')
        && [input, output].iter().all(|name| split_lines(name).nth(1).is_none())
    {
        return Ok(vec![MealyTransition::from_encoded(input, output)]);
    }
    split_lines(text).map(|line| parse_line(line, is_input)).collect()
}

/// Splits a trimmed line at its ` / `, or else at its only slash.
fn parse_line<'a>(line: &'a str, is_input: InputPredicate) -> LabelResult<MealyTransition<'a>> {
    let ambiguity_error = || LabelError::Ambiguous(line.into());
    let index = match find_spaced_slashes(line)[..] {
        [index] => index,
        // The output is empty.
        [] if line.ends_with(" /") => line.len() - 1,
        [] if line.matches('/').count() > 1 => return Err(ambiguity_error()),
        [] => line.find('/').ok_or(LabelError::NoTransition)?,
        // Automata learning tools join the messages of one output with ` / `.
        ref indices => {
            let ends_input = |index: &&usize| is_input(&decode_name(&line[..**index]));
            *indices.iter().filter(ends_input).exactly_one().map_err(|_| ambiguity_error())?
        }
    };
    Ok(MealyTransition::from_encoded(&line[..index], &line[index + 1..]))
}

/// Returns the indices of the slashes that have whitespace on both sides. In `GET / / 200` the
/// first of the two belongs to the input.
fn find_spaced_slashes(line: &str) -> Vec<usize> {
    let is_separator = |&index: &usize| {
        let after = &line[index + 1..];
        line[..index].ends_with(char::is_whitespace)
            && after.starts_with(char::is_whitespace)
            && !after.trim_start().starts_with("/ ")
    };
    line.match_indices('/').map(|(index, _)| index).filter(is_separator).collect()
}

fn parse_markup(
    markup: &str,
    is_input: InputPredicate,
) -> LabelResult<Vec<MealyTransition<'static>>> {
    let mut transitions = Vec::new();
    for row in split_markup(markup).ok_or(LabelError::NoTransition)? {
        match &row[..] {
            [lines] => transitions.extend(parse_markup_lines(lines, is_input)?),
            [input, slash, output] => match (&input[..], &slash[..], &output[..]) {
                ([input], [slash], [output]) if slash.trim() == "/" => {
                    transitions.push(MealyTransition::from_encoded(input, output).into_owned());
                }
                _ => return Err(LabelError::NoTransition),
            },
            _ => return Err(LabelError::NoTransition),
        }
    }
    Ok(transitions)
}

fn parse_markup_lines(
    lines: &[String],
    is_input: InputPredicate,
) -> LabelResult<Vec<MealyTransition<'static>>> {
    if let [first, second] = lines
        && is_inputs_above_output(first.trim(), second.trim(), is_input)?
    {
        let inputs = first.split(" | ");
        return Ok(inputs
            .map(|input| MealyTransition::from_encoded(input, second).into_owned())
            .collect());
    }
    parse_lines(&lines.join("\n"), is_input).map(into_owned_transitions)
}

/// Whether two lines are `inputs<br/>output`, as opposed to two transitions or a wrapped one.
fn is_inputs_above_output(
    first: &str,
    second: &str,
    is_input: InputPredicate,
) -> LabelResult<bool> {
    if first.is_empty() || second.starts_with("/ ") || first.contains(" / ") {
        return Ok(false);
    }
    if !first.contains('/') || first.split(" | ").any(|name| is_input(&decode_name(name))) {
        return Ok(true);
    }
    if !second.contains('/') {
        return Ok(!second.is_empty() && !first.ends_with(" /"));
    }
    // `GET /a<br/>text/html` has a slash in both lines, but the first looks like a path.
    if first.contains(" /") && !first.ends_with(" /") {
        return Err(LabelError::Ambiguous(format!("{first}<br/>{second}")));
    }
    Ok(false)
}

/// Splits `markup` into rows, cells and lines. Text outside a table is one row with one cell. Tags
/// other than `br`, `td` and `tr` only affect the appearance.
fn split_markup(markup: &str) -> Option<Vec<Vec<Vec<String>>>> {
    let (mut rows, mut cells, mut lines) = (Vec::new(), Vec::new(), vec![String::new()]);
    let mut rest = markup;
    while let Some((text, tag_start)) = rest.split_once('<') {
        lines.last_mut()?.push_str(text);
        let (tag, after) = tag_start.split_once('>')?;
        match &*tag.split_whitespace().next()?.trim_end_matches('/').to_ascii_lowercase() {
            "br" => lines.push(String::new()),
            "/td" => cells.push(std::mem::replace(&mut lines, vec![String::new()])),
            "/tr" => rows.push(std::mem::take(&mut cells)),
            _ => {}
        }
        rest = after;
    }
    lines.last_mut()?.push_str(rest);
    if lines.iter().any(|line| !line.trim().is_empty()) {
        cells.push(lines);
    }
    rows.push(cells);
    rows.retain(|cells| !cells.is_empty());
    Some(rows)
}
