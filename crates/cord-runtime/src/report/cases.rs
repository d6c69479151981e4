//! Writes the tests of a small suite as the Rust source that `report::listing` reads.

use std::collections::{HashMap, HashSet, VecDeque};

use cord_model::{ActionKind, Graph, LabelId, StateId, Step};

use crate::generate::execute::TestCase;
use crate::generate::random::compute_digest;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::model::known_failure::{has_generated_suffix, parse_test_number};
use crate::model::suite::{Suite, Tests};
use crate::report::listing::format_step;

/// Branches deeper than this move to the end of the test, after a `Mark`.
const MAX_NESTING: usize = 4;

/// The maximum number of characters of a test name that describe its steps.
const NAME_LENGTH: usize = 48;

pub struct ListedCase {
    /// A Rust identifier that depends only on the test's inputs.
    pub name: String,
    /// Expressions of type `Line`, each with its comma.
    pub lines: Vec<String>,
}

impl Suite {
    /// Counts the steps of all tests. A step that plans share counts once.
    pub fn count_steps(&self) -> usize {
        match &self.tests {
            Tests::Plans(plans) => plans.all_steps().len(),
            Tests::Sequences(_) => {
                let count_inputs = |test| {
                    if let TestCase::Word { inputs, .. }
                    | TestCase::Counting { start: inputs, .. } = test
                    {
                        inputs.len()
                    } else {
                        0
                    }
                };
                self.iter_tests(0..self.test_count()).map(count_inputs).sum()
            }
        }
    }

    /// The tests in the suite's order.
    pub fn list_cases(&self) -> Vec<ListedCase> {
        let mut name_counts = HashMap::new();
        let build_case = |test| {
            let (lines, labels) = self.build_listing(&test);
            let name = build_test_name(&*self.specification, &labels);
            let occurrence = name_counts
                .entry(name.clone())
                .and_modify(|occurrence| *occurrence += 1)
                .or_insert(1);
            ListedCase {
                name: if *occurrence == 1 { name } else { format!("{name}_{occurrence}") },
                lines,
            }
        };
        self.iter_tests(0..self.test_count()).map(build_case).collect()
    }

    /// Fails if an entry of `KnownFailures` names neither an action nor a test of this suite.
    pub fn check_known_failures(&self) -> Result<(), String> {
        let is_test_name = |name: &str| {
            parse_test_number(name, "case_").is_some_and(|number| number <= self.test_count())
                || parse_test_number(name, "walk_").is_some()
                || (has_generated_suffix(name)
                    && self.list_cases().iter().any(|case| case.name == name))
        };
        let mut entries = self.settings.known_failures.iter();
        entries.try_for_each(|entry| entry.check_name(&self.specification.actions, &is_test_name))
    }

    fn build_listing(&self, test: &TestCase) -> (Vec<String>, Vec<LabelId>) {
        let specification: &dyn FiniteModel = &*self.specification;
        match (test, &self.tests) {
            (TestCase::Plan { plans, start }, _) => ListingWriter::write_plan(plans, *start),
            (
                TestCase::Word { inputs, .. } | TestCase::Counting { start: inputs, .. },
                Tests::Sequences(sequences),
            ) => {
                let find_label = |input: &Input| {
                    sequences
                        .inputs
                        .iter()
                        .find(|label| input.matches_label(specification, **label))
                };
                let labels: Vec<_> = inputs.iter().filter_map(find_label).copied().collect();
                let format_line = |label: &LabelId| {
                    format!(
                        "Apply({}),",
                        format_string_literal(&format_step(specification, *label, true))
                    )
                };
                (labels.iter().map(format_line).collect(), labels)
            }
            _ => (Vec::new(), Vec::new()),
        }
    }
}

/// Names a test after its last steps, which best describe its purpose, and a hash of all `labels`.
fn build_test_name(specification: &dyn FiniteModel, labels: &[LabelId]) -> String {
    let texts: Vec<_> =
        labels.iter().map(|label| format_step(specification, *label, true)).collect();
    let mut name = format!("{:06x}", compute_digest(texts.join("\n").as_bytes()) >> 40);
    for (index, text) in texts.iter().rev().enumerate() {
        let words: String = to_snake_case(text).chars().take(NAME_LENGTH).collect();
        if index > 0 && name.len() + words.len() > NAME_LENGTH + 6 {
            break;
        }
        name = format!("{words}_{name}");
    }
    let name = name.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("case_{name}")
    } else {
        name
    }
}

