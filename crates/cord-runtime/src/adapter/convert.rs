//! Conversions between model values and Rust types, for generated code.

use cord_model::{Real, Value};

use crate::adapter::handles::Handles;
use crate::adapter::system::{AdapterError, AdapterResult};

/// Returns the error for a `value` that cannot be passed to an adapter, such as `_`.
pub fn mismatch(value: &Value) -> AdapterError {
    AdapterError::inconclusive(format_args!("the adapter cannot be given the value {value:?}"))
}

/// Defines a function that takes the contents out of one kind of value.
macro_rules! reader {
    ($name:ident -> $ty:ty, $pattern:pat => $contents:expr) => {
        pub fn $name(value: &Value) -> AdapterResult<$ty> {
            if let $pattern = value { Ok($contents) } else { Err(mismatch(value)) }
        }
    };
}

reader!(read_void -> (), Value::Void => ());
reader!(read_bool -> bool, Value::Bool(truth) => *truth);
reader!(read_float -> f32, Value::Real(real) => real.0 as f32);
reader!(read_double -> f64, Value::Real(real) => real.0);
reader!(read_char -> char, Value::Char(character) => *character);
reader!(read_str -> &str, Value::String(text) => text);
reader!(read_string -> String, Value::String(text) => text.clone());
reader!(read_slice -> &[u8], Value::Bytes(bytes) => bytes);
reader!(read_bytes -> Vec<u8>, Value::Bytes(bytes) => bytes.clone());
reader!(read_flags -> i64, Value::Flags(bits) => *bits);
reader!(read_member -> (&str, &[Value]), Value::Member(tag, fields) => (&tag.name, fields));
reader!(read_fields -> &[Value], Value::Fields(fields) => fields);
reader!(read_items -> &[Value], Value::Sequence(items) | Value::Set(items) => items);
reader!(read_entries -> &[(Value, Value)], Value::Map(entries) => entries);

pub fn read_int<T: TryFrom<i128>>(value: &Value) -> AdapterResult<T> {
    let number = if let Value::Int(number) = value { T::try_from(*number).ok() } else { None };
    number.ok_or_else(|| mismatch(value))
}

pub fn read_option<'a, T>(
    value: &'a Value,
    read: impl FnOnce(&'a Value) -> AdapterResult<T>,
) -> AdapterResult<Option<T>> {
    if *value == Value::Null { Ok(None) } else { read(value).map(Some) }
}

pub fn read_collection<T, C: FromIterator<T>>(
    value: &Value,
    read: impl FnMut(&Value) -> AdapterResult<T>,
) -> AdapterResult<C> {
    read_items(value)?.iter().map(read).collect()
}

pub fn read_array<T, const N: usize>(
    value: &Value,
    read: impl FnMut(&Value) -> AdapterResult<T>,
) -> AdapterResult<[T; N]> {
    read_collection::<T, Vec<T>>(value, read)?.try_into().map_err(|_| mismatch(value))
}

pub fn read_map<K, V, C: FromIterator<(K, V)>>(
    value: &Value,
    mut read: impl FnMut(&Value, &Value) -> AdapterResult<(K, V)>,
) -> AdapterResult<C> {
    read_entries(value)?.iter().map(|(key, value)| read(key, value)).collect()
}

pub fn write_real(real: impl Into<f64>) -> Value {
    Value::Real(Real(real.into()))
}

pub fn write_sequence<T>(
    items: impl IntoIterator<Item = T>,
    write: impl FnMut(T) -> Value,
) -> Value {
    Value::Sequence(items.into_iter().map(write).collect())
}

/// Duplicates, which a `Vec` of handles may have, are kept, so that the result matches no model
/// set.
pub fn write_set<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> Value) -> Value {
    Value::set(items.into_iter().map(write).collect())
}

pub fn write_map<E>(
    entries: impl IntoIterator<Item = E>,
    write: impl FnMut(E) -> (Value, Value),
) -> Value {
    Value::map(entries.into_iter().map(write).collect())
}

/// Returns every handle and variable in `values`, in order and with duplicates.
pub fn handles_in<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<&'a Value> {
    let list_handles = |value: &'a Value| match value {
        Value::Handle(..) | Value::Variable(_) => vec![value],
        Value::Ok(inner) | Value::Err(inner) => handles_in([&**inner]),
        Value::Member(_, items)
        | Value::Fields(items)
        | Value::Sequence(items)
        | Value::Set(items) => handles_in(items),
        Value::Map(entries) => {
            entries.iter().flat_map(|(key, value)| handles_in([key, value])).collect()
        }
        _ => Vec::new(),
    };
    values.into_iter().flat_map(list_handles).collect()
}

/// The concrete values of one handle type that a call borrows.
pub struct Loans<'a, T> {
    borrowed: Vec<(&'a Value, T)>,
    copies: Vec<(&'a Value, T)>,
}

impl<'a, T> Loans<'a, T> {
    /// Borrows each handle of the type `name` in `arguments`. A value cannot be mutably borrowed
    /// twice, so a repeated handle needs `copy`.
    pub fn new(
        handles: &mut Handles<T>,
        name: &str,
        arguments: &[&'a Value],
        copy: Option<fn(&T) -> T>,
    ) -> AdapterResult<Self> {
        let mut loans = Self { borrowed: Vec::new(), copies: Vec::new() };
        for handle in handles_in(arguments.iter().copied()) {
            if !matches!(handle, Value::Handle(ty, _) if **ty == *name) {
                continue;
            }
            match (copy, loans.borrowed.iter().find(|(lent, _)| *lent == handle)) {
                (Some(copy), Some((_, real))) => loans.copies.push((handle, copy(real))),
                _ => loans.borrowed.push((handle, handles.lend(handle)?)),
            }
        }
        Ok(loans)
    }

    /// Returns a function that yields each borrowed value once.
    pub fn lender<'b>(&'b mut self) -> impl FnMut(&Value) -> AdapterResult<&'b mut T> + 'b {
        let loans = self.borrowed.iter_mut().chain(&mut self.copies);
        let mut remaining: Vec<(&Value, _)> = loans.map(|(handle, real)| (*handle, real)).collect();
        move |requested| match remaining.iter().position(|(handle, _)| *handle == requested) {
            Some(position) => Ok(remaining.remove(position).1),
            None => Err(mismatch(requested)),
        }
    }

    pub fn put_back(self, handles: &mut Handles<T>) {
        self.borrowed.into_iter().for_each(|(handle, real)| handles.put_back(handle, real));
    }
}

/// Autoref specialization: a method call on `&Probe(…)` resolves to the `With…` trait if the
/// adapter's type satisfies its bound, and otherwise to the `Without…` trait.
pub struct Probe<'a, T>(pub &'a T);

pub trait WithDebug {
    fn text(&self) -> Option<String>;
}

pub trait WithoutDebug {
    fn text(&self) -> Option<String> {
        None
    }
}

impl<T: std::fmt::Debug> WithDebug for Probe<'_, T> {
    fn text(&self) -> Option<String> {
        Some(format!("{:?}", self.0))
    }
}

impl<T> WithoutDebug for &Probe<'_, T> {}

pub trait WithEquality<T: PartialEq> {
    fn keeper(&self) -> fn(&mut Handles<T>, T) -> Value {
        Handles::intern
    }
}

pub trait WithoutEquality<T> {
    fn keeper(&self) -> fn(&mut Handles<T>, T) -> Value {
        Handles::insert
    }
}

impl<T: PartialEq> WithEquality<T> for Probe<'_, Handles<T>> {}

impl<T> WithoutEquality<T> for &Probe<'_, Handles<T>> {}
