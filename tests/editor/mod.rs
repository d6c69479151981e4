//! Tests of the language server over its protocol, and of the editor integrations.

mod background_exploration;
mod client;
mod diagnostics;
mod editors;
mod requests;
#[path = "../../crates/cord-syntax/tests/syntax/token_mutations.rs"]
mod token_mutations;

const NO_DIAGNOSTICS: [serde_json::Value; 0] = [];

const CONFIG: &str = r#"
/// How many fit.
const int Most = 2;
enum Mode { Read, Write }
struct Pair { int Left; Map<int, int> Right; }
requirement Fits = "No more than fit";

config Main
{
    /// Stores one more.
    action void Store.Put(int key) where key in {1..Most};
    action int Store.Size();
    switch StateBound = 1000;
}
"#;

const MODEL: &str = r#"
model Store
{
    Set<int> keys;

    rule Put(int key) { keys.Add(key); }
    rule int Size() { return keys.Count; }
}

machine Whole() : Main { construct model program from Main }

machine Suite() : Main
{
    construct test cases where Strategy = "ShortTests" for (Put(1); Size) || Whole
}
"#;

/// Starts a server with `model.cord` open and `config.cord` on disk in the same directory.
fn start_editor() -> client::Editor {
    let sandbox = crate::support::Sandbox::with_script(MODEL);
    sandbox.write("config.cord", CONFIG);
    let mut editor = client::Editor::start(sandbox, "utf-16");
    editor.open_document("model.cord", MODEL);
    editor
}
