//! Fuzzes the message parser with mutated lines.

use std::sync::Arc;

use cord_model::{
    Action, ActionKind, EnumMember, EnumType, IntType, Mode, Parameter, StructType, Type,
};
use cord_runtime::Random;
use cord_runtime::json::{RawValue, write_line};
use cord_runtime::wire::{HandleCodec, write_invocation};

use super::{EXCERPT_LENGTH, HandleTable, Message};

const ITERATION_COUNT: usize = 60_000;

const LINES: [&str; 6] = [
    r#"{"event":"Seen","args":[{"id":1,"at":[2]},"00ff",{"Two":[-1,"é"]},[[1,[0.5,null]]]]}"#,
    r#"{"event":"Seen","signature":null,"args":["h","","None",[]]}"#,
    r#"{"ok":{"Ok":{"job_id":7,"Sizes":["18446744073709551615",0]}},"out":[[1,2]],"settled":true}"#,
    r#"{"ok":{"Err":"None"},"out":[[]],"error":null}"#,
    r#"{"error":"a \"b\"\n\ud83d\ude00","unasked":true}"#,
    r#"{"refused":true}"#,
];

const FRAGMENTS: [&[u8]; 20] = [
    b"",
    b"\"",
    b"\\",
    b"\\u",
    b"\\ud800",
    b"\\u001b",
    b"\xff",
    b"\xc3",
    b"\0",
    b"\r",
    b"[",
    b"]",
    b"{}",
    b",",
    b":",
    b"-",
    b"1e999",
    b"99999999999999999999",
    b"null",
    b"0",
];

/// Returns an event and a call that together use most kinds of type.
fn create_actions() -> [Action; 2] {
    let member = |name: &str, fields| EnumMember { name: name.into(), number: 0, fields };
    let members = vec![member("None", vec![]), member("Two", vec![Type::INT, Type::Char])];
    let choice = Type::Enum(Arc::new(EnumType { name: "Choice".into(), members }));
    let job = Type::Handle("Job".into());
    let sizes = Type::Array(Type::Int(IntType::ULong).into(), 2);
    let fields = vec![("JobId".into(), job.clone()), ("Sizes".into(), sizes)];
    let record = Type::Struct(StructType { name: "Record".into(), fields }.into());
    let pair = Type::Tuple([Type::Float, Type::Nullable(Type::Bool.into())].into());
    let map = Type::Map(Type::INT.into(), pair.into());
    let action = |kind, name: &str, mode, types: Vec<Type>, result| {
        let parameter = |ty| Parameter { name: "value".into(), ty, mode };
        let parameters = types.into_iter().map(parameter).collect();
        Action {
            kind,
            qualifier: "".into(),
            name: name.into(),
            parameters,
            result,
            ordered_by: None,
        }
    };
    let seen = vec![job, Type::Bytes, choice.clone(), map];
    let result = Type::Result(record.into(), choice.into());
    [
        action(ActionKind::Event, "Seen", Mode::In, seen, Type::Void),
        action(ActionKind::Call, "Ask", Mode::Out, vec![Type::Set(Type::INT.into())], result),
    ]
}

fn generate_mutated_line(random: &mut Random) -> Vec<u8> {
    let mut line = LINES[random.next_below(LINES.len())].as_bytes().to_vec();
    for _ in 0..random.next_below(3) {
        let start = random.next_below(line.len() + 1);
        let end = line.len().min(start + random.next_below(4));
        let fragment = match random.next_below(4) {
            0 => line[random.next_below(start + 1)..start].to_vec(),
            _ => FRAGMENTS[random.next_below(FRAGMENTS.len())].to_vec(),
        };
        line.splice(start..end, fragment);
    }
    line
}

#[test]
fn mutated_line_parses_or_gives_a_short_single_line_error() {
    let (actions, mut random) = (create_actions(), Random(1));
    let (mut event_count, mut response_count, mut error_count) = (0, 0, 0);
    for _ in 0..ITERATION_COUNT {
        let (line, handles) = (generate_mutated_line(&mut random), &mut HandleTable::default());
        let line_text = String::from_utf8_lossy(&line);
        let error_message = match Message::read(&line, &actions, handles) {
            Ok(Message::Event(action, arguments)) => {
                let mut written = Vec::new();
                write_line(&mut written, &|writer| {
                    write_invocation(writer, "event", &actions, action, &arguments, handles);
                });
                let reparsed = Message::read(&written, &actions, handles);
                assert!(
                    matches!(reparsed, Ok(Message::Event(_, parsed)) if parsed == arguments),
                    "{line_text}"
                );
                event_count += 1;
                continue;
            }
            Ok(Message::Reply(Ok(reply))) => match reply.decode_response(&actions[1], handles) {
                Ok(answer) => {
                    assert_eq!(answer.outputs.len(), 1, "{line_text}");
                    response_count += 1;
                    continue;
                }
                Err(error) => error.text().to_string(),
            },
            Ok(Message::Blank | Message::Unsolicited(_) | Message::Reply(Err(_))) => continue,
            Err(message) => message,
        };
        assert!(!error_message.contains(char::is_control), "{error_message:?}");
        assert!(error_message.chars().count() < 3 * EXCERPT_LENGTH, "{error_message}");
        error_count += 1;
    }
    assert!(
        event_count.min(response_count).min(error_count) > ITERATION_COUNT / 10,
        "{event_count}, {response_count}, {error_count}"
    );
}

#[test]
fn handles_are_equal_as_json_and_keep_every_digit() {
    let mut handles = HandleTable::default();
    let mut decode = |text: &str| handles.decode(&RawValue::from_string(text.into()).unwrap());
    assert_eq!(decode(r#"{"a":[1, "é"],"b":2}"#), Some(0));
    assert_eq!(decode(r#"{ "b":2, "a":[1,"\u00e9"] }"#), Some(0));
    assert_eq!(decode("340282366920938463463374607431768211454"), Some(1));
    assert_eq!(decode("340282366920938463463374607431768211455"), Some(2));
    assert_eq!(decode(&("[".repeat(100_000) + &"]".repeat(100_000))), Some(3));
    assert_eq!(decode("null"), None);
    assert_eq!(handles.get_json(2).unwrap().get(), "340282366920938463463374607431768211455");
}
