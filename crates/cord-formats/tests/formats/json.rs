use std::fs;
use std::sync::Arc;

use cord_formats::json;
use cord_model::{
    Action, ActionId, ActionKind, EnumMember, EnumType, Graph, IntType, Label, LabelId, Mode,
    Parameter, Real, SourceLine, StateFlags, StateId, Step, StructType, Type, Value,
};
use fastrand::Rng;
use itertools::Itertools;

use crate::fixtures::{collect_accepting_traces, generate_random_graph, parse_graph};

fn write_json(graph: &Graph) -> String {
    let mut text = Vec::new();
    json::write(&mut text, graph, "M", None).unwrap();
    String::from_utf8(text).unwrap()
}

#[track_caller]
fn assert_round_trip(graph: &Graph) {
    let get_contents = |graph: &Graph| {
        let states = graph.states().map(|state| {
            let steps = graph
                .steps(state)
                .iter()
                .map(|step| (graph.label(step.label).clone(), step.target));
            (
                graph.flags(state),
                graph.format_state_name(state),
                graph.alternative(state),
                steps.sorted().collect_vec(),
            )
        });
        (graph.actions.clone(), graph.initial.clone(), states.collect_vec())
    };
    let text = write_json(graph);
    let reloaded = json::read(&text, &[]).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(get_contents(&reloaded) == get_contents(graph), "{text}\n{}", write_json(&reloaded));
}

fn create_action(
    kind: ActionKind,
    name: &str,
    parameters: &[(&str, Type, Mode)],
    result: Type,
) -> Action {
    let parameters = parameters.iter().cloned().map(|(name, ty, mode)| Parameter {
        name: name.into(),
        ty,
        mode,
    });
    Action {
        kind,
        qualifier: "Q".into(),
        name: name.into(),
        parameters: parameters.collect(),
        result,
        ordered_by: None,
    }
}

fn create_enum_type(name: &str, members: &[(&str, i64, &[Type])]) -> Arc<EnumType> {
    let members = members.iter().map(|&(name, number, fields)| EnumMember {
        name: name.into(),
        number,
        fields: fields.to_vec(),
    });
    Arc::new(EnumType { name: name.into(), members: members.collect() })
}

