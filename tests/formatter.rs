use crate::support::Sandbox;

#[test]
fn scripts_are_formatted_in_place() {
    let sandbox = Sandbox::with_script("\u{feff}config  C{\r\naction void A( ) ;}");
    sandbox
        .run_cordc(&["fmt", "--check"])
        .assert_exit_code(1)
        .assert_output_contains("model.cord is not formatted");
    sandbox.run_cordc(&["fmt"]).assert_success();
    assert_eq!(
        sandbox.read("model.cord"),
        "\u{feff}config C\r\n{\r\n    action void A();\r\n}\r\n"
    );
    sandbox.run_cordc(&["fmt", "--check"]).assert_success();
}

#[test]
fn script_with_a_syntax_error_is_unchanged() {
    let sandbox = Sandbox::with_script("handle  A");
    sandbox.write("other.cord", "handle  B;");
    sandbox.run_cordc(&["fmt"]).assert_exit_code(1).assert_output_contains("expected `;`");
    assert_eq!(sandbox.read("model.cord"), "handle  A");
    assert_eq!(sandbox.read("other.cord"), "handle B;\n");
}
