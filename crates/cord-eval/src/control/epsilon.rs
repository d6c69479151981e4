//! The epsilon transitions of a term: its immediate effects, state checks and acceptance
//! conditions.

use itertools::Itertools;

use super::{ControlGraph, DONE, Effect, Term, TermId};

/// Alternatives, each a list of effects that must all be enabled.
type EffectPaths = Vec<Vec<Effect>>;

impl ControlGraph {
    /// Returns the effect paths by which `term` can terminate without a step.
    pub fn find_exit_paths(&self, term: TermId) -> EffectPaths {
        let single_path = |effects: &[Effect]| vec![effects.to_vec()];
        crate::with_stack(|| match self.terms[term] {
            Term::Done | Term::Repeat { min: 0, .. } => single_path(&[]),
            Term::TableState(id) if self.table_states[id].is_accepting => single_path(&[]),
            Term::Dead | Term::Error(_) | Term::Invocation(_) | Term::AnyStep { .. } => Vec::new(),
            Term::Calling(..) | Term::TableState(_) => Vec::new(),
            Term::Model(id) => single_path(&[Effect::ModelAccepts(id)]),
            Term::Graph(id) => single_path(&[Effect::GraphAccepts(id)]),
            Term::Union(ref options) => {
                deduplicate_paths(options.iter().flat_map(|&option| self.find_exit_paths(option)))
            }
            Term::Repeat { body, .. } | Term::Bind(_, body) | Term::Stopped(body) => {
                self.find_exit_paths(body)
            }
            Term::Sequence(first, second) | Term::Parallel(_, first, second) => {
                concatenate_paths(self.find_exit_paths(first), || self.find_exit_paths(second))
            }
            Term::Enter(ref effect, body) => self
                .find_exit_paths(body)
                .into_iter()
                .map(|path| prepend_effect(effect, path))
                .collect(),
            Term::Exit(body, ref effect) => concatenate_paths(self.find_exit_paths(body), || {
                single_path(std::slice::from_ref(effect))
            }),
        })
    }

    /// Returns the effect paths that can mark a state in `term` as an error, bound or filtered
    /// state.
    pub fn find_check_paths(&self, term: TermId) -> EffectPaths {
        crate::with_stack(|| match self.terms[term] {
            Term::Done
            | Term::Dead
            | Term::Error(_)
            | Term::Invocation(_)
            | Term::AnyStep { .. } => Vec::new(),
            Term::Calling(..) | Term::TableState(_) | Term::Stopped(_) => Vec::new(),
            Term::Model(id) => vec![vec![Effect::Filter(id)], vec![Effect::Invariant(id)]],
            Term::Graph(id) => vec![vec![Effect::GraphFlags(id)]],
            Term::Union(ref options) => {
                deduplicate_paths(options.iter().flat_map(|&option| self.find_check_paths(option)))
            }
            Term::Repeat { body, .. } | Term::Bind(_, body) => self.find_check_paths(body),
            Term::Sequence(first, second) => {
                deduplicate_paths(self.find_check_paths(first).into_iter().chain(
                    concatenate_paths(self.find_exit_paths(first), || {
                        self.find_check_paths(second)
                    }),
                ))
            }
            Term::Parallel(_, left, right) => deduplicate_paths(
                self.find_check_paths(left).into_iter().chain(self.find_check_paths(right)),
            ),
            Term::Enter(ref effect, body) => self
                .find_check_paths(body)
                .into_iter()
                .map(|path| prepend_effect(effect, path))
                .collect(),
            Term::Exit(body, Effect::Run { .. }) => {
                [self.find_check_paths(body), self.find_exit_paths(term)].concat()
            }
            Term::Exit(body, _) => self.find_check_paths(body),
        })
    }

    /// Moves the effects that are common to all alternatives from `term` to `effects`, so that they
    /// run before the state is stored. A preconstraint therefore adds no state, and a `let`
    /// variable is cleared at the end of its scope.
    pub fn extract_immediate_effects(&self, term: TermId, effects: &mut Vec<Effect>) -> TermId {
        let terms = &self.terms;
        crate::with_stack(|| match terms[term] {
            Term::Enter(
                Effect::Run { captures_requirements: true, .. }
                | Effect::EnterBinder { is_eager: true, .. },
                _,
            ) => term,
            Term::Enter(ref effect, body) => {
                effects.push(effect.clone());
                self.extract_immediate_effects(body, effects)
            }
            Term::Exit(body, ref effect) => {
                let body = self.extract_immediate_effects(body, effects);
                if body == DONE {
                    effects.push(effect.clone());
                    return DONE;
                }
                let remainder = terms.intern(Term::Exit(body, effect.clone()));
                if matches!(effect, Effect::Run { captures_requirements: true, .. }) {
                    effects.extend(
                        self.find_exit_paths(remainder)
                            .into_iter()
                            .map(|path| Effect::Peek(path.into())),
                    );
                }
                remainder
            }
            Term::Sequence(first, second) => match self.extract_immediate_effects(first, effects) {
                remainder if remainder == DONE => self.extract_immediate_effects(second, effects),
                remainder if remainder == first => term,
                remainder => terms.build_sequence(remainder, second),
            },
            Term::Parallel(id, left, right) => {
                match (
                    self.extract_immediate_effects(left, effects),
                    self.extract_immediate_effects(right, effects),
                ) {
                    remainder if remainder == (left, right) => term,
                    (left, right) => terms.build_parallel(id, left, right),
                }
            }
            Term::Bind(id, body) => {
                terms.build_bind(id, self.extract_immediate_effects(body, effects))
            }
            _ => term,
        })
    }
}

fn deduplicate_paths(paths: impl Iterator<Item = Vec<Effect>>) -> EffectPaths {
    let paths: EffectPaths = paths.collect();
    if paths.len() > 1 { paths.into_iter().unique().collect() } else { paths }
}

/// Concatenates each path of `first` with each path of `second`.
fn concatenate_paths(first: EffectPaths, second: impl FnOnce() -> EffectPaths) -> EffectPaths {
    if first.is_empty() {
        return first;
    }
    deduplicate_paths(
        first
            .iter()
            .cartesian_product(&second())
            .map(|(first, second)| [&first[..], second].concat()),
    )
}

fn prepend_effect(effect: &Effect, mut path: Vec<Effect>) -> Vec<Effect> {
    path.insert(0, effect.clone());
    path
}
