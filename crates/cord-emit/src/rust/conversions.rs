//! Generates expressions that convert between the runtime's values and Rust types.
//!
//! The declared type at index n has the functions `read_n` and `write_n`. For a handle type those
//! are closures that the call site provides, because only it knows whether the handle is borrowed,
//! moved or received; the functions of an enum or a struct take them as parameters.

use cord_model::Type;
use itertools::Itertools;

use super::text::{format_block, format_tuple, generate_numbered_names};
use super::types::{TypeTable, assign_member_names};

/// Returns an expression that converts the `&Value` `value` to an `AdapterResult` of the type from
/// [`TypeTable::format_input_type`].
pub fn generate_input_read(types: &TypeTable, ty: &Type, value: &str) -> String {
    match ty {
        Type::String => format!("read_str({value})"),
        Type::Bytes => format!("read_slice({value})"),
        Type::Nullable(item) => {
            format!("read_option({value}, |value| {})", generate_input_read(types, item, "value"))
        }
        _ => generate_read(types, ty, value),
    }
}

/// Returns an expression that converts the `&Value` `value` to an `AdapterResult` of the type from
/// [`TypeTable::format_type`].
fn generate_read(types: &TypeTable, ty: &Type, value: &str) -> String {
    let part = |part: &Type| generate_read(types, part, "value");
    match ty {
        Type::Void | Type::Bool | Type::Float | Type::Double | Type::Char => {
            format!("read_{ty}({value})")
        }
        Type::String | Type::Bytes => format!("read_{ty}({value})"),
        Type::Int(_) => format!("read_int({value})"),
        Type::Handle(_) | Type::Enum(_) | Type::Flags(_) | Type::Struct(_) => {
            generate_conversion_call(types, "read", ty, value)
        }
        Type::Tuple(items) => {
            let (pattern, reads) = generate_field_reads(types, items.iter());
            format!(
                "match read_fields({value})? {{ {pattern} => AdapterResult::Ok({}), \
                 _ => Err(mismatch({value})) }}",
                format_tuple(reads)
            )
        }
        Type::Nullable(item) => format!("read_option({value}, |value| {})", part(item)),
        Type::Result(ok, error) => format!(
            "match {value} {{ Value::Ok(value) => {{ let value = &**value; {}.map(Ok) }} \
             Value::Err(value) => {{ let value = &**value; {}.map(Err) }} \
             other => Err(mismatch(other)) }}",
            parenthesize_match(part(ok)),
            parenthesize_match(part(error)),
        ),
        Type::Array(item, _) => format!("read_array({value}, |value| {})", part(item)),
        Type::Sequence(item) | Type::Set(item) => {
            format!("read_collection({value}, |value| {})", part(item))
        }
        Type::Map(key, item) => format!(
            "read_map({value}, |key, value| Ok(({}?, {}?)))",
            generate_read(types, key, "key"),
            part(item)
        ),
    }
}

/// Parenthesizes a `match`, which would otherwise end the statement that it starts.
fn parenthesize_match(expression: String) -> String {
    if expression.starts_with("match") { format!("({expression})") } else { expression }
}

/// Returns a slice pattern for `fields`, and for each field a read expression that ends in `?`.
fn generate_field_reads<'a>(
    types: &TypeTable,
    fields: impl ExactSizeIterator<Item = &'a Type>,
) -> (String, Vec<String>) {
    let names = generate_numbered_names("item", fields.len());
    let reads = fields.zip(&names).map(|(ty, name)| generate_read(types, ty, name) + "?").collect();
    (format!("[{}]", names.join(", ")), reads)
}

/// Returns an expression that converts `value`, an owned value of the type from
/// [`TypeTable::format_type`], to a `Value`.
pub fn generate_write(types: &TypeTable, ty: &Type, value: &str) -> String {
    let part = |part: &Type| generate_write(types, part, "value");
    match ty {
        Type::Void => "Value::Void".into(),
        Type::Bool => format!("Value::Bool({value})"),
        Type::Int(_) => format!("Value::Int({value} as i128)"),
        Type::Float | Type::Double => format!("write_real({value})"),
        Type::Char => format!("Value::Char({value})"),
        Type::String => format!("Value::String({value})"),
        Type::Bytes => format!("Value::Bytes({value})"),
        Type::Handle(_) | Type::Enum(_) | Type::Flags(_) | Type::Struct(_) => {
            generate_conversion_call(types, "write", ty, value)
        }
        Type::Tuple(items) => {
            let (names, values) = generate_field_writes(types, items.iter());
            format!("{{ let {} = {value}; Value::Fields({values}) }}", format_tuple(names))
        }
        Type::Nullable(item) => format!("{value}.map_or(Value::Null, |value| {})", part(item)),
        Type::Result(ok, error) => format!(
            "match {value} {{ Ok(value) => Value::Ok(Box::new({})), \
             Err(value) => Value::Err(Box::new({})) }}",
            part(ok),
            part(error)
        ),
        Type::Array(item, _) | Type::Sequence(item) => {
            format!("write_sequence({value}, |value| {})", part(item))
        }
        Type::Set(item) => format!("write_set({value}, |value| {})", part(item)),
        Type::Map(key, item) => format!(
            "write_map({value}, |(key, value)| ({}, {}))",
            generate_write(types, key, "key"),
            part(item)
        ),
    }
}

