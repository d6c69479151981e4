//! Each test checks one rule of the verdict logic.

use std::sync::Arc;

use cord_model::{LabelId, StateId};
use cord_runtime::{FailureKind, Input, LogItem, RetryReason, RunOutcome, TestCase};

use crate::support::{ScriptedSystem, parse_graph, parse_label, parse_value, run_test};

fn run_plan(
    model: &str,
    plan: &str,
    answers: &str,
    switches: &[(&str, &str)],
) -> (RunOutcome, ScriptedSystem) {
    let mut labels = Vec::new();
    let mut specification = parse_graph(model, &mut labels);
    let plans = Arc::new(parse_graph(plan, &mut labels));
    specification.labels = plans.labels.clone();
    run_test(&specification, &TestCase::Plan { plans, start: StateId(0) }, answers, switches)
}

fn get_failure_kind(outcome: RunOutcome) -> Option<FailureKind> {
    outcome.failure.map(|fault| fault.kind)
}

/// Runs `model` as its own plan, and returns the failure kind.
fn run_model(model: &str, answers: &str) -> Option<FailureKind> {
    get_failure_kind(run_plan(model, model, answers, &[]).0)
}

fn run_word(
    model: &str,
    inputs: &str,
    answers: &str,
    expects_refusals: bool,
) -> Option<FailureKind> {
    let mut labels: Vec<_> = inputs.split(' ').map(parse_label).collect();
    let count = labels.len();
    let specification = parse_graph(model, &mut labels);
    let inputs =
        LabelId::range(count).map(|label| Input::from_label(&specification, label)).collect();
    get_failure_kind(
        run_test(&specification, &TestCase::Word { inputs, expects_refusals }, answers, &[]).0,
    )
}

#[test]
fn the_final_state_determines_the_verdict() {
    assert_eq!(run_model("A.0/1>1; *", "=1"), None);
    assert_eq!(run_model("A.0/1>1; * ~", "=1"), None);
    assert_eq!(run_model("A.0/1>1; ", "=1"), Some(FailureKind::DeadEnd));
    assert_eq!(run_model("A.0/1>1; ~", "=1"), Some(FailureKind::Inconclusive));
    assert_eq!(run_model("A.0/_>1; !", "=1"), Some(FailureKind::Inconclusive));
    assert_eq!(
        get_failure_kind(run_plan("A.0/1>1; A.0/1>2; *", "A.0/1>1; ", "=1", &[]).0),
        Some(FailureKind::Inconclusive)
    );
}

#[test]
fn wrong_answers_and_events_fail() {
    let model = "A.0/1>1; * E.1>2; *";
    assert_eq!(run_model(model, "=1 E.1 F.9"), None);
    assert_eq!(run_model(model, "=2 E.1"), Some(FailureKind::WrongAnswer));
    assert_eq!(run_model(model, "=refused"), Some(FailureKind::WrongAnswer));
    assert_eq!(run_model(model, "=1 E.2"), Some(FailureKind::WrongEvent));
    assert_eq!(run_model(model, "F.1 E.1 =1"), Some(FailureKind::WrongEvent));
    assert_eq!(run_model(model, "=1"), Some(FailureKind::MissingEvent));
    assert_eq!(
        get_failure_kind(run_plan(model, model, "=1", &[("AllowEndingAtEventStates", "true")]).0),
        None
    );
}

#[test]
fn an_early_event_stays_queued_across_a_call_but_not_a_wait() {
    assert_eq!(run_model("A.0/1>1; A.0/1>2; E.1>3; *", "E.1 =1; =1"), None);
    assert_eq!(
        run_model("A.0/1>1; wait.2>2; E.1>3; *", "E.1 =1; =0"),
        Some(FailureKind::WrongEvent)
    );
}

#[test]
fn an_event_that_crosses_a_call_counts_before_it() {
    let model = "A.0/0>1; B.0/1>2 E.0>2; * B.0/0>2";
    let plan = "A.0/0>1; B.0/1>2 E.0>2; *";
    for answers in ["=0; E.0 =0", "=0; =0 E.0", "=0; =1"] {
        assert_eq!(get_failure_kind(run_plan(model, plan, answers, &[]).0), None, "{answers}");
    }
    assert_eq!(
        get_failure_kind(run_plan(model, plan, "=0; =0", &[]).0),
        Some(FailureKind::WrongAnswer)
    );
}

