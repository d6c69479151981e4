//! Stores the concrete values of the handles of one type.

use cord_model::{Name, Value};

use crate::adapter::system::{AdapterError, AdapterResult};

/// Owns each concrete value until a `move` parameter takes it or the test ends.
pub struct Handles<T> {
    name: Name,
    /// Indexed by handle number: the equal values that the system has returned, the newest last.
    slots: Vec<Vec<T>>,
}

impl<T> Handles<T> {
    /// `name` is the name of the handle type in the script.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), slots: Vec::new() }
    }

    /// Stores `value` under a new handle number.
    pub fn insert(&mut self, value: T) -> Value {
        self.slots.push(vec![value]);
        Value::Handle(self.name.clone(), self.slots.len() as u32 - 1)
    }

    /// Stores a value under the number of an equal one, if there is one.
    pub fn intern(&mut self, value: T) -> Value
    where
        T: PartialEq,
    {
        let Some(number) = self.slots.iter().rposition(|slot| slot.last() == Some(&value)) else {
            return self.insert(value);
        };
        self.slots[number].push(value);
        Value::Handle(self.name.clone(), number as u32)
    }

    pub fn get(&self, handle: &Value) -> Option<&T> {
        self.slots[self.get_slot_index(handle)?].last()
    }

    /// Removes the value of `handle` for the duration of a call. [`Handles::put_back`] restores it.
    pub fn lend(&mut self, handle: &Value) -> AdapterResult<T> {
        self.get_slot_index(handle).and_then(|number| self.slots[number].pop()).ok_or_else(|| {
            AdapterError::inconclusive(format_args!(
                "the model passes a `{}` that was moved, or passes it twice in one call",
                self.name
            ))
        })
    }

    pub fn put_back(&mut self, handle: &Value, value: T) {
        if let Some(number) = self.get_slot_index(handle) {
            self.slots[number].push(value);
        }
    }

    /// Removes the value of `handle` permanently, for a `move` parameter.
    pub fn take(&mut self, handle: &Value) -> AdapterResult<T> {
        let value = self.lend(handle)?;
        if let Some(number) = self.get_slot_index(handle) {
            self.slots[number].clear();
        }
        Ok(value)
    }

    fn get_slot_index(&self, handle: &Value) -> Option<usize> {
        let Value::Handle(name, number) = handle else { return None };
        Some(*number as usize).filter(|number| *name == self.name && *number < self.slots.len())
    }
}
