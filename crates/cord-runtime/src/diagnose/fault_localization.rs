//! Localizes the faulty transition of a failed word.
//!
//! Every single fault that explains the failure is a candidate: a wrong output at the last step, or
//! a wrong target of an earlier step. Distinguishing sequences are run until the remaining
//! candidates are equivalent, and these are then checked with further words. If all are eliminated,
//! the system has an extra state or several faults. The suffixes of the failing word are then run
//! after other access sequences to find the first diverging step.

use std::collections::VecDeque;
use std::time::Instant;

use cord_model::LabelId;

use crate::adapter::runner::{Response, Runner};
use crate::diagnose::mealy_table::MealyTable;
use crate::generate::execute::TestCase;
use crate::generate::random::{IdMap, Random};
use crate::model::matching::is_symbolic;
use crate::model::settings::Settings;

/// The maximum number of state triples in the search for a distinguishing sequence.
const SEARCH_LIMIT: usize = 100_000;
/// The number of access sequences that are tried for a state.
const MAX_ACCESS_SEQUENCES: usize = 6;
/// The number of words that verify a candidate's wrong target.
const CHECK_WORD_COUNT: usize = 32;
/// The number of random inputs at the end of each such word.
const WALK_LENGTH: usize = 4;
/// How many transitions, or states for one of them, a report lists.
const MAX_LISTED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
struct FaultCandidate<'a> {
    /// The state and the input, or `None` for the reset.
    site: Option<(usize, usize)>,
    /// The actual response, for an output fault.
    output: Option<&'a Response>,
    /// The actual target, for a transfer fault.
    target: Option<usize>,
}

/// The output that a candidate predicts: that of a specification step, or its own wrong output.
#[derive(Clone, Copy)]
enum Prediction<'a> {
    Step(&'a [LabelId]),
    Wrong(&'a Response),
}

pub(crate) struct FaultLocalizer<'a> {
    pub runner: &'a dyn Runner,
    pub settings: &'a Settings,
    pub name: &'a str,
    pub table: &'a MealyTable<'a>,
    pub expects_refusals: bool,
    pub deadline: Instant,
}

/// A word, and the system's responses up to the end of the run.
type Observation = (Vec<usize>, Vec<Response>);

