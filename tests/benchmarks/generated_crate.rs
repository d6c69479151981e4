//! From a script to a verdict: `cordc build`, a cold `cargo test`, and one after an adapter edit.

use crate::measure::Measurement;
use crate::support::{CORDC, ProcessOutput, Sandbox, get_repository_path};

pub fn run() {
    for (keys, capacity) in [(3, 2), (6, 4), (8, 4)] {
        let sandbox = Sandbox::from_directory(&get_repository_path("examples/cache"));
        sandbox.replace_in_file("src/adapter.rs", "usize = 2", &format!("usize = {capacity}"));
        let sizes = [format!("--set=Keys={keys}"), format!("--set=Capacity={capacity}")];
        let mut build = sandbox.create_command(CORDC);
        let built = Measurement::measure_once(build.args(["build", "--machine=Tour"]).args(sizes));
        let built = built.print_row(&format!("build, {keys} keys, capacity {capacity}"));
        println!("    {}", built.run.assert_success().stdout.lines().next().unwrap());
        ProcessOutput::capture(&mut sandbox.create_uncached_cargo_command(".", &["fetch"]))
            .assert_success();

        let cargo = |title: &str, arguments: &[&str]| {
            let mut command = sandbox.create_uncached_cargo_command(".", arguments);
            // With the debug information of the manifest, as a user has it.
            command.env_remove("CARGO_PROFILE_DEV_DEBUG").env_remove("CARGO_INCREMENTAL");
            Measurement::measure_once(&mut command).print_row(title).run.assert_success()
        };
        cargo("  cold cargo test", &["test"])
            .assert_output_contains("tour::")
            .assert_output_lacks(" 0 passed");
        sandbox.replace_in_file("src/adapter.rs", "value.to_owned()", "value.to_string()");
        cargo("  after an adapter edit: compiling", &["test", "--no-run"])
            .assert_output_contains("Compiling");
        cargo("  after an adapter edit: running", &["test"]).assert_output_lacks("Compiling");
    }
}
