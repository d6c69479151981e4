//! The scripts of one directory, which form one scope as they do for `cordc check DIRECTORY`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use cord_check::symbols::Symbols;
use cord_model::{Diagnostic, Encoding, FileId, SourceFile, Sources, Span};
use cord_project::Scripts;
use cord_syntax::ParsedScript;
use lsp_types::{Location, Position, Range, TextDocumentContentChangeEvent, Uri};

use crate::background::ExplorationHandle;
use crate::uri;

pub struct EditorProject {
    /// `None` for a buffer that is not backed by a file.
    directory: Option<PathBuf>,
    pub encoding: Encoding,
    /// The documents, keyed by file name.
    documents: BTreeMap<String, Document>,
    pub is_stale: bool,
    /// `files`, `parsed` and `scripts` are the results of the last `analyze_scripts` call, indexed
    /// by [`FileId`].
    pub files: Vec<ProjectFile>,
    pub parsed: Vec<ParsedScript>,
    pub scripts: Arc<Scripts>,
    pub exploration: ExplorationHandle,
}

pub struct ProjectFile {
    pub uri: Uri,
    pub version: Option<i32>,
    name: String,
}

struct Document {
    uri: Uri,
    source: SourceFile,
    origin: DocumentOrigin,
}

#[derive(PartialEq)]
enum DocumentOrigin {
    Buffer { version: i32 },
    Disk { stamp: FileStamp, read_error: Option<String> },
}

/// A file's modification time and length, used to detect changes. `None` if they cannot be read.
pub type FileStamp = Option<(SystemTime, u64)>;

pub fn read_file_stamp(path: &Path) -> FileStamp {
    path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}

/// Returns the project key of the document `uri` (its directory) and its file name.
pub fn locate_document(uri: &Uri) -> (PathBuf, String) {
    let file_location = uri::to_file_path(uri).and_then(|path| {
        Some((path.parent()?.to_owned(), path.file_name()?.to_string_lossy().into_owned()))
    });
    file_location.unwrap_or_else(|| (uri.as_str().into(), uri.as_str().into()))
}

impl EditorProject {
    pub fn new(uri: &Uri, encoding: Encoding) -> Self {
        Self {
            directory: uri::to_file_path(uri).and_then(|path| path.parent().map(Path::to_owned)),
            encoding,
            documents: BTreeMap::new(),
            is_stale: true,
            files: Vec::new(),
            parsed: Vec::new(),
            scripts: Arc::new(Scripts::with_symbols(Sources::default(), &[])),
            exploration: ExplorationHandle::default(),
        }
    }

    pub fn open_document(&mut self, uri: Uri, version: i32, text: String) {
        let name = locate_document(&uri).1;
        let source = SourceFile::new(self.format_path(&name), text);
        self.documents
            .insert(name, Document { uri, source, origin: DocumentOrigin::Buffer { version } });
        self.reload_from_disk();
        self.mark_stale();
    }

    pub fn edit_document(
        &mut self,
        uri: &Uri,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        let Some(document) = self.documents.get_mut(&locate_document(uri).1) else { return };
        for change in changes {
            let source = &document.source;
            let text = change.range.map(|range| {
                let [start, end] = [range.start, range.end].map(|position| {
                    convert_position_to_offset(source, position, self.encoding) as usize
                });
                [&source.text()[..start], &change.text, &source.text()[end.max(start)..]].concat()
            });
            document.source = SourceFile::new(source.path.clone(), text.unwrap_or(change.text));
        }
        document.origin = DocumentOrigin::Buffer { version };
        self.mark_stale();
    }

    pub fn close_document(&mut self, uri: &Uri) {
        self.documents.remove(&locate_document(uri).1);
        self.reload_from_disk();
        self.mark_stale();
    }

    /// Returns the URI of any document that is open in the editor.
    pub fn find_open_document(&self) -> Option<&Uri> {
        let mut documents = self.documents.values();
        documents
            .find(|document| matches!(document.origin, DocumentOrigin::Buffer { .. }))
            .map(|document| &document.uri)
    }

    fn mark_stale(&mut self) {
        self.is_stale = true;
        self.exploration = ExplorationHandle::default();
    }

    fn format_path(&self, name: &str) -> String {
        self.directory
            .as_ref()
            .map_or_else(|| name.into(), |directory| directory.join(name).display().to_string())
    }

