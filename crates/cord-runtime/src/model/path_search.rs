//! Bounded path search in a model.

use std::collections::VecDeque;

use cord_model::{LabelId, StateId, Step};

use crate::generate::random::{IdMap, IdSet};
use crate::model::finite_model::FiniteModel;

/// Every this many steps of a state count as one state toward `SearchOptions::max_states`.
const STEPS_PER_STATE: usize = 16;

/// The initial capacity of the search's collections. It avoids reallocation in most searches.
const INITIAL_CAPACITY: usize = 100;

/// A path: each step with its source state.
pub(crate) type StepPath = Vec<(StateId, Step)>;

/// Classifies a step, given its source state and its index among that state's steps.
type EdgeFilter<'a> = &'a mut dyn FnMut(StateId, usize, Step) -> EdgeDecision;

pub(crate) enum EdgeDecision {
    Skip,
    Follow,
    Goal,
}

#[derive(PartialEq)]
pub(crate) enum PathSearchError {
    Unreachable,
    LimitExceeded,
}

pub(crate) struct SearchOptions<'a> {
    /// The maximum number of states to visit.
    pub max_states: usize,
    /// States with a lower rank are visited first; equal ranks are visited breadth first.
    pub rank: &'a dyn Fn(StateId) -> u64,
    /// Whether a path may end in this state, whatever its last step.
    pub is_goal: &'a dyn Fn(StateId) -> bool,
}

impl dyn FiniteModel + '_ {
    /// Returns a shortest path whose last step `edge_filter` classifies as `Goal`.
    pub(crate) fn find_shortest_path(
        &self,
        from: StateId,
        max_states: usize,
        edge_filter: EdgeFilter<'_>,
    ) -> Result<StepPath, PathSearchError> {
        self.find_path(
            from,
            &SearchOptions { max_states, rank: &|_| 0, is_goal: &|_| false },
            edge_filter,
        )
    }

    pub(crate) fn find_path(
        &self,
        from: StateId,
        options: &SearchOptions<'_>,
        edge_filter: EdgeFilter<'_>,
    ) -> Result<StepPath, PathSearchError> {
        let mut parents: IdMap<StateId, Option<(StateId, Step)>> =
            IdMap::with_capacity_and_hasher(INITIAL_CAPACITY, Default::default());
        parents.insert(from, None);
        let mut queue = VecDeque::with_capacity(INITIAL_CAPACITY);
        queue.push_back((0, from));
        let mut visited_count = 0;
        let last = 'search: loop {
            let (_, state) = queue.pop_front().ok_or(PathSearchError::Unreachable)?;
            if visited_count >= options.max_states {
                return Err(PathSearchError::LimitExceeded);
            }
            if (options.is_goal)(state) {
                break parents[&state];
            }
            let steps = self.state(state).steps;
            visited_count += (steps.len() / STEPS_PER_STATE).max(1);
            for (index, &step) in steps.iter().enumerate() {
                match edge_filter(state, index, step) {
                    EdgeDecision::Skip => {}
                    EdgeDecision::Follow => {
                        parents.entry(step.target).or_insert_with(|| {
                            enqueue(&mut queue, (options.rank)(step.target), step.target);
                            Some((state, step))
                        });
                    }
                    EdgeDecision::Goal => break 'search Some((state, step)),
                }
            }
        };
        let mut path: StepPath = std::iter::successors(last, |(state, _)| parents[state]).collect();
        path.reverse();
        Ok(path)
    }
}

fn enqueue(queue: &mut VecDeque<(u64, StateId)>, rank: u64, state: StateId) {
    if queue.back().is_none_or(|(last, _)| *last <= rank) {
        queue.push_back((rank, state));
    } else {
        queue.insert(queue.partition_point(|(other, _)| *other <= rank), (rank, state));
    }
}

/// For each state that is reachable without some steps: the last step of a shortest path to it.
pub(crate) struct PathTree(IdMap<StateId, Option<(StateId, Step)>>);

impl PathTree {
    pub fn new(specification: &dyn FiniteModel, avoided: &IdSet<(StateId, LabelId)>) -> Self {
        let mut queue: VecDeque<_> = specification.initial().iter().copied().collect();
        let mut parents: IdMap<_, _> = queue.iter().map(|state| (*state, None)).collect();
        while let Some(state) = queue.pop_front() {
            for &step in specification.state(state).steps {
                if !avoided.contains(&(state, step.label)) {
                    parents.entry(step.target).or_insert_with(|| {
                        queue.push_back(step.target);
                        Some((state, step))
                    });
                }
            }
        }
        Self(parents)
    }

    pub fn contains(&self, state: StateId) -> bool {
        self.0.contains_key(&state)
    }

    pub fn get_path(&self, state: StateId) -> Option<StepPath> {
        let last = *self.0.get(&state)?;
        let mut path: Vec<_> = std::iter::successors(last, |(state, _)| self.0[state]).collect();
        path.reverse();
        Some(path)
    }
}
