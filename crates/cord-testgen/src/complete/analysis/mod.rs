//! Analyzes the testability of a specification, and the cost of each method.

mod distinguishing;
mod rules;

use cord_model::{Diagnostic, Graph, Name, Value, format_count};
use itertools::Itertools;

use super::methods::MethodContext;
use super::specification::{self, MinimalSpecification};
use super::suite_tree::TraversalBound;
use super::{MAX_COST, Method, Unspecified};
use crate::io_machine::IoMachine;
use distinguishing::SearchResult;
pub use rules::ArgumentDomains;

/// The maximum number of items in a list.
const MAX_LISTED: usize = 20;

/// A finding, and the details to indent below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub headline: String,
    pub details: Vec<String>,
}

impl Finding {
    fn new(headline: impl Into<String>) -> Self {
        Self { headline: headline.into(), details: Vec::new() }
    }

    /// Creates a finding with the headline `title: count` and the first [`MAX_LISTED`] items.
    fn from_items<T>(
        title: &str,
        items: impl Iterator<Item = T>,
        format_item: impl Fn(T) -> String,
    ) -> Self {
        let mut items = items.fuse();
        let mut details: Vec<String> = items.by_ref().take(MAX_LISTED).map(format_item).collect();
        let omitted_count = items.count();
        let headline = format!("{title}: {}", details.len() + omitted_count);
        details.extend((omitted_count > 0).then(|| format!("and {omitted_count} more")));
        Self { headline, details }
    }

    /// Appends the explanation `text`, unless there are no details.
    fn with_explanation(mut self, text: &str) -> Self {
        if !self.details.is_empty() {
            self.details.push(text.into());
        }
        self
    }

    fn from_diagnostic(diagnostic: Diagnostic) -> Self {
        Self {
            headline: diagnostic.message,
            details: [diagnostic.notes, diagnostic.hints].concat(),
        }
    }
}

/// Returns the findings for `graph`. If `Complete` cannot handle it, they are those that still
/// apply, followed by the reason. `removed_states` names the unreachable states that were removed
/// from `graph`.
pub fn analyze_testability(
    graph: &Graph,
    removed_states: &[Name],
    unspecified: Unspecified,
    domains: &ArgumentDomains,
) -> Vec<Finding> {
    let machine = match IoMachine::new(graph) {
        Ok(machine) => machine,
        Err(diagnostic) => return vec![Finding::from_diagnostic(diagnostic)],
    };
    let mut findings = vec![
        Finding::new(format!("states: {}", machine.origin.len())),
        Finding::new(format!("inputs: {}", machine.inputs.len())),
    ];
    let is_reached = find_reachable_states(&machine);
    let unreached = machine.states().filter(|&state| !is_reached[state as usize]);
    let unreached = unreached.map(|state| machine.get_state_name(graph, state));
    let unreached = removed_states.iter().map(Name::to_string).chain(unreached);
    findings.push(Finding::from_items("unreachable states", unreached, |name| name));
    findings.extend(rules::analyze_rules(graph, &machine, &is_reached, domains));
    match MinimalSpecification::new(graph, machine, unspecified).and_then(MethodContext::new) {
        Ok(context) => {
            findings.extend(analyze_state_equivalence(graph, &context));
            findings.push(find_silent_transitions(graph, &context.specification));
            findings.extend(analyze_state_identification(graph, &context));
            findings.push(tabulate_costs(&context));
        }
        Err(diagnostic) => findings.push(Finding::from_diagnostic(diagnostic)),
    }
    findings
}

fn find_reachable_states(machine: &IoMachine) -> Vec<bool> {
    let mut is_reached = vec![false; machine.origin.len()];
    let mut pending: Vec<u32> = machine.initial.iter().map(|start| start.target).collect();
    while let Some(state) = pending.pop() {
        if std::mem::replace(&mut is_reached[state as usize], true) {
            continue;
        }
        pending.extend(machine.get_transitions(state).iter().map(|step| step.target));
        let timeouts =
            &machine.timeouts[machine.timeouts.partition_point(|timeout| timeout.state < state)..];
        pending.extend(
            timeouts
                .iter()
                .take_while(|timeout| timeout.state == state)
                .map(|timeout| timeout.target),
        );
    }
    is_reached
}

fn analyze_state_equivalence(graph: &Graph, context: &MethodContext) -> Vec<Finding> {
    let specification = &*context.specification;
    let mut classes = vec![Vec::new(); specification.mealy.state_count()];
    specification
        .reached
        .iter()
        .for_each(|(members, state)| classes[*state as usize].push(members));
    let groups = classes.iter().filter(|class| class.len() > 1);
    let mut findings = vec![
        Finding::new(format!("minimal size: {}", specification.mealy.state_count())),
        Finding::from_items("groups of equivalent states", groups, |class| {
            let name =
                |members: &[u32]| specification::format_state_set(graph, &specification.machine, members);
            let names = class.iter().take(MAX_LISTED).map(|members| name(members)).join(" = ");
            if class.len() > MAX_LISTED {
                format!("{names} = {} more", class.len() - MAX_LISTED)
            } else {
                names
            }
        })
        .with_explanation(
            "no test can distinguish these, so a system that implements them separately has extra states",
        ),
    ];
    if context.pairs.is_some() {
        let describe = |state| specification.describe_state(graph, state);
        let title = "pairs of states that no allowed sequence distinguishes";
        let pair = |(a, b)| format!("{} and {}", describe(a), describe(b));
        findings.push(Finding::from_items(title, context.iter_inseparable_pairs(), pair));
    }
    findings
}

