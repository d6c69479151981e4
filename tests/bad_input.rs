//! Oversized, non-terminating, truncated or wrongly encoded input gives an error with a location.

use crate::support::{CORDC, ProcessOutput, Sandbox};

const ONE_ACTION: &str = "config C { action void A(); }";
const MODEL_MACHINE: &str = "machine M() : C { construct model program from C }";

/// Runs cordc with 2 GB of address space and `seconds` of CPU time, which does not depend on the
/// machine's load. Exceeding either limit kills cordc with a signal and no exit status.
fn run_with_limits(sandbox: &Sandbox, seconds: u32, arguments: &[&str]) -> ProcessOutput {
    let script = format!("ulimit -v 2000000 && ulimit -t {seconds} && exec \"$@\"");
    let mut command = sandbox.create_command("sh");
    command.args(["-c", &script, "sh", CORDC]).args(arguments).args(["--message-format", "short"]);
    ProcessOutput::capture(command.env("RAYON_NUM_THREADS", "2"))
}

/// Asserts that exploring the script `lines` gives `message` at the first occurrence of
/// `error_text`.
#[track_caller]
fn assert_rejected(lines: &[&str], seconds: u32, error_text: &str, message: &str) {
    let sandbox = Sandbox::with_script(&lines.join("\n"));
    let mut locations = lines.iter().zip(1..).filter_map(|(text, line)| {
        Some(format!("model.cord:{line}:{}: error: ", text.find(error_text)? + 1))
    });
    run_with_limits(&sandbox, seconds, &["explore"])
        .assert_exit_code(1)
        .assert_output_contains(&locations.next().unwrap())
        .assert_output_contains(message);
}

#[track_caller]
fn assert_model_rejected(members: &str, seconds: u32, error_text: &str, message: &str) {
    let model = format!("model X {{ {members} }}");
    assert_rejected(&[ONE_ACTION, &model, MODEL_MACHINE], seconds, error_text, message);
}

#[test]
fn deep_nesting_is_rejected() {
    let nested = |open: &str, core: &str, close: &str| {
        [open.repeat(200_000), core.into(), close.repeat(200_000)].concat()
    };
    for line in [
        format!("machine M() : C {{ {} }}", nested("(", "A", ")")),
        format!("const int N = {};", nested("(", "1", ")")),
        format!("model X {{ rule A() {} }}", nested("{", "", "}")),
        format!("model X {{ {} items; }}", nested("Set<", "int", ">")),
    ] {
        let sandbox = Sandbox::with_script(&format!("{ONE_ACTION}\n{line}"));
        run_with_limits(&sandbox, 10, &["check"])
            .assert_exit_code(1)
            .assert_output_contains("model.cord:2:")
            .assert_output_contains("more than 256 deep");
    }
}

#[test]
fn huge_repetition_count_is_rejected() {
    for counts in ["2000000000", "0,2000000000", "2000000000,"] {
        let machine = format!("machine M() : C {{ A{{{counts}}} }}");
        assert_rejected(&[ONE_ACTION, &machine], 5, "2000000000", "at most 1000000");
    }
}

#[test]
fn huge_domain_is_rejected() {
    let config = "config C { action void B(int x); }";
    let machine = "machine M() : C { B({1..2000000000}) }";
    assert_rejected(&[config, machine], 5, "1..", "the domain of `x` has 2000000000 values");

    let machine = "machine M() : C { B }";
    let config = "config C { action void B(int x) where x in {1..2000000000}; }";
    assert_rejected(&[config, machine], 5, "B }", "the domain of `x` has 2000000000 values");
    let config = "config C { action void B(int x, int y) where x in {1..50000}, y in {1..40000}; }";
    assert_rejected(&[config, machine], 10, "B }", "more than 1000000 combinations");

    let choice = "int n; rule A() { choose int x in {1..2000000000}; n = x; }";
    assert_model_rejected(choice, 5, "1..", "more than 1000000 values");
    assert_model_rejected("int[2000000000] items; rule A() {}", 5, "2000", "at most 65536");
}

#[test]
#[ignore = "takes over a minute unoptimized"]
fn unbounded_counter_is_reported() {
    let members = "bool flag; int count; rule A() { flag = !flag; count++; }";
    assert_model_rejected(members, 600, "M()", ": `count` keeps growing");
}

#[test]
#[ignore = "takes a gigabyte"]
fn unbounded_list_is_reported() {
    let members = "bool flag; Sequence<int> log; rule A() { flag = !flag; log.Add(1); }";
    assert_model_rejected(members, 300, "M()", ": `log` keeps growing");
}

#[test]
fn memory_limit_is_reported_as_an_error() {
    let sandbox = Sandbox::with_script(&format!(
        "config C {{ action void A(int at) where at in {{0, 1}}; }}
         model X {{ long[200] counts; rule A(int at) {{ counts[at]++; }} }} {MODEL_MACHINE}"
    ));
    let mut command = sandbox.create_command("sh");
    command.args(["-c", "ulimit -v 700000 && exec \"$0\" explore", CORDC]);
    let run = ProcessOutput::capture(command.env("RAYON_NUM_THREADS", "2")).assert_exit_code(1);
    run.assert_output_contains("the available memory")
        .assert_output_contains("`counts` keeps growing");
}