/// Builds a graph whose initial state has a step for every kind of action and of value.
fn build_exhaustive_graph() -> Graph {
    let (int, job) = (Arc::new(Type::INT), Type::Handle("Job".into()));
    let (int_value, handle) = (Value::Int(1), Value::Handle("Job".into(), 2));
    let pair = Type::Tuple([Type::INT, Type::Bool].into());
    let pair_value = Value::Fields(vec![int_value.clone(), Value::Bool(true)]);
    let days = Type::Flags(create_enum_type("Days", &[("Mon", 1, &[]), ("Tue", 2, &[])]));
    let received =
        Type::Enum(create_enum_type("Recv", &[("Value", 0, &[Type::INT]), ("Empty", 1, &[])]));
    let fields = vec![("X".into(), Type::Nullable(int.clone())), ("On".into(), days.clone())];
    let values = [
        (Type::Int(IntType::ULong), Value::Int(u64::MAX.into())),
        (Type::INT, Value::Any),
        (Type::INT, Value::Variable("h".into())),
        (Type::Float, Value::Real(Real(0.1f32.into()))),
        (Type::Double, Value::Real(Real(-1e-300))),
        (Type::Double, Value::Real(Real(f64::NEG_INFINITY))),
        (Type::Char, Value::Char('\'')),
        (Type::String, Value::String("a\"\\{\n\u{1}£😀, b".into())),
        (Type::Bytes, Value::Bytes(vec![0, b'"', b'\'', b'a', 255])),
        (received.clone(), Value::from_member(0, "Value", vec![Value::Int(-3)])),
        (received, Value::from_member(1, "Empty", Vec::new())),
        (days.clone(), Value::Flags(0)),
        (days, Value::Flags(-8)),
        (
            Type::Struct(Arc::new(StructType { name: "P".into(), fields })),
            Value::Fields(vec![Value::Null, Value::Flags(3)]),
        ),
        (
            Type::Struct(Arc::new(StructType { name: "Unit".into(), fields: Vec::new() })),
            Value::Fields(Vec::new()),
        ),
        (Type::Result(Type::Void.into(), int.clone()), Value::Ok(Value::Void.into())),
        (Type::Result(Type::Void.into(), int.clone()), Value::Err(Value::Any.into())),
        (Type::Array(pair.clone().into(), 1), Value::Sequence(vec![pair_value.clone()])),
        (Type::Set(job.clone().into()), Value::Set(vec![handle.clone()])),
        (
            Type::Sequence(Type::Set(int.clone()).into()),
            Value::Sequence(vec![Value::Set(Vec::new())]),
        ),
        (Type::Map(pair.into(), int.clone()), Value::Map(vec![(pair_value, Value::Int(-1))])),
        (Type::Map(int.clone(), int), Value::Map(Vec::new())),
    ];
    let mut cases = Vec::new();
    let empty_label = Label::new(ActionId(0), Vec::new());
    for (ty, result) in values {
        cases.push((
            create_action(ActionKind::Call, "Get", &[], ty),
            Label { result, ..empty_label.clone() },
        ));
    }
    let create_label = |arguments: &[&Value]| {
        Label::new(ActionId(0), arguments.iter().copied().cloned().collect())
    };
    let parameters = [
        ("this", job.clone(), Mode::Move),
        ("a", Type::INT, Mode::Ref),
        ("b", Type::INT, Mode::Out),
    ];
    let create_string = |text: &str| Value::String(text.into());
    cases.extend([
        (
            create_action(ActionKind::Call, "Read", &parameters, Type::Void),
            Label {
                outputs: vec![Value::Int(2), Value::Int(3)],
                requirements: vec!["R1".into()],
                assumed: vec!["R2".into()],
                source: Some(SourceLine { file: "C:/a.cord".into(), line: 7 }),
                ..create_label(&[&handle, &int_value])
            },
        ),
        (
            create_action(
                ActionKind::Constructor,
                "Job",
                &[("n", Type::INT, Mode::In)],
                job.clone(),
            ),
            Label {
                result: handle.clone(),
                fresh: vec![handle.clone(), Value::Variable("h".into())],
                ..create_label(&[&int_value])
            },
        ),
        (
            create_action(
                ActionKind::MealyInput,
                "input",
                &[("input", Type::String, Mode::In)],
                Type::String,
            ),
            Label { result: create_string("o"), ..create_label(&[&create_string("i")]) },
        ),
        (
            Action {
                ordered_by: Some(0),
                ..create_action(ActionKind::Event, "Done", &[("job", job, Mode::In)], Type::Void)
            },
            create_label(&[&handle]),
        ),
        (Action::built_in(ActionKind::Wait), create_label(&[&int_value])),
        (Action::built_in(ActionKind::Timeout), create_label(&[&Value::Null])),
        (Action::built_in(ActionKind::Internal), empty_label),
    ]);
    let actions = cases.iter().map(|(action, _)| action.clone()).unique().collect_vec();
    let labels = cases.into_iter().map(|(action, label)| Label {
        action: ActionId(actions.iter().position(|candidate| *candidate == action).unwrap() as u32),
        ..label
    });
    let labels = Arc::new(labels.collect_vec());
    let mut graph = Graph::new(Arc::new(actions), labels.clone());
    let flags = StateFlags { accepting: true, bound: true, silent: true, error: false };
    graph.push_state(
        flags,
        LabelId::range(labels.len()).map(|label| Step { label, target: StateId(1) }),
    );
    graph.push_state(StateFlags { error: true, ..StateFlags::default() }, []);
    (graph.initial, graph.names, graph.alternatives) =
        (vec![StateId(0)], vec!["\"a\"".into(), "b".into()], vec![0, 4]);
    graph
}

