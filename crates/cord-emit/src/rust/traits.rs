//! Generates `mod.rs`: the traits and types that an adapter uses.

use cord_model::Type;
use indoc::{formatdoc, indoc};
use itertools::Itertools;

use super::generate_include_bytes;
use super::interface::{AdapterInterface, AdapterMethod};
use super::text::{
    format_block, format_code_doc_comment, format_method_signature, format_tuple, indent_lines,
};
use super::types::HandleStyle;

const HEADER: &str = indoc! {"
    //! The traits that the adapter implements, and the tests that call it.

    // A script uses only some of these items, and it determines their names and signatures.
    #![allow(dead_code, unused_imports, missing_docs, unreachable_pub, private_interfaces)]
    #![allow(async_fn_in_trait, nonstandard_style, clippy::all, clippy::pedantic)]
    // Generated code is exempt from the style lints of the enclosing crate.
    #![allow(clippy::nursery, clippy::restriction, rust_2018_idioms)]
    #![allow(let_underscore_drop, unused_qualifications, unused_results, trivial_numeric_casts)]

    mod glue;
    mod source_digests;
    mod types;
"};

const EXPORTS: &str = indoc! {"
    pub use std::collections::{BTreeMap, BTreeSet};
    pub use std::future::Future;
    pub use std::time::Duration;

    use ::cord_runtime as runtime;
    pub use ::cord_runtime::{AdapterError, AdapterResult, TestInfo};
    pub use self::types::*;
    use super::adapter::System;
"};

pub fn generate_root_module(
    interface: &AdapterInterface,
    machines: &[String],
    has_models: bool,
    has_serve_function: bool,
) -> String {
    let machines = machines.iter().map(|name| format!("#[cfg(test)]\nmod {name};\n")).join("");
    let machines = machines + if has_models { "pub mod models;\n" } else { "" };
    let serve = formatdoc! {"
        /// Serves the adapter to `cordc test`, on standard input and output.
        pub fn serve() -> std::process::ExitCode {{
            source_digests::SOURCES.warn_if_stale();
            runtime::serve({}, glue::start)
        }}
        ",
        generate_include_bytes("actions.bin")
    };
    let (adapter, actions, events) = (
        generate_adapter_trait(interface),
        generate_actions_trait(interface),
        generate_events_struct(interface),
    );
    let version = format!("::cord_runtime::require_version!({:?});\n", cord_runtime::VERSION);
    let parts = [HEADER, &machines, &version, EXPORTS, &adapter, &actions, &events];
    parts.into_iter().chain(has_serve_function.then_some(&*serve)).join("\n")
}

fn generate_adapter_trait(interface: &AdapterInterface) -> String {
    let function = interface.get_fn_keyword();
    let (executor, sleep) = match interface.is_async {
        true => (
            indoc! {"
                /// Runs `future`, which spans a system's lifetime from `start` to `Drop`. Called once per system.
                fn block_on<F: Future>(future: F) -> F::Output;

            "},
            "runtime::sleep(duration).await",
        ),
        false => ("", "std::thread::sleep(duration)"),
    };
    let body = formatdoc! {"
        {executor}/// Creates a new system for a test. An error makes the test Inconclusive.
        {function} start(events: Events, test: &TestInfo) -> AdapterResult<Self>;

        /// Sleeps for `duration`. A system with a virtual clock advances the clock instead.
        {function} wait(&mut self, duration: Duration) {{
            {sleep};
        }}

        /// Whether no further event will occur before the next call. If so, tests do not wait for one.
        {function} settled(&mut self) -> bool {{
            false
        }}
    "};
    format_block(
        "/// The lifecycle of the system under test. Implement `Drop` for cleanup.\npub trait Adapter: Sized",
        &body,
    )
}

fn generate_actions_trait(interface: &AdapterInterface) -> String {
    let handles = interface.types.iter_handles().map(|(_, ty)| {
        let bounds = interface.list_trait_bounds(ty).join(" + ");
        let colon = if bounds.is_empty() { "" } else { ": " };
        let documentation = format_code_doc_comment(&format!("handle {ty}"));
        format!("{documentation}type {}{colon}{bounds};\n", interface.types.get(ty).name)
    });
    let calls = interface.calls.iter().map(|call| {
        format!(
            "{}{}\n",
            format_code_doc_comment(&call.format_declaration()),
            interface.format_signature(call, ";")
        )
    });
    let head =
        "/// The actions that tests call. An error or a panic fails the test.\npub trait Actions";
    format_block(head, &handles.chain(calls).join("\n"))
}

fn generate_events_struct(interface: &AdapterInterface) -> String {
    let methods = interface
        .events
        .iter()
        .map(|event| indent_lines(&generate_event_method(interface, event)) + "\n");
    formatdoc! {"
        /// Reports the system's events to the test. Clones can be used on any thread.
        #[derive(Clone)]
        pub struct Events(runtime::EventSender);

        impl Events {{
        {}    /// Ends the test with an error that occurred outside a call.
            pub fn fail(&self, reason: impl Into<AdapterError>) {{
                self.0.fail(reason);
            }}
        }}

        impl std::fmt::Debug for Events {{
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {{
                f.write_str(\"Events\")
            }}
        }}
        ",
        methods.collect::<String>()
    }
}

fn generate_event_method(interface: &AdapterInterface, event: &AdapterMethod) -> String {
    let (mut parameters, mut arguments) = (vec!["&self".to_owned()], Vec::new());
    for (name, input) in event.inputs.iter().zip(event.action.inputs()) {
        let ty = interface.types.format_type(&input.ty, HandleStyle::Concrete);
        let accepts_into = matches!(input.ty, Type::String | Type::Bytes);
        parameters.push(format!(
            "{name}: {}",
            if accepts_into { format!("impl Into<{ty}>") } else { ty }
        ));
        arguments.push(if accepts_into { format!("{name}.into()") } else { name.clone() });
    }
    format!(
        "{}{}\n    glue::raise_{}(&self.0, {});\n}}\n",
        format_code_doc_comment(&format!("event {}", event.format_declaration())),
        format_method_signature(&format!("pub fn {}", event.name), &parameters, "", " {"),
        event.id,
        format_tuple(arguments)
    )
}
