//! Adds the dependency on `cord-runtime` to the crate that contains the tests.

use std::path::{Path, PathBuf};

use cord_model::Diagnostic;
use toml_edit::{DocumentMut, InlineTable, Item, TableLike};

use crate::manifest;
use crate::vendor::{self, RUNTIME, VENDOR_DIRECTORY};

/// The dependency tables that a library can use. A new dependency goes into the first.
pub const LIBRARY_TABLES: &[&str] = &["dependencies"];
/// The dependency tables that an integration test can use.
pub const TEST_TABLES: &[&str] = &["dev-dependencies", "dependencies"];

const EVALUATOR_FEATURE: &str = "eval";

/// The manifest edit and vendored copy that a crate needs in order to link the runtime.
pub struct RuntimeDependency {
    /// The manifest's new text and a description of the change, if it must change.
    pub edit: Option<(String, String)>,
    /// The directory of the vendored copy. A copy there is removed if `package_prefix` is `None`.
    pub vendor_directory: PathBuf,
    pub package_prefix: Option<String>,
}

impl RuntimeDependency {
    /// Plans the dependency in one of `tables`. `text` is the manifest of the crate in `root`.
    pub fn from_manifest(
        root: &Path,
        text: &str,
        tables: &[&str],
        needs_evaluator: bool,
    ) -> Result<Self, Diagnostic> {
        let path = root.join("Cargo.toml");
        let mut document = manifest::parse_manifest(&path, text)?;
        let package = document.get("package").and_then(|package| package.get("name")?.as_str());
        let own_package = format!("{}-{RUNTIME}", package.unwrap_or("tests"));
        let inherited = manifest::find_workspace(root, &document).and_then(|(root, manifest)| {
            Some((root, manifest.get("workspace")?.get("dependencies")?.get(RUNTIME)?.clone()))
        });

        let old_package = find_entry(&mut document, tables)
            .and_then(|entry| Some(entry.get("package")?.as_str()?.to_owned()));
        let mut change = None;
        if find_entry(&mut document, tables).is_none() {
            let entry = match inherited {
                Some(_) => InlineTable::from_iter([("workspace", true)]),
                None => InlineTable::from_iter([
                    ("path", format!("{VENDOR_DIRECTORY}/{RUNTIME}")),
                    ("package", own_package.clone()),
                ]),
            };
            add_entry(&mut document, tables[0], entry).ok_or_else(|| {
                Diagnostic::new(format!("`{}` in `{}` is not a table", tables[0], path.display()))
            })?;
            change = Some(format!("added `{RUNTIME}` to `[{}]`", tables[0]));
        }

        let mut dependency = Self {
            edit: None,
            vendor_directory: root.join(VENDOR_DIRECTORY),
            package_prefix: None,
        };
        match (find_entry(&mut document, tables), &inherited) {
            (Some(entry), Some((workspace_root, inherited)))
                if entry.get("workspace").is_some() =>
            {
                dependency.record_vendored_copy(workspace_root, inherited);
            }
            (Some(entry), _) => {
                change = change.or(correct_package_name(entry, &own_package));
                dependency.record_vendored_copy(root, entry);
            }
            (None, _) => {}
        }
        let old_prefix = old_package.as_ref().and_then(|package| package.strip_suffix(RUNTIME));
        if let Some(old_prefix) = old_prefix.filter(|_| change.is_some()) {
            rename_profile_overrides(
                &mut document,
                old_prefix,
                dependency.package_prefix.as_deref(),
            );
        }
        if needs_evaluator && find_entry(&mut document, tables).and_then(enable_evaluator).is_some()
        {
            change = change
                .or(Some(format!("enabled the feature `{EVALUATOR_FEATURE}` of `{RUNTIME}`")));
        }
        dependency.edit = change.map(|change| {
            (format_manifest(&document, text), format!("{change} in `{}`", path.display()))
        });
        Ok(dependency)
    }

    /// Records the vendored copy that `entry` names, if any. Its path is relative to `base`.
    fn record_vendored_copy(&mut self, base: &Path, entry: &Item) {
        let Some(directory) = get_vendor_directory(entry) else { return };
        self.vendor_directory = base.join(directory);
        let package = entry.get("package").and_then(Item::as_str).unwrap_or(RUNTIME);
        self.package_prefix = Some(package.strip_suffix(RUNTIME).unwrap_or_default().into());
    }
}

/// Whether an integration test of the crate with this manifest can use the runtime.
pub fn is_declared(manifest: &mut DocumentMut) -> bool {
    find_entry(manifest, TEST_TABLES).is_some()
}

