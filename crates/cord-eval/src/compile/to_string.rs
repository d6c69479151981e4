//! `ToString()`, with the results that .NET gives in the invariant culture.

use cord_model::{Type, Value};

/// Formats `value`. A sequence or array of `char` yields the string of its items. A value without a
/// useful .NET representation yields its Cord literal.
pub(super) fn format_value(value: Value, ty: &Type) -> String {
    match (value, ty) {
        (Value::Null, _) => String::new(),
        (value, Type::Nullable(item)) => format_value(value, item),
        (Value::Bool(value), _) => if value { "True" } else { "False" }.into(),
        (Value::Char(character), _) => character.into(),
        (Value::String(text), _) => text,
        (Value::Real(real), _) => format_real(real.0, *ty == Type::Float),
        (Value::Member(tag, fields), _) if fields.is_empty() => tag.name.to_string(),
        (Value::Sequence(items), Type::Sequence(item) | Type::Array(item, _))
            if **item == Type::Char =>
        {
            items.into_iter().map(|character| format_value(character, item)).collect()
        }
        (other, _) => other.format_literal(ty),
    }
}

/// Formats `real` with the fewest digits that round-trip, and an exponent for large and small
/// magnitudes.
fn format_real(real: f64, is_float: bool) -> String {
    let (positional, scientific, precision) = if is_float {
        ((real as f32).to_string(), format!("{:e}", real as f32), 9)
    } else {
        (real.to_string(), format!("{real:e}"), 17)
    };
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return positional.replace("inf", "Infinity");
    };
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let is_positional = (-4..precision).contains(&exponent);
    let shortest = if is_positional { &positional } else { mantissa };
    // .NET rounds a tie to even, as formatting with a fixed precision does.
    let rounded = shortest.split_once('.').map(|(_, fraction)| match fraction.len() {
        length if is_positional => format!("{real:.length$}"),
        length => format!("{real:.length$e}"),
    });
    let round_trips = |text: &String| {
        if is_float { text.parse() == Ok(real as f32) } else { text.parse() == Ok(real) }
    };
    let rounded = rounded.filter(round_trips);
    let digits = rounded.as_deref().and_then(|text| text.split('e').next()).unwrap_or(shortest);
    if is_positional { digits.to_owned() } else { format!("{digits}E{exponent:+03}") }
}
