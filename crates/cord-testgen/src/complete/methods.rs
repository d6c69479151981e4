//! The data that the W, Wp, HSI and `Auto` methods share for one specification, computed lazily.

use std::sync::{Arc, OnceLock};

use cord_model::Diagnostic;
use itertools::Itertools;

use super::characterizing::{self, CharacterizingSet};
use super::harmonized::{self, IdentifierFamily, SequenceWeights};
use super::pairs::PairTable;
use super::specification::MinimalSpecification;
use super::suite_tree::{Identifiers, SuiteTree, TraversalBound};
use super::{MAX_COST, MAX_PARTIAL_STATES, Method, counting};

pub(super) struct MethodContext {
    pub specification: Arc<MinimalSpecification>,
    /// `None` if the machine is fully specified.
    pub pairs: Option<PairTable>,
    /// For each state, words to send in addition to its identifier. See
    /// [`characterizing::find_probes`].
    pub probes: IdentifierFamily,
    characterizing_set: OnceLock<Option<CharacterizingSet>>,
    harmonized_identifiers: OnceLock<Option<IdentifierFamily>>,
    identifiers: [OnceLock<Option<Arc<Identifiers>>>; 3],
}

impl MethodContext {
    pub fn new(specification: MinimalSpecification) -> Result<Self, Diagnostic> {
        let mealy = &specification.mealy;
        let is_fully_specified = mealy.is_fully_specified();
        if !is_fully_specified && mealy.state_count() > MAX_PARTIAL_STATES {
            return Err(Diagnostic::new(format!(
                "the machine has {} states, and the limit is {MAX_PARTIAL_STATES} where inputs or \
                 outputs are unspecified",
                mealy.state_count()
            ))
            .with_hint(
                "slice it, or set `Unspecified = \"Refused\"` and replace each `_` with a value",
            ));
        }
        let pairs = (!is_fully_specified).then(|| PairTable::new(mealy));
        let probes = pairs.as_ref().map(|pairs| characterizing::find_probes(mealy, pairs));
        Ok(Self {
            probes: probes.unwrap_or_else(|| vec![Vec::new(); mealy.state_count()]),
            specification: Arc::new(specification),
            pairs,
            characterizing_set: OnceLock::new(),
            harmonized_identifiers: OnceLock::new(),
            identifiers: Default::default(),
        })
    }

    pub fn iter_inseparable_pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        self.pairs.iter().flat_map(PairTable::iter_inseparable_pairs)
    }

    /// Like the methods below, returns `None` if the identifiers alone exceed [`MAX_COST`].
    pub fn get_characterizing_set(&self) -> Option<&CharacterizingSet> {
        let MinimalSpecification { mealy, tree, .. } = &*self.specification;
        let compute = || match &self.pairs {
            Some(pairs) => Some(CharacterizingSet::from_pairs(mealy, pairs)),
            None => CharacterizingSet::from_splitting_tree(mealy, tree, MAX_COST),
        };
        self.characterizing_set.get_or_init(compute).as_ref()
    }

    pub fn get_harmonized_identifiers(&self) -> Option<&IdentifierFamily> {
        let MinimalSpecification { mealy, tree, .. } = &*self.specification;
        let compute = || match self.pairs {
            Some(_) => {
                self.get_characterizing_set().map(CharacterizingSet::to_harmonized_identifiers)
            }
            None => harmonized::build_identifiers(mealy, tree, SequenceWeights::DEFAULT, MAX_COST),
        };
        self.harmonized_identifiers.get_or_init(compute).as_ref()
    }

    pub fn compute_traversal_bound(&self, extra_states: usize) -> TraversalBound {
        let MinimalSpecification { mealy, access, .. } = &*self.specification;
        let pairs = self.pairs.as_ref().filter(|_| self.iter_inseparable_pairs().next().is_some());
        let max_states = mealy.state_count() + extra_states;
        match pairs
            .and_then(|pairs| counting::build_traversal_forest(mealy, access, pairs, max_states))
        {
            Some(forest) => TraversalBound::StateCounting(Arc::new(forest)),
            None => TraversalBound::Depth(extra_states as u32 + 1),
        }
    }

    /// For `Auto` this returns the HSI suite, whose cost is an upper bound for `Auto`.
    pub fn build_suite_tree(
        &self,
        method: Method,
        traversal_bound: TraversalBound,
    ) -> Option<SuiteTree> {
        let slot = match method {
            Method::W => 0,
            Method::Wp => 1,
            Method::Hsi | Method::Auto => 2,
        };
        let identifiers =
            self.identifiers[slot].get_or_init(|| self.build_identifiers(method).map(Arc::new));
        let specification = self.specification.clone();
        Some(SuiteTree { specification, identifiers: identifiers.clone()?, traversal_bound })
    }

    fn build_identifiers(&self, method: Method) -> Option<Identifiers> {
        let with_probes = |mut family: IdentifierFamily| {
            family
                .iter_mut()
                .zip(&self.probes)
                .for_each(|(identifier, probes)| identifier.extend_from_slice(probes));
            family
        };
        let collect_common_words = |set: &CharacterizingSet| {
            set.words.iter().chain(self.probes.iter().flatten()).unique().cloned().collect_vec()
        };
        let (common, per_state) = match method {
            Method::W => (Some(collect_common_words(self.get_characterizing_set()?)), None),
            Method::Wp => {
                let set = self.get_characterizing_set()?;
                (Some(collect_common_words(set)), Some(with_probes(set.to_identification_sets())))
            }
            Method::Hsi | Method::Auto => {
                (None, Some(with_probes(self.get_harmonized_identifiers()?.clone())))
            }
        };
        Some(Identifiers::new(&self.specification, common.as_deref(), per_state.as_deref()))
    }
}
