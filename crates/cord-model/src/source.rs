//! Source files, and spans and positions in them.

use std::ops::{Index, Range};

/// The scripts of one project, which form one scope.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    pub fn add(&mut self, file: SourceFile) -> FileId {
        self.files.push(file);
        FileId(self.files.len() as u32 - 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(&self.files)
    }
}

impl Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, file: FileId) -> &SourceFile {
        &self.files[file.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path as the user gave it, for diagnostics.
    pub path: String,
    text: String,
    line_starts: Vec<u32>,
}

impl SourceFile {
    pub fn new(path: String, text: String) -> Self {
        let bytes = text.as_bytes();
        let later_line_starts = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&index| !bytes[index..].starts_with(b"\r\n"))
            .map(|index| index as u32 + 1);
        // A byte order mark precedes the first line, so it does not affect columns.
        let first_line_start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(&text).len();
        let line_starts =
            std::iter::once(first_line_start as u32).chain(later_line_starts).collect();
        Self { path, text, line_starts }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The file name without its directory, so that output does not depend on the project's
    /// location.
    pub fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or(&self.path)
    }

    /// The byte offset of each line.
    pub fn get_line_starts(&self) -> &[u32] {
        &self.line_starts
    }

    /// Returns the 1-based line number of the byte `offset`.
    pub fn find_line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset).max(1) as u32
    }

    /// Returns the 1-based column of the byte `offset`, in characters.
    pub fn find_column(&self, offset: u32) -> u32 {
        self.find_position(offset, Encoding::Characters).column + 1
    }

    /// Returns the byte range of the 0-based `line`, without its line break.
    pub fn get_line_range(&self, line: u32) -> Range<usize> {
        let get_line_start =
            |line| self.line_starts.get(line).map_or(self.text.len(), |&index| index as usize);
        let (start, next_start) =
            (get_line_start(line as usize), get_line_start(line as usize + 1));
        start..start + self.text[start..next_start].trim_end_matches(['\r', '\n']).len()
    }

    pub fn find_position(&self, offset: u32, encoding: Encoding) -> Position {
        let line = self.find_line(offset) - 1;
        let start = self.line_starts[line as usize];
        let preceding = (self.text[start as usize..].char_indices())
            .take_while(|&(index, _)| start + (index as u32) < offset);
        Position {
            line,
            column: preceding.map(|(_, character)| encoding.count_units(character)).sum(),
        }
    }

    /// Returns the byte offset of `position`. A column past the end of its line is clamped to that
    /// end.
    pub fn find_offset(&self, position: Position, encoding: Encoding) -> u32 {
        let line = self.get_line_range(position.line);
        let mut column = 0;
        let found = self.text[line.clone()].char_indices().find(|&(_, character)| {
            column += encoding.count_units(character);
            column > position.column
        });
        found.map_or(line.end, |(index, _)| line.start + index) as u32
    }
}

/// A 0-based line and column, as editors use them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// The unit in which columns are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Characters,
}

impl Encoding {
    fn count_units(self, character: char) -> u32 {
        match self {
            Encoding::Utf8 => character.len_utf8() as u32,
            Encoding::Utf16 => character.len_utf16() as u32,
            Encoding::Characters => 1,
        }
    }
}

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    /// Whether `offset` is inside the span or at its end.
    pub fn contains_inclusive(self, offset: u32) -> bool {
        (self.start..=self.end).contains(&offset)
    }
}