fn find_silent_transitions(graph: &Graph, specification: &MinimalSpecification) -> Finding {
    let MinimalSpecification { machine, mealy, .. } = specification;
    let all_pairs = mealy.states().cartesian_product(mealy.inputs());
    let silent = all_pairs.filter(|&(state, input)| {
        machine.outputs.get(mealy.get_cell(state, input).output as usize).is_some_and(|output| {
            output.is_silent()
                || output.events.is_empty() && output.result == Value::String(String::new())
        })
    });
    Finding::from_items("silent transitions", silent, |(state, input)| {
        let [source, target] = [state, mealy.get_cell(state, input).target]
            .map(|state| specification.get_state_name(graph, state));
        format!("{source}: {} => {target}", machine.format_input(graph, input))
    })
    .with_explanation(
        "these have no output, which weakens the suite: only later inputs can check them, and an \
         effect that no later output depends on is never seen",
    )
}

/// Reports the first that exists of a preset sequence, an adaptive sequence and a characterizing
/// set, and the results for those before it.
fn analyze_state_identification(graph: &Graph, context: &MethodContext) -> Vec<Finding> {
    let specification = &*context.specification;
    let MinimalSpecification { machine, mealy, .. } = specification;
    if mealy.state_count() == 1 {
        return vec![Finding::new("distinguishing sequence: not needed for one state")];
    }
    let text = |word: &[u32]| machine.format_word(graph, word);
    let adaptive = match context.iter_inseparable_pairs().next() {
        Some(_) => SearchResult::None,
        None => distinguishing::find_adaptive_sequence(mealy),
    };
    // A preset sequence is also an adaptive sequence.
    let preset = match adaptive {
        SearchResult::None => SearchResult::None,
        SearchResult::Found(_) | SearchResult::Unknown => {
            distinguishing::find_preset_sequence(mealy)
        }
    };
    let headline = |kind: &str, outcome: &str| format!("{kind} distinguishing sequence: {outcome}");
    const LIMIT_REACHED: &str = "unknown, because the search reached its step limit";
    let mut findings = vec![Finding::new(match preset {
        SearchResult::Found(word) => return vec![Finding::new(headline("preset", &text(&word)))],
        SearchResult::None => headline("preset", "none"),
        SearchResult::Unknown => headline("preset", LIMIT_REACHED),
    })];
    findings.push(match adaptive {
        SearchResult::Found(words) => {
            let height = words.iter().map(Vec::len).max().unwrap_or(0) as u64;
            let branches = Finding::from_items("", (0..).zip(&words), |(state, word)| {
                format!("{}: {}", specification.get_state_name(graph, state), text(word))
            });
            let outcome = format!("up to {}", format_count(height, "input"));
            findings.push(Finding { headline: headline("adaptive", &outcome), ..branches });
            return findings;
        }
        SearchResult::None => Finding::new(headline("adaptive", "none")),
        SearchResult::Unknown => Finding::new(headline("adaptive", LIMIT_REACHED)),
    });
    findings.push(match context.get_characterizing_set() {
        Some(set) => {
            Finding::from_items("characterizing set, in sequences", set.words.iter(), |word| {
                text(word)
            })
        }
        None => Finding::new(format!("characterizing set: {LIMIT_REACHED}")),
    });
    findings
}

fn tabulate_costs(context: &MethodContext) -> Finding {
    let traversal_bounds =
        [0, 1, 2].map(|extra_states| context.compute_traversal_bound(extra_states));
    let format_row = |name: &str, cells: [String; 3]| {
        format!("{name:<6}{}", cells.iter().map(|cell| format!("{cell:>22}")).join(""))
    };
    let mut finding = Finding::new("cost of a complete suite, in inputs plus resets:");
    finding.details.push(format_row("", [0, 1, 2].map(|k| format!("k = {k}"))));
    let compute_costs = |method| {
        traversal_bounds.clone().map(|traversal_bound| {
            let suite_tree = context.build_suite_tree(method, traversal_bound)?;
            let specification = &context.specification;
            let cost =
                specification.add_completion_cost(&suite_tree, suite_tree.compute_cost()).total();
            (cost <= MAX_COST || specification.completion.is_none()).then_some(cost)
        })
    };
    let (w, (wp, hsi)) = rayon::join(
        || compute_costs(Method::W),
        || rayon::join(|| compute_costs(Method::Wp), || compute_costs(Method::Hsi)),
    );
    for (method, costs) in Method::ALL.into_iter().zip([w, wp, hsi, hsi]) {
        let format_cell = |cost: Option<u64>| match cost {
            Some(cost) if method == Method::Auto => format!("at most {cost}"),
            Some(cost) => cost.to_string(),
            None => format!("over {MAX_COST}"),
        };
        finding.details.push(format_row(&method.to_string(), costs.map(format_cell)));
    }
    let first_reduced_k = traversal_bounds
        .iter()
        .position(|traversal_bound| matches!(traversal_bound, TraversalBound::Depth(_)));
    if let Some(k) = first_reduced_k.filter(|_| context.iter_inseparable_pairs().next().is_some()) {
        finding
            .details
            .push(format!("from k = {k} on the claim is reduced: state counting costs too much"));
    }
    finding
}
