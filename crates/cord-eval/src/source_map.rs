//! Maps spans to lines without the text of the scripts.

use cord_model::{Name, SourceLine, Sources, Span};

/// The name and the line start offsets of each file, indexed by file id.
#[derive(Clone)]
pub struct SourceMap(Vec<(Name, Vec<u32>)>);

cord_model::impl_codec! {
    struct SourceMap { 0 }
}

impl SourceMap {
    pub fn new(sources: &Sources) -> Self {
        Self(
            sources
                .iter()
                .map(|(_, file)| (file.name().into(), file.get_line_starts().to_vec()))
                .collect(),
        )
    }

    /// Returns the file name and the line at which `span` starts.
    pub fn get_source_line(&self, span: Span) -> SourceLine {
        let (name, line_starts) = &self.0[span.file.0 as usize];
        let line = line_starts.partition_point(|&start| start <= span.start).max(1);
        SourceLine { file: name.clone(), line: line as u32 }
    }
}
