//! The state that code operates on, with a log of its reads and writes.

use super::views::{FieldView, IDENTITY_VIEW, LazyValue};
use crate::values::{BitField, Word};

/// After this many reads, a collection is recorded as read entirely, which bounds the read list.
const MAX_VIEW_READS: usize = 64;

pub struct StateStore {
    source: Vec<Word>,
    words: Vec<Word>,
    /// For each word: the bits that the current path has written, and the subset that has an
    /// origin.
    written: Vec<(Word, Word)>,
    log: Vec<UndoRecord>,
    /// For each word: the bits of the source that any path has read directly, not through a view.
    read_masks: Vec<Word>,
    /// The reads of the source by all paths, with their values, in order of first occurrence.
    pub reads: Vec<(FieldView, Word)>,
    /// Whether the reads will be memoized. If not, no views are built.
    pub is_memoized: bool,
}

struct UndoRecord {
    field: BitField,
    origin: Option<FieldView>,
    previous_word: Word,
    previous_written: (Word, Word),
}

impl StateStore {
    pub fn new(width: usize) -> Self {
        Self {
            source: vec![0; width],
            words: vec![0; width],
            written: vec![(0, 0); width],
            log: Vec::new(),
            read_masks: vec![0; width],
            reads: Vec::new(),
            is_memoized: false,
        }
    }

    pub fn load(&mut self, state: &[Word]) {
        self.undo_to(0);
        self.source.copy_from_slice(state);
        self.words.copy_from_slice(state);
    }

    pub fn clear_reads(&mut self) {
        for (origin, _) in self.reads.drain(..) {
            self.read_masks[origin.field.word as usize] = 0;
        }
    }

    pub fn is_tracking_views(&self) -> bool {
        self.is_memoized && self.reads.len() < MAX_VIEW_READS
    }

    /// Returns the current words, without recording a read.
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    #[inline]
    pub fn read(&mut self, field: BitField) -> Word {
        let LazyValue { word, origin } = self.peek(field);
        if let Some(origin) = origin {
            self.record_read(origin, word);
        }
        word
    }

    #[inline]
    pub fn peek(&self, field: BitField) -> LazyValue {
        let (written, derived) = self.written[field.word as usize];
        let origin = if field.get_mask() & written == 0 {
            Some(FieldView { field, view: IDENTITY_VIEW })
        } else if field.get_mask() & derived == 0 {
            None
        } else {
            self.log.iter().rfind(|write| write.field == field).and_then(|write| write.origin)
        };
        LazyValue { word: field.get(&self.words), origin }
    }

    /// Returns the value of `field` before the step, without recording a read.
    pub fn peek_source(&self, field: BitField) -> LazyValue {
        LazyValue {
            word: field.get(&self.source),
            origin: Some(FieldView { field, view: IDENTITY_VIEW }),
        }
    }

    pub fn read_source(&mut self, field: BitField) -> Word {
        let word = field.get(&self.source);
        self.record_read(FieldView { field, view: IDENTITY_VIEW }, word);
        word
    }

    #[inline]
    pub fn record_read(&mut self, origin: FieldView, word: Word) {
        let read_mask = &mut self.read_masks[origin.field.word as usize];
        if origin.field.get_mask() & *read_mask != 0 {
            return;
        }
        if origin.view == IDENTITY_VIEW {
            *read_mask |= origin.field.get_mask();
        } else if self.reads.iter().any(|&(other, _)| other == origin) {
            return;
        }
        self.reads.push((origin, word));
    }

    #[inline]
    pub fn write(&mut self, field: BitField, word: Word) {
        self.write_lazy(field, word.into());
    }

    #[inline]
    pub fn write_lazy(&mut self, field: BitField, value: LazyValue) {
        let (index, mask) = (field.word as usize, field.get_mask());
        let (previous_word, (written, derived)) = (self.words[index], self.written[index]);
        self.log.push(UndoRecord {
            field,
            origin: value.origin,
            previous_word,
            previous_written: (written, derived),
        });
        field.set(&mut self.words, value.word);
        self.written[index] =
            (written | mask, if value.origin.is_some() { derived | mask } else { derived & !mask });
    }

    /// Returns a log position for [`StateStore::undo_to`].
    pub fn get_mark(&self) -> usize {
        self.log.len()
    }

    #[inline]
    pub fn undo_to(&mut self, mark: usize) {
        for write in self.log.drain(mark..).rev() {
            let index = write.field.word as usize;
            (self.words[index], self.written[index]) =
                (write.previous_word, write.previous_written);
        }
    }

    /// Iterates over the words that the current path wrote: the index, the written mask and the new
    /// bits.
    pub fn iter_changes(&self) -> impl Iterator<Item = (u32, Word, Word)> {
        self.log.iter().filter(|write| write.previous_written.0 == 0).map(|write| {
            let (word, mask) = (write.field.word, self.written[write.field.word as usize].0);
            (word, mask, self.words[word as usize] & mask)
        })
    }

    /// Iterates over the fields that the current path has set to a view of the source.
    pub fn iter_view_writes(&self) -> impl Iterator<Item = (BitField, FieldView)> {
        let is_first = |write: &&UndoRecord| write.previous_written.0 & write.field.get_mask() == 0;
        self.log
            .iter()
            .filter(is_first)
            .filter_map(|write| Some((write.field, self.peek(write.field).origin?)))
    }
}
