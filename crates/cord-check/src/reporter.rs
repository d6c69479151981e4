//! Records diagnostics, dependencies between units, and symbols while checking.
//!
//! A checking method that returns `None` has reported an error, or has made the current unit depend
//! on a unit that did. Its callers report nothing further, so one error yields one diagnostic.

use cord_model::{Diagnostic, Sources, Span};
use cord_syntax::{ParsedScript, ast};
use rustc_hash::FxHashMap;

use crate::messages;
use crate::namespace::{Entry, Namespace, Segments};
use crate::symbols::{SymbolKind, SymbolRecorder};
use crate::units::{UnitId, Units};

/// After this many diagnostics, spelling suggestions no longer search the whole project.
const MAX_SUGGESTING_DIAGNOSTICS: usize = 100;

pub(crate) struct Reporter<'a> {
    sources: &'a Sources,
    pub units: Units,
    /// The unit that is being checked, which owns new diagnostics.
    pub unit: UnitId,
    pub symbols: Option<SymbolRecorder>,
    /// One unit for each syntax error, sorted by span.
    syntax_errors: Vec<UnitId>,
    /// Names that a unit with an error may have been meant to declare.
    suppressed_names: FxHashMap<&'a str, UnitId>,
}

impl<'a> Reporter<'a> {
    /// Starts with the syntax errors of `parsed`.
    pub fn new(sources: &'a Sources, parsed: &[ParsedScript], record_symbols: bool) -> Self {
        let (mut units, mut syntax_errors) = (Units::default(), Vec::new());
        for diagnostic in parsed.iter().flat_map(|file| &file.diagnostics) {
            let unit = units.add_unit(diagnostic.get_span());
            units.diagnostics.push((unit, diagnostic.clone()));
            syntax_errors.push(unit);
        }
        syntax_errors.sort_by_key(|&unit| units.get_span(unit));
        let symbols = record_symbols.then(SymbolRecorder::default);
        Self {
            sources,
            units,
            unit: UnitId(0),
            symbols,
            syntax_errors,
            suppressed_names: FxHashMap::default(),
        }
    }

    /// Makes the declaration at `span` the current unit. It depends on the syntax errors before
    /// `next_start`, since an error between two declarations may be the missing end of the first.
    pub fn begin_declaration(&mut self, span: Span, next_start: u32) {
        self.unit = self.units.add_unit(span);
        for &error in &self.syntax_errors[self.find_next_syntax_error(span)..] {
            let error_span = self.units.get_span(error);
            if error_span.file != span.file || error_span.start >= next_start {
                break;
            }
            self.units.add_dependency(self.unit, error);
        }
    }

    /// The index of the first syntax error that does not start before `span`.
    fn find_next_syntax_error(&self, span: Span) -> usize {
        let start = Span { end: 0, ..span };
        self.syntax_errors.partition_point(|&error| self.units.get_span(error) < start)
    }

    /// Whether the current unit contains a syntax error.
    pub fn has_syntax_error(&self) -> bool {
        let unit_span = self.get_unit_span();
        let next = self.syntax_errors.get(self.find_next_syntax_error(unit_span));
        next.map(|&error| self.units.get_span(error))
            .is_some_and(|span| span.file == unit_span.file && span.start < unit_span.end)
    }

    /// Suppresses "unknown name" errors for each identifier in the unparsed text at `span`.
    pub fn suppress_names_in(&mut self, span: Span) {
        self.fail_unparsed::<()>(span);
        for identifier in messages::split_identifiers(self.get_text(span)) {
            self.suppress_name(identifier);
        }
    }

    /// Suppresses "unknown name" errors for `name`, whose declaration has an error.
    pub fn suppress_name(&mut self, name: &'a str) {
        self.suppressed_names.entry(name).or_insert(self.unit);
    }

    /// Adds a name that the current unit declares. Using a name with two declarations is unsound.
    pub fn declare_name(
        &mut self,
        namespace: &mut Namespace<'a>,
        kind: &str,
        path: Segments<'a>,
        span: Span,
    ) {
        let (unit, name) = (self.unit, path.join("."));
        if let Some(earlier) = namespace.add_entry(Entry { path, span, unit }) {
            let earlier = &namespace.entries[earlier];
            self.report_diagnostic(messages::diagnose_duplicate(kind, &name, span, earlier.span));
            self.units.add_dependency(earlier.unit, unit);
        }
    }
}

impl<'a> Report<'a> for Reporter<'a> {
    fn reporter(&self) -> &Self {
        self
    }

    fn reporter_mut(&mut self) -> &mut Self {
        self
    }

    fn is_suppressed(&mut self, name: &str) -> bool {
        let unit = self.suppressed_names.get(name).copied();
        unit.inspect(|&unit| self.depend_on(unit)).is_some()
    }
}

