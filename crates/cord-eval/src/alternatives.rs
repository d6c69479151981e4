//! Distinguishes the alternatives of a scenario from the nondeterministic choices of the system.
//!
//! Among the states that one trace reaches, those with the same scenario term and variables differ
//! only in a choice of a model or table, which a tester cannot observe.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::control::{Term, TermId};
use crate::step::Environment;
use crate::values::Word;

/// Assigns the same id to states that belong to the same scenario alternative.
#[derive(Default)]
pub struct AlternativeInterner {
    keys: IndexSet<Box<[Word]>, FxBuildHasher>,
    key: Vec<Word>,
}

impl AlternativeInterner {
    pub fn get_alternative_id(&mut self, environment: &Environment<'_>, state: &[Word]) -> u32 {
        let (machine, term) = (environment.machine, TermId::from_store(state));
        self.key.clear();
        self.key.push(
            if let Term::Stopped(term) = machine.control.terms[term] { term } else { term }
                .0
                .into(),
        );
        self.key.extend(
            machine
                .code
                .slots
                .iter()
                .flat_map(|slot| [slot.status.get(state), slot.value.get(state)]),
        );
        if !machine.graphs.is_empty() {
            for active_term in machine.control.terms.iter_active_subterms(term) {
                let Term::Graph(graph) = active_term else { continue };
                let subgraph = &machine.graphs[*graph];
                let instance =
                    &environment.subgraphs.instances[subgraph.instance.get(state) as usize];
                self.key.push(instance.alternatives[subgraph.state.get(state) as usize]);
            }
        }
        self.keys
            .get_index_of(&self.key[..])
            .unwrap_or_else(|| self.keys.insert_full(self.key[..].into()).0) as u32
    }
}
