//! Assigns label IDs in order of first use, because interned IDs depend on thread scheduling.

use cord_eval::step::decode_label;
use cord_model::{ActionKind, Label, LabelId};

use crate::engine::Engine;

const UNUSED: LabelId = LabelId::MAX;

#[derive(Default)]
pub struct LabelTable {
    pub decoded: Vec<Label>,
    /// Maps an interned ID to its ID in the graph.
    ids: Vec<LabelId>,
}

impl LabelTable {
    #[inline]
    pub fn get_or_insert(&mut self, engine: &Engine<'_>, interned: u32) -> LabelId {
        match self.ids.get(interned as usize) {
            Some(&id) if id != UNUSED => id,
            _ => self.insert(engine, interned),
        }
    }

    pub fn get_kind(&self, engine: &Engine<'_>, id: LabelId) -> ActionKind {
        engine.machine.actions[self.decoded[id].action.0 as usize].kind
    }

    #[cold]
    fn insert(&mut self, engine: &Engine<'_>, interned: u32) -> LabelId {
        let id = LabelId::new(self.decoded.len());
        self.decoded.push(decode_label(&engine.machine, interned));
        self.ids.resize(self.ids.len().max(interned as usize + 1), UNUSED);
        self.ids[interned as usize] = id;
        id
    }
}
