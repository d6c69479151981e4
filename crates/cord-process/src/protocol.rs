//! The messages of an adapter process.

use std::collections::HashMap;

use cord_model::{Action, ActionId, Value};
use cord_runtime::json::{JsonObject, RawValue, is_null, parse_array, parse_object, parse_string};
use cord_runtime::wire::{HandleCodec, read_invocation, read_value, read_values};
use cord_runtime::{AdapterError, AdapterResult, Answer};

/// The maximum number of bytes of an invalid line that an error message quotes.
const EXCERPT_LENGTH: usize = 200;

/// Below this depth, two handles are equal only if their text is.
const MAX_HANDLE_DEPTH: usize = 32;

pub enum Message {
    Blank,
    Event(ActionId, Vec<Value>),
    Unsolicited(UnsolicitedError),
    Reply(AdapterResult<Reply>),
}

/// An `ok` whose values are not yet decoded.
pub struct Reply {
    pub line: String,
    pub is_settled: bool,
    result: Box<RawValue>,
    outputs: Option<Box<RawValue>>,
}

/// An error that is not a response to a request.
pub struct UnsolicitedError {
    pub error: AdapterError,
    /// `AllowBackgroundPanics` applies to it.
    pub is_panic: bool,
    /// It occurred while the previous test's system was cleaned up.
    pub is_from_clean_up: bool,
}

impl Message {
    pub fn read(
        line: &[u8],
        actions: &[Action],
        handles: &mut HandleTable,
    ) -> Result<Self, String> {
        Self::parse(line, actions, handles).map_err(|reason| {
            let (line, reason) = (format_excerpt(line), format_excerpt(reason.as_bytes()));
            format!("the adapter broke the protocol with `{line}`: {reason}")
        })
    }

    fn parse(line: &[u8], actions: &[Action], handles: &mut HandleTable) -> Result<Self, String> {
        let text = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
        if text.trim().is_empty() {
            return Ok(Message::Blank);
        }
        let expectation =
            "expected an object with `ok`, `error`, `inconclusive`, `refused` or `event`";
        let message = JsonObject::parse(text).map_err(|error| {
            let reason = if error.is_data() { expectation.into() } else { error.to_string() };
            format!("{reason}; standard output is for the protocol, so log to standard error")
        })?;
        // Some serializers write every field of a record, with null for the unused ones.
        let get_text = |name| {
            let value = message.get(name).filter(|value| !is_null(value))?;
            Some(parse_string(value).unwrap_or_else(|| value.get().into()))
        };
        if get_text("event").is_some() {
            let (action, arguments) = read_invocation("event", actions, &message, handles)?;
            return Ok(Message::Event(action, arguments));
        }
        let error = (get_text("error").map(AdapterError::Failed))
            .or_else(|| get_text("inconclusive").map(AdapterError::Inconclusive))
            .or_else(|| message.is_true("refused").then_some(AdapterError::Refused));
        Ok(match error {
            Some(error) if message.is_true("unasked") => Message::Unsolicited(UnsolicitedError {
                error,
                is_panic: message.is_true("panic"),
                is_from_clean_up: message.is_true("cleanup"),
            }),
            Some(error) => Message::Reply(Err(error)),
            None => Message::Reply(Ok(Reply {
                result: message.get("ok").ok_or(expectation)?.to_owned(),
                outputs: message.get("out").map(ToOwned::to_owned),
                is_settled: message.is_true("settled"),
                line: text.into(),
            })),
        })
    }
}

impl Reply {
    pub fn decode_response(
        &self,
        action: &Action,
        handles: &mut HandleTable,
    ) -> AdapterResult<Answer> {
        let create_error = |expectation: String| {
            let (line, name) = (format_excerpt(self.line.as_bytes()), &action.name);
            AdapterError::failed(format!(
                "the adapter answered `{line}`, but `{name}` {expectation}"
            ))
        };
        let result = read_value(&self.result, &action.result, handles);
        let result = result.ok_or_else(|| create_error(format!("returns `{}`", action.result)))?;
        let types: Vec<_> = action.outputs().map(|parameter| &parameter.ty).collect();
        let outputs = self.outputs.as_deref().and_then(parse_array).unwrap_or_default();
        let outputs = read_values(&outputs, &types, handles).ok_or_else(|| {
            let types: Vec<_> = types.iter().map(ToString::to_string).collect();
            create_error(format!("needs `out` to hold [{}]", types.join(", ")))
        })?;
        Ok(Answer { result, outputs })
    }
}

pub fn format_excerpt(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(&line[..line.len().min(EXCERPT_LENGTH)]);
    let text = text.trim().replace(char::is_control, "\u{fffd}");
    if line.len() > EXCERPT_LENGTH { text + "…" } else { text }
}

/// Maps handle numbers to and from the arbitrary JSON values that the adapter uses for them.
#[derive(Default)]
pub struct HandleTable {
    /// The JSON as received, indexed by handle number.
    originals: Vec<Box<RawValue>>,
    /// The handle numbers, keyed by canonical JSON text.
    numbers: HashMap<String, u32>,
}

impl HandleCodec for HandleTable {
    fn get_json(&self, number: u32) -> Option<&RawValue> {
        self.originals.get(number as usize).map(AsRef::as_ref)
    }

    fn decode(&mut self, json: &RawValue) -> Option<u32> {
        if is_null(json) {
            return None;
        }
        Some(*self.numbers.entry(canonicalize(json, MAX_HANDLE_DEPTH)).or_insert_with(|| {
            self.originals.push(json.to_owned());
            self.originals.len() as u32 - 1
        }))
    }
}

/// A text that does not depend on whitespace, escapes or the order of fields.
fn canonicalize(json: &RawValue, remaining_depth: usize) -> String {
    let canonicalize_part = |part| canonicalize(part, remaining_depth - 1);
    let canonical = match json.get().as_bytes().first() {
        Some(b'"') => parse_string(json).map(|text| format!("{text:?}")),
        Some(b'[') if remaining_depth > 0 => parse_array(json).map(|items| {
            format!("[{}]", items.into_iter().map(canonicalize_part).collect::<Vec<_>>().join(","))
        }),
        Some(b'{') if remaining_depth > 0 => parse_object(json).map(|object| {
            let fields = object.fields.into_iter();
            let mut fields: Vec<_> = fields
                .map(|(name, value)| format!("{name:?}:{}", canonicalize_part(value)))
                .collect();
            fields.sort_unstable();
            format!("{{{}}}", fields.join(","))
        }),
        _ => None,
    };
    canonical.unwrap_or_else(|| json.get().into())
}

#[cfg(test)]
mod tests;
