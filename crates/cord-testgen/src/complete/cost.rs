//! The cost of running a suite.

use std::fmt::{self, Display, Formatter};

use cord_model::format_count;

/// Tests that are prefixes of others are not counted. The counts saturate at `u64::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub tests: u64,
    pub inputs: u64,
}

impl Cost {
    pub(super) const LEAF: Self = Self { tests: 1, inputs: 0 };

    /// The number of inputs plus resets.
    pub fn total(self) -> u64 {
        self.tests.saturating_add(self.inputs)
    }

    pub(super) fn from_tests(tests: &[Vec<u32>]) -> Self {
        Self { tests: tests.len() as u64, inputs: tests.iter().map(|test| test.len() as u64).sum() }
    }

    /// Adds the cost of the subtree `child`, each of whose tests becomes one input longer.
    pub(super) fn with_child(self, child: Self) -> Self {
        Self {
            tests: self.tests.saturating_add(child.tests),
            inputs: self.inputs.saturating_add(child.total()),
        }
    }

    pub(super) fn or_leaf(self) -> Self {
        if self.tests == 0 { Self::LEAF } else { self }
    }
}

impl Display for Cost {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (tests, inputs) =
            (format_count(self.tests, "test"), format_count(self.inputs, "input"));
        write!(f, "{} ({tests} and {inputs})", self.total())
    }
}
