//! Checks types, expressions, statements and patterns, and lowers them to the IR.

mod assignment;
pub(crate) mod build;
mod builtins;
mod calls;
mod collections;
mod construction;
mod conversions;
mod decimal;
mod effects;
mod expressions;
mod flow;
mod frame;
mod functions;
mod library;
mod loops;
mod matching;
mod math;
mod members;
mod names;
mod operators;
mod patterns;
mod queries;
mod rules;
mod statements;
mod type_expressions;
mod type_queries;

pub(crate) use builtins::find_builtin_type;
pub(crate) use effects::{CodeContext, Functions};
pub(crate) use flow::returns_value;
pub(crate) use frame::{Access, Binding};
pub(crate) use names::as_dotted_path;
pub(crate) use patterns::PatternRole;
pub(crate) use type_queries::get_uninitialized_type;

use cord_model::ir::ModelId;
use cord_model::{Diagnostic, FileId, Span};

use crate::declarations::Globals;
use crate::messages;
use crate::namespace::{LookupScope, Namespace};
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use crate::units::UnitId;
use frame::Frame;

/// Checks the code of one declaration. It reads the declaration tables and cannot write them.
pub(crate) struct BodyChecker<'d, 'a> {
    pub globals: &'d Globals<'a>,
    pub session: &'d mut Session<'a>,
    pub frame: Frame<'a>,
    /// The path of the enclosing declaration, whose namespaces take precedence in a lookup.
    enclosing: &'d [&'a str],
}

impl<'d, 'a> BodyChecker<'d, 'a> {
    /// Makes `unit` the current unit.
    pub fn new(
        globals: &'d Globals<'a>,
        session: &'d mut Session<'a>,
        unit: UnitId,
        enclosing: &'d [&'a str],
    ) -> Self {
        session.reporter.unit = unit;
        Self { globals, session, frame: Frame::default(), enclosing }
    }

    /// For code in which the members of `model` need no qualifier.
    pub fn for_model(
        globals: &'d Globals<'a>,
        session: &'d mut Session<'a>,
        model: ModelId,
    ) -> Self {
        let entry = &globals.models.names.entries[model];
        let mut checker = Self::new(globals, session, entry.unit, &entry.path);
        checker.frame.model = Some(model);
        checker
    }

    /// The best matches for `path`, as seen from this declaration and `file`.
    pub fn find_entries(&self, namespace: &Namespace, path: &[&str], file: FileId) -> Vec<usize> {
        let lookup_scope =
            LookupScope { enclosing: self.enclosing, file, usings: &self.globals.usings };
        namespace.find_best_matches(path, &lookup_scope)
    }

    /// Looks up `path`, and reports an error if it is unknown or ambiguous.
    pub fn resolve_entry(
        &mut self,
        namespace: &Namespace,
        kind: &str,
        path: &[&str],
        span: Span,
    ) -> Option<usize> {
        let name = path.last()?;
        let found = self.find_entries(namespace, path, span.file);
        if !found.is_empty() {
            return self.select_entry(namespace, &found, name, span);
        }
        self.fail_undeclared(name, |this| {
            let error = Diagnostic::error(span, format!("unknown {kind} `{}`", path.join(".")));
            messages::add_suggestion(
                error,
                name,
                this.limit_suggestions(namespace.list_last_segments()),
            )
        })
    }
}

impl<'a> Report<'a> for BodyChecker<'_, 'a> {
    fn reporter(&self) -> &Reporter<'a> {
        &self.session.reporter
    }

    fn reporter_mut(&mut self) -> &mut Reporter<'a> {
        &mut self.session.reporter
    }

    fn is_suppressed(&mut self, name: &str) -> bool {
        let contains_name =
            |text: &&str| messages::split_identifiers(text).any(|identifier| identifier == name);
        self.session.reporter.is_suppressed(name) || self.frame.unparsed.iter().any(contains_name)
    }
}
