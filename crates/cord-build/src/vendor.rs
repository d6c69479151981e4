//! The vendored copy of `cord-runtime` and of the other cordc crates that it depends on.
//!
//! Cargo makes a path dependency a member of the enclosing workspace. So the copy's package names
//! start with the name of the crate that owns it, which keeps them unique if a workspace has two
//! copies, and the copy opts out of the workspace's tests, lints and formatting.

use cord_emit::rust::OutputFile;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

pub const VENDOR_DIRECTORY: &str = "cord-vendor";
pub const RUNTIME: &str = "cord-runtime";

struct EmbeddedCrate {
    name: &'static str,
    manifest: &'static str,
    /// The path and text of each source file.
    sources: &'static [(&'static str, &'static str)],
}

include!(concat!(env!("OUT_DIR"), "/embedded_crates.rs"));

/// `--all-targets` overrides `test = false`, and command-line lint levels apply to all members.
const CRATE_ATTRIBUTES: &str = "\
#![cfg(not(test))]
#![allow(warnings, unused, missing_docs, missing_debug_implementations, unreachable_pub)]
#![allow(rust_2018_idioms, unused_qualifications, unused_results, let_underscore_drop)]
#![allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction, clippy::cargo)]
";

/// Returns the files of the copy, relative to its directory. `prefix` starts each package name.
pub fn create_files(prefix: &str) -> Vec<OutputFile> {
    let mut files = vec![
        // A checkout that converted line endings would make the copy stale.
        OutputFile::with_marker(".gitattributes", "#", b"* -text linguist-vendored\n"),
        OutputFile::with_marker("rustfmt.toml", "#", b"disable_all_formatting = true\n"),
    ];
    let workspace = parse_embedded(WORKSPACE_MANIFEST);
    for EmbeddedCrate { name, manifest, sources } in CRATES {
        for (path, text) in *sources {
            let attributes = if *path == "src/lib.rs" { CRATE_ATTRIBUTES } else { "" };
            let text = attributes.to_owned() + &text.replace("\r\n", "\n");
            files.push(OutputFile::from_source(&format!("{name}/{path}"), &text));
        }
        let text = create_manifest(&parse_embedded(manifest), &workspace["workspace"], prefix);
        files.push(OutputFile::with_marker(&format!("{name}/Cargo.toml"), "#", text.as_bytes()));
    }
    files
}

pub fn list_crate_names() -> impl Iterator<Item = &'static str> {
    CRATES.iter().map(|embedded| embedded.name)
}

fn parse_embedded(manifest: &str) -> DocumentMut {
    manifest.parse().expect("cargo has parsed this manifest")
}

/// Creates a manifest for the library of `original` that inherits nothing from `workspace`.
fn create_manifest(original: &DocumentMut, workspace: &Item, prefix: &str) -> String {
    let mut manifest = DocumentMut::new();
    let package = manifest["package"].or_insert(toml_edit::table());
    for (key, item) in iterate_entries(&original["package"]) {
        let is_inherited = item.get("workspace").is_some();
        package[key] = if is_inherited { &workspace["package"][key] } else { item }.clone();
    }
    package["name"] = value(format!("{prefix}{}", package["name"].as_str().unwrap_or_default()));
    package["publish"] = value(false);
    let targets = ["test", "doctest", "bench", "doc"].map(|key| (key, false));
    manifest["lib"] = Item::Table(Table::from_iter(targets));
    if let Some(features) = original.get("features") {
        let features = iterate_entries(features).map(|(name, list)| (name, list.clone()));
        manifest["features"] = Item::Table(features.collect());
    }
    let resolve_table = |table: &Item| {
        let entries = iterate_entries(table);
        let resolve_entry =
            |(name, entry)| (name, resolve_dependency(name, entry, workspace, prefix));
        Item::Table(entries.map(resolve_entry).collect())
    };
    manifest["dependencies"] = resolve_table(&original["dependencies"]);
    for (platform, tables) in original.get("target").into_iter().flat_map(iterate_entries) {
        let Some(dependencies) = tables.get("dependencies") else { continue };
        let parent = manifest["target"].or_insert(create_implicit_table());
        parent[platform].or_insert(create_implicit_table())["dependencies"] =
            resolve_table(dependencies);
    }
    format!("\n{manifest}")
}

/// Merges `entry` with the workspace's declaration, and redirects path dependencies to the copy.
fn resolve_dependency(name: &str, entry: &Item, workspace: &Item, prefix: &str) -> InlineTable {
    let mut dependency = InlineTable::new();
    let inherited = entry.get("workspace").map(|_| &workspace["dependencies"][name]);
    for declaration in inherited.into_iter().chain([entry]) {
        if let Some(version) = declaration.as_str() {
            dependency.insert("version", version.into());
        }
        for (key, item) in iterate_entries(declaration) {
            match (dependency.get_mut(key), item.as_value()) {
                (Some(Value::Array(list)), Some(Value::Array(additions))) => {
                    list.extend(additions.clone())
                }
                (_, Some(value)) if key != "workspace" => _ = dependency.insert(key, value.clone()),
                _ => {}
            }
        }
    }
    if dependency.contains_key("path") {
        dependency.remove("version");
        dependency.insert("path", format!("../{name}").into());
        dependency.insert("package", format!("{prefix}{name}").into());
    }
    dependency.fmt();
    dependency
}

fn iterate_entries(table: &Item) -> impl Iterator<Item = (&str, &Item)> {
    table.as_table_like().into_iter().flat_map(TableLike::iter)
}

fn create_implicit_table() -> Item {
    let mut table = Table::new();
    table.set_implicit(true);
    Item::Table(table)
}