#[test]
fn a_race_into_an_unspecified_call_is_distinguished_from_a_bug() {
    let model = "A.0/0>1; B.0/1>2 E.0>2; *";
    let race = |answers| {
        run_plan(model, model, answers, &[("ProceedControlTimeout", "0")])
            .0
            .failure
            .unwrap()
            .retry_reason
    };
    assert_eq!(race("=0 E.0; =0"), Some(RetryReason::Race { crossed_input: 1 }));
    // The system had settled before the call, so nothing crossed it.
    assert_eq!(race("=0; E.0 =0"), None);
}

#[test]
fn a_crossing_event_is_not_attributed_to_a_later_call() {
    // `A` starts a job, `B` cancels it if it still runs, and `E` says that it is done.
    let model = "* A.0/0>1 B.0/0>0; B.0/0!R>0 E.0>0";
    let plan = "A.0/0>1; B.0/0>2 E.0>5; A.0/0>3; B.0/0>4 E.0>4; *; B.0/0>2";
    let (outcome, _) =
        run_plan(model, plan, "=0 E.0; =0; =0; =0", &[("ProceedControlTimeout", "0")]);
    let order: Vec<_> = outcome.log.entries.iter().map(|entry| entry.item).collect();
    let [start, cancel, again, last] = [0, 1, 2, 3].map(LogItem::Input);
    assert_eq!(
        (get_failure_kind(outcome), order),
        (None, vec![start, LogItem::Event(0), cancel, again, last])
    );
}

#[test]
fn a_race_into_an_unspecified_call_does_not_mask_a_later_wrong_answer() {
    let model = "A.0/0>1; B.0/0>2 E.0>2; C.0/5>3; *";
    let get_cause = |answers| {
        get_failure_kind(run_plan(model, model, answers, &[("ProceedControlTimeout", "0")]).0)
    };
    assert_eq!(get_cause("=0 E.0; =0; =5"), None);
    assert_eq!(get_cause("=0 E.0; =0; =6"), Some(FailureKind::WrongAnswer));
}

#[test]
fn an_event_that_arrived_before_a_call_is_not_reordered_after_it() {
    let model = "A.0/0>1; E.0>2 B.0/0>3; B.0/0>4; E.0>5; C.0/1>6; C.0/2>6; *";
    assert_eq!(run_model(model, "E.0 =0; =0; =1"), None);
    assert_eq!(run_model(model, "E.0 =0; =0; =2"), Some(FailureKind::WrongAnswer));
}

#[test]
fn a_legal_deviation_from_the_plan_continues_to_an_accepting_state() {
    let (outcome, system) = run_plan("A.0/1>2 A.0/2>1; B.7/0>2; *", "A.0/1>1; *", "=2; =0", &[]);
    assert!(outcome.log.has_left_plan && outcome.failure.is_none());
    assert_eq!(system.calls[1], [parse_value("7")]);
    assert_eq!(
        get_failure_kind(run_plan("A.0/1>2 A.0/2>1; ; *", "A.0/1>1; *", "=2", &[]).0),
        Some(FailureKind::Inconclusive)
    );
}

#[test]
fn the_plan_follows_the_most_specific_step() {
    let model = "A.0/_>1 A.0/1>2; B.1/0>3; B.2/0>3; *";
    for (answers, argument) in [("=1; =0", "2"), ("=5; =0", "1")] {
        let (outcome, system) = run_plan(model, model, answers, &[]);
        assert_eq!(
            (get_failure_kind(outcome), &system.calls[1][0]),
            (None, &parse_value(argument))
        );
    }
}

#[test]
fn a_hidden_choice_may_stay_silent_and_claims_no_requirement() {
    let (outcome, _) = run_plan("A.0/0!R>1 A.0/0>2; E.0>2; *", "A.0/0>1; E.0>2; *", "=0", &[]);
    assert!(outcome.failure.is_none() && outcome.log.requirements.is_empty());
    assert_eq!(run_plan("A.0/0!R>1; *", "A.0/0>1; *", "=0", &[]).0.log.requirements, ["R".into()]);
}

