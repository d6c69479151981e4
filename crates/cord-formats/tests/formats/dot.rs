//! The DOT importer.

use cord_formats::dot;
use cord_model::{StateId, Value};
use fastrand::Rng;

/// Parses `text` and returns the name of the initial state, followed by one line per step.
#[track_caller]
fn describe_graph(text: &str) -> Vec<String> {
    let graph = dot::read(text).unwrap();
    let mut lines = vec![graph.format_state_name(graph.initial[0])];
    for state in graph.states() {
        lines.extend(graph.steps(state).iter().map(|step| {
            let [source, target] = [state, step.target].map(|state| graph.format_state_name(state));
            format!("{source}: {} => {target}", graph.format_label(step.label))
        }));
    }
    lines
}

const DIALECTS: [&str; 7] = [
    r#"digraph g { s1 -> s0 [label="b/y"]; s0 -> s1 [label="a / x"]; __start0 -> s0 [label="z/z"]; }"#,
    "\u{feff}strict DiGraph \"g\" {\r\nlabel=\"\"\r\n\"s0\"->\"s1\"[color=red label=\"a/x\"]\r\n\
     s1->s0[label=\"b\" + \"/y\",penwidth=-1.5][style=bold]\r\n}\r\n",
    r#"digraph { s0 -> s1 [label=<<table border="0"><tr><td>a</td><td>/</td><td>x</td></tr></table>>]
       s1 -> s0 [label=<b<br />y>] }"#,
    r#"# a preprocessor's line
       digraph { /* a * comment */ init [shape=point] init -> s0 // and another
       node [shape=circle] subgraph one { edge [label="a/x"] s0:n -> s1:p:sw } { s1 -> s0 [label="b/y"] } }"#,
    r#"digraph { s0 -> s1 [label="a/x"] s0 -> s1 [label="a / x"] s1 -> s0 [label="b/y"] }"#,
    r#"digraph { "" -> s0 [label=""] s1 -> s0 [label=<<b>b</b>/y>] s0 -> s1 [label=<a<BR/>&#120;>] }"#,
    "digraph { s0 -> s1 [label=\"a/\\\nx\"] s1 -> s0 [label=\"b/y\"] }",
];

