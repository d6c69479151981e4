//! The ways to run a generated crate.

use super::{COUNTER, COUNTER_ADAPTER};
use crate::support::{ProcessOutput, Sandbox, get_shared_path};

fn count_passed(run: &ProcessOutput) -> usize {
    run.stdout.lines().filter(|line| line.starts_with("test ") && line.ends_with("... ok")).count()
}

/// Returns a counter adapter that is off by one at the count in `BUG`.
fn create_faulty_adapter() -> String {
    let bug = "self.0 += 1 + i32::from(std::env::var(\"BUG\") == Ok(self.0.to_string()));";
    COUNTER_ADAPTER.replace("self.0 += 1;", bug)
}

const MORE_MACHINES: &str = r#"
    machine Proof() : Main { construct test cases where Strategy = "Complete" for Model }
    machine Dynamic() : Main where GenerateDynamicTest = true { construct test cases for Model }
"#;

#[test]
fn small_large_complete_and_dynamic_suites_catch_a_deep_bug() {
    let sandbox =
        Sandbox::build_crate(&format!("{COUNTER}{MORE_MACHINES}"), &create_faulty_adapter());
    for (top, is_listed) in [(3, true), (150, false)] {
        sandbox.run_cordc(&["build", "--set", &format!("Top={top}")]).assert_success();
        for machine in ["suite", "proof"] {
            let source = sandbox.read(&format!("src/generated/{machine}.rs"));
            assert_eq!(source.contains("MACHINE.test("), is_listed, "{source}");
            assert_eq!(source.contains("MACHINE.batch("), !is_listed, "{source}");
        }
        let tests = sandbox.build_test_binary();
        for machine in ["::suite::", "::proof::", "::dynamic::"] {
            let mut command = sandbox.create_command(&tests);
            assert!(
                count_passed(&ProcessOutput::capture(command.arg(machine)).assert_success()) > 0
            );
            ProcessOutput::capture(command.env("BUG", (top - 1).to_string()))
                .assert_exit_code(101)
                .assert_output_contains("model.cord:12");
        }
    }
}

#[test]
fn an_imported_mealy_machine_has_one_method() {
    let sandbox = Sandbox::empty();
    let edges = r#"a -> b [label="press/on"]; b -> a [label="press/off"]; __start0 -> a;"#;
    sandbox.write("lamp.dot", format!("digraph {{ {edges} }}"));
    let script = r#"
        config Empty {}
        machine Lamp() : Empty
        {
            construct test cases where Strategy = "Complete" for construct import where File = "lamp.dot"
        }"#;
    sandbox.write("lamp.cord", format!("{script}{COUNTER}"));
    let method = r#"impl Actions for System {
        fn input(&mut self, input: &str) -> AdapterResult<String> {
            assert_eq!(input, "press");
            self.0 += 1;
            Ok(["off", "on"][self.0 as usize % 2].into())
        }"#;
    sandbox.write("src/adapter.rs", COUNTER_ADAPTER.replace("impl Actions for System {", method));
    sandbox.run_cordc(&["build", "--out", "."]).assert_success();
    sandbox
        .run_cargo(".", &["test"])
        .assert_success()
        .assert_output_contains("::lamp::")
        .assert_output_contains("::suite::");
    sandbox.replace_in_file("src/adapter.rs", "% 2", "% 1");
    sandbox.run_cargo(".", &["test", "::lamp::"]).assert_exit_code(101);
}

#[test]
fn serve_separates_system_output_from_the_protocol() {
    let noisy = create_faulty_adapter().replace("Ok(self.0)", "println!(\"noise\"); Ok(self.0)");
    let sandbox = Sandbox::build_crate(COUNTER, &noisy);
    sandbox.run_cargo(".", &["build", "--bin", "serve"]).assert_success();
    let serve = sandbox.path("target/debug/serve").display().to_string();
    let walk =
        ["test", "--machine", "Model", "--on-the-fly", "--set", "PathDepthBound=20", "--", &serve];
    sandbox
        .run_cordc(&["test", "--", &serve])
        .assert_success()
        .assert_output_contains("0 failed, 0 inconclusive");
    sandbox.run_cordc(&walk).assert_success();
    ProcessOutput::capture(
        sandbox.create_command(crate::support::CORDC).args(walk).env("BUG", "1"),
    )
    .assert_exit_code(1);
}

