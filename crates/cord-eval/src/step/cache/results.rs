//! The results of a task, in a form that is valid for every state in which it reads the same
//! values.

use super::execute::ExpansionContext;
use super::memo::TaskId;
use crate::control::TermId;
use crate::interpreter::{FieldView, Interpreter, StateStore};
use crate::step::successors::ExpansionFlags;
use crate::values::{BitField, Word};

#[derive(Default)]
pub struct TaskResults {
    pub entries: Vec<ResultEntry>,
    writes: Vec<FieldWrite>,
}

#[derive(Clone, Copy)]
pub enum ResultEntry {
    /// A step, with the index range of its writes.
    Step {
        label: u32,
        start: u32,
        end: u32,
    },
    Task(TaskId),
    Flags(ExpansionFlags),
    Error(TermId),
}

#[derive(Clone, Copy)]
enum FieldWrite {
    Bits { word: u32, mask: Word, bits: Word },
    View(BitField, FieldView),
}

impl TaskResults {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.writes.clear();
    }

    /// Adds a step with `label` and the writes of the current path in `store`.
    pub fn add_step(&mut self, label: u32, store: &StateStore) {
        let start = self.writes.len() as u32;
        let get_view_mask = |word| {
            store
                .iter_view_writes()
                .filter(move |view_write| view_write.0.word == word)
                .fold(0, |mask, view_write| mask | view_write.0.get_mask())
        };
        let constant_writes =
            store.iter_changes().filter(|&(word, mask, _)| mask != get_view_mask(word));
        self.writes.extend(constant_writes.map(|(word, mask, bits)| FieldWrite::Bits {
            word,
            mask,
            bits,
        }));
        self.writes.extend(
            store.iter_view_writes().map(|(field, origin)| FieldWrite::View(field, origin)),
        );
        self.entries.push(ResultEntry::Step { label, start, end: self.writes.len() as u32 });
    }

    pub fn iter_labels(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().filter_map(|entry| {
            if let ResultEntry::Step { label, .. } = entry { Some(*label) } else { None }
        })
    }

    pub fn append(&mut self, other: &TaskResults) {
        let offset = self.writes.len() as u32;
        self.writes.extend(&other.writes);
        self.entries.extend(other.entries.iter().map(|&entry| match entry {
            ResultEntry::Step { label, start, end } => {
                ResultEntry::Step { label, start: start + offset, end: end + offset }
            }
            other => other,
        }));
    }

    /// Iterates over the views that the steps copy from the source state.
    pub fn iter_origins(&self) -> impl Iterator<Item = FieldView> {
        self.writes.iter().filter_map(|write| match *write {
            FieldWrite::View(_, origin) => Some(origin),
            FieldWrite::Bits { .. } => None,
        })
    }

    /// Applies `entry` to `context`. Returns the subtask to execute if `entry` is one.
    #[inline(always)]
    pub fn apply_entry(
        &self,
        entry: ResultEntry,
        interpreter: &mut Interpreter<'_>,
        context: &mut ExpansionContext<'_>,
    ) -> Option<TaskId> {
        match entry {
            ResultEntry::Task(task) => return Some(task),
            ResultEntry::Step { label, start, end } => {
                let (state, writes) = (context.state, &self.writes[start as usize..end as usize]);
                let target = context.steps.push(label, state);
                for write in writes {
                    match *write {
                        FieldWrite::Bits { word, mask, bits } => {
                            target[word as usize] = target[word as usize] & !mask | bits
                        }
                        FieldWrite::View(field, origin) => field.set(
                            target,
                            interpreter.evaluate_view(origin.view, origin.field.get(state)),
                        ),
                    }
                }
                if let Some(write_masks) = context.write_masks.take() {
                    context.write_masks = Some(append_write_mask(write_masks, writes, state.len()));
                }
            }
            ResultEntry::Flags(flags) => context.status.flags |= flags,
            ResultEntry::Error(error_term) => {
                context.status.error_term = context.status.error_term.or(Some(error_term))
            }
        }
        None
    }
}

#[inline(never)]
fn append_write_mask(mut write_masks: Vec<Word>, writes: &[FieldWrite], width: usize) -> Vec<Word> {
    let start = write_masks.len();
    write_masks.resize(start + width, 0);
    for write in writes {
        match *write {
            FieldWrite::Bits { word, mask, .. } => write_masks[start + word as usize] |= mask,
            FieldWrite::View(field, _) => field.add_to_mask(&mut write_masks[start..]),
        }
    }
    write_masks
}
