//! Matches a test or a trace, itself represented as a graph, against the paths of another graph.

use cord_model::{Action, ActionId, Graph, Label, LabelId, StateId};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::overlap;

pub struct PathMatcher<'a> {
    graph: &'a Graph,
    tests: &'a Graph,
    /// The labels of `tests`, mapped to the action IDs of `graph`. `None` if `graph` lacks the
    /// action.
    labels: Vec<Option<Label>>,
}

pub struct MatchedPath {
    pub start: StateId,
    /// Indices into [`Graph::all_steps`]. The branches of a test are concatenated.
    pub steps: Vec<usize>,
    /// The label of the test that has no matching step in the graph.
    pub unmatched_label: Option<LabelId>,
}

/// How the search reached a pair of a graph state and a test state.
#[derive(Clone, Copy)]
struct SearchEntry {
    /// The index of the previous pair, and the index of the graph step from it.
    parent: Option<(usize, usize)>,
    depth: usize,
}

impl<'a> PathMatcher<'a> {
    pub fn new(graph: &'a Graph, tests: &'a Graph) -> Self {
        let action_ids: FxHashMap<&Action, u32> = graph.actions.iter().zip(0..).collect();
        let actions: Vec<_> = tests.actions.iter().map(|action| action_ids.get(action)).collect();
        let labels = tests.labels.iter().map(|label| {
            Some(Label { action: ActionId(*actions[label.action.0 as usize]?), ..label.clone() })
        });
        Self { graph, tests, labels: labels.collect() }
    }

    /// Matches the test that starts at the state `test` from any of `starts`. For a test without
    /// branches, returns the longest matching path.
    pub fn match_test(&self, starts: &[StateId], test: StateId) -> Option<MatchedPath> {
        let mut pairs = IndexMap::with_hasher(FxBuildHasher);
        let root_entry = SearchEntry { parent: None, depth: 0 };
        let mut stack: Vec<_> =
            starts.iter().rev().map(|&state| ((state, test), root_entry)).collect();
        let (mut matched_steps, mut has_branches) = (Vec::new(), false);
        while let Some(((state, test_state), entry)) = stack.pop() {
            matched_steps.extend(entry.parent.map(|(_, step)| step));
            if pairs.contains_key(&(state, test_state)) {
                continue;
            }
            let (pair_index, _) = pairs.insert_full((state, test_state), entry);
            has_branches |= self.tests.steps(test_state).len() > 1;
            for test_step in self.tests.steps(test_state).iter().rev() {
                stack.extend(self.find_matching_steps(state, test_step.label).into_iter().map(
                    |index| {
                        let entry = SearchEntry {
                            parent: Some((pair_index, index)),
                            depth: entry.depth + 1,
                        };
                        ((self.graph.all_steps()[index].target, test_step.target), entry)
                    },
                ));
            }
        }
        if has_branches {
            return Some(MatchedPath {
                start: pairs.first()?.0.0,
                steps: matched_steps,
                unmatched_label: None,
            });
        }
        let (&(end, test_state), entry) =
            pairs.iter().rev().max_by_key(|(_, entry)| entry.depth)?;
        let path = std::iter::successors(entry.parent, |&(pair, _)| pairs[pair].parent);
        let mut steps: Vec<_> = path.map(|(_, step)| step).collect();
        steps.reverse();
        let next_label = self.tests.steps(test_state).first().map(|step| step.label);
        Some(MatchedPath {
            start: steps.first().map_or(end, |&index| self.graph.find_source_state(index)),
            steps,
            unmatched_label: next_label
                .filter(|&label| self.find_matching_steps(end, label).is_empty()),
        })
    }

    /// Returns the steps of `state` with the same observation as `test_label`, or else those that
    /// subsume it.
    fn find_matching_steps(&self, state: StateId, test_label: LabelId) -> Vec<usize> {
        let Some(test_label) = &self.labels[test_label] else { return Vec::new() };
        let filter_steps = |predicate: fn(&Label, &Label) -> bool| -> Vec<_> {
            let get_label = |index: usize| self.graph.label(self.graph.all_steps()[index].label);
            self.graph
                .step_range(state)
                .filter(|&index| predicate(get_label(index), test_label))
                .collect()
        };
        let exact_matches = filter_steps(overlap::has_same_observation);
        if exact_matches.is_empty() { filter_steps(overlap::subsumes) } else { exact_matches }
    }
}
