//! The values of switches, and their conversion to Rust types.

use crate::ir::MachineId;

#[derive(Clone, Debug, PartialEq)]
pub enum SwitchValue {
    None,
    Bool(bool),
    Number(u64),
    Text(String),
    /// An index into the list of [`ValueKind::Keyword`].
    Keyword(usize),
    Machine(MachineId),
}

/// The values that a switch takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Flag,
    Number {
        min: u64,
        max: u64,
    },
    /// A number or `none`.
    Limit,
    Text,
    Keyword(&'static [&'static str]),
    Machine,
}

impl ValueKind {
    /// Converts a literal to a value of this kind. The name of a machine stays text, for the
    /// caller to resolve.
    pub fn convert_literal(self, literal: &SwitchValue) -> Option<SwitchValue> {
        use SwitchValue::{Bool, Number, Text};
        let find_keyword = |keywords: &[&str], text: &str| {
            let index = keywords.iter().position(|keyword| keyword.eq_ignore_ascii_case(text));
            index.map(SwitchValue::Keyword)
        };
        match (self, literal) {
            (Self::Flag, Bool(_))
            | (Self::Limit, Number(_) | SwitchValue::None)
            | (Self::Text | Self::Machine, Text(_) | SwitchValue::None) => Some(literal.clone()),
            (Self::Number { min, max }, Number(number)) => {
                (min..=max).contains(number).then(|| literal.clone())
            }
            (Self::Keyword(keywords), SwitchValue::None) => find_keyword(keywords, "none"),
            (Self::Keyword(keywords), Text(text)) => find_keyword(keywords, text),
            // Spec Explorer reads every value from its text, so scripts may quote any of them.
            (Self::Flag | Self::Limit | Self::Number { .. }, Text(text)) => {
                self.convert_literal(&match text.to_ascii_lowercase().as_str() {
                    "true" => Bool(true),
                    "false" => Bool(false),
                    "none" => SwitchValue::None,
                    digits => Number(digits.parse().ok()?),
                })
            }
            (Self::Text, Bool(flag)) => Some(Text(flag.to_string())),
            (Self::Text, Number(number)) => Some(Text(number.to_string())),
            _ => None,
        }
    }
}

/// A type in the table of switches. It determines the [`ValueKind`] and the accessor's result.
pub trait ValueType {
    type Value<'a>;
    const KIND: ValueKind;

    /// Returns `None` if the default applies in place of `value`.
    fn decode(value: &SwitchValue) -> Option<Self::Value<'_>>;
    fn encode(value: Self::Value<'_>) -> SwitchValue;
}

macro_rules! define_value_types {
    ($(
        $(#[$attribute:meta])*
        $name:ident: $value_type:ty, $kind:expr,
        decode { $($pattern:pat => $decoded:expr),* },
        encode($value:ident) $encoded:expr;
    )*) => {$(
        $(#[$attribute])*
        pub struct $name;

        impl ValueType for $name {
            type Value<'a> = $value_type;
            const KIND: ValueKind = $kind;

            fn decode(value: &SwitchValue) -> Option<Self::Value<'_>> {
                match value {
                    $($pattern => Some($decoded),)*
                    _ => None,
                }
            }

            fn encode($value: Self::Value<'_>) -> SwitchValue {
                $encoded
            }
        }
    )*};
}

define_value_types! {
    Flag: bool, ValueKind::Flag,
    decode { SwitchValue::Bool(flag) => *flag },
    encode(flag) SwitchValue::Bool(flag);

    /// A number, or `none` for no limit.
    Limit: Option<u64>, ValueKind::Limit,
    decode { SwitchValue::Number(number) => Some(*number), SwitchValue::None => None },
    encode(limit) limit.map_or(SwitchValue::None, SwitchValue::Number);

    /// A number, or `none` for the default.
    NumberOrDefault: u64, ValueKind::Limit,
    decode { SwitchValue::Number(number) => *number },
    encode(number) SwitchValue::Number(number);

    OptionalPositive: Option<u64>, Positive::KIND,
    decode { SwitchValue::Number(number) => Some(*number) },
    encode(number) Limit::encode(number);

    Text: Option<&'a str>, ValueKind::Text,
    decode { SwitchValue::Text(text) => Some(text.as_str()), SwitchValue::None => None },
    encode(text) text.map_or(SwitchValue::None, |text| SwitchValue::Text(text.into()));

    MachineName: Option<MachineId>, ValueKind::Machine,
    decode { SwitchValue::Machine(machine) => Some(*machine), SwitchValue::None => None },
    encode(machine) machine.map_or(SwitchValue::None, SwitchValue::Machine);
}

pub struct Number<const MIN: u64 = 0, const MAX: u64 = { u64::MAX }>;
pub type Positive = Number<1>;
pub type Percentage = Number<0, 100>;

impl<const MIN: u64, const MAX: u64> ValueType for Number<MIN, MAX> {
    type Value<'a> = u64;
    const KIND: ValueKind = ValueKind::Number { min: MIN, max: MAX };

    fn decode(value: &SwitchValue) -> Option<u64> {
        NumberOrDefault::decode(value)
    }

    fn encode(number: u64) -> SwitchValue {
        SwitchValue::Number(number)
    }
}

/// Converts a switch's number to a count. A number that `usize` cannot hold saturates.
pub fn to_count(number: u64) -> usize {
    number.try_into().unwrap_or(usize::MAX)
}