#[test]
fn serve_recognizes_a_handle_that_no_generated_test_reuses() {
    let script = "
        handle Id;
        handle Plain;
        config Main { action Id Open(); action Id? Last(); action Plain Unused(); }
        model Ids {
            Id? last;
            rule Id Open() { require last == null; last = new Id; return last.Value; }
            rule Id? Last() { return last; }
        }
        machine Model() : Main { construct model program from Main }
        machine Suite() : Main { construct test cases for (Last; Open) || Model }";
    let adapter = "
        use crate::generated::*;
        pub struct System(Option<u8>);
        pub struct Plain;
        impl Adapter for System {
            fn start(_: Events, _: &TestInfo) -> AdapterResult<Self> { Ok(Self(None)) }
        }
        impl Actions for System {
            type Id = u8;
            type Plain = Plain;
            fn open(&mut self) -> AdapterResult<u8> { Ok(*self.0.insert(7)) }
            fn last(&mut self) -> AdapterResult<Option<u8>> { Ok(self.0) }
            fn unused(&mut self) -> AdapterResult<Plain> { Ok(Plain) }
        }";
    let sandbox = Sandbox::build_crate(script, adapter);
    assert!(sandbox.read("src/generated/mod.rs").contains("type Id;"));
    let walk = "test --machine Model --on-the-fly -- target/debug/serve";
    sandbox.run_cargo(".", &["build", "--bin", "serve"]).assert_success();
    sandbox.run_cordc(&Vec::from_iter(walk.split(' '))).assert_success();
}

/// An adapter that fails if another system is alive, in any process.
fn create_exclusive_adapter(sandbox: &Sandbox) -> String {
    let lock = sandbox.path("alive");
    let start = format!(
        "std::fs::create_dir({lock:?})?; std::thread::sleep(Duration::from_millis(100)); Ok(Self(0))"
    );
    let drop = format!(
        "impl Drop for System {{ fn drop(&mut self) {{ _ = std::fs::remove_dir({lock:?}); }} }}"
    );
    COUNTER_ADAPTER.replace("Ok(Self(0))", &start) + &drop
}

#[test]
#[ignore = "needs cargo-nextest"]
fn serial_holds_under_cargo_test_and_nextest() {
    let sandbox = Sandbox::build_crate(COUNTER, "");
    sandbox.write("src/adapter.rs", create_exclusive_adapter(&sandbox));
    let commands: [&[&str]; 2] = [&["test", "--", "--test-threads=4"], &["nextest", "run", "-j4"]];
    for (serial, should_pass) in [("Serial=true", true), ("Serial=false", false)] {
        sandbox.run_cordc(&["build", "--set", serial, "--set", "Top=4"]).assert_success();
        for command in commands {
            let run = sandbox.run_cargo(".", command);
            assert_eq!(run.status == Some(0), should_pass, "{}", run.get_combined_output());
        }
    }
}

#[test]
#[ignore = "needs cargo-nextest"]
fn batches_run_in_partitions_from_an_archive() {
    let sandbox = Sandbox::build_crate(COUNTER, &create_faulty_adapter());
    sandbox.run_cordc(&["build", "--set", "Top=150"]).assert_success();
    sandbox
        .run_cargo(".", &["nextest", "archive", "--archive-file", "tests.tar.zst"])
        .assert_success();
    for directory in ["src/generated", "target"] {
        std::fs::remove_dir_all(sandbox.path(directory)).unwrap();
    }
    let partition = |index: usize, bug: &str| {
        let part = format!("count:{index}/2");
        let run = ["nextest", "run", "--archive-file", "tests.tar.zst", "--partition", &part];
        ProcessOutput::capture(sandbox.create_cargo_command(".", &run).env("BUG", bug))
    };
    for index in [1, 2] {
        partition(index, "none").assert_success().assert_output_contains("16 passed");
    }
    assert!([1, 2].iter().any(|&index| partition(index, "149").status == Some(100)));
}

#[test]
#[ignore = "reads ../shared"]
fn spec_explorers_accumulator_sample_runs_unchanged() {
    let sandbox = Sandbox::from_directory(&get_shared_path("corpus/scripts/SpecExplorer1"));
    let model = "model SpecExplorer1.AccumulatorModelProgram {
        int total;
        rule Add(int x) { total += x; }
        rule int ReadAndReset() { var old = total; total = 0; return old; }
    }";
    sandbox.write("Model.cord", model);
    let adapter = COUNTER_ADAPTER
        .replace(
            "add(&mut self) -> AdapterResult<i32>",
            "add(&mut self, x: i32) -> AdapterResult<()>",
        )
        .replace("self.0 += 1;\n        Ok(self.0)", "self.0 += x; Ok(())")
        .replace(
            "reset(&mut self) -> AdapterResult<()>",
            "read_and_reset(&mut self) -> AdapterResult<i32>",
        )
        .replace("self.0 = 0;\n        Ok(())", "Ok(std::mem::take(&mut self.0))");
    sandbox.write("src/adapter.rs", adapter);
    sandbox
        .run_cordc(&["build", "--out", "."])
        .assert_success()
        .assert_output_contains("AccumulatorTestSuite: ");
    assert!(count_passed(&sandbox.run_cargo(".", &["test"]).assert_success()) > 0);
    sandbox.replace_in_file("src/adapter.rs", "self.0 += x", "self.0 = x");
    sandbox.run_cargo(".", &["test"]).assert_exit_code(101).assert_output_contains("Model.cord:4");
}
