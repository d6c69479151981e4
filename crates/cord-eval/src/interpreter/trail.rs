//! Enumerates the paths through the choices of a routine by re-executing it once for each path.

use super::{EvalResult, Interrupt};

/// The maximum number of paths through one routine.
const PATH_LIMIT: usize = 1 << 20;
/// The maximum total number of choices on all paths.
const CHOICE_LIMIT: usize = 5_000_000;

#[derive(Default)]
pub struct Trail {
    /// For each choice on the path: the selected index and the option count.
    choices: Vec<(usize, usize)>,
    cursor: usize,
    path_count: usize,
    choice_count: usize,
}

impl Trail {
    /// Restricts the enumeration to the paths that begin with `prefix`, and starts at the first.
    pub fn start_at_prefix(&mut self, prefix: impl IntoIterator<Item = usize>) {
        self.choices.clear();
        self.choices.extend(prefix.into_iter().map(|selected| (selected, selected + 1)));
        (self.cursor, self.path_count, self.choice_count) = (0, 0, 0);
    }

    #[inline]
    pub fn choose_index(&mut self, option_count: usize) -> EvalResult<usize> {
        match option_count {
            0 => return Err(Interrupt::Disabled),
            1 => return Ok(0),
            _ if self.cursor == self.choices.len() => self.choices.push((0, option_count)),
            _ => {}
        }
        self.cursor += 1;
        Ok(self.choices[self.cursor - 1].0)
    }

    pub fn choose_from<'a, T>(&mut self, options: &'a [T]) -> EvalResult<&'a T> {
        Ok(&options[self.choose_index(options.len())?])
    }

    /// Iterates over the indexes selected so far on this path.
    pub fn iter_selections(&self) -> impl ExactSizeIterator<Item = usize> {
        self.choices[..self.cursor].iter().map(|&(selected, _)| selected)
    }

    pub fn exceeds_limits(&self) -> bool {
        self.path_count >= PATH_LIMIT || self.choice_count > CHOICE_LIMIT
    }

    /// Advances to the next path. Returns `false` if there is none.
    pub fn advance_path(&mut self) -> bool {
        self.path_count += 1;
        self.choice_count += std::mem::take(&mut self.cursor);
        while let Some((selected, option_count)) = self.choices.pop() {
            if selected + 1 < option_count {
                self.choices.push((selected + 1, option_count));
                return true;
            }
        }
        false
    }
}
