//! The interpreter's behavior while some values are unknown. See [`crate::domains`].

use super::{EvalResult, Interpreter, Interrupt};
use crate::domains::{NO_UNKNOWN, UnknownId};
use crate::values::BitField;

impl Interpreter<'_> {
    #[inline]
    pub fn read_field(&mut self, field: BitField) -> EvalResult {
        self.ensure_state_known()?;
        Ok(self.store.read(field))
    }

    #[inline]
    pub fn ensure_state_known(&self) -> EvalResult<()> {
        self.inference.skipped_write.map_or(Ok(()), |cause| Err(Interrupt::Unknown(cause)))
    }

    /// Runs `body`, which no jump exits. If a jump inside it was skipped, its whole result is
    /// unknown, and the code after it is reachable again.
    #[inline]
    pub fn run_in_jump_scope(
        &mut self,
        body: impl FnOnce(&mut Self) -> EvalResult<()>,
    ) -> EvalResult<()> {
        let outer_jump = self.inference.skipped_jump;
        let result = body(self);
        std::mem::replace(&mut self.inference.skipped_jump, outer_jump)
            .map_or(result, |cause| Err(Interrupt::Unknown(cause)))
    }

    /// Returns a nondeterministic index below `option_count`. During inference, the index is
    /// unknown.
    pub fn choose_index(&mut self, option_count: usize) -> EvalResult<usize> {
        if self.inference.is_active() {
            Err(Interrupt::Unknown(NO_UNKNOWN))
        } else {
            self.trail.choose_index(option_count)
        }
    }

    pub fn get_unknown_value(&mut self, id: UnknownId) -> EvalResult {
        let unknown = self.inference.get_unknown(id);
        match unknown.value {
            Some(word) => Ok(word),
            None if unknown.parts.is_empty() => Err(Interrupt::Unknown(id)),
            None => {
                let parts: EvalResult<Vec<_>> = unknown
                    .parts
                    .clone()
                    .into_iter()
                    .map(|part| self.get_unknown_value(part))
                    .collect();
                Ok(self.intern(&parts?))
            }
        }
    }
}
