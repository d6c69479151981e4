//! Choosing arguments: domains from guards, and `Combination`.

use std::collections::BTreeSet;

use cord_model::Value;
use fastrand::Rng;
use itertools::Itertools;

use crate::support::{assert_accepts, explore, format_diagnostics};

type Row = Vec<i128>;
type Predicate = Box<dyn Fn(&[i128]) -> bool>;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

fn collect_argument_rows(script: &str) -> BTreeSet<Row> {
    let graph = explore(script).graph;
    let to_integer =
        |value: &Value| if let Value::Int(number) = value { *number } else { panic!("{value:?}") };
    graph
        .all_steps()
        .iter()
        .map(|step| graph.label(step.label).arguments.iter().map(to_integer).collect())
        .collect()
}

/// Generates a random condition, as Cord source text and as a Rust predicate.
fn generate_condition(rng: &mut Rng, depth: usize) -> (String, Predicate) {
    let ([x, y], k) = ([rng.usize(..4), rng.usize(..4)], rng.i128(-1..4));
    let (first, second) = (NAMES[x], NAMES[y]);
    match rng.usize(..if depth == 0 { 6 } else { 10 }) {
        0 => (format!("{first} < {second} + {k}"), Box::new(move |row| row[x] < row[y] + k)),
        1 => (
            format!("2 * {first} - {second} >= {k}"),
            Box::new(move |row| 2 * row[x] - row[y] >= k),
        ),
        2 => (format!("{first} == {k}"), Box::new(move |row| row[x] == k)),
        3 => (format!("{first} != {second} - 1"), Box::new(move |row| row[x] != row[y] - 1)),
        4 => (format!("{first} * {second} <= {k}"), Box::new(move |row| row[x] * row[y] <= k)),
        5 => (format!("{first} + {second} == {k}"), Box::new(move |row| row[x] + row[y] == k)),
        kind => {
            let ((left, left_predicate), (right, right_predicate)) =
                (generate_condition(rng, depth - 1), generate_condition(rng, depth - 1));
            match kind {
                6 => (format!("!({left})"), Box::new(move |row| !left_predicate(row))),
                7 => (
                    format!("({left} && {right})"),
                    Box::new(move |row| left_predicate(row) && right_predicate(row)),
                ),
                _ => (
                    format!("({left} || {right})"),
                    Box::new(move |row| left_predicate(row) || right_predicate(row)),
                ),
            }
        }
    }
}

/// Generates a script with guards in both the config and the rule, and the rows that satisfy them.
fn generate_guarded_script(seed: u64, combination: &str) -> (String, BTreeSet<Row>) {
    let rng = &mut Rng::with_seed(seed);
    let [(in_config, first), (branch, second), (then, third), (otherwise, fourth)] =
        [(); 4].map(|()| generate_condition(rng, 1));
    let script = format!(
        "config C {{ action void S.Put(int a, int b, int c, int d) where {{. Condition.In(a, -1, 0, 1, 2); {combination} .}}; }}
         model Rules {{
             bool Small(int n) {{ return n < 3; }}
             rule Put(int a, int b, int c in {{-1..2}}, int d) {{
                 require {in_config};
                 if ({branch}) require {then}; else require {otherwise};
                 require -1 <= b && b + 1 <= 3 && d > -2 && d < 9 && Small(d);
             }}
         }}
         machine M() : C {{ construct model program from C }}"
    );
    let product = std::iter::repeat_n(-1..=2, 4).multi_cartesian_product();
    (
        script,
        product
            .filter(|row| first(row) && if second(row) { third(row) } else { fourth(row) })
            .collect(),
    )
}

#[test]
fn explored_rows_equal_the_rows_that_satisfy_the_guards() {
    for seed in 0..150 {
        let (script, legal_rows) = generate_guarded_script(seed, "");
        assert_eq!(collect_argument_rows(&script), legal_rows, "{script}");
    }
}

