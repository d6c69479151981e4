//! Terms, interned in a table that all threads share.

use std::hash::{BuildHasher, Hash};

use cord_model::ActionId;
use rustc_hash::FxBuildHasher;

use super::{CompiledModelId, ContextId, SubgraphId};
use crate::interpreter::ModelError;
use crate::values::{CONTROL, HashIndex, Word};

cord_model::define_id! {
    /// The id of an interned term. It depends on thread timing, so it must not be used for ordering.
    pub struct TermId(u32);
}

pub const DONE: TermId = TermId(0);
pub const DEAD: TermId = TermId(1);

impl TermId {
    /// Returns the term of the state whose words are `store`.
    #[inline(always)]
    pub fn from_store(store: &[Word]) -> Self {
        Self(CONTROL.get(store) as u32)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term<T = TermId> {
    /// Accepts, and has no steps.
    Done,
    Dead,
    Error(Box<ModelError>),
    /// A term whose steps a filter has cut off.
    Stopped(T),
    Invocation(usize),
    /// `_` in a context, or `!P`.
    AnyStep {
        context: ContextId,
        except: Option<usize>,
    },
    /// A pending call, whose return must be the next atomic step.
    Calling(ActionId, T),
    Model(CompiledModelId),
    Graph(SubgraphId),
    TableState(usize),
    Sequence(T, T),
    Union(Box<[T]>),
    Repeat {
        body: T,
        min: u64,
        max: Option<u64>,
    },
    Parallel(usize, T, T),
    Bind(usize, T),
    Enter(Effect, T),
    Exit(T, Effect),
}

/// An operation that reads or writes the variables without being a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Embedded code. If it captures requirements, they must be attached to a step.
    Run {
        routine: usize,
        captures_requirements: bool,
    },
    /// Runs these effects, keeps the requirements that they capture, and undoes their writes.
    Peek(Box<[Effect]>),
    /// Enters the scope of a binder. If it chooses values eagerly, each choice needs its own step.
    EnterBinder {
        binder: usize,
        is_eager: bool,
    },
    LeaveBinder(usize),
    ModelAccepts(CompiledModelId),
    Invariant(CompiledModelId),
    Filter(CompiledModelId),
    EnterGraph(SubgraphId),
    LeaveGraph(SubgraphId),
    GraphAccepts(SubgraphId),
    GraphFlags(SubgraphId),
}

pub struct TermTable {
    /// Each term with its structural hash, which unlike its id is stable across runs.
    terms: boxcar::Vec<(Term, u64)>,
    index: HashIndex,
}

impl Default for TermTable {
    fn default() -> Self {
        let terms = Self { terms: boxcar::Vec::new(), index: HashIndex::default() };
        terms.intern(Term::Done);
        terms.intern(Term::Dead);
        terms
    }
}

impl std::ops::Index<TermId> for TermTable {
    type Output = Term;

    #[inline]
    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.index()].0
    }
}

impl TermTable {
    pub fn intern(&self, term: Term) -> TermId {
        let hash = FxBuildHasher.hash_one(term.map(|operand| self.get_fingerprint(operand)));
        TermId(self.index.get_or_insert_id(
            hash,
            |id| self[TermId(id)] == term,
            || self.terms.push((term.clone(), hash)) as u32,
        ))
    }

    pub fn get_fingerprint(&self, id: TermId) -> u64 {
        self.terms[id.index()].1
    }

    pub fn count_terms(&self) -> usize {
        self.terms.count()
    }

    pub fn count_bytes(&self) -> usize {
        2 * self.terms.count() * size_of::<(Term, u64)>()
    }

    pub fn build_sequence(&self, first: TermId, second: TermId) -> TermId {
        match (first == DONE, second == DONE) {
            (true, _) => second,
            (_, true) => first,
            _ => self.intern(Term::Sequence(first, second)),
        }
    }

    pub fn build_repeat(&self, body: TermId, min: u64, max: Option<u64>) -> TermId {
        match (min, max) {
            (_, Some(0)) => DONE,
            (1, Some(1)) => body,
            _ => self.intern(Term::Repeat { body, min, max }),
        }
    }

    pub fn build_parallel(&self, composition: usize, left: TermId, right: TermId) -> TermId {
        if left == DONE && right == DONE {
            DONE
        } else {
            self.intern(Term::Parallel(composition, left, right))
        }
    }

    pub fn build_bind(&self, binding: usize, body: TermId) -> TermId {
        if body == DONE { DONE } else { self.intern(Term::Bind(binding, body)) }
    }

    /// Iterates over `term` and its active subterms, which have started and not terminated.
    pub fn iter_active_subterms(&self, term: TermId) -> impl Iterator<Item = &Term> {
        let mut pending = vec![term];
        std::iter::from_fn(move || {
            let term = &self[pending.pop()?];
            match *term {
                Term::Parallel(_, left, right) => pending.extend([right, left]),
                Term::Sequence(operand, _) | Term::Bind(_, operand) | Term::Exit(operand, _) => {
                    pending.push(operand)
                }
                _ => {}
            }
            Some(term)
        })
    }
}

impl Term {
    /// Returns this term with `map_operand` applied to each operand.
    pub fn map<T: Hash>(&self, mut map_operand: impl FnMut(TermId) -> T) -> Term<T> {
        match self.clone() {
            Term::Done => Term::Done,
            Term::Dead => Term::Dead,
            Term::Error(error) => Term::Error(error),
            Term::Stopped(term) => Term::Stopped(map_operand(term)),
            Term::Invocation(id) => Term::Invocation(id),
            Term::AnyStep { context, except } => Term::AnyStep { context, except },
            Term::Calling(action, continuation) => Term::Calling(action, map_operand(continuation)),
            Term::Model(id) => Term::Model(id),
            Term::Graph(id) => Term::Graph(id),
            Term::TableState(id) => Term::TableState(id),
            Term::Sequence(first, second) => {
                Term::Sequence(map_operand(first), map_operand(second))
            }
            Term::Union(options) => {
                Term::Union(options.iter().map(|&option| map_operand(option)).collect())
            }
            Term::Repeat { body, min, max } => Term::Repeat { body: map_operand(body), min, max },
            Term::Parallel(id, left, right) => {
                Term::Parallel(id, map_operand(left), map_operand(right))
            }
            Term::Bind(id, body) => Term::Bind(id, map_operand(body)),
            Term::Enter(effect, body) => Term::Enter(effect, map_operand(body)),
            Term::Exit(body, effect) => Term::Exit(map_operand(body), effect),
        }
    }
}