#[test]
fn all_dialects_parse_to_the_same_machine() {
    for text in DIALECTS {
        let mut steps = describe_graph(text);
        steps.sort();
        assert_eq!(steps, ["s0", r#"s0: a / "x" => s1"#, r#"s1: b / "y" => s0"#], "{text}");
        assert_eq!(dot::read(text).unwrap().state_count(), 2);
    }
}

#[test]
fn names_may_contain_special_characters() {
    let text = r#"digraph { 6 -> "é \"x\"" [label="A+B(V,1.0)|C / x/y"]
        6 -> 6 [label=<p | q&amp;<br/>Alert (bad) / closed>] }"#;
    assert_eq!(
        describe_graph(text),
        [
            "6",
            r#"6: A+B(V,1.0)|C / "x/y" => é "x""#,
            r#"6: p / "Alert (bad) / closed" => 6"#,
            r#"6: q& / "Alert (bad) / closed" => 6"#
        ]
    );
}

/// The transitions of a graph with the given statements, sorted.
#[track_caller]
fn list_transitions(statements: &str) -> Vec<String> {
    let mut transitions = describe_graph(&format!("digraph {{ {statements} }}")).split_off(1);
    transitions.sort();
    transitions
}

/// The expected edges are those that Graphviz's `gvpr` lists.
#[test]
fn node_lists_and_subgraphs_expand_as_in_graphviz() {
    for (statements, expected) in [
        ("a, b -> c", "ac bc"),
        ("a -> b:n, c", "ab ac"),
        ("{a b} -> c", "ac bc"),
        ("a, b -> c, d -> e", "ac ad bc bd ce de"),
        ("a -> {b; c} -> subgraph {d, e}", "ab ac bd be cd ce"),
        ("a -> {b -> {c d}}", "ab ac ad bc bd"),
        ("{a {b {c}}} -> d e -> f", "ad bd cd ef"),
        ("subgraph s {a} b subgraph s {c} -> d", "ad cd"),
        ("subgraph s {a} {subgraph s {c} -> d}", "cd"),
        ("subgraph s {a} -> subgraph s {b}", "aa ab ba bb"),
        ("a, a -> b -> {} -> c", "ab"),
    ] {
        let format_edge = |edge: &str| format!("{}: x / \"y\" => {}", &edge[..1], &edge[1..]);
        let expected: Vec<_> = expected.split(' ').map(format_edge).collect();
        let actual = list_transitions(&format!("__start0 -> a; edge [label=\"x/y\"] {statements}"));
        assert_eq!(actual, expected, "{statements}");
    }
}

#[test]
fn a_label_applies_to_its_own_statement_and_scope() {
    let nested = r#"a -> { edge [label="i/1"] b -> c } [label="o/2"]"#;
    let expected = [r#"a: o / "2" => b"#, r#"a: o / "2" => c"#, r#"b: i / "1" => c"#];
    assert_eq!(list_transitions(nested), expected);
    assert_eq!(describe_graph(&format!("digraph {{ {nested} }}"))[0], "a");
    let reopened = r#"subgraph s { edge [label="i/1"] } edge [label="o/2"] subgraph s { a -> b }"#;
    assert_eq!(list_transitions(reopened), [r#"a: i / "1" => b"#]);
}

#[test]
fn an_invisible_node_marks_the_initial_state() {
    for style in ["invis", "invisible", "\"filled, invis\""] {
        let text = format!("digraph {{ g, h [style={style}] a -> b [label=\"x/y\"] g -> b }}");
        assert_eq!(describe_graph(&text)[0], "b");
    }
}

/// Each transition of an edge with `label`, as `input=output`. Another edge has the input `known`.
fn parse_label(label: &str) -> Result<String, String> {
    let text =
        format!("digraph {{ __start0 -> a; a -> a [label={label}] b -> b [label=\"known / o\"] }}");
    let graph = dot::read(&text).map_err(|error| error.message)?;
    let transitions = graph.steps(StateId(0)).iter().map(|step| {
        let label = graph.label(step.label);
        match (&label.arguments[0], &label.result) {
            (Value::String(input), Value::String(output)) => format!("{input}={output}"),
            other => panic!("{other:?}"),
        }
    });
    Ok(transitions.collect::<Vec<_>>().join(";"))
}

#[test]
fn labels_split_at_line_breaks_and_spaced_slashes() {
    for (label, expected) in [
        (r#""GET /basket / 200""#, "GET /basket=200"),
        (r#""SYN / SYN/ACK""#, "SYN=SYN/ACK"),
        (r#""GET / / 200""#, "GET /=200"),
        (r#""pwd / /""#, "pwd=/"),
        (r#""a/b /""#, "a/b="),
        (r#""known / Alert / Closed""#, "known=Alert / Closed"),
        (r#""a &#47; b / c &amp; d""#, "a / b=c & d"),
        (r#""a / x\nb/y\lc / z\rd/e / w\l""#, "a=x;b=y;c=z;d/e=w"),
        ("\"a / x\r\n  b / y\n\"", "a=x;b=y"),
        (r#""a\n/ x""#, "a=x"),
        (r#""c:\\new\d / x\\""#, r"c:\new\d=x\"),
        ("<a / x<br/>b/y<BR ALIGN=\"LEFT\"/>>", "a=x;b=y"),
        ("<a/x<br/>b/y>", "a=x;b=y"),
        ("<a / x<br/>>", "a=x"),
        ("<<b>GET /a</b> / 200>", "GET /a=200"),
        ("<GET /a | b<br/>200>", "GET /a=200;b=200"),
        ("<a<br/>x / y>", "a=x / y"),
        ("<<table><tr><td>a / x</td></tr><tr><td>b / y</td></tr></table>>", "a=x;b=y"),
        (
            "<<table><tr><td>a</td><td>/</td><td>x</td></tr>
             <tr><td>b / c</td><td>/</td><td>y</td></tr></table>>",
            "a=x;b / c=y",
        ),
    ] {
        assert_eq!(parse_label(label).as_deref(), Ok(expected), "{label}");
    }
}

#[test]
fn ambiguous_and_malformed_labels_are_errors() {
    for (label, expected) in [
        (r#""a/b/c""#, "the label `a/b/c` is ambiguous"),
        (r#""known/b/c""#, "is ambiguous"),
        (r#""x / y\na / b / c""#, "the label `a / b / c` is ambiguous"),
        ("<GET /a<br/>text/html>", "is ambiguous"),
        (r#""a / x\nb""#, "is not of the form `input / output`"),
        (r#""a\nb / x""#, "is not of the form `input / output`"),
        ("<a / x<br/>b>", "is not of the form `input / output`"),
        ("<<table><tr><td>a</td></tr></table>>", "is not of the form `input / output`"),
    ] {
        let message = parse_label(label).unwrap_err();
        assert!(message.contains(expected), "{label}: {message}");
    }
}

#[test]
fn a_spaced_slash_is_ambiguous_where_the_file_separates_that_input_without_spaces() {
    let edges = r#"a -> b [label="Hello/Empty"] b -> a [label="Hello/Alert / Closed"]"#;
    let error = dot::read(&format!("digraph {{ {edges} }}")).unwrap_err();
    assert!(error.message.contains("`Hello/Alert / Closed` is ambiguous"), "{error}");
    let other_input = edges.replace("Hello/Empty", "Data/Empty");
    assert_eq!(list_transitions(&other_input)[1], r#"b: Hello/Alert / "Closed" => a"#);
}

#[test]
fn the_expansion_of_groups_is_limited() {
    let group: String = (0..8_000).map(|index| format!("n{index} ")).collect();
    let error = dot::read(&format!("digraph {{ {{{group}}} -> {{{group}}} }}")).unwrap_err();
    assert!(error.message.contains("limit of 50000000 transitions"), "{}", error.message);
}

#[test]
fn errors_report_line_and_column() {
    for (text, message) in [
        ("", "expected `digraph`, found the end of the file at line 1, column 1"),
        ("graph { a -- b }", "expected `digraph`, found `graph` at line 1, column 1"),
        ("digraph {\n a -- b }", "expected `->`, found `--` at line 2, column 4"),
        ("digraph { é -> }", "expected the edge's target state, found `}` at line 1, column 16"),
        ("digraph {\n\n a -> b [label=\"x", "unterminated string at line 3, column 16"),
        ("digraph { a -> b [label=<<b>", "unterminated HTML label at line 1, column 25"),
        ("digraph { {a}, b -> c }", "expected a state, or `}`, found `,` at line 1, column 14"),
        ("digraph { a, {b} -> c }", "expected a state after `,`, found `{` at line 1, column 14"),
        ("digraph { a -> a }", "an edge has no label at line 1, column 11"),
        ("digraph { a }", "the graph has no edge labeled `input / output` at line 1, column 1"),
        (
            "digraph {\n a -> b [label=x] }",
            "an edge label is not of the form `input / output` at line 2, column 2",
        ),
        (
            "digraph { a -> b [label=\"x/y\"]\n__start0 -> a\n__start0 -> b }",
            "a second initial state is marked at line 3, column 1",
        ),
        (
            "digraph { a -> b [label=\"x/y\"]",
            "expected a state, or `}`, found the end of the file at line 1, column 31",
        ),
        (
            "digraph { a -> b [label=\"x/y\"] b -> a [label=\"z/y\"]\n c -> a }",
            "an edge has no label at line 2, column 2",
        ),
        (
            "digraph { a -> b [label=\"x\ty/z\"] }",
            "an input has a tab or a line break in its name at line 1, column 11",
        ),
    ] {
        assert_eq!(dot::read(text).unwrap_err().message, message);
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let (open, close) = ("{".repeat(200_000), "}".repeat(200_000));
    assert_eq!(describe_graph(&format!("digraph {open} a -> a [label=\"x/y\"] {close}")).len(), 2);
}

#[test]
fn mutated_files_yield_a_valid_graph_or_an_error_position() {
    let fragments = [
        "\"", "<", ">", "{", "}", "[", "]", "->", "/", "\\", "é", "\n", "=", "__start", "/*", "\0",
    ];
    let (mut rng, mut accepted_count) = (Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut text: Vec<char> = DIALECTS[rng.usize(..DIALECTS.len())].chars().collect();
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..=text.len());
            let end = (start + rng.usize(..6)).min(text.len());
            text.splice(
                start..end,
                fragments[rng.usize(..fragments.len())].chars().take(rng.usize(..9)),
            );
        }
        match dot::read(&String::from_iter(text)) {
            Ok(graph) => {
                let targets = graph.all_steps().iter().map(|step| &step.target);
                assert!(
                    targets.chain(&graph.initial).all(|state| state.index() < graph.state_count())
                );
                accepted_count += 1;
            }
            Err(error) => assert!(error.message.contains(" at line "), "{error}"),
        }
    }
    assert!(accepted_count > 500, "{accepted_count}");
}
