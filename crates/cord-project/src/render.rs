//! Renders diagnostics in human-readable and machine-readable formats.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;

use ariadne::{Color, Config, IndexType, Label, Report, ReportKind, Source};
use cord_model::{Diagnostic, FileId, Severity, Sources, Span};
use serde_json::json;

use crate::load::get_imported_path;

/// The maximum line length in an excerpt. Longer lines are unreadable and slow to render.
const MAX_EXCERPT_LINE_LENGTH: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageFormat {
    /// Human-readable output with source excerpts.
    Human { color: bool },
    /// `file:line:column: severity: message`.
    Short,
    /// One JSON object per line.
    Json,
}

pub struct DiagnosticRenderer<'a> {
    sources: &'a Sources,
    format: MessageFormat,
    excerpts: HashMap<FileId, Source<&'a str>>,
}

impl<'a> DiagnosticRenderer<'a> {
    pub fn new(sources: &'a Sources, format: MessageFormat) -> Self {
        Self { sources, format, excerpts: HashMap::new() }
    }

    pub fn write_diagnostic(
        &mut self,
        diagnostic: &Diagnostic,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match self.format {
            MessageFormat::Human { color } if self.has_excerpts(diagnostic) => {
                self.write_excerpts(diagnostic, color, out)?;
                write_notes_and_hints(diagnostic, out)
            }
            MessageFormat::Human { .. } => {
                self.write_headline(diagnostic, out)?;
                write_notes_and_hints(diagnostic, out)
            }
            MessageFormat::Short => self.write_headline(diagnostic, out),
            MessageFormat::Json => writeln!(out, "{}", self.build_json(diagnostic)),
        }
    }

    fn write_headline(&self, diagnostic: &Diagnostic, out: &mut dyn Write) -> io::Result<()> {
        if let Some(Span { file, start, .. }) = diagnostic.span {
            let (line, column) = self.get_line_and_column(file, start);
            write!(out, "{}:{line}:{column}: ", self.get_display_path(file))?;
        }
        let message = diagnostic.message.replace(['\r', '\n'], " ");
        writeln!(out, "{}: {message}", format_severity(diagnostic))
    }

    fn write_excerpts(
        &mut self,
        diagnostic: &Diagnostic,
        color: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let severity_color = if diagnostic.is_error() { Color::Red } else { Color::Yellow };
        let to_range = |span: Span| (span.file, self.get_first_line_range(span));
        let related = diagnostic.related.iter().map(|(span, label)| {
            Label::new(to_range(*span)).with_message(label).with_color(Color::Blue)
        });
        // ariadne colors a custom report kind even if colors are disabled in its configuration.
        let kind = ReportKind::Custom(format_severity(diagnostic), severity_color);
        let kind = match diagnostic.severity {
            _ if color => kind,
            Severity::Error => ReportKind::Error,
            Severity::Warning => ReportKind::Warning,
        };
        let report = Report::build(kind, to_range(diagnostic.get_span()))
            .with_config(Config::new().with_index_type(IndexType::Byte).with_color(color))
            .with_message(&diagnostic.message)
            .with_label(
                Label::new(to_range(diagnostic.get_span()))
                    .with_message("here")
                    .with_color(severity_color),
            )
            .with_labels(related)
            .finish();
        let mut text = Vec::new();
        report.write(self, &mut text)?;
        if let Some(first) = text.first_mut() {
            first.make_ascii_lowercase();
        }
        out.write_all(&text)
    }

    fn build_json(&self, diagnostic: &Diagnostic) -> serde_json::Value {
        let build_located_message = |span: Span, message: &str| {
            let (line, column) = self.get_line_and_column(span.file, span.start);
            let (end_line, end_column) = self.get_line_and_column(span.file, span.end);
            json!({
                "file": self.get_display_path(span.file), "message": message,
                "line": line, "column": column, "end_line": end_line, "end_column": end_column,
            })
        };
        let mut object = match diagnostic.span {
            Some(span) => build_located_message(span, &diagnostic.message),
            None => json!({ "message": diagnostic.message }),
        };
        object["severity"] = format_severity(diagnostic).into();
        object["related"] = diagnostic
            .related
            .iter()
            .map(|(span, label)| build_located_message(*span, label))
            .collect();
        object["notes"] = json!(diagnostic.notes);
        object["hints"] = json!(diagnostic.hints);
        object["replacement"] = json!(diagnostic.replacement);
        object
    }

    fn get_display_path(&self, file: FileId) -> &str {
        get_imported_path(&self.sources[file]).unwrap_or(&self.sources[file].path)
    }

    /// Returns the 1-based line and character column of `offset`. The user never sees a generated
    /// import script, so every offset in it maps to the start of the imported file.
    fn get_line_and_column(&self, file: FileId, offset: u32) -> (u32, usize) {
        let source = &self.sources[file];
        let offset = if get_imported_path(source).is_some() { 0 } else { offset };
        let before = &source.text()[..source.text().floor_char_boundary(offset as usize)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        (source.find_line(offset), column + 1)
    }

    /// Returns the part of `span` on its first line, because a span such as a machine may cover
    /// many lines.
    fn get_first_line_range(&self, span: Span) -> Range<usize> {
        let text = self.sources[span.file].text().get(span.range()).unwrap_or_default();
        span.start as usize..span.start as usize + text.lines().next().map_or(0, str::len)
    }

    fn has_excerpts(&self, diagnostic: &Diagnostic) -> bool {
        let Some(primary) = &diagnostic.span else { return false };
        let related = diagnostic.related.iter().map(|(span, _)| span);
        related.chain([primary]).all(|span| {
            let source = &self.sources[span.file];
            let halves = source.text().split_at_checked(span.start as usize);
            halves.filter(|_| get_imported_path(source).is_none()).is_some_and(|(before, after)| {
                let lengths = [before.rsplit('\n').next(), after.split('\n').next()];
                lengths.into_iter().flatten().map(str::len).sum::<usize>()
                    <= MAX_EXCERPT_LINE_LENGTH
            })
        })
    }
}

impl<'a> ariadne::Cache<FileId> for DiagnosticRenderer<'a> {
    type Storage = &'a str;

    fn fetch(&mut self, file: &FileId) -> Result<&Source<&'a str>, impl std::fmt::Debug> {
        let text = self.sources[*file].text();
        Ok::<_, ()>(self.excerpts.entry(*file).or_insert_with(|| Source::from(text)))
    }

    fn display<'b>(&self, file: &'b FileId) -> Option<impl std::fmt::Display + 'b> {
        Some(self.sources[*file].path.clone())
    }
}

fn format_severity(diagnostic: &Diagnostic) -> &'static str {
    match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

/// Writes the notes and hints outside ariadne's frame, so that a trace can be copied from them.
fn write_notes_and_hints(diagnostic: &Diagnostic, out: &mut dyn Write) -> io::Result<()> {
    for (kind, texts) in [("note", &diagnostic.notes), ("hint", &diagnostic.hints)] {
        for text in texts {
            writeln!(out, "  {kind}: {}", text.replace('\n', "\n        "))?;
        }
    }
    writeln!(out)
}
