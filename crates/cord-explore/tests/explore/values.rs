//! The order of enum members, and large strings and bytes.

use fastrand::Rng;
use itertools::Itertools;

use crate::support::explore;

/// The labels out of the initial state of a model with `members`.
fn get_first_labels(types: &str, actions: &str, members: &str) -> Vec<String> {
    let script = format!(
        "{types} config C {{ {actions} }} model Subject {{ {members} }}
         machine M() : C where PathDepthBound = 2 {{ construct model program }}"
    );
    let exploration = explore(&script);
    let errors =
        exploration.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).collect_vec();
    assert!(errors.is_empty(), "{script}\n{errors:#?}");
    let graph = exploration.graph;
    graph.steps(graph.initial[0]).iter().map(|step| graph.format_label(step.label)).collect()
}

/// The literal that `body` returns as a value of type `ty`.
fn evaluate_body(types: &str, state: &str, ty: &str, body: &str) -> String {
    let rule = format!("{state} rule {ty} Get() {{ {body} }}");
    get_first_labels(types, &format!("action {ty} Get();"), &rule).concat().replace("Get / ", "")
}

/// Declaration order, name order and value order all differ.
const ENUMS: &str = "enum P { Mid = 5, High = 9, Low = -1 }
    enum R { Mid = 5, High(int) = 9, Low(bool) = 1 } struct S { P Level; }";

#[test]
fn enum_members_are_ordered_by_value() {
    let all = "Sequence<P>{P.High, P.Mid, P.Low}";
    let ascending = "Sequence<P>{P.Low, P.Mid, P.High}";
    for (ty, expression, expected) in [
        ("bool", "P.Low < P.Mid && P.Mid < P.High".into(), "true"),
        ("Sequence<P>", format!("{all}.Sort()"), ascending),
        ("Sequence<P>", format!("{all}.OrderBy(p => p)"), ascending),
        ("Sequence<P>", format!("{all}.ToSet().ToSequence()"), ascending),
        ("Sequence<P>", format!("{all}.Select(p => S(p)).Sort().Select(s => s.Level)"), ascending),
        ("(P, P)", format!("({all}.Min(), {all}.Max())"), "(P.Low, P.High)"),
        ("(P, P)", format!("({all}.MinBy(p => p), {all}.MaxBy(p => p))"), "(P.Low, P.High)"),
        ("Set<P>", format!("{all}.ToSet()"), "Set<P>{P.Low, P.Mid, P.High}"),
        ("int", "Map<P, int>{P.Mid -> 1, P.Low -> 2}.Values[0]".into(), "2"),
        ("Map<P, int>", "{P.High -> 1, P.Low -> 2}".into(), "Map<P, int>{P.Low -> 2, P.High -> 1}"),
        ("R", "Set<R>{R.Mid, R.High(0), R.Low(true)}.First()".into(), "R.Low(true)"),
        (
            "Set<R>",
            "{R.High(1), R.Mid, R.High(0), R.Low(true)}".into(),
            "Set<R>{R.Low(true), R.Mid, R.High(0), R.High(1)}",
        ),
    ] {
        let actual = evaluate_body(ENUMS, "", ty, &format!("return {expression};"));
        assert_eq!(actual, expected, "{expression}");
    }
}

#[test]
fn the_domain_of_an_enum_is_ordered_by_value() {
    let labels = get_first_labels(
        ENUMS,
        "domain int = {0}; action void A(P p); action void B(R r);",
        "rule A(P p) { } rule B(R r) { }",
    );
    let expected =
        "A(P.Low) A(P.Mid) A(P.High) B(R.Low(false)) B(R.Low(true)) B(R.Mid) B(R.High(0))";
    assert_eq!(labels.join(" "), expected);
}

/// A quadratic method would exceed the fuel limit per step long before this size.
#[test]
fn building_a_large_value_takes_linear_work() {
    let repeat = |statement: &str| format!("for (var i = 0; i < 50000; i++) {statement}");
    for (state, body) in [
        ("", "var data = (bytes)Enumerable.Repeat((byte)7, 50000);".into()),
        ("", "var data = Enumerable.Range(3, 50000).Select(i => i % 7);".into()),
        ("", format!("var data = b\"\"; {}", repeat("data.Add((byte)(i % 256));"))),
        ("", "var data = \"\"; while (data.Length < 50000) data = data + 'a' + \"é\";".into()),
        (
            "",
            format!(
                "var data = Sequence<int>{{0}}; {} data.RemoveAt(0);",
                repeat("data.Add(data[i] + 1);")
            ),
        ),
        ("string data;", repeat("data += \"x\";")),
        (
            "bytes data;",
            "foreach (var i in [1..500]) foreach (var j in [1..100]) data += b\"x\";".into(),
        ),
    ] {
        let actual = evaluate_body("", state, "int", &format!("{body} return data.Count;"));
        assert_eq!(actual, "50000", "{body}");
    }
}

type Update = fn(&mut Vec<char>, &mut Vec<char>);

/// Statements on the local `a` and the state variable `b`, both of which start with three items.
const UPDATES: &[(&str, Update)] = &[
    ("a += 'x';", |a, _| a.push('x')),
    ("b = b + \"é\" + '語';", |_, b| b.extend(['é', '語'])),
    ("b.Add(a.Last());", |a, b| b.extend(a.last())),
    ("a = a + b.Take(2);", |a, b| a.extend(&b[..2])),
    ("a += GetFirst();", |a, b| a.push(b[0])),
    ("a = b.Take(9);", |a, b| *a = b.iter().take(9).copied().collect()),
    ("b = b.Reverse();", |_, b| b.reverse()),
    ("a = a.Sort();", |a, _| a.sort_unstable()),
    ("a.Insert(1, b[b.Length - 1]);", |a, b| a.insert(1, b[b.len() - 1])),
    ("if (b.Length > 3) b.RemoveAt(2);", |_, b| _ = (b.len() > 3).then(|| b.remove(2))),
    ("a = a.Where(c => c != '語') + \"abc\";", |a, _| {
        a.retain(|&letter| letter != '語');
        a.extend(['a', 'b', 'c']);
    }),
    ("if (a.Contains('é')) b += 'y';", |a, b| b.extend(a.contains(&'é').then_some('y'))),
];

#[test]
fn random_string_loops_agree_with_vectors() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let updates = (0..4).map(|_| UPDATES[random.usize(..UPDATES.len())]).collect_vec();
        let (mut local, mut state) = (vec!['a', 'b', 'c'], vec!['d', 'e', 'f']);
        for _ in 0..50 {
            updates.iter().for_each(|(_, update)| update(&mut local, &mut state));
        }
        let statements = updates.iter().map(|(statement, _)| statement).join(" ");
        let body = format!(
            "var a = \"abc\"; for (var i = 0; i < 50; i++) {{ {statements} }} return (a, b);"
        );
        let members = "string b = \"def\"; char GetFirst() => b[0];";
        let expected = format!("(\"{}\", \"{}\")", local.iter().join(""), state.iter().join(""));
        assert_eq!(evaluate_body("", members, "(string, string)", &body), expected, "{body}");
    }
}
