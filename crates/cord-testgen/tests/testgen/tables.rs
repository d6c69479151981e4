//! Small nondeterministic machines with timeouts, and a tick-based reference semantics for them.

use std::collections::BTreeSet;
use std::sync::Arc;

use cord_model::{
    Action, ActionId, ActionKind, Graph, Label, LabelId, StateFlags, StateId, Step, Type, Value,
};
use cord_testgen::{AbstractSuite, AbstractTests};
use fastrand::Rng;
use itertools::Itertools;

/// For each state, a cell for each input and then one for timeouts. A timeout's output is 1 if it
/// raises an event.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(pub Vec<Vec<Vec<Transition>>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transition {
    pub delay: Option<u64>,
    pub output: usize,
    pub target: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Call(usize),
    Wait(u64),
}

const NEVER: Transition = Transition { delay: None, output: 0, target: 0 };

/// A state and its clock.
type TimedState = (usize, u64);

impl Table {
    /// Parses rows such as `x/1 y/0 | x/1 | 30>2`. The last cell holds timeouts and may be empty.
    pub fn parse(rows: &[&str]) -> Self {
        let parse_transition = |text: &str| {
            let (before, target) = text.split_once(['/', '>']).unwrap();
            let output = "xyz".find(before).unwrap_or(0);
            Transition { delay: before.parse().ok(), output, target: target.parse().unwrap() }
        };
        let parse_cell = |text: &str| match text.trim() {
            "" => vec![NEVER],
            text => text.split(' ').map(parse_transition).collect(),
        };
        Self(rows.iter().map(|row| row.split('|').map(parse_cell).collect()).collect())
    }

    pub fn random(
        random: &mut Rng,
        state_count: usize,
        input_count: usize,
        timing: Timing,
    ) -> Self {
        let mut table = Self(vec![vec![Vec::new(); input_count + 1]; state_count]);
        for (state, column) in (0..state_count).cartesian_product(0..=input_count) {
            table.add_random_transition(random, state, column, timing);
        }
        let choices = random.usize(..=state_count);
        table.with_faults(random, choices, timing)
    }

    pub fn with_faults(mut self, random: &mut Rng, count: usize, timing: Timing) -> Self {
        for _ in 0..count {
            let columns = self.count_inputs() + usize::from(timing != Timing::Untimed);
            let (state, column) = (random.usize(..self.0.len()), random.usize(..columns));
            self.add_random_transition(random, state, column, timing);
        }
        self
    }

    fn add_random_transition(
        &mut self,
        random: &mut Rng,
        state: usize,
        column: usize,
        timing: Timing,
    ) {
        let (output, target) = (random.usize(..2), random.usize(..self.0.len()));
        let element = if column < self.count_inputs() {
            Transition { delay: None, output, target }
        } else if timing == Timing::Untimed || random.usize(..3) == 0 {
            NEVER
        } else {
            let output = output * usize::from(timing == Timing::WithEvents);
            Transition { delay: Some(random.u64(1..=4)), output, target }
        };
        let cell = &mut self.0[state][column];
        cell.extend((!cell.contains(&element)).then_some(element));
    }

    pub fn count_inputs(&self) -> usize {
        self.0[0].len() - 1
    }

    pub fn scale_delays(mut self, factor: u64) -> Self {
        let elements = self.0.iter_mut().flatten().flatten();
        elements.for_each(|element| element.delay = element.delay.map(|delay| delay * factor));
        self
    }

    pub fn list_submachines(&self) -> impl Iterator<Item = Self> {
        let subsets =
            |cell: &Vec<Transition>| cell.iter().copied().powerset().skip(1).collect_vec();
        let combinations = self.0.iter().flatten().map(subsets).multi_cartesian_product();
        combinations
            .map(|cells| Self(cells.chunks(self.count_inputs() + 1).map(<[_]>::to_vec).collect()))
    }

