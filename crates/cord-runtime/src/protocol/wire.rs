//! The JSON encoding of values, calls and events in the protocol of adapter processes.

use std::fmt::Write;

use cord_model::{Action, ActionId, ActionKind, EnumType, Name, Parameter, Real, Type, Value};
use serde_core::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};

use crate::protocol::json::{
    JsonObject, ObjectWriter, RawValue, is_null, parse_array, parse_object, parse_string,
};

/// A larger integer is written as a string, because JavaScript would round it.
const MAX_EXACT_INTEGER: u128 = 1 << 53;

/// Maps the JSON that stands for a handle to the handle's number, and back.
pub trait HandleCodec {
    /// `None` if the handle is written as its number.
    fn get_json(&self, number: u32) -> Option<&RawValue>;
    fn decode(&mut self, json: &RawValue) -> Option<u32>;
}

/// Writes a handle as the number that the generated adapter code assigned to it.
pub struct NumberedHandles;

impl HandleCodec for NumberedHandles {
    fn get_json(&self, _: u32) -> Option<&RawValue> {
        None
    }

    fn decode(&mut self, json: &RawValue) -> Option<u32> {
        json.get().parse().ok()
    }
}

/// Serializes `value` as the protocol writes a `ty`.
pub struct WireValue<'a> {
    pub value: &'a Value,
    pub ty: &'a Type,
    pub handles: &'a dyn HandleCodec,
}

impl Serialize for WireValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let handles = self.handles;
        let wrap = |value, ty| WireValue { value, ty, handles };
        let wrap_each = |values, types| WireList { values, types, handles };
        match (self.value, self.ty) {
            (Value::Null, _) => serializer.serialize_none(),
            (value, Type::Nullable(item)) => wrap(value, item).serialize(serializer),
            (Value::Bool(value), _) => serializer.serialize_bool(*value),
            (Value::Int(number), _) => serialize_integer(serializer, *number),
            (Value::Flags(bits), _) => serialize_integer(serializer, (*bits).into()),
            (Value::Real(Real(real)), _) if !real.is_finite() => {
                serializer.serialize_str(&real.to_string())
            }
            (Value::Real(Real(real)), Type::Float) => serializer.serialize_f32(*real as f32),
            (Value::Real(Real(real)), _) => serializer.serialize_f64(*real),
            (Value::Char(character), _) => serializer.serialize_char(*character),
            (Value::String(text), _) => serializer.serialize_str(text),
            (Value::Bytes(bytes), _) => {
                let mut digits = String::with_capacity(2 * bytes.len());
                bytes.iter().for_each(|byte| _ = write!(digits, "{byte:02x}"));
                serializer.serialize_str(&digits)
            }
            (Value::Handle(_, number), _) => match handles.get_json(*number) {
                Some(json) => json.serialize(serializer),
                None => serializer.serialize_i64((*number).into()),
            },
            (Value::Member(tag, values), Type::Enum(declared)) => {
                let member = declared.members.iter().find(|member| member.name == tag.name);
                match (&values[..], member.map_or(&[][..], |member| &member.fields)) {
                    ([], _) => serializer.serialize_str(&tag.name),
                    ([value], [ty]) => serialize_tagged(serializer, &tag.name, &wrap(value, ty)),
                    (values, types) => {
                        serialize_tagged(serializer, &tag.name, &wrap_each(values, types))
                    }
                }
            }
            (Value::Ok(value), Type::Result(ty, _)) => {
                serialize_tagged(serializer, "Ok", &wrap(value, ty))
            }
            (Value::Err(value), Type::Result(_, ty)) => {
                serialize_tagged(serializer, "Err", &wrap(value, ty))
            }
            (Value::Fields(values), Type::Struct(declared)) => {
                let mut map = serializer.serialize_map(None)?;
                for (value, (name, ty)) in values.iter().zip(&declared.fields) {
                    map.serialize_entry(&**name, &wrap(value, ty))?;
                }
                map.end()
            }
            (Value::Fields(values), Type::Tuple(types)) => {
                wrap_each(values, types).serialize(serializer)
            }
            (
                Value::Sequence(values) | Value::Set(values),
                Type::Sequence(item) | Type::Array(item, _) | Type::Set(item),
            ) => wrap_each(values, std::slice::from_ref(item)).serialize(serializer),
            (Value::Map(entries), Type::Map(key_type, value_type)) => {
                let mut pairs = serializer.serialize_seq(None)?;
                for (key, value) in entries {
                    pairs.serialize_element(&[wrap(key, key_type), wrap(value, value_type)][..])?;
                }
                pairs.end()
            }
            _ => serializer.serialize_none(),
        }
    }
}