#[test]
fn handles_are_bound_on_first_occurrence_and_passed_back() {
    let model = "A.0/#0+#0>1; A.0/#1+#1>2; B.#0/#1>3; *";
    let (outcome, system) = run_plan(model, model, "=#7; =#4; =#4", &[]);
    assert_eq!((get_failure_kind(outcome), &system.calls[2][0]), (None, &parse_value("#7")));
    assert_eq!(run_model(model, "=#7; =#4; =#7"), Some(FailureKind::WrongAnswer));
    assert_eq!(
        run_model(model, "=#7; =#7"),
        Some(FailureKind::WrongAnswer),
        "an id in use is handed out"
    );
    let released = "A.0/#0+#0>1; B.#0/0>2; A.0/#1+#1>3; B.#1/0>4; *";
    assert_eq!(run_model(released, "=#7; =0; =#7; =0"), None);
}

#[test]
fn a_set_of_new_handles_matches_in_any_order() {
    let model = "A.0/{#0|#1}+#0+#1>1; B.0/#0>2; B.0/#1>3; *";
    assert_eq!(run_model(model, "={#3|#4}; =#3; =#4"), None);
    assert_eq!(run_model(model, "={#3|#4}; =#4; =#3"), None);
    assert_eq!(run_model(model, "={#3|#4}; =#4; =#4"), Some(FailureKind::WrongAnswer));
}

#[test]
fn variables_are_compared_after_their_first_occurrence() {
    let model = "A.0/x>1; B.x/x>2; *";
    assert_eq!(run_model(model, "=5; =5"), None);
    assert_eq!(run_model(model, "=5; =6"), Some(FailureKind::WrongAnswer));
    assert_eq!(run_model("B.x/0>1; *", ""), Some(FailureKind::Inconclusive));
}

#[test]
fn order_is_kept_only_within_a_stream() {
    let model = "A.0/0>1; O.1.1>2; O.2.1>3; O.1.2>4; *";
    assert_eq!(run_model(model, "O.2.1 =0 O.1.1 O.1.2"), None);
    assert_eq!(run_model(model, "O.1.2 O.1.1 O.2.1 =0"), Some(FailureKind::WrongEvent));
}

#[test]
fn a_cycle_of_choices_stops_at_the_step_limit() {
    let limited = |model| {
        get_failure_kind(run_plan(model, model, &["=0"; 6].join(";"), &[("MaxTestSteps", "5")]).0)
    };
    assert_eq!(limited("* A.0/0>0 A.0/1>1; *"), None);
    assert_eq!(limited("A.0/0>0 A.0/1>1; *"), Some(FailureKind::Inconclusive));
}

#[test]
fn a_word_awaits_quiescence_after_its_last_input() {
    let model = "A.0/0>1; E.0>2; A.0/1>0";
    assert_eq!(run_word(model, "A.0 A.0", "=0 E.0; =1", false), None);
    assert_eq!(run_word(model, "A.0 A.0", "=0 E.0; =1 F.0", false), Some(FailureKind::WrongEvent));
    assert_eq!(run_word(model, "A.0", "=0", false), Some(FailureKind::MissingEvent));
}

#[test]
fn a_word_expects_refusals_where_asked() {
    assert_eq!(run_word("A.0/0>0", "B.0 A.0", "=refused; =0", true), None);
    assert_eq!(run_word("A.0/0>0", "B.0", "=0", true), Some(FailureKind::WrongAnswer));
}

#[test]
fn waits_add_up_on_a_clock_that_calls_restart() {
    let model = "A.0/0>0 after.3>1; E.0>2; A.0/1>2";
    assert_eq!(
        run_word(model, "wait.2 A.0 wait.2 wait.1 A.0", "=0; =0; =0; E.0 =0; =1", false),
        None
    );
    assert_eq!(run_word(model, "wait.2", "E.0 =0", false), Some(FailureKind::WrongEvent));
    assert_eq!(run_word(model, "wait.3", "=0", false), Some(FailureKind::MissingEvent));
    assert_eq!(run_word("after.2>1; E.0>0", "wait.5", "E.0 E.0 =0", false), None);
}

#[test]
fn unobserved_internal_steps_are_tracked() {
    let plan = "A.0/0>1; B.0/1>2; *";
    assert_eq!(
        get_failure_kind(
            run_plan("A.0/0>1; internal>2; internal>1 B.0/1>3; *", plan, "=0; =1", &[]).0
        ),
        None
    );
}
