//! What a covering array must cover. The evaluator states these goals, and cordc solves them.

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Goals {
    /// The domain size of each variable.
    pub sizes: Vec<u32>,
    pub factors: Vec<Factor>,
    /// If empty, the goal is every legal row.
    pub interactions: Vec<Interaction>,
    /// Conditions that at least one row must satisfy. Each is a conjunction; class 1 is true.
    pub seeded: Vec<Vec<Factor>>,
    /// Conjunctions that each get a row of their own, which does not count toward other goals.
    pub isolated: Vec<Vec<Factor>>,
    pub limit: Option<usize>,
}

/// An expression over some variables.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Factor {
    pub variables: Vec<usize>,
    /// The class of its value for each assignment of `variables`, the last one changing fastest.
    pub classes: Vec<u32>,
}

/// Every feasible combination of classes, for every `strength` of the factors.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Interaction {
    pub strength: usize,
    pub factors: Vec<usize>,
}

impl Factor {
    /// Returns the class of a partial row, or `None` if `get_value` has no value for one of
    /// `variables`.
    #[inline]
    pub fn find_class(
        &self,
        sizes: &[u32],
        get_value: impl Fn(usize) -> Option<u32>,
    ) -> Option<u32> {
        let index = self.variables.iter().try_fold(0, |index, &variable| {
            Some(index * sizes[variable] as usize + get_value(variable)? as usize)
        })?;
        Some(self.classes[index])
    }

    /// Returns the class of the complete `row`.
    #[inline]
    pub fn get_class(&self, sizes: &[u32], row: &[u32]) -> u32 {
        self.find_class(sizes, |variable| Some(row[variable])).unwrap_or_default()
    }

    /// Writes to `row` the assignment that `index`, an index into `classes`, represents.
    #[inline]
    pub fn write_assignment(&self, sizes: &[u32], mut index: u32, row: &mut [u32]) {
        for &variable in self.variables.iter().rev() {
            row[variable] = index % sizes[variable];
            index /= sizes[variable];
        }
    }
}
