//! The representation of a test in the Rust source of a small suite.

use std::collections::HashMap;
use std::sync::Arc;

use cord_model::{Graph, LabelId, StateFlags, StateId, Step};

use crate::generate::execute::TestCase;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;

/// One line of a test. A step has the syntax of a Cord scenario.
#[derive(Clone, Copy, Debug)]
pub enum Line {
    /// A call with its expected response, or a wait.
    Call(&'static str),
    Event(&'static str),
    /// A call or a wait of a fixed sequence. The model says what the system may do up to quiescence.
    Apply(&'static str),
    /// The system chooses. Each branch begins with a step, and ends the test unless it has a `Goto`.
    Either(&'static [&'static [Line]]),
    /// Continues after the `Mark` with this number.
    Goto(u32),
    Mark(u32),
    End,
}

/// Formats `label` so that observably different steps have different texts.
pub(crate) fn format_step(
    specification: &dyn FiniteModel,
    label: LabelId,
    input_only: bool,
) -> String {
    let action = specification.action(label);
    let text = match input_only {
        true => specification.label(label).format_input(action),
        false => specification.format_label(label),
    };
    if action.is_overloaded(specification.actions()) {
        format!("{}: {text}", action.format_signature())
    } else {
        text
    }
}

/// Maps the text of a line to its label.
pub(crate) struct LabelIndex(HashMap<String, LabelId>);

impl LabelIndex {
    pub fn new(
        specification: &Graph,
        labels: &mut dyn Iterator<Item = LabelId>,
        input_only: bool,
    ) -> Self {
        Self(labels.map(|label| (format_step(specification, label, input_only), label)).collect())
    }

    fn find_label(&self, text: &str) -> Result<LabelId, String> {
        self.0
            .get(text)
            .copied()
            .ok_or_else(|| format!("the machine has no step `{text}`; run `cordc build`"))
    }

    pub fn parse_word(&self, specification: &Graph, lines: &[Line]) -> Result<Vec<Input>, String> {
        let parse_input = |line: &Line| match line {
            Line::Apply(text) => Ok(Input::from_label(specification, self.find_label(text)?)),
            other => Err(format!("a fixed sequence cannot hold {other:?}")),
        };
        lines.iter().map(parse_input).collect()
    }

    pub fn parse_plan(&self, specification: &Graph, lines: &[Line]) -> Result<TestCase, String> {
        let mut builder = PlanBuilder {
            label_index: self,
            steps: vec![Vec::new()],
            marks: HashMap::new(),
            jumps: Vec::new(),
        };
        builder.add_lines(lines, StateId(0))?;
        let mut resolved_states: Vec<_> = StateId::range(builder.steps.len()).collect();
        for (state, mark) in builder.jumps {
            resolved_states[state] =
                *builder.marks.get(&mark).ok_or_else(|| format!("there is no Mark({mark})"))?;
        }
        let (actions, labels) = (specification.actions.clone(), specification.labels.clone());
        let mut plans = Graph::new(actions, labels);
        for steps in builder.steps {
            plans.push_state(
                StateFlags::default(),
                steps.iter().map(|step| Step { target: resolved_states[step.target], ..*step }),
            );
        }
        Ok(TestCase::Plan { plans: Arc::new(plans), start: resolved_states[0] })
    }
}

struct PlanBuilder<'a> {
    label_index: &'a LabelIndex,
    steps: Vec<Vec<Step>>,
    marks: HashMap<u32, StateId>,
    jumps: Vec<(StateId, u32)>,
}

impl PlanBuilder<'_> {
    fn add_lines(&mut self, lines: &[Line], mut state: StateId) -> Result<(), String> {
        for line in lines {
            match *line {
                Line::Mark(mark) => {
                    self.marks.insert(mark, state);
                    continue;
                }
                Line::Call(text) | Line::Event(text) | Line::Apply(text) => {
                    let step = Step {
                        label: self.label_index.find_label(text)?,
                        target: StateId::new(self.steps.len()),
                    };
                    self.steps[state].push(step);
                }
                Line::Either(branches) => {
                    branches.iter().try_for_each(|branch| self.add_lines(branch, state))?
                }
                Line::Goto(mark) => self.jumps.push((state, mark)),
                Line::End => {}
            }
            state = StateId::new(self.steps.len());
            self.steps.push(Vec::new());
        }
        Ok(())
    }
}
