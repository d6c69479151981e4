//! Converts a suite to the form that the runtime runs and a generated crate embeds.

use std::sync::Arc;

use cord_model::{ActionKind, Diagnostic, Label};
use cord_runtime::{MachineMetadata, Sequences, Settings};

use crate::{AbstractSuite, AbstractTests};

impl AbstractSuite {
    pub fn to_runtime_suite(
        &self,
        subject: MachineMetadata,
        mut settings: Settings,
    ) -> Result<cord_runtime::Suite, Diagnostic> {
        let mut specification = self.specification.clone();
        let tests = match &self.tests {
            AbstractTests::Plans(plans) => {
                // The action and label tables of the plans extend those of the specification with
                // waits.
                let mut plans = plans.graph.clone();
                plans.names = Vec::new();
                specification.actions = plans.actions.clone();
                specification.labels = plans.labels.clone();
                cord_runtime::Tests::Plans(Arc::new(plans))
            }
            AbstractTests::Sequences(sequences) => {
                settings.checks_sequence_end = sequences.checks_end;
                let (inputs, expects_refusals) =
                    (sequences.inputs.clone(), sequences.expects_refusals);
                let mut packed = Sequences { inputs, expects_refusals, ..Sequences::default() };
                let mut previous_word = Vec::new();
                let mut words = &*sequences.words;
                if let Some((counting, starts)) = &sequences.counting {
                    (packed.counting, words) = (Some(counting.clone()), starts);
                }
                words.for_each(&mut |word| {
                    packed.push(&previous_word, word);
                    word.clone_into(&mut previous_word);
                });
                if packed.count == 0 {
                    return Err(Diagnostic::new(format!(
                        "`{}` has no test with an input",
                        subject.machine
                    )));
                }
                cord_runtime::Tests::Sequences(packed)
            }
        };

        let mut is_used = vec![false; specification.labels.len()];
        specification.all_steps().iter().for_each(|step| is_used[step.label] = true);
        // No step of the specification uses the suite's wait labels or the mutants' timeout labels,
        // but the timing settings must account for them.
        let get_kind = |label: &Label| specification.actions[label.action.0 as usize].kind;
        let labels = specification.labels.iter().zip(is_used);
        let has_wait_steps =
            labels.clone().any(|(label, used)| used && get_kind(label) == ActionKind::Wait);
        let affects_timing = |label: &Label| match get_kind(label) {
            ActionKind::Timeout => !has_wait_steps,
            kind => kind == ActionKind::Wait,
        };
        let labels =
            labels.filter(|(label, used)| *used || affects_timing(label)).map(|entry| entry.0);
        // The system of a timed model program has a clock even if the scenario never waits.
        let unsliced_graph = specification.unsliced_model.iter().flat_map(|model| &model.graph);
        let unsliced_labels = unsliced_graph.flat_map(|graph| graph.labels.iter());
        let mut labels =
            labels.chain(unsliced_labels.filter(|entry| get_kind(entry) == ActionKind::Wait));
        settings.record_labels(&specification.actions, &mut labels);
        let suite = cord_runtime::Suite {
            subject,
            claim: self.claim.clone(),
            settings,
            specification: Arc::new(specification),
            tests,
        };
        suite.check_known_failures().map_err(Diagnostic::new)?;
        Ok(suite)
    }
}
