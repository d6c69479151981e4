//! Generates the files outside the module `generated`: the manifest, the crate roots and the
//! adapter stub.

use cord_runtime::MINIMUM_RUST_VERSION;
use heck::ToKebabCase;
use indoc::{formatdoc, indoc};
use itertools::Itertools;

use super::interface::AdapterInterface;
use super::text::format_block;
use super::{FileOwner, Layout, OutputFile};

pub struct Package {
    pub name: String,
    /// Whether an enclosing workspace lists the crate as a member.
    pub is_member: bool,
}

impl Package {
    /// Derives a valid package name from `subject` that is unlikely to collide with the crate under
    /// test.
    pub fn from_subject(subject: &str, is_member: bool) -> Self {
        let mut name = subject
            .replace(|character: char| !character.is_ascii_alphanumeric(), "-")
            .to_kebab_case();
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name = format!("cord-{name}").to_kebab_case();
        }
        if !name.ends_with("tests") {
            name += "-tests";
        }
        Self { name, is_member }
    }
}

/// The crate root. rustfmt skips `generated`, because reformatting would make it stale.
const CRATE_ROOT: &str = indoc! {"
    //! Tests that cordc generated from a model. `adapter` connects them to the system.

    // A script's identifiers may trigger these lints, which only the crate root can allow.
    #![allow(confusable_idents, mixed_script_confusables, uncommon_codepoints)]

    pub mod adapter;
    #[rustfmt::skip]
    pub mod generated;
"};

pub fn generate_scaffold(interface: &AdapterInterface, layout: &Layout) -> Vec<OutputFile> {
    let create_user_file = |path: &str, text: String| OutputFile {
        path: path.into(),
        contents: text.into(),
        owner: FileOwner::User,
    };
    match layout {
        Layout::Crate(package) => vec![
            OutputFile::from_source("src/lib.rs", CRATE_ROOT),
            OutputFile::from_source("src/bin/serve.rs", &generate_serve_binary(package)),
            create_user_file("src/adapter.rs", generate_adapter_stub(interface)),
            create_user_file("Cargo.toml", generate_manifest(package)),
        ],
        Layout::TestTarget => {
            vec![
                create_user_file("adapter.rs", generate_adapter_stub(interface)),
                OutputFile::from_source("main.rs", CRATE_ROOT),
            ]
        }
        Layout::Included => vec![
            OutputFile::from_source("adapter.rs", &generate_adapter_stub(interface)),
            OutputFile::from_source(
                "generated.rs",
                "#[path = \"generated/mod.rs\"]\npub mod generated;\n",
            ),
        ],
    }
}

fn generate_manifest(Package { name, is_member }: &Package) -> String {
    let workspace = match is_member {
        true => String::new(),
        false => formatdoc! {r#"
            # Remove the next three tables to make the crate a member of a workspace.
            [workspace]

            # Sufficient for backtraces, and compiles about 25% faster. A debugger needs `true`.
            [profile.dev]
            debug = "line-tables-only"

            # With these, the runtime compiles a third faster. The last two name its vendored copy.
            [profile.dev.package]
            memchr.debug = false
            serde_core.debug = false
            serde_json.debug = false
            {name}-cord-model = {{ debug = false, debug-assertions = false, incremental = false }}
            {name}-cord-runtime = {{ debug = false, debug-assertions = false, incremental = false }}

        "#},
    };
    formatdoc! {r#"
        [package]
        name = "{name}"
        version = "0.0.0"
        edition = "2024"
        rust-version = "{MINIMUM_RUST_VERSION}"
        publish = false

        # Tells `cordc build` that this is the test crate for the scripts in this directory.
        [package.metadata.cordc]

        {workspace}# With these two settings, `cargo test` compiles the crate once.
        [lib]
        doctest = false

        [[bin]]
        name = "serve"
        test = false

        [dependencies]
    "#}
}

fn generate_serve_binary(package: &Package) -> String {
    formatdoc! {"
        //! The adapter as a process, for `cordc test`.

        fn main() -> std::process::ExitCode {{
            {}::generated::serve()
        }}
        ",
        package.name.replace('-', "_")
    }
}

fn generate_adapter_stub(interface: &AdapterInterface) -> String {
    let format_stub = |signature: &str| format!("{signature}\n    todo!()\n}}\n");
    let executor = interface.is_async.then_some("fn block_on<F: Future>(future: F) -> F::Output {");
    let start = "start(events: Events, test: &TestInfo) -> AdapterResult<Self> {";
    let start = format!("{} {start}", interface.get_fn_keyword());
    let lifecycle_methods = executor.into_iter().chain([&*start]).map(format_stub).join("\n");
    let handles = interface.types.iter_handles().map(|(_, ty)| {
        let bounds = interface.list_trait_bounds(ty).join(" + ");
        let bounds_clause = if bounds.is_empty() { bounds } else { format!(" that is `{bounds}`") };
        format!("// Any type{bounds_clause}.\ntype {} = u64;\n", interface.types.get(ty).name)
    });
    let calls =
        interface.calls.iter().map(|call| format_stub(&interface.format_signature(call, " {")));
    formatdoc! {"
        //! Connects the tests to the system. Edit this file: cordc does not overwrite it.

        // Remove this once the methods are implemented.
        #![allow(unused_variables)]

        use crate::generated::*;

        /// The system under test. Each test gets a new instance.
        pub struct System {{}}

        {}
        {}",
        format_block("impl Adapter for System", &lifecycle_methods),
        format_block("impl Actions for System", &handles.chain(calls).join("\n")),
    }
}
