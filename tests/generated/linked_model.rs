//! Machines that are linked into a generated crate together with the evaluator.

use super::COUNTER;
use crate::support::Sandbox;

const SCRIPT: &str = r#"
config Main
{
    action long? Put(string key, long value);
    action long NextId();
    action int Sum(int depth);
    action event void Expired(string key);
}

model Entries
{
    Map<string, long> entries;
    long lastId;

    accepting entries.Count == 0;

    int Add(int depth) => depth == 0 ? 0 : depth + Add(depth - 1);

    rule long? Put(string key, long value)
    {
        var old = entries.GetValueOrDefault(key, null);
        entries[key] = value;
        return old;
    }
    rule long NextId() { choose long id where id > lastId; lastId = id; return id; }
    rule int Sum(int depth) => Add(depth);
    rule Expired(string key) { require entries.ContainsKey(key); entries.Remove(key); }
}

machine Store() : Main where EmbedModel = true, StackDepth = 5000 { construct model program }
"#;

const TEST: &str = r#"
use model_tests::generated::models::{Diagnostic, Value, load_store};

#[test]
fn the_model_judges_calls() -> Result<(), Diagnostic> {
    let mut model = load_store()?;
    let empty = model.find_initial_states()?.remove(0);
    let key = Value::String("any key".into());
    let arguments = [key.clone(), Value::Int(1 << 40)];
    assert!(model.apply_call(&empty, "Put", &arguments, &[], &Value::Int(0))?.is_empty());
    let filled = model.apply_call(&empty, "Put", &arguments, &[], &Value::Null)?.remove(0).target;
    assert!(model.format_state(&filled).contains("\"any key\" -> 1099511627776"));
    assert!(!model.is_accepting(&filled)?);
    assert!(model.apply_event(&empty, "Expired", &[key.clone()])?.is_empty());
    assert_eq!(model.apply_event(&filled, "Expired(string)", &[key])?[0].target, empty);

    let id = Value::Int(1 << 50);
    let issued = model.apply_call(&empty, "NextId", &[], &[], &id)?.remove(0).target;
    assert!(model.apply_call(&issued, "NextId", &[], &[], &id)?.is_empty());

    let mut sum = |depth| model.apply_call(&empty, "Sum", &[Value::Int(depth)], &[], &Value::Any);
    assert_eq!(sum(4000)?[0].label.result, Value::Int(8_002_000));
    let error = sum(-1).unwrap_err().to_string();
    assert!(error.contains("`StackDepth`") && error.contains("model.cord:17"), "{error}");
    assert!(model.apply_event(&empty, "Unknown", &[]).is_err());
    Ok(())
}
"#;

#[test]
fn a_test_applies_calls_to_the_vendored_evaluator() {
    let sandbox = Sandbox::with_script(SCRIPT);
    sandbox
        .run_cordc(&["build", "--out", "."])
        .assert_success()
        .assert_output_contains("Store: embedded");
    sandbox.run_cordc(&["build", "--out", ".", "--check"]).assert_success();
    sandbox.write("tests/model.rs", TEST);
    let run_test = || sandbox.run_cargo(".", &["test", "--test", "model"]);
    run_test().assert_success().assert_output_contains("1 passed").assert_output_lacks("warning");

    sandbox.replace_in_file("model.cord", "id > lastId", "id >= lastId");
    run_test().assert_exit_code(101).assert_output_contains("cordc build");
}

#[test]
fn only_an_embedded_model_enables_the_evaluator() {
    let sandbox = Sandbox::with_script(COUNTER);
    let has_evaluator = || {
        let tree =
            sandbox.create_cargo_command(".", &["tree", "--prefix", "none"]).output().unwrap();
        assert!(tree.status.success());
        String::from_utf8_lossy(&tree.stdout).contains("cord-eval v")
    };
    sandbox.run_cordc(&["build", "--out", "."]).assert_success();
    assert!(!has_evaluator());
    let build = sandbox.run_cordc(&["build", "--out", ".", "--set", "EmbedModel=true"]);
    build.assert_success().assert_output_contains("enabled the feature `eval`");
    assert!(has_evaluator());
}
