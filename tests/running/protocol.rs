//! Faulty adapter processes written as shell scripts, and the Python example adapter.

#![cfg(unix)]

use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::support::{CORDC, ProcessOutput, Sandbox, get_repository_path};

const SCRIPT: &str = "
config Main
{
    action int Ask(int x);
    action event void Told(int x);
    switch QuiescenceTimeout = 20000;
    switch ShrinkTimeout = 0;
}
machine Two() : Main { construct test cases for Ask(1) / 1 | Ask(2) / 2 }";

/// An adapter that runs `on_call` for its first call ever, and answers any other correctly.
fn create_test_command(sandbox: &Sandbox, on_call: &str, options: &[&str]) -> Command {
    let adapter = format!(
        r#"sleep 1000 2>/dev/null & echo $$ $! >> pids
        while read -r line; do case $line in
            *reset*) echo '{{"ok":null}}';;
            *) if [ -e called ]; then case $line in *1*) echo '{{"ok":1}}';; *) echo '{{"ok":2}}';; esac
               else : > called; {on_call}; fi;;
        esac; done"#
    );
    let mut command = sandbox.create_command(CORDC);
    command.arg("test").args(options).args(["--", "sh", "-c", &adapter]);
    command
}

fn assert_no_process_remains(sandbox: &Sandbox) {
    for pid in sandbox.read("pids").split_whitespace() {
        let has_exited = || {
            let state =
                ProcessOutput::capture(Command::new("ps").args(["-o", "stat=", "-p", pid])).stdout;
            state.trim().is_empty() || state.trim().starts_with('Z')
        };
        let waited = (0..500).find(|_| {
            has_exited() || {
                thread::sleep(Duration::from_millis(10));
                false
            }
        });
        assert!(waited.is_some(), "process {pid} is still running");
    }
}

/// Asserts that the first test fails with `message`, and that a new adapter passes the second.
fn assert_first_test_fails(on_call: &str, options: &[&str], message: &str) {
    let sandbox = Sandbox::with_script(SCRIPT);
    ProcessOutput::capture(&mut create_test_command(&sandbox, on_call, options))
        .assert_exit_code(1)
        .assert_output_contains(message)
        .assert_output_contains("1 passed, 1 failed, 0 inconclusive\n");
    assert_no_process_remains(&sandbox);
}

