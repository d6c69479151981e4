//! The effects of the current path other than its writes to the state.

use cord_model::Name;

use crate::values::{PartialValue, Word};

#[derive(Default)]
pub struct StepEffects {
    /// The outputs of the running rule that contain a `_`, each with its local.
    pub partial_outputs: Vec<(usize, PartialValue)>,
    /// Requirement ids as strings, each with whether it is only assumed.
    pub requirements: Vec<(Word, bool)>,
    pub fresh: Vec<FreshValue>,
    /// Handles that `new` must not allocate, although the state may not hold them.
    pub reserved_handles: Vec<(Name, Word)>,
}

/// A handle or symbol that this step binds to a new value of the system.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FreshValue {
    Handle(Name, Word),
    Symbol(Word),
}

/// The lengths of the lists of [`StepEffects`].
#[derive(Clone, Copy, Default)]
pub struct EffectsMark([usize; 4]);

impl StepEffects {
    pub fn get_mark(&self) -> EffectsMark {
        EffectsMark([
            self.partial_outputs.len(),
            self.requirements.len(),
            self.fresh.len(),
            self.reserved_handles.len(),
        ])
    }

    #[inline]
    pub fn undo_to(
        &mut self,
        EffectsMark([partial_outputs, requirements, fresh, reserved_handles]): EffectsMark,
    ) {
        self.partial_outputs.truncate(partial_outputs);
        self.requirements.truncate(requirements);
        self.fresh.truncate(fresh);
        self.reserved_handles.truncate(reserved_handles);
    }
}
