//! Formats values as Cord literals, which are valid in a script.

use std::fmt::{Display, Write};

use crate::{EnumType, MemberTag, Type, Value};

impl Value {
    /// Formats this value of type `ty` as a literal, such as `Mode.Read` or `Set<int>{1, 2}`.
    pub fn format_literal(&self, ty: &Type) -> String {
        let format_items = |values: &[Value], ty: &Type| {
            join_with_commas(values.iter().map(|value| value.format_literal(ty)))
        };
        let format_fields = |values: &[Value], types: &[Type]| {
            join_with_commas(values.iter().zip(types).map(|(value, ty)| value.format_literal(ty)))
        };
        match (self, ty) {
            (Value::Void, _) => String::new(),
            (Value::Any, _) => "_".into(),
            (Value::Null, _) => "null".into(),
            (_, Type::Nullable(item)) => self.format_literal(item),
            (Value::Bool(value), _) => value.to_string(),
            (Value::Int(value), _) => value.to_string(),
            (Value::Real(real), Type::Float) => format!("{:?}", real.0 as f32),
            (Value::Real(real), _) => format!("{:?}", real.0),
            (Value::Char(value), _) => quote_characters([*value], '\''),
            (Value::String(text), _) => quote_characters(text.chars(), '"'),
            (Value::Bytes(bytes), _) => format!("b\"{}\"", bytes.escape_ascii()),
            (Value::Handle(name, number), _) => format!("{name}#{number}"),
            (Value::Variable(name), _) => name.to_string(),
            (Value::Member(MemberTag { name, .. }, values), _) if values.is_empty() => {
                format!("{ty}.{name}")
            }
            (Value::Member(MemberTag { name, .. }, values), Type::Enum(declared)) => {
                let member = declared.members.iter().find(|member| member.name == *name);
                format!(
                    "{ty}.{name}({})",
                    format_fields(values, member.map_or(&[], |member| &member.fields))
                )
            }
            (Value::Flags(bits), Type::Flags(declared)) => format_flags(*bits, declared),
            (Value::Ok(value), Type::Result(ok, _)) => format!("Ok({})", value.format_literal(ok)),
            (Value::Err(value), Type::Result(_, error)) => {
                format!("Err({})", value.format_literal(error))
            }
            (Value::Fields(values), Type::Tuple(types)) => {
                format!("({})", format_fields(values, types))
            }
            (Value::Fields(values), Type::Struct(declared)) => {
                let fields = declared.fields.iter().zip(values);
                let fields = fields
                    .map(|((name, ty), value)| format!("{name} = {}", value.format_literal(ty)));
                format!("{ty}({})", join_with_commas(fields))
            }
            (
                Value::Sequence(values) | Value::Set(values),
                Type::Sequence(item) | Type::Array(item, _) | Type::Set(item),
            ) => format!("{ty}{{{}}}", format_items(values, item)),
            (Value::Map(entries), Type::Map(keys, values)) => {
                let format_entry = |(key, value): &(Value, Value)| {
                    format!("{} -> {}", key.format_literal(keys), value.format_literal(values))
                };
                format!("{ty}{{{}}}", join_with_commas(entries.iter().map(format_entry)))
            }
            // An adapter process can return a value of another type.
            (mistyped, _) => format!("{mistyped:?}"),
        }
    }
}

pub(crate) fn join_with_commas(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn format_flags(bits: i64, declared: &EnumType) -> String {
    let name = &declared.name;
    if let Some(member) = declared.members.iter().find(|member| member.number == bits) {
        return format!("{name}.{}", member.name);
    }
    let single_bit_members = declared
        .members
        .iter()
        .filter(|member| member.number.count_ones() == 1 && member.number & bits != 0);
    if bits == 0 || single_bit_members.clone().fold(0, |mask, member| mask | member.number) != bits
    {
        return format!("({name}){bits}");
    }
    single_bit_members
        .map(|member| format!("{name}.{}", member.name))
        .collect::<Vec<_>>()
        .join(" | ")
}

fn quote_characters(characters: impl IntoIterator<Item = char>, quote: char) -> String {
    let mut text = String::from(quote);
    for character in characters {
        match character {
            '\n' => text.push_str("\\n"),
            '\r' => text.push_str("\\r"),
            '\t' => text.push_str("\\t"),
            _ if character == quote || character == '\\' => text.extend(['\\', character]),
            _ if character.is_control() => _ = write!(text, "\\u{:04x}", character as u32),
            _ => text.push(character),
        }
    }
    text.push(quote);
    text
}
