//! Names and text that would break generated code.

use crate::support::Sandbox;

#[test]
fn reserved_names_and_special_characters_are_escaped() {
    let sandbox = Sandbox::with_script(include_str!("fixtures/hostile.cord"));
    sandbox.run_cordc(&["build", "--out", "."]).assert_success();
    sandbox.assert_no_warnings(".");
    let adapter = sandbox.read("src/adapter.rs");
    for name in
        "crate_ r#gen start get_x get_x_2 left_put right_put send_number send_text".split(' ')
    {
        assert!(adapter.contains(&format!("fn {name}(")), "no `{name}` in:\n{adapter}");
    }

    let body = |head: &str, body: &str| {
        sandbox.replace_in_file(
            "src/adapter.rs",
            &format!("{head} {{\n        todo!()"),
            &format!("{head} {{ {body}"),
        );
    };
    body("AdapterResult<Self>", "if false { events.into_(); } Ok(Self {})");
    body("AdapterResult<Glue>", "Ok(Glue {})");
    body(
        "text: &str) -> AdapterResult<()>",
        r###"assert_eq!(text, "\"}; */ \\ {0} \n\r\t\u{202e}\"# \0"); Ok(())"###,
    );
    body("AdapterResult<()>", "Ok(())");
    sandbox.run_cargo(".", &["test"]).assert_success().assert_output_contains(" 5 passed");
}