#[test]
fn malformed_line_fails_the_test_and_is_quoted() {
    assert_first_test_fails("echo hello", &[], "broke the protocol with `hello`");
    assert_first_test_fails(r"printf '\377\n'", &[], "not UTF-8");
    assert_first_test_fails("echo '[1]'", &[], "expected an object with `ok`");
    assert_first_test_fails(r#"echo '{"ok":"one"}'"#, &[], "but `Ask` returns `int`");
    assert_first_test_fails(r#"echo '{"event":"Tolled"}'"#, &[], "declares no event `Tolled`");
    assert_first_test_fails(r#"echo '{"event":"Told","args":[]}'"#, &[], "do not fit `Told(int)`");
    assert_first_test_fails(r#"printf '{"ok":1}\n{"ok":1}\n'"#, &[], "when no request was open");
}

#[test]
fn unsolicited_error_is_not_treated_as_a_response() {
    assert_first_test_fails(
        r#"echo '{"error":"late","unasked":true}'; sleep 0.1; echo '{"ok":1}'"#,
        &[],
        ": late",
    );
    assert_first_test_fails(r#"printf '{"error":"first"}\n{"ok":1}\n'"#, &[], ": first");
}

#[test]
fn junit_holds_no_character_that_xml_forbids() {
    let sandbox = Sandbox::with_script(SCRIPT);
    let error = r#"printf '%s\n' '{"error":"<a\u0001\uffffb>"}'"#;
    ProcessOutput::capture(&mut create_test_command(&sandbox, error, &["--junit", "report.xml"]))
        .assert_exit_code(1);
    let xml = sandbox.read("report.xml");
    assert!(xml.contains("&lt;a\u{fffd}b&gt;") && !xml.contains(['\u{1}', '\u{ffff}']), "{xml}");
}

#[test]
fn an_adapter_that_dies_or_hangs_is_started_again() {
    assert_first_test_fails("exit 7", &[], "exit status: 7");
    assert_first_test_fails(
        r#"printf '{"ok":1}'; sleep 1000"#,
        &["--set", "QuiescenceTimeout=1000"],
        "with no line end",
    );
}

#[test]
fn unbounded_output_fails_the_test() {
    assert_first_test_fails(
        r#"yes '{"event":"Told","args":[1]}'"#,
        &["--set", "QuiescenceTimeout=1000"],
        "FAILED",
    );
    assert_first_test_fails("cat /dev/zero", &[], "a line of more than 64 MiB");
}

#[test]
fn action_may_have_its_own_timeout() {
    let sandbox = Sandbox::with_script(&SCRIPT.replace("Ask(int x);", "Ask(int x) within 300;"));
    ProcessOutput::capture(&mut create_test_command(
        &sandbox,
        "sleep 1000",
        &["--max-failures", "1"],
    ))
    .assert_exit_code(1)
    .assert_output_contains("within 300ms");
}

#[test]
fn ctrl_c_stops_the_adapter() {
    let sandbox = Sandbox::with_script(SCRIPT);
    let mut command = create_test_command(&sandbox, "sleep 1000", &[]);
    let cordc = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for _ in (0..2000).take_while(|_| !sandbox.path("called").exists()) {
        thread::sleep(Duration::from_millis(10));
    }
    ProcessOutput::capture(Command::new("sh").args(["-c", &format!("kill -INT {}", cordc.id())]))
        .assert_success();
    let output = cordc.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
    assert!(String::from_utf8_lossy(&output.stdout).contains("0 passed, 0 failed, 1 inconclusive"));
    assert_no_process_remains(&sandbox);
}

#[test]
fn a_command_that_does_not_exist_is_inconclusive() {
    Sandbox::with_script(SCRIPT)
        .run_cordc(&["test", "--", "./absent"])
        .assert_exit_code(3)
        .assert_output_contains("cannot start the adapter `./absent`");
}

#[test]
#[ignore = "needs python3"]
fn python_example_passes_and_an_injected_bug_fails() {
    let sandbox = Sandbox::from_directory(&get_repository_path("examples/python_sessions"));
    let test = |options: &[&str]| {
        sandbox.run_cordc(&[&["test"], options, &["--", "python3", "adapter.py"]].concat())
    };
    let walk = ["--machine", "Model", "--on-the-fly"];
    test(&["--machine", "Tour"])
        .assert_success()
        .assert_output_contains("requirements covered: 3 of 3");
    test(&walk).assert_success().assert_output_contains("100 passed, 0 failed, 0 inconclusive");
    sandbox.replace_in_file(
        "sessions.py",
        "self.sessions[token].deadline = self.now + LIFETIME_MS",
        "pass",
    );
    test(&walk)
        .assert_exit_code(1)
        .assert_output_contains("Whoami(Token#0)")
        .assert_output_contains("calls to 5\n");
}

#[test]
fn messages_before_the_first_reset_response_belong_to_the_first_test() {
    let script =
        "config Main { action void Ask(); action event void Boom(); switch ShrinkTimeout = 0; }
        model Empty { rule Ask() {} }
        machine Model() : Main { construct model program }";
    for message in
        [r#"{"event":"Boom","args":[]}"#, r#"{"error":"Boom","unasked":true,"cleanup":true}"#]
    {
        let adapter = format!(
            r#"echo '{message}'; while read -r _; do echo '{{"ok":null,"settled":true}}'; done"#
        );
        Sandbox::with_script(script)
            .run_cordc(&["test", "--", "sh", "-c", &adapter])
            .assert_exit_code(1)
            .assert_output_contains("Boom");
    }
}