/// Builds a file in Spec Explorer's format from `rows` of `from to kind action result args…`.
fn build_spec_explorer_file(rows: &[&str]) -> String {
    let steps = rows.iter().map(|row| {
        let fields = row.split(' ').collect_vec();
        let (from, to): (u32, u32) = (fields[0].parse().unwrap(), fields[1].parse().unwrap());
        let result = fields.get(4).filter(|&&field| field != "-");
        serde_json::json!({"from": from, "to": to, "kind": fields[2], "action": fields[3], "args": fields.get(5..).unwrap_or(&[]), "result": result, "requirements": []})
    });
    let states = (0..10).rev().map(|id| {
        format!(r#"{{"id": {id}, "accepting": {}, "bound": false, "error": {}}}"#, id == 8, id == 9)
    });
    format!(
        "{{\"machine\": \"M\", \"initial\": [0], \"states\": [{}], \"steps\": [\n{}]}}",
        states.format(","),
        steps.format(",\n")
    )
}

#[test]
fn cordc_files_round_trip() {
    assert_round_trip(&build_exhaustive_graph());
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        assert_round_trip(
            &generate_random_graph(&mut rng, 6, 14, &["A", "B/0", "B/1", "B/_", "!E", "~"], true).1,
        );
    }
}

#[test]
fn returns_share_their_call_and_its_common_requirements() {
    let text = write_json(&parse_graph("0 B/0 1 R1 R2; 0 !E 1; 0 B/1 1 R1", &[1]));
    let file: serde_json::Value = serde_json::from_str(&text).unwrap();
    let steps = file["steps"].as_array().unwrap().iter();
    let steps = steps.map(|step| {
        ["from", "to", "kind", "result", "requirements"]
            .map(|key| step[key].to_string())
            .join(" ")
            .replace('"', "")
    });
    assert_eq!(
        steps.collect_vec(),
        ["0 2 call null [R1]", "2 1 return 0 [R2]", "2 1 return 1 []", "0 1 event null []"]
    );
}

#[test]
fn types_are_inferred_for_spec_explorer_values() {
    let text = build_spec_explorer_file(&[
        "0 1 call Lamp - Lamp#0 10F",
        "1 2 return Lamp - Lamp#0",
        r#"2 3 call Set - Lamp#0 Pt(x=1,tags={"b","a"},mode=DISK) [1,2]"#,
        "3 4 return Set True Lamp#0 {Bound{Lamp#0}}",
        "4 5 event Odd - 1",
        "5 8 event Odd - a@b",
    ]);
    let graph = json::read(&format!("\u{feff}{}", text.replace('\n', "\r\n")), &[]).unwrap();
    let expected = r#"newLamp(10.0)/Lamp#0 Lamp#0.Set(Pt(x=1,tags=Set<string>{"a","b"},mode=Pt_mode.DISK),Sequence<int>{1,2},outSet<Lamp>{Lamp#0})/true Odd("1") Odd("a@b")"#;
    assert_eq!(collect_accepting_traces(&graph), [expected]);
    assert_eq!(graph.labels[0].fresh, [Value::Handle("Lamp".into(), 0)]);
    assert_round_trip(&graph);
}

#[test]
fn declared_actions_determine_value_types() {
    let share = Type::Enum(create_enum_type("Share", &[("Pipe", 0, &[]), ("DISK", 1, &[])]));
    let declared = [Type::Bool, share]
        .map(|ty| create_action(ActionKind::Call, "Use", &[("share", ty, Mode::In)], Type::Double));
    let graph = json::read(
        &build_spec_explorer_file(&["0 1 call Use - DISK", "1 8 return Use 2"]),
        &declared,
    )
    .unwrap();
    assert_eq!(
        (&graph.actions[..], collect_accepting_traces(&graph)),
        (&declared[1..], vec!["Use(Share.DISK)/2.0".into()])
    );
    let error = json::read(
        &build_spec_explorer_file(&["0 1 call Use - Tape", "1 8 return Use 2"]),
        &declared,
    )
    .unwrap_err();
    assert_eq!(
        error.message,
        "in `steps[1]` at line 3: `Use` expects a value of type `Share`, but the file has `Tape`"
    );
}

#[test]
fn a_call_without_a_return_is_preserved() {
    let graph = json::read(
        &build_spec_explorer_file(&["0 9 call Get - 1", "0 1 call Get - 2", "1 8 return Get 5"]),
        &[],
    )
    .unwrap();
    let steps = graph
        .steps(graph.initial[0])
        .iter()
        .map(|step| (graph.format_label(step.label), graph.flags(step.target).error));
    assert_eq!(steps.collect_vec(), [("Get(1) / _".into(), true), ("Get(2) / 5".into(), false)]);
}

