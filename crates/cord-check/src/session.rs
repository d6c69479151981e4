//! The mutable state that all passes share.

use crate::body::Functions;
use crate::declarations::{ResolvedConstants, ResolvedTypes};
use crate::reporter::Reporter;

/// What checking any body may add to. The declaration tables are not part of it.
pub(crate) struct Session<'a> {
    pub reporter: Reporter<'a>,
    pub types: ResolvedTypes<'a>,
    pub constants: ResolvedConstants,
    pub functions: Functions,
    /// The number of nested definitions that are being resolved on demand.
    pub resolution_depth: usize,
    /// Errors in command-line overrides, which have no span.
    pub override_errors: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn new(reporter: Reporter<'a>) -> Self {
        Self {
            reporter,
            types: ResolvedTypes::default(),
            constants: ResolvedConstants::default(),
            functions: Functions::default(),
            resolution_depth: 0,
            override_errors: Vec::new(),
        }
    }
}
