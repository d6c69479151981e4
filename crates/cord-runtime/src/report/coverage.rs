//! The steps and requirements that runs have covered, and the steps at which they failed.

use cord_model::{ActionId, LabelId, Name, StateId};

use crate::generate::random::IdSet;
use crate::model::finite_model::FiniteModel;
use crate::model::input::Input;
use crate::oracle::log::{Log, RunOutcome};
use crate::report::failure_report::FailureFormatter;

#[derive(Default)]
pub struct Coverage {
    pub(crate) steps: IdSet<(StateId, LabelId)>,
    /// The steps that the model expected where a test failed.
    pub(crate) failing_steps: IdSet<(StateId, LabelId)>,
    /// Those of `failing_steps` that `KnownFailures` covers.
    pub(crate) known_failing_steps: IdSet<(StateId, LabelId)>,
    /// The indexes of the entries of `KnownFailures` that matched a failure.
    pub(crate) matched_entries: IdSet<usize>,
    /// The action of each run's last call, which has run even if its response was wrong.
    pub(crate) last_actions: IdSet<ActionId>,
    /// Sorted.
    pub(crate) requirements: Vec<Name>,
}

impl Coverage {
    pub fn add_log(&mut self, log: &Log) {
        self.steps.extend(&log.covered);
        if let Some(Input::Call(call)) = log.inputs.last().map(|sent| &sent.input) {
            self.last_actions.insert(call.action);
        }
        self.add_requirements(&log.requirements);
    }

    /// Records the steps that the model expected at the failure of `outcome`.
    pub(crate) fn add_failure(
        &mut self,
        specification: &dyn FiniteModel,
        outcome: &RunOutcome,
        is_known: bool,
    ) {
        let (log, Some(fault)) = (&outcome.log, &outcome.failure) else { return };
        let expected =
            FailureFormatter { specification, log, failure: fault }.list_expected_labels();
        for &state in &log.states {
            for step in specification.state(state).steps {
                let label = specification.label(step.label);
                if expected
                    .iter()
                    .any(|other| specification.label(*other).is_observably_equal(label))
                {
                    self.failing_steps.insert((state, step.label));
                    self.known_failing_steps.extend(is_known.then_some((state, step.label)));
                }
            }
        }
    }

    pub fn merge(&mut self, other: Coverage) {
        self.steps.extend(other.steps);
        self.failing_steps.extend(other.failing_steps);
        self.known_failing_steps.extend(other.known_failing_steps);
        self.matched_entries.extend(other.matched_entries);
        self.last_actions.extend(other.last_actions);
        self.add_requirements(&other.requirements);
    }

    fn add_requirements(&mut self, names: &[Name]) {
        for name in names {
            if let Err(index) = self.requirements.binary_search(name) {
                self.requirements.insert(index, name.clone());
            }
        }
    }

    /// Whether the step has passed or failed.
    pub(crate) fn has_run(&self, state: StateId, label: LabelId) -> bool {
        self.steps.contains(&(state, label)) || self.failing_steps.contains(&(state, label))
    }

    pub fn steps(&self) -> impl Iterator<Item = (StateId, LabelId)> + '_ {
        self.steps.iter().copied()
    }

    pub fn failing_steps(&self) -> impl Iterator<Item = (StateId, LabelId)> + '_ {
        self.failing_steps.iter().copied()
    }
}
