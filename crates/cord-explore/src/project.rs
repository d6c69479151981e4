//! The inputs of an exploration, and its interface for I/O.

use std::io;
use std::ops::ControlFlow;

use cord_model::ir::Program;
use cord_model::{Diagnostic, FileId, SourceLine, Sources, Span};

#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub sources: &'a Sources,
    pub program: &'a Program,
    pub world: &'a dyn World,
}

/// Performs I/O on behalf of the explorer.
pub trait World: Sync {
    /// Reads the file at `relative_path`, which `script` imports.
    fn read_file(&self, script: FileId, relative_path: &str) -> io::Result<String>;

    /// Called many times per second during a long search. Returning `Break` cancels the search.
    fn report_progress(&self, progress: Progress) -> ControlFlow<()>;
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub states: usize,
    /// The number of states whose steps have been computed.
    pub expanded: usize,
    pub steps: usize,
}

impl Project<'_> {
    /// Gives a graph's `diagnostic` the `span` of its construct, and labels the source line of the
    /// related step.
    pub fn locate_diagnostic(&self, mut diagnostic: Diagnostic, span: Span) -> Diagnostic {
        let line = diagnostic.step_source.take().and_then(|source| self.find_line_span(&source));
        diagnostic.related.extend(line.map(|line| (line, "the step comes from here".into())));
        diagnostic.with_span(span)
    }

    fn find_line_span(&self, source: &SourceLine) -> Option<Span> {
        let (file, script) =
            self.sources.iter().find(|(_, script)| script.name() == &*source.file)?;
        let line = script.text().split('\n').nth(source.line.checked_sub(1)? as usize)?.trim();
        let start = line.as_ptr().addr() - script.text().as_ptr().addr();
        Some(Span { file, start: start as u32, end: (start + line.len()) as u32 })
    }
}