fn to_snake_case(text: &str) -> String {
    let mut words = String::new();
    let mut follows_lowercase = false;
    for character in text.chars() {
        if character.is_ascii_uppercase() && follows_lowercase {
            words.push('_');
        }
        follows_lowercase = character.is_ascii_lowercase();
        match character.is_ascii_alphanumeric() {
            true => words.push(character.to_ascii_lowercase()),
            false if words.ends_with('_') => {}
            false => words.push('_'),
        }
    }
    words
}

/// Formats `text` as a Rust literal, using a raw string if that avoids escapes.
fn format_string_literal(text: &str) -> String {
    let escaped = format!("{text:?}");
    let only_quotes = escaped.len() == text.len() + 2 + text.matches(['"', '\\']).count();
    match text.contains('"') && only_quotes && !text.contains("\"#") {
        true => format!("r#\"{text}\"#"),
        false => escaped,
    }
}

struct ListingWriter<'a> {
    plans: &'a Graph,
    /// The states that several steps lead to.
    joins: HashSet<StateId>,
    marks: HashMap<StateId, usize>,
    deferred_states: VecDeque<StateId>,
    lines: Vec<String>,
    labels: Vec<LabelId>,
}

impl ListingWriter<'_> {
    fn write_plan(plans: &Graph, start: StateId) -> (Vec<String>, Vec<LabelId>) {
        let (mut visited, mut joins, mut pending) =
            (HashSet::from([start]), HashSet::new(), vec![start]);
        while let Some(state) = pending.pop() {
            for step in plans.state(state).steps {
                match visited.insert(step.target) {
                    true => pending.push(step.target),
                    false => _ = joins.insert(step.target),
                }
            }
        }
        let (lines, labels) = (Vec::new(), Vec::new());
        let mut writer = ListingWriter {
            plans,
            joins,
            marks: HashMap::new(),
            deferred_states: VecDeque::new(),
            lines,
            labels,
        };
        if writer.joins.contains(&start) {
            writer.write_mark(start);
        }
        writer.write_from_state(start, 0);
        while let Some(state) = writer.deferred_states.pop_front() {
            if writer.lines.last().is_some_and(|line| !line.starts_with("Goto") && line != "]),") {
                writer.write_line(0, "End,");
            }
            writer.write_line(0, &format!("Mark({}),", writer.marks[&state]));
            writer.write_from_state(state, 0);
        }
        (writer.lines, writer.labels)
    }

    fn write_from_state(&mut self, mut state: StateId, depth: usize) {
        while let [step] = self.plans.state(state).steps {
            if !self.write_step(*step, depth) {
                return;
            }
            state = step.target;
        }
        let steps = self.plans.state(state).steps;
        if steps.is_empty() {
            return;
        }
        self.write_line(2 * depth, "Either(&[");
        for &step in steps {
            self.write_line(2 * depth + 1, "&[");
            if self.write_step(step, depth + 1) {
                self.write_from_state(step.target, depth + 1);
            }
            self.write_line(2 * depth + 1, "],");
        }
        self.write_line(2 * depth, "]),");
    }

    /// Writes a step, and returns whether the lines of `target` follow it.
    fn write_step(&mut self, Step { label, target }: Step, depth: usize) -> bool {
        let plans: &dyn FiniteModel = self.plans;
        let kind = if plans.kind(label) == ActionKind::Event { "Event" } else { "Call" };
        self.write_line(
            2 * depth,
            &format!("{kind}({}),", format_string_literal(&format_step(plans, label, false))),
        );
        self.labels.push(label);
        let branch_count = plans.state(target).steps.len();
        let is_join = branch_count > 0 && self.joins.contains(&target);
        if !is_join && (depth < MAX_NESTING || branch_count < 2) {
            return true;
        }
        if depth == 0 && !self.marks.contains_key(&target) {
            self.write_mark(target);
            return true;
        }
        let next_mark = self.marks.len() + 1;
        let mark = *self.marks.entry(target).or_insert_with(|| {
            self.deferred_states.push_back(target);
            next_mark
        });
        self.write_line(2 * depth, &format!("Goto({mark}),"));
        false
    }

    fn write_mark(&mut self, state: StateId) {
        let mark = self.marks.len() + 1;
        self.marks.insert(state, mark);
        self.write_line(0, &format!("Mark({mark}),"));
    }

    fn write_line(&mut self, indentation: usize, line: &str) {
        self.lines.push("    ".repeat(indentation) + line);
    }
}
