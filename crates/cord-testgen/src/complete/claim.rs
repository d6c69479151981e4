//! States the guarantee of a passing complete suite, and its assumptions.

use cord_model::{ActionKind, Graph, LabelId, format_count};
use itertools::Itertools;

use super::methods::MethodContext;
use super::{CompleteOptions, Cost, MAX_COUNTED_WORDS, Unspecified};
use crate::io_machine::{self, Output};

pub(super) fn build_claim(
    graph: &Graph,
    methods: &MethodContext,
    options: &CompleteOptions,
    uses_state_counting: bool,
    cost: Cost,
) -> Vec<String> {
    let specification = &*methods.specification;
    let (n, k) = (specification.mealy.state_count(), options.extra_states);
    let mut claim = vec![format!("Method {}, cost {cost}.", options.method)];
    let systems = format!(
        "every system with at most {} (n = {n}, k = {k}) that differs from the specification",
        format_count(n + k, "state")
    );
    match methods.iter_inseparable_pairs().next() {
        Some((a, b)) if !uses_state_counting => claim.extend([
            format!(
                "The claim is reduced: this is not proven complete. It detects {systems}, unless \
                 that system merges two states that no allowed input sequence distinguishes."
            ),
            format!(
                "The specification has {} of such states, among them {} and {}. Compensating for \
                 that by state counting would take more than {MAX_COUNTED_WORDS} sequences. An \
                 action that reports the state, or `Unspecified = \"Refused\"`, may restore the \
                 full claim.",
                format_count(methods.iter_inseparable_pairs().count(), "pair"),
                specification.describe_state(graph, a),
                specification.describe_state(graph, b)
            ),
        ]),
        Some(_) => claim.extend([
            format!("Complete: it detects {systems}."),
            "Some states are indistinguishable, so state counting makes the tests longer.".into(),
        ]),
        None => claim.push(format!("Complete: it detects {systems}.")),
    }

    claim.push(
        "It assumes that the system is deterministic and input-enabled, that a reliable reset \
         puts it in its initial state before each test, and that its outputs are observable: the \
         adapter reports each result, and each event up to quiescence."
            .into(),
    );
    let unspecified_count = specification.iter_unspecified().count() as u64;
    if unspecified_count > 0 {
        claim.push(format!(
            "Unspecified inputs are never sent ({}), so it shows agreement on the specified input \
             sequences only.",
            format_count(unspecified_count, "transition")
        ));
    }
    if options.unspecified == Unspecified::Refused {
        claim.push("An unspecified input must be refused, and must change nothing.".into());
    }
    if let Some(completion) = &specification.completion {
        claim.extend(completion.has_paths().then(|| {
            "Each test continues by a shortest path to an accepting state, which the cost includes."
                .into()
        }));
        claim.extend((completion.dead_state_count > 0).then(|| {
            let verdict = match completion.has_accepting_state() {
                true => "Inconclusive unless an output is wrong",
                false => "judged by its outputs alone",
            };
            format!(
                "No accepting state is reachable from {}; a test that stops in one is {verdict}.",
                format_count(completion.dead_state_count, "state")
            )
        }));
    }
    let machine = &specification.machine;
    claim.extend(io_machine::list_assumptions(graph));
    if !machine.outputs.iter().all(Output::is_exact) {
        claim.push(
            "Outputs that the specification leaves unspecified do not distinguish states, and the numbering \
             of handles counts as part of the system's state."
                .into(),
        );
    }
    claim.extend(describe_sampled_inputs(graph, &machine.inputs));
    claim.push("Timing and liveness are outside the claim.".into());
    claim
}

/// Returns the sentence that limits the claim to the sampled `inputs`, if one is needed.
fn describe_sampled_inputs(graph: &Graph, inputs: &[LabelId]) -> Option<String> {
    const MAX_LISTED: usize = 12;
    let by_action = inputs.iter().sorted_by_key(|&&label| graph.label(label).action);
    let by_action = by_action.chunk_by(|&&label| graph.label(label).action);
    let mut sampled = Vec::new();
    for (_, labels) in &by_action {
        let labels: Vec<LabelId> = labels.copied().collect();
        let action = graph.action(labels[0]);
        if action.kind == ActionKind::MealyInput {
            let inputs = format_count(labels.len(), "input");
            return Some(format!("It holds only for the {inputs} that the machine names."));
        }
        if action.inputs().next().is_some() {
            let listed = labels.iter().take(MAX_LISTED);
            sampled.extend(listed.map(|&label| graph.label(label).format_input(action)));
            let omitted_count = labels.len().saturating_sub(MAX_LISTED);
            sampled.extend(
                (omitted_count > 0).then(|| format!("{omitted_count} more of `{}`", action.name)),
            );
        }
    }
    let list = sampled.join(", ");
    (!list.is_empty()).then(|| format!("It holds only for the sampled argument values: {list}."))
}
