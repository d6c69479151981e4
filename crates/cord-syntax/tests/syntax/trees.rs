use cord_syntax::ast::*;

use crate::{EVERY_FORM, collect_errors, parse_text, read_scripts};

#[test]
fn every_form_parses() {
    assert_eq!(collect_errors(EVERY_FORM), [""; 0]);
    assert_eq!(collect_errors(&format!("\u{feff}{}", EVERY_FORM.replace('\n', "\r\n"))), [""; 0]);
}

fn assert_scripts_parse(directory: &str) {
    for (path, text) in read_scripts(directory) {
        assert_eq!(collect_errors(&text), [""; 0], "{}", path.display());
    }
}

#[test]
fn repository_scripts_parse() {
    ["examples", "tests/corpus", "tests/benchmarks"].into_iter().for_each(assert_scripts_parse);
}

#[test]
#[ignore = "reads ../shared"]
fn corpus_scripts_parse() {
    assert_scripts_parse("../shared/corpus");
}

fn parse_declaration(text: &str) -> DeclarationKind {
    assert_eq!(collect_errors(text), [""; 0]);
    parse_text(text).script.declarations.remove(0).kind
}

/// Parses the behavior `body` and formats it with parentheses around each binary operation.
fn parenthesize_behavior(body: &str) -> String {
    fn format_behavior(text: &str, behavior: &Behavior) -> String {
        let format_operand = |behavior| format_behavior(text, behavior);
        let join_items = |items: Vec<String>, separator| format!("({})", items.join(separator));
        match &behavior.kind {
            BehaviorKind::Sequence(items) => {
                join_items(items.iter().map(format_operand).collect(), "; ")
            }
            BehaviorKind::Choice(items) => {
                join_items(items.iter().map(format_operand).collect(), " | ")
            }
            BehaviorKind::Permutation(left, right) => {
                format!("({} & {})", format_operand(left), format_operand(right))
            }
            BehaviorKind::Parallel { operator_span, left, right, .. } => {
                format!(
                    "({} {} {})",
                    format_operand(left),
                    &text[operator_span.range()],
                    format_operand(right)
                )
            }
            BehaviorKind::Repeat { body, .. } => format!("repeat {}", format_operand(body)),
            BehaviorKind::Preconstraint { body, .. } => format!("pre {}", format_operand(body)),
            BehaviorKind::Fail(body) => format!("fail {}", format_operand(body)),
            BehaviorKind::Let { body, .. } => format!("let {}", format_operand(body)),
            BehaviorKind::AnySequence => "...".into(),
            _ => text[behavior.span.range()].into(),
        }
    }
    let text = format!("machine M() : C {{ {body} }}");
    let DeclarationKind::Machine(machine) = parse_declaration(&text) else {
        panic!("expected a machine declaration")
    };
    format_behavior(&text, &machine.body)
}

#[test]
fn behavior_operator_precedence_matches_spec_explorer() {
    assert_eq!(parenthesize_behavior("A; B | C & D || E"), "((((A; B) | C) & D) || E)");
    assert_eq!(parenthesize_behavior("A || B |?| C ||| D"), "(((A || B) |?| C) ||| D)");
    assert_eq!(parenthesize_behavior("A -> B; C; | D;"), "((A; ...; B; C) | D)");
    assert_eq!(parenthesize_behavior("A; B : fail"), "(A; fail B)");
    assert_eq!(parenthesize_behavior("{. .}: A || B"), "(pre A || B)");
    assert_eq!(
        parenthesize_behavior("A; let int k in P(k); Q(k) | R"),
        "(A; let ((P(k); Q(k)) | R))"
    );
    assert_eq!(parenthesize_behavior("A/x?|B/y{2}"), "(repeat A/x | repeat B/y)");
    assert_eq!(
        parenthesize_behavior("A; construct model program ; B"),
        "(A; construct model program; B)"
    );
}

fn parse_expression(text: &str) -> ExpressionKind {
    let DeclarationKind::Constant(constant) = parse_declaration(&format!("const T X = {text};"))
    else {
        panic!("expected a constant declaration")
    };
    constant.value.kind
}

/// Returns the root operator of the expression `text`, if it is a binary operation.
fn parse_root_operator(text: &str) -> Option<Binary> {
    if let ExpressionKind::Binary { operator, .. } = parse_expression(text) {
        Some(operator)
    } else {
        None
    }
}

#[test]
fn operator_precedence_matches_c_sharp() {
    use Binary::*;
    let symbols = ["??", "||", "&&", "|", "^", "&", "!=", ">=", ">>", "-", "%"];
    let operators =
        [Coalesce, Or, And, BitOr, BitXor, BitAnd, NotEqual, GreaterOrEqual, ShiftRight, Subtract];
    for (pair, lower_precedence) in symbols.windows(2).zip(operators) {
        assert_eq!(
            parse_root_operator(&format!("a {} b {} c", pair[0], pair[1])),
            Some(lower_precedence)
        );
        assert_eq!(
            parse_root_operator(&format!("a {} b {} c", pair[1], pair[0])),
            Some(lower_precedence)
        );
    }
    assert_eq!(parse_root_operator("a + b - c"), Some(Subtract));
}

#[test]
fn casts_and_type_arguments_are_distinguished_from_operators() {
    assert_eq!(parse_root_operator("(N) - 1"), Some(Binary::Subtract));
    assert_eq!(parse_root_operator("(n)-1"), Some(Binary::Subtract));
    assert!(matches!(parse_expression("(int)-x"), ExpressionKind::Cast { .. }));
    assert!(matches!(parse_expression("(Days)-1"), ExpressionKind::Cast { .. }));
    let count_arguments = |text| {
        if let ExpressionKind::Call { arguments, .. } = parse_expression(text) {
            arguments.len()
        } else {
            0
        }
    };
    assert_eq!(count_arguments("F(a < b, c > d)"), 2);
    assert_eq!(count_arguments("F(a<b, c>(d))"), 1);
}

#[test]
fn literals_are_decoded() {
    let build_integer = |value, suffix| Literal::Integer { value, suffix };
    for (text, expected) in [
        ("18446744073709551615", build_integer(u64::MAX, None)),
        ("0xFFu", build_integer(255, Some(IntegerSuffix::Unsigned))),
        ("0x1e", build_integer(30, None)),
        ("0b1_01L", build_integer(5, Some(IntegerSuffix::Long))),
        ("10F", Literal::Real { value: 10.0, is_float: true }),
        ("2.5e-1", Literal::Real { value: 0.25, is_float: false }),
        ("'😀'", Literal::Char('😀')),
        (r#""\ud83d\ude00\t\"\x41""#, Literal::String("😀\t\"A".into())),
        (r#"@"a\""b""#, Literal::String("a\\\"b".into())),
        (r#"b"\xffa\n""#, Literal::Bytes(vec![255, b'a', b'\n'])),
    ] {
        assert_eq!(parse_expression(text), ExpressionKind::Literal(expected), "{text}");
    }
}

#[test]
fn documentation_is_the_adjacent_doc_comment_lines() {
    let text = "/// Other.\nhandle A;\n// Not this.\n/// One.\r\n///  Two.\nhandle B;\nhandle C;";
    let parsed = parse_text(text);
    let get_documentation =
        |index: usize| parsed.get_documentation(text, parsed.script.declarations[index].span.start);
    assert_eq!(get_documentation(1).as_deref(), Some("One.\n Two."));
    assert_eq!(get_documentation(2), None);
}