/// An array. `types` repeats if it is shorter than `values`.
struct WireList<'a> {
    values: &'a [Value],
    types: &'a [Type],
    handles: &'a dyn HandleCodec,
}

impl Serialize for WireList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut items = serializer.serialize_seq(None)?;
        for (value, ty) in self.values.iter().zip(self.types.iter().cycle()) {
            items.serialize_element(&WireValue { value, ty, handles: self.handles })?;
        }
        items.end()
    }
}

fn serialize_integer<S: Serializer>(serializer: S, number: i128) -> Result<S::Ok, S::Error> {
    match number.unsigned_abs() > MAX_EXACT_INTEGER {
        true => serializer.serialize_str(&number.to_string()),
        false => serializer.serialize_i64(number as i64),
    }
}

fn serialize_tagged<S: Serializer>(
    serializer: S,
    tag: &str,
    content: &impl Serialize,
) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry(tag, content)?;
    map.end()
}

/// Writes the field `name` as an array with one of `values` for each of `parameters`.
pub(crate) fn write_values(
    writer: &mut ObjectWriter<'_, '_>,
    name: &str,
    values: &[Value],
    parameters: &mut dyn Iterator<Item = &Parameter>,
    handles: &dyn HandleCodec,
) {
    let mut items = Vec::with_capacity(values.len());
    for (value, parameter) in values.iter().zip(parameters) {
        items.push(WireValue { value, ty: &parameter.ty, handles });
    }
    writer.write_field(name, &items[..]);
}

/// Writes the fields of a call or an event. `key` is the field that names the action.
pub fn write_invocation(
    writer: &mut ObjectWriter<'_, '_>,
    key: &str,
    actions: &[Action],
    action: ActionId,
    arguments: &[Value],
    handles: &dyn HandleCodec,
) {
    let action = &actions[action.0 as usize];
    writer.write_field(key, &*action.name);
    write_values(writer, "args", arguments, &mut action.inputs(), handles);
    if action.is_overloaded(actions) {
        writer.write_field("signature", &*action.format_signature());
    }
}

/// Reads what [`write_invocation`] writes, for `key` `"event"` or `"action"`.
pub fn read_invocation(
    key: &str,
    actions: &[Action],
    message: &JsonObject<'_>,
    handles: &mut dyn HandleCodec,
) -> Result<(ActionId, Vec<Value>), String> {
    let name = message.get_string(key).ok_or_else(|| format!("`{key}` must be a string"))?;
    let arguments = message.get("args").map_or(Some(Vec::new()), parse_array);
    let arguments = arguments.ok_or("`args` must be an array")?;
    let signature = message.get_string("signature");
    let mut problem = None;
    for (id, action) in actions.iter().enumerate() {
        let is_of_kind = if key == "event" {
            action.kind == ActionKind::Event
        } else {
            action.kind.has_return()
        };
        if is_of_kind
            && *action.name == *name
            && signature.as_ref().is_none_or(|text| *text == action.format_signature())
        {
            let types: Vec<_> = action.inputs().map(|parameter| &parameter.ty).collect();
            match read_values(&arguments, &types, handles) {
                Some(values) => return Ok((ActionId(id as u32), values)),
                None => {
                    problem =
                        Some(format!("the arguments do not fit `{}`", action.format_signature()))
                }
            }
        }
    }
    Err(problem
        .unwrap_or_else(|| format!("the script declares no {key} `{}`", signature.unwrap_or(name))))
}

/// Reads one of `items` for each of `types`.
pub fn read_values(
    items: &[&RawValue],
    types: &[&Type],
    handles: &mut dyn HandleCodec,
) -> Option<Vec<Value>> {
    if items.len() != types.len() {
        return None;
    }
    let mut values = Vec::with_capacity(items.len());
    for (item, ty) in items.iter().zip(types) {
        values.push(read_value(item, ty, handles)?);
    }
    Some(values)
}