#[test]
fn invalid_files_report_the_error_and_its_location() {
    let valid_file = build_spec_explorer_file(&["0 8 event E"]);
    for (text, expected) in [
        (valid_file[..valid_file.len() - 9].to_string(), "the graph file is truncated at line 2"),
        ("[1]".into(), "invalid graph file"),
        (r#"{"version": 2, "graph": []}"#.into(), "the graph has version 2"),
        (valid_file.replace("[0]", "[]"), "no initial state"),
        (valid_file.replace("\"id\": 3", "\"id\": 4"), "`states[6]` repeats the id 4"),
        (
            build_spec_explorer_file(&["0 8 event E", "0 77 event E"]),
            "in `steps[1]` at line 3: unknown state 77",
        ),
        (build_spec_explorer_file(&["0 8 signal E"]), "unknown kind `signal`"),
        (build_spec_explorer_file(&["0 8 wait wait - -1"]), "non-negative"),
        (build_spec_explorer_file(&["9 8 event E"]), "starts in the error state 9"),
        (build_spec_explorer_file(&["0 1 call A", "1 8 return B"]), "the return of another action"),
        (build_spec_explorer_file(&["0 1 event A", "1 8 return A"]), "but is not a call"),
        (
            build_spec_explorer_file(&["0 1 call A", "1 8 return A", "1 8 event E"]),
            "between a call and its return",
        ),
    ] {
        let message = json::read(&text, &[]).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn mutated_files_never_panic() {
    let nested = format!("0 8 event E - {}", "[(".repeat(50_000));
    assert!(
        json::read(&build_spec_explorer_file(&[&nested, "0 8 event F - A(x=A(x=1))"]), &[]).is_ok()
    );
    let spec_explorer_file = build_spec_explorer_file(&[
        "0 1 call L - L#0 {1->[2F]}",
        "1 2 return L - L#0",
        "2 3 call S - L#0 P(x=Ok(1),m=A)",
        "3 8 return S (1,'c') L#0 M.N(1)",
    ]);
    let seeds = [write_json(&build_exhaustive_graph()), spec_explorer_file];
    let fragments = [
        "", "0", "1", "-1", "_", "null", "\\\"", "(", ")", "{", "}", ",", "|", "#", ".", "é",
        "this", "out", "void", "call", "return", "event", "wait",
    ];
    let (mut rng, mut loaded_count) = (Rng::with_seed(7), 0);
    for iteration in 0..1500 {
        let is_word = |character: char| character.is_alphanumeric();
        let characters = seeds[iteration % 2].chars().collect_vec();
        let tokens = characters.chunk_by(|&first, &second| is_word(first) && is_word(second));
        let mut tokens = tokens.map(String::from_iter).collect_vec();
        for _ in 0..rng.usize(1..3) {
            let index = rng.usize(..tokens.len());
            tokens[index] = if rng.bool() {
                fragments[rng.usize(..fragments.len())].into()
            } else {
                tokens[rng.usize(..tokens.len())].clone()
            };
        }
        if let Ok(graph) = json::read(&tokens.concat(), &[]) {
            graph.all_steps().iter().for_each(|step| drop(graph.format_label(step.label)));
            json::read(&write_json(&graph), &[])
                .unwrap_or_else(|error| panic!("{error}\n{}", tokens.concat()));
            loaded_count += 1;
        }
    }
    assert!(loaded_count > 50, "only {loaded_count} files were parsed successfully");
}

#[test]
#[ignore = "needs ../shared"]
fn every_saved_graph_loads() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/corpus/graphs");
    let list_entries = |path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        list_entries(std::path::PathBuf::from(directory)).flat_map(list_entries).collect_vec();
    assert_eq!(paths.len(), 28);
    for path in paths {
        let graph = json::read(&fs::read_to_string(&path).unwrap(), &[])
            .unwrap_or_else(|error| panic!("{path:?}: {error}"));
        assert_round_trip(&graph);
        let is_untyped = |value: &Value| matches!(value, Value::String(text) if text.contains(['(', '{', '[', '#']));
        assert!(
            !graph
                .labels
                .iter()
                .flat_map(|label| label.arguments.iter().chain([&label.result]))
                .any(is_untyped),
            "{path:?}"
        );
    }
}
