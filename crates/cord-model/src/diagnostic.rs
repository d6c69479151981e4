//! An error or a warning as data. The terminal and the editor each render it.

use std::fmt::{self, Display, Formatter};

use crate::{SourceLine, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    /// `None` for a usage error, for an unusable file, and for an error in a graph until the caller
    /// that knows the script adds a span.
    pub span: Option<Span>,
    /// The source line of the graph step that caused the error, if its label records one.
    pub step_source: Option<SourceLine>,
    /// A lowercase headline with no full stop, the user's names in backticks.
    pub message: String,
    /// Other spans that are involved, each with its label.
    pub related: Vec<(Span, String)>,
    /// Evidence, such as a trace. A note may have several lines.
    pub notes: Vec<String>,
    /// Suggested fixes.
    pub hints: Vec<String>,
    /// Text that fixes the error when it replaces `span`.
    pub replacement: Option<String>,
}

impl Diagnostic {
    /// An error without a location.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            span: None,
            step_source: None,
            message: message.into(),
            related: Vec::new(),
            notes: Vec::new(),
            hints: Vec::new(),
            replacement: None,
        }
    }

    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::new(message).with_span(span)
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The span, or else the start of the first script.
    pub fn get_span(&self) -> Span {
        self.span.unwrap_or_default()
    }

    pub fn with_span(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    pub fn with_related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

/// The message with its notes and hints, without the severity and the location.
impl Display for Diagnostic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))?;
        self.hints.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Diagnostic {}
