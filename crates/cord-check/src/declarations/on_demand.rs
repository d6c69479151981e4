//! Types and constants can refer to each other in any order, so each is resolved on first use.

use cord_model::Span;

use crate::body::BodyChecker;
use crate::namespace::Entry;
use crate::reporter::Report;

/// The maximum length of a chain of definitions in which each uses a later one.
const MAX_RESOLUTION_DEPTH: usize = 32;

#[derive(Clone)]
pub(super) enum Resolution<T> {
    Pending,
    /// Reaching the definition again in this state is a cycle.
    InProgress,
    /// `None` if the definition has an error.
    Done(Option<T>),
}

impl<'a> BodyChecker<'_, 'a> {
    /// Runs `resolve` in the unit and scope of `entry`, for the reference at `use_span`.
    pub(super) fn resolve_on_demand<T>(
        &mut self,
        entry: &Entry<'a>,
        use_span: Span,
        resolve: impl FnOnce(&mut BodyChecker<'_, 'a>) -> Option<T>,
    ) -> Option<T> {
        if self.session.resolution_depth == MAX_RESOLUTION_DEPTH {
            let message =
                format!("more than {MAX_RESOLUTION_DEPTH} definitions each use a later one");
            return self.fail_with_hint(use_span, message, "define each before its use");
        }
        let outer_unit = self.reporter().unit;
        self.session.resolution_depth += 1;
        let resolved =
            resolve(&mut BodyChecker::new(self.globals, self.session, entry.unit, &entry.path));
        self.session.resolution_depth -= 1;
        self.reporter_mut().unit = outer_unit;
        resolved
    }
}