/// Returns a variable name for each of `fields`, and an expression that converts the variables to a
/// `Vec<Value>`.
pub fn generate_field_writes<'a>(
    types: &TypeTable,
    fields: impl IntoIterator<Item = &'a Type>,
) -> (Vec<String>, String) {
    let fields = Vec::from_iter(fields);
    let names = generate_numbered_names("item", fields.len());
    let values =
        fields.iter().zip(&names).map(|(ty, name)| generate_write(types, ty, name)).join(", ");
    (names, format!("vec![{values}]"))
}

fn generate_conversion_call(types: &TypeTable, direction: &str, ty: &Type, value: &str) -> String {
    let handles = if matches!(ty, Type::Handle(_)) { &[][..] } else { &types.get(ty).handles };
    let closures = handles.iter().map(|handle| format!(", {direction}_{handle}")).join("");
    format!("{direction}_{}({value}{closures})", types.get_index(ty))
}

/// Generates the read and write functions of each enum, flags and struct type.
pub fn generate_functions(types: &TypeTable) -> Vec<String> {
    let mut functions = Vec::new();
    for (index, (ty, declared)) in types.iter().enumerate() {
        let path = format!("types::{}", declared.name);
        let Some((read_body, write_body)) = generate_bodies(types, ty, &path) else { continue };
        // Type parameters are numbered so that they shadow no name that the glue imports.
        let join_handles = |format_handle: &dyn Fn(usize) -> String| {
            declared.handles.iter().map(|&handle| format_handle(handle)).join("")
        };
        let generics = join_handles(&|handle| format!("H{handle},"));
        let generics = if generics.is_empty() { generics } else { format!("<{generics}>") };
        let readers = join_handles(&|handle| {
            format!(", read_{handle}: &mut impl FnMut(&Value) -> AdapterResult<H{handle}>")
        });
        let writers = join_handles(&|handle| {
            format!(", write_{handle}: &mut impl FnMut(H{handle}) -> Value")
        });
        let full_type = format!("{path}{generics}");
        functions.extend([
            format_block(
                &format!(
                    "fn read_{index}{generics}(value: &Value{readers}) -> AdapterResult<{full_type}>"
                ),
                &read_body,
            ),
            format_block(
                &format!("fn write_{index}{generics}(value: {full_type}{writers}) -> Value"),
                &write_body,
            ),
        ]);
    }
    functions
}

fn generate_bodies(types: &TypeTable, ty: &Type, path: &str) -> Option<(String, String)> {
    let names = assign_member_names(ty);
    let fallback_arm = "_ => Err(mismatch(value)),";
    match ty {
        Type::Flags(_) => {
            Some((format!("read_flags(value).map({path})"), "Value::Flags(value.0)".into()))
        }
        Type::Struct(declared) => {
            let fields = || declared.fields.iter().map(|(_, field)| field);
            let construct = |values: Vec<String>| {
                let fields =
                    names.iter().zip(values).map(|(name, value)| format!("{name}: {value},\n"));
                format_block(path, &fields.collect::<String>()).trim_end().to_owned()
            };
            let (pattern, reads) = generate_field_reads(types, fields());
            let (items, values) = generate_field_writes(types, fields());
            let arms = format!("{pattern} => Ok({}),\n{fallback_arm}", construct(reads));
            let write_body = format!("let {} = value;\nValue::Fields({values})", construct(items));
            Some((format_block("match read_fields(value)?", &arms), write_body))
        }
        Type::Enum(declared) => {
            let (mut read_body, mut write_body) = (String::new(), String::new());
            for (variant, member) in names.iter().zip(&declared.members) {
                let construct = |values: Vec<String>| match values.is_empty() {
                    true => format!("{path}::{variant}"),
                    false => format!("{path}::{variant}({})", values.join(", ")),
                };
                let (name, number) = (&member.name, member.number);
                let (pattern, reads) = generate_field_reads(types, member.fields.iter());
                let (items, values) = generate_field_writes(types, &member.fields);
                read_body += &format!("({name:?}, {pattern}) => Ok({}),\n", construct(reads));
                write_body += &format!(
                    "{} => Value::from_member({number}, {name:?}, {values}),\n",
                    construct(items)
                );
            }
            let read_body = format_block("match read_member(value)?", &(read_body + fallback_arm));
            Some((read_body, format_block("match value", &write_body)))
        }
        _ => None,
    }
}
