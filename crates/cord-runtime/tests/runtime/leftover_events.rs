//! The search for a future with the leftover events, against a fixed-point oracle.

use std::collections::BTreeSet;
use std::sync::Arc;

use cord_model::{ActionKind, EventSource, StateId, UnslicedModel};
use cord_runtime::{Random, TestCase, Verdict};

use crate::support::{create_actions, parse_graph, run_test};

const STATE_COUNT: usize = 5;
const LABELS: [&str; 4] = ["B.0/0", "E.0", "E.1", "F.0"];

/// By state: each step as an index into `LABELS` and a target.
type Model = Vec<Vec<(usize, usize)>>;

fn compute_closure(model: &Model, mut states: BTreeSet<usize>) -> BTreeSet<usize> {
    for _ in 0..STATE_COUNT {
        let targets: Vec<_> =
            states.iter().flat_map(|&state| &model[state]).map(|step| step.1).collect();
        states.extend(targets);
    }
    states
}

/// Whether `events` is a subsequence of some path from state 0, or a path reaches `cut_state`.
fn is_possible(model: &Model, events: &[usize], cut_state: usize) -> bool {
    let mut states = compute_closure(model, [0].into());
    if states.contains(&cut_state) {
        return true;
    }
    for &event in events {
        let steps = states.iter().flat_map(|&state| &model[state]);
        let targets = steps.filter(|step| step.0 == event).map(|step| step.1);
        states = compute_closure(model, targets.collect());
    }
    !states.is_empty()
}

#[test]
fn a_test_fails_exactly_if_no_future_has_its_leftover_events() {
    let mut verdict_counts = [0, 0];
    for seed in 0..500 {
        let random = &mut Random(seed);
        let model: Model = (0..STATE_COUNT)
            .map(|_| {
                let step_count = random.next_below(4);
                (0..step_count)
                    .map(|_| (random.next_below(4), random.next_below(STATE_COUNT)))
                    .collect()
            })
            .collect();
        let cut_state = random.next_below(4 * STATE_COUNT);
        let events: Vec<_> = (0..=random.next_below(3)).map(|_| 1 + random.next_below(3)).collect();

        let mut state_texts: Vec<String> = (model.iter().enumerate())
            .map(|(state, steps)| {
                let steps =
                    steps.iter().map(|&(label, target)| format!(" {}>{target}", LABELS[label]));
                String::from(if state == cut_state { "~" } else { "" }) + &steps.collect::<String>()
            })
            .collect();
        state_texts.push("A.0/0>0".into());
        let event_sources = create_actions().into_iter().map(|action| match action.kind {
            ActionKind::Event => EventSource::Rule,
            _ => EventSource::Unknown,
        });
        let mut specification = parse_graph("A.0/0>1; *", &mut Vec::new());
        let test = TestCase::Plan { plans: Arc::new(specification.clone()), start: StateId(0) };
        specification.unsliced_model = Some(Arc::new(UnslicedModel {
            event_sources: event_sources.collect(),
            graph: Some(parse_graph(&state_texts.join(";"), &mut Vec::new())),
            states: vec![StateId(STATE_COUNT as u32), StateId(0)],
        }));

        let answer: String = events.iter().map(|&event| format!("{} ", LABELS[event])).collect();
        let (outcome, _) = run_test(&specification, &test, &format!("{answer}=0"), &[]);
        let passes = is_possible(&model, &events, cut_state);
        let expected = if passes { Verdict::Passed } else { Verdict::Failed };
        assert_eq!(outcome.get_verdict(), expected, "seed {seed}: {state_texts:?} with {answer}");
        verdict_counts[usize::from(passes)] += 1;
    }
    assert!(verdict_counts.iter().all(|&count| count > 100), "{verdict_counts:?}");
}
