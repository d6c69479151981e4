//! The embedded suite, JSON and the wire: round trips, and damaged input.

use std::sync::Arc;
use std::time::Duration;

use cord_model::*;
use cord_runtime::json::{JsonObject, RawValue};
use cord_runtime::wire::{NumberedHandles, WireValue};
use cord_runtime::*;

use crate::support::{create_settings, parse_graph};

fn write_value(value: &Value, ty: &Type) -> String {
    let mut line = Vec::new();
    let value = WireValue { value, ty, handles: &NumberedHandles };
    json::write_line(&mut line, &|writer| writer.write_field("ok", &value));
    JsonObject::parse(str::from_utf8(&line).unwrap()).unwrap().get("ok").unwrap().get().into()
}

fn read_value(text: &str, ty: &Type) -> Option<Value> {
    wire::read_value(serde_json::from_str::<&RawValue>(text).unwrap(), ty, &mut NumberedHandles)
}

/// A type, a value of it, and that value on the wire.
fn create_samples() -> Vec<(Type, Value, &'static str)> {
    let member = |name: &str, fields| EnumMember { name: name.into(), number: -1, fields };
    let members = vec![
        member("Empty", vec![]),
        member("One", vec![Type::INT]),
        member("Two", vec![Type::INT, Type::Bool]),
    ];
    let declared = Arc::new(EnumType { name: "Recv".into(), members });
    let record =
        StructType { name: "Info".into(), fields: vec![("Id".into(), Type::Handle("Job".into()))] };
    let (int, recv) = (Arc::new(Type::INT), Type::Enum(declared.clone()));
    let one = || Value::Int(1);
    vec![
        (Type::Int(IntType::Long), Value::Int(-(1 << 53)), "-9007199254740992"),
        (Type::Int(IntType::ULong), Value::Int(u64::MAX.into()), r#""18446744073709551615""#),
        (Type::Float, Value::Real(Real(0.1_f32.into())), "0.1"),
        (Type::Double, Value::Real(Real(f64::NEG_INFINITY)), r#""-inf""#),
        (Type::Float, Value::Real(Real(7.038531e-26_f32.into())), "7.038531e-26"),
        (Type::Double, Value::Real(Real(0.9868181818181819)), "0.9868181818181819"),
        (Type::String, Value::String("\u{2028}é".into()), r#""\u2028é""#),
        (Type::Char, Value::Char('é'), r#""é""#),
        (Type::String, Value::String("a\"\\\n\u{1}😀".into()), r#""a\"\\\n\u0001😀""#),
        (Type::Bytes, Value::Bytes(vec![0, 255]), r#""00ff""#),
        (recv.clone(), Value::from_member(-1, "Empty", vec![]), r#""Empty""#),
        (recv.clone(), Value::from_member(-1, "One", vec![one()]), r#"{"One":1}"#),
        (
            recv,
            Value::from_member(-1, "Two", vec![one(), Value::Bool(true)]),
            r#"{"Two":[1,true]}"#,
        ),
        (Type::Flags(declared), Value::Flags(3), "3"),
        (
            Type::Struct(record.into()),
            Value::Fields(vec![Value::Handle("Job".into(), 4)]),
            r#"{"Id":4}"#,
        ),
        (
            Type::Tuple([Type::INT, Type::Nullable(int.clone())].into()),
            Value::Fields(vec![one(), Value::Null]),
            "[1,null]",
        ),
        (
            Type::Result(Type::Void.into(), int.clone()),
            Value::Ok(Value::Void.into()),
            r#"{"Ok":null}"#,
        ),
        (Type::Result(Type::Void.into(), int.clone()), Value::Err(one().into()), r#"{"Err":1}"#),
        (Type::Array(int.clone(), 1), Value::Sequence(vec![one()]), "[1]"),
        (Type::Sequence(int.clone()), Value::Sequence(vec![]), "[]"),
        (Type::Set(int.clone()), Value::Set(vec![one(), Value::Int(2)]), "[1,2]"),
        (Type::Map(int.clone(), int), Value::Map(vec![(one(), Value::Int(2))]), "[[1,2]]"),
    ]
}

fn create_suite() -> Suite {
    let mut specification = parse_graph("* A.-5/#0+#0!R>1; ~ E.x>0 B.0/_>2; !", &mut Vec::new());
    for (ty, value, _) in create_samples() {
        Arc::make_mut(&mut specification.actions)
            .push(Action { result: ty, ..Action::built_in(ActionKind::Wait) });
        let source = Some(SourceLine { file: "a.cord".into(), line: 300 });
        Arc::make_mut(&mut specification.labels)
            .push(Label { source, ..Label::new(ActionId(0), vec![value]) });
    }
    let mut words = Sequences {
        inputs: vec![LabelId(0), LabelId(2)],
        expects_refusals: true,
        ..Sequences::default()
    };
    words.push(&[], &[0, 1, 1]);
    words.push(&[0, 1, 1], &[0, 0]);
    Suite {
        subject: MachineMetadata {
            machine: "M".into(),
            configs: "C".into(),
            requirements: vec![("R".into(), "text".into())],
        },
        claim: vec!["A claim.".into()],
        settings: Settings {
            action_timeouts: vec![(ActionId(1), Duration::from_millis(20))],
            ..create_settings(&[
                ("Serial", "true"),
                ("OnTheFlyTimeout", "1500"),
                ("LeftoverEvents", "Fail"),
                ("KnownFailures", "Get crash 'full': reason"),
            ])
        },
        specification: Arc::new(specification),
        tests: Tests::Sequences(words),
    }
}

#[test]
fn suite_encoding_round_trips() {
    let mut suite = create_suite();
    assert_eq!(Suite::decode(&suite.encode()).unwrap(), suite);
    let second = suite.iter_tests(1..2).next();
    assert!(
        matches!(second, Some(TestCase::Word { inputs, .. }) if inputs == vec![Input::from_label(&*suite.specification, LabelId(0)); 2])
    );
    suite.tests = Tests::Plans(suite.specification.clone());
    assert_eq!(Suite::decode(&suite.encode()).unwrap(), suite);
}

#[test]
fn a_truncated_suite_is_rejected() {
    let bytes = create_suite().encode();
    assert!((0..bytes.len()).all(|length| Suite::decode(&bytes[..length]).is_err()));
}

#[test]
fn wire_values_match_the_serde_encoding() {
    for (ty, value, text) in create_samples() {
        assert_eq!(write_value(&value, &ty), text);
        assert_eq!(read_value(text, &ty), Some(value));
    }
    let read = |text, ty| read_value(text, &ty);
    assert_eq!(read(r#""\ud83d\ude00""#, Type::Char), Some(Value::Char('😀')));
    assert_eq!(read("256", Type::Int(IntType::Byte)), None);
    assert_eq!(read(r#""0""#, Type::Bytes), None);
    assert_eq!(read(r#""5""#, Type::INT), None);
}

#[test]
fn deep_json_does_not_overflow_the_stack() {
    let nested = "[".repeat(200_000) + &"]".repeat(200_000);
    assert!(Trace::from_json(&format!(r#"{{"version":1,"steps":{nested}}}"#)).is_err());
    assert_eq!(read_value(&nested, &Type::Sequence(Type::INT.into())), None);
}

/// Whatever is read must mean the same when it is written and read again.
#[test]
fn mutated_messages_and_traces_round_trip_or_are_rejected() {
    let trace = r#"{"version":1,"steps":[{"kind":"call","action":"A","args":["1"]},{"kind":"wait","action":"wait","args":["3"]}]}"#;
    let event = r#"{"event":"O","args":[1,-2.0],"signature":"O(int, int)"}"#;
    assert_eq!(Trace::from_json(trace).unwrap().replay.steps.len(), 2);
    let (samples, actions) = (create_samples(), crate::support::create_actions());
    let seeds: Vec<_> =
        samples.iter().map(|sample| sample.2).chain([trace, event, trace, event]).collect();
    let pieces = [
        "\"",
        "\\",
        "\\u",
        "\\ud800",
        "é",
        "[",
        "]",
        "{",
        "}",
        ",",
        ":",
        "-",
        "e",
        "9999999999",
        "null",
        "\n",
    ];
    let (mut random, mut parsed) = (Random(1), 0);
    for _ in 0..20_000 {
        let mut text: Vec<_> = seeds[random.next_below(seeds.len())].chars().collect();
        for _ in 0..1 + random.next_below(3) {
            let start = random.next_below(text.len() + 1);
            let end = text.len().min(start + random.next_below(3));
            text.splice(
                start..end,
                pieces.get(random.next_below(pieces.len() + 4)).unwrap_or(&"").chars(),
            );
        }
        let text = String::from_iter(text);
        let Ok(json) = serde_json::from_str::<&RawValue>(&text) else {
            assert!(Trace::from_json(&text).is_err());
            continue;
        };
        parsed += 1;
        assert_eq!(Trace::from_json(&text).is_ok(), Trace::from_json(json.get()).is_ok());
        let message = json::parse_object(json).unwrap_or_default();
        if let Ok((action, arguments)) =
            wire::read_invocation("event", &actions, &message, &mut NumberedHandles)
        {
            assert_eq!(arguments.len(), actions[action.0 as usize].parameters.len());
        }
        for (ty, ..) in &samples {
            if let Some(value) = read_value(&text, ty) {
                assert_eq!(read_value(&write_value(&value, ty), ty), Some(value), "{text}");
            }
        }
    }
    assert!(parsed > 2_000, "only {parsed} inputs got past the parser");
}