    /// Reloads the scripts that are not open in the editor. Returns whether any has changed.
    pub fn reload_from_disk(&mut self) -> bool {
        let (Some(directory), Some(open_uri)) =
            (self.directory.clone(), self.find_open_document().cloned())
        else {
            return false;
        };
        // Treat a deleted directory as empty.
        let paths = cord_project::list_directory_scripts(&directory).unwrap_or_default();
        let paths: BTreeMap<String, PathBuf> = paths
            .into_iter()
            .filter_map(|path| Some((path.file_name()?.to_str()?.to_owned(), path)))
            .collect();
        let previous_count = self.documents.len();
        self.documents.retain(|name, document| {
            matches!(document.origin, DocumentOrigin::Buffer { .. }) || paths.contains_key(name)
        });
        let mut has_changed = previous_count != self.documents.len();
        for (name, path) in paths {
            let stamp = read_file_stamp(&path);
            let is_current =
                self.documents.get(&name).is_some_and(|document| match document.origin {
                    DocumentOrigin::Buffer { .. } => true,
                    DocumentOrigin::Disk { stamp: recorded_stamp, .. } => recorded_stamp == stamp,
                });
            let Some(uri) = uri::build_sibling_uri(&open_uri, &name).filter(|_| !is_current) else {
                continue;
            };
            let text = cord_project::read_text(&path);
            let read_error =
                text.as_ref().err().map(|error| format!("cannot read `{name}`: {error}"));
            let source = SourceFile::new(self.format_path(&name), text.unwrap_or_default());
            self.documents.insert(
                name,
                Document { uri, source, origin: DocumentOrigin::Disk { stamp, read_error } },
            );
            has_changed = true;
        }
        if has_changed {
            self.mark_stale();
        }
        has_changed
    }

    /// Parses the changed files and checks all files. Returns the replaced data, so that the caller
    /// can respond before it spends time on deallocation.
    pub fn analyze_scripts(&mut self) -> impl Sized + use<> {
        self.is_stale = false;
        let mut previous_parsed = std::mem::take(&mut self.parsed);
        let (mut sources, mut files, mut parsed) = (Sources::default(), Vec::new(), Vec::new());
        for (index, (name, document)) in self.documents.iter().enumerate() {
            let (id, text) = (sources.add(document.source.clone()), document.source.text());
            let is_unchanged = index < previous_parsed.len()
                && !text.is_empty()
                && self.scripts.sources[id].text() == text;
            let mut script = if is_unchanged {
                std::mem::take(&mut previous_parsed[index])
            } else {
                cord_syntax::parse_script(id, text)
            };
            let version = match &document.origin {
                DocumentOrigin::Buffer { version } => Some(*version),
                DocumentOrigin::Disk { read_error, .. } => {
                    let start = Span { file: id, start: 0, end: 0 };
                    script.diagnostics.extend(
                        read_error.iter().map(|read_error| Diagnostic::error(start, read_error)),
                    );
                    None
                }
            };
            parsed.push(script);
            files.push(ProjectFile { uri: document.uri.clone(), version, name: name.clone() });
        }
        let scripts = Arc::new(Scripts::with_symbols(sources, &parsed));
        (self.files, self.parsed) = (files, parsed);
        (previous_parsed, std::mem::replace(&mut self.scripts, scripts))
    }

    pub fn find_file_id(&self, uri: &Uri) -> Option<FileId> {
        let name = locate_document(uri).1;
        self.files.iter().position(|file| file.name == name).map(|index| FileId(index as u32))
    }

    pub fn symbols(&self) -> &Symbols {
        &self.scripts.checked.symbols
    }

    pub fn get_text(&self, span: Span) -> &str {
        &self.scripts.sources[span.file].text()[span.range()]
    }

    pub fn to_offset(&self, file: FileId, position: Position) -> u32 {
        convert_position_to_offset(&self.scripts.sources[file], position, self.encoding)
    }

    pub fn to_range(&self, span: Span) -> Range {
        let [start, end] = [span.start, span.end].map(|offset| {
            let position = self.scripts.sources[span.file].find_position(offset, self.encoding);
            Position::new(position.line, position.column)
        });
        Range::new(start, end)
    }

    pub fn to_location(&self, span: Span) -> Location {
        Location::new(self.files[span.file.0 as usize].uri.clone(), self.to_range(span))
    }
}

fn convert_position_to_offset(source: &SourceFile, position: Position, encoding: Encoding) -> u32 {
    source.find_offset(
        cord_model::Position { line: position.line, column: position.character },
        encoding,
    )
}