#[test]
fn non_terminating_code_is_rejected() {
    let endless = "int n; int F(int k) { return F(k) + 1; } rule A() { n = F(1); }";
    assert_model_rejected(endless, 5, "F(k)", "calls are nested more than 512 deep");
    assert_model_rejected(
        "rule A() { while (true) {} }",
        10,
        "while",
        "evaluation exceeded the work limit",
    );
    let machine = "machine M() : C { A; M; A }";
    assert_rejected(&[ONE_ACTION, machine], 5, "M;", "machine `M` is recursive");
}

#[test]
fn oversized_suite_is_rejected() {
    let sandbox = Sandbox::with_script(
        "config C { action int Add(int x) where x in {0..9}; }
        model X { int n; rule int Add(int x) { n = (n + x) % 10; return n; } }
        machine M() : C
        { construct test cases where Strategy = \"Complete\" for construct model program from C }",
    );
    for method in ["Method=Auto", "Method=W"] {
        let run =
            run_with_limits(&sandbox, 5, &["build", "--set", method, "--set", "ExtraStates=12"]);
        run.assert_exit_code(1)
            .assert_output_contains("model.cord:4:")
            .assert_output_contains("91000000000000 tests");
        assert!(!sandbox.path("cord-tests").exists());
    }
}

const SCRIPT: &str = "// Café\nconfig C\n{\n    action string Order();\n}\n\n\
    machine M() : C\n{\n    Order / \"é\"; Order / \"x\"\n}\n";
const MEALY: &str = "digraph g {\n  __start0 -> a;\n  \
    a -> b [label=\"order/é\"];\n  b -> a [label=\"order/x\"];\n}\n";

/// Returns the name and text of a valid script, JSON graph and DOT Mealy machine.
fn create_valid_files() -> [(&'static str, String); 3] {
    let graph =
        Sandbox::with_script(SCRIPT).run_cordc(&["explore", "--format", "json"]).assert_success();
    [("m.cord", SCRIPT.into()), ("m.json", graph.stdout), ("m.dot", MEALY.into())]
}

fn explore_file(name: &str, contents: &[u8]) -> ProcessOutput {
    let sandbox = Sandbox::empty();
    sandbox.write(name, contents);
    run_with_limits(&sandbox, 5, &["explore", name, "--format", "mermaid"])
}

#[test]
fn line_endings_and_byte_order_mark_do_not_affect_the_graph() {
    for (name, text) in create_valid_files() {
        let clean =
            explore_file(name, text.as_bytes()).assert_success().assert_output_contains("é");
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for saved in [windows, text.replace('\n', "\r"), text.trim_end().replace("  ", "\t")] {
            assert_eq!(explore_file(name, saved.as_bytes()).assert_success().stdout, clean.stdout);
            let uppercase_run = explore_file(&name.to_uppercase(), saved.as_bytes());
            assert_eq!(uppercase_run.assert_success().stdout, clean.stdout);
        }
    }
}

#[test]
fn non_utf8_encoding_is_reported() {
    for (name, text) in create_valid_files() {
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        let little_endian: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
        let big_endian = units().flat_map(u16::to_be_bytes).collect();
        let latin = text.chars().map(|character| u8::try_from(character).unwrap()).collect();
        for saved in [little_endian, big_endian, latin] {
            let run = explore_file(name, &saved)
                .assert_output_contains(name)
                .assert_output_contains("is not UTF-8; save the file");
            assert!(matches!(run.status, Some(1 | 2)), "{}", run.get_combined_output());
        }
    }
}

#[test]
fn truncated_or_malformed_graph_error_has_a_location() {
    for (name, text) in &create_valid_files()[1..] {
        let text = text.trim_end();
        let ends =
            (0..text.len()).step_by(text.len() / 12).map(|offset| text.floor_char_boundary(offset));
        let others = [format!("{text}\0\0"), "[".repeat(200_000), "{\"x\":".repeat(200_000)];
        for broken in ends.map(|end| text[..end].to_owned()).chain(others) {
            let run = explore_file(name, broken.as_bytes()).assert_exit_code(1);
            run.assert_output_contains(&format!("{name}:1:1: error: "))
                .assert_output_contains("at line ")
                .assert_output_contains("column ");
        }
    }
}

#[test]
fn check_reads_the_files_that_a_script_imports() {
    let sandbox = Sandbox::with_script(
        "config C { }\nmachine M() : C { construct import where File = \"g.dot\" }",
    );
    run_with_limits(&sandbox, 5, &["check"])
        .assert_exit_code(1)
        .assert_output_contains("model.cord:2:19: error: cannot read `g.dot`");
    sandbox.write("g.dot", &MEALY[..MEALY.len() / 2]);
    for path in ["model.cord", "g.dot"] {
        run_with_limits(&sandbox, 5, &["check", path])
            .assert_exit_code(1)
            .assert_output_contains("at line ");
    }
    sandbox.write("g.dot", MEALY);
    run_with_limits(&sandbox, 5, &["check"]).assert_success();
}
