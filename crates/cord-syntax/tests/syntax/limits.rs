use crate::collect_errors;

fn wrap_in_machine(body: String) -> String {
    format!("machine M() : C {{ {body} }}")
}

fn wrap_in_function(body: String) -> String {
    format!("model M {{ void F() {{ {body} }} }}")
}

#[test]
fn excessive_nesting_reports_one_error() {
    let repeat_text = |text: &str| text.repeat(20_000);
    for text in [
        wrap_in_machine(format!("{}A{}", repeat_text("("), repeat_text(")"))),
        wrap_in_machine(format!("A{}", repeat_text(" || A"))),
        wrap_in_machine(format!("A{}", repeat_text("*"))),
        wrap_in_machine(format!("{}A", repeat_text("bind A in "))),
        wrap_in_function(format!("x = 1{};", repeat_text(" + 1"))),
        wrap_in_function(format!("x = {}1;", repeat_text("!"))),
        wrap_in_function(format!("x = a{};", repeat_text(".a"))),
        wrap_in_function(format!("x = {}1;", repeat_text("("))),
        wrap_in_function(format!("x = y is a{};", repeat_text(".a"))),
        wrap_in_function(format!("{};", repeat_text("if (a) "))),
        wrap_in_function(format!("{}int{} x;", repeat_text("Set<"), repeat_text(">"))),
        wrap_in_function(format!("int{} x;", repeat_text("[]"))),
    ] {
        let errors = collect_errors(&text);
        assert!(
            errors.len() == 1 && errors[0].contains("nested more than 256"),
            "{errors:?} in {}",
            &text[..60]
        );
    }
}

#[test]
fn long_lists_do_not_count_as_nesting() {
    let repeat_text = |text: &str| text.repeat(5_000);
    for text in [
        wrap_in_machine(format!("{}A", repeat_text("A; B -> C | "))),
        wrap_in_machine(format!("{}A({{{}}})", repeat_text("A; "), repeat_text("1, "))),
        wrap_in_function(format!("{};", repeat_text("if (a) x = 1; else "))),
    ] {
        assert_eq!(collect_errors(&text), [""; 0]);
    }
}

#[test]
fn parallel_parsing_preserves_declaration_and_error_order() {
    let format_line =
        |number: usize| format!("handle H{number} {};\n", if number % 50 == 7 { "?" } else { "" });
    let text: String = (0..10_000).map(format_line).collect();
    let declarations = crate::parse_text(&text).script.declarations;
    assert!(
        declarations.len() == 10_000
            && declarations.is_sorted_by_key(|declaration| declaration.span)
    );
    let errors = collect_errors(&text);
    assert!(errors.len() == 100 && errors[99].starts_with("4958:"), "{errors:?}");
}
