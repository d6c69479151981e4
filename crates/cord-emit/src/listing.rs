//! Writes test suites as text listings.

use std::io::{self, Write};

use cord_model::{Graph, LabelId, StateId};
use cord_testgen::{AbstractSuite, AbstractTests, InputSequences};
use rustc_hash::{FxHashMap, FxHashSet};

/// The number of tests and steps in a listing.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListingTotals {
    pub tests: u64,
    pub steps: u64,
    /// The number of branching tests, of which only one path was listed.
    pub branching: u64,
}

/// Writes one step per line. At a nondeterministic choice, each branch names the part that follows
/// it.
pub fn write_steps(out: &mut dyn Write, suite: &AbstractSuite) -> io::Result<ListingTotals> {
    let plans = match &suite.tests {
        AbstractTests::Plans(plans) => &plans.graph,
        AbstractTests::Sequences(sequences) => {
            let lines = format_inputs(&suite.specification, sequences, |input_text| {
                format!("    {input_text}\n")
            });
            return write_sequences(sequences, |number, sequence| {
                writeln!(out, "test {number}")?;
                sequence
                    .iter()
                    .try_for_each(|&input| out.write_all(lines[input as usize].as_bytes()))
            });
        }
    };
    let mut totals = ListingTotals::default();
    let mut texts = LabelTextCache::new(plans, |label| {
        let requirements = &plans.label(label).requirements;
        let comment_prefix = if requirements.is_empty() { "" } else { "  // " };
        format!(
            "{}{comment_prefix}{}",
            plans.format_label(label),
            requirements.join(", ").escape_debug()
        )
    });
    for &start in &plans.initial {
        totals.tests += 1;
        writeln!(out, "test {}", totals.tests)?;
        totals.steps += write_plan(out, plans, start, &mut texts)?;
    }
    Ok(totals)
}

/// Writes one test per line, with its inputs separated by tabs. At a nondeterministic choice, the
/// first step to an unvisited state is taken.
pub fn write_inputs(out: &mut dyn Write, suite: &AbstractSuite) -> io::Result<ListingTotals> {
    let mut line = Vec::new();
    let mut end_line = |line: &mut Vec<u8>| {
        line.pop();
        line.push(b'\n');
        out.write_all(line).map(|()| line.clear())
    };
    let plans = match &suite.tests {
        AbstractTests::Plans(plans) => &plans.graph,
        AbstractTests::Sequences(sequences) => {
            let cells =
                format_inputs(&suite.specification, sequences, |input_text| input_text + "\t");
            return write_sequences(sequences, |_, sequence| {
                sequence.iter().for_each(|&input| line.extend(cells[input as usize].as_bytes()));
                end_line(&mut line)
            });
        }
    };
    let mut totals = ListingTotals::default();
    let mut cells = LabelTextCache::new(plans, |label| format_input(plans, label) + "\t");
    for &start in &plans.initial {
        let (mut state, mut has_branches) = (start, false);
        let mut seen = FxHashSet::from_iter([start]);
        while let Some(step) = plans.steps(state).iter().find(|step| !seen.contains(&step.target)) {
            has_branches |= plans.steps(state).len() > 1;
            if plans.kind(step.label).is_controllable() {
                line.extend(cells.get(step.label).as_bytes());
                totals.steps += 1;
            }
            state = step.target;
            seen.insert(state);
        }
        end_line(&mut line)?;
        totals.tests += 1;
        totals.branching += u64::from(has_branches);
    }
    Ok(totals)
}

/// Writes the plan at `start` as numbered linear parts, and returns the number of steps.
fn write_plan(
    out: &mut dyn Write,
    plans: &Graph,
    start: StateId,
    texts: &mut LabelTextCache<impl Fn(LabelId) -> String>,
) -> io::Result<u64> {
    let mut in_degrees = FxHashMap::from_iter([(start, 1)]);
    let mut stack = vec![start];
    while let Some(state) = stack.pop() {
        for step in plans.steps(state) {
            let count = in_degrees.entry(step.target).or_insert(0u32);
            *count += 1;
            stack.extend((*count == 1).then_some(step.target));
        }
    }
    let mut parts = indexmap::IndexSet::from([start]);
    let (mut part_index, mut step_count) = (0, 0);
    while let Some(&head) = parts.get_index(part_index) {
        if part_index > 0 || in_degrees[&start] > 1 {
            writeln!(out, "  part {part_index}")?;
        }
        part_index += 1;
        let mut state = head;
        while let [step] = plans.steps(state)
            && in_degrees[&step.target] == 1
        {
            writeln!(out, "    {}", texts.get(step.label))?;
            (state, step_count) = (step.target, step_count + 1);
        }
        for (index, step) in plans.steps(state).iter().enumerate() {
            let prefix = if index == 0 { "" } else { "or " };
            let part = parts.insert_full(step.target).0;
            writeln!(out, "    {prefix}[go to part {part}] {}", texts.get(step.label))?;
            step_count += 1;
        }
    }
    Ok(step_count)
}

fn write_sequences(
    sequences: &InputSequences,
    mut write_sequence: impl FnMut(u64, &[u32]) -> io::Result<()>,
) -> io::Result<ListingTotals> {
    let (mut totals, mut result) = (ListingTotals::default(), Ok(()));
    sequences.words.for_each(&mut |sequence| {
        totals.tests += 1;
        totals.steps += sequence.len() as u64;
        if result.is_ok() {
            result = write_sequence(totals.tests, sequence);
        }
    });
    result.map(|()| totals)
}

fn format_inputs(
    graph: &Graph,
    sequences: &InputSequences,
    decorate: fn(String) -> String,
) -> Vec<String> {
    sequences.inputs.iter().map(|&label| decorate(format_input(graph, label))).collect()
}

/// Formats the input of `label`, escaping tabs and newlines, which separate inputs and tests.
fn format_input(graph: &Graph, label: LabelId) -> String {
    graph.label(label).format_input(graph.action(label)).replace('\t', "\\t").replace('\n', "\\n")
}

/// Formats each label on first use and caches the text.
struct LabelTextCache<F> {
    format_label: F,
    texts: Vec<Option<String>>,
}

impl<F: Fn(LabelId) -> String> LabelTextCache<F> {
    fn new(graph: &Graph, format_label: F) -> Self {
        Self { format_label, texts: vec![None; graph.labels.len()] }
    }

    fn get(&mut self, label: LabelId) -> &str {
        self.texts[label].get_or_insert_with(|| (self.format_label)(label))
    }
}
