//! Resolving the names and values of switches, and describing them to users.

mod ineffective;
mod manual;
mod outline;
mod readers;

use cord_model::Span;
use cord_model::ir::MachineId;
use cord_model::switches::{Group, Origin, Switch, SwitchEntry, SwitchValue, Switches, ValueKind};
pub(crate) use ineffective::{ConstantOverride, check_all_machines};
pub use manual::format_manual;
pub use readers::Command;

use crate::messages::{find_closest_name, join_alternatives};

/// Returns the switch named `name` that `construct` takes or, if there is none, all of that name.
pub fn find_candidates(name: &str, construct: Option<Group>) -> Vec<Switch> {
    let construct_switch =
        Switch::find_by_name(name).find(|switch| Some(switch.group()) == construct);
    construct_switch.map_or_else(|| Switch::find_by_name(name).collect(), |switch| vec![switch])
}

pub(crate) fn list_names() -> impl Iterator<Item = &'static str> {
    Switch::ALL.iter().map(|switch| switch.name())
}

/// Returns each of `candidates` that takes `literal`, with the converted value.
pub(crate) fn convert_literal(
    candidates: &[Switch],
    literal: &SwitchValue,
) -> Vec<(Switch, SwitchValue)> {
    let convert = |&switch: &Switch| Some((switch, switch.kind().convert_literal(literal)?));
    candidates.iter().filter_map(convert).collect()
}

/// Parses one switch from the command line. Its entries get `span`.
pub(crate) fn parse_override(
    name: &str,
    text: &str,
    construct: Option<Group>,
    span: Span,
    find_machine: impl Fn(&str) -> Option<MachineId>,
) -> Result<Switches, String> {
    let candidates = find_candidates(name, construct);
    if candidates.is_empty() {
        let hint = find_closest_name(name, list_names())
            .map(|suggestion| format!("; did you mean `{suggestion}`?"));
        return Err(format!("unknown switch `{name}`{}", hint.unwrap_or_default()));
    }
    let literal = match text {
        "none" => SwitchValue::None,
        _ => SwitchValue::Text(text.trim_matches('"').to_owned()),
    };
    let values = convert_literal(&candidates, &literal);
    if values.is_empty() {
        return Err(format!("{}, not `{text}`", describe_expected_values(&candidates)));
    }
    let create_entry = |(switch, value): (Switch, SwitchValue)| {
        let value = match value {
            SwitchValue::Text(name) if switch.kind() == ValueKind::Machine => SwitchValue::Machine(
                find_machine(&name).ok_or_else(|| format!("unknown machine `{name}`"))?,
            ),
            value => value,
        };
        Ok((switch, SwitchEntry { value, span, origin: Origin::CommandLine }))
    };
    values.into_iter().map(create_entry).collect()
}

/// Returns "switch `Strategy` takes …".
pub(crate) fn describe_expected_values(candidates: &[Switch]) -> String {
    let mut kinds: Vec<_> = candidates.iter().map(|switch| describe_kind(switch.kind())).collect();
    kinds.dedup();
    let name = candidates.first().map_or("", |switch| switch.name());
    format!("switch `{name}` takes {}", kinds.join("; or "))
}

pub fn describe_kind(kind: ValueKind) -> String {
    match kind {
        ValueKind::Flag => "`true` or `false`".into(),
        ValueKind::Number { min: 0, max: u64::MAX } => "a number".into(),
        ValueKind::Number { min, max: u64::MAX } => format!("a number from {min}"),
        ValueKind::Number { min, max } => format!("a number from {min} to {max}"),
        ValueKind::Limit => "a number or `none`".into(),
        ValueKind::Text => "a string".into(),
        ValueKind::Keyword(keywords) => {
            join_alternatives(keywords.iter().map(|keyword| format!("`{keyword}`")))
        }
        ValueKind::Machine => "a machine's name".into(),
    }
}

/// Returns the default as a script writes it, or `None` if the switch is required.
pub fn format_default(switch: Switch) -> Option<String> {
    match (switch.default_value(), switch.kind()) {
        _ if switch == Switch::File => None,
        (SwitchValue::Bool(flag), _) => Some(flag.to_string()),
        (SwitchValue::Number(number), _) => Some(number.to_string()),
        (SwitchValue::Text(text), _) => Some(format!("{text:?}")),
        (SwitchValue::Keyword(index), ValueKind::Keyword(keywords)) => Some(keywords[index].into()),
        _ => Some("none".into()),
    }
}

/// Returns the constructs that take the switches of `group`, or `None` if machines take them.
pub(crate) fn describe_constructs(group: Group) -> Option<&'static str> {
    match group {
        Group::Bounds | Group::Exploration | Group::Tests | Group::OnTheFly => None,
        Group::CSharp | Group::SpecExplorer => None,
        Group::ModelProgram => Some("`model program`"),
        Group::Import => Some("`import`"),
        Group::TestCases => Some("`test cases`"),
        Group::AcceptingPaths => Some("`accepting paths`"),
        Group::RequirementCoverage => Some("`requirement coverage`"),
        Group::PointAndShoot => {
            Some("`bounded exploration`, `accept completion` and `point shoot`")
        }
    }
}
