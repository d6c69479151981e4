//! Differential tests of numeric expressions: their static type, value, and errors.

mod dotnet;
mod generator;
mod reference;

use std::collections::BTreeMap;

use super::traces::Graph;
use crate::support::Sandbox;
use generator::{Case, generate_cases};
use reference::{Kind, Rejection, Value};

#[derive(Clone, Debug, PartialEq)]
enum Outcome {
    CompileError,
    /// `text` is the result of `ToString()`, with a `char` as its number; `None` is an exception.
    Evaluated {
        ty: String,
        text: Option<String>,
    },
}

/// One line for each case, which has the same index.
fn format_script(cases: &[Case], format_line: impl Fn(usize, &Case) -> String) -> String {
    let lines = cases.iter().enumerate().map(|(index, case)| format_line(index, case) + "\n");
    lines.collect()
}

/// The static type of each case, or `None` if it does not compile. A type mismatch reveals it.
fn infer_types(cases: &[Case]) -> Vec<Option<String>> {
    let script = format_script(cases, |index, Case { constants, statements, expression, .. }| {
        format!(
            "model M{index} {{ {constants} \
             void F() {{ {statements} var result = {expression}; bytes probe = result; }} }}"
        )
    });
    let run = Sandbox::with_script(&script).run_cordc(&["check", "--message-format", "short"]);
    let mut errors = vec![Vec::new(); cases.len()];
    for (location, message) in run.stderr.lines().filter_map(|line| line.split_once(" error: ")) {
        errors[location.split(':').nth(1).unwrap().parse::<usize>().unwrap() - 1].push(message);
    }
    let parse_type = |messages: &Vec<&str>| {
        let [message] = messages[..] else { return None };
        Some(message.strip_prefix("expected `bytes`, found `")?.split('`').next()?.to_owned())
    };
    errors.iter().map(parse_type).collect()
}

fn run_cordc(cases: &[Case]) -> Vec<Outcome> {
    let types = infer_types(cases);
    let rules = format_script(cases, |index, Case { constants, statements, expression, .. }| {
        let Some(ty) = &types[index] else { return String::new() };
        let cast = if ty.starts_with("char") { "(int?)" } else { "" };
        format!(
            "{constants} rule Case{index}() {{ {statements} return \"\" + {cast}({expression}); }}"
        )
    });
    let actions = format_script(cases, |index, _| {
        types[index].as_ref().map_or(String::new(), |_| format!("action string Case{index}();"))
    });
    let script = format!(
        "model M {{ {rules} }} config Main {{ {actions} }}
         machine All() : Main where StateBound = none, StepBound = none {{ construct model program }}"
    );
    let run = Sandbox::with_script(&script).run_cordc(&[
        "explore",
        "--format",
        "json",
        "--message-format",
        "short",
    ]);
    assert!(!run.stdout.is_empty(), "{}", run.stderr);
    let graph = Graph::from_json(&run.stdout);
    // A rule that ends in an error state returns `_`.
    let results: BTreeMap<_, _> = graph
        .steps()
        .filter(|step| step.result.as_deref() != Some("_"))
        .filter_map(|step| Some((step.action.clone(), step.result.as_ref()?)))
        .collect();
    let create_outcome = |(index, ty): (usize, Option<String>)| {
        let text = results.get(&format!("Case{index}")).map(|text| text.trim_matches('"').into());
        ty.map_or(Outcome::CompileError, |ty| Outcome::Evaluated { ty, text })
    };
    types.into_iter().enumerate().map(create_outcome).collect()
}

fn matches_reference(case: &Case, outcome: &Outcome) -> bool {
    let (expected, ty, text) = match (case.expected, outcome) {
        (Ok(expected), Outcome::Evaluated { ty, text }) => (expected, ty, text.as_deref()),
        (Err(Rejection::ConstantError), Outcome::Evaluated { text, .. }) => return text.is_none(),
        (expected, _) => return expected.is_err() && *outcome == Outcome::CompileError,
    };
    let is_same_real = |actual: f64, real: f64| format!("{actual:?}") == format!("{real:?}");
    *ty == expected.format_type()
        && match (expected.value, text) {
            (Value::Exception, _) | (_, None) => {
                matches!((expected.value, text), (Value::Exception, None))
            }
            (Value::Null, Some(text)) => text.is_empty(),
            (Value::Integer(number), Some(text)) if expected.kind == Kind::Bool => {
                text == ["False", "True"][number as usize]
            }
            (Value::Integer(number), Some(text)) => text == number.to_string(),
            (Value::Real(real), Some(text)) if expected.kind == Kind::Float => {
                text.parse::<f32>().is_ok_and(|actual| is_same_real(actual.into(), real))
            }
            (Value::Real(real), Some(text)) => {
                text.parse().is_ok_and(|actual| is_same_real(actual, real))
            }
        }
}

#[track_caller]
fn assert_all_cases(cases: &[Case], outcomes: &[Outcome], is_correct: impl Fn(usize) -> bool) {
    let format_failure = |index: usize| {
        let Case { constants, statements, expression, expected } = &cases[index];
        format!("{constants}{statements}{expression}\n  {expected:?}\n  {:?}", outcomes[index])
    };
    let mut failures: Vec<_> =
        (0..cases.len()).filter(|&index| !is_correct(index)).map(format_failure).collect();
    failures.sort_by_key(String::len);
    let shortest = &failures[..failures.len().min(20)];
    assert!(failures.is_empty(), "{} cases differ:\n{}", failures.len(), shortest.join("\n"));
}

#[test]
fn random_expressions_match_the_reference_implementation() {
    let mut cases = generate_cases(1, 3000);
    cases.retain(Case::is_portable);
    let outcomes = run_cordc(&cases);
    let has_value =
        |outcome: &&Outcome| matches!(outcome, Outcome::Evaluated { text: Some(_), .. });
    assert!(outcomes.iter().filter(has_value).count() > 1500);
    assert_all_cases(&cases, &outcomes, |index| matches_reference(&cases[index], &outcomes[index]));
}

#[test]
#[ignore = "needs a .NET SDK in CORD_DOTNET"]
fn cordc_and_the_reference_implementation_match_the_csharp_compiler() {
    let mut cases = generate_cases(2, 6000);
    cases.retain(|case| !matches!(case.expected, Err(Rejection::CharRange)));
    let expected = dotnet::run_csharp(&cases);
    assert_all_cases(&cases, &expected, |index| matches_reference(&cases[index], &expected[index]));
    let outcomes = run_cordc(&cases);
    assert_all_cases(&cases, &outcomes, |index| match cases[index].expected {
        Ok(_) => outcomes[index] == expected[index],
        Err(_) => !cases[index].is_portable() || matches_reference(&cases[index], &outcomes[index]),
    });
}