/// Finds the runtime's entry in one of `tables`, including their platform-specific variants.
fn find_entry<'a>(manifest: &'a mut DocumentMut, tables: &[&str]) -> Option<&'a mut Item> {
    let iterate_entries = |item: &'a mut Item| {
        item.as_table_like_mut().into_iter().flat_map(|table| table.iter_mut())
    };
    let mut candidates = Vec::new();
    for (key, item) in manifest.iter_mut() {
        match key.get() {
            "target" => candidates
                .extend(iterate_entries(item).flat_map(|(_, tables)| iterate_entries(tables))),
            _ => candidates.push((key, item)),
        }
    }
    let usable = candidates.into_iter().filter(|(key, _)| tables.contains(&key.get()));
    let mut entries = usable.flat_map(|(_, table)| iterate_entries(table));
    entries.find(|(key, _)| key.replace('_', "-") == RUNTIME).map(|(_, entry)| entry)
}

/// Like `cargo add`, this keeps a sorted table sorted. `None` if `table_name` is not a table.
fn add_entry(manifest: &mut DocumentMut, table_name: &str, entry: InlineTable) -> Option<()> {
    let table = manifest[table_name].or_insert(toml_edit::table()).as_table_like_mut()?;
    let is_sorted = table.get_values().iter().map(|(keys, _)| keys[0].get()).is_sorted();
    table.insert(RUNTIME, toml_edit::value(entry));
    if is_sorted {
        table.sort_values();
    }
    Some(())
}

/// Adds the feature to `entry`; `None` if nothing changes. It is never removed, as another target of
/// the crate may need it.
fn enable_evaluator(entry: &mut Item) -> Option<()> {
    if let Some(version) = entry.as_value_mut().filter(|value| value.is_str()) {
        let table = InlineTable::from_iter([("version", version.as_str()?)]);
        let decor = std::mem::replace(version, table.into()).decor().clone();
        *version.decor_mut() = decor;
    }
    let table = entry.as_table_like_mut()?;
    if !table.contains_key("features") {
        table.insert("features", toml_edit::value(toml_edit::Array::new()));
    }
    let features = table.get_mut("features")?.as_array_mut()?;
    if features.iter().any(|feature| feature.as_str() == Some(EVALUATOR_FEATURE)) {
        return None;
    }
    features.push(EVALUATOR_FEATURE);
    entry.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
    Some(())
}

/// Returns the directory of the vendored copy that `entry` points into.
fn get_vendor_directory(entry: &Item) -> Option<PathBuf> {
    let path = manifest::normalize_path(entry.get("path")?.as_str()?);
    let is_vendored = path.ends_with(Path::new(VENDOR_DIRECTORY).join(RUNTIME));
    path.parent().filter(|_| is_vendored).map(Path::to_owned)
}

/// Updates the key `package` after the crate was renamed or the entry was given another source.
/// Returns a description of the change.
fn correct_package_name(entry: &mut Item, own_package: &str) -> Option<String> {
    let directory = get_vendor_directory(entry);
    let package = entry.get("package")?.as_str()?.to_owned();
    let entry: &mut dyn TableLike = entry.as_table_like_mut()?;
    match directory {
        Some(directory) if directory == Path::new(VENDOR_DIRECTORY) && package != own_package => {
            let name = entry.get_mut("package")?.as_value_mut()?;
            let decor = std::mem::replace(name, own_package.into()).decor().clone();
            *name.decor_mut() = decor;
            Some(format!("renamed the vendored package to `{own_package}`"))
        }
        None if package == own_package => {
            entry.remove("package");
            entry.fmt();
            Some(format!("removed the vendored package's name from `{RUNTIME}`"))
        }
        _ => None,
    }
}

/// Gives the vendored packages in `[profile.dev.package]` their new prefix, or removes them.
fn rename_profile_overrides(
    manifest: &mut DocumentMut,
    old_prefix: &str,
    new_prefix: Option<&str>,
) {
    let path = ["profile", "dev", "package"];
    let overrides =
        path.iter().try_fold(manifest.as_table_mut() as &mut dyn TableLike, |table, key| {
            table.get_mut(key)?.as_table_like_mut()
        });
    let Some(overrides) = overrides else { return };
    for name in vendor::list_crate_names() {
        let settings = overrides.remove(&format!("{old_prefix}{name}"));
        if let Some((settings, new_prefix)) = settings.zip(new_prefix) {
            overrides.insert(&format!("{new_prefix}{name}"), settings);
        }
    }
}

/// Prints `manifest` with the byte order mark and the line endings of `original`.
fn format_manifest(manifest: &DocumentMut, original: &str) -> String {
    let mut text = manifest.to_string();
    if original.split('\n').next().is_some_and(|line| line.ends_with('\r')) {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if original.starts_with('\u{feff}') && !text.starts_with('\u{feff}') {
        text.insert(0, '\u{feff}');
    }
    text
}
