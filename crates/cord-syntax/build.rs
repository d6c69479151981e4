use std::path::{Path, PathBuf};
use std::{env, fs};

/// A link to `grammar/cord.lalrpop`. `cargo package` stores its content.
const GRAMMAR: &str = "src/parse/cord.lalrpop";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Where git makes no links, as is usual on Windows, the file holds the link's target.
    let text = fs::read_to_string(GRAMMAR)?;
    let grammar = match text.lines().count() {
        1 => Path::new("src/parse").join(text.trim()),
        _ => PathBuf::from(GRAMMAR),
    };
    println!("cargo::rerun-if-changed={}", grammar.display());
    lalrpop::Configuration::new().set_out_dir(env::var("OUT_DIR")?).process_file(grammar)
}