/// Reporting for any checker that holds a [`Reporter`]. Closures receive that checker itself.
pub(crate) trait Report<'a>: Sized {
    fn reporter(&self) -> &Reporter<'a>;

    fn reporter_mut(&mut self) -> &mut Reporter<'a>;

    /// Whether an earlier error explains why `name` is not declared.
    fn is_suppressed(&mut self, name: &str) -> bool;

    fn get_text(&self, span: Span) -> &'a str {
        self.reporter().sources[span.file].text().get(span.range()).unwrap_or_default()
    }

    /// The source text from the start of `from` to the end of `to`, on one line.
    fn get_single_line_text(&self, from: Span, to: Span) -> String {
        self.get_text(Span { end: to.end, ..from }).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn get_unit_span(&self) -> Span {
        self.reporter().units.get_span(self.reporter().unit)
    }

    /// Records that the current unit is unsound if `unit` is.
    fn depend_on(&mut self, unit: UnitId) {
        let reporter = self.reporter_mut();
        reporter.units.add_dependency(reporter.unit, unit);
    }

    fn report_diagnostic(&mut self, diagnostic: Diagnostic) {
        let reporter = self.reporter_mut();
        reporter.units.diagnostics.push((reporter.unit, diagnostic));
    }

    fn fail_with_diagnostic<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.report_diagnostic(diagnostic);
        None
    }

    fn fail_with_message<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.fail_with_diagnostic(Diagnostic::error(span, message))
    }

    fn fail_with_hint<T>(
        &mut self,
        span: Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<T> {
        self.fail_with_diagnostic(Diagnostic::error(span, message).with_hint(hint))
    }

    /// Runs `check` speculatively: if it fails, its diagnostics are discarded.
    fn check_speculatively<T>(&mut self, check: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.reporter().units.diagnostics.len();
        let checked = check(self);
        if checked.is_none() {
            let Reporter { units, unit, .. } = self.reporter_mut();
            units.diagnostics.extract_if(start.., |(owner, _)| owner == unit).for_each(drop);
        }
        checked
    }

    /// Checks every item, also after a failure, so that all errors are reported.
    fn check_each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut check: impl FnMut(&mut Self, I) -> Option<T>,
    ) -> Option<Vec<T>> {
        let items = items.into_iter();
        let mut checked = Vec::with_capacity(items.size_hint().0);
        let mut is_valid = true;
        for item in items {
            match check(self, item) {
                Some(item) => checked.push(item),
                None => is_valid = false,
            }
        }
        is_valid.then_some(checked)
    }

    /// Fails for the error node at `span`, which the parser has normally reported.
    fn fail_unparsed<T>(&mut self, span: Span) -> Option<T> {
        let reporter = self.reporter();
        let next = reporter.find_next_syntax_error(span);
        let adjacent = [next, next.wrapping_sub(1)].map(|index| reporter.syntax_errors.get(index));
        let is_in_file = |&unit: &UnitId| reporter.units.get_span(unit).file == span.file;
        let error = adjacent.into_iter().flatten().copied().find(is_in_file);
        match error {
            Some(error) => self.depend_on(error),
            None => self.report_diagnostic(Diagnostic::error(span, "this could not be parsed")),
        }
        None
    }

    /// Fails for an undeclared name. `create_diagnostic` runs unless an earlier error explains it.
    fn fail_undeclared<T>(
        &mut self,
        name: &str,
        create_diagnostic: impl FnOnce(&Self) -> Diagnostic,
    ) -> Option<T> {
        if self.is_suppressed(name) {
            None
        } else {
            self.fail_with_diagnostic(create_diagnostic(self))
        }
    }

    /// The candidates for a spelling suggestion: all `names`, or none after many diagnostics.
    fn limit_suggestions<I: Iterator>(&self, names: I) -> std::iter::Take<I> {
        let is_enabled = self.reporter().units.diagnostics.len() < MAX_SUGGESTING_DIAGNOSTICS;
        names.take(if is_enabled { usize::MAX } else { 0 })
    }

    /// Records a use of the only entry in `found`, or reports that `name` is ambiguous.
    fn select_entry(
        &mut self,
        namespace: &Namespace,
        found: &[usize],
        name: &str,
        span: Span,
    ) -> Option<usize> {
        if let &[id] = found {
            self.depend_on(namespace.entries[id].unit);
            self.record_reference(span, namespace.entries[id].span);
            return Some(id);
        }
        let mut diagnostic = Diagnostic::error(span, format!("`{name}` is ambiguous"));
        for entry in found.iter().map(|&id| &namespace.entries[id]) {
            let label = format!("it may be `{}`", entry.path.join("."));
            diagnostic = diagnostic.with_related(entry.span, label);
        }
        self.fail_with_diagnostic(diagnostic.with_hint("qualify the name, or add a `using`"))
    }

    fn is_recording_symbols(&self) -> bool {
        self.reporter().symbols.is_some()
    }

    /// Records a definition for editors. Its doc comment precedes `declaration_span`.
    fn record_definition(
        &mut self,
        kind: SymbolKind,
        name: &ast::Name,
        declaration_span: Span,
        parent: Option<Span>,
        format_signature: impl FnOnce(&Self) -> String,
    ) {
        let signature = self.is_recording_symbols().then(|| format_signature(self));
        if let Some((recorder, signature)) = self.reporter_mut().symbols.as_mut().zip(signature) {
            recorder.record_definition(kind, name, declaration_span, parent, signature);
        }
    }

    fn record_reference(&mut self, use_span: Span, definition_span: Span) {
        if let Some(recorder) = &mut self.reporter_mut().symbols {
            recorder.record_reference(use_span, definition_span);
        }
    }
}
