//! Declarations with dotted names, looked up by suffix.

use cord_model::{FileId, Span};
use cord_syntax::ast::Name;
use rustc_hash::FxHashMap;

use crate::units::UnitId;

/// The segments of a dotted name.
pub type Segments<'a> = Vec<&'a str>;

pub fn collect_segments(names: &[Name]) -> Segments<'_> {
    names.iter().map(|name| name.text.as_str()).collect()
}

/// Whether one path is a suffix of the other.
pub fn is_suffix_match<T: PartialEq>(first: &[T], second: &[T]) -> bool {
    first.ends_with(second) || second.ends_with(first)
}

pub struct Entry<'a> {
    pub path: Segments<'a>,
    /// The span of the last segment in the declaration.
    pub span: Span,
    pub unit: UnitId,
}

#[derive(Default)]
pub struct Namespace<'a> {
    pub entries: Vec<Entry<'a>>,
    by_last_segment: FxHashMap<&'a str, Vec<usize>>,
}

/// The context that disambiguates between matching declarations.
pub struct LookupScope<'v> {
    /// The path of the declaration that contains the reference.
    pub enclosing: &'v [&'v str],
    pub file: FileId,
    pub usings: &'v [(FileId, Segments<'v>)],
}

impl<'a> Namespace<'a> {
    /// Returns the earlier entry with the same path, if any. Lookups then never find the new entry.
    pub fn add_entry(&mut self, entry: Entry<'a>) -> Option<usize> {
        let candidates = self.by_last_segment.entry(entry.path[entry.path.len() - 1]).or_default();
        let earlier =
            candidates.iter().copied().find(|&index| self.entries[index].path == entry.path);
        if earlier.is_none() {
            candidates.push(self.entries.len());
        }
        self.entries.push(entry);
        earlier
    }

    pub fn list_last_segments(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.by_last_segment.keys().copied()
    }

    pub fn find_by_suffix(&self, path: &[&str]) -> Vec<usize> {
        let candidates = path.last().and_then(|last| self.by_last_segment.get(last));
        let is_match = |&index: &usize| is_suffix_match(&self.entries[index].path, path);
        candidates.into_iter().flatten().copied().filter(is_match).collect()
    }

    /// More than one result means that `path` is ambiguous.
    pub fn find_best_matches(&self, path: &[&str], lookup_scope: &LookupScope) -> Vec<usize> {
        let mut found = self.find_by_suffix(path);
        if found.len() > 1 {
            let rank = |index: usize| lookup_scope.rank_candidate(&self.entries[index].path, path);
            let best = found.iter().map(|&index| rank(index)).max();
            found.retain(|&index| Some(rank(index)) == best);
        }
        found
    }

    /// The last segment, or the full path if another entry has the same last segment.
    pub fn get_short_name(&self, index: usize) -> String {
        let path = &self.entries[index].path;
        let last = path[path.len() - 1];
        if self.by_last_segment[last].len() > 1 { path.join(".") } else { last.to_owned() }
    }
}

impl LookupScope<'_> {
    /// As in C#: the nearest enclosing namespace, the root included, and then a `using`.
    fn rank_candidate(&self, declared: &[&str], reference: &[&str]) -> (u8, usize) {
        let Some(omitted) = declared.strip_suffix(reference) else { return (0, declared.len()) };
        if self.enclosing.starts_with(omitted) {
            return (4, omitted.len());
        }
        let imported = self.usings.iter().filter(|(_, path)| is_suffix_match(path, omitted));
        (imported.map(|(file, _)| if *file == self.file { 3 } else { 2 }).max().unwrap_or(1), 0)
    }
}
