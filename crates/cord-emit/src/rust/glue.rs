//! Generates `glue.rs`, which exposes the user's typed adapter to the runtime as a system of
//! untyped values.

use cord_model::{ActionId, ActionKind, Mode, Type};
use indoc::{formatdoc, indoc};
use itertools::Itertools;

use super::conversions::{self, generate_field_writes, generate_input_read, generate_write};
use super::interface::{AdapterInterface, AdapterMethod, format_single_or_tuple};
use super::text::{format_block, format_tuple, generate_numbered_names, indent_lines};
use super::types::HandleStyle;

const HEADER: &str = indoc! {"
    //! Exposes the typed adapter to the runtime as a system of untyped values.

    #![allow(unused_variables, unused_mut, unreachable_code, unreachable_patterns)]

    use std::any::Any;
    use std::collections::{BTreeMap, BTreeSet};
    use std::future::Future;
    use std::time::Duration;

    use super::runtime::convert::*;
    use super::runtime::{self, ActionId, Answer, EventSender, Handles, Value};
    use super::{Actions, Adapter, AdapterError, AdapterResult, Events, System, TestInfo, types};
"};

pub fn generate_module(interface: &AdapterInterface) -> String {
    let events = interface.events.iter().map(|event| generate_raise_function(interface, event));
    let functions = events.chain(conversions::generate_functions(&interface.types));
    [HEADER.into(), generate_glue_struct(interface)].into_iter().chain(functions).join("\n")
}

/// Generates the struct that owns the system and its handles, and its runtime trait implementation.
fn generate_glue_struct(interface: &AdapterInterface) -> String {
    let (types, function) = (&interface.types, interface.get_fn_keyword());
    let await_suffix = if interface.is_async { ".await" } else { "" };
    let per_handle = |format_line: &dyn Fn(usize, &Type) -> String| {
        types.iter_handles().map(|(index, ty)| format_line(index, ty) + "\n").collect::<String>()
    };
    let fields = per_handle(&|index, _| {
        format!(
            "handles_{index}: Handles<{}>,",
            types.format_handle_type(index, HandleStyle::Concrete)
        )
    });
    let initializers =
        per_handle(&|index, ty| format!("handles_{index}: Handles::new({:?}),", ty.to_string()));
    let descriptions = per_handle(&|index, _| {
        format!(
            "if let Some(object) = self.handles_{index}.get(handle) {{\n    return (&Probe(object)).text();\n}}"
        )
    });
    let construction = format!(
        "let system = <System as Adapter>::start(Events(events), test){await_suffix}?;\nlet glue = {};\n",
        format_block("Glue", &(initializers + "system,")).trim_end()
    );
    let start_signature = "start(events: EventSender, test: &TestInfo) -> AdapterResult";
    let (start_body, trait_name, async_methods) = match interface.is_async {
        false => (construction + "Ok(Box::new(glue))", "System", String::new()),
        true => (
            "runtime::start_async::<Glue>(events, test)".into(),
            "AsyncSystem",
            formatdoc! {"
                fn block_on(future: impl Future<Output = ()>) {{
                    <System as Adapter>::block_on(future);
                }}

                {}
                ",
                format_block(&format!("async fn {start_signature}<Self>"), &(construction + "Ok(glue)"))
            },
        ),
    };
    let fallback_arm =
        "_ => Err(AdapterError::inconclusive(\"the adapter was built without this action\")),";
    let calls = interface
        .calls
        .iter()
        .map(|method| generate_call_arm(interface, method, await_suffix))
        .join("")
        + fallback_arm;
    let packed_events =
        interface.events.iter().filter(|event| has_handle_arguments(interface, event));
    let unpacked =
        packed_events.map(|event| generate_unpack_arm(interface, event)).join("") + fallback_arm;
    let methods = formatdoc! {"
        {async_methods}{function} call(&mut self, action: ActionId, arguments: &[Value]) -> AdapterResult<Answer> {{
        {calls}}}

        {function} wait(&mut self, duration: Duration) -> AdapterResult<()> {{
            Adapter::wait(&mut self.system, duration){await_suffix};
            Ok(())
        }}

        {function} settled(&mut self) -> bool {{
            Adapter::settled(&mut self.system){await_suffix}
        }}

        fn unpack(&mut self, event: ActionId, packed: Box<dyn Any + Send>) -> AdapterResult<Vec<Value>> {{
        {unpacked}}}

        fn describe(&self, handle: &Value) -> Option<String> {{
        {descriptions}    None
        }}
        ",
        calls = indent_lines(&format_block("match (action.0, arguments)", &calls)),
        unpacked = indent_lines(&format_block("match event.0", &unpacked)),
        descriptions = indent_lines(&descriptions),
    };
    [
        format_block(&format!("pub fn {start_signature}<Box<dyn runtime::System>>"), &start_body),
        format_block(
            "/// Handles are dropped before their system.\nstruct Glue",
            &(fields + "system: System,"),
        ),
        format_block(&format!("impl runtime::{trait_name} for Glue"), &methods),
    ]
    .join("\n")
}

/// Generates the match arm that converts the arguments of `call`, invokes it and converts its
/// results.
fn generate_call_arm(
    interface: &AdapterInterface,
    call: &AdapterMethod,
    await_suffix: &str,
) -> String {
    let types = &interface.types;
    let inputs = call
        .action
        .inputs()
        .zip(generate_numbered_names("argument", call.inputs.len()))
        .collect_vec();
    let (mut before, mut after) = (String::new(), String::new());
    for (n, ty) in types.iter_handles() {
        let borrowed =
            inputs.iter().filter(|(input, _)| input.mode != Mode::Move && input.ty.contains(ty));
        let borrowed = borrowed.map(|(_, name)| name).join(", ");
        if !borrowed.is_empty() {
            let copy = if interface.get_handle_usage(ty).needs_clone {
                "Some(Clone::clone)"
            } else {
                "None"
            };
            let name = ty.to_string();
            before += &formatdoc! {"
                let mut loans_{n} = Loans::new(&mut self.handles_{n}, {name:?}, &[{borrowed}], {copy})?;
                let mut lend_{n} = loans_{n}.lender();
            "};
            after += &format!("drop(lend_{n});\nloans_{n}.put_back(&mut self.handles_{n});\n");
        }
    }
    for (input, name) in &inputs {
        for n in types.find_handle_indexes([&input.ty]) {
            before += &match input.mode {
                Mode::Move => {
                    format!("let read_{n} = &mut |value: &Value| self.handles_{n}.take(value);\n")
                }
                _ => format!("let read_{n} = &mut lend_{n};\n"),
            };
        }
        before += &format!("let {name} = {}?;\n", generate_input_read(types, &input.ty, name));
    }
    let arguments = inputs.iter().map(|(_, name)| name).join(", ");
    let receiver = if arguments.is_empty() { "&mut self.system" } else { "&mut self.system, " };
    let (mut answers, outputs) =
        generate_field_writes(types, call.action.outputs().map(|output| &output.ty));
    if call.action.result != Type::Void {
        answers.insert(0, "result".into());
    }
    let body = formatdoc! {"
        {before}let returned = Actions::{name}({receiver}{arguments}){await_suffix};
        {after}let {answers} = returned?;
        {writers}Ok(Answer {{ result: {result}, outputs: {outputs} }})",
        name = call.name,
        answers = format_single_or_tuple(answers),
        writers = generate_handle_writers(interface, call, call.list_return_types()),
        result = generate_write(types, &call.action.result, "result"),
    };
    format_block(&format!("({}, [{arguments}]) =>", call.id), &body)
}

/// Generates the closures that store the concrete handles contained in values of `value_types`.
fn generate_handle_writers<'a>(
    interface: &AdapterInterface,
    method: &AdapterMethod,
    value_types: impl IntoIterator<Item = &'a Type>,
) -> String {
    let used_handles = interface.types.find_handle_indexes(value_types);
    let writer = |(index, ty): (usize, &Type)| {
        let usage = interface.get_handle_usage(ty);
        let is_new = usage.output_by.contains(&ActionId(method.id))
            || method.action.kind == ActionKind::Constructor;
        let store = match (usage.needs_equality, is_new) {
            (true, _) => "Handles::intern".into(),
            (false, true) => "Handles::insert".into(),
            // No test observes a handle here, but a machine that runs through `serve` may.
            (false, false) => format!("(&Probe(&self.handles_{index})).keeper()"),
        };
        format!(
            "let store = {store};\nlet write_{index} = &mut |object| store(&mut self.handles_{index}, object);\n"
        )
    };
    interface
        .types
        .iter_handles()
        .filter(|(index, _)| used_handles.contains(index))
        .map(writer)
        .collect()
}

/// Whether `event` has handle arguments. Concrete handles are stored on the system's thread, so
/// such an event is sent unconverted.
fn has_handle_arguments(interface: &AdapterInterface, event: &AdapterMethod) -> bool {
    !interface.types.find_handle_indexes(iter_argument_types(event)).is_empty()
}

fn iter_argument_types(event: &AdapterMethod) -> impl Iterator<Item = &Type> {
    event.action.inputs().map(|input| &input.ty)
}

fn generate_raise_function(interface: &AdapterInterface, event: &AdapterMethod) -> String {
    let id = event.id;
    let (names, values) = generate_field_writes(&interface.types, iter_argument_types(event));
    let body = match has_handle_arguments(interface, event) {
        true => format!("events.raise_packed(ActionId({id}), arguments);"),
        false => {
            format!(
                "let {} = arguments;\nevents.raise(ActionId({id}), {values});",
                format_tuple(names)
            )
        }
    };
    let rust_types =
        iter_argument_types(event).map(|ty| interface.types.format_type(ty, HandleStyle::Glue));
    format!("type Event{id} = {};\n\n", format_tuple(rust_types))
        + &format_block(
            &format!("pub fn raise_{id}(events: &EventSender, arguments: Event{id})"),
            &body,
        )
}

fn generate_unpack_arm(interface: &AdapterInterface, event: &AdapterMethod) -> String {
    let (names, values) = generate_field_writes(&interface.types, iter_argument_types(event));
    let body = formatdoc! {"
        let packed = packed.downcast::<Event{id}>();
        let {names} = *packed.map_err(|_| AdapterError::inconclusive(\"an event has an unexpected payload type\"))?;
        {writers}Ok({values})",
        id = event.id,
        names = format_tuple(names),
        writers = generate_handle_writers(interface, event, iter_argument_types(event)),
    };
    format_block(&format!("{} =>", event.id), &body)
}
