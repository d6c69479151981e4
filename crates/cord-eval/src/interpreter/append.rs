//! Appending to a string, bytes or a sequence in a loop, in amortized constant time.
//!
//! Interning a copy after each append would take quadratic time and memory. Inside a loop, a variable
//! may instead hold an *unfinished* word, which names a prefix of a growable buffer. A buffer only
//! grows, so such a word keeps its meaning when a write is undone. It is interned when code reads the
//! whole variable, and at the latest when the loop ends.

use cord_model::Type;

use super::{Interpreter, LazyValue};
use crate::values::Word;

/// Set in an unfinished word, and in no id of the pool.
const UNFINISHED: Word = 1 << 31;
/// The first appends of a path use the general operation, whose results the memo can reuse.
const UNBUFFERED_APPENDS: usize = 32;

#[derive(Default)]
pub struct AppendBuffers {
    buffers: Vec<Vec<Word>>,
    /// The buffer index and the length of each unfinished word.
    prefixes: Vec<(usize, usize)>,
    append_count: usize,
}

#[derive(Clone, Copy, Default)]
pub struct BuffersMark([usize; 3]);

/// The right side of an append.
#[derive(Clone, Copy)]
pub enum Appended {
    Item(Word),
    /// All elements of a value of the variable's type.
    Elements(Word),
}

impl AppendBuffers {
    pub fn get_mark(&self) -> BuffersMark {
        BuffersMark([self.buffers.len(), self.prefixes.len(), self.append_count])
    }

    /// Invalidates the unfinished words that were created after `mark`.
    #[inline]
    pub fn undo_to(&mut self, BuffersMark([buffers, prefixes, append_count]): BuffersMark) {
        self.buffers.truncate(buffers);
        self.prefixes.truncate(prefixes);
        self.append_count = append_count;
    }

    /// Counts one append, and returns whether it should use a buffer. The result must not depend on
    /// the state, because the memo requires that equal reads lead to equal subsequent reads.
    #[inline]
    pub fn count_append(&mut self) -> bool {
        self.append_count += 1;
        self.append_count > UNBUFFERED_APPENDS
    }

    /// Returns the elements of the list `word`, if it is unfinished.
    #[inline]
    pub fn get_unfinished(&self, word: Word) -> Option<&[Word]> {
        let (buffer, length) = self.get_prefix(word)?;
        Some(&self.buffers[buffer][..length])
    }

    #[inline]
    fn get_prefix(&self, word: Word) -> Option<(usize, usize)> {
        (word & UNFINISHED != 0).then(|| self.prefixes[(word ^ UNFINISHED) as usize])
    }
}

impl Interpreter<'_> {
    /// Appends `appended` to `list`, which has type `ty` and may be unfinished. Returns an
    /// unfinished word.
    pub fn append_to_list(&mut self, ty: &Type, list: Word, appended: Appended) -> Word {
        let AppendBuffers { buffers, .. } = &self.buffers;
        let index = match self.buffers.get_prefix(list) {
            Some((index, length)) if buffers[index].len() == length => index,
            prefix => {
                let copy = match prefix {
                    Some((index, length)) => buffers[index][..length].to_vec(),
                    None => self.pool.get_elements(ty, list).into_owned(),
                };
                self.fuel -= copy.len() as i64;
                self.buffers.buffers.push(copy);
                self.buffers.buffers.len() - 1
            }
        };
        let AppendBuffers { buffers, prefixes, .. } = &mut self.buffers;
        let (old_length, buffer) = (buffers[index].len(), &mut buffers[index]);
        match appended {
            Appended::Item(item) => buffer.push(item),
            Appended::Elements(elements) => {
                buffer.extend_from_slice(&self.pool.get_elements(ty, elements))
            }
        }
        self.fuel -= (buffer.len() - old_length) as i64;
        prefixes.push((index, buffer.len()));
        UNFINISHED | (prefixes.len() - 1) as Word
    }

    /// Returns the interned form of `list`, which has type `ty` and may be unfinished.
    #[inline]
    pub fn finish_list(&mut self, ty: &Type, list: LazyValue) -> LazyValue {
        match self.buffers.get_unfinished(list.word).map(<[Word]>::to_vec) {
            Some(elements) => self.build_list(ty, &elements).into(),
            None => list,
        }
    }
}