impl FaultLocalizer<'_> {
    /// Returns report lines for a `word` that fails at its last input, or `None` after `deadline`.
    pub fn localize_fault(&self, word: &[usize]) -> Option<Vec<String>> {
        let word = self.shorten_word(word)?;
        let path = self.table.compute_path(&word);
        let mut sites = vec![None];
        for site in path.iter().copied().zip(word.iter().copied()).map(Some) {
            if !sites.contains(&site) {
                sites.push(site);
            }
        }
        let failure = self.run_word(word.clone())?;
        let mut observations = vec![failure.clone()];
        let (mut candidates, states) = (Vec::new(), 0..self.table.states.len());
        if let Some(failure_index) = self.find_first_failure(&failure) {
            let (site, output) =
                (Some((path[failure_index], word[failure_index])), failure.1.get(failure_index));
            candidates.push(FaultCandidate { site, output, target: None });
            // The target may also be wrong, if the call returned.
            if failure.1[failure_index].reply.is_ok() && !self.has_handles(&word) {
                let others =
                    states.clone().filter(|state| path.get(failure_index + 1) != Some(state));
                candidates.extend(others.map(|state| FaultCandidate {
                    site,
                    output,
                    target: Some(state),
                }));
            }
        } else {
            return Some(vec!["cause     not found: the failure did not come back".into()]);
        }
        for site in sites {
            let target_candidates = states.clone().map(|state| FaultCandidate {
                site,
                output: None,
                target: Some(state),
            });
            candidates.extend(
                target_candidates
                    .filter(|&candidate| self.count_assumptions(candidate, &failure).is_some()),
            );
            self.check_deadline()?;
        }
        self.eliminate_candidates(&mut candidates, &mut observations)?;
        let score_candidate = |candidate: &FaultCandidate| -> usize {
            let is_double = candidate.output.is_some() && candidate.target.is_some();
            let assumption_counts = observations
                .iter()
                .filter_map(|observation| self.count_assumptions(*candidate, observation));
            assumption_counts.sum::<usize>() + usize::from(is_double)
        };
        let min_assumptions = candidates.iter().map(score_candidate).min();
        candidates.retain(|candidate| Some(score_candidate(candidate)) == min_assumptions);
        if candidates.is_empty() {
            self.localize_by_suffix(&word, &path)
        } else {
            Some(self.format_candidates(&candidates))
        }
    }

    /// Replaces a prefix of `word` with a shortest access sequence, if the result still fails.
    fn shorten_word(&self, word: &[usize]) -> Option<Vec<usize>> {
        let path = self.table.compute_path(word);
        let mut suffix_length = 1;
        while suffix_length < word.len() {
            let split_index = word.len() - suffix_length;
            let mut short_word =
                [&self.table.get_access_sequence(*path.get(split_index)?), &word[split_index..]]
                    .concat();
            if let Some(position) = self.find_first_failure(&self.run_word(short_word.clone())?) {
                short_word.truncate(position + 1);
                return Some(short_word);
            }
            suffix_length *= 2;
        }
        Some(word.to_vec())
    }

    fn eliminate_candidates(
        &self,
        candidates: &mut Vec<FaultCandidate>,
        observations: &mut Vec<Observation>,
    ) -> Option<()> {
        // Candidates before `next_index` are checked and are equivalent to the first.
        let mut next_index = 0;
        while let Some(&candidate) = candidates.get(next_index) {
            let words = match next_index {
                0 => self.build_check_words(candidate, &observations[0].0),
                _ => self
                    .find_distinguishing_sequence(candidates[0], candidate)
                    .into_iter()
                    .collect(),
            };
            let (first, checked_candidates) = (candidates[0], candidates[..=next_index].to_vec());
            for word in words {
                let observation = self.run_word(word)?;
                candidates.retain(|&other| self.count_assumptions(other, &observation).is_some());
                observations.push(observation);
                if candidates.first() != Some(&first) {
                    break;
                }
            }
            self.check_deadline()?;
            next_index = match candidates.first() == Some(&first) {
                true => {
                    candidates.iter().take_while(|other| checked_candidates.contains(other)).count()
                }
                false => 0,
            };
        }
        Some(())
    }

    /// Returns the words that verify `candidate`: `failing`, and the candidate's transition with
    /// other access sequences or other continuations.
    fn build_check_words(&self, candidate: FaultCandidate, failing: &[usize]) -> Vec<Vec<usize>> {
        let (state, step) = candidate.site.map_or((0, None), |(state, input)| (state, Some(input)));
        let access_sequences = self
            .list_access_sequences(state)
            .into_iter()
            .map(|access_sequence| access_sequence.into_iter().chain(step).collect());
        let mut words: Vec<Vec<usize>> = access_sequences.collect();
        if candidate.target.is_some() {
            let mut sites =
                self.table.compute_path(failing).into_iter().zip(failing.iter().copied());
            let prefix_length =
                sites.position(|site| Some(site) == candidate.site).map_or(0, |index| index + 1);
            words = self.build_continuations(&words[0], &failing[prefix_length..]);
        }
        words.insert(0, failing.to_vec());
        words
    }

    /// Returns words that detect an extra state after `access_sequence`. Each allowed input is
    /// followed by `failing_suffix`, which exposed the fault, or by a random walk.
    fn build_continuations(
        &self,
        access_sequence: &[usize],
        failing_suffix: &[usize],
    ) -> Vec<Vec<usize>> {
        let table = self.table;
        let list_allowed_inputs = |word: &[usize]| {
            let state = table.compute_path(word).last().copied().unwrap_or(0);
            (0..table.inputs.len())
                .filter(move |&input| self.get_specified_step(state, input).is_some())
        };
        let first_inputs: Vec<usize> = list_allowed_inputs(access_sequence).collect();
        let mut random = Random(0);
        let build_word = |(index, &first): (usize, &usize)| {
            let mut word = [access_sequence, &[first]].concat();
            if index < first_inputs.len() {
                word.extend(failing_suffix);
                let sites = table.compute_path(&word).into_iter().zip(&word);
                let length = sites
                    .map_while(|(state, &input)| self.get_specified_step(state, input))
                    .count();
                word.truncate(length);
            }
            for _ in 0..WALK_LENGTH {
                let inputs: Vec<usize> = list_allowed_inputs(&word).collect();
                word.extend(inputs.get(random.next_below(inputs.len())));
            }
            word
        };
        first_inputs.iter().cycle().enumerate().take(CHECK_WORD_COUNT).map(build_word).collect()
    }

    /// Returns words that reach `state` through different last steps.
    fn list_access_sequences(&self, state: usize) -> Vec<Vec<usize>> {
        let entries = &self.table.states[state].predecessors;
        let others = entries.iter().skip(usize::from(state != 0)).filter(|entry| entry.0 != state);
        let others = others
            .map(|&(source, input)| [self.table.get_access_sequence(source), vec![input]].concat());
        [self.table.get_access_sequence(state)]
            .into_iter()
            .chain(others)
            .take(MAX_ACCESS_SEQUENCES)
            .collect()
    }

    /// The specification's step. As in the suite, no refusal is expected of a wait, of an input
    /// with a handle, or where a bound cut the graph.
    fn get_specified_step(&self, state: usize, input: usize) -> Option<(&[LabelId], usize)> {
        let MealyTable { specification, inputs, states, .. } = self.table;
        let is_refusable = || {
            specification.kind(inputs[input]).has_return()
                && !self.has_handles(&[input])
                && !specification.state(states[state].origin).flags.bound
        };
        self.table.get_step(state, input).filter(|(labels, _)| !labels.is_empty() || is_refusable())
    }

    /// Returns the output and the target that `candidate` predicts.
    fn predict_step<'a>(
        &'a self,
        candidate: FaultCandidate<'a>,
        state: usize,
        input: usize,
    ) -> Option<(Prediction<'a>, usize)> {
        let (labels, target) = self.get_specified_step(state, input)?;
        let expected = Prediction::Step(labels);
        Some(match candidate.site == Some((state, input)) {
            true => (
                candidate.output.map_or(expected, Prediction::Wrong),
                candidate.target.unwrap_or(target),
            ),
            false => (expected, target),
        })
    }

    fn do_predictions_agree(&self, first: Prediction, second: Prediction) -> bool {
        match (first, second) {
            (Prediction::Step(first_labels), Prediction::Step(second_labels)) => {
                self.table.have_same_outputs(first_labels, second_labels)
            }
            (Prediction::Wrong(_), Prediction::Wrong(_)) => true,
            (Prediction::Step(labels), Prediction::Wrong(response))
            | (Prediction::Wrong(response), Prediction::Step(labels)) => {
                self.table.allows_response(labels, response)
            }
        }
    }

    /// Returns `None` if the observation refutes `candidate`. Otherwise counts the assumptions that
    /// it needs, such as an unspecified input, after which any behavior is allowed.
    fn count_assumptions(
        &self,
        candidate: FaultCandidate,
        (word, responses): &Observation,
    ) -> Option<usize> {
        let (mut state, mut assumption_count) = (get_initial_state(candidate), 0);
        for (&input, response) in word.iter().zip(responses) {
            let Some((output, target)) = self.predict_step(candidate, state, input) else {
                return Some(assumption_count + 1);
            };
            let (expected_labels, _) = self.table.get_step(state, input)?;
            // A wrong output may differ from run to run, as an error's text or a time can.
            if self.table.allows_response(expected_labels, response)
                == matches!(output, Prediction::Wrong(_))
            {
                return None;
            }
            assumption_count +=
                usize::from(matches!(output, Prediction::Wrong(first) if first != response));
            state = target;
        }
        Some(assumption_count)
    }

    /// Returns a shortest specified word on which `first` and `second` differ.
    fn find_distinguishing_sequence(
        &self,
        first: FaultCandidate,
        second: FaultCandidate,
    ) -> Option<Vec<usize>> {
        let origin = (0, get_initial_state(first), get_initial_state(second));
        let mut reached_by = IdMap::from_iter([(origin, None)]);
        let mut queue = VecDeque::from([origin]);
        while let Some(triple) = queue.pop_front().filter(|_| reached_by.len() < SEARCH_LIMIT) {
            for input in 0..self.table.inputs.len() {
                let Some((_, expected_target)) = self.get_specified_step(triple.0, input) else {
                    continue;
                };
                let next_triple = match (
                    self.predict_step(first, triple.1, input),
                    self.predict_step(second, triple.2, input),
                ) {
                    (None, None) => continue,
                    (Some((first_output, first_target)), Some((second_output, second_target)))
                        if self.do_predictions_agree(first_output, second_output) =>
                    {
                        (expected_target, first_target, second_target)
                    }
                    _ => {
                        let get_predecessor = |(previous, _): &(_, usize)| reached_by[previous];
                        let steps = std::iter::successors(Some((triple, input)), get_predecessor);
                        let mut word: Vec<usize> = steps.map(|(_, input)| input).collect();
                        word.reverse();
                        return Some(word);
                    }
                };
                reached_by.entry(next_triple).or_insert_with(|| {
                    queue.push_back(next_triple);
                    Some((triple, input))
                });
            }
        }
        None
    }

    /// Reports the last step whose suffix fails after every access sequence of its state.
    fn localize_by_suffix(&self, word: &[usize], path: &[usize]) -> Option<Vec<String>> {
        let mut site = None;
        'steps: for split_index in (0..word.len().min(path.len())).rev() {
            for access_sequence in self.list_access_sequences(path[split_index]) {
                if self
                    .find_first_failure(
                        &self.run_word([&access_sequence, &word[split_index..]].concat())?,
                    )
                    .is_none()
                {
                    continue 'steps;
                }
            }
            site = Some((path[split_index], word[split_index]));
            if split_index + 1 == word.len() {
                return Some(vec![
                    format!("cause     {} has a wrong output", self.format_site(site)),
                    "          that alone does not explain all that the system does: it has an"
                        .into(),
                    "          extra state, or more than one fault".into(),
                ]);
            }
            break;
        }
        Some(vec![
            format!("cause     {} has a wrong target", self.format_site(site)),
            format!(
                "          {}, but the system then behaves like no state of the",
                self.format_expected_target(site)
            ),
            "          specification: it has an extra state, or more than one fault".into(),
        ])
    }

    fn format_candidates(&self, candidates: &[FaultCandidate]) -> Vec<String> {
        let key = |candidate: &FaultCandidate| {
            (candidate.site, candidate.output.is_some(), candidate.target.is_some())
        };
        let has_same_key =
            |first: &FaultCandidate, second: &FaultCandidate| key(first) == key(second);
        let groups: Vec<&[FaultCandidate]> = candidates.chunk_by(has_same_key).collect();
        let mut lines = Vec::new();
        for group in groups.iter().take(MAX_LISTED) {
            let title = if lines.is_empty() { "cause" } else { "or" };
            let (site, text) = (group[0].site, self.format_site(group[0].site));
            let targets = group.iter().filter_map(|candidate| candidate.target).take(MAX_LISTED);
            let names: Vec<_> = targets.map(|target| self.table.format_state(target)).collect();
            if names.is_empty() {
                lines.push(format!("{title:<10}{text} has a wrong output"));
                continue;
            }
            let output_clause = if group[0].output.is_some() { "a wrong output and " } else { "" };
            lines.push(format!("{title:<10}{text} has {output_clause}a wrong target"));
            let (expected_target, names) = (self.format_expected_target(site), names.join(" or "));
            let more = if group.len() > MAX_LISTED { ", among others" } else { "" };
            lines.push(format!(
                "          {expected_target}, but the system then behaves like {names}{more}"
            ));
        }
        let more = groups.len().saturating_sub(MAX_LISTED);
        lines.extend((more > 0).then(|| format!("or        one of {more} more")));
        lines
    }

    fn format_site(&self, site: Option<(usize, usize)>) -> String {
        let table = self.table;
        let Some((state, input)) = site else { return "the reset".into() };
        let call = table.get_step(state, input).and_then(|(labels, _)| labels.first());
        let source = call.and_then(|&call| table.specification.label(call).source.as_ref());
        format!(
            "the transition `{}` from {}{}",
            table.get_input(input).format_text(table.specification),
            table.format_state(state),
            source.map(|source| format!(" at {source}")).unwrap_or_default()
        )
    }

    fn format_expected_target(&self, site: Option<(usize, usize)>) -> String {
        let step = site.and_then(|(state, input)| self.table.get_step(state, input));
        format!(
            "it should lead to {}",
            self.table.format_state(step.map_or(0, |(_, target)| target))
        )
    }

    fn find_first_failure(&self, (word, responses): &Observation) -> Option<usize> {
        let path = self.table.compute_path(word);
        path.iter().zip(word).zip(responses).position(|((&state, &input), response)| {
            self.table
                .get_step(state, input)
                .is_some_and(|step| !self.table.allows_response(step.0, response))
        })
    }

    fn run_word(&self, word: Vec<usize>) -> Option<Observation> {
        self.check_deadline()?;
        let table = self.table;
        let inputs = word.iter().map(|&input| table.get_input(input)).collect();
        // Only a checked run binds handles. It yields fewer responses, as it stops at the first
        // wrong one.
        let test = match self.has_handles(&word) {
            true => TestCase::Word { inputs, expects_refusals: self.expects_refusals },
            false => TestCase::Probe(inputs),
        };
        Some((word, self.runner.run(self.name, &test, self.settings).log.list_responses()))
    }

    fn has_handles(&self, word: &[usize]) -> bool {
        let labels =
            word.iter().map(|&input| self.table.specification.label(self.table.inputs[input]));
        labels
            .flat_map(|label| &label.arguments)
            .any(|value| value.has_matching_part(&mut is_symbolic))
    }

    fn check_deadline(&self) -> Option<()> {
        (Instant::now() < self.deadline).then_some(())
    }
}

fn get_initial_state(candidate: FaultCandidate) -> usize {
    candidate.target.filter(|_| candidate.site.is_none()).unwrap_or(0)
}