/// `None` if `json` is not a value of `ty`. The recursion is as deep as `ty`.
pub fn read_value(json: &RawValue, ty: &Type, handles: &mut dyn HandleCodec) -> Option<Value> {
    let text = json.get();
    // A number may be quoted if JSON cannot represent all values of its type.
    let unquoted = text.trim_matches('"');
    Some(match ty {
        Type::Void => Value::Void,
        Type::Nullable(_) if is_null(json) => Value::Null,
        Type::Nullable(item) => read_value(json, item, handles)?,
        Type::Handle(name) => Value::Handle(name.clone(), handles.decode(json)?),
        Type::Bool => Value::Bool(text.parse().ok()?),
        Type::Int(int) => {
            let digits = if int.bits() == 64 { unquoted } else { text };
            let number = digits.strip_suffix(".0").unwrap_or(digits).parse().ok()?;
            int.range().contains(&number).then_some(Value::Int(number))?
        }
        Type::Flags(_) => Value::Flags(unquoted.parse().ok()?),
        Type::Float => Value::Real(Real(unquoted.parse::<f32>().ok()?.into())),
        Type::Double => Value::Real(Real(unquoted.parse().ok()?)),
        Type::Char => Value::Char(parse_string(json)?.parse().ok()?),
        Type::String => Value::String(parse_string(json)?),
        Type::Bytes => Value::Bytes(decode_hexadecimal(&parse_string(json)?)?),
        Type::Enum(declared) => read_member(json, declared, handles)?,
        Type::Result(ok, error) => match parse_tagged(json)? {
            (tag, content) if tag == "Ok" => Value::Ok(read_value(content, ok, handles)?.into()),
            (tag, content) if tag == "Err" => {
                Value::Err(read_value(content, error, handles)?.into())
            }
            _ => return None,
        },
        Type::Struct(declared) => read_struct(&parse_object(json)?, &declared.fields, handles)?,
        Type::Tuple(_) => {
            Value::Fields(read_values(&parse_array(json)?, &ty.list_components(), handles)?)
        }
        Type::Sequence(item) => Value::Sequence(read_items(json, item, handles)?),
        Type::Array(item, length) => {
            let items = read_items(json, item, handles)?;
            (items.len() == *length as usize).then_some(Value::Sequence(items))?
        }
        Type::Set(item) => Value::set(read_items(json, item, handles)?),
        Type::Map(..) => {
            let mut entries = Vec::new();
            for pair in parse_array(json)? {
                let mut pair = read_values(&parse_array(pair)?, &ty.list_components(), handles)?;
                entries.push((pair.swap_remove(0), pair.pop()?));
            }
            Value::map(entries)
        }
    })
}

fn read_items(json: &RawValue, ty: &Type, handles: &mut dyn HandleCodec) -> Option<Vec<Value>> {
    let items = parse_array(json)?;
    read_values(&items, &vec![ty; items.len()], handles)
}

fn read_member(json: &RawValue, ty: &EnumType, handles: &mut dyn HandleCodec) -> Option<Value> {
    let (name, content) = match parse_string(json) {
        Some(name) => (name, None),
        None => parse_tagged(json).map(|(name, content)| (name, Some(content)))?,
    };
    let member = ty.members.iter().find(|member| *member.name == *name)?;
    let items = match content {
        None => Vec::new(),
        Some(content) if member.fields.len() == 1 => vec![content],
        Some(content) => parse_array(content)?,
    };
    Some(member.to_value(read_values(&items, &member.fields.iter().collect::<Vec<_>>(), handles)?))
}

fn read_struct(
    object: &JsonObject<'_>,
    fields: &[(Name, Type)],
    handles: &mut dyn HandleCodec,
) -> Option<Value> {
    let mut values = Vec::with_capacity(fields.len());
    for (name, ty) in fields {
        let find_similar =
            || Some(object.fields.iter().find(|field| is_same_name(name, &field.0))?.1);
        let default = matches!(ty, Type::Nullable(_)).then_some(RawValue::NULL);
        values.push(read_value(object.get(name).or_else(find_similar).or(default)?, ty, handles)?);
    }
    Some(Value::Fields(values))
}

fn parse_tagged(json: &RawValue) -> Option<(String, &RawValue)> {
    let mut fields = parse_object(json)?.fields;
    fields.pop().filter(|_| fields.is_empty())
}

fn decode_hexadecimal(digits: &str) -> Option<Vec<u8>> {
    let decode_digit = |digit: &u8| char::from(*digit).to_digit(16);
    let mut bytes = Vec::with_capacity(digits.len() / 2);
    for pair in digits.as_bytes().chunks(2) {
        bytes.push((decode_digit(pair.first()?)? * 16 + decode_digit(pair.get(1)?)?) as u8);
    }
    Some(bytes)
}

/// `JobId`, `jobId` and `job_id` are the same name.
fn is_same_name(declared: &str, given: &str) -> bool {
    let normalize = |name: &str| name.replace('_', "").to_lowercase();
    normalize(declared) == normalize(given)
}
