//! Long chains of declarations produce a result or a diagnostic, never a stack overflow.

use crate::{check_script, list_messages};

fn repeat_declaration(length: usize, link: impl Fn(usize, usize) -> String) -> String {
    (1..=length).map(|index| link(index, index - 1)).collect()
}

#[test]
fn long_chains_in_declaration_order_are_accepted() {
    let constants = repeat_declaration(3000, |index, previous_index| {
        format!("const int N{index} = N{previous_index} + 1;")
    });
    let configs = repeat_declaration(3000, |index, previous_index| {
        format!("config C{index} : C{previous_index} {{ }}")
    });
    let branches = repeat_declaration(3000, |index, _| format!("if (x == {index}) x = 0; else "));
    let script = format!(
        "const int N0 = 0; config C0 {{ action void A(); }} {constants} {configs}
         model M {{ int x; rule A() {{ {branches} x = N3000; }} }}
         machine M() : C3000 {{ construct model program }}"
    );
    assert_eq!(check_script(&script).diagnostics, []);
}

#[test]
fn chains_that_exceed_a_limit_are_rejected() {
    let first_message = |script: String| list_messages(&check_script(&script))[0].to_owned();
    let forward = repeat_declaration(100, |index, previous_index| {
        format!("const int N{previous_index} = N{index};")
    });
    assert!(first_message(forward + "const int N100 = 0;").contains("each use a later one"));
    let nested = repeat_declaration(100, |index, previous_index| {
        format!("struct S{index} {{ S{previous_index} a; }}")
    });
    assert!(first_message(format!("handle S0; {nested}")).contains("nests more than 64"));
    let doubled = repeat_declaration(60, |index, previous_index| {
        format!("var v{index} = (v{previous_index}, v{previous_index});")
    });
    assert!(
        first_message(format!("model M {{ void F(int v0) {{ {doubled} }} }}"))
            .contains("contains more than")
    );
    let items = ["int"; 13].join(", ");
    assert!(first_message(format!("struct S {{ ({items}) a; }}")).contains("more than 12 items"));
    let machines = repeat_declaration(200, |index, previous_index| {
        format!("machine M{index}() : C {{ M{previous_index} }}")
    });
    assert!(
        first_message(format!("config C {{ }} machine M0() : C {{ ... }} {machines}"))
            .contains("128 deep")
    );
}

#[test]
fn the_deepest_nesting_fits_a_small_stack() {
    let depth = cord_syntax::MAX_NESTING - 10;
    let (open, close) = (|text: &str| text.repeat(depth), ")".repeat(depth));
    let script = format!(
        "config C {{ action int A(int x); }}
         model M {{ int x; int F(int y) => y; rule int A(int y) {{ {} x = 1; return {}y{close}; }} invariant {}x > 0; }}
         machine M() : C {{ {}A }}",
        open("while (x > 0) "),
        open("F("),
        open("x + "),
        open("construct accepting paths for "),
    );
    assert_eq!(list_messages(&check_script(&script)), [""; 0]);
}

#[test]
fn only_the_first_hundred_errors_get_spelling_suggestions() {
    let users = (0..150).map(|number| format!("machine User{number}() : C {{ Shaerd }}\n"));
    let text =
        format!("config C {{ }} machine Shared() : C {{ ... }}\n{}", users.collect::<String>());
    let found = crate::check_script(&text).diagnostics;
    let suggested =
        found.iter().filter(|diagnostic| diagnostic.replacement.as_deref() == Some("Shared"));
    assert_eq!((found.len(), suggested.count()), (150, 100));
}
