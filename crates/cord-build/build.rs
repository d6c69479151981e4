//! Embeds the crates that `cordc build` vendors.
//!
//! For each crate, `vendored/` has the symbolic links `NAME` to its `src` directory and `NAME.toml`
//! to its manifest. `cargo package` stores their content, so a packaged crate has the sources too.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("vendored");
    println!("cargo::rerun-if-changed={}", directory.display());
    let workspace = resolve_link(&directory.join("workspace.toml"))?;
    let mut code = format!("const WORKSPACE_MANIFEST: &str = include_str!({workspace:?});\n");
    code += "const CRATES: &[EmbeddedCrate] = &[\n";
    for name in list_file_names(&directory)?.iter().filter(|name| !name.contains('.')) {
        let manifest = resolve_link(&directory.join(format!("{name}.toml")))?;
        writeln!(code, "EmbeddedCrate {{ name: {name:?}, manifest: include_str!({manifest:?}),")?;
        code += "sources: &[\n";
        append_sources(&mut code, &resolve_link(&directory.join(name))?, "src")?;
        code += "] },\n";
    }
    code += "];\n";
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("embedded_crates.rs"), code)?)
}

/// Returns the path to read for `link`. Where Git creates no symbolic links, as is usual on
/// Windows, `link` is a file that contains the target path.
fn resolve_link(link: &Path) -> io::Result<PathBuf> {
    let text = if link.is_file() { fs::read_to_string(link)? } else { String::new() };
    let path = if text.starts_with("../") { link.with_file_name(text.trim()) } else { link.into() };
    println!("cargo::rerun-if-changed={}", path.display());
    Ok(path)
}

fn list_file_names(directory: &Path) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(directory)?;
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Appends a `(relative path, text)` tuple for each Rust file under `directory`.
fn append_sources(code: &mut String, directory: &Path, prefix: &str) -> io::Result<()> {
    for name in list_file_names(directory)? {
        let (path, relative_path) = (directory.join(&name), format!("{prefix}/{name}"));
        if path.is_dir() {
            append_sources(code, &path, &relative_path)?;
        } else if name.ends_with(".rs") {
            *code += &format!("({relative_path:?}, include_str!({path:?})),\n");
        }
    }
    Ok(())
}
