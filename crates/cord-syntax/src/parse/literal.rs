//! Decodes literals, which use C# syntax.

use std::num::IntErrorKind;

use cord_model::{Diagnostic, Span};

use crate::ast::{IntegerSuffix, Literal};

type DecodeResult<T> = Result<T, Box<Diagnostic>>;

pub fn decode_literal(text: &str, span: Span) -> DecodeResult<Literal> {
    let strip_quotes = |prefix_length: usize| &text[prefix_length..text.len() - 1];
    Ok(match text.as_bytes() {
        b"true" => Literal::Bool(true),
        b"false" => Literal::Bool(false),
        b"null" => Literal::Null,
        [b'@', ..] => Literal::String(strip_quotes(2).replace("\"\"", "\"").replace("\r\n", "\n")),
        [b'b', ..] => Literal::Bytes(decode_bytes(strip_quotes(2), span)?),
        [b'"', ..] => Literal::String(decode_string(strip_quotes(1), span)?),
        [b'\'', ..] => match decode_string(strip_quotes(1), span)?.parse() {
            Ok(character) => Literal::Char(character),
            Err(_) => {
                return Err(build_error(
                    span,
                    "expected one character between single quotes",
                    "use double quotes for a string",
                ));
            }
        },
        _ => decode_number(text, span)?,
    })
}

fn build_error(span: Span, message: impl Into<String>, hint: &str) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(span, message).with_hint(hint))
}

fn decode_number(source_text: &str, span: Span) -> DecodeResult<Literal> {
    let text = source_text.replace('_', "").to_ascii_lowercase();
    let build_malformed_error = || {
        let hint = "numbers look like `12`, `0xff`, `0b101`, `12ul`, `1.5` or `1e-3f`";
        build_error(span, format!("`{source_text}` is not a number"), hint)
    };
    let build_overflow_error = |hint| build_error(span, "this number is too large", hint);
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text.as_str()),
    };
    if radix == 10 && digits.contains(['.', 'e', 'f', 'd', 'm']) {
        let is_float = digits.ends_with('f');
        let numeral = digits.strip_suffix(['f', 'd', 'm']).unwrap_or(digits);
        // Parsing a `float` as a `double` first would round twice.
        let value = if is_float { numeral.parse::<f32>().map(f64::from) } else { numeral.parse() };
        let value = value.map_err(|_| build_malformed_error())?;
        if digits.ends_with('m') {
            return Ok(Literal::Decimal(numeral.to_owned()));
        } else if value.is_infinite() {
            return Err(build_overflow_error(
                "the maximum is about 3.4e38 for `float` and 1.8e308 for `double`",
            ));
        }
        return Ok(Literal::Real { value, is_float });
    }
    let (digits, suffix) = digits.split_at(digits.trim_end_matches(['u', 'l']).len());
    let suffix = match suffix {
        "" => None,
        "u" => Some(IntegerSuffix::Unsigned),
        "l" => Some(IntegerSuffix::Long),
        "ul" | "lu" => Some(IntegerSuffix::UnsignedLong),
        _ => return Err(build_malformed_error()),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(value) => Ok(Literal::Integer { value, suffix }),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            Err(build_overflow_error("an integer has at most 64 bits"))
        }
        Err(_) => Err(build_malformed_error()),
    }
}

fn decode_string(text: &str, span: Span) -> DecodeResult<String> {
    if !text.contains('\\') {
        return Ok(text.to_owned());
    }
    // An escape denotes a UTF-16 code unit, so two escapes may form one surrogate pair.
    let mut code_units = Vec::new();
    for element in decode_escapes(text, 4, span)? {
        match element {
            StringElement::Character(character) => {
                code_units.extend_from_slice(character.encode_utf16(&mut [0; 2]))
            }
            StringElement::CodeUnit(unit) => code_units.push(unit),
        }
    }
    String::from_utf16(&code_units).map_err(|_| {
        build_error(
            span,
            "this literal contains an unpaired surrogate",
            "write the full code point, as in `\\U0001F600`",
        )
    })
}

fn decode_bytes(text: &str, span: Span) -> DecodeResult<Vec<u8>> {
    let mut bytes = Vec::new();
    for element in decode_escapes(text, 2, span)? {
        match element {
            StringElement::Character(character) => {
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes())
            }
            StringElement::CodeUnit(unit) => bytes.push(u8::try_from(unit).map_err(|_| {
                build_error(
                    span,
                    "an escape in this byte string is greater than 255",
                    "write each byte as `\\xNN`",
                )
            })?),
        }
    }
    Ok(bytes)
}

enum StringElement {
    Character(char),
    CodeUnit(u16),
}

/// Splits `text` into characters and escaped code units. `\x` takes up to `max_hex_digits` digits:
/// four in a string, as in C#, and two in a byte string.
fn decode_escapes(
    text: &str,
    max_hex_digits: usize,
    span: Span,
) -> DecodeResult<Vec<StringElement>> {
    let mut elements = Vec::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            elements.push(StringElement::Character(character));
            continue;
        }
        let escape_character = characters.next().unwrap_or('\\');
        let mut parse_hex = |min_digits, max_digits| {
            let rest = characters.as_str();
            let digit_count =
                rest.bytes().take(max_digits).take_while(u8::is_ascii_hexdigit).count();
            characters = rest[digit_count..].chars();
            u32::from_str_radix(&rest[..digit_count], 16).ok().filter(|_| digit_count >= min_digits)
        };
        let element = match escape_character {
            '\\' | '"' | '\'' => Some(StringElement::Character(escape_character)),
            '0' => Some(StringElement::CodeUnit(0)),
            'a' => Some(StringElement::CodeUnit(7)),
            'b' => Some(StringElement::CodeUnit(8)),
            't' => Some(StringElement::CodeUnit(9)),
            'n' => Some(StringElement::CodeUnit(10)),
            'v' => Some(StringElement::CodeUnit(11)),
            'f' => Some(StringElement::CodeUnit(12)),
            'r' => Some(StringElement::CodeUnit(13)),
            'x' => parse_hex(1, max_hex_digits).map(|unit| StringElement::CodeUnit(unit as u16)),
            'u' => parse_hex(4, 4).map(|unit| StringElement::CodeUnit(unit as u16)),
            'U' => parse_hex(8, 8).and_then(char::from_u32).map(StringElement::Character),
            _ => None,
        };
        elements.push(element.ok_or_else(|| {
            let hint =
                "write `\\\\` for a backslash, or `\\u0041` for a character by its code point";
            build_error(span, format!("invalid escape `\\{escape_character}`"), hint)
        })?);
    }
    Ok(elements)
}
