//! Reads and writes JSON with serde_json.
//!
//! Every generated crate compiles this, so it uses no derive macro and one serializer type. Objects
//! are read one level at a time as [`RawValue`]s, which keep all digits of a number or a handle.

use std::fmt::{self, Formatter};
use std::io::{self, Write};

use serde_core::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_core::ser::{Serialize, SerializeMap, Serializer};
pub use serde_json::value::RawValue;

type JsonSerializer<'a> = serde_json::Serializer<&'a mut Vec<u8>, Layout>;

/// Writes the fields of one object, in the order of the calls.
pub struct ObjectWriter<'a, 'b>(Option<<&'a mut JsonSerializer<'b> as Serializer>::SerializeMap>);

impl ObjectWriter<'_, '_> {
    pub fn write_field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        // The output is a `Vec` and all keys are strings, so serialization cannot fail.
        let result = self.0.as_mut().map(|map| map.serialize_entry(name, value));
        debug_assert!(matches!(result, Some(Ok(()))));
    }
}

type Fields<'a> = &'a dyn Fn(&mut ObjectWriter<'_, '_>);

/// Appends an object and a line end to `buffer`.
pub fn write_line(buffer: &mut Vec<u8>, fields: Fields<'_>) {
    write_object(buffer, Layout::default(), fields);
}

/// An object with a line for each field, and for each object in a field's array.
pub(crate) fn write_document(fields: Fields<'_>) -> String {
    let mut buffer = Vec::new();
    write_object(&mut buffer, Layout { is_document: true, ..Layout::default() }, fields);
    String::from_utf8(buffer).unwrap_or_default()
}

fn write_object(buffer: &mut Vec<u8>, layout: Layout, fields: Fields<'_>) {
    let mut serializer = JsonSerializer::with_formatter(buffer, layout);
    let mut writer = ObjectWriter(serializer.serialize_map(None).ok());
    fields(&mut writer);
    _ = writer.0.map(SerializeMap::end);
    serializer.into_inner().push(b'\n');
}

/// Implements `Serialize` as an object. A field after `optional` is omitted if it is `None`.
macro_rules! serialize_as_object {
    ($type:ty, |$this:ident| { $($name:literal: $value:expr),* $(,)? }
        $(optional { $($optional_name:literal: $optional_value:expr),* $(,)? })?) => {
        impl serde_core::Serialize for $type {
            fn serialize<S: serde_core::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde_core::ser::SerializeMap;
                let ($this, mut map) = (self, serializer.serialize_map(None)?);
                $(map.serialize_entry($name, &$value)?;)*
                $($(if let Some(value) = &$optional_value {
                    map.serialize_entry($optional_name, value)?;
                })*)?
                map.end()
            }
        }
    };
}

pub(crate) use serialize_as_object;

/// The whitespace of a line or of a document.
#[derive(Default)]
pub struct Layout {
    is_document: bool,
    /// The number of enclosing objects and arrays.
    depth: usize,
    is_in_field_array: bool,
    has_indented_items: bool,
}

impl Layout {
    fn is_top_level(&self) -> bool {
        self.is_document && self.depth == 1
    }
}

impl serde_json::ser::Formatter for Layout {
    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        let is_indented = self.is_in_field_array && self.depth == 2;
        self.has_indented_items |= is_indented;
        self.depth += 1;
        out.write_all(if is_indented { b"\n    {" } else { b"{" })
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        let text: &[u8] = if self.is_top_level() { b"\n}" } else { b"}" };
        self.depth -= 1;
        out.write_all(text)
    }

    fn begin_object_key<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        let text: &[u8] = if self.is_top_level() { b",\n  " } else { b"," };
        out.write_all(&text[usize::from(is_first)..])
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(if self.is_top_level() { b": " } else { b":" })
    }

    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.is_in_field_array |= self.is_top_level();
        self.depth += 1;
        out.write_all(b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        self.is_in_field_array &= !self.is_top_level();
        let is_indented = self.is_top_level() && std::mem::take(&mut self.has_indented_items);
        out.write_all(if is_indented { b"\n  ]" } else { b"]" })
    }

    /// Some line readers also split at these three characters.
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.is_ascii() {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|character| match character {
            '\u{85}' | '\u{2028}' | '\u{2029}' => write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        })
    }
}

/// The fields of an object, in their order. The values are valid JSON that is not yet decoded.
#[derive(Default)]
pub struct JsonObject<'a> {
    pub fields: Vec<(String, &'a RawValue)>,
}

impl<'a> JsonObject<'a> {
    /// Ignores a leading byte order mark.
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
    }

    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        for (key, value) in &self.fields {
            if key == name {
                return Some(value);
            }
        }
        None
    }

    pub fn get_string(&self, name: &str) -> Option<String> {
        parse_string(self.get(name)?)
    }

    pub fn get_u64(&self, name: &str) -> Option<u64> {
        self.get(name)?.get().parse().ok()
    }

    pub fn get_array(&self, name: &str) -> Option<Vec<&'a RawValue>> {
        parse_array(self.get(name)?)
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.get() == "true")
    }
}

impl<'a> Deserialize<'a> for JsonObject<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for JsonObject<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.fields.push(field);
        }
        Ok(self)
    }
}

pub fn is_null(json: &RawValue) -> bool {
    json.get() == "null"
}

pub fn parse_string(json: &RawValue) -> Option<String> {
    let content = json.get().strip_prefix('"')?.strip_suffix('"')?;
    if content.contains('\\') {
        serde_json::from_str(json.get()).ok()
    } else {
        Some(content.into())
    }
}

pub fn parse_array(json: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(json.get()).ok()
}

pub fn parse_object(json: &RawValue) -> Option<JsonObject<'_>> {
    JsonObject::parse(json.get()).ok()
}
