//! Generates `source_digests.rs`, which lets the runtime detect that the scripts have changed.
//!
//! It is the only generated file that depends on where the scripts are.

use std::collections::{BTreeMap, BTreeSet};

use indoc::formatdoc;
use itertools::Itertools;

/// The inputs of a build. Paths are relative to the package's directory and separated by `/`.
#[derive(Default)]
pub struct SourceRecord {
    /// The digest of each script and imported file.
    pub files: BTreeMap<String, u64>,
    /// The directories whose scripts were all read.
    pub directories: BTreeSet<String>,
}

pub fn generate_module(record: &SourceRecord) -> String {
    let format_file = |(path, digest)| format!("        ({path:?}, {digest:#018x}),\n");
    formatdoc! {"
        //! The files that the tests were generated from. The tests fail if one of them changes.

        use super::runtime::SourceDigests;

        pub(super) static SOURCES: SourceDigests = SourceDigests {{
            package_name: option_env!(\"CARGO_PKG_NAME\"),
            package_directory: option_env!(\"CARGO_MANIFEST_DIR\"),
            files: &[
        {files}    ],
            directories: &[{directories}],
            changes: std::sync::OnceLock::new(),
        }};
        ",
        files = record.files.iter().map(format_file).join(""),
        directories = record.directories.iter().map(|path| format!("{path:?}")).join(", "),
    }
}