#[test]
fn pairwise_covers_every_pair_that_the_guards_allow() {
    let collect_pairs = |rows: &BTreeSet<Row>| -> BTreeSet<_> {
        rows.iter()
            .flat_map(|row| row.iter().copied().enumerate().tuple_combinations::<(_, _)>())
            .collect()
    };
    for seed in 0..25 {
        let (script, legal_rows) =
            generate_guarded_script(seed, "Combination.Pairwise(a, b, c, d);");
        let rows = collect_argument_rows(&script);
        assert!(rows.is_subset(&legal_rows) && rows.len() <= 24, "{script}\n{rows:?}");
        assert_eq!(collect_pairs(&rows), collect_pairs(&legal_rows), "{script}");
    }
}

fn create_call_script(parameters: &str, code: &str) -> String {
    format!(
        "config C {{ action void S.Put({parameters}) where {{. {code} .}}; }} machine M() : C {{ Put }}"
    )
}

#[test]
fn inequalities_bound_each_other() {
    let script =
        create_call_script("int a, int b", "Condition.IsTrue(0 <= a && a < b && a + b <= 3);");
    assert_accepts(&script, 1, &["Put(0, 1)", "Put(0, 2)", "Put(0, 3)", "Put(1, 2)"]);
}

#[test]
fn a_domain_may_depend_on_another_argument() {
    let script = create_call_script(
        "bool big, int n",
        "if (big) Condition.In(n, 100, 200); else Condition.In(n, 1);",
    );
    assert_accepts(&script, 1, &["Put(false, 1)", "Put(true, 100)", "Put(true, 200)"]);
}

#[test]
fn an_interaction_over_an_expression_covers_its_values() {
    let rows = collect_argument_rows(&create_call_script(
        "int n",
        "Condition.IsTrue(n >= 0 && n < 100); int rest = n % 3; Combination.Interaction(rest);",
    ));
    assert_eq!(rows.iter().map(|row| row[0] % 3).sorted().collect::<Vec<_>>(), [0, 1, 2]);
}

#[test]
fn a_seed_over_many_arguments_needs_no_product() {
    let repeat_template =
        |text: &str, separator| (0..20).map(|n| text.replace('#', &n.to_string())).join(separator);
    let code = format!(
        "{} Combination.Pairwise({}); Combination.Seeded({});",
        repeat_template("Condition.In(p#, 0, 1, 2);", " "),
        repeat_template("p#", ", "),
        repeat_template("p# == # % 3", ", ")
    );
    let rows = collect_argument_rows(&create_call_script(&repeat_template("int p#", ", "), &code));
    assert!(rows.contains(&(0..20).map(|n| n % 3).collect::<Row>()) && rows.len() < 30, "{rows:?}");
}

#[test]
fn combination_does_not_reduce_event_arguments() {
    let script = "config C { action event void S.E(bool a, bool b, bool c) where {. Combination.Pairwise(a, b, c); .}; }
                  machine M() : C { E }";
    assert_eq!(explore(script).graph.all_steps().len(), 8);
}

#[test]
fn missing_empty_and_huge_domains_are_errors() {
    let create_script = |clause: &str, body: &str| {
        format!("config C {{ action void S.Put(int n) {clause}; }} machine M() : C {{ {body} }}")
    };
    assert!(
        format_diagnostics(&create_script("", "Put(_)")).contains("`n` has no finite domain @ _")
    );
    assert!(
        format_diagnostics(&create_script("where n in {0..2000000000}", "Put"))
            .contains("has 2000000001 values")
    );
    assert!(
        format_diagnostics(&create_script("where (. n > 3 && n < 2 .)", "Put"))
            .contains("is empty")
    );
    assert!(
        format_diagnostics(&create_script("", "let int k where (. k > 1 && k < 2 .) in Put(k)"))
            .contains("the domain of `k` is empty")
    );
    assert_accepts(&create_script("where n in {0..2000000000}", "Put(7)"), 1, &["Put(7)"]);
}
