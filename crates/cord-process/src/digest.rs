//! Identifies what a run executes, so that only shards of the same tests are merged.
//!
//! Paths, seeds and response timeouts may differ between shards, so they are excluded.

use cord_model::Graph;
use cord_runtime::{FiniteModel, Settings, Suite, Tests, WalkSettings, compute_digest};

use crate::test_run::TestSource;

pub fn compute_test_digest(source: TestSource<'_>, settings: &Settings) -> String {
    let tests = match source {
        TestSource::Suite(suite) => describe_suite(suite),
        TestSource::Walks { .. } => describe_walks(&settings.walks),
        TestSource::Replay(_) => String::new(),
    };
    let verdict_settings = (
        settings.max_test_steps,
        settings.allow_ending_at_events,
        settings.leftover_events,
        settings.reruns,
        settings.allow_background_panics,
        settings.known_failures.iter().map(ToString::to_string).collect::<Vec<_>>(),
    );
    format!("{:016x}", compute_digest(format!("{tests} {verdict_settings:?}").as_bytes()))
}

fn describe_suite(suite: &Suite) -> String {
    let specification: &dyn FiniteModel = &*suite.specification;
    let digest_graph = |graph: &Graph| {
        let add = |digest: u64, value: u64| {
            compute_digest([digest.to_le_bytes(), value.to_le_bytes()].as_flattened())
        };
        // A formatted label has no source location.
        let mut label_digests = vec![None; suite.specification.labels.len()];
        let mut digest = compute_digest(format!("{:?}", graph.initial).as_bytes());
        for state in graph.states() {
            digest = add(digest, graph.flags(state).accepting.into());
            for step in graph.state(state).steps {
                let label = *label_digests[step.label.index()].get_or_insert_with(|| {
                    compute_digest(specification.format_label(step.label).as_bytes())
                });
                digest = add(add(digest, label), step.target.index() as u64);
            }
        }
        digest
    };
    let tests = match &suite.tests {
        Tests::Plans(plans) => format!("plans {}", digest_graph(plans)),
        Tests::Sequences(sequences) => {
            let counting =
                sequences.counting.as_ref().map(|plan| (plan.max_states, plan.run_count));
            let words = compute_digest(&sequences.packed);
            format!("words {:?}", (&sequences.inputs, words, sequences.expects_refusals, counting))
        }
    };
    format!("{} {tests}", digest_graph(&suite.specification))
}

fn describe_walks(walks: &WalkSettings) -> String {
    let limits = (walks.count, walks.is_count_explicit, walks.timeout, walks.minimum_requirements);
    let lengths = (walks.depth, walks.minimum_depth, walks.grace_period, walks.random_accept);
    format!(
        "walks {:?}",
        (limits, lengths, walks.allow_ending_at_events, &walks.inconclusive_error)
    )
}
