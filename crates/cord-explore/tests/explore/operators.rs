//! Random nestings of operators against their definitions on traces of atomic actions.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use itertools::Itertools;

use crate::support::{collect_accepted_traces, try_explore};

/// An uppercase letter is a call or the event `E`, and a lowercase letter is a return.
const ATOMS: &str = "AaBbE";
const MAX_TRACE_LENGTH: usize = 6;

enum Behavior {
    /// Its text, the atoms that each step may be, and its signature.
    Steps(&'static str, &'static [&'static str], &'static str),
    AnySequence,
    Binary(&'static str, Box<[Behavior; 2]>),
    Repeat(Box<Behavior>, usize, Option<usize>),
}

/// Generates a random behavior. An interleaving never separates a call from its return, so its
/// operands are generated with `whole_actions`.
fn generate_behavior(rng: &mut Rng, depth: usize, whole_actions: bool) -> Behavior {
    match rng.usize(if depth == 0 { 0..1 } else { 0..8 }) {
        0 => match rng.usize(0..if whole_actions { 7 } else { 13 }) {
            0 | 1 => Behavior::Steps("A", &["A", "a"], "Aa"),
            2 | 3 => Behavior::Steps("B", &["B", "b"], "Bb"),
            4 | 5 => Behavior::Steps("E", &["E"], "E"),
            6 => Behavior::AnySequence,
            7 | 8 => Behavior::Steps("_", &[ATOMS], ATOMS),
            9 => Behavior::Steps("call A", &["A"], "A"),
            10 => Behavior::Steps("return A", &["a"], "a"),
            11 => Behavior::Steps("!call A", &["aBbE"], ATOMS),
            _ => Behavior::Steps("!E", &["AaBb"], ATOMS),
        },
        1 | 2 => {
            let min = rng.usize(0..3);
            Behavior::Repeat(
                generate_behavior(rng, depth - 1, whole_actions).into(),
                min,
                rng.bool().then(|| min + rng.usize(0..2)),
            )
        }
        _ => {
            let operator = rng.choice([";", ";", "->", "|", "|", "&", "||", "|||", "|?|"]).unwrap();
            let whole_actions = whole_actions || operator.len() == 3;
            Behavior::Binary(
                operator,
                [
                    generate_behavior(rng, depth - 1, whole_actions),
                    generate_behavior(rng, depth - 1, whole_actions),
                ]
                .into(),
            )
        }
    }
}

impl Behavior {
    fn format_source(&self) -> String {
        match self {
            Behavior::Steps(text, ..) => format!("({text})"),
            Behavior::AnySequence => "(...)".into(),
            Behavior::Binary(operator, operands) => {
                format!(
                    "({} {operator} {})",
                    operands[0].format_source(),
                    operands[1].format_source()
                )
            }
            Behavior::Repeat(body, min, max) => match (min, max) {
                (0, None) => format!("{}*", body.format_source()),
                (1, None) => format!("{}+", body.format_source()),
                (0, Some(1)) => format!("{}?", body.format_source()),
                _ => format!("{}{{{min},{}}}", body.format_source(), max.iter().join("")),
            },
        }
    }

    fn has_in_signature(&self, atom: char) -> bool {
        match self {
            Behavior::Steps(_, _, signature) => signature.contains(atom),
            Behavior::AnySequence | Behavior::Binary("->", _) => true,
            Behavior::Binary("||", operands) => {
                operands.iter().all(|side| side.has_in_signature(atom))
            }
            Behavior::Binary(_, operands) => {
                operands.iter().any(|side| side.has_in_signature(atom))
            }
            Behavior::Repeat(body, ..) => body.has_in_signature(atom),
        }
    }
}

#[derive(Default)]
struct Oracle(HashMap<(*const Behavior, String), bool>);

impl Oracle {
    fn accepts(&mut self, behavior: &Behavior, trace: &str) -> bool {
        let key = (std::ptr::from_ref(behavior), trace.to_string());
        if let Some(&cached) = self.0.get(&key) {
            return cached;
        }
        let is_accepted = match behavior {
            Behavior::Steps(_, steps, _) => {
                steps.len() == trace.len()
                    && steps
                        .iter()
                        .zip(trace.chars())
                        .all(|(allowed_atoms, atom)| allowed_atoms.contains(atom))
            }
            Behavior::AnySequence => true,
            Behavior::Repeat(body, min, max) => {
                self.accepts_repetition(body, *min, max.unwrap_or(min + MAX_TRACE_LENGTH), trace)
            }
            Behavior::Binary(operator, operands) => {
                self.accepts_binary(operator, &operands[0], &operands[1], trace)
            }
        };
        *self.0.entry(key).or_insert(is_accepted)
    }

    fn accepts_repetition(&mut self, body: &Behavior, min: usize, max: usize, trace: &str) -> bool {
        let shortest = usize::from(min == 0);
        (min == 0 && trace.is_empty())
            || max > 0
                && (shortest..=trace.len()).any(|index| {
                    self.accepts(body, &trace[..index])
                        && self.accepts_repetition(
                            body,
                            min.saturating_sub(1),
                            max - 1,
                            &trace[index..],
                        )
                })
    }

    fn accepts_binary(
        &mut self,
        operator: &str,
        left: &Behavior,
        right: &Behavior,
        trace: &str,
    ) -> bool {
        let mut split_points = 0..=trace.len();
        match operator {
            ";" => split_points.any(|index| {
                self.accepts(left, &trace[..index]) && self.accepts(right, &trace[index..])
            }),
            "->" => split_points.any(|index| {
                self.accepts(left, &trace[..index])
                    && (index..=trace.len()).any(|start| self.accepts(right, &trace[start..]))
            }),
            "|" => self.accepts(left, trace) || self.accepts(right, trace),
            "&" => {
                self.accepts_binary(";", left, right, trace)
                    || self.accepts_binary(";", right, left, trace)
            }
            "||" => self.accepts(left, trace) && self.accepts(right, trace),
            _ => (0..1 << trace.len()).any(|owner_mask: usize| {
                let is_shared = |atom| {
                    operator == "|?|" && left.has_in_signature(atom) && right.has_in_signature(atom)
                };
                let project_trace = |side| {
                    trace
                        .char_indices()
                        .filter(|&(index, atom)| is_shared(atom) || owner_mask >> index & 1 == side)
                        .map(|entry| entry.1)
                        .collect::<String>()
                };
                self.accepts(left, &project_trace(0)) && self.accepts(right, &project_trace(1))
            }),
        }
    }
}

#[test]
fn random_nestings_accept_the_traces_that_the_definitions_give() {
    let traces = (0..=MAX_TRACE_LENGTH)
        .flat_map(|length| std::iter::repeat_n(["A", "B", "E"], length).multi_cartesian_product());
    let to_atoms = |trace: &[&str]| trace.concat().replace('A', "Aa").replace('B', "Bb");
    let traces: Vec<_> = traces.filter(|trace| to_atoms(trace).len() <= MAX_TRACE_LENGTH).collect();
    let mut nontrivial_count = 0;
    for seed in 0..600 {
        let behavior = generate_behavior(&mut Rng::with_seed(seed), 3, false);
        let script = format!(
            "config C {{ action void S.A(); action void S.B(); action event void S.E(); }} machine M() : C {{ {} }}",
            behavior.format_source()
        );
        let graph = match try_explore(&script) {
            Ok(exploration) => exploration.graph,
            Err(errors) if errors[0].message.contains("cannot be repeated") => continue,
            Err(errors) => panic!("{script}\n{errors:?}"),
        };
        let mut oracle = Oracle::default();
        let expected: BTreeSet<_> = traces
            .iter()
            .filter(|trace| oracle.accepts(&behavior, &to_atoms(trace)))
            .map(|trace| trace.join("; "))
            .collect();
        let mut actual = collect_accepted_traces(&graph, MAX_TRACE_LENGTH);
        actual.retain(|trace| {
            to_atoms(&trace.split("; ").collect::<Vec<_>>()).len() <= MAX_TRACE_LENGTH
        });
        assert_eq!(actual, expected, "{script}");
        nontrivial_count += usize::from(expected.len() > 1);
    }
    assert!(nontrivial_count > 250, "only {nontrivial_count} behaviors had several traces");
}