    /// Converts the table to a graph whose inputs are the calls `a`, `b` and so on.
    pub fn to_graph(&self) -> Graph {
        let action = |kind, name: String, result| Action {
            kind,
            name: name.into(),
            result,
            ..Action::built_in(ActionKind::Internal)
        };
        let call = |name: char| action(ActionKind::Call, name.into(), Type::String);
        let mut actions = ('a'..).take(self.count_inputs()).map(call).collect_vec();
        actions.push(Action::built_in(ActionKind::Timeout));
        actions.push(action(ActionKind::Event, "Ring".into(), Type::Void));
        let mut labels = vec![Label::new(ActionId(self.count_inputs() as u32 + 1), Vec::new())];
        let mut graph = Graph::new(Arc::new(actions), Arc::default());
        for row in &self.0 {
            let mut steps = Vec::new();
            for (column, cell) in row.iter().enumerate() {
                for element in
                    cell.iter().filter(|_| column < self.count_inputs() || cell[..] != [NEVER])
                {
                    let mut label = Label::new(ActionId(column as u32), Vec::new());
                    let mut target = element.target;
                    if column < self.count_inputs() {
                        label.result = Value::String(["x", "y", "z"][element.output].into());
                    } else {
                        label.arguments.push(
                            element.delay.map_or(Value::Null, |delay| Value::Int(delay.into())),
                        );
                        target += element.output * self.0.len();
                    }
                    steps.push(Step {
                        label: LabelId(labels.len() as u32),
                        target: StateId(target as u32),
                    });
                    labels.push(label);
                }
            }
            graph.push_state(StateFlags { accepting: true, ..StateFlags::default() }, steps);
        }
        for target in 0..self.0.len() as u32 {
            graph.push_state(
                StateFlags::default(),
                [Step { label: LabelId(0), target: StateId(target) }],
            );
        }
        graph.labels = Arc::new(labels);
        graph.initial = vec![StateId(0)];
        graph
    }

    /// Returns each possible output for `input` with its successor. The output of a wait is the
    /// number of events.
    pub fn compute_responses(
        &self,
        (state, clock): TimedState,
        input: Input,
    ) -> BTreeSet<(usize, TimedState)> {
        match input {
            Input::Call(call) => self.0[state][call]
                .iter()
                .map(|transition| (transition.output, (transition.target, 0)))
                .collect(),
            Input::Wait(units) => {
                (0..units).fold(BTreeSet::from([(0, (state, clock))]), |responses, _| {
                    responses
                        .into_iter()
                        .flat_map(|(events, timed_state)| {
                            self.advance_one_tick(events, timed_state)
                        })
                        .collect()
                })
            }
        }
    }

    fn advance_one_tick(
        &self,
        events: usize,
        (state, clock): TimedState,
    ) -> Vec<(usize, TimedState)> {
        let cell = &self.0[state][self.count_inputs()];
        let max_delay = cell.iter().filter_map(|element| element.delay).max().unwrap_or(0);
        let find_successor = |element: &Transition| match element.delay {
            Some(delay) if delay <= clock => None,
            Some(delay) if delay == clock + 1 => {
                Some((events + element.output, (element.target, 0)))
            }
            _ => Some((events, (state, max_delay.min(clock + 1)))),
        };
        cell.iter().filter_map(find_successor).collect()
    }

    fn compute_successor_pairs(&self, other: &Self, pairs: &Pairs, input: Input) -> Pairs {
        let pair_responses = |&(left, right): &(TimedState, TimedState)| {
            let right_responses = other.compute_responses(right, input).into_iter().collect_vec();
            self.compute_responses(left, input).into_iter().cartesian_product(right_responses)
        };
        pairs
            .iter()
            .flat_map(pair_responses)
            .filter(|(a, b)| a.0 == b.0)
            .map(|(a, b)| (a.1, b.1))
            .collect()
    }

    pub fn is_separated(&self, other: &Self, word: &[Input]) -> bool {
        word.iter()
            .fold(create_initial_pairs(), |pairs, &input| {
                self.compute_successor_pairs(other, &pairs, input)
            })
            .is_empty()
    }

    pub fn is_separable(&self, other: &Self) -> bool {
        let (mut seen, mut pending) = (vec![create_initial_pairs()], vec![create_initial_pairs()]);
        while let Some(pairs) = pending.pop() {
            for input in (0..self.count_inputs()).map(Input::Call).chain([Input::Wait(1)]) {
                let successors = self.compute_successor_pairs(other, &pairs, input);
                if successors.is_empty() {
                    return true;
                }
                if !seen.iter().any(|visited| visited.is_subset(&successors)) {
                    seen.push(successors.clone());
                    pending.insert(0, successors);
                }
            }
        }
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    Untimed,
    Silent,
    WithEvents,
}

type Pairs = BTreeSet<(TimedState, TimedState)>;

fn create_initial_pairs() -> Pairs {
    BTreeSet::from([((0, 0), (0, 0))])
}

pub fn list_input_sequences(suite: &AbstractSuite) -> Vec<Vec<Input>> {
    let AbstractTests::Sequences(sequences) = &suite.tests else {
        panic!("not a suite of sequences")
    };
    let input = |&index: &u32| {
        let label = suite.specification.label(sequences.inputs[index as usize]);
        label.units().map_or(Input::Call(label.action.0 as usize), Input::Wait)
    };
    let mut words = Vec::new();
    sequences.words.for_each(&mut |word| words.push(word.iter().map(input).collect()));
    words
}
