//! Allocates and tracks handles, the numbers that represent values which the system chooses.

use cord_model::{Span, Type};

use super::{EvalResult, FreshValue, Interpreter, Interrupt, SlotId};
use crate::values::{MAX_HANDLES, Word};

impl Interpreter<'_> {
    /// Lists the handles of type `ty` that the models store or, if no model stores any, that were
    /// returned.
    pub fn list_instances(&mut self, ty: &Type) -> EvalResult<Vec<Word>> {
        let mut handles = Vec::new();
        for &(field, operation) in self.code.get_handle_fields(ty) {
            let word = self.read_field(field)?;
            self.pool.collect_handles(
                &self.code.operations[operation].types[0],
                word,
                ty,
                &mut handles,
            );
        }
        handles.sort_unstable();
        handles.dedup();
        Ok(handles)
    }

    /// Allocates the lowest handle number that was unused before the step. A number that the step
    /// itself releases is not reused, because a local or the label may still refer to the old
    /// handle.
    pub fn allocate_handle(&mut self, ty: &Type, span: Span) -> EvalResult {
        let Type::Handle(name) = ty else { return Err(Interrupt::Disabled) };
        self.inference.ensure_reachable()?;
        let reserved = self.effects.reserved_handles.iter().filter(|(other, _)| other == name);
        let mut used_handles: Vec<Word> = reserved.map(|&(_, word)| word).collect();
        for (id, slot) in self.code.slots.iter().enumerate() {
            if let Some(word) =
                slot.ty.contains(ty).then(|| self.get_bound_value(SlotId(id))).flatten()
            {
                self.pool.collect_handles(&slot.ty, word, ty, &mut used_handles);
            }
        }
        // Each field advances the candidate past the handles that it holds, until a fixed point is
        // reached.
        let (mut candidate, mut previous_candidate) = (1, 0);
        while candidate != previous_candidate {
            previous_candidate = candidate;
            for &(field, operation) in self.code.get_handle_fields(ty) {
                let next_free = self.apply_operation(
                    operation,
                    self.store.peek_source(field),
                    [candidate, 0],
                    span,
                )?;
                candidate = self.force_value(next_free);
            }
            candidate += Word::from(used_handles.contains(&candidate));
        }
        if candidate > MAX_HANDLES {
            let message =
                format!("the state holds more than {MAX_HANDLES} handles of type `{name}`");
            return self.raise_model_error(span, message);
        }
        self.effects.reserved_handles.push((name.clone(), candidate));
        self.effects.fresh.push(FreshValue::Handle(name.clone(), candidate));
        Ok(candidate)
    }

    /// Prevents `new` from allocating the handles in the argument `word` of type `ty`.
    pub fn reserve_handles(&mut self, ty: &Type, word: Word) {
        for kind in &self.code.handles {
            let (Type::Handle(name), mut contained_handles) = (&kind.ty, Vec::new()) else {
                continue;
            };
            self.pool.collect_handles(ty, word, &kind.ty, &mut contained_handles);
            self.effects
                .reserved_handles
                .extend(contained_handles.into_iter().map(|word| (name.clone(), word)));
        }
    }

    /// Adds the handles in `word` to the tester's instances if `is_acquired`, and otherwise removes
    /// them.
    pub fn track_handles(&mut self, ty: &Type, word: Word, is_acquired: bool) {
        for kind in &self.code.handles {
            let (Some(field), mut contained_handles) = (kind.instances, Vec::new()) else {
                continue;
            };
            self.pool.collect_handles(ty, word, &kind.ty, &mut contained_handles);
            if !contained_handles.is_empty() {
                let mut handles = self.pool.get_items(self.store.read(field)).to_vec();
                handles.retain(|handle| !contained_handles.contains(handle));
                handles.extend(contained_handles.into_iter().filter(|_| is_acquired));
                self.store.write(
                    field,
                    self.pool.build_value(&Type::Set(kind.ty.clone().into()), handles),
                );
            }
        }
    }
}
